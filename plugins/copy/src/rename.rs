//! `file.rename`.

use saltern_local::{check_absolute, nothing_to_delete, obstacle};
use saltern_sdk::protocol::state::{Change, Plan, Verdict};
use saltern_sdk::{Module, Path, Problem, Reader, Result, Spec, Writer};

/// A move of a file, link or folder, if that is still at its old path and nothing is at the new.
#[derive(Spec)]
#[spec(kind = "file.rename", ownership = "part", traceless)]
pub struct Rename {
    /// The new path.
    #[spec(grant = "removal", parents = "makedirs", links)]
    name: Path,
    /// The old one.
    #[spec(grant = "removal")]
    source: Path,
    /// Remove what is at the new path.
    #[spec(default)]
    force: bool,
    /// Make missing folders above it.
    #[spec(default)]
    makedirs: bool,
}

impl Module for Rename {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        check_absolute(host, &self.name, "/name")?;
        let found = host.stat(&self.name)?;
        if host.stat(&self.source)?.is_none() || found.is_some() && !self.force {
            return Ok(Plan::new(Verdict::Unchanged));
        }
        let [old, new] = [&*self.source, &*self.name].map(std::path::Path::new);
        if old.starts_with(new) || new.starts_with(old) {
            return Err(Problem::new("one of its paths holds the other").field("/source"));
        }
        found.iter().try_for_each(|found| obstacle::note_size(host, &self.name, found))?;
        Ok(Plan::from_changes(vec![Change::new("/name", &*self.source, &*self.name)]))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        if self.force {
            host.remove_tree(&self.name)?;
        }
        if self.makedirs {
            host.make_parents(&self.name)?;
        }
        host.rename(&self.source, &self.name)
    }

    nothing_to_delete!();
}
