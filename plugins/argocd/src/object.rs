//! What is read of an object that a repository yields.

use saltern_manifests::cluster::is_cluster_scoped;
use saltern_sdk::prelude::*;

use crate::read::text;

/// The other annotations of Saltern's would choose another cluster, or pass for a hook.
const HARMLESS: [&str; 2] = ["saltern.io/prevent-destroy", "saltern.io/replace"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Named<'a> {
    pub group: &'a str,
    pub kind: &'a str,
    /// Its own or else the destination's. Empty for a built-in kind that has none.
    pub namespace: &'a str,
    /// Or else its `generateName`.
    pub name: &'a str,
}

impl<'a> Named<'a> {
    pub fn of(object: &'a Value, destination: &'a str) -> Self {
        let or = |value: &'a Value, other| {
            Some(text(value)).filter(|it| !it.is_empty()).unwrap_or(other)
        };
        let (metadata, kind) = (&object["metadata"], text(&object["kind"]));
        let group = text(&object["apiVersion"]).split_once('/').map_or("", |it| it.0);
        let namespace = if is_cluster_scoped(group, kind) {
            ""
        } else {
            or(&metadata["namespace"], destination)
        };
        Self {
            group,
            kind,
            namespace,
            name: or(&metadata["name"], text(&metadata["generateName"])),
        }
    }
}

pub fn annotation<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object["metadata"]["annotations"][name].as_str()
}

/// An annotation's words, which commas part.
pub fn words<'a>(object: &'a Value, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    annotation(object, name)
        .unwrap_or_default()
        .split(',')
        .map(str::trim)
        .filter(|it| !it.is_empty())
}

pub fn not_an_object(kind: &str) -> Problem {
    Problem::new(format!(
        "an Application's repository can yield only Kubernetes objects, and not a `{kind}`"
    ))
    .hint("what manages a machine needs a stack that the operator names")
}

/// Fails for what only a source of the operator's may say.
pub fn check_untrusted(object: &Value) -> Result<()> {
    let kind = text(&object["kind"]);
    if kind.contains('.') || kind.starts_with(|it: char| it.is_ascii_lowercase()) {
        return Err(not_an_object(kind));
    }
    let mut names =
        object["metadata"]["annotations"].as_object().into_iter().flat_map(|it| it.keys());
    match names.find(|name| name.starts_with("saltern.io/") && !HARMLESS.contains(&name.as_str())) {
        Some(name) => Err(Problem::new(format!(
            "an Application's objects cannot have the annotation `{name}`"
        ))),
        None => Ok(()),
    }
}
