//! The language of `--set`: `a.b=1,list[0].c={x,y}`. No message here quotes a value.

use saltern_gotemplate::formats::from_json;
use saltern_gotemplate::{Map, Value};
use saltern_sdk::serde_json::Deserializer;

use crate::values;

const MAX_INDEX: usize = 65_536;
const MAX_STEPS: usize = 60;

type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// `true`, `false`, `null` and integers are not text.
    Typed,
    Text,
    Json,
}

enum Step {
    Key(String),
    Index(usize),
}

pub fn apply(all: &Map, setting: &str, syntax: Syntax) -> Result<()> {
    let mut reader = Reader { rest: setting, syntax };
    if syntax == Syntax::Json && setting.trim_start().starts_with('{') {
        if let (Value::Map(map), "") = (reader.json()?, reader.rest) {
            values::overlay(all, &map);
            return Ok(());
        }
        return Err("something follows the JSON".into());
    }
    while !reader.rest.is_empty() {
        let start = reader.rest;
        let path = reader.path()?;
        let name = start[..start.len() - reader.rest.len()].trim_end_matches('=');
        let value = reader.value().map_err(|why| format!("`{name}`: {why}"))?;
        put(Some(all.clone().into()), &path, value)
            .ok_or_else(|| format!("`{name}` leads into a value of another type"))?;
    }
    Ok(())
}

/// What was `old`, with `value` at `path` in it.
fn put(old: Option<Value>, path: &[Step], value: Value) -> Option<Value> {
    let Some((step, rest)) = path.split_first() else { return Some(value) };
    match step {
        Step::Key(key) => {
            let map = old.map_or(Some(Map::default()), |it| it.as_map().cloned())?;
            if !key.is_empty() {
                map.insert(key, put(map.get(key.as_bytes()), rest, value)?);
            }
            Some(map.into())
        }
        Step::Index(index) => {
            let mut items = match old {
                None => Vec::new(),
                Some(Value::List(items)) => items.to_vec(),
                Some(_) => return None,
            };
            items.resize(items.len().max(index + 1), Value::Nil);
            // In a list, a key replaces whatever is no map.
            let needs_map = matches!(rest.first(), Some(Step::Key(_)));
            let old = Some(items[*index].clone())
                .filter(|it| !it.is_nil() && (!needs_map || it.as_map().is_some()));
            items[*index] = put(old, rest, value)?;
            Some(items.into())
        }
    }
}

struct Reader<'a> {
    rest: &'a str,
    syntax: Syntax,
}

impl Reader<'_> {
    /// The text up to one of `ends` with no `\` before it, and which that was.
    fn until(&mut self, ends: &str) -> (String, Option<char>) {
        let (mut text, mut letters) = (String::new(), self.rest.chars());
        let end = loop {
            match letters.next() {
                Some('\\') => text.extend(letters.next()),
                Some(letter) if !ends.contains(letter) => text.push(letter),
                end => break end,
            }
        };
        self.rest = letters.as_str();
        (text, end)
    }

    fn path(&mut self) -> Result<Vec<Step>> {
        let mut path = Vec::new();
        while path.len() < MAX_STEPS {
            let (key, mut end) = self.until("=[,.");
            path.push(Step::Key(key.clone()));
            while end == Some('[') && path.len() < MAX_STEPS {
                let (digits, _) = self.until("]");
                let index = digits.parse().ok().filter(|it| *it <= MAX_INDEX);
                path.push(Step::Index(index.ok_or_else(|| {
                    format!("the index `{digits}` of `{key}` is not from 0 to {MAX_INDEX}")
                })?));
                let stray;
                (stray, end) = self.until("[.=");
                if !stray.is_empty() {
                    return Err(format!("an index of `{key}` must be followed by `=`, `.` or `[`"));
                }
            }
            match end {
                Some('=') => return Ok(path),
                Some('.' | '[') => {}
                _ => {
                    return Err(format!(
                        "the key `{key}` has no value; a comma inside a value needs a `\\` before it"
                    ));
                }
            }
        }
        Err(format!("a key has more than {MAX_STEPS} parts"))
    }

    fn value(&mut self) -> Result<Value> {
        if self.syntax == Syntax::Json {
            return self.json();
        }
        let Some(rest) = self.rest.strip_prefix('{') else {
            let (text, _) = self.until(",");
            return Ok(self.scalar(text));
        };
        self.rest = rest;
        let mut items = Vec::new();
        loop {
            let (text, end) = self.until(",}");
            items.push(self.scalar(text));
            if end.ok_or("the list has no `}`")? == '}' {
                self.skip_comma();
                return Ok(items.into());
            }
        }
    }

    fn skip_comma(&mut self) {
        self.rest = self.rest.strip_prefix(',').unwrap_or(self.rest);
    }

    fn json(&mut self) -> Result<Value> {
        self.rest = self.rest.trim_start();
        let mut values = Deserializer::from_str(self.rest).into_iter();
        let json = if self.rest.starts_with(',') { None } else { values.next() };
        let json = json.transpose().map_err(|error| format!("bad JSON: {error}"))?;
        self.rest = self.rest[values.byte_offset()..].trim_start();
        self.skip_comma();
        Ok(from_json(&json.unwrap_or_default()))
    }

    fn scalar(&self, text: String) -> Value {
        match text.to_ascii_lowercase().as_str() {
            _ if self.syntax == Syntax::Text => text.into(),
            "true" => true.into(),
            "false" => false.into(),
            "null" => Value::Nil,
            digits if digits.len() > 1 && digits.starts_with('0') => text.into(),
            digits => digits.parse::<i64>().map_or_else(|_| text.into(), Value::from),
        }
    }
}
