//! What the daemon does for its machine beside keeping stacks: beacons, reactions and a schedule.
//!
//! | module | job |
//! |---|---|
//! | `reading` | reads the agenda, again whenever its files change, and starts what is on it |
//! | `lookout` | one beacon at work |
//! | `schedule`, `calendar` | the jobs that time starts |
//! | `jobs` | the queue of jobs, and their threads |

mod calendar;
mod jobs;
mod lookout;
mod reading;
mod schedule;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::time::Duration;

use jiff::tz::TimeZone;
use parking_lot::{Mutex, RwLock};
use saltern_model::cue::Beacon;
use saltern_model::protocol::agenda::{Post, Task};
use saltern_model::protocol::beacon::Event;
use saltern_model::protocol::invocation::Reply;
use saltern_model::protocol::manifest::matches;
use saltern_model::{Problem, Result};
use serde_json::json;

use self::jobs::{Jobs, Source};
use self::reading::Bell;
use self::schedule::Schedule;
use crate::bus::{self, Bus, Listener};
use crate::keeper::in_words;
use crate::wakes::Wakes;
use crate::{Daemon, THREAD_STACK};

/// How many reactions may follow from one another, since a reactor can react to its own jobs.
const LONGEST_CHAIN: u8 = 16;
/// As many as may wait for the reactors.
const MOST_DEPTHS: usize = 65_536;

/// The plugins that read a machine's agenda and carry it out.
pub trait Machine: Send + Sync {
    /// Puts a task to the generator, and makes the run that it may ask for. Once `stop` is set, no
    /// more turns begin.
    fn ask(&self, task: Task, stop: &Arc<AtomicBool>) -> Result<Reply>;
    /// Fails unless there is such a beacon, and the settings fit it.
    fn beacon(&self, post: &Post) -> Result<Box<dyn Beacon>>;
    /// The zone that the schedule's times are in.
    fn zone(&self) -> TimeZone;
}

pub(crate) struct Agent {
    daemon: Weak<Daemon>,
    bus: Bus,
    wakes: Wakes,
    /// None after a reload that has left it out.
    machine: RwLock<Option<Arc<dyn Machine>>>,
    bell: Arc<Bell>,
    pub has_read: std::sync::OnceLock<()>,
    reacts_to: RwLock<Vec<String>>,
    jobs: Jobs,
    schedule: Schedule,
    /// By an event's number, how many reactions have led to it.
    depths: Mutex<BTreeMap<u64, u8>>,
    /// By what they are about.
    troubles: Mutex<BTreeMap<String, String>>,
    stop: Arc<AtomicBool>,
}

impl Agent {
    /// It does nothing until it adopts a machine.
    pub fn start(daemon: &Arc<Daemon>) -> Result<Arc<Self>> {
        let agent = Arc::new(Self {
            daemon: Arc::downgrade(daemon),
            bus: daemon.bus.clone(),
            wakes: daemon.wakes.clone(),
            machine: RwLock::default(),
            bell: Arc::default(),
            has_read: Default::default(),
            reacts_to: RwLock::default(),
            jobs: Jobs::default(),
            schedule: Schedule::default(),
            depths: Mutex::default(),
            troubles: Mutex::default(),
            stop: Arc::default(),
        });
        let events = agent.bus.listen(false);
        agent.spawn("reactor", move |agent| agent.react_to_all(&events))?;
        agent.spawn("schedule", |agent| agent.schedule.keep(agent))?;
        agent.spawn("agenda", reading::keep_reading)?;
        Ok(agent)
    }

    /// The beacons start afresh, as their plugins may have changed. The jobs keep their times.
    pub fn adopt(&self, machine: Option<Arc<dyn Machine>>) {
        *self.machine.write() = machine;
        self.bell.ring();
    }

    /// For a job that came from elsewhere. Its events are published.
    pub fn perform(self: &Arc<Self>, task: Task, is_run: bool) -> Result<Reply> {
        let mut reply = self.jobs.host(self, is_run, || self.ask(task))?;
        reply.events.drain(..).for_each(|event| self.publish(event, 0));
        Ok(reply)
    }

    /// Starts no more jobs, and tells those at work to stop.
    pub fn close(&self) {
        self.stop.store(true, Ordering::Relaxed);
        self.bell.ring();
        self.schedule.close();
    }

    /// Returns once no job is at work.
    pub fn await_end(&self) {
        self.jobs.await_end();
    }

    /// What is not working, each in a sentence.
    pub fn troubles(&self) -> Vec<String> {
        self.troubles.lock().values().cloned().collect()
    }

    fn is_stopping(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    fn spawn(
        self: &Arc<Self>,
        name: &str,
        work: impl FnOnce(&Arc<Self>) + Send + 'static,
    ) -> Result<()> {
        let (agent, thread) = (self.clone(), std::thread::Builder::new().name(name.into()));
        thread.stack_size(THREAD_STACK).spawn(move || work(&agent))?;
        Ok(())
    }

    fn ask(&self, task: Task) -> Result<Reply> {
        let machine = self.machine.read().clone();
        machine
            .ok_or_else(|| Problem::new("the config has no `minion` any more"))?
            .ask(task, &self.stop)
    }

    /// Says whether the trouble is news.
    fn set_trouble(&self, subject: &str, trouble: Option<String>) -> bool {
        let troubles = &mut *self.troubles.lock();
        let Some(text) = trouble else { return troubles.remove(subject).is_some() };
        let is_news = troubles.insert(subject.into(), text.clone()).as_ref() != Some(&text);
        if is_news {
            tracing::warn!("{text}");
        }
        is_news
    }

    /// For an event that `depth` reactions have led to.
    fn publish(&self, Event { tag, data }: Event, depth: u8) {
        // Held until it is noted, as the reactors may hear of it at once.
        let depths = &mut *self.depths.lock();
        let seq = self.bus.publish_numbered(tag, data);
        depths.extend((depth > 0).then_some((seq, depth)));
        if depths.len() > MOST_DEPTHS {
            depths.pop_first();
        }
    }

    fn react_to_all(self: &Arc<Self>, events: &Listener) {
        while !self.is_stopping() {
            if let Some(event) = events.next(Duration::from_secs(3600)) {
                self.react(&event);
            }
        }
    }

    fn react(self: &Arc<Self>, bus::Event { seq, tag, data, .. }: &bus::Event) {
        let depth = self.depths.lock().remove(seq).unwrap_or(0);
        if tag == bus::DROPPED {
            let count = &data["count"];
            let text = format!("the reactors fell behind, and {count} events were dropped");
            self.set_trouble("dropped", Some(text));
        }
        if self.is_stopping() || self.reacts_to.read().iter().all(|it| !matches(it, tag)) {
            return;
        }
        if depth >= LONGEST_CHAIN {
            let text = format!("a chain of {LONGEST_CHAIN} reactions was cut at `{tag}`");
            self.set_trouble("chain", Some(text));
            return;
        }
        let event = Event::new(tag, data.clone());
        let reply = self.ask(Task::React(event)).unwrap_or_else(|it| failure(&it));
        if reply.code != 0 {
            let error = reply.errors.trim_end();
            tracing::warn!("a reactor failed on `{tag}`: {error}");
            let data = json!({ "event": tag, "error": error });
            // Only a reactor on `*` would hear of it, and fail again.
            self.publish(
                Event::new("saltern/reactor/failed", data),
                depth.max(LONGEST_CHAIN - 2) + 1,
            );
        }
        for job in reply.jobs {
            self.jobs.add(self, job, Source::Event { tag: tag.clone(), depth });
        }
    }
}

fn failure(problem: &Problem) -> Reply {
    Reply { errors: in_words(problem), code: 1, ..Reply::default() }
}
