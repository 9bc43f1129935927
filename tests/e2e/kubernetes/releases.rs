//! A chart as a release: its record, which the real Helm reads, and its hooks.

use super::*;
use crate::support::cluster::tool;
use crate::support::wait_until;

const SETTINGS: &str = "apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
data: { mode: '{{ .Values.mode }}', revision: '{{ .Release.Revision }}' }
";

fn chart(hooks: &[Value]) -> App {
    let app = App::new(&[]);
    app.site.write("chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.2.3\n");
    app.site.write("chart/values.yaml", "mode: live\n");
    app.site.write("chart/templates/settings.yaml", SETTINGS);
    let hooks = hooks.iter().map(|it| format!("---\n{}", serde_yaml::to_string(it).unwrap()));
    app.site.write("chart/templates/hooks.yaml", String::from_iter(hooks));
    app
}

fn hook(object: Value, events: &str, weight: &str, policy: &str) -> Value {
    let annotations = json!({
        "helm.sh/hook": events, "helm.sh/hook-weight": weight, "helm.sh/hook-delete-policy": policy,
    });
    with(&object, "metadata annotations", annotations)
}

fn helm(app: &App, arguments: &str) -> Ran {
    app.site.sh(&format!("HOME=$PWD/../helm '{}' {arguments}", tool("helm").display())).succeeds()
}

fn revisions(app: &App) -> String {
    let history = helm(app, "history shop -o json").json();
    let each = history.as_array().unwrap().iter();
    Vec::from_iter(each.map(|it| format!("{}:{}", it["revision"], it["status"].as_str().unwrap())))
        .join(" ")
}

#[test]
fn helm_sees_a_release_and_each_change_is_one_revision() {
    let app = chart(&[]);
    app.run("apply chart --name shop --yes").succeeds();
    assert_eq!(helm(&app, "list -o json").json()[0]["chart"], "shop-1.2.3");
    app.run("plan chart --name shop --detailed-exitcode").succeeds();

    app.run("apply chart --name shop --yes --set mode=dark").succeeds();
    assert_eq!(app.get("configmap/settings")["data"], json!({ "mode": "dark", "revision": "2" }));
    assert_eq!(revisions(&app), "1:superseded 2:deployed");
    assert_eq!(helm(&app, "get values shop -o json").json(), json!({ "mode": "dark" }));
    app.run("plan chart --name shop --set mode=dark --detailed-exitcode").succeeds();

    app.run("destroy chart --name shop --yes").succeeds();
    assert_eq!(helm(&app, "list -o json").json(), json!([]));
    assert!(!app.has("configmap/settings"));
}

#[test]
fn a_release_of_helms_is_adopted_in_place() {
    let app = chart(&[hook(config_map("once", json!({})), "pre-install,pre-upgrade", "0", "")]);
    helm(&app, "install shop chart --set mode=dark");
    let uids = || {
        ["configmap/settings", "configmap/once"].map(|it| app.get(it)["metadata"]["uid"].clone())
    };
    let before = uids();
    app.run("apply chart --name shop --yes --set mode=dark").succeeds().never_says("created");
    assert_eq!((uids(), revisions(&app)), (before.clone(), "1:deployed".into()));

    app.run("apply chart --name shop --yes").succeeds();
    assert_eq!(revisions(&app), "1:superseded 2:deployed");
    assert!(uids()[0] == before[0] && uids()[1] != before[1]);
}

/// No Pod runs here, so the test ends it.
fn end_pod(app: &App, name: &str, phase: &str) {
    wait_until("the hook's Pod exists", || app.has(&format!("pod/{name}")));
    let status = json!({ "status": { "phase": phase } });
    app.kubectl(&format!("patch pod {name} --subresource=status --type=merge -p {status}"));
}

#[test]
fn hooks_run_by_weight_around_the_objects_and_only_when_due() {
    let pod = |name| {
        let spec = json!({ "restartPolicy": "Never", "containers": [{ "name": "main", "image": "step:1" }] });
        object("v1 Pod", name, json!({ "spec": spec }))
    };
    let app = chart(&[
        hook(pod("migrate"), "pre-install", "5", "hook-succeeded,hook-failed"),
        hook(config_map("tools", json!({})), "pre-install", "-1", "hook-succeeded"),
        hook(config_map("installed", json!({})), "post-install", "0", ""),
        hook(config_map("upgraded", json!({})), "post-upgrade", "0", ""),
        hook(pod("farewell"), "pre-delete", "0", ""),
        hook(config_map("gone", json!({})), "post-delete", "0", ""),
        hook(pod("check"), "test", "0", ""),
    ]);
    let there = || app.kubectl("get configmap,pod -l !applyset.kubernetes.io/id -o name").stdout;
    let there = || {
        there()
            .replace("configmap/kube-root-ca.crt\n", "")
            .replace("configmap/", "")
            .replace('\n', " ")
    };

    let run = app.site.spawn("apply chart --name shop --yes");
    end_pod(&app, "migrate", "Failed");
    run.wait().exits(1).says("the hook failed");
    wait_until("the failed hook is gone", || there() == "tools ");

    let run = app.site.spawn("apply chart --name shop --yes");
    end_pod(&app, "migrate", "Succeeded");
    run.wait().succeeds();
    assert_eq!((there(), revisions(&app)), ("installed settings ".into(), "1:deployed".into()));
    app.run("plan chart --name shop --detailed-exitcode").succeeds();

    app.run("apply chart --name shop --yes --set mode=dark").succeeds();
    assert_eq!(there(), "installed settings upgraded ");

    let run = app.site.spawn("destroy chart --name shop --yes");
    wait_until("the delete hook runs", || app.has("pod/farewell"));
    assert_eq!(there(), "installed settings upgraded pod/farewell ");
    end_pod(&app, "farewell", "Succeeded");
    run.wait().succeeds();
    assert_eq!(there(), "gone installed upgraded pod/farewell ");
}

#[test]
fn a_delete_hook_that_leaves_the_chart_does_not_run() {
    let app = chart(&[hook(config_map("wipe", json!({})), "pre-delete", "0", "")]);
    app.run("apply chart --name shop --yes").succeeds();
    app.site.write("chart/templates/hooks.yaml", "");
    app.run("apply chart --name shop --yes").succeeds();
    assert!(!app.has("configmap/wipe"));
}

#[test]
fn two_releases_do_not_share_a_stack() {
    let app = chart(&[]);
    app.run("apply chart --name shop --stack one --yes").succeeds();
    for other in ["--name till", ""] {
        app.run(&format!("apply chart {other} --stack one --yes")).exits(1).says("would prune");
    }
    app.run("plan chart --name shop --stack one --detailed-exitcode").succeeds();
    app.run("state rename one one --folder chart").succeeds();
    app.run("apply chart --name till --stack one --yes").succeeds();
    assert_eq!(helm(&app, "list -q").stdout, "till\n");
}

#[test]
fn a_nested_chart_makes_its_namespace_and_runs_its_hooks_and_its_subcharts() {
    let mut app = chart(&[
        hook(config_map("installed", json!({})), "pre-install", "0", ""),
        hook(config_map("gone", json!({})), "post-delete", "0", ""),
    ]);
    app.namespace = app.cluster.new_name("fresh");
    app.site.write("chart/charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    let inner = hook(config_map("migrated", json!({})), "post-upgrade", "0", "");
    app.site.write("chart/charts/db/templates/hook.yaml", serde_yaml::to_string(&inner).unwrap());
    let declare = |mode: &str, creates: bool| {
        let params =
            json!({ "name": "shop", "create-namespace": creates, "values": { "mode": mode } });
        let connection = json!({ "namespace": app.namespace });
        let spec = json!({ "path": "chart", "params": params, "connection": connection });
        let stack = json!({ "resources": { "shop": { "kind": "stack", "spec": spec } } });
        app.site.write("saltern.yaml", stack.to_string());
    };
    let there = || {
        ["installed", "settings", "migrated", "gone"].map(|it| app.has(&format!("configmap/{it}")))
    };

    declare("live", false);
    app.run("apply --yes").exits(1).says("[NS]");
    declare("live", true);
    app.apply();
    assert_eq!(there(), [true, true, false, false]);
    app.is_settled();
    declare("dark", true);
    app.apply();
    assert_eq!(there(), [true, true, true, false]);
    assert_eq!(helm(&app, &format!("list -q -n {}", app.namespace)).stdout, "shop\n");

    // The release leaves its stack, which is an uninstall, and the namespace stays.
    app.site.write("saltern.yaml", "resources: {}");
    app.run("apply --yes --allow-empty").succeeds();
    assert_eq!(there(), [true, false, true, true]);
    assert_eq!(app.get(&format!("namespace/{}", app.namespace))["status"]["phase"], "Active");
}

#[test]
fn a_password_that_lookup_would_keep_is_never_changed_for_want_of_the_flag() {
    let app = chart(&[]);
    let secret = "{{- $old := lookup \"v1\" \"Secret\" .Release.Namespace \"login\" }}
apiVersion: v1
kind: Secret
metadata: { name: login }
data:
  password: {{ if $old }}{{ $old.data.password }}{{ else }}{{ randAlphaNum 12 | b64enc }}{{ end }}
  mode: {{ b64enc .Values.mode }}
";
    app.site.write("chart/templates/login.yaml", secret);
    let password = || app.get("secret/login")["data"]["password"].clone();
    helm(&app, "install shop chart");
    let first = password();
    let apply = |flags: &str| app.run(&format!("apply chart --name shop --yes {flags}"));
    apply("").exits(1).says("the Secret `login`").says("--allow-lookup");
    apply("--allow-lookup --set mode=dark").succeeds();
    apply("--set mode=dark").exits(1).says("--allow-lookup");
    assert_eq!(password(), first);

    // The stack's own random values stay the same with no `lookup`.
    app.run("destroy chart --name shop --yes").succeeds();
    apply("").succeeds();
    let own = password();
    apply("--set mode=dark").succeeds();
    assert_eq!(password(), own);
    app.run("destroy chart --name shpo --yes").exits(1).says("from there came `shop`");
}

#[test]
fn an_object_that_is_not_the_releases_is_taken_only_on_request() {
    let app = chart(&[]);
    app.kubectl("create configmap settings --from-literal=mode=precious");
    app.run("apply chart --name shop --yes").exits(1).says("not this release's");
    assert_eq!(app.get("configmap/settings")["data"]["mode"], "precious");
    app.run("apply chart --name shop --yes --take-over").succeeds();
    assert_eq!(app.get("configmap/settings")["data"]["mode"], "live");
}
