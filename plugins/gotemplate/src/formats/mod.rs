//! Values as JSON, YAML and TOML, to the byte as Helm writes them.

mod json;
mod toml;
mod yaml;
mod yaml_scalar;

pub use json::{JsonStyle, from_json, from_json_with_integers, to_json, to_json_value};
pub(crate) use toml::{from_toml, to_toml};
pub use yaml::{YamlStyle, to_yaml};

use crate::{Text, Value};

/// A value as Go's encoders see it.
enum Shape {
    Scalar(Value),
    List(crate::List),
    Members(Vec<(Text, Value)>),
}

impl Shape {
    fn of(value: &Value) -> Self {
        match value {
            Value::List(crate::List { of, .. }) | Value::Map(crate::Map { of, .. })
                if of.is_nil_if_empty && !value.is_true() =>
            {
                Self::Scalar(Value::Nil)
            }
            Value::List(list) => Self::List(list.clone()),
            Value::Map(map) => Self::Members(map.pairs()),
            Value::Bytes(bytes) => Self::Scalar(crate::base64_encode(bytes).into()),
            Value::Object(object) => match object.marshal() {
                Ok(value) => Self::Scalar(value),
                Err(fields) => {
                    Self::Members(fields.into_iter().map(|(key, it)| (key.into(), it)).collect())
                }
            },
            scalar => Self::Scalar(scalar.clone()),
        }
    }
}

/// As Go's JSON has it, with a replacement character for each byte that is not UTF-8.
fn valid_text(text: &[u8]) -> std::borrow::Cow<'_, str> {
    std::str::from_utf8(text).map(Into::into).unwrap_or_else(|_| {
        let repair = |it: std::str::Utf8Chunk| {
            it.valid().to_owned() + &"\u{fffd}".repeat(it.invalid().len())
        };
        text.utf8_chunks().map(repair).collect()
    })
}
