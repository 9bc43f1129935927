//! TOML as Helm reads and writes it.

use toml::de::{DeTable, DeValue};

use super::Shape;
use crate::limits::{self, Walk};
use crate::{List, Map, Result, Text, Type, Value, printf};

const TABLES: &Type = &Type::plain("[]map[string]interface {}");

pub fn from_toml(text: &str) -> Result<Map> {
    table(DeTable::parse(text).map_err(|error| format!("toml: {}", error.message()))?.get_ref())
}

fn table(members: &DeTable) -> Result<Map> {
    members.iter().map(|(key, it)| Ok((key.get_ref().as_bytes(), convert(it.get_ref())?))).collect()
}

fn convert(value: &DeValue) -> Result {
    let out_of_range = "toml: a number is out of range";
    Ok(match value {
        DeValue::String(text) => text.as_bytes().into(),
        DeValue::Integer(it) => {
            i64::from_str_radix(it.as_str(), it.radix()).map_err(|_| out_of_range)?.into()
        }
        DeValue::Float(it) => it.as_str().parse::<f64>().map_err(|_| out_of_range)?.into(),
        DeValue::Boolean(truth) => (*truth).into(),
        DeValue::Datetime(time) => time.to_string().into(),
        DeValue::Table(members) => table(members)?.into(),
        DeValue::Array(items) => {
            let items = items.iter().map(|it| convert(it.get_ref())).collect::<Result<Vec<_>>>()?;
            List::typed(if are_tables(&items) { TABLES } else { Type::LIST }, items).into()
        }
    })
}

pub fn to_toml(value: &Value) -> Result<String> {
    let mut writer = Writer::default();
    match Shape::of(value) {
        Shape::Members(members) => writer.table(&[], &members)?,
        _ => writer.inline(value, 0)?,
    }
    Ok(writer.out)
}

fn are_tables(items: &[Value]) -> bool {
    !items.is_empty() && items.iter().all(|item| item.as_map().is_some())
}

/// Those that need a header come last. TOML has no nil.
fn in_order(members: &[(Text, Value)]) -> impl Iterator<Item = &(Text, Value)> {
    let has_header = |(_, value): &&(Text, Value)| match value {
        Value::List(items) => are_tables(items),
        other => other.as_map().is_some(),
    };
    let present = members.iter().filter(|(_, value)| !value.is_nil());
    present.clone().filter(move |it| !has_header(it)).chain(present.filter(has_header))
}

fn quoted(text: &Text) -> String {
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        '\x08' => "\\b".into(),
        '\x0c' => "\\f".into(),
        '\t' | '\n' | '\r' => letter.escape_default().to_string(),
        ..' ' | '\x7f' => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.into(),
    };
    format!("\"{}\"", text.lossy().chars().map(escape).collect::<String>())
}

fn key(name: &Text) -> String {
    let is_bare = name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
    if is_bare && !name.is_empty() { name.lossy().into() } else { quoted(name) }
}

#[derive(Default)]
struct Writer {
    out: String,
    walk: Walk,
}

impl Writer {
    fn table(&mut self, path: &[String], members: &[(Text, Value)]) -> Result<()> {
        self.walk.visit(path.len())?;
        limits::check_text(self.out.len())?;
        let indent = "  ".repeat(path.len());
        for (name, value) in in_order(members) {
            let inner = [path, &[key(name)]].concat();
            match value {
                Value::Map(map) => {
                    self.out.extend((path.is_empty() && !self.out.is_empty()).then_some('\n'));
                    self.out += &format!("{indent}[{}]\n", inner.join("."));
                    self.table(&inner, &map.pairs())?;
                }
                Value::List(items) if are_tables(items) => {
                    for map in items.iter().filter_map(Value::as_map) {
                        self.out.extend((!self.out.is_empty()).then_some('\n'));
                        self.out += &format!("{indent}[[{}]]\n", inner.join("."));
                        self.table(&inner, &map.pairs())?;
                    }
                }
                _ => {
                    self.out += &format!("{indent}{} = ", key(name));
                    self.inline(value, path.len())?;
                    self.out.push('\n');
                }
            }
        }
        Ok(())
    }

    fn inline(&mut self, value: &Value, depth: usize) -> Result<()> {
        self.walk.visit(depth)?;
        limits::check_text(self.out.len())?;
        match Shape::of(value) {
            Shape::Scalar(Value::Nil) => {
                return Err("toml: cannot encode array with nil element".into());
            }
            Shape::Scalar(Value::Text(text)) => self.out += &quoted(&text),
            Shape::Scalar(Value::Float(number)) => {
                let text = printf::general(number, None).to_lowercase();
                self.out += &text;
                self.out += if text.contains(['.', 'e', 'n']) { "" } else { ".0" };
            }
            Shape::Scalar(other) => self.out += &other.to_text()?.lossy(),
            Shape::List(items) => {
                self.out.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.out += if index > 0 { ", " } else { "" };
                    self.inline(item, depth + 1)?;
                }
                self.out.push(']');
            }
            Shape::Members(members) => {
                self.out.push('{');
                for (index, (name, member)) in in_order(&members).enumerate() {
                    self.out += &format!("{}{} = ", if index > 0 { ", " } else { "" }, key(name));
                    self.inline(member, depth + 1)?;
                }
                self.out.push('}');
            }
        }
        Ok(())
    }
}
