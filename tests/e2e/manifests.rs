//! Plain manifests, as far as they go without a cluster.

use serde_json::json;

use crate::support::Site;

fn config_map(name: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n")
}

fn names(site: &Site, script: &str) -> Vec<String> {
    let rendered = site.sh(script).succeeds().json();
    let objects = rendered.as_array().unwrap().iter();
    objects.map(|it| it["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_plain_folder_renders_its_objects_as_kubectl_reads_them() {
    let site = Site::new("");
    let volume =
        "apiVersion: x.io/v1\nkind: Volume\nmetadata: {name: a}\nspec: {mode: 0644, ro: yes}";
    site.write("a.yaml", format!("\u{feff}{}", volume.replace('\n', "\r\n")));
    site.write(
        "b.json",
        r#"{"apiVersion":"v1","kind":"PodList","items":[{"metadata":{"name":"b"}}]}"#,
    );
    site.write("empty.yml", "");
    site.write(".hidden.yaml", "[");
    site.write("below/c.yaml", config_map("c"));
    let expected = json!([
        {"apiVersion": "x.io/v1", "kind": "Volume", "metadata": {"name": "a"}, "spec": {"mode": 420, "ro": true}},
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}},
    ]);
    assert_eq!(site.run("render -o json").succeeds().json(), expected);
    assert_eq!(names(&site, "$SALTERN render --recursive -o json"), ["a", "b", "c"]);
    let piped = "$SALTERN render -o json -f b.json -f empty.yml -f - <below/c.yaml";
    assert_eq!(names(&site, piped), ["b", "c"]);
    site.run("check --recursive").succeeds();
}

#[test]
fn every_mistake_names_its_file_and_none_shows_a_secret() {
    let site = Site::new("");
    site.write("a.yaml", config_map("same"));
    site.write("b.yaml", format!("{}---\n{}", config_map("same"), config_map("12")));
    site.write("package.json", r#"{"name": "site"}"#);
    site.write("s.yaml", "apiVersion: v1\nkind: Secret\nstringData:\n  word: swordfish: x\n");
    site.write("t.yaml", "{apiVersion: v1, kind: Secret, stringData: {word: swordfish}}");
    site.run("check --var size=1")
        .exits(1)
        .says("`configmap/same` is declared twice, at a.yaml:1 and at b.yaml:1")
        .says("9 |   name: 12")
        .says("package.json:1")
        .says("s.yaml:4")
        .says("t.yaml:1")
        .says("`size` would go unused")
        .never_says("swordfish");
    site.sh("echo 'kind: Pod' | $SALTERN check -f -").exits(1).says("<stdin>:1");
}

#[test]
fn a_folder_that_cannot_be_read_whole_is_refused() {
    let site = Site::new("");
    site.write("a.yaml", config_map("a"));
    site.write("chart/Chart.yaml", "name: chart");
    site.run("check").succeeds();
    site.run("check --recursive").exits(1).says("`chart/Chart.yaml` makes its folder a Helm chart");
    site.sh("rm -r chart && ln -s . one && ln -s . two").succeeds();
    site.run("check --recursive").exits(1).says("look for a symlink");
    site.sh("ln -s gone b.yaml").succeeds();
    site.run("check").exits(1).says("`b.yaml` is a link to nothing");
}
