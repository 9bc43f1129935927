//! The object that a state's arguments describe, with the short forms that Salt allows.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use super::Sort;
use crate::api::Route;
use crate::manifest::{Manifest, SERVER_METADATA, put, take};
use crate::secret;

pub fn object(sort: Sort, route: &Route<'_>, arguments: &Value) -> Result<Value> {
    let version = if sort.group.is_empty() { "v1".into() } else { format!("{}/v1", sort.group) };
    let mut object = json!({ "apiVersion": version, "kind": sort.kind });
    for key in ["metadata", "spec", "data"] {
        match &arguments[key] {
            Value::Null => {}
            given @ Value::Object(_) => object[key] = given.clone(),
            _ => {
                let problem = Problem::new(format!("`{key}` must be a mapping"));
                return Err(problem.field(format!("/{key}")));
            }
        }
    }
    for key in SERVER_METADATA {
        take(&mut object, "/metadata", key);
    }
    if object["metadata"].get("namespace").is_some_and(|it| it != route.namespace) {
        let problem = format!("`metadata.namespace` is not the state's, `{}`", route.namespace);
        return Err(Problem::new(problem).hint("name it in the argument `namespace`"));
    }
    put(&mut object, &["metadata", "name"], route.name);
    if !route.namespace.is_empty() {
        put(&mut object, &["metadata", "namespace"], route.namespace);
    }
    if let Some(spec) = object.get_mut("spec") {
        spell_out(sort, spec);
    }
    for (_, value) in object.get_mut("data").and_then(Value::as_object_mut).into_iter().flatten() {
        // A malformed key may hold the value, so it is not named.
        let text = as_text("each value of `data`", value).map_err(|it| it.field("/data"))?;
        *value = if sort.kind == "Secret" { encoded(&text) } else { text }.into();
    }
    if sort.kind == "Secret" {
        secret::values(&object)?;
    }
    if let Some(secret_type) = arguments["secret_type"].as_str() {
        object["type"] = secret_type.into();
    }
    Manifest::read(&object)?.check_text_maps()?;
    Ok(object)
}

/// As Python writes it.
pub fn as_text(what: &str, value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(number) => Ok(number.to_string()),
        Value::Bool(flag) => Ok(if *flag { "True" } else { "False" }.into()),
        _ => Err(Problem::new(format!("{what} must be text or a number"))),
    }
}

/// Salt takes a value that is the base64 of some text to be encoded already.
fn encoded(value: &str) -> String {
    let decoded = STANDARD.decode(String::from_iter(value.split_whitespace())).ok();
    let text = decoded.and_then(|it| String::from_utf8(it).ok());
    STANDARD.encode(text.as_deref().unwrap_or(value))
}

fn spell_out(sort: Sort, spec: &mut Value) {
    camel_case(spec);
    if let Some(pod) = spec.pointer_mut("/template/spec") {
        camel_case(pod);
    }
    for list in ["/ports", "/containers", "/template/spec/containers"] {
        for item in spec.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            if item.is_number() && list == "/ports" {
                *item = json!({ "port": item.take() });
            }
            camel_case(item);
        }
    }
    if sort.kind == "Deployment"
        && spec["selector"].is_null()
        && let Some(labels) = spec.pointer("/template/metadata/labels").cloned()
    {
        put(spec, &["selector", "matchLabels"], labels);
    }
}

/// Salt hands these keys to the Python client, which spells `clusterIP` as `cluster_ip`.
fn camel_case(mapping: &mut Value) {
    let Value::Object(all) = mapping else { return };
    let capital = |word: &str| match word {
        "ip" | "pid" | "ipc" | "fqdn" => word.to_ascii_uppercase(),
        "ips" => "IPs".into(),
        _ => {
            word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect()
        }
    };
    let rename = |key: String| match key.split_once('_') {
        Some((first, rest)) => {
            String::from_iter([first.into(), rest.split('_').map(capital).collect::<String>()])
        }
        None => key,
    };
    *all = Object::from_iter(std::mem::take(all).into_iter().map(|(key, it)| (rename(key), it)));
}
