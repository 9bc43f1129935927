//! Subnetworks and their secondary ranges.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::{
    check_fixed, expand_network, in_use, link, network, ranges, ready, required, resolve, store,
};
use crate::cloud::Cloud;
use crate::discovery::Call;
use crate::error::{Cause, Result, require};
use crate::json::{Json, fingerprint, merged};
use crate::names::{check_name, cluster_of, last_segment, location_of, scope_of};

pub fn insert(cloud: &mut Cloud, path: &str, mut subnetwork: Value) -> Result<()> {
    if let Some(field) = ["network", "ipCidrRange"].iter().find(|field| !subnetwork.has(field)) {
        return Err(required(field));
    }
    let network = expand_network(cloud, &mut subnetwork)?;
    expand_region(path, &mut subnetwork)?;
    let range = ranges::parse(subnetwork.text("ipCidrRange"))?;
    if ready(cloud, &network)?.flag("autoCreateSubnetworks") {
        ranges::check_free(range, &[ranges::parse(network::AUTOMATIC_RANGE)?])?;
    }
    check_range_names(&subnetwork)?;
    ranges::check(cloud, &network, path, &subnetwork)?;
    let request = subnetwork.clone();
    set_flow_logs(&mut subnetwork, &request)?;
    complete(cloud, path, subnetwork, range);
    Ok(())
}

/// Adds a subnetwork of Google's own making.
pub fn make(cloud: &mut Cloud, path: &str, network: &str, range: Ipv4Net) {
    let subnetwork = json!({
        "name": last_segment(path),
        "network": link(network),
        "region": link(scope_of(path)),
        "ipCidrRange": range.to_string(),
    });
    complete(cloud, path, subnetwork, range);
}

fn complete(cloud: &mut Cloud, path: &str, mut subnetwork: Value, range: Ipv4Net) {
    subnetwork.fill(json!({
        "gatewayAddress": range.hosts().next().map(|address| address.to_string()),
        "purpose": "PRIVATE",
        "stackType": "IPV4_ONLY",
        "privateIpGoogleAccess": false,
        "privateIpv6GoogleAccess": "DISABLE_GOOGLE_ACCESS",
        "enableFlowLogs": false,
        "logConfig": {"enable": false},
    }));
    store(cloud, path, subnetwork);
}

fn expand_region(path: &str, subnetwork: &mut Value) -> Result<()> {
    require!(
        ["", location_of(path)].contains(&last_segment(subnetwork.text("region"))),
        "Invalid value for field 'resource.region': it differs from the region in the URL"
    );
    subnetwork.set("region", link(scope_of(path)));
    Ok(())
}

fn check_range_names(subnetwork: &Value) -> Result<()> {
    let mut seen = BTreeSet::new();
    for name in subnetwork.list("secondaryIpRanges").iter().map(|range| range.text("rangeName")) {
        check_name("resource.secondaryIpRanges.rangeName", name, 63)?;
        require!(seen.insert(name), "Two secondary ranges are named '{name}'");
    }
    Ok(())
}

/// Flow logs have two switches, which Google keeps in step.
fn set_flow_logs(subnetwork: &mut Value, request: &Value) -> Result<()> {
    let (old, new) =
        (request["enableFlowLogs"].as_bool(), request.at("logConfig.enable").as_bool());
    require!(
        old.zip(new).is_none_or(|(a, b)| a == b),
        "enableFlowLogs and logConfig.enable differ"
    );
    if let Some(enable) = new.or(old) {
        subnetwork.merge(&json!({"enableFlowLogs": enable, "logConfig": {"enable": enable}}));
        if enable {
            subnetwork.fill(json!({"logConfig": {
                "aggregationInterval": "INTERVAL_5_SEC",
                "flowSampling": 0.5,
                "metadata": "EXCLUDE_ALL_METADATA",
            }}));
        }
    }
    Ok(())
}

fn clusters<'a>(cloud: &'a Cloud, path: &str) -> impl Iterator<Item = (&'a String, &'a Value)> {
    cloud.all("clusters").filter(move |(_, it)| it.text("networkConfig.subnetwork") == path)
}

pub fn check_unused(cloud: &Cloud, path: &str) -> Result<()> {
    let network = resolve(cloud, "networks", cloud.get(path)?.text("network"))?;
    require!(
        !network::is_automatic_subnetwork(cloud, &network, path),
        "'{path}' belongs to a network in auto mode, and goes only with it"
    );
    clusters(cloud, path).next().map_or(Ok(()), |(user, _)| Err(in_use(path, user)))
}

fn check_range_unused(cloud: &Cloud, path: &str, name: &str) -> Result<()> {
    for (user, cluster) in clusters(cloud, path) {
        let policy = &cluster["ipAllocationPolicy"];
        let mut pools = cloud.all("nodePools").filter(|(pool, _)| cluster_of(pool) == user);
        if policy["clusterSecondaryRangeName"] == name
            || policy["servicesSecondaryRangeName"] == name
            || pools.any(|(_, pool)| pool.text("networkConfig.podRange") == name)
        {
            return Err(in_use(&format!("{path}/secondaryIpRanges/{name}"), user));
        }
    }
    Ok(())
}

pub fn patch(cloud: &Cloud, call: &Call, old: &Value) -> Result<Value> {
    let mut new = merged(old, &call.patch);
    match new.remove("fingerprint").as_str() {
        None | Some("") => return Err(required("fingerprint")),
        Some(given) if given != fingerprint(old) => {
            return Err(Cause::ConditionNotMet.because("Supplied fingerprint is not current"));
        }
        Some(_) => {}
    }
    let network = expand_network(cloud, &mut new)?;
    expand_region(&call.path, &mut new)?;
    set_flow_logs(&mut new, &call.body)?;
    let changeable = [
        "secondaryIpRanges",
        "enableFlowLogs",
        "logConfig",
        "privateIpv6GoogleAccess",
        "stackType",
    ];
    check_fixed(old, &new, &changeable)?;
    check_range_names(&new)?;

    let (before, after) = (old.list("secondaryIpRanges"), new.list("secondaryIpRanges"));
    let mut kept = 0;
    for range in before {
        let name = range.text("rangeName");
        match after.iter().find(|other| other["rangeName"] == name) {
            Some(other) => {
                let same = other["ipCidrRange"] == range["ipCidrRange"];
                require!(same, "The existing secondary range '{name}' cannot be modified");
                kept += 1;
            }
            None => check_range_unused(cloud, &call.path, name)?,
        }
    }
    require!(
        kept == before.len() || kept == after.len(),
        "Cannot add and remove secondary IP ranges in the same request"
    );
    ranges::check(cloud, &network, &call.path, &new)?;
    Ok(new)
}

pub fn expand(cloud: &Cloud, call: &Call, old: &Value) -> Result<Value> {
    let before = ranges::parse(old.text("ipCidrRange"))?;
    let after = ranges::parse(call.body.text("ipCidrRange"))?;
    require!(
        after != before && after.contains(&before),
        "The new range {after} must be a superset of the old range {before}"
    );
    let new = merged(old, &call.body);
    ranges::check(cloud, &resolve(cloud, "networks", old.text("network"))?, &call.path, &new)?;
    Ok(new)
}

pub fn set_private_access(_: &Cloud, call: &Call, old: &Value) -> Result<Value> {
    Ok(merged(old, &json!({"privateIpGoogleAccess": call.body.flag("privateIpGoogleAccess")})))
}
