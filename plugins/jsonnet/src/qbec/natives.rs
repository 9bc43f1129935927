//! What qbec adds to Jsonnet: native functions, and imports by pattern.

use regex_lite::Regex;
use saltern_manifests::documents;
use saltern_manifests::selector::parse_requirements;
use saltern_sdk::prelude::*;
use saltern_sdk::serde_json;

use super::{helm, yaml};
use crate::glob::{self, Syntax};
use crate::paths;
use crate::vm::{Dialect, Native};

pub const DIALECT: Dialect = Dialect { natives: NATIVES, generate: glob_import };

const NATIVES: &[Native] = &[
    Native {
        name: "expandHelmTemplate",
        params: &["chart", "values", "options"],
        run: helm::expand,
    },
    Native { name: "parseJson", params: &["json"], run: |_, it| parse_json(text(it, 0)?) },
    Native { name: "parseYaml", params: &["yaml"], run: |_, it| parse_yaml(text(it, 0)?) },
    Native {
        name: "renderYaml",
        params: &["data"],
        run: |_, it| Ok(String::from_iter(it.first().map(yaml::render)).into()),
    },
    Native {
        name: "escapeStringRegex",
        params: &["str"],
        run: |_, it| Ok(escape_regex(text(it, 0)?).into()),
    },
    Native {
        name: "regexMatch",
        params: &["regex", "string"],
        run: |_, it| Ok(compiled(text(it, 0)?)?.is_match(text(it, 1)?).into()),
    },
    Native {
        name: "regexSubst",
        params: &["regex", "src", "repl"],
        run: |_, it| Ok(compiled(text(it, 0)?)?.replace_all(text(it, 1)?, text(it, 2)?).into()),
    },
    Native {
        name: "labelsMatchSelector",
        params: &["labels", "selectorString"],
        run: |_, it| Ok(is_selected(object(it, 0)?, text(it, 1)?)?.into()),
    },
];

pub fn text(arguments: &[Value], index: usize) -> Result<&str> {
    let wrong = || Problem::new(format!("argument {} must be a string", index + 1));
    arguments.get(index).and_then(Value::as_str).ok_or_else(wrong)
}

pub fn object(arguments: &[Value], index: usize) -> Result<&Value> {
    let wrong = || Problem::new(format!("argument {} must be an object", index + 1));
    arguments.get(index).filter(|it| it.is_object()).ok_or_else(wrong)
}

fn parse_json(text: &str) -> Result<Value> {
    let first = serde_json::Deserializer::from_str(text).into_iter().next();
    Ok(first.ok_or_else(|| Problem::new("the text is empty"))??)
}

fn parse_yaml(text: &str) -> Result<Value> {
    let all = documents("", text).map_err(|problem| {
        let line = problem.origin.map_or(0, |it| it.line);
        Problem::new(format!("{}, at line {line} of the text", problem.message))
    })?;
    Ok(all.into_iter().map(|it| it.value).collect())
}

fn is_selected(labels: &Value, selector: &str) -> Result<bool> {
    if labels.as_object().into_iter().flatten().any(|(_, it)| !it.is_string()) {
        return Err(Problem::new("each label must be a string"));
    }
    let requirements = parse_requirements(selector)
        .ok_or_else(|| Problem::new(format!("`{selector:.200}` is not a label selector")))?;
    Ok(requirements.iter().all(|it| it.is_met(labels[&it.key].as_str())))
}

fn escape_regex(text: &str) -> String {
    let escape = |letter| r"\.+*?()|[]{}^$".contains(letter).then_some('\\');
    text.chars().flat_map(|letter| escape(letter).into_iter().chain([letter])).collect()
}

fn compiled(pattern: &str) -> Result<Regex> {
    Regex::new(pattern)
        .map_err(|_| Problem::new(format!("`{pattern:.200}` is not a valid regular expression")))
}

/// An object with a lazy import of each file that fits, under its path from the importing folder.
fn glob_import(source: &Source, folder: &str, import: &str) -> Result<Option<String>> {
    let (verb, pattern) = match import.split_once(':') {
        Some(("glob-import", pattern)) => ("import", pattern),
        Some(("glob-importstr", pattern)) => ("importstr", pattern),
        _ => return Ok(None),
    };
    let found = glob::find(source, &paths::join(folder, pattern), Syntax::Doublestar)?;
    let fields = found.iter().map(|(path, _)| json!(paths::between(folder, path)));
    let fields = String::from_iter(fields.map(|path| format!("{path}: {verb} {path},\n")));
    Ok(Some(format!("{{{fields}}}")))
}
