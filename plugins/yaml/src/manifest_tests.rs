use saltern_sdk::fake::FakeHost;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::{Document, ExpandRequest};

use crate::Yaml;

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

fn folder(paths: &[&str], recursive: bool) -> Result<Expansion> {
    let mut host = FakeHost::default();
    paths.iter().for_each(|path| host.put(path, config_map(&format!("'{path}'"))));
    host.expand_request(&mut Yaml::default(), ExpandRequest { recursive, ..Default::default() })
}

fn given(generator: &mut Yaml, files: &[(&str, &str)], params: Value) -> Expansion {
    let document =
        |(name, text): &(&str, &str)| Document { name: (*name).into(), text: (*text).into() };
    let documents = files.iter().map(document).collect();
    let request = ExpandRequest { documents, params: params.into(), ..Default::default() };
    FakeHost::default().expand_request(generator, request).unwrap()
}

fn files_of(expansion: &Expansion) -> Vec<&str> {
    assert_eq!(expansion.problems, []);
    expansion.resources.iter().map(|it| it.origin.file.as_str()).collect()
}

#[test]
fn a_plain_folder_gives_its_manifests_in_order() {
    let left_out = [".a.yaml", "a.yaml~", "a.yaml.bak", "#a.yaml", "README.md", ".git/a.yaml"];
    let paths = [&["z.json", "b.yml", "a.yaml", "m/n/o.yaml"], &left_out[..]].concat();
    let flat = folder(&paths, false).unwrap();
    assert_eq!(files_of(&flat), ["a.yaml", "b.yml", "z.json"]);
    assert!(flat.prunes_after_success);
    let deep = folder(&paths, true).unwrap();
    assert_eq!(files_of(&deep), ["a.yaml", "b.yml", "m/n/o.yaml", "z.json"]);
}

#[test]
fn folders_that_are_not_plain_manifests_are_refused() {
    let refusal = |paths: &[&str]| folder(paths, true).unwrap_err().message;
    for path in ["kustomization.yaml", "a/kustomization.yml", "Kustomization", "a/b/Chart.yaml"] {
        assert!(refusal(&["0.yaml", path]).starts_with(&format!("`{path}` makes its folder")));
    }
    assert!(refusal(&[&format!("{}a.yaml", "loop/".repeat(40))]).contains("more than 32 deep"));
    assert_eq!(files_of(&folder(&["a.yaml", "b/Chart.yaml"], false).unwrap()), ["a.yaml"]);
}

#[test]
fn a_stray_file_and_an_unused_variable_are_mistakes() {
    let mut host = FakeHost::default();
    host.put("a.yaml", config_map("a"));
    host.put("package.json", r#"{"name": "site"}"#);
    let problems = host.expand(&mut Yaml::default(), json!({"size": "1"})).unwrap().problems;
    assert_eq!(problems[0].origin.as_ref().unwrap().to_string(), "package.json:1");
    assert!(problems[0].message.starts_with("this is not a Kubernetes object"));
    assert_eq!(problems[1].message, "plain manifests have no variables, so `size` would go unused");
}

#[test]
fn given_files_may_mix_stacks_and_manifests() {
    let stack = "# apiVersion\nvars: {mode: on}\nresources:\n  \
        a: {kind: k, spec: {apiVersion: '${{ vars.mode }}'}, after: configmap/b}";
    let json =
        r#"{"data": {}, "kind": "ConfigMap", "apiVersion": "v1", "metadata": {"name": "c"}}"#;
    let files =
        [("s.yaml", stack), ("<stdin>", &config_map("b")), ("empty", "# no\n"), ("c.json", json)];
    let mut generator = Yaml::default();
    let expansion = given(&mut generator, &files, json!({"mode": "off"}));
    assert_eq!(files_of(&expansion), ["<stdin>", "c.json", "s.yaml"]);
    assert_eq!(expansion.resources[2].spec, json!({"apiVersion": "off"}));
    let place = |id, field| generator.locate(id, field).unwrap().to_string();
    assert_eq!(place("configmap/b", "/metadata/name"), "<stdin>:4");
    assert_eq!(place("a", "/apiVersion"), "s.yaml:4");
}

#[test]
fn a_given_file_with_a_mistake_is_judged_as_what_it_looks_like() {
    let message =
        |text| given(&mut Yaml::default(), &[("f", text)], json!({})).problems.remove(0).message;
    assert_eq!(message("resource: {}"), "a stack file has no key `resource`");
    assert_eq!(message("data: {}\nkind: A\nmetadata: {name: a}"), "the object has no `apiVersion`");
}
