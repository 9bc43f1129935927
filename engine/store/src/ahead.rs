//! Opens a last good copy on another core, while a generator works and before the stack is locked.

use std::thread::JoinHandle;

use saltern_model::State;

use crate::stack::{LAST_GOOD, open_copy};
use crate::{Home, files};

/// A copy as it was on the disk, and what it holds.
pub struct Ahead(JoinHandle<Option<(Vec<u8>, State)>>);

impl Home {
    /// Prepares for a run of `name`, which may be a guess. What fails here fails again in that run.
    pub fn read_ahead(&self, name: &str) {
        let (home, name) = (self.clone(), name.to_owned());
        let read = move || {
            let key = home.key_for(&name, Some(&home.info(&name).ok()??)).ok()?;
            let sealed = files::read_file(&home.folder(&name).ok()?.join(LAST_GOOD)).ok()??;
            let (_, state) = open_copy(&key, sealed.clone()).ok()?;
            Some((sealed, state))
        };
        let thread = std::thread::Builder::new().name("store".into()).spawn(read);
        *self.ahead.lock() = thread.ok().map(Ahead);
    }

    /// What was read ahead, if it was these very bytes.
    pub(crate) fn opened_ahead(&self, sealed: &[u8]) -> Option<State> {
        let Ahead(thread) = self.ahead.lock().take()?;
        thread.join().ok()?.filter(|(read, _)| read == sealed).map(|(_, state)| state)
    }
}
