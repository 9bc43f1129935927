//! Functions about the minion itself: `test.*`, `log.*`, `match.*` and a few more.

use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::{Level, Problem, Result, machine};

use super::{Entry, formats, is_set, required, text_or};
use crate::data::{Settings, mapping, texts};
use crate::glob;
use crate::grains::SALT_VERSION;
use crate::render::Scope;

pub const ALL: &[Entry] = &[
    ("log.debug", |_, name, arguments| log(Level::Debug, name, arguments)),
    ("log.info", |_, name, arguments| log(Level::Info, name, arguments)),
    ("log.warning", |_, name, arguments| log(Level::Warn, name, arguments)),
    ("log.error", |_, name, arguments| log(Level::Warn, name, arguments)),
    ("log.critical", |_, name, arguments| log(Level::Warn, name, arguments)),
    ("test.ping", |_, name, arguments| arguments.bind(name, []).map(|_| true.into())),
    ("test.true", |_, name, arguments| arguments.bind(name, []).map(|_| true.into())),
    ("test.false", |_, name, arguments| arguments.bind(name, []).map(|_| false.into())),
    ("test.echo", |_, name, arguments| {
        let [text] = arguments.bind(name, ["text"])?;
        required(name, "text", text)
    }),
    ("test.arg", |_, _, Args { positional, named }| {
        Ok(Dict::from_iter([
            ("args", Value::from(positional)),
            ("kwargs", Dict::from_iter(named).into()),
        ])
        .into())
    }),
    ("test.sleep", |scope, name, arguments| {
        let [length] = arguments.bind(name, ["length"])?;
        let length = crate::agenda::milliseconds("length", &required(name, "length", length)?)?;
        super::ask(scope, "cmd.run", &format!("sleep {}.{:03}", length / 1000, length % 1000))
            .map(|_| true.into())
    }),
    ("test.exception", |_, name, arguments| {
        let [message] = arguments.bind(name, ["message"])?;
        Err(Problem::new(text_or(message, "Test Exception")))
    }),
    ("test.raise_exception", |_, _, arguments| {
        Err(Problem::new(texts(Some(arguments.positional.into())).join(": ")))
    }),
    ("test.version", |_, name, arguments| {
        arguments.bind(name, []).map(|_| format!("{}.{}", SALT_VERSION[0], SALT_VERSION[1]).into())
    }),
    ("match.compound", matches),
    ("match.glob", matches),
    ("match.grain", matches),
    ("match.grain_pcre", matches),
    ("match.ipcidr", matches),
    ("match.list", matches),
    ("match.pcre", matches),
    ("match.pillar", matches),
    ("match.pillar_pcre", matches),
    ("match.filter_by", filter_by),
    ("match.ifelse", if_else),
    ("environ.get", |_, name, arguments| {
        let [key, default] = arguments.bind(name, ["key", "default"])?;
        let found = Dict::from_iter(machine::variables()).get_key(&required(name, "key", key)?);
        Ok(found.or(default).unwrap_or("".into()))
    }),
    ("environ.has_value", |_, name, arguments| {
        let [key, wanted] = arguments.bind(name, ["key", "value"])?;
        let found = Dict::from_iter(machine::variables()).get_key(&required(name, "key", key)?);
        Ok(found.is_some_and(|it| wanted.is_none_or(|wanted| wanted == it)).into())
    }),
    ("environ.items", |_, name, arguments| {
        arguments.bind(name, []).map(|_| Dict::from_iter(machine::variables()).into())
    }),
    ("mine.get", |scope, name, _| {
        if scope.session.config.flag("mine_functions") || scope.pillar()?.flag("mine_functions") {
            return Err(Problem::new(format!(
                "`{name}` cannot answer from `mine_functions`: there is no mine"
            )));
        }
        Ok(Dict::new().into())
    }),
    // Files are read from the tree as they are needed, so there is nothing to copy.
    ("saltutil.sync_all", |_, _, _| Ok(Dict::new().into())),
    ("saltutil.refresh_grains", |scope, _, _| {
        scope.await_turn().and(scope.session.reload_grains()).map(|()| true.into())
    }),
    ("saltutil.refresh_pillar", |scope, _, _| {
        scope.await_turn().map(|()| scope.session.forget_pillar()).map(|()| true.into())
    }),
    ("status.time", |scope, name, arguments| {
        let [format] = arguments.bind(name, ["format"])?;
        let format = Value::from(text_or(format, "%A, %d. %B %Y %I:%M%p"));
        formats::through_filter(scope, &format!("strftime({})", format.repr()), Value::None)
    }),
    ("sys.list_functions", |scope, _, arguments| {
        let wanted = texts(Some(arguments.positional.into()));
        let is_wanted = |name: &&str| {
            wanted.is_empty()
                || wanted
                    .iter()
                    .any(|it| glob::matches(it, name) || name.starts_with(&format!("{it}.")))
        };
        Ok(super::names(scope.session).into_iter().filter(is_wanted).collect())
    }),
    ("system.now", |_, name, arguments| {
        arguments.bind(name, []).map(|_| machine::now().as_secs_f64().into())
    }),
];

fn log(level: Level, name: &str, arguments: Args) -> Result<Value> {
    let [message] = arguments.bind(name, ["message"])?;
    saltern_sdk::log(level, required(name, "message", message)?.to_string());
    Ok(true.into())
}

fn is_targeted(
    scope: &Scope,
    matcher: &str,
    target: &Value,
    id: Option<Value>,
    delimiter: &str,
) -> Result<bool> {
    let target = texts(Some(target.clone())).join(if matcher == "list" { "," } else { " " });
    scope.is_targeted(&text_or(id, &scope.session.id()), matcher, &target, delimiter)
}

fn matches(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let matcher = name.trim_start_matches("match.");
    let has_keys = matcher.starts_with("grain") || matcher.starts_with("pillar");
    let [target, second] =
        arguments.bind(name, ["tgt", if has_keys { "delimiter" } else { "minion_id" }])?;
    let (delimiter, id) = if has_keys { (second, None) } else { (None, second) };
    Ok(is_targeted(scope, matcher, &required(name, "tgt", target)?, id, &text_or(delimiter, ":"))?
        .into())
}

fn filter_by(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let [table, matcher, id, merge, merges_lists, default] = arguments
        .bind(name, ["lookup", "tgt_type", "minion_id", "merge", "merge_lists", "default"])?;
    let (table, matcher) =
        (mapping(&required(name, "lookup", table)?, "`lookup`")?, text_or(matcher, "compound"));
    for (target, entry) in table.entries() {
        if !is_targeted(scope, &matcher, &target, id.clone(), ":")? {
            continue;
        }
        match merge.filter(Value::is_true) {
            Some(merge) if entry.is_none() => return Ok(merge),
            Some(merge) => crate::data::update(
                &mapping(&entry, "an entry of `lookup`")?,
                &mapping(&merge.deep_copy()?, "`merge`")?,
                is_set(&merges_lists),
            )?,
            None => {}
        }
        return Ok(entry);
    }
    Ok(table.get(&text_or(default, "default")).unwrap_or_default())
}

/// `filter_by` on pairs of a target or a truth and its value, and then the default.
fn if_else(scope: &Scope, name: &str, Args { positional, named }: Args) -> Result<Value> {
    let (pairs, [default]) = positional.as_chunks::<2>() else {
        return Err(Problem::new(format!("`{name}` needs an odd number of arguments")));
    };
    let table = Dict::new();
    for [target, value] in pairs {
        match target {
            Value::Bool(false) => {}
            Value::Bool(true) => table.insert("*", value.clone()),
            _ => table.insert(target.clone(), value.clone()),
        }
    }
    table.insert("default", default.clone());
    filter_by(scope, name, Args { positional: vec![table.into()], named })
}
