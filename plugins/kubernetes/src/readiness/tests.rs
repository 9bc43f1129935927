#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use Readiness::{Failed, Ready, Waiting};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn judge(kind: &str, spec: Value, status: Value) -> Readiness {
    judge_at("Fri, 01 Mar 2024 00:00:04 GMT", kind, spec, status)
}

fn judge_at(date: &str, kind: &str, spec: Value, status: Value) -> Readiness {
    let (version, kind) = kind.split_once(' ').unwrap();
    let metadata =
        json!({ "name": "it", "generation": 2, "creationTimestamp": "2024-02-29T23:59:55Z" });
    let object = json!({
        "apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec, "status": status,
    });
    let (readiness, reason) = of(&Manifest::read(&object).unwrap(), &object, Some(date));
    assert_eq!(reason.is_empty(), readiness == Ready, "{reason}");
    readiness
}

fn condition(name: &str, status: &str) -> Value {
    json!({ "conditions": [{ "type": name, "status": status }] })
}

fn with(base: &Value, key: &str, value: impl Into<Value>) -> Value {
    let mut changed = base.clone();
    changed[key] = value.into();
    changed
}

#[test]
fn any_kind_follows_the_common_conditions() {
    for (status, expected) in [
        (json!(null), Ready),
        (json!({ "observedGeneration": 1 }), Waiting),
        (json!({ "observedGeneration": 2 }), Ready),
        (condition("Reconciling", "True"), Waiting),
        (condition("Stalled", "True"), Failed),
        (condition("Ready", "False"), Waiting),
        (condition("Ready", "Unknown"), Waiting),
        (condition("Ready", "True"), Ready),
    ] {
        assert_eq!(judge("a.b/v1 Thing", json!({}), status.clone()), expected, "{status}");
    }
}

#[test]
fn a_deployment_needs_every_count_and_both_conditions() {
    let conditions = |reason: &str, available: &str| json!([{ "type": "Progressing", "reason": reason }, { "type": "Available", "status": available }]);
    let done = json!({
        "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
        "conditions": conditions("NewReplicaSetAvailable", "True"),
    });
    let judge = |status| judge("apps/v1 Deployment", json!({}), status);
    assert_eq!(judge(done.clone()), Ready);
    for count in ["replicas", "updatedReplicas", "readyReplicas", "availableReplicas"] {
        assert_eq!(judge(with(&done, count, Value::Null)), Waiting, "{count}");
    }
    assert_eq!(judge(with(&done, "replicas", 2)), Waiting);
    for (reason, available, expected) in [
        ("ReplicaSetUpdated", "True", Waiting),
        ("NewReplicaSetAvailable", "False", Waiting),
        ("ProgressDeadlineExceeded", "True", Failed),
    ] {
        assert_eq!(judge(with(&done, "conditions", conditions(reason, available))), expected);
    }
}

#[test]
fn a_stateful_set_follows_its_strategy() {
    let judge = |strategy, status| {
        judge("apps/v1 StatefulSet", json!({ "replicas": 3, "updateStrategy": strategy }), status)
    };
    let done = json!({
        "replicas": 3, "readyReplicas": 3, "currentReplicas": 3, "updatedReplicas": 1,
        "currentRevision": "a", "updateRevision": "a",
    });
    let rolling = with(&done, "updateRevision", "b");
    let partition = |at: u8| json!({ "rollingUpdate": { "partition": at } });
    assert_eq!(judge(partition(0), done.clone()), Ready);
    assert_eq!(judge(partition(0), with(&done, "currentReplicas", 2)), Waiting);
    assert_eq!(judge(partition(0), rolling.clone()), Waiting);
    assert_eq!(judge(partition(1), rolling.clone()), Waiting);
    assert_eq!(judge(partition(2), rolling), Ready);
    assert_eq!(judge(json!({ "type": "OnDelete" }), json!({})), Ready);
}

#[test]
fn the_other_kinds_have_their_own_rules() {
    let daemons = json!({
        "observedGeneration": 2, "desiredNumberScheduled": 2, "currentNumberScheduled": 2,
        "updatedNumberScheduled": 2, "numberReady": 2, "numberAvailable": 2,
    });
    let looping =
        json!([{ "name": "a", "state": { "waiting": { "reason": "CrashLoopBackOff" } } }]);
    let definition = "apiextensions.k8s.io/v1 CustomResourceDefinition";
    for (kind, status, expected) in [
        ("apps/v1 DaemonSet", json!({ "desiredNumberScheduled": 0 }), Waiting),
        ("apps/v1 DaemonSet", with(&daemons, "updatedNumberScheduled", 1), Waiting),
        ("apps/v1 DaemonSet", daemons, Ready),
        ("apps/v1 ReplicaSet", json!({ "replicas": 1 }), Waiting),
        ("batch/v1 Job", json!({ "active": 1, "startTime": "2024-03-01T00:00:00Z" }), Waiting),
        ("batch/v1 Job", condition("Complete", "True"), Ready),
        ("batch/v1 Job", condition("Failed", "True"), Failed),
        ("v1 Pod", json!({ "phase": "Running" }), Waiting),
        ("v1 Pod", condition("Ready", "True"), Ready),
        ("v1 Pod", json!({ "phase": "Succeeded" }), Ready),
        ("v1 Pod", json!({ "phase": "Failed" }), Failed),
        ("v1 Pod", json!({ "containerStatuses": looping }), Failed),
        ("v1 PersistentVolumeClaim", json!({ "phase": "Pending" }), Waiting),
        ("v1 PersistentVolumeClaim", json!({ "phase": "Bound" }), Ready),
        ("v1 Service", json!({ "loadBalancer": {} }), Ready),
        (definition, json!({}), Waiting),
        (definition, condition("Established", "True"), Ready),
        (definition, condition("NamesAccepted", "False"), Failed),
    ] {
        assert_eq!(judge(kind, json!({}), status.clone()), expected, "{kind} {status}");
    }
}

#[test]
fn a_pod_may_find_no_node_for_fifteen_seconds() {
    let status = json!({ "conditions": [{ "type": "PodScheduled", "reason": "Unschedulable" }] });
    let at = |date| judge_at(date, "v1 Pod", json!({}), status.clone());
    assert_eq!(at("Fri, 01 Mar 2024 00:00:10 GMT"), Waiting);
    assert_eq!(at("Fri, 01 Mar 2024 00:00:11 GMT"), Failed);
    assert_eq!(at("no date"), Waiting);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_year_is_as_long_as_the_calendar_says(year in 1970..2500, month in 3..=12) {
        let at = |year| timestamp(&format!("{year}-{month:02}-01T00:00:00Z")).unwrap();
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        prop_assert_eq!(at(year) - at(year - 1), (365 + i64::from(is_leap)) * 86_400);
    }
}
