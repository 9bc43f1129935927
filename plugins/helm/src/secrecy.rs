//! Finds what a chart makes of its sensitive settings: whatever differs when they do.

use saltern_gotemplate::formats::{from_json, to_json_value};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::Marked;
use saltern_sdk::protocol::pointer;

use crate::params::{Params, Setting};
use crate::render::{self, Rendered};
use crate::values;

const CLOAK: &str = "(sensitive value)";

/// Renders again with other secrets. Where the two cannot be compared, all counts as secret.
pub fn trace(source: &Source, params: &Params, rendered: &mut Rendered) {
    if params.is_sensitive || !params.settings.iter().any(|it| it.is_sensitive) {
        return;
    }
    let mut decoy = params.clone();
    for setting in decoy.settings.iter_mut().filter(|it| it.is_sensitive) {
        setting.value = unlike(&setting.value);
    }
    let others = render::render(source, &decoy, rendered.release.clone());
    let others = others.map(|it| it.documents).unwrap_or_default();
    let is_aligned = others.len() == rendered.documents.len();
    for (at, document) in rendered.documents.iter_mut().enumerate() {
        let object = &document.object;
        let is_twin = |other: &&Value| {
            other["kind"] == object["kind"]
                && other["metadata"]["name"] == object["metadata"]["name"]
        };
        match others.get(at).map(|it| &it.object).filter(|_| is_aligned).filter(is_twin) {
            // The items of a `List` become resources of their own.
            Some(other) if object.get("items").is_none() => {
                differences("", object, other, &mut document.secret_fields);
            }
            _ => document.is_sensitive = true,
        }
    }
}

/// A value of the same type and syntax that differs in every letter and digit.
fn unlike(value: &str) -> String {
    match value.to_ascii_lowercase().as_str() {
        "true" => return "false".into(),
        "false" => return "true".into(),
        _ => {}
    }
    let next = |letter: char| match letter {
        '9' => '1',
        'z' => 'a',
        'Z' => 'A',
        _ if letter.is_ascii_alphanumeric() => char::from(letter as u8 + 1),
        _ if letter.is_ascii() => letter,
        _ => 'x',
    };
    let other: String = value.chars().map(next).collect();
    if other == value { format!("x{other}") } else { other }
}

fn differences(at: &str, real: &Value, decoy: &Value, found: &mut Vec<String>) {
    match (real, decoy) {
        _ if real == decoy => {}
        (Value::Object(real), Value::Object(decoy)) if real.keys().eq(decoy.keys()) => {
            for (key, value) in real {
                differences(&pointer::child(at, key), value, &decoy[key], found);
            }
        }
        (Value::Array(real), Value::Array(decoy)) if real.len() == decoy.len() => {
            for (index, (real, decoy)) in real.iter().zip(decoy).enumerate() {
                differences(&format!("{at}/{index}"), real, decoy, found);
            }
        }
        _ => found.push(at.into()),
    }
}

/// What `helm get metadata` says of a release, with its notes and the operator's values.
pub fn report(params: &Params, rendered: &Rendered) -> Result<Marked> {
    let Rendered { release, metadata, .. } = rendered;
    let values = from_json(&rendered.values).as_map().cloned().unwrap_or_default();
    let secrets = Vec::from_iter(params.settings.iter().filter(|it| it.is_sensitive));
    // A comma sets a second key, which would not be cloaked.
    let mut hides_values = params.is_sensitive || secrets.iter().any(|it| it.value.contains(','));
    for setting in &secrets {
        let cloaked = Setting { value: CLOAK.into(), ..(*setting).clone() };
        hides_values |= values::assign(&values, &cloaked).is_err();
    }
    let hides_notes = !rendered.notes.is_empty() && (params.is_sensitive || !secrets.is_empty());
    let hidden = [("/values", hides_values), ("/notes", hides_notes)];
    let value = json!({
        "name": release.name,
        "namespace": release.namespace,
        "revision": release.revision,
        "chart": metadata["name"],
        "version": metadata["version"],
        "app-version": metadata["appVersion"],
        "notes": rendered.notes,
        "values": to_json_value(&values.into())?,
    });
    let sensitive = hidden.into_iter().filter(|it| it.1).map(|it| it.0.into()).collect();
    Ok(Marked { sensitive, ..value.into() })
}
