//! JSON pointers (RFC 6901), which mark the unknown and sensitive parts of a value.

use serde_json::Value;

/// The pointer to `key` inside `parent`.
pub fn child(parent: &str, key: &str) -> String {
    if key.contains(['~', '/']) {
        format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
    } else {
        [parent, "/", key].concat()
    }
}

/// The keys that a pointer passes through.
pub fn keys(pointer: &str) -> impl Iterator<Item = String> {
    pointer.split('/').skip(1).map(|key| key.replace("~1", "/").replace("~0", "~"))
}

/// A pointer as people write it: `env.PATH`.
pub fn dotted(pointer: &str) -> String {
    keys(pointer).collect::<Vec<_>>().join(".")
}

/// The rest of `inner` below `outer`, if it is `outer` or lies inside it.
pub fn below<'a>(inner: &'a str, outer: &str) -> Option<&'a str> {
    inner.strip_prefix(outer).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Whether one of `marks` is `pointer` or holds it.
pub fn covered(marks: &[String], pointer: &str) -> bool {
    marks.iter().any(|mark| below(pointer, mark).is_some())
}

/// Whether one of `marks` holds `pointer` or lies inside it.
pub fn touched(marks: &[String], pointer: &str) -> bool {
    covered(marks, pointer) || marks.iter().any(|mark| below(mark, pointer).is_some())
}

/// `marks` as seen from inside `pointer`. A mark above it marks all of it.
pub fn within(marks: &[String], pointer: &str) -> Vec<String> {
    if covered(marks, pointer) {
        return vec![String::new()];
    }
    marks.iter().filter_map(|mark| below(mark, pointer)).map(str::to_owned).collect()
}

/// A copy of `value` with each marked part swapped for `replacement`.
pub fn replaced(value: &Value, marks: &[String], replacement: &Value) -> Value {
    let mut copy = value.clone();
    for mark in marks {
        if let Some(part) = copy.pointer_mut(mark) {
            *part = replacement.clone();
        }
    }
    copy
}

/// A copy of `value` without the marked members of its objects.
pub fn without(value: &Value, marks: &[String]) -> Value {
    let mut copy = value.clone();
    for mark in marks {
        if let Some((parent, _)) = mark.rsplit_once('/')
            && let Some(key) = keys(mark).last()
            && let Some(Value::Object(object)) = copy.pointer_mut(parent)
        {
            object.shift_remove(&key);
        }
    }
    copy
}

/// Makes the part of `value` at `pointer` what it is in `model`, or absent if it is there. Does
/// nothing if what should hold that part is missing, and is no object in `model`.
pub fn copy_part(value: &mut Value, model: &Value, pointer: &str) {
    let wanted = model.pointer(pointer);
    let Some((above, _)) = pointer.rsplit_once('/') else { return value.clone_from(model) };
    let key = keys(pointer).last().unwrap_or_default();
    if wanted.is_some() && value.pointer(above).is_none() {
        let mut shell = model.clone();
        shell
            .pointer_mut(above)
            .and_then(Value::as_object_mut)
            .into_iter()
            .for_each(|it| it.clear());
        copy_part(value, &shell, above);
    }
    match (value.pointer_mut(above), wanted) {
        (Some(Value::Object(members)), Some(wanted)) => drop(members.insert(key, wanted.clone())),
        (Some(Value::Object(members)), None) => members.retain(|name, _| *name != key),
        (Some(Value::Array(items)), Some(wanted)) => {
            let item = key.parse().ok().and_then(|index: usize| items.get_mut(index));
            item.into_iter().for_each(|item| item.clone_from(wanted));
        }
        _ => {}
    }
}
