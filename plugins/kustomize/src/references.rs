//! Makes the fields that name other objects follow those objects' changes of name.

use std::collections::{HashMap, HashSet};

use saltern_sdk::prelude::*;

use crate::fields::{Blank, Field, Fields};
use crate::node::{Node, Tag};
use crate::object::{History, Id, NO_NAMESPACE, Object, Type};

/// An object without its fields, which change meanwhile.
struct Named {
    id: Id,
    history: History,
}

impl Named {
    fn first_scope(&self) -> &str {
        self.history.former_ids.first().unwrap_or(&self.id).scope()
    }

    fn was(&self, of: &Type) -> bool {
        self.history.former_ids.iter().any(|id| of.admits(&id.of))
    }
}

#[derive(Default)]
struct Index<'a> {
    by_former_name: HashMap<&'a str, Vec<&'a Named>>,
    /// For each namespace that objects started in, those that they are in now.
    moves: HashMap<&'a str, HashSet<&'a str>>,
}

struct Referrer<'a> {
    index: &'a Index<'a>,
    own: &'a Named,
    /// Those of a RoleBinding's ServiceAccounts.
    subject_namespaces: Vec<String>,
    role: Option<Type>,
}

pub fn update(objects: &mut [Object], fields: &Fields) -> Result<()> {
    let named: Vec<_> = objects
        .iter()
        .map(|it| Named { id: it.id().clone(), history: it.history.clone() })
        .collect();
    let mut index = Index::default();
    for object in &named {
        index.moves.entry(object.first_scope()).or_default().insert(object.id.scope());
        for former in &object.history.former_ids {
            let known = index.by_former_name.entry(&former.name).or_default();
            if !known.last().is_some_and(|last| std::ptr::eq(*last, object)) {
                known.push(object);
            }
        }
    }
    if index.by_former_name.is_empty() {
        return Ok(());
    }
    for (object, own) in objects.iter_mut().zip(&named) {
        let referrer = Referrer::new(&index, own, object.node());
        let of = object.first_id().of.clone();
        let outcome = object.try_edit(|node| {
            for (target, fields) in &fields.references {
                for field in fields.iter().filter(|it| it.of.admits(&of)) {
                    field.visit(node, Blank::Nothing, &mut |it| {
                        referrer.follow(it, target, field)
                    })?;
                }
            }
            Ok(())
        });
        outcome.map_err(|it| it.at(object.origin.clone()))?;
    }
    Ok(())
}

/// Whether the shorter list ends the longer. An empty one matches only if `is_lenient`.
fn end_alike(one: &[String], other: &[String], is_lenient: bool) -> bool {
    match (one.is_empty(), other.is_empty()) {
        (true, false) | (false, true) => is_lenient,
        _ => one.ends_with(other) || other.ends_with(one),
    }
}

impl<'a> Referrer<'a> {
    fn new(index: &'a Index<'a>, own: &'a Named, node: &Node) -> Self {
        let subjects = node.get("subjects").filter(|_| own.id.of.kind == "RoleBinding");
        let subject_namespaces = (subjects.map_or(&[][..], Node::items).iter())
            .filter(|it| it.text_at(&["kind"]) == "ServiceAccount")
            .filter_map(|it| Some(it.get("namespace")?.text().to_owned()))
            .collect();
        let part = |key| Some(node.at(&["roleRef", key])?.text().to_owned());
        let role = part("apiGroup").zip(part("kind"));
        let role = role.map(|(group, kind)| Type { group, kind, version: String::new() });
        Self { index, own, subject_namespaces, role }
    }

    fn follow(&self, node: &mut Node, target: &Type, field: &Field) -> Result<()> {
        match node {
            _ if node.is_null() => Ok(()),
            Node::List(items) => items.iter_mut().try_for_each(|it| self.follow(it, target, field)),
            Node::Scalar(name) => match self.find(&name.text, None, target, field, false)? {
                Some(id) if id.name != name.text => node.set_scalar(&id.name, Tag::Unset),
                _ => Ok(()),
            },
            Node::Map(_) => {
                let name =
                    node.get("name").ok_or_else(|| Problem::new("a reference has no `name`"))?;
                let namespace = node.get("namespace").map(Node::text);
                let Some(id) = self.find(name.text(), namespace, target, field, true)? else {
                    return Ok(());
                };
                node.entry("name").set_scalar(&id.name, Tag::Unset)?;
                match id.namespace.as_str() {
                    "" => Ok(()),
                    namespace => node.entry("namespace").set_scalar(namespace, Tag::Unset),
                }
            }
        }
    }

    fn can_reach(&self, Named { id, .. }: &Named) -> bool {
        self.own.id.is_cluster_wide
            || id.is_cluster_wide
            || id.scope() == self.own.id.scope()
            || id.of.kind == "ServiceAccount" && self.subject_namespaces.contains(&id.namespace)
    }

    /// Whether anything within reach started in `namespace`. A reference then means that start.
    fn knows_as_first(&self, namespace: &str) -> bool {
        self.index.moves.get(namespace).is_some_and(|now| {
            let subjects = self.subject_namespaces.iter().map(String::as_str);
            let mut reachable = [self.own.id.scope(), NO_NAMESPACE].into_iter().chain(subjects);
            self.own.id.is_cluster_wide || reachable.any(|it| now.contains(it))
        })
    }

    fn find(
        &self,
        name: &str,
        namespace: Option<&str>,
        target: &Type,
        field: &Field,
        sets_namespace: bool,
    ) -> Result<Option<&'a Id>> {
        let mut found = self.index.by_former_name.get(name).cloned().unwrap_or_default();
        found.retain(|it| self.can_reach(it) && it.was(target));
        match namespace {
            Some(first) if self.knows_as_first(first) => {
                found.retain(|it| it.first_scope() == first)
            }
            Some(present) => found.retain(|it| it.id.scope() == present),
            None => {}
        }
        if let Some(role) = self.role.as_ref().filter(|_| field.path.ends_with("roleRef/name")) {
            found.retain(|it| it.was(role));
        }
        // Of several, take the one that went through the same overlays.
        for is_lenient in [true, false] {
            let History { prefixes, suffixes, .. } = &self.own.history;
            if found.len() > 1 {
                found.retain(|Named { history, .. }| {
                    end_alike(&history.prefixes, prefixes, is_lenient)
                        && end_alike(&history.suffixes, suffixes, is_lenient)
                });
            }
        }
        let Some(Named { id: first, .. }) = found.first() else { return Ok(None) };
        let differs =
            |id: &Id| id.name != first.name || sets_namespace && id.namespace != first.namespace;
        match found.iter().find(|it| differs(&it.id)) {
            Some(other) => {
                Err(Problem::new(format!("`{name}` could mean {first} or {}", other.id)))
            }
            None => Ok(Some(first)),
        }
    }
}
