//! An answer is never an echo of the request.

use serde_json::json;

use crate::fixtures::*;
use crate::harness::{Double, assert_has, column};

#[test]
fn compute_expands_links_fills_defaults_and_reorders_sets() {
    let double = with_subnet();
    let rules = json!([{"IPProtocol": "icmp"}, {"IPProtocol": "tcp", "ports": ["22", "80"]}]);
    double.write("POST", FIREWALLS, firewall(json!({"allowed": rules, "targetTags": ["a", "b"]})));
    let link = |path| format!("https://www.googleapis.com/compute/v1/{path}");

    let network = double.read(NETWORK);
    assert!(network["id"].is_string() && network["fieldFromTheFuture"].is_object());
    assert_has(
        &network,
        json!({
            "autoCreateSubnetworks": false,
            "routingConfig": {"routingMode": "REGIONAL"},
            "subnetworks": [link(SUBNET)],
        }),
    );
    assert_has(
        &double.read(SUBNET),
        json!({
            "network": link(NETWORK),
            "region": link("projects/lab/regions/europe-west4"),
            "purpose": "PRIVATE",
            "stackType": "IPV4_ONLY",
            "gatewayAddress": "172.20.0.1",
            "privateIpGoogleAccess": false,
        }),
    );
    assert_has(
        &double.read(FIREWALL),
        json!({
            "network": link(NETWORK),
            "direction": "INGRESS",
            "priority": 1000,
            "allowed": [{"IPProtocol": "tcp", "ports": ["80", "22"]}, {"IPProtocol": "icmp"}],
            "targetTags": ["b", "a"],
        }),
    );
}

#[test]
fn a_cluster_comes_back_as_gke_spells_it() {
    let double = with_subnet();
    let fingerprint = double.read(SUBNET)["fingerprint"].clone();
    double.write(
        "POST",
        CLUSTERS,
        cluster(json!({
            "initialClusterVersion": "latest",
            "defaultMaxPodsConstraint": {"maxPodsPerNode": 64},
            "addonsConfig": {"gcePersistentDiskCsiDriverConfig": {"enabled": false}},
            "description": "",
            "resourceLabels": {"empty": ""},
        })),
    );
    let subnet = double.read(SUBNET);
    let pods = &subnet["secondaryIpRanges"][0];
    assert!(pods["rangeName"].as_str().unwrap().starts_with("gke-tower-pods-"));
    assert_ne!(subnet["fingerprint"], fingerprint);

    let cluster = double.read(CLUSTER);
    assert!(cluster["initialClusterVersion"].as_str().unwrap().contains("-gke."));
    assert_has(
        &cluster,
        json!({
            "network": "vpc",
            "subnetwork": "quay",
            "networkConfig": {"network": NETWORK, "subnetwork": SUBNET},
            "defaultMaxPodsConstraint": {"maxPodsPerNode": "64"},
            "addonsConfig": {"gcePersistentDiskCsiDriverConfig": {}, "kubernetesDashboard": {"disabled": true}},
            "description": null,
            "releaseChannel": {"channel": "REGULAR"},
            "resourceLabels": {"empty": "", "goog-k8s-cluster-name": "tower"},
            "clusterIpv4Cidr": pods["ipCidrRange"],
            "ipAllocationPolicy": {"clusterSecondaryRangeName": pods["rangeName"]},
            "nodePools": [double.read(POOL)],
            "fieldFromTheFuture": {"state": "PREVIEW"},
        }),
    );
}

#[test]
fn a_pool_comes_back_as_gke_spells_it() {
    let double = with_cluster();
    double.write("POST", POOLS, json!({"nodePool": {
        "name": "deck",
        "version": "1.34",
        "locations": ["europe-west4-c", "europe-west4-a"],
        "autoscaling": {"enabled": true, "autoprovisioned": false, "minNodeCount": 0, "maxNodeCount": 4},
        "config": {
            "imageType": "cos_containerd",
            "oauthScopes": ["x", "y"],
            "tags": ["a", "b"],
            "accelerators": [{"acceleratorCount": 1}],
            "sandboxConfig": {"type": "GVISOR"},
        },
    }}));
    assert_has(
        &double.read(&format!("{POOLS}/deck")),
        json!({
            "version": double.read(CLUSTER)["currentMasterVersion"],
            "locations": ["europe-west4-a", "europe-west4-c"],
            "autoscaling": {"autoprovisioned": null, "minNodeCount": null, "maxNodeCount": 4},
            "management": {"autoRepair": true, "autoUpgrade": true},
            "config": {
                "machineType": "e2-medium",
                "diskSizeGb": 100,
                "imageType": "COS_CONTAINERD",
                "oauthScopes": ["y", "x"],
                "tags": ["b", "a"],
                "accelerators": [{"acceleratorCount": "1"}],
                "metadata": {"disable-legacy-endpoints": "true"},
                "labels": {"sandbox.gke.io/runtime": "gvisor"},
                "taints": [{"key": "sandbox.gke.io/runtime", "value": "gvisor", "effect": "NO_SCHEDULE"}],
            },
        }),
    );
}

#[test]
fn a_bucket_comes_back_as_storage_spells_it() {
    let double = Double::start();
    let plain = double.send("POST", BUCKETS, json!({"name": "plain"})).ok();
    assert_has(&plain, json!({"location": "US", "storageClass": "STANDARD", "acl": null}));
    let body = json!({"name": "cargo", "location": "europe-west4", "retentionPolicy": {"retentionPeriod": 60}});
    double.send("POST", &format!("{BUCKETS}&predefinedAcl=publicRead"), body).ok();
    let full = double.read("b/cargo?projection=full");
    assert_has(
        &full,
        json!({"location": "EUROPE-WEST4", "retentionPolicy": {"retentionPeriod": "60"}}),
    );
    assert_eq!(full["acl"][1], json!({"entity": "allUsers", "role": "READER"}));
}

#[test]
fn lists_come_by_two_with_one_empty_page() {
    let double = Double::start();
    for name in ["aaa", "bbb", "ccc", "ddd", "eee"] {
        double.write("POST", NETWORKS, network(name));
        double.send("POST", BUCKETS, json!({"name": name})).ok();
    }
    for list in [&format!("{NETWORKS}?maxResults=500"), BUCKETS] {
        let mut page = double.read(list);
        let mut names = vec![column(&page["items"], "name")];
        while let Some(token) = page["nextPageToken"].as_str() {
            let token: String = form_urlencoded::byte_serialize(token.as_bytes()).collect();
            page = double.read(&format!("{list}&pageToken={token}"));
            names.push(column(&page["items"], "name"));
        }
        assert_eq!(json!(names), json!([["aaa", "bbb"], [], ["ccc", "ddd"], ["eee"]]));
    }
    double.get(&format!("{NETWORKS}?maxResults=501")).refused(400, "500");
    double.get(&format!("{NETWORKS}?pageToken=2")).refused(400, "pageToken");
}
