//! A commit's files. Links resolve as in a checkout, but only inside it, and a submodule is fetched
//! when something in it is first read.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use gix_hash::ObjectId;
use gix_object::tree::EntryKind;
use saltern_model::{Context, Problem, Result, from_path};

use super::local::parse_config;
use super::object::Listing;
use super::repository::{Repositories, Repository};
use crate::memo::Memo;
use crate::remote::Remote;

const MOST_LINKS: usize = 40;
/// A few trees that each hold the next many times stand for billions of folders.
const MOST_LISTINGS: usize = 250_000;

pub enum Found {
    File(Vec<u8>),
    Folder,
    Nothing,
}

pub struct Snapshot {
    repositories: Arc<Repositories>,
    top: Folder,
    trees: Memo<ObjectId, Result<Arc<Listing>>>,
    listings: AtomicUsize,
}

/// The snapshot's own, or a submodule's.
struct Commit {
    repository: Arc<Repository>,
    id: ObjectId,
    tree: ObjectId,
    /// Where it is in the snapshot.
    path: PathBuf,
}

#[derive(Clone)]
struct Folder {
    commit: Arc<Commit>,
    tree: ObjectId,
    /// With no link in it.
    path: PathBuf,
}

enum Node {
    /// With its path, which has no link in it.
    File(Arc<Commit>, ObjectId, PathBuf),
    Folder(Folder),
}

impl Folder {
    fn top_of(repository: Arc<Repository>, revision: &str, path: PathBuf) -> Result<Self> {
        let id = repository.commit(revision)?;
        let tree = repository.object(id, id)?.target()?;
        Ok(Self {
            commit: Arc::new(Commit { repository, id, tree, path: path.clone() }),
            tree,
            path,
        })
    }
}

impl Commit {
    fn blob(&self, id: ObjectId) -> Result<Vec<u8>> {
        Ok(self.repository.object(self.id, id)?.data)
    }
}

impl Snapshot {
    pub fn open(all: &Arc<Repositories>, remote: &Remote, revision: Option<&str>) -> Result<Self> {
        let top = Folder::top_of(all.open(remote)?, revision.unwrap_or("HEAD"), PathBuf::new())?;
        Ok(Self { repositories: all.clone(), top, trees: Memo::default(), listings: 0.into() })
    }

    pub fn id(&self) -> String {
        self.top.commit.id.to_string()
    }

    /// By the URL that named it. A mirror on this machine holds what was written elsewhere.
    pub fn is_local(&self) -> bool {
        self.top.commit.repository.remote.is_local()
    }

    pub fn read(&self, path: &Path) -> Result<Found> {
        Ok(match self.walk(path)? {
            Some(Node::File(commit, id, _)) => Found::File(commit.blob(id)?),
            Some(Node::Folder(_)) => Found::Folder,
            None => Found::Nothing,
        })
    }

    /// The file at `path`, with no link in it.
    pub fn locate(&self, path: &Path) -> Option<PathBuf> {
        match self.walk(path).ok()?? {
            Node::File(_, _, path) => Some(path),
            Node::Folder(_) => None,
        }
    }

    /// Whether `path`, which has no link in it, is a file with the mode 755.
    pub fn is_executable(&self, path: &Path) -> bool {
        let mode = || {
            let folder = self.existing_folder(path.parent()?).ok()?;
            Some(self.listing(&folder.commit, folder.tree).ok()?.get(path.file_name()?)?.0)
        };
        mode() == Some(EntryKind::BlobExecutable)
    }

    /// The folder at `path`, with no link in it.
    pub fn folder(&self, path: &Path) -> Result<PathBuf> {
        Ok(self.existing_folder(path)?.path)
    }

    pub fn entries(&self, path: &Path) -> Result<Vec<(String, bool)>> {
        if self.listings.fetch_add(1, Ordering::Relaxed) >= MOST_LISTINGS {
            return Err(Problem::new(format!("more than {MOST_LISTINGS} folders were listed")));
        }
        let (folder, mut names) = (self.existing_folder(path)?, Vec::new());
        for (name, (mode, _)) in &*self.listing(&folder.commit, folder.tree)? {
            let is_folder = match mode {
                EntryKind::Link => {
                    matches!(self.walk(&folder.path.join(name)), Ok(Some(Node::Folder(_))))
                }
                mode => matches!(mode, EntryKind::Tree | EntryKind::Commit),
            };
            names.push((from_path(name), is_folder));
        }
        names.sort();
        Ok(names)
    }

    fn existing_folder(&self, path: &Path) -> Result<Folder> {
        match self.walk(path)? {
            Some(Node::Folder(folder)) => Ok(folder),
            _ => Err(Problem::new(format!("commit {} has no such folder", self.id()))),
        }
    }

    fn listing(&self, commit: &Commit, tree: ObjectId) -> Result<Arc<Listing>> {
        self.trees.get(tree, || Ok(Arc::new(commit.repository.object(commit.id, tree)?.listing()?)))
    }

    fn walk(&self, path: &Path) -> Result<Option<Node>> {
        let outside = || {
            Problem::new("it leads out of the source")
                .hint("nothing outside the commit is read, and absolute symlinks are not followed")
        };
        let mut ahead = VecDeque::from_iter(path.iter().map(OsString::from));
        let (mut here, mut above, mut links) = (self.top.clone(), Vec::new(), 0);
        while let Some(name) = ahead.pop_front() {
            match name.as_bytes() {
                b"." => continue,
                b"/" => return Err(outside()),
                b".." => {
                    here = above.pop().ok_or_else(outside)?;
                    continue;
                }
                _ => {}
            }
            let listing = self.listing(&here.commit, here.tree)?;
            let Some(&(mode, id)) = listing.get(&name) else { return Ok(None) };
            let (commit, path) = (here.commit.clone(), here.path.join(&name));
            let inner = match mode {
                EntryKind::Blob | EntryKind::BlobExecutable => {
                    return Ok(ahead.is_empty().then_some(Node::File(commit, id, path)));
                }
                EntryKind::Tree => Folder { commit, tree: id, path },
                EntryKind::Commit => self
                    .submodule(&commit, id, &path)
                    .context(|| format!("the submodule `{}`", path.display()))?,
                EntryKind::Link if links == MOST_LINKS => {
                    return Err(Problem::new("there are too many symlinks on its path"));
                }
                EntryKind::Link => {
                    links += 1;
                    let target = commit.blob(id)?;
                    let names = Path::new(OsStr::from_bytes(&target)).iter();
                    names.rev().for_each(|name| ahead.push_front(name.into()));
                    continue;
                }
            };
            above.push(std::mem::replace(&mut here, inner));
        }
        Ok(Some(Node::Folder(here)))
    }

    fn submodule(&self, parent: &Commit, id: ObjectId, path: &Path) -> Result<Folder> {
        let modules = match self.listing(parent, parent.tree)?.get(OsStr::new(".gitmodules")) {
            Some((EntryKind::Blob | EntryKind::BlobExecutable, file)) => parent.blob(*file)?,
            _ => Vec::new(),
        };
        let url = submodule_url(&modules, path.strip_prefix(&parent.path)?)?;
        let remote = parent.repository.remote.join(&url)?;
        self.repositories.check_may_name(&remote, parent.repository.remote.is_local())?;
        let repository = self.repositories.open(&remote);
        repository
            .and_then(|repository| Folder::top_of(repository, &id.to_string(), path.into()))
            .context(|| format!("cannot fetch `{remote}`"))
    }
}

/// From a `.gitmodules` file, of which nothing but `path` and `url` is heeded.
fn submodule_url(text: &[u8], wanted: &Path) -> Result<String> {
    let config = parse_config(text).context(|| "cannot read `.gitmodules`".into())?;
    let mut modules = config.sections_by_name("submodule").into_iter().flatten();
    let is_wanted = |path: &[u8]| Path::new(OsStr::from_bytes(path)) == wanted;
    let module = modules.find(|it| it.value("path").is_some_and(|path| is_wanted(&path)));
    let url = module.and_then(|it| it.value("url")).map(|it| it.to_string());
    url.ok_or_else(|| Problem::new("`.gitmodules` gives no URL for it"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_submodule_is_found_by_its_path_in_any_spelling() {
        let text = "\u{feff}[submodule \"a\"]\r\n\tpath = a\r\n\turl = ../a\r\n[submodule \"b\"]\r\n\
                    ; url = no\r\nURL=\"../b#1\" # why\r\n  path = \"lib/b c/\"\r\n";
        let url = |path: &str| super::submodule_url(text.as_bytes(), path.as_ref()).ok();
        assert_eq!(url("a").as_deref(), Some("../a"));
        assert_eq!(url("lib/b c").as_deref(), Some("../b#1"));
        assert_eq!(url("b"), None);
    }
}
