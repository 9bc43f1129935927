//! Changes to accounts, as Salt tells them.

use saltern_local::tell_salt;
use saltern_sdk::protocol::state::Change;
use saltern_sdk::{Reader, Value, json};

const REDACTED: &str = "XXX-REDACTED-XXX";

/// Each field of `shadow`: as a spec has it, and as `shadow.info` has it.
const AGEING: [(&str, &str); 6] = [
    ("date", "lstchg"),
    ("mindays", "min"),
    ("maxdays", "max"),
    ("warndays", "warn"),
    ("inactdays", "inact"),
    ("expire", "expire"),
];

fn field(change: &Change) -> &str {
    change.field.trim_start_matches('/')
}

pub fn attributes_due(what: &str, changes: &[Change]) -> String {
    let line = |change: &Change| match &change.after {
        Value::String(text) => format!("{}: {text}\n", field(change)),
        other => format!("{}: {other}\n", field(change)),
    };
    let lines = String::from_iter(changes.iter().map(line));
    format!("The following {what} attributes are set to be changed:\n{lines}")
}

/// `before` and `after` are as `user.info` has them, and `made` is what was planned.
pub fn user(host: &Reader, name: &str, before: Option<Value>, after: Value, made: &[Change]) {
    let is_new = before.is_none();
    let differs =
        |(key, new): &(&String, &Value)| before.as_ref().is_none_or(|it| it[key] != **new);
    let mut changes = json!({});
    for (key, new) in after.as_object().into_iter().flatten().filter(differs) {
        changes[key] = new.clone();
    }
    for change in made {
        match (field(change), AGEING.iter().find(|it| it.0 == field(change))) {
            (own, Some((_, other))) => {
                changes[if is_new { own } else { other }] = change.after.clone()
            }
            ("empty_password", _) if is_new => changes["password"] = "".into(),
            ("empty_password" | "password_lock", _) if !is_new => {
                changes["passwd"] = REDACTED.into();
            }
            ("createhome", _) => changes["home"] = change.after.clone(),
            _ => {}
        }
    }
    let comment =
        if is_new { format!("New user {name} created") } else { format!("Updated user {name}") };
    tell_salt(host, comment, changes);
}
