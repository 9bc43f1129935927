//! `.Files`.

use saltern_gotemplate::formats::{YamlStyle, to_yaml};
use saltern_gotemplate::{List, Map, Result, Text, Type, Value, base64_encode, path};

use crate::chart::File;
use crate::glob;

static FILES: Type =
    Type { zero: || Value::Bytes(Text::default()), method, ..Type::plain("engine.files") };

pub fn to_value(files: &[File]) -> Value {
    files
        .iter()
        .map(|(name, data)| (name, Value::Bytes(data.clone())))
        .collect::<Map>()
        .typed(&FILES)
        .into()
}

fn method(owner: &Value, name: &str, arguments: &[Value]) -> Option<Result> {
    let files = owner.as_map()?;
    let contents =
        |name: &Text| files.get(name).and_then(|it| it.to_text().ok()).unwrap_or_default();
    let by_base_name = |encode: fn(Text) -> Value| {
        let names = files.pairs().into_iter().map(|(name, _)| name);
        let map: Map =
            names.map(|it| (path::base(&it.lossy()).to_owned(), encode(contents(&it)))).collect();
        to_yaml(&map.into(), YamlStyle::Plain).map(Value::from)
    };
    Some(match (name, arguments) {
        ("Get", [Value::Text(name)]) => Ok(contents(name).into()),
        ("GetBytes", [Value::Text(name)]) => Ok(Value::Bytes(contents(name))),
        ("Lines", [Value::Text(name)]) => {
            let text = contents(name);
            let lines = text.split_inclusive(|byte| *byte == b'\n');
            Ok(List::typed(Type::TEXTS, lines.map(|line| line.strip_suffix(b"\n").unwrap_or(line)))
                .into())
        }
        ("Glob", [Value::Text(pattern)]) => {
            // Helm takes a malformed pattern to match everything.
            let pattern = glob::extended(&pattern.lossy());
            let matches = |(name, _): &(Text, Value)| {
                pattern.as_ref().is_none_or(|it| it.is_match(&name.lossy()))
            };
            Ok(files.pairs().into_iter().filter(matches).collect::<Map>().typed(&FILES).into())
        }
        ("AsConfig", []) => by_base_name(Value::Text),
        ("AsSecrets", []) => by_base_name(|data| base64_encode(&data).into()),
        ("Get" | "GetBytes" | "Lines" | "Glob", _) => Err("it takes one string".into()),
        _ => return None,
    })
}
