//! An object under construction, with the names that it has had.

use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::rc::Rc;

use saltern_manifests::tree::Rules;
use saltern_sdk::prelude::*;

use crate::node::Node;
use crate::provenance::Provenance;
use crate::run::Run;
use crate::schema;

/// What Kustomize takes as the namespace of a cluster's own objects. A selector can match it.
pub const NO_NAMESPACE: &str = "_non_namespaceable_";

/// A group, a version and a kind. As a filter, an empty part matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type {
    pub group: String,
    pub version: String,
    pub kind: String,
}

impl Type {
    pub fn new(api_version: &str, kind: &str) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        Self { group: group.into(), version: version.into(), kind: kind.into() }
    }

    pub fn of(node: &Node) -> Self {
        Self::new(node.text_at(&["apiVersion"]), node.text_at(&["kind"]))
    }

    pub fn api_version(&self) -> String {
        [self.group.as_str(), if self.group.is_empty() { "" } else { "/" }, &self.version].concat()
    }

    pub fn admits(&self, other: &Self) -> bool {
        let admits = |wanted: &str, found: &str| wanted.is_empty() || wanted == found;
        admits(&self.kind, &other.kind)
            && admits(&self.group, &other.group)
            && admits(&self.version, &other.version)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Id {
    pub of: Type,
    pub name: String,
    /// As written, so perhaps empty.
    pub namespace: String,
    pub is_cluster_wide: bool,
}

impl Id {
    /// The namespace that counts when two ids are compared.
    pub fn scope(&self) -> &str {
        match self.namespace.as_str() {
            _ if self.is_cluster_wide => NO_NAMESPACE,
            "" => "default",
            namespace => namespace,
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.name == other.name && self.of == other.of && self.scope() == other.scope()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.of.kind, self.name)?;
        match self.namespace.as_str() {
            "" | NO_NAMESPACE => Ok(()),
            namespace => write!(f, " in `{namespace}`"),
        }
    }
}

/// What is known of an object beside its fields.
#[derive(Clone, Default)]
pub struct History {
    /// Oldest first.
    pub former_ids: Vec<Id>,
    pub prefixes: Vec<String>,
    pub suffixes: Vec<String>,
    /// The vars that take their value from it.
    pub vars: Vec<String>,
    pub is_generated: bool,
    pub is_from_chart: bool,
    pub made_by: Option<Rc<Provenance>>,
    pub changed_by: Vec<Rc<Provenance>>,
}

#[derive(Clone)]
pub struct Object {
    node: Node,
    id: Id,
    /// By the kustomization's own schema.
    is_declared_cluster_wide: bool,
    pub origin: Origin,
    pub needs_hash: bool,
    pub history: History,
}

impl Object {
    pub fn new(run: &Run, node: Node, origin: Origin) -> Self {
        let mut object = Self {
            is_declared_cluster_wide: run.schema.declares_cluster_wide(&Type::of(&node)),
            node,
            id: Id::default(),
            origin,
            needs_hash: false,
            history: History::default(),
        };
        object.edit(|_| ());
        object
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub fn into_node(self) -> Node {
        self.node
    }

    pub fn id(&self) -> &Id {
        &self.id
    }

    pub fn first_id(&self) -> &Id {
        self.history.former_ids.first().unwrap_or(&self.id)
    }

    pub fn ids(&self) -> impl Iterator<Item = &Id> {
        self.history.former_ids.iter().chain([&self.id])
    }

    /// The only way to change its fields, which keeps its id in step.
    pub fn edit<T>(&mut self, change: impl FnOnce(&mut Node) -> T) -> T {
        let outcome = change(&mut self.node);
        let of = Type::of(&self.node);
        if (&of.group, &of.version) != (&self.id.of.group, &self.id.of.version) {
            for former in &mut self.history.former_ids {
                former.of = Type { kind: std::mem::take(&mut former.of.kind), ..of.clone() };
            }
        }
        self.id = Id {
            is_cluster_wide: self.is_declared_cluster_wide || schema::is_cluster_wide(&of),
            of,
            name: self.node.text_at(&["metadata", "name"]).into(),
            namespace: self.node.text_at(&["metadata", "namespace"]).into(),
        };
        outcome
    }

    /// Like [`edit`](Self::edit), and an error names the object.
    pub fn try_edit(&mut self, change: impl FnOnce(&mut Node) -> Result<()>) -> Result<()> {
        let outcome = change(&mut self.node)
            .map_err(|it| Problem { message: format!("{}: {it}", self.id), ..it });
        self.edit(|_| outcome)
    }

    /// Call it before a change of name, so that patches and references still find the object.
    pub fn remember_id(&mut self) {
        if !self.history.former_ids.last().is_some_and(|last| last.is_same(&self.id)) {
            let namespace = self.id.scope().into();
            self.history.former_ids.push(Id { namespace, ..self.id.clone() });
        }
    }
}

/// Makes each label or each annotation text, as it is written, and drops the field if it has none.
pub fn settle_metadata(node: &mut Node, field: &str) {
    let Some(metadata) = node.get_mut("metadata") else { return };
    match metadata.get_mut(field) {
        Some(Node::Map(members)) if !members.is_empty() => {
            members.values_mut().for_each(|it| *it = Node::string(it.text()));
        }
        _ => drop(metadata.remove(field)),
    }
}

/// The objects of a YAML or JSON file, with those inside lists last.
pub fn parse(run: &Run, file: &str, text: &str) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    let mut waiting = VecDeque::from(saltern_manifests::trees(file, text, Rules::Kustomize)?);
    while let Some((lines_before, tree)) = waiting.pop_front() {
        let line = lines_before + tree.at.origin("").line;
        let origin = Origin { file: file.into(), line, column: 0 };
        let fail = |message: &str| Err(Problem::new(message).at(origin.clone()));
        let kind = tree.child("kind").and_then(|(_, it)| it.text()).unwrap_or_default();
        if let Some((_, items)) = tree.child("items").filter(|_| kind.ends_with("List")) {
            match &items.content {
                saltern_manifests::tree::Content::List(items) => {
                    waiting.extend(items.iter().map(|it| (lines_before, it.clone())));
                }
                _ if items.is_null() => {}
                _ => return fail("`items` must be a list"),
            }
            continue;
        }
        let node = Node::from(tree);
        run.count_nodes(node.weight()).map_err(|it| it.at(origin.clone()))?;
        let kind = node.text_at(&["kind"]);
        match &node {
            _ if node.is_empty() => continue,
            Node::Map(_) if kind.is_empty() => return fail("the object has no `kind`"),
            Node::Map(_) if kind.ends_with("List") => {}
            Node::Map(_) if node.text_at(&["metadata", "name"]).is_empty() => {
                return fail("the object has no `metadata.name`");
            }
            Node::Map(_) => {}
            _ => return fail(&format!("this is {}, not a Kubernetes object", node.describe())),
        }
        objects.push(Object::new(run, node, origin));
    }
    Ok(objects)
}

pub fn check_unique(objects: &[Object]) -> Result<()> {
    let mut seen = HashMap::with_capacity(objects.len());
    for Object { id, origin, .. } in objects {
        if let Some(first) = seen.insert((&id.of, &id.name, id.scope()), origin) {
            return Err(Problem::new(match first == origin {
                true => format!("{id}, from {origin}, is included twice"),
                false => format!("{id} is there twice, from {first} and from {origin}"),
            }));
        }
    }
    Ok(())
}

/// The place of the object that has or had `id`, if there is one. Several are an error.
pub fn find(objects: &[Object], id: &Id) -> Result<Option<usize>> {
    let mut found = (0..objects.len()).filter(|at| objects[*at].ids().any(|it| it.is_same(id)));
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => {
            let (first, second) = (objects[first].id(), objects[second].id());
            Err(Problem::new(format!("{id} could mean {first} or {second}")))
        }
        (first, _) => Ok(first),
    }
}
