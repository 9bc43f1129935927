//! The annotations under `directives.qbec.io/`, as lifecycles and edges.

use std::collections::HashSet;

use saltern_manifests::cluster::is_cluster_scoped;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::OnRemoval;
use saltern_sdk::{Level, log};

const PREFIX: &str = "directives.qbec.io/";
const NAMES: [&str; 4] = ["apply-order", "delete-policy", "update-policy", "wait-policy"];

/// `namespace` is that of the objects that name none.
pub fn lower(expansion: &mut Expansion, namespace: &str) {
    let Expansion { resources, problems, .. } = expansion;
    let mut orders = Vec::new();
    for resource in resources.iter_mut() {
        let failed = |problem: Problem| problem.at(resource.origin.clone()).resource(&resource.id);
        let (order, is_kept) = read(resource).map_err(failed).unwrap_or_else(|problem| {
            problems.push(problem);
            (None, false)
        });
        orders.push(order);
        if is_kept {
            resource.lifecycle.on_removal = OnRemoval::Keep;
        }
    }
    keep_namespaces(resources, namespace);
    draw_edges(resources, &orders);
}

/// An object's own order, and whether it is never deleted.
fn read(resource: &Resource) -> Result<(Option<u32>, bool)> {
    let (mut order, mut is_kept) = (None, false);
    for (key, value) in resource.spec["metadata"]["annotations"].as_object().into_iter().flatten() {
        let Some(name) = key.strip_prefix(PREFIX) else { continue };
        let must_be = |what| Problem::new(format!("`{key}` must be {what}"));
        match (name, value.as_str().unwrap_or_default()) {
            (_, _) if !NAMES.contains(&name) => {
                return Err(Problem::new(format!("there is no `{key}`")).suggest(name, NAMES));
            }
            ("apply-order", number) => {
                let number = number.parse().map_err(|_| must_be("a whole number, 0 or more"))?;
                order = Some(number).filter(|it| *it > 0);
            }
            (_, "default") => {}
            ("delete-policy", "never") => is_kept = true,
            ("wait-policy", "never") => {
                log(Level::Warn, format!("{}: `--wait` waits for it despite `{key}`", resource.id));
            }
            (_, "never") => {
                return Err(Problem::new(format!("`{key}: never` is not supported"))
                    .hint("Saltern would update the object, so remove it from the app or the annotation from it"));
            }
            _ => return Err(must_be("`default` or `never`")),
        }
    }
    Ok((order, is_kept))
}

/// Deleting a namespace would take a kept object along.
fn keep_namespaces(resources: &mut [Resource], default: &str) {
    let kept = resources.iter().filter(|it| it.lifecycle.on_removal == OnRemoval::Keep);
    let kept = kept.filter(|it| usual_order(it) > NAMESPACE_ORDER);
    let home =
        |it: &Resource| it.spec["metadata"]["namespace"].as_str().unwrap_or(default).to_owned();
    let homes: HashSet<String> = kept.map(home).collect();
    for resource in resources.iter_mut().filter(|it| it.kind == "core/Namespace") {
        if resource.spec["metadata"]["name"].as_str().is_some_and(|it| homes.contains(it)) {
            resource.lifecycle.on_removal = OnRemoval::Keep;
        }
    }
}

/// Only pairs in which one has an order of its own get an edge. The host orders the rest.
fn draw_edges(resources: &mut [Resource], own: &[Option<u32>]) {
    let orders = resources.iter().zip(own).map(|(it, own)| own.unwrap_or_else(|| usual_order(it)));
    let orders = Vec::from_iter(orders);
    for one in (0..resources.len()).filter(|it| own[*it].is_some()) {
        for other in 0..resources.len() {
            let (first, second) = match orders[other].cmp(&orders[one]) {
                std::cmp::Ordering::Less => (other, one),
                std::cmp::Ordering::Greater if own[other].is_none() => (one, other),
                _ => continue,
            };
            let on = resources[first].id.clone();
            resources[second] =
                std::mem::take(&mut resources[second]).when(on, Condition::Succeeded);
        }
    }
}

const NAMESPACE_ORDER: u32 = 50;

/// qbec's scale. It asks the server whether a kind has a namespace; here a custom kind has one.
fn usual_order(resource: &Resource) -> u32 {
    match resource.kind.split_once('/').unwrap_or_default() {
        ("apiextensions.k8s.io", _) => 20,
        ("core", "Namespace") => NAMESPACE_ORDER,
        ("core", "LimitRange" | "ServiceAccount") => 60,
        ("core", "ConfigMap" | "Secret") => 70,
        ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet") | ("batch", _) => 100,
        ("core", "Service") => 110,
        ("admissionregistration.k8s.io", kind) if kind.ends_with("WebhookConfiguration") => 120,
        ("core", kind) if is_cluster_scoped("", kind) => 30,
        (group, kind) if is_cluster_scoped(group, kind) => 30,
        _ => 80,
    }
}
