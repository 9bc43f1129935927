//! Salt's filters for text, paths and dates.

use std::fmt::Write;
use std::rc::Rc;

use chrono::DateTime;

use super::{Table, plain};
use crate::args::Given;
use crate::methods::text::{capitalize_after, is_space};
use crate::paths::normalize;
use crate::regex::{self, Match, Regex};
use crate::render::Render;
use crate::value::number::{parse_float, truncate};
use crate::{Args, Problem, Result, Value, limits};

pub(super) const FILTERS: Table = &[
    ("regex_replace", |render, it, args| {
        let [regex, template, ignore_case, multiline] =
            args.take(["rgx", "val", "ignorecase", "multiline"])?;
        let regex = pattern(render, regex.str()?, ignore_case.flag(), multiline.flag())?;
        let (replaced, count) = regex.subn(template.str()?, it.str()?, 0)?;
        limits::spend(count.saturating_mul(8)).map(|()| replaced.into())
    }),
    ("regex_search", |render, it, args| Ok(groups(pattern_of(render, args)?.search(it.str()?)?))),
    ("regex_match", |render, it, args| {
        Ok(groups(pattern_of(render, args)?.match_start(it.str()?)?))
    }),
    ("regex_escape", |_, it, args| plain(args, regex::escape(it.str()?))),
    ("quote", |_, it, args| {
        let text = if it.truth()? { it.str()? } else { "" };
        let is_safe = |it: char| it.is_ascii_alphanumeric() || "_@%+=:,./-".contains(it);
        match !text.is_empty() && text.chars().all(is_safe) {
            true => plain(args, text),
            false => plain(args, format!("'{}'", text.replace('\'', r#"'"'"'"#))),
        }
    }),
    ("path_join", |_, it, mut args| {
        args.take_named("use_posixpath");
        let mut path = normalize(it.str()?);
        for part in args.unnamed()? {
            path.extend(["/", &normalize(part.str()?)]);
            limits::allow_text(path.len())?;
        }
        Ok(normalize(&path).into())
    }),
    ("which", |render, it, args| {
        args.none().and_then(|()| render.host.call("cmd.which", vec![it.defined()?.clone()].into()))
    }),
    ("contains_whitespace", |_, it, args| plain(args, it.str()?.contains(is_space))),
    ("is_hex", |_, it, args| {
        let digits = it.str().unwrap_or_default().trim().trim_start_matches(['-', '+']);
        let digits = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).unwrap_or(digits);
        plain(args, !digits.is_empty() && digits.chars().all(|it| it.is_ascii_hexdigit()))
    }),
    ("to_bytes", |_, it, args| plain(args, it.str()?)),
    ("to_snake_case", |_, it, args| plain(args, snake_case(it.str()?))),
    ("to_camelcase", |_, it, args| {
        let [starts_upper] = args.take(["uppercamel"])?;
        let word = |(index, word): (usize, &str)| match index > 0 || starts_upper.flag() {
            true => capitalize_after(word, |_| false),
            false => word.into(),
        };
        Ok(it.str()?.split('_').enumerate().map(word).collect::<String>().into())
    }),
    ("strftime", format_date),
    ("date_format", format_date),
];

pub(super) fn pattern(
    render: &Render,
    text: &str,
    ignore_case: bool,
    multiline: bool,
) -> Result<Rc<Regex>> {
    limits::spend(20)?;
    let flags =
        u32::from(ignore_case) * regex::IGNORECASE + u32::from(multiline) * regex::MULTILINE;
    render.engine.regex(text, flags)
}

fn pattern_of(render: &Render, args: Args) -> Result<Rc<Regex>> {
    let [regex, ignore_case, multiline] = args.take(["rgx", "ignorecase", "multiline"])?;
    pattern(render, regex.str()?, ignore_case.flag(), multiline.flag())
}

/// The groups, or the whole match if there are none.
fn groups(found: Option<Match>) -> Value {
    let Some(found) = found else { return Value::None };
    match found.groups() {
        groups if groups.is_empty() => Value::tuple([found.as_str().into()]),
        groups => Value::Tuple(groups.into_iter().map(Value::from).collect()),
    }
}

fn snake_case(text: &str) -> String {
    let letters: Vec<char> = text.chars().collect();
    let is_lower = |at: usize| letters.get(at).is_some_and(|it| it.is_lowercase());
    let mut snake = String::new();
    for (at, letter) in letters.iter().enumerate() {
        if at > 0 && letter.is_uppercase() && (is_lower(at - 1) || is_lower(at + 1)) {
            snake.push('_');
        }
        snake.extend(letter.to_lowercase());
    }
    snake
}

/// In UTC, since a guest knows no time zone.
fn format_date(render: &Render, date: &Value, args: Args) -> Result<Value> {
    let [format] = args.take(["format"])?;
    let seconds = match date {
        Value::None => render.host.call("system.now", Args::default())?.float()?,
        Value::Str(text) => parse_float(text).ok_or_else(|| date.is_not("seconds since 1970"))?,
        _ => date.float()?,
    };
    let date = DateTime::from_timestamp_micros(truncate((seconds * 1e6).round())?);
    let date = date.ok_or_else(|| Problem::new("the date is too far away"))?.naive_utc();
    // Python's `%f` is in microseconds, and its dates have no zone.
    let translate = |it: &str| it.replace("%f", "%6f").replace("%Z", "").replace("%z", "");
    let format: Vec<String> = format.str_or("%Y-%m-%d")?.split("%%").map(translate).collect();
    let mut text = String::new();
    match write!(text, "{}", date.format(&format.join("%%"))) {
        Ok(()) => Ok(text.into()),
        Err(_) => fail!("the format has an unknown `%`"),
    }
}
