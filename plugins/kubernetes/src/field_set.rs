//! Sets of fields, as `managedFields` writes them: a tree whose keys are `f:NAME` for a member,
//! `k:{KEYS}` or `v:VALUE` for an item of a list, and `.` for the node itself.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use crate::manifest::{items, put};

fn children(set: &Value) -> impl Iterator<Item = (&String, &Value)> {
    set.as_object().into_iter().flatten().filter(|(step, _)| *step != ".")
}

fn is_leaf(set: &Value) -> bool {
    set.as_object().is_some_and(|it| it.is_empty())
}

/// Whether the set holds its root, and not just what is below.
fn holds_root(set: &Value) -> bool {
    is_leaf(set) || set.get(".").is_some()
}

/// Adds `more` to `set`. Null is the empty set.
pub fn unite(set: &mut Value, more: &Value) {
    if !set.is_object() {
        *set = more.clone();
    } else if more.is_object() && !(is_leaf(set) && is_leaf(more)) {
        if holds_root(set) || holds_root(more) {
            put(set, &["."], json!({}));
        }
        children(more).for_each(|(step, inner)| unite(&mut set[step], inner));
    }
}

/// The outermost fields of `before` that `after` lacks, as people write them.
pub fn lost(before: &Value, after: &Value) -> Vec<String> {
    let mut found = Vec::new();
    collect_lost("", before, after, &mut found);
    found
}

fn collect_lost(at: &str, before: &Value, after: &Value, found: &mut Vec<String>) {
    for (step, inner) in children(before) {
        let path = match step.split_once(':') {
            Some(("f", name)) if at.is_empty() => name.to_owned(),
            Some(("f", name)) => format!("{at}.{name}"),
            Some((_, item)) => {
                format!("{at}[{}]", item.replace(['{', '}', '"'], "").replace(':', "="))
            }
            None => continue,
        };
        if after.get(step).is_none() && holds_root(inner) {
            found.push(path);
        } else {
            collect_lost(&path, inner, &after[step], found);
        }
    }
}

/// Removes from `object` what `dropped` holds and `kept` does not, as the server will.
pub fn remove(object: &mut Value, dropped: &Value, kept: &Value) {
    for (step, inner) in children(dropped) {
        let goes = kept.get(step).is_none() && holds_root(inner);
        match (step.split_once(':'), &mut *object) {
            (Some(("f", name)), Value::Object(members)) if goes => drop(members.shift_remove(name)),
            (Some(("f", name)), Value::Object(members)) => {
                members.get_mut(name).into_iter().for_each(|it| remove(it, inner, &kept[step]));
            }
            (Some((sort, selector)), Value::Array(items)) => {
                let selector: Value = serde_json::from_str(selector).unwrap_or_default();
                let fits = |item: &Value| match (sort, selector.as_object()) {
                    ("k", Some(keys)) => keys.iter().all(|(key, value)| item[key] == *value),
                    _ => sort == "v" && *item == selector,
                };
                match items.iter().position(fits) {
                    Some(at) if goes => drop(items.remove(at)),
                    Some(at) => remove(&mut items[at], inner, &kept[step]),
                    None => {}
                }
            }
            _ => {}
        }
    }
}

/// Gives the fields of `object` that `set` holds the values that `model` has for them.
pub fn copy(object: &mut Value, model: &Value, set: &Value) {
    if is_leaf(set) && !model.is_null() {
        *object = model.clone();
    }
    for (step, inner) in children(set) {
        let places = match step.split_once(':') {
            Some(("f", name)) => object.get_mut(name).zip(model.get(name)),
            Some(("k", selector)) => {
                let keys: Object = serde_json::from_str(selector).unwrap_or_default();
                // A manifest may leave out a key that has a default, such as a port's protocol.
                let fits = |item: &Value| {
                    keys.iter().all(|(key, it)| item.get(key).is_none_or(|own| own == it))
                };
                let own = object.as_array_mut().and_then(|all| all.iter_mut().find(|it| fits(it)));
                own.zip(items(model).iter().find(|it| fits(it)))
            }
            _ => None,
        };
        places.into_iter().for_each(|(own, model)| copy(own, model, inner));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_union_keeps_a_node_that_one_side_held_as_a_leaf() {
        let mut set = json!({ "f:a": {}, "f:b": {} });
        unite(&mut set, &json!({ "f:a": { "f:x": {} }, "f:b": {}, "f:c": {} }));
        assert_eq!(set, json!({ "f:a": { ".": {}, "f:x": {} }, "f:b": {}, "f:c": {} }));
    }

    #[test]
    fn only_what_nobody_keeps_is_removed() {
        let (a, b) = (r#"k:{"name":"a"}"#, r#"k:{"name":"b"}"#);
        let item = json!({ ".": {}, "f:name": {}, "f:value": {} });
        let dropped = json!({ "f:env": { a: item, b: item }, "f:tags": { "v:\"x\"": {} } });
        let kept = json!({ "f:env": { a: { ".": {}, "f:name": {} } } });
        let mut object = json!({
            "env": [{ "name": "a", "value": 1 }, { "name": "b", "value": 2 }],
            "tags": ["x", "y"],
        });
        remove(&mut object, &dropped, &kept);
        assert_eq!(object, json!({ "env": [{ "name": "a" }], "tags": ["y"] }));
        assert_eq!(lost(&dropped, &kept), ["env[name=a].value", "env[name=b]", "tags[x]"]);
    }
}
