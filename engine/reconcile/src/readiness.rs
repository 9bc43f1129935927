//! Waits until what was applied does its work, where an edge or `--wait` asks for that.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use saltern_model::protocol::state::{Observation, Readiness};
use saltern_model::report::{Action, Item};
use saltern_model::{Limits, Problem, Record, Result, Seconds, Watch};

use crate::change::{Driver, nap};
use crate::outcome::Outcome;
use crate::pass::Pass;

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// `outcomes`, with each resource in them that does not become ready as failed. With `announces`,
/// the observer is told of each wait, as no turn is in progress.
pub async fn await_all(
    pass: &Arc<Pass>,
    outcomes: Vec<Arc<Outcome>>,
    announces: bool,
    patience: Seconds,
) -> Vec<Arc<Outcome>> {
    let mut all = Vec::new();
    outcomes.iter().for_each(|outcome| outcome.flatten(&mut all));
    all.retain(|it| it.item.action.is_success() && !it.is_silent && !it.is_ready);
    let observes = |record: &Arc<Record>| record.since.is_some();
    let records = all.iter().filter_map(|it| pass.ledger.record(&it.item.id)).filter(observes);
    let records = Vec::from_iter(records);
    if records.is_empty() {
        return outcomes;
    }
    let (began, observer) = (Instant::now(), &pass.world.observer);
    observer.expect(if announces { records.len() } else { 0 });
    let start = |at: usize, _, watch| {
        let (pass, record) = (pass.clone(), records[at].clone());
        async move {
            announces.then(|| pass.world.observer.started(&record.id));
            await_one(&pass, &record, (began, patience), &watch).await
        }
    };
    let finish = |at: usize, result: Result<()>| {
        let Record { id, parent, .. } = &*records[at];
        let action = if result.is_ok() { Action::Unchanged } else { Action::Failed };
        announces.then(|| observer.finished(&Item { id: id.clone(), action, ..Item::default() }));
        if result.is_err() {
            let mut roster = pass.roster.lock();
            roster.settled.remove(id);
            roster.troubled.insert(parent.clone());
        }
        result
    };
    let results = pass.world.pool.walk(&vec![Vec::new(); records.len()], &[], start, finish).await;
    let results = records.iter().map(|it| it.id.as_str()).zip(results).collect();
    outcomes.iter().map(|outcome| marked(outcome, &results)).collect()
}

async fn await_one(
    pass: &Pass,
    record: &Record,
    (began, patience): (Instant, Seconds),
    watch: &Arc<Watch>,
) -> Result<()> {
    let driver = Driver::of_record(pass, record, watch)?;
    let mut pause = FIRST_PAUSE;
    loop {
        let Observation { readiness, reason, .. } = driver.observe(record)?;
        let reason = if reason.is_empty() { reason } else { format!(": {reason}") };
        let left = patience.0.saturating_sub(began.elapsed());
        match readiness {
            Readiness::Ready => return Ok(()),
            Readiness::Failed => {
                return Err(Problem::new(format!("it will not become ready{reason}")));
            }
            Readiness::Waiting if left.is_zero() => {
                return Err(Problem::new(format!("it is not ready after {patience}{reason}"))
                    .hint(format!("{}, or `--timeout`", Limits::hint("ready-time"))));
            }
            Readiness::Waiting => pass.ledger.show_progress(),
        }
        if !nap(pass, pause.min(left)).await {
            return Err(Problem::new(format!("the run stopped before it was ready{reason}")));
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

fn marked(outcome: &Arc<Outcome>, results: &HashMap<&str, Result<()>>) -> Arc<Outcome> {
    let own = results.get(outcome.item.id.as_str());
    if own.is_none() && outcome.inner.is_empty() {
        return outcome.clone();
    }
    let inner = Vec::from_iter(outcome.inner.iter().map(|it| marked(it, results)));
    let mut item = outcome.item.clone();
    if let Some(Err(problem)) = own {
        let problem = problem.clone().resource(&item.id);
        item.error = Some(Problem { origin: item.origin.clone().map(Box::new), ..problem });
        item.notes.extend(item.action.is_change().then(|| format!("the {} was made", item.action)));
    }
    if item.error.is_some() || inner.iter().any(|it| it.item.action == Action::Failed) {
        item.action = Action::Failed;
    }
    Arc::new(Outcome { item, inner, is_ready: true, ..(**outcome).clone() })
}
