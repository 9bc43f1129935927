//! The methods of Python's own types.

mod collections;
pub(crate) mod text;

pub(crate) use collections::{pairs, update};

use crate::{Args, Dict, List, Result, Value, limits};

type Table<T> = &'static [(&'static str, fn(&T, Args) -> Result<Value>)];

/// A method with the value that it belongs to.
pub(crate) enum Bound<'a> {
    Text(&'a str, fn(&str, Args) -> Result<Value>),
    List(&'a List, fn(&List, Args) -> Result<Value>),
    Dict(&'a Dict, fn(&Dict, Args) -> Result<Value>),
    Sequence(&'a Value, fn(&Value, Args) -> Result<Value>),
}

pub(crate) fn named<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|(_, found)| *found)
}

pub(crate) fn find<'a>(owner: &'a Value, name: &str) -> Option<Bound<'a>> {
    let of_sequences = || Some(Bound::Sequence(owner, named(collections::SEQUENCE, name)?));
    match owner {
        Value::Str(it) => Some(Bound::Text(it, named(text::METHODS, name)?)),
        Value::Dict(it) => Some(Bound::Dict(it, named(collections::DICT, name)?)),
        Value::List(it) => named(collections::LIST, name)
            .map(|method| Bound::List(it, method))
            .or_else(of_sequences),
        Value::Tuple(_) => of_sequences(),
        _ => None,
    }
}

pub(crate) fn call(owner: &Value, name: &str, args: Args) -> Result<Value> {
    match find(owner, name) {
        Some(Bound::Text(text, method)) => limits::spend_text(text.len()).and(method(text, args)),
        Some(Bound::List(list, method)) => method(list, args),
        Some(Bound::Dict(dict, method)) => method(dict, args),
        Some(Bound::Sequence(items, method)) => method(items, args),
        None => fail!("`{}` has no such method", owner.defined()?.type_name()),
    }
}
