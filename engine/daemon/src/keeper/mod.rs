//! One stack's loop.
//!
//! | module | job |
//! |---|---|
//! | `cycle` | turns triggers and time into one job after another |
//! | `sources` | notices a changed file or a moved ref |
//! | `worker`, `carry` | one job: which render serves, and its plan and apply |
//! | `watches`, `fights` | notices drift, and damps a fight with another writer |
//! | `control`, `memory` | the operator's commands, and what outlasts a restart |
//! | `status`, `health` | what came of it all |
//! | `tidings` | the same for nested stacks, and what else their generator asks to hear of |

mod carry;
mod control;
mod cycle;
mod fights;
mod health;
mod memory;
mod sources;
mod status;
mod tidings;
mod watches;
mod worker;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use saltern_reconcile::Vertex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, oneshot, watch};

pub use self::control::Promise;
use self::health::Ailments;
pub use self::health::Health;
use self::memory::Memory;
use self::sources::Sources;
pub use self::status::{Ran, Standing, Status, in_words};
use crate::{Daemon, StackSetup};

/// Why a run is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The operator asked for one.
    Sync,
    /// The operator approved a plan.
    Approval,
    /// The operator chose an earlier commit.
    Rollback,
    /// The operator let it go on.
    Resume,
    /// Its loop began.
    Start,
    /// The config was read again, or a file that it names has changed.
    Config,
    /// A ref has moved.
    Commit,
    /// A file of the source has changed.
    Files,
    /// Something else that the source was made from has.
    Event,
    /// Its interval has passed.
    Timer,
    /// The last one failed.
    Retry,
    /// A folder of the source has other names in it, which may mean nothing.
    Names,
    /// A real thing may have changed.
    Drift,
}

/// What has come in since the last job began.
#[derive(Default)]
struct Inbox {
    causes: BTreeSet<Cause>,
    /// The resources whose real things may have changed.
    drifted: BTreeSet<String>,
    /// Who waits for the next whole run.
    waiters: Vec<oneshot::Sender<Arc<Ran>>>,
    is_closed: bool,
}

/// The graph that is in force, and what is wrong in it.
#[derive(Serialize)]
pub(crate) struct Picture {
    vertices: Arc<Vec<Vertex>>,
    ailments: Ailments,
}

/// Keeps one stack.
pub struct Keeper {
    /// The stack's name.
    pub name: String,
    daemon: Arc<Daemon>,
    setup: Mutex<StackSetup>,
    inbox: Mutex<Inbox>,
    has_mail: Notify,
    /// What the latest render was made from, even if it failed.
    sources: Mutex<Arc<Sources>>,
    is_stirred: Notify,
    wants_poll: Notify,
    memory: Mutex<Memory>,
    remembering: Mutex<()>,
    status: Mutex<Status>,
    /// The last run or plan that is worth showing, without what was unchanged.
    last: Mutex<Option<Arc<Ran>>>,
    ailments: Mutex<Ailments>,
    differences: Mutex<tidings::Differences>,
    graph: Mutex<Arc<Vec<Vertex>>>,
    stop: Arc<AtomicBool>,
    ends_commands: Arc<AtomicBool>,
    has_ended: watch::Sender<bool>,
}

impl Keeper {
    pub(crate) fn new(daemon: &Arc<Daemon>, setup: StackSetup) -> Arc<Self> {
        Arc::new(Self {
            name: setup.name.clone(),
            daemon: daemon.clone(),
            memory: Mutex::new(Memory::load(&daemon.home, &setup.name)),
            remembering: Mutex::default(),
            setup: Mutex::new(setup),
            inbox: Mutex::default(),
            has_mail: Notify::new(),
            sources: Mutex::default(),
            is_stirred: Notify::new(),
            wants_poll: Notify::new(),
            status: Mutex::default(),
            last: Mutex::default(),
            ailments: Mutex::default(),
            differences: Mutex::default(),
            graph: Mutex::default(),
            stop: Arc::default(),
            ends_commands: Arc::default(),
            has_ended: watch::Sender::new(false),
        })
    }

    pub(crate) fn start(self: &Arc<Self>) {
        self.trigger(Cause::Start);
        let keeper = self.clone();
        self.daemon.runtime.spawn(async move {
            tokio::select! {
                () = cycle::run(&keeper) => {}
                () = sources::follow_files(&keeper) => {}
                () = sources::follow_refs(&keeper) => {}
            }
            keeper.inbox.lock().waiters.clear();
            keeper.has_ended.send_replace(true);
        });
    }

    /// How it is set up now.
    pub fn setup(&self) -> StackSetup {
        self.setup.lock().clone()
    }

    pub(crate) fn reconfigure(&self, setup: StackSetup) {
        *self.setup.lock() = setup;
        self.trigger(Cause::Config);
        self.poll_now();
    }

    /// Asks for a whole run. All that is asked for before that begins is served by it.
    pub fn trigger(&self, cause: Cause) {
        self.inbox.lock().causes.insert(cause);
        self.has_mail.notify_one();
    }

    /// Whether a whole run is at work.
    pub fn is_running(&self) -> bool {
        self.status.lock().is_running
    }

    fn suspect(&self, keys: impl IntoIterator<Item = String>) {
        self.inbox.lock().drifted.extend(keys);
        self.has_mail.notify_one();
    }

    pub(crate) fn poll_now(&self) {
        self.wants_poll.notify_one();
    }

    pub(crate) fn close(&self) {
        let mut inbox = self.inbox.lock();
        inbox.is_closed = true;
        self.stop.store(true, Ordering::Relaxed);
        self.has_mail.notify_one();
    }

    pub(crate) fn has_ended(&self) -> bool {
        *self.has_ended.borrow()
    }

    pub(crate) async fn ended(&self) {
        let _ = self.has_ended.subscribe().wait_for(|it| *it).await;
    }

    pub(crate) fn picture(&self) -> Picture {
        Picture { vertices: self.graph.lock().clone(), ailments: self.ailments.lock().clone() }
    }
}
