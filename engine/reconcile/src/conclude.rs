//! Lets a module sum up each place where an apply has changed something.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use saltern_model::report::{Action, Item};
use saltern_model::{Record, Result, Watch};

use crate::change::Driver;
use crate::pass::Pass;

pub type Records = BTreeMap<String, Arc<Record>>;

fn place_of(record: &Record) -> Option<(&str, &str)> {
    record.binding.as_ref().map(|it| (it.realm.as_str(), it.home.as_str()))
}

/// `before` are the records that had a connection as the apply began. What a module keeps this way
/// only informs other tools, so a failure is a warning.
pub fn all(pass: &Pass, before: &Records, items: &[Item]) {
    let state = pass.ledger.state();
    // A run that was killed has left intents, and did not get this far.
    let unfinished = before.values().filter(|it| it.intent.is_some()).map(|it| &it.id);
    // One that was made and did not become ready counts as failed.
    let is_change = |it: &&Item| it.action.is_change() || !before.contains_key(&it.id);
    let changed = items.iter().filter(is_change).map(|it| &it.id).chain(unfinished);
    let records = changed.flat_map(|id| before.get(id).into_iter().chain(state.records.get(id)));
    let places =
        BTreeMap::from_iter(records.filter_map(|it| Some(((place_of(it)?, &it.plugin), it))));
    let deleted = items.iter().filter(|it| it.action == Action::Delete);
    let deleted = deleted.filter_map(|it| before.get(&it.id)?.identity.as_ref());
    let deleted: HashSet<&str> = deleted.map(|it| it.as_str()).collect();
    for ((place, plugin), sample) in places.into_iter().filter(|it| !deleted.contains(it.0.0.0)) {
        let is_member = |it: &&Arc<Record>| place_of(it) == Some(place) && it.plugin == *plugin;
        let members = Vec::from_iter(state.records.values().filter(is_member).map(Arc::as_ref));
        if let Err(problem) = one(pass, sample, &members) {
            tracing::warn!("{problem}");
        }
    }
}

fn one(pass: &Pass, sample: &Record, members: &[&Record]) -> Result<()> {
    if !pass.world.plugins.recorded_module(sample)?.traits().concludes {
        return Ok(());
    }
    let watch = Arc::<Watch>::default();
    let notes = Driver::of_record(pass, sample, &watch)?.conclude(sample, members)?;
    notes.iter().for_each(|note| tracing::warn!("{note}"));
    Ok(())
}
