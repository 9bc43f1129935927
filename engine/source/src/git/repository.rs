//! From a revision to a commit whose objects are at hand.
//!
//! In the cache, a repository is a folder with loose objects under `objects`, and under `whole` an
//! empty file for each commit whose tree was fetched in full.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use gix_hash::ObjectId;
use gix_object::Kind;
use saltern_model::{Limits, Problem, Result, Size, sha256};

use super::local::Local;
use super::object::{Object, id_from_hex};
use super::protocol::Server;
use super::store::Store;
use super::unpack::unpack;
use super::wire::Wire;
use crate::cache::{self, Cache};
use crate::memo::Memo;
use crate::remote::{Remote, Way};
use crate::web::Web;
use crate::{Fetcher, Location};

/// How many of the latest commits a server is told of.
const MOST_HELD: usize = 16;
const MOST_NESTED_TAGS: usize = 15;
const SHORTEST_COMMIT: usize = 7;

/// The repositories of one run.
pub struct Repositories {
    web: Arc<Web>,
    cache: Arc<Cache>,
    limit: Size,
    opened: Memo<String, Result<Arc<Repository>>>,
}

impl Repositories {
    pub fn new(web: Arc<Web>, cache: Arc<Cache>, limits: &Limits) -> Self {
        Self { web, cache, limit: limits.download_size, opened: Memo::default() }
    }

    pub fn check_may_name(&self, remote: &Remote, is_asker_local: bool) -> Result<()> {
        if is_asker_local || !remote.is_local() {
            return Ok(());
        }
        Err(Problem::new(format!("a fetched source cannot name the local repository `{remote}`"))
            .hint("name it by a URL, and lead that to this machine with `mirrors` in the config"))
    }

    pub(super) fn open(&self, remote: &Remote) -> Result<Arc<Repository>> {
        self.opened.get(remote.text().into(), || {
            let route = self.web.access.route(remote)?;
            let (local, folder) = match &route.way {
                Way::Local(path) => (Some(Local::open(path)?), None),
                _ => (None, folder_of(remote, &self.cache)),
            };
            let store = match &local {
                Some(local) => Store::local(local.objects.clone(), self.limit)?,
                None => Store::cached(folder.as_ref().map(|it| it.join("objects")), self.limit),
            };
            Ok(Arc::new(Repository {
                remote: remote.clone(),
                route,
                local,
                folder,
                store,
                web: self.web.clone(),
                cache: self.cache.clone(),
                limit: self.limit,
                commits: Memo::default(),
                mended: Memo::default(),
            }))
        })
    }
}

fn folder_of(remote: &Remote, cache: &Cache) -> Option<PathBuf> {
    cache.entry(&format!("git-{}", &sha256(remote.identity())[..32]))
}

impl Fetcher {
    /// Keeps that repository in a full cache, as the server may no longer have a commit in force.
    pub fn pin(&self, location: &Location) {
        folder_of(&location.remote, &self.cache).iter().for_each(|folder| cache::pin(folder));
    }
}

pub struct Repository {
    /// As it was named.
    pub remote: Remote,
    /// After mirrors.
    route: Remote,
    local: Option<Local>,
    /// Its place in the cache.
    folder: Option<PathBuf>,
    store: Store,
    web: Arc<Web>,
    cache: Arc<Cache>,
    limit: Size,
    commits: Memo<String, Result<ObjectId>>,
    mended: Memo<ObjectId, Result<()>>,
}

impl Repository {
    /// The commit that `revision` names now, with its tree at hand.
    pub fn commit(&self, revision: &str) -> Result<ObjectId> {
        let is_odd = |it: char| it.is_control() || " ~^:?*[\\".contains(it);
        if revision.is_empty() || revision.contains(is_odd) || revision.contains("..") {
            return Err(Problem::new(format!(
                "`{revision}` cannot be a branch, a tag or a commit"
            )));
        }
        self.commits.get(revision.into(), || match (&self.local, id_from_hex(revision)) {
            (Some(_), Some(id)) => self.peel(id),
            (Some(local), None) => match choose(revision, |name| local.find(name))? {
                Some(id) => self.peel(id),
                None => self.abbreviated(revision),
            },
            (None, Some(id)) => self.obtain(id, None),
            (None, None) => self.look_up(revision),
        })
    }

    /// An object of a commit. If the cache has lost or damaged it, the commit is fetched again.
    pub fn object(&self, commit: ObjectId, id: ObjectId) -> Result<Object> {
        self.store.get(id).or_else(|problem| {
            if self.local.is_some() {
                return Err(problem);
            }
            tracing::info!("fetching `{}` again: {problem}", self.remote);
            self.mended.get(commit, || self.fetch(self.connect()?, commit, &[]))?;
            self.store.get(id)
        })
    }

    fn look_up(&self, revision: &str) -> Result<ObjectId> {
        let mut server = self.connect()?;
        let refs = server.refs(&whole_names(revision))?;
        match choose(revision, |name| refs.get(name).copied())? {
            Some(id) => self.obtain(id, Some(server)),
            None if is_abbreviation(revision) => {
                // A server cannot be asked for a commit by a part of its id.
                let is_it = |id: &ObjectId| id.to_string().starts_with(&revision.to_lowercase());
                if !self.held().iter().any(is_it) {
                    self.fetch_history(server)?;
                }
                self.abbreviated(revision).inspect(|commit| self.note_whole(*commit))
            }
            None => Err(missing(revision)),
        }
    }

    fn abbreviated(&self, revision: &str) -> Result<ObjectId> {
        if !is_abbreviation(revision) {
            return Err(missing(revision));
        }
        let ids = self.store.ids_starting_with(&revision.to_lowercase())?;
        match Vec::from_iter(ids.into_iter().filter_map(|id| self.peel(id).ok())).as_slice() {
            [] => Err(missing(revision)),
            [only] => Ok(*only),
            _ => Err(Problem::new(format!("several commits start with `{revision}`"))),
        }
    }

    /// The commit that a tag is of, or the commit itself.
    fn peel(&self, mut id: ObjectId) -> Result<ObjectId> {
        for _ in 0..=MOST_NESTED_TAGS {
            match self.store.get(id)? {
                Object { kind: Kind::Commit, .. } => return Ok(id),
                tag @ Object { kind: Kind::Tag, .. } => id = tag.target()?,
                _ => return Err(Problem::new(format!("{id} is not a commit"))),
            }
        }
        Err(Problem::new(format!("tags of tags nest more than {MOST_NESTED_TAGS} deep")))
    }

    fn obtain(&self, id: ObjectId, server: Option<Server<'_>>) -> Result<ObjectId> {
        let held = self.held();
        let commit = match self.peel(id).ok().filter(|commit| held.contains(commit)) {
            Some(commit) => commit,
            None => {
                let server = server.map_or_else(|| self.connect(), Ok)?;
                self.fetch(server, id, &held[..held.len().min(MOST_HELD)])?;
                self.peel(id)?
            }
        };
        self.note_whole(commit);
        Ok(commit)
    }

    fn connect(&self) -> Result<Server<'_>> {
        let wire = match &self.route.way {
            Way::Web(url) => Wire::http(&self.web, url, self.route.login.as_ref())?,
            Way::Ssh(ssh) => Wire::ssh(&self.web, ssh)?,
            Way::Local(_) => return Err(Problem::new("a local repository has no server")),
        };
        Server::greet(wire, self.limit)
    }

    fn fetch(&self, mut server: Server<'_>, id: ObjectId, held: &[ObjectId]) -> Result<()> {
        if !server.gives_any_commit() && !server.refs(&[])?.values().any(|tip| *tip == id) {
            return self.fetch_history(server);
        }
        // A commit that is wanted is not whole, whatever `whole` says.
        let held = Vec::from_iter(held.iter().copied().filter(|it| *it != id));
        match self.unpack(&server.pack(&[id], Some(&held))?) {
            // Its deltas may be against objects that the cache has lost.
            Err(_) if !held.is_empty() => self.fetch(self.connect()?, id, &[]),
            other => other,
        }
    }

    fn fetch_history(&self, mut server: Server<'_>) -> Result<()> {
        let prefixes = ["refs/heads/".to_owned(), "refs/tags/".to_owned()];
        let mut refs = server.refs(&prefixes)?;
        refs.retain(|name, _| prefixes.iter().any(|it| name.starts_with(it)));
        if refs.is_empty() {
            return Err(missing("HEAD"));
        }
        self.unpack(&server.pack(&Vec::from_iter(refs.into_values()), None)?)
    }

    fn unpack(&self, pack: &[u8]) -> Result<()> {
        tracing::info!("fetched {} bytes from `{}`", pack.len(), self.remote);
        let unpacked = unpack(pack, &self.store, self.limit);
        self.folder.iter().for_each(|folder| cache::touch(folder));
        self.cache.trim();
        unpacked
    }

    /// The commits that the cache has whole, the one last used first.
    fn held(&self) -> Vec<ObjectId> {
        let mut files =
            Vec::from_iter(self.folder.iter().flat_map(|it| cache::inside(&it.join("whole"))));
        files.sort_by_key(|(_, found)| std::cmp::Reverse(found.modified().ok()));
        files.iter().filter_map(|(path, _)| id_from_hex(path.file_name()?.to_str()?)).collect()
    }

    fn note_whole(&self, commit: ObjectId) {
        let Some(folder) = self.folder.as_ref().filter(|_| self.store.is_on_disk()) else { return };
        let whole = folder.join("whole");
        // Without the note, the next run only fetches again.
        let _ =
            cache::make_folder(&whole).and_then(|()| File::create(whole.join(commit.to_string())));
        cache::touch(folder);
    }
}

fn is_abbreviation(revision: &str) -> bool {
    revision.len() >= SHORTEST_COMMIT && revision.bytes().all(|it| it.is_ascii_hexdigit())
}

fn whole_names(revision: &str) -> Vec<String> {
    if revision == "HEAD" || revision.starts_with("refs/") {
        return vec![revision.into()];
    }
    ["refs/heads", "refs/tags", "refs"].map(|place| format!("{place}/{revision}")).into()
}

/// Git's commands differ on whether a branch or a tag wins, so neither does.
fn choose(revision: &str, find: impl Fn(&str) -> Option<ObjectId>) -> Result<Option<ObjectId>> {
    let names = whole_names(revision);
    let mut found = names.iter().filter_map(|name| Some((name, find(name)?)));
    let Some((name, id)) = found.next() else { return Ok(None) };
    match found.find(|(_, other)| *other != id) {
        Some((other, _)) => {
            Err(Problem::new(format!("either of `{name}` and `{other}` could be meant"))
                .hint("give the whole name"))
        }
        None => Ok(Some(id)),
    }
}

fn missing(revision: &str) -> Problem {
    match revision {
        "HEAD" => Problem::new("it is empty, or its default branch is gone")
            .hint("name a branch with `?ref=`"),
        _ => Problem::new(format!("it has no branch, tag or commit `{revision}`")),
    }
}
