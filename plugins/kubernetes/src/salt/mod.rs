//! The `kubernetes.*` functions and states of Salt's extension. As there, a state patches its
//! object: it owns nothing, and leaves what it does not mention.

pub mod functions;
pub mod kinds;
pub mod labels;
mod object;
mod states;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::{Reach, Selector};

use crate::api::Route;
use crate::manifest::is_segment;
use crate::plan::no_cluster;

/// A kind of object that Salt has a word for.
#[derive(Clone, Copy)]
struct Sort {
    kind: &'static str,
    group: &'static str,
    plural: &'static str,
}

const NODE: Sort = Sort { kind: "Node", group: "", plural: "nodes" };
const SORTS: [Sort; 7] = [
    NODE,
    Sort { kind: "Namespace", group: "", plural: "namespaces" },
    Sort { kind: "Deployment", group: "apps", plural: "deployments" },
    Sort { kind: "Service", group: "", plural: "services" },
    Sort { kind: "Pod", group: "", plural: "pods" },
    Sort { kind: "Secret", group: "", plural: "secrets" },
    Sort { kind: "ConfigMap", group: "", plural: "configmaps" },
];

impl Sort {
    /// The one that the function or the state has in its name, as `kubernetes.show_pod` does.
    fn of(host: &Reader) -> Result<Self> {
        let is_named = |sort: &Self| {
            let mut words = host.kind().split(['.', '_']);
            words.any(|it| it == sort.plural || it.eq_ignore_ascii_case(sort.kind))
        };
        let unknown = || Problem::new(format!("`{}` names no kind of object", host.kind()));
        SORTS.into_iter().find(is_named).ok_or_else(unknown)
    }

    fn collection(self, namespace: Option<&str>) -> Result<Route<'_>> {
        let namespace = match self.kind {
            "Node" | "Namespace" => "",
            _ => checked("namespace", namespace.unwrap_or("default"))?,
        };
        Ok(Route { group: self.group, version: "v1", plural: self.plural, namespace, name: "" })
    }

    fn object<'a>(self, name: &'a str, namespace: Option<&'a str>) -> Result<Route<'a>> {
        Ok(Route { name: checked("name", name)?, ..self.collection(namespace)? })
    }
}

/// An empty name would stand for every object.
fn checked<'a>(what: &str, name: &'a str) -> Result<&'a str> {
    if !is_segment(name) {
        return Err(Problem::new(format!("`{name}` is not a valid {what}")));
    }
    Ok(name)
}

fn require_cluster(host: &Reader) -> Result<()> {
    if host.connection().is_some_and(|it| it.reach == Reach::Open) {
        return Ok(());
    }
    Err(no_cluster()
        .hint("set `kubernetes.kubeconfig` in Salt's config or pillar, or `KUBECONFIG`"))
}

fn in_cluster() -> Description {
    Description { connection: Some(Selector::default()), ..Description::default() }
}
