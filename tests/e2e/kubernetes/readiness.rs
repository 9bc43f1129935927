//! Waiting for workloads. The real controllers write their status; the tests stand in for a kubelet.

use super::*;
use crate::support::wait_until;

/// Waits for a namespace to have `count` Pods that are pending, and moves them to `phase`.
pub fn run_pods(namespace: &str, count: usize, phase: &str) {
    let kubectl =
        |arguments: &str| Cluster::shared().kubectl(&format!("-n {namespace} {arguments}"));
    let mut pods = String::new();
    wait_until("the Pods are made", || {
        pods = kubectl("get pods -o name --field-selector status.phase=Pending").stdout;
        pods.lines().count() == count
    });
    let ready =
        json!({ "type": "Ready", "status": if phase == "Running" { "True" } else { "False" } });
    let patch = json!({ "status": { "phase": phase, "conditions": [ready] } });
    for pod in pods.lines() {
        kubectl(&format!("patch {pod} --subresource=status --type=merge -p {patch}")).succeeds();
    }
}

#[test]
fn wait_ends_when_a_deployment_has_rolled_out_or_at_the_timeout() {
    let app = App::new(&[with(&deployment("web"), "spec replicas", 2)]);
    app.apply();
    wait_until("the controller has counted", || {
        app.get("deployment/web")["status"]["updatedReplicas"] == 2
    });
    app.run("apply --yes --wait --timeout 2s")
        .exits(1)
        .says("not ready after 2 s: 0 of 2 Pods are ready");
    let row = app.run("get deployments -o json").succeeds().json()[0].clone();
    assert_eq!(
        [&row["ready"], &row["synced"], &row["columns"]["PODS"]],
        [&json!(false), &json!(true), &json!("0/2")]
    );

    let applying = app.site.spawn("apply --yes --wait");
    run_pods(&app.namespace, 2, "Running");
    applying.wait().succeeds();
    assert_eq!(app.get("deployment/web")["status"]["availableReplicas"], 2);
    app.kubectl("delete deployment web");
    assert_eq!(app.run("get deployments -o json").json()[0]["reason"], "it does not exist");
}

#[test]
fn require_waits_for_a_job_to_complete_and_a_failed_one_skips_what_follows() {
    for (phase, goes_on) in [("Succeeded", true), ("Failed", false)] {
        let app = App::new(&[]);
        let resources = json!({
            "migrate": { "kind": "batch/Job", "spec": job("migrate", "task:1") },
            "after": { "kind": "core/ConfigMap", "spec": config_map("after", json!({})), "require": ["migrate"] },
        });
        app.site.write("saltern.yaml", json!({ "resources": resources }).to_string());
        let applying = app.site.spawn("apply --yes");
        wait_until("the Job has its Pod", || app.has("pods"));
        assert!(!app.has("configmap/after"));
        run_pods(&app.namespace, 1, phase);
        match goes_on {
            true => applying.wait().succeeds(),
            false => applying.wait().exits(1).says("BackoffLimitExceeded"),
        };
        assert_eq!(app.has("configmap/after"), goes_on);
    }
}

#[test]
fn a_custom_kind_follows_its_conditions() {
    let group = new_group();
    let app =
        App::new(&[definition(&group, "Namespaced", &["v1"], &["size"]), widget(&group, "one")]);
    app.apply();
    let set = |name: &str, status: &str| {
        let conditions = json!([{ "type": name, "status": status, "message": "no-coal" }]);
        let what = format!("widgets.{group}/one --subresource=status");
        app.patch(&what, json!({ "status": { "conditions": conditions } }));
    };
    set("Ready", "False");
    app.run("apply --yes --wait --timeout 1s").exits(1).says("`Ready` is False: no-coal");
    set("Stalled", "True");
    app.run("apply --yes --wait").exits(1).says("it will not become ready");
    set("Ready", "True");
    app.run("apply --yes --wait").succeeds();
}
