//! Masks what goes into a report. Nothing reaches one by another way.

use std::sync::Arc;

use saltern_model::protocol::generator::Marked;
use saltern_model::protocol::state::Change;
use saltern_model::protocol::{Object, Resource, pointer};
use saltern_model::report::{FieldChange, Output};
use saltern_model::{MASK, Problem, Record, Redactor, masked_spec};
use serde_json::Value;

use crate::World;

const LONGEST_LINE: usize = 1000;
const MOST_LINES: usize = 200;

/// The declared secrets, with the sensitive values of a resource and of its record.
pub fn redactor(world: &World, resource: &Resource, record: Option<&Record>) -> Arc<Redactor> {
    let mut redactor = world.options.redactor.clone();
    let recorded = record.map(|record| (&*record.spec, &record.sensitive));
    for (spec, marks) in recorded.into_iter().chain([(&resource.spec, &resource.sensitive)]) {
        if !marks.is_empty() {
            Arc::make_mut(&mut redactor).add_marked(spec, marks);
        }
    }
    redactor
}

/// Masked first and cut after, so that no cut can halve a secret.
pub fn text(redactor: &Redactor, text: &str) -> String {
    shortened(&redactor.text(text))
}

fn shortened(masked: &str) -> String {
    let shorten = |line: &str| match line.split_at(line.floor_char_boundary(LONGEST_LINE)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}…"),
    };
    let cut = masked.lines().nth(MOST_LINES).map(|_| "…".to_owned());
    Vec::from_iter(masked.lines().take(MOST_LINES).map(shorten).chain(cut)).join("\n")
}

pub fn notes(redactor: &Redactor, notes: &[String]) -> Vec<String> {
    notes.iter().take(MOST_LINES).map(|note| text(redactor, note)).collect()
}

/// Those of an apply, which may quote its outputs.
pub fn notes_on(record: &Record, redactor: &Redactor, told: &[String]) -> Vec<String> {
    if record.sensitive.is_empty() || told.is_empty() {
        return notes(redactor, told);
    }
    let mut redactor = redactor.clone();
    record.outputs.values().filter_map(Value::as_str).for_each(|it| redactor.add_lines(it));
    notes(&redactor, told)
}

pub fn problem(redactor: &Redactor, problem: Problem) -> Problem {
    let hint = problem.hint.as_ref().map(|hint| text(redactor, hint).into());
    Problem { message: text(redactor, &problem.message), hint, ..problem }
}

pub fn spec(redactor: &Redactor, spec: &Value, sensitive: &[String]) -> Value {
    let mut masked = masked_spec(spec, sensitive);
    redactor.value(&mut masked);
    masked
}

fn value(redactor: &Redactor, value: &Value, sensitive: &[String]) -> Value {
    let mut masked = pointer::replaced(value, sensitive, &MASK.into());
    redactor.value(&mut masked);
    masked
}

/// A module's outputs. Of secret ones, only the names show.
pub fn outputs(redactor: &Redactor, outputs: &Object, are_secret: bool) -> Object {
    let show = |it: &Value| if are_secret { MASK.into() } else { value(redactor, it, &[]) };
    outputs.iter().map(|(name, it)| (name.clone(), show(it))).collect()
}

pub fn output(redactor: &Redactor, marked: &Marked, recorded: Option<&Marked>) -> Output {
    let shown = value(redactor, &marked.value, &marked.sensitive);
    Output {
        sensitive: shown != marked.value,
        value: shown,
        unknown: !marked.unknown.is_empty(),
        changed: recorded.is_none_or(|it| {
            (&it.value, &it.exact, &it.sensitive, &it.unknown)
                != (&marked.value, &marked.exact, &marked.sensitive, &marked.unknown)
        }),
    }
}

pub fn change(
    redactor: &Redactor,
    resource: &Resource,
    previous: Option<&Record>,
    change: &Change,
) -> FieldChange {
    let Change { field, before, after, replaces, sensitive } = change;
    // What is no field of the spec, such as a copy's contents, may be made from any of them.
    let has_secrets = !resource.sensitive.is_empty() || previous.is_some_and(Record::has_secrets);
    let sensitive = *sensitive
        || (has_secrets && resource.spec.pointer(field).is_none())
        // If one side holds a secret, the other may hold the one that it replaces.
        || [before, after].iter().any(|side| redactor.finds_in(side))
        || pointer::touched(&resource.sensitive, field)
        || previous.is_some_and(|record| pointer::touched(&record.sensitive, field));
    let show = |side: &Value| {
        if sensitive && !side.is_null() { MASK.into() } else { value(redactor, side, &[]) }
    };
    let wanted = resource.spec.pointer(field);
    let as_applied = previous.filter(|record| record.intent.is_none() && !record.traceless);
    FieldChange {
        field: shortened(&redactor.data(field)),
        before: show(before),
        after: show(after),
        sensitive,
        unknown: pointer::touched(&resource.unknown, field),
        drifted: wanted.is_some() && as_applied.is_some_and(|it| it.spec.pointer(field) == wanted),
        replaces: *replaces,
    }
}
