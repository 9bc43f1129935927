//! A manifest as a resource of the `kubernetes` plugin, whichever provider declares it.

use saltern_hcl::{Type, Value};
use saltern_sdk::protocol::{Object, Resource, pointer};
use saltern_sdk::{Problem, Result, Value as Json, json};

use super::cluster;
use super::encode::each;
use crate::providers::{Instance, member, resource};

/// `None` while its kind is unknown.
pub fn declare(instance: &Instance, manifest: &Value) -> Result<Option<Resource>> {
    let [version, kind] = ["apiVersion", "kind"].map(|name| member(manifest, name));
    if version.is_unknown() || kind.is_unknown() {
        return Ok(None);
    }
    let (Some(version), Some(kind)) = (version.as_str(), kind.as_str()) else {
        return Err(Problem::new("a manifest needs `apiVersion` and `kind`"));
    };
    let group = version.split_once('/').map_or("core", |(group, _)| group);
    let mut declared = resource(&format!("{group}/{kind}"), manifest);
    cluster::connect(&mut declared, instance, &instance.provider.arguments)?;
    declared.handling.replace_on = vec!["/metadata/name".into(), "/metadata/namespace".into()];
    if declared.kind == "core/Namespace" {
        ask(&mut declared, "delete-contents", true);
    }
    Ok(Some(declared))
}

/// Sets an option of the plugin.
pub fn ask(resource: &mut Resource, option: &str, value: impl Into<Json>) {
    resource.handling.options.insert(option.into(), value.into());
}

/// What is on record of an object that Terraform made.
pub fn heirloom(mut resource: Resource, uid: &Json) -> Resource {
    let uid = uid.as_str().filter(|it| !it.is_empty());
    resource.handling.adopts = Some(Object::from_iter(uid.map(|it| ("uid".into(), it.into()))));
    resource
}

/// Checks that an `import` block names the object that its resource declares.
pub fn import(declared: Option<Resource>, name: &str, namespace: Option<&str>) -> Result<Object> {
    let metadata = declared.map(|mut it| it.spec["metadata"].take()).unwrap_or_default();
    let fits = |key: &str, given: &str| metadata[key].as_str().is_none_or(|it| it == given);
    if !fits("name", name) || !fits("namespace", namespace.unwrap_or("default")) {
        return Err(Problem::new("the import's `id` names another object than the resource does"));
    }
    Ok(Object::new())
}

/// The one block with this name, which is null if there is none.
pub fn first(arguments: &Value, name: &str) -> Value {
    let blocks = member(arguments, name);
    if blocks.is_unknown() {
        return blocks;
    }
    blocks_of(arguments, name).into_iter().next().unwrap_or_else(|| Value::null(Type::Any))
}

pub fn blocks_of(arguments: &Value, name: &str) -> Vec<Value> {
    each(&member(arguments, name))
}

/// Whether one of these arguments, which spaces part, is unknown. They decide how a resource is
/// managed, which cannot change at its turn, so it must wait for a later round.
pub fn must_wait(arguments: &Value, names: &str) -> bool {
    names.split_whitespace().any(|name| member(arguments, name).has_unknown())
}

pub fn is_on(arguments: &Value, name: &str) -> bool {
    member(arguments, name).as_bool() == Some(true)
}

/// The longer of the `timeouts` for a create and an update, in seconds.
pub fn patience(arguments: &Value, default: u64) -> Result<u64> {
    let timeouts = first(arguments, "timeouts");
    let mut longest = None;
    for name in ["create", "update"] {
        if let Some(text) = member(&timeouts, name).as_str() {
            let wrong =
                || Problem::new(format!("`{text}` is no duration, such as `90s` or `1h30m`"));
            longest = longest.max(Some(seconds(text).ok_or_else(|| wrong().field("/timeouts"))?));
        }
    }
    Ok(longest.unwrap_or(default))
}

fn seconds(duration: &str) -> Option<u64> {
    let mut total = 0.0;
    for part in duration.replace("ms", "k").split_inclusive(['h', 'm', 's', 'k']) {
        let units = [('h', 3600.0), ('m', 60.0), ('s', 1.0), ('k', 0.001)];
        let (count, unit) = units.iter().find_map(|it| Some((part.strip_suffix(it.0)?, it.1)))?;
        total += count.parse::<f64>().ok().filter(|it| *it >= 0.0)? * unit;
    }
    Some(f64::ceil(total).min(u32::MAX.into()) as u64).filter(|_| !duration.is_empty())
}

/// The option `awaits`, for the blocks that name conditions and for fields with their patterns.
pub fn awaits(conditions: &[Value], fields: Vec<(String, String)>, seconds: u64) -> Option<Json> {
    let pair = |it: &Value| ["type", "status"].map(|name| member(it, name).to_json());
    let conditions = Vec::from_iter(conditions.iter().map(pair));
    let is_asked = !conditions.is_empty() || !fields.is_empty();
    is_asked.then(|| json!({ "conditions": conditions, "fields": fields, "seconds": seconds }))
}

/// A pointer for `a.b[0]["c.d"]`, `a.b.[0]`, `a.b.0` or `a.c\.d`.
pub fn pointer_for(path: &str) -> String {
    let (mut found, mut key, mut is_quoted) = (String::new(), String::new(), false);
    let mut letters = path.chars().chain(['.']);
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => key.extend(letters.next()),
            '"' => is_quoted = !is_quoted,
            '.' | '[' | ']' if !is_quoted && key.is_empty() => {}
            '.' | '[' | ']' if !is_quoted => {
                found = pointer::child(&found, &std::mem::take(&mut key))
            }
            _ => key.push(letter),
        }
    }
    found
}

/// All that a manifest says, but for which object it is.
pub fn all_but_identity(manifest: &Value) -> Vec<String> {
    let keys = manifest.fields().into_iter().flat_map(|it| it.keys());
    let keys = keys.filter(|key| !["apiVersion", "kind", "metadata", "status"].contains(&&***key));
    let maps = ["/metadata/labels", "/metadata/annotations"].map(String::from);
    keys.map(|key| pointer::child("", key)).chain(maps).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_and_paths_are_read_in_each_spelling() {
        let read = ["90s", "1h30m", "1.5m", "200ms", "", "5", "-1s", "m", "1é"].map(seconds);
        assert_eq!(read, [Some(90), Some(5400), Some(90), Some(1), None, None, None, None, None]);
        for path in [r#"a.b[0]["c.d/e"]"#, r"a.b.[0].c\.d/e", r#"a.b.0."c.d/e""#] {
            assert_eq!(pointer_for(path), "/a/b/0/c.d~1e");
        }
    }
}
