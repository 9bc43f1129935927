//! Injected faults.

use serde_json::json;

use crate::fixtures::*;
use crate::harness::{Double, NONE, assert_has, column};

#[test]
fn every_error_can_be_injected() {
    let double = Double::start();
    for (fault, path, status, words) in [
        ("tooManyRequests", CLUSTERS, 429, "RESOURCE_EXHAUSTED"),
        ("internalError", NETWORKS, 500, "internalError"),
        ("badGateway", BUCKETS, 502, "badGateway"),
        ("html502", NETWORKS, 502, "<!DOCTYPE html>"),
        ("unavailable", CLUSTERS, 503, "UNAVAILABLE"),
        ("drop", NETWORKS, 0, "null"),
        ("rateLimitExceeded", CLUSTERS, 403, r#""reason":"rateLimitExceeded""#),
        ("userRateLimitExceeded", NETWORKS, 403, r#""reason":"userRateLimitExceeded""#),
        ("forbidden", NETWORKS, 403, r#""reason":"forbidden""#),
        ("accessNotConfigured", NETWORKS, 403, r#""reason":"accessNotConfigured""#),
        ("quotaExceeded", NETWORKS, 403, r#""reason":"quotaExceeded""#),
        ("resourceNotReady", NETWORKS, 400, r#""reason":"resourceNotReady""#),
        ("clusterBusy", CLUSTERS, 400, "CLUSTER_ALREADY_HAS_OPERATION"),
        (
            "clusterBusyWithoutDetails",
            CLUSTERS,
            400,
            r#"{"code":400,"message":"No","status":"FAILED_PRECONDITION"}"#,
        ),
        ("resourceInUseByAnotherResource", NETWORKS, 400, "resourceInUseByAnotherResource"),
        ("alreadyExists", NETWORKS, 409, "alreadyExists"),
        ("aborted", CLUSTERS, 409, "ABORTED"),
        ("conditionNotMet", BUCKETS, 412, "conditionNotMet"),
        ("unauthenticated", NETWORKS, 401, "UNAUTHENTICATED"),
        ("notFound", NETWORKS, 404, "notFound"),
    ] {
        double.control("faults", json!({"fault": fault, "message": "No"}));
        double.get(path).refused(status, words);
        double.read(path);
    }
}

#[test]
fn a_fault_meets_only_the_requests_that_it_names() {
    let double = Double::start();
    double.control(
        "faults",
        json!({"method": "POST", "path": "/networks", "fault": "drop", "skip": 1, "count": 2}),
    );
    double.send("POST", BUCKETS, json!({"name": "cargo"})).ok();
    let statuses = ["a", "b", "c", "d"].map(|name| {
        double.read(NETWORKS);
        double.send("POST", NETWORKS, network(name)).status
    });
    assert_eq!(statuses, [200, 0, 0, 200]);
    assert_eq!(column(&double.read(NETWORKS)["items"], "name"), json!(["a", "d"]));
    assert_eq!(double.watch("faults"), json!([{"fault": "drop", "hits": 2}]));

    double.control("faults", json!({"fault": "unavailable"}));
    double.exchange(&double.jwt(json!({}))).ok();
    double.control("faults", json!({"fault": "internalError", "path": "/token"}));
    double.exchange(&double.jwt(json!({}))).refused(500, "INTERNAL");
}

#[test]
fn a_seed_repeats_its_faults() {
    let double = Double::start();
    let statuses = |seed: u8| {
        double.raw("DELETE", "/_double/faults", "text/plain", String::new()).ok();
        double.control("faults", json!({"fault": "unavailable", "probability": 0.5, "seed": seed}));
        (0..32).map(|_| double.get(NETWORKS).status).collect::<Vec<_>>()
    };
    let first = statuses(1);
    assert!(first.contains(&200) && first.contains(&503));
    assert_eq!(statuses(1), first);
    assert_ne!(statuses(2), first);
}

#[test]
fn an_operation_can_succeed_and_change_nothing() {
    let double = with_subnet();
    double.control("faults", json!({"fault": "noEffect", "count": 2}));
    double.write("PATCH", NETWORK, json!({"routingConfig": {"routingMode": "GLOBAL"}}));
    assert_has(&double.read(NETWORK), json!({"routingConfig": {"routingMode": "REGIONAL"}}));
    double.write("DELETE", SUBNET, NONE);
    double.read(SUBNET);
}
