//! The jobs that time starts. Periods go by the monotonic clock, and dates by the wall clock.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use parking_lot::{Condvar, Mutex, MutexGuard};
use saltern_model::protocol::agenda::{Appointment, Job, Timing};

use super::jobs::Source;
use super::{Agent, calendar};

/// The wall clock may be set at any time, so it is looked at this often.
const CLOCK_CHECK: Duration = Duration::from_secs(5);
/// A clock that goes back further than this was wrong before, and what ran then does not count.
const LONGEST_REPLAY: SignedDuration = SignedDuration::from_hours(24);
/// Any longer is as good as never, and might not fit an `Instant`.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

#[derive(Default)]
pub struct Schedule {
    book: Mutex<Book>,
    changed: Condvar,
}

#[derive(Default)]
struct Book {
    entries: Vec<Entry>,
    zone: Option<TimeZone>,
    is_closed: bool,
}

#[derive(Clone, Copy)]
struct Now {
    steady: Instant,
    wall: Timestamp,
}

struct Entry {
    appointment: Appointment,
    /// Each of its jobs holds a clone.
    name: Arc<str>,
    due: Due,
}

#[derive(Clone, Copy)]
enum Due {
    At(Instant),
    /// With the time at which that was worked out.
    On(Timestamp, Timestamp),
    Never,
}

impl Now {
    fn read() -> Self {
        Self { steady: Instant::now(), wall: Timestamp::now() }
    }
}

impl Schedule {
    /// An entry that is unchanged keeps its time.
    pub fn adopt(&self, appointments: &[Appointment], zone: Option<TimeZone>) {
        self.book.lock().adopt(appointments, zone, Now::read());
        self.changed.notify_one();
    }

    pub fn close(&self) {
        self.book.lock().is_closed = true;
        self.changed.notify_one();
    }

    pub fn keep(&self, agent: &Arc<Agent>) {
        let mut book = self.book.lock();
        while !book.is_closed {
            let due = book.take_due(Now::read());
            if !due.is_empty() {
                let start = |(job, name)| agent.jobs.add(agent, job, Source::Schedule(name));
                MutexGuard::unlocked(&mut book, || due.into_iter().for_each(start));
                continue;
            }
            let pause = book.pause(Now::read());
            self.changed.wait_for(&mut book, pause);
        }
    }
}

impl Book {
    fn adopt(&mut self, appointments: &[Appointment], zone: Option<TimeZone>, now: Now) {
        let (mut former, zone) =
            (std::mem::take(&mut self.entries), self.zone.insert(zone.unwrap_or(TimeZone::UTC)));
        for appointment in appointments {
            let place = former.iter().position(|it| it.appointment.name == appointment.name);
            let entry = match place.map(|it| former.swap_remove(it)) {
                Some(old) if old.appointment == *appointment => old,
                old => {
                    let name = old.map_or_else(|| appointment.name.as_str().into(), |it| it.name);
                    let due = match appointment.runs_on_start {
                        true => Due::At(now.steady + splay(appointment)),
                        false => next(appointment, now, zone),
                    };
                    Entry { appointment: appointment.clone(), name, due }
                }
            };
            self.entries.push(entry);
        }
    }

    /// However many of a job's times have passed, it is due once.
    fn take_due(&mut self, now: Now) -> Vec<(Job, Arc<str>)> {
        let (mut jobs, zone) = (Vec::new(), self.zone.clone().unwrap_or(TimeZone::UTC));
        for Entry { appointment, name, due } in &mut self.entries {
            let is_due = match *due {
                Due::At(time) => time <= now.steady,
                Due::On(time, _) => time <= now.wall,
                Due::Never => false,
            };
            // A daily job must not run twice because the clock was put back, but one that runs all
            // day should not fall silent.
            let starts_over = match (*due, &appointment.timing) {
                (Due::On(_, since), Timing::Calendar(dates)) => {
                    let is_all_day = dates.iter().all(|it| it.hours.is_empty());
                    let allowed =
                        if is_all_day { SignedDuration::from_mins(1) } else { LONGEST_REPLAY };
                    since.duration_since(now.wall) > allowed
                }
                _ => false,
            };
            if is_due || starts_over {
                *due = next(appointment, now, &zone);
            }
            match is_due.then(|| Arc::strong_count(name) <= appointment.most_at_once) {
                Some(true) => jobs.push((appointment.job.clone(), name.clone())),
                Some(false) => {
                    tracing::info!("the schedule's `{name}` is passed over, as it is still at work")
                }
                None => {}
            }
        }
        jobs
    }

    fn pause(&self, now: Now) -> Duration {
        let until = |entry: &Entry| match entry.due {
            Due::At(time) => time.saturating_duration_since(now.steady),
            Due::On(time, _) => {
                CLOCK_CHECK.min(time.duration_since(now.wall).try_into().unwrap_or_default())
            }
            Due::Never => LONGEST,
        };
        self.entries.iter().map(until).min().unwrap_or(LONGEST)
    }
}

fn splay(Appointment { splay_ms: (least, most), .. }: &Appointment) -> Duration {
    LONGEST.min(Duration::from_millis(fastrand::u64(*least..=*most.max(least))))
}

fn next(appointment: &Appointment, now: Now, zone: &TimeZone) -> Due {
    match &appointment.timing {
        Timing::Every(period) => {
            let period = Duration::from_millis(*period).clamp(Duration::from_millis(1), LONGEST);
            Due::At(now.steady + period + splay(appointment))
        }
        Timing::Calendar(dates) => calendar::next_after(dates, now.wall, zone)
            .and_then(|time| time.checked_add(splay(appointment)).ok())
            .map_or(Due::Never, |time| Due::On(time, now.wall)),
    }
}

#[cfg(test)]
mod tests {
    use saltern_model::protocol::agenda::Dates;

    use super::*;

    const HOUR: i64 = 3600;

    /// A schedule with one job, and clocks that move only when they are told to.
    struct Rig(Book, Now);

    impl Rig {
        fn at_midnight(timing: Timing) -> Self {
            let (name, job) = ("job".into(), Job::Sync("site".into()));
            let appointment = Appointment {
                name,
                job,
                timing,
                splay_ms: (0, 0),
                most_at_once: 1,
                runs_on_start: false,
            };
            let now = Now { steady: Instant::now(), wall: "2030-01-01T00:00Z".parse().unwrap() };
            let mut book = Book::default();
            book.adopt(&[appointment], None, now);
            Self(book, now)
        }

        fn hours(hours: Vec<i8>) -> Self {
            Self::at_midnight(Timing::Calendar(vec![Dates {
                hours,
                minutes: vec![0],
                ..Dates::default()
            }]))
        }

        /// How many jobs start when the wall clock is set by so many seconds.
        fn step(&mut self, seconds: i64) -> usize {
            self.1.wall += SignedDuration::from_secs(seconds);
            self.0.take_due(self.1).len() + self.0.take_due(self.1).len()
        }

        fn pass(&mut self, seconds: i64) -> usize {
            self.1.steady += Duration::from_secs(seconds.unsigned_abs());
            self.step(seconds)
        }
    }

    #[test]
    fn a_period_takes_no_notice_of_the_wall_clock_and_its_missed_times_collapse() {
        let mut rig = Rig::at_midnight(Timing::Every(60_000));
        assert_eq!([rig.step(HOUR), rig.step(-9 * HOUR), rig.pass(59), rig.pass(1)], [0, 0, 0, 1]);
        assert_eq!([rig.pass(HOUR), rig.pass(59), rig.pass(1)], [1, 0, 1]);
    }

    #[test]
    fn a_daily_job_runs_once_after_a_long_sleep_and_not_again_when_the_clock_goes_back() {
        let mut rig = Rig::hours(vec![3]);
        assert_eq!([rig.pass(3 * HOUR), rig.step(-2 * HOUR), rig.pass(2 * HOUR)], [1, 0, 0]);
        assert_eq!([rig.step(7 * 24 * HOUR), rig.pass(23 * HOUR), rig.pass(HOUR)], [1, 0, 1]);
    }

    #[test]
    fn a_clock_that_was_far_ahead_silences_nothing() {
        let mut daily = Rig::hours(vec![3]);
        assert_eq!([daily.step(-365 * 24 * HOUR), daily.pass(3 * HOUR)], [0, 1]);
        let mut hourly = Rig::hours(Vec::new());
        assert_eq!([hourly.step(-5 * HOUR), hourly.pass(HOUR)], [0, 1]);
    }

    #[test]
    fn a_job_is_passed_over_while_it_is_at_work_and_keeps_its_time_through_a_reload() {
        let mut rig = Rig::at_midnight(Timing::Every(60_000));
        rig.1.steady += Duration::from_secs(60);
        let at_work = rig.0.take_due(rig.1);
        assert_eq!([at_work.len(), rig.pass(60), rig.pass(30)], [1, 0, 0]);
        drop(at_work);
        let same = [rig.0.entries[0].appointment.clone()];
        rig.0.adopt(&same, None, rig.1);
        assert_eq!(rig.pass(30), 1);
    }
}
