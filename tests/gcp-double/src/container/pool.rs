//! Creating a node pool, and the fields that GKE fills in.

use serde_json::{Value, json};

use super::{check_zones, versions};
use crate::cloud::{Cloud, Outcome};
use crate::discovery::Call;
use crate::error::{Result, require};
use crate::json::Json;
use crate::names::{check_labels, check_name, cluster_of};
use crate::operations::Change;

const DEFAULT_SCOPES: [&str; 3] = [
    "https://www.googleapis.com/auth/devstorage.read_only",
    "https://www.googleapis.com/auth/logging.write",
    "https://www.googleapis.com/auth/monitoring",
];
const SANDBOX_KEY: &str = "sandbox.gke.io/runtime";

pub fn create(cloud: &mut Cloud, call: &Call) -> Result<Outcome> {
    require!(call.body.has("nodePool"), "The request must hold a nodePool.");
    let cluster = cloud.get(cluster_of(&call.path))?;
    let pool = build(&call.path, cluster, call.body["nodePool"].clone())?;
    let path = format!("{}/{}", call.path, pool.text("name"));
    cloud.check_absent(&path)?;
    cloud.resources.insert(path.clone(), pool);
    Ok(Outcome::Accepted(path, "CREATE_NODE_POOL".into(), Change::Create))
}

/// The pool that GKE makes of a request. `path` is any path in its cluster.
pub fn build(path: &str, cluster: &Value, mut pool: Value) -> Result<Value> {
    check_name("nodePool.name", pool.text("name"), 40)?;
    let version = versions::for_nodes(pool.text("version"), cluster.text("currentMasterVersion"))?;
    pool.merge(&json!({"version": version, "status": "PROVISIONING", "podIpv4CidrSize": 24}));
    // To Protocol Buffers, an empty list or a zero is the same as nothing.
    for field in ["locations", "config.oauthScopes", "config.diskSizeGb"] {
        if [json!([]), json!(0)].contains(pool.at(field)) {
            pool.remove(field);
        }
    }
    if !pool.has("management") {
        pool.set("management", json!({"autoRepair": true, "autoUpgrade": true}));
    }
    if !pool.has("upgradeSettings") {
        pool.set("upgradeSettings.maxSurge", 1);
    }
    pool.fill(json!({
        "locations": cluster["locations"],
        "maxPodsConstraint": cluster["defaultMaxPodsConstraint"],
        "config": {
            "machineType": "e2-medium",
            "diskSizeGb": 100,
            "diskType": "pd-balanced",
            "imageType": "COS_CONTAINERD",
            "serviceAccount": "default",
            "oauthScopes": DEFAULT_SCOPES,
            "metadata": {"disable-legacy-endpoints": "true"},
            "shieldedInstanceConfig": {},
        },
    }));
    complete(path, &mut pool)?;
    Ok(pool)
}

pub fn check_max_pods(constraint: &Value) -> Result<()> {
    let pods = constraint.integer("maxPodsPerNode");
    require!((8..=256).contains(&pods), "maxPodsPerNode must be from 8 to 256.");
    Ok(())
}

/// Checks a new or changed pool, and adds what GKE always adds.
pub fn complete(path: &str, pool: &mut Value) -> Result<()> {
    check_zones(path, pool)?;
    check_max_pods(&pool["maxPodsConstraint"])?;
    check_autoscaling(&pool["autoscaling"])?;
    check_labels(pool.at("config.resourceLabels"))?;
    require!(pool.integer("initialNodeCount") >= 0, "The node count cannot be negative.");
    require!(pool.integer("config.diskSizeGb") >= 10, "diskSizeGb must be at least 10.");
    for tag in pool.texts("config.tags") {
        check_name("config.tags", tag, 63)?;
    }
    let image = pool.text("config.imageType").to_ascii_uppercase();
    require!(
        ["COS", "UBUNTU", "WINDOWS"].iter().any(|family| image.starts_with(family)),
        "'{image}' is not an imageType."
    );

    pool.set("config.imageType", image);
    let spot = pool.flag("config.spot") || pool.flag("config.preemptible");
    let model = if spot { "spot" } else { "on-demand" };
    pool.set("config.resourceLabels.goog-gke-node-pool-provisioning-model", model);
    pool.fill(json!({"upgradeSettings": {"strategy": "SURGE"}}));
    if pool.flag("autoscaling.enabled") {
        pool.fill(json!({"autoscaling": {"locationPolicy": "BALANCED"}}));
    }
    if pool.text("config.sandboxConfig.type") == "GVISOR" {
        pool.merge(&json!({"config": {"labels": {SANDBOX_KEY: "gvisor"}}}));
        let mut taints =
            vec![json!({"key": SANDBOX_KEY, "value": "gvisor", "effect": "NO_SCHEDULE"})];
        taints.extend(
            pool.list("config.taints").iter().filter(|it| it["key"] != SANDBOX_KEY).cloned(),
        );
        pool.set("config.taints", taints);
    }
    Ok(())
}

fn check_autoscaling(autoscaling: &Value) -> Result<()> {
    if autoscaling.flag("enabled") {
        let bounds = |min, max| (autoscaling.integer(min), autoscaling.integer(max));
        let per_zone = bounds("minNodeCount", "maxNodeCount");
        let total = bounds("totalMinNodeCount", "totalMaxNodeCount");
        require!(per_zone == (0, 0) || total == (0, 0), "Give limits per zone or in total.");
        let (min, max) = if total == (0, 0) { per_zone } else { total };
        require!(
            max > 0 && (0..=max).contains(&min),
            "maxNodeCount must be at least 1, and at least minNodeCount."
        );
    }
    Ok(())
}
