//! Jinja's filters for text.

use super::{Filter, Table, plain};
use crate::args::Given;
use crate::methods::pairs;
use crate::methods::text::{capitalize_after, center, is_space, join, lines, replace, strip};
use crate::{Args, Dict, Result, Value, format, limits};

const ESCAPE: Filter = |_, it, args| {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('\'', "&#39;"), ('"', "&#34;")];
    let text = it.text()?.to_string();
    plain(args, entities.iter().fold(text, |text, (plain, entity)| text.replace(*plain, entity)))
};

pub(super) const FILTERS: Table = &[
    ("string", |_, it, args| plain(args, it.text()?)),
    ("safe", |_, it, args| plain(args, it.text()?)),
    ("lower", |_, it, args| plain(args, it.text()?.to_lowercase())),
    ("upper", |_, it, args| plain(args, it.text()?.to_uppercase())),
    ("capitalize", |_, it, args| plain(args, capitalize_after(&it.text()?, |_| false))),
    ("title", |_, it, args| {
        plain(args, capitalize_after(&it.text()?, |it| is_space(it) || "-({[<".contains(it)))
    }),
    ("trim", |_, it, args| strip(&it.text()?, args, true, true)),
    ("center", |_, it, args| center(&it.text()?, args)),
    ("replace", |_, it, args| {
        let [old, new, count] = args.take(["old", "new", "count"])?;
        replace(&it.text()?, &old.required()?.text()?, &new.required()?.text()?, count.int_or(-1)?)
    }),
    ("format", |_, it, args| {
        let values = match (args.positional.is_empty(), args.named.is_empty()) {
            (_, true) => Value::tuple(args.positional),
            (true, false) => Dict::from_iter(args.named).into(),
            (false, false) => fail!("either all values have a name, or none"),
        };
        Ok(format::percent(&it.text()?, &values)?.into())
    }),
    ("indent", |_, it, args| indent(it.str()?, args)),
    ("truncate", |_, it, args| truncate(it.str()?, args)),
    ("wordwrap", |_, it, args| wrap(it.str()?, args)),
    ("wordcount", |_, it, args| {
        let text = it.text()?;
        let words = text.split(|it: char| !it.is_alphanumeric() && it != '_');
        plain(args, words.filter(|word| !word.is_empty()).count())
    }),
    ("escape", ESCAPE),
    ("e", ESCAPE),
    ("forceescape", ESCAPE),
    ("urlencode", |_, it, args| {
        if it.as_str().is_some() || !it.is_iterable() {
            return plain(args, percent_encoded(&it.text()?, "/"));
        }
        let pair = |pair: &Value| {
            let part = |it: &Value| Ok(percent_encoded(&it.text()?, " ").replace(' ', "+"));
            Ok(pair.iterate()?.iter().map(part).collect::<Result<Vec<_>>>()?.join("="))
        };
        let items = it.as_dict().map_or_else(|| it.iterate(), |dict| Ok(pairs(dict)))?;
        args.none().and(join(&items.iter().map(pair).collect::<Result<Vec<_>>>()?, "&"))
    }),
];

fn percent_encoded(text: &str, safe: &str) -> String {
    let encode = |byte: u8| match char::from(byte) {
        it if it.is_ascii_alphanumeric() || "_.-~".contains(it) || safe.contains(it) => it.into(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}

fn indent(text: &str, args: Args) -> Result<Value> {
    let [width, first, blank] = args.take(["width", "first", "blank"])?;
    let margin = match &width {
        Some(Value::Str(margin)) => margin.to_string(),
        _ => {
            limits::allow_text(width.size_or(4)?).and(width.size_or(4)).map(|it| " ".repeat(it))?
        }
    };
    let mut indented = String::new();
    for (index, line) in lines(&format!("{text}\n"), false).into_iter().enumerate() {
        let has_margin = if index == 0 { first.flag() } else { blank.flag() || !line.is_empty() };
        indented.extend([
            if index == 0 { "" } else { "\n" },
            if has_margin { &margin } else { "" },
            line,
        ]);
        limits::allow_text(indented.len())?;
    }
    Ok(indented.into())
}

fn truncate(text: &str, args: Args) -> Result<Value> {
    let [length, cuts_words, end, leeway] = args.take(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.size_or(255)?, end.str_or("...")?);
    let Some(kept) = length.checked_sub(end.chars().count()) else {
        fail!("the length is less than that of the ending");
    };
    if text.chars().count() <= length.saturating_add(leeway.size_or(5)?) {
        return Ok(text.into());
    }
    let kept: String = text.chars().take(kept).collect();
    let words = kept.rsplit_once(' ').filter(|_| !cuts_words.flag()).map_or(&*kept, |it| it.0);
    Ok([words, end].concat().into())
}

/// Runs of spaces, and words. A word also ends after a hyphen that has letters on both sides.
fn chunks(line: &[char], breaks_at_hyphens: bool) -> Vec<&[char]> {
    let is_letter = |at: usize| line.get(at).is_some_and(|it| it.is_alphabetic() || *it == '_');
    let follows_hyphen = |at: usize| {
        let has_word_before = is_letter(at.wrapping_sub(3))
            || (line.get(at.wrapping_sub(3)) == Some(&'-') && is_letter(at.wrapping_sub(4)));
        let has_word_after =
            is_letter(at + 1) || (line.get(at + 1) == Some(&'-') && is_letter(at + 2));
        line[at - 1] == '-'
            && is_letter(at.wrapping_sub(2))
            && is_letter(at)
            && has_word_before
            && has_word_after
    };
    let (mut chunks, mut start) = (Vec::new(), 0);
    for at in 1..=line.len() {
        if at == line.len()
            || line[at].is_ascii_whitespace() != line[at - 1].is_ascii_whitespace()
            || (breaks_at_hyphens && follows_hyphen(at))
        {
            chunks.push(&line[start..at]);
            start = at;
        }
    }
    chunks
}

/// Python's `textwrap.wrap`, on each line.
fn wrap(text: &str, args: Args) -> Result<Value> {
    let [width, breaks_words, separator, breaks_at_hyphens] =
        args.take(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let (width, breaks_at_hyphens) = (width.size_or(79)?.max(1), breaks_at_hyphens.flag_or(true));
    let is_blank = |chunk: &[char]| chunk.iter().all(|it| it.is_whitespace());
    limits::spend(text.len() / 4)?;
    let mut wrapped: Vec<String> = Vec::new();
    for paragraph in lines(text, false) {
        let (paragraph, first_line) = (paragraph.chars().collect::<Vec<_>>(), wrapped.len());
        let mut waiting = chunks(&paragraph, breaks_at_hyphens);
        waiting.reverse();
        while !waiting.is_empty() {
            waiting.pop_if(|next| wrapped.len() > first_line && is_blank(next));
            let (mut line, mut room) = (Vec::new(), width);
            while let Some(next) = waiting.pop_if(|next| next.len() <= room) {
                room -= next.len();
                line.push(next);
            }
            if let Some(long) = waiting.last_mut().filter(|next| next.len() > width) {
                if breaks_words.flag_or(true) {
                    let hyphen = long[..room].iter().rposition(|it| *it == '-');
                    let hyphen = hyphen
                        .filter(|at| breaks_at_hyphens && long[..*at].iter().any(|it| *it != '-'));
                    line.extend(long.split_off(..hyphen.map_or(room, |at| at + 1)));
                } else if line.is_empty() {
                    line.extend(waiting.pop());
                }
            }
            line.pop_if(|last| is_blank(last));
            wrapped.extend((!line.is_empty()).then(|| line.concat().into_iter().collect()));
        }
        wrapped.extend((wrapped.len() == first_line).then(String::new));
    }
    join(&wrapped, separator.str_or("\n")?)
}
