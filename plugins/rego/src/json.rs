//! Turns what the host sends into a policy's `input`.

use regorus::Value;
use regorus::value::Object;
use saltern_sdk::Value as Json;
use saltern_sdk::prelude::Candidate;

/// A Kubernetes object as itself, anything else as `{id, kind, spec}`.
pub fn resource_input(Candidate { id, kind, spec }: &Candidate) -> Value {
    if saltern_sdk::protocol::is_manifest(kind, spec) {
        return to_rego(spec);
    }
    object([("id", id.as_ref().into()), ("kind", kind.as_ref().into()), ("spec", to_rego(spec))])
}

pub fn to_rego(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(flag) => Value::Bool(*flag),
        Json::Number(number) => match (number.as_u64(), number.as_i64()) {
            (Some(whole), _) => whole.into(),
            (_, Some(whole)) => whole.into(),
            _ => number.as_f64().map_or(Value::Null, Value::from),
        },
        Json::String(text) => text.as_str().into(),
        Json::Array(items) => items.iter().map(to_rego).collect::<Vec<_>>().into(),
        Json::Object(members) => {
            object(members.iter().map(|(name, member)| (name.as_str(), to_rego(member))))
        }
    }
}

pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    members.into_iter().map(|(name, member)| (name.into(), member)).collect::<Object>().into()
}
