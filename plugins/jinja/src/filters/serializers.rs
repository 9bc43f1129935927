//! Salt's filters to and from YAML and JSON.

use super::{Filter, Table, plain};
use crate::args::Given;
use crate::render::Kind;
use crate::value::sort_by_key;
use crate::{Args, Dict, Problem, Result, Value, json, limits, yaml};

const PRETTY_WIDTH: usize = 80;
const PRETTY: Filter = |_, it, args| plain(args, pretty(&with_sorted_keys(it)?, 0, 0)?);

pub(super) const FILTERS: Table = &[
    ("json", |_, it, args| {
        let [sort_keys, indent] = args.take(["sort_keys", "indent"])?;
        let (sort_keys, indent) = (sort_keys.flag_or(true), spaces(&indent)?);
        unless_undefined(it, || {
            json::dump(it, &json::Style { sort_keys, indent, ..Default::default() })
        })
    }),
    ("tojson", |_, it, args| unless_undefined(it, || json_for_html(it, args))),
    ("yaml", |_, it, args| unless_undefined(it, || to_yaml(it, args, true))),
    ("dict_to_sls_yaml_params", |_, it, args| {
        let entries = it.dict()?.entries().into_iter();
        Ok(to_yaml(&entries.map(|entry| Dict::from_iter([entry])).collect(), args, false)?.into())
    }),
    ("yaml_dquote", |_, it, args| plain(args, yaml::double_quoted(&it.text()?, false))),
    ("yaml_squote", |_, it, args| plain(args, yaml::single_quoted(&it.text()?))),
    ("yaml_encode", |_, it, args| {
        let quoted = || Some(yaml::double_quoted(it.as_str()?, false));
        plain(args, yaml::spelling(it).or_else(quoted).ok_or_else(|| it.is_not("a scalar"))?)
    }),
    // Salt's copy undoes the sharing that aliases make.
    ("load_yaml", |_, it, args| args.none().and_then(|()| load(it, yaml::load)?.deep_copy())),
    ("load_json", |_, it, args| args.none().and_then(|()| load(it, json::load))),
    ("load_text", |_, it, args| match it.as_object() {
        Some(Kind::Module(module)) => plain(args, &module.body.text),
        _ => plain(args, it.clone()),
    }),
    ("python", PRETTY),
    ("pprint", PRETTY),
];

/// Salt lets an undefined value through, so that a `default` may follow.
fn unless_undefined(value: &Value, write: impl FnOnce() -> Result<String>) -> Result<Value> {
    if value.defined().is_err() { Ok(value.clone()) } else { write().map(Value::from) }
}

fn spaces(indent: &Option<Value>) -> Result<Option<usize>> {
    indent.given().map(|_| indent.size_or(0)).transpose()
}

fn json_for_html(value: &Value, args: Args) -> Result<String> {
    let [indent, sort_keys, ensure_ascii, separators] =
        args.take(["indent", "sort_keys", "ensure_ascii", "separators"])?;
    let separators = match separators.given().map(Value::iterate).transpose()?.as_deref() {
        None => None,
        Some([comma, colon]) => Some((comma.str()?.into(), colon.str()?.into())),
        Some(_) => fail!("`separators` must be a pair"),
    };
    let (sort_keys, ensure_ascii) = (sort_keys.flag(), ensure_ascii.flag_or(true));
    let style = json::Style { indent: spaces(&indent)?, sort_keys, ensure_ascii, separators };
    let hide = |text: String, it: char| text.replace(it, &format!("\\u{:04x}", u32::from(it)));
    Ok("<>&'".chars().fold(json::dump(value, &style)?, hide))
}

fn to_yaml(value: &Value, args: Args, flows: bool) -> Result<String> {
    let [flow] = args.take(["flow_style"])?;
    let flow = flow.map_or(Some(flows), |it| (!it.is_none()).then(|| it.is_true()));
    Ok(yaml::dump(value, yaml::Style { flow, ..yaml::Style::FLOW })?.trim().into())
}

fn load(source: &Value, read: fn(&str, &str) -> Result<Value>) -> Result<Value> {
    let read = |text: &str| limits::spend(text.len() / 4).and_then(|()| read("", text));
    match (source, source.as_object()) {
        (_, Some(Kind::Module(module))) => {
            read(&module.body.text).map_err(|it| module.body.locate(it))
        }
        (Value::Undefined(_), _) => Ok(source.clone()),
        _ => read(source.str()?).map_err(|mut problem: Problem| {
            if let Some(origin) = problem.origin.take() {
                problem.message += &format!(", in line {} of the text", origin.line);
            }
            problem
        }),
    }
}

fn with_sorted_keys(value: &Value) -> Result<Value> {
    let _level = limits::descend()?;
    match value {
        Value::List(list) => list.to_vec().iter().map(with_sorted_keys).collect(),
        Value::Dict(dict) => {
            let entries = dict.entries();
            let sorted = sort_by_key(&entries, false, |it| Ok(it.0.clone())).unwrap_or(entries);
            let entries =
                sorted.into_iter().map(|(key, value)| Ok((key, with_sorted_keys(&value)?)));
            entries.collect::<Result<_>>().map(Value::Dict)
        }
        _ => Ok(value.clone()),
    }
}

/// Python's `pprint`, between `column` and the `reserved` columns for what closes it. Unlike
/// that, it leaves long text in one piece.
fn pretty(value: &Value, column: usize, reserved: usize) -> Result<String> {
    let (_level, flat) = (limits::descend()?, value.repr());
    let label = |(key, value): (Value, Value)| (key.repr() + ": ", value);
    let members: Vec<(String, Value)> = match value {
        _ if column + flat.chars().count() + reserved <= PRETTY_WIDTH => Vec::new(),
        Value::Dict(dict) => dict.entries().into_iter().map(label).collect(),
        _ => value.as_items().into_iter().flatten().map(|item| (String::new(), item)).collect(),
    };
    if members.is_empty() {
        return Ok(flat);
    }
    let closing = &flat[flat.len() - if flat.ends_with(",)") { 2 } else { 1 }..];
    let mut text = flat[..1].to_owned();
    for (index, (label, member)) in members.iter().enumerate() {
        let reserved = if index + 1 == members.len() { reserved + closing.len() } else { 1 };
        if index > 0 {
            text.extend([",\n", &" ".repeat(column + 1)]);
        }
        text.extend([&**label, &pretty(member, column + 1 + label.chars().count(), reserved)?]);
        limits::allow_text(text.len())?;
    }
    Ok(text + closing)
}
