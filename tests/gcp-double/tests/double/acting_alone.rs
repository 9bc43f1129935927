//! What Google, or somebody else, does behind the client's back.

use serde_json::json;

use crate::fixtures::*;
use crate::harness::{Double, NONE, assert_has, column, url};

#[test]
fn gke_upgrades_and_resizes() {
    let double = with_cluster();
    double.write("POST", POOLS, json!({"nodePool": {"name": "pinned", "management": {}}}));
    let before = double.read(CLUSTER)["currentMasterVersion"].clone();
    let after = double.control("upgrade", json!({"path": CLUSTER}))["currentMasterVersion"].clone();
    assert_ne!(before, after);
    double.control("resize", json!({"path": POOL, "nodeCount": 7}));
    let pools = &double.read(POOLS)["nodePools"];
    assert_eq!(column(pools, "version"), json!([after, before]));
    assert_eq!(column(pools, "initialNodeCount"), json!([7, null]));
}

#[test]
fn an_operation_of_gkes_own_makes_the_cluster_busy() {
    let double = with_cluster();
    let operation = double.control("start-operation", json!({"path": CLUSTER, "held": true}));
    assert_eq!(double.read(CLUSTER)["status"], "RECONCILING");
    double.send("DELETE", POOL, NONE).refused(400, "CLUSTER_ALREADY_HAS_OPERATION");
    double.control("release", json!({}));
    assert_eq!(double.wait(CLUSTER, &operation)["operationType"], "UPGRADE_MASTER");
    double.write("DELETE", POOL, NONE);
}

#[test]
fn resources_are_made_edited_and_deleted_without_a_write() {
    let double = Double::start();
    for (path, body) in [
        (NETWORKS, network("vpc")),
        (SUBNETS, subnet(json!({}))),
        (CLUSTERS, cluster(json!({}))),
        (BUCKETS, json!({"name": "cargo"})),
    ] {
        double.control("call", json!({"method": "POST", "url": url(path), "body": body}));
    }
    double.control("edit", json!({"path": CLUSTER, "patch": {"status": "DEGRADED"}}));
    assert_eq!(double.read(CLUSTER)["status"], "DEGRADED");
    double.control("edit", json!({"path": BUCKET, "patch": {"labels": {"by": "hand"}}}));
    assert_has(&double.read(BUCKET), json!({"labels": {"by": "hand"}, "metageneration": "2"}));

    double.control("delete", json!({"path": CLUSTER}));
    double.get(POOL).refused(404, "NOT_FOUND");
    assert_has(
        &double.watch("state")["resources"][SUBNET],
        json!({"name": "quay", "secondaryIpRanges": null}),
    );
    assert_eq!(double.watch("writes"), json!([]));
}

#[test]
fn a_mistake_in_a_command_is_refused() {
    let double = with_subnet();
    for (command, body, status, words) in [
        ("rewind", json!({}), 400, "unknown variant"),
        ("clock", json!({"minutes": 1}), 400, "minutes"),
        ("hold", json!({"call": "clusters.insert"}), 400, "No call"),
        ("faults", json!({"fault": "meteor"}), 400, "html502"),
        ("faults", json!({"fault": "drop", "when": "operation"}), 400, "cannot end"),
        ("settings", json!({"endpoint": "https://127.0.0.1"}), 400, "no scheme"),
        ("edit", json!({"path": NETWORK, "patch": {"mtu": "big"}}), 400, "mtu"),
        ("upgrade", json!({"path": NETWORK}), 400, "clusters"),
        ("delete", json!({"path": CLUSTER}), 404, "not found"),
    ] {
        double.try_control(command, body).refused(status, words);
    }
}
