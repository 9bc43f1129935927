//! What a generator can learn of a cluster, through its endpoint `cluster`.

use saltern_sdk::prelude::*;

/// Every group's kinds in one answer. A server too old for it gives the plain list.
const ALL_AT_ONCE: &str =
    "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json";

/// Whether it is a built-in kind that has no namespace. Only discovery can tell of a custom kind.
pub fn is_cluster_scoped(group: &str, kind: &str) -> bool {
    let kinds: &[&str] = match group {
        "admissionregistration.k8s.io"
        | "apiextensions.k8s.io"
        | "apiregistration.k8s.io"
        | "flowcontrol.apiserver.k8s.io"
        | "internal.apiserver.k8s.io"
        | "node.k8s.io"
        | "storagemigration.k8s.io" => return true,
        "" => &["Namespace", "Node", "PersistentVolume"],
        "certificates.k8s.io" => &["CertificateSigningRequest", "ClusterTrustBundle"],
        "networking.k8s.io" => &["IPAddress", "IngressClass", "ServiceCIDR"],
        "rbac.authorization.k8s.io" => &["ClusterRole", "ClusterRoleBinding"],
        "resource.k8s.io" => &["DeviceClass", "DeviceTaintRule", "ResourceSlice"],
        "scheduling.k8s.io" => &["PriorityClass"],
        "storage.k8s.io" => {
            &["CSIDriver", "CSINode", "StorageClass", "VolumeAttachment", "VolumeAttributesClass"]
        }
        _ => &[],
    };
    kinds.contains(&kind)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The start of the path of every kind in a group's version.
pub fn root_of(api_version: &str) -> Vec<&str> {
    [if api_version.contains('/') { "apis" } else { "api" }]
        .into_iter()
        .chain(api_version.splitn(2, '/'))
        .collect()
}

/// A request for what is at a path.
pub fn get(path: &[&str]) -> Request {
    Request::new("cluster", "GET", path)
}

/// The answer's JSON, or null if there is no such thing.
pub fn read(source: &Source, request: Request) -> Result<Value> {
    let response = source.send(request)?;
    if response.status == 404 { Ok(Value::Null) } else { response.json() }
}

/// The version of Kubernetes, such as `v1.34.1`.
pub fn version(source: &Source) -> Result<String> {
    Ok(text(&source.send(get(&["version"]).cached())?.json()?["gitVersion"]).into())
}

/// Each `GROUP/VERSION`, and each `GROUP/VERSION/KIND`.
pub fn api_versions(source: &Source) -> Result<Vec<String>> {
    let mut found = Vec::new();
    let mut add = |name: &str, kinds: Vec<&Value>| {
        found.extend(
            kinds.into_iter().map(|kind| format!("{name}/{}", text(kind))).chain([name.into()]),
        );
    };
    for root in ["api", "apis"] {
        let answer = read(source, get(&[root]).header("Accept", ALL_AT_ONCE))?;
        for group in items(&answer["items"]) {
            for version in items(&group["versions"]) {
                let name =
                    format!("{}/{}", text(&group["metadata"]["name"]), text(&version["version"]));
                add(
                    name.trim_start_matches('/'),
                    items(&version["resources"]).map(|it| &it["responseKind"]["kind"]).collect(),
                );
            }
        }
        let grouped = items(&answer["groups"])
            .flat_map(|it| items(&it["versions"]))
            .map(|it| &it["groupVersion"]);
        for name in items(&answer["versions"]).chain(grouped).map(text) {
            // As in Helm, a group whose own server is down has no kinds, and fails nothing.
            let listed = source.send(get(&root_of(name)))?.json().unwrap_or_default();
            add(name, items(&listed["resources"]).map(|it| &it["kind"]).collect());
        }
    }
    Ok(found)
}
