//! Deletes an object if it is still the stack's own, and waits until it is gone.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;

use crate::api::{Route, parse};
use crate::apply::GONE;
use crate::describe::{RESOURCE_POLICY, says_keep};
use crate::live::{Live, Metadata};
use crate::manifest::{items, text};
use crate::target::{ID, Target};
use crate::{contents, discovery, kinds, plan};

pub fn delete(target: &Target<'_>, host: &Writer) -> Result<()> {
    if target.memory.is_detached() || target.is_unowned() {
        return Ok(());
    }
    if target.reach() != Reach::Open {
        return Err(plan::no_cluster());
    }
    // Objects go with their kind.
    let Some((version, served)) = discovery::find_any_version(host, &target.manifest)? else {
        return Ok(());
    };
    let route = Route { version: &version, ..target.route(&served) };
    let Some(live) = route.get(host)? else { return Ok(()) };
    let metadata = &live.metadata;
    if host.token().is_some() && target.memory.uid() != Some(&metadata.uid) {
        return Ok(());
    }
    if let Some(why) = reason_to_keep(target, metadata) {
        host.keep(why);
        return Ok(());
    }
    if metadata.is_terminating() {
        return linger(&live, host);
    }
    if let Some(why) = contents::in_the_way(target, &live)? {
        host.keep(why);
        return Ok(());
    }
    match route.delete(host, &metadata.uid)? {
        Ok(response) if parse::<Value>(&response)?["metadata"]["deletionTimestamp"].is_string() => {
            return linger(&Live::read(&response)?, host);
        }
        Err(refusal) if refusal.is_absent() => {}
        // The uid no longer fits, or else the server has some other reason.
        Err(refusal) if refusal.status == 409 => match route.get(host)? {
            Some(now) if now.metadata.uid != metadata.uid => host.keep(MADE_AGAIN),
            Some(now) if now.metadata.is_terminating() => return linger(&now, host),
            Some(_) => return Err(refusal.problem("delete it")),
            None => {}
        },
        Err(refusal) => return Err(refusal.problem("delete it")),
        Ok(_) => {}
    }
    Ok(())
}

const MADE_AGAIN: &str = "someone else has made it again";

fn reason_to_keep(target: &Target<'_>, live: &Metadata) -> Option<String> {
    let Target { manifest, memory, host, .. } = target;
    if let Some(rival) = target.rival(live) {
        return Some(format!("it belongs to {rival} now"));
    }
    let why = match memory.uid() {
        Some(uid) if uid != live.uid => MADE_AGAIN,
        // A run died before it could learn the uid.
        None if !target.is_marked_ours(live) && !target.is_inherited(live) => {
            "this stack never applied it"
        }
        // A custom kind without namespaces has a new identity under each default namespace.
        _ if target.is_marked_ours(live)
            && memory.id().is_some_and(|id| live.annotation(ID) != Some(id)) =>
        {
            "the stack still manages it, under another identity"
        }
        _ if manifest.is_namespace() && kinds::is_system_namespace(manifest.name) => {
            "the cluster needs it"
        }
        _ if live.annotation(RESOURCE_POLICY).is_some_and(says_keep) && !host.asked().replace => {
            "it has the annotation `helm.sh/resource-policy: keep`"
        }
        _ => return None,
    };
    Some(why.into())
}

/// Finalizers are named and never stripped, as each stands for something left to clean up.
fn linger(live: &Live, host: &Writer) -> Result<()> {
    host.remember("uid", &*live.metadata.uid);
    let mut why = live.metadata.lingering();
    let conditions = items(&live.whole["status"]["conditions"]).iter();
    for condition in conditions.filter(|it| text(&it["type"]).starts_with("Namespace")) {
        if condition["status"] == "True" {
            why = format!("{why}; {}", text(&condition["message"]));
        }
    }
    GONE.or_fail(host, Problem::new(why))
}
