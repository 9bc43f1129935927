//! Resolves a path to a handle on its folder and a name in it.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat, openat2};
use rustix::io::Errno;
use saltern_model::{Context, Problem, Result};

use super::Attributes;

/// As in the kernel.
const MAX_LINKS: usize = 40;
const FOLDER: OFlags = OFlags::PATH.union(OFlags::DIRECTORY).union(OFlags::CLOEXEC);

/// Where a path leads.
pub struct Place {
    /// The deepest folder on the way that exists.
    folder: Dir,
    folder_path: PathBuf,
    /// The folders between that one and the name.
    missing: Vec<OsString>,
    pub name: OsString,
    /// The links on the way.
    pub links: Vec<PathBuf>,
}

enum Step {
    Root,
    Up,
    Down(OsString),
    /// The target of another user's link has been reached, and must be that user's own.
    OwnedBy(u32, PathBuf),
}

fn steps_backwards(path: &Path) -> impl Iterator<Item = Step> {
    path.components().rev().filter_map(|component| match component {
        Component::RootDir => Some(Step::Root),
        Component::ParentDir => Some(Step::Up),
        Component::Normal(name) => Some(Step::Down(name.into())),
        _ => None,
    })
}

pub fn open_folder(parent: &Dir, name: &OsStr) -> io::Result<Dir> {
    Ok(Dir::from(openat(parent, name, FOLDER | OFlags::NOFOLLOW, Mode::empty())?))
}

fn stat(folder: &Dir, name: &OsStr) -> io::Result<Option<Metadata>> {
    match folder.symlink_metadata(name) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

impl Place {
    /// Follows the links in an absolute path; the last one too if `follow_last`.
    pub fn resolve(path: &Path, follow_last: bool) -> Result<Self> {
        let plain = Self::without_links(path).filter(|place| {
            !follow_last || place.stat().is_ok_and(|it| it.is_none_or(|it| !it.is_symlink()))
        });
        plain.map_or_else(|| Self::walk(path, follow_last), Ok)
    }

    /// For the usual path, whose folders are no links: one system call, and one for each missing.
    fn without_links(path: &Path) -> Option<Self> {
        let path: PathBuf = path.components().collect();
        if path.components().any(|component| component == Component::ParentDir) {
            return None;
        }
        let (mut parent, name, mut missing) = (path.parent()?, path.file_name()?, Vec::new());
        let folder = loop {
            match openat2(CWD, parent, FOLDER, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
                Err(Errno::NOENT) => missing.insert(0, parent.file_name()?.into()),
                other => break other.ok()?,
            }
            parent = parent.parent()?;
        };
        Some(Self { name: name.into(), missing, ..Self::in_folder(folder.into(), parent.into()) })
    }

    fn in_folder(folder: Dir, folder_path: PathBuf) -> Self {
        Self { folder, folder_path, missing: Vec::new(), name: OsString::new(), links: Vec::new() }
    }

    fn walk(path: &Path, follow_last: bool) -> Result<Self> {
        let root = || openat(CWD, "/", FOLDER, Mode::empty()).map(Dir::from);
        let is_root = rustix::process::geteuid().is_root();
        let mut place = Self::in_folder(root()?, "/".into());
        let mut steps: Vec<Step> = steps_backwards(path).collect();
        while let Some(step) = steps.pop() {
            match step {
                Step::Root => {
                    place = Self { links: place.links, ..Self::in_folder(root()?, "/".into()) }
                }
                Step::Up => place.go_up()?,
                Step::OwnedBy(owner, link) => place.check_owner(owner, &link)?,
                Step::Down(name) => {
                    place.go_down(name)?;
                    let is_link = place.stat()?.is_some_and(|found| found.is_symlink());
                    if !is_link || (steps.is_empty() && !follow_last) {
                        continue;
                    }
                    if place.links.len() == MAX_LINKS {
                        return Err(Problem::new("its symlinks form a loop"));
                    }
                    let (owner, target) = place.read_link()?;
                    if is_root && owner != 0 {
                        steps.push(Step::OwnedBy(owner, place.path()));
                    }
                    steps.extend(steps_backwards(&target));
                    place.links.push(place.path());
                    place.name.clear();
                }
            }
        }
        if place.name.is_empty() {
            place.name_own_folder()?;
        }
        Ok(place)
    }

    /// A link's owner and target, both of the same link even if it is swapped meanwhile.
    pub fn read_link(&self) -> io::Result<(u32, PathBuf)> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let link = openat(&self.folder, &self.name, flags, Mode::empty())?;
        let target = rustix::fs::readlinkat(&link, "", Vec::new())?.into_bytes();
        Ok((rustix::fs::fstat(&link)?.st_uid, OsString::from_vec(target).into()))
    }

    fn go_down(&mut self, name: OsString) -> io::Result<()> {
        let above = std::mem::replace(&mut self.name, name);
        if above.is_empty() {
            return Ok(());
        }
        let opened = if self.missing.is_empty() {
            open_folder(&self.folder, &above)
        } else {
            Err(Errno::NOENT.into())
        };
        match opened {
            Ok(folder) => {
                self.folder = folder;
                self.folder_path.push(above);
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                self.missing.push(above);
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn go_up(&mut self) -> io::Result<()> {
        if self.name.is_empty() {
            self.name_own_folder()?;
        }
        self.name.clear();
        Ok(())
    }

    /// Turns "in this folder" into "this folder, in its parent". The root stays itself.
    fn name_own_folder(&mut self) -> io::Result<()> {
        if let Some(name) = self.missing.pop() {
            self.name = name;
        } else if let Some(name) = self.folder_path.file_name() {
            self.name = name.into();
            self.folder = open_folder(&self.folder, "..".as_ref())?;
            self.folder_path.pop();
        } else {
            self.name = ".".into();
        }
        Ok(())
    }

    fn check_owner(&self, owner: u32, link: &Path) -> Result<()> {
        let found = if self.name.is_empty() { None } else { self.stat()? };
        if found.map_or_else(|| self.folder.dir_metadata(), Ok)?.uid() == owner {
            return Ok(());
        }
        let (link, target) = (link.display(), self.path());
        Err(Problem::new(format!(
            "the symlink `{link}` belongs to user {owner}, and leads to `{}`, which is not theirs",
            target.display()
        ))
        .hint("root follows another user's link only to what that user owns"))
    }

    /// Goes on to names below this place, through no link.
    pub fn below(mut self, names: impl IntoIterator<Item = OsString>) -> Result<Self> {
        for name in names {
            if self.stat()?.is_some_and(|found| found.is_symlink()) {
                let link = self.path();
                return Err(Problem::new(format!(
                    "`{}` is a symlink, and none is followed inside a grant",
                    link.display()
                )));
            }
            self.go_down(name)?;
        }
        Ok(self)
    }

    /// Its absolute path, with no link above the name.
    pub fn path(&self) -> PathBuf {
        let mut path = self.folder_path.clone();
        path.extend(
            self.missing.iter().chain([&self.name]).filter(|name| !name.is_empty() && *name != "."),
        );
        path
    }

    /// The folders above it that do not exist, outermost first.
    pub fn missing_parents(&self) -> impl Iterator<Item = PathBuf> {
        self.missing.iter().scan(self.folder_path.clone(), |path, name| {
            path.push(name);
            Some(path.clone())
        })
    }

    /// The folder that holds it.
    pub fn parent(&self) -> Result<&Dir> {
        let Some(name) = self.missing.first() else { return Ok(&self.folder) };
        let path = self.folder_path.join(name);
        Err(match stat(&self.folder, name)? {
            Some(_) => Problem::new(format!("`{}` is not a folder", path.display())),
            None => Problem::new(format!("the folder `{}` does not exist", path.display()))
                .hint("declare that folder too, or set `makedirs: true` if the kind has it"),
        })
    }

    pub fn stat(&self) -> io::Result<Option<Metadata>> {
        if self.missing.is_empty() { stat(&self.folder, &self.name) } else { Ok(None) }
    }

    /// Opens a regular file, and never waits on a FIFO or wakes a device.
    pub fn open(&self, access: OFlags) -> Result<Option<File>> {
        let not_a_file = || Problem::new("it is not a regular file");
        match self.stat()? {
            None => return Ok(None),
            Some(found) if !found.is_file() => return Err(not_a_file()),
            Some(_) => {}
        }
        let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = File::from(openat(&self.folder, &self.name, flags, Mode::empty())?);
        if file.metadata()?.is_file() { Ok(Some(file)) } else { Err(not_a_file()) }
    }

    /// The names in the folder at this place, sorted.
    pub fn entries(&self) -> Result<Vec<OsString>> {
        Ok(names_in(&open_folder(self.parent()?, &self.name)?)?)
    }

    pub fn make_parents(&mut self, set: Attributes) -> Result<()> {
        for name in std::mem::take(&mut self.missing) {
            self.folder_path.push(&name);
            let made = set
                .make_folder(&self.folder, &name)
                .and_then(|()| open_folder(&self.folder, &name));
            self.folder = made.context(|| format!("`{}`", self.folder_path.display()))?;
        }
        Ok(())
    }
}

pub fn names_in(folder: &Dir) -> io::Result<Vec<OsString>> {
    let names = folder.entries()?.map(|entry| Ok(entry?.file_name()));
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// Makes a change to a folder's names survive a power cut, where the folder can be opened.
pub fn sync_folder(folder: &Dir) -> io::Result<()> {
    let opened = openat(folder, ".", OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
    match opened.and_then(rustix::fs::fsync) {
        Err(Errno::ACCESS | Errno::INVAL) => Ok(()),
        other => Ok(other?),
    }
}
