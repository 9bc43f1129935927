//! One grain in the file that holds them.

use saltern_jinja::yaml;
use saltern_sdk::protocol::Object;
use saltern_sdk::{Problem, Reader, Result, Value, Writer, json};

pub struct Grain<'a> {
    path: &'a str,
    /// All that the file holds, and the top-level grain even if it comes from elsewhere.
    grains: Object,
    keys: Vec<&'a str>,
}

impl<'a> Grain<'a> {
    /// `current` is the value of the top-level grain, for when the file has none.
    pub fn read(
        host: &Reader,
        path: &'a str,
        keys: Vec<&'a str>,
        current: Option<&Value>,
    ) -> Result<Self> {
        let text = host.read_text(path)?.unwrap_or_default();
        let mut grains = match yaml::load(path, &text)?.to_json()? {
            Value::Object(grains) => grains,
            Value::Null => Object::new(),
            _ => return Err(Problem::new(format!("`{path}` holds no mapping"))),
        };
        if let Some((top, current)) = keys.first().zip(current) {
            grains.entry(*top).or_insert_with(|| current.clone());
        }
        Ok(Self { path, grains, keys })
    }

    pub fn value(&self) -> Option<&Value> {
        let (top, rest) = self.keys.split_first()?;
        rest.iter().try_fold(self.grains.get(*top)?, |value, key| match value {
            Value::Array(items) => items.iter().find_map(|item| item.get(key)),
            other => other.get(key),
        })
    }

    /// `None` removes it. `force` lets a plain value on the way give way to a mapping.
    pub fn set(&mut self, value: Option<Value>, force: bool) -> Result<()> {
        let Some((last, above)) = self.keys.split_last() else { return Ok(()) };
        let mut holder = &mut self.grains;
        for (key, next) in above.iter().zip(&self.keys[1..]) {
            let mut inner = holder.entry(*key).or_insert_with(|| json!({}));
            if let Value::Array(items) = inner {
                let at = items.iter().position(|item| item == next || item.get(next).is_some());
                let at = at.unwrap_or(items.len());
                items.extend((at == items.len()).then(|| json!({})));
                inner = &mut items[at];
            }
            if !inner.is_object() && (force || inner == next) {
                *inner = json!({});
            }
            holder = inner.as_object_mut().ok_or_else(|| {
                Problem::new(format!("the grain `{key}` holds a plain value"))
                    .hint("set `force: true` to replace it")
            })?;
        }
        match value {
            Some(value) => holder.insert((*last).into(), value),
            None => holder.shift_remove(*last),
        };
        Ok(())
    }

    pub fn write(self, host: &Writer) -> Result<()> {
        host.write(self.path, yaml::dump(&Value::from(self.grains).into(), yaml::Style::BLOCK)?)
    }
}
