//! Checks JSON against the schemas of a discovery document.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::error::{Result, invalid, require};

/// Every answer carries this field, as if Google had added it after the client was written.
pub const NEW_FIELD: &str = "fieldFromTheFuture";

/// Describes a JSON value or a parameter.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Schema {
    #[serde(rename = "$ref")]
    pub reference: Option<String>,
    r#type: String,
    format: String,
    r#enum: Vec<String>,
    properties: BTreeMap<String, Schema>,
    additional_properties: Option<Box<Schema>>,
    items: Option<Box<Schema>>,
    read_only: bool,
    pub location: String,
    pub required: bool,
}

impl Schema {
    /// The names of the schemas that this one refers to.
    pub fn references(&self) -> Vec<String> {
        let inner = self.properties.values().chain(self.items.as_deref());
        let inner = inner.chain(self.additional_properties.as_deref());
        inner.flat_map(Self::references).chain(self.reference.clone()).collect()
    }

    pub fn accepts_parameter(&self, text: &str) -> bool {
        let value = match self.r#type.as_str() {
            "string" => Some(text.into()),
            _ => serde_json::from_str(text).ok(),
        };
        value.and_then(|value| self.scalar(&value)).is_some()
    }

    /// The value as Google would spell it, if it is of this type.
    fn scalar(&self, value: &Value) -> Option<Value> {
        let digits = || value.as_str().map_or_else(|| value.to_string(), String::from);
        let fits = match (self.r#type.as_str(), self.format.as_str()) {
            ("string", "int64") => return Some(digits().parse::<i64>().ok()?.to_string().into()),
            ("string", "uint64") => return Some(digits().parse::<u64>().ok()?.to_string().into()),
            ("string", "date") => {
                value.as_str()?.len() == 10 && digits().parse::<jiff::civil::Date>().is_ok()
            }
            ("string", "date-time" | "google-datetime") => {
                value.as_str()?.parse::<jiff::Timestamp>().is_ok()
            }
            ("string", "google-duration") => {
                value.as_str()?.strip_suffix('s')?.parse::<f64>().is_ok()
            }
            ("string", _) => {
                value.is_string() && (self.r#enum.is_empty() || self.r#enum.contains(&digits()))
            }
            ("integer", "uint32") => u32::try_from(value.as_i64()?).is_ok(),
            ("integer", _) => i32::try_from(value.as_i64()?).is_ok(),
            ("number", _) => value.is_number(),
            ("boolean", _) => value.is_boolean(),
            (other, _) => other == "any",
        };
        fits.then(|| value.clone())
    }

    fn is_zero(&self, value: &Value) -> bool {
        match value {
            Value::Null => true,
            Value::Bool(flag) => !flag,
            Value::Number(number) => number.as_f64() == Some(0.0),
            Value::String(text) => {
                text.is_empty()
                    || self.r#enum.first() == Some(text)
                    || (self.format.ends_with("int64") && text == "0")
            }
            Value::Array(items) => items.is_empty(),
            Value::Object(map) => map.is_empty() && self.additional_properties.is_some(),
        }
    }
}

/// Who wrote a value. Google ignores a client's output-only fields.
#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    Client,
    Google,
}

#[derive(Default)]
pub struct Schemas(pub BTreeMap<String, Schema>);

impl Schemas {
    /// Returns `value` in Google's spelling. Null fields stay, as they mean something in a patch.
    pub fn check(&self, name: &str, value: &Value, author: Author) -> Result<Value> {
        let schema = self.0.get(name).ok_or_else(|| invalid(format!("No schema {name}")))?;
        self.check_at(name, schema, value, author)
    }

    fn resolve<'a>(&'a self, schema: &'a Schema) -> &'a Schema {
        schema.reference.as_ref().and_then(|name| self.0.get(name)).unwrap_or(schema)
    }

    fn check_at(&self, at: &str, schema: &Schema, value: &Value, author: Author) -> Result<Value> {
        let schema = self.resolve(schema);
        match (value, &schema.items) {
            (Value::Array(items), Some(each)) => (items.iter().enumerate())
                .map(|(index, item)| self.check_at(&format!("{at}[{index}]"), each, item, author))
                .collect(),
            (Value::Object(fields), _) if schema.r#type == "object" => {
                let mut checked = Map::new();
                for (key, field) in fields.iter().filter(|(key, _)| *key != NEW_FIELD) {
                    let known = schema.properties.get(key);
                    let Some(known) = known.or(schema.additional_properties.as_deref()) else {
                        return Err(invalid(format!("Unknown name \"{key}\" at '{at}'")));
                    };
                    let field = match field {
                        Value::Null => Value::Null,
                        _ => self.check_at(&format!("{at}.{key}"), known, field, author)?,
                    };
                    if !known.read_only || author == Author::Google {
                        checked.insert(key.clone(), field);
                    }
                }
                Ok(checked.into())
            }
            _ => {
                let scalar = schema.scalar(value);
                let wanted = match schema.r#enum.as_slice() {
                    [] => format!("{} {}", schema.r#type, schema.format),
                    choices => choices.join(" or "),
                };
                require!(
                    scalar.is_some(),
                    "Invalid value at '{at}': {value} is not {}",
                    wanted.trim()
                );
                Ok(scalar.unwrap_or_default())
            }
        }
    }

    /// Leaves out what Protocol Buffers would: `false`, 0, `""`, an enum's first value, and empty
    /// lists and maps. Entries of a map are data, and stay.
    pub fn omit_zeros(&self, name: &str, value: &mut Value) {
        if let Some(schema) = self.0.get(name) {
            self.omit_zeros_in(schema, value);
        }
    }

    fn omit_zeros_in(&self, schema: &Schema, value: &mut Value) {
        let schema = self.resolve(schema);
        match (value, &schema.items) {
            (Value::Array(items), Some(each)) => {
                items.iter_mut().for_each(|item| self.omit_zeros_in(each, item));
            }
            (Value::Object(fields), _) => fields.retain(|key, field| {
                schema.properties.get(key).is_none_or(|known| {
                    self.omit_zeros_in(known, field);
                    !self.resolve(known).is_zero(field)
                })
            }),
            _ => {}
        }
    }
}
