//! What an Application may read and touch: what its project says, or only its own namespace.

use saltern_manifests::cluster::is_cluster_scoped;
use saltern_sdk::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::application::{AppSource, Application, Cluster, Destination};
use crate::glob::{self, Slashes};
use crate::object::Named;
use crate::read::{items, text, typed, unsupported};

/// One set of limits, as it is handed from an Application to those that it declares.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    /// An `AppProject`.
    Project(Value),
    Namespace {
        application: String,
        project: String,
        cluster: Cluster,
        namespace: String,
    },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Project {
    source_repos: Vec<String>,
    destinations: Vec<Destination>,
    cluster_resource_whitelist: Vec<Kinds>,
    cluster_resource_blacklist: Vec<Kinds>,
    namespace_resource_whitelist: Option<Vec<Kinds>>,
    namespace_resource_blacklist: Vec<Kinds>,
    /// `read` refuses these, as each holds back what would here go ahead.
    sync_windows: IgnoredAny,
    signature_keys: IgnoredAny,
    source_integrity: IgnoredAny,
    destination_service_accounts: IgnoredAny,
    permit_only_project_scoped_clusters: IgnoredAny,
    /// These are for Argo CD's users and its web page.
    description: IgnoredAny,
    roles: IgnoredAny,
    orphaned_resources: IgnoredAny,
    source_namespaces: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Kinds {
    group: String,
    kind: String,
    name: String,
}

impl Project {
    pub fn read(object: &Value) -> Result<Self> {
        let refused = "syncWindows signatureKeys sourceIntegrity destinationServiceAccounts permitOnlyProjectScopedClusters";
        let is_set = |it: &Value| it.is_object() || *it == true || !items(it).is_empty();
        match refused.split(' ').find(|name| is_set(&object["spec"][name])) {
            Some(name) => Err(unsupported(&format!("/spec/{name}"))),
            None => typed(&object["spec"], "/spec"),
        }
    }

    fn permits_source(&self, url: &str) -> Result<bool> {
        let mut is_listed = false;
        for pattern in &self.source_repos {
            let fits = matches(&normal_url(pattern), &normal_url(url), Slashes::Separate)?;
            if !fits && denies(pattern) {
                return Ok(false);
            }
            is_listed |= fits;
        }
        Ok(is_listed)
    }

    fn permits_destination(&self, cluster: &Cluster, namespace: &str) -> Result<bool> {
        let mut is_listed = false;
        for item in &self.destinations {
            let fits = |pattern, text: &str| {
                Ok::<_, Problem>(!text.is_empty() && matches(pattern, text, Slashes::Plain)?)
            };
            let (name, server) =
                (fits(&item.name, &cluster.name)?, fits(&item.server, &cluster.server)?);
            let place = matches(&item.namespace, namespace, Slashes::Plain)?;
            if (name || server) && place {
                is_listed = true;
            } else if !name && denies(&item.name)
                || !server && denies(&item.server) && place
                // Argo CD asks for the server alone, but knows it for every name.
                || !place && denies(&item.namespace) && (server || name || cluster.server.is_empty())
            {
                return Ok(false);
            }
        }
        Ok(is_listed)
    }

    /// The list that keeps the kind out, if one does.
    fn bar(&self, object: &Named<'_>, is_namespaced: bool) -> Result<Option<&'static str>> {
        let has = |list: &[Kinds]| -> Result<bool> {
            for Kinds { group, kind, name } in list {
                let fits = |pattern, text| glob::matches(pattern, text, Slashes::Plain);
                if fits(group, object.group)?
                    && fits(kind, object.kind)?
                    && (name.is_empty() || fits(name, object.name)?)
                {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let allowed = self.namespace_resource_whitelist.as_deref();
        Ok(match is_namespaced {
            true if !allowed.map_or(Ok(true), has)? => Some("namespaceResourceWhitelist"),
            true if has(&self.namespace_resource_blacklist)? => Some("namespaceResourceBlacklist"),
            false if !has(&self.cluster_resource_whitelist)? => Some("clusterResourceWhitelist"),
            false if has(&self.cluster_resource_blacklist)? => Some("clusterResourceBlacklist"),
            _ => None,
        })
    }
}

fn denies(pattern: &str) -> bool {
    pattern.starts_with('!')
}

fn matches(pattern: &str, text: &str, slashes: Slashes) -> Result<bool> {
    Ok(glob::matches(pattern.strip_prefix('!').unwrap_or(pattern), text, slashes)?
        != denies(pattern))
}

fn normal_url(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let (mark, url) = url.split_at(usize::from(denies(&url)));
    let url = url.trim_start_matches("git::").trim_end_matches('/').trim_end_matches(".git");
    match url.strip_prefix("ssh://") {
        Some(rest) => [mark, rest].concat(),
        None if url.contains("://") => [mark, url].concat(),
        None => [mark, &url.replacen(':', "/", 1)].concat(),
    }
}

impl Limit {
    /// Those of an Application's own project, which is the first of that name.
    pub fn of(application: &Application, projects: &[Value]) -> Result<Self> {
        let Application { name, project, cluster, namespace, .. } = application;
        let names = || projects.iter().map(|it| text(&it["metadata"]["name"]));
        match names().zip(projects).find(|(name, _)| name == project) {
            Some((_, found)) => Ok(Self::Project(found.clone())),
            None if projects.is_empty() || project == "default" => Ok(Self::Namespace {
                application: name.clone(),
                project: project.clone(),
                cluster: cluster.clone(),
                namespace: namespace.clone(),
            }),
            None => Err(Problem::new(format!("there is no AppProject `{project}`"))
                .suggest(project, names())
                .field("/spec/project")),
        }
    }
}

/// All the limits of one Application: its own, and those of the Applications that declared it.
pub struct Limits<'a> {
    all: Vec<(&'a Limit, Project)>,
    cluster: &'a Cluster,
}

impl<'a> Limits<'a> {
    pub fn new(all: &'a [Limit], cluster: &'a Cluster) -> Result<Self> {
        let read = |limit: &'a Limit| match limit {
            Limit::Project(object) => Project::read(object).map(|it| (limit, it)).map_err(|it| {
                let name = text(&object["metadata"]["name"]);
                Problem {
                    message: format!("in the AppProject `{name}`, {}", it.message),
                    field: None,
                    ..it
                }
            }),
            Limit::Namespace { .. } => Ok((limit, Project::default())),
        };
        Ok(Self { all: all.iter().map(read).collect::<Result<_>>()?, cluster })
    }

    pub fn check_source(&self, source: &AppSource) -> Result<()> {
        let url = source.public_url();
        // A server or this machine resolves these, after the pattern has matched.
        let climbs = url.to_lowercase().replace("%2e", ".").split(['/', '\\']).any(|it| it == "..");
        for (limit, project) in &self.all {
            if matches!(limit, Limit::Project(_)) && (climbs || !project.permits_source(&url)?) {
                return Err(refusal(limit, &format!("the repository `{url}`"), "sourceRepos"));
            }
        }
        Ok(())
    }

    pub fn check_destination(&self, namespace: &str) -> Result<()> {
        for (limit, project) in &self.all {
            let is_permitted = match limit {
                Limit::Project(_) => project.permits_destination(self.cluster, namespace)?,
                Limit::Namespace { cluster, namespace: own, .. } => {
                    cluster == self.cluster && own == namespace
                }
            };
            if !is_permitted {
                let what = format!("the namespace `{namespace}` of `{}`", self.cluster.written());
                return Err(refusal(limit, &what, "destinations"));
            }
        }
        Ok(())
    }

    pub fn check_kind(&self, object: &Named<'_>, is_namespaced: bool) -> Result<()> {
        for (limit, project) in &self.all {
            let bar = match limit {
                Limit::Project(_) => project.bar(object, is_namespaced)?,
                Limit::Namespace { namespace, .. } => {
                    let is_own =
                        (object.group, object.kind, object.name) == ("", "Namespace", namespace);
                    (!is_namespaced && !is_own).then_some("clusterResourceWhitelist")
                }
            };
            if let Some(list) = bar {
                let scope = if is_namespaced { "" } else { "cluster-wide " };
                return Err(refusal(
                    limit,
                    &format!("the {scope}{} `{}`", object.kind, object.name),
                    list,
                ));
            }
        }
        Ok(())
    }

    /// Fails unless the object may be written. Only the cluster can tell whether a custom kind has
    /// namespaces, so the refusal that depends on that is returned, as an option of its module.
    pub fn check(&self, object: &Named<'_>) -> Result<Option<(&'static str, Problem)>> {
        let cluster_wide = self.check_kind(object, false);
        if is_cluster_scoped(object.group, object.kind) {
            return cluster_wide.map(|()| None);
        }
        let namespaced = match object.namespace {
            "" => {
                Err(Problem::new(format!("the {} `{}` has no namespace", object.kind, object.name))
                    .hint("give the Application a `destination.namespace`"))
            }
            namespace => {
                self.check_destination(namespace).and_then(|()| self.check_kind(object, true))
            }
        };
        match (namespaced, cluster_wide) {
            (Ok(()), Ok(())) => Ok(None),
            (Ok(()), Err(refusal)) => Ok(Some(("refused-if-cluster-wide", refusal))),
            (Err(refusal), Ok(())) if object.group.contains('.') => {
                Ok(Some(("refused-if-namespaced", refusal)))
            }
            (Err(refusal), _) => Err(refusal),
        }
    }
}

fn refusal(limit: &Limit, what: &str, list: &str) -> Problem {
    match limit {
        Limit::Project(object) => {
            let name = text(&object["metadata"]["name"]);
            Problem::new(format!("the project `{name}` does not permit {what}")).hint(format!("to permit it, change that AppProject's `{list}`"))
        }
        Limit::Namespace { application, project, namespace, .. } => Problem::new(format!(
            "`{application}` has no project, so it may touch only its destination namespace `{namespace}`, and not {what}"
        ))
        .hint(format!(
            "to widen that, define an AppProject `{project}` with `{list}`, beside the Application or under `settings.argocd.projects` in the config"
        )),
    }
}
