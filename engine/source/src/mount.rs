//! What was fetched, under a path of the form `/@fetched/KEY/NAME` that is on no disk.

use std::path::{Path, PathBuf};

use saltern_model::{FETCHED, Problem, Result, because, from_path, sha256};

use crate::git::{Found, Snapshot};

const KEY_LENGTH: usize = 12;

/// Where to mount the thing that `identity` stands for. The path ends in the last part of `name`.
pub fn path_for(identity: &str, name: &str) -> PathBuf {
    let last = name.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
    let plain = last.replace(|it: char| !it.is_ascii_alphanumeric() && !"._+-".contains(it), "-");
    let name = Some(plain.trim_start_matches('.')).filter(|it| !it.is_empty());
    Path::new(FETCHED).join(&sha256(identity)[..KEY_LENGTH]).join(name.unwrap_or("download"))
}

/// The mount's own path, and the rest.
pub fn top_of(path: &Path) -> Option<(PathBuf, PathBuf)> {
    let mut parts = path.strip_prefix(FETCHED).ok()?.components();
    let top = Path::new(FETCHED).join(parts.next()?).join(parts.next()?);
    Some((top, parts.collect()))
}

pub struct Mount {
    pub top: PathBuf,
    pub content: Content,
}

pub enum Content {
    File(Vec<u8>),
    Commit(Snapshot),
    /// A commit that a nested stack is made from. It never counts as this machine's.
    Source(Snapshot),
}

impl Mount {
    pub fn is_local(&self) -> bool {
        matches!(&self.content, Content::Commit(snapshot) if snapshot.is_local())
    }

    fn snapshot(&self) -> Result<&Snapshot> {
        match &self.content {
            Content::Commit(snapshot) | Content::Source(snapshot) => Ok(snapshot),
            Content::File(_) => Err(Problem::new("the download is a file, not a folder")),
        }
    }

    pub fn folder(&self, inside: &Path) -> Result<PathBuf> {
        let found = self.snapshot().and_then(|it| it.folder(inside));
        let found = found.map_err(|it| unreadable(&from_path(inside), it))?;
        Ok(self.top.join(found).components().collect())
    }

    pub fn locate(&self, inside: &Path) -> Option<PathBuf> {
        self.snapshot().ok()?.locate(inside)
    }

    pub fn is_executable(&self, inside: &Path) -> bool {
        self.snapshot().is_ok_and(|it| it.is_executable(inside))
    }

    /// `asked` is the path as the reader wrote it.
    pub fn read(&self, inside: &Path, asked: &str) -> Result<Option<Vec<u8>>> {
        if let Content::File(bytes) = &self.content
            && inside.as_os_str().is_empty()
        {
            return Ok(Some(bytes.clone()));
        }
        match self.snapshot().and_then(|it| it.read(inside)).map_err(|it| unreadable(asked, it))? {
            Found::File(bytes) => Ok(Some(bytes)),
            Found::Folder => Err(Problem::new(format!("`{asked}` is not a file"))),
            Found::Nothing => Ok(None),
        }
    }

    pub fn entries(&self, inside: &Path, asked: &str) -> Result<Vec<(String, bool)>> {
        self.snapshot().and_then(|it| it.entries(inside)).map_err(|it| unreadable(asked, it))
    }
}

fn unreadable(path: &str, problem: Problem) -> Problem {
    because(&format!("cannot read `{path}`"), problem)
}
