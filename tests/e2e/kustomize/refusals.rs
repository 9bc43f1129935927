//! What the generator refuses: mistakes, what it does not support, escapes and bombs.

use serde_json::json;

use super::config_map;
use crate::support::Site;

#[track_caller]
fn refuses(site: &Site, kustomization: &str, words: &str) {
    site.write("app/kustomization.yaml", kustomization);
    site.run("render app").exits(1).says(words).never_says("apiVersion\"");
}

#[test]
fn a_mistake_or_an_unsupported_field_is_named_with_its_line() {
    let site = Site::new("");
    site.write("app/map.yaml", config_map("map"));
    site.write(
        "app/plugin.yaml",
        "{apiVersion: viaduct.ai/v1, kind: ksops, metadata: {name: keys}}",
    );
    site.write("app/broken.yaml", format!("{}\n---\nkind: a: b\n", config_map("map")));
    for (kustomization, words) in [
        ("resources: []\nnamePrefx: a", "kustomization.yaml:2"),
        ("images: [{name: a, newtags: b}]", "did you mean `newTag`?"),
        ("images: [{name: a, newTag: 1.10}]", "put quotes around it"),
        ("# Nothing.", "the kustomization is empty"),
        ("resources: [absent.yaml]", "there is no file `absent.yaml`"),
        ("resources: [broken.yaml]", "broken.yaml:3"),
        (
            "resources: [map.yaml, ./map.yaml]",
            "ConfigMap `map`, from map.yaml:1, is included twice",
        ),
        ("generators: [plugin.yaml]", "ksops `keys` is an exec or KRM plugin"),
        ("transformers: [plugin.yaml]", "ksops `keys` is an exec or KRM plugin"),
        ("validators: [plugin.yaml]", "`validators` is not supported"),
        ("helmCharts: [{name: absent}]", "there is no chart at `charts/absent`"),
        ("patches: [{path: map.yaml, target: {labelSelector: a b}}]", "is not a label selector"),
    ] {
        refuses(&site, kustomization, words);
    }
    site.write("app/kustomization.yaml", "resources: [map.yaml]");
    site.run("render app --set a=b").exits(1).says("has no use for `set`");
}

#[test]
fn no_path_leads_out_of_the_source() {
    let site = Site::new("");
    site.write("../outside/kustomization.yaml", "resources: [map.yaml]");
    site.write("../outside/map.yaml", config_map("outside"));
    site.write("above.yaml", config_map("above"));
    site.sh("mkdir app && ln -s ../../outside/map.yaml app/link.yaml").succeeds();
    refuses(&site, "resources: [../../outside]", "leads out of the source");
    refuses(&site, "resources: [link.yaml]", "leads out of the source");
    refuses(&site, "secretGenerator: [{name: a, files: [link.yaml]}]", "leads out of the source");
    let absolute = site.path("../outside/map.yaml");
    refuses(&site, &json!({"resources": [absolute]}).to_string(), "is an absolute path");

    refuses(&site, "resources: [../above.yaml]", "is not in or below");
    let unrestricted = "render app --var load-restrictor=LoadRestrictionsNone";
    site.run(unrestricted).succeeds().says("above");
    site.write("app/kustomization.yaml", "resources: [../../outside/map.yaml]");
    site.run(unrestricted).exits(1).says("leads out of the source");
}

#[test]
fn cycles_and_bombs_end_in_an_error() {
    let site = Site::new("");
    site.write("other/kustomization.yaml", "resources: [../app]");
    refuses(&site, "resources: [../other]", "the bases form a cycle");
    site.sh("ln -s . app/again").succeeds();
    site.write("app/kustomization.yaml", "resources: [again]");
    site.run("render app").exits(1).says("again/again");

    for level in 0..40 {
        let below = format!("../{}", level + 1);
        site.write(
            format!("{level}/kustomization.yaml"),
            json!({"resources": [below, below]}).to_string(),
        );
    }
    site.write("40/kustomization.yaml", "resources: []");
    refuses(&site, "resources: [../0]", "more than 10000 times");

    let aliases = (1..30).map(|it| format!("a{it}: &a{it} [*a{0}, *a{0}]\n", it - 1));
    site.write("app/aliases.yaml", format!("a0: &a0 x\n{}", aliases.collect::<String>()));
    refuses(&site, "resources: [aliases.yaml]", "aliases expand to more than");

    let with = |field: &str, entries| {
        json!({"configMapGenerator": [{"name": "a", "literals": ["a=b"]}], field: entries})
            .to_string()
    };
    let double = json!({
        "source": {"name": "a", "fieldPath": "data.a"},
        "targets": [{"select": {}, "fieldPaths": ["data.a"], "options": {"delimiter": "-", "index": -1}}],
    });
    refuses(&site, &with("replacements", json!(vec![double; 60])), "more than 3 million");
    let nest = [
        json!({"op": "add", "path": "/b", "value": {}}),
        json!({"op": "move", "from": "/data", "path": "/b/c"}),
        json!({"op": "move", "from": "/b", "path": "/data"}),
    ];
    let patch = json!(nest.iter().cycle().take(600).collect::<Vec<_>>()).to_string();
    refuses(
        &site,
        &with("patches", json!([{"target": {}, "patch": patch}])),
        "nests more than 100",
    );
}
