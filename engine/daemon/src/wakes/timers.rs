//! Timers, on the monotonic clock, and the watch for a machine that has slept.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Condvar, Mutex, MutexGuard};
use saltern_model::Result;

use super::{Id, Signal, Sink, Subscription, spawn};

/// How often the two clocks are compared, and how far they may then have parted.
const CLOCK_CHECK: Duration = Duration::from_secs(5);
/// Any longer period is as good as never, and might not fit an `Instant`.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

#[derive(Default)]
pub struct Timers {
    table: Mutex<Table>,
    changed: Condvar,
}

#[derive(Default)]
struct Table {
    order: BTreeSet<(Instant, Id)>,
    timers: HashMap<Id, Timer>,
    is_stopped: bool,
}

struct Timer {
    due: Instant,
    period: Duration,
    sink: Sink,
}

impl Timers {
    /// `after_jump` is called when the machine has slept, or its clock was set.
    pub fn start(after_jump: impl Fn() + Send + 'static) -> Result<Arc<Self>> {
        let timers = Arc::new(Self::default());
        let own = timers.clone();
        spawn("timers", move || own.run(&after_jump))?;
        Ok(timers)
    }

    pub fn add(self: &Arc<Self>, id: Id, period: Duration, sink: Sink) -> Subscription {
        let period = period.clamp(Duration::from_millis(1), LONGEST);
        let due = Instant::now() + period;
        let mut table = self.table.lock();
        table.order.insert((due, id));
        table.timers.insert(id, Timer { due, period, sink });
        self.changed.notify_one();
        let timers = self.clone();
        Subscription::ending_with(move || {
            let mut table = timers.table.lock();
            let timer = table.timers.remove(&id);
            timer.iter().for_each(|timer| _ = table.order.remove(&(timer.due, id)));
            // The sink may own another subscription.
            drop(table);
        })
    }

    pub fn stop(&self) {
        self.table.lock().is_stopped = true;
        self.changed.notify_one();
    }

    fn run(&self, after_jump: &dyn Fn()) {
        let mut table = self.table.lock();
        let mut before = (Instant::now(), SystemTime::now());
        while !table.is_stopped {
            let now = (Instant::now(), SystemTime::now());
            if has_jumped(std::mem::replace(&mut before, now), now) {
                tracing::info!("the machine slept or its clock was set, so all is checked");
                table.timers.values().for_each(|timer| (timer.sink)(Signal::Missed));
                MutexGuard::unlocked(&mut table, after_jump);
                continue;
            }
            table.fire(now.0);
            let check = now.0 + CLOCK_CHECK;
            let next = table.order.first().map_or(check, |(due, _)| check.min(*due));
            self.changed.wait_until(&mut table, next);
        }
    }
}

impl Table {
    fn fire(&mut self, now: Instant) {
        while let Some(&(due, id)) = self.order.first().filter(|(due, _)| *due <= now) {
            self.order.remove(&(due, id));
            let Some(timer) = self.timers.get_mut(&id) else { continue };
            // Ticks that were missed collapse into this one.
            timer.due =
                Some(due + timer.period).filter(|it| *it > now).unwrap_or(now + timer.period);
            self.order.insert((timer.due, id));
            (timer.sink)(Signal::Timer);
        }
    }
}

/// The monotonic clock stands still while the machine sleeps, and is never set.
fn has_jumped(before: (Instant, SystemTime), now: (Instant, SystemTime)) -> bool {
    let expected = before.1 + (now.0 - before.0);
    now.1.duration_since(expected).unwrap_or_else(|behind| behind.duration()) > CLOCK_CHECK
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clock_that_steps_either_way_is_a_jump_and_a_long_wait_is_none() {
        let (start, hour) = ((Instant::now(), SystemTime::now()), Duration::from_secs(3600));
        assert!(!has_jumped(start, (start.0 + hour, start.1 + hour)));
        assert!(has_jumped(start, (start.0, start.1 + hour)));
        assert!(has_jumped(start, (start.0, start.1 - hour)));
    }

    #[test]
    fn missed_ticks_collapse_into_one() {
        let (timers, ticks) = (Arc::new(Timers::default()), Arc::new(Mutex::new(0)));
        let count = ticks.clone();
        let _timer = timers.add(0, Duration::from_secs(1), Box::new(move |_| *count.lock() += 1));
        let later = Instant::now() + Duration::from_secs(3600);
        (0..2).for_each(|_| timers.table.lock().fire(later));
        assert_eq!(*ticks.lock(), 1);
    }
}
