//! Functions of lists and tuples.

use std::collections::BTreeSet;

use unicode_segmentation::UnicodeSegmentation;

use super::Shape::{Any, Bool, List, Nullable, Num, Text};
use super::{
    Call, Function, Marks, OrInvalid, Unknowns, convert, function, sequence, sequence_like,
    text_list, texts, wrong_type,
};
use crate::display::set_order;
use crate::error::{Outcome, invalid};
use crate::operators::equal;
use crate::{Data, Type, Value, limits};

pub const ALL: &[Function] = &[
    function("alltrue", &[List(&Bool)], Bool, all_true).unknowns(Unknowns::Nested),
    function("anytrue", &[List(&Bool)], Bool, |call| Ok(any(call.items(0), &true.into())))
        .unknowns(Unknowns::Nested),
    function("chunklist", &[List(&Any), Num], List(&List(&Any)), chunks).structural(),
    function("coalesce", &[], Any, coalesce).rest(Nullable).unknowns(Unknowns::All),
    function("coalescelist", &[], Any, coalesce_list).rest(Nullable).unknowns(Unknowns::All),
    function("compact", &[List(&Text)], List(&Text), |call| {
        Ok(text_list(call.items(0).iter().filter_map(Value::as_str).filter(|it| !it.is_empty())))
    }),
    function("concat", &[], Any, concat).rest(Any).structural(),
    function("contains", &[Any, Any], Bool, |call| match call[0].items() {
        Some(items) => Ok(any(items, &call[1])),
        None => wrong_type("a list, set or tuple", &call[0]),
    })
    .unknowns(Unknowns::Nested),
    function("distinct", &[List(&Any)], List(&Any), distinct),
    function("element", &[Any, Num], Any, element).structural(),
    function("flatten", &[Any], Any, flatten).structural(),
    function("index", &[Any, Any], Num, index).unknowns(Unknowns::Nested),
    function("length", &[Any], Num, length).unknowns(Unknowns::All).marks(Marks::Nested),
    function("matchkeys", &[List(&Any), List(&Any), List(&Any)], List(&Any), match_keys),
    function("one", &[Any], Any, one).unknowns(Unknowns::Nested),
    function("reverse", &[Any], Any, |call| match call[0].items() {
        Some(items) => Ok(sequence_like(&call[0], items.iter().rev().cloned().collect())),
        None => wrong_type("a list or tuple", &call[0]),
    })
    .structural(),
    function("slice", &[Any, Num, Num], Any, slice).structural(),
    function("sort", &[List(&Text)], List(&Text), sort).unknowns(Unknowns::Nested),
];

fn all_true(call: &Call<'_>) -> Outcome {
    Ok(match call.items(0).iter().find(|it| it.as_bool() != Some(true)) {
        Some(first) if first.is_unknown() => Value::unknown_not_null(Type::Bool),
        first => first.is_none().into(),
    })
}

/// Whether any of the items is `wanted`.
fn any(items: &[Value], wanted: &Value) -> Value {
    let mut answer = Value::from(false);
    for item in items {
        match equal(item, wanted) {
            Some(true) => return true.into(),
            Some(false) => {}
            None => answer = Value::unknown_not_null(Type::Bool),
        }
    }
    answer
}

fn chunks(call: &Call<'_>) -> Outcome {
    let size = match call.integer(1)? {
        ..0 => return invalid("the size cannot be negative"),
        0 => usize::MAX,
        size => usize::try_from(size).unwrap_or(usize::MAX),
    };
    let chunks = call.items(0).chunks(size).map(|it| sequence_like(&call[0], it.to_vec()));
    Ok(Value::list(call[0].ty(), chunks))
}

fn coalesce(call: &Call<'_>) -> Outcome {
    let types: Vec<_> = call.arguments.iter().map(Value::ty).collect();
    let ty = Type::unify(&types).or_invalid("all arguments must have the same type")?;
    for argument in &call.arguments {
        let value = convert(argument, &ty)?;
        if value.is_unknown() {
            return Ok(Value::unknown_not_null(ty));
        }
        if !value.is_null() && value.as_str() != Some("") {
            return Ok(value);
        }
    }
    invalid("every argument is null or empty")
}

fn coalesce_list(call: &Call<'_>) -> Outcome {
    let known = call.arguments.iter().take_while(|it| !it.is_unknown());
    if let Some(other) = known.clone().find(|it| !matches!(it.ty(), Type::List(_) | Type::Tuple(_)))
    {
        return wrong_type("a list or tuple", other);
    }
    let first = call
        .arguments
        .iter()
        .find(|it| it.is_unknown() || it.items().is_some_and(|all| !all.is_empty()));
    let first = first.or_invalid("every argument is null or empty")?;
    Ok(if first.is_unknown() { Value::unknown(Type::Any) } else { first.clone() })
}

fn concat(call: &Call<'_>) -> Outcome {
    let mut lists = call.arguments.clone();
    let types: Vec<_> = lists.iter().map(Value::ty).collect();
    let shared =
        types.iter().all(|it| matches!(it, Type::List(_))).then(|| Type::unify(&types)).flatten();
    if let Some(ty) = &shared {
        lists = lists.iter().map(|it| convert(it, ty)).collect::<Outcome<_>>()?;
    }
    let first = lists.first().or_invalid("at least one list is required")?;
    let all = lists.iter().map(sequence).collect::<Outcome<Vec<_>>>()?;
    limits::check_elements(all.iter().map(|it| it.len()).sum())?;
    Ok(if shared.is_some() {
        sequence_like(first, all.concat())
    } else {
        Value::tuple(all.concat())
    })
}

fn distinct(call: &Call<'_>) -> Outcome {
    let mut seen = BTreeSet::new();
    let items = call.items(0).iter().filter(|it| seen.insert(set_order(it)));
    Ok(sequence_like(&call[0], items.cloned().collect()))
}

fn element(call: &Call<'_>) -> Outcome {
    let items = sequence(&call[0])?;
    let at =
        call.integer(1)?.checked_rem_euclid(items.len() as i64).or_invalid("the list is empty")?;
    Ok(items[at as usize].clone())
}

fn flatten(call: &Call<'_>) -> Outcome {
    /// Says whether the length is known.
    fn gather(list: &Value, out: &mut Vec<Value>, sensitive: &mut bool) -> bool {
        *sensitive |= list.is_sensitive();
        let mut known = list.has_known_length();
        for item in list.items().unwrap_or_default() {
            let is_list =
                || matches!(item.ty(), Type::List(_) | Type::Set(_) | Type::Tuple(_) | Type::Any);
            if item.items().is_some() || item.is_unknown() && is_list() {
                known &= gather(item, out, sensitive);
            } else {
                out.push(item.clone());
            }
        }
        known
    }
    if call[0].items().is_none() {
        return wrong_type("a list, set or tuple", &call[0]);
    }
    let (mut items, mut sensitive) = (Vec::new(), false);
    let known = gather(&call[0], &mut items, &mut sensitive);
    Ok(if known { Value::tuple(items) } else { Value::unknown(Type::Any) }.sensitive_if(sensitive))
}

fn index(call: &Call<'_>) -> Outcome {
    for (at, item) in sequence(&call[0])?.iter().enumerate() {
        match equal(item, &call[1]) {
            Some(true) => return Ok(at.into()),
            Some(false) => {}
            None => return Ok(Value::unknown_not_null(Type::Number)),
        }
    }
    invalid("the value is not in the list")
}

fn length(call: &Call<'_>) -> Outcome {
    Ok(match (call[0].data(), call[0].ty()) {
        (_, Type::Bool | Type::Number) => return wrong_type("a string or a collection", &call[0]),
        (_, Type::Tuple(types)) => types.len().into(),
        (_, Type::Object(members)) => members.len().into(),
        _ if !call[0].has_known_length() => Value::unknown_not_null(Type::Number),
        (Data::String(text), _) => text.graphemes(true).count().into(),
        (Data::Map(fields), _) => fields.len().into(),
        _ => call.items(0).len().into(),
    })
}

fn match_keys(call: &Call<'_>) -> Outcome {
    let ty = Type::unify(&[call[1].ty(), call[2].ty()])
        .or_invalid("the keys and the search set must have the same type")?;
    if call.items(0).len() != call.items(1).len() {
        return invalid("there must be as many keys as values");
    }
    let (keys, wanted) = (convert(&call[1], &ty)?, convert(&call[2], &ty)?);
    let wanted: BTreeSet<_> = sequence(&wanted)?.iter().map(set_order).collect();
    let pairs = call.items(0).iter().zip(sequence(&keys)?);
    let found = pairs.filter(|(_, key)| wanted.contains(&set_order(key))).map(|(it, _)| it.clone());
    Ok(sequence_like(&call[0], found.collect()))
}

fn one(call: &Call<'_>) -> Outcome {
    match call[0].items() {
        _ if !call[0].has_known_length() => Ok(Value::unknown(call.element(0))),
        Some([]) => Ok(Value::null(call.element(0))),
        Some([only]) => Ok(only.clone()),
        _ => invalid("a list, set or tuple of at most one element is required"),
    }
}

fn slice(call: &Call<'_>) -> Outcome {
    let (items, start, end) = (sequence(&call[0])?, call.integer(1)?, call.integer(2)?);
    let part = usize::try_from(start)
        .ok()
        .zip(usize::try_from(end).ok())
        .and_then(|(start, end)| items.get(start..end));
    let part = part.or_invalid(format!(
        "a list of {} elements has no part from {start} to {end}",
        items.len()
    ))?;
    Ok(sequence_like(&call[0], part.to_vec()))
}

fn sort(call: &Call<'_>) -> Outcome {
    if call[0].has_unknown() {
        return Ok(Value::list(
            Type::String,
            call.items(0).iter().map(|_| Value::unknown(Type::String)),
        ));
    }
    let mut texts = texts(&call[0])?;
    texts.sort_unstable();
    Ok(text_list(texts))
}
