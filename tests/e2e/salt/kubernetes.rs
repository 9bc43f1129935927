//! Salt's `kubernetes.*` functions and states, on a real API server.

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::{Ran, Site};

fn call(site: &Site, arguments: &str) -> Ran {
    let roots = "--config-dir config --file-root salt --pillar-root pillar";
    site.run(&format!("call --local --id a {roots} --out=json {arguments}"))
}

/// Settings that choose a context of a kubeconfig, which has no current one.
fn settings(site: &Site, cluster: &Cluster) -> String {
    let mut kubeconfig = cluster.kubeconfig_for(Cluster::ADMIN_TOKEN, "kube-system");
    kubeconfig["contexts"][0]["name"] = "chosen".into();
    kubeconfig["current-context"] = "".into();
    site.write("salts-kubeconfig", kubeconfig.to_string());
    let path = site.path("salts-kubeconfig");
    format!("kubernetes.kubeconfig: {}\nkubernetes.context: chosen\n", path.display())
}

/// Each state that did not turn out to be as it should already, as `ID:result`.
fn stirred(ran: &Ran) -> String {
    let all = ran.json();
    let states = all["local"].as_object().unwrap().values();
    let states = states.filter(|it| it["result"] != true || it["changes"] != json!({}));
    let states = states.map(|it| format!("{}:{}", it["__id__"].as_str().unwrap(), it["result"]));
    let mut states = Vec::from_iter(states);
    states.sort();
    states.join(" ")
}

#[test]
fn functions_read_the_cluster_that_the_minion_config_names() {
    // No controller here acts on a node.
    let (site, cluster) = (Site::new(""), Cluster::second());
    let value = |arguments: &str| call(&site, arguments).succeeds().json()["local"].take();
    call(&site, "kubernetes.nodes").exits(1).says("`kubernetes.kubeconfig`");
    site.write("config/minion", settings(&site, cluster));
    let (space, node) = (cluster.new_namespace(), cluster.new_name("node"));
    let objects = format!(
        "{{apiVersion: v1, kind: Node, metadata: {{name: {node}, labels: {{rack: a}}}}}}\n---\n\
         {{apiVersion: v1, kind: Secret, metadata: {{name: login}}, stringData: {{key: hunter2}}}}"
    );
    cluster.kubectl_with(&format!("apply -n {space} -f -"), &format!("---\n{objects}")).succeeds();

    assert_eq!(value("kubernetes.ping"), true);
    let lists =
        |function: &str, name: &str| value(function).as_array().unwrap().contains(&name.into());
    assert!(lists("kubernetes.nodes", &node) && lists("kubernetes.namespaces", &space));
    assert!(lists("kubernetes.services", "kubernetes"), "not the context's namespace");
    assert_eq!(value(&format!("kubernetes.secrets {space}")), json!(["login"]));
    assert_eq!(value(&format!("kubernetes.pods namespace={space}")), json!([]));
    assert_eq!(value(&format!("kubernetes.show_namespace {space}"))["status"]["phase"], "Active");
    assert_eq!(value("kubernetes.show_deployment nothing"), Value::Null);
    let show = format!("kubernetes.show_secret login {space}");
    let shown = call(&site, &show).succeeds().never_says("hunter2").never_says("aHVudGVy");
    assert_eq!(shown.json()["local"]["data"], json!({ "key": "(sensitive)" }));
    call(&site, &format!("{show} decode=True")).exits(1).says("`decode` is not supported");

    value(&format!("kubernetes.node_add_label {node} tier 1"));
    value(&format!("kubernetes.node_remove_label {node} rack"));
    assert_eq!(value(&format!("kubernetes.node_labels {node}")), json!({ "tier": "1" }));
    site.write(
        "salt/main.sls",
        format!(
            "a.io/b: {{kubernetes.node_label_present: [node: {node}, value: c]}}\n\
             tier: {{kubernetes.node_label_absent: [node: {node}]}}"
        ),
    );
    assert_eq!(stirred(&call(&site, "state.apply main").succeeds()), "a.io/b:true tier:true");
    assert_eq!(stirred(&call(&site, "state.apply main").succeeds()), "");
    assert_eq!(
        value(&format!("kubernetes.node {node}"))["metadata"]["labels"],
        json!({ "a.io/b": "c" })
    );

    call(&site, "kubernetes.nodes context=other").exits(1).says("`other`");
    call(&site, "kubernetes.drain a").says("`kubernetes.drain` is not available");
    let single = "state.single kubernetes.ingress_present a";
    call(&site, single).exits(1).says("`kubernetes.ingress_present` is not available");
}

const STATES: &str = "
space: {kubernetes.namespace_present: [name: SPACE]}
settings: {kubernetes.configmap_present: [namespace: SPACE, data: {port: 80}, wait: true]}
login:
  kubernetes.secret_present:
    - namespace: SPACE
    - data: {plain: '{{ pillar.password }}', encoded: c3dvcmRmaXNo}
web:
  kubernetes.deployment_present:
    - namespace: SPACE
    - source: salt://web.yaml
    - template: jinja
    - template_context: {image: 'web:1'}
front: {kubernetes.service_present: [namespace: SPACE, spec: {ports: [80], cluster_ip: 'None'}]}
lone: {kubernetes.pod_present: [namespace: SPACE, spec: {containers: [{name: a, image: a}]}]}
";

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
spec:
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: '{{ image }}'}]}
";

#[test]
fn states_make_patch_and_delete_objects_in_the_cluster_that_the_pillar_names() {
    let (site, cluster) = (Site::new(""), Cluster::shared());
    let space = cluster.new_name("salted");
    let pillar = |password: &str| {
        site.write("pillar/site.sls", format!("{}password: {password}", settings(&site, cluster)));
    };
    let apply = |states: &str, more: &str| {
        site.write("salt/main.sls", states.replace("SPACE", &space));
        let ran = call(&site, &format!("state.apply main {more}"));
        ran.never_says("hunter").never_says("aHVudGVy").never_says("c3dvcmRm")
    };
    let get = |what: &str| cluster.kubectl(&format!("get -n {space} {what} -o json"));
    site.write("pillar/top.sls", "base: {'*': [site]}");
    site.write("salt/web.yaml", DEPLOYMENT);
    pillar("hunter2");

    let all = "front:X login:X lone:X settings:X space:X web:X";
    assert_eq!(stirred(&apply(STATES, "test=True").succeeds()), all.replace('X', "null"));
    get(&format!("namespace {space}")).exits(1);
    assert_eq!(stirred(&apply(STATES, "").succeeds()), all.replace('X', "true"));
    assert_eq!(stirred(&apply(STATES, "").succeeds()), "");
    let data = json!({ "encoded": "c3dvcmRmaXNo", "plain": "aHVudGVyMg==" });
    assert_eq!(get("secret login").json()["data"], data);
    assert_eq!(get("service front").json()["spec"]["clusterIP"], "None");
    let listed = call(&site, &format!("kubernetes.deployments {space}")).succeeds();
    assert_eq!(listed.json()["local"], json!(["web"]));

    pillar("hunter3");
    let newer = STATES.replace("web:1", "web:2").replace("port: 80", "host: a");
    let changed = apply(&newer, "").succeeds().says("web:2").says("plain");
    assert_eq!(stirred(&changed), "login:true settings:true web:true");
    assert_eq!(get("configmap settings").json()["data"], json!({ "host": "a", "port": "80" }));
    assert_eq!(get("secret login").json()["data"]["plain"], "aHVudGVyMw==");
    get("deployment web").says("web:2");

    // With no node, a Pod is never ready.
    let faulty = "
front: {kubernetes.service_present: [namespace: SPACE, spec: {typo: a}]}
login: {kubernetes.secret_present: [namespace: SPACE, source: 'salt://login.yaml']}
other: {kubernetes.namespace_present: [name: SPACE, context: other]}
slow:
  kubernetes.pod_present:
    [namespace: SPACE, spec: {containers: [{name: a, image: a}]}, wait: true, timeout: 1]";
    site.write("salt/login.yaml", "data:\n  key: *hunter2\n");
    let failed = apply(faulty, "").exits(1).says("spec.typo").says("gave up waiting after 1 s");
    assert_eq!(
        stirred(&failed.says("login.yaml:2")),
        "front:false login:false other:false slow:false"
    );

    let absent = "
settings: {kubernetes.configmap_absent: [namespace: SPACE]}
login: {kubernetes.secret_absent: [namespace: SPACE]}
web: {kubernetes.deployment_absent: [namespace: SPACE]}
front: {kubernetes.service_absent: [namespace: SPACE]}
lone: {kubernetes.pod_absent: [namespace: SPACE, wait: true]}
space: {kubernetes.namespace_absent: [name: SPACE]}";
    assert_eq!(stirred(&apply(absent, "").succeeds()), all.replace('X', "true"));
    assert_eq!(stirred(&apply(absent, "").succeeds()), "");
    get("secret/login configmap/settings deployment/web service/front pod/lone --ignore-not-found")
        .succeeds()
        .never_says("\"uid\"");
    get(&format!("namespace {space} --ignore-not-found")).succeeds().never_says("Active");
}
