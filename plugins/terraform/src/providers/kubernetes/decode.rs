//! From an object to the attributes of a typed resource or a data source.

use saltern_hcl::{Type, Value};
use saltern_sdk::Value as Json;

use super::encode::{self, each};
use super::table::{Block, Field, Form};
use crate::providers::member;

/// What the host has of one block.
#[derive(Clone, Copy)]
pub struct Found<'a> {
    /// As it was sent. That differs from the arguments where changes are ignored.
    pub sent: &'a Json,
    pub live: &'a Json,
    /// An apply may bring what is missing.
    pub incomplete: bool,
}

impl Found<'_> {
    fn of(self, field: &Field) -> Self {
        match field.api_name {
            "." => self,
            name => Self { sent: &self.sent[name], live: &self.live[name], ..self },
        }
    }
}

/// `arguments`, with what the server has filled in.
pub fn completed(block: Block, arguments: &Value, found: Found<'_>) -> Value {
    if arguments.is_unknown() {
        return arguments.clone();
    }
    let attribute = |field: Field| {
        let (given, found) = (member(arguments, field.name), found.of(&field));
        let value = match field.form {
            _ if given.has_unknown() && !matches!(field.form, Form::Block(_)) => given,
            // Neither of these keeps its order.
            Form::Block(_) if field.api_name == "sources" || field.is_terminated() => given,
            Form::Block(name) if given.items().is_some() => {
                Value::tuple(each(&given).iter().enumerate().map(|(index, arguments)| {
                    let item =
                        Found { sent: &found.sent[index], live: &found.live[index], ..found };
                    completed(
                        Block::named(name),
                        arguments,
                        if field.is_array() { item } else { found },
                    )
                }))
            }
            Form::Block(_) => given,
            _ if given.is_null() && field.is_computed() => {
                read(&field, found.live, found.incomplete)
            }
            _ if is_overruled(&field, &given, found.sent) => {
                read(&field, found.sent, false).sensitive_if(given.has_sensitive())
            }
            _ => given,
        };
        (field.name, value)
    };
    Value::object(block.fields().map(attribute))
}

fn is_overruled(field: &Field, given: &Value, sent: &Json) -> bool {
    let declared = || encode::field(field, given, "").ok().flatten().map(|it| it.to_json());
    field.is_sent() && !sent.is_null() && declared().as_ref() != Some(sent)
}

/// All that an object has of a block.
pub fn whole(block: Block, live: &Json) -> Value {
    let attribute = |it: Field| {
        (it.name, read(&it, if it.api_name == "." { live } else { &live[it.api_name] }, false))
    };
    Value::object(block.fields().map(attribute))
}

/// What is missing reads as empty, as it does in the real provider.
fn read(field: &Field, live: &Json, incomplete: bool) -> Value {
    let items = || live.as_array().into_iter().flatten();
    let plain = match (field.form, live) {
        (Form::Status, _) => return status(live, incomplete),
        (_, Json::Null) if incomplete => return Value::unknown(field.ty()),
        (Form::Block(name), Json::Object(_)) => Value::tuple([whole(Block::named(name), live)]),
        (Form::Block(name), _) => Value::tuple(items().map(|it| whole(Block::named(name), it))),
        (Form::Octal, Json::Number(mode)) => format!("0{:o}", mode.as_u64().unwrap_or(0)).into(),
        (Form::Bool, Json::Null) => false.into(),
        (Form::Number, Json::Null) => 0_i64.into(),
        (Form::Map, Json::Null) => Value::map(Type::String, Vec::<(&str, Value)>::new()),
        (Form::List { .. } | Form::Set { .. }, Json::Null) => Value::tuple([]),
        (_, Json::Null) => "".into(),
        _ => Value::from_json(live),
    };
    plain.convert(&field.ty()).unwrap_or_else(|_| Value::null(field.ty()))
}

fn status(live: &Json, incomplete: bool) -> Value {
    let addresses = live["loadBalancer"]["ingress"].as_array();
    if addresses.is_none() && incomplete {
        return Value::unknown(Type::Any);
    }
    let address = |it: &Json| {
        let names = [("hostname", "hostname"), ("ip", "ip"), ("ip_mode", "ipMode")];
        Value::object(
            names.map(|(ours, theirs)| (ours, it[theirs].as_str().unwrap_or_default().into())),
        )
    };
    let block = |name: &str, inner: Value| Value::tuple([Value::object([(name, inner)])]);
    block(
        "load_balancer",
        block("ingress", Value::tuple(addresses.into_iter().flatten().map(address))),
    )
}

/// A Secret's `data` as text.
pub fn plain_data(live: &Json) -> Value {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let plain = |encoded: &Json| {
        let bytes =
            BASE64_STANDARD.decode(encoded.as_str().unwrap_or_default()).unwrap_or_default();
        Value::from(String::from_utf8_lossy(&bytes).into_owned())
    };
    let entries = live["data"].as_object().into_iter().flatten();
    Value::map(Type::String, entries.map(|(key, encoded)| (key.as_str(), plain(encoded))))
}
