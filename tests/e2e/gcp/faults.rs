//! A cloud that fails, is busy, or does not answer.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::lab::*;

fn declare_all(lab: &Lab) -> &Lab {
    lab.declare(&[&network(), &subnet(), &cluster(), &pool()])
}

/// The calls that the double took on, whatever the client heard of them.
fn accepted(lab: &Lab) -> String {
    calls(&Vec::from_iter(lab.new_writes().into_iter().filter(|it| it["accepted"] == true)))
}

fn polls(request: &Value) -> bool {
    request["path"].as_str().unwrap().contains("/operations")
}

const DELETION: &str = "nodePools.delete clusters.delete subnetworks.delete networks.delete";

#[test]
fn each_write_happens_once_though_its_answer_is_lost() {
    for fault in ["drop", "html502"] {
        let lab = Lab::new();
        let lose = |calls: &str| {
            for call in calls.split(' ') {
                lab.double.post("faults", json!({ "call": call, "fault": fault, "when": "after" }));
            }
        };
        lose(CREATION);
        declare_all(&lab).apply().succeeds();
        assert_eq!(accepted(&lab), CREATION);
        lose(DELETION);
        lab.run("destroy --yes").succeeds();
        assert_eq!((accepted(&lab).as_str(), lab.double.names().len()), (DELETION, 0));
        assert!(lab.double.list("faults").iter().all(|it| it["hits"] == 1));
    }
}

#[test]
fn a_run_converges_under_a_rain_of_passing_errors() {
    let lab = Lab::new();
    let faults =
        ["tooManyRequests", "internalError", "html502", "unavailable", "drop", "rateLimitExceeded"];
    for (seed, fault) in faults.into_iter().enumerate() {
        lab.double.post("faults", json!({ "fault": fault, "write": true, "skip": seed }));
        lab.double.post("faults", json!({ "fault": fault, "probability": 0.025, "seed": seed }));
    }
    let bucket = managed("Bucket", "harbour-logs", json!({}));
    lab.declare(&[&network(), &subnet(), &cluster(), &pool(), &bucket]).apply().succeeds();
    assert_eq!(
        accepted(&lab)
            .replace("buckets.insert", "")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" "),
        CREATION
    );
    assert_eq!(lab.double.names(), ["gke", "harbour-logs", "nodes", "vpc", "workers"]);
    lab.is_settled();
    lab.run("destroy --yes").succeeds();
    assert_eq!(lab.double.names(), [""; 0]);
    assert!(lab.double.list("requests").iter().filter(|it| !it["fault"].is_null()).count() > 10);
}

#[test]
fn runs_that_are_killed_during_each_create_lose_and_repeat_nothing() {
    let lab = Lab::new();
    declare_all(&lab);
    for call in CREATION.split(' ') {
        lab.double.post("release", json!({}));
        // With its answers lost, the run dies before it has an operation to record.
        let lost = json!({ "call": call, "fault": "drop", "when": "after", "count": 99 });
        lab.double.post("faults", lost);
        lab.double.post("hold", json!({ "call": call }));
        let is_it = |it: &Value| it["call"] == call && it["accepted"] == true;
        let sent = || lab.double.list("writes").iter().any(is_it);
        let mut run = lab.spawn("apply --yes");
        crate::support::wait_until("the write arrives", || sent() || run.has_ended());
        if run.has_ended() {
            panic!("the run ended before `{call}`:\n{}", run.wait());
        }
        run.signal(Signal::KILL);
        assert_eq!(run.wait().code, None);
        lab.double.clear_faults();
    }
    lab.double.post("release", json!({}));
    lab.apply().succeeds();
    let mut writes = lab.new_writes();
    assert!(writes.iter().all(|it| it["status"] != 400), "a write came too early: {writes:?}");
    writes.retain(|it| it["accepted"] == true);
    assert_eq!(calls(&writes), CREATION);
    lab.run("destroy --yes").succeeds();
    assert_eq!((accepted(&lab).as_str(), lab.double.names().len()), (DELETION, 0));
}

#[test]
fn a_failed_operation_fails_its_resource_with_googles_words() {
    let lab = Lab::new();
    let fail = |call, message| {
        let fault = json!({ "call": call, "fault": "quotaExceeded", "when": "operation", "message": message });
        lab.double.post("faults", fault);
    };
    fail("networks.insert", "no more networks");
    declare_all(&lab).apply().exits(1).says("cannot create").says("no more networks");
    assert_eq!(lab.wrote(), "networks.insert");

    // The next attempt has a `requestId` of its own, or Google would replay the failure.
    fail("clusters.create", "no more addresses");
    lab.apply().exits(1).says("no more addresses");
    assert_eq!(lab.wrote(), "networks.insert subnetworks.insert clusters.create");
    let table = lab.run("get cluster").stdout;
    assert!(
        Vec::from_iter(table.split_whitespace()).join(" ").contains("False False ERROR"),
        "{table}"
    );
    let flag = "--replace cluster.container.gcp.crossplane.io/gke";
    lab.apply().exits(1).says("it is in the state ERROR").says(flag);
    lab.run(&format!("apply --yes {flag}")).succeeds();
    assert_eq!(lab.wrote(), "clusters.delete clusters.create nodePools.delete nodePools.create");

    let stable = with_fields(&cluster(), json!({ "releaseChannel": { "channel": "STABLE" } }));
    lab.declare(&[&network(), &subnet(), &stable, &pool()]);
    lab.double.post("faults", json!({ "call": "clusters.update", "fault": "noEffect" }));
    lab.apply().exits(1).says("releaseChannel` still differs after Google accepted its update");
    lab.double.post("faults", json!({ "call": "clusters.update", "fault": "aborted" }));
    lab.apply().succeeds();
    assert_eq!(lab.wrote(), "clusters.update !clusters.update clusters.update");
}

#[test]
fn a_busy_cluster_is_waited_for_while_tokens_expire() {
    let lab = Lab::new();
    lab.double.post(
        "faults",
        json!({ "call": "subnetworks.insert", "fault": "resourceNotReady", "count": 2 }),
    );
    lab.declare(&[&network(), &subnet(), &cluster()]).apply().succeeds();
    lab.new_writes();

    lab.double.post("start-operation", json!({ "path": path(CLUSTER), "held": true }));
    let pools = ["a", "b", "c"].map(|name| with(&pool(), json!({ "metadata": { "name": name } })));
    lab.declare(&[&network(), &subnet(), &cluster(), &pools[0], &pools[1], &pools[2]]);
    let mut run = lab.spawn("apply --yes");
    lab.await_requests(4, &mut run, polls);
    let tokens = lab.double.list("tokens").len();
    lab.double.post("expire-tokens", json!({}));
    lab.await_requests(1, &mut run, |it| it["path"] == "/token" || it["status"] == 200);
    assert_eq!(lab.wrote(), "");
    // GKE may also begin work of its own between the look and the write.
    for fault in ["clusterBusy", "clusterBusyWithoutDetails"] {
        lab.double.post("faults", json!({ "call": "nodePools.create", "fault": fault }));
    }
    lab.double.post("release", json!({}));
    run.wait().succeeds();
    assert_eq!(accepted(&lab), "nodePools.create nodePools.create nodePools.create");
    assert!(lab.double.list("tokens").len() > tokens);
}

#[test]
fn a_refusal_or_a_silence_is_an_error_and_never_absence() {
    let mut lab = Lab::new();
    lab.declare(&[&network()]).apply().succeeds();
    lab.new_writes();
    for fault in ["forbidden", "accessNotConfigured", "quotaExceeded"] {
        let message = format!("the cause is {fault}");
        lab.double.post(
            "faults",
            json!({ "call": "networks.get", "fault": fault, "count": 99, "message": message }),
        );
        for command in ["apply --yes", "destroy --yes"] {
            lab.run(command).exits(1).says("403").says(&message).never_says("deleted outside");
        }
        lab.double.clear_faults();
    }
    assert_eq!(lab.wrote(), "");

    let url = format!("/compute/v1/{}", path("global/firewalls"));
    let theirs =
        json!({ "name": "theirs", "network": path(NETWORK), "allowed": [{ "IPProtocol": "tcp" }] });
    lab.double.post("call", json!({ "method": "POST", "url": url, "body": theirs }));
    lab.run("destroy --yes").exits(1).says("cannot delete").says("firewalls/theirs");

    lab.double.stop();
    let address = lab.double.url.trim_start_matches("http://");
    let plan = lab.run("plan -o json").exits(1).says(address).says("Connection refused");
    assert_eq!(cloud_actions(&plan), "vpc:failed");
    lab.run("state list").succeeds().says("network.compute.gcp.crossplane.io/vpc");
}
