//! Values files, and the operator's own values.

use saltern_gotemplate::formats::{YamlStyle, from_json, to_yaml};
use saltern_gotemplate::{Map, Type, Value};
use saltern_sdk::protocol::Origin;
use saltern_sdk::protocol::calls::Download;
use saltern_sdk::protocol::text::decode_text;
use saltern_sdk::{Problem, Result, Source, Value as Json};

use crate::chart::Chart;
use crate::params::{Params, Setting};
use crate::set::{self, Syntax};

/// Before the path of a values file that is inside the chart, wherever that comes from.
const IN_CHART: &str = "chart://";

/// The type of `.Values`, and of the top dot.
pub const TYPE: &Type = &Type { method, ..Type::plain("common.Values") };

fn method(owner: &Value, name: &str, arguments: &[Value]) -> Option<saltern_gotemplate::Result> {
    let map = owner.as_map()?;
    let missing = || "there is no such value".into();
    Some(match (name, arguments) {
        ("AsMap", []) => Ok(map.clone().typed(Type::MAP).into()),
        ("YAML", []) => to_yaml(owner, YamlStyle::Plain).map(|text| (text + "\n").into()),
        ("Table", [Value::Text(path)]) => {
            table(map, &path.lossy()).map(|it| it.typed(map.of).into()).ok_or_else(missing)
        }
        ("PathValue", [Value::Text(path)]) => {
            at(map, &path.lossy()).filter(|it| it.as_map().is_none()).ok_or_else(missing)
        }
        _ => return None,
    })
}

/// The value at a path with dots.
pub fn at(map: &Map, path: &str) -> Option<Value> {
    path.split('.')
        .try_fold(Value::from(map.clone()), |value, key| value.as_map()?.get(key.as_bytes()))
}

pub fn table(map: &Map, path: &str) -> Option<Map> {
    at(map, path)?.as_map().cloned()
}

fn documents(file: &str, bytes: &[u8]) -> Result<Vec<saltern_manifests::Document>> {
    let mut text = decode_text(file, bytes.into())?;
    text.extend((!text.ends_with('\n')).then_some('\n'));
    saltern_manifests::documents(file, &text).map_err(|mut problem| {
        // With a column, the line would be printed, and it may hold a password.
        problem.origin.iter_mut().for_each(|origin| origin.column = 0);
        problem
    })
}

pub fn first_document(file: &str, bytes: &[u8]) -> Result<Json> {
    Ok(documents(file, bytes)?.into_iter().next().map(|it| it.value).unwrap_or_default())
}

/// Each document of a file goes over those before it.
pub fn parse(file: &str, bytes: &[u8]) -> Result<Map> {
    let all = Map::default();
    for document in documents(file, bytes)? {
        let Value::Map(map) = from_json(&document.value) else {
            return Err(Problem::new("values must be a mapping")
                .at(Origin::new(file, document.line as usize)));
        };
        overlay(&all, &map);
    }
    Ok(all)
}

pub fn overlay(lower: &Map, upper: &Map) {
    for (key, value) in upper.pairs() {
        match (lower.get(&key), value) {
            (Some(Value::Map(lower)), Value::Map(upper)) => overlay(&lower, &upper),
            (_, value) => lower.insert(key, value),
        }
    }
}

/// The operator's values, from all that can give them.
pub fn given(source: &Source, params: &Params, chart: Option<&Chart>) -> Result<Map> {
    let all = Map::default();
    for file in &params.value_files {
        let is_url = file.starts_with("https://") || file.starts_with("http://");
        let name = if is_url { crate::repository::public(file) } else { file.clone() };
        let read = |path: &str| source.read(path)?.map(|it| parse(&name, &it)).transpose();
        let values = match file.strip_prefix(IN_CHART).zip(chart) {
            Some((path, chart)) => in_chart(chart, path)?,
            None if is_url => {
                read(&source.fetch(&Download::File { url: file.clone(), sha256: None })?)?
            }
            None => read(file)?,
        };
        match values {
            Some(values) => overlay(&all, &values),
            None if params.skip_missing_values => {}
            None => return Err(Problem::new(format!("there is no values file `{name}`"))),
        }
    }
    for (at, text) in params.value_texts.iter().enumerate() {
        let map = parse("", text.as_bytes()).map_err(|problem| {
            let line = problem.origin.as_ref().map_or(1, |it| it.line);
            Problem::new(format!(
                "in line {line} of values document {}: {}",
                at + 1,
                problem.message
            ))
        })?;
        overlay(&all, &map);
    }
    overlay(&all, &params.values.iter().map(|(key, value)| (key, from_json(value))).collect());
    for (syntax, flag, settings) in [
        (Syntax::Json, "set-json", &params.set_json),
        (Syntax::Typed, "set", &params.set),
        (Syntax::Text, "set-string", &params.set_string),
    ] {
        for setting in settings {
            set::apply(&all, setting, syntax)
                .map_err(|why| Problem::new(format!("bad `--{flag}`: {why}")))?;
        }
    }
    for setting in &params.settings {
        assign(&all, setting).map_err(|why| {
            // What follows a comma is read as another key, which the reason would quote.
            let why = if setting.is_sensitive { UNREADABLE_SECRET } else { &why };
            Problem::new(format!("cannot set `{}`: {why}", setting.name))
        })?;
    }
    Ok(all)
}

fn in_chart(chart: &Chart, path: &str) -> Result<Option<Map>> {
    if path == "values.yaml" {
        // A copy, as maps are shared and later values go into it.
        return crate::coalesce::copy(&chart.defaults).map(Some);
    }
    let file = chart.files.iter().find(|(name, _)| name == path);
    file.map(|(_, text)| parse(path, text)).transpose()
}

const UNREADABLE_SECRET: &str =
    "its sensitive value does not fit; a comma inside a value needs a `\\` before it";

fn assign(all: &Map, Setting { name, value, form, .. }: &Setting) -> Result<(), String> {
    match form.as_str() {
        "auto" => set::apply(all, &format!("{name}={value}"), Syntax::Typed),
        "string" => set::apply(all, &format!("{name}={value}"), Syntax::Text),
        "literal" => {
            let read = first_document("", format!("value: {value}").as_bytes());
            all.insert(name, from_json(&read.map_err(|it| it.message)?["value"]));
            Ok(())
        }
        _ => Err(format!("its type is `{form}`, and not `auto`, `string` or `literal`")),
    }
}
