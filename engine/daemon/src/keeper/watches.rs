//! A stack's subscriptions: to the files of its source, and to its real things.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::cue::Cue;
use saltern_model::protocol::wake::PathChange;
use saltern_model::{is_fetched, to_path};
use saltern_reconcile::Sight;
use saltern_sandbox::OwnWrites;

use super::Keeper;
use crate::wakes::{Signal, Subscription};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Watched {
    /// The thing itself, and not what is in it.
    Own(String),
    Other(Cue),
}

pub struct Watches {
    keeper: Arc<Keeper>,
    sources: HashMap<PathBuf, Subscription>,
    things: HashMap<String, Vec<(Watched, Subscription)>>,
    /// The resources with a signal that Saltern's own replacing of a file never gives.
    stirred_by_others: Arc<Mutex<HashSet<String>>>,
}

fn what_to_watch(sight: Sight) -> Vec<Watched> {
    let reads = sight.reads.iter().map(|it| to_path(it)).filter(|it| !is_fetched(it));
    let (folders, files): (Vec<_>, Vec<_>) = reads.partition(|it| it.is_dir());
    let own = sight.path.map(|path| match folders.is_empty() {
        true => Watched::Own(path),
        // A copy of a folder.
        false => Watched::Other(Cue::tree(to_path(&path))),
    });
    let read = folders.iter().map(Cue::tree).chain(files.iter().map(Cue::path));
    let links = sight.links.into_iter().map(Watched::Own);
    own.into_iter().chain(links).chain(read.chain(sight.cues).map(Watched::Other)).collect()
}

fn own_path(watched: &[(Watched, Subscription)]) -> Option<&str> {
    match watched.first()? {
        (Watched::Own(path), _) => Some(path),
        (Watched::Other(_), _) => None,
    }
}

impl Watches {
    pub fn new(keeper: &Arc<Keeper>) -> Self {
        let (sources, things, stirred_by_others) = Default::default();
        Self { keeper: keeper.clone(), sources, things, stirred_by_others }
    }

    /// Watches what the latest render has read.
    pub fn follow_sources(&mut self) {
        let sources = self.keeper.sources.lock().clone();
        let mut earlier = std::mem::take(&mut self.sources);
        for path in sources.inputs.paths().into_iter().chain(sources.surroundings.paths()) {
            let subscription = earlier.remove(&path).unwrap_or_else(|| {
                let keeper = self.keeper.clone();
                let stir = move |_| keeper.is_stirred.notify_one();
                self.keeper.daemon.wakes.subscribe(&Cue::path(&path), stir)
            });
            self.sources.insert(path, subscription);
        }
        // One may have changed before it was watched, or while an earlier render's were compared.
        self.keeper.is_stirred.notify_one();
    }

    /// Watches these things and no others. Each that is new is looked at once more, as it may have
    /// changed between its turn and now.
    pub fn follow_things(&mut self, sights: HashMap<String, Sight>) {
        let (mut earlier, mut new) = (std::mem::take(&mut self.things), Vec::new());
        for (key, sight) in sights {
            let (mut had, mut now) = (earlier.remove(&key).unwrap_or_default(), Vec::new());
            for watched in what_to_watch(sight) {
                let known = had.iter().position(|it| it.0 == watched).map(|at| had.swap_remove(at));
                new.extend(known.is_none().then(|| key.clone()));
                // A stream goes on with the credentials of its latest subscriber.
                let is_stream = matches!(watched, Watched::Other(Cue::Stream(..)));
                now.push(match known {
                    Some(kept) if !is_stream => kept,
                    _ => (watched.clone(), self.subscribe(&key, watched)),
                });
            }
            now.shrink_to_fit();
            self.things.extend((!now.is_empty()).then_some((key, now)));
        }
        self.keeper.suspect(new);
    }

    fn subscribe(&self, key: &str, watched: Watched) -> Subscription {
        let (cue, own) = match watched {
            Watched::Own(path) => (Cue::path(to_path(&path)), Some(path)),
            Watched::Other(cue) => (cue, None),
        };
        let (keeper, key) = (self.keeper.clone(), key.to_owned());
        let by_others = self.stirred_by_others.clone();
        self.keeper.daemon.wakes.subscribe(&cue, move |signal| {
            use PathChange::{CloseWrite, Create, MovedTo};
            match (&own, signal) {
                (Some(own), Signal::Path { path, .. }) if path != *own => return,
                (Some(_), Signal::Path { change: CloseWrite | Create | MovedTo, .. }) => {}
                _ => drop(by_others.lock().insert(key.clone())),
            }
            keeper.suspect([key.clone()]);
        })
    }

    pub fn has(&self, key: &str) -> bool {
        self.things.contains_key(key)
    }

    pub fn count(&self) -> usize {
        self.things.len()
    }

    /// Drops the resources that are no longer watched, and the files that are as Saltern left them.
    pub fn drop_echoes(&self, drifted: &mut BTreeSet<String>, writes: Option<&OwnWrites>) {
        drifted.retain(|key| {
            let is_by_others = self.stirred_by_others.lock().remove(key);
            let Some(watched) = self.things.get(key) else { return false };
            let path = own_path(watched).filter(|_| !is_by_others);
            !path.zip(writes).is_some_and(|(path, writes)| writes.is_intact(&to_path(path)))
        });
    }

    /// Adds the resources that manage the same paths. They hear of a change one by one, and to
    /// those that are late it would look like an echo of the repair.
    pub fn add_sharers(&self, drifted: &mut BTreeSet<String>) {
        let paths: HashSet<_> =
            drifted.iter().filter_map(|key| own_path(self.things.get(key)?)).collect();
        if paths.is_empty() {
            return;
        }
        for (key, watched) in &self.things {
            if own_path(watched).is_some_and(|it| paths.contains(it)) {
                drifted.insert(key.clone());
            }
        }
    }
}
