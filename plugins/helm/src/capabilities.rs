//! `.Capabilities`.

use saltern_gotemplate::semver::Range;
use saltern_gotemplate::{List, Object, Type, Value};
use saltern_sdk::{Problem, Result, Source};

use crate::chart::Chart;
use crate::cluster::Cluster;
use crate::documents::Document;
use crate::params::Params;

/// The release of Helm whose behaviour this is, and what that assumes with no cluster.
const HELM_VERSION: &str = "v4.2.0";
const KUBE_VERSION: &str = "v1.36.0";
const BUILT_IN: &[(&str, &str)] = &[
    ("", "v1"),
    ("admissionregistration.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("internal.apiserver.k8s.io/", "v1alpha1"),
    ("apps/", "v1 v1beta1 v1beta2"),
    ("authentication.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("authorization.k8s.io/", "v1 v1beta1"),
    ("autoscaling/", "v1 v2"),
    ("batch/", "v1 v1beta1"),
    ("certificates.k8s.io/", "v1 v1beta1 v1alpha1"),
    ("coordination.k8s.io/", "v1alpha2 v1beta1 v1"),
    ("discovery.k8s.io/", "v1 v1beta1"),
    ("events.k8s.io/", "v1 v1beta1"),
    ("extensions/", "v1beta1"),
    ("flowcontrol.apiserver.k8s.io/", "v1 v1beta1 v1beta2 v1beta3"),
    ("networking.k8s.io/", "v1 v1beta1"),
    ("node.k8s.io/", "v1 v1alpha1 v1beta1"),
    ("policy/", "v1 v1beta1"),
    ("rbac.authorization.k8s.io/", "v1 v1beta1 v1alpha1"),
    ("resource.k8s.io/", "v1 v1beta2 v1beta1 v1alpha3"),
    ("scheduling.k8s.io/", "v1alpha2 v1beta1 v1"),
    ("storage.k8s.io/", "v1beta1 v1 v1alpha1"),
    ("storagemigration.k8s.io/", "v1beta1"),
    ("apiextensions.k8s.io/", "v1beta1 v1"),
];

const VERSION_SET: &Type = &Type { method: has, ..Type::plain("common.VersionSet") };

fn has(owner: &Value, name: &str, arguments: &[Value]) -> Option<saltern_gotemplate::Result> {
    Some(match (owner, name, arguments) {
        (Value::List(all), "Has", [Value::Text(wanted)]) => {
            Ok(all.iter().any(|it| it.as_text() == Some(wanted)).into())
        }
        (_, "Has", _) => Err("it takes one string".into()),
        _ => return None,
    })
}

pub struct Capabilities {
    version: KubeVersion,
    api_versions: List,
}

impl Capabilities {
    pub fn find(
        source: &Source,
        params: &Params,
        cluster: Option<&Cluster>,
        crds: &[Document],
    ) -> Result<Self> {
        let version = match (
            params.kube_version.as_ref().or(source.setting().kube_version.as_ref()),
            cluster,
        ) {
            (Some(given), _) => KubeVersion::parse(given)?,
            (None, Some(cluster)) => KubeVersion::parse(&cluster.version()?)?,
            (None, None) => KubeVersion::parse(KUBE_VERSION)?,
        };
        let api_versions: Vec<String> = match cluster.filter(|_| params.api_versions.is_empty()) {
            Some(cluster) => {
                // Helm installs `crds/` first, so the first run sees what later ones do.
                let mut served = cluster.api_versions()?;
                served.extend(crds.iter().flat_map(|it| served_by(&it.object)));
                served.sort();
                served.dedup();
                served
            }
            None => {
                let known = BUILT_IN
                    .iter()
                    .flat_map(|(group, all)| all.split(' ').map(move |it| [*group, it].concat()));
                known
                    .chain(params.api_versions.iter().flat_map(|it| it.split(',')).map(Into::into))
                    .collect()
            }
        };
        Ok(Self { version, api_versions: List::typed(VERSION_SET, api_versions) })
    }

    pub fn check(&self, chart: &Chart) -> Result<()> {
        let range = chart.metadata.text("kubeVersion");
        if range.is_empty() || Range::admits(range, &self.version.numbers.join(".")) {
            return Ok(());
        }
        let message =
            format!("the chart needs Kubernetes {range}, and this is {}", self.version.full);
        Err(Problem::new(message).at(chart.origin_of("Chart.yaml")))
    }

    pub fn into_value(self) -> Value {
        Value::object(self)
    }
}

fn served_by(crd: &saltern_sdk::Value) -> Vec<String> {
    let text = |value: &saltern_sdk::Value| value.as_str().unwrap_or_default().to_owned();
    let (group, kind) = (text(&crd["spec"]["group"]), text(&crd["spec"]["names"]["kind"]));
    let versions =
        crd["spec"]["versions"].as_array().into_iter().flatten().filter(|it| it["served"] == true);
    versions
        .map(|it| text(&it["name"]))
        .flat_map(|it| [format!("{group}/{it}"), format!("{group}/{it}/{kind}")])
        .collect()
}

impl Object for Capabilities {
    fn type_name(&self) -> &'static str {
        "*common.Capabilities"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        vec![
            ("KubeVersion", Value::object(self.version.clone())),
            ("APIVersions", self.api_versions.clone().into()),
            ("HelmVersion", Value::object(HelmVersion)),
        ]
    }
}

#[derive(Clone)]
struct KubeVersion {
    /// With what a vendor adds, as in `v1.30.5-gke.1`.
    full: String,
    numbers: Vec<String>,
}

impl KubeVersion {
    fn parse(text: &str) -> Result<Self> {
        let bare = text.strip_prefix('v').unwrap_or(text);
        let core =
            bare.split(|it: char| !it.is_ascii_digit() && it != '.').next().unwrap_or_default();
        let numbers: Vec<String> =
            core.split('.').take_while(|it| !it.is_empty()).map(Into::into).collect();
        if numbers.len() < 2 {
            return Err(Problem::new(format!("`{text}` is no version of Kubernetes"))
                .hint("write it as 1.34.0"));
        }
        Ok(Self { full: format!("v{bare}"), numbers })
    }
}

impl Object for KubeVersion {
    fn type_name(&self) -> &'static str {
        "common.KubeVersion"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        let texts = [&self.full, &self.numbers[0], &self.numbers[1]];
        ["Version", "Major", "Minor"].into_iter().zip(texts.map(|it| it.as_str().into())).collect()
    }

    fn method(&self, name: &str, _: &[Value]) -> Option<saltern_gotemplate::Result> {
        match name {
            "GitVersion" => Some(Ok(self.full.as_str().into())),
            "String" => Some(Ok(self.text()?.into())),
            _ => None,
        }
    }

    fn text(&self) -> Option<String> {
        Some(format!("v{}", self.numbers.join(".")))
    }
}

struct HelmVersion;

impl Object for HelmVersion {
    fn type_name(&self) -> &'static str {
        "version.BuildInfo"
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        let names = ["Version", "GitCommit", "GitTreeState", "GoVersion", "KubeClientVersion"];
        names
            .into_iter()
            .zip([HELM_VERSION, "", "", "", KUBE_VERSION.trim_end_matches(".0")].map(Value::from))
            .collect()
    }
}
