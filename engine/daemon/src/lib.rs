//! Keeps stacks reconciled.
//!
//! | module | job |
//! |---|---|
//! | `setup` | what the command line hands over: the stacks, and how to render each |
//! | `daemon` | the set of stacks, from start to stop |
//! | `keeper` | one stack's loop: triggers, runs, repairs, approval and rollback |
//! | `agent` | beacons, reactions and the schedule |
//! | `bus`, `wakes` | events, and the shared subscriptions to timers, paths and streams |
//! | `serve`, `client` | the control socket, the web page, and health, metrics and webhooks |
//! | `notices` | tells a webhook of failures |
//!
//! One thread keeps time and serves requests. Whatever may block gets a thread for as long as it
//! takes, so an idle stack has none, and a stuck one holds up no other.

mod agent;
pub mod bus;
pub mod client;
mod daemon;
mod keeper;
mod notices;
mod serve;
mod setup;
pub mod wakes;

pub use agent::Machine;
pub use daemon::{Daemon, Overview, Place};
pub use keeper::{Cause, Health, Keeper, Ran, Standing, Status};
use saltern_model::{Problem, Result};
pub use serve::Desk;
pub use setup::{Cadence, Mode, Order, Render, Renderer, Services, Setup, StackSetup, Tls};

/// Room for a guest's own stack, and the host calls below it.
const THREAD_STACK: usize = 8 << 20;

/// Does what may block on a thread of its own.
async fn apart<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let (sender, result) = tokio::sync::oneshot::channel();
    let thread = std::thread::Builder::new().name("job".into()).stack_size(THREAD_STACK);
    thread.spawn(move || drop(sender.send(work())))?;
    result.await.map_err(|_| Problem::new("Saltern itself failed, which is a bug"))
}
