//! An Application's fields, as `argoproj.io/v1alpha1` has them.

use std::collections::BTreeMap;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::ignore::Rule;
use crate::options::SyncOptions;
use crate::read::{items, text, typed, unsupported};

/// With this, or with `/foreground` or `/background` after it, deleting it deletes its objects.
pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";
const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";
const IN_CLUSTER_NAME: &str = "in-cluster";

pub type Texts = BTreeMap<String, String>;

pub struct Application {
    pub name: String,
    pub project: String,
    pub cluster: Cluster,
    pub namespace: String,
    /// Each as it is written, since a repository's own files may yet change it.
    pub sources: Vec<(Value, AppSource)>,
    pub automated: Option<Automated>,
    pub options: SyncOptions,
    pub namespace_metadata: Option<NamespaceMetadata>,
    pub ignored: Vec<Rule>,
}

/// A cluster, by what its Application calls it. One of the two may be empty.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cluster {
    pub server: String,
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Spec {
    project: String,
    destination: Destination,
    source: Option<Value>,
    sources: Vec<Value>,
    sync_policy: SyncPolicy,
    ignore_differences: Vec<Rule>,
    source_hydrator: Option<IgnoredAny>,
    /// These two are for Argo CD's web page.
    info: IgnoredAny,
    revision_history_limit: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Destination {
    pub server: String,
    pub name: String,
    pub namespace: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct SyncPolicy {
    automated: Option<Automated>,
    sync_options: Vec<String>,
    managed_namespace_metadata: Option<NamespaceMetadata>,
    /// The daemon tries again in any case, and with its own pauses.
    retry: IgnoredAny,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Automated {
    enabled: Option<bool>,
    pub prune: bool,
    pub self_heal: bool,
    pub allow_empty: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct NamespaceMetadata {
    pub labels: Texts,
    pub annotations: Texts,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct AppSource {
    #[serde(rename = "repoURL")]
    pub repo_url: String,
    pub target_revision: String,
    pub path: String,
    pub chart: String,
    #[serde(rename = "ref")]
    pub reference: String,
    pub helm: Option<Helm>,
    pub kustomize: Option<Kustomize>,
    pub directory: Option<Directory>,
    pub plugin: Option<Plugin>,
    name: IgnoredAny,
    tag_prefix: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Helm {
    pub release_name: String,
    pub namespace: String,
    pub value_files: Vec<String>,
    pub ignore_missing_value_files: bool,
    pub values: String,
    pub values_object: Option<Object>,
    pub parameters: Vec<HelmParameter>,
    pub file_parameters: Vec<FileParameter>,
    pub skip_crds: bool,
    pub skip_tests: bool,
    pub skip_schema_validation: bool,
    pub kube_version: String,
    pub api_versions: Vec<String>,
    version: String,
    pass_credentials: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct HelmParameter {
    pub name: String,
    pub value: String,
    pub force_string: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct FileParameter {
    pub name: String,
    pub path: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Kustomize {
    pub name_prefix: String,
    pub name_suffix: String,
    pub namespace: String,
    pub images: Vec<String>,
    pub replicas: Vec<Replicas>,
    pub common_labels: Texts,
    pub force_common_labels: bool,
    pub label_without_selector: bool,
    pub label_include_templates: bool,
    pub common_annotations: Texts,
    pub force_common_annotations: bool,
    pub common_annotations_envsubst: bool,
    pub patches: Vec<Value>,
    pub components: Vec<String>,
    pub ignore_missing_components: bool,
    pub api_versions: Vec<String>,
    kube_version: String,
    version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Replicas {
    pub name: String,
    pub count: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Directory {
    pub recurse: bool,
    pub include: String,
    pub exclude: String,
    pub disable_extension_filter: bool,
    pub jsonnet: Jsonnet,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Jsonnet {
    pub ext_vars: Vec<Variable>,
    pub tlas: Vec<Variable>,
    pub libs: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Variable {
    pub name: String,
    pub value: String,
    pub code: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Plugin {
    pub name: String,
    pub env: Vec<EnvEntry>,
    pub parameters: Vec<PluginParameter>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct EnvEntry {
    pub name: String,
    pub value: String,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginParameter {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub string: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub map: Option<Texts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub array: Option<Vec<String>>,
}

impl Application {
    pub fn read(object: &Value) -> Result<Self> {
        let spec: Spec = typed(&object["spec"], "/spec")?;
        if spec.source_hydrator.is_some() {
            return Err(unsupported("/spec/sourceHydrator"));
        }
        // As in Argo CD, `sources` outranks `source`.
        let listed =
            (0..).zip(spec.sources).map(|(at, it): (u32, _)| (format!("/spec/sources/{at}"), it));
        let mut written = Vec::from_iter(listed);
        written.extend(
            spec.source.filter(|_| written.is_empty()).map(|it| ("/spec/source".into(), it)),
        );
        if written.is_empty() {
            return Err(Problem::new("an Application needs `source` or `sources`").field("/spec"));
        }
        let source = |(at, it): (String, Value)| AppSource::read(&it, &at).map(|read| (it, read));
        for (at, rule) in spec.ignore_differences.iter().enumerate() {
            rule.check(&format!("/spec/ignoreDifferences/{at}"))?;
        }
        let SyncPolicy { automated, sync_options, managed_namespace_metadata, .. } =
            spec.sync_policy;
        let options = SyncOptions::read(sync_options.iter().map(String::as_str));
        Ok(Self {
            name: text(&object["metadata"]["name"]).into(),
            project: if spec.project.is_empty() { "default".into() } else { spec.project },
            cluster: Cluster::of(&spec.destination)?,
            namespace: spec.destination.namespace,
            sources: written.into_iter().map(source).collect::<Result<_>>()?,
            automated: automated.filter(|it| it.enabled != Some(false)),
            options: options.map_err(|it| it.field("/spec/syncPolicy/syncOptions"))?,
            namespace_metadata: managed_namespace_metadata,
            ignored: spec.ignore_differences,
        })
    }
}

/// Whether the Application's objects go when it does.
pub fn cascades(object: &Value) -> bool {
    items(&object["metadata"]["finalizers"]).iter().any(is_finalizer)
}

pub fn is_finalizer(name: &Value) -> bool {
    text(name).split('/').next() == Some(FINALIZER)
}

impl Cluster {
    fn of(Destination { server, name, .. }: &Destination) -> Result<Self> {
        if server.is_empty() == name.is_empty() {
            let problem = Problem::new("a destination has either `server` or `name`");
            return Err(problem.field("/spec/destination"));
        }
        let own = Self { server: server.trim_end_matches('/').into(), name: name.clone() };
        let is_local = own.server == IN_CLUSTER_SERVER || own.name == IN_CLUSTER_NAME;
        Ok(if is_local {
            Self { server: IN_CLUSTER_SERVER.into(), name: IN_CLUSTER_NAME.into() }
        } else {
            own
        })
    }

    pub fn is_in_cluster(&self) -> bool {
        self.server == IN_CLUSTER_SERVER
    }

    pub fn written(&self) -> &str {
        if self.server.is_empty() { &self.name } else { &self.server }
    }
}

impl AppSource {
    pub fn read(written: &Value, at: &str) -> Result<Self> {
        let source: Self = typed(written, at)?;
        let (helm, kustomize) = (source.helm.as_ref(), source.kustomize.as_ref());
        let refused = [
            ("tagPrefix", !source.tag_prefix.is_empty()),
            ("helm/version", helm.is_some_and(|it| !matches!(&*it.version, "" | "v3"))),
            ("helm/passCredentials", helm.is_some_and(|it| it.pass_credentials)),
            ("kustomize/version", kustomize.is_some_and(|it| !it.version.is_empty())),
            ("kustomize/kubeVersion", kustomize.is_some_and(|it| !it.kube_version.is_empty())),
        ];
        if let Some((field, _)) = refused.iter().find(|(_, is_set)| *is_set) {
            return Err(unsupported(&format!("{at}/{field}")));
        }
        let others = [kustomize.is_some(), source.directory.is_some(), source.plugin.is_some()];
        let others = others.into_iter().filter(|it| *it).count();
        let is_chart = !source.chart.is_empty();
        let mistake = match () {
            () if source.repo_url.is_empty() => "a source needs a `repoURL`",
            () if others + usize::from(helm.is_some() || is_chart) > 1 => {
                "a source is for one of `helm`, `kustomize`, `directory` and `plugin`"
            }
            () if is_chart && !source.reference.is_empty() => "a `chart` cannot have a `ref`",
            () if !is_chart && source.path.is_empty() && source.reference.is_empty() => {
                "a source needs a `path`, a `chart` or a `ref`"
            }
            () => return Ok(source),
        };
        Err(Problem::new(mistake).field(at))
    }

    /// The repository's URL, without a user and a password.
    pub fn public_url(&self) -> String {
        let Some((scheme, rest)) = self.repo_url.split_once("://") else {
            return self.repo_url.clone();
        };
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        match authority.rsplit_once('@') {
            Some((_, host)) if scheme != "ssh" => format!("{scheme}://{host}{path}"),
            _ => self.repo_url.clone(),
        }
    }

    /// Whether the repository is on this machine.
    pub fn is_local(&self) -> bool {
        let url = self.repo_url.strip_prefix("git::").unwrap_or(&self.repo_url);
        url.starts_with('/') || url.to_lowercase().starts_with("file:")
    }
}
