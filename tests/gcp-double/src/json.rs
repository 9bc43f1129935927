//! Reads and writes JSON by dotted paths. Unlike assigning by index, none of this can panic.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Map, Value, json};

pub trait Json {
    /// The value at `path`, or null.
    fn at(&self, path: &str) -> &Value;
    fn set(&mut self, path: &str, value: impl Into<Value>);
    fn remove(&mut self, path: &str) -> Value;
    /// Applies a merge patch (RFC 7396).
    fn merge(&mut self, patch: &Value);
    /// Fills in, at any depth, what is missing or an empty string.
    fn fill(&mut self, defaults: Value);

    fn has(&self, path: &str) -> bool {
        !self.at(path).is_null()
    }

    fn text(&self, path: &str) -> &str {
        self.at(path).as_str().unwrap_or_default()
    }

    fn flag(&self, path: &str) -> bool {
        self.at(path) == true
    }

    /// An integer in either spelling, or 0.
    fn integer(&self, path: &str) -> i64 {
        self.at(path).as_i64().or_else(|| self.text(path).parse().ok()).unwrap_or_default()
    }

    fn list(&self, path: &str) -> &[Value] {
        self.at(path).as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self, path: &str) -> impl Iterator<Item = &str> {
        self.list(path).iter().filter_map(Value::as_str)
    }

    /// Reverses the lists at `paths`, so that a set never comes back in the order it was sent.
    fn reorder(&mut self, paths: &[&str]) {
        for path in paths {
            let reversed: Vec<_> = self.list(path).iter().rev().cloned().collect();
            if !reversed.is_empty() {
                self.set(path, reversed);
            }
        }
    }
}

impl Json for Value {
    fn at(&self, path: &str) -> &Value {
        path.split('.').fold(self, |value, key| &value[key])
    }

    fn set(&mut self, path: &str, value: impl Into<Value>) {
        *path.split('.').fold(self, child) = value.into();
    }

    fn remove(&mut self, path: &str) -> Value {
        let removed = match path.split_once('.') {
            Some((key, rest)) => self.get_mut(key).map(|inner| Json::remove(inner, rest)),
            None => self.as_object_mut().and_then(|object| object.remove(path)),
        };
        removed.unwrap_or_default()
    }

    fn merge(&mut self, patch: &Value) {
        let Value::Object(changes) = patch else {
            *self = patch.clone();
            return;
        };
        if !self.is_object() {
            *self = json!({});
        }
        for (key, change) in changes {
            if !change.is_null() {
                child(self, key).merge(change);
            } else if let Value::Object(object) = self {
                object.remove(key);
            }
        }
    }

    fn fill(&mut self, defaults: Value) {
        if self.is_null() || self == "" {
            *self = defaults;
        } else if let Value::Object(defaults) = defaults {
            for (key, default) in defaults {
                child(self, &key).fill(default);
            }
        }
    }
}

fn child<'a>(parent: &'a mut Value, key: &str) -> &'a mut Value {
    if !parent.is_object() {
        *parent = json!({});
    }
    &mut parent[key]
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub fn merged(base: &Value, patch: &Value) -> Value {
    let mut result = base.clone();
    result.merge(patch);
    result
}

/// The merge patch that turns `old` into `new`.
pub fn difference(old: &Value, new: &Value) -> Value {
    if !old.is_object() || !new.is_object() {
        return new.clone();
    }
    let changed = entries(old).chain(entries(new)).filter(|(key, _)| old[key] != new[key]);
    let patch = changed.map(|(key, _)| (key.clone(), difference(&old[key], &new[key])));
    patch.collect::<Map<_, _>>().into()
}

/// Sixteen hex digits that change with the value. They are also valid base64.
pub fn fingerprint(value: &Value) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
