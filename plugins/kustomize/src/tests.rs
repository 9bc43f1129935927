//! The parsers, and what the host is asked to download. `tests/e2e` compares whole builds with the
//! real Kustomize.

#[path = "../../../tests/mutation/mod.rs"]
mod mutation;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saltern_manifests::selector::parse_requirements;
use saltern_sdk::fake::FakeHost;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::calls::Download;

use crate::Kustomize;
use crate::node::Node;
use crate::remote::{self, Repository};
use crate::replace::path::{self, Steps};

#[test]
fn a_remote_base_splits_into_repository_folder_and_revision() {
    for (text, expected) in [
        ("github.com/org/repo/a/b?ref=v1", "https://github.com/org/repo a/b v1"),
        (
            "git::https://host/group/sub/repo.git/a?version=x%2Fy",
            "https://host/group/sub/repo.git a x/y",
        ),
        ("https://host/a/b/c//d?timeout=9&ref=main", "https://host/a/b/c d main"),
        ("ssh://git@github.com/org/repo", "git@github.com:org/repo  "),
        ("git@host:org/repo/a", "git@host:org/repo a "),
        ("https://host/org/project/_git/repo/a", "https://host/org/project/_git/repo a "),
        ("file:///srv/repo//a", "file:///srv/repo a "),
    ] {
        let Repository { url, folder, revision, .. } = Repository::parse(text).unwrap();
        assert_eq!([url, folder, revision.unwrap_or_default()].join(" "), expected);
    }
    for path in ["../base", "host.org/org/repo", "https://host/file"] {
        assert_eq!(Repository::parse(path), None);
    }
    assert_eq!(remote::printable("https://me:secret@host/a@b?token=x"), "https://host/a@b");
}

#[test]
fn a_url_that_is_no_file_is_tried_as_a_repository() {
    let mut host = FakeHost::default();
    host.put("kustomization.yaml", "resources: [https://host/org/repo/app]");
    host.serve(Download::Git { url: "https://host/org/repo".into(), revision: None }, "/commit");
    host.put("/commit/app/kustomization.yaml", "\nconfigMapGenerator: [{name: a}]");
    let resources = host.expand(&mut Kustomize, json!({})).unwrap().resources;
    assert_eq!(resources[0].origin.to_string(), "https://host/org/repo//app/kustomization.yaml:2");
}

#[test]
fn a_chart_that_is_not_here_comes_from_its_repository() {
    let mut host = FakeHost::default();
    host.put(
        "kustomization.yaml",
        "helmCharts: [{name: a, repo: https://host, version: 1.0.0}, {name: b, repo: oci://host/x/}]",
    );
    host.on_delegation(|call| {
        let data = ["chart", "repository", "version"].map(|key| call.params[key].clone());
        let metadata = json!({"name": call.params["chart"]});
        let object = json!({"apiVersion": "v1", "kind": "A", "metadata": metadata, "data": data});
        Ok(Expansion {
            resources: vec![Resource::new("a", "core/A", object)],
            ..Expansion::default()
        })
    });
    let resources = host.expand(&mut Kustomize, json!({})).unwrap().resources;
    assert_eq!(resources[0].spec["data"], json!(["a", "https://host", "1.0.0"]));
    assert_eq!(resources[1].spec["data"], json!(["oci://host/x/b", null, null]));
}

#[test]
fn a_build_with_a_damaged_file_gives_objects_or_a_placed_problem() {
    let kustomization = r#"resources: [pod]
configMapGenerator: [{name: c, envs: [env], literals: ['j={"a": [{"b": "c"}]}']}]
images: [{name: a, newTag: "2"}]
patches:
- {path: merge}
- {path: operations, target: {name: p.*, labelSelector: "a in (b, c),!d"}}
replacements:
- source: {kind: Pod, fieldPath: "spec.containers.[name=a].image", options: {delimiter: ":", index: 1}}
  targets:
  - {select: {kind: ConfigMap}, fieldPaths: [data.j.a.0.b]}
  - select: {kind: Pod}
    fieldPaths: ['metadata.labels.[x.y/z]', 'spec.containers.*.args.0', 'spec.a\.b']
    options: {create: true}
"#;
    let pod = |containers| {
        format!(
            "apiVersion: v1\nkind: Pod\nmetadata: {{name: p, labels: {{a: b}}}}\n\
             spec:\n  containers: [{containers}]\n"
        )
    };
    let operations = "- {op: add, path: /spec/containers/-, value: {name: c}}\n\
                      - {op: copy, from: /spec/containers/0/name, path: /metadata/labels/a~1b}\n";
    let files = [
        ("kustomization.yaml", kustomization),
        ("env", "# a\nA=b\n C=é\n"),
        ("pod", &pod("{name: a, image: 'a:1'}, {name: b}")),
        ("merge", &pod("{name: b, $patch: delete}")),
        ("operations", operations),
    ];
    let build = |damaged: &str, bytes: &[u8]| {
        let mut host = FakeHost::default();
        files.iter().for_each(|(path, text)| host.put(path, text));
        host.put(damaged, bytes);
        host.expand(&mut Kustomize, json!({}))
    };
    assert_eq!(build("unused", b"").unwrap().resources.len(), 2);
    for (damaged, sample) in files {
        mutation::of_bytes(&[sample], 300, |bytes| {
            assert!(build(damaged, bytes).err().is_none_or(|it| it.origin.is_some()));
        });
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_selector_and_its_opposite_never_agree(
        key in "[a-z][a-z./-]{0,5}",
        values in prop::collection::vec("[a-b]{1,2}", 1..3),
        label in prop::option::of("[a-b]{1,2}"),
        space in " {0,2}",
    ) {
        let is_met = |text: String| parse_requirements(&text).unwrap()[0].is_met(label.as_deref());
        let set = values.join(&format!("{space},"));
        let is_in = values.iter().any(|it| Some(it.as_str()) == label.as_deref());
        prop_assert_eq!(is_met(format!("{space}{key} in{space}({set}),other")), is_in);
        prop_assert_eq!(is_met(format!("{key} notin ({set}){space}")), !is_in);
        prop_assert_ne!(is_met(format!("{key}{space}=a")), is_met(format!("{key}!={space}a")));
        prop_assert_ne!(is_met(format!("!{space}{key}")), is_met(key));
    }

    #[test]
    fn a_path_finds_what_it_created(keys in prop::collection::vec("[a-zé]{1,3}(\\.[a-z/]{1,3})?", 1..5)) {
        let bracketed = |key: &String| if key.contains('.') { format!("[{key}]") } else { key.clone() };
        let escaped = keys.iter().map(|it| it.replace('.', "\\.")).collect::<Vec<_>>().join(".");
        prop_assert_eq!(&path::split(&escaped), &keys);
        prop_assert_eq!(&path::split(&keys.iter().map(bracketed).collect::<Vec<_>>().join(".")), &keys);
        let (steps, mut node, value) = (Steps::new(keys).unwrap(), Node::empty_map(), Node::string("x"));
        prop_assert!(steps.visit(&mut node, Some(&value), &mut |_| Ok(())).unwrap());
        prop_assert_eq!(steps.find(&node), Some(&value));
    }

    #[test]
    fn embedded_yaml_keeps_any_text_that_is_put_in_it(
        text in r#"[a-b é:#'",\[{&*!|>?\-]{1,6}"#,
        old in prop::sample::select(vec!["a: x # c", "a: 'x'", "a: \"x\"", "# c\nb:\n- 1\na: x"]),
    ) {
        let mut node = Node::string(old);
        let set = &mut |it: &mut Node| it.set_scalar(&text, crate::node::Tag::Text);
        prop_assert!(Steps::new(vec!["a".into()]).unwrap().visit(&mut node, None, set).unwrap());
        let read = saltern_manifests::documents("", node.text()).unwrap();
        prop_assert_eq!(&read[0].value["a"], &json!(text));
    }

    #[test]
    fn any_entry_gives_objects_or_a_placed_problem(
        text in r"(https://|git@|github\.com|_git/|\.git|[/:?.=\[\]\\*$()é,! -]|data|ref|a|0){0,8}",
    ) {
        let generated = json!([{"name": "a", "literals": [format!("a={text}")]}]);
        let target = json!({"select": {}, "fieldPaths": [text], "options": {"create": true}});
        let operation = json!([{"op": "move", "from": "/data/a", "path": text}]).to_string();
        for (field, entry) in [
            ("resources", json!(text)),
            ("replacements", json!({"sourceValue": text, "targets": [target]})),
            ("patches", json!({"target": {"name": text, "labelSelector": text}, "patch": "[]"})),
            ("patches", json!({"target": {}, "patch": operation})),
        ] {
            let mut host = FakeHost::default();
            host.put("kustomization.yaml", json!({"configMapGenerator": generated, field: [entry]}).to_string());
            if let Err(problem) = host.expand(&mut Kustomize, json!({})) {
                prop_assert_eq!(problem.origin.unwrap().file, "kustomization.yaml");
            }
        }
    }
}
