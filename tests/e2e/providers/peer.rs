//! Beside the real OpenTofu, with the real providers.

use std::collections::BTreeMap;

use super::*;
use crate::support::repository;

const NAMESPACED: &str = "configmap,secret,service,serviceaccount,deployment,statefulset,daemonset,job,\
    cronjob,hpa,pdb,ingress,networkpolicy,role,rolebinding,pvc,resourcequota,limitrange";
const SHARED: &str =
    "namespace,ingressclass,clusterrole,clusterrolebinding,storageclass,pv,priorityclass";

/// A copy of the module, with a name of its own.
fn peer() -> (Module, String) {
    let module = Module::new(Site::copy_of("tests/terraform/peer"));
    let name = module.cluster.new_name("peer") + "x";
    module.site.write("terraform.tfvars", format!("name = \"{name}\"\n"));
    (module, name)
}

fn tofu(module: &Module, arguments: &str) -> Ran {
    let program = tool("tofu");
    let mirror = program.with_file_name("../plugins");
    let config =
        format!("provider_installation {{\n filesystem_mirror {{ path = {mirror:?} }}\n}}\n");
    module.site.write("../tofurc", config);
    let mut command = module.site.program(program.to_str().unwrap());
    command.args(arguments.split_whitespace()).env("HOME", module.site.root());
    command.env("TF_CLI_CONFIG_FILE", module.site.root().join("tofurc"));
    command.env("TF_VAR_cluster_file", module.cluster.kubeconfig());
    module.site.start(&mut command).wait().succeeds()
}

/// By kind and name, with the module's name masked.
fn objects(module: &Module, name: &str) -> BTreeMap<String, Value> {
    let lists = [
        format!("-n {name} get {NAMESPACED}"),
        format!("-n {name}-shop get configmap/shop service/shop namespace/{name}-shop"),
        format!("get {SHARED} {name}"),
    ];
    let mut all = BTreeMap::new();
    for list in lists {
        let text = module.kubectl(&format!("{list} -o json --show-managed-fields")).stdout;
        let list: Value = serde_json::from_str(&text.replace(name, "NAME")).unwrap();
        let key =
            |it: &Value| format!("{}/{}", it["kind"], it["metadata"]["name"]).replace('"', "");
        all.extend(list["items"].as_array().unwrap().iter().map(|it| (key(it), it.clone())));
    }
    all
}

/// Without Saltern's marks, and without what the server chooses anew for each object.
fn comparable(value: &Value) -> Value {
    let chosen =
        ["uid", "resourceVersion", "creationTimestamp", "managedFields", "generation", "status"];
    let is_kept = |key: &str| {
        !chosen.contains(&key)
            && !["saltern.io/", "applyset.", "clusterIP", "deployment.kubernetes.io/"]
                .iter()
                .any(|it| key.starts_with(it))
            && !key.ends_with("controller-uid")
    };
    match value {
        Value::Object(members) => {
            let kept = members
                .iter()
                .filter(|it| is_kept(it.0))
                .map(|(key, it)| (key.clone(), comparable(it)));
            let is_empty_map = |(key, it): &(String, Value)| {
                matches!(&**key, "labels" | "annotations")
                    && it.as_object().is_some_and(|it| it.is_empty())
            };
            kept.filter(|it| !is_empty_map(it)).collect()
        }
        Value::Array(items) => items.iter().map(comparable).collect(),
        _ => value.clone(),
    }
}

#[test]
fn the_objects_are_those_of_opentofu_whose_state_is_taken_over_without_a_write() {
    let ((theirs, their_name), (ours, our_name)) = (peer(), peer());
    tofu(&theirs, "init");
    tofu(&theirs, "apply -auto-approve");
    ours.apply().never_says("plover-4411").never_says("PLOVER-4411");
    ours.is_settled();
    let (made, mine) = (objects(&theirs, &their_name), objects(&ours, &our_name));
    assert_eq!(Vec::from_iter(made.keys()), Vec::from_iter(mine.keys()));
    assert!(made.len() > 27, "{:?}", made.keys());
    let unlike = made
        .iter()
        .map(|(key, it)| (comparable(it), comparable(&mine[key])))
        .filter(|(a, b)| a != b);
    let unlike = String::from_iter(unlike.map(|(theirs, ours)| format!("\n{theirs}\n{ours}\n")));
    assert!(unlike.is_empty(), "{unlike}");
    let read = tofu(&theirs, "output -json read").stdout.replace(&their_name, &our_name);
    assert_eq!(ours.output("read"), serde_json::from_str::<Value>(&read).unwrap());

    let state = theirs.site.read("terraform.tfstate");
    theirs.is_settled();
    assert_eq!(counts(&theirs.run("apply -auto-approve -o json").succeeds()), [0; 4]);
    let by = |all: &BTreeMap<String, Value>, manager: &str| {
        let has = |it: &Value| it["metadata"]["managedFields"].to_string().contains(manager);
        Vec::from_iter(all.iter().filter(|it| has(it.1)).map(|it| it.0.clone())).join(" ")
    };
    assert_eq!(by(&objects(&theirs, &their_name), r#""saltern""#), "");
    assert_eq!(theirs.site.read("terraform.tfstate"), state);

    // A field that its former manager held on to would stay.
    let holders = "ConfigMap/free ConfigMap/settings ConfigMap/shop Deployment/web Namespace/NAME Secret/login";
    assert_eq!(by(&made, "extra"), holders);
    let changed = theirs.run("apply -auto-approve -var extra=false").succeeds();
    changed.says(r#"data.extra: "spare""#).never_says("PLOVER-4411");
    let after = objects(&theirs, &their_name);
    assert_eq!(
        Vec::from_iter(after.values().filter(|it| it.to_string().contains("extra"))),
        [&Value::Null; 0]
    );
    assert_eq!(theirs.releases(&their_name), "shop:2");
    theirs.run("plan -detailed-exitcode -var extra=false").succeeds();

    theirs.run("destroy -auto-approve").succeeds();
    assert_eq!(theirs.get("default", &format!("{SHARED} {their_name}")), Value::Null);
    assert_eq!(
        theirs.get(&format!("{their_name}-shop"), "configmap/shop service/shop"),
        Value::Null
    );
    assert_eq!(theirs.releases(&their_name), "");
}

#[test]
fn the_table_of_blocks_is_what_the_provider_and_the_api_describe() {
    let (module, _) = peer();
    tofu(&module, "init");
    module.site.write("schema.json", tofu(&module, "providers schema -json").stdout);
    module.site.write("api.json", module.kubectl("get --raw /openapi/v2").stdout);
    let (script, table) =
        ("scripts/kubernetes_blocks.py", "plugins/terraform/src/providers/kubernetes/blocks.txt");
    let (script, table) = (repository(script), repository(table));
    module.site.sh(&format!("{script:?} schema.json api.json | diff {table:?} -")).succeeds();
}
