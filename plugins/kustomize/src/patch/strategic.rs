//! Kustomize's strategic merge, which is not quite the API server's.
//!
//! It passes over the whole object, also where the patch says nothing: an empty field goes, and so
//! does a repeated item of a list that merges.

use saltern_sdk::prelude::*;

use super::list;
use crate::node::{Map, Node};
use crate::object::Type;
use crate::schema::{Schema, Shape};

pub const DIRECTIVE: &str = "$patch";

#[derive(Clone, Copy, PartialEq)]
pub enum Directive {
    Merge,
    Replace,
    Delete,
}

impl Directive {
    pub fn of(node: &Node) -> Result<Self> {
        match node.get(DIRECTIVE).map(Node::text) {
            None | Some("merge") => Ok(Self::Merge),
            Some("replace") => Ok(Self::Replace),
            Some("delete") => Ok(Self::Delete),
            Some(_) => Err(Problem::new("`$patch` must be `merge`, `replace` or `delete`")),
        }
    }
}

/// `None` if the patch deletes it.
pub fn merge(schema: &Schema, old: Option<Node>, patch: Option<Node>) -> Result<Option<Node>> {
    Merger { schema }.node(old, patch, None).map_err(|mut problem| {
        if let Some(field) = problem.field.take() {
            problem.message = format!("at `{field}`, {problem}");
        }
        problem
    })
}

#[derive(Clone, Copy)]
pub struct Merger<'a> {
    schema: &'a Schema,
}

impl<'a> Merger<'a> {
    pub fn node(
        self,
        old: Option<Node>,
        patch: Option<Node>,
        shape: Option<Shape<'a>>,
    ) -> Result<Option<Node>> {
        let old = match (old, &patch) {
            (_, Some(patch)) if patch.is_null() => return Ok(None),
            (Some(old), None) if old.is_null() => {
                return Ok(Some(old).filter(|it| !it.text().is_empty()));
            }
            (old, _) => old.filter(|it| !it.is_null()),
        };
        // An object inside a custom one merges by its own type too.
        let shape = shape.or_else(|| {
            let typed = old.iter().chain(&patch).filter(|it| it.get("apiVersion").is_some());
            typed.filter_map(|it| self.schema.shape_of(&Type::of(it))).next()
        });
        match (old, patch) {
            (None, None) => Ok(None),
            (Some(mut old @ Node::Scalar(_)), Some(new @ Node::Scalar(_))) => {
                old.overwrite(new);
                Ok(Some(old))
            }
            (Some(only @ Node::Scalar(_)), None) | (None, Some(only @ Node::Scalar(_))) => {
                Ok(Some(only))
            }
            (Some(Node::Map(old)), None) => self.members(*old, Map::default(), shape),
            (old @ (None | Some(Node::Map(_))), Some(mut patch @ Node::Map(_))) => {
                let directive = Directive::of(&patch)?;
                patch.remove(DIRECTIVE);
                match (directive, old, patch) {
                    (Directive::Merge, Some(Node::Map(old)), Node::Map(patch)) => {
                        self.members(*old, *patch, shape)
                    }
                    (Directive::Merge | Directive::Replace, _, Node::Map(patch)) => {
                        self.members(Map::default(), *patch, shape)
                    }
                    _ => Ok(None),
                }
            }
            (Some(Node::List(old)), None) => list::merge(self, Some(old), None, shape),
            (None, Some(Node::List(patch))) => list::merge(self, None, Some(patch), shape),
            (Some(Node::List(old)), Some(Node::List(patch))) => {
                list::merge(self, Some(old), Some(patch), shape)
            }
            (Some(old), Some(patch)) => {
                let (old, patch) = (old.describe(), patch.describe());
                Err(Problem::new(format!("the object has {old}, and the patch {patch}")))
            }
        }
    }

    fn members(self, old: Map, mut patch: Map, shape: Option<Shape<'a>>) -> Result<Option<Node>> {
        let mut merged = Map::with_capacity_and_hasher(old.len(), Default::default());
        let mut add = |key: String, old, patch| {
            match self.node(old, patch, shape.and_then(|it| it.member(&key))) {
                Ok(member) => merged.extend(member.map(|it| (key, it))),
                Err(problem) => {
                    let field =
                        problem.field.iter().fold(key, |key, inner| format!("{key}.{inner}"));
                    return Err(problem.field(field));
                }
            }
            Ok(())
        };
        for (key, member) in old {
            // It leaves a null, which adds nothing below.
            let change = patch.get_mut(&key).map(std::mem::take);
            add(key, Some(member), change)?;
        }
        patch.into_iter().try_for_each(|(key, member)| add(key, None, Some(member)))?;
        Ok(Some(Node::Map(Box::new(merged))))
    }
}
