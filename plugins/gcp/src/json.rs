//! Small readers and editors of JSON, none of which can panic on a value of the wrong type.

use saltern_sdk::Value;
use saltern_sdk::protocol::{Object, pointer};

/// A string's text, or none at all.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A list's items, or none at all.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An object's members, or none at all.
pub fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// What is at a pointer, or null.
pub fn at<'a>(value: &'a Value, field: &str) -> &'a Value {
    value.pointer(field).unwrap_or(&Value::Null)
}

/// Sets what is at a pointer, making the objects above it.
pub fn put(mut value: &mut Value, field: &str, new: impl Into<Value>) {
    for key in pointer::keys(field) {
        if !value.is_object() {
            *value = Value::Object(Object::new());
        }
        value = &mut value[key];
    }
    *value = new.into();
}

/// Removes what is at a pointer, and returns it.
pub fn take(value: &mut Value, field: &str) -> Option<Value> {
    let (parent, _) = field.rsplit_once('/')?;
    value.pointer_mut(parent)?.as_object_mut()?.shift_remove(&pointer::keys(field).last()?)
}

/// Moves what is at one pointer to another, if there is anything.
pub fn rename(value: &mut Value, from: &str, to: &str) {
    if let Some(moved) = take(value, from) {
        put(value, to, moved);
    }
}

/// Drops the members of the object at a pointer that `keep` does not accept.
pub fn retain_members(value: &mut Value, field: &str, keep: impl Fn(&str) -> bool) {
    if let Some(Value::Object(object)) = value.pointer_mut(field) {
        object.retain(|key, _| keep(key));
    }
}

/// Drops the items of the list at a pointer that `keep` does not accept.
pub fn retain_items(value: &mut Value, field: &str, keep: impl Fn(&Value) -> bool) {
    if let Some(Value::Array(list)) = value.pointer_mut(field) {
        list.retain(keep);
    }
}

/// `base` with `top` laid over it. Objects are joined, and all else is replaced.
pub fn overlay(base: &Value, top: &Value) -> Value {
    match (base, top) {
        (Value::Object(under), Value::Object(over)) => {
            let mut joined = under.clone();
            joined.extend(over.iter().map(|(key, it)| (key.clone(), overlay(&base[key], it))));
            Value::Object(joined)
        }
        (_, Value::Null) => base.clone(),
        _ => top.clone(),
    }
}
