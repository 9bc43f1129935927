//! Tells the files that a run has put in place from what others made of them.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

/// What a rename leaves as it is.
#[derive(PartialEq)]
struct Imprint {
    inode: (u64, u64),
    size: u64,
    modified: (i64, i64),
    access: (u32, u32, u32),
}

impl Imprint {
    fn of(found: &Metadata) -> Self {
        Self {
            inode: (found.dev(), found.ino()),
            size: found.size(),
            modified: (found.mtime(), found.mtime_nsec()),
            access: (found.mode(), found.uid(), found.gid()),
        }
    }
}

/// The last file that was put at each path.
#[derive(Default)]
pub struct OwnWrites(Mutex<HashMap<PathBuf, Imprint>>);

impl OwnWrites {
    /// Before `file` gets its name, as from then on others can change it.
    pub(crate) fn note(&self, path: PathBuf, file: &File) {
        self.0.lock().extend(file.metadata().ok().map(|it| (path, Imprint::of(&it))));
    }

    /// Whether that file is still there, as it was.
    pub fn is_intact(&self, path: &Path) -> bool {
        let found = path.symlink_metadata().ok().map(|it| Imprint::of(&it));
        found.is_some() && self.0.lock().get(path) == found.as_ref()
    }
}
