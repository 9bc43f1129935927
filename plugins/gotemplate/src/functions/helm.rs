//! Helm's own functions, and Sprig's for JSON.

use serde_json::Value as Json;

use super::{Call, Function, exactly};
use crate::formats::{self, JsonStyle, YamlStyle};
use crate::{Error, Map, Result, Type, Value};

pub const FUNCTIONS: &[Function] = &[
    exactly(2, "include", |c| {
        let (name, data) = (c.text(0)?, c.any(1));
        c.engine.include(name, data)
    }),
    exactly(2, "tpl", |c| {
        let (text, data) = (c.text(0)?, c.any(1));
        c.engine.tpl(text, data)
    }),
    exactly(2, "required", |c| {
        let (message, value) = (c.str(0)?, c.any(1));
        let is_missing = value.is_nil() || value.as_text().is_some_and(|it| it.is_empty());
        if is_missing { Err(Error::complete(message)) } else { Ok(value.clone()) }
    }),
    exactly(1, "fail", |c| Err(Error::complete(c.str(0)?))),
    exactly(4, "lookup", |c| {
        let words = [c.str(0)?, c.str(1)?, c.str(2)?, c.str(3)?];
        let found = c.engine.world.lookup.map(|lookup| lookup(words.each_ref().map(|it| &**it)));
        Ok(found.transpose()?.unwrap_or_default().into())
    }),
    // As in Helm without `--enable-dns`.
    exactly(1, "getHostByName", |_| Ok("".into())),
    exactly(1, "toYaml", |c| Ok(formats::to_yaml(c.any(0), YamlStyle::Plain)?.into())),
    exactly(1, "mustToYaml", |c| Ok(formats::to_yaml(c.any(0), YamlStyle::Plain)?.into())),
    exactly(1, "toYamlPretty", |c| Ok(formats::to_yaml(c.any(0), YamlStyle::Pretty)?.into())),
    exactly(1, "toJson", |c| to_json(c, JsonStyle::Compact)),
    exactly(1, "mustToJson", |c| to_json(c, JsonStyle::Compact)),
    exactly(1, "toRawJson", |c| to_json(c, JsonStyle::Raw)),
    exactly(1, "mustToRawJson", |c| to_json(c, JsonStyle::Raw)),
    exactly(1, "toPrettyJson", |c| to_json(c, JsonStyle::Pretty)),
    exactly(1, "mustToPrettyJson", |c| to_json(c, JsonStyle::Pretty)),
    exactly(1, "toToml", |c| Ok(formats::to_toml(c.any(0))?.into())),
    exactly(1, "mustToToml", |c| Ok(formats::to_toml(c.any(0))?.into())),
    exactly(1, "fromYaml", |c| Ok(expect(Type::MAP, yaml(&c.str(0)?), FROM_YAML))),
    exactly(1, "fromYamlArray", |c| Ok(expect(Type::LIST, yaml(&c.str(0)?), FROM_YAML))),
    exactly(1, "fromJson", |c| Ok(expect(Type::MAP, json(&c.str(0)?), ""))),
    exactly(1, "fromJsonArray", |c| Ok(expect(Type::LIST, json(&c.str(0)?), ""))),
    exactly(1, "mustFromJson", |c| Ok(formats::from_json(&json(&c.str(0)?)?))),
    exactly(1, "fromToml", |c| {
        Ok(formats::from_toml(&c.str(0)?)
            .map_or_else(|it| failure(Type::MAP, it.to_string()), Value::Map))
    }),
];

const FROM_YAML: &str = "error unmarshaling JSON: while decoding JSON: ";

fn to_json(c: &Call, style: JsonStyle) -> Result {
    Ok(formats::to_json(c.any(0), style)?.into())
}

fn json(text: &str) -> Result<Json> {
    serde_json::from_str(text).map_err(|error| match error.is_eof() {
        true => "unexpected end of JSON input".into(),
        false => error.to_string().into(),
    })
}

/// The first document.
fn yaml(text: &str) -> Result<Json> {
    let documents = saltern_manifests::documents("", text)
        .map_err(|problem| format!("error converting YAML to JSON: yaml: {problem}"))?;
    let is_last = documents.len() == 1;
    let mut value = documents.into_iter().next().map(|it| it.value).unwrap_or_default();
    // Go gives a `|` block no final line break if the text has none, as after `toYaml`.
    let last_line = text.rsplit('\n').next().unwrap_or_default().trim_start();
    if let Some(Json::String(last)) =
        last_scalar(&mut value).filter(|_| is_last && !last_line.is_empty())
        && last.strip_suffix('\n').is_some_and(|it| it.ends_with(last_line))
    {
        last.pop();
    }
    Ok(value)
}

fn last_scalar(value: &mut Json) -> Option<&mut Json> {
    match value {
        Json::Array(items) => last_scalar(items.last_mut()?),
        Json::Object(members) => last_scalar(members.values_mut().next_back()?),
        scalar => Some(scalar),
    }
}

/// What could not be read is not an error, but a map or list that holds one.
fn failure(wanted: &Type, message: String) -> Value {
    if wanted.name == Type::MAP.name {
        Map::from_iter([("Error", message)]).into()
    } else {
        vec![Value::from(message)].into()
    }
}

fn expect(wanted: &Type, read: Result<Json>, context: &str) -> Value {
    let (json, wants_map) = match read {
        Ok(json) => (json, wanted.name == Type::MAP.name),
        Err(error) => return failure(wanted, error.to_string()),
    };
    let found = match json {
        Json::Null if wants_map => return Map::default().into(),
        Json::Null => return Vec::<Value>::new().into(),
        Json::Object(_) if !wants_map => "object",
        Json::Array(_) if wants_map => "array",
        Json::Bool(_) => "bool",
        Json::Number(_) => "number",
        Json::String(_) => "string",
        _ => return formats::from_json(&json),
    };
    let name = wanted.name;
    failure(wanted, format!("{context}json: cannot unmarshal {found} into Go value of type {name}"))
}
