//! The generator's tables of merge keys, scopes and default fields. For each kind that the real API
//! server describes, an object with every field set goes through Saltern and through Kustomize.

use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::compare;
use crate::support::Site;
use crate::support::cluster::Cluster;

struct Filler<'a> {
    definitions: &'a Value,
    /// What each text field holds.
    text: &'a str,
}

impl Filler<'_> {
    /// `above` holds the definitions on the way here, as some contain themselves.
    fn fill(&self, schema: &Value, above: &[&str]) -> Value {
        if let Some(name) = schema["$ref"].as_str().and_then(|it| it.rsplit('/').next()) {
            return match above.contains(&name) || name.ends_with("JSONSchemaProps") {
                true => json!({}),
                false => self.fill(&self.definitions[name], &[above, &[name]].concat()),
            };
        }
        match schema["type"].as_str() {
            Some("array") => self.list(schema, self.fill(&schema["items"], above)),
            Some("object") => {
                let members = schema["properties"].as_object().into_iter().flatten();
                let mut object: Map<_, _> =
                    members.map(|(key, it)| (key.clone(), self.fill(it, above))).collect();
                object.insert(format!("from-{}", self.text), self.text.into());
                object.into()
            }
            _ => self.text.into(),
        }
    }

    /// One item has the same keys for any text, and one differs from that in only its last key.
    fn list(&self, schema: &Value, mut item: Value) -> Value {
        let several = schema["x-kubernetes-list-map-keys"].as_array().into_iter().flatten();
        let keys = [&schema["x-kubernetes-patch-merge-key"]].into_iter().chain(several);
        let keys: Vec<_> = keys.filter_map(Value::as_str).collect();
        let Some(last) = keys.last() else { return json!([item]) };
        let mut other = json!({});
        for key in &keys {
            (item[key], other[key]) = ("x".into(), "x".into());
        }
        other[last] = format!("{}2", self.text).into();
        json!([other, item])
    }

    /// Each kind in its own version, and again in each of `versions`. In `v1` it is named `x`.
    fn objects(&self, versions: &[&str]) -> String {
        let mut objects = Map::new();
        for definition in self.definitions.as_object().unwrap().values() {
            let mark = &definition["x-kubernetes-group-version-kind"][0];
            let text = |key: &str| mark[key].as_str().unwrap_or_default();
            let (group, kind) = (text("group"), text("kind"));
            let metadata = definition["properties"]["metadata"]["$ref"].as_str();
            // Other tests add definitions to the server.
            let is_built_in = !group.contains('.') || group.ends_with(".k8s.io");
            let is_stored = metadata.is_some_and(|it| it.ends_with("ObjectMeta"))
                && !["Review", "Scale", "Eviction", "TokenRequest"]
                    .iter()
                    .any(|it| kind.ends_with(it));
            let others = versions.iter().filter(|_| !group.is_empty());
            for version in [text("version")].iter().chain(others) {
                if !kind.is_empty() && is_built_in && is_stored {
                    let api_version = format!("{group}/{version}");
                    let mut object = self.fill(definition, &[]);
                    object["apiVersion"] = api_version.trim_start_matches('/').into();
                    object["kind"] = kind.into();
                    object["metadata"]["name"] =
                        if *version == "v1" { "x" } else { version }.into();
                    object["metadata"]["namespace"] = "x".into();
                    objects.insert(format!("{api_version}/{kind}"), object);
                }
            }
        }
        assert!(objects.len() > 50);
        objects.values().map(|it| format!("---\n{it}\n")).collect()
    }
}

fn objects(text: &str, versions: &[&str]) -> String {
    static API: LazyLock<Value> =
        LazyLock::new(|| Cluster::shared().kubectl("get --raw /openapi/v2").succeeds().json());
    Filler { definitions: &API["definitions"], text }.objects(versions)
}

#[track_caller]
fn check(site: &Site, objects: String, mut kustomization: Value) {
    kustomization["resources"] = json!(["objects.yaml"]);
    site.write("all/objects.yaml", objects);
    site.write("all/kustomization.yaml", kustomization.to_string());
    assert_eq!(compare(site, "all"), None);
}

#[test]
fn every_kind_has_kustomizes_merge_keys_and_scope() {
    let site = Site::new("");
    site.write("all/patch.yaml", objects("new", &["v1beta1"]));
    let kustomization = json!({"patches": [{"path": "patch.yaml"}], "namespace": "n"});
    check(&site, objects("old", &["v1beta1"]), kustomization);
}

#[test]
fn every_kind_gets_names_labels_and_images_where_kustomize_puts_them() {
    let kustomization = json!({
        "namePrefix": "p-",
        "commonLabels": {"a": "b"},
        "labels": [{"pairs": {"c": "d"}, "includeTemplates": true}],
        "commonAnnotations": {"e": "f"},
        "images": [{"name": "x", "newTag": "v1"}],
        "replicas": [{"name": "x", "count": 2}],
    });
    check(&Site::new(""), objects("x", &[]), kustomization);
}

#[test]
fn every_kind_gets_vars_where_kustomize_puts_them() {
    let var = json!({"name": "V", "objref": {"apiVersion": "v1", "kind": "Service", "name": "x"}});
    check(&Site::new(""), objects("$(V)", &[]), json!({"vars": [var]}));
}
