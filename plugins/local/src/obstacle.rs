//! Something of the wrong type where a file, folder or link should be.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::{Change, Plan, Verdict};
use saltern_sdk::{Metadata, NodeType};

pub fn in_words(node_type: NodeType) -> &'static str {
    match node_type {
        NodeType::File => "file",
        NodeType::Directory => "folder",
        NodeType::Symlink => "symlink",
        NodeType::Fifo => "FIFO",
        NodeType::Socket => "socket",
        NodeType::Device => "device",
    }
}

/// A path, and what should be there.
pub struct Place<'a> {
    pub path: &'a str,
    pub wanted: NodeType,
    pub force: bool,
}

impl Place<'_> {
    /// What is there. Something of another type is an error, unless the spec forces it away.
    fn look(&self, host: &Reader) -> Result<Option<Metadata>> {
        match host.stat(self.path)? {
            Some(found) if found.node_type != self.wanted && !self.force => {
                let (found, wanted) = (in_words(found.node_type), in_words(self.wanted));
                Err(Problem::new(format!("`{}` is a {found}, not a {wanted}", self.path))
                    .field("/name")
                    .hint("remove it, or set `force: true` to replace it"))
            }
            found => Ok(found),
        }
    }

    /// For a plan: what is there if it has the right type, or the change that clears it away.
    pub fn survey(&self, host: &Reader) -> Result<(Option<Metadata>, Option<Change>)> {
        crate::check_absolute(host, self.path, "/name")?;
        match self.look(host)? {
            Some(found) if found.node_type != self.wanted => {
                note_size(host, self.path, &found)?;
                Ok((
                    None,
                    Some(Change::new("/type", in_words(found.node_type), in_words(self.wanted))),
                ))
            }
            found => Ok((found, None)),
        }
    }

    /// For an apply: what is there, once anything of another type is gone.
    pub fn clear(&self, host: &Writer) -> Result<Option<Metadata>> {
        match self.look(host)? {
            Some(found) if found.node_type != self.wanted => {
                host.remove_tree(self.path).map(|()| None)
            }
            found => Ok(found),
        }
    }

    /// For a delete: removes what is there, unless someone has put something else in its place.
    pub fn remove(&self, host: &Writer) -> Result<()> {
        match host.stat(self.path)?.map(|found| found.node_type) {
            Some(found) if found != self.wanted => {
                host.keep(format!("`{}` is now a {}", self.path, in_words(found)));
                Ok(())
            }
            Some(_) => host.remove(self.path),
            None => Ok(()),
        }
    }
}

/// Says how much removing a folder would take with it.
pub fn note_size(host: &Reader, path: &str, found: &Metadata) -> Result<()> {
    if found.node_type == NodeType::Directory {
        match host.count_tree(path)?.saturating_sub(1) {
            0 => {}
            1 => host.note("removes the folder and the 1 entry in it"),
            count => host.note(format!("removes the folder and the {count} entries in it")),
        }
    }
    Ok(())
}

/// The plan for a thing that is `there` or not, after `changes` and perhaps clearing the way.
pub fn plan(there: bool, clearing: Option<Change>, mut changes: Vec<Change>) -> Plan {
    if !there && clearing.is_none() {
        return Plan { changes, ..Plan::new(Verdict::Create) };
    }
    changes.splice(..0, clearing);
    Plan::from_changes(changes)
}
