//! An object's readiness, and its columns for `saltern get`.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;
use saltern_sdk::protocol::state::{Observation, Readiness};

use crate::api::Route;
use crate::awaited::Awaited;
use crate::live::Live;
use crate::manifest::{Manifest, text};
use crate::options::Flag;
use crate::target::Target;
use crate::{discovery, plan, readiness};

pub fn observe(target: &Target<'_>) -> Result<Observation> {
    let Target { host, manifest, memory, .. } = target;
    let observed = |(readiness, reason): (Readiness, String), object: &Value| {
        let mut columns = columns(manifest, object);
        let namespace = memory.namespace().filter(|it| !it.is_empty());
        columns.extend(namespace.map(|it| ("NAMESPACE".into(), it.into())));
        Ok(Observation { readiness, reason, columns })
    };
    if memory.is_detached() {
        return observed((Readiness::Ready, "it is kept in the stack".into()), manifest.whole);
    }
    if target.reach() != Reach::Open {
        return Err(plan::no_cluster());
    }
    let response = match discovery::find_any_version(host, manifest)? {
        Some((version, served)) => {
            Route { version: &version, ..target.route(&served) }.fetch(host, "application/json")?
        }
        None => None,
    };
    let Some(response) = response else {
        return observed((Readiness::Failed, "it does not exist".into()), &Value::Null);
    };
    let live = Live::read(&response)?;
    if live.metadata.is_terminating() {
        return observed((Readiness::Waiting, live.metadata.lingering()), &live.whole);
    }
    if let Some(reason) = Awaited::of(host)?.lacking(&live.whole)? {
        return observed((Readiness::Waiting, reason), &live.whole);
    }
    if Flag::ReadyAtOnce.is_set(host) {
        return observed(Default::default(), &live.whole);
    }
    observed(readiness::of(manifest, &live.whole, response.header("Date")), &live.whole)
}

/// Each object of a kind has the same headings.
fn columns(manifest: &Manifest<'_>, object: &Value) -> Vec<(String, String)> {
    let (spec, status) = (&object["spec"], &object["status"]);
    let plain = |value: &Value| text(value).to_owned();
    let share = |done: &Value, of: &Value| match object {
        Value::Null => String::new(),
        _ => format!("{}/{}", done.as_u64().unwrap_or(0), of.as_u64().unwrap_or(1)),
    };
    let own = match (manifest.group, manifest.kind) {
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet") => {
            vec![("PODS", share(&status["readyReplicas"], &spec["replicas"]))]
        }
        ("apps", "DaemonSet") => {
            vec![("PODS", share(&status["numberReady"], &status["desiredNumberScheduled"]))]
        }
        ("batch", "Job") => {
            vec![("COMPLETIONS", share(&status["succeeded"], &spec["completions"]))]
        }
        ("batch", "CronJob") => vec![("SCHEDULE", plain(&spec["schedule"]))],
        ("", "Service") => {
            vec![("TYPE", plain(&spec["type"])), ("CLUSTER-IP", plain(&spec["clusterIP"]))]
        }
        ("", "Pod" | "Namespace" | "PersistentVolume" | "PersistentVolumeClaim") => {
            vec![("STATUS", plain(&status["phase"]))]
        }
        ("", "Secret") => vec![("TYPE", plain(&object["type"]))],
        _ => Vec::new(),
    };
    own.into_iter().map(|(heading, value)| (heading.to_owned(), value)).collect()
}
