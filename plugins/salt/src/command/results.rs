//! Salt's `result`, `comment` and `changes`, from what came of a resource's turn.

use saltern_jinja::{Dict, Value};
use saltern_sdk::protocol::generator::Action;
use saltern_sdk::protocol::invocation::Turn;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::Change;
use similar::TextDiff;

use crate::output::{StateResult, in_words};
use crate::run::CHECK_FAILURE;

/// Fills in what came of the state that `state` names.
pub fn complete(mut state: StateResult, turn: &Turn, is_plan: bool) -> StateResult {
    let is_change = turn.action.is_change();
    let is_certain = turn.outputs.get("is-certain").is_some_and(|it| *it == true);
    state.result = (!is_change || !is_plan || is_certain).then_some(turn.action.is_success());
    state.comment = comment(&state, turn);
    let is_overruled = turn.error.as_ref().is_some_and(|it| it.message == CHECK_FAILURE);
    state.changes = match turn.outputs.get("changes").map(Value::from) {
        _ if turn.action == Action::Unchanged => Dict::new(),
        Some(Value::Dict(own)) => own,
        // They are sensitive.
        Some(other) => Dict::from_iter([("changes", other)]),
        None if is_change || is_overruled => changes(&state, turn),
        None => Dict::new(),
    };
    if is_change && !is_plan && state.changes.is_empty() {
        // Its dependents were told that it changed, and so must the operator be.
        state.changes.insert(&state.name, "changed");
    }
    state.took = turn.took;
    state
}

fn comment(state: &StateResult, turn: &Turn) -> String {
    let own = turn.outputs.get("comment").map(|it| Value::from(it).to_string());
    let first = match (turn.action, &turn.error, &turn.reason, own) {
        (_, Some(problem), _, Some(own)) if own == problem.message => own,
        (_, Some(problem), ..) => in_words(problem),
        (Action::Skipped, _, Some(why), _) => format!("One or more requisite failed: {why}"),
        (.., Some(own)) => return own,
        (Action::Unchanged, _, Some(why), _) => why.clone(),
        _ => usual_comment(state, turn.action.is_change()),
    };
    turn.notes.iter().fold(first, |text, note| text + "\n" + note)
}

fn usual_comment(
    StateResult { module, function, name, result, .. }: &StateResult,
    is_change: bool,
) -> String {
    if module == "cmd" && result.is_none() {
        return format!("Command \"{name}\" would have been executed");
    }
    let thing = match (module.as_str(), function.as_str()) {
        ("file", "directory" | "recurse") => "Directory ",
        ("file", "symlink") => "Symlink ",
        ("file", _) => "File ",
        _ => "",
    };
    let is_removal = matches!(function.as_str(), "absent" | "removed" | "purged");
    let fate = match (is_change, result.is_none(), is_removal) {
        (false, _, false) => "is in the correct state",
        (false, _, true) => "is not present",
        (true, true, false) => "is set to be changed",
        (true, true, true) => "is set for removal",
        (true, false, false) => "updated",
        (true, false, true) => "removed",
    };
    format!("{thing}{name} {fate}")
}

fn changes(state: &StateResult, turn: &Turn) -> Dict {
    let all = Dict::new();
    let is_file = state.module == "file";
    if is_file && state.function == "absent" {
        all.insert("removed", &state.name);
        return all;
    }
    for change @ Change { field, before, after, .. } in &turn.changes {
        match field.as_str() {
            "/contents" if before.is_null() && state.result.is_none() => {
                all.insert("newfile", &state.name)
            }
            "/contents" => all.insert("diff", difference(change)),
            "/name" if state.module == "cmd" => all.insert("cmd", after),
            "/target" if is_file => all.insert("new", &state.name),
            "/mode" | "/user" | "/group" if is_file => all.insert(&field[1..], after),
            _ => {
                let sides = Dict::from_iter([("old", before), ("new", after)]);
                let key =
                    if field.is_empty() { state.name.clone() } else { pointer::dotted(field) };
                all.insert(key, sides)
            }
        };
    }
    all
}

fn difference(Change { before, after, sensitive, .. }: &Change) -> String {
    match before.as_str().zip(after.as_str()) {
        _ if before.is_null() => "New file".into(),
        Some((old, new)) if !sensitive => {
            TextDiff::from_lines(old, new).unified_diff().header("", "").to_string()
        }
        _ => "<show_changes=False>".into(),
    }
}
