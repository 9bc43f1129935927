//! The spec of a nested stack, which the engine reads itself.

use saltern_model::Problem;
use saltern_model::protocol::connection::Selector;
use saltern_model::protocol::pointer;
use serde_json::Value;

use crate::Problems;

const FIELDS: [&str; 5] = ["path", "params", "generator", "recursive", "connection"];
const CONNECTION_FIELDS: [&str; 5] = ["context", "server", "namespace", "from", "kubeconfig"];
const KUBECONFIG: &str = "/connection/kubeconfig";

/// Whether no more than some of its parameters are unknown.
pub fn is_known_enough(unknown: &[String]) -> bool {
    unknown.iter().all(|mark| mark.starts_with("/params/"))
}

pub fn connection(spec: &Value) -> Selector {
    serde_json::from_value(spec["connection"].clone()).unwrap_or_default()
}

pub fn secrets(spec: &Value) -> Option<String> {
    spec.pointer(KUBECONFIG).map(|_| KUBECONFIG.into())
}

pub fn check(spec: &Value, unknown: &[String]) -> Problems {
    let mut problems = Vec::new();
    for (name, value) in spec.as_object().into_iter().flatten() {
        let field = pointer::child("", name);
        let problem = match (name.as_str(), value) {
            ("path" | "generator", Value::String(_))
            | ("params", Value::Object(_))
            | ("recursive", Value::Bool(_)) => continue,
            ("connection", Value::Object(members)) => {
                let wrong = |(name, value)| check_connection(name, value, unknown);
                problems.extend(members.iter().filter_map(wrong));
                continue;
            }
            (name, _) if FIELDS.contains(&name) && pointer::covered(unknown, &field) => continue,
            ("path" | "generator", _) => Problem::new(format!("`{name}` must be text")),
            ("params" | "connection", _) => Problem::new(format!("`{name}` must be a mapping")),
            ("recursive", _) => Problem::new("`recursive` must be `true` or `false`"),
            _ => Problem::new(format!("`stack` has no field `{name}`")).suggest(name, FIELDS),
        };
        problems.push(problem.field(field));
    }
    if problems.is_empty() && spec.get("path").is_none() && !pointer::covered(unknown, "") {
        problems.push(Problem::new("`stack` needs the field `path`").field(""));
    }
    problems
}

fn check_connection(name: &String, value: &Value, unknown: &[String]) -> Option<Problem> {
    let field = pointer::child("/connection", name);
    let problem = if !CONNECTION_FIELDS.contains(&name.as_str()) {
        Problem::new(format!("`connection` has no field `{name}`")).suggest(name, CONNECTION_FIELDS)
    } else if value.as_str().is_none_or(str::is_empty) && !pointer::covered(unknown, &field) {
        Problem::new(format!("`{name}` must be text"))
    } else {
        return None;
    };
    Some(problem.field(field))
}
