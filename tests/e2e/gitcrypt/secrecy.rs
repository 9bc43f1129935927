//! What is made from a decrypted file reaches its target, and nothing else.

use insta::assert_snapshot;

use super::*;
use crate::support::cluster::Cluster;

const ATTRIBUTES: &str = "*secret* filter=git-crypt\nvault/** filter=git-crypt\n";

#[test]
fn objects_reach_the_cluster_and_plans_show_only_their_paths() {
    let (repository, cluster) = (Repository::new(ATTRIBUTES), Cluster::shared());
    let (site, namespace) = (&repository.site, cluster.new_namespace());
    site.set_kubeconfig(&cluster.kubeconfig_for(&cluster.new_admin().token, &namespace));
    let declare = |value: &str, label: &str| {
        let labels = format!("\n  labels: {{ app: database, tier: {label} }}\ndata:");
        site.write("secret.yaml", config_map("database", value).replace("\ndata:", &labels));
        repository.lock();
    };
    site.write("public.yaml", config_map("public", "one"));
    declare("canary-1", "back");
    assert_snapshot!(repository.discreetly("render").succeeds().stdout, @r#"
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: public
    data:
      value: one
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata:
      name: database
      labels: "(sensitive)"
    data: "(sensitive)"
    "#);
    repository.discreetly("plan -o json").succeeds().says(r#""name": "database""#);
    repository.discreetly("apply --yes").succeeds().says("2 created");
    let live = || cluster.kubectl(&format!("-n {namespace} get configmap database -o json")).json();
    assert_eq!(live()["data"]["value"], "canary-1");
    repository.discreetly("plan --detailed-exitcode").succeeds();

    repository.unlock();
    site.write("public.yaml", config_map("public", "two"));
    declare("canary-2", "back");
    let plan = repository.discreetly("plan --out ../home/saved").succeeds();
    plan.says(r#"data.value: "one" -> "two""#).says("data.value: (sensitive, changed)");
    site.write(
        "../deny.rego",
        "package main\ndeny contains input.data.value if startswith(input.data.value, `can`)",
    );
    repository.discreetly("apply --yes --policy ../deny.rego").exits(3).says("(sensitive)");
    repository.discreetly("apply ../home/saved").succeeds();
    assert_eq!(live()["data"]["value"], "canary-2");
    for command in ["show", "state export", "history -o json", "status", "graph", "get configmap"] {
        repository.discreetly(command).succeeds();
    }

    repository.unlock();
    declare("canary-2", "'canary in a mine'");
    let refused = repository.discreetly("apply --yes").exits(1);
    refused
        .says(r#"ConfigMap "database" is invalid: metadata.labels: Invalid value: "(sensitive)""#);

    site.configure("");
    repository.run("apply --yes").exits(1).says("`secret.yaml`: git-crypt has locked it");
    assert_eq!(live()["data"]["value"], "canary-2");
    repository.run("destroy --yes").succeeds().says("2 deleted").never_says(CANARY);
    repository.has_kept_no_plaintext();
}

#[test]
fn late_specs_outputs_and_nested_stacks_are_sensitive_too() {
    let repository = Repository::new(ATTRIBUTES);
    let site = &repository.site;
    site.write(
        "vault/saltern.yaml",
        r#"
vars: { password: canary-1 }
resources:
  first: { kind: file.managed, spec: { name: ../../first, contents: "${{ vars.password }}" } }
  late:
    kind: file.managed
    spec: { name: ../../late, contents: "canary-${{ resources.first.outputs.size }}" }
  inner: { kind: stack, spec: { path: ../inner, params: { word: canary-3 } } }
outputs: { password: "${{ vars.password }}" }
"#,
    );
    site.write("inner/saltern.yaml", r#"
vars: { word: none }
resources:
  echo: { kind: cmd.run, spec: { name: "echo ${{ vars.word }} | tee ../../inner", creates: ../../inner } }
"#);
    repository.lock();
    for command in ["render", "plan", "apply --yes -o json", "show", "output", "state export"] {
        repository.discreetly(&format!("{command} vault")).succeeds();
    }
    let written = ["first", "late", "inner"].map(|name| site.read(format!("../{name}")));
    assert_eq!(written, ["canary-1\n", "canary-9\n", "canary-3\n"]);
    repository.run("output vault --show-secrets").succeeds().says("canary-1");
    repository.has_kept_no_plaintext();
}

#[test]
fn errors_quote_no_decrypted_file() {
    let repository = Repository::new(ATTRIBUTES);
    let resource =
        |spec| format!("resources:\n  a: {{ kind: file.managed, spec: {{ name: a, {spec} }} }}\n");
    for (file, text, words) in [
        ("saltern.yaml", resource("contents: canary, content: x"), "did you mean `contents`?"),
        ("saltern.yaml", resource("mode: canary"), "saltern.yaml:2"),
        ("saltern.yaml", resource("contents: '${{ canary }}'"), "saltern.yaml:2"),
        ("a.yaml", config_map("a", "*canary"), "a.yaml:6"),
        ("a.yaml", config_map("a", "!!int canary"), "a.yaml:6"),
        ("a.yaml", config_map("a", "[canary, }"), "a.yaml:6"),
    ] {
        repository.sh("rm -rf vault");
        repository.site.write(format!("vault/{file}"), text);
        repository.discreetly("check vault").exits(1).says(words);
        repository.discreetly(&format!("check -o json -f vault/{file}")).exits(1);
    }
}

#[test]
fn a_copied_file_is_decrypted_or_refused() {
    let repository = Repository::new(ATTRIBUTES);
    let site = &repository.site;
    site.write(
        "saltern.yaml",
        "resources: { copy: { kind: file.managed, spec: { name: ../copy, source: vault/db } } }",
    );
    site.write("vault/db", "password canary-1\n");
    repository.discreetly("plan").succeeds().says("contents: (sensitive)");
    repository.lock();
    site.configure("");
    repository.run("apply --yes").exits(1).says("`vault/db`: git-crypt has locked it");
    assert!(!site.exists("../copy"));
    repository.discreetly("apply --yes").succeeds();
    assert_eq!(site.read("../copy"), "password canary-1\n");
    repository.discreetly("plan --detailed-exitcode").succeeds();
    repository.run("state show copy --show-secrets -o json").succeeds().says(r#""size": 18"#);
    site.write("../copy", "password canary-0\n");
    repository.discreetly("plan").succeeds().says("contents: (sensitive, changed)");
    repository.has_kept_no_plaintext();
}
#[test]
fn a_chart_with_encrypted_values_is_sensitive_whole_and_fails_discreetly() {
    let repository = Repository::new(ATTRIBUTES);
    let site = &repository.site;
    site.write("vault/values.yaml", "password: canary-1\n");
    site.write("chart/Chart.yaml", "{ apiVersion: v2, name: app, version: 1.0.0 }");
    site.write("chart/templates/a.yaml", config_map("a", "{{ .Values.password }}"));
    repository.lock();
    let render = "render chart -o json --values vault/values.yaml";
    assert_eq!(values(repository.discreetly(render)), "a=(sensitive)");
    assert_eq!(values(repository.run(&format!("{render} --show-secrets"))), "a=canary-1");
    let fail =
        r#"{{ $it := .Values.password }}{{ fail (cat "bad password" $it "or" (b64enc $it)) }}"#;
    site.write("chart/templates/a.yaml", fail);
    repository.discreetly(render).exits(1).says("bad password (sensitive) or (sensitive)");
}

#[test]
fn values_from_another_checkout_are_as_sensitive_as_the_stacks_own() {
    let repository = Repository::new(ATTRIBUTES);
    let site = &repository.site;
    site.write("secret-values.yaml", "word: canary-1\n");
    site.write("../chart/Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n");
    site.write("../chart/templates/map.yaml", config_map("word", "{{ .Values.word }}"));
    let rendered = repository.discreetly("render ../chart --values secret-values.yaml");
    rendered.succeeds().says("(sensitive)").never_says("canary");
    site.run("render --secret gitcrypt=a --secret gitcrypt=b").exits(64).says("given twice");
    site.run("render https://git.example.test/shop.git#main").exits(1).says("`?ref=`");
}
