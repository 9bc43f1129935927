//! Regular expressions, in Go's syntax.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use regex_lite::{Captures, Regex};

use super::Shape::{Any, List, Text};
use super::{Call, Function, OrInvalid, function, unsupported};
use crate::error::{Outcome, invalid};
use crate::{Type, Value, limits};

pub const ALL: &[Function] = &[
    function("regex", &[Text, Text], Any, first_match),
    function("regexall", &[Text, Text], List(&Any), all_matches),
    function("replace", &[Text, Text, Text], Text, replace),
];

const MAX_CACHED: usize = 256;
/// Each one is spelled out from a pass over all of Unicode.
const MAX_UNICODE_CLASSES: usize = 64;

thread_local! {
    static COMPILED: RefCell<HashMap<String, Rc<Regex>>> = RefCell::default();
}

pub fn compile(pattern: &str) -> Outcome<Rc<Regex>> {
    COMPILED.with_borrow_mut(|cache| {
        if let Some(regex) = cache.get(pattern) {
            return Ok(regex.clone());
        }
        let regex = Regex::new(&translate(pattern)?);
        let regex =
            Rc::new(regex.or_else(|it| invalid(format!("the pattern is not valid: {it}")))?);
        if cache.len() == MAX_CACHED {
            cache.clear();
        }
        cache.insert(pattern.into(), regex.clone());
        Ok(regex)
    })
}

/// Escapes what is plain text to Go and syntax to Rust, and spells out Unicode classes.
fn translate(pattern: &str) -> Outcome<String> {
    if pattern.matches(r"\p").chain(pattern.matches(r"\P")).count() > MAX_UNICODE_CLASSES {
        return Err(limits::exceeded("the pattern", MAX_UNICODE_CLASSES, "Unicode classes"));
    }
    let has_case = |it: char| !it.is_ascii() && (it.is_lowercase() || it.is_uppercase());
    let folds =
        |flags: &str| flags.chars().take_while(char::is_ascii_alphabetic).any(|it| it == 'i');
    if pattern.contains(has_case) && pattern.split("(?").skip(1).any(folds) {
        return unsupported("`(?i)` with letters outside ASCII");
    }
    let (mut out, mut rest) = (String::new(), pattern);
    // Inside `[ ]`: where the class stands in a range.
    let mut class: Option<Range> = None;
    while let Some(letter) = rest.chars().next() {
        let after = &rest[letter.len_utf8()..];
        let mut length = letter.len_utf8();
        let mut next = if class == Some(Range::AfterDash) { Range::Closed } else { Range::MayOpen };
        match (letter, class) {
            ('\\', _) => {
                length += escape(after, class.is_some(), &mut out)?;
                if after.starts_with(['d', 'D', 's', 'S', 'w', 'W', 'p', 'P']) {
                    next = Range::Closed;
                }
            }
            ('[', None) => {
                length += usize::from(after.starts_with('^'));
                out += &rest[..length];
                if rest[length..].starts_with(']') {
                    out += r"\]";
                    length += 1;
                } else {
                    next = Range::Closed;
                }
                class = Some(next);
            }
            ('[', Some(_)) if after.starts_with(':') && after.contains(":]") => {
                length = rest.find(":]").map_or(1, |at| at + 2);
                out += &rest[..length];
                next = Range::Closed;
            }
            (']', Some(_)) => {
                out.push(letter);
                class = None;
            }
            ('-', Some(Range::MayOpen)) if !after.starts_with(']') => {
                out.push(letter);
                next = Range::AfterDash;
            }
            ('[' | '&' | '~' | '-', Some(_)) => out.extend(['\\', letter]),
            ('{', None) => match repeat_counts(after) {
                None => out += r"\{",
                Some(largest) if largest > 1000 => {
                    return invalid("the pattern repeats more than 1000 times");
                }
                Some(_) => out.push(letter),
            },
            _ => out.push(letter),
        }
        class = class.map(|_| next);
        rest = rest.get(length..).unwrap_or_default();
    }
    Ok(out)
}

#[derive(Clone, Copy, PartialEq)]
enum Range {
    MayOpen,
    AfterDash,
    Closed,
}

/// The larger count of `{n}`, `{n,}` or `{n,m}`, from after the brace.
fn repeat_counts(text: &str) -> Option<u64> {
    let inside = text.split_once('}')?.0;
    let (least, most) = inside.split_once(',').unwrap_or((inside, ""));
    let most = if most.is_empty() { least } else { most };
    Some(least.parse::<u64>().ok()?.max(most.parse().ok()?))
}

/// Translates what follows a backslash, and says how long that was.
fn escape(text: &str, in_class: bool, out: &mut String) -> Outcome<usize> {
    let letter = text.chars().next().or_invalid("the pattern ends in a backslash")?;
    let braced =
        text[letter.len_utf8()..].strip_prefix('{').and_then(|it| Some(it.split_once('}')?.0));
    match (letter, braced) {
        ('Q', _) => {
            let literal = text[1..].split(r"\E").next().unwrap_or_default();
            *out += &regex_lite::escape(literal);
            return Ok(literal.len() + 3);
        }
        ('p' | 'P', _) => {
            let name = braced.or(text.get(1..2)).unwrap_or_default();
            let ranges = unicode_class(name, letter == 'P')?;
            *out += &if in_class { ranges } else { format!("[{ranges}]") };
            return Ok(1 + name.len() + if braced.is_some() { 2 } else { 0 });
        }
        ('x', Some(digits)) => {
            *out += &format!(r"\x{{{digits}}}");
            return Ok(digits.len() + 3);
        }
        ('0'..='7', _) => {
            let length = text.chars().take(3).take_while(|it| it.is_digit(8)).count();
            let code = u32::from_str_radix(&text[..length], 8)
                .ok()
                .filter(|_| length > 1 || letter == '0');
            *out += &format!(
                r"\x{{{:x}}}",
                code.or_invalid("a pattern cannot refer to its own groups")?
            );
            return Ok(length);
        }
        ('u' | 'U', _) => return invalid(r"the pattern is not valid: write `\x{…}` for `\u`"),
        ('<' | '>', _) => out.push(letter),
        _ => out.extend(['\\', letter]),
    }
    Ok(letter.len_utf8())
}

/// The ranges of a general category, or of a group of them.
fn unicode_class(name: &str, negated: bool) -> Outcome<String> {
    let mut ranges = String::new();
    let (mut start, mut is_category) = (None, false);
    for letter in '\0'..=char::MAX {
        let category = unicode_general_category::get_general_category(letter).abbreviation();
        let matches = !name.is_empty() && category.starts_with(name) && category != "Cn";
        is_category |= matches;
        match (start, matches != negated) {
            (None, true) => start = Some(u32::from(letter)),
            (Some(first), false) => {
                let last = if letter == '\u{e000}' { 0xd7ff } else { u32::from(letter) - 1 };
                ranges += &format!(r"\x{{{first:x}}}-\x{{{last:x}}}");
                start = None;
            }
            _ => {}
        }
    }
    ranges.extend(start.map(|first| format!(r"\x{{{first:x}}}-\x{{10ffff}}")));
    if is_category { Ok(ranges) } else { unsupported(format!("the Unicode class `{name}`")) }
}

/// The whole match, or a tuple of its groups, or an object of its named groups.
fn groups(regex: &Regex, found: Option<&Captures<'_>>) -> Outcome {
    let group = |at| {
        found.and_then(|it| it.get(at)).map_or(Value::null(Type::String), |it| it.as_str().into())
    };
    let names = regex.capture_names().enumerate();
    let named: Vec<_> = names.filter_map(|(at, name)| Some((name?, group(at)))).collect();
    match regex.captures_len() - 1 {
        0 => Ok(group(0)),
        count if named.is_empty() => Ok(Value::tuple((1..=count).map(group))),
        count if count == named.len() => Ok(Value::object(named)),
        _ => invalid("the pattern cannot have both named and unnamed groups"),
    }
}

fn first_match(call: &Call<'_>) -> Outcome {
    let regex = compile(call.text(0))?;
    groups(&regex, Some(&regex.captures(call.text(1)).or_invalid("the pattern does not match")?))
}

fn all_matches(call: &Call<'_>) -> Outcome {
    let regex = compile(call.text(0))?;
    let found = regex.captures_iter(call.text(1)).take(limits::ELEMENTS + 1);
    let found = found.map(|it| groups(&regex, Some(&it))).collect::<Outcome<Vec<_>>>()?;
    limits::check_elements(found.len())?;
    Ok(Value::list(groups(&regex, None)?.ty(), found))
}

fn replace(call: &Call<'_>) -> Outcome {
    let (text, old, new) = (call.text(0), call.text(1), call.text(2));
    let Some(pattern) = old.strip_prefix('/').and_then(|it| it.strip_suffix('/')) else {
        limits::check_text(text.matches(old).count().saturating_mul(new.len()))?;
        return Ok(text.replace(old, new).into());
    };
    let (regex, mut out, mut done) = (compile(pattern)?, String::new(), 0);
    let references = new.matches('$').count();
    for found in regex.captures_iter(text) {
        let whole = found.get(0).map_or(done..done, |it| it.range());
        limits::check_text(references.saturating_mul(whole.len()).saturating_add(out.len()))?;
        out += &text[done..whole.start];
        found.expand(new, &mut out);
        done = whole.end;
    }
    Ok((out + &text[done..]).into())
}
