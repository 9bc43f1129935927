//! Values to and from JSON.

use std::fmt::Write;

use serde_json::Value as Json;

use crate::syntax::json::{Node, Shape};
use crate::{Data, Number, Problem, Result, Type, Value, fail};

/// A value as JSON, and what JSON cannot say of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Encoded {
    /// The data, secrets included. What is unknown is null.
    pub json: Json,
    /// Pointers to the unknown nodes.
    pub unknown: Vec<String>,
    /// Pointers to the sensitive nodes.
    pub sensitive: Vec<String>,
    /// Pointers to the numbers that `json` holds only roughly, each with its digits.
    pub exact: Vec<(String, String)>,
}

fn number_to_json(number: &Number) -> Json {
    match number.to_i64() {
        Some(small) => small.into(),
        None => {
            number.to_string().parse::<u64>().map_or_else(|_| number.to_f64().into(), Json::from)
        }
    }
}

impl Encoded {
    fn visit(&mut self, value: &Value, pointer: &mut String) {
        if value.is_sensitive() {
            self.sensitive.push(pointer.clone());
        }
        if value.is_unknown() {
            self.unknown.push(pointer.clone());
        }
        if let Some(number) = value.as_number().filter(|it| it.to_i64().is_none())
            && Number::parse(&number_to_json(number).to_string()).as_ref() != Some(number)
        {
            self.exact.push((pointer.clone(), number.to_string()));
        }
        let length = pointer.len();
        for (at, item) in value.items().unwrap_or_default().iter().enumerate() {
            let _ = write!(pointer, "/{at}");
            self.visit(item, pointer);
            pointer.truncate(length);
        }
        for (key, item) in value.fields().into_iter().flatten() {
            let _ = write!(pointer, "/{}", key.replace('~', "~0").replace('/', "~1"));
            self.visit(item, pointer);
            pointer.truncate(length);
        }
    }
}

impl Value {
    /// The data, secrets included. What is unknown is null, and numbers have 64 bits.
    pub fn to_json(&self) -> Json {
        match self.data() {
            Data::Null(_) | Data::Unknown(_) => Json::Null,
            Data::Bool(truth) => (*truth).into(),
            Data::Number(number) => number_to_json(number),
            Data::String(text) => (**text).into(),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                items.iter().map(Self::to_json).collect()
            }
            Data::Map(fields) | Data::Object(fields) => {
                fields.iter().map(|(key, value)| (&**key, value.to_json())).collect()
            }
        }
    }

    /// [`Value::to_json`], with all that it loses.
    pub fn encode(&self) -> Encoded {
        let mut encoded = Encoded { json: self.to_json(), ..Encoded::default() };
        encoded.visit(self, &mut String::new());
        encoded
    }

    /// The text that `jsonencode` gives, secrets included. What is unknown or infinite is null.
    pub fn to_json_text(&self) -> String {
        let mut text = String::new();
        self.write_json(&mut text);
        text
    }

    fn write_json(&self, out: &mut String) {
        match self.data() {
            Data::Bool(truth) => *out += if *truth { "true" } else { "false" },
            Data::Number(number) if !number.is_infinite() => *out += &number.to_string(),
            Data::Null(_) | Data::Unknown(_) | Data::Number(_) => *out += "null",
            Data::String(text) => write_string(text, out),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    out.extend((at > 0).then_some(','));
                    item.write_json(out);
                }
                out.push(']');
            }
            Data::Map(fields) | Data::Object(fields) => {
                out.push('{');
                for (at, (key, item)) in fields.iter().enumerate() {
                    out.extend((at > 0).then_some(','));
                    write_string(key, out);
                    out.push(':');
                    item.write_json(out);
                }
                out.push('}');
            }
        }
    }

    /// Arrays become tuples, and objects become objects.
    pub fn from_json(json: &Json) -> Self {
        match json {
            Json::Null => Self::null(Type::Any),
            Json::Bool(truth) => (*truth).into(),
            Json::Number(number) => {
                Number::parse(&number.to_string()).map_or(Self::null(Type::Number), Self::from)
            }
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::tuple(items.iter().map(Self::from_json)),
            Json::Object(fields) => {
                Self::object(fields.iter().map(|(key, value)| (&**key, Self::from_json(value))))
            }
        }
    }

    /// Reads JSON as a type. A missing attribute is null, and a number may be given as text.
    pub fn from_json_as(json: &Json, ty: &Type) -> Result<Self> {
        let child = |key: &dyn std::fmt::Display, json, ty| {
            Self::from_json_as(json, ty).map_err(|it| Problem::new(format!("at `{key}`: {it}")))
        };
        let value = match (json, ty) {
            (Json::Array(items), Type::List(element) | Type::Set(element)) => {
                let items = items.iter().enumerate().map(|(at, it)| child(&at, it, element));
                Self::tuple(items.collect::<Result<Vec<_>>>()?)
            }
            (Json::Array(items), Type::Tuple(types)) if items.len() == types.len() => {
                let items =
                    items.iter().zip(&**types).enumerate().map(|(at, (it, ty))| child(&at, it, ty));
                Self::tuple(items.collect::<Result<Vec<_>>>()?)
            }
            (Json::Object(fields), Type::Map(element)) => {
                let pairs = fields.iter().map(|(key, it)| Ok((&**key, child(key, it, element)?)));
                Self::object(pairs.collect::<Result<Vec<_>>>()?)
            }
            (Json::Object(_), Type::Object(members)) => {
                let pairs = members
                    .iter()
                    .map(|(name, it)| Ok((&**name, child(name, &json[&**name], &it.ty)?)));
                Self::object(pairs.collect::<Result<Vec<_>>>()?)
            }
            _ => Self::from_json(json),
        };
        value.convert(ty)
    }

    /// As [`Value::from_json`], from text, so that every digit of a number counts.
    pub fn from_json_text(text: &str) -> Result<Self> {
        match Node::parse(text) {
            Ok(node) => Ok(Self::from_node(&node)),
            Err((at, cause)) => fail(format!("invalid JSON at byte {at}: {cause}")),
        }
    }

    fn from_node(node: &Node) -> Self {
        match &node.shape {
            Shape::Scalar(value) => value.clone(),
            Shape::Array(items) => Self::tuple(items.iter().map(Self::from_node)),
            Shape::Object(members) => {
                Self::object(members.iter().map(|(key, it)| (key.text(), Self::from_node(it))))
            }
        }
    }
}

/// As Go writes a string, safe for HTML.
fn write_string(text: &str, out: &mut String) {
    out.push('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(letter.escape_default()),
            '\u{8}' => *out += "\\b",
            '\u{c}' => *out += "\\f",
            ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                let _ = write!(out, "\\u{:04x}", u32::from(letter));
            }
            _ => out.push(letter),
        }
    }
    out.push('"');
}
