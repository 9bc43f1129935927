//! Removes files and trees, and crosses no link and no mount.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::Path;

use cap_std::fs::{Dir, MetadataExt};
use rustix::fs::{AtFlags, StatxAttributes, StatxFlags, statx};
use saltern_model::{Context, Problem, Result};

use super::place::{names_in, open_folder, sync_folder};
use super::{Headway, Place};

/// Each level holds a descriptor.
const MAX_DEPTH: usize = 256;

/// Removes one file, link or empty folder. False if a folder holds something, and stays.
pub fn remove(place: &Place) -> Result<bool> {
    let Some(found) = place.stat()? else { return Ok(true) };
    let folder = place.parent()?;
    match if found.is_dir() {
        folder.remove_dir(&place.name)
    } else {
        folder.remove_file(&place.name)
    } {
        Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => return Ok(false),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        other => other?,
    }
    // Its record goes next, so it must not come back after a power cut.
    Ok(sync_folder(folder).map(|()| true)?)
}

/// Moves a thing to where nothing is. False if that is on another file system.
pub fn rename(old: &Place, new: &Place) -> Result<bool> {
    if new.stat()?.is_some() {
        return Err(Problem::new("something else is in the way"));
    }
    match old.parent()?.rename(&old.name, new.parent()?, &new.name) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => Ok(false),
        other => {
            other?;
            Ok(sync_folder(new.parent()?).map(|()| true)?)
        }
    }
}

/// How many entries [`remove_tree`] would remove. Fails if the tree holds one of `precious`.
pub fn count_tree<'a>(
    place: &Place,
    precious: impl IntoIterator<Item = &'a Path>,
    headway: Headway<'_>,
) -> Result<u64> {
    let Some(found) = place.stat()? else { return Ok(0) };
    let path = place.path();
    let refuse = |why: String| Err(Problem::new(why).hint("is a variable in the path empty?"));
    if path.components().count() <= 2 && !found.is_file() {
        return refuse(format!("`{}` is the root or a top-level folder", path.display()));
    }
    if let Some(held) = precious.into_iter().find(|it| it.starts_with(&path)) {
        return refuse(format!("it holds `{}`, which Saltern needs", held.display()));
    }
    Sweep { removes: false, headway }.visit(place.parent()?, &place.name, &path, 0)
}

/// Nothing is removed unless all of it could be counted.
pub fn remove_tree<'a>(
    place: &Place,
    precious: impl IntoIterator<Item = &'a Path>,
    headway: Headway<'_>,
) -> Result<()> {
    if count_tree(place, precious, headway)? > 0 {
        Sweep { removes: true, headway }.visit(place.parent()?, &place.name, &place.path(), 0)?;
        sync_folder(place.parent()?)?;
    }
    Ok(())
}

struct Sweep<'a> {
    removes: bool,
    headway: Headway<'a>,
}

impl Sweep<'_> {
    fn visit(&self, parent: &Dir, name: &OsStr, path: &Path, depth: usize) -> Result<u64> {
        (self.headway)()?;
        let here = || format!("`{}`", path.display());
        let found = match parent.symlink_metadata(name) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(0),
            other => other.context(here)?,
        };
        // A bind mount may have its parent's device, and only newer kernels mark it.
        let marks = statx(parent, name, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty());
        if marks.is_ok_and(|marks| marks.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
            || found.is_dir() && found.dev() != parent.dir_metadata()?.dev()
        {
            return Err(
                Problem::new(format!("{} is a mount point", here())).hint("unmount it first")
            );
        }
        let mut count = 1;
        if found.is_dir() {
            if depth == MAX_DEPTH {
                return Err(Problem::new(format!("it is more than {MAX_DEPTH} folders deep")));
            }
            let folder = open_folder(parent, name).context(here)?;
            for inner in names_in(&folder).context(here)? {
                count += self.visit(&folder, &inner, &path.join(&inner), depth + 1)?;
            }
        }
        if self.removes {
            if found.is_dir() { parent.remove_dir(name) } else { parent.remove_file(name) }
                .context(here)?;
        }
        Ok(count)
    }
}
