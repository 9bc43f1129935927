//! Kubernetes Engine: what clusters and node pools share.

mod addresses;
mod cluster;
mod cluster_update;
mod pool;
mod pool_update;
mod versions;

use serde_json::{Value, json};

use crate::cloud::{Cloud, Outcome};
use crate::discovery::{Api, Call};
use crate::error::{Cause, Error, Result, not_modelled, require};
use crate::json::{Json, difference, fingerprint};
use crate::names::{
    cluster_of, collection_of, is_region, location_of, region_of, region_of_zone, scope_of,
};
use crate::operations::Change;

pub use versions::upgrade;

/// Resources link with the project's ID, and operations with its number.
pub fn link(path: &str, project: &str) -> String {
    let scope = if region_of_zone(location_of(path)).is_some() { "zones" } else { "locations" };
    let rest = path.splitn(4, '/').nth(3).unwrap_or_default();
    format!("https://container.googleapis.com/v1/projects/{project}/{scope}/{rest}")
}

fn pools_of(cluster: &str) -> String {
    format!("{cluster}/nodePools")
}

pub fn perform(cloud: &mut Cloud, call: &Call) -> Result<Outcome> {
    let path = call.path.as_str();
    let location = location_of(path);
    let everywhere = location == "-" && call.verb() == "list";
    require!(everywhere || is_region(region_of(location)), "Location '{location}' does not exist");
    let is_here = |other: &str| {
        Api::of_resource(other) == Api::Container
            && (everywhere || scope_of(other) == scope_of(path))
    };
    let listing = |key: &str, items: Vec<Value>| {
        if items.is_empty() { json!({}) } else { json!({key: items}) }
    };
    Ok(Outcome::Answer(match call.name.as_str() {
        "operations.get" => cloud.poll(path)?,
        "operations.list" => {
            let here = cloud.operations.iter().filter(|operation| is_here(&operation.target));
            listing("operations", here.map(|operation| operation.view()).collect())
        }
        "clusters.get" | "nodePools.get" => cloud.view(path)?,
        "clusters.list" => {
            let here = cloud.all("clusters").filter(|(path, _)| is_here(path));
            listing("clusters", here.flat_map(|(path, _)| cloud.view(path)).collect())
        }
        "nodePools.list" => {
            cloud.get(cluster_of(path))?;
            listing("nodePools", cloud.views_in(path))
        }
        "clusters.create" => return cluster::create(cloud, call),
        "nodePools.create" => {
            check_writable(cloud, call)?;
            return pool::create(cloud, call);
        }
        _ => return change(cloud, call),
    }))
}

/// Takes the cluster and the resource to change, and returns the latter as it is to be.
type Update = fn(&Call, &Value, Value) -> Result<Value>;

fn change(cloud: &Cloud, call: &Call) -> Result<Outcome> {
    let (kind, update): (_, Option<Update>) = match call.name.as_str() {
        "clusters.delete" => ("DELETE_CLUSTER", None),
        "clusters.update" => ("UPDATE_CLUSTER", Some(cluster_update::update)),
        "clusters.setResourceLabels" => ("SET_LABELS", Some(cluster_update::set_labels)),
        "clusters.setLegacyAbac" => ("UPDATE_CLUSTER", Some(cluster_update::set_legacy_abac)),
        "clusters.setNetworkPolicy" => {
            ("SET_NETWORK_POLICY", Some(cluster_update::set_network_policy))
        }
        "clusters.setMaintenancePolicy" => {
            ("SET_MAINTENANCE_POLICY", Some(cluster_update::set_maintenance_policy))
        }
        "nodePools.delete" => ("DELETE_NODE_POOL", None),
        "nodePools.update" => ("UPGRADE_NODES", Some(pool_update::update)),
        "nodePools.setAutoscaling" => ("UPDATE_CLUSTER", Some(pool_update::set_autoscaling)),
        "nodePools.setManagement" => {
            ("SET_NODE_POOL_MANAGEMENT", Some(pool_update::set_management))
        }
        "nodePools.setSize" => ("SET_NODE_POOL_SIZE", Some(pool_update::set_size)),
        other => return Err(not_modelled(other)),
    };
    let old = cloud.get(&call.path)?;
    let cluster = check_writable(cloud, call)?;
    let change = match update {
        Some(update) => Change::Update(difference(old, &update(call, cluster, old.clone())?)),
        None => Change::Delete,
    };
    Ok(Outcome::Accepted(call.path.clone(), kind.into(), change))
}

/// Returns the cluster that a write is for, if it can take the write now.
fn check_writable<'a>(cloud: &'a Cloud, call: &Call) -> Result<&'a Value> {
    let path = cluster_of(&call.path);
    let cluster = cloud.get(path)?;
    if let Some(operation) = cloud.open_operation(path) {
        let message = format!("Cluster is running incompatible operation {}.", operation.name);
        return Err(Cause::ClusterBusy.because(message));
    }
    if cluster["status"] == "ERROR" && call.name != "clusters.delete" {
        return Err(Cause::FailedPrecondition.because("A cluster in ERROR can only be deleted."));
    }
    require!(
        !cluster.flag("autopilot.enabled") || call.name.starts_with("clusters."),
        "Autopilot node pools cannot be accessed or modified."
    );
    Ok(cluster)
}

fn check_etag(given: &str, stored: &Value) -> Result<()> {
    if !given.is_empty() && given != fingerprint(stored) {
        return Err(Cause::Aborted.because("The etag is not current: read again, and retry."));
    }
    Ok(())
}

fn check_zones(path: &str, holder: &Value) -> Result<()> {
    let region = region_of(location_of(path));
    require!(!holder.list("locations").is_empty(), "locations must not be empty");
    for zone in holder.texts("locations") {
        require!(region_of_zone(zone) == Some(region), "'{zone}' is not a zone of {region}");
    }
    Ok(())
}

pub fn view(cloud: &Cloud, path: &str, stored: &Value) -> Value {
    let mut view = stored.clone();
    view.set("etag", fingerprint(stored));
    view.set("selfLink", link(path, &cloud.project));
    match cloud.open_operation(path) {
        Some(it) if it.change == Change::Delete && it.target == path => {
            view.set("status", "STOPPING");
        }
        Some(_) if stored["status"] == "RUNNING" => view.set("status", "RECONCILING"),
        _ => {}
    }
    let schema = if collection_of(path) == "clusters" {
        cluster::add_derived_fields(&mut view, cloud.views_in(&pools_of(path)));
        "Cluster"
    } else {
        "NodePool"
    };
    view.reorder(&[
        "locations",
        "config.oauthScopes",
        "config.tags",
        "masterAuthorizedNetworksConfig.cidrBlocks",
    ]);
    cloud.discovery.schemas(Api::Container).omit_zeros(schema, &mut view);
    view
}

pub fn finish_creation(cloud: &mut Cloud, path: &str, failure: Option<&Error>) {
    let outcome = match failure {
        Some(error) => json!({
            "status": "ERROR",
            "statusMessage": error.message,
            "conditions": [{"message": error.message}],
        }),
        None => json!({"status": "RUNNING"}),
    };
    for path in cloud.paths_in(&pools_of(path)).iter().map(String::as_str).chain([path]) {
        cloud.edit(path, |resource| resource.merge(&outcome));
    }
    if failure.is_none() && collection_of(path) == "clusters" {
        cluster::open_endpoint(cloud, path);
    }
}

/// A change of a cluster's zones moves every one of its pools.
pub fn move_pools(cloud: &mut Cloud, cluster: &str, patch: &Value) {
    if patch.has("locations") {
        for path in cloud.paths_in(&pools_of(cluster)) {
            cloud.edit(&path, |pool| pool.set("locations", patch["locations"].clone()));
        }
    }
}

pub fn remove_belongings(cloud: &mut Cloud, cluster: &str) {
    for pool in cloud.paths_in(&pools_of(cluster)) {
        cloud.resources.remove(&pool);
    }
    addresses::release(cloud, cluster);
}
