//! JSON patches (RFC 6902), as leniently as Kustomize applies them: `replace` may add a member,
//! a missing one equals null, and an index below zero counts from the end.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;

use crate::node::Node;
use crate::object::{self, Object};
use crate::run::{Run, check_depth};
use crate::setting::Settings;

pub struct Operation {
    name: String,
    path: String,
    from: String,
    value: Node,
    /// `None` in an inline patch.
    origin: Option<Origin>,
}

pub fn parse(file: &str, text: &str) -> Result<Vec<Operation>> {
    let settings = Settings::parse(file, text, false)?;
    let mut operations = Vec::new();
    for entry in settings.top().items()? {
        operations.push(Operation {
            name: entry.get("op").required_text()?,
            path: entry.get("path").text()?,
            from: entry.get("from").text()?,
            value: entry.get("value").value.clone().into(),
            origin: Some(entry.origin()).filter(|_| !file.is_empty()),
        });
    }
    Ok(operations)
}

pub fn apply(run: &Run, operations: &[Operation], object: &mut Object) -> Result<()> {
    // Kustomize keeps its own notes in annotations, so a patch can often add to those of an
    // object that was written with none.
    let history = &object.history;
    let has_notes =
        !history.former_ids.is_empty() || history.is_generated || history.made_by.is_some();
    object.try_edit(|node| {
        *node = std::mem::take(node).into_value()?.into();
        if has_notes && node.at(&["metadata", "annotations"]).is_none_or(Node::is_null) {
            *node.entry("metadata").entry("annotations") = Node::empty_map();
        }
        for operation in operations {
            operation.apply(run, node).map_err(|problem| {
                let Operation { name, path, origin, .. } = operation;
                let message = format!("the patch's `{name}` at `{path}` failed: {problem}");
                Problem { message, origin: origin.clone().map(Box::new), ..problem }
            })?;
        }
        object::settle_metadata(node, "annotations");
        Ok(())
    })
}

impl Operation {
    fn apply(&self, run: &Run, top: &mut Node) -> Result<()> {
        let depth = pointer::keys(&self.path).count();
        match self.name.as_str() {
            "replace" if self.path.is_empty() => *top = run.copy(&self.value, 0)?,
            "add" => Slot::find(top, &self.path)?.add(run.copy(&self.value, depth)?)?,
            "replace" => Slot::find(top, &self.path)?.replace(run.copy(&self.value, depth)?)?,
            "remove" => drop(Slot::find(top, &self.path)?.remove()?),
            "move" => {
                let moved = Slot::find(top, &self.from)?.remove()?;
                check_depth(depth + moved.depth())?;
                Slot::find(top, &self.path)?.add(moved)?;
            }
            "copy" => {
                let copy = run
                    .copy(Slot::find(top, &self.from)?.get()?.unwrap_or(&Node::default()), depth)?;
                Slot::find(top, &self.path)?.add(copy)?;
            }
            "test" => {
                let found = match self.path.as_str() {
                    "" => top.clone(),
                    path => Slot::find(top, path)?.get()?.cloned().unwrap_or_default(),
                };
                if found != self.value {
                    return Err(Problem::new("the value there is another"));
                }
            }
            _ => {
                let known = ["add", "remove", "replace", "move", "copy", "test"];
                return Err(Problem::new("there is no such operation").suggest(&self.name, known));
            }
        }
        Ok(())
    }
}

/// A list or a map, and a key in it.
struct Slot<'a> {
    parent: &'a mut Node,
    key: String,
}

fn index(key: &str, length: usize) -> Result<usize> {
    let index = key.parse::<isize>().ok().and_then(|it| match usize::try_from(it) {
        Ok(index) => Some(index),
        Err(_) => length.checked_add_signed(it),
    });
    index
        .filter(|it| *it < length)
        .ok_or_else(|| Problem::new(format!("the list has no item `{key}`")))
}

impl<'a> Slot<'a> {
    fn find(top: &'a mut Node, path: &str) -> Result<Self> {
        // What comes before the first slash is passed over.
        let mut keys: Vec<_> =
            pointer::keys(&path[path.find('/').unwrap_or(path.len())..]).collect();
        let key = keys.pop().ok_or_else(|| Problem::new("a path must start with `/`"))?;
        let mut parent = top;
        for key in keys {
            let inner = match parent {
                Node::List(items) => index(&key, items.len()).map(|at| items.get_mut(at))?,
                _ => parent.get_mut(&key),
            };
            parent = (inner.filter(|it| !matches!(it, Node::Scalar(_))))
                .ok_or_else(|| Problem::new(format!("there is no list or mapping `{key}`")))?;
        }
        Ok(Self { parent, key })
    }

    fn get(self) -> Result<Option<&'a Node>> {
        match &*self.parent {
            Node::List(items) => Ok(items.get(index(&self.key, items.len())?)),
            other => Ok(other.get(&self.key)),
        }
    }

    fn add(self, value: Node) -> Result<()> {
        match self.parent {
            Node::List(items) if self.key == "-" => items.push(value),
            Node::List(items) => items.insert(index(&self.key, items.len() + 1)?, value),
            other => *other.entry(&self.key) = value,
        }
        Ok(())
    }

    fn replace(self, value: Node) -> Result<()> {
        match self.parent {
            Node::List(items) => {
                let at = index(&self.key, items.len())?;
                items[at] = value;
            }
            other => *other.entry(&self.key) = value,
        }
        Ok(())
    }

    fn remove(self) -> Result<Node> {
        let Self { parent, key } = self;
        match parent {
            Node::List(items) => Ok(items.remove(index(&key, items.len())?)),
            other => other.remove(&key).ok_or_else(|| Problem::new(format!("there is no `{key}`"))),
        }
    }
}
