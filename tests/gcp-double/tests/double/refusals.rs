//! Requests that are malformed, or do not fit what exists.

use serde_json::json;

use crate::fixtures::*;
use crate::harness::{Double, NONE, assert_has, column};

#[test]
fn requests_must_agree_with_the_discovery_documents() {
    let double = with_subnet();
    let bare_cluster = cluster(json!({}))["cluster"].clone();
    for (path, body, words) in [
        (SUBNETS, subnet(json!({"networkRef": {"name": "vpc"}})), "networkRef"),
        (NETWORKS, json!({"name": "legacy"}), "autoCreateSubnetworks"),
        (NETWORKS, json!({"name": "x", "autoCreateSubnetworks": "false"}), "boolean"),
        (NETWORKS, json!({"routingConfig": {"routingMode": "global"}}), "GLOBAL"),
        (NETWORKS, json!([]), "object"),
        (NETWORKS, network("Upper"), "resource.name"),
        (NETWORKS, network(&"a".repeat(64)), "resource.name"),
        (FIREWALLS, firewall(json!({"allowed": [{"ipProtocol": "tcp"}]})), "ipProtocol"),
        (FIREWALLS, firewall(json!({"allowed": [{"IPProtocol": "tcp", "ports": [22]}]})), "ports"),
        (FIREWALLS, firewall(json!({"network": "vpc"})), "not the URL"),
        (CLUSTERS, bare_cluster, "Unknown name"),
        (CLUSTERS, json!({}), "must hold a cluster"),
        (CLUSTERS, cluster(json!({"name": "a".repeat(41)})), "cluster.name"),
        (CLUSTERS, cluster(json!({"defaultMaxPodsConstraint": {"maxPodsPerNode": 1.5}})), "int64"),
        (CLUSTERS, cluster(json!({"locations": ["us-east1-b"]})), "not a zone"),
        (BUCKETS, json!({"name": "cargo", "versioningEnabled": true}), "versioningEnabled"),
        (BUCKETS, json!({"name": "cargo", "labels": {"Team": "x"}}), "Invalid label"),
        (BUCKETS, json!({"name": "-cargo"}), "bucket name"),
        ("b", json!({"name": "cargo"}), "Required parameter: project"),
        ("b?project=lab&predefinedAcl=open", json!({"name": "cargo"}), "predefinedAcl"),
        (&format!("{CLUSTERS}?requestId=1"), cluster(json!({})), "Unknown parameter"),
    ] {
        double.send("POST", path, body).refused(400, words);
    }
    double
        .raw("POST", "/storage/v1/b?project=lab", "text/plain", "{}".into())
        .refused(400, "Content-Type");
    double.get("projects/other/global/networks").refused(403, "forbidden");
    double.get(&format!("{NETWORKS}?filter=name%3Dvpc")).refused(501, "filter");
    double.send("PUT", NETWORK, network("vpc")).refused(404, "No method");
    assert_eq!(double.watch("state")["resources"].as_object().unwrap().len(), 2);
}

#[test]
fn parents_must_exist_and_names_must_be_new() {
    let double = Double::start();
    let pool = json!({"nodePool": {"name": "crew"}});
    let creations = [
        (POOLS, pool.clone()),
        (CLUSTERS, cluster(json!({"nodePools": [{"name": "first"}]}))),
        (FIREWALLS, firewall(json!({}))),
        (SUBNETS, subnet(json!({}))),
    ];
    for (path, body) in creations.clone() {
        double.send("POST", path, body).refused(404, "not found");
    }
    for (path, body) in creations.into_iter().chain([(NETWORKS, network("vpc"))]).rev() {
        double.write("POST", path, body.clone());
        double.send("POST", path, body).refused(409, "already exists");
    }
    let elsewhere = subnet(json!({"name": "far", "network": "projects/other/global/networks/vpc"}));
    double.send("POST", SUBNETS, elsewhere).refused(404, "projects/other");
}

#[test]
fn ranges_in_a_network_cannot_overlap() {
    let double = with_cluster();
    let pods = double.read(SUBNET)["secondaryIpRanges"][0]["ipCidrRange"].clone();
    for range in [json!("172.20.1.0/24"), json!("172.16.0.0/12"), pods] {
        let body = subnet(json!({"name": "south", "ipCidrRange": range}));
        double.send("POST", SUBNETS, body).refused(400, "conflicts");
    }
    let with_host_bits = subnet(json!({"name": "south", "ipCidrRange": "172.21.0.1/22"}));
    double.send("POST", SUBNETS, with_host_bits).refused(400, "not a CIDR");
    double.write("POST", SUBNETS, subnet(json!({"name": "south", "ipCidrRange": "172.20.4.0/22"})));
    let wider = json!({"ipCidrRange": "172.20.0.0/21"});
    double.send("POST", &format!("{SUBNET}/expandIpCidrRange"), wider).refused(400, "conflicts");
}

#[test]
fn what_is_in_use_cannot_be_deleted() {
    const IN_USE: &str = "resourceInUseByAnotherResource";
    let double = with_cluster();
    double.write("POST", FIREWALLS, firewall(json!({})));
    double.send("DELETE", SUBNET, NONE).refused(400, IN_USE);
    let no_ranges =
        json!({"secondaryIpRanges": [], "fingerprint": double.read(SUBNET)["fingerprint"]});
    double.send("PATCH", SUBNET, no_ranges).refused(400, IN_USE);
    for path in [CLUSTER, SUBNET, FIREWALL] {
        double.send("DELETE", NETWORK, NONE).refused(400, IN_USE);
        double.write("DELETE", path, NONE);
    }
    double.write("DELETE", NETWORK, NONE);

    double.send("POST", BUCKETS, json!({"name": "cargo"})).ok();
    double.control("objects", json!({"bucket": "cargo", "names": ["crates/1"]}));
    double.send("DELETE", BUCKET, NONE).refused(409, "not empty");
    assert_eq!(column(&double.read("b/cargo/o")["items"], "name"), json!(["crates/1"]));
    double.send("DELETE", "b/cargo/o/crates%2F1", NONE).ok();
    assert_eq!(double.send("DELETE", BUCKET, NONE).status, 204);
    assert_has(&double.watch("state"), json!({"resources": {}}));
}

#[test]
fn a_cluster_needs_a_pool_and_takes_one_change_at_a_time() {
    let double = with_subnet();
    double.send("POST", CLUSTERS, cluster(json!({"nodePools": []}))).refused(400, "node_count");
    double.write("POST", CLUSTERS, cluster(json!({})));
    let update = |update| double.send("PUT", CLUSTER, json!({"update": update}));
    update(json!({})).refused(400, "exactly one");
    update(json!({"desiredReleaseChannel": {}, "desiredAddonsConfig": {}}))
        .refused(400, "exactly one");
    update(json!({"desiredLoggingService": "none"})).refused(400, "go together");
    let two_concerns = json!({"imageType": "UBUNTU_CONTAINERD", "tags": {"tags": ["a"]}});
    double.send("PUT", POOL, two_concerns).refused(400, "one concern");
    double.send("PUT", POOL, json!({"labels": {"shift": "late"}})).refused(400, "Unknown name");

    let operation = double.send("POST", &format!("{POOL}:setSize"), json!({"nodeCount": 1})).ok();
    for (method, path, body) in [
        ("PUT", CLUSTER, json!({"update": {"desiredReleaseChannel": {}}})),
        ("POST", &format!("{CLUSTER}:setLegacyAbac"), json!({"enabled": true})),
        ("DELETE", CLUSTER, NONE),
        ("POST", POOLS, json!({"nodePool": {"name": "more"}})),
        ("DELETE", POOL, NONE),
    ] {
        double.send(method, path, body).refused(400, "CLUSTER_ALREADY_HAS_OPERATION");
    }
    double.wait(POOL, &operation);
    double.write("DELETE", POOL, NONE);
}

#[test]
fn autopilot_keeps_its_pools_to_itself() {
    let double = with_subnet();
    let autopilot = json!({"enabled": true});
    double
        .send("POST", CLUSTERS, cluster(json!({"autopilot": autopilot})))
        .refused(400, "no node pools");
    double.write("POST", CLUSTERS, cluster(json!({"autopilot": autopilot, "nodePools": null})));
    double.send("DELETE", &format!("{POOLS}/default-pool"), NONE).refused(400, "Autopilot");
}

#[test]
fn a_cluster_takes_its_pools_and_only_its_own_ranges_along() {
    let double = Double::start();
    let own = json!([{"rangeName": "mine", "ipCidrRange": "10.0.0.0/24"}]);
    double.write("POST", NETWORKS, network("vpc"));
    double.write("POST", SUBNETS, subnet(json!({"secondaryIpRanges": own})));
    let policy = json!({"useIpAliases": true, "servicesIpv4CidrBlock": "/22"});
    double.write("POST", CLUSTERS, cluster(json!({"ipAllocationPolicy": policy})));
    let ranges = column(&double.read(SUBNET)["secondaryIpRanges"], "ipCidrRange");
    assert_eq!(ranges, json!(["10.0.4.0/22", "10.4.0.0/14", "10.0.0.0/24"]));
    double.write("DELETE", CLUSTER, NONE);
    double.get(POOL).refused(404, "NOT_FOUND");
    assert_eq!(double.read(SUBNET)["secondaryIpRanges"], own);

    let policy = json!({"useIpAliases": true, "clusterSecondaryRangeName": "mine"});
    double.write("POST", CLUSTERS, cluster(json!({"ipAllocationPolicy": policy})));
    assert_eq!(double.read(CLUSTER)["clusterIpv4Cidr"], "10.0.0.0/24");
    double.write("DELETE", CLUSTER, NONE);
    assert_eq!(double.read(SUBNET)["secondaryIpRanges"], own);
}

#[test]
fn a_bucket_name_can_belong_to_another_project() {
    let double = Double::start();
    double.control("foreign-bucket", json!({"name": "cargo"}));
    for name in ["cargo", "taken-by-another-project"] {
        double.send("POST", BUCKETS, json!({"name": name})).refused(409, "not available");
        double.get(&format!("b/{name}")).refused(403, "forbidden");
        double.send("DELETE", &format!("b/{name}"), NONE).refused(403, "forbidden");
    }
    assert_has(&double.read(BUCKETS), json!({"items": null}));
}
