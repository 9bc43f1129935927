//! Go's `encoding/json`.

use serde_json::Value as Json;

use super::Shape;
use crate::limits::{self, Walk};
use crate::{Map, Result, Value};

/// How JSON is laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JsonStyle {
    /// On one line, with `<`, `>` and `&` escaped.
    Compact,
    /// On one line.
    Raw,
    /// Indented, and escaped.
    Pretty,
}

/// A value in which every number is a float, as Go reads JSON and Helm reads YAML.
pub fn from_json(json: &Json) -> Value {
    convert(json, false)
}

/// A value in which whole numbers are `int64`, as Kubernetes reads an object.
pub fn from_json_with_integers(json: &Json) -> Value {
    convert(json, true)
}

fn convert(json: &Json, keeps_integers: bool) -> Value {
    let inner = |it| convert(it, keeps_integers);
    match json {
        Json::Null => Value::Nil,
        Json::Bool(truth) => (*truth).into(),
        Json::Number(number) => match number.as_i64() {
            Some(whole) if keeps_integers => whole.into(),
            _ => number.as_f64().unwrap_or_default().into(),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(inner).collect::<Vec<_>>().into(),
        Json::Object(members) => {
            members.iter().map(|(key, it)| (key, inner(it))).collect::<Map>().into()
        }
    }
}

/// What [`to_json`] writes, parsed.
pub fn to_json_value(value: &Value) -> Result<Json> {
    serde_json::from_str(&to_json(value, JsonStyle::Raw)?).map_err(|error| error.to_string().into())
}

/// JSON with sorted keys.
pub fn to_json(value: &Value, style: JsonStyle) -> Result<String> {
    let mut writer = Writer { out: String::new(), style, walk: Walk::default() };
    writer.value(value, 0)?;
    Ok(writer.out)
}

pub(super) fn float(number: f64) -> Result<String> {
    if !number.is_finite() {
        return Err("JSON has no infinite number, and no NaN".into());
    }
    Ok(match number.abs() {
        0.0 | 1e-6..1e21 => number.to_string(),
        1e21.. => format!("{number:e}").replace('e', "e+"),
        _ => format!("{number:e}"),
    })
}

struct Writer {
    out: String,
    style: JsonStyle,
    walk: Walk,
}

impl Writer {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        self.walk.visit(depth)?;
        limits::check_text(self.out.len())?;
        match Shape::of(value) {
            Shape::Scalar(Value::Nil) => self.out += "null",
            Shape::Scalar(Value::Text(text)) => self.text(&text),
            Shape::Scalar(Value::Float(number)) => self.out += &float(number)?,
            Shape::Scalar(other) => self.out += &other.to_text()?.lossy(),
            Shape::List(items) => {
                self.out.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.separate(index > 0, depth + 1);
                    self.value(item, depth + 1)?;
                }
                self.close(']', items.is_empty(), depth);
            }
            Shape::Members(members) => {
                self.out.push('{');
                for (index, (key, member)) in members.iter().enumerate() {
                    self.separate(index > 0, depth + 1);
                    self.text(key);
                    self.out += if self.style == JsonStyle::Pretty { ": " } else { ":" };
                    self.value(member, depth + 1)?;
                }
                self.close('}', members.is_empty(), depth);
            }
        }
        Ok(())
    }

    fn separate(&mut self, needs_comma: bool, depth: usize) {
        self.out.extend(needs_comma.then_some(','));
        if self.style == JsonStyle::Pretty {
            self.out.push('\n');
            self.out += &"  ".repeat(depth);
        }
    }

    fn close(&mut self, bracket: char, is_empty: bool, depth: usize) {
        if !is_empty {
            self.separate(false, depth);
        }
        self.out.push(bracket);
    }

    fn text(&mut self, text: &[u8]) {
        self.out.push('"');
        for chunk in text.utf8_chunks() {
            for letter in chunk.valid().chars() {
                match letter {
                    '"' | '\\' => self.out.extend(['\\', letter]),
                    '\n' => self.out += "\\n",
                    '\r' => self.out += "\\r",
                    '\t' => self.out += "\\t",
                    '\x08' => self.out += "\\b",
                    '\x0c' => self.out += "\\f",
                    '<' | '>' | '&' if self.style == JsonStyle::Raw => self.out.push(letter),
                    ..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                        self.out += &format!("\\u{:04x}", u32::from(letter));
                    }
                    _ => self.out.push(letter),
                }
            }
            self.out += &"\\ufffd".repeat(chunk.invalid().len());
        }
        self.out.push('"');
    }
}
