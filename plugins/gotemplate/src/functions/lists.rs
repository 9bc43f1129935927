//! Sprig's lists. None is changed in place.

use super::numbers::to_integer;
use super::{Call, Function, at_least, exactly};
use crate::limits::check_items;
use crate::{List, Result, Type, Value};

/// Sprig leaves some empty results nil.
const NILABLE: &Type = &Type { is_nil_if_empty: true, ..Type::plain(Type::LIST.name) };
const CHUNKS: &Type = &Type::plain("[][]interface {}");

pub const FUNCTIONS: &[Function] = &[
    at_least(0, "list", |c| Ok(c.rest(0).to_vec().into())),
    exactly(2, "append", |c| Ok([c.list(0)?, c.rest(1)].concat().into())),
    exactly(2, "prepend", |c| Ok([c.rest(1), c.list(0)?].concat().into())),
    exactly(1, "first", |c| Ok(c.list(0)?.first().cloned().unwrap_or_default())),
    exactly(1, "last", |c| Ok(c.list(0)?.last().cloned().unwrap_or_default())),
    exactly(1, "rest", |c| Ok(others(c.list(0)?.split_first()))),
    exactly(1, "initial", |c| Ok(others(c.list(0)?.split_last()))),
    exactly(1, "reverse", |c| Ok(List::typed(Type::LIST, c.list(0)?.iter().rev().cloned()).into())),
    exactly(1, "compact", |c| {
        Ok(List::typed(Type::LIST, c.list(0)?.iter().filter(|it| it.is_true()).cloned()).into())
    }),
    exactly(1, "uniq", |c| without(c, None)),
    at_least(1, "without", |c| without(c, Some(c.rest(1)))),
    exactly(2, "has", |c| Ok((!c.any(1).is_nil() && holds(c.list(1)?, c.any(0), c)?).into())),
    at_least(1, "slice", slice),
    at_least(0, "concat", |c| {
        let mut all = Vec::new();
        for index in 0..c.arguments.len() {
            all.extend_from_slice(c.list(index)?);
            check_items(all.len())?;
        }
        Ok(List::typed(NILABLE, all).into())
    }),
    exactly(2, "chunk", |c| match c.count(0)? {
        0 => Err("a chunk cannot be empty".into()),
        size => Ok(List::typed(CHUNKS, c.list(1)?.chunks(size).map(<[_]>::to_vec)).into()),
    }),
];

pub const SYNONYMS: &[(&str, &str)] = &[
    ("tuple", "list"),
    ("push", "append"),
    ("mustPush", "append"),
    ("mustAppend", "append"),
    ("mustPrepend", "prepend"),
    ("mustFirst", "first"),
    ("mustLast", "last"),
    ("mustRest", "rest"),
    ("mustInitial", "initial"),
    ("mustReverse", "reverse"),
    ("mustCompact", "compact"),
    ("mustUniq", "uniq"),
    ("mustWithout", "without"),
    ("mustHas", "has"),
    ("mustSlice", "slice"),
    ("mustChunk", "chunk"),
];

fn others(parts: Option<(&Value, &[Value])>) -> Value {
    parts.map_or_else(|| List::typed::<Value>(NILABLE, []).into(), |(_, rest)| rest.to_vec().into())
}

fn holds(items: &[Value], wanted: &Value, c: &mut Call) -> Result<bool> {
    c.engine.spend(items.len() / 8)?;
    for item in items {
        if item.deep_equals(wanted)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// With no `unwanted`, what came before is unwanted.
fn without(c: &mut Call, unwanted: Option<&[Value]>) -> Result {
    let mut kept = Vec::new();
    for item in c.list(0)?.iter() {
        if !holds(unwanted.unwrap_or(&kept), item, c)? {
            kept.push(item.clone());
        }
    }
    Ok(kept.into())
}

fn slice(c: &mut Call) -> Result {
    let list = c.list(0)?;
    if list.is_empty() {
        return Ok(Value::Nil);
    }
    let bound =
        |index| c.arguments.get(index).map(|it| to_integer(it).try_into().unwrap_or(usize::MAX));
    let part = list.get(bound(1).unwrap_or(0)..bound(2).unwrap_or(list.len()));
    Ok(List::typed(list.of, part.ok_or("the bounds are out of range")?.iter().cloned()).into())
}
