//! Changes below one folder, worked out once for a plan to show or an apply to make.

use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::Change;
use saltern_sdk::{Attributes, Metadata, NodeType, Reader, Result, Writer};

use crate::attributes::{self, UNBORN};
use crate::{obstacle, tree};

/// How many steps a plan lists.
const SHOWN: usize = 200;

pub enum Step {
    Remove(NodeType),
    Folder(Attributes),
    Write(Vec<u8>, Attributes),
    Copy(String, Attributes),
    Link(String, Attributes),
    /// From what there is, to what is wanted.
    Set(Attributes, Attributes),
}

pub struct Steps<'a> {
    root: &'a str,
    /// Each with its path below the root, and the change to show if that says more than the step.
    list: Vec<(String, Step, Option<Change>)>,
}

impl<'a> Steps<'a> {
    pub fn below(root: &'a str) -> Self {
        Self { root, list: Vec::new() }
    }

    pub fn push(&mut self, relative: &str, step: Step) {
        self.list.push((relative.into(), step, None));
    }

    pub fn push_with(&mut self, relative: &str, step: Step, shown: Change) {
        self.list.push((relative.into(), step, Some(shown)));
    }

    /// Gives what is `found` an owner and a mode, if it lacks them.
    pub fn set(&mut self, relative: &str, found: &Metadata, set: Attributes) {
        if let Some(set) = attributes::lacking(set, found) {
            self.push(relative, Step::Set(attributes::of(found), set));
        }
    }

    /// Like `set`, for a whole tree's worth, where a file's other names may lie outside the tree.
    pub fn set_unshared(&mut self, host: &Reader, at: &str, found: &Metadata, set: Attributes) {
        if found.node_type == NodeType::Directory || found.links <= 1 {
            self.set(at, found, set);
        } else if attributes::lacking(set, found).is_some() {
            host.note(format!("`{at}` keeps its owner and mode: it has other hard links"));
        }
    }

    pub fn changes(self, host: &Reader) -> Vec<Change> {
        if self.list.len() > SHOWN {
            host.note(format!("and {} more changes", self.list.len() - SHOWN));
        }
        let show = |(relative, step, shown): (String, Step, Option<Change>)| {
            let field = pointer::child("/files", if relative.is_empty() { "." } else { &relative });
            match (shown, step) {
                (Some(shown), _) => Change { field, ..shown },
                (_, Step::Remove(found)) => Change::new(&field, obstacle::in_words(found), ()),
                (_, Step::Folder(_)) => Change::new(&field, (), "folder"),
                (_, Step::Write(..) | Step::Copy(..)) => Change::new(&field, (), "file"),
                (_, Step::Link(target, _)) => Change::new(&field, (), format!("link to {target}")),
                (_, Step::Set(old, new)) => {
                    Change::new(&field, in_words(old, new), in_words(new, new))
                }
            }
        };
        self.list.into_iter().take(SHOWN).map(show).collect()
    }

    pub fn take(self, host: &Writer) -> Result<()> {
        // A folder that its owner may not write to gets that mode once it is filled.
        let mut closing = Vec::new();
        for (relative, step, _) in self.list {
            let path = tree::join(self.root, &relative);
            match step {
                Step::Remove(_) => host.remove_tree(&path)?,
                Step::Folder(set) => {
                    let open = Attributes { mode: set.mode.map(|mode| mode | 0o700), ..set };
                    host.make_directory(&path, open)?;
                    closing.extend((open.mode != set.mode).then_some((path, set)));
                }
                Step::Write(bytes, set) => host.write_with(&path, bytes, set)?,
                Step::Copy(source, set) => host.copy(&source, &path, set)?,
                Step::Link(target, set) => make_link(host, &path, &target, set)?,
                Step::Set(_, set) => host.set_attributes(&path, set)?,
            }
        }
        closing.into_iter().rev().try_for_each(|(path, set)| host.set_attributes(&path, set))
    }
}

pub fn make_link(host: &Writer, path: &str, target: &str, set: Attributes) -> Result<()> {
    host.make_symlink(path, target)?;
    if set.uid.is_none() && set.gid.is_none() {
        return Ok(());
    }
    host.set_attributes(path, Attributes { mode: None, ..set })
}

/// Those of `values` that `wanted` has.
fn in_words(values: Attributes, wanted: Attributes) -> String {
    let owner = |what, id| match id {
        UNBORN => format!("a new {what}"),
        id => format!("{what} {id}"),
    };
    let words = [
        wanted.mode.and(values.mode).map(|mode| format!("mode {mode:04o}")),
        wanted.uid.and(values.uid).map(|id| owner("user", id)),
        wanted.gid.and(values.gid).map(|id| owner("group", id)),
    ];
    Vec::from_iter(words.into_iter().flatten()).join(", ")
}
