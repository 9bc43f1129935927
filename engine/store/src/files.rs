//! Owner-only files that are never half-written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use saltern_model::{Context, Result};

const TEMPORARY_PREFIX: &str = ".tmp";

/// With those above it.
pub fn make_folder(path: &Path) -> Result<()> {
    let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.context(|| format!("cannot make `{}`", path.display()))
}

fn parent_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

/// A file beside `path` that holds `bytes`, and is removed unless it is persisted.
pub fn draft(path: &Path, bytes: &[u8]) -> io::Result<tempfile::NamedTempFile> {
    let mut file =
        tempfile::Builder::new().prefix(TEMPORARY_PREFIX).tempfile_in(parent_of(path))?;
    file.as_file_mut().write_all(bytes)?;
    Ok(file)
}

/// Makes a change to its name outlast a power cut.
pub fn sync_parent(path: &Path) -> io::Result<()> {
    File::open(parent_of(path))?.sync_all()
}

/// Replaces an owner-only file in one step that survives a power cut.
pub fn replace_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let file = draft(path, bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        sync_parent(path)
    };
    write().context(|| format!("cannot write `{}`", path.display()))
}

/// A file's bytes, or `None` if it does not exist.
pub fn read_file(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).context(|| format!("cannot read `{}`", path.display())),
    }
}

/// The names in a folder, sorted and with their paths. A missing folder has none.
pub fn list(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let read = || {
        let entries = match fs::read_dir(folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            other => other?,
        };
        let named = |it: fs::DirEntry| (it.file_name().to_string_lossy().into_owned(), it.path());
        let mut names = entries.map(|entry| entry.map(named)).collect::<io::Result<Vec<_>>>()?;
        names.sort();
        io::Result::Ok(names)
    };
    read().context(|| format!("cannot list `{}`", folder.display()))
}

/// Removes the files of a folder that are not `wanted`. What stays is tried again next time.
pub fn keep_only(folder: &Path, wanted: impl Fn(&str) -> bool) {
    for (_, path) in list(folder).into_iter().flatten().filter(|(name, _)| !wanted(name)) {
        let _ = fs::remove_file(path);
    }
}

/// Removes the drafts that a killed run left.
pub fn sweep(folder: &Path) {
    keep_only(folder, |name| !name.starts_with(TEMPORARY_PREFIX));
}

/// With all that it holds, if it is there.
pub fn remove_folder(path: &Path) -> Result<()> {
    match fs::remove_dir_all(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.context(|| format!("cannot remove `{}`", path.display())),
    }
}
