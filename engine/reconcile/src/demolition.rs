//! For a stack whose removals go first: which things the approved plan deletes before any turn.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saltern_model::graph::{reachable, reversed};
use saltern_model::ports::Connection;
use saltern_model::report::{Action, Item};
use saltern_model::{Problem, Record};

use crate::outcome::Outcome;
use crate::pass::Pass;
use crate::removal;

/// What a plan tells its apply of the things that go.
#[derive(Default)]
pub struct Demolition {
    /// They go before any turn.
    first: Vec<Arc<Record>>,
    /// The keys among those whose resources make another.
    replaced: HashSet<String>,
    /// The keys whose replacement is made before they go.
    lingering: HashSet<String>,
    /// The source may reach a cluster by a way that the records do not know yet.
    clusters: HashMap<String, Arc<Connection>>,
}

impl Demolition {
    /// After a plan's walk. `deleted` are the records that it prunes.
    pub fn of(pass: &Pass, outcomes: &[&Arc<Outcome>], deleted: Vec<Arc<Record>>) -> Self {
        let (roster, state) = (pass.roster.lock(), pass.ledger.state());
        if roster.eager.is_empty() {
            return Self::default();
        }
        let (mut records, mut replaced, mut waits) = (deleted, HashSet::new(), HashSet::new());
        for Outcome { item, resource, .. } in outcomes.iter().map(|it| &***it) {
            let Some(record) =
                state.records.get(&item.id).filter(|_| item.action == Action::Replace)
            else {
                continue;
            };
            let owners = record.identity.iter().flat_map(|it| roster.owners(it));
            if owners.into_iter().all(|it| it.id == record.id)
                && roster.reason_to_keep(&state, record).is_none()
            {
                records.push(record.clone());
                replaced.insert(record.id.clone());
                waits.extend(resource.lifecycle.create_before_destroy.then_some(&record.id));
            }
        }
        records.retain(|it| roster.is_eager(&state, it));
        // What must stay until its successor exists keeps all that it stands on.
        let stays = |at: &usize| match &*records[*at] {
            record if replaced.contains(&record.id) => waits.contains(&record.id),
            record => record.lifecycle.create_before_destroy || record.is_superseded(),
        };
        let stays =
            reachable(&reversed(&removal::order(&records)), (0..records.len()).filter(stays));
        let mut demolition = Self { clusters: roster.clusters.clone(), ..Self::default() };
        for (record, stays) in records.into_iter().zip(stays) {
            if stays {
                demolition.lingering.insert(record.id.clone());
            } else {
                demolition.replaced.extend(replaced.take(&record.id));
                demolition.first.push(record);
            }
        }
        demolition
    }

    /// Deletes what goes first, and returns the items of what has left the source.
    pub async fn carry_out(self, pass: &Arc<Pass>) -> Vec<Item> {
        let Self { first, replaced, lingering, clusters } = self;
        {
            let mut roster = pass.roster.lock();
            roster.lingering = lingering;
            roster.clusters.extend(clusters);
            roster.condemned.extend(first.iter().map(|it| it.id.clone()));
        }
        let ended = removal::remove_all(pass, &first, &HashMap::new(), removal::LEFT_SOURCE).await;
        let (mut roster, mut items) = (pass.roster.lock(), Vec::new());
        for (record, item) in first.iter().zip(ended) {
            if replaced.contains(&record.id) {
                let stays = || Problem::new(item.reason.clone().unwrap_or_default());
                let result = if item.action.is_success() {
                    Ok(item.notes.clone())
                } else {
                    let problem = item.error.clone().unwrap_or_else(stays);
                    Err(saltern_model::because("what it replaces was not deleted", problem))
                };
                roster.demolished.insert(record.id.clone(), result);
            } else if removal::is_listed(record) {
                items.push(item);
            }
        }
        items
    }
}
