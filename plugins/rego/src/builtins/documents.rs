//! Reading JSON and YAML out of text.

use regorus::Value;
use saltern_sdk::serde_json;
use serde::de::IgnoredAny;

use super::{Limited, Outcome, Table, last_line, text};
use crate::json::to_rego;

pub const LIMITED: Table<Limited> = &[
    ("json.is_valid", 1, |it| Ok(Some(text(it, 0).is_some_and(is_json).into()))),
    ("json.unmarshal", 1, from_json),
    ("yaml.is_valid", 1, |it| Ok(Some(from_yaml(it)?.is_some().into()))),
    ("yaml.unmarshal", 1, from_yaml),
];

/// How the mistakes start that OPA's reader of YAML finds too. Any other is a limit of ours.
const BAD_YAML: [&str; 7] = [
    "bad YAML",
    "a key cannot",
    "an alias refers to itself",
    "`<<` merges",
    "a `!!binary` value is not base64",
    "the value does not fit its tag",
    "JSON has no infinite number",
];

/// By the grammar alone, whatever its depth or its numbers.
fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn from_json(arguments: &[Value]) -> Outcome {
    let Some(text) = text(arguments, 0) else { return Ok(None) };
    match Value::from_json_str(text) {
        Err(error) if is_json(text) => Err(last_line(&error.root_cause().to_string()).into()),
        read => Ok(read.ok()),
    }
}

/// OPA reads YAML with the library that kubectl uses.
fn from_yaml(arguments: &[Value]) -> Outcome {
    let Some(text) = text(arguments, 0) else { return Ok(None) };
    match saltern_manifests::first_value("", text) {
        Ok(json) => Ok(Some(to_rego(&json))),
        Err(problem) if BAD_YAML.iter().any(|it| problem.message.starts_with(it)) => Ok(None),
        Err(problem) => Err(problem.message),
    }
}
