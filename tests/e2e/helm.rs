//! Helm charts, beside the real `helm`. The recorded cases are in `tests/render`.

use serde_json::{Value, json};

use crate::support::Site;
use crate::support::cluster::{Cluster, tool};

const CHART: &str = "apiVersion: v2\nname: c\nversion: 1.0.0\n";

fn chart() -> Site {
    let site = Site::new("");
    site.write("Chart.yaml", CHART);
    site
}

/// A ConfigMap with one key, `text`.
fn config_map(name: &str, text: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}}}\ndata:\n  text: {text}\n")
}

fn helm(arguments: &str) -> String {
    format!("HOME=$PWD/.. '{}' {arguments}", tool("helm").display())
}

fn text_of(objects: &Value, name: &str) -> String {
    let object = objects.as_array().unwrap().iter().find(|it| it["metadata"]["name"] == name);
    object.unwrap()["data"]["text"].as_str().unwrap().into()
}

#[test]
fn expressions_give_what_helm_gives() {
    let site = chart();
    site.write("values.yaml", include_str!("helm/values.yaml"));
    let expressions = include_str!("helm/expressions.txt").lines().enumerate();
    for (index, expression) in expressions.clone() {
        let text = format!("{{{{ tpl {} . | toJson }}}}", json!(expression));
        let object = json!({"apiVersion": "v1", "kind": "X", "metadata": {"name": index.to_string()}, "data": {"text": 0}});
        site.write(
            format!("templates/{index}.yaml"),
            object.to_string().replace(":0}", &format!(": {text} }}")),
        );
    }
    let real = site.sh(&helm("template r .")).succeeds().stdout;
    let real = real.lines().filter(|line| line.starts_with('{'));
    let real: Value = real.map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    let ours = site.run("render --name r -o json").succeeds().json();
    for (index, expression) in expressions {
        let name = index.to_string();
        assert_eq!(text_of(&ours, &name), text_of(&real, &name), "{expression}");
    }
}

#[test]
fn what_helm_refuses_is_refused_with_its_line() {
    let site = chart();
    site.write("values.yaml", include_str!("helm/values.yaml"));
    for expression in include_str!("helm/refusals.txt").lines() {
        site.write("templates/a.yaml", format!("# one\n# {expression}\n"));
        site.sh(&helm("template r .")).exits(1);
        site.run("render").exits(1).says("templates/a.yaml:2");
    }
    site.write("templates/_b.tpl", "\n\n{{ define \"b\" }}{{ .Values.no.more }}{{ end }}");
    site.write("templates/a.yaml", "{{ include \"b\" . }}");
    site.run("render")
        .exits(1)
        .says("templates/_b.tpl:3")
        .says("`.Values.no` is nil")
        .says("called from templates/a.yaml:1");
    site.write("templates/a.yaml", "{{/*\n\n*/ -}}\na: 1\nb: {{ \"swordfish: x\" }}\n");
    site.run("render").exits(1).says("templates/a.yaml:5").never_says("swordfish");
    site.run("render --env prod").exits(1).says("no parameter `env`");
}

#[test]
fn what_is_endless_or_leaves_the_source_is_refused() {
    let site = chart();
    for (template, cause) in [
        (r#"{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}"#, "is it endless?"),
        (
            r#"{{ define "a" }}{{ range 1 }}{{ template "a" }}{{ end }}{{ end }}{{ template "a" }}"#,
            "is it endless?",
        ),
        (r#"{{ tpl "{{ tpl . . }}" "{{ tpl . . }}" }}"#, "is it endless?"),
        ("{{ range 9000000000000 }}{{ end }}", "20 million steps"),
        (r#"{{ $a := "a" }}{{ range 99 }}{{ $a = print $a $a }}{{ end }}"#, "64 MiB"),
        (
            "{{ $a := 1 }}{{ range 99 }}{{ $a = list $a $a }}{{ end }}{{ deepCopy $a }}",
            "2 million items",
        ),
        (r#"{{ set .Values "a" .Values | toYaml }}"#, "holds itself"),
        (&format!("{{{{ {} }}}}", "(".repeat(9999)), "nests more than"),
    ] {
        site.write("templates/a.yaml", template);
        site.run("render").exits(1).says("templates/a.yaml:1").says(cause);
    }
    site.write("templates/a.yaml", config_map("a", "'{{ .Files.Get \"../outside.yaml\" }}'"));
    site.write("../outside.yaml", "word: swordfish");
    assert_eq!(text_of(&site.run("render -o json").succeeds().json(), "a"), "");
    site.sh("ln -s ../outside.yaml values.yaml").succeeds();
    site.run("render").exits(1).says("values.yaml").never_says("swordfish");
    site.sh("rm values.yaml; mkdir charts ../big; truncate -s 6M ../big/zeros; tar -czf charts/big.tgz -C .. big").succeeds();
    site.run("render").exits(1).says("larger than 5 MiB");
    site.sh("rm -r charts").succeeds();
    site.write(
        "Chart.yaml",
        format!("{CHART}dependencies: [{{name: d, repository: 'file://../d'}}]"),
    );
    site.write("../d/Chart.yaml", CHART.replace("name: c", "name: d"));
    site.run("render").exits(1).says("the dependency `d`");
}

#[test]
fn certificates_and_passwords_are_valid() {
    let site = chart();
    let lines = [
        r#"{{ $made := genCA "authority" 30 -}}"#.into(),
        "{{ $ca := buildCustomCert (b64enc $made.Cert) (b64enc $made.Key) -}}".into(),
        r#"{{ $leaf := genSignedCert "web" (list "10.0.0.1") (list "web.test") 9 $ca -}}"#.into(),
        config_map("ca", "{{ quote $ca.Cert }}\n---"),
        config_map("leaf", "{{ quote $leaf.Cert }}\n---"),
        config_map("key", "{{ quote $leaf.Key }}\n---"),
        config_map("curve", "{{ genPrivateKey \"ed25519\" | quote }}\n---"),
        config_map("hash", "{{ bcrypt \"word\" }}"),
    ];
    site.write("templates/a.yaml", lines.concat());
    let objects = site.run("render -o json").succeeds().json();
    for name in ["ca", "leaf", "key", "curve", "hash"] {
        site.write(format!("../{name}"), text_of(&objects, name));
    }
    site.sh(r#"cd ..
        openssl verify -x509_strict -CAfile ca -purpose sslserver -verify_hostname web.test -verify_ip 10.0.0.1 leaf
        openssl rsa -check -noout -in key
        openssl pkey -noout -in curve
        [ "$(openssl x509 -pubkey -noout -in leaf)" = "$(openssl pkey -pubout -in key)" ]
        perl -e 'exit(crypt("word", $ARGV[0]) ne $ARGV[0])' "$(cat hash)""#)
        .succeeds()
        .says("RSA key ok");
}

#[test]
fn a_chart_sees_its_cluster_and_settles() {
    let cluster = Cluster::shared();
    let namespace = cluster.new_namespace();
    let kubectl =
        |arguments: &str| cluster.kubectl(&format!("-n {namespace} {arguments}")).succeeds().stdout;
    let text = |name: &str| kubectl(&format!("get configmap {name} -o jsonpath={{.data.text}}"));
    kubectl("create secret generic old --from-literal=word=swordfish");
    let site = chart();
    site.write("../kubeconfig", std::fs::read(cluster.kubeconfig()).unwrap());
    let abilities = r#"{{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }} {{ .Capabilities.APIVersions.Has "apps/v1beta1" }}"#;
    site.write("templates/abilities.yaml", config_map("abilities", abilities));
    site.write(
        "templates/random.yaml",
        config_map("random", "x{{ randAlpha 20 }}{{ now | unixEpoch }}"),
    );
    let found =
        r#"x{{ dig "data" "word" "" (lookup "v1" "Secret" .Release.Namespace "old") | b64dec }}"#;
    site.write("templates/found.yaml", config_map("found", found));

    site.run(&format!("apply --yes -n {namespace}")).succeeds();
    let version = cluster.kubectl("get --raw /version").succeeds().json()["gitVersion"].clone();
    let version = version.as_str().unwrap().split(['-', '+']).next().unwrap();
    assert_eq!(text("abilities"), format!("{version} true false"));
    assert_eq!(text("found"), "x");
    site.run(&format!("plan --detailed-exitcode -n {namespace}")).succeeds();

    let random = text("random");
    site.run(&format!("plan --allow-lookup --detailed-exitcode -n {namespace}"))
        .exits(2)
        .never_says("swordfish");
    site.run(&format!("apply --yes --allow-lookup --kube-version 1.20.1 -n {namespace}"))
        .succeeds()
        .never_says("swordfish");
    assert_eq!(
        [text("found"), text("abilities"), text("random")],
        ["xswordfish", "v1.20.1 true false", &random]
    );
}
