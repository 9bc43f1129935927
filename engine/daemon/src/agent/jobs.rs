//! The queue of jobs. Runs go one at a time, and other jobs beside them.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Condvar, Mutex, MutexGuard};
use saltern_model::protocol::agenda::{Job, Task};
use saltern_model::protocol::beacon::Event;
use saltern_model::protocol::invocation::Reply;
use saltern_model::{Problem, Result};
use serde_json::json;

use super::{Agent, failure};
use crate::Cause;

const MOST_WAITING: usize = 1024;
const MOST_AT_WORK: usize = 4;
/// Each holds a thread, whether it waits or works.
const MOST_GUESTS: usize = 256;

/// What started a job.
#[derive(Clone)]
pub enum Source {
    /// `depth` reactions had led to the event.
    Event { tag: String, depth: u8 },
    /// Held until the job has ended, so the holders can be counted.
    Schedule(Arc<str>),
}

#[derive(Default)]
pub struct Jobs {
    queue: Mutex<Queue>,
    ended: Condvar,
    /// Changed only under the lock, but read without it.
    is_in_a_run: AtomicBool,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<(Job, Source)>,
    workers: usize,
    /// Jobs on their callers' threads.
    guests: usize,
}

fn is_run(job: &Job) -> bool {
    matches!(job, Job::Work { is_run: true, .. })
}

impl Jobs {
    pub fn is_in_a_run(&self) -> bool {
        self.is_in_a_run.load(Ordering::Acquire)
    }

    pub fn add(&self, agent: &Arc<Agent>, job: Job, source: Source) {
        let mut queue = self.queue.lock();
        // A run that has yet to begin will see whatever an equal one would.
        if agent.is_stopping() || is_run(&job) && queue.waiting.iter().any(|it| it.0 == job) {
            return;
        }
        if queue.waiting.len() >= MOST_WAITING {
            drop(queue);
            let error = format!("it was dropped, as {MOST_WAITING} jobs are waiting");
            return tell(agent, &job, &source, Err(Problem::new(error)));
        }
        queue.waiting.push_back((job, source));
        Self::add_worker(agent, &mut queue);
    }

    /// Does a job on the caller's thread, once it is its turn.
    pub fn host(
        &self,
        agent: &Arc<Agent>,
        is_run: bool,
        work: impl FnOnce() -> Result<Reply>,
    ) -> Result<Reply> {
        let mut queue = self.queue.lock();
        if queue.guests >= MOST_GUESTS {
            return Err(Problem::new(format!("it was not run, as {MOST_GUESTS} jobs are waiting")));
        }
        queue.guests += 1;
        self.ended.wait_while(&mut queue, |_| is_run && self.is_in_a_run());
        self.is_in_a_run.fetch_or(is_run, Ordering::AcqRel);
        let outcome = MutexGuard::unlocked(&mut queue, || match agent.is_stopping() {
            true => Err(Problem::new("it was not run, as the daemon is stopping")),
            false => without_panic(work),
        });
        queue.guests -= 1;
        self.is_in_a_run.fetch_and(!is_run, Ordering::AcqRel);
        self.ended.notify_all();
        if is_run && !queue.waiting.is_empty() {
            Self::add_worker(agent, &mut queue);
        }
        outcome
    }

    fn add_worker(agent: &Arc<Agent>, queue: &mut Queue) {
        if queue.workers < MOST_AT_WORK {
            match agent.spawn("job", |agent| agent.jobs.work(agent)) {
                Ok(()) => queue.workers += 1,
                Err(problem) => tracing::warn!("a job must wait, as no thread starts: {problem}"),
            }
        }
    }

    pub fn await_end(&self) {
        let queue = &mut self.queue.lock();
        self.ended.wait_while(queue, |it| it.workers + it.guests > 0);
        if !queue.waiting.is_empty() {
            tracing::warn!("{} waiting jobs are dropped", queue.waiting.len());
        }
    }

    fn work(&self, agent: &Agent) {
        while let Some((job, source)) = self.next(agent) {
            let outcome = without_panic(|| carry_out(agent, &job));
            if is_run(&job) {
                let _queue = self.queue.lock();
                self.is_in_a_run.store(false, Ordering::Release);
                self.ended.notify_all();
            }
            tell(agent, &job, &source, outcome);
        }
    }

    /// If there is none that may begin, the caller is a worker no longer.
    fn next(&self, agent: &Agent) -> Option<(Job, Source)> {
        let mut queue = self.queue.lock();
        let place = queue.waiting.iter().position(|it| !is_run(&it.0) || !self.is_in_a_run());
        let next = place.filter(|_| !agent.is_stopping()).and_then(|it| queue.waiting.remove(it));
        match &next {
            Some((job, _)) => _ = self.is_in_a_run.fetch_or(is_run(job), Ordering::AcqRel),
            None => {
                queue.workers -= 1;
                self.ended.notify_all();
            }
        }
        next
    }
}

fn without_panic(work: impl FnOnce() -> Result<Reply>) -> Result<Reply> {
    let bug = |_| Err(Problem::new("Saltern itself failed, which is a bug"));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug)
}

fn carry_out(agent: &Agent, job: &Job) -> Result<Reply> {
    match job {
        Job::Work { work, .. } => agent.ask(Task::Work(work.clone())),
        Job::Sync(name) => {
            let daemon =
                agent.daemon.upgrade().ok_or_else(|| Problem::new("the daemon has stopped"))?;
            daemon.stack(name)?.trigger(Cause::Event);
            Ok(Reply::default())
        }
    }
}

/// The generator tells of a job that it got to, however that went.
fn tell(agent: &Agent, job: &Job, source: &Source, outcome: Result<Reply>) {
    let label = match job {
        Job::Work { label, .. } => label.clone(),
        Job::Sync(name) => format!("sync {name}"),
    };
    let (cause, depth) = match source {
        Source::Event { tag, depth } => (format!("the event `{tag}`"), depth + 1),
        Source::Schedule(name) => (format!("the schedule's `{name}`"), 0),
    };
    let reply = outcome.unwrap_or_else(|problem| {
        let reply = failure(&problem);
        let data = json!({ "job": label, "cause": cause, "error": reply.errors });
        Reply { events: vec![Event::new("saltern/job/failed", data)], ..reply }
    });
    match (reply.code, reply.errors.trim_end()) {
        (0, _) => tracing::info!("the job `{label}` for {cause} is done"),
        (_, "") => tracing::warn!("the job `{label}` for {cause} failed; its event says why"),
        (_, why) => tracing::warn!("the job `{label}` for {cause} failed: {why}"),
    }
    reply.events.into_iter().for_each(|event| agent.publish(event, depth));
}

#[cfg(test)]
mod tests {
    use saltern_store::Home;

    use super::*;
    use crate::{Daemon, Place, Setup};

    #[test]
    fn a_job_from_a_master_is_refused_while_256_wait_or_work() {
        let scratch = tempfile::tempdir().unwrap();
        let place = Place::take(&Home::new(scratch.path().into(), None)).unwrap();
        let agent = Agent::start(&Daemon::start(&place, Setup::default()).unwrap()).unwrap();
        let gate = Mutex::new(());
        let host = |is_run| {
            agent.jobs.host(&agent, is_run, || {
                drop(gate.lock());
                Ok(Reply::default())
            })
        };
        std::thread::scope(|scope| {
            let held = gate.lock();
            let all = Vec::from_iter((0..257).map(|at| scope.spawn(move || host(at % 2 == 0))));
            while !all.iter().any(|it| it.is_finished()) && agent.jobs.queue.lock().guests < 257 {
                std::thread::sleep(std::time::Duration::from_millis(1));
            }
            drop(held);
            let refusals = all.into_iter().filter_map(|it| Some(it.join().unwrap().err()?.message));
            assert_eq!(Vec::from_iter(refusals), ["it was not run, as 256 jobs are waiting"]);
        });
        assert!(host(true).is_ok());
    }
}
