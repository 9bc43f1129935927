//! Which kinds the server has. A group is asked on its own, so a broken one harms no other.

use saltern_sdk::prelude::*;
use serde::Deserialize;

use crate::api::{answer, parse, request, root};
use crate::manifest::{Manifest, items, text};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

/// How a kind is reached.
#[derive(Clone, Deserialize)]
pub struct Served {
    #[serde(rename = "name")]
    pub plural: String,
    pub namespaced: bool,
    #[serde(default)]
    kind: String,
    #[serde(default)]
    verbs: Value,
}

impl Served {
    pub fn new(plural: &str, namespaced: bool) -> Self {
        Self { plural: plural.into(), namespaced, kind: String::new(), verbs: Value::Null }
    }
}

#[derive(Deserialize)]
struct Resources {
    resources: Option<Vec<Served>>,
}

fn kinds_of(host: &Reader, group: &str, version: &str, afresh: bool) -> Result<Vec<Served>> {
    let request = request("GET", &root(group, version)).header("Accept", "application/json");
    let mut kinds = match answer(host.send(if afresh { request } else { request.cached() })?) {
        Ok(response) => parse::<Resources>(&response)?.resources.unwrap_or_default(),
        Err(refusal) if refusal.status == 404 && !group.is_empty() => Vec::new(),
        Err(refusal) => {
            return Err(refusal.problem(&format!("list its kinds in `{group}/{version}`")));
        }
    };
    kinds.retain(|it| !it.plural.contains('/'));
    Ok(kinds)
}

/// A kind that the run has not seen may have been defined since, so a miss is asked again.
pub fn find(host: &Reader, group: &str, version: &str, kind: &str) -> Result<Option<Served>> {
    for afresh in [false, true] {
        let found = kinds_of(host, group, version, afresh)?.into_iter().find(|it| it.kind == kind);
        if found.is_some() {
            return Ok(found);
        }
    }
    Ok(None)
}

pub fn find_kind(host: &Reader, manifest: &Manifest<'_>) -> Result<Option<Served>> {
    find(host, manifest.group, manifest.version, manifest.kind)
}

/// A version that has the kind now: the manifest's, or else any. `None` if the kind is gone.
pub fn find_any_version(
    host: &Reader,
    manifest: &Manifest<'_>,
) -> Result<Option<(String, Served)>> {
    let in_version = |version: &str| -> Result<_> {
        let kinds = kinds_of(host, manifest.group, version, true)?;
        Ok(kinds.into_iter().find(|it| it.kind == manifest.kind).map(|it| (version.to_owned(), it)))
    };
    if let Some(served) = find_kind(host, manifest)? {
        return Ok(Some((manifest.version.into(), served)));
    }
    let groups = document(host, "apis", "application/json")?;
    let group = items(&groups["groups"]).iter().filter(|it| it["name"] == manifest.group);
    for version in group.flat_map(|it| items(&it["versions"])) {
        if let Some(found) = in_version(text(&version["version"]))? {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// The error for a kind that the server does not have.
pub fn not_served(host: &Reader, manifest: &Manifest<'_>) -> Problem {
    let Manifest { group, version, kind, whole, .. } = manifest;
    let api_version = text(&whole["apiVersion"]);
    let problem = Problem::new(format!("the cluster has no kind `{kind}` in `{api_version}`"));
    if let Ok(Some((other, _))) = find_any_version(host, manifest) {
        return problem.field("/apiVersion").hint(format!("it has that kind in `{group}/{other}`"));
    }
    let known = kinds_of(host, group, version, false).unwrap_or_default();
    let problem = problem.field("/kind").suggest(kind, known.iter().map(|it| it.kind.as_str()));
    match problem.hint {
        Some(_) => problem,
        None => {
            problem.hint("if it is a custom kind, add its CustomResourceDefinition to the stack")
        }
    }
}

fn document(host: &Reader, path: &str, accept: &str) -> Result<Value> {
    let response = host.send(request("GET", &[path]).header("Accept", accept))?;
    parse(&answer(response).map_err(|refusal| refusal.problem("list its kinds"))?)
}

/// A kind whose objects go when their namespace does.
pub struct Collection {
    pub group: String,
    pub version: String,
    pub plural: String,
}

/// Every such kind, each in one version. Last come the errors of groups whose servers are down.
pub fn namespaced_collections(host: &Reader) -> Result<Vec<Result<Collection>>> {
    let (mut found, mut unknown) = (Vec::<Collection>::new(), Vec::new());
    for path in ["api", "apis"] {
        let document = document(host, path, AGGREGATED)?;
        if document["kind"] != "APIGroupDiscoveryList" {
            return Err(Problem::new("the cluster is older than 1.27, and cannot list all kinds"));
        }
        for group in items(&document["items"]) {
            let (name, start) = (text(&group["metadata"]["name"]), found.len());
            for version in items(&group["versions"]) {
                let plurals = namespaced_plurals(host, name, version).unwrap_or_else(|problem| {
                    unknown.push(problem.hint("the namespace may hold objects of that group"));
                    Vec::new()
                });
                for plural in plurals {
                    if !found[start..].iter().any(|it| it.plural == plural) {
                        let version = text(&version["version"]).into();
                        found.push(Collection { group: name.into(), version, plural });
                    }
                }
            }
        }
    }
    Ok(found.into_iter().map(Ok).chain(unknown.into_iter().map(Err)).collect())
}

/// Of one version in the list of all groups.
fn namespaced_plurals(host: &Reader, group: &str, version: &Value) -> Result<Vec<String>> {
    let is_stored = |verbs: &Value| {
        ["list", "delete"].iter().all(|verb| items(verbs).iter().any(|it| it == verb))
    };
    let known = items(&version["resources"]);
    let listed = known.iter().filter(|it| it["scope"] == "Namespaced" && is_stored(&it["verbs"]));
    let listed = Vec::from_iter(listed.map(|it| text(&it["resource"]).to_owned()));
    // One that is known to store nothing there, as that of the metrics, may as well be down.
    if version["freshness"] != "Stale" || listed.is_empty() && !known.is_empty() {
        return Ok(listed);
    }
    // It is stale too for a moment after its definition has come or gone.
    let kinds = kinds_of(host, group, text(&version["version"]), true)?.into_iter();
    Ok(kinds.filter(|it| it.namespaced && is_stored(&it.verbs)).map(|it| it.plural).collect())
}
