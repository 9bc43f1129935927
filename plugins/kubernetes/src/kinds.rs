//! What is known of Kubernetes' own kinds without asking a server.

use saltern_sdk::Value;

use crate::manifest::{Manifest, items, take};

/// Whether it is a built-in kind that has no namespace. Only discovery can tell of a custom kind.
pub fn is_cluster_scoped(manifest: &Manifest<'_>) -> bool {
    saltern_manifests::cluster::is_cluster_scoped(manifest.group, manifest.kind)
}

/// What others refer to goes first. Webhooks go last, as their servers must be there to answer.
pub fn rank(manifest: &Manifest<'_>) -> u8 {
    match (manifest.group, manifest.kind) {
        ("", "Namespace") | ("apiextensions.k8s.io", _) => 10,
        ("", "ServiceAccount" | "ResourceQuota" | "LimitRange")
        | ("rbac.authorization.k8s.io", "Role" | "ClusterRole")
        | ("networking.k8s.io", "NetworkPolicy" | "IngressClass")
        | ("scheduling.k8s.io" | "storage.k8s.io" | "node.k8s.io", _) => 20,
        ("rbac.authorization.k8s.io", _) => 25,
        ("", "Pod" | "ReplicationController") | ("apps" | "batch", _) => 40,
        ("" | "policy", _) => 30,
        ("admissionregistration.k8s.io" | "apiregistration.k8s.io", _) => 60,
        _ => 50,
    }
}

/// Whether `spec.replicas` falls back to 1 when nobody sets it.
pub fn has_replicas(manifest: &Manifest<'_>) -> bool {
    matches!(
        (manifest.group, manifest.kind),
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet") | ("", "ReplicationController")
    )
}

/// Drops the empty values that manifests have where a controller fills a field in. Applied with
/// force, each would wipe out that controller's work in every run.
pub fn drop_placeholders(manifest: &Manifest<'_>, body: &mut Value) {
    let whole = manifest.whole;
    let mut drop_empty_ca = |parent: &str| {
        let bundle = whole.pointer(parent).map_or(&Value::Null, |it| &it["caBundle"]);
        // The last is a line break, which older servers needed.
        if bundle.is_null() || bundle == "" || bundle == "Cg==" {
            take(body, parent, "caBundle");
        }
    };
    match manifest.group {
        "admissionregistration.k8s.io" => (0..items(&whole["webhooks"]).len())
            .for_each(|at| drop_empty_ca(&format!("/webhooks/{at}/clientConfig"))),
        "apiextensions.k8s.io" => drop_empty_ca("/spec/conversion/webhook/clientConfig"),
        "apiregistration.k8s.io" => drop_empty_ca("/spec"),
        "rbac.authorization.k8s.io"
            if whole["aggregationRule"].is_object() && items(&whole["rules"]).is_empty() =>
        {
            take(body, "", "rules");
        }
        _ if has_replicas(manifest) && whole["spec"]["replicas"].is_null() => {
            take(body, "/spec", "replicas");
        }
        _ => {}
    }
}

pub fn is_system_namespace(name: &str) -> bool {
    matches!(name, "default" | "kube-system" | "kube-public" | "kube-node-lease")
}
