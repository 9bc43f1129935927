//! Sprig's dicts. Where Go's order is random, this gives that of the keys.

use super::{Call, Function, at_least, exactly};
use crate::limits::Walk;
use crate::{List, Map, Result, Type, Value};

pub const FUNCTIONS: &[Function] = &[
    at_least(0, "dict", |c| {
        let pair =
            |it: &[Value]| Ok((it[0].to_text()?, it.get(1).cloned().unwrap_or_else(|| "".into())));
        Ok(c.rest(0).chunks(2).map(pair).collect::<Result<Map>>()?.into())
    }),
    exactly(2, "get", |c| Ok(c.map(0)?.get(c.text(1)?).unwrap_or_else(|| "".into()))),
    exactly(2, "hasKey", |c| Ok(c.map(0)?.get(c.text(1)?).is_some().into())),
    exactly(3, "set", |c| {
        let map = if c.any(0).is_nil() { Err(c.wrong(0, "a dict")) } else { c.map(0) }?;
        map.insert(c.text(1)?.clone(), c.any(2).clone());
        Ok(map.into())
    }),
    exactly(2, "unset", |c| without_keys(c, c.map(0)?)),
    at_least(1, "omit", |c| without_keys(c, c.map(0)?.shallow_copy())),
    at_least(1, "pick", |c| {
        let (map, keys) =
            (c.map(0)?, (1..c.arguments.len()).map(|it| c.text(it)).collect::<Result<Vec<_>>>()?);
        Ok(keys
            .into_iter()
            .filter_map(|key| Some((key.clone(), map.get(key)?)))
            .collect::<Map>()
            .into())
    }),
    at_least(1, "pluck", |c| {
        let key = c.text(0)?;
        Ok(List::typed(Type::LIST, maps_from(c, 1)?.iter().filter_map(|map| map.get(key))).into())
    }),
    at_least(0, "keys", |c| {
        Ok(List::typed(
            Type::TEXTS,
            maps_from(c, 0)?.iter().flat_map(Map::pairs).map(|(key, _)| key),
        )
        .into())
    }),
    exactly(1, "values", |c| {
        Ok(List::typed(Type::LIST, c.map(0)?.entries().values().cloned()).into())
    }),
    at_least(1, "merge", |c| merge_all(c, false)),
    at_least(1, "mergeOverwrite", |c| merge_all(c, true)),
    exactly(1, "deepCopy", |c| {
        if c.any(0).is_nil() { Err(c.wrong(0, "a value")) } else { c.any(0).deep_copy() }
    }),
    at_least(3, "dig", dig),
];

pub const SYNONYMS: &[(&str, &str)] = &[
    ("mustMerge", "merge"),
    ("mustMergeOverwrite", "mergeOverwrite"),
    ("mustDeepCopy", "deepCopy"),
];

fn maps_from(c: &Call, start: usize) -> Result<Vec<Map>> {
    (start..c.arguments.len()).map(|index| c.map(index)).collect()
}

fn without_keys(c: &Call, map: Map) -> Result {
    for index in 1..c.arguments.len() {
        map.remove(c.text(index)?);
    }
    Ok(map.into())
}

fn dig(c: &mut Call) -> Result {
    let keys = c.arguments.len() - 2;
    let mut found = c.any(keys + 1).clone();
    for index in 0..keys {
        let map = found
            .as_map()
            .ok_or_else(|| format!("the path leads into {}, and not a dict", found.type_name()))?;
        let Some(inner) = map.get(c.text(index)?) else { return Ok(c.any(keys).clone()) };
        found = inner;
    }
    Ok(found)
}

fn merge_all(c: &Call, overwrites: bool) -> Result {
    let target = c.map(0)?;
    for source in maps_from(c, 1)? {
        merge(&target, &source, overwrites, &mut Walk::default(), 0)?;
    }
    Ok(target.into())
}

/// The target shares what it takes, and its `false`, `0` and `""` count as not set.
fn merge(
    target: &Map,
    source: &Map,
    overwrites: bool,
    walk: &mut Walk,
    depth: usize,
) -> Result<()> {
    walk.visit(depth)?;
    if target.is(source) {
        return Ok(());
    }
    for (key, new) in source.pairs() {
        let old = target.get(&key).unwrap_or_default();
        if let (Value::Map(old), Value::Map(new)) = (&old, &new) {
            merge(old, new, overwrites, walk, depth + 1)?;
            if !old.entries().is_empty() {
                continue;
            }
        }
        if overwrites || !old.is_true() && !new.is_nil() {
            target.insert(key, new);
        }
    }
    Ok(())
}
