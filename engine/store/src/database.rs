//! The sled database that takes a run's edits as they happen.

use std::collections::HashSet;
use std::fs::File;
use std::io::ErrorKind;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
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
    tree: sled::Db,
    folder: PathBuf,
    /// sled's own flush is not enough for a power cut, so its log is synced through this.
    log: File,
    /// How many batches it has taken. A database that lost its tail shows it here.
    pub serial: u64,
}

impl Database {
    /// Opens the database in `folder`, or makes an empty one.
    pub fn open(folder: &Path) -> Result<Self> {
        files::make_folder(&folder.join("bodies"))?;
        let config = sled::Config::new().path(folder).cache_capacity(16 << 20).flush_every_ms(None);
        let mut tries = 0;
        let tree = loop {
            match unwinding(|| Ok(config.open()))? {
                // sled's own lock outlives its holder by a moment.
                Err(sled::Error::Io(error)) if error.kind() == ErrorKind::Other && tries < 100 => {
                    tries += 1;
                    std::thread::sleep(Duration::from_millis(10));
                }
                other => break other?,
            }
        };
        let serial = unwinding(|| Ok(tree.get(SERIAL)?))?;
        let serial = serial.and_then(|bytes| bytes.as_ref().try_into().ok());
        let log = File::open(folder.join("db"))?;
        File::open(folder)?.sync_all()?;
        Ok(Self { tree, folder: folder.into(), log, serial: serial.map_or(0, u64::from_be_bytes) })
    }

    pub fn load(&self, key: &Key) -> Result<State> {
        unwinding(|| {
            let mut state = State::default();
            for entry in self.tree.iter() {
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
        unwinding(|| Ok(self.tree.apply_batch(batch).and_then(|()| self.tree.flush())?))?;
        self.log.sync_data()?;
        self.serial += 1;
        Ok(())
    }

    /// Drops the bodies that nothing names. Returns whether sled's files are mostly dead space.
    pub fn tidy(&self, live_bytes: u64) -> Result<bool> {
        let mut named = HashSet::new();
        for value in self.tree.iter().values() {
            named.extend(body_name(&value?).map(str::to_owned));
        }
        files::keep_only(&self.folder.join("bodies"), |body| named.contains(body));
        Ok(self.tree.size_on_disk()? > 4 * live_bytes + (8 << 20))
    }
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
        Edit::Outputs(_) => ("outputs", String::new()),
    };
    format!("{table}/{name}")
}

/// sled panics on some damaged files.
fn unwinding<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(Problem::new("its files are damaged")))
}
