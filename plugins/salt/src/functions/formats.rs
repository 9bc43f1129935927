//! Functions that turn data into text and back: `slsutil.*` and `hashutil.*`.

use saltern_jinja::{Args, Dict, Source as Template, Value, json, yaml};
use saltern_sdk::{Problem, Result};

use super::{Entry, files, is_set, required, text_or};
use crate::data::{Settings, texts};
use crate::render::Scope;

pub const ALL: &[Entry] = &[
    ("hashutil.base64_b64decode", |scope, name, arguments| {
        digest(scope, name, arguments, "base64_decode")
    }),
    ("hashutil.base64_b64encode", |scope, name, arguments| {
        digest(scope, name, arguments, "base64_encode")
    }),
    ("hashutil.base64_decodestring", |scope, name, arguments| {
        digest(scope, name, arguments, "base64_decode")
    }),
    ("hashutil.md5_digest", |scope, name, arguments| digest(scope, name, arguments, "md5")),
    ("hashutil.sha256_digest", |scope, name, arguments| digest(scope, name, arguments, "sha256")),
    ("hashutil.sha512_digest", |scope, name, arguments| digest(scope, name, arguments, "sha512")),
    ("slsutil.banner", banner),
    ("slsutil.boolstr", |_, name, arguments| {
        let [value, yes, no] = arguments.bind(name, ["value", "true", "false"])?;
        Ok(if is_set(&value) { yes.unwrap_or("true".into()) } else { no.unwrap_or("false".into()) })
    }),
    ("slsutil.deserialize", |_, name, arguments| {
        let [format, text] = arguments.bind(name, ["serializer", "stream_or_string"])?;
        load(&text_or(format, ""), name, &required(name, "stream_or_string", text)?.to_string())
    }),
    ("slsutil.renderer", renderer),
    ("slsutil.serialize", |_, name, mut arguments| {
        let options = take_others(&mut arguments, &["serializer", "obj"]);
        let [format, data] = arguments.bind(name, ["serializer", "obj"])?;
        Ok(dump(&text_or(format, ""), &required(name, "obj", data)?, &options)?.into())
    }),
];

/// Python's `**kwargs`.
fn take_others(arguments: &mut Args, own: &[&str]) -> Dict {
    arguments.named.extract_if(.., |(name, _)| !own.contains(&&**name)).collect()
}

fn unsupported(format: &str) -> Problem {
    Problem::new(format!("the serializer `{format}` is not supported")).hint("use `json` or `yaml`")
}

/// Reads a text as one of Salt's serializers does.
pub fn load(format: &str, file: &str, text: &str) -> Result<Value> {
    match format {
        "json" => json::load(file, text),
        "yaml" => yaml::load(file, text),
        other => Err(unsupported(other)),
    }
}

/// Writes data as one of Salt's serializers does, with no last newline.
pub fn dump(format: &str, data: &Value, options: &Dict) -> Result<String> {
    let known: &[&str] = match format {
        "json" => &["indent", "sort_keys", "ensure_ascii", "separators"],
        "yaml" => &[
            "indent",
            "sort_keys",
            "default_flow_style",
            "width",
            "allow_unicode",
            "explicit_start",
        ],
        other => return Err(unsupported(other)),
    };
    if let Some(key) =
        options.keys().iter().map(Value::to_string).find(|it| !known.contains(&&**it))
    {
        return Err(Problem::new(format!(
            "the option `{key}` of the serializer `{format}` is not supported"
        )));
    }
    let size = |key| usize::try_from(options.get(key)?.as_int()?).ok();
    if format == "json" {
        let separators =
            <[String; 2]>::try_from(texts(options.get("separators"))).ok().map(Into::into);
        let style = json::Style {
            indent: size("indent"),
            sort_keys: options.flag("sort_keys"),
            ensure_ascii: options.flag("ensure_ascii"),
            separators,
        };
        return json::dump(data, &style);
    }
    let mut style = yaml::Style { spares_ordered: false, ..yaml::Style::BLOCK };
    style.flow = options.given("default_flow_style").map(|it| it.is_true());
    style.allow_unicode = options.flag("allow_unicode");
    style.sort_keys = options.given("sort_keys").is_none_or(|it| it.is_true());
    (style.indent, style.width) =
        (size("indent").unwrap_or(style.indent), size("width").unwrap_or(style.width));
    let text = yaml::dump(data, style)?;
    let text = text.strip_suffix("\n...\n").or(text.strip_suffix('\n')).unwrap_or(&text);
    Ok([if options.flag("explicit_start") { "---\n" } else { "" }, text].concat())
}

/// The text that a Jinja filter makes of a value.
pub fn through_filter(scope: &Scope, filter: &str, value: Value) -> Result<Value> {
    let template = Template::new(filter, format!("{{{{ value | {filter} }}}}"));
    Ok(scope.render_text(&template, Dict::from_iter([("value", value)]))?.text.into())
}

fn digest(scope: &Scope, name: &str, arguments: Args, filter: &str) -> Result<Value> {
    let [text] = arguments.bind(name, ["instr"])?;
    through_filter(scope, filter, required(name, "instr", text)?)
}

fn renderer(scope: &Scope, name: &str, mut arguments: Args) -> Result<Value> {
    let own = ["path", "string", "default_renderer"];
    let variables = take_others(&mut arguments, &own);
    let [path, text, pipeline] = arguments.bind(name, own)?;
    let template = match (path.filter(Value::is_true), text.filter(Value::is_true)) {
        (None, Some(text)) => Template::new(name, text.to_string()),
        (Some(path), None) => {
            let found = files::text_at(scope, &path.to_string(), variables.get("saltenv"))?;
            found.ok_or_else(|| Problem::new(format!("there is no file `{path}`")))?
        }
        _ => return Err(Problem::new(format!("`{name}` needs either `path` or `string`"))),
    };
    Ok(scope.render(&template, &text_or(pipeline, "jinja|yaml"), &variables)?.value)
}

fn banner(_: &Scope, name: &str, arguments: Args) -> Result<Value> {
    const TITLE: &str = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT";
    const TEXT: &str = "The contents of this file are managed by Salt. Any changes to this file may be overwritten automatically and without warning.";
    let names = [
        "width",
        "commentchar",
        "borderchar",
        "blockstart",
        "blockend",
        "title",
        "text",
        "newline",
    ];
    let [width, mark, border, start, end, title, text, newline] = arguments.bind(name, names)?;
    let width = width.and_then(|it| it.as_int()).map_or(72, |it| it.clamp(0, 1000) as usize);
    let (mark, border) = (text_or(mark, "#"), text_or(border, "#"));
    let (left, right) = (mark.trim_end(), mark.trim());
    let between = width.saturating_sub(left.len() + right.len());
    let room = between
        .checked_sub(2)
        .filter(|it| *it > 0)
        .ok_or_else(|| Problem::new("the banner is too narrow"))?;
    let rule =
        format!("{mark}{}{right}", String::from_iter(border.chars().take(1)).repeat(between));
    let gap = format!("{mark}{}{mark}", " ".repeat(width.saturating_sub(mark.len() * 2)));
    let mut lines = texts(start);
    lines.extend([rule.clone(), gap.clone()]);
    lines.extend(
        wrap(&text_or(title, TITLE), room).iter().map(|it| format!("{left} {it:^room$} {right}")),
    );
    lines.push(gap);
    lines.extend(
        wrap(&text_or(text, TEXT), room).iter().map(|it| format!("{left} {it:room$} {right}")),
    );
    lines.push(rule);
    lines.extend(texts(end).into_iter().chain(is_set(&newline).then(String::new)));
    Ok(lines.join("\n").into())
}

fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < width) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.into()),
        }
    }
    lines
}
