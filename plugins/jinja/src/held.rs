//! Reads a render as YAML whose structure comes from the template alone.
//!
//! Each `{{ }}` is a mark while the YAML is read, and its value is put in afterwards. So no value
//! can end a quote, start a key or name an anchor, whatever it holds.

use crate::{Dict, Result, Value, limits};

const OPEN: char = '\u{e000}';
const CLOSE: char = '\u{e001}';

/// What the `{{ }}` of one render gave.
#[derive(Clone, Debug, Default)]
pub struct Held(Vec<Printed>);

#[derive(Clone, Debug)]
struct Printed {
    text: String,
    /// What it is where it stands alone, with no quotes around it.
    alone: Value,
}

impl Held {
    /// Keeps a value that is to be printed after `before`, and gives its mark.
    pub(crate) fn hold(&mut self, before: &str, text: String, alone: Value) -> Result<String> {
        limits::spend_text(text.len())?;
        let alone = if before.ends_with(['\'', '"']) { text.as_str().into() } else { alone };
        self.0.push(Printed { text, alone });
        Ok(format!("{OPEN}{}{CLOSE}", self.0.len() - 1))
    }

    /// The value, with what was held in place of its marks.
    pub fn fill(&self, value: &Value) -> Result<Value> {
        let _level = limits::descend()?;
        Ok(match value {
            Value::Str(text) => match self.at_start(text) {
                Some((printed, "")) => printed.alone.clone(),
                _ => self.fill_text(text).into(),
            },
            Value::List(items) => {
                items.to_vec().iter().map(|it| self.fill(it)).collect::<Result<Value>>()?
            }
            Value::Dict(members) => {
                let filled = Dict::new();
                for (key, value) in members.entries() {
                    let key = key.as_str().map_or(key.clone(), |it| self.fill_text(it).into());
                    filled.insert(key, self.fill(&value)?);
                }
                filled.into()
            }
            other => other.clone(),
        })
    }

    /// The same for what can only be text.
    pub fn fill_text(&self, mut text: &str) -> String {
        let mut filled = String::new();
        while let Some(at) = text.find(OPEN) {
            let (plain, marked) = text.split_at(at);
            let found = self.at_start(marked).map(|(it, rest)| (it.text.as_str(), rest));
            let (piece, rest) = found.unwrap_or(marked.split_at(OPEN.len_utf8()));
            filled.extend([plain, piece]);
            text = rest;
        }
        filled + text
    }

    fn at_start<'t>(&self, text: &'t str) -> Option<(&Printed, &'t str)> {
        let (number, rest) = text.strip_prefix(OPEN)?.split_once(CLOSE)?;
        Some((self.0.get(number.parse::<usize>().ok()?)?, rest))
    }
}
