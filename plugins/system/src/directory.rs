//! `file.directory`.

use saltern_sdk::protocol::state::{Description, Plan};
use saltern_sdk::{Module, NodeType, Path, Problem, Reader, Result, Spec, Writer};

use crate::attributes::{self, Wanted, Word};
use crate::obstacle::{self, Place};

/// A folder. What is in it is left alone, and on removal a folder that holds anything stays.
#[derive(Spec)]
#[spec(kind = "file.directory", ownership = "same-kind")]
pub struct Directory {
    /// The folder's path.
    #[spec(grant = "directory", parents = "makedirs", force = "force", replace)]
    name: Path,
    /// Its mode, in octal. Default: an existing folder keeps its own.
    mode: Option<Word>,
    /// Another name for `mode`.
    dir_mode: Option<Word>,
    /// Its owner, by name or number.
    user: Option<Word>,
    /// Its group, likewise.
    group: Option<Word>,
    /// Make missing folders above it.
    #[spec(default)]
    makedirs: bool,
    /// Remove a file, FIFO, socket or device that is in the way.
    #[spec(default)]
    force: bool,
}

impl Directory {
    fn wanted(&self) -> Wanted<'_> {
        let mode = self.dir_mode.as_ref().or(self.mode.as_ref());
        Wanted { mode, user: self.user.as_ref(), group: self.group.as_ref() }
    }

    fn place(&self) -> Place<'_> {
        Place { path: &self.name, wanted: NodeType::Directory, force: self.force }
    }
}

impl Module for Directory {
    fn describe(&self, _: &Reader) -> Result<Description> {
        if self.mode.is_some() && self.dir_mode.is_some() {
            let problem = Problem::new("give `mode` or `dir_mode`, not both");
            return Err(problem.field("/dir_mode"));
        }
        self.wanted().mode().map(|_| Description::default())
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        host.output("path", &*self.name);
        let (found, clearing) = self.place().survey(host)?;
        Ok(obstacle::plan(found.is_some(), clearing, self.wanted().changes(host, found.as_ref())?))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        host.output("path", &*self.name);
        let set = self.wanted().resolve(host)?;
        if self.place().clear(host)?.is_some() {
            return host.set_attributes(&self.name, set);
        }
        if self.makedirs {
            host.make_parents_with(&self.name, attributes::for_parents(set))?;
        }
        host.make_directory(&self.name, set)
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        self.place().remove(host)
    }
}
