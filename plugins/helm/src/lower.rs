//! A rendered chart as resources.

use saltern_manifests::Objects;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::Setting;
use saltern_sdk::protocol::pointer;

use crate::documents::Document;
use crate::render::Rendered;

pub fn lower(rendered: Rendered, setting: &Setting) -> Expansion {
    let mut objects = Objects::new(setting);
    let mut sensitive = Vec::new();
    for document in rendered.crds.into_iter().chain(rendered.documents) {
        if setting.renders_only || is_installed(&document) {
            sensitive.extend(document.is_sensitive.then(|| document.origin.file.clone()));
            objects.add_value(document.object, document.origin);
        }
    }
    let mut expansion = objects.take_expansion();
    for resource in expansion.resources.iter_mut().filter(|it| sensitive.contains(&it.origin.file))
    {
        resource.sensitive = all_but_identity(&resource.spec);
    }
    expansion
}

fn is_installed(document: &Document) -> bool {
    document.hooks.is_empty() || document.hooks.iter().any(|event| event.ends_with("-install"))
}

fn all_but_identity(object: &Value) -> Vec<String> {
    let others = |above: &str, value: &Value, public: &[&str]| -> Vec<String> {
        let keys = value.as_object().into_iter().flat_map(|members| members.keys());
        keys.filter(|key| !public.contains(&key.as_str()))
            .map(|key| pointer::child(above, key))
            .collect()
    };
    let top = others("", object, &["apiVersion", "kind", "metadata"]);
    [top, others("/metadata", &object["metadata"], &["name", "namespace"])].concat()
}
