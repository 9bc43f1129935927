//! The one wasmtime engine of a process, and what all calls share.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Weak};
use std::thread::Thread;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{Resource, getrlimit};
use saltern_model::{Problem, Result};
use saltern_network::Network;
use wasmtime::component::{HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine};

use crate::imports::{self, Host};
use crate::{Approver, Plugin, Settings, cache};

/// How often a running guest is asked to account for its time.
pub const TICK: Duration = Duration::from_millis(20);
const GUEST_STACK: usize = 1 << 20;
const BACKTRACE_FRAMES: usize = 24;

pub struct Runtime {
    pub engine: Engine,
    pub settings: Settings,
    pub approver: Box<dyn Approver>,
    pub network: Arc<Network>,
}

/// wasmtime's errors are chains, and only the whole chain says why.
pub fn explain(error: &wasmtime::Error) -> Problem {
    Problem::new(format!("{error:#}"))
}

/// A component that is compiled and linked.
pub type Prepared = Arc<InstancePre<Host>>;

/// The engine, and the thread that keeps its time.
static ENGINE: LazyLock<Result<(Engine, Thread)>> = LazyLock::new(start_engine);
/// How many guests are being called.
static CALLS: AtomicUsize = AtomicUsize::new(0);
/// By digest, so that the runs of one process share what any of them still uses.
static PREPARED: Mutex<BTreeMap<String, Weak<InstancePre<Host>>>> = Mutex::new(BTreeMap::new());

fn start_engine() -> Result<(Engine, Thread)> {
    let mut config = Config::new();
    config.epoch_interruption(true).max_wasm_stack(GUEST_STACK);
    config.wasm_backtrace_max_frames(std::num::NonZero::new(BACKTRACE_FRAMES));
    // By default each instance reserves over 4 GiB of addresses, to spare bounds checks.
    if getrlimit(Resource::As).current.is_some() {
        config.memory_reservation(0).memory_guard_size(64 << 10);
        config.memory_reservation_for_growth(8 << 20);
    }
    // The compiler's pool wants a thread for each core, and panics if it is refused one.
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    config.parallel_compilation(crate::task_limit() / 16 >= cores);
    let engine = Engine::new(&config).map_err(|error| explain(&error))?;
    let clock = engine.clone();
    let keep_time = move || {
        loop {
            std::thread::sleep(TICK);
            clock.increment_epoch();
            if CALLS.load(Ordering::Acquire) == 0 {
                std::thread::park();
            }
        }
    };
    let keeper = std::thread::Builder::new().name("epoch".into()).stack_size(64 << 10);
    Ok((engine, keeper.spawn(keep_time)?.thread().clone()))
}

/// Time is kept only while there is one of these, so that an idle process sleeps.
pub struct Timed(());

impl Timed {
    pub fn start() -> Self {
        if let (0, Ok((_, keeper))) = (CALLS.fetch_add(1, Ordering::AcqRel), &*ENGINE) {
            keeper.unpark();
        }
        Self(())
    }
}

impl Drop for Timed {
    fn drop(&mut self) {
        CALLS.fetch_sub(1, Ordering::AcqRel);
    }
}

impl Runtime {
    pub fn new(settings: Settings, approver: Box<dyn Approver>) -> Result<Arc<Self>> {
        let (engine, _) = ENGINE.clone()?;
        let network = Arc::new(Network::new(settings.operator.clone(), settings.limits.clone()));
        Ok(Arc::new(Self { engine, settings, approver, network }))
    }

    /// Compiles a plugin, or loads it from the cache, and links it.
    pub fn prepare(&self, plugin: &Plugin) -> Result<Prepared> {
        if let Some(shared) = PREPARED.lock().get(plugin.digest()).and_then(Weak::upgrade) {
            return Ok(shared);
        }
        let prepared = Arc::new(self.link(plugin)?);
        let all = &mut *PREPARED.lock();
        all.retain(|_, it| it.strong_count() > 0);
        all.insert(plugin.digest().into(), Arc::downgrade(&prepared));
        Ok(prepared)
    }

    fn link(&self, plugin: &Plugin) -> Result<InstancePre<Host>> {
        let component = cache::component(&self.engine, plugin, &self.settings)?;
        let link = || {
            let mut linker = Linker::new(&self.engine);
            imports::World::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
            let ty = component.component_type();
            if ty.imports(&self.engine).any(|(name, _)| name.starts_with("wasi:")) {
                imports::wasi::add_to_linker(&mut linker)?;
            }
            linker.instantiate_pre(&component)
        };
        link().map_err(|error| {
            let name = &plugin.manifest().name;
            Problem::new(format!(
                "plugin `{name}` imports what this Saltern does not have: {error:#}"
            ))
            .hint("it may have been built for a newer Saltern")
        })
    }
}
