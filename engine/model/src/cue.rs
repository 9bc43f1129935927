//! What the daemon can wait for: a plugin's wakes, once the sandbox has held them to their grant.

use std::collections::VecDeque;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use saltern_protocol::beacon::{Event, Moment};
use saltern_protocol::wake::{PathWake, StreamWake};
use serde_json::Value;

use crate::{Result, from_path};

/// Something to wait for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cue {
    /// Each time that so long has passed.
    Timer(Duration),
    /// An absolute path.
    Path(PathWake),
    /// Some lines of a request's answer, and what sends it.
    Stream(Lines, Arc<dyn Streamer>),
}

/// A stream's wake in two parts, since thousands differ only in the second.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Lines {
    /// The wake without its `only`.
    pub request: Arc<StreamWake>,
    /// The pointers of its `only`, each with its text.
    pub only: Arc<[(String, String)]>,
}

impl From<StreamWake> for Lines {
    fn from(mut wake: StreamWake) -> Self {
        /// One that has dropped out of these is only held twice.
        static RECENT: Mutex<VecDeque<Arc<StreamWake>>> = Mutex::new(VecDeque::new());
        const MOST_RECENT: usize = 64;
        let only = std::mem::take(&mut wake.only).into_iter().collect();
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        let known = recent.iter().position(|it| **it == wake).and_then(|at| recent.remove(at));
        let request = known.unwrap_or_else(|| Arc::new(wake));
        recent.push_front(request.clone());
        recent.truncate(MOST_RECENT);
        Self { request, only }
    }
}

impl Cue {
    /// Any change to an absolute path, or to the entries of a folder there.
    pub fn path(path: impl AsRef<Path>) -> Self {
        Self::Path(PathWake { path: from_path(path), ..PathWake::default() })
    }

    /// Any change at or below an absolute path.
    pub fn tree(path: impl AsRef<Path>) -> Self {
        Self::Path(PathWake { path: from_path(path), recursive: true, ..PathWake::default() })
    }
}

/// A beacon with its settings.
pub trait Beacon: Send {
    /// Has it look at what has woken it. No secret is in the events.
    fn step(&mut self, moment: Moment) -> Result<Stepped>;
}

/// What a beacon's step came to.
#[derive(Default)]
pub struct Stepped {
    /// What has happened.
    pub events: Vec<Event>,
    /// For the next step.
    pub cursor: Value,
    /// What wakes it from now on, if that changes.
    pub cues: Option<Vec<Cue>>,
}

/// Takes an answer's body piece by piece, and says whether to go on. It gets an empty piece when
/// the answer begins, and every few seconds of silence.
pub type Tap<'a> = dyn Fn(&[u8]) -> bool + 'a;

/// Sends signed GETs to one endpoint.
pub trait Streamer: Send + Sync {
    /// Names the endpoint and who signs in. It holds no credential.
    fn name(&self) -> &str;

    /// Gives the answer's status once it has ended. Only the body of a 200 goes to `tap`.
    fn read(&self, path: &str, accept: Option<&str>, tap: &Tap<'_>) -> Result<u16>;
}

impl fmt::Debug for dyn Streamer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for dyn Streamer {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for dyn Streamer {}

impl Hash for dyn Streamer {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}
