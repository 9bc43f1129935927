//! Networks, and the subnetworks that one in auto mode makes for itself.

use serde_json::{Value, json};

use super::{check_fixed, in_use, link, ranges, store, subnetwork};
use crate::cloud::Cloud;
use crate::discovery::Call;
use crate::error::{Result, require};
use crate::json::{Json, merged};
use crate::names::last_segment;

pub const AUTOMATIC_RANGE: &str = "10.128.0.0/9";
/// Google uses every region. Here any other gets its subnetwork when a cluster needs it.
const AUTOMATIC_REGIONS: [&str; 2] = ["us-central1", "europe-west1"];

fn defaults() -> Value {
    json!({
        "routingConfig": {"routingMode": "REGIONAL", "bgpBestPathSelectionMode": "LEGACY"},
        "networkFirewallPolicyEnforcementOrder": "AFTER_CLASSIC_FIREWALL",
    })
}

pub fn insert(cloud: &mut Cloud, path: &str, mut network: Value) -> Result<()> {
    require!(
        network.has("autoCreateSubnetworks") && !network.has("IPv4Range"),
        "Legacy networks can no longer be created: set autoCreateSubnetworks, and no IPv4Range"
    );
    require!(
        !network.has("mtu") || (1300..=8896).contains(&network.integer("mtu")),
        "Invalid value for field 'resource.mtu': it must be from 1300 to 8896"
    );
    network.fill(defaults());
    network.remove("subnetworks");
    let automatic = network.flag("autoCreateSubnetworks");
    store(cloud, path, network);
    if automatic {
        for region in AUTOMATIC_REGIONS {
            automatic_subnetwork(cloud, path, region)?;
        }
    }
    Ok(())
}

/// The path of an auto-mode network's subnetwork in a region, which is made if need be.
pub fn automatic_subnetwork(cloud: &mut Cloud, network: &str, region: &str) -> Result<String> {
    let name = last_segment(network);
    let path = format!("projects/{}/regions/{region}/subnetworks/{name}", cloud.project);
    if !cloud.resources.contains_key(&path) {
        let range = ranges::allocate(AUTOMATIC_RANGE, 20, &ranges::taken(cloud, network, ""))?;
        subnetwork::make(cloud, &path, network, range);
    }
    Ok(path)
}

pub fn subnetworks<'a>(
    cloud: &'a Cloud,
    network: &str,
) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
    let network = link(network);
    cloud.all("subnetworks").filter(move |(_, subnetwork)| subnetwork["network"] == network)
}

pub fn is_automatic_subnetwork(cloud: &Cloud, network: &str, subnetwork: &str) -> bool {
    cloud.get(network).is_ok_and(|network| network.flag("autoCreateSubnetworks"))
        && last_segment(network) == last_segment(subnetwork)
}

pub fn remove_automatic_subnetworks(cloud: &mut Cloud, network: &str) {
    let paths: Vec<_> = subnetworks(cloud, network).map(|(path, _)| path.clone()).collect();
    for path in paths {
        if is_automatic_subnetwork(cloud, network, &path) {
            cloud.resources.remove(&path);
        }
    }
}

pub fn check_unused(cloud: &Cloud, network: &str) -> Result<()> {
    let mut users = (subnetworks(cloud, network))
        .filter(|(path, _)| !is_automatic_subnetwork(cloud, network, path))
        .chain(cloud.all("firewalls").filter(|(_, it)| it["network"] == link(network)))
        .chain(cloud.all("clusters").filter(|(_, it)| it.text("networkConfig.network") == network));
    users.next().map_or(Ok(()), |(user, _)| Err(in_use(network, user)))
}

pub fn patch(_: &Cloud, call: &Call, old: &Value) -> Result<Value> {
    let mut new = merged(old, &call.patch);
    new.remove("subnetworks");
    new.fill(defaults());
    check_fixed(old, &new, &["routingConfig"])?;
    Ok(new)
}

pub fn switch_to_custom_mode(_: &Cloud, call: &Call, old: &Value) -> Result<Value> {
    require!(old.flag("autoCreateSubnetworks"), "'{}' is in custom mode already", call.path);
    Ok(merged(old, &json!({"autoCreateSubnetworks": false})))
}
