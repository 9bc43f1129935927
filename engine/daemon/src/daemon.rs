//! The set of stacks, from start to stop.

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock};
use saltern_model::protocol::agenda::Task;
use saltern_model::protocol::invocation::Reply;
use saltern_model::{Context, Problem, Result};
use saltern_store::Home;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use crate::agent::{Agent, Machine};
use crate::bus::Bus;
use crate::keeper::{Keeper, Status};
use crate::serve::{self, Desk, Guards};
use crate::wakes::Wakes;
use crate::{Setup, StackSetup, notices};

/// How many whole runs may begin at once, for each core.
const STARTS_PER_CORE: usize = 2;

/// The daemon's folder in a home, which one daemon holds at a time.
pub struct Place {
    home: Home,
    _lock: File,
}

impl Place {
    /// Where a home's daemon keeps its socket and what it remembers.
    pub fn folder(home: &Home) -> PathBuf {
        home.root().join("daemon")
    }

    /// Fails if another daemon has it.
    pub fn take(home: &Home) -> Result<Self> {
        let folder = Self::folder(home);
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(folder.join("stacks"))?;
            std::fs::set_permissions(&folder, Permissions::from_mode(0o700))?;
            File::options().append(true).create(true).open(folder.join("lock"))
        };
        let unusable = || format!("cannot use `{}`", folder.display());
        let lock = open().context(unusable)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { home: home.clone(), _lock: lock }),
            Err(TryLockError::Error(error)) => Err(error).context(unusable),
            Err(TryLockError::WouldBlock) => {
                let problem = format!("a daemon is running on `{}` already", home.root().display());
                Err(Problem::new(problem).hint("list the stack in its config and send it SIGHUP, or give this one another SALTERN_HOME"))
            }
        }
    }
}

/// A running daemon.
pub struct Daemon {
    /// Where the stores are.
    pub home: Home,
    /// Its events.
    pub bus: Bus,
    /// Its subscriptions.
    pub wakes: Wakes,
    pub(crate) runtime: Handle,
    pub(crate) guards: RwLock<Arc<Guards>>,
    /// Spreads out the runs that are due at once, so that they do not all need their memory at once.
    pub(crate) starts: Semaphore,
    keepers: Mutex<BTreeMap<String, Arc<Keeper>>>,
    /// Those that were released, and may still be at work.
    leaving: Mutex<Vec<Arc<Keeper>>>,
    config_problem: Mutex<Option<String>>,
    /// Started by the first setup that has a machine.
    agent: std::sync::OnceLock<Arc<Agent>>,
    pub(crate) desk: std::sync::OnceLock<Arc<dyn Desk>>,
    is_stopping: AtomicBool,
}

/// What `status` tells of a daemon.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Overview {
    /// Its stacks, by name.
    pub stacks: Vec<Status>,
    /// What is wrong apart from any one stack.
    pub troubles: Vec<String>,
}

impl Daemon {
    /// Starts the listeners and the stacks' loops.
    pub fn start(place: &Place, setup: Setup) -> Result<Arc<Self>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let daemon = Arc::new(Self {
            home: place.home.clone(),
            bus: Bus::default(),
            wakes: Wakes::new()?,
            runtime: runtime.handle().clone(),
            guards: RwLock::new(Arc::new(Guards::of(&setup.services, &place.home)?)),
            starts: Semaphore::new(cores * STARTS_PER_CORE),
            keepers: Mutex::default(),
            leaving: Mutex::default(),
            config_problem: Mutex::default(),
            agent: Default::default(),
            desk: Default::default(),
            is_stopping: AtomicBool::new(false),
        });
        let listeners = serve::bind(&daemon, &setup.services)?;
        let turn = move || runtime.block_on(std::future::pending::<()>());
        std::thread::Builder::new().name("daemon".into()).spawn(turn)?;
        notices::start(&daemon);
        daemon.adopt(setup.machine)?;
        setup.stacks.into_iter().for_each(|stack| daemon.keep(stack));
        listeners.serve(&daemon);
        Ok(daemon)
    }

    /// Takes on a config that was read again. If that fails, nothing has changed.
    pub fn reload(self: &Arc<Self>, setup: Setup) -> Result<()> {
        *self.guards.write() = Arc::new(Guards::of(&setup.services, &self.home)?);
        self.adopt(setup.machine)?;
        *self.config_problem.lock() = None;
        for old in self.stacks() {
            if setup.stacks.iter().all(|new| new.name != old.name) {
                tracing::info!(stack = old.name, "it has left the config; nothing is deleted");
                self.release(&old.name);
            }
        }
        setup.stacks.into_iter().for_each(|stack| self.keep(stack));
        Ok(())
    }

    fn adopt(self: &Arc<Self>, machine: Option<Arc<dyn Machine>>) -> Result<()> {
        if machine.is_some() && self.agent.get().is_none() {
            let _ = self.agent.set(Agent::start(self)?);
        }
        self.agent.get().into_iter().for_each(|agent| agent.adopt(machine.clone()));
        Ok(())
    }

    /// Has `desk` answer its requests from now on. Only the first counts.
    pub fn open_desk(&self, desk: Arc<dyn Desk>) {
        let _ = self.desk.set(desk);
    }

    /// Puts a task to its machine, on this thread. A run first waits for its turn among the jobs.
    pub fn perform(&self, task: Task, is_run: bool) -> Result<Reply> {
        self.agent
            .get()
            .ok_or_else(|| Problem::new("the daemon has no machine"))?
            .perform(task, is_run)
    }

    /// Returns once its machine's agenda has been read, or has failed to be, for the first time.
    pub fn await_agenda(&self) {
        self.agent.get().inspect(|it| _ = it.has_read.wait());
    }

    /// Says that the config is bad, until a reload succeeds.
    pub fn report_bad_config(&self, problems: &[Problem]) {
        let problems = Vec::from_iter(problems.iter().map(crate::keeper::in_words)).join("; ");
        let text = format!("the last good config stays in force: {problems}");
        tracing::warn!("{text}");
        self.bus.publish(notices::TAG, serde_json::json!({ "kind": "bad-config", "text": text }));
        *self.config_problem.lock() = Some(text);
    }

    /// Starts a stack's loop, or gives that a new setup. Either way, it runs.
    fn keep(self: &Arc<Self>, setup: StackSetup) {
        let keepers = &mut *self.keepers.lock();
        if let Some(keeper) = keepers.get(&setup.name) {
            keeper.reconfigure(setup);
        } else if !self.is_stopping() {
            let keeper = Keeper::new(self, setup);
            keeper.start();
            keepers.insert(keeper.name.clone(), keeper);
        }
    }

    /// Ends a stack's loop. Its things and its records stay.
    fn release(&self, name: &str) {
        let leaving = &mut *self.leaving.lock();
        leaving.retain(|it| !it.has_ended());
        leaving.extend(self.keepers.lock().remove(name).inspect(|keeper| keeper.close()));
    }

    /// The stacks, by name.
    pub fn stacks(&self) -> Vec<Arc<Keeper>> {
        self.keepers.lock().values().cloned().collect()
    }

    /// One of them.
    pub fn stack(&self, name: &str) -> Result<Arc<Keeper>> {
        let keepers = self.keepers.lock();
        keepers.get(name).cloned().ok_or_else(|| {
            Problem::new(format!("the daemon keeps no stack `{name}`"))
                .suggest(name, keepers.keys().map(String::as_str))
        })
    }

    /// How it is doing.
    pub fn overview(&self) -> Overview {
        let mut troubles = self.wakes.troubles();
        troubles.extend(self.config_problem.lock().clone());
        troubles.extend(self.agent.get().into_iter().flat_map(|it| it.troubles()));
        troubles.extend(self.desk.get().into_iter().flat_map(|it| it.troubles()));
        Overview { stacks: self.stacks().iter().map(|it| it.status()).collect(), troubles }
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    /// Lets no more turns begin, and returns once those in flight are on record.
    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.agent.get().inspect(|it| it.close());
        self.stacks().iter().for_each(|keeper| self.release(&keeper.name));
        let leaving = std::mem::take(&mut *self.leaving.lock());
        leaving.iter().for_each(|keeper| self.runtime.block_on(keeper.ended()));
        self.agent.get().inspect(|it| it.await_end());
        self.bus.close();
        let _ = std::fs::remove_file(Place::folder(&self.home).join(serve::SOCKET));
    }
}
