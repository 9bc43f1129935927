//! How operations progress, fail and replay.

use std::net::Ipv4Addr;
use std::thread;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use crate::fixtures::*;
use crate::harness::{Double, NONE, assert_has, column};

#[test]
fn a_compute_operation_stays_open_for_two_polls_in_its_own_scope() {
    let double = Double::start();
    let operation = double.send("POST", NETWORKS, network("vpc")).ok();
    assert_eq!(operation["targetLink"], format!("https://www.googleapis.com/compute/v1/{NETWORK}"));
    double.poll(SUBNETS, &operation).refused(404, "notFound");
    for status in ["PENDING", "RUNNING"] {
        assert_has(
            &double.poll(NETWORKS, &operation).ok(),
            json!({"status": status, "progress": 0}),
        );
        double.read(NETWORK);
        double.send("POST", SUBNETS, subnet(json!({}))).refused(400, "resourceNotReady");
        double.send("POST", FIREWALLS, firewall(json!({}))).refused(400, "resourceNotReady");
    }
    assert_eq!(double.poll(NETWORKS, &operation).ok()["status"], "DONE");

    let operation = double.send("POST", SUBNETS, subnet(json!({}))).ok();
    double.poll(NETWORKS, &operation).refused(404, "notFound");
    double.send("POST", CLUSTERS, cluster(json!({}))).refused(400, "not ready");
    let name = operation["name"].as_str().unwrap();
    let wait = format!("projects/lab/regions/europe-west4/operations/{name}/wait");
    assert_eq!(double.send("POST", &wait, NONE).ok()["status"], "PENDING");
    assert_eq!(
        column(&double.watch("writes"), "call").as_array().unwrap().last().unwrap(),
        "clusters.create"
    );
}

#[test]
fn a_new_cluster_has_no_endpoint_and_links_by_project_number() {
    let double = with_subnet();
    let zonal = "projects/lab/locations/europe-west4-b/clusters";
    let operation = double.send("POST", zonal, cluster(json!({}))).ok();
    let number = double.watch("state")["projectNumber"].as_str().unwrap().to_owned();
    assert_eq!(
        operation["targetLink"],
        format!(
            "https://container.googleapis.com/v1/projects/{number}/zones/europe-west4-b/clusters/tower"
        )
    );
    assert!(operation["progress"].is_object());
    double.poll(CLUSTERS, &operation).refused(404, "NOT_FOUND");
    assert_eq!(double.read("projects/lab/locations/europe-west4/operations"), json!({}));
    let listed = double.read("projects/lab/locations/-/operations");
    assert_eq!(column(&listed["operations"], "name"), json!([operation["name"]]));

    let path = format!("{zonal}/tower");
    assert_has(&double.read(&path), json!({"status": "PROVISIONING", "endpoint": null}));
    double.wait(zonal, &operation);
    let running = double.read(&path);
    assert_has(&running, json!({"status": "RUNNING", "locations": ["europe-west4-b"]}));
    assert!(running["endpoint"].as_str().unwrap().parse::<Ipv4Addr>().unwrap().is_loopback());
    let ca =
        BASE64_STANDARD.decode(running["masterAuth"]["clusterCaCertificate"].as_str().unwrap());
    assert!(ca.unwrap().starts_with(b"-----BEGIN CERTIFICATE-----\n"));
    double.send("DELETE", &path, NONE).ok();
    assert_eq!(double.read(&path)["status"], "STOPPING");
}

#[test]
fn the_endpoint_and_the_ca_can_be_set() {
    let double = with_subnet();
    double
        .control("settings", json!({"endpoint": "127.0.0.1:6443", "clusterCaCertificate": "Q0E="}));
    double.write("POST", CLUSTERS, cluster(json!({})));
    assert_has(
        &double.read(CLUSTER),
        json!({"endpoint": "127.0.0.1:6443", "masterAuth": {"clusterCaCertificate": "Q0E="}}),
    );
}

#[test]
fn an_operation_ends_by_itself_unless_it_is_held() {
    let double = Double::with(&["--operation-millis", "50"]);
    double.control("hold", json!({"call": "clusters.create"}));
    for (path, body) in [(NETWORKS, network("vpc")), (SUBNETS, subnet(json!({})))] {
        double.send("POST", path, body).ok();
        thread::sleep(Duration::from_millis(100));
    }
    let operation = double.send("POST", CLUSTERS, cluster(json!({}))).ok();
    double.control("clock", json!({"seconds": 600}));
    double.control("finish", json!({}));
    double.control("release", json!({"target": "clusters/other"}));
    for _ in 0..5 {
        assert_ne!(double.poll(CLUSTERS, &operation).ok()["status"], "DONE");
    }
    double.control("release", json!({}));
    assert_eq!(double.read(CLUSTER)["status"], "RUNNING");
}

#[test]
fn the_log_shows_whether_a_write_waited_for_the_one_before() {
    let double = with_subnet();
    double.send("POST", NETWORKS, network("hasty")).ok();
    double.send("POST", NETWORKS, network("hastier")).ok();
    assert_eq!(double.watch("writes")[3]["ended"], NONE);
    double.control("finish", json!({}));
    let writes = double.watch("writes");
    let waited =
        |n: usize| writes[n]["seq"].as_u64().unwrap() > writes[n - 1]["ended"].as_u64().unwrap();
    assert_eq!([1, 2, 3].map(waited), [true, true, false]);
    assert_has(&writes[0], json!({"method": "POST", "body": network("vpc"), "status": 200}));
    let operations = double.watch("operations");
    assert_eq!(column(&operations, "started"), column(&writes, "seq"));
    assert_eq!(column(&operations, "ended"), column(&writes, "ended"));
    assert_eq!(double.watch(&format!("writes?since={}", writes[2]["seq"])), json!([writes[3]]));
}

#[test]
fn operations_fail_in_both_shapes() {
    let double = with_subnet();
    double.control(
        "faults",
        json!({"fault": "quotaExceeded", "when": "operation", "count": 2, "message": "Full"}),
    );
    let operation = double.send("POST", FIREWALLS, firewall(json!({}))).ok();
    assert_has(&operation, json!({"error": null}));
    assert_has(
        &double.wait(FIREWALLS, &operation),
        json!({"httpErrorStatusCode": 403, "error": {"errors": [{"code": "QUOTA_EXCEEDED", "message": "Full"}]}}),
    );
    double.get(FIREWALL).refused(404, "notFound");

    let operation = double.send("POST", CLUSTERS, cluster(json!({}))).ok();
    assert_eq!(double.wait(CLUSTERS, &operation)["error"], json!({"code": 8, "message": "Full"}));
    assert_has(&double.read(CLUSTER), json!({"status": "ERROR", "endpoint": null}));
    double.send("DELETE", POOL, NONE).refused(400, "FAILED_PRECONDITION");
    double.write("DELETE", CLUSTER, NONE);
}

#[test]
fn a_repeated_request_id_gets_the_first_operation() {
    let double = Double::start();
    let insert = |id: u8| {
        let path = format!("{NETWORKS}?requestId=00000000-0000-0000-0000-00000000000{id}");
        double.send("POST", &path, network("vpc"))
    };
    insert(0).refused(400, "requestId");
    double.control("faults", json!({"fault": "internalError", "when": "operation"}));
    let failed = double.wait(NETWORKS, &insert(1).ok());
    assert_eq!(insert(1).ok(), failed);
    double.get(NETWORK).refused(404, "notFound");

    double.control("faults", json!({"write": true, "fault": "drop", "when": "after"}));
    assert_eq!(insert(2).status, 0);
    double.wait(NETWORKS, &insert(2).ok());
    insert(3).refused(409, "alreadyExists");
    let writes = double.watch("writes");
    assert_eq!(column(&writes, "replay"), json!([false, false, true, false, true, false]));
    assert_eq!(column(&writes, "accepted"), json!([false, true, false, true, false, false]));
    assert_has(
        &writes[3],
        json!({"status": null, "fault": "drop", "operation": writes[4]["operation"]}),
    );
}
