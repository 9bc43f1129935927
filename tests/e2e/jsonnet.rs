//! Jsonnet and qbec through the binary: detection, limits, and where an environment lands.

use serde_json::{Value, json};

use crate::support::Site;
use crate::support::cluster::Cluster;

fn config_map(name: &str, data: &str) -> String {
    format!("{{ apiVersion: 'v1', kind: 'ConfigMap', metadata: {{ name: {name} }}, data: {data} }}")
}

fn write_app(site: &Site, folder: &str, spec: Value) {
    let metadata = json!({ "name": "shop" });
    let app = json!({ "apiVersion": "qbec.io/v1alpha1", "kind": "App", "metadata": metadata, "spec": spec });
    site.write(format!("{folder}/qbec.yaml"), app.to_string());
}

#[track_caller]
fn rendered_names(site: &Site, arguments: &str) -> Value {
    let objects = site.run(&format!("render -o json {arguments}")).succeeds().json();
    objects.as_array().unwrap().iter().map(|it| it["metadata"]["name"].clone()).collect()
}

#[test]
fn a_jsonnet_file_makes_a_plain_folder_jsonnet_and_no_other() {
    let site = Site::new("");
    site.write("app/a.yaml", config_map("plain", "{}"));
    site.write("app/sub/b.jsonnet", config_map("std.extVar('name')", "{}"));
    site.sh("ln -s . app/sub/.loop").succeeds();
    assert_eq!(rendered_names(&site, "app"), json!(["plain"]));
    assert_eq!(rendered_names(&site, "app --recursive --ext-str name=b"), json!(["plain", "b"]));

    site.write("app/c.jsonnet", config_map("'c'", "{}"));
    assert_eq!(rendered_names(&site, "app"), json!(["plain", "c"]));
    let stack = format!(
        "resources: {{ own: {{ kind: core/ConfigMap, spec: {} }} }}",
        config_map("own", "{}")
    );
    site.write("app/saltern.yaml", stack);
    assert_eq!(rendered_names(&site, "app"), json!(["own"]));
}

#[test]
fn an_app_expands_a_chart_of_its_source() {
    let site = Site::new("");
    write_app(&site, ".", json!({ "environments": { "dev": { "context": "test" } } }));
    site.write("charts/web/Chart.yaml", "apiVersion: v2\nname: web\nversion: 1.0.0\n");
    let name = r#""{{ .Release.Name }}-{{ .Release.Namespace }}-{{ .Values.size }}""#;
    site.write("charts/web/templates/a.yaml", config_map(name, "{}"));
    site.write(
        "components/web.jsonnet",
        "std.native('expandHelmTemplate')('../charts/web', { size: 2 }, {
           thisFile: std.thisFile, name: 'web', namespace: std.extVar('qbec.io/defaultNs') })",
    );
    assert_eq!(rendered_names(&site, "--namespace ns"), json!(["web-ns-2"]));
}

#[test]
fn endless_code_and_ways_out_of_the_source_end_in_an_error() {
    let site = Site::new("");
    site.write("../outside", "'private'");
    site.sh("ln -s ../outside link").succeeds();
    let absolute = format!("importbin '{}'", site.root().join("outside").display());
    let bomb = "std.foldl(function(x, _) std.repeat([x], 100), std.range(1, 20), 0)";
    for (code, words) in [
        ("import '../outside'", "leads out of the source"),
        ("importstr 'link'", "leads out of the source"),
        (&absolute, "leads out of the source"),
        ("import 'main.jsonnet'", "nests more than 100 levels"),
        ("local f(n) = 1 + f(n); f(0)", "nest too deep"),
        ("local f(n) = f(n) tailstrict; f(0)", "`tailstrict` calls"),
        ("std.range(0, 1e9)", "std.range would make more than"),
        (bomb, "more than 2000000 values"),
        (&"{a:".repeat(100_000), "nests more than 500"),
    ] {
        site.write("main.jsonnet", config_map("'a'", code));
        site.run("render").exits(1).says(words).says("main.jsonnet").never_says("private");
    }
    // Just inside the limit, the parser must still fit in the guest's stack.
    for (open, close) in [("{ a: ", "}.a"), ("local a = 1; ", ""), ("std.id(", ")"), ("{ a: ", "}")]
    {
        let levels = if close == "}.a" { 240 } else { 490 };
        let deep = [open.repeat(levels), "1".into(), close.repeat(levels)].concat();
        site.write("main.jsonnet", format!("local unused = {deep}; {}", config_map("'a'", "{}")));
        assert_eq!(rendered_names(&site, ""), json!(["a"]));
    }
}

#[test]
fn each_environment_is_a_stack_in_the_cluster_and_namespace_that_it_names() {
    let (near, far) = (Cluster::shared(), Cluster::second());
    let [dev, forced] = [(); 2].map(|()| near.new_namespace());
    let prod = far.new_namespace();
    let site = Site::new("");
    let mut kubeconfig = near.kubeconfig_for(&near.new_admin().token, "default");
    site.set_kubeconfig(&kubeconfig);
    let environments = json!({
        "dev": { "context": "test", "defaultNamespace": dev },
        "prod": { "server": format!("{}/", far.url), "defaultNamespace": prod },
        "lab": { "server": far.url, "defaultNamespace": prod },
    });
    write_app(&site, "app", json!({ "environments": environments }));
    let data = "{ namespace: std.extVar('qbec.io/defaultNs') }";
    site.write("app/components/a.jsonnet", config_map("std.extVar('qbec.io/env')", data));
    let found = |cluster: &Cluster, namespace: &str| {
        let query = "-l qbec.io/application=shop -o jsonpath={..name}/{..data.namespace}";
        cluster.kubectl(&format!("-n {namespace} get configmaps {query}")).succeeds().stdout
    };

    // Neither the current context nor the config's default may stand in for the server.
    site.configure("context: test");
    site.run("apply app --env prod --yes").exits(1).says("the kubeconfig has no context for");
    let other = far.kubeconfig_for(&far.new_admin().token, "default").to_string();
    let other: Value = serde_json::from_str(&other.replace("\"test\"", "\"far\"")).unwrap();
    for list in ["clusters", "users", "contexts"] {
        kubeconfig[list].as_array_mut().unwrap().push(other[list][0].clone());
    }
    site.set_kubeconfig(&kubeconfig);
    site.run("apply app --env prod --yes").succeeds();
    site.run("apply app --env dev --yes").succeeds().never_says("rename");
    site.run("apply app --env dev --stack shop.prod --yes")
        .exits(1)
        .says("`shop.prod`, which `shop.dev` would prune");
    site.run("plan app --env prod --detailed-exitcode").succeeds();
    assert_eq!(
        [found(near, &dev), found(far, &prod)],
        [format!("dev/{dev}"), format!("prod/{prod}")]
    );

    // The operator's choice wins, but does not move what was applied.
    site.run("apply app --env prod --context test --yes")
        .exits(1)
        .says("`shop.prod` was applied to `far`");
    site.run(&format!("apply app --env lab --context test -n {forced} --yes")).succeeds();
    assert_eq!(found(near, &forced), format!("lab/{forced}"));
    site.run("destroy app --env lab --context test --yes").succeeds();
    site.run("destroy app --env prod --yes").succeeds();
    assert_eq!([found(near, &forced), found(far, &prod)], ["/", "/"]);
    assert_eq!(found(near, &dev), format!("dev/{dev}"));

    // So does an outer stack's.
    let connection = json!({ "server": near.url, "namespace": forced });
    let spec = json!({ "path": "app", "params": { "env": "lab" }, "connection": connection });
    site.write(
        "saltern.yaml",
        json!({ "resources": { "lab": { "kind": "stack", "spec": spec } } }).to_string(),
    );
    site.run("apply --yes").succeeds();
    assert_eq!(found(near, &forced), format!("lab/{forced}"));
}
