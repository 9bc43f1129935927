//! Python's `str()` and `repr()`.

use std::fmt;
use std::rc::Rc;

use super::number::float_repr;
use crate::render::{Kind, View};
use crate::{Result, Value, limits, yaml};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text().unwrap_or_else(|_| self.repr().into()))
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.repr())
    }
}

impl Value {
    /// Python's `repr()`. One that is too large or too deep is cut short.
    pub fn repr(&self) -> String {
        let mut text = String::new();
        if Printer::new(&mut text, false).repr(self).is_err() {
            text += "...";
        }
        text
    }

    /// Python's `str()`.
    pub(crate) fn text(&self) -> Result<Rc<str>> {
        if let Self::Str(text) = self {
            return Ok(text.clone());
        }
        let mut text = String::new();
        Printer::new(&mut text, false).str(self)?;
        Ok(text.into())
    }

    /// What `{{ }}` writes.
    pub(crate) fn print(&self, output: &mut String) -> Result<()> {
        Printer::new(output, true).str(self)
    }
}

struct Printer<'a> {
    output: &'a mut String,
    /// Salt prints a dict's text values so that YAML reads their line breaks back.
    is_for_yaml: bool,
    /// The containers around the value at hand.
    open: Vec<usize>,
}

impl<'a> Printer<'a> {
    fn new(output: &'a mut String, is_for_yaml: bool) -> Self {
        Self { output, is_for_yaml, open: Vec::new() }
    }

    fn write(&mut self, text: &str) -> Result<()> {
        limits::allow_text(self.output.len() + text.len())?;
        self.output.push_str(text);
        limits::spend_text(text.len())
    }

    fn str(&mut self, value: &Value) -> Result<()> {
        let _level = limits::descend()?;
        match (value.defined()?, value.as_object()) {
            (Value::Str(text), _) => self.write(text),
            (Value::Undefined(_), _) => Ok(()),
            (_, Some(Kind::Module(module))) => self.write(&module.body.text),
            _ => self.repr(value),
        }
    }

    fn repr(&mut self, value: &Value) -> Result<()> {
        let _level = limits::descend()?;
        match value {
            Value::None => self.write("None"),
            Value::Bool(flag) => self.write(if *flag { "True" } else { "False" }),
            Value::Int(number) => self.write(&number.to_string()),
            Value::Float(number) => self.write(&float_repr(*number)),
            Value::Str(text) => self.write(&quote(text)),
            Value::Undefined(_) => self.write("Undefined"),
            Value::List(list) if self.open.contains(&list.address()) => self.write("[...]"),
            Value::Dict(dict) if self.open.contains(&dict.address()) => self.write("{...}"),
            Value::List(list) => {
                self.open.push(list.address());
                self.items("[", &list.borrow(), "]")?;
                self.open.pop();
                Ok(())
            }
            Value::Tuple(items) => {
                self.items("(", items, if items.len() == 1 { ",)" } else { ")" })
            }
            Value::Dict(dict) => {
                self.open.push(dict.address());
                self.entries(&dict.entries())?;
                self.open.pop();
                Ok(())
            }
            Value::Object(object) => match value.as_view() {
                None if let Kind::Wide(number) = object.0 => self.write(&number.to_string()),
                Some((View::Set, items)) if items.is_empty() => self.write("set()"),
                Some((View::Set, items)) => self.items("{", &items.borrow(), "}"),
                Some((View::Keys | View::Values | View::Items, items)) => {
                    self.write(object.type_name())?;
                    self.items("([", &items.borrow(), "])")
                }
                _ => self.write(&format!("<{}>", object.type_name())),
            },
        }
    }

    fn items(&mut self, opening: &str, items: &[Value], closing: &str) -> Result<()> {
        self.write(opening)?;
        for (index, item) in items.iter().enumerate() {
            self.write(if index == 0 { "" } else { ", " })?;
            self.repr(item)?;
        }
        self.write(closing)
    }

    fn entries(&mut self, entries: &[(Value, Value)]) -> Result<()> {
        self.write("{")?;
        for (index, (key, value)) in entries.iter().enumerate() {
            self.write(if index == 0 { "" } else { ", " })?;
            self.repr(key)?;
            self.write(": ")?;
            match value {
                Value::Str(text) if self.is_for_yaml && text.contains(['\n', '\r', '\t']) => {
                    self.write(&yaml::double_quoted(text, true))?;
                }
                _ if self.is_for_yaml && self.open.len() == 1 => self.repr(value.defined()?)?,
                _ => self.repr(value)?,
            }
        }
        self.write("}")
    }
}

/// Python's `isprintable`, but for characters that Unicode has not assigned.
pub(crate) fn is_printable(character: char) -> bool {
    let is_invisible = matches!(
        character,
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{e000}'..='\u{f8ff}' | '\u{feff}' | '\u{e0000}'..
    );
    character == ' ' || !(character.is_control() || character.is_whitespace() || is_invisible)
}

/// `\x1b`, `\u20ac` or `\U0001f600`.
pub(crate) fn escaped(character: char) -> String {
    match u32::from(character) {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

fn quote(text: &str) -> String {
    let mark = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push(mark);
    for character in text.chars() {
        match character {
            '\n' | '\r' | '\t' | '\\' => quoted.extend(character.escape_default()),
            _ if character == mark => quoted.extend(['\\', mark]),
            _ if is_printable(character) => quoted.push(character),
            _ => quoted += &escaped(character),
        }
    }
    quoted.push(mark);
    quoted
}
