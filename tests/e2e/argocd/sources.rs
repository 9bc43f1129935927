//! What a source yields: folders, charts, kustomizations, qbec, and encrypted files.

use serde_json::json;

use super::{CANARY, Rig, note, object};

const CHART: &str = "{ apiVersion: v2, name: chart, version: 1.2.0 }";
const TEMPLATE: &str = "
apiVersion: v1
kind: ConfigMap
metadata: { name: {{ .Release.Name }} }
data: { note: '{{ .Values.a }},{{ .Values.b }},{{ .Values.c }},{{ .Values.d }}' }
";

fn write_chart(rig: &Rig, folder: &str) {
    rig.write(format!("{folder}/Chart.yaml"), CHART);
    rig.write(format!("{folder}/values.yaml"), "{ a: chart, b: chart, c: chart, d: chart }");
    rig.write(format!("{folder}/prod.yaml"), "{ b: file, c: file, d: file }");
    rig.write(format!("{folder}/templates/note.yaml"), TEMPLATE);
}

#[test]
fn each_kind_of_folder_is_detected_and_takes_its_options() {
    let rig = Rig::new();
    rig.put("repo/plain/top.yaml", &[note("plain", "top")]);
    rig.put("repo/plain/below/unread.yaml", &[note("unread", "")]);
    rig.put("repo/deep/below/in.json", &[note("deep", "below")]);
    rig.put("repo/deep/below/out.yaml", &[note("excluded", "")]);
    rig.write("repo/lib/note.libsonnet", "function(it) { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'computed' }, data: { note: it } }");
    rig.write(
        "repo/deep/main.jsonnet",
        "function(n) (import 'note.libsonnet')(std.extVar('app') + (n + 1))",
    );
    write_chart(&rig, "repo/chart");
    rig.put("repo/base/note.yaml", &[note("base", "base")]);
    rig.write("repo/base/kustomization.yaml", "resources: [note.yaml]");
    rig.write("repo/overlay/kustomization.yaml", "{ resources: [../base], namePrefix: own- }");
    rig.write("repo/overlay/.argocd-source.yaml", "kustomize: { nameSuffix: -late }");
    rig.write("repo/qbec/qbec.yaml", "{ apiVersion: qbec.io/v1alpha1, kind: App, metadata: { name: demo },
        spec: { environments: { prod: { server: 'https://unused.invalid', defaultNamespace: other } } } }");
    rig.write("repo/qbec/components/note.jsonnet", "{ apiVersion: 'v1', kind: 'ConfigMap',
        metadata: { name: 'qbec', namespace: std.extVar('qbec.io/defaultNs') }, data: { note: std.extVar('qbec.io/env') } }");
    rig.commit();
    let with = |name, source| rig.application(name, json!({ "source": source }));
    let jsonnet = json!({
        "libs": ["lib"],
        "extVars": [{ "name": "app", "value": "$ARGOCD_APP_NAME" }],
        "tlas": [{ "name": "n", "value": "6", "code": true }],
    });
    let patch = json!({ "target": { "kind": "ConfigMap" }, "patch": "[{op: replace, path: /data/note, value: patched}]" });
    rig.declare(&[
        with("plain", json!({})),
        with("deep", json!({ "directory": { "recurse": true, "exclude": "*/out.{yaml,yml}", "jsonnet": jsonnet } })),
        with("chart", json!({ "helm": {
            "releaseName": "release", "valueFiles": ["prod.yaml"], "values": "{ c: text, d: text }",
            "parameters": [{ "name": "d", "value": "set,too" }],
        } })),
        with("overlay", json!({ "kustomize": { "namePrefix": "app-", "commonLabels": { "team": "a" }, "patches": [patch] } })),
        with("qbec", json!({ "plugin": { "name": "qbec", "env": [{ "name": "ENVIRONMENT", "value": "prod" }] } })),
    ]);
    rig.saltern("plan apps --detailed-exitcode")
        .exits(2)
        .says("plain/configmap/plain")
        .says("6 to create");
    assert_eq!(rig.notes(), "");
    rig.apply().succeeds();
    assert_eq!(
        rig.notes(),
        "app-base-late=patched computed=deep7 deep=below plain=top qbec=prod release=chart,file,text,set,too"
    );
    assert_eq!(rig.get("configmap/app-base-late")["metadata"]["labels"]["team"], "a");
    assert_eq!(rig.get("secrets"), serde_json::Value::Null, "a chart is only a template here");
    rig.is_settled();
}

#[test]
fn several_sources_join_a_chart_of_a_repository_to_values_from_git() {
    let rig = Rig::new();
    write_chart(&rig, "chart");
    rig.script("tar -czf served/chart-1.2.0.tgz chart");
    let entry = json!({ "name": "chart", "version": "1.2.0", "urls": ["chart-1.2.0.tgz"] });
    rig.write(
        "served/index.yaml",
        json!({ "apiVersion": "v1", "entries": { "chart": [entry] } }).to_string(),
    );
    rig.write("repo/values.yaml", "c: git");
    rig.put("repo/first/all.yaml", &[note("first", "1"), note("both", "1")]);
    rig.put("repo/second/all.yaml", &[note("both", "2")]);
    let (pinned, git) = (rig.commit(), rig.url("open/repo.git"));
    rig.put("repo/second/all.yaml", &[note("both", "too new")]);
    rig.commit();
    let helm = json!({ "valueFiles": ["prod.yaml", "$own/values.yaml"], "valuesObject": { "d": "object" } });
    let sources = json!([
        { "repoURL": rig.url("open"), "chart": "chart", "targetRevision": "1.*", "helm": helm },
        { "repoURL": git, "ref": "own" },
        { "repoURL": git, "path": "first", "targetRevision": "main" },
        { "repoURL": git, "path": "second", "targetRevision": pinned },
    ]);
    rig.declare(&[rig.application("web", json!({ "source": null, "sources": sources }))]);
    rig.apply().succeeds().says("`both` is given again later");
    assert_eq!(rig.notes(), "both=2 first=1 web=chart,file,git,object");
}

#[test]
fn an_encrypted_chart_is_read_with_the_key_and_its_secret_is_never_shown_or_kept() {
    let rig = Rig::new();
    rig.encrypt();
    rig.write("repo/vault/Chart.yaml", CHART);
    rig.write("repo/vault/values.yaml", format!("word: {CANARY}"));
    rig.put("repo/vault/templates/a.yaml", &[note("word", "{{ .Values.word }}")]);
    rig.commit();
    rig.declare(&[rig.application("vault", json!({}))]);
    rig.apply().exits(1).says("gitcrypt");
    for command in ["plan apps", "plan apps -o json", "apply apps --yes"] {
        rig.saltern(&format!("{command} --secret gitcrypt=../key")).succeeds().never_says(CANARY);
    }
    assert_eq!(rig.notes(), format!("word={CANARY}"));
    rig.sh(&format!("grep -rl {CANARY} ../home ../cache")).exits(1);
}

#[test]
fn a_mistake_in_an_application_is_named_with_its_place() {
    let rig = Rig::new();
    rig.put("repo/web/all.yaml", &[note("web", "1")]);
    rig.commit();
    let cases = [
        (json!({ "source": { "helm": { "valueFile": [] } } }), "did you mean `valueFiles`?"),
        (json!({ "sourceHydrator": {} }), "`spec.sourceHydrator` is not supported"),
        (
            json!({ "syncPolicy": { "syncOptions": ["Prune=confirm"] } }),
            "`Prune=confirm` is not supported",
        ),
        (json!({ "source": { "path": "../.." } }), "leads out of its repository"),
        (json!({ "source": { "path": "missing" } }), "missing"),
        (json!({ "source": { "targetRevision": "v9" } }), "no branch, tag or commit `v9`"),
        (json!({ "source": { "plugin": { "name": "sops" } } }), "the config has no tool `sops`"),
    ];
    for (changes, words) in cases {
        rig.declare(&[rig.application("web", changes)]);
        rig.apply().exits(1).says(words).says("all.yaml:");
    }
    assert_eq!(rig.notes(), "");
    let other = object("v1 Secret", "beside", json!({}));
    rig.declare(&[rig.application("web", json!({})), other]);
    let rendered = rig.saltern("render apps -o json").succeeds().json();
    assert_eq!([&rendered[0]["kind"], &rendered[1]["kind"]], ["Application", "Secret"]);
    let rendered = rig.saltern("render apps --generator argocd -o json").succeeds().json();
    assert_eq!(rendered, json!([note("web", "1")]));
}
