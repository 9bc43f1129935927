//! The methods of lists, tuples and dicts.

use super::Table;
use crate::args::Given;
use crate::render::View;
use crate::value::sort_by_key;
use crate::{Args, Dict, List, Problem, Result, Value, limits};

pub(super) const SEQUENCE: Table<Value> = &[
    ("count", |items, args| {
        let wanted = args.one("value")?;
        Ok(items.iterate()?.iter().filter(|item| **item == wanted).count().into())
    }),
    ("index", |items, args| {
        let [wanted, start] = args.take(["value", "start"])?;
        let (items, start) = (items.iterate()?, start.size_or(0)?);
        Ok((start + position(items.get(start..).unwrap_or_default(), wanted.required()?)?).into())
    }),
];

pub(super) const LIST: Table<List> = &[
    ("append", |list, args| {
        limits::allow_items(list.len() + 1)?;
        list.push(args.one("object")?);
        Ok(Value::None)
    }),
    ("extend", |list, args| {
        let items = args.one("iterable")?.iterate()?;
        limits::allow_items(list.len() + items.len())?;
        list.borrow_mut().extend(items);
        Ok(Value::None)
    }),
    ("insert", |list, args| {
        let [index, item] = args.take(["index", "object"])?;
        let index = offset(list, index.required()?.int()?)?.clamp(0, list.len() as i64);
        list.borrow_mut().insert(index as usize, item.required()?.clone());
        Ok(Value::None)
    }),
    ("pop", |list, args| {
        let [index] = args.take(["index"])?;
        match usize::try_from(offset(list, index.int_or(-1)?)?) {
            Ok(index) if index < list.len() => Ok(list.borrow_mut().remove(index)),
            _ => fail!("the list has no such item"),
        }
    }),
    ("remove", |list, args| {
        let index = position(&list.borrow(), &args.one("value")?)?;
        list.borrow_mut().remove(index);
        Ok(Value::None)
    }),
    ("clear", |list, args| args.none().and_then(|()| refill(list, Vec::new()))),
    ("copy", |list, args| {
        args.none().and(limits::spend_items(list.len())).map(|()| list.to_vec().into())
    }),
    ("reverse", |list, args| {
        args.none().and_then(|()| refill(list, list.to_vec().into_iter().rev().collect()))
    }),
    ("sort", |list, args| {
        let [reverse] = args.take(["reverse"])?;
        refill(list, sort_by_key(&list.to_vec(), reverse.flag(), |item| Ok(item.clone()))?)
    }),
];

pub(super) const DICT: Table<Dict> = &[
    ("get", |dict, args| {
        let [key, default] = args.take(["key", "default"])?;
        Ok(dict.get_key(key.required()?.key()?).or(default).into())
    }),
    ("items", |dict, args| view(dict, args).map(|()| View::Items.of(pairs(dict)))),
    ("keys", |dict, args| view(dict, args).map(|()| View::Keys.of(dict.keys()))),
    ("values", |dict, args| view(dict, args).map(|()| View::Values.of(dict.values()))),
    ("copy", |dict, args| view(dict, args).map(|()| dict.copy().into())),
    ("update", |dict, args| update(dict, args).map(|()| Value::None)),
    ("setdefault", |dict, args| {
        let [key, default] = args.take(["key", "default"])?;
        let key = key.required()?.key()?;
        if !dict.contains_key(key) {
            dict.insert(key.clone(), default);
        }
        Ok(dict.get_key(key).into())
    }),
    ("pop", |dict, args| {
        let [key, default] = args.take(["key", "default"])?;
        let key = key.required()?.key()?;
        limits::spend(dict.len() / 16)?;
        let missing = || Problem::new(format!("the mapping has no key `{key}`"));
        dict.remove_key(key).or(default).ok_or_else(missing)
    }),
    ("popitem", |dict, args| {
        view(dict, args)?;
        let key = dict.keys().pop().ok_or_else(|| Problem::new("the mapping is empty"))?;
        let value = dict.remove_key(&key).into();
        Ok(Value::tuple([key, value]))
    }),
    ("clear", |dict, args| {
        args.none()?;
        dict.clear();
        Ok(Value::None)
    }),
    ("fromkeys", |_, args| {
        let [keys, value] = args.take(["iterable", "value"])?;
        let entry = |key: &Value| Ok((key.key()?.clone(), value.clone()));
        keys.required()?.iterate()?.iter().map(entry).collect::<Result<_>>().map(Value::Dict)
    }),
];

/// An index from the start, for one that may count from the end.
fn offset(list: &List, index: i64) -> Result<i64> {
    let offset = if index < 0 { index + list.len() as i64 } else { index };
    // The items after it are about to move.
    limits::spend(list.len().saturating_sub(offset.max(0) as usize) / 64).map(|()| offset)
}

fn position(items: &[Value], wanted: &Value) -> Result<usize> {
    limits::spend(items.len() / 16)?;
    let wanted = wanted.defined()?;
    items
        .iter()
        .position(|it| it == wanted)
        .ok_or_else(|| Problem::new("the item is not in the list"))
}

fn refill(list: &List, items: Vec<Value>) -> Result<Value> {
    limits::spend_items(items.len())?;
    *list.borrow_mut() = items;
    Ok(Value::None)
}

/// Allows a method with no arguments to go through the whole dict.
fn view(dict: &Dict, args: Args) -> Result<()> {
    args.none().and(limits::spend_items(dict.len()))
}

pub(crate) fn pairs(dict: &Dict) -> Vec<Value> {
    dict.entries().into_iter().map(|(key, value)| Value::tuple([key, value])).collect()
}

/// Takes a mapping or a list of pairs, and then named arguments.
pub(crate) fn update(dict: &Dict, mut args: Args) -> Result<()> {
    let named = std::mem::take(&mut args.named);
    match args.take(["other"])? {
        [None] => {}
        [Some(Value::Dict(other))] => limits::spend(other.len()).map(|()| dict.update(&other))?,
        [Some(other)] if !other.is_iterable() => return Err(other.is_not("a mapping")),
        [Some(pairs)] => {
            for pair in pairs.iterate()? {
                let [key, value] = &pair.iterate()?[..] else {
                    fail!("expected a mapping, or pairs of a key and a value");
                };
                dict.insert(key.key()?.clone(), value.clone());
            }
        }
    }
    named.into_iter().for_each(|(name, value)| dict.insert(name, value));
    Ok(())
}
