//! What a run's generators may read: the stack's own files, and its downloads.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use saltern_model::protocol::calls::Download;
use saltern_model::{Limits, Problem, Result, Size, from_path, is_fetched, to_path};

use crate::directory::Directory;
use crate::mount::{Content, Mount, top_of};
use crate::{Fetcher, Inputs, Location};

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/v1";
const LARGEST_LFS_POINTER: usize = 1024;

/// The tree that a stack and its nested stacks may read.
pub struct Tree {
    /// Not set if the stack's own files are a commit's.
    directory: Option<Directory>,
    top: PathBuf,
    fetcher: Arc<Fetcher>,
    inputs: OnceLock<Arc<Inputs>>,
}

enum Holder<'t> {
    Directory(&'t Directory),
    /// With the path from its top.
    Mount(Arc<Mount>, PathBuf),
}

impl Tree {
    /// The tree around `stack`: its repository, else the `working` folder if that holds it, else
    /// its own folder. `hidden` paths stay out of reach. No path may have a link in it.
    pub fn around(
        stack: &Path,
        working: Option<&Path>,
        hidden: Vec<PathBuf>,
        fetcher: Arc<Fetcher>,
    ) -> Result<Self> {
        let directory = Directory::around(stack, working, hidden, fetcher.limits.file_size)?;
        Ok(Self {
            top: directory.root_path.clone(),
            directory: Some(directory),
            fetcher,
            inputs: OnceLock::new(),
        })
    }

    /// The tree of the commit that `location` names, and that commit's id.
    pub fn at(location: &Location, fetcher: Arc<Fetcher>) -> Result<(Self, String)> {
        let (top, commit) = fetcher.source(location)?;
        Ok((Self { directory: None, top, fetcher, inputs: OnceLock::new() }, commit))
    }

    /// From here on, what is read from this machine is noted in `inputs`.
    pub fn note_reads_in(&self, inputs: Arc<Inputs>) {
        let _ = self.inputs.set(inputs);
    }

    /// Where reads are noted, if they are.
    pub fn inputs(&self) -> Option<&Inputs> {
        self.inputs.get().map(Arc::as_ref)
    }

    fn note(&self, folder: &Path, path: &str) {
        let whole = folder.join(to_path(path));
        self.inputs().filter(|_| whole.starts_with(&self.top)).inspect(|it| it.note(&whole));
    }

    /// The top folder of the stack's own files.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Whether an absolute path is in a download, and so none of the stack's own files.
    pub fn is_download(&self, path: &Path) -> bool {
        is_fetched(path) && top_of(path).is_none_or(|(top, _)| top != self.top)
    }

    /// Whether what is at an absolute path came from this machine.
    pub fn is_local(&self, path: &Path) -> bool {
        !is_fetched(path) || self.fetcher.mount_of(path).is_some_and(|(it, _)| it.is_local())
    }

    /// Downloads something, and returns the path that it can be read under. Only a local asker may
    /// name a repository on this machine.
    pub fn fetch(&self, download: &Download, is_asker_local: bool) -> Result<PathBuf> {
        self.fetcher.download(download, is_asker_local)
    }

    /// The folder at `path`, with no link in it.
    pub fn folder(&self, path: &Path) -> Result<PathBuf> {
        match self.holder(path, &from_path(path))? {
            Holder::Directory(directory) => directory.folder(path),
            Holder::Mount(mount, inside) => mount.folder(&inside),
        }
    }

    /// The top folder of the nested stack's source that holds an absolute path, if one does.
    pub fn source_of(&self, path: &Path) -> Option<PathBuf> {
        let (mount, _) = self.fetcher.mount_of(path)?;
        matches!(mount.content, Content::Source(_)).then(|| mount.top.clone())
    }

    /// Whether a fetched path, which has no link in it, is a file that can be run.
    pub fn is_executable(&self, path: &Path) -> bool {
        self.fetcher.mount_of(path).is_some_and(|(mount, inside)| mount.is_executable(&inside))
    }

    /// The way to the file at `path`, with no link in it, from the top of the stack's own files or
    /// of a nested stack's source. `None` for any other download.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        let is_source = !self.is_download(path) || self.source_of(path).is_some();
        match self.holder(path, "").ok().filter(|_| is_source)? {
            Holder::Directory(directory) => directory.inside(path).ok(),
            Holder::Mount(mount, inside) => mount.locate(&inside),
        }
    }

    /// What fetches its downloads.
    pub fn fetcher(&self) -> &Fetcher {
        &self.fetcher
    }

    /// The bytes of the file at `path` from `folder`, or `None` if there is none.
    pub fn read(&self, folder: &Path, path: &str) -> Result<Option<Vec<u8>>> {
        let found = match self.holder(folder, path)? {
            Holder::Directory(directory) => {
                self.note(folder, path);
                directory.read(folder, path)?
            }
            Holder::Mount(mount, inside) => mount.read(&inside, path)?,
        };
        let largest = self.fetcher.limits.file_size;
        match &found {
            Some(bytes) if bytes.len() > largest.bytes() => Err(too_large(path, largest)),
            Some(bytes) if is_lfs_pointer(bytes) => Err(Problem::new(format!(
                "`{path}` is a Git LFS pointer, not the file that it stands for"
            ))
            .hint("Git LFS is not supported; use a checkout in which `git lfs pull` has run")),
            _ => Ok(found),
        }
    }

    /// The names in the folder at `path` from `folder`, sorted, each with whether it is a folder.
    pub fn entries(&self, folder: &Path, path: &str) -> Result<Vec<(String, bool)>> {
        match self.holder(folder, path)? {
            Holder::Directory(directory) => {
                self.note(folder, path);
                directory.entries(folder, path)
            }
            Holder::Mount(mount, inside) => mount.entries(&inside, path),
        }
    }

    fn holder(&self, folder: &Path, path: &str) -> Result<Holder<'_>> {
        let whole = folder.join(to_path(path));
        let outside = || Problem::new(format!("`{path}` leads out of the source"));
        if self.is_download(folder) && !self.is_download(&whole) {
            return Err(outside().hint("a download cannot read the stack's own files"));
        }
        match &self.directory {
            Some(directory) if !is_fetched(&whole) => Ok(Holder::Directory(directory)),
            _ => {
                let (mount, inside) = self.fetcher.mount_of(&whole).ok_or_else(outside)?;
                Ok(Holder::Mount(mount, inside))
            }
        }
    }
}

fn is_lfs_pointer(bytes: &[u8]) -> bool {
    bytes.len() < LARGEST_LFS_POINTER
        && bytes.starts_with(LFS_POINTER)
        && bytes.split(|it| *it == b'\n').any(|line| line.starts_with(b"oid sha256:"))
}

pub fn too_large(path: &str, limit: Size) -> Problem {
    Problem::new(format!("`{path}` is larger than {limit}")).hint(Limits::hint("file-size"))
}
