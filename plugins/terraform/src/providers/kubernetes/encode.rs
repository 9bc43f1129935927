//! From a typed resource's arguments to the fields of its manifest.

use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::pointer;
use saltern_sdk::{Problem, Result};

use super::table::{Block, Field, Form};
use crate::providers::{member, pointer_to};

type Members = Vec<(&'static str, Value)>;

/// `at` points to the block in the arguments.
pub fn members(block: Block, arguments: &Value, at: &str) -> Result<Members> {
    let mut members = Vec::new();
    for field in block.fields().filter(|it| it.is_sent() && applies(it, arguments)) {
        let (value, at) = (member(arguments, field.name), pointer::child(at, field.name));
        match (field.form, each(&value).as_slice()) {
            (Form::Block(name), [inner]) if field.api_name == "." => {
                members.extend(self::members(Block::named(name), inner, &format!("{at}/0"))?);
            }
            _ => {
                let sent = self::field(&field, &value, &at)?;
                members.extend(sent.map(|it| (field.api_name, it)));
            }
        }
    }
    Ok(members)
}

/// The API refuses some fields unless another has a certain value.
fn applies(field: &Field, block: &Value) -> bool {
    let (other, needed) = match field.name {
        "allocate_load_balancer_node_ports" | "load_balancer_class" => ("type", "LoadBalancer"),
        "backoff_limit_per_index" | "max_failed_indexes" => ("completion_mode", "Indexed"),
        _ => return true,
    };
    member(block, other).as_str() == Some(needed)
}

/// The items of a collection, each with its marks.
pub fn each(collection: &Value) -> Vec<Value> {
    collection.entries().into_iter().flatten().map(|(_, item)| item).collect()
}

/// `None` if it is left out.
pub fn field(field: &Field, value: &Value, at: &str) -> Result<Option<Value>> {
    if value.is_unknown() {
        return Ok(Some(value.clone()));
    }
    let is_empty = value.is_null()
        || value.as_str() == Some("")
        || value.as_bool() == Some(false)
        || value.as_number().is_some() && value.as_i64() == Some(0)
        || value.items().is_some_and(<[_]>::is_empty)
        || value.fields().is_some_and(|it| it.is_empty());
    if is_empty && !field.is_always_sent() && !field.is_required() {
        return Ok(None);
    }
    let text = value.as_str().unwrap_or_default();
    let whole = |radix, what: &str| {
        let wrong = || Problem::new(format!("`{}` must be {what}", field.name)).field(at);
        i64::from_str_radix(text, radix).map(Value::from).map_err(|_| wrong())
    };
    let sent = match field.form {
        Form::Bool if is_empty => false.into(),
        Form::Number if is_empty => 0_i64.into(),
        Form::Text if is_empty => "".into(),
        Form::Digits => whole(10, "a whole number")?,
        Form::Octal => whole(8, "octal digits, such as \"0644\"")?,
        Form::Port => text.parse::<i32>().map_or_else(|_| value.clone(), |it| i64::from(it).into()),
        Form::Map => {
            let entries = value.fields().into_iter().flatten().filter(|it| !it.1.is_null());
            Value::object(entries.map(|(key, item)| (key.clone(), item.clone())))
        }
        Form::Set { .. } => in_set_order(each(value), |item| {
            let plain = item.convert(&Type::String).ok();
            let end = if field.is_terminated() { ";" } else { "" };
            format!("{}{end}", plain.as_ref().and_then(Value::as_str).unwrap_or_default())
        }),
        Form::Block(name) => blocks(field, Block::named(name), value, at)?,
        _ => value.clone(),
    };
    Ok(Some(sent.sensitive_if(value.is_sensitive())))
}

fn blocks(field: &Field, block: Block, value: &Value, at: &str) -> Result<Value> {
    let mut objects = Vec::new();
    for (index, arguments) in each(value).iter().enumerate() {
        let at = format!("{at}/{index}");
        if arguments.is_unknown() {
            objects.push(arguments.clone());
        } else if field.api_name == "sources" {
            objects.extend(projections(block, arguments, &at)?);
        } else {
            objects.push(Value::object(members(block, arguments, &at)?));
        }
    }
    if field.is_terminated() {
        let name =
            |it: &Value| format!("name:{};", member(it, "name").as_str().unwrap_or_default());
        return Ok(in_set_order(objects, name));
    }
    match objects.as_slice() {
        _ if field.is_array() => Ok(Value::tuple(objects)),
        [] => Ok(Value::object(Members::new())),
        [only] => Ok(only.clone()),
        _ => {
            Err(Problem::new(format!("Kubernetes takes one `{}` block here", field.name)).field(at))
        }
    }
}

/// One `sources` block may hold many, and the API wants each in an item of its own.
fn projections(block: Block, arguments: &Value, at: &str) -> Result<Vec<Value>> {
    let mut items = Vec::new();
    let order = ["secret", "config_map", "downward_api", "service_account_token"];
    for source in order.into_iter().filter_map(|name| block.field(name)) {
        let given = member(arguments, source.name);
        items.extend(given.is_unknown().then(|| given.clone()));
        for one in each(&given) {
            let sent = field(&source, &Value::tuple([one]), &pointer::child(at, source.name))?;
            items.extend(sent.map(|it| Value::object([(source.api_name, it)])));
        }
    }
    Ok(items)
}

/// The real provider's order. With another, its objects would all differ from ours.
fn in_set_order(mut items: Vec<Value>, key: impl Fn(&Value) -> String) -> Value {
    items.sort_by_cached_key(|item| crc32fast::hash(key(item).as_bytes()).to_string());
    Value::tuple(items)
}

/// Where the argument at `path` is in the manifest. There is no such place for what is not sent.
pub fn pointers(block: Block, path: &[Step], above: &str) -> Result<Vec<String>> {
    let Some((first, rest)) = path.split_first() else {
        let names = block.fields().map(|it| Step::Attribute(it.name.into()));
        let all = names.map(|name| pointers(block, &[name], above));
        return Ok(all.collect::<Result<Vec<_>>>()?.concat());
    };
    let name = pointer::dotted(&pointer_to(std::slice::from_ref(first)));
    let unknown = || Problem::new(format!("there is no argument `{name}` to ignore"));
    let field = block.field(&name).ok_or_else(unknown)?;
    let is_identity = above == "/metadata" && matches!(field.name, "name" | "namespace");
    if !field.is_sent() || is_identity {
        return Ok(Vec::new());
    }
    let here =
        if field.api_name == "." { above.into() } else { pointer::child(above, field.api_name) };
    let Form::Block(inner) = field.form else { return Ok(vec![here + &pointer_to(rest)]) };
    let (index, rest) = match rest {
        [Step::Index(_), after @ ..] => (&rest[..1], after),
        _ => (&rest[..0], rest),
    };
    let here = if field.is_array() { here + &pointer_to(index) } else { here };
    if rest.is_empty() && here != "/metadata" && here != above {
        return Ok(vec![here]);
    }
    pointers(Block::named(inner), rest, &here)
}
