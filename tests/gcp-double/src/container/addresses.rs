//! A cluster's place in the network, and the ranges that GKE adds for it.

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use crate::cloud::Cloud;
use crate::compute::{self, network, ranges, subnetwork};
use crate::error::{Result, invalid, require};
use crate::json::Json;
use crate::names::{last_segment, location_of, region_of};

/// Where Services live if the cluster asks for no range. It takes no room in the network.
const MANAGED_SERVICES: &str = "34.118.224.0/20";

/// The name of something that GKE makes for a cluster.
fn own_name(cluster: &Value, what: &str) -> String {
    let id: String = cluster.text("id").chars().take(8).collect();
    format!("gke-{}-{what}-{id}", cluster.text("name"))
}

/// Unlike Compute, GKE takes bare names too.
fn resolve(cloud: &Cloud, scope: &str, kind: &str, reference: &str) -> Result<String> {
    if reference.contains('/') {
        return compute::resolve(cloud, kind, reference);
    }
    Ok(format!("projects/{}/{scope}/{kind}/{reference}", cloud.project))
}

/// Takes the range that `wanted` describes: a CIDR range, a size such as `/14`, or nothing.
fn claim(wanted: &str, default_size: u8, taken: &mut Vec<Ipv4Net>) -> Result<Ipv4Net> {
    let size = wanted.strip_prefix('/').and_then(|size| size.parse().ok());
    let range = match size.filter(|size| *size <= 29) {
        None if !wanted.is_empty() => ranges::parse(wanted)?,
        size => ranges::allocate("10.0.0.0/9", size.unwrap_or(default_size), taken)?,
    };
    ranges::check_free(range, taken)?;
    taken.push(range);
    Ok(range)
}

/// Connects a new cluster. This changes the network, so it must be the last step that can fail.
pub fn attach(cloud: &mut Cloud, path: &str, cluster: &mut Value) -> Result<()> {
    let region = region_of(location_of(path));
    let scope = format!("regions/{region}");
    cluster.fill(json!({"network": "default"}));
    let network = resolve(cloud, "global", "networks", cluster.text("network"))?;
    let automatic = compute::ready(cloud, &network)?.flag("autoCreateSubnetworks");
    let creates_subnetwork = cluster.flag("ipAllocationPolicy.createSubnetwork");
    let subnet = match cluster.text("subnetwork") {
        "" if creates_subnetwork => resolve(cloud, &scope, "subnetworks", &subnet_name(cluster))?,
        "" if automatic => network::automatic_subnetwork(cloud, &network, region)?,
        "" => return Err(invalid("A network in custom mode needs a subnetwork to be named.")),
        given => resolve(cloud, &scope, "subnetworks", given)?,
    };

    let mut taken = ranges::taken(cloud, &network, "");
    let mut secondary = Vec::new();
    let mut nodes = None;
    if creates_subnetwork {
        require!(cluster.text("subnetwork").is_empty(), "createSubnetwork excludes subnetwork.");
        cloud.check_absent(&subnet)?;
        nodes = Some(claim(cluster.text("ipAllocationPolicy.nodeIpv4CidrBlock"), 22, &mut taken)?);
    } else {
        let existing = compute::ready(cloud, &subnet)?;
        require!(location_of(&subnet) == region, "'{subnet}' is not in the region {region}.");
        require!(
            existing["network"] == compute::link(&network),
            "'{subnet}' is not in '{network}'."
        );
        secondary = existing.list("secondaryIpRanges").to_vec();
    }
    let existing_ranges = secondary.len();
    assign_ranges(cluster, &mut secondary, &mut taken)?;

    if let Some(range) = nodes {
        subnetwork::make(cloud, &subnet, &network, range);
    }
    if secondary.len() > existing_ranges {
        cloud.edit(&subnet, |subnetwork| subnetwork.set("secondaryIpRanges", secondary));
    }
    cluster.merge(&json!({
        "network": last_segment(&network),
        "subnetwork": last_segment(&subnet),
        "networkConfig": {"network": network, "subnetwork": subnet},
    }));
    Ok(())
}

fn subnet_name(cluster: &Value) -> String {
    match cluster.text("ipAllocationPolicy.subnetworkName") {
        "" => own_name(cluster, "subnet"),
        name => name.into(),
    }
}

fn assign_ranges(
    cluster: &mut Value,
    secondary: &mut Vec<Value>,
    taken: &mut Vec<Ipv4Net>,
) -> Result<()> {
    let mut policy = cluster["ipAllocationPolicy"].clone();
    require!(
        !(policy.flag("useIpAliases") && policy.flag("useRoutes")),
        "useIpAliases and useRoutes exclude each other."
    );
    let aliases = policy["useIpAliases"].as_bool().unwrap_or(!policy.flag("useRoutes"));
    policy.merge(&json!({"useIpAliases": aliases, "useRoutes": !aliases}));
    policy.fill(
        json!({"stackType": "IPV4", "clusterIpv4CidrBlock": cluster.text("clusterIpv4Cidr")}),
    );

    for (prefix, what, size) in [("cluster", "pods", 14), ("services", "services", 20)] {
        let name_field = format!("{prefix}SecondaryRangeName");
        let block_field = format!("{prefix}Ipv4CidrBlock");
        let (name, block) = (policy.text(&name_field), policy.text(&block_field));
        let range = if !name.is_empty() {
            require!(aliases, "{name_field} needs useIpAliases.");
            let found = secondary.iter().find(|range| range["rangeName"] == name);
            let found = found.ok_or_else(|| invalid(format!("No secondary range is '{name}'.")))?;
            found.text("ipCidrRange").to_string()
        } else if what == "services" && block.is_empty() {
            MANAGED_SERVICES.into()
        } else {
            let range = claim(block, size, taken)?.to_string();
            if aliases {
                secondary.push(json!({"rangeName": own_name(cluster, what), "ipCidrRange": range}));
                policy.set(&name_field, own_name(cluster, what));
            }
            range
        };
        policy.set(&block_field, range.as_str());
        policy.set(&format!("{prefix}Ipv4Cidr"), range.as_str());
        cluster.set(&format!("{prefix}Ipv4Cidr"), range);
    }
    cluster.set("ipAllocationPolicy", policy);
    Ok(())
}

/// Takes back what `attach` added.
pub fn release(cloud: &mut Cloud, path: &str) {
    let Ok(cluster) = cloud.get(path) else { return };
    let subnet = cluster.text("networkConfig.subnetwork").to_string();
    let own = [own_name(cluster, "pods"), own_name(cluster, "services")];
    if cluster.flag("ipAllocationPolicy.createSubnetwork") {
        cloud.resources.remove(&subnet);
    }
    cloud.edit(&subnet, |subnetwork| {
        if let Some(Value::Array(ranges)) = subnetwork.get_mut("secondaryIpRanges") {
            ranges.retain(|range| !own.iter().any(|name| range["rangeName"] == *name));
        }
    });
}
