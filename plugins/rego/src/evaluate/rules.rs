//! Puts the results of a rule's clauses together.

use std::collections::{BTreeMap, BTreeSet};

use regorus::Value;
use saltern_sdk::Problem;
use saltern_sdk::protocol::Origin;

use super::steps::Search;
use super::{Evaluated, Evaluator};
use crate::builtins::entries;
use crate::program::{Clause, Node, NodeId, Shape, Term};

impl Evaluator<'_> {
    pub fn build(&mut self, id: NodeId) -> Evaluated<Value> {
        let mut draft = match self.program[id].shape {
            Shape::Single | Shape::Function(_) => return self.single_value(id, &[]),
            Shape::Set => Draft::Set(BTreeSet::new()),
            Shape::Namespace | Shape::Object => Draft::Object(BTreeMap::new()),
        };
        self.fill(id, &mut Vec::new(), &mut draft)?;
        Ok(draft.finish())
    }

    /// The value of a function, or of a rule that has just one.
    pub fn single_value(&mut self, id: NodeId, arguments: &[Value]) -> Evaluated<Value> {
        let node = &self.program[id];
        let mut known = Value::Undefined;
        for chain in &node.definitions {
            if matches!(&chain[..], [Clause { value: Term::Constant(it), .. }] if *it == known) {
                continue;
            }
            for clause in chain {
                let holds = self.results(clause, arguments, &mut |_, value| {
                    if !matches!(known, Value::Undefined) && known != value {
                        return Err(conflict(node, &clause.origin));
                    }
                    known = value;
                    Ok(())
                })?;
                if holds {
                    break;
                }
            }
        }
        if let (Value::Undefined, Some(default)) = (&known, &node.default) {
            self.results(default, arguments, &mut |_, value| {
                known = value;
                Ok(())
            })?;
        }
        Ok(known)
    }

    /// Adds what a node and the nodes within it define to `draft`, at `path`.
    fn fill(&mut self, id: NodeId, path: &mut Vec<Value>, draft: &mut Draft) -> Evaluated<()> {
        let program = self.program;
        let node = &program[id];
        for clause in node.definitions.iter().flatten() {
            self.results(clause, &[], &mut |keys, value| {
                let added = draft.add(path.iter().chain(keys), value, clause.contains);
                added.ok_or_else(|| conflict(node, &clause.origin))
            })?;
        }
        for (name, part) in program.parts(id) {
            path.push(name.into());
            let child = &program[part];
            // Only computed keys can reach into a child, which must then stay open to them.
            let is_open = node.shape == Shape::Object || path.len() > 1;
            let added = match child.shape {
                Shape::Namespace | Shape::Object if is_open => {
                    self.fill(part, path, draft)?;
                    draft.reach(path.iter(), || Draft::Object(BTreeMap::new())).map(drop)
                }
                Shape::Set => {
                    let members = self.document(part)?;
                    draft.reach(path.iter(), || Draft::Set(BTreeSet::new()));
                    entries(&members)
                        .try_for_each(|(_, it)| draft.add(path.iter(), it.clone(), true))
                }
                _ => match self.document(part)? {
                    Value::Undefined => Some(()),
                    value => draft.add(path.iter(), value, false),
                },
            };
            added.ok_or_else(|| conflict(node, &child.origin))?;
            path.pop();
        }
        Ok(())
    }

    /// Calls `found` with the keys and the value of each solution. Says whether there was any.
    fn results(
        &mut self,
        clause: &Clause,
        arguments: &[Value],
        found: &mut dyn FnMut(&[Value], Value) -> Evaluated<()>,
    ) -> Evaluated<bool> {
        let mut frame = Vec::with_capacity(clause.slots);
        frame.extend_from_slice(arguments);
        frame.resize_with(clause.slots, || Value::Undefined);
        let is_constant = clause.keys.is_empty() && matches!(clause.value, Term::Constant(_));
        let mut holds = false;
        self.solve(&clause.body, &mut frame, &mut |this, frame| {
            match (this.terms(&clause.keys, frame)?, this.term(&clause.value, frame)?) {
                (None, _) | (_, Value::Undefined) => return Ok(Search::Continue),
                (Some(keys), value) => found(&keys, value)?,
            }
            holds = true;
            Ok(if is_constant { Search::Stop } else { Search::Continue })
        })?;
        Ok(holds)
    }
}

/// The values stay out of the message, as they may be sensitive.
fn conflict(node: &Node, origin: &Origin) -> Box<Problem> {
    Problem::new(format!("`{}` gives two different values where only one can be", node.path))
        .hint("make its conditions exclude each other, or collect the values with `contains`")
        .at(origin.clone())
        .into()
}

/// A value that rules are still adding to.
enum Draft {
    Finished(Value),
    Set(BTreeSet<Value>),
    Object(BTreeMap<Value, Draft>),
}

impl Draft {
    /// What is at `path`, or else `new`. None if something on the way is not an open object.
    fn reach<'k>(
        &mut self,
        path: impl Iterator<Item = &'k Value>,
        new: impl Fn() -> Self,
    ) -> Option<&mut Self> {
        let (mut path, mut draft) = (path.peekable(), self);
        while let Some(key) = path.next() {
            let Self::Object(members) = draft else { return None };
            draft = members.entry(key.clone()).or_insert_with(|| match path.peek() {
                Some(_) => Self::Object(BTreeMap::new()),
                None => new(),
            });
        }
        Some(draft)
    }

    /// None if that conflicts with what is there.
    fn add<'k>(
        &mut self,
        path: impl Iterator<Item = &'k Value>,
        value: Value,
        is_member: bool,
    ) -> Option<()> {
        let new =
            || if is_member { Self::Set(BTreeSet::new()) } else { Self::Finished(value.clone()) };
        match self.reach(path, new)? {
            Self::Set(members) if is_member => {
                members.insert(value);
                Some(())
            }
            Self::Finished(known) if !is_member && *known == value => Some(()),
            _ => None,
        }
    }

    fn finish(self) -> Value {
        match self {
            Self::Finished(value) => value,
            Self::Set(members) => members.into(),
            Self::Object(members) => {
                let members = members.into_iter().map(|(key, draft)| (key, draft.finish()));
                members.collect::<BTreeMap<_, _>>().into()
            }
        }
    }
}
