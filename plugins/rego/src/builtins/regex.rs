//! Regular expressions in Go's dialect.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};
use regorus::Value;

use super::{Limited, Outcome, Table, array, last_line, text};

pub const LIMITED: Table<Limited> = &[
    ("re_match", 2, matches),
    ("regex.find_all_string_submatch_n", 3, find_groups),
    ("regex.find_n", 3, find),
    ("regex.is_valid", 1, |it| {
        Ok(with_regex(text(it, 0), |_| Some(true.into()))?.or(Some(false.into())))
    }),
    ("regex.match", 2, matches),
    ("regex.replace", 3, replace),
    ("regex.split", 2, |it| with_regex(text(it, 0), |regex| split(regex, text(it, 1)?))),
    ("regex.template_match", 4, |it| {
        with_regex(template(it).as_deref(), |regex| Some(regex.is_match(text(it, 1)?).into()))
    }),
];

/// Patterns may come from the input, so the cache needs a bound.
const MOST_CACHED: usize = 512;

/// How the library's words start for the mistakes that Go refuses too. Whatever else it refuses
/// may be a pattern that OPA runs.
const MALFORMED: [&str; 17] = [
    "backreferences are not supported",
    "dangling flag negation",
    "decimal literal",
    "empty capture group name",
    "expected flag",
    "flag negation operator repeated",
    "hexadecimal literal empty",
    "incomplete escape sequence",
    "invalid character class range",
    "invalid escape sequence",
    "invalid hexadecimal digit",
    "invalid repetition count range",
    "look-around",
    "unclosed",
    "Unicode property not found",
    "unopened group",
    "unrecognized",
];

thread_local! {
    static CACHE: RefCell<BTreeMap<String, Option<Rc<Regex>>>> = RefCell::default();
}

/// What `apply` gives. Undefined if there is no pattern, or one that Go refuses.
pub fn with_regex(pattern: Option<&str>, apply: impl FnOnce(&Regex) -> Option<Value>) -> Outcome {
    let Some(pattern) = pattern else { return Ok(None) };
    let regex = CACHE.with_borrow_mut(|cache| {
        if let Some(known) = cache.get(pattern) {
            return Ok(known.clone());
        }
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        let built = build(pattern)?.map(Rc::new);
        Ok::<_, String>(cache.entry(pattern.into()).or_insert(built).clone())
    })?;
    Ok(regex.and_then(|regex| apply(&regex)))
}

fn build(pattern: &str) -> Result<Option<Regex>, String> {
    // The host's limit on memory bounds the size.
    let error = match RegexBuilder::new(&translate(pattern)).size_limit(usize::MAX).build() {
        Ok(regex) => return Ok(Some(regex)),
        Err(error) => error.to_string(),
    };
    let cause = last_line(&error);
    // Go looks past `(?i)` for something to repeat, and takes an empty `(?)`.
    let repeats_nothing =
        cause.starts_with("repetition operator missing") && !pattern.contains("(?");
    if repeats_nothing || MALFORMED.iter().any(|it| cause.starts_with(it)) {
        return Ok(None);
    }
    Err(format!("a regular expression is not supported: {cause}"))
}

/// In Go, `\d`, `\s`, `\w` and `\b` know only ASCII, `\Q…\E` quotes, `\012` is octal, a brace
/// that starts no count is a letter, and classes neither nest nor combine.
fn translate(pattern: &str) -> String {
    let (mut rest, mut out) = (pattern, String::new());
    // Where the members of the open class start in `out`.
    let mut class: Option<usize> = None;
    while let Some(letter) = take(&mut rest) {
        match letter {
            '\\' => translate_escape(&mut rest, &mut out),
            '[' if class.is_none() => {
                out.push('[');
                if rest.starts_with('^') {
                    out.extend(take(&mut rest));
                }
                class = Some(out.len());
            }
            '[' if rest.starts_with(':') && rest.contains(":]") => {
                out.push('[');
                copy_through(']', &mut rest, &mut out);
            }
            ']' if class.is_some_and(|start| start < out.len()) => {
                class = None;
                out.push(']');
            }
            '[' | ']' | '&' | '~' if class.is_some() => out.extend(['\\', letter]),
            '-' if class.is_some() && out.ends_with('-') => out += r"\-",
            '{' if !starts_count(rest) => out += r"\{",
            _ => out.push(letter),
        }
    }
    out
}

fn translate_escape(rest: &mut &str, out: &mut String) {
    let Some(letter) = take(rest) else { return out.push('\\') };
    match letter {
        'd' | 's' | 'w' | 'D' | 'S' | 'W' => {
            let members = match letter.to_ascii_lowercase() {
                'd' => "0-9",
                's' => r"\t\n\f\r ",
                _ => "0-9A-Za-z_",
            };
            out.extend([if letter.is_uppercase() { "[^" } else { "[" }, members, "]"]);
            // After a class a dash is a letter, not the middle of a range.
            if rest.starts_with('-') {
                out.push('\\');
                out.extend(take(rest));
            }
        }
        'b' | 'B' => *out += &format!(r"(?-u:\{letter})"),
        '<' | '>' => out.push(letter),
        '0'..='7' if letter == '0' || rest.starts_with(|it: char| it.is_digit(8)) => {
            let more = rest.chars().take(2).take_while(|it| it.is_digit(8)).count();
            let digits = [letter].into_iter().chain((0..more).filter_map(|_| take(rest)));
            let code = digits.filter_map(|it| it.to_digit(8)).fold(0, |sum, it| sum * 8 + it);
            *out += &format!(r"\x{{{code:x}}}");
        }
        'p' | 'P' if let Some(name) = rest.strip_prefix("{^") => {
            *out += if letter == 'p' { r"\P{" } else { r"\p{" };
            *rest = name;
            copy_through('}', rest, out);
        }
        'Q' => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            *out += &regex::escape(quoted);
            *rest = after;
        }
        _ => {
            out.extend(['\\', letter]);
            if matches!(letter, 'p' | 'P' | 'x') && rest.starts_with('{') {
                copy_through('}', rest, out);
            }
        }
    }
}

fn take(rest: &mut &str) -> Option<char> {
    let mut letters = rest.chars();
    let first = letters.next();
    *rest = letters.as_str();
    first
}

fn copy_through(end: char, rest: &mut &str, out: &mut String) {
    let (copied, after) = rest.split_at(rest.find(end).map_or(rest.len(), |at| at + 1));
    *out += copied;
    *rest = after;
}

fn starts_count(after_brace: &str) -> bool {
    let Some((count, _)) = after_brace.split_once('}') else { return false };
    let (least, most) = count.split_once(',').unwrap_or((count, ""));
    !least.is_empty() && least.bytes().chain(most.bytes()).all(|byte| byte.is_ascii_digit())
}

fn matches(arguments: &[Value]) -> Outcome {
    with_regex(text(arguments, 0), |regex| Some(regex.is_match(text(arguments, 1)?).into()))
}

/// A negative count means all.
fn count(arguments: &[Value]) -> Option<usize> {
    Some(arguments.get(2)?.as_i64().ok()?.try_into().unwrap_or(usize::MAX))
}

fn find(arguments: &[Value]) -> Outcome {
    with_regex(text(arguments, 0), |regex| {
        let found = regex.find_iter(text(arguments, 1)?).take(count(arguments)?);
        Some(array(found.map(|it| it.as_str())))
    })
}

fn find_groups(arguments: &[Value]) -> Outcome {
    with_regex(text(arguments, 0), |regex| {
        let found = regex.captures_iter(text(arguments, 1)?).take(count(arguments)?);
        Some(array(found.map(|all| array(all.iter().map(|it| it.map_or("", |it| it.as_str()))))))
    })
}

fn replace(arguments: &[Value]) -> Outcome {
    with_regex(text(arguments, 1), |regex| {
        Some(regex.replace_all(text(arguments, 0)?, text(arguments, 2)?).as_ref().into())
    })
}

/// An empty match at either end splits nothing off.
fn split(regex: &Regex, whole: &str) -> Option<Value> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for found in regex.find_iter(whole) {
        if found.end() > 0 && found.start() < whole.len() {
            pieces.push(whole.get(start..found.start())?);
            start = found.end();
        }
    }
    if !(regex.as_str().is_empty() && whole.is_empty()) {
        pieces.push(whole.get(start..)?);
    }
    Some(array(pieces))
}

/// The pattern of `regex.template_match`.
fn template(arguments: &[Value]) -> Option<String> {
    let delimiter = |index| text(arguments, index)?.parse::<char>().ok();
    let (open, close) = (delimiter(2)?, delimiter(3)?);
    let (mut pattern, mut depth) = (String::from("^"), 0_usize);
    for letter in text(arguments, 0)?.chars() {
        let outer_depth = depth;
        depth = (depth + usize::from(letter == open)).checked_sub(usize::from(letter == close))?;
        match (outer_depth, depth) {
            (0, 0) => pattern += &regex::escape(letter.encode_utf8(&mut [0; 4])),
            (0, _) => pattern.push('('),
            (_, 0) => pattern.push(')'),
            _ => pattern.push(letter),
        }
    }
    Some(pattern + "$")
}
