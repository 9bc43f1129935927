//! The sled database that takes a run's edits as they happen.

use std::cell::Cell;
use std::collections::HashSet;
use std::fs::File;
use std::io::ErrorKind;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use saltern_model::{Context, Edit, Problem, Result, State, sha256};

use crate::files;
use crate::key::Key;

const SERIAL: &str = "serial";
/// sled puts a large page in a file that it never syncs, so a larger value goes in one of ours.
const LARGEST_INLINE: usize = 6000;
/// Starts a value that only names such a file. No sealed value starts with it.
const IN_BODY_FILE: u8 = 0;

pub struct Database {
    /// Empty only while it is being closed.
    tree: Option<sled::Db>,
    folder: PathBuf,
    /// sled's own flush is not enough for a power cut, so its log is synced through this.
    log: File,
    /// How many batches it has taken. A database that lost its tail shows it here.
    pub serial: u64,
}

impl Database {
    /// Opens the database in `folder`, or makes an empty one.
    pub fn open(folder: &Path) -> Result<Self> {
        check_room_for_a_thread()?;
        files::make_folder(&folder.join("bodies"))?;
        let config = sled::Config::new().path(folder).cache_capacity(16 << 20).flush_every_ms(None);
        let mut tries = 0;
        let tree = loop {
            drop_unfinished_snapshots(folder);
            match unwinding(|| Ok(config.open()))? {
                // sled's own lock outlives its holder by a moment.
                Err(sled::Error::Io(error)) if error.kind() == ErrorKind::Other && tries < 100 => {
                    tries += 1;
                    std::thread::sleep(Duration::from_millis(10));
                }
                other => break other?,
            }
        };
        unwinding(|| {
            let serial = tree.get(SERIAL)?.and_then(|bytes| bytes.as_ref().try_into().ok());
            let serial = serial.map_or(0, u64::from_be_bytes);
            let log = File::open(folder.join("db"))?;
            File::open(folder)?.sync_all()?;
            Ok(Self { tree: Some(tree), folder: folder.into(), log, serial })
        })
    }

    fn with_tree<T>(&self, work: impl FnOnce(&sled::Db) -> Result<T>) -> Result<T> {
        unwinding(|| work(self.tree.as_ref().ok_or_else(|| Problem::new("it is closed"))?))
    }

    pub fn load(&self, key: &Key) -> Result<State> {
        self.with_tree(|tree| {
            let mut state = State::default();
            for entry in tree.iter() {
                let (name, value) = entry?;
                let name = str::from_utf8(&name)?;
                let sealed = match body_name(&value) {
                    _ if name == SERIAL => continue,
                    Some(body) => std::fs::read(self.folder.join("bodies").join(body))?,
                    None => value.to_vec(),
                };
                state.apply(key.open(name, sealed).context(|| format!("entry `{name}`"))?);
            }
            Ok(state)
        })
    }

    /// Stores all of `edits` or none, durably.
    pub fn commit(&mut self, key: &Key, edits: &[Edit]) -> Result<()> {
        let mut batch = sled::Batch::default();
        for edit in edits {
            let name = entry_name(edit);
            if matches!(edit, Edit::Forget(_) | Edit::Settle(..) | Edit::Unscaffold(_)) {
                batch.remove(name.as_str());
                continue;
            }
            let mut value = key.seal(&name, edit)?;
            if value.len() > LARGEST_INLINE {
                let body = sha256(&value);
                files::replace_file(&self.folder.join("bodies").join(&body), &value)?;
                value = [&[IN_BODY_FILE], body.as_bytes()].concat();
            }
            batch.insert(name.as_str(), value);
        }
        batch.insert(SERIAL, &(self.serial + 1).to_be_bytes());
        self.with_tree(|tree| Ok(tree.apply_batch(batch).and_then(|()| tree.flush())?))?;
        self.log.sync_data()?;
        self.serial += 1;
        Ok(())
    }

    /// Drops the bodies that nothing names. Returns whether sled's files are mostly dead space.
    pub fn tidy(&self, live_bytes: u64) -> Result<bool> {
        self.with_tree(|tree| {
            let (bodies, mut named) = (self.folder.join("bodies"), HashSet::new());
            // Most stores have none, and are spared a read of all their entries.
            if !files::list(&bodies)?.is_empty() {
                for value in tree.iter().values() {
                    named.extend(body_name(&value?).map(str::to_owned));
                }
                files::keep_only(&bodies, |body| named.contains(body));
            }
            Ok(tree.size_on_disk()? > 4 * live_bytes + (8 << 20))
        })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // Every commit was synced, so nothing is lost if sled's last sync fails.
        let _ = unwinding(|| {
            self.tree = None;
            Ok(())
        });
    }
}

/// sled would take a snapshot that a kill cut short for its latest, and refuse to open. Whoever
/// holds its lock may be writing one.
fn drop_unfinished_snapshots(folder: &Path) {
    let is_unfinished = |name: &str| name.ends_with(".generating");
    if files::list(folder).is_ok_and(|all| all.iter().any(|(name, _)| is_unfinished(name)))
        && let Ok(log) = File::open(folder.join("db"))
        && log.try_lock().is_ok()
    {
        files::keep_only(folder, |name| !is_unfinished(name));
    }
}

/// sled starts its threads once for the process, and waits for ever if it got none.
fn check_room_for_a_thread() -> Result<()> {
    static HAD_ROOM: AtomicBool = AtomicBool::new(false);
    if !HAD_ROOM.load(Ordering::Relaxed) {
        let probe = std::thread::Builder::new().spawn(|| ());
        let _ = probe.context(|| "the system lets the database start no thread".into())?.join();
        HAD_ROOM.store(true, Ordering::Relaxed);
    }
    Ok(())
}

fn body_name(value: &[u8]) -> Option<&str> {
    str::from_utf8(value.strip_prefix(&[IN_BODY_FILE])?).ok().filter(|name| name.len() == 64)
}

/// Names are hashed, since sled keeps them in the clear and a path may hold a secret.
fn entry_name(edit: &Edit) -> String {
    let (table, name) = match edit {
        Edit::Put(record) => ("record", sha256(&record.id)),
        Edit::Forget(key) => ("record", sha256(key)),
        Edit::Owe(to, from) | Edit::Settle(to, from) => ("owed", sha256(format!("{to}\0{from}"))),
        Edit::Scaffold(folder) | Edit::Unscaffold(folder) => ("scaffolding", sha256(folder)),
        Edit::Seed(_) => ("seed", String::new()),
        Edit::Heirs(_) => ("heirs", String::new()),
        Edit::Outputs(_) => ("outputs", String::new()),
    };
    format!("{table}/{name}")
}

/// sled panics on some damaged files and failed syncs. That is an error, and no crash to report.
fn unwinding<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    thread_local!(static IS_CAUGHT: Cell<bool> = const { Cell::new(false) });
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CAUGHT.get() {
                report(panic);
            }
        }));
    });
    let was_caught = IS_CAUGHT.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CAUGHT.set(was_caught);
    result.unwrap_or_else(|panic| {
        let words = panic.downcast_ref::<String>().map_or("its files are damaged", String::as_str);
        Err(Problem::new(format!("the database gave up: {words}")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Keeps `count` values that are as large as sled is ever given.
    fn fill(folder: &Path, count: u32) -> Result<()> {
        Database::open(folder)?.with_tree(|tree| {
            let mut batch = sled::Batch::default();
            for at in 0..count {
                let name = entry_name(&Edit::Scaffold(at.to_string()));
                batch.insert(name.as_str(), vec![1; LARGEST_INLINE]);
            }
            Ok(tree.apply_batch(batch).and_then(|()| tree.flush()).map(drop)?)
        })
    }

    #[test]
    fn a_kill_while_sled_writes_its_snapshot_loses_nothing() -> Result<()> {
        let folder = tempfile::tempdir()?;
        fill(folder.path(), 3)?;
        std::fs::write(folder.path().join("snap.00000000FFFFFFFF.generating"), "")?;
        assert_eq!(Database::open(folder.path())?.with_tree(|tree| Ok(tree.len()))?, 3);
        Ok(())
    }

    #[test]
    fn no_page_is_so_large_that_sled_leaves_it_unsynced() -> Result<()> {
        let folder = tempfile::tempdir()?;
        fill(folder.path(), 1000)?;
        assert_eq!(std::fs::read_dir(folder.path().join("blobs"))?.count(), 0);
        Ok(())
    }
}
