//! `grains.*`, `pillar.*` and `config.*`.

use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::{Problem, Result};

use super::{Entry, is_set, required, text_or};
use crate::data::{Settings, detached, joined, lookup, mapping, merge_into, one_or_many, update};
use crate::glob;
use crate::render::Scope;

const MASK: &str = "**********";

pub const ALL: &[Entry] = &[
    ("pillar.get", |scope, name, arguments| masking(scope, name, arguments, pillar_get)),
    ("config.get", config_get),
    ("grains.get", grains_get),
    ("grains.fetch", grains_get),
    ("grains.filter_by", |scope, name, arguments| {
        filter_by(&scope.session.grains, name, arguments, "grain")
    }),
    ("grains.has_value", |scope, name, arguments| {
        let [key] = arguments.bind(name, ["key"])?;
        Ok(lookup(&scope.session.grains, &required(name, "key", key)?.to_string(), ":")
            .is_some()
            .into())
    }),
    ("grains.equals", |scope, name, arguments| {
        let [key, value] = arguments.bind(name, ["key", "value"])?;
        let found = lookup(&scope.session.grains, &required(name, "key", key)?.to_string(), ":");
        Ok((text_or(found, "") == required(name, "value", value)?.to_string()).into())
    }),
    ("grains.item", |scope, name, arguments| item(&scope.session.grains, name, arguments)),
    ("grains.items", |scope, name, arguments| {
        arguments.bind(name, []).map(|_| scope.session.grains.copy().into())
    }),
    ("grains.ls", |scope, name, arguments| {
        arguments.bind(name, [])?;
        let mut keys = scope.session.grains.keys();
        keys.sort_by_cached_key(Value::to_string);
        Ok(keys.into())
    }),
    ("pillar.fetch", |scope, name, arguments| masking(scope, name, arguments, pillar_get)),
    ("pillar.filter_by", |scope, name, arguments| {
        filter_by(&scope.pillar()?, name, arguments, "pillar")
    }),
    ("pillar.item", |scope, name, arguments| {
        masking(scope, name, arguments, |scope, name, arguments| {
            item(&scope.pillar()?, name, arguments)
        })
    }),
    ("pillar.items", |scope, name, arguments| masking(scope, name, arguments, pillar_items)),
    ("pillar.data", |scope, name, arguments| masking(scope, name, arguments, pillar_items)),
    ("pillar.raw", |scope, name, arguments| {
        masking(scope, name, arguments, |scope, name, arguments| {
            match arguments.bind(name, ["key"])? {
                [Some(key)] => Ok(scope.pillar()?.get_key(&key).unwrap_or(Dict::new().into())),
                [None] => Ok(scope.pillar()?.into()),
            }
        })
    }),
    ("pillar.ls", |scope, name, arguments| {
        Ok(pillar_items(scope, name, arguments)?.iterate()?.into())
    }),
    ("pillar.keys", |scope, name, arguments| {
        let [key, delimiter] = arguments.bind(name, ["key", "delimiter"])?;
        let key = required(name, "key", key)?.to_string();
        let found = lookup(&scope.pillar()?, &key, &text_or(delimiter, ":"))
            .ok_or_else(|| missing(&key))?;
        Ok(mapping(&found, &format!("the pillar `{key}`"))?.keys().into())
    }),
    ("config.option", config_option),
    ("config.items", |scope, name, arguments| {
        arguments.bind(name, []).map(|_| scope.session.config.copy().into())
    }),
];

fn missing(key: &str) -> Problem {
    Problem::new(format!("the pillar has no key `{key}`"))
}

/// Copies an answer from the pillar. The operator sees its values only with `unmask=True`.
fn masking(
    scope: &Scope,
    name: &str,
    mut arguments: Args,
    answer: fn(&Scope, &str, Args) -> Result<Value>,
) -> Result<Value> {
    let is_masked = arguments.take_named("unmask").map_or(scope.is_operator, |it| !it.is_true());
    if scope.is_operator {
        scope.session.take_settings(&mut arguments)?;
    }
    let value = answer(scope, name, arguments)?.deep_copy()?;
    Ok(if is_masked { masked(value) } else { value })
}

fn masked(value: Value) -> Value {
    match value {
        Value::Dict(all) => {
            Value::Dict(all.entries().into_iter().map(|(key, it)| (key, masked(it))).collect())
        }
        Value::List(all) => all.to_vec().into_iter().map(masked).collect(),
        scalar if scalar.is_true() => MASK.into(),
        empty => empty,
    }
}

fn pillar_get(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let [key, default, merge, merges_lists, delimiter] =
        arguments.bind(name, ["key", "default", "merge", "merge_nested_lists", "delimiter"])?;
    let (key, config) = (required(name, "key", key)?.to_string(), &scope.session.config);
    Ok(match (lookup(&scope.pillar()?, &key, &text_or(delimiter, ":")), default) {
        (Some(Value::Dict(found)), Some(Value::Dict(default))) if is_set(&merge) => {
            let merged = detached(&default)?;
            update(
                &merged,
                &found,
                is_set(
                    &merges_lists.filter(|it| !it.is_none()).or(config.get("pillar_merge_lists")),
                ),
            )?;
            merged.into()
        }
        (Some(Value::List(found)), Some(Value::List(default))) if is_set(&merge) => {
            joined(default.to_vec(), found.to_vec()).into()
        }
        (Some(value), _) | (None, Some(value)) => value,
        (None, None) if config.flag("pillar_raise_on_missing") => return Err(missing(&key)),
        (None, None) => "".into(),
    })
}

fn pillar_items(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    if arguments.positional.is_empty() {
        return arguments.bind(name, []).and_then(|_| Ok(scope.pillar()?.into()));
    }
    item(&scope.pillar()?, name, arguments)
}

fn grains_get(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let [key, default, delimiter, _] =
        arguments.bind(name, ["key", "default", "delimiter", "ordered"])?;
    let found = lookup(
        &scope.session.grains,
        &required(name, "key", key)?.to_string(),
        &text_or(delimiter, ":"),
    );
    Ok(found.or(default).unwrap_or("".into()))
}

fn item(data: &Dict, name: &str, mut arguments: Args) -> Result<Value> {
    let keys = std::mem::take(&mut arguments.positional);
    let [default, delimiter] = arguments.bind(name, ["default", "delimiter"])?;
    let (default, delimiter) = (default.unwrap_or("".into()), text_or(delimiter, ":"));
    let entry = |key: Value| {
        (key.clone(), lookup(data, &key.to_string(), &delimiter).unwrap_or(default.clone()))
    };
    Ok(Value::Dict(keys.into_iter().map(entry).collect()))
}

fn filter_by(data: &Dict, name: &str, arguments: Args, key_name: &str) -> Result<Value> {
    let [table, key, merge, default, base] =
        arguments.bind(name, ["lookup_dict", key_name, "merge", "default", "base"])?;
    let table = mapping(&required(name, "lookup_dict", table)?, "`lookup_dict`")?;
    let key = if key_name == "grain" {
        text_or(key, "os_family")
    } else {
        required(name, key_name, key)?.to_string()
    };
    let entry_for = |own: Value| {
        let (_, entry) = table
            .entries()
            .into_iter()
            .find(|(it, _)| glob::matches(&it.to_string(), &own.to_string()))?;
        Some(entry).filter(|it| !it.is_none())
    };
    let found = one_or_many(lookup(data, &key, ":")).into_iter().find_map(entry_for);
    let mut found =
        found.or_else(|| table.get_key(&default.unwrap_or("default".into()))).unwrap_or_default();
    match base.and_then(|it| table.get_key(&it)) {
        Some(base) if found.is_none() => found = base,
        Some(Value::Dict(base)) => {
            let merged = detached(&base)?;
            update(&merged, &mapping(&found, "an entry that is laid over `base`")?, false)?;
            found = merged.into();
        }
        _ => {}
    }
    if let Some(merge) = merge.filter(Value::is_true) {
        let overlay = detached(&mapping(&merge, "`merge`")?)?;
        if found.is_none() {
            return Ok(merge);
        }
        update(&mapping(&found, "an entry that `merge` is laid over")?, &overlay, false)?;
    }
    Ok(found)
}

/// The config, the grains and the pillar, but for those that are omitted.
fn layers(scope: &Scope, omitted: [&Option<Value>; 3]) -> Result<Vec<Dict>> {
    let all = [scope.session.config.clone(), scope.session.grains.clone(), scope.pillar()?];
    Ok(all.into_iter().zip(omitted).filter(|(_, it)| !is_set(it)).map(|(layer, _)| layer).collect())
}

fn config_get(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let names = [
        "key",
        "default",
        "delimiter",
        "merge",
        "omit_opts",
        "omit_pillar",
        "omit_master",
        "omit_grains",
    ];
    let [key, default, delimiter, merge, no_config, no_pillar, _, no_grains] =
        arguments.bind(name, names)?;
    let (key, delimiter) = (required(name, "key", key)?.to_string(), text_or(delimiter, ":"));
    let mut layers = layers(scope, [&no_config, &no_grains, &no_pillar])?;
    if let Some(strategy) = merge.filter(|it| !it.is_none()) {
        let strategy = if strategy.as_str() == Some("overwrite") { "overwrite" } else { "recurse" };
        let (merged, top) = (Dict::new(), key.split(&delimiter).next().unwrap_or_default());
        for value in layers.iter().rev().filter_map(|it| it.get(top)) {
            merge_into(&merged, &Dict::from_iter([(top, value.deep_copy()?)]), strategy, false)?;
        }
        layers = vec![merged];
    }
    match layers.iter().find_map(|it| lookup(it, &key, &delimiter)) {
        Some(Value::Str(text)) if text.starts_with("sdb://") => {
            Err(Problem::new(format!("`{key}` is an `sdb://` URL, which is not supported")))
        }
        found => Ok(found.or(default).unwrap_or("".into())),
    }
}

fn config_option(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let names = ["value", "default", "omit_opts", "omit_grains", "omit_pillar", "omit_master"];
    let [key, default, no_config, no_grains, no_pillar, _] = arguments.bind(name, names)?;
    let key = required(name, "value", key)?;
    let found =
        layers(scope, [&no_config, &no_grains, &no_pillar])?.iter().find_map(|it| it.get_key(&key));
    Ok(found.or(default.filter(|it| !it.is_none())).unwrap_or("".into()))
}
