//! The methods of `str`.

use super::Table;
use crate::args::Given;
use crate::value::print::is_printable;
use crate::{Args, Problem, Result, Value, format, limits};

pub(super) const METHODS: Table<str> = &[
    ("split", |text, args| split(text, args, false)),
    ("format", |text, args| Ok(format::braces(text, &args)?.into())),
    ("strip", |text, args| strip(text, args, true, true)),
    ("lstrip", |text, args| strip(text, args, true, false)),
    ("rstrip", |text, args| strip(text, args, false, true)),
    ("startswith", |text, args| has_affix(text, args, |text, it| text.starts_with(it))),
    ("endswith", |text, args| has_affix(text, args, |text, it| text.ends_with(it))),
    ("replace", |text, args| {
        let [old, new, count] = args.take(["old", "new", "count"])?;
        replace(text, old.str()?, new.str()?, count.int_or(-1)?)
    }),
    ("join", |separator, args| {
        let items = args.one("iterable")?.iterate()?;
        join(&items.iter().map(Value::str).collect::<Result<Vec<_>>>()?, separator)
    }),
    ("lower", |text, args| plain(args, text.to_lowercase())),
    ("upper", |text, args| plain(args, text.to_uppercase())),
    ("casefold", |text, args| plain(args, text.to_uppercase().to_lowercase())),
    ("capitalize", |text, args| plain(args, capitalize_after(text, |_| false))),
    ("title", |text, args| plain(args, title(text))),
    ("swapcase", |text, args| {
        let swap = |it: char| match it.is_uppercase() {
            true => it.to_lowercase().to_string(),
            false => it.to_uppercase().to_string(),
        };
        plain(args, text.chars().map(swap).collect::<String>())
    }),
    ("rsplit", |text, args| split(text, args, true)),
    ("splitlines", |text, args| {
        let [keep_ends] = args.take(["keepends"])?;
        limits::spend(text.len() / 16)?;
        Ok(lines(text, keep_ends.flag()).into_iter().collect())
    }),
    ("partition", |text, args| {
        let separator = args.one("sep")?;
        let separator = not_empty(separator.str()?)?;
        let parts = text.split_once(separator).map_or([text, "", ""], |(a, b)| [a, separator, b]);
        Ok(Value::tuple(parts.map(Value::from)))
    }),
    ("rpartition", |text, args| {
        let separator = args.one("sep")?;
        let separator = not_empty(separator.str()?)?;
        let parts = text.rsplit_once(separator).map_or(["", "", text], |(a, b)| [a, separator, b]);
        Ok(Value::tuple(parts.map(Value::from)))
    }),
    ("removeprefix", |text, args| {
        Ok(text.strip_prefix(args.one("prefix")?.str()?).unwrap_or(text).into())
    }),
    ("removesuffix", |text, args| {
        Ok(text.strip_suffix(args.one("suffix")?.str()?).unwrap_or(text).into())
    }),
    ("find", |text, args| Ok(find(text, args, false)?.unwrap_or(Value::Int(-1)))),
    ("rfind", |text, args| Ok(find(text, args, true)?.unwrap_or(Value::Int(-1)))),
    ("index", |text, args| find(text, args, false)?.ok_or_else(not_found)),
    ("rindex", |text, args| find(text, args, true)?.ok_or_else(not_found)),
    ("count", |text, args| {
        let (wanted, _, part) = within(text, args)?;
        Ok(part.matches(wanted.str()?).count().into())
    }),
    ("ljust", |text, args| justify(text, args, |_, _| 0)),
    ("rjust", |text, args| justify(text, args, |missing, _| missing)),
    ("center", center),
    ("zfill", |text, args| {
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
        let width = Some(args.one("width")?).size_or(0)?;
        limits::spend_text(width)?;
        Ok([sign, &"0".repeat(width.saturating_sub(text.chars().count())), digits].concat().into())
    }),
    ("expandtabs", expand_tabs),
    ("format_map", |text, args| {
        let entries = args.one("mapping")?.dict()?.entries().into_iter();
        let named = entries.map(|(key, value)| Ok((key.text()?, value))).collect::<Result<_>>()?;
        Ok(format::braces(text, &Args { positional: Vec::new(), named })?.into())
    }),
    ("encode", recode),
    ("decode", recode),
    ("isdigit", |text, args| each(text, args, |it| it.is_numeric() && !('¼'..='¾').contains(&it))),
    ("isdecimal", |text, args| {
        each(text, args, |it| it.is_numeric() && !('²'..='¾').contains(&it))
    }),
    ("isnumeric", |text, args| each(text, args, char::is_numeric)),
    ("isalpha", |text, args| each(text, args, char::is_alphabetic)),
    ("isalnum", |text, args| each(text, args, char::is_alphanumeric)),
    ("isspace", |text, args| each(text, args, is_space)),
    ("isascii", |text, args| plain(args, text.is_ascii())),
    ("isprintable", |text, args| plain(args, text.chars().all(is_printable))),
    ("islower", |text, args| plain(args, is_lower(text))),
    ("isupper", |text, args| plain(args, is_upper(text))),
    ("istitle", |text, args| plain(args, text.contains(is_cased) && title(text) == text)),
    ("isidentifier", |text, args| {
        let is_word = |it: char| it.is_alphanumeric() || it == '_';
        each(if text.starts_with(char::is_numeric) { "" } else { text }, args, is_word)
    }),
];

fn plain(args: Args, result: impl Into<Value>) -> Result<Value> {
    args.none().map(|()| result.into())
}

fn each(text: &str, args: Args, holds: fn(char) -> bool) -> Result<Value> {
    plain(args, !text.is_empty() && text.chars().all(holds))
}

fn not_found() -> Problem {
    Problem::new("the text is not there")
}

fn not_empty(separator: &str) -> Result<&str> {
    if separator.is_empty() { fail!("the separator is empty") } else { Ok(separator) }
}

pub(crate) fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1c'..='\x1f').contains(&character)
}

fn is_cased(character: char) -> bool {
    character.is_lowercase() || character.is_uppercase()
}

pub(crate) fn is_lower(text: &str) -> bool {
    text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)
}

pub(crate) fn is_upper(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

fn title(text: &str) -> String {
    capitalize_after(text, |it| !is_cased(it))
}

/// Lower case, but for the first letter and each that follows the end of a word.
pub(crate) fn capitalize_after(text: &str, ends_word: fn(char) -> bool) -> String {
    let (mut changed, mut starts_word) = (String::with_capacity(text.len()), true);
    for character in text.chars() {
        match starts_word {
            true => changed.extend(character.to_uppercase()),
            false => changed.extend(character.to_lowercase()),
        }
        starts_word = ends_word(character);
    }
    changed
}

pub(crate) fn join(parts: &[impl std::borrow::Borrow<str>], separator: &str) -> Result<Value> {
    let sizes = parts.iter().map(|part| part.borrow().len() + separator.len());
    limits::spend_text(sizes.fold(0, usize::saturating_add))?;
    Ok(parts.join(separator).into())
}

pub(crate) fn replace(text: &str, old: &str, new: &str, count: i64) -> Result<Value> {
    let count = text.matches(old).take(count.try_into().unwrap_or(usize::MAX)).count();
    limits::spend_text(count.saturating_mul(new.len()).saturating_add(text.len()))?;
    limits::spend(count / 4)?;
    Ok(text.replacen(old, new, count).into())
}

pub(crate) fn lines(mut text: &str, keep_ends: bool) -> Vec<&str> {
    let is_break =
        |it| matches!(it, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut lines = Vec::new();
    while let Some((at, ending)) = text.match_indices(is_break).next() {
        let end = at + if text[at..].starts_with("\r\n") { 2 } else { ending.len() };
        lines.push(&text[..if keep_ends { end } else { at }]);
        text = &text[end..];
    }
    lines.extend(Some(text).filter(|last| !last.is_empty()));
    lines
}

fn split(text: &str, args: Args, from_end: bool) -> Result<Value> {
    let [separator, most] = args.take(["sep", "maxsplit"])?;
    let most = usize::try_from(most.int_or(-1)?).unwrap_or(usize::MAX);
    let separator = separator.given().map(|it| not_empty(it.str()?)).transpose()?;
    let (mut parts, mut rest) = (Vec::new(), text);
    loop {
        rest = match (separator, from_end) {
            (None, false) => rest.trim_start_matches(is_space),
            (None, true) => rest.trim_end_matches(is_space),
            _ => rest,
        };
        let halves = match (separator, from_end) {
            (Some(separator), false) => rest.split_once(separator),
            (Some(separator), true) => rest.rsplit_once(separator),
            (None, false) => rest.split_once(is_space),
            (None, true) => rest.rsplit_once(is_space),
        };
        let Some((left, right)) = halves.filter(|_| parts.len() < most) else { break };
        limits::allow_items(parts.len()).and(limits::spend(1))?;
        parts.push(if from_end { right } else { left });
        rest = if from_end { left } else { right };
    }
    parts.extend(Some(rest).filter(|last| separator.is_some() || !last.is_empty()));
    if from_end {
        parts.reverse();
    }
    Ok(parts.into_iter().collect())
}

pub(crate) fn strip(text: &str, args: Args, start: bool, end: bool) -> Result<Value> {
    let [unwanted] = args.take(["chars"])?;
    let unwanted = unwanted.given().map(Value::str).transpose()?;
    let goes = |it| unwanted.map_or_else(|| is_space(it), |unwanted| unwanted.contains(it));
    let text = if start { text.trim_start_matches(goes) } else { text };
    Ok(if end { text.trim_end_matches(goes) } else { text }.into())
}

/// The first argument, and the part of the text that the others mark, with where that starts.
fn within(text: &str, args: Args) -> Result<(Value, usize, &str)> {
    let [wanted, start, end] = args.take(["sub", "start", "end"])?;
    let place = |index: i64| {
        let from_start = if index < 0 { index + text.chars().count() as i64 } else { index };
        let found = text.char_indices().nth(from_start.max(0).try_into().unwrap_or(usize::MAX));
        found.map_or(text.len(), |(at, _)| at)
    };
    let start = place(start.int_or(0)?);
    let end = end.given().map(Value::int).transpose()?.map_or(text.len(), place);
    Ok((wanted.required()?.clone(), start, text.get(start..end).unwrap_or_default()))
}

fn find(text: &str, args: Args, from_end: bool) -> Result<Option<Value>> {
    let (wanted, start, part) = within(text, args)?;
    let found = if from_end { part.rfind(wanted.str()?) } else { part.find(wanted.str()?) };
    Ok(found.map(|at| text[..start + at].chars().count().into()))
}

fn has_affix(text: &str, args: Args, has: fn(&str, &str) -> bool) -> Result<Value> {
    let (wanted, _, part) = within(text, args)?;
    let choices =
        if let Value::Tuple(items) = &wanted { items } else { std::slice::from_ref(&wanted) };
    choices.iter().try_fold(false, |found, it| Ok(found || has(part, it.str()?))).map(Value::Bool)
}

pub(crate) fn center(text: &str, args: Args) -> Result<Value> {
    justify(text, args, |missing, width| missing / 2 + (missing & width & 1))
}

fn justify(text: &str, args: Args, on_the_left: fn(usize, usize) -> usize) -> Result<Value> {
    let [width, fill] = args.take(["width", "fillchar"])?;
    let (width, fill) = (width.size_or(80)?, fill.str_or(" ")?);
    if fill.chars().count() != 1 {
        fail!("the filling must be one character");
    }
    limits::spend_text(width)?;
    let missing = width.saturating_sub(text.chars().count());
    let left = on_the_left(missing, width);
    Ok([&fill.repeat(left), text, &fill.repeat(missing - left)].concat().into())
}

fn expand_tabs(text: &str, args: Args) -> Result<Value> {
    let [size] = args.take(["tabsize"])?;
    let (size, mut column, mut expanded) = (size.size_or(8)?, 0_usize, String::new());
    for character in text.chars() {
        if character == '\t' {
            let spaces = size - column.checked_rem(size).unwrap_or(0);
            limits::allow_text(expanded.len().saturating_add(spaces))?;
            expanded.extend(std::iter::repeat_n(' ', spaces));
            column += spaces;
        } else {
            expanded.push(character);
            column = if matches!(character, '\n' | '\r') { 0 } else { column + 1 };
        }
    }
    limits::spend_text(expanded.len()).map(|()| expanded.into())
}

/// Bytes are text here, so UTF-8 changes nothing.
fn recode(text: &str, args: Args) -> Result<Value> {
    let [encoding, _] = args.take(["encoding", "errors"])?;
    match encoding.str_or("utf-8")?.to_lowercase().as_str() {
        "utf-8" | "utf8" | "utf_8" => Ok(text.into()),
        "ascii" if text.is_ascii() => Ok(text.into()),
        other => fail!("the encoding `{other}` is not supported"),
    }
}
