//! An entry of `beacons`.

use saltern_jinja::{Dict, Value};
use saltern_sdk::protocol::Object;
use saltern_sdk::protocol::agenda::Post;
use saltern_sdk::{Problem, Result};

use super::milliseconds;
use crate::data::{Settings, one_or_many, repacked, single, to_object};
use crate::session::Session;

/// Nothing for one that is not enabled.
pub fn post(session: &Session, name: &str, entry: &Value) -> Result<Option<Post>> {
    if one_or_many(Some(entry.clone())).iter().any(|it| it.as_dict().is_none()) {
        return Err(Problem::new("a beacon must be a list of mappings"));
    }
    let settings = repacked(Some(entry.clone()));
    let take = |key| settings.remove(key).filter(|it| !it.is_none());
    let is_enabled = take("enabled").is_none_or(|it| it.is_true());
    let interval = take("interval").or(session.config.given("loop_interval"));
    let id = session.id();
    let post = Post {
        name: name.into(),
        beacon: take("beacon_module").map_or_else(|| name.into(), |it| it.to_string()),
        interval_ms: milliseconds(
            "interval",
            &interval.filter(Value::is_true).unwrap_or(1.into()),
        )?,
        folder: session.config.text("config_dir").unwrap_or_default(),
        tag_prefix: format!("salt/beacon/{id}/{name}/"),
        data: Object::from_iter([("id".into(), id.into())]),
        pauses_for_runs: take("disable_during_state_run").is_some_and(|it| it.is_true()),
        runs_once: take("run_once").is_some_and(|it| it.is_true()),
        settings: to_object(&settings)?.into(),
    };
    Ok(is_enabled.then_some(post))
}

/// The entry that the arguments of `beacon.present` make.
pub fn from_arguments(arguments: &Dict) -> Value {
    arguments.entries().into_iter().map(|(key, value)| single(key, value)).collect()
}
