//! The kernel's watches, and who hangs on each.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, WatchFlags};
use rustix::io::Errno;
use saltern_model::protocol::wake::{PathChange, PathWake};

use super::Inotify;
use crate::wakes::Id;

/// inotify's number for a watch.
pub type Descriptor = i32;

pub const CHANGES: [(PathChange, WatchFlags); 10] = [
    (PathChange::Create, WatchFlags::CREATE),
    (PathChange::Modify, WatchFlags::MODIFY),
    (PathChange::Attrib, WatchFlags::ATTRIB),
    (PathChange::CloseWrite, WatchFlags::CLOSE_WRITE),
    (PathChange::Delete, WatchFlags::DELETE),
    (PathChange::MovedFrom, WatchFlags::MOVED_FROM),
    (PathChange::MovedTo, WatchFlags::MOVED_TO),
    (PathChange::Open, WatchFlags::OPEN),
    (PathChange::Access, WatchFlags::ACCESS),
    (PathChange::CloseNowrite, WatchFlags::CLOSE_NOWRITE),
];

/// What makes a name mean something else.
pub const RENAMING: WatchFlags =
    WatchFlags::CREATE.union(WatchFlags::DELETE).union(WatchFlags::MOVE);

/// One watched folder.
#[derive(Default)]
pub struct Folder {
    /// Who passes through a name, and whether it is their last.
    pub named: HashMap<OsString, BTreeMap<Id, bool>>,
    /// Who watches all its entries, and where it is below their own path.
    pub whole: BTreeMap<Id, PathBuf>,
}

pub struct Watches {
    pub inotify: Inotify,
    pub folders: HashMap<Descriptor, Folder>,
}

impl Watches {
    /// Watches a folder's names, and what else `wake` wants. None if it has just gone, which the
    /// watch on its parent tells.
    pub fn watch(
        &mut self,
        folder: &Path,
        wake: Option<&PathWake>,
    ) -> Result<Option<(Descriptor, &mut Folder)>, Errno> {
        let wanted = CHANGES.iter().filter(|(change, _)| wake.is_some_and(|it| it.wants(*change)));
        let manner = WatchFlags::MASK_ADD | WatchFlags::ONLYDIR | WatchFlags::DONT_FOLLOW;
        let flags = wanted.fold(RENAMING | manner | WatchFlags::EXCL_UNLINK, |all, it| all | it.1);
        match inotify::add_watch(self.inotify.as_ref().map_err(|error| *error)?, folder, flags) {
            Ok(descriptor) => Ok(Some((descriptor, self.folders.entry(descriptor).or_default()))),
            Err(Errno::NOENT | Errno::NOTDIR) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Takes `id` off a name, or off the whole folder. The watch stays until [`Self::tidy`].
    pub fn leave(&mut self, id: Id, descriptor: Descriptor, name: Option<&OsString>) {
        let Some(Folder { named, whole }) = self.folders.get_mut(&descriptor) else { return };
        let Some(name) = name else { return drop(whole.remove(&id)) };
        let Some(passers) = named.get_mut(name) else { return };
        passers.remove(&id);
        if passers.is_empty() {
            named.remove(name);
        }
    }

    /// Ends those of these watches that nobody hangs on.
    pub fn tidy(&mut self, descriptors: impl IntoIterator<Item = Descriptor>) {
        for descriptor in descriptors {
            let is_unused = |it: &Folder| it.named.is_empty() && it.whole.is_empty();
            if let (Ok(inotify), true) =
                (&self.inotify, self.folders.get(&descriptor).is_some_and(is_unused))
            {
                self.folders.remove(&descriptor);
                // The kernel may have ended it already.
                let _ = inotify::remove_watch(inotify, descriptor);
            }
        }
    }
}

/// Why a folder has no watch, and what would give it one.
pub fn remedy(error: Errno) -> String {
    match error {
        Errno::NOSPC => {
            "inotify is out of watches: raise the sysctl `fs.inotify.max_user_watches`".into()
        }
        Errno::MFILE => {
            "inotify is out of instances: raise the sysctl `fs.inotify.max_user_instances`".into()
        }
        Errno::ACCESS => "a folder on the way cannot be read".into(),
        other => format!("inotify failed: {other}"),
    }
}
