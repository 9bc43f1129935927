//! One resource of each kind: its path, and a valid request for it.

use serde_json::{Value, json};

use crate::harness::Double;

pub const NETWORKS: &str = "projects/lab/global/networks";
pub const NETWORK: &str = "projects/lab/global/networks/vpc";
pub const SUBNETS: &str = "projects/lab/regions/europe-west4/subnetworks";
pub const SUBNET: &str = "projects/lab/regions/europe-west4/subnetworks/quay";
pub const FIREWALLS: &str = "projects/lab/global/firewalls";
pub const FIREWALL: &str = "projects/lab/global/firewalls/gate";
pub const CLUSTERS: &str = "projects/lab/locations/europe-west4/clusters";
pub const CLUSTER: &str = "projects/lab/locations/europe-west4/clusters/tower";
pub const POOLS: &str = "projects/lab/locations/europe-west4/clusters/tower/nodePools";
pub const POOL: &str = "projects/lab/locations/europe-west4/clusters/tower/nodePools/crew";
pub const BUCKETS: &str = "b?project=lab";
pub const BUCKET: &str = "b/cargo";

fn with(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

pub fn network(name: &str) -> Value {
    json!({"name": name, "autoCreateSubnetworks": false})
}

pub fn subnet(changes: Value) -> Value {
    with(json!({"name": "quay", "network": NETWORK, "ipCidrRange": "172.20.0.0/22"}), changes)
}

pub fn firewall(changes: Value) -> Value {
    with(json!({"name": "gate", "network": NETWORK, "allowed": [{"IPProtocol": "icmp"}]}), changes)
}

pub fn cluster(changes: Value) -> Value {
    let base = json!({
        "name": "tower",
        "network": NETWORK,
        "subnetwork": SUBNET,
        "ipAllocationPolicy": {"useIpAliases": true},
        "nodePools": [{"name": "crew"}],
    });
    json!({"cluster": with(base, changes)})
}

pub fn with_subnet() -> Double {
    let double = Double::start();
    double.write("POST", NETWORKS, network("vpc"));
    double.write("POST", SUBNETS, subnet(json!({})));
    double
}

pub fn with_cluster() -> Double {
    let double = with_subnet();
    double.write("POST", CLUSTERS, cluster(json!({})));
    double
}
