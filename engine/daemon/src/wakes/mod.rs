//! Waits for timers, paths and streams, on behalf of beacons, self-healing and sources alike.
//!
//! All paths share one inotify instance, and equal streams one request.

mod paths;
mod route;
mod streams;
#[cfg(test)]
mod tests;
mod timers;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use saltern_model::Result;
use saltern_model::cue::Cue;
pub use saltern_model::protocol::wake::Signal;

use self::paths::Paths;
use self::streams::Streams;
use self::timers::Timers;

type Sink = Box<dyn Fn(Signal) + Send + Sync>;
type Id = u64;

/// The subscriptions of one daemon. They end with its last clone.
#[derive(Clone)]
pub struct Wakes(Arc<Parts>);

struct Parts {
    timers: Arc<Timers>,
    paths: Arc<Paths>,
    streams: Arc<Streams>,
    next_id: AtomicU64,
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.timers.stop();
        self.paths.stop();
        self.streams.stop();
    }
}

/// Ends when it is dropped. No signal comes after that.
#[must_use = "a subscription ends when it is dropped"]
pub struct Subscription(Option<Box<dyn FnOnce() + Send + Sync>>);

impl Subscription {
    fn ending_with(end: impl FnOnce() + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(end)))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.0.take().into_iter().for_each(|end| end());
    }
}

impl Wakes {
    /// Starts its threads.
    pub fn new() -> Result<Self> {
        Self::with(Paths::start(paths::open_inotify())?)
    }

    fn with(paths: Arc<Paths>) -> Result<Self> {
        let streams = Arc::new(Streams::default());
        let (slept_paths, slept_streams) = (paths.clone(), streams.clone());
        let timers = Timers::start(move || {
            slept_paths.rescan();
            slept_streams.reconnect();
        })?;
        Ok(Self(Arc::new(Parts { timers, paths, streams, next_id: AtomicU64::new(0) })))
    }

    /// Calls `sink` with each signal. A path is watched by the time this returns.
    ///
    /// `sink` runs under a lock, so it must be quick, and must neither subscribe nor end a
    /// subscription.
    pub fn subscribe(
        &self,
        cue: &Cue,
        sink: impl Fn(Signal) + Send + Sync + 'static,
    ) -> Subscription {
        let Parts { timers, paths, streams, next_id } = &*self.0;
        let (id, sink) = (next_id.fetch_add(1, Ordering::Relaxed), Box::new(sink));
        match cue {
            Cue::Timer(period) => timers.add(id, *period, sink),
            Cue::Path(wake) => paths.add(id, wake.clone(), sink),
            Cue::Stream(lines, streamer) => streams.add(id, lines, streamer, sink),
        }
    }

    /// What is watched less well than was asked, each in a sentence.
    pub fn troubles(&self) -> Vec<String> {
        [self.0.paths.troubles(), self.0.streams.troubles()].concat()
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work)?;
    Ok(())
}
