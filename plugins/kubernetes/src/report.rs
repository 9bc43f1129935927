//! An object as an output, and the plan of one that is only looked at.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::{Plan, Verdict};

use crate::apply_set::PART_OF;
use crate::live::Live;
use crate::manifest::{LAST_APPLIED, put, take};
use crate::options::Flag;
use crate::target::{ID, STACK, Target};

const OUTPUT: &str = "object";

/// Whether the output is asked for, and may be missing from the record or older than `version`.
pub fn is_stale(target: &Target<'_>, version: &str) -> bool {
    let is_recorded = target.host.previous().is_some_and(|it| it.outputs.contains_key(OUTPUT));
    Flag::Report.is_set(target.host) && !(is_recorded && target.memory.version() == Some(version))
}

/// Leaves out what controllers write all the time, so that an idle run has nothing to store.
pub fn output(target: &Target<'_>, live: &Value) {
    let Target { host, manifest, .. } = target;
    if !Flag::Report.is_set(host) {
        return;
    }
    let mut object = live.clone();
    take(&mut object, "/metadata", "managedFields");
    // A kind with a generation has a new version for each new status.
    if !live["metadata"]["generation"].is_null() {
        take(&mut object, "/metadata", "resourceVersion");
    }
    for key in [STACK, ID, LAST_APPLIED] {
        take(&mut object, "/metadata/annotations", key);
    }
    take(&mut object, "/metadata/labels", PART_OF);
    if !host.observes_only() {
        take(&mut object, "", "status");
        if let Some(balancer) = live["status"].get("loadBalancer") {
            put(&mut object, &["status", "loadBalancer"], balancer.clone());
        }
    }
    // The host hides the outputs of a spec that has a sensitive field, as these two are.
    if manifest.is_secret() && ["data", "stringData"].iter().all(|it| manifest.whole[it].is_null())
    {
        take(&mut object, "", "data");
    }
    host.output(OUTPUT, object);
}

/// The plan for an object that is another's, or `None` if it is to be made.
pub fn plan_unowned(target: &Target<'_>, live: Option<&Live>) -> Option<Plan> {
    let host = target.host;
    match live {
        Some(live) => {
            host.output("uid", &*live.metadata.uid);
            output(target, &live.whole);
        }
        None if !host.observes_only() => return None,
        None if Flag::MayBeAbsent.is_set(host) => host.output(OUTPUT, Value::Null),
        None => return Some(Plan::new(Verdict::Create)),
    }
    Some(Plan::new(Verdict::Unchanged))
}
