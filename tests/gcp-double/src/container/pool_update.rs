//! The calls that change a node pool.

use std::collections::BTreeSet;

use serde_json::Value;

use super::pool::complete;
use super::{check_etag, versions};
use crate::discovery::Call;
use crate::error::{Result, invalid, not_modelled, require};
use crate::json::{Json, entries};

/// Fields that say which pool is meant, and change nothing.
const ADDRESSING: [&str; 6] = ["name", "projectId", "zone", "clusterId", "nodePoolId", "etag"];

pub fn update(call: &Call, cluster: &Value, mut pool: Value) -> Result<Value> {
    check_etag(call.body.text("etag"), &pool)?;
    let mut concerns = BTreeSet::new();
    for (field, value) in entries(&call.body) {
        if !ADDRESSING.contains(&field.as_str()) && value != "" {
            apply(cluster, &mut pool, field, &call.body)?;
            let rebuilds = ["machineType", "diskType", "diskSizeGb"].contains(&field.as_str());
            concerns.insert(if rebuilds { "the machine" } else { field });
        }
    }
    require!(concerns.len() == 1, "An update takes exactly one concern, not {concerns:?}.");
    complete(&call.path, &mut pool)?;
    Ok(pool)
}

fn apply(cluster: &Value, pool: &mut Value, field: &str, body: &Value) -> Result<()> {
    let value = &body[field];
    let in_config = format!("config.{field}");
    match field {
        "nodeVersion" => {
            let master = cluster.text("currentMasterVersion");
            pool.set("version", versions::for_nodes(body.text(field), master)?);
        }
        "locations" | "upgradeSettings" => pool.set(field, value.clone()),
        "labels" | "tags" | "taints" => pool.set(&in_config, value[field].clone()),
        "resourceLabels" => pool.set(&in_config, value["labels"].clone()),
        "diskSizeGb" => {
            let size = i32::try_from(body.integer(field));
            pool.set(&in_config, size.map_err(|_| invalid("diskSizeGb is too large."))?);
        }
        "accelerators"
        | "imageType"
        | "machineType"
        | "diskType"
        | "workloadMetadataConfig"
        | "kubeletConfig"
        | "linuxNodeConfig" => pool.set(&in_config, value.clone()),
        _ => return Err(not_modelled(&format!("updates of a pool's {field}"))),
    }
    Ok(())
}

fn replace(call: &Call, field: &str, mut pool: Value) -> Result<Value> {
    require!(call.body.has(field), "{field} is required.");
    pool.set(field, call.body[field].clone());
    complete(&call.path, &mut pool)?;
    Ok(pool)
}

pub fn set_autoscaling(call: &Call, _: &Value, pool: Value) -> Result<Value> {
    replace(call, "autoscaling", pool)
}

pub fn set_management(call: &Call, _: &Value, pool: Value) -> Result<Value> {
    replace(call, "management", pool)
}

pub fn set_size(call: &Call, _: &Value, mut pool: Value) -> Result<Value> {
    pool.set("initialNodeCount", call.body.integer("nodeCount"));
    complete(&call.path, &mut pool)?;
    Ok(pool)
}
