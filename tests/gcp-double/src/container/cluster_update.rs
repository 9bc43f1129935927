//! The calls that change a cluster.

use serde_json::{Value, json};

use super::cluster::{complete, label_fingerprint, maintenance_version};
use super::{check_etag, versions};
use crate::discovery::Call;
use crate::error::{Cause, Result, invalid, not_modelled, require};
use crate::json::{Json, entries};

/// The fields of an update that replace one field of the cluster.
const REPLACED: [(&str, &str); 17] = [
    ("desiredBinaryAuthorization", "binaryAuthorization"),
    ("desiredClusterAutoscaling", "autoscaling"),
    ("desiredDatabaseEncryption", "databaseEncryption"),
    ("desiredDatapathProvider", "networkConfig.datapathProvider"),
    ("desiredDefaultSnatStatus", "networkConfig.defaultSnatStatus"),
    ("desiredEnablePrivateEndpoint", "privateClusterConfig.enablePrivateEndpoint"),
    ("desiredLocations", "locations"),
    ("desiredLoggingService", "loggingService"),
    ("desiredMasterAuthorizedNetworksConfig", "masterAuthorizedNetworksConfig"),
    ("desiredMonitoringService", "monitoringService"),
    ("desiredNotificationConfig", "notificationConfig"),
    ("desiredPrivateIpv6GoogleAccess", "networkConfig.privateIpv6GoogleAccess"),
    ("desiredReleaseChannel", "releaseChannel"),
    ("desiredResourceUsageExportConfig", "resourceUsageExportConfig"),
    ("desiredShieldedNodes", "shieldedNodes"),
    ("desiredVerticalPodAutoscaling", "verticalPodAutoscaling"),
    ("desiredWorkloadIdentityConfig", "workloadIdentityConfig"),
];

pub fn update(call: &Call, old: &Value, mut new: Value) -> Result<Value> {
    let mut update = call.body["update"].clone();
    check_etag(update.remove("etag").as_str().unwrap_or_default(), old)?;
    let fields: Vec<_> = entries(&update).map(|(field, _)| field.as_str()).collect();
    match fields[..] {
        ["desiredLoggingService", "desiredMonitoringService"] => {}
        ["desiredLoggingService" | "desiredMonitoringService"] => {
            return Err(invalid("desiredLoggingService and desiredMonitoringService go together."));
        }
        [_] => {}
        _ => return Err(invalid(format!("An update takes exactly one field, not {fields:?}."))),
    }
    for (field, desired) in entries(&update) {
        apply(&mut new, field, desired)?;
    }
    complete(&call.path, &mut new)?;
    Ok(new)
}

fn apply(cluster: &mut Value, field: &str, desired: &Value) -> Result<()> {
    match field {
        "desiredAddonsConfig" => {
            for (addon, config) in entries(desired) {
                cluster.set(&format!("addonsConfig.{addon}"), config.clone());
            }
        }
        "desiredIntraNodeVisibilityConfig" => {
            cluster.set("networkConfig.enableIntraNodeVisibility", desired.flag("enabled"));
        }
        "desiredMasterVersion" => {
            let version = versions::for_master(desired.as_str().unwrap_or_default())?;
            cluster.set("currentMasterVersion", version);
        }
        "desiredPrivateClusterConfig" => {
            let block = cluster.text("privateClusterConfig.masterIpv4CidrBlock");
            require!(
                ["", block].contains(&desired.text("masterIpv4CidrBlock")),
                "masterIpv4CidrBlock cannot be changed."
            );
            for (setting, value) in entries(desired).filter(|(_, value)| *value != "") {
                cluster.set(&format!("privateClusterConfig.{setting}"), value.clone());
            }
        }
        _ => {
            let known = REPLACED.iter().find(|(name, _)| *name == field);
            cluster.set(known.ok_or_else(|| not_modelled(field))?.1, desired.clone());
        }
    }
    Ok(())
}

pub fn set_labels(call: &Call, old: &Value, mut new: Value) -> Result<Value> {
    let given = call.body.text("labelFingerprint");
    require!(!given.is_empty(), "labelFingerprint is required.");
    if given != label_fingerprint(old) {
        return Err(Cause::ConditionNotMet.because("labelFingerprint is not current."));
    }
    new.set("resourceLabels", call.body["resourceLabels"].clone());
    complete(&call.path, &mut new)?;
    Ok(new)
}

pub fn set_legacy_abac(call: &Call, _: &Value, mut new: Value) -> Result<Value> {
    new.set("legacyAbac.enabled", call.body.flag("enabled"));
    Ok(new)
}

pub fn set_network_policy(call: &Call, old: &Value, mut new: Value) -> Result<Value> {
    require!(call.body.has("networkPolicy"), "networkPolicy is required.");
    if call.body.flag("networkPolicy.enabled")
        && old.flag("addonsConfig.networkPolicyConfig.disabled")
    {
        let message = "The network policy add-on must be enabled before the nodes are updated.";
        return Err(Cause::FailedPrecondition.because(message));
    }
    new.set("networkPolicy", call.body["networkPolicy"].clone());
    Ok(new)
}

pub fn set_maintenance_policy(call: &Call, old: &Value, mut new: Value) -> Result<Value> {
    let given = call.body.text("maintenancePolicy.resourceVersion");
    if given.is_empty() {
        require!(
            !old.has("maintenancePolicy.window"),
            "maintenancePolicy.resourceVersion is required to change a policy."
        );
    } else if given != maintenance_version(old) {
        return Err(Cause::Aborted.because("maintenancePolicy.resourceVersion is not current."));
    }
    new.set("maintenancePolicy", json!({}));
    new.merge(&json!({"maintenancePolicy": call.body["maintenancePolicy"]}));
    complete(&call.path, &mut new)?;
    Ok(new)
}
