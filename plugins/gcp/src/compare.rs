//! Compares the fields that a manifest declares with what Google reports, without false diffs.

use saltern_sdk::Value;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::Change;

use crate::json::{items, members, text};
use crate::shape::{Life, Member, Shape, instant, span};

/// The declared fields that differ. Each change's pointer starts at the fields' own object.
pub fn differences(known: &[Member], wanted: &Value, seen: &Value) -> Vec<Change> {
    let mut changes = Vec::new();
    walk(known, wanted, seen, "", false, &mut changes);
    changes
}

fn walk(
    known: &[Member],
    wanted: &Value,
    seen: &Value,
    at: &str,
    is_fixed: bool,
    changes: &mut Vec<Change>,
) {
    // GKE forgets the settings of a feature that is switched off.
    let is_off = wanted["enabled"] == false;
    for member in known.iter().filter(|it| !is_off || it.name == "enabled") {
        let (wanted, seen) = (&wanted[member.name], &seen[member.name]);
        if wanted.is_null() || member.life == Life::Initial {
            continue;
        }
        let (at, replaces) =
            (pointer::child(at, member.name), is_fixed || member.life == Life::Fixed);
        match member.shape {
            Shape::Fields(inner) => walk(inner, wanted, seen, &at, replaces, changes),
            shape if satisfies(&shape, wanted, seen) => {}
            shape => {
                let before = shown(&shape, seen);
                changes.push(Change { replaces, ..Change::new(&at, before, wanted.clone()) });
            }
        }
    }
}

/// The pointers of the fields that count only at creation, and that differ from those last applied.
pub fn edited_too_late(known: &[Member], wanted: &Value, applied: &Value) -> Vec<String> {
    let mut edited = Vec::new();
    for member in known {
        let (wanted, applied) = (&wanted[member.name], &applied[member.name]);
        let at = pointer::child("", member.name);
        if member.life == Life::Initial && !wanted.is_null() && wanted != applied {
            edited.push(at);
        } else if let Shape::Fields(inner) = member.shape {
            edited.extend(edited_too_late(inner, wanted, applied).iter().map(|it| at.clone() + it));
        }
    }
    edited
}

fn satisfies(shape: &Shape, wanted: &Value, seen: &Value) -> bool {
    match (shape, text(wanted)) {
        // These leave the choice to Google.
        (Shape::Block, "") => true,
        (Shape::Block, size) if size.starts_with('/') => text(seen).ends_with(size),
        (Shape::Constant(_), word) if word.ends_with("_UNSPECIFIED") => true,
        _ => canonical(shape, wanted) == canonical(shape, seen),
    }
}

/// What Google reports, as a manifest would say it.
fn shown(shape: &Shape, seen: &Value) -> Value {
    match (shape, seen) {
        (Shape::Flag, Value::Null) => false.into(),
        (Shape::Long, Value::String(_)) => canonical(shape, seen),
        _ => seen.clone(),
    }
}

/// One form for all the spellings of a value. It is null for all that GKE may leave out.
fn canonical(shape: &Shape, value: &Value) -> Value {
    let value: Value = match (shape, value) {
        (_, Value::Null) => Value::Null,
        (Shape::Constant(_), _) if value == "UNSPECIFIED" => Value::Null,
        (Shape::Upper | Shape::Lower | Shape::Constant(_), _) => {
            text(value).to_ascii_uppercase().into()
        }
        (Shape::Long, Value::String(digits)) => digits.parse::<u64>().ok().into(),
        (Shape::Time, _) => instant(value).into(),
        (Shape::Span, _) => span(value).map(|it| it.as_secs()).into(),
        (Shape::Set(item), _) => {
            let mut all =
                Vec::from_iter(items(value).iter().map(|it| canonical(item, it).to_string()));
            all.sort_unstable();
            all.dedup();
            all.into()
        }
        (Shape::Map(item), _) => {
            let pair = |(key, it): (&String, _)| format!("{key:?}{}", canonical(item, it));
            let mut all = Vec::from_iter(members(value).map(pair));
            all.sort_unstable();
            all.into()
        }
        (Shape::Fields(known), _) => {
            known.iter().map(|it| canonical(&it.shape, &value[it.name])).collect()
        }
        _ => value.clone(),
    };
    let is_zero = match &value {
        Value::Array(parts) => parts.iter().all(Value::is_null),
        _ => value == false || value == 0 || value == "",
    };
    if is_zero { Value::Null } else { value }
}
