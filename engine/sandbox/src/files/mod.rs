//! Files on the machine. Every operation acts on the folder handle that was checked, and follows
//! no link of its own accord.

mod attributes;
mod own_writes;
mod place;
mod remove;
mod write;

use std::os::fd::AsRawFd;
use std::path::PathBuf;

pub use attributes::{Attributes, set_times};
use cap_std::fs::{Metadata, MetadataExt};
pub use own_writes::OwnWrites;
pub use place::Place;
pub use remove::{count_tree, remove, remove_tree, rename};
pub use write::{Content, Writing, make_symlink, sweep};

/// Tells a long operation's supervisor that it is making headway. Fails if that has given up.
pub type Headway<'a> = &'a dyn Fn() -> saltern_model::Result<()>;

/// Changes with any edit of a file, even one that keeps its size and modification time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    inode: (u64, u64),
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(found: &Metadata) -> Self {
        Self {
            inode: (found.dev(), found.ino()),
            size: found.size(),
            modified: (found.mtime(), found.mtime_nsec()),
            changed: (found.ctime(), found.ctime_nsec()),
        }
    }
}

/// A path that leads to an open file, whatever has become of its name.
pub fn descriptor_path(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// Reads to the end in pieces, so that size costs no memory.
pub fn stream(
    mut from: impl std::io::Read,
    headway: Headway<'_>,
    mut take: impl FnMut(&[u8]) -> std::io::Result<()>,
) -> saltern_model::Result<()> {
    // Most files are small, and a large buffer costs more to clear than they do to read.
    let mut buffer = vec![0; 4 << 10];
    loop {
        let length = match from.read(&mut buffer) {
            Ok(0) => return Ok(()),
            Err(error) if error.kind() == std::io::ErrorKind::Interrupted => continue,
            other => other?,
        };
        take(&buffer[..length])?;
        headway()?;
        if length == buffer.len() {
            buffer.resize(256 << 10, 0);
        }
    }
}
