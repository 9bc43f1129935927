//! The fields in which two states of an object differ.

use std::collections::BTreeMap;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::Change;
use saltern_sdk::protocol::{Object, pointer};

use crate::manifest::{LAST_APPLIED, Manifest, SERVER_METADATA, take};
use crate::target::{ID, STACK};
use crate::{apply_set, secret};

/// Leaves out what the server and Saltern keep for themselves. Secrets must be folded.
pub fn objects(manifest: &Manifest<'_>, before: &Value, after: &Value) -> Vec<Change> {
    let [old, new] = [before, after].map(|object| {
        let mut object = object.clone();
        take(&mut object, "", "status");
        take(&mut object, "/metadata/labels", apply_set::PART_OF);
        for key in SERVER_METADATA {
            take(&mut object, "/metadata", key);
        }
        for key in [STACK, ID, LAST_APPLIED] {
            take(&mut object, "/metadata/annotations", key);
        }
        if manifest.is_secret() {
            take(&mut object, "", "data");
        }
        object
    });
    let mut changes = Vec::new();
    compare("", &old, &new, &mut changes);
    if manifest.is_secret() {
        changes.extend(secret::changed_keys(manifest.whole, before, after));
    }
    changes
}

fn compare(at: &str, before: &Value, after: &Value, changes: &mut Vec<Change>) {
    // Labels come and go one by one, and a map that held only our marks is no change.
    let is_map = matches!(at, "/metadata/labels" | "/metadata/annotations" | "/data");
    let none = Object::new();
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) => compare_members(at, old, new, changes),
        (Value::Null, Value::Object(new)) if is_map => compare_members(at, &none, new, changes),
        (Value::Object(old), Value::Null) if is_map => compare_members(at, old, &none, changes),
        (Value::Array(old), Value::Array(new)) => compare_items(at, old, new, changes),
        _ => changes.push(Change::new(at, before.clone(), after.clone())),
    }
}

fn compare_members(at: &str, old: &Object, new: &Object, changes: &mut Vec<Change>) {
    for key in new.keys().chain(old.keys().filter(|key| !new.contains_key(*key))) {
        let [before, after] = [old, new].map(|side| side.get(key).unwrap_or(&Value::Null));
        compare(&pointer::child(at, key), before, after, changes);
    }
}

/// Items that have names are matched by them, so that one more does not change all after it.
fn compare_items(at: &str, old: &[Value], new: &[Value], changes: &mut Vec<Change>) {
    let child = |index: usize| format!("{at}/{index}");
    if let (Some(old_places), Some(new_places)) = (places(old), places(new)) {
        let place = |places: &BTreeMap<&str, usize>, item: &Value| places.get(name(item)?).copied();
        let kept = Vec::from_iter(new.iter().filter_map(|item| place(&old_places, item)));
        if kept.is_sorted() {
            for (index, item) in old.iter().enumerate() {
                if place(&new_places, item).is_none() {
                    changes.push(Change::new(&child(index), item.clone(), Value::Null));
                }
            }
            for (index, item) in new.iter().enumerate() {
                let before = place(&old_places, item).map_or(&Value::Null, |it| &old[it]);
                compare(&child(index), before, item, changes);
            }
            return;
        }
    }
    if old.len() == new.len() {
        for (index, (before, after)) in old.iter().zip(new).enumerate() {
            compare(&child(index), before, after, changes);
        }
    } else {
        changes.push(Change::new(at, old, new));
    }
}

fn name(item: &Value) -> Option<&str> {
    item["name"].as_str()
}

/// Where each name is, if every item has one of its own.
fn places(items: &[Value]) -> Option<BTreeMap<&str, usize>> {
    let mut places = BTreeMap::new();
    let mut indexed = items.iter().enumerate();
    indexed
        .all(|(at, it)| name(it).is_some_and(|name| places.insert(name, at).is_none()))
        .then_some(places)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn differences(before: Value, after: Value) -> Vec<String> {
        let mut changes = Vec::new();
        compare("", &before, &after, &mut changes);
        changes.iter().map(|it| format!("{} {} {}", it.field, it.before, it.after)).collect()
    }

    #[test]
    fn named_items_are_matched_by_name_unless_their_order_changes() {
        let [a, b, c] = ["a", "b", "c"].map(|name| json!({ "name": name }));
        assert_eq!(
            differences(json!([b, c]), json!([a, { "name": "b", "value": 1 }])),
            [r#"/1 {"name":"c"} null"#, r#"/0 null {"name":"a"}"#, "/1/value null 1"]
        );
        assert_eq!(
            differences(json!([a, b]), json!([b, a])),
            [r#"/0/name "a" "b""#, r#"/1/name "b" "a""#]
        );
        assert_eq!(
            differences(json!({ "a/b": [1] }), json!({ "a/b": [1, 2] })),
            ["/a~1b [1] [1,2]"]
        );
    }
}
