//! JSON as Python's `json` module reads and writes it.

use crate::value::sort_by_key;
use crate::{Origin, Problem, Result, Value, limits};

/// The options of `json.dumps`. The default is Salt's, which leaves other than ASCII alone.
#[derive(Clone, Debug, Default)]
pub struct Style {
    /// The spaces for each level. With none, all is on one line.
    pub indent: Option<usize>,
    /// Whether keys are sorted.
    pub sort_keys: bool,
    /// Whether other than ASCII is escaped.
    pub ensure_ascii: bool,
    /// What goes between items, and after a key.
    pub separators: Option<(String, String)>,
}

/// Reads JSON.
pub fn load(file: &str, text: &str) -> Result<Value> {
    match serde_json::from_str::<serde_json::Value>(text.trim_start_matches('\u{feff}')) {
        Ok(json) => Ok(json.into()),
        Err(error) => {
            let described = error.to_string();
            let cause = described.split(" at line ").next().unwrap_or_default();
            Err(Problem::new(format!("bad JSON: {cause}")).at(Origin::new(file, error.line())))
        }
    }
}

/// Writes JSON, with no line break at the end.
pub fn dump(value: &Value, style: &Style) -> Result<String> {
    let (comma, colon) = match (&style.separators, style.indent) {
        (Some((comma, colon)), _) => (comma.as_str(), colon.as_str()),
        (None, Some(_)) => (",", ": "),
        (None, None) => (", ", ": "),
    };
    let mut writer = Writer { style, comma, colon, output: String::new() };
    writer.value(value, 0)?;
    Ok(writer.output)
}

struct Writer<'a> {
    style: &'a Style,
    comma: &'a str,
    colon: &'a str,
    output: String,
}

impl Writer<'_> {
    fn value(&mut self, value: &Value, depth: usize) -> Result<()> {
        let _level = limits::descend()?;
        match value {
            Value::Str(text) => self.text(text),
            Value::Float(number) if number.is_nan() => self.output += "NaN",
            Value::Float(number) if number.is_infinite() => {
                self.output += if *number < 0.0 { "-Infinity" } else { "Infinity" };
            }
            Value::None | Value::Bool(_) | Value::Int(_) | Value::Float(_) => {
                self.output += &value.json_key()?;
            }
            Value::List(_) | Value::Tuple(_) => {
                let items = value.iterate()?;
                self.members(['[', ']'], items.iter().map(|item| (None, item)).collect(), depth)?;
            }
            Value::Dict(dict) => {
                let mut entries = dict.entries();
                if self.style.sort_keys {
                    entries = sort_by_key(&entries, false, |(key, _)| Ok(key.clone()))?;
                }
                let members = entries.iter().map(|(key, value)| (Some(key), value)).collect();
                self.members(['{', '}'], members, depth)?;
            }
            Value::Object(_) if value.as_whole().is_some() => self.output += &value.repr(),
            Value::Undefined(_) | Value::Object(_) => return Err(value.is_no_data()),
        }
        limits::allow_text(self.output.len())
    }

    fn members(
        &mut self,
        [opening, closing]: [char; 2],
        members: Vec<(Option<&Value>, &Value)>,
        depth: usize,
    ) -> Result<()> {
        self.output.push(opening);
        for (index, (key, value)) in members.iter().enumerate() {
            self.output += if index == 0 { "" } else { self.comma };
            self.new_line(depth + 1)?;
            if let Some(key) = key {
                self.text(&key.json_key()?);
                self.output += self.colon;
            }
            self.value(value, depth + 1)?;
        }
        if !members.is_empty() {
            self.new_line(depth)?;
        }
        self.output.push(closing);
        Ok(())
    }

    fn new_line(&mut self, depth: usize) -> Result<()> {
        if let Some(spaces) = self.style.indent.map(|indent| indent.saturating_mul(depth)) {
            limits::allow_text(spaces)?;
            self.output.push('\n');
            self.output.extend(std::iter::repeat_n(' ', spaces));
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        self.output.push('"');
        for character in text.chars() {
            match character {
                '"' | '\\' | '\n' | '\r' | '\t' => self.output.extend(character.escape_default()),
                '\x08' => self.output += "\\b",
                '\x0c' => self.output += "\\f",
                ' '..='~' => self.output.push(character),
                '\x7f'.. if !self.style.ensure_ascii => self.output.push(character),
                _ => {
                    for unit in character.encode_utf16(&mut [0; 2]) {
                        self.output += &format!("\\u{unit:04x}");
                    }
                }
            }
        }
        self.output.push('"');
    }
}
