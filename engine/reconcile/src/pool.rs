//! Runs futures that may block, on up to a given number of threads.
//!
//! A turn calls its plugin directly, so a resource costs no hand-over between threads, and one that
//! waits on `pending` holds none. tokio's own scheduler must not be blocked, so it only keeps time.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use async_task::Runnable;
use parking_lot::{Condvar, Mutex};
use saltern_model::{Problem, Result, Watch};
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};

const SUPERVISE_EVERY: Duration = Duration::from_millis(100);
/// A run that stays must not keep its threads.
const LONGEST_IDLE: Duration = Duration::from_secs(5);
/// Room for a guest's own stack, and the host calls below it.
const THREAD_STACK: usize = 4 << 20;

thread_local! {
    static IS_WORKER: Cell<bool> = const { Cell::new(false) };
}

type GiveUp = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Queue {
    ready: VecDeque<Runnable>,
    threads: usize,
    idle: usize,
    closed: bool,
}

struct Shared {
    queue: Mutex<Queue>,
    wake: Condvar,
    limit: usize,
    timers: Runtime,
    /// The turns in progress, by the address of their watch.
    watched: Mutex<HashMap<usize, (Arc<Watch>, GiveUp)>>,
}

pub struct Pool(Arc<Shared>);

impl Drop for Pool {
    fn drop(&mut self) {
        self.0.queue.lock().closed = true;
        self.0.wake.notify_all();
    }
}

impl Shared {
    /// What has begun goes before what has not, so that results are taken in as they come.
    fn push(self: &Arc<Self>, task: Runnable, has_begun: bool) {
        let queue = &mut *self.queue.lock();
        if has_begun {
            queue.ready.push_front(task)
        } else {
            queue.ready.push_back(task)
        }
        // A worker wakes a task only just before it comes back for more, and recruits then.
        if !IS_WORKER.get() {
            self.recruit(queue);
        }
    }

    fn recruit(self: &Arc<Self>, queue: &mut Queue) {
        if queue.idle > 0 {
            self.wake.notify_one();
        } else if queue.threads < self.limit {
            let shared = self.clone();
            let thread = std::thread::Builder::new().name("worker".into()).stack_size(THREAD_STACK);
            // If the system has no more threads to give, those that exist do the work.
            queue.threads += usize::from(thread.spawn(move || shared.work()).is_ok());
        }
    }

    fn work(self: &Arc<Self>) {
        IS_WORKER.set(true);
        let _timers = self.timers.enter();
        while let Some(task) = self.next() {
            // The task's turn is reported as lost when its future is dropped.
            let _ = std::panic::catch_unwind(AssertUnwindSafe(|| task.run()));
        }
    }

    fn next(self: &Arc<Self>) -> Option<Runnable> {
        let mut queue = self.queue.lock();
        while !queue.closed {
            if let Some(task) = queue.ready.pop_front() {
                if !queue.ready.is_empty() {
                    self.recruit(&mut queue);
                }
                return Some(task);
            }
            queue.idle += 1;
            let waited = self.wake.wait_for(&mut queue, LONGEST_IDLE);
            queue.idle -= 1;
            if waited.timed_out() && queue.ready.is_empty() {
                queue.threads = queue.threads.saturating_sub(1);
                break;
            }
        }
        None
    }

    /// Gives up on the turns that are stuck in the kernel, and on their threads.
    fn supervise(self: &Arc<Self>) -> Result<()> {
        let is_stuck = |_: &usize, turn: &mut (Arc<Watch>, GiveUp)| turn.0.abandon_if_overdue();
        let stuck = Vec::from_iter(self.watched.lock().extract_if(is_stuck));
        for (_, (_, give_up)) in stuck {
            let mut queue = self.queue.lock();
            queue.threads = queue.threads.saturating_sub(1);
            drop(queue);
            give_up();
        }
        let queue = &mut *self.queue.lock();
        if !queue.ready.is_empty() {
            self.recruit(queue);
            if queue.threads == 0 {
                return Err(Problem::new("the system lets Saltern start no thread"));
            }
        }
        Ok(())
    }
}

/// Reports one turn's end exactly once: its result, or that it was given up or lost.
struct Turn<T> {
    shared: Arc<Shared>,
    watch: Arc<Watch>,
    index: usize,
    ends: mpsc::UnboundedSender<(usize, Result<T>)>,
}

impl<T: Send + 'static> Turn<T> {
    fn begin(&self) {
        let (index, ends) = (self.index, self.ends.clone());
        let give_up: GiveUp = Box::new(move || drop(ends.send((index, Err(Watch::timed_out())))));
        self.shared
            .watched
            .lock()
            .insert(Arc::as_ptr(&self.watch).addr(), (self.watch.clone(), give_up));
    }
}

impl<T> Turn<T> {
    fn end(&self, result: impl FnOnce() -> Result<T>) {
        let was_watched = self.shared.watched.lock().remove(&Arc::as_ptr(&self.watch).addr());
        if was_watched.is_some() {
            let _ = self.ends.send((self.index, result()));
        }
    }
}

impl<T> Drop for Turn<T> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.end(|| Err(Problem::new("Saltern itself failed here, which is a bug")));
        }
    }
}

/// Lets the lowest rank go first. Only what could begin holds anything up, so no walk stalls.
#[derive(Default)]
struct Ranked<'a> {
    ranks: &'a [Option<u16>],
    held: BTreeMap<u16, Vec<usize>>,
    at_work: BTreeMap<u16, usize>,
}

impl Ranked<'_> {
    fn rank(&self, node: usize) -> Option<u16> {
        *self.ranks.get(node)?
    }

    fn hold_and_release(&mut self, ready: &mut VecDeque<usize>) {
        ready.retain(|&node| {
            self.rank(node).map(|it| self.held.entry(it).or_default().push(node)).is_none()
        });
        let lowest_at_work = self.at_work.keys().next().copied().unwrap_or(u16::MAX);
        if let Some(lowest) = self.held.first_entry().filter(|it| *it.key() <= lowest_at_work) {
            let (rank, nodes) = lowest.remove_entry();
            *self.at_work.entry(rank).or_default() += nodes.len();
            ready.extend(nodes);
        }
    }

    fn end(&mut self, node: usize) {
        if let Some(rank) = self.rank(node)
            && let Some(count) = self.at_work.remove(&rank).filter(|count| *count > 1)
        {
            self.at_work.insert(rank, count - 1);
        }
    }
}

impl Pool {
    pub fn new(limit: usize) -> Result<Self> {
        let timers = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        let (queue, wake, watched) = Default::default();
        Ok(Self(Arc::new(Shared { queue, wake, limit: limit.max(1), timers, watched })))
    }

    fn spawn(&self, future: impl Future<Output = ()> + Send + 'static) {
        let shared = self.0.clone();
        let (runnable, task) = async_task::spawn(future, move |task| shared.push(task, true));
        task.detach();
        self.0.push(runnable, false);
    }

    /// Runs `future` on the pool, while this thread keeps time and calls `tick` now and then.
    pub fn block_on<T: Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
        tick: impl Fn(),
    ) -> Result<T> {
        let (sender, mut result) = oneshot::channel();
        self.spawn(async move { drop(sender.send(future.await)) });
        self.0.timers.block_on(async {
            loop {
                if let Ok(result) = tokio::time::timeout(SUPERVISE_EVERY, &mut result).await {
                    return result
                        .map_err(|_| Problem::new("Saltern itself failed, which is a bug"));
                }
                self.0.supervise()?;
                tick();
            }
        })
    }

    /// Gives each node its turn once the nodes `before` it have had theirs, and returns what came
    /// of each. `start` gets those earlier results; `finish` also hears of turns that were lost.
    /// A node that has one of the `ranks` also waits for the lower ranks that can have their turn.
    pub async fn walk<T, R, F>(
        &self,
        before: &[Vec<usize>],
        ranks: &[Option<u16>],
        mut start: impl FnMut(usize, Vec<R>, Arc<Watch>) -> F,
        mut finish: impl FnMut(usize, Result<T>) -> R,
    ) -> Vec<R>
    where
        T: Send + 'static,
        R: Clone,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let after = saltern_model::graph::reversed(before);
        let mut waiting: Vec<usize> = before.iter().map(Vec::len).collect();
        let mut ready: VecDeque<usize> =
            (0..before.len()).filter(|&node| waiting[node] == 0).collect();
        let mut results: Vec<Option<R>> = vec![None; before.len()];
        let (ends, mut ended) = mpsc::unbounded_channel();
        let mut ranked = Ranked { ranks, ..Ranked::default() };
        for _ in 0..before.len() {
            ranked.hold_and_release(&mut ready);
            for index in ready.drain(..) {
                let inputs =
                    before[index].iter().filter_map(|&other| results[other].clone()).collect();
                let turn = Turn {
                    shared: self.0.clone(),
                    watch: Arc::default(),
                    index,
                    ends: ends.clone(),
                };
                let work = start(index, inputs, turn.watch.clone());
                self.spawn(async move {
                    turn.begin();
                    let result = work.await;
                    turn.end(|| result);
                });
            }
            let Some((index, result)) = ended.recv().await else { break };
            ranked.end(index);
            results[index] = Some(finish(index, result));
            for &next in &after[index] {
                waiting[next] -= 1;
                ready.extend((waiting[next] == 0).then_some(next));
            }
        }
        results.into_iter().flatten().collect()
    }
}
