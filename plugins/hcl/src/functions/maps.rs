//! Functions of maps and objects.

use std::collections::BTreeMap;

use super::Shape::{Any, List, Map, Nullable, Text};
use super::{
    Call, Function, Marks, Unknowns, convert, function, sequence, sequence_like, text_list, texts,
    wrong_type,
};
use crate::error::{Outcome, invalid};
use crate::{Error, Name, Type, Value};

pub const ALL: &[Function] = &[
    function("keys", &[Any], Any, keys).unknowns(Unknowns::All).marks(Marks::Nested),
    function("lookup", &[Any, Text], Any, lookup)
        .rest(Nullable)
        .unknowns(Unknowns::All)
        .marks(Marks::All),
    function("merge", &[], Any, merge).rest(Nullable).structural(),
    function("transpose", &[Map(&List(&Text))], Map(&List(&Text)), transpose),
    function("values", &[Any], Any, |call| {
        Ok(sequence_like(&call[0], fields(&call[0])?.values().cloned().collect()))
    })
    .structural(),
    function("zipmap", &[List(&Text), Any], Any, zip).structural(),
];

fn fields(value: &Value) -> Outcome<&BTreeMap<Name, Value>> {
    value.fields().map_or_else(|| wrong_type("a map or object", value), Ok)
}

fn keys(call: &Call<'_>) -> Outcome {
    Ok(match call[0].ty() {
        Type::Object(members) => Value::tuple(members.keys().cloned().map(Value::from)),
        Type::Any => Value::unknown(Type::Any),
        Type::Map(_) if call[0].is_unknown() => Value::unknown_not_null(Type::list(Type::String)),
        _ => text_list(fields(&call[0])?.keys().map(|it| &**it)),
    })
}

fn lookup(call: &Call<'_>) -> Outcome {
    let (map, key) = (&call[0], &call[1]);
    if call.arguments.len() > 3 {
        return invalid("at most three arguments are allowed");
    }
    let default = call.arguments.get(2).map(|it| convert(it, &call.element(0))).transpose()?;
    let value = match (key.as_str(), default) {
        _ if map.is_unknown() || key.is_unknown() => Value::unknown(call.element(0)),
        (Some(key), Some(default)) => fields(map)?.get(key).cloned().unwrap_or(default),
        _ => fields(map).and_then(|_| map.index(key).map_err(Error::recoverable))?,
    };
    Ok(value.sensitive_if(map.is_sensitive() || key.is_sensitive()))
}

fn merge(call: &Call<'_>) -> Outcome {
    let mut merged = Vec::new();
    for argument in &call.arguments {
        if !argument.is_null()
            || !matches!(argument.ty(), Type::Any | Type::Map(_) | Type::Object(_))
        {
            merged.extend(fields(argument)?.iter().map(|(key, it)| (key.clone(), it.clone())));
        }
    }
    Ok(match call.arguments.first().map(Value::ty) {
        Some(ty @ Type::Map(_)) if call.arguments.iter().all(|it| it.ty() == ty) => {
            Value::map(call.element(0), merged)
        }
        _ => Value::object(merged),
    })
}

fn transpose(call: &Call<'_>) -> Outcome {
    let mut keys_of: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (key, list) in fields(&call[0])? {
        for text in texts(list)? {
            keys_of.entry(text).or_default().push(key);
        }
    }
    Ok(Value::map(
        Type::list(Type::String),
        keys_of.into_iter().map(|(text, keys)| (text, text_list(keys))),
    ))
}

fn zip(call: &Call<'_>) -> Outcome {
    let values = sequence(&call[1])?;
    let value = if call[0].has_unknown() {
        Value::unknown(call[1].ty().element().cloned().map_or(Type::Any, Type::map))
    } else if call.items(0).len() != values.len() {
        return invalid(format!(
            "there are {} keys for {} values",
            call.items(0).len(),
            values.len()
        ));
    } else {
        let pairs = texts(&call[0])?.into_iter().zip(values.iter().cloned());
        match call[1].ty() {
            Type::List(_) => Value::map(call.element(1), pairs),
            _ => Value::object(pairs),
        }
    };
    Ok(value.sensitive_if(call[0].has_sensitive()))
}
