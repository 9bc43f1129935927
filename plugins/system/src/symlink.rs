//! `file.symlink`.

use saltern_local::attributes::{self, Wanted};
use saltern_local::fields::Word;
use saltern_local::obstacle::{self, Place};
use saltern_local::{check_absolute, follows_salt, steps};
use saltern_sdk::protocol::state::{Change, Plan};
use saltern_sdk::{Attributes, Module, NodeType, Path, Problem, Reader, Result, Spec, Writer};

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
    /// The mode of those folders, in octal.
    mode: Option<Word>,
    /// The owner of the link and of those folders.
    user: Option<Word>,
    /// Their group.
    group: Option<Word>,
    /// Remove a file or folder that is in the way, or what is at `backupname`.
    #[spec(default)]
    force: bool,
    /// Move a file or folder that is in the way to this path.
    #[spec(grant = "removal", links)]
    backupname: Option<Path>,
}

impl Symlink {
    fn place(&self) -> Place<'_> {
        Place { path: &self.name, wanted: NodeType::Symlink, force: self.force }
    }

    fn owner(&self) -> Wanted<'_> {
        Wanted { mode: None, user: self.user.as_ref(), group: self.group.as_ref() }
    }

    /// Where what is in the way must go, if anything is.
    fn backup(&self, host: &Reader) -> Result<Option<&Path>> {
        let Some(backup) = &self.backupname else { return Ok(None) };
        if host.stat(&self.name)?.is_none_or(|found| found.node_type == NodeType::Symlink) {
            return Ok(None);
        }
        check_absolute(host, backup, "/backupname")?;
        if !self.force && host.stat(backup)?.is_some() {
            return Err(Problem::new(format!("`{backup}` exists already"))
                .field("/backupname")
                .hint("set `force: true` to replace it"));
        }
        Ok(Some(backup))
    }
}

impl Module for Symlink {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        host.output("path", &*self.name);
        let (found, clearing) = match self.backup(host)? {
            Some(backup) => (None, Some(Change::new("/backupname", (), &**backup))),
            None => self.place().survey(host)?,
        };
        let there = found.as_ref().and_then(|found| found.link_target.as_deref());
        let is_same = |there: &str| {
            let as_path = std::path::Path::new;
            there == &*self.target || follows_salt(host) && as_path(there) == as_path(&self.target)
        };
        let mut changes = self.owner().changes(host, found.as_ref())?;
        if !there.is_some_and(is_same) {
            changes.insert(0, Change::new("/target", there, &*self.target));
        }
        Ok(obstacle::plan(found.is_some(), clearing, changes))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        host.output("path", &*self.name);
        let owner = self.owner().resolve(host)?;
        if let Some(backup) = self.backup(host)? {
            host.remove_tree(backup)?;
            host.rename(&self.name, backup)?;
        }
        if self.place().clear(host)?.is_none() && self.makedirs {
            let mode = attributes::parse_mode(self.mode.as_ref(), "/mode")?;
            host.make_parents_with(&self.name, Attributes { mode, ..owner })?;
        }
        steps::make_link(host, &self.name, &self.target, owner)
    }

    fn delete(&self, host: &Writer) -> Result<()> {
        self.place().remove(host)
    }
}
