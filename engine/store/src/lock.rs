//! Who runs a stack. The lock is the kernel's, so it ends with its process.

use std::fs::{File, TryLockError};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, Instant};

use saltern_model::{Context, Problem, Result};

use crate::files;

const POLL: Duration = Duration::from_millis(10);
/// A reader holds the lock for less than this, which is not worth a message.
const QUIET: Duration = Duration::from_millis(250);

/// How to wait for a stack that another run holds.
pub struct Waiting<'a> {
    /// What this run is, for those who wait for it.
    pub purpose: &'a str,
    /// How long to wait. `None` is for as long as it takes.
    pub patience: Option<Duration>,
    /// Told once who holds the stack.
    pub announce: &'a dyn Fn(&str),
}

pub struct Lock(File);

impl Lock {
    fn file(path: &Path) -> Result<File> {
        let hint = |problem: Problem| {
            problem.hint("SALTERN_HOME must be a folder that this user can write")
        };
        path.parent().map_or(Ok(()), files::make_folder).map_err(hint)?;
        let mut options = File::options();
        let file = options.read(true).write(true).create(true).mode(0o600).open(path);
        file.context(|| format!("cannot open the lock `{}`", path.display())).map_err(hint)
    }

    /// Takes a lock that is only ever held for a moment.
    pub fn briefly(path: &Path) -> Result<Self> {
        let file = Self::file(path)?;
        file.lock().context(|| format!("cannot lock `{}`", path.display()))?;
        Ok(Self(file))
    }

    pub fn try_take(path: &Path, purpose: &str) -> Result<Option<Self>> {
        let file = Self::file(path)?;
        match file.try_lock() {
            Ok(()) => {
                // Only a courtesy, so a full disk must not stop the run.
                let holder = format!("`saltern {purpose}` (process {})", std::process::id());
                let _ = file.write_all_at(format!("{holder:<79}\n").as_bytes(), 0);
                Ok(Some(Self(file)))
            }
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => {
                Err(error).context(|| format!("cannot lock `{}`", path.display()))
            }
        }
    }

    pub fn take(path: &Path, stack: &str, waiting: &Waiting<'_>) -> Result<Self> {
        let start = Instant::now();
        let mut announced = false;
        loop {
            if let Some(lock) = Self::try_take(path, waiting.purpose)? {
                return Ok(lock);
            }
            let in_use = || format!("the stack `{stack}` is in use by {}", Self::named_in(path));
            if waiting.patience.is_some_and(|patience| start.elapsed() >= patience) {
                return Err(Problem::new(in_use()).hint("wait for it, or raise `--lock-timeout`"));
            }
            if start.elapsed() > QUIET && !std::mem::replace(&mut announced, true) {
                (waiting.announce)(&in_use());
            }
            std::thread::sleep(POLL);
        }
    }

    /// Who holds the lock now, if anyone.
    pub fn holder(path: &Path) -> Option<String> {
        let is_held =
            matches!(File::open(path).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        is_held.then(|| Self::named_in(path))
    }

    fn named_in(path: &Path) -> String {
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let name = text.lines().next().map(str::trim).filter(|name| !name.is_empty());
        name.unwrap_or("another run").to_owned()
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // A child between fork and exec shares the descriptor, so closing it is not enough.
        let _ = self.0.unlock();
    }
}
