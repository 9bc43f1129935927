//! A container's place in a network.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use crate::engine::{Sort, members, send, text};
use crate::settings::contains;
use crate::spelling::{listed, only, pairs, repacked, string, strings, within, word};

/// The setting `networks`, as the engine's endpoint for each network.
pub fn read(value: &Value) -> Result<Value> {
    let mut all = Object::new();
    for item in listed(value) {
        if !item.is_object() {
            all.insert(word(&item)?, json!({}));
        }
        for (name, given) in members(&item) {
            all.insert(name.clone(), endpoint(given).map_err(|it| within(name, it))?);
        }
    }
    all.keys().try_for_each(|it| Sort::Network.check(it))?;
    Ok(all.into())
}

fn endpoint(given: &Value) -> Result<Value> {
    let (given, mut endpoint) = (repacked(given)?, json!({}));
    only(&given, &["aliases", "links", "ipv4_address", "ipv6_address", "link_local_ips"])?;
    for (key, value) in &given {
        match &**key {
            "aliases" => endpoint["Aliases"] = strings(value)?,
            "links" => endpoint["Links"] = links(value)?,
            "ipv4_address" => endpoint["IPAMConfig"]["IPv4Address"] = string(value)?,
            "ipv6_address" => endpoint["IPAMConfig"]["IPv6Address"] = string(value)?,
            _ => endpoint["IPAMConfig"]["LinkLocalIPs"] = strings(value)?,
        }
    }
    Ok(endpoint)
}

pub fn links(value: &Value) -> Result<Value> {
    let link = |(name, alias): (&String, &Value)| match text(alias) {
        "" => format!("{name}:{name}"),
        alias => format!("{name}:{alias}"),
    };
    Ok(pairs(value, ':', Some(""))?.iter().map(link).collect())
}

/// The endpoints of an inspected container, in the form of [`read`].
pub fn current(container: &Value) -> Value {
    let endpoint = |there: &Value| {
        let mut kept = json!({});
        for key in ["Aliases", "Links", "IPAMConfig"].into_iter().filter(|it| !there[it].is_null())
        {
            kept[key] = there[key].clone();
        }
        kept
    };
    let networks = members(&container["NetworkSettings"]["Networks"]);
    networks.map(|(name, it)| (name.as_str(), endpoint(it))).collect()
}

/// Whether the container is in each network that is `wanted`.
pub fn are_joined(there: &Value, wanted: &Value) -> bool {
    members(wanted).all(|(name, wanted)| {
        // Podman has its own name for the default network, and does not report fixed addresses.
        let found = there.get(name).or(there.get("podman").filter(|_| name == "bridge"));
        found.is_some_and(|found| {
            members(wanted).all(|(key, it)| {
                contains(&found[key], it) || (key != "Aliases" && found[key].is_null())
            })
        })
    })
}

pub fn connect(host: &Writer, network: &str, container: &str, endpoint: &Value) -> Result<()> {
    let body = json!({ "Container": container, "EndpointConfig": endpoint });
    let request = Sort::Network.request("POST", &[network, "connect"]).json(&body);
    send(host, request, &format!("connect `{container}` to the network `{network}`"), &[]).map(drop)
}

pub fn disconnect(host: &Writer, network: &str, container: &str) -> Result<()> {
    let body = json!({ "Container": container });
    let request = Sort::Network.request("POST", &[network, "disconnect"]).json(&body);
    let act = format!("disconnect `{container}` from the network `{network}`");
    send(host, request, &act, &[]).map(drop)
}
