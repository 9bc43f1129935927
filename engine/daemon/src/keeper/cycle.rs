//! Turns triggers and time into one job after another.

use std::collections::BTreeSet;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::worker::{Job, Worker};
use super::{Cause, Keeper, Ran};
use crate::apart;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// A run that lasts longer is waiting for something, and makes room for the next.
const START: Duration = Duration::from_secs(3);
const LOCK_POLL: Duration = Duration::from_millis(50);
/// Stands for a time that never comes.
const NEVER: Duration = Duration::from_secs(365 * 86_400);

type Waiters = Vec<oneshot::Sender<Arc<Ran>>>;

struct Clock {
    last_whole: Instant,
    retry: Option<Instant>,
}

/// Zero stands for never.
pub fn period(every: Duration) -> Duration {
    if every.is_zero() { NEVER } else { every.min(NEVER) }
}

/// Doubles with each failure in a row, and differs a little from stack to stack.
pub fn back_off(failures: u32) -> Duration {
    let doubled = FIRST_RETRY.saturating_mul(1 << failures.saturating_sub(1).min(16));
    doubled.min(LONGEST_RETRY).mul_f64(0.9 + fastrand::f64() / 5.0)
}

pub async fn run(keeper: &Arc<Keeper>) {
    let mut clock = Clock { last_whole: Instant::now(), retry: None };
    let mut worker = Worker::new(keeper);
    while let Some((job, waiters)) = next_job(keeper, &mut clock, &mut worker).await {
        let is_whole = !job.causes.is_empty();
        let (ran, next) = match supervise(keeper, worker, job).await {
            Ok((ran, worker)) => (ran, worker),
            Err(problem) => {
                let ran = Ran::failure(&keeper.name, Cause::Retry, vec![problem]);
                (Some(keeper.conclude(ran)), Worker::new(keeper))
            }
        };
        worker = next;
        keeper.status.lock().is_running = false;
        let Some(ran) = ran else { continue };
        if is_whole {
            clock.last_whole = Instant::now();
        }
        if ran.has_failed() {
            let wait = back_off(keeper.status.lock().failures_in_a_row);
            clock.retry = clock.retry.filter(|_| !is_whole).or(Some(Instant::now() + wait));
        } else if is_whole {
            clock.retry = None;
        }
        waiters.into_iter().for_each(|waiter| drop(waiter.send(ran.clone())));
    }
    // A render holds runtimes, which cannot be dropped inside another.
    let _ = apart(move || drop(worker)).await;
}

/// Waits until something is due and the stack is free. `None` once the loop is closed.
async fn next_job(
    keeper: &Keeper,
    clock: &mut Clock,
    worker: &mut Worker,
) -> Option<(Job, Waiters)> {
    loop {
        let timer = clock.last_whole + period(keeper.setup.lock().cadence.interval);
        let is_suspended = keeper.memory.lock().is_suspended;
        let wake_at = {
            let (inbox, now) = (&mut *keeper.inbox.lock(), Instant::now());
            if inbox.is_closed {
                return None;
            }
            inbox.causes.extend((timer <= now).then_some(Cause::Timer));
            inbox.causes.extend(clock.retry.take_if(|at| *at <= now).map(|_| Cause::Retry));
            let (drifted, held_until) = worker.fights.sort(&inbox.drifted, now.into_std());
            keeper.status.lock().fights = worker.fights.keys();
            if is_suspended {
                inbox.waiters.clear();
                now + NEVER
            } else if inbox.causes.is_empty() && drifted.is_empty() {
                held_until
                    .map(Instant::from_std)
                    .into_iter()
                    .chain(clock.retry)
                    .fold(timer, Ord::min)
            } else if let Some(holder) = keeper.daemon.home.holder(&keeper.name) {
                keeper.status.lock().waits_for = Some(holder);
                now + LOCK_POLL
            } else {
                inbox.drifted.retain(|key| !drifted.contains(key));
                keeper.stop.store(false, Ordering::Relaxed);
                keeper.ends_commands.store(false, Ordering::Relaxed);
                let causes: BTreeSet<Cause> = std::mem::take(&mut inbox.causes);
                let status = &mut *keeper.status.lock();
                (status.waits_for, status.is_running) = (None, !causes.is_empty());
                return Some((Job { causes, drifted }, std::mem::take(&mut inbox.waiters)));
            }
        };
        tokio::select! {
            () = keeper.has_mail.notified() => {}
            () = sleep_until(wake_at) => {}
        }
    }
}

async fn supervise(
    keeper: &Keeper,
    mut worker: Worker,
    job: Job,
) -> saltern_model::Result<(Option<Arc<Ran>>, Worker)> {
    let start = match job.causes.is_empty() {
        true => None,
        false => keeper.daemon.starts.acquire().await.ok(),
    };
    let patience = period(keeper.setup.lock().cadence.supersede_after);
    let mut work = pin!(async {
        let mut work = pin!(apart(move || (worker.work(job), worker)));
        let early = timeout(START, &mut work).await;
        drop(start);
        match early {
            Ok(done) => done,
            Err(_) => work.await,
        }
    });
    tokio::select! {
        done = &mut work => return done,
        () = superseded(keeper, patience) => {}
    }
    tracing::warn!(stack = keeper.name, "a newer source supersedes the run that is at work");
    keeper.stop.store(true, Ordering::Relaxed);
    keeper.ends_commands.store(true, Ordering::Relaxed);
    work.await
}

async fn superseded(keeper: &Keeper, patience: Duration) {
    sleep(patience).await;
    let is_news =
        |it: &Cause| matches!(it, Cause::Commit | Cause::Files | Cause::Event | Cause::Rollback);
    while !keeper.inbox.lock().causes.iter().any(is_news) {
        keeper.has_mail.notified().await;
    }
}
