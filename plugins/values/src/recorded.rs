//! The plan of a thing that is nothing but its record.

use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::{Change, Plan, Verdict};
use saltern_sdk::{Kind, Reader, Value};

/// The thing exists if `output` is on record, and keeps that unless it is replaced.
pub fn plan<T: Kind>(spec: &T, host: &Reader, output: &str) -> Plan {
    let (wanted, made) = (spec.to_json(), host.recall::<Value>(output));
    let former = match (&made, host.previous_spec::<T>()) {
        (None, _) => Value::Null,
        (_, Some(former)) => former.to_json(),
        (_, None) => wanted.clone(),
    };
    let names =
        |it: &Value| Vec::from_iter(it.as_object().into_iter().flatten().map(|it| it.0.clone()));
    let dropped = names(&former).into_iter().filter(|name| wanted.get(name).is_none());
    let change = |name: String| Change {
        replaces: made.is_some() && T::REPLACING.contains(&name.as_str()),
        ..Change::new(&pointer::child("", &name), former[&name].clone(), wanted[&name].clone())
    };
    let changes = names(&wanted).into_iter().chain(dropped).map(change);
    let changes = changes.filter(|it| it.before != it.after).collect();
    let Some(made) = made else { return Plan { changes, ..Plan::new(Verdict::Create) } };
    let plan = Plan::from_changes(changes);
    if plan.action != Verdict::Replace && !host.asked().replace {
        host.output(output, made);
    }
    plan
}
