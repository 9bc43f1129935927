//! What Kustomize knows of Kubernetes' types: which lists merge, by what, and which kinds have no
//! namespace. Its schema is that of Kubernetes 1.21, so newer types count as custom ones.

use std::cell::OnceCell;
use std::collections::HashMap;

use saltern_sdk::prelude::*;

use crate::folder::Folder;
use crate::object::Type;
use crate::setting::{Setting, Settings};

const BUILT_IN_VERSION: &str = "v1.21.2";
const TYPE_MARK: &str = "x-kubernetes-group-version-kind";
/// Ends a loop of `$ref`s.
const MAX_REFERENCES: usize = 32;

/// A field, the keys by which it merges if it is such a list, and the fields inside it.
pub struct Row(pub &'static str, pub Option<&'static [&'static str]>, pub &'static [Row]);

const fn list(name: &'static str, keys: &'static [&'static str]) -> Row {
    Row(name, Some(keys), &[])
}

const METADATA: Row =
    Row("metadata", None, &[list("finalizers", &[]), list("ownerReferences", &["uid"])]);
const CONDITIONS: Row = list("conditions", &["type"]);
const STATUS: Row = Row("status", None, &[CONDITIONS]);
const ENV: Row = list("env", &["name"]);
const DEVICES: Row = list("volumeDevices", &["devicePath"]);
const MOUNTS: Row = list("volumeMounts", &["mountPath"]);
const CONTAINER: &[Row] = &[ENV, DEVICES, MOUNTS, list("ports", &["containerPort", "protocol"])];
const EPHEMERAL: Row = Row("ephemeral", None, &[Row("volumeClaimTemplate", None, &[METADATA])]);
const POD_SPEC: &[Row] = &[
    Row("containers", Some(&["name"]), CONTAINER),
    Row("initContainers", Some(&["name"]), CONTAINER),
    Row("ephemeralContainers", Some(&["name"]), &[ENV, DEVICES, MOUNTS]),
    Row("volumes", Some(&["name"]), &[EPHEMERAL]),
    list("hostAliases", &["ip"]),
    list("imagePullSecrets", &["name"]),
    list("topologySpreadConstraints", &["topologyKey", "whenUnsatisfiable"]),
];
const TEMPLATE: Row = Row("template", None, &[METADATA, Row("spec", None, POD_SPEC)]);
const WORKLOAD: &[Row] = &[METADATA, Row("spec", None, &[TEMPLATE]), STATUS];
const JOB_TEMPLATE: Row = Row("jobTemplate", None, &[METADATA, Row("spec", None, &[TEMPLATE])]);
const POD_STATUS: Row = Row("status", None, &[CONDITIONS, list("podIPs", &["ip"])]);
const NODE_STATUS: Row = Row("status", None, &[CONDITIONS, list("addresses", &["type"])]);

const CORE: &[&str] = &["v1"];
const BOTH: &[&str] = &["v1", "v1beta1"];
const BETA: &[&str] = &["v1beta1"];

/// A group, versions and kinds.
pub type Types = (&'static str, &'static [&'static str], &'static str);

pub const NAMESPACED: &[(Types, &[Row])] = &[
    (("", CORE, "Binding ConfigMap Endpoints Event LimitRange ResourceQuota Secret"), &[METADATA]),
    (("", CORE, "PersistentVolumeClaim"), &[METADATA, STATUS]),
    (("", CORE, "Pod"), &[METADATA, Row("spec", None, POD_SPEC), POD_STATUS]),
    (("", CORE, "PodTemplate"), &[METADATA, TEMPLATE]),
    (("", CORE, "ReplicationController"), WORKLOAD),
    (
        ("", CORE, "Service"),
        &[METADATA, Row("spec", None, &[list("ports", &["port", "protocol"])]), STATUS],
    ),
    (("", CORE, "ServiceAccount"), &[METADATA, list("secrets", &["name"])]),
    (("apps", CORE, "DaemonSet Deployment ReplicaSet StatefulSet"), WORKLOAD),
    (("apps", CORE, "ControllerRevision"), &[METADATA]),
    (("autoscaling", &["v1", "v2beta1", "v2beta2"], "HorizontalPodAutoscaler"), &[METADATA]),
    (("batch", CORE, "Job"), WORKLOAD),
    (("batch", BOTH, "CronJob"), &[METADATA, Row("spec", None, &[JOB_TEMPLATE])]),
    (("coordination.k8s.io", BOTH, "Lease"), &[METADATA]),
    (("discovery.k8s.io", BOTH, "EndpointSlice"), &[METADATA]),
    (("events.k8s.io", BOTH, "Event"), &[METADATA]),
    (("extensions", BETA, "Ingress"), &[METADATA]),
    (("networking.k8s.io", BOTH, "Ingress"), &[METADATA]),
    (("networking.k8s.io", CORE, "NetworkPolicy"), &[METADATA]),
    (("policy", BOTH, "PodDisruptionBudget"), &[METADATA, STATUS]),
    (("rbac.authorization.k8s.io", BOTH, "Role RoleBinding"), &[METADATA]),
    (("storage.k8s.io", BETA, "CSIStorageCapacity"), &[METADATA]),
];

pub const CLUSTER_WIDE: &[(Types, &[Row])] = &[
    (("", CORE, "ComponentStatus"), &[METADATA, CONDITIONS]),
    (("", CORE, "Namespace"), &[METADATA, STATUS]),
    (("", CORE, "Node"), &[METADATA, Row("spec", None, &[list("podCIDRs", &[])]), NODE_STATUS]),
    (("", CORE, "PersistentVolume"), &[METADATA]),
    (
        (
            "admissionregistration.k8s.io",
            BOTH,
            "MutatingWebhookConfiguration ValidatingWebhookConfiguration",
        ),
        &[METADATA, list("webhooks", &["name"])],
    ),
    (("apiextensions.k8s.io", BOTH, "CustomResourceDefinition"), &[METADATA]),
    (("apiregistration.k8s.io", BOTH, "APIService"), &[METADATA, STATUS]),
    (("certificates.k8s.io", BOTH, "CertificateSigningRequest"), &[METADATA]),
    (("flowcontrol.apiserver.k8s.io", BETA, "FlowSchema PriorityLevelConfiguration"), &[METADATA]),
    (("networking.k8s.io", BOTH, "IngressClass"), &[METADATA]),
    (("node.k8s.io", BOTH, "RuntimeClass"), &[METADATA]),
    (("policy", BETA, "PodSecurityPolicy"), &[METADATA]),
    (("rbac.authorization.k8s.io", BOTH, "ClusterRole ClusterRoleBinding"), &[METADATA]),
    (("scheduling.k8s.io", BOTH, "PriorityClass"), &[METADATA]),
    (("storage.k8s.io", BOTH, "CSIDriver StorageClass VolumeAttachment"), &[METADATA]),
    (
        ("storage.k8s.io", BOTH, "CSINode"),
        &[METADATA, Row("spec", None, &[list("drivers", &["name"])])],
    ),
];

fn rows_of(table: &'static [(Types, &[Row])], of: &Type) -> Option<&'static [Row]> {
    let found = table.iter().find(|((group, versions, kinds), _)| {
        *group == of.group
            && versions.contains(&of.version.as_str())
            && kinds.split(' ').any(|kind| kind == of.kind)
    });
    found.map(|(_, rows)| *rows)
}

pub fn is_cluster_wide(of: &Type) -> bool {
    rows_of(CLUSTER_WIDE, of).is_some()
}

/// The built-in schema, or the first that a kustomization gives under `openapi`.
#[derive(Default)]
pub struct Schema(OnceCell<Custom>);

struct Custom {
    definitions: Value,
    names: HashMap<Type, String>,
    is_namespaced: HashMap<Type, bool>,
    /// The top kustomization's schema takes the place of the built-in one.
    stands_alone: bool,
}

/// What the schema says of one node.
#[derive(Clone, Copy)]
pub enum Shape<'a> {
    BuiltIn(Option<&'static [&'static str]>, &'static [Row]),
    Custom { definitions: &'a Value, node: &'a Value },
}

fn marked_type(mark: &Value) -> Type {
    let text = |key: &str| mark[key].as_str().unwrap_or_default().to_owned();
    Type { group: text("group"), version: text("version"), kind: text("kind") }
}

impl Schema {
    pub fn configure(&self, folder: &Folder, openapi: &Setting, is_top: bool) -> Result<()> {
        openapi.allow("path version")?;
        let (path, version) = (openapi.get("path"), openapi.get("version"));
        version.choice(&[BUILT_IN_VERSION])?;
        if path.is_set() && version.is_set() {
            return Err(openapi.fail("takes `path` or `version`, not both"));
        }
        if !path.is_set() || self.0.get().is_some() {
            return Ok(());
        }
        let (name, text) = path.blame(folder.read_text(&path.text()?))?;
        let file = Settings::parse(&name, &text, false)?;
        let mut names = HashMap::new();
        let definitions = file.top().get("definitions");
        for (name, definition) in definitions.members()? {
            let marks = definition.value[TYPE_MARK].as_array().into_iter().flatten();
            names.extend(marks.map(|mark| (marked_type(mark), name.to_owned())));
        }
        let mut is_namespaced = HashMap::new();
        for (path, methods) in file.top().get("paths").members()? {
            if let Some(mark) = methods.value["get"].get(TYPE_MARK) {
                *is_namespaced.entry(marked_type(mark)).or_default() |=
                    path.contains("namespaces/{namespace}");
            }
        }
        let definitions = definitions.value.clone();
        self.0.get_or_init(|| Custom { definitions, names, is_namespaced, stands_alone: is_top });
        Ok(())
    }

    pub fn declares_cluster_wide(&self, of: &Type) -> bool {
        self.0.get().is_some_and(|custom| custom.is_namespaced.get(of) == Some(&false))
            && rows_of(NAMESPACED, of).is_none()
    }

    pub fn shape_of(&self, of: &Type) -> Option<Shape<'_>> {
        if let Some(Custom { definitions, names, stands_alone, .. }) = self.0.get() {
            let shape =
                names.get(of).map(|it| Shape::Custom { definitions, node: &definitions[it] });
            if shape.is_some() || *stands_alone {
                return shape;
            }
        }
        let rows = rows_of(NAMESPACED, of).or_else(|| rows_of(CLUSTER_WIDE, of))?;
        Some(Shape::BuiltIn(None, rows))
    }
}

impl<'a> Shape<'a> {
    fn resolved(definitions: &'a Value, mut node: &'a Value) -> Option<Self> {
        for _ in 0..MAX_REFERENCES {
            let Some(reference) = node["$ref"].as_str() else {
                return node.is_object().then_some(Self::Custom { definitions, node });
            };
            node = definitions.pointer(reference.strip_prefix("#/definitions")?)?;
        }
        None
    }

    pub fn member(self, key: &str) -> Option<Self> {
        match self {
            Self::BuiltIn(_, rows) => {
                rows.iter().find(|row| row.0 == key).map(|row| Self::BuiltIn(row.1, row.2))
            }
            Self::Custom { definitions, node } => {
                let member = node["properties"].get(key).unwrap_or(&node["additionalProperties"]);
                Self::resolved(definitions, member)
            }
        }
    }

    pub fn item(self) -> Option<Self> {
        match self {
            Self::BuiltIn(_, rows) => Some(Self::BuiltIn(None, rows)),
            Self::Custom { definitions, node } => Self::resolved(definitions, &node["items"]),
        }
    }

    /// `None` for a list that a patch replaces. A list of scalars that merges has no keys.
    pub fn merge_keys(self) -> Option<Vec<&'a str>> {
        let node = match self {
            Self::BuiltIn(keys, _) => return keys.map(<[_]>::to_vec),
            Self::Custom { node, .. } => node,
        };
        node["x-kubernetes-patch-strategy"].as_str()?.split(',').find(|it| *it == "merge")?;
        Some(match node["x-kubernetes-list-map-keys"].as_array() {
            Some(keys) => keys.iter().filter_map(Value::as_str).collect(),
            None => node["x-kubernetes-patch-merge-key"].as_str().into_iter().collect(),
        })
    }
}
