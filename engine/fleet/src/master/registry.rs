//! The minions' keys on the master's disk: a folder for each standing, and a file for each id.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use saltern_model::{Context, Problem, Result};
use saltern_store::files;

use crate::wire::check_id;
use crate::{Public, Secret};

/// The keys that have been given a way to the broker, which must be told when one is no longer
/// accepted.
const ISSUED: &str = "issued";
/// As many as fit in the one message that tells the broker of them.
const MOST_REVOKED: usize = 10_000;

/// What the broker must refuse.
///
/// Each pass belongs to an era. When too many keys of one are gone, the next begins: all earlier
/// passes are void, and the minions that are still accepted get new ones at the door. The keys of
/// each era are noted in a folder of [`ISSUED`]: `0`, `1` and so on.
#[derive(PartialEq)]
pub(crate) struct Revoked {
    pub era: u32,
    /// Of that era.
    pub keys: BTreeSet<String>,
}

/// What the operator has said of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It gets jobs.
    Accepted,
    /// It came with an id that another key has.
    Denied,
    /// Nothing yet.
    Pending,
    /// It gets nothing.
    Rejected,
}

impl Standing {
    /// In the order in which they are listed.
    pub const ALL: [Self; 4] = [Self::Accepted, Self::Denied, Self::Pending, Self::Rejected];

    /// Its folder.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "minions",
            Self::Denied => "minions_denied",
            Self::Pending => "minions_pre",
            Self::Rejected => "minions_rejected",
        }
    }
}

/// A master's folder of keys.
#[derive(Clone)]
pub struct Registry(PathBuf);

impl Registry {
    /// Touches nothing.
    pub fn at(folder: &Path) -> Self {
        Self(folder.into())
    }

    /// The master's own key, which is made on first use.
    pub fn secret(&self) -> Result<Arc<Secret>> {
        let file = self.0.join("master.key");
        if !file.exists() && !self.issued(0)?.is_empty() {
            return Err(Problem::new(format!(
                "`{}` is gone, and minions have pinned it",
                file.display()
            ))
            .hint(format!("restore it, or remove `{ISSUED}` beside it to start afresh")));
        }
        Secret::at(&file)
    }

    fn file(&self, standing: Standing, id: &str) -> Result<PathBuf> {
        check_id(id).map(|()| self.0.join(standing.name()).join(id))
    }

    /// Sorted.
    pub fn ids(&self, standing: Standing) -> Result<Vec<String>> {
        let names = files::list(&self.0.join(standing.name()))?.into_iter().map(|it| it.0);
        Ok(names.filter(|it| check_id(it).is_ok()).collect())
    }

    /// `None` unless that id has a key of that standing.
    pub fn key(&self, standing: Standing, id: &str) -> Result<Option<Public>> {
        let file = self.file(standing, id)?;
        let parse = |it: Vec<u8>| String::from_utf8_lossy(&it).parse();
        files::read_file(&file)?.map(parse).transpose().context(|| format!("`{}`", file.display()))
    }

    pub(crate) fn put(&self, standing: Standing, id: &str, key: &Public) -> Result<()> {
        files::make_folder(&self.0.join(standing.name()))?;
        files::replace_file(&self.file(standing, id)?, format!("{key}\n").as_bytes())
    }

    /// Gives a key another standing or, with none, deletes it.
    pub fn change(&self, id: &str, from: Standing, to: Option<Standing>) -> Result<()> {
        let (old, new) = (self.file(from, id)?, to.map(|it| self.file(it, id)).transpose()?);
        new.iter().flat_map(|it| it.parent()).try_for_each(files::make_folder)?;
        let change = || {
            match &new {
                Some(new) => std::fs::rename(&old, new).and_then(|()| files::sync_parent(new))?,
                None => std::fs::remove_file(&old)?,
            }
            files::sync_parent(&old)
        };
        change().context(|| format!("cannot change `{}`", old.display()))
    }

    /// When the list of accepted keys last changed.
    pub(crate) fn changed(&self) -> Option<SystemTime> {
        self.0.join(Standing::Accepted.name()).metadata().ok()?.modified().ok()
    }

    fn folder_of(&self, era: u32) -> PathBuf {
        self.0.join(ISSUED).join(era.to_string())
    }

    fn era(&self) -> Result<u32> {
        let (mut era, unreadable) =
            (0, || format!("cannot read `{}`", self.0.join(ISSUED).display()));
        while self.folder_of(era + 1).try_exists().context(unreadable)? {
            era += 1;
        }
        Ok(era)
    }

    /// Returns the era that the key's pass is to have.
    pub(crate) fn note_issued(&self, nkey: &str) -> Result<u32> {
        let era = self.era()?;
        let file = self.folder_of(era).join(nkey);
        if !file.exists() {
            files::make_folder(&self.folder_of(era))?;
            files::replace_file(&file, b"")?;
        }
        Ok(era)
    }

    fn issued(&self, era: u32) -> Result<BTreeSet<String>> {
        let names = files::list(&self.folder_of(era))?.into_iter().map(|it| it.0);
        Ok(names.filter(|it| it.starts_with('U')).collect())
    }

    /// Begins the next era if need be. Masters that do so at once make the same folder.
    pub(crate) fn revoked(&self, is_accepted: impl Fn(&str) -> bool) -> Result<Revoked> {
        loop {
            let era = self.era()?;
            let mut keys = self.issued(era)?;
            keys.retain(|it| !is_accepted(it));
            if keys.len() <= MOST_REVOKED {
                return Ok(Revoked { era, keys });
            }
            tracing::info!("over {MOST_REVOKED} keys are gone, so each minion must get a new pass");
            let next = self.folder_of(era + 1);
            files::make_folder(&next)?;
            files::sync_parent(&next)?;
        }
    }
}
