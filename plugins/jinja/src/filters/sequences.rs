//! Jinja's filters for lists and mappings.

use super::{Filter, Table, plain};
use crate::args::Given;
use crate::methods::{pairs, text::join};
use crate::render::{Render, View};
use crate::value::operators::Arithmetic;
use crate::value::sort_by_key;
use crate::{Args, Dict, Result, Value, limits};

const LENGTH: Filter = |_, it, args| plain(args, it.length()?);
const DEFAULT: Filter = |_, it, args| {
    let [default, if_false] = args.take(["default_value", "boolean"])?;
    let is_lacking = it.is_undefined() || (if_false.flag() && !it.is_true());
    Ok(if is_lacking { default.unwrap_or("".into()) } else { it.clone() })
};

pub(super) const FILTERS: Table = &[
    ("default", DEFAULT),
    ("d", DEFAULT),
    ("length", LENGTH),
    ("count", LENGTH),
    ("list", |_, it, args| plain(args, it.iterate()?)),
    ("first", |render, it, args| plain(args, at_one_end(render, it, 0)?)),
    ("last", |render, it, args| plain(args, at_one_end(render, it, -1)?)),
    ("join", |render, it, args| {
        let [separator, attribute] = args.take(["d", "attribute"])?;
        let part = |item| follow(render, item, &attribute, &None)?.text();
        let parts = it.iterate()?.into_iter().map(part).collect::<Result<Vec<_>>>()?;
        join(&parts, &separator.unwrap_or("".into()).text()?)
    }),
    ("items", |_, it, args| {
        let items = if it.is_undefined() { Vec::new() } else { pairs(it.dict()?) };
        limits::spend(items.len()).and(plain(args, View::Generator.of(items)))
    }),
    ("reverse", |_, it, args| match it {
        Value::Str(text) => plain(args, text.chars().rev().collect::<String>()),
        _ => plain(args, View::Generator.of(it.iterate()?.into_iter().rev().collect())),
    }),
    ("sort", sort),
    ("dictsort", |_, it, args| {
        let [keeps_case, by, reverse] = args.take(["case_sensitive", "by", "reverse"])?;
        let Some(side) = ["key", "value"].iter().position(|it| by.str_or("key") == Ok(it)) else {
            fail!("`by` must be `key` or `value`");
        };
        let key = |pair: &Value| Ok(fold_case(pair.item(&side.into()).into(), &keeps_case));
        Ok(sort_by_key(&pairs(it.dict()?), reverse.flag(), key)?.into())
    }),
    ("groupby", group_by),
    ("sum", |render, it, args| {
        let [attribute, start] = args.take(["attribute", "start"])?;
        it.iterate()?.into_iter().try_fold(start.unwrap_or(Value::Int(0)), |sum, item| {
            Arithmetic::Add.apply(&sum, &follow(render, item, &attribute, &None)?)
        })
    }),
    ("attr", |render, it, args| {
        let name = args.one("name")?.text()?;
        let missing = || render.undefined(format_args!("there is no attribute `{name}`"));
        Ok(render.only_attribute(it, &name)?.unwrap_or_else(missing))
    }),
    ("map", map),
    ("select", |render, it, args| select(render, it, args, false, true)),
    ("reject", |render, it, args| select(render, it, args, false, false)),
    ("selectattr", |render, it, args| select(render, it, args, true, true)),
    ("rejectattr", |render, it, args| select(render, it, args, true, false)),
    ("batch", |_, it, args| {
        let [size, filling] = args.take(["linecount", "fill_with"])?;
        let (size, mut items) = (size.size_or(1)?.max(1), it.iterate()?);
        if let Some(filling) = filling.given() {
            limits::spend_items(size)?;
            items.resize(items.len().next_multiple_of(size), filling.clone());
        }
        Ok(View::Generator.of(items.chunks(size).map(|batch| batch.to_vec().into()).collect()))
    }),
    ("slice", |_, it, args| {
        let [count, filling] = args.take(["slices", "fill_with"])?;
        let (count, items) = (count.size_or(1)?.max(1), it.iterate()?);
        limits::allow_items(count).and(limits::spend(count))?;
        let (size, longer) = (items.len() / count, items.len() % count);
        let start = |index: usize| index * size + index.min(longer);
        let slice = |index| {
            let filling = filling.given().filter(|_| index >= longer);
            items[start(index)..start(index + 1)].iter().chain(filling).cloned().collect()
        };
        Ok(View::Generator.of((0..count).map(slice).collect()))
    }),
];

/// A set that also takes what cannot be hashed.
#[derive(Default)]
pub(crate) struct Seen {
    hashable: Dict,
    others: Vec<Value>,
}

impl Seen {
    pub(crate) fn of(items: Vec<Value>) -> Self {
        let mut seen = Self::default();
        items.iter().for_each(|item| _ = seen.add(item));
        seen
    }

    pub(crate) fn has(&self, item: &Value) -> bool {
        match item.is_hashable() {
            true => self.hashable.contains_key(item),
            // Past a limit the answer no longer matters, and this one keeps the list short.
            false => limits::spend(1).is_err() || self.others.contains(item),
        }
    }

    /// Whether it is new.
    pub(crate) fn add(&mut self, item: &Value) -> bool {
        let is_new = !self.has(item);
        match (is_new, item.is_hashable()) {
            (true, true) => self.hashable.insert(item.clone(), Value::None),
            (true, false) => self.others.push(item.clone()),
            (false, _) => {}
        }
        is_new
    }
}

fn at_one_end(render: &Render, items: &Value, index: i64) -> Result<Value> {
    let list = if items.as_list().is_some() { items.clone() } else { items.iterate()?.into() };
    Ok(list
        .item(&index.into())
        .unwrap_or_else(|| render.undefined(format_args!("the list is empty"))))
}

fn fold_case(value: Value, keeps_case: &Option<Value>) -> Value {
    value
        .as_str()
        .filter(|_| !keeps_case.flag())
        .map(|it| it.to_lowercase().into())
        .unwrap_or(value)
}

/// Follows an `attribute` such as `owner.names.0`.
fn follow(
    render: &Render,
    item: Value,
    path: &Option<Value>,
    default: &Option<Value>,
) -> Result<Value> {
    let step = |owner: Value, key: Value| {
        let found = render.item(&owner, &key)?;
        Ok(default.given().filter(|_| found.is_undefined()).cloned().unwrap_or(found))
    };
    let key = |part: &str| part.parse::<u32>().map_or_else(|_| part.into(), Value::from);
    match path.given() {
        None => Ok(item),
        Some(Value::Str(path)) => path.split('.').map(key).try_fold(item, step),
        Some(index) => step(item, index.clone()),
    }
}

fn sort(render: &Render, items: &Value, args: Args) -> Result<Value> {
    let [reverse, keeps_case, attribute] = args.take(["reverse", "case_sensitive", "attribute"])?;
    let paths = match &attribute {
        Some(Value::Str(paths)) => paths.split(',').map(|path| Some(path.into())).collect(),
        _ => vec![attribute],
    };
    let key = |item: &Value| {
        let part = |path| Ok(fold_case(follow(render, item.clone(), path, &None)?, &keeps_case));
        paths.iter().map(part).collect()
    };
    Ok(sort_by_key(&items.iterate()?, reverse.flag(), key)?.into())
}

fn group_by(render: &Render, items: &Value, args: Args) -> Result<Value> {
    let [attribute, default, keeps_case] = args.take(["attribute", "default", "case_sensitive"])?;
    let label = |item: &Value| follow(render, item.clone(), &attribute, &default);
    let key = |item: &Value| Ok(fold_case(label(item)?, &keeps_case));
    let sorted = sort_by_key(&items.iterate()?, false, key)?;
    let group =
        |members: &[Value]| Ok(Value::tuple([label(&members[0])?, members.to_vec().into()]));
    sorted.chunk_by(|one, next| key(one) == key(next)).map(group).collect()
}

/// Like Jinja, takes anything false for an empty list.
fn items_if_any(items: &Value) -> Result<Vec<Value>> {
    if items.truth()? { items.iterate() } else { Ok(Vec::new()) }
}

fn shift(args: &mut Args) -> Option<Value> {
    (!args.positional.is_empty()).then(|| args.positional.remove(0))
}

fn map(render: &Render, items: &Value, mut args: Args) -> Result<Value> {
    let items = items_if_any(items)?.into_iter();
    let mapped: Result<Vec<Value>> = match shift(&mut args) {
        Some(name) => {
            let (name, filter) = (name.str()?, super::filter(name.str()?));
            items.map(|item| super::apply(render, name, filter, &item, args.clone())).collect()
        }
        None => {
            let [attribute, default] = args.take(["attribute", "default"])?;
            attribute.required()?;
            items.map(|item| follow(render, item, &attribute, &default)).collect()
        }
    };
    Ok(View::Generator.of(mapped?))
}

fn select(
    render: &Render,
    items: &Value,
    mut args: Args,
    has_path: bool,
    wanted: bool,
) -> Result<Value> {
    let path = if has_path { Some(shift(&mut args).required()?.clone()) } else { None };
    let name = shift(&mut args);
    let test = name.as_ref().map(Value::str).transpose()?.map(|name| (name, super::test(name)));
    let mut chosen = Vec::new();
    for item in items_if_any(items)? {
        let subject = follow(render, item.clone(), &path, &None)?;
        let holds = match test {
            Some((name, test)) => super::apply_test(render, name, test, &subject, args.clone())?,
            None => subject.truth()?,
        };
        chosen.extend((holds == wanted).then_some(item));
    }
    Ok(View::Generator.of(chosen))
}
