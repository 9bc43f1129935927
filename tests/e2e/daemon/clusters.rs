//! Drift in a real cluster, and in the double of Google Cloud.

use serde_json::json;

use super::{Daemon, give_it_a_while};
use crate::gcp::lab::Lab;
use crate::support::Site;
use crate::support::cluster::Cluster;

pub const SETTINGS: &str = "
{ apiVersion: v1, kind: ConfigMap, metadata: { name: settings }, data: { colour: green } }
---
{ apiVersion: v1, kind: ConfigMap, metadata: { name: bystander }, data: { colour: green } }
";

pub fn await_green(daemon: &Daemon, cluster: &Cluster, namespace: &str) {
    let get = format!("get -n {namespace} configmap settings -o jsonpath={{.data.colour}}");
    daemon.until("the object is as declared", || cluster.kubectl(&get).stdout == "green");
}

#[test]
fn an_object_that_is_deleted_or_edited_comes_back_and_no_other_is_asked_for() {
    let (cluster, site) = (Cluster::shared(), Site::new(""));
    let (user, namespace) = (cluster.new_admin(), cluster.new_namespace());
    site.set_kubeconfig(&cluster.kubeconfig_for(&user.token, &namespace));
    site.write("app.yaml", SETTINGS);
    let daemon = Daemon::start(&site, "daemon . --stack app --interval 0");
    daemon.await_log("run (start): synced");
    let requests = |words: &str| {
        cluster.requests(&user.name).iter().filter(|it| it.uri.contains(words)).count()
    };
    daemon.until("it watches", || requests("watch=1") > 0);
    daemon.until("it has looked again", || daemon.status("app")["health"] == "healthy");
    let drifts =
        ["delete configmap settings", r#"patch configmap settings -p {"data":{"colour":"red"}}"#];
    let mut before = 0;
    for (at, drift) in drifts.into_iter().enumerate() {
        before = requests("bystander");
        cluster.kubectl(&format!("-n {namespace} {drift}")).succeeds();
        await_green(&daemon, cluster, &namespace);
        daemon.await_lines("repair: synced", at + 1);
        give_it_a_while();
    }
    cluster.kubectl(&format!("-n {namespace} label configmap settings theirs=kept")).succeeds();
    give_it_a_while();
    let status = daemon.status("app");
    assert_eq!([&status["runs"], &status["repairs"]], [1, 2], "{}", daemon.log());
    assert_eq!(requests("bystander"), before);
    assert_eq!(requests("/api/v1/configmaps?watch=1"), requests("watch=1"));
}

#[test]
fn one_who_may_see_one_namespace_watches_that_and_health_follows_the_status() {
    let (cluster, site) = (Cluster::shared(), Site::new(""));
    let (user, namespace) = (cluster.new_user(), cluster.new_namespace());
    let bind = format!(
        "-n {namespace} create rolebinding all --clusterrole cluster-admin --user {}",
        user.name
    );
    cluster.kubectl(&bind).succeeds();
    site.set_kubeconfig(&cluster.kubeconfig_for(&user.token, &namespace));
    site.write("app.yaml", SETTINGS);
    let spec = json!({ "containers": [{ "name": "main", "image": "web" }] });
    let pod =
        json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "web" }, "spec": spec });
    site.write("web.yaml", pod.to_string());
    let daemon = Daemon::start(&site, "daemon . --stack app --interval 0");
    daemon.until("it is progressing", || daemon.status("app")["health"] == "progressing");
    site.run("status").says("pod/web` is progressing");
    let ready = r#"{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}"#;
    cluster
        .kubectl(&format!("-n {namespace} patch pod web --subresource status -p {ready}"))
        .succeeds();
    daemon.until("it is healthy", || daemon.status("app")["health"] == "healthy");
    cluster.kubectl(&format!("-n {namespace} delete configmap settings")).succeeds();
    await_green(&daemon, cluster, &namespace);
    site.run("status").never_says("cannot watch");
}

#[test]
fn a_subnet_that_is_deleted_comes_back_on_the_timer() {
    let lab = Lab::new();
    lab.site.write("network.yaml", crate::gcp::lab::example("manifests/network.yaml"));
    let daemon = Daemon::of(&lab.site, &mut lab.command("daemon . --stack cloud --interval 300ms"));
    daemon.await_log("run (start): synced");
    let state = lab.double.get("state");
    let subnet = state["resources"]
        .as_object()
        .unwrap()
        .keys()
        .find(|it| it.contains("/subnetworks/"))
        .unwrap();
    lab.double.post("delete", json!({ "path": subnet }));
    daemon.await_log("run (timer): synced; create `");
    assert!(lab.double.resource(subnet).is_object());
    assert_eq!(daemon.status("cloud")["renders"], 1);
}

#[test]
fn a_credential_program_that_hangs_is_ended_and_the_run_is_tried_again() {
    let site = Site::new("");
    site.ask("rm -f saltern.yaml");
    site.write("settings.yaml", SETTINGS);
    let script = format!("echo $$ >> {}; exec sleep 300", site.path("../hung").display());
    let program = json!({ "command": "sh", "args": ["-c", script], "interactiveMode": "Never" });
    // Nothing is sent without a credential.
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", server.local_addr().unwrap());
    site.set_kubeconfig(&json!({
        "current-context": "it",
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
        "clusters": [{ "name": "it", "cluster": { "server": url } }],
        "users": [{ "name": "it", "user": { "exec": program } }],
    }));
    site.configure("limits: { guard-time: 300ms }");
    let daemon = Daemon::start(&site, "daemon .");
    daemon.await_log("`sh` gave no credential in 300 ms (the limit is `limits.guard-time`");
    daemon.await_log("run (retry): failed");
    let first = format!("/proc/{}", site.read("../hung").lines().next().unwrap());
    daemon.until("the first has ended", || !site.exists(&first));
}
