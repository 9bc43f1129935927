//! Where a `$ref` leads, within one file.

use saltern_sdk::prelude::*;

fn id_of(schema: &Value) -> Option<&str> {
    schema.get("$id").or_else(|| schema.get("id"))?.as_str()
}

/// Whether references inside it start from it.
pub fn is_resource(schema: &Value) -> bool {
    id_of(schema).is_some_and(|id| !id.is_empty() && !id.starts_with('#'))
}

fn search<'a>(schema: &'a Value, is_it: &dyn Fn(&Value) -> bool) -> Option<&'a Value> {
    match schema {
        _ if is_it(schema) => Some(schema),
        Value::Object(members) => members.values().find_map(|it| search(it, is_it)),
        Value::Array(items) => items.iter().find_map(|it| search(it, is_it)),
        _ => None,
    }
}

fn unescape(fragment: &str) -> Option<String> {
    let mut pieces = fragment.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (digits, rest) = piece.split_at_checked(2)?;
        bytes.extend([u8::from_str_radix(digits, 16).ok()?].into_iter().chain(rest.bytes()));
    }
    String::from_utf8(bytes).ok()
}

/// The resource that holds the target, and the target. `base` is the one that holds the reference.
pub fn resolve<'a>(
    root: &'a Value,
    base: &'a Value,
    reference: &str,
) -> Result<(&'a Value, &'a Value)> {
    let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
    let has_address = |it: &Value| {
        let id = id_of(it).unwrap_or_default().trim_end_matches('#');
        id.strip_suffix(address.trim_start_matches("./"))
            .is_some_and(|it| it.is_empty() || it.ends_with('/'))
    };
    let resource = match address {
        "" => base,
        _ => match search(root, &has_address) {
            Some(found) => found,
            None if address == "values.schema.json" => root,
            // Helm lets anything pass an unknown URN.
            None if address.starts_with("urn:") => return Ok((base, &Value::Bool(true))),
            None => {
                let problem = Problem::new(format!(
                    "the `$ref` to `{address}` is not supported: no schema is fetched"
                ));
                return Err(problem
                    .hint("the parameter `skip-schema-validation` leaves the values unchecked"));
            }
        },
    };
    let has_anchor = |it: &Value| {
        it["$anchor"] == fragment
            || it["$dynamicAnchor"] == fragment
            || id_of(it).and_then(|id| id.strip_prefix('#')) == Some(fragment)
    };
    let target = match fragment.bytes().next() {
        None | Some(b'/') => unescape(fragment).and_then(|it| resource.pointer(&it)),
        Some(_) => search(resource, &has_anchor),
    };
    Ok((
        resource,
        target.ok_or_else(|| Problem::new(format!("the `$ref` `{reference}` leads nowhere")))?,
    ))
}
