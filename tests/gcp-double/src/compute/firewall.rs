//! Firewall rules.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::{expand_network, ready, store};
use crate::cloud::Cloud;
use crate::discovery::Call;
use crate::error::{Result, require};
use crate::json::{Json, merged};
use crate::names::check_name;

pub fn insert(cloud: &mut Cloud, path: &str, mut firewall: Value) -> Result<()> {
    let network = complete(cloud, &mut firewall)?;
    ready(cloud, &network)?;
    store(cloud, path, firewall);
    Ok(())
}

pub fn patch(cloud: &Cloud, call: &Call, old: &Value) -> Result<Value> {
    change(cloud, old, merged(old, &call.patch))
}

pub fn replace(cloud: &Cloud, call: &Call, old: &Value) -> Result<Value> {
    let mut new = call.body.clone();
    for field in ["name", "kind", "id", "creationTimestamp", "selfLink"] {
        new.fill(json!({field: old[field]}));
    }
    change(cloud, old, new)
}

fn change(cloud: &Cloud, old: &Value, mut new: Value) -> Result<Value> {
    complete(cloud, &mut new)?;
    for field in ["name", "network", "direction"] {
        require!(old[field] == new[field], "Field 'resource.{field}' cannot be changed");
    }
    require!(
        old.list("allowed").is_empty() == new.list("allowed").is_empty(),
        "A firewall cannot change between 'allowed' and 'denied'"
    );
    Ok(new)
}

/// Fills in the defaults and checks the result. Returns the network's path.
fn complete(cloud: &Cloud, firewall: &mut Value) -> Result<String> {
    firewall.fill(json!({
        "network": "global/networks/default",
        "description": "",
        "direction": "INGRESS",
        "priority": 1000,
        "disabled": false,
        "logConfig": {"enable": false},
    }));
    let has = |field: &str| !firewall.list(field).is_empty();
    require!(has("allowed") != has("denied"), "Give exactly one of 'allowed' and 'denied'");
    require!((0..=65535).contains(&firewall.integer("priority")), "priority is out of range");
    let has_tags = has("sourceTags") || has("targetTags");
    let has_accounts = has("sourceServiceAccounts") || has("targetServiceAccounts");
    require!(!(has_tags && has_accounts), "Tags and service accounts cannot be mixed");
    for rule in firewall.list("allowed").iter().chain(firewall.list("denied")) {
        check_rule(rule)?;
    }
    for range in firewall.texts("sourceRanges").chain(firewall.texts("destinationRanges")) {
        let valid = range.parse::<IpNet>().is_ok() || range.parse::<IpAddr>().is_ok();
        require!(valid, "'{range}' is neither an address nor a CIDR range");
    }
    for tag in firewall.texts("sourceTags").chain(firewall.texts("targetTags")) {
        check_name("tags", tag, 63)?;
    }

    let from_instances = has("sourceTags") || has("sourceServiceAccounts");
    if firewall["direction"] == "EGRESS" {
        require!(!from_instances, "An egress rule has no source tags or accounts");
        if !has("destinationRanges") {
            firewall.set("destinationRanges", json!(["0.0.0.0/0"]));
        }
    } else if !from_instances && !has("sourceRanges") {
        firewall.set("sourceRanges", json!(["0.0.0.0/0"]));
    }
    expand_network(cloud, firewall)
}

fn check_rule(rule: &Value) -> Result<()> {
    let protocol = rule.text("IPProtocol").to_ascii_lowercase();
    let has_ports = ["tcp", "udp", "sctp", "6", "17", "132"].contains(&protocol.as_str());
    let portless = ["icmp", "esp", "ah", "ipip", "all"].contains(&protocol.as_str());
    require!(
        has_ports || portless || protocol.parse::<u8>().is_ok(),
        "Invalid value for field 'IPProtocol': '{protocol}'"
    );
    for ports in rule.texts("ports") {
        require!(has_ports, "The protocol '{protocol}' has no ports");
        let (low, high) = ports.split_once('-').unwrap_or((ports, ports));
        let bounds = low.parse::<u16>().ok().zip(high.parse::<u16>().ok());
        require!(bounds.is_some_and(|(low, high)| low <= high), "Invalid ports: '{ports}'");
    }
    Ok(())
}

pub fn reorder(firewall: &mut Value) {
    firewall.reorder(&[
        "allowed",
        "denied",
        "sourceRanges",
        "destinationRanges",
        "sourceTags",
        "targetTags",
        "sourceServiceAccounts",
        "targetServiceAccounts",
    ]);
    for field in ["allowed", "denied"] {
        for rule in firewall.get_mut(field).and_then(Value::as_array_mut).into_iter().flatten() {
            rule.reorder(&["ports"]);
            if rule.list("ports").is_empty() {
                rule.remove("ports");
            }
        }
    }
}
