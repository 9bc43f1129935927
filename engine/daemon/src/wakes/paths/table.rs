//! Who watches which path, and what each of the kernel's events means to them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use rustix::fs::inotify::ReadFlags;
use rustix::io::Errno;
use saltern_model::protocol::wake::{PathChange, PathWake};
use saltern_model::{counted, from_path, to_path};

use super::Inotify;
use super::watches::{CHANGES, Descriptor, RENAMING, Watches, remedy};
use crate::wakes::route::{self, Target};
use crate::wakes::{Id, Signal, Sink};

pub struct Table {
    watches: Watches,
    watchers: BTreeMap<Id, Watcher>,
}

struct Watcher {
    id: Id,
    wake: PathWake,
    sink: Sink,
    target: Option<Target>,
    /// The names on the way to it.
    names: Vec<(Descriptor, OsString)>,
    /// The folders at and below it.
    folders: HashSet<Descriptor>,
    /// Why some watch is lacking.
    trouble: Option<Errno>,
    /// Set if that watch is one on the thing itself, and not just on the way there.
    fingerprint: Option<u64>,
}

impl Watcher {
    fn tell(&self, below: &Path, change: PathChange, folder: bool) {
        if self.wake.wants(change) {
            let path = match below.as_os_str().is_empty() {
                true => self.wake.path.clone(),
                false => from_path(to_path(&self.wake.path).join(below)),
            };
            (self.sink)(Signal::Path { path, change, folder });
        }
    }

    /// Lets go of all its watches, and says which they were.
    fn detach(&mut self, watches: &mut Watches) -> Vec<Descriptor> {
        self.names.iter().for_each(|(it, name)| watches.leave(self.id, *it, Some(name)));
        self.folders.iter().for_each(|it| watches.leave(self.id, *it, None));
        self.names.drain(..).map(|it| it.0).chain(self.folders.drain()).collect()
    }

    /// Follows the path afresh, and gives what it led to before. A watch that is still needed is
    /// never off.
    fn attach(&mut self, watches: &mut Watches) -> Option<Target> {
        let former = self.detach(watches);
        let mut is_blind = false;
        self.trouble = None;
        let target =
            route::follow(&to_path(&self.wake.path), |folder, name, is_last| {
                match watches.watch(folder, is_last.then_some(&self.wake)) {
                    Ok(Some((descriptor, folder))) => {
                        *folder
                            .named
                            .entry(name.into())
                            .or_default()
                            .entry(self.id)
                            .or_default() |= is_last;
                        self.names.push((descriptor, name.into()));
                    }
                    Ok(None) => {}
                    Err(error) => (self.trouble, is_blind) = (Some(error), is_blind || is_last),
                }
            });
        let before = std::mem::replace(&mut self.target, target);
        is_blind |= !self.descend(watches, PathBuf::new(), false);
        self.fingerprint = is_blind.then(|| self.fingerprint.unwrap_or_else(|| self.look()));
        watches.tidy(former);
        before
    }

    /// Watches a folder at or below the target, and says whether all of it could be. What is in one
    /// that `is_new` was made before there was a watch to see it.
    fn descend(&mut self, watches: &mut Watches, top: PathBuf, is_new: bool) -> bool {
        let Some(target) = self.target.as_ref().filter(|it| it.is_folder) else { return true };
        let (mut pending, mut is_whole) = (vec![top], true);
        while let Some(below) = pending.pop() {
            let path = target.path.join(&below);
            match watches.watch(&path, Some(&self.wake)) {
                Ok(Some((descriptor, folder))) => {
                    folder.whole.insert(self.id, below.clone());
                    self.folders.insert(descriptor);
                }
                Ok(None) => continue,
                Err(error) => (self.trouble, is_whole) = (Some(error), false),
            }
            for (name, found) in
                self.wake.recursive.then(|| route::entries(&path)).into_iter().flatten()
            {
                let entry = below.join(name);
                if is_new {
                    self.tell(&entry, PathChange::Create, found.is_dir());
                }
                if is_new && found.is_file() && found.len() > 0 {
                    self.tell(&entry, PathChange::Modify, false);
                    self.tell(&entry, PathChange::CloseWrite, false);
                }
                pending.extend(found.is_dir().then_some(entry));
            }
        }
        is_whole
    }

    /// Follows the path afresh, and tells if it leads elsewhere.
    fn follow(&mut self, watches: &mut Watches) -> bool {
        let (change, folder) = match (self.attach(watches), &self.target) {
            (None, Some(now)) => (PathChange::Create, now.is_folder),
            (Some(before), None) => (PathChange::Delete, before.is_folder),
            (Some(before), Some(now)) if before.inode != now.inode => {
                (PathChange::MovedTo, now.is_folder)
            }
            _ => return false,
        };
        self.tell(Path::new(""), change, folder);
        true
    }

    fn look(&self) -> u64 {
        route::fingerprint(&to_path(&self.wake.path), self.wake.recursive)
    }

    fn on_entry(
        &mut self,
        watches: &mut Watches,
        entry: &Path,
        change: PathChange,
        is_folder: bool,
    ) {
        self.tell(entry, change, is_folder);
        match change {
            _ if !is_folder || !self.wake.recursive => {}
            PathChange::Create | PathChange::MovedTo => {
                let is_watched = self.descend(watches, entry.into(), true);
                if !is_watched {
                    self.fingerprint = Some(self.look());
                }
            }
            PathChange::MovedFrom => {
                let is_gone = |descriptor: &Descriptor| {
                    let folder = watches.folders.get(descriptor);
                    folder
                        .and_then(|it| it.whole.get(&self.id))
                        .is_none_or(|it| it.starts_with(entry))
                };
                let gone = Vec::from_iter(self.folders.extract_if(is_gone));
                gone.iter().for_each(|it| watches.leave(self.id, *it, None));
                watches.tidy(gone);
            }
            _ => {}
        }
    }
}

impl Table {
    pub fn new(inotify: Inotify) -> Self {
        Self { watches: Watches { inotify, folders: HashMap::new() }, watchers: BTreeMap::new() }
    }

    pub fn add(&mut self, id: Id, wake: PathWake, sink: Sink) {
        let (target, names, folders, trouble, fingerprint) = Default::default();
        let mut watcher = Watcher { id, wake, sink, target, names, folders, trouble, fingerprint };
        watcher.attach(&mut self.watches);
        self.watchers.insert(id, watcher);
    }

    pub fn remove(&mut self, id: Id) -> Option<Sink> {
        let mut watcher = self.watchers.remove(&id)?;
        let former = watcher.detach(&mut self.watches);
        self.watches.tidy(former);
        Some(watcher.sink)
    }

    pub fn handle(&mut self, descriptor: Descriptor, flags: ReadFlags, name: Option<&OsStr>) {
        if flags.contains(ReadFlags::QUEUE_OVERFLOW) {
            tracing::warn!("inotify's queue overflowed, so every watched path is checked");
            return self.rescan();
        }
        if flags.contains(ReadFlags::IGNORED) {
            let ended = self.watches.folders.remove(&descriptor).unwrap_or_default();
            for id in ended.whole.keys() {
                self.watchers.entry(*id).and_modify(|it| _ = it.folders.remove(&descriptor));
            }
            return;
        }
        // What happens to a folder itself is heard from its parent.
        let change = CHANGES.iter().find(|(_, flag)| flag.bits() & flags.bits() != 0);
        let (Some(name), Some(&(change, flag)), Some(folder)) =
            (name, change, self.watches.folders.get(&descriptor))
        else {
            return;
        };
        let (is_folder, renames) = (flags.contains(ReadFlags::ISDIR), RENAMING.contains(flag));
        let passers = folder.named.get(name).cloned().unwrap_or_default();
        let entries = Vec::from_iter(folder.whole.iter().map(|(id, it)| (*id, it.join(name))));
        for (id, is_last) in passers {
            let Some(watcher) = self.watchers.get_mut(&id) else { continue };
            if is_last {
                if renames {
                    watcher.attach(&mut self.watches);
                }
                watcher.tell(Path::new(""), change, is_folder);
            } else if renames && !watcher.follow(&mut self.watches) && watcher.target.is_some() {
                // A new file can have the number of the one that was just removed.
                (watcher.sink)(Signal::Missed);
            }
        }
        for (id, entry) in entries {
            let Some(watcher) = self.watchers.get_mut(&id) else { continue };
            watcher.on_entry(&mut self.watches, &entry, change, is_folder);
        }
    }

    /// After events were lost.
    pub fn rescan(&mut self) {
        for watcher in self.watchers.values_mut() {
            watcher.attach(&mut self.watches);
            (watcher.sink)(Signal::Missed);
        }
    }

    /// After a mount, of which inotify says nothing.
    pub fn follow_all(&mut self) {
        self.watchers.values_mut().for_each(|it| _ = it.follow(&mut self.watches));
    }

    /// Looks at what has no watch, and tries again to give it one.
    pub fn poll(&mut self) {
        for watcher in self.watchers.values_mut().filter(|it| it.trouble.is_some()) {
            let before = watcher.fingerprint.take();
            let has_told = watcher.follow(&mut self.watches);
            let now = || watcher.fingerprint.unwrap_or_else(|| watcher.look());
            if has_told || before.is_none_or(|before| before == now()) {
                continue;
            }
            match &watcher.target {
                Some(Target { is_folder: false, .. }) if watcher.wake.wants(PathChange::Modify) => {
                    watcher.tell(Path::new(""), PathChange::Modify, false);
                }
                _ => (watcher.sink)(Signal::Missed),
            }
        }
    }

    pub fn troubles(&self) -> Vec<String> {
        let mut by_cause = BTreeMap::<String, (usize, &str)>::new();
        for Watcher { trouble, wake, .. } in self.watchers.values() {
            let Some(error) = trouble else { continue };
            by_cause.entry(remedy(*error)).or_insert((0, &wake.path)).0 += 1;
        }
        let in_words = |(cause, (count, first))| {
            format!("polling {}, such as `{first}`, because {cause}", counted(count, "path"))
        };
        by_cause.into_iter().map(in_words).collect()
    }
}
