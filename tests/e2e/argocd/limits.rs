//! What an Application's repository may not do.

use serde_json::{Value, json};

use super::{Rig, merged, note, object, project};
use crate::support::cluster::Cluster;

fn placed(object: Value, namespace: &str) -> Value {
    merged(object, json!({ "metadata": { "namespace": namespace } }))
}

#[test]
fn a_repository_that_would_manage_the_machine_is_refused() {
    let rig = Rig::new();
    let spec = json!({ "name": format!("touch {}", rig.path("out/ran").display()) });
    let file = json!({ "name": rig.path("out/written"), "contents": "x" });
    rig.put(
        "repo/native/saltern.yaml",
        &[json!({ "resources": { "a": { "kind": "cmd.run", "spec": spec } } })],
    );
    rig.put("repo/dressed/a.yaml", &[note("a", "1"), object("v1 file.managed", "a", file)]);
    rig.write("repo/salt/top.sls", "base: {}");
    rig.write("repo/computed/a.jsonnet", object("v1 cmd.run", "a", spec).to_string());
    let local = json!({ "source": { "repoURL": format!("file://{}", rig.path("served/repo.git").display()) } });
    rig.put("repo/parent/a.yaml", &[rig.application("child", local)]);
    let moved = json!({ "metadata": { "annotations": { "saltern.io/context": "other" } } });
    rig.put("repo/moved/a.yaml", &[merged(note("a", "1"), moved)]);
    rig.commit();
    let cases = [
        ("native", "only Kubernetes objects, and not a `cmd.run`"),
        ("dressed", "only Kubernetes objects, and not a `file.managed`"),
        ("salt", "only Kubernetes objects, and not a `top.sls`"),
        ("computed", "only Kubernetes objects, and not a `cmd.run`"),
        ("parent", "cannot name the local repository"),
        ("moved", "cannot have the annotation `saltern.io/context`"),
    ];
    for (name, words) in cases {
        rig.declare(&[rig.application(name, json!({}))]);
        rig.apply().exits(1).says(words);
    }
    assert_eq!((rig.tree("out"), rig.notes()), (vec![], String::new()));
}

#[test]
fn with_no_project_it_keeps_to_its_namespace_and_a_project_says_how_far_it_may_go() {
    let rig = Rig::new();
    let (other, role) = (rig.cluster.new_namespace(), rig.cluster.new_name("role"));
    rig.put(
        "repo/wide/a.yaml",
        &[object("rbac.authorization.k8s.io/v1 ClusterRole", &role, json!({}))],
    );
    rig.put("repo/astray/a.yaml", &[note("own", "1"), placed(note("astray", "1"), &other)]);
    let open = json!({
        "sourceRepos": ["*"],
        "destinations": [{ "server": "*", "namespace": "*" }],
        "clusterResourceWhitelist": [{ "group": "*", "kind": "*" }],
    });
    let [wide, astray, parent] =
        ["wide", "astray", "parent"].map(|it| rig.application(it, json!({})));
    rig.put("repo/parent/a.yaml", &[project("default", open.clone()), wide.clone()]);
    rig.commit();
    for application in [&wide, &astray, &parent] {
        rig.declare(std::slice::from_ref(application));
        rig.apply()
            .exits(1)
            .says("may touch only its destination namespace")
            .says("define an AppProject");
    }
    let cases = [
        (json!({ "sourceRepos": [rig.url("private/*")] }), "`sourceRepos`"),
        (
            json!({ "destinations": [{ "server": "*", "namespace": rig.namespace }] }),
            "`destinations`",
        ),
        (
            json!({ "clusterResourceBlacklist": [{ "group": "rbac.*", "kind": "*" }] }),
            "`clusterResourceBlacklist`",
        ),
        (
            json!({ "namespaceResourceWhitelist": [{ "group": "", "kind": "Secret" }] }),
            "`namespaceResourceWhitelist`",
        ),
        (json!({ "syncWindows": [{ "kind": "deny" }] }), "`spec.syncWindows` is not supported"),
    ];
    for (changes, words) in cases {
        rig.declare(&[
            project("default", merged(open.clone(), changes)),
            wide.clone(),
            astray.clone(),
        ]);
        rig.apply().exits(1).says(words);
    }
    assert_eq!(rig.notes(), "");
    rig.declare(&[project("default", open), wide, astray]);
    rig.apply().succeeds();
    rig.cluster.kubectl(&format!("get -n {other} configmap/astray clusterrole/{role}")).succeeds();
}

#[test]
fn only_the_cluster_can_tell_that_a_custom_kind_has_no_namespace() {
    let rig = Rig::new();
    let group = format!("{}.example.org", rig.namespace);
    super::in_cluster::define(rig.cluster, &group, "Planet", "Cluster");
    rig.put("repo/web/a.yaml", &[object(&format!("{group}/v1alpha1 Planet"), "mars", json!({}))]);
    rig.commit();
    rig.declare(&[rig.application("web", json!({}))]);
    rig.apply().exits(1).says("not the cluster-wide Planet `mars`");
    assert_eq!(rig.get(&format!("planets.{group}/mars")), Value::Null);
}

#[test]
fn the_config_leads_a_destination_to_a_context() {
    let rig = Rig::new();
    let mut kubeconfig = rig.cluster.kubeconfig_for(Cluster::ADMIN_TOKEN, "default");
    kubeconfig["current-context"] = json!("");
    rig.set_kubeconfig(&kubeconfig);
    rig.put("repo/web/a.yaml", &[note("web", "1")]);
    rig.commit();
    rig.declare(&[
        rig.application("web", json!({ "destination": { "server": null, "name": "prod" } }))
    ]);
    rig.apply().exits(1).says("`prod`");
    rig.set_config(json!({ "settings": { "argocd": { "destinations": { "prod": "test" } } } }));
    rig.apply().succeeds();
    assert_eq!(rig.notes(), "web=1");
}
