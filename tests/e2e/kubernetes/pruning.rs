//! What is deleted when it leaves the folder, and what is not.

use super::*;
use crate::support::wait_until;

fn empty(name: &str) -> Value {
    config_map(name, json!({}))
}

#[test]
fn only_what_the_stack_still_owns_is_pruned() {
    let precious = with(&empty("precious"), "metadata annotations helm.sh/resource-policy", "keep");
    let objects = [empty("stays"), empty("goes"), empty("remade"), empty("gone"), empty("pinned")];
    let app = App::new(&[&objects[..], &[precious, job("task", "task:1")]].concat());
    app.apply();
    let copy = with(
        &empty("copy"),
        "metadata labels",
        app.get("configmap/goes")["metadata"]["labels"].clone(),
    );
    app.kubectl("delete configmap remade gone");
    app.kubectl_objects("create", &[empty("remade"), copy]);
    app.kubectl("annotate configmap pinned helm.sh/resource-policy=keep");
    wait_until("the Job has its Pod", || app.has("pods"));

    app.declare(&[empty("stays")]);
    app.run("plan").succeeds();
    assert!(app.has("configmap/goes"));
    app.apply().says("someone else has made it again").says("3 deleted, 3 released");
    for (name, stays) in [
        ("stays", true),
        ("goes", false),
        ("remade", true),
        ("copy", true),
        ("precious", true),
        ("pinned", true),
    ] {
        assert_eq!(app.has(&format!("configmap/{name}")), stays, "{name}");
    }
    wait_until("the Job's Pod has gone with it", || !app.has("pods,jobs"));
}

#[test]
fn a_failure_prunes_nothing_and_neither_does_a_run_with_files() {
    let app = App::new(&[empty("old")]);
    app.apply();
    app.declare(&[config_map("new", json!({ "no spaces": "" }))]);
    app.run("apply --yes").exits(1);
    assert!(app.has("configmap/old"));

    for name in ["first", "second"] {
        app.site.write(format!("../{name}.json"), empty(name).to_string());
        app.run(&format!("apply --yes -f ../{name}.json")).succeeds().says("1 created");
    }
    assert_eq!(app.get("configmap/first")["metadata"]["labels"], Value::Null);
    assert!(!app.has("configmap/saltern-default"));
    app.run("destroy --yes -f ../second.json").succeeds().says("1 deleted");
    assert!(app.has("configmap/first") && !app.has("configmap/second"));
}

#[test]
fn a_namespace_goes_unless_it_holds_what_is_not_pruned() {
    let [bare, shared, needed] =
        ["bare", "shared", "needed"].map(|it| Cluster::shared().new_name(it));
    let inside = |space: &str, object: &Value| with(object, "metadata namespace", space);
    let service = json!({ "spec": { "selector": { "app": "web" }, "ports": [{ "port": 80 }] } });
    let app = App::new(&[
        inside(&bare, &deployment("web")),
        inside(&bare, &object("v1 Service", "web", service)),
        inside(&needed, &empty("ours")),
        namespace(&bare),
        namespace(&shared),
        namespace(&needed),
        namespace("kube-public"),
    ]);
    app.apply();
    app.cluster.kubectl(&format!("-n {shared} create secret generic theirs")).succeeds();
    app.declare(&[inside(&needed, &empty("ours"))]);
    app.run("plan").succeeds().says("takes along all that is in it");
    app.apply().says("it still holds `secrets/theirs`");
    assert!(!app.has(&format!("namespace/{bare}")));
    for space in [&shared, &needed, "kube-public"] {
        assert_eq!(app.get(&format!("namespace/{space}"))["status"]["phase"], "Active");
    }
}

#[test]
fn a_finalizer_is_waited_for_and_named_and_never_stripped() {
    let app = App::new(&[empty("held"), empty("revived")]);
    app.apply();
    let finalizers = |list: Value| json!({ "metadata": { "finalizers": list } });
    for name in ["configmap/held", "configmap/revived"] {
        app.patch(name, finalizers(json!(["example.org/hold"])));
    }
    app.declare(&[empty("revived")]);
    app.run("apply --yes --timeout 1s").exits(1).says("the finalizers `example.org/hold`");
    assert_eq!(app.get("configmap/held")["metadata"]["finalizers"], json!(["example.org/hold"]));
    app.patch("configmap/held", finalizers(Value::Null));
    app.apply();
    assert!(!app.has("configmap/held"));

    // The server would accept an apply to it, and then drop it.
    app.kubectl("delete configmap revived --wait=false");
    app.run("plan").succeeds().says("it is made again once it is gone");
    app.run("apply --yes --timeout 1s").exits(1).says("example.org/hold");
    let applying = app.site.spawn("apply --yes");
    app.patch("configmap/revived", finalizers(Value::Null));
    applying.wait().succeeds();
    assert_eq!(app.get("configmap/revived")["metadata"]["deletionTimestamp"], Value::Null);
    app.is_settled();
}

#[test]
fn nothing_is_created_in_a_namespace_that_is_ending() {
    let app = App::new(&[empty("late")]);
    app.kubectl_objects("create", &[with(&empty("held"), "metadata finalizers", json!(["a.b/c"]))]);
    app.kubectl(&format!("delete namespace {} --wait=false", app.namespace));
    // Admission learns of it a moment later.
    wait_until("the plan fails", || app.run("plan").code == Some(1));
    app.run("apply --yes").exits(1).says("being terminated").says("once the namespace is gone");
}

#[test]
fn the_stack_is_an_apply_set_as_kubectl_would_make_it() {
    let other = Cluster::shared().new_namespace();
    let app = App::new(&[deployment("web"), with(&empty("far"), "metadata namespace", &*other)]);
    app.run("apply --yes --stack shop").succeeds();
    let parent = app.get("configmap/saltern-shop")["metadata"].clone();
    let id = &parent["labels"]["applyset.kubernetes.io/id"];
    assert_eq!(
        &app.get("deployment/web")["metadata"]["labels"]["applyset.kubernetes.io/part-of"],
        id
    );
    let says = |parent: &Value, key: &str| {
        parent["annotations"][format!("applyset.kubernetes.io/{key}")].clone()
    };
    assert_eq!(says(&parent, "contains-group-kinds"), "ConfigMap,Deployment.apps");
    assert_eq!(says(&parent, "additional-namespaces"), other);

    app.declare(&[deployment("web")]);
    app.run("apply --yes --stack shop").succeeds();
    let narrowed = app.get("configmap/saltern-shop")["metadata"].clone();
    assert_eq!(says(&narrowed, "contains-group-kinds"), "Deployment.apps");
    assert_eq!(says(&narrowed, "additional-namespaces"), "");
    app.run("destroy --yes --stack shop").succeeds();
    assert!(!app.has("configmap/saltern-shop"));

    // kubectl gives a parent of that name the same id, and Saltern leaves that one alone.
    app.site.write("../theirs.json", empty("theirs").to_string());
    let kubectl = crate::support::cluster::tool("kubectl");
    let arguments = format!(
        "apply -n {} --prune --applyset=configmaps/saltern-shop -f ../theirs.json",
        app.namespace
    );
    let mut command = app.site.program(kubectl.to_str().unwrap());
    command
        .args(arguments.split(' '))
        .env("KUBECTL_APPLYSET", "true")
        .env("KUBECACHEDIR", "../cache");
    app.site.start(&mut command).wait().succeeds();
    let theirs = app.get("configmap/saltern-shop");
    assert_eq!(&theirs["metadata"]["labels"]["applyset.kubernetes.io/id"], id);
    app.run("apply --yes --stack shop").succeeds().says("another tool's");
    assert_eq!(app.get("configmap/saltern-shop"), theirs);
}
