//! Objects as resources.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use saltern_manifests::Objects;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::OnRemoval;
use saltern_sdk::protocol::generator::Setting;

fn read(text: &str) -> (Objects, Expansion) {
    let mut objects = Objects::default();
    objects.add_text("f", text);
    let expansion = objects.take_expansion();
    (objects, expansion)
}

#[test]
fn objects_and_lists_become_resources() {
    let (objects, expansion) = read(
        "apiVersion: v1
kind: List
items:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web, namespace: shop, annotations: {saltern.io/prevent-destroy: 'true'}}
- apiVersion: v1
  kind: ConfigMapList
  items:
  - metadata: {name: a, namespace: ''}
  - metadata: {name: a, annotations: {saltern.io/context: east}}
---
{apiVersion: v1, kind: List, items: null}
---
{apiVersion: x.io/v1, kind: AllowList, metadata: {name: b, annotations: {saltern.io/cluster: c}}}
",
    );
    assert_eq!(expansion.problems, []);
    let row = |it: &Resource| {
        assert_eq!(it.lifecycle.on_removal, OnRemoval::Delete);
        format!("{} {} {} {}", it.origin, it.id, it.kind, it.lifecycle.prevent_destroy)
    };
    let expected = [
        "f:4 shop/deployment.apps/web apps/Deployment true",
        "f:10 configmap/a core/ConfigMap false",
        "f:11 configmap/a@east core/ConfigMap false",
        "f:15 allowlist.x.io/b@c x.io/AllowList false",
    ];
    assert_eq!(Vec::from_iter(expansion.resources.iter().map(row)), expected);
    let metadata = json!({"name": "a", "namespace": ""});
    let spec = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
    assert_eq!(expansion.resources[1].spec, spec);
    let found = objects.locate("shop/deployment.apps/web", "/metadata/namespace/below").unwrap();
    assert_eq!((found.line, found.column), (6, 25));
}

#[test]
fn a_hook_may_go_by_its_generate_name() {
    let metadata =
        json!({"generateName": "a-", "annotations": {"argocd.argoproj.io/hook": "Sync"}});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata});
    let resource = read(&job.to_string()).1.resources.remove(0);
    assert_eq!((resource.id.as_str(), resource.spec), ("job.batch/a-", job));
}

#[test]
fn every_mistake_is_reported_at_once() {
    let documents = [
        "{kind: A, metadata: {name: 12, namespace: no}}",
        "{apiVersion: a/b/c, metadata: {generateName: a-}}",
        "{apiVersion: v1, kind: A, metadata: {name: a}}",
        "a: b: c",
        "{apiVersion: v2, kind: A, metadata: {name: a}}",
        "[1]",
        "{apiVersion: v1, kind: A, metadata: {annotations: {saltern.io/prevent-destroy: 'yes'}}}",
        "{apiVersion: v1, kind: List, items: 1}",
    ];
    let problems = read(&documents.join("\n---\n")).1.problems;
    let row = |it: &Problem| format!("{}: {it}", it.origin.as_ref().unwrap());
    let expected = [
        "f:1: the object has no `apiVersion`",
        "f:1: `metadata.name` must be text",
        "f:1: `metadata.namespace` must be text",
        "f:3: `apiVersion` must be `GROUP/VERSION`, or `v1`",
        "f:3: the object has no `kind`",
        "f:3: the object has no `metadata.name`, and `generateName` cannot work: each run would \
         make another object",
        "f:7: bad YAML: mapping values are not allowed in this context",
        "f:9: `a/a` is declared twice, at f:5 and at f:9",
        "f:11: this is not a Kubernetes object: it is a list",
        "f:13: the object has no `metadata.name`",
        r#"f:13: `saltern.io/prevent-destroy` must be "true" or "false""#,
        "f:15: `items` must be a list",
    ];
    assert_eq!(Vec::from_iter(problems.iter().map(row)), expected);
}

#[test]
fn no_line_that_a_secret_is_on_gets_a_column() {
    let object = |kind| json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "a"}});
    let (secret, other) = (object("Secret"), object("Pod"));
    let column = |text: String, id| read(&text).0.locate(id, "/metadata").unwrap().column;
    assert_eq!(column(format!("{secret}\n---\n{other}"), "secret/a"), 0);
    assert_ne!(column(format!("{secret}\n---\n{other}"), "pod/a"), 0);
    assert_eq!(column(format!("{secret}{other}"), "pod/a"), 0);
    assert_eq!(column(format!("{other} {secret}"), "pod/a"), 0);
    assert_eq!(column(json!({"kind": "List", "items": [secret, other]}).to_string(), "pod/a"), 0);
    for value in ["@hunter2", "!!int hunter2", "*hunter2", "\"hunter2"] {
        let mistake =
            |kind| read(&format!("data:\n  a: {value}\nkind: {kind}")).1.problems.remove(0);
        assert!(!mistake("Secret").message.contains(['@', '2']));
        assert_eq!(mistake("Secret").origin.unwrap().column, 0);
        assert_ne!(mistake("ConfigMap").origin.unwrap().column, 0);
    }
}

#[test]
fn what_is_only_printed_needs_no_name_of_its_own() {
    let named = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n---\n";
    let nameless = "apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}\n---\n";
    let mut objects = Objects::new(&Setting { renders_only: true, ..Setting::default() });
    objects.add_text("f", &[named, named, nameless, nameless, "kind: Pod"].concat());
    let expansion = objects.take_expansion();
    let ids: Vec<_> = expansion.resources.iter().map(|it| it.id.as_str()).collect();
    assert_eq!(ids, ["pod/a", "pod/a#1", "pod/#2", "pod/#3"]);
    assert_eq!(expansion.problems.len(), 1);
}
