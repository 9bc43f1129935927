//! Applications that are objects of a cluster.

use std::sync::Once;

use serde_json::{Value, json};

use super::{Rig, cascading, note, object, project};
use crate::daemon::Daemon;
use crate::support::cluster::Cluster;

/// Defines a kind that may hold anything and, like Argo CD's, has no subresource for its status.
pub fn define(cluster: &Cluster, group: &str, kind: &str, scope: &str) {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({ "openAPIV3Schema": { "type": "object", "x-kubernetes-preserve-unknown-fields": true } });
    let spec = json!({
        "group": group, "scope": scope, "names": { "kind": kind, "plural": plural },
        "versions": [{ "name": "v1alpha1", "served": true, "storage": true, "schema": schema }],
    });
    let name = format!("{plural}.{group}");
    let definition =
        object("apiextensions.k8s.io/v1 CustomResourceDefinition", &name, json!({ "spec": spec }));
    cluster.kubectl_with("create -f -", &definition.to_string()).succeeds();
    let is_served =
        || cluster.kubectl(&format!("get --raw /apis/{group}/v1alpha1")).stdout.contains(&plural);
    crate::support::wait_until("the kind is served", is_served);
}

/// The Applications are in the namespace of their objects.
fn rig() -> Rig {
    static DEFINED: Once = Once::new();
    let rig = Rig::new();
    DEFINED.call_once(|| {
        ["Application", "AppProject"]
            .iter()
            .for_each(|it| define(rig.cluster, "argoproj.io", it, "Namespaced"));
    });
    rig.write("apps/.keep", "");
    rig.set_config(
        json!({ "generator": "argocd", "settings": { "argocd": { "namespace": rig.namespace } } }),
    );
    rig
}

fn submit(rig: &Rig, object: &Value) {
    rig.cluster
        .kubectl_with(&format!("apply -n {} -f -", rig.namespace), &object.to_string())
        .succeeds();
}

/// `wanted` is its sync status and its health, with a space between.
#[track_caller]
fn await_status(rig: &Rig, daemon: &Daemon, name: &str, wanted: &str) -> Value {
    let mut status = Value::Null;
    daemon.until(&format!("`{name}` is {wanted}"), || {
        status = rig.get(&format!("application/{name}"))["status"].clone();
        wanted
            .split(' ')
            .eq(["sync", "health"].map(|it| status[it]["status"].as_str().unwrap_or_default()))
    });
    status
}

#[test]
fn they_are_followed_as_they_come_change_and_go_and_their_status_is_written_back() {
    let rig = rig();
    let pod = json!({ "spec": { "containers": [{ "name": "main", "image": "web" }] } });
    rig.put("repo/web/a.yaml", &[note("web", "1"), object("v1 Pod", "web", pod)]);
    rig.put("repo/side/a.yaml", &[note("side", "1")]);
    let commit = rig.commit();
    let daemon = rig.daemon("--interval 0");
    daemon.await_runs(1);
    submit(&rig, &cascading(rig.application("web", json!({}))));
    let status = await_status(&rig, &daemon, "web", "Synced Progressing");
    assert_eq!(status["sync"]["revision"], commit);
    let ready = r#"{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}"#;
    rig.kubectl(&format!("patch pod web --subresource status -p {ready}")).succeeds();
    await_status(&rig, &daemon, "web", "Synced Healthy");
    assert_eq!(daemon.status("apps")["renders"], 2, "a status that is written starts no run");

    submit(&rig, &rig.application("side", json!({ "syncPolicy": null })));
    await_status(&rig, &daemon, "side", "OutOfSync Missing");
    submit(
        &rig,
        &rig.application("side", json!({ "destination": { "server": "https://other.invalid" } })),
    );
    let status = await_status(&rig, &daemon, "side", "Unknown Unknown");
    assert!(
        status["conditions"][0]["message"].to_string().contains("leads to no context"),
        "{status}"
    );
    submit(&rig, &rig.application("side", json!({})));
    assert_eq!(await_status(&rig, &daemon, "side", "Synced Healthy")["conditions"], Value::Null);
    assert_eq!(rig.notes(), "side=1 web=1");

    rig.kubectl("delete application side web --wait=false").succeeds();
    daemon.until("both are gone", || rig.get("applications").is_null());
    assert_eq!((rig.notes(), rig.get("pod/web")), ("side=1".into(), Value::Null));
}

#[test]
fn there_an_app_of_apps_makes_objects_and_a_project_is_followed_too() {
    let rig = rig();
    rig.put("repo/root/a.yaml", &[rig.application("child", json!({ "project": "team" }))]);
    rig.put("repo/child/a.yaml", &[note("child", "1")]);
    rig.commit();
    let team = |repository| {
        project(
            "team",
            json!({ "sourceRepos": [repository], "destinations": [{ "server": "*", "namespace": "*" }] }),
        )
    };
    submit(&rig, &team("https://other.invalid/*"));
    submit(&rig, &rig.application("root", json!({})));
    let daemon = rig.daemon("--interval 0");
    await_status(&rig, &daemon, "root", "Synced Healthy");
    let status = await_status(&rig, &daemon, "child", "Unknown Unknown");
    assert!(
        status["conditions"].to_string().contains("`team` does not permit the repository"),
        "{status}"
    );
    submit(&rig, &team("*"));
    await_status(&rig, &daemon, "child", "Synced Healthy");
    assert_eq!(rig.notes(), "child=1");
}
