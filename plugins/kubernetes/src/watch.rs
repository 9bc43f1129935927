//! Watches, which the host holds open.

use std::collections::BTreeMap;

use saltern_sdk::Request;
use saltern_sdk::protocol::wake::{Resume, StreamWake, Wake};

use crate::api::{METADATA, Route};
use crate::target::Target;

/// The host gives up on a stream that is silent for somewhat longer.
const SECONDS_OPEN: &str = "240";

/// A watch on the metadata of what `list` lists.
pub fn stream(list: Request, from: Option<String>) -> StreamWake {
    let Request { endpoint, path, .. } = list
        .query("watch", "1")
        .query("allowWatchBookmarks", "true")
        .query("timeoutSeconds", SECONDS_OPEN);
    let resume = Resume {
        pointer: "/object/metadata/resourceVersion".into(),
        parameter: "resourceVersion".into(),
        from,
        expired: [("/type".into(), "ERROR".into())].into(),
    };
    let (accept, resume) = (Some(METADATA.into()), Some(resume));
    StreamWake { endpoint, path, accept, resume, ..StreamWake::default() }
}

/// All objects of a kind share one watch over the whole cluster, or else one for each namespace.
pub fn for_drift(target: &Target<'_>) -> Wake {
    let Target { manifest, memory, .. } = target;
    let plural = memory.plural().map_or_else(|| usual_plural(manifest.kind), Into::into);
    let within = |namespace| {
        let (group, version) = (manifest.group, manifest.version);
        stream(Route { group, version, plural: &plural, namespace, name: "" }.request("GET"), None)
    };
    // Until it has been applied, there is no telling whether a custom kind has namespaces.
    let is_namespaced = target.own_definition_key().is_none() || memory.namespace().is_some();
    let namespace = Some(target.namespace).filter(|it| !it.is_empty());
    let mut only = BTreeMap::from([("/object/metadata/name".into(), manifest.name.into())]);
    if let Some(namespace) = namespace.filter(|_| is_namespaced) {
        only.insert("/object/metadata/namespace".into(), namespace.into());
    }
    Wake::Stream(StreamWake { only, narrower: namespace.map(|it| within(it).path), ..within("") })
}

/// `describe` cannot ask the server. This is right for all of Kubernetes' own kinds.
pub fn usual_plural(kind: &str) -> String {
    let word = kind.to_ascii_lowercase();
    match word.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if word == "endpoints" => word,
        _ if ["s", "x", "ch", "sh"].iter().any(|it| word.ends_with(it)) => word + "es",
        _ => word + "s",
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn plurals_follow_english() {
        let kinds = ["Pod", "Ingress", "NetworkPolicy", "Gateway", "Endpoints", "Sandbox"];
        let plurals = "pods ingresses networkpolicies gateways endpoints sandboxes";
        assert_eq!(kinds.map(super::usual_plural).join(" "), plurals);
    }
}
