//! Values as text: HCL for people, and the keys that sets sort by.

use std::fmt::{self, Write};

use crate::{Data, Name, Number, Value};

/// As HCL on one line, without its secrets.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.data() {
            _ if self.is_sensitive() => f.write_str("(sensitive value)"),
            Data::Null(_) => f.write_str("null"),
            Data::Unknown(_) => f.write_str("(known after apply)"),
            Data::Bool(truth) => write!(f, "{truth}"),
            Data::Number(number) => write!(f, "{number}"),
            Data::String(text) => f.write_str(&quoted(text)),
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                f.write_char('[')?;
                for (at, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if at > 0 { ", " } else { "" })?;
                }
                f.write_char(']')
            }
            Data::Map(fields) | Data::Object(fields) if fields.is_empty() => f.write_str("{}"),
            Data::Map(fields) | Data::Object(fields) => {
                for (at, (key, value)) in fields.iter().enumerate() {
                    let key = if is_identifier(key) { key.to_string() } else { quoted(key) };
                    write!(f, "{} {key} = {value}", if at > 0 { ',' } else { '{' })?;
                }
                f.write_str(" }")
            }
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} ({})", self.ty().keyword())
    }
}

pub fn is_identifier(text: &str) -> bool {
    hcl_edit::Ident::try_new(text).is_ok()
}

fn quoted(text: &str) -> String {
    let mut out = String::from('"');
    for letter in text.replace("${", "$${").replace("%{", "%%{").chars() {
        match letter {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(letter.escape_default()),
            _ if letter.is_control() => out += &format!("\\u{:04x}", u32::from(letter)),
            _ => out.push(letter),
        }
    }
    out + "\""
}

/// Where a value goes in a set.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum SetOrder {
    Number(Number),
    Text(Name),
    /// Terraform's own order, then one that tells apart what that does not.
    Nested(String, String),
    Unknown,
    Null,
}

pub fn set_order(value: &Value) -> SetOrder {
    match value.data() {
        Data::Null(_) => SetOrder::Null,
        Data::Unknown(_) => SetOrder::Unknown,
        Data::Number(number) => SetOrder::Number(number.clone()),
        Data::String(text) => SetOrder::Text(text.clone()),
        _ => {
            let mut key = String::new();
            write_set_key(value, &mut key);
            SetOrder::Nested(key, value.to_json_text())
        }
    }
}

fn write_set_key(value: &Value, out: &mut String) {
    let brackets = match value.data() {
        Data::Null(_) => return out.push('~'),
        Data::Unknown(_) => return out.push('?'),
        Data::Bool(truth) => return out.push(if *truth { 'T' } else { 'F' }),
        Data::String(text) => return *out += &format!("{text:?}"),
        Data::Number(number) => {
            out.extend(number.is_negative().then_some('-'));
            return *out += &number.exact_digits().general(Some(10));
        }
        Data::List(_) | Data::Set(_) => ['[', ']'],
        Data::Map(_) => ['{', '}'],
        Data::Tuple(_) | Data::Object(_) => ['<', '>'],
    };
    out.push(brackets[0]);
    for item in value.items().unwrap_or_default() {
        write_set_key(item, out);
        out.push(';');
    }
    for (key, item) in value.fields().into_iter().flatten() {
        if matches!(value.data(), Data::Map(_)) {
            *out += &format!("{key:?}:");
        }
        write_set_key(item, out);
        out.push(';');
    }
    out.push(brackets[1]);
}
