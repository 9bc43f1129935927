//! `file.symlink`.

use saltern_sdk::protocol::state::{Change, Plan};
use saltern_sdk::{Module, NodeType, Path, Reader, Result, Spec, Writer};

use crate::obstacle::{self, Place};

/// A symlink. One that points elsewhere is changed in one step.
#[derive(Spec)]
#[spec(kind = "file.symlink")]
pub struct Symlink {
    /// The link's path.
    #[spec(grant = "link", target = "target", parents = "makedirs", force = "force", replace)]
    name: Path,
    /// What it says, as written: a relative target starts at the link's folder.
    target: Path,
    /// Make missing folders above it.
    #[spec(default)]
    makedirs: bool,
    /// Remove a file or folder that is in the way.
    #[spec(default)]
    force: bool,
}

impl Symlink {
    fn place(&self) -> Place<'_> {
        Place { path: &self.name, wanted: NodeType::Symlink, force: self.force }
    }
}

impl Module for Symlink {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        host.output("path", &*self.name);
        let (found, clearing) = self.place().survey(host)?;
        let there = found.as_ref().and_then(|found| found.link_target.as_deref());
        let change =
            (there != Some(&self.target)).then(|| Change::new("/target", there, &*self.target));
        Ok(obstacle::plan(found.is_some(), clearing, Vec::from_iter(change)))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        host.output("path", &*self.name);
        if self.place().clear(host)?.is_none() && self.makedirs {
            host.make_parents(&self.name)?;
        }
        host.make_symlink(&self.name, &self.target)
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        self.place().remove(host)
    }
}
