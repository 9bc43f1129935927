//! JSON as typed values, with errors that point at the field.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

/// `at` is where `value` is in its object. As in Go, a null is as good as nothing.
pub fn typed<T: DeserializeOwned>(value: &Value, at: &str) -> Result<T> {
    let value = if value.is_null() { json!({}) } else { without_nulls(value) };
    serde_path_to_error::deserialize(value).map_err(|error| {
        let field = error.path().iter().fold(at.to_owned(), |above, segment| match segment {
            Segment::Seq { index } => pointer::child(&above, &index.to_string()),
            Segment::Map { key } => pointer::child(&above, key),
            _ => above,
        });
        let (name, why) = (pointer::dotted(&field), error.inner().to_string());
        let problem = match why.strip_prefix("unknown field ") {
            Some(names) => {
                let mut names = names.split('`').skip(1).step_by(2);
                let wrong = names.next().unwrap_or_default();
                Problem::new(format!("there is no field `{name}`")).suggest(wrong, names)
            }
            // What was found may be a secret.
            None => match why.rsplit_once(", expected ") {
                Some((_, what)) if what.starts_with("struct") => must_be(&name, "a mapping"),
                Some((_, what)) => must_be(&name, what),
                None => Problem::new(format!("in `{name}`: {why}")),
            },
        };
        problem.field(field)
    })
}

fn must_be(name: &str, what: &str) -> Problem {
    Problem::new(format!("`{name}` must be {what}"))
}

/// In Helm's values, a null deletes a default.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(members) => {
            let kept = members.iter().filter(|(_, it)| !it.is_null());
            let is_data = |key: &str| matches!(key, "valuesObject" | "application");
            kept.map(|(key, it)| {
                (key.clone(), if is_data(key) { it.clone() } else { without_nulls(it) })
            })
            .collect()
        }
        other => other.clone(),
    }
}

pub fn unsupported(field: &str) -> Problem {
    Problem::new(format!("`{}` is not supported", pointer::dotted(field))).field(field)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The one document of a file that holds settings. Null if there is no such file.
pub fn document(source: &Source, path: &str) -> Result<Value> {
    let documents =
        saltern_manifests::documents(path, &source.read_text(path)?.unwrap_or_default())?;
    Ok(documents.into_iter().next().map(|it| it.value).unwrap_or_default())
}
