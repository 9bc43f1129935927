//! Creating a cluster, and the fields that GKE fills in.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{addresses, check_zones, pool, pools_of, versions};
use crate::cloud::{Cloud, Outcome};
use crate::discovery::Call;
use crate::error::{Result, require};
use crate::json::{Json, fingerprint};
use crate::names::{check_labels, check_name, is_region, location_of, random_hex};
use crate::operations::Change;

pub fn create(cloud: &mut Cloud, call: &Call) -> Result<Outcome> {
    require!(call.body.has("cluster"), "The request must hold a cluster.");
    let mut cluster = call.body["cluster"].clone();
    check_name("cluster.name", cluster.text("name"), 40)?;
    let path = format!("{}/{}", call.path, cluster.text("name"));
    cloud.check_absent(&path)?;

    let requested_pools = take_pools(&mut cluster)?;
    let version = versions::for_master(cluster.text("initialClusterVersion"))?;
    let location = location_of(&path);
    cluster.merge(&json!({
        "id": random_hex(64),
        "status": "PROVISIONING",
        "createTime": cloud.timestamp(),
        "location": location,
        "zone": location,
        "initialClusterVersion": version,
        "currentMasterVersion": version,
        "masterAuth": {"username": null, "password": null},
    }));
    if cluster.list("locations").is_empty() {
        let zones = ["a", "b", "c"].map(|letter| format!("{location}-{letter}"));
        cluster
            .set("locations", if is_region(location) { json!(zones) } else { json!([location]) });
    }
    fill_defaults(&mut cluster);
    complete(&path, &mut cluster)?;

    let mut pools = BTreeMap::new();
    for requested in requested_pools {
        let pool = pool::build(&path, &cluster, requested)?;
        let pool_path = format!("{}/{}", pools_of(&path), pool.text("name"));
        require!(pools.insert(pool_path, pool).is_none(), "Two node pools have the same name.");
    }
    addresses::attach(cloud, &path, &mut cluster)?;
    cloud.resources.extend(pools);
    cloud.resources.insert(path.clone(), cluster);
    Ok(Outcome::Accepted(path, "CREATE_CLUSTER".into(), Change::Create))
}

fn take_pools(cluster: &mut Value) -> Result<Vec<Value>> {
    let listed = cluster.remove("nodePools").as_array().cloned().unwrap_or_default();
    let (count, config) = (cluster.integer("initialNodeCount"), cluster.remove("nodeConfig"));
    if cluster.flag("autopilot.enabled") {
        require!(listed.is_empty(), "An Autopilot cluster takes no node pools.");
    } else if listed.is_empty() {
        require!(count > 0, "Cluster.initial_node_count must be greater than zero.");
    } else {
        require!(
            count == 0 && config.is_null(),
            "nodePools excludes the cluster's initialNodeCount and nodeConfig."
        );
        return Ok(listed);
    }
    Ok(vec![json!({"name": "default-pool", "initialNodeCount": count, "config": config})])
}

fn fill_defaults(cluster: &mut Value) {
    // Filling inside an add-on would overrule one that was asked for as `{}`.
    let addons = [
        ("gcePersistentDiskCsiDriverConfig", json!({"enabled": true})),
        ("kubernetesDashboard", json!({"disabled": true})),
        ("networkPolicyConfig", json!({"disabled": !cluster.flag("networkPolicy.enabled")})),
    ];
    for (name, default) in addons {
        if !cluster["addonsConfig"].has(name) {
            cluster.set(&format!("addonsConfig.{name}"), default);
        }
    }
    for (field, default) in [
        ("releaseChannel", json!({"channel": "REGULAR"})),
        ("shieldedNodes", json!({"enabled": true})),
    ] {
        if !cluster.has(field) {
            cluster.set(field, default);
        }
    }
    cluster.fill(json!({
        "autoscaling": {"autoscalingProfile": "BALANCED"},
        "databaseEncryption": {"state": "DECRYPTED"},
        "defaultMaxPodsConstraint": {"maxPodsPerNode": "110"},
        "legacyAbac": {},
        "loggingService": "logging.googleapis.com/kubernetes",
        "monitoringService": "monitoring.googleapis.com/kubernetes",
        "notificationConfig": {"pubsub": {}},
    }));
}

/// Checks a new or changed cluster, and adds what GKE always adds.
pub fn complete(path: &str, cluster: &mut Value) -> Result<()> {
    check_zones(path, cluster)?;
    let location = location_of(path);
    require!(
        is_region(location) || cluster.texts("locations").any(|zone| zone == location),
        "locations must include the cluster's own zone, {location}."
    );
    check_labels(&cluster["resourceLabels"])?;
    pool::check_max_pods(&cluster["defaultMaxPodsConstraint"])?;
    for service in ["logging", "monitoring"] {
        let given = cluster.text(&format!("{service}Service"));
        require!(
            given == "none" || given == format!("{service}.googleapis.com/kubernetes"),
            "'{given}' is not a supported {service}Service."
        );
    }
    cluster.set("resourceLabels.goog-k8s-cluster-name", cluster["name"].clone());
    if cluster.has("maintenancePolicy.window.dailyMaintenanceWindow") {
        cluster.set("maintenancePolicy.window.dailyMaintenanceWindow.duration", "PT4H0M0S");
    }
    cluster.remove("maintenancePolicy.resourceVersion");
    Ok(())
}

pub fn label_fingerprint(cluster: &Value) -> String {
    fingerprint(&cluster["resourceLabels"])
}

pub fn maintenance_version(cluster: &Value) -> String {
    fingerprint(cluster.at("maintenancePolicy.window"))
}

pub fn add_derived_fields(cluster: &mut Value, pools: Vec<Value>) {
    cluster.set("labelFingerprint", label_fingerprint(cluster));
    cluster.set("maintenancePolicy.resourceVersion", maintenance_version(cluster));
    let nodes =
        |pool: &Value| pool.integer("initialNodeCount") * pool.list("locations").len() as i64;
    cluster.set("currentNodeCount", pools.iter().map(nodes).sum::<i64>());
    if let Some(first) = pools.first() {
        cluster.set("currentNodeVersion", first["version"].clone());
        cluster.set("nodeConfig", first["config"].clone());
    }
    cluster.set("nodePools", pools);
}

pub fn open_endpoint(cloud: &mut Cloud, path: &str) {
    let loopback = || format!("127.35.{}.{}", fastrand::u8(..), fastrand::u8(1..255));
    let endpoint = cloud.endpoint.clone().unwrap_or_else(loopback);
    let certificate = cloud.ca_certificate.clone();
    cloud.edit(path, |cluster| {
        if cluster.has("privateClusterConfig") {
            cluster.set("privateClusterConfig.publicEndpoint", endpoint.as_str());
            cluster.set("privateClusterConfig.privateEndpoint", endpoint.as_str());
        }
        cluster.set("endpoint", endpoint);
        cluster.set("masterAuth.clusterCaCertificate", certificate);
    });
}
