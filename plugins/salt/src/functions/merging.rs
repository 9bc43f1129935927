//! `defaults.*`, and the merging of `slsutil.*`.

use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::Result;

use super::{Entry, formats, is_set, required, text_or};
use crate::data::{detached, mapping, merge_into, update};
use crate::render::Scope;

pub const ALL: &[Entry] = &[
    ("defaults.deepcopy", |_, name, arguments| {
        let [source] = arguments.bind(name, ["source"])?;
        required(name, "source", source)?.deep_copy()
    }),
    ("defaults.get", defaults_get),
    ("defaults.merge", |_, name, arguments| {
        let [target, source, merges_lists, in_place, _] =
            arguments.bind(name, ["dest", "src", "merge_lists", "in_place", "convert_none"])?;
        let target = writable(name, target, in_place)?;
        update(&target, &or_empty(source, "`src`")?, is_set(&merges_lists))?;
        Ok(target.into())
    }),
    ("defaults.update", |_, name, arguments| {
        let [nodes, defaults, merges_lists, in_place, _] = arguments
            .bind(name, ["dest", "defaults", "merge_lists", "in_place", "convert_none"])?;
        let (nodes, defaults) =
            (writable(name, nodes, in_place)?, or_empty(defaults, "`defaults`")?);
        for (key, own) in nodes.entries() {
            let node = detached(&defaults)?;
            update(
                &node,
                &or_empty(Some(own), "each entry of `dest`")?,
                merges_lists.as_ref().is_none_or(Value::is_true),
            )?;
            nodes.insert(key, node);
        }
        Ok(nodes.into())
    }),
    ("slsutil.merge", |_, name, arguments| {
        let [first, second, strategy, _, merges_lists] =
            arguments.bind(name, ["obj_a", "obj_b", "strategy", "renderer", "merge_lists"])?;
        merge_all(
            [required(name, "obj_a", first)?, required(name, "obj_b", second)?].into(),
            strategy,
            &merges_lists,
        )
    }),
    ("slsutil.merge_all", |_, name, arguments| {
        let [all, strategy, _, merges_lists] =
            arguments.bind(name, ["lst", "strategy", "renderer", "merge_lists"])?;
        merge_all(required(name, "lst", all)?.iterate()?, strategy, &merges_lists)
    }),
    ("slsutil.update", |_, name, arguments| {
        let [target, source, recurses, merges_lists] =
            arguments.bind(name, ["dest", "upd", "recursive_update", "merge_lists"])?;
        let (target, source) = (
            mapping(&required(name, "dest", target)?, "`dest`")?,
            mapping(&required(name, "upd", source)?, "`upd`")?,
        );
        let strategy = if recurses.is_none_or(|it| it.is_true()) { "recurse" } else { "overwrite" };
        merge_into(&target, &source, strategy, is_set(&merges_lists))?;
        Ok(target.into())
    }),
];

fn or_empty(value: Option<Value>, what: &str) -> Result<Dict> {
    value.filter(|it| !it.is_none()).map_or(Ok(Dict::new()), |it| mapping(&it, what))
}

/// `dest` itself, unless `in_place` is false.
fn writable(name: &str, target: Option<Value>, in_place: Option<Value>) -> Result<Dict> {
    match in_place.is_none_or(|it| it.is_true()) {
        true => mapping(&required(name, "dest", target)?, "`dest`"),
        false => detached(&or_empty(target, "`dest`")?),
    }
}

fn merge_all(
    all: Vec<Value>,
    strategy: Option<Value>,
    merges_lists: &Option<Value>,
) -> Result<Value> {
    let (strategy, mut merged) = (text_or(strategy, "smart"), None);
    for layer in all {
        let layer = mapping(&layer.deep_copy()?, "what is merged")?;
        match &merged {
            Some(merged) => merge_into(merged, &layer, &strategy, is_set(merges_lists))?,
            None => merged = Some(layer),
        }
    }
    Ok(merged.unwrap_or_default().into())
}

fn defaults_get(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let [key, default] = arguments.bind(name, ["key", "default"])?;
    let key = required(name, "key", key)?.to_string();
    let (formula, key) = key.split_once(':').unwrap_or((&key, ""));
    let mut all = Value::None;
    for format in ["json", "yaml"] {
        if let Some(file) =
            scope.tree.template(&scope.environment, &format!("{formula}/defaults.{format}"))?
        {
            all = formats::load(format, &file.file, &file.text)?;
        }
    }
    Ok(if key.is_empty() { all } else { all.traverse(key, ":").or(default).unwrap_or("".into()) })
}
