//! The files and folders of this machine that a run has read, so that a change to one can be told.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use saltern_model::sha256;

/// What is in these changes by itself, and sends no event.
const LIVE_FOLDERS: [&str; 3] = ["/proc", "/sys", "/dev"];
/// A larger file is known by its size and its time.
const LARGEST_HASHED: u64 = 16 << 20;

#[derive(Clone, PartialEq)]
enum Seen {
    Nothing,
    File(String),
    Folder(BTreeSet<OsString>),
}

/// How the inputs differ from what was read, the slightest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Difference {
    /// Not at all.
    None,
    /// A folder has other names in it.
    Names,
    /// A file has other contents, or has come or gone.
    Contents,
}

/// What a run has read.
#[derive(Default)]
pub struct Inputs {
    seen: Mutex<BTreeMap<PathBuf, Seen>>,
    is_volatile: Mutex<bool>,
}

/// Editors' backups and swap files, hidden files, and drafts that are about to be renamed.
fn is_litter(name: &OsString) -> bool {
    let name = name.as_encoded_bytes();
    name.starts_with(b".") || name.starts_with(b"#") || name.ends_with(b"~")
}

fn look_at(path: &Path) -> Seen {
    match path.metadata() {
        Ok(found) if found.is_dir() => {
            let names = path.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
            Seen::Folder(names.filter(|it| !is_litter(it)).collect())
        }
        Ok(found) if found.is_file() && found.len() <= LARGEST_HASHED => {
            std::fs::read(path).map_or(Seen::Nothing, |bytes| Seen::File(sha256(bytes)))
        }
        Ok(found) if found.is_file() => {
            Seen::File(format!("{} {:?}", found.len(), found.modified().ok()))
        }
        _ => Seen::Nothing,
    }
}

impl Inputs {
    /// Call it before reading, so that an edit during the read counts as a change.
    pub fn note(&self, path: &Path) {
        let path: PathBuf = path.components().collect();
        if LIVE_FOLDERS.iter().any(|it| path.starts_with(it)) && !path.starts_with("/dev/shm") {
            return self.note_volatile();
        }
        self.seen.lock().entry(path).or_insert_with_key(|path| look_at(path));
    }

    /// Something was asked whose answer may change with no file changing.
    pub fn note_volatile(&self) {
        *self.is_volatile.lock() = true;
    }

    /// Whether that was so.
    pub fn is_volatile(&self) -> bool {
        *self.is_volatile.lock()
    }

    /// Each path that was looked at.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.seen.lock().keys().cloned().collect()
    }

    /// The files that were read, each with its digest.
    pub fn files(&self) -> Vec<(PathBuf, String)> {
        let file = |(path, seen): (&PathBuf, &Seen)| match seen {
            Seen::File(digest) => Some((path.clone(), digest.clone())),
            _ => None,
        };
        self.seen.lock().iter().filter_map(file).collect()
    }

    /// Looks at all of them again, but for the run's own outputs.
    pub fn difference(&self, is_output: &dyn Fn(&Path) -> bool) -> Difference {
        let seen = self.seen.lock().clone();
        let of_one = |(path, before): (&PathBuf, &Seen)| match (before, &look_at(path)) {
            (Seen::Folder(old), Seen::Folder(new)) => {
                match old.symmetric_difference(new).all(|name| is_output(&path.join(name))) {
                    true => Difference::None,
                    false => Difference::Names,
                }
            }
            (old, new) if old == new || is_output(path) => Difference::None,
            _ => Difference::Contents,
        };
        seen.iter().map(of_one).max().unwrap_or(Difference::None)
    }
}
