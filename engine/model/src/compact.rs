//! Copies of JSON with no room to grow. A small object that was parsed or cloned has up to three
//! times the room that it needs, and a daemon keeps several for each resource.

use saltern_protocol::Object;
use serde_json::Value;

/// An equal value, for keeping.
pub fn compact(value: &Value) -> Value {
    match value {
        Value::Object(members) => Value::Object(compact_object(members)),
        Value::Array(items) => Value::Array(items.iter().map(compact).collect()),
        other => other.clone(),
    }
}

/// An equal object, in the same order, for keeping.
pub fn compact_object(members: &Object) -> Object {
    let mut copy = Object::with_capacity(members.len());
    for (name, value) in members {
        copy.insert(name.clone(), compact(value));
    }
    copy
}
