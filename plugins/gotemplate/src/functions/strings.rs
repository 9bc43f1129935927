//! Cutting and joining text. Lengths are in bytes, as in Go.

use memchr::memmem;

use super::{Call, Function, at_least, exactly};
use crate::limits::{check_items, check_text};
use crate::{List, Map, Result, Text, Type, Value, printf};

pub const FUNCTIONS: &[Function] = &[
    exactly(0, "hello", |_| Ok("Hello!".into())),
    exactly(1, "toString", |c| Ok(c.any(0).to_text()?.into())),
    exactly(1, "toStrings", |c| Ok(List::typed(Type::TEXTS, texts(c.any(0))?).into())),
    exactly(1, "trim", |c| Ok(trim(c.text(0)?, char::is_whitespace).into())),
    exactly(2, "trimAll", |c| {
        let unwanted = c.str(0)?;
        Ok(trim(c.text(1)?, |letter| unwanted.contains(letter)).into())
    }),
    exactly(2, "trimPrefix", |c| {
        Ok(c.text(1)?.strip_prefix(&**c.text(0)?).unwrap_or(c.text(1)?).into())
    }),
    exactly(2, "trimSuffix", |c| {
        Ok(c.text(1)?.strip_suffix(&**c.text(0)?).unwrap_or(c.text(1)?).into())
    }),
    exactly(2, "contains", |c| Ok(memmem::find(c.text(1)?, c.text(0)?).is_some().into())),
    exactly(2, "hasPrefix", |c| Ok(c.text(1)?.starts_with(c.text(0)?).into())),
    exactly(2, "hasSuffix", |c| Ok(c.text(1)?.ends_with(c.text(0)?).into())),
    exactly(2, "trunc", |c| {
        let (text, size) = (c.text(1)?, c.int(0)?);
        let kept = size.unsigned_abs().min(text.len() as u64) as usize;
        Ok(if size < 0 { &text[text.len() - kept..] } else { &text[..kept] }.into())
    }),
    exactly(3, "substr", substring),
    exactly(2, "abbrev", |c| Ok(abbreviate(c.text(1)?, 0, c.int(0)?).into())),
    exactly(3, "abbrevboth", |c| Ok(abbreviate(c.text(2)?, c.int(0)?, c.int(1)?).into())),
    exactly(2, "repeat", |c| {
        check_text(c.text(1)?.len().saturating_mul(c.count(0)?))?;
        Ok(c.text(1)?.repeat(c.count(0)?).into())
    }),
    // Sprig takes each byte for a character here.
    exactly(1, "nospace", |c| {
        let letters = c.text(0)?.iter().map(|byte| char::from(*byte));
        let kept: String = letters.filter(|it| !it.is_whitespace()).collect();
        Ok(if kept.chars().count() == c.text(0)?.len() { c.any(0).clone() } else { kept.into() })
    }),
    exactly(2, "wrap", |c| wrap(c.text(1)?, c.int(0)?, b"", false)),
    exactly(3, "wrapWith", |c| wrap(c.text(2)?, c.int(0)?, c.text(1)?, true)),
    at_least(0, "quote", |c| words(c, |it| Ok(printf::quote(&it.to_text()?, '"', false).into()))),
    at_least(0, "squote", |c| words(c, |it| printf::printf(b"'%v'", std::slice::from_ref(it)))),
    at_least(0, "cat", |c| words(c, |it| printf::print(std::slice::from_ref(it), false))),
    exactly(2, "indent", |c| indent(c, b"")),
    exactly(2, "nindent", |c| indent(c, b"\n")),
    exactly(3, "replace", |c| Ok(replace(c.text(2)?, c.text(0)?, c.text(1)?)?.into())),
    exactly(3, "plural", |c| Ok(c.text(usize::from(c.int(2)? != 1))?.clone().into())),
    exactly(2, "join", |c| Ok(join(&texts(c.any(1))?, c.text(0)?)?.into())),
    exactly(2, "splitList", |c| {
        Ok(List::typed(Type::TEXTS, split(c.text(1)?, c.text(0)?, -1)?).into())
    }),
    exactly(2, "split", |c| Ok(numbered(split(c.text(1)?, c.text(0)?, -1)?))),
    exactly(3, "splitn", |c| Ok(numbered(split(c.text(2)?, c.text(0)?, c.int(1)?)?))),
    exactly(1, "sortAlpha", |c| {
        let mut sorted =
            if c.any(0).is_nil() { vec![c.any(0).to_text()?] } else { texts(c.any(0))? };
        sorted.sort();
        Ok(List::typed(Type::TEXTS, sorted).into())
    }),
];

pub const SYNONYMS: &[(&str, &str)] = &[("trimall", "trimAll")];

fn trim(text: &[u8], is_unwanted: impl Fn(char) -> bool + Copy) -> &[u8] {
    let first = text.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let text = &text[first.len() - first.trim_start_matches(is_unwanted).len()..];
    let last =
        text.utf8_chunks().last().filter(|it| it.invalid().is_empty()).map_or("", |it| it.valid());
    &text[..text.len() - (last.len() - last.trim_end_matches(is_unwanted).len())]
}

fn substring(c: &mut Call) -> Result {
    let (start, end, text) = (c.int(0)?, c.int(1)?, c.text(2)?);
    let length = text.len() as i64;
    let end = if start >= 0 && !(0..=length).contains(&end) { length } else { end };
    let bounds = usize::try_from(start.max(0)).ok().zip(usize::try_from(end).ok());
    Ok(bounds
        .and_then(|(start, end)| text.get(start..end))
        .ok_or("the bounds are out of range")?
        .into())
}

fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    if width < 4 || offset > 0 && width < 7 || text.len() as i64 <= width {
        return text.into();
    }
    let kept = width as usize - 3;
    let offset = offset.clamp(0, (text.len() - kept) as i64) as usize;
    if offset <= 4 {
        [&text[..kept], b"..."].concat()
    } else {
        [b"...", &abbreviate(&text[offset..], 0, kept as i64)[..]].concat()
    }
}

fn wrap(mut rest: &[u8], width: i64, line_break: &[u8], cuts_words: bool) -> Result {
    let width = width.clamp(1, rest.len() as i64 + 1) as usize;
    let mut lines = Vec::new();
    while rest.len() > width {
        if rest[0] == b' ' {
            rest = &rest[1..];
            continue;
        }
        let (end, skipped) = match memchr::memrchr(b' ', &rest[..=width]) {
            Some(space) => (space, 1),
            None if cuts_words => (width, 0),
            None => match memchr::memchr(b' ', rest) {
                Some(space) => (space, 1),
                None => break,
            },
        };
        lines.push(&rest[..end]);
        rest = &rest[end + skipped..];
    }
    lines.push(rest);
    Ok(join(&lines, if line_break.is_empty() { b"\n" } else { line_break })?.into())
}

/// Nil is left out.
fn words(c: &Call, word: fn(&Value) -> Result<Vec<u8>>) -> Result {
    let words = c.rest(0).iter().filter(|it| !it.is_nil()).map(word);
    Ok(join(&words.collect::<Result<Vec<_>>>()?, b" ")?.into())
}

fn texts(value: &Value) -> Result<Vec<Text>> {
    let items = if let Value::List(items) = value { items } else { std::slice::from_ref(value) };
    items.iter().filter(|it| !it.is_nil()).map(Value::to_text).collect()
}

fn join(parts: &[impl std::borrow::Borrow<[u8]>], between: &[u8]) -> Result<Vec<u8>> {
    check_text(
        parts.iter().fold(0, |sum, it| sum.saturating_add(it.borrow().len() + between.len())),
    )?;
    Ok(parts.join(between))
}

fn indent(c: &Call, start: &[u8]) -> Result {
    let (width, text) = (c.count(0)?, c.text(1)?);
    let mut out = Vec::with_capacity(text.len() + text.len() / 4 + 32);
    out.extend_from_slice(start);
    let mut done = 0;
    for end in memchr::memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]) {
        check_text(out.len().saturating_add(width))?;
        out.resize(out.len() + width, b' ');
        out.extend_from_slice(&text[done..end]);
        done = end;
    }
    Ok(out.into())
}

/// An empty separator cuts between characters. A negative `most` is no limit.
fn split<'a>(text: &'a [u8], separator: &[u8], most: i64) -> Result<Vec<&'a [u8]>> {
    if most == 0 || text.is_empty() && separator.is_empty() {
        return Ok(Vec::new());
    }
    let is_cut = |at: &usize| {
        !separator.is_empty() || (1..text.len()).contains(at) && text[*at] & 0xc0 != 0x80
    };
    let cuts = memmem::find_iter(text, separator).filter(is_cut);
    let (mut parts, mut start) = (Vec::new(), 0);
    for cut in cuts.take(usize::try_from(most).map_or(usize::MAX, |it| it - 1)) {
        check_items(parts.len())?;
        parts.push(&text[start..cut]);
        start = cut + separator.len();
    }
    parts.push(&text[start..]);
    Ok(parts)
}

pub fn replace(text: &[u8], old: &[u8], new: &[u8]) -> Result<Vec<u8>> {
    let mut parts = split(text, old, -1)?;
    if old.is_empty() {
        parts = [&[&b""[..]], &parts[..], &[b""]].concat();
    }
    join(&parts, new)
}

fn numbered(parts: Vec<&[u8]>) -> Value {
    let pairs = parts.into_iter().enumerate().map(|(index, part)| (format!("_{index}"), part));
    pairs.collect::<Map>().typed(Type::TEXT_MAP).into()
}
