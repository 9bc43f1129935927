//! `renderYaml`: YAML as version 3 of Go's library writes it, with an indent of two.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex_lite::Regex;
use saltern_manifests::kubectl_scalar;
use saltern_sdk::prelude::*;

use crate::vm::with_exponent;

/// Dates and base-60 numbers, which kubectl reads as text and other readers do not.
static DATE_OR_TIME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let clock = r"[0-9]{1,2}:[0-9]{1,2}:[0-9]{1,2}(\.[0-9]+)?";
    let date = format!(r"[0-9]{{4}}(-[0-9]{{1,2}}){{2}}([Tt]{clock}(Z|[-+][0-9:]{{5}})| {clock})?");
    Regex::new(&format!(r"^({date}|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?)$")).ok()
});

/// An array gives a document for each item that is not null.
pub fn render(data: &Value) -> String {
    let documents = data.as_array().map_or(std::slice::from_ref(data), Vec::as_slice);
    let documents = documents.iter().filter(|it| !it.is_null()).map(|document| {
        let mut text = String::new();
        write(document, 0, &mut text);
        text
    });
    Vec::from_iter(documents).join("---\n")
}

/// Goes on from the end of `out`, and ends the line.
fn write(value: &Value, indent: usize, out: &mut String) {
    let start_line = |index: usize, out: &mut String| {
        *out += &" ".repeat(if index == 0 { 0 } else { indent });
    };
    match value {
        Value::Array(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                start_line(index, out);
                *out += "- ";
                write(item, indent + 2, out);
            }
        }
        Value::Object(members) if !members.is_empty() => {
            let mut members = Vec::from_iter(members);
            members.sort_by(|(one, _), (other, _)| natural_order(one, other));
            for (index, (key, member)) in members.into_iter().enumerate() {
                start_line(index, out);
                let is_block = member.as_array().is_some_and(|it| !it.is_empty())
                    || member.as_object().is_some_and(|it| !it.is_empty());
                out.extend([on_one_line(key).as_str(), if is_block { ":\n" } else { ": " }]);
                *out += &" ".repeat(if is_block { indent + 2 } else { 0 });
                write(member, indent + 2, out);
            }
        }
        Value::String(text) if fits_a_block(text) => write_block(text, indent.max(2), out),
        Value::String(text) => out.extend([&on_one_line(text), "\n"]),
        Value::Number(it) => out.extend([&number(it.as_f64().unwrap_or_default()), "\n"]),
        other => out.extend([&other.to_string(), "\n"]),
    }
}

/// Go's `%g` with the fewest digits.
fn number(number: f64) -> String {
    let scientific = format!("{number:e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse().unwrap_or_default() {
        -4..6 => number.to_string(),
        exponent => with_exponent(digits, exponent),
    }
}

/// Runs of digits go by their number, and other signs go before letters.
fn natural_order(one: &str, other: &str) -> Ordering {
    fn parts(text: &str) -> impl Iterator<Item = (u8, usize, &[u8], usize)> {
        let runs = text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
        runs.scan(false, |after_digits, run| {
            let (is_number, is_letter) =
                (run[0].is_ascii_digit(), run[0].is_ascii_alphabetic() || !run[0].is_ascii());
            let zeros = run.iter().take_while(|it| **it == b'0').count();
            let part = match (is_number, is_letter) {
                (true, _) => (2, run.len() - zeros, &run[zeros..], zeros),
                (_, true) => (if *after_digits { 0 } else { 3 }, 0, run, 0),
                _ => (1, 0, run, 0),
            };
            *after_digits = is_number;
            Some(part)
        })
    }
    parts(one).cmp(parts(other))
}

fn is_printable(letter: char) -> bool {
    matches!(letter, ' '..='~' | '\u{a0}'..='\u{fffd}')
        && !matches!(letter, '\u{feff}' | '\u{2028}' | '\u{2029}')
}

fn fits_a_block(text: &str) -> bool {
    text.contains('\n')
        && !text.ends_with(' ')
        && !text.contains(" \n")
        && text.chars().all(|it| is_printable(it) || it == '\n' || it == '\t')
}

fn write_block(text: &str, indent: usize, out: &mut String) {
    *out += if text.starts_with([' ', '\n']) { "|2" } else { "|" };
    *out += match text.strip_suffix('\n') {
        None => "-\n",
        Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+\n",
        Some(_) => "\n",
    };
    for line in text.split_terminator('\n') {
        out.extend([&" ".repeat(if line.is_empty() { 0 } else { indent }), line, "\n"]);
    }
}

fn on_one_line(text: &str) -> String {
    let means_more = matches!(text, "" | "<<")
        || kubectl_scalar(text).is_some()
        || matches!(
            text.trim_start_matches(['+', '-']),
            ".inf" | ".Inf" | ".INF" | ".nan" | ".NaN" | ".NAN"
        )
        || DATE_OR_TIME.as_ref().is_some_and(|it| it.is_match(text));
    if means_more || !text.chars().all(is_printable) {
        return format!("\"{}\"", String::from_iter(text.chars().map(escaped)));
    }
    let is_sign =
        |sign| text == sign || text.strip_prefix(sign).is_some_and(|it| it.starts_with(' '));
    let needs_quotes = text.starts_with(|it| " #,[]{}&*!|>'\"%@`".contains(it))
        || ["-", "?"].into_iter().any(is_sign)
        || ["---", "..."].iter().any(|it| text.starts_with(it))
        || text.ends_with([' ', ':'])
        || [": ", " #"].iter().any(|it| text.contains(it));
    if needs_quotes { format!("'{}'", text.replace('\'', "''")) } else { text.into() }
}

fn escaped(letter: char) -> String {
    let short = "\0\x07\x08\t\n\x0b\x0c\r\x1b\"\\\u{85}\u{2028}\u{2029}"
        .chars()
        .zip("0abtnvfre\"\\NLP".chars());
    match (short.into_iter().find(|(known, _)| *known == letter), u32::from(letter)) {
        (Some((_, sign)), _) => format!("\\{sign}"),
        _ if is_printable(letter) => letter.into(),
        (_, code @ ..0x100) => format!("\\x{code:02X}"),
        (_, code @ ..0x1_0000) => format!("\\u{code:04X}"),
        (_, code) => format!("\\U{code:08X}"),
    }
}
