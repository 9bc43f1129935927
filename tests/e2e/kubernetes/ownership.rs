//! Fields and objects that others have a hand in.

use insta::assert_snapshot;

use super::*;

fn managers(object: &Value) -> Vec<&str> {
    let entries = object["metadata"]["managedFields"].as_array().unwrap().iter();
    let entries = entries.filter(|it| it["subresource"].is_null());
    entries.map(|it| it["manager"].as_str().unwrap()).collect()
}

#[test]
fn drift_is_shown_with_its_author_and_repaired_and_the_fields_of_others_stay() {
    let settings = |name| config_map(name, json!({ "a": "1", "b": "2" }));
    let app = App::new(&["edited", "cut", "deleted", "unlabelled", "added-to"].map(settings));
    app.apply();
    app.patch("configmap/edited", json!({ "data": { "a": "9" } }));
    app.patch("configmap/cut", json!({ "data": { "b": null } }));
    app.kubectl("delete configmap deleted");
    app.kubectl("label configmap unlabelled applyset.kubernetes.io/part-of-");
    app.patch("configmap/added-to", json!({ "data": { "theirs": "3" } }));
    assert_snapshot!(app.run("plan --detailed-exitcode"), @r#"
    exit: 2
    ~ update   configmap/edited      core/ConfigMap  app.yaml:2
        data.a: "9" -> "1"  (changed outside Saltern)
        takes `data.a` from `kubectl-patch`
    ~ update   configmap/cut         core/ConfigMap  app.yaml:4
        data.b: "2"  (changed outside Saltern)
    + create   configmap/deleted     core/ConfigMap  app.yaml:6
        it was deleted outside Saltern
    ~ update   configmap/unlabelled  core/ConfigMap  app.yaml:8
        marks it as this stack's

    Plan: 1 to create, 3 to update, 1 unchanged
    "#);
    app.apply();
    for name in ["edited", "cut", "deleted"] {
        assert_eq!(app.get(&format!("configmap/{name}"))["data"], settings(name)["data"]);
    }
    assert_eq!(app.get("configmap/added-to")["data"]["theirs"], "3");
    app.is_settled();
}

#[test]
fn a_change_by_another_saltern_of_the_same_name_is_drift() {
    let app = App::new(&[config_map("shared", json!({ "a": "1" }))]);
    let other = app.neighbour(&[config_map("shared", json!({ "a": "2" }))]);
    app.run("apply --yes --stack same").succeeds();
    other.run("apply --yes --stack same").succeeds().says("1 updated");
    app.run("plan --stack same --detailed-exitcode").exits(2).says(r#"data.a: "2" -> "1""#);
}

#[test]
fn taking_over_from_kubectl_and_helm_drops_what_the_manifest_drops() {
    const ENV: &str = "spec template spec containers 0 env";
    let old = with(&deployment("web"), ENV, json!([{ "name": "KEPT" }, { "name": "DROPPED" }]));
    let service = object("v1 Service", "web", json!({ "spec": { "ports": [{ "port": 80 }] } }));
    let (full, less) = (json!({ "a": "1", "b": "2" }), json!({ "a": "1" }));
    let app = App::new(&[
        with(&old, ENV, json!([{ "name": "KEPT" }])),
        service.clone(),
        config_map("server-side", less.clone()),
        config_map("charted", less.clone()),
    ]);
    app.kubectl_objects("apply", &[with(&old, "metadata labels old", "label"), service]);
    app.kubectl_objects("apply --server-side", &[config_map("server-side", full.clone())]);
    let charted = with(
        &config_map("charted", full),
        "metadata annotations meta.helm.sh/release-name",
        "shop",
    );
    app.kubectl_objects("create --field-manager=helm", &[charted]);
    app.kubectl("annotate deployment web someone=else");
    let (web, address) =
        (app.get("deployment/web"), app.get("service/web")["spec"]["clusterIP"].clone());

    assert_snapshot!(app.run("plan"), @r#"
    exit: 0
    ~ update   deployment.apps/web    apps/Deployment  app.yaml:2
        metadata.labels.old: "label" -> null
        spec.template.spec.containers.0.env.1: {"name":"DROPPED"} -> null
        marks it as this stack's
        takes over all fields of `kubectl-client-side-apply`
    ~ update   service/web            core/Service     app.yaml:4
        marks it as this stack's
        takes over all fields of `kubectl-client-side-apply`
    ~ update   configmap/server-side  core/ConfigMap   app.yaml:6
        data.b: "2" -> null
        marks it as this stack's
        takes over all fields of `kubectl`
    ~ update   configmap/charted      core/ConfigMap   app.yaml:8
        metadata.annotations.meta.helm.sh/release-name: "shop" -> null
        data.b: "2" -> null
        marks it as this stack's
        takes over all fields of `helm`
        `helm uninstall shop` would still delete it

    Plan: 4 to update
    "#);
    assert_eq!(managers(&app.get("deployment/web")), managers(&web));
    app.apply();
    let now = app.get("deployment/web");
    assert_eq!(now["metadata"]["uid"], web["metadata"]["uid"]);
    assert_eq!(
        now["spec"]["template"]["spec"]["containers"][0]["env"],
        json!([{ "name": "KEPT" }])
    );
    assert_eq!(now["metadata"]["labels"]["old"], Value::Null);
    assert_eq!(now["metadata"]["annotations"]["someone"], "else");
    assert!(!now.to_string().contains("last-applied"), "{now}");
    assert_eq!(managers(&now), ["saltern", "kubectl-annotate"]);
    assert_eq!(app.get("service/web")["spec"]["clusterIP"], address);
    for name in ["server-side", "charted"] {
        assert_eq!(app.get(&format!("configmap/{name}"))["data"], less);
    }
    app.is_settled();
}

#[test]
fn replicas_pass_to_an_autoscaler_without_a_dip() {
    let app = App::new(&[with(&deployment("web"), "spec replicas", 3)]);
    let replicas = || app.get("deployment/web")["spec"]["replicas"].clone();
    app.apply();
    app.kubectl("scale deployment web --replicas 4");
    app.run("plan").says("spec.replicas: 4 -> 3").says("takes `spec.replicas` from `kubectl`");
    app.apply();
    assert_eq!(replicas(), 3);

    app.declare(&[deployment("web")]);
    app.is_settled();
    app.declare(&[with(&deployment("web"), "metadata labels step", "1")]);
    app.apply().says("keeps 3 replicas");
    assert_eq!(replicas(), 3);

    app.kubectl("scale deployment web --replicas 5");
    app.is_settled();
    app.declare(&[with(&deployment("web"), "metadata labels step", "2")]);
    app.apply().never_says("replicas");
    assert_eq!(replicas(), 5);
}

#[test]
fn a_field_that_only_changes_hands_is_then_watched_for_drift() {
    let app = App::new(&[config_map("one", json!({ "a": "1" }))]);
    app.apply();
    app.patch("configmap/one", json!({ "data": { "b": "2" } }));
    app.declare(&[config_map("one", json!({ "a": "1", "b": "2" }))]);
    app.apply().says("no value changes");
    app.patch("configmap/one", json!({ "data": { "b": "3" } }));
    app.run("plan --detailed-exitcode").exits(2).says(r#"data.b: "3" -> "2""#);
}

#[test]
fn an_object_of_another_stack_is_refused_until_it_is_taken_over_and_then_not_pruned() {
    let first = App::new(&[config_map("shared", json!({ "by": "first" }))]);
    let second = first.neighbour(&[config_map("shared", json!({ "by": "second" }))]);
    first.run("apply --yes --stack first").succeeds();
    second
        .run("apply --yes --stack second")
        .exits(1)
        .says("belongs to the stack `first`")
        .says("--take-over");
    assert_eq!(first.get("configmap/shared")["data"]["by"], "first");

    second.run("apply --yes --stack second --take-over").succeeds().says("takes it over from");
    first.run("plan --stack first").exits(1).says("belongs to the stack `second`");
    first
        .run("destroy --yes --stack first")
        .succeeds()
        .says("it belongs to the stack `second` now");
    assert_eq!(first.get("configmap/shared")["data"]["by"], "second");

    second.run("state rename second third").succeeds();
    second.run("apply --yes --stack third").succeeds().says("marks it as this stack's");
    second.run("state rename third fourth").succeeds();
    second.run("destroy --yes --stack fourth").succeeds().says("1 deleted");
    assert!(!first.has("configmap/shared"));
}

#[test]
fn a_member_of_another_tools_apply_set_is_refused() {
    let member = config_map("member", json!({}));
    let app = App::new(std::slice::from_ref(&member));
    let labelled = with(&member, "metadata labels applyset.kubernetes.io/part-of", "applyset-x-v1");
    app.kubectl_objects("create", &[labelled]);
    app.run("plan").exits(1).says("belongs to the ApplySet `applyset-x-v1`");
}

#[test]
fn taking_over_what_kubectl_applied_changes_no_field_of_any_kind() {
    let group = new_group();
    let pod = job("any", "task:1")["spec"]["template"]["spec"].clone();
    let claim = json!({ "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1024Mi" } } });
    let claims = json!([{ "metadata": { "name": "data" }, "spec": claim }]);
    let database =
        with(&with(&deployment("db"), "kind", "StatefulSet"), "spec volumeClaimTemplates", claims);
    let balanced = json!({ "type": "LoadBalancer", "clusterIP": "", "ports": [{ "port": 80 }] });
    let objects = [
        database,
        job("once", "task:1"),
        object("v1 Pod", "lone", json!({ "spec": pod })),
        object("v1 PersistentVolumeClaim", "data", json!({ "spec": claim })),
        object("v1 Service", "web", json!({ "spec": balanced })),
        object("policy/v1 PodDisruptionBudget", "db", json!({ "spec": { "minAvailable": 1 } })),
        definition(&group, "Namespaced", &["v1"], &["size"]),
    ];
    let app = App::new(&[&objects[..], &[widget(&group, "one")]].concat());
    app.kubectl_objects("apply", &objects);
    app.kubectl(&format!("wait --for=condition=Established crd/widgets.{group}"));
    app.kubectl_objects("apply", &[widget(&group, "one")]);
    let plan = app.run("plan -o json").succeeds();
    assert_eq!(plan.json()["summary"]["update"], 8);
    plan.never_says(r#""field""#);
    app.apply();
    assert_eq!(managers(&app.get(&format!("widgets.{group}/one"))), ["saltern"]);
    app.is_settled();
}

#[test]
fn taking_over_an_object_that_predates_managers_keeps_its_finalizers() {
    let app = App::new(&[config_map("old", json!({ "a": "1" }))]);
    let old = config_map("old", json!({ "a": "1", "b": "2" }));
    app.kubectl_objects("create", &[with(&old, "metadata finalizers", json!(["a.b/c"]))]);
    app.patch("configmap/old", json!({ "metadata": { "managedFields": [{}] } }));
    app.kubectl_objects(
        "apply --server-side --field-manager=other",
        &[config_map("old", json!({ "c": "3" }))],
    );
    app.apply().says("takes over all fields of `before-first-apply`").never_says("finalizers");
    let now = app.get("configmap/old");
    assert_eq!(now["data"], json!({ "a": "1", "c": "3" }));
    assert_eq!(now["metadata"]["finalizers"], json!(["a.b/c"]));
}

#[test]
fn a_placeholder_does_not_undo_what_a_controller_fills_in() {
    let app = App::new(&[]);
    let selectors =
        json!([{ "matchLabels": { "rbac.authorization.k8s.io/aggregate-to-view": "true" } }]);
    let rules = json!({ "rules": [], "aggregationRule": { "clusterRoleSelectors": selectors } });
    // With no rules, the server never calls it.
    let hook = json!({
        "name": "idle.example.org", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": { "service": { "namespace": app.namespace, "name": "idle" }, "caBundle": "" },
    });
    let hooks = "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration";
    app.declare(&[
        object("rbac.authorization.k8s.io/v1 ClusterRole", &app.namespace, rules),
        object(hooks, &app.namespace, json!({ "webhooks": [hook] })),
        with(&deployment("web"), "spec replicas", Value::Null),
    ]);
    app.apply();
    let inject =
        json!([{ "op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": "YQ==" }]);
    app.kubectl(&format!(
        "patch validatingwebhookconfiguration {} --type=json -p {inject}",
        app.namespace
    ));
    app.kubectl("scale deployment web --replicas 2");
    let role = format!("clusterrole/{}", app.namespace);
    crate::support::wait_until("the rules are gathered", || app.get(&role)["rules"][0].is_object());
    app.is_settled();
}
