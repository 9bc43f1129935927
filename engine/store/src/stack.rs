//! One stack's store, locked.
//!
//! A run's edits go to sled as they happen. When it ends, the whole state is sealed into one file,
//! the last good copy. Readers and runs that change nothing need only that file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::ports::Store;
use saltern_model::report::Report;
use saltern_model::{Claim, Context, Edit, Identity, Limits, Problem, Result, State, sha256};

use crate::claims::Claims;
use crate::database::Database;
use crate::history::{self, RunHeader};
use crate::key::Key;
use crate::lock::{Lock, Waiting};
use crate::{FORMAT, Home, Source, StackInfo, files};

pub const LAST_GOOD: &str = "last-good";
/// The state of a run that is waiting for something, for those who watch it.
const IN_PROGRESS: &str = "in-progress";
pub const STATE_LABEL: &str = "state";

/// One stack's store. Other runs wait until it is dropped.
pub struct Stack {
    pub(crate) home: Home,
    pub(crate) name: String,
    pub(crate) folder: PathBuf,
    disk: Mutex<Disk>,
    /// With how many batches went to the disk before them.
    unwritten: Mutex<(Vec<Edit>, u64)>,
    claims: Mutex<Claims>,
    /// Last, so that the database closes first. Without it, nothing is written.
    lock: Mutex<Option<Lock>>,
}

#[derive(Default)]
struct Disk {
    info: Option<StackInfo>,
    /// What a new store, or the next good copy, will say.
    source: Source,
    database: Option<Database>,
    /// After one failed write, what sled holds is not known, so no later one is trusted.
    broken: Option<Problem>,
}

/// A last good copy names its source, so that it can stand in for a damaged `stack.json` too.
pub fn open_copy(key: &Key, sealed: Vec<u8>) -> Result<(Source, State)> {
    key.open(STATE_LABEL, sealed)
}

pub fn unopenable(name: &str, folder: &Path, cause: &Problem) -> Problem {
    let problem = Problem::new(format!("the store of `{name}` will not open: {cause}"));
    let copy = folder.join(LAST_GOOD);
    problem.hint(format!(
        "`saltern state import {} --stack {name} --force` goes back to its last good copy; \
         failing that, import an export, or start afresh with `saltern state discard`",
        copy.display()
    ))
}

impl Stack {
    pub(crate) fn new(home: &Home, name: &str, lock: Option<Lock>) -> Result<Self> {
        let info = home.info(name)?;
        let source = info.as_ref().map(|info| info.source.clone()).unwrap_or_default();
        let disk = Mutex::new(Disk { info, source, ..Disk::default() });
        Ok(Self { disk, lock: Mutex::new(lock), ..Self::absent(home, name)? })
    }

    /// For an import, which replaces a store without reading it.
    pub(crate) fn locked_afresh(
        home: &Home,
        name: &str,
        lock: Lock,
        info: Option<StackInfo>,
    ) -> Result<Self> {
        let disk = Mutex::new(Disk { info, ..Disk::default() });
        Ok(Self { disk, lock: Mutex::new(Some(lock)), ..Self::absent(home, name)? })
    }

    pub(crate) fn absent(home: &Home, name: &str) -> Result<Self> {
        Ok(Self {
            home: home.clone(),
            name: name.into(),
            folder: home.folder(name)?,
            disk: Mutex::default(),
            unwritten: Mutex::default(),
            claims: Mutex::new(Claims::new(home.clone(), name)),
            lock: Mutex::default(),
        })
    }

    /// What its store says of itself, or `None` if it has none yet.
    pub fn info(&self) -> Option<StackInfo> {
        self.disk.lock().info.clone()
    }

    /// Where its store is, or will be.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Lets other runs in. Nothing can be written after this.
    pub fn unlock(&self) {
        let disk = &mut *self.disk.lock();
        disk.database = None;
        disk.broken = Some(Problem::new("the run has ended"));
        *self.lock.lock() = None;
    }

    /// After [`unlock`](Self::unlock), locks it for another run. Returns false, and leaves it
    /// unlocked, if the store is no longer what this one knows.
    pub fn lock_again(&self, waiting: &Waiting<'_>) -> Result<bool> {
        let lock = self.home.lock(&self.name, waiting)?;
        let disk = &mut *self.disk.lock();
        let is_known = self.home.info(&self.name)? == disk.info
            && disk.info.as_ref().is_none_or(|info| !info.unfinished)
            && self.unwritten.lock().0.is_empty();
        if is_known {
            (disk.broken, *self.lock.lock()) = (None, Some(lock));
            *self.claims.lock() = Claims::new(self.home.clone(), &self.name);
        }
        Ok(is_known)
    }

    /// Whether the run has written anything that [`finish`](Self::finish) must conclude.
    pub fn is_written(&self) -> bool {
        self.disk.lock().database.is_some() || !self.unwritten.lock().0.is_empty()
    }

    /// Says where its resources come from now.
    pub fn set_source(&self, source: Source) {
        self.disk.lock().source = source;
    }

    /// Reads all that it remembers. A store that will not open is an error, never an empty one.
    pub fn load(&self) -> Result<State> {
        let disk = &mut *self.disk.lock();
        let Some(info) = disk.info.clone() else { return Ok(State::default()) };
        let key = self.key(disk)?;
        let mut from_database = || {
            let database = self.open_database(&info)?;
            let state = database.load(&key)?;
            disk.database = Some(database);
            Ok(state)
        };
        let state = match (self.lock.lock().is_some(), info.unfinished) {
            (false, _) => self.last_good(&key, &info),
            (true, true) => from_database(),
            (true, false) => self
                .last_good(&key, &info)
                .or_else(|first| from_database().map_err(|_: Problem| first)),
        };
        state.map_err(|cause| unopenable(&self.name, &self.folder, &cause))
    }

    /// Like [`load`](Self::load), but with what a run that is at work has shown of its progress.
    pub(crate) fn load_latest(&self) -> Result<State> {
        let is_at_work = self.lock.lock().is_none() && self.info().is_some_and(|it| it.unfinished);
        let shown = || {
            let sealed = files::read_file(&self.folder.join(IN_PROGRESS)).ok()??;
            self.key(&self.disk.lock()).ok()?.open(IN_PROGRESS, sealed).ok()
        };
        is_at_work.then(shown).flatten().map_or_else(|| self.load(), Ok)
    }

    /// Ends a run whose edits led to `state`: makes the last good copy, and drops what is unused.
    pub fn finish(&self, state: &State) -> Result<()> {
        self.sync()?;
        let disk = &mut *self.disk.lock();
        let Some(info) = disk.info.clone() else { return Ok(()) };
        if let Some(database) = disk.database.take() {
            let size = self.write_copy(disk, state, database.serial)?;
            if database.tidy(size).unwrap_or(true) {
                drop(database);
                files::remove_folder(&self.folder.join("db"))?;
            }
            let digests =
                Vec::from_iter(state.records.values().filter_map(|it| it.plugin.as_ref()));
            let is_used =
                |file: &str| digests.iter().any(|plugin| file.starts_with(&plugin.digest));
            files::keep_only(&self.folder.join("plugins"), is_used);
            files::sweep(&self.folder);
        } else if info.source != disk.source {
            self.write_info(disk, StackInfo { source: disk.source.clone(), ..info })?;
        }
        self.claims.lock().keep_only(state)
    }

    /// Swaps all that it remembers for `state`, with the claims that go with that.
    pub fn replace(&self, state: &State) -> Result<()> {
        {
            let disk = &mut *self.disk.lock();
            let info = self.ensure_created(disk)?;
            let serial = disk.database.take().map_or(info.serial, |database| database.serial);
            if !info.unfinished {
                // A kill from here on must not leave a database that passes for the new copy's.
                files::remove_folder(&self.folder.join("db"))?;
            }
            self.write_copy(disk, state, serial + 1)?;
            files::remove_folder(&self.folder.join("db"))?;
        }
        self.claims.lock().reset_to(state)
    }

    /// Notes a run for `status`, and in the history if it changed anything or failed.
    pub fn record_run(&self, header: RunHeader, report: &Report, limits: &Limits) -> Result<()> {
        let disk = &*self.disk.lock();
        if disk.info.is_none() {
            return Ok(());
        }
        history::record(&self.folder, &*self.key(disk)?, header, report, limits)
    }

    /// Keeps a component, so that its resources can be deleted when nobody names it.
    pub fn keep_plugin(&self, component: &[u8]) -> Result<()> {
        let path = self.plugin_file(&sha256(component));
        if !path.exists() {
            self.ensure_created(&mut self.disk.lock())?;
            files::make_folder(&self.folder.join("plugins"))?;
            files::replace_file(&path, component)?;
        }
        Ok(())
    }

    /// A component that was kept.
    pub(crate) fn plugin(&self, digest: &str) -> Result<Option<Vec<u8>>> {
        let component = files::read_file(&self.plugin_file(digest))?;
        Ok(component.filter(|component| sha256(component) == digest))
    }

    fn plugin_file(&self, digest: &str) -> PathBuf {
        self.folder.join("plugins").join(format!("{digest}.wasm"))
    }

    fn key(&self, disk: &Disk) -> Result<Arc<Key>> {
        self.home.key_for(&self.name, disk.info.as_ref())
    }

    fn last_good(&self, key: &Key, info: &StackInfo) -> Result<State> {
        match files::read_file(&self.folder.join(LAST_GOOD))? {
            Some(sealed) => match self.home.opened_ahead(&sealed) {
                Some(state) => Ok(state),
                None => Ok(open_copy(key, sealed).context(|| format!("`{LAST_GOOD}`"))?.1),
            },
            None if info.serial == 0 || info.unfinished && info.resources == 0 => {
                Ok(State::default())
            }
            None => Err(Problem::new(format!("`{LAST_GOOD}` is missing"))),
        }
    }

    fn open_database(&self, info: &StackInfo) -> Result<Database> {
        let folder = self.folder.join("db");
        let database = folder.exists().then(|| Database::open(&folder)).transpose()?;
        let is_current =
            |it: &Database| it.serial == info.serial || info.unfinished && it.serial > info.serial;
        database.filter(is_current).ok_or_else(|| Problem::new("its database has lost records"))
    }

    fn write_info(&self, disk: &mut Disk, info: StackInfo) -> Result<()> {
        if self.lock.lock().is_none() {
            return Err(Problem::new(format!(
                "the stack `{}` was opened only to be read",
                self.name
            )));
        }
        files::make_folder(&self.folder)?;
        info.write(&self.folder)?;
        disk.info = Some(info);
        Ok(())
    }

    fn ensure_created(&self, disk: &mut Disk) -> Result<StackInfo> {
        if disk.info.is_none() {
            let (key, source) = (self.key(disk)?.id.clone(), disk.source.clone());
            self.write_info(
                disk,
                StackInfo { format: FORMAT, key, source, ..StackInfo::default() },
            )?;
            files::sync_parent(&self.folder)?;
        }
        Ok(disk.info.clone().unwrap_or_default())
    }

    /// Returns the copy's size.
    fn write_copy(&self, disk: &mut Disk, state: &State, serial: u64) -> Result<u64> {
        let key = self.key(disk)?;
        let sealed = key.seal(STATE_LABEL, &(&disk.source, state))?;
        files::replace_file(&self.folder.join(LAST_GOOD), &sealed)?;
        let _ = std::fs::remove_file(self.folder.join(IN_PROGRESS));
        let sensitive = state.records.values().filter(|record| record.has_secrets());
        let info = StackInfo {
            format: FORMAT,
            source: disk.source.clone(),
            key: key.id.clone(),
            serial,
            unfinished: false,
            resources: state.records.len(),
            sensitive: sensitive.map(|record| record.address().to_owned()).collect(),
        };
        self.write_info(disk, info).map(|()| sealed.len() as u64)
    }

    /// Opens the database for the run's first write.
    fn begin_writing(&self, disk: &mut Disk, key: &Key) -> Result<Database> {
        let info = self.ensure_created(disk)?;
        let database = match disk.database.take().map_or_else(|| self.open_database(&info), Ok) {
            Ok(database) if database.serial > 0 => database,
            Err(cause) if info.unfinished => return Err(cause),
            // The last good copy is whole, so a database that is gone or damaged is made anew.
            _ => {
                let edits = State::default().edits_to(&self.last_good(key, &info)?);
                files::remove_folder(&self.folder.join("db"))?;
                let mut database = Database::open(&self.folder.join("db"))?;
                database.serial = info.serial;
                database.commit(key, &edits)?;
                database
            }
        };
        if !info.unfinished {
            self.write_info(disk, StackInfo { unfinished: true, serial: database.serial, ..info })?;
        }
        Ok(database)
    }

    fn commit(&self, disk: &mut Disk, edits: &[Edit]) -> Result<()> {
        let key = self.key(disk)?;
        let is_writing = disk.info.as_ref().is_some_and(|info| info.unfinished);
        let mut database = match disk.database.take_if(|_| is_writing) {
            Some(database) => database,
            None => self.begin_writing(disk, &key)?,
        };
        database.commit(&key, edits)?;
        disk.database = Some(database);
        Ok(())
    }
}

impl Store for Stack {
    fn write(&self, edits: &[Edit]) -> Result<()> {
        self.unwritten.lock().0.extend_from_slice(edits);
        Ok(())
    }

    /// Whoever gets the disk commits everyone's edits, so that many intents share one sync.
    fn sync(&self) -> Result<()> {
        let own_batch = self.unwritten.lock().1;
        let disk = &mut *self.disk.lock();
        let edits = match &mut *self.unwritten.lock() {
            (edits, batch) if *batch == own_batch => {
                *batch += 1;
                std::mem::take(edits)
            }
            // Another has committed them meanwhile, and later edits can wait for their own sync.
            _ => Vec::new(),
        };
        if disk.broken.is_none() && !edits.is_empty() {
            let committed = self.commit(disk, &edits);
            disk.broken =
                committed.context(|| format!("cannot write the store of `{}`", self.name)).err();
        }
        disk.broken.clone().map_or(Ok(()), Err)
    }

    /// If this fails, readers see the state before the run, as they otherwise do.
    fn show_progress(&self, state: &State) {
        let disk = &*self.disk.lock();
        if disk.database.is_some() {
            let sealed = self.key(disk).and_then(|key| key.seal(IN_PROGRESS, state));
            let _ = sealed.and_then(|it| files::replace_file(&self.folder.join(IN_PROGRESS), &it));
        }
    }

    fn rivals(&self, identity: &Identity) -> Result<Vec<(String, Claim)>> {
        self.claims.lock().rivals(identity)
    }

    fn claim(&self, claims: &[(&Identity, Claim)], take_over: bool) -> Result<()> {
        if !claims.is_empty() {
            self.ensure_created(&mut self.disk.lock())?;
        }
        self.claims.lock().claim(claims, take_over)
    }
}
