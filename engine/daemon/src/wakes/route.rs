//! The way to a path, and what is found there.

use std::ffi::{OsStr, OsString};
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Where a path leads.
pub struct Target {
    pub path: PathBuf,
    pub inode: (u64, u64),
    pub is_folder: bool,
}

/// Follows an absolute path through its links. `passing` hears of each folder and name on the way,
/// and whether that is a last name, before the name is looked up: so a watch that it sets misses
/// nothing.
pub fn follow(path: &Path, mut passing: impl FnMut(&Path, &OsStr, bool)) -> Option<Target> {
    let (mut here, mut links) = (PathBuf::from("/"), 0);
    let mut ahead = Vec::from_iter(names(path).rev());
    while let Some(name) = ahead.pop() {
        if name == ".." {
            here.pop();
            continue;
        }
        passing(&here, &name, ahead.is_empty());
        let next = here.join(&name);
        let found = next.symlink_metadata().ok()?;
        if found.is_symlink() {
            links += 1;
            let target = next.read_link().ok().filter(|_| links <= MOST_LINKS)?;
            if target.is_absolute() {
                here = "/".into();
            }
            ahead.extend(names(&target).rev());
        } else if found.is_dir() || ahead.is_empty() {
            here = next;
        } else {
            return None;
        }
    }
    let found = here.metadata().ok()?;
    Some(Target { path: here, inode: (found.dev(), found.ino()), is_folder: found.is_dir() })
}

fn names(path: &Path) -> impl DoubleEndedIterator<Item = OsString> {
    let is_name = |it: &Component<'_>| matches!(it, Component::Normal(_) | Component::ParentDir);
    path.components().filter(is_name).map(|it| it.as_os_str().into())
}

/// The names in a folder, each with what it is. No link is followed.
pub fn entries(folder: &Path) -> impl Iterator<Item = (OsString, Metadata)> + use<> {
    let listed = folder.read_dir().into_iter().flatten().flatten();
    listed.filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?)))
}

/// A number that changes when a file does, or anything in a folder.
pub fn fingerprint(path: &Path, recursive: bool) -> u64 {
    let stamp = |it: &Metadata| {
        let mut hasher = DefaultHasher::new();
        (it.ino(), it.size(), it.mode(), it.ctime(), it.ctime_nsec()).hash(&mut hasher);
        hasher.finish()
    };
    let mut sum = path.metadata().map_or(0, |it| stamp(&it));
    let mut pending = vec![path.to_owned()];
    while let Some(folder) = pending.pop() {
        for (name, found) in entries(&folder) {
            sum = sum.wrapping_add(stamp(&found));
            pending.extend((recursive && found.is_dir()).then(|| folder.join(name)));
        }
    }
    sum
}
