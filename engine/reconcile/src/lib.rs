//! The one reconciler: expand, check, plan, apply.
//!
//! [`Reconciler::expand`] runs the generators, [`Stack::check`] describes and links the resources,
//! and a [`Run`] plans and applies them. It knows the world only through `saltern_model::ports`.
//!
//! | module | job |
//! |---|---|
//! | `expand`, `vet`, `round`, `describe`, `link` | from a generator's answer to a checked graph |
//! | `connect` | which cluster or account a resource reaches, and who supplies what it needs |
//! | `pass`, `scope`, `nest`, `gate`, `respec`, `turn`, `enact`, `epilogue` | one walk of that graph, down to one resource |
//! | `script` | for a generator that steers each turn: reviews, calls, and timing |
//! | `inherit`, `lineage`, `change`, `demolition`, `removal` | which record is whose, intents, and pruning |
//! | `readiness`, `conclude`, `sighting` | what follows an apply, and `saltern get` |
//! | `upkeep`, `focus` | one expansion for run after run, and a pass over a few resources |
//! | `guard`, `depict`, `present` | policies and approval; masked reports |

mod apart;
mod change;
mod conclude;
mod connect;
mod demolition;
mod depict;
mod describe;
mod enact;
mod entry;
mod epilogue;
mod expand;
mod focus;
mod gate;
mod guard;
mod inherit;
mod ledger;
mod lineage;
mod link;
mod nest;
mod outcome;
mod pass;
mod pool;
mod present;
mod readiness;
mod removal;
mod respec;
mod roster;
mod round;
mod run;
mod scope;
mod script;
mod selection;
mod sighting;
mod stack;
mod stack_spec;
mod survey;
mod turn;
mod upkeep;
mod vet;

use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
pub use run::{Plan, Run};
use saltern_model::ports::{Observer, Plugins};
use saltern_model::protocol::generator::Question;
use saltern_model::protocol::{pointer, state};
use saltern_model::{Limits, Problem, Redactor, Result, Seed, State};
pub use sighting::Sighting;
pub use stack::{Answer, Stack};
pub use upkeep::{Occasion, Sight, Vertex};

/// Every mistake that stops a run before it changes anything.
pub type Problems = Vec<Problem>;

fn first_of(problems: Problems) -> Problem {
    problems.into_iter().next().unwrap_or_default()
}

/// What the operator decided for a run.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How many calls may be in flight.
    pub parallelism: usize,
    /// If not empty, only these resources and what they need.
    pub targets: Vec<String>,
    /// Not these resources, nor what needs them.
    pub excludes: Vec<String>,
    /// Delete and create these resources, whatever their plans say.
    pub replaces: Vec<String>,
    /// A source with no resources may prune all that it had.
    pub allow_empty: bool,
    /// The source is only a part of the stack, so nothing is pruned.
    pub additive: bool,
    /// Take real things over from other stacks that claim them.
    pub take_over: bool,
    /// A record whose cluster is not the current one is looked for in the context that it was
    /// applied with. Only for a run that changes nothing.
    pub follows_contexts: bool,
    /// An apply ends only when every resource is ready.
    pub waits: bool,
    /// The run is kept for more applies, so it frees what it can and notes what to watch.
    pub stays: bool,
    /// The seed of a run that opens no store.
    pub seed: Seed,
    /// Limits on number and time.
    pub limits: Limits,
    /// Masks the declared secrets.
    pub redactor: Arc<Redactor>,
    /// Once set, no more turns begin. Those in flight finish and are recorded.
    pub stop: Arc<AtomicBool>,
}

/// What every part of a run shares.
struct World {
    plugins: Arc<dyn Plugins>,
    observer: Arc<dyn Observer>,
    options: Options,
    pool: pool::Pool,
    standing: Arc<OnceLock<connect::Standing>>,
    connections: connect::Shared,
    /// A generator has been given the seed, so an apply must keep that.
    is_seeded: AtomicBool,
    /// What the root's generator has found to have no value.
    questions: Mutex<Vec<Question>>,
    /// In a run that stays: what there is to watch, by resource.
    sights: Mutex<HashMap<String, Sight>>,
    /// The nested stacks that an apply has held.
    held: Mutex<std::collections::BTreeSet<String>>,
}

impl World {
    /// What a module is told of the run, in a call about the resource at `address`.
    fn asked<'a>(&'a self, address: &'a str) -> state::Run<'a> {
        state::Run {
            stack: self.standing.get().map_or("", |it| &it.name).into(),
            additive: self.options.additive,
            applying: false,
            watching: false,
            take_over: self.options.take_over,
            replace: pointer::covered(&self.options.replaces, address),
            dismantles: false,
            address: address.into(),
        }
    }
}

/// The way in.
#[derive(Clone)]
pub struct Reconciler(Arc<World>);

impl Reconciler {
    /// Starts no thread yet.
    pub fn new(
        plugins: Arc<dyn Plugins>,
        observer: Arc<dyn Observer>,
        options: Options,
    ) -> Result<Self> {
        let pool = pool::Pool::new(options.parallelism)?;
        Ok(Self(Arc::new(World {
            plugins,
            observer,
            options,
            pool,
            standing: Arc::default(),
            connections: connect::Shared::default(),
            is_seeded: false.into(),
            questions: Mutex::default(),
            sights: Mutex::default(),
            held: Mutex::default(),
        })))
    }

    /// After an expansion failed: the variables that the operator could be asked for.
    pub fn questions(&self) -> Vec<Question> {
        self.0.questions.lock().clone()
    }

    /// Says which stack the run is of, and what that has on record. Until then, no cluster and no
    /// cloud is reached. `first_secret` is for its seed, if it has none.
    pub fn stand_on(&self, stack: &str, state: &State, first_secret: String) {
        let seed = Seed { secret: first_secret, ..self.0.options.seed.clone() };
        self.0.standing.get_or_init(|| connect::Standing::new(stack, state, seed));
    }
}
