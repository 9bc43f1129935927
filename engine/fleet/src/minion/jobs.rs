//! Does what the master says.

use std::sync::Arc;

use saltern_model::Result;

use super::Minion;
use super::journal::Admission;
use super::link::Link;
use crate::parcels::LARGEST;
use crate::wire::{Down, Job, Outcome, Sign};

/// How far two clocks may differ, in seconds.
const SKEW: i64 = 300;

impl Minion {
    pub(super) async fn obey(self: &Arc<Self>, link: &Link, message: Down) {
        let about = match message {
            // Another id with this key is a clone.
            Down::Job(job) if job.minion != self.id => return,
            Down::Job(job) => match self.journal.admit(&job.jid) {
                Admission::New => {
                    let minion = self.clone();
                    return drop(tokio::task::spawn_blocking(move || minion.carry_out(*job)));
                }
                Admission::AtWork => job.jid,
                Admission::Past => return,
            },
            Down::Probe(jid) if self.journal.is_open(&jid) => jid,
            Down::Census(token) => token,
            Down::Receipt(jid) => return self.journal.settle(&jid),
            Down::Greet => return self.outbox.greet(&self.journal),
            Down::Probe(_) | Down::Answer(..) => return,
        };
        let _ = link.sign(&Sign { about, instance: self.instance.clone() }).await;
    }

    fn carry_out(&self, Job { jid, issued, expires, order, .. }: Job) {
        let (function, is_durable, changes_facts) =
            (order.function.clone(), !order.is_light, order.changes_facts);
        let begun = check_time(issued, expires).and_then(|()| {
            match self.journal.begin(&jid, &function, is_durable) {
                Err(problem) if is_durable => {
                    Err(saltern_model::because("the job was not run", problem))
                }
                _ => Ok(()),
            }
        });
        let (value, code) = match begun {
            Ok(()) => self.hands.work(order),
            Err(problem) => {
                tracing::warn!("job {jid}, `{function}`: {problem}");
                (crate::in_words(&problem).into(), 1)
            }
        };
        let news = format!("job {jid}, `{function}`, has ended with {code}");
        if changes_facts {
            let _ = self.refresh_facts();
        }
        self.finish(Outcome { jid, function, value, code, ..Outcome::default() }, is_durable);
        tracing::info!("{news}");
    }

    pub(super) fn finish(&self, mut outcome: Outcome, is_durable: bool) {
        if serde_json::to_vec(&outcome).is_ok_and(|it| it.len() > LARGEST - 1024) {
            outcome.value =
                "the job has run, but its result is larger than the 64 MiB that can be sent".into();
            (outcome.code, outcome.details) = (1, Default::default());
        }
        match self.journal.end(outcome, is_durable) {
            Ok(()) => self.troubles.clear("journal"),
            Err(problem) => _ = self.troubles.set("journal", problem.to_string()),
        }
        self.outbox.ring();
    }
}

fn check_time(issued: i64, expires: i64) -> Result<()> {
    let now = jiff::Timestamp::now().as_second();
    let span = |seconds: i64| format!("{:#}", jiff::SignedDuration::from_secs(seconds));
    let why = match now {
        _ if now < issued.saturating_sub(SKEW) => {
            format!("this minion's clock is {} behind the master's", span(issued - now))
        }
        _ if now > expires.saturating_add(SKEW) => {
            format!(
                "it expired {} ago, or this minion's clock is that far ahead of the master's",
                span(now - expires)
            )
        }
        _ => return Ok(()),
    };
    Err(saltern_model::Problem::new(format!("the job was not run: {why}")))
}

#[cfg(test)]
mod tests {
    use super::check_time;

    #[test]
    fn two_clocks_may_differ_by_five_minutes_either_way() {
        let passes = |ahead| {
            let masters = jiff::Timestamp::now().as_second() + ahead;
            check_time(masters, masters).is_ok()
        };
        assert_eq!([-310, -290, 290, 310].map(passes), [false, true, true, false]);
    }
}
