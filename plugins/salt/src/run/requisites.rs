//! Whether a state runs, given what became of its requisites.

use std::collections::BTreeSet;

use saltern_sdk::protocol::generator::{Action, ResolveRequest};
use saltern_sdk::{Problem, Result};

use super::{Role, Turn};
use crate::compile::Requisite::{self, *};

/// What became of one requisite.
struct Outcome<'a> {
    requisite: Requisite,
    turn: &'a Turn,
    has_failed: bool,
    has_changed: bool,
    /// It is neither a success nor, as its own requisites failed, a state that never ran.
    counts_as_failure: bool,
    has_run: bool,
}

/// Why the state does nothing, if so. An error if it fails for the sake of a requisite.
pub fn judge(
    turns: &[Turn],
    turn: &Turn,
    request: &ResolveRequest,
) -> Result<Option<&'static str>> {
    let notifiers: BTreeSet<&String> = request.notifiers.iter().collect();
    let outcome = |(requisite, at): &(Requisite, usize)| {
        let turn = &turns[*at];
        let action = request.dependencies.get(&turn.id).map_or(Action::Skipped, |it| it.action);
        // In a dry run, a pending change is no success yet.
        let is_certain = request
            .dependencies
            .get(&turn.id)
            .is_some_and(|it| it.outputs.value["is-certain"] == true);
        let is_pending = action.is_change() && !request.applying && !is_certain;
        Outcome {
            requisite: *requisite,
            turn,
            has_failed: !action.is_success(),
            has_changed: action.is_change()
                || (action.is_success() && notifiers.contains(&turn.id)),
            counts_as_failure: !action.is_success() || is_pending,
            has_run: action != Action::Skipped && !turn.is_idle,
        }
    };
    let outcomes: Vec<Outcome> = turn.needs.iter().map(outcome).collect();
    let of = |kinds: &'static [Requisite]| {
        outcomes.iter().filter(move |it| kinds.contains(&it.requisite))
    };
    // `None` if the state has no such requisite.
    let any = |kinds, test: fn(&Outcome) -> bool| of(kinds).map(test).reduce(|a, b| a || b);

    let lacks_any = |kinds| {
        any(kinds, |it| it.has_failed) == Some(true)
            && any(kinds, |it| !it.has_failed && it.has_run) == Some(false)
    };
    if any(&[Require, Watch, Prereq], |it| it.has_failed) == Some(true)
        || lacks_any(&[RequireAny])
        || lacks_any(&[WatchAny])
    {
        let failed = outcomes.iter().filter(|it| it.has_failed).map(|it| &it.turn.chunk);
        let names: BTreeSet<String> =
            failed.map(|it| format!("{}.{}", it.sls.name, it.id)).collect();
        return Err(Problem::new(format!(
            "One or more requisite failed: {}",
            Vec::from_iter(names).join(", ")
        )));
    }
    let changes = any(&[OnChanges, OnChangesAny], |it| it.has_changed);
    let is_spared = |kinds| {
        any(kinds, |it| !it.counts_as_failure) == Some(true)
            && any(kinds, |it| it.counts_as_failure && it.has_run) == Some(false)
    };
    let lacks_failure = is_spared(&[OnFail])
        || is_spared(&[OnFailAny])
        || any(&[OnFailAll], |it| !it.counts_as_failure) == Some(true);
    let is_notified = any(&[Watch, WatchAny, Listen], |it| it.has_changed) == Some(true);
    let only_reacts = turn.role == Role::Listener
        || (&*turn.chunk.module == "module" && &*turn.chunk.function != "run");
    Ok(match any(&[Prereq], |it| it.has_changed) {
        Some(false) => Some("No changes detected"),
        Some(true) if any(&[Prereq], |it| !it.has_changed) == Some(true) => None,
        _ if lacks_failure && !(changes == Some(true) && is_notified) => {
            Some("State was not run because onfail req did not change")
        }
        _ if changes == Some(false) => {
            Some("State was not run because none of the onchanges reqs changed")
        }
        _ if only_reacts && !is_notified => Some("Nothing that it watches has changed"),
        _ => None,
    })
}
