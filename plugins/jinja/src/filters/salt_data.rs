//! Salt's filters for lists and mappings.

use std::cmp::Ordering;

use super::{Filter, Seen, Table, plain};
use crate::args::Given;
use crate::render::View;
use crate::value::operators::{Arithmetic, contains};
use crate::value::sort_by_key;
use crate::{Args, Dict, Problem, Result, Value, limits, methods};

const COPY: Filter = |_, it, args| plain(args, it.deep_copy()?);

pub(super) const FILTERS: Table = &[
    ("traverse", |_, it, args| {
        let [key, default, delimiter] = args.take(["key", "default", "delimiter"])?;
        let keys = match key.required()?.defined()? {
            Value::Str(path) => path.split(delimiter.str_or(":")?).map(Value::from).collect(),
            key => key.as_items().unwrap_or_else(|| vec![key.clone()]),
        };
        Ok(keys.iter().try_fold(it.defined()?.clone(), |it, key| it.step(key)).or(default).into())
    }),
    ("to_bool", |_, it, args| {
        plain(
            args,
            match it {
                Value::Str(text) => matches!(text.to_lowercase().as_str(), "yes" | "1" | "true"),
                Value::List(_) | Value::Dict(_) => it.is_true(),
                _ => it.as_int().is_some_and(|number| number > 0),
            },
        )
    }),
    ("sequence", |_, it, args| match it {
        Value::List(_) | Value::Tuple(_) | Value::Dict(_) => plain(args, it.clone()),
        _ => plain(args, vec![it.clone()]),
    }),
    ("is_list", |_, it, args| plain(args, it.as_list().is_some())),
    ("is_iter", |_, it, args| plain(args, it.defined()?.is_iterable() && it.as_str().is_none())),
    ("skip", |_, _, args| plain(args, "")),
    ("min", |_, it, args| plain(args, extreme(it, Ordering::Less)?)),
    ("max", |_, it, args| plain(args, extreme(it, Ordering::Greater)?)),
    ("unique", |_, it, args| plain(args, distinct(it.iterate()?, it.is_hashable()))),
    ("union", |_, it, args| combine(it, args, |_, _| true)),
    ("intersect", |_, it, args| combine(it, args, |left, right| left && right)),
    ("difference", |_, it, args| combine(it, args, |_, right| !right)),
    ("symmetric_difference", |_, it, args| combine(it, args, |left, right| left != right)),
    ("flatten", |_, it, args| {
        let [levels, keeps_nulls] = args.take(["levels", "preserve_nulls"])?;
        let mut flat = Vec::new();
        flatten(it, levels.size_or(usize::MAX)?, keeps_nulls.flag(), &mut flat)
            .map(|()| flat.into())
    }),
    ("sorted_ignorecase", |_, it, args| {
        plain(args, sort_by_key(&it.iterate()?, false, |it| Ok(it.str()?.to_lowercase().into()))?)
    }),
    ("exactly_one_true", |_, it, args| plain(args, count_true(it)? == 1)),
    ("exactly_n_true", |_, it, args| {
        let [amount] = args.take(["amount"])?;
        Ok((count_true(it)? == amount.size_or(1)?).into())
    }),
    ("substring_in_list", |_, it, args| {
        let texts = args.one("list_to_search")?.iterate()?;
        texts
            .iter()
            .try_fold(false, |found, text| Ok(found || contains(text, it)?))
            .map(Value::Bool)
    }),
    ("compare_lists", |_, old, args| {
        let (new, changes) = (args.one("new")?, Dict::new());
        for (name, items, others) in [("new", &new, old), ("old", old, &new)] {
            let others = Seen::of(others.iterate()?);
            let only: Value = items.iterate()?.into_iter().filter(|it| !others.has(it)).collect();
            if only.is_true() {
                changes.insert(name, only);
            }
        }
        Ok(changes.into())
    }),
    ("compare_dicts", |_, old, args| compare_dicts(old, &args.one("new")?)),
    ("to_entries", |_, it, args| {
        let entries = match it {
            Value::List(list) => (0..).map(Value::Int).zip(list.to_vec()).collect(),
            _ => it.dict()?.entries(),
        };
        limits::spend(entries.len())?;
        let entry = |(key, value)| Dict::from_iter([("key", key), ("value", value)]);
        plain(args, entries.into_iter().map(entry).collect::<Value>())
    }),
    ("from_entries", |_, it, args| plain(args, from_entries(it)?)),
    ("set_dict_key_value", |_, it, args| change_at(it, args, |_, value| Ok(value.clone()))),
    ("update_dict_key_value", |_, it, args| {
        change_at(it, args, |old, value| call_on(old, Dict::new().into(), "update", value))
    }),
    ("append_dict_key_value", |_, it, args| {
        change_at(it, args, |old, value| call_on(old, Vec::new().into(), "append", value))
    }),
    ("extend_dict_key_value", |_, it, args| {
        change_at(it, args, |old, value| call_on(old, Vec::new().into(), "extend", value))
    }),
    ("json_decode_dict", COPY),
    ("json_decode_list", COPY),
    ("json_encode_dict", COPY),
    ("json_encode_list", COPY),
    ("method_call", |render, it, mut args| {
        let name =
            args.positional.drain(..args.positional.len().min(1)).next().required()?.text()?;
        render.only_attribute(it, &name)?.map_or(Ok(Value::None), |it| render.call(&it, args))
    }),
    ("zip", |_, it, args| zip(&columns(it, args)?, None)),
    ("zip_longest", |_, it, mut args| {
        let filling = args.take_named("fillvalue").unwrap_or_default();
        zip(&columns(it, args)?, Some(&filling))
    }),
    ("compress", |_, it, args| {
        let chosen = it.iterate()?.into_iter().zip(args.one("selectors")?.iterate()?);
        Ok(View::Generator.of(chosen.filter(|it| it.1.is_true()).map(|it| it.0).collect()))
    }),
    ("product", |_, it, args| {
        let mut rows = vec![Value::tuple([])];
        for column in columns(it, args)? {
            limits::spend_items(rows.len().saturating_mul(column.len()))?;
            let longer = |row| {
                column.iter().map(move |it| Arithmetic::Add.apply(row, &Value::tuple([it.clone()])))
            };
            rows = rows.iter().flat_map(longer).collect::<Result<_>>()?;
        }
        Ok(View::Generator.of(rows))
    }),
];

fn extreme(items: &Value, wins: Ordering) -> Result<Value> {
    let mut items = items.iterate()?.into_iter();
    let first = items.next().ok_or_else(|| Problem::new("the list is empty"))?;
    items.try_fold(first, |best, it| Ok(if it.compare(&best)? == wins { it } else { best }))
}

fn count_true(items: &Value) -> Result<usize> {
    Ok(items.iterate()?.iter().filter(|it| it.is_true()).count())
}

/// Salt makes a set of what can be hashed, and otherwise a list.
fn distinct(mut items: Vec<Value>, is_set: bool) -> Value {
    let mut seen = Seen::default();
    items.retain(|item| seen.add(item));
    if is_set { View::Set.of(items) } else { items.into() }
}

fn combine(left: &Value, args: Args, keeps: fn(bool, bool) -> bool) -> Result<Value> {
    let right = args.one("lst2")?;
    let mut items = [left.iterate()?, right.iterate()?].concat();
    let (on_left, on_right) = (Seen::of(left.iterate()?), Seen::of(right.iterate()?));
    items.retain(|item| keeps(on_left.has(item), on_right.has(item)));
    Ok(distinct(items, left.is_hashable() && right.is_hashable()))
}

fn flatten(items: &Value, levels: usize, keeps_nulls: bool, flat: &mut Vec<Value>) -> Result<()> {
    let _level = limits::descend()?;
    for item in items.iterate()? {
        if levels > 0 && item.is_iterable() && item.as_str().is_none() {
            flatten(&item, levels - 1, keeps_nulls, flat)?;
        } else if keeps_nulls || !(item.is_none() || matches!(item.as_str(), Some("None" | "null")))
        {
            flat.push(item);
        }
    }
    limits::allow_items(flat.len())
}

fn compare_dicts(old: &Value, new: &Value) -> Result<Value> {
    let changes = Dict::new();
    for key in [new.iterate()?, old.iterate()?].concat() {
        let sides = match (old.dict()?.get_key(&key), new.dict()?.get_key(&key)) {
            (Some(old), None) => [("new", "".into()), ("old", old)],
            (old, Some(new)) if old.as_ref() != Some(&new) => {
                [("old", old.unwrap_or("".into())), ("new", new)]
            }
            _ => continue,
        };
        changes.insert(key, Dict::from_iter(sides));
    }
    Ok(changes.into())
}

fn from_entries(entries: &Value) -> Result<Dict> {
    let dict = Dict::new();
    for entry in entries.iterate()? {
        let fields = entry.dict()?.entries();
        let field = |name| {
            fields.iter().find(|it| it.0.to_string().eq_ignore_ascii_case(name)).map(|it| &it.1)
        };
        if let Some(key) = ["key", "name"].into_iter().filter_map(field).find(|it| it.is_true()) {
            dict.insert(key.key()?.clone(), field("value").cloned());
        }
    }
    Ok(dict)
}

/// Changes what is at a path such as `a:b`, and makes the mappings on the way to it.
fn change_at(top: &Value, args: Args, change: fn(Value, &Value) -> Result<Value>) -> Result<Value> {
    let [path, value, delimiter, is_ordered] =
        args.take(["keys", "value", "delimiter", "ordered_dict"])?;
    let mut keys: Vec<&str> = path.str()?.split(delimiter.str_or(":")?).collect();
    limits::spend(keys.len())?;
    let (last, mut dict) = (keys.pop().unwrap_or_default(), top.dict()?.clone());
    for key in keys {
        let inner = dict.get(key).and_then(|it| it.as_dict().cloned()).unwrap_or_else(|| {
            let made = Dict::new();
            if is_ordered.flag() {
                made.make_ordered();
            }
            made
        });
        dict.insert(key, inner.clone());
        dict = inner;
    }
    dict.insert(last, change(dict.get(last).into(), value.required()?)?);
    Ok(top.clone())
}

fn call_on(owner: Value, empty: Value, method: &str, argument: &Value) -> Result<Value> {
    let owner = if owner.is_none() { empty } else { owner };
    methods::call(&owner, method, vec![argument.clone()].into()).map(|_| owner)
}

fn columns(first: &Value, args: Args) -> Result<Vec<Vec<Value>>> {
    [first].into_iter().chain(&args.unnamed()?).map(Value::iterate).collect()
}

fn zip(columns: &[Vec<Value>], filling: Option<&Value>) -> Result<Value> {
    let longest = columns.iter().map(Vec::len).max().unwrap_or(0);
    limits::spend_items(longest.saturating_mul(columns.len()))?;
    let row =
        |at| columns.iter().map(|it| it.get(at).or(filling).cloned()).collect::<Option<Vec<_>>>();
    Ok(View::Generator.of((0..longest).map_while(row).map(Value::tuple).collect()))
}
