//! Masks secrets by value, wherever they turn up.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use saltern_protocol::pointer;
use saltern_protocol::secrets::{MASK, hidden, masked};
use serde_json::Value;

use crate::Problem;
use crate::quotes::{self, Quotes};

/// Masking shorter text would garble output, and give the secret away by where it does.
pub const SHORTEST: usize = 4;
/// A shorter line of a secret may be a mere `data:`, and is masked only where it ends a line.
const SHORTEST_LINE: usize = 12;

/// What names a Kubernetes object, and stays readable when all the rest of it is sensitive.
const NAMING: [&str; 4] = ["/apiVersion", "/kind", "/metadata/name", "/metadata/namespace"];

fn naming(spec: &Value) -> &'static [&'static str] {
    if spec["apiVersion"].is_string() && spec["kind"].is_string() { &NAMING } else { &[] }
}

/// A copy of a resource's spec without its sensitive parts. Its fields' names stay.
pub fn masked_spec(spec: &Value, marks: &[String]) -> Value {
    fn hide(value: &Value, at: &str, kept: &[&str]) -> Value {
        let leads_on = at.is_empty() || kept.iter().any(|it| pointer::below(it, at).is_some());
        match value {
            Value::String(_) if kept.contains(&at) => value.clone(),
            Value::Object(members) if leads_on => Value::from_iter(
                members.iter().map(|(key, it)| (key, hide(it, &pointer::child(at, key), kept))),
            ),
            _ => MASK.into(),
        }
    }
    match pointer::covered(marks, "") {
        true => hide(spec, "", naming(spec)),
        false => pointer::replaced(spec, marks, &MASK.into()),
    }
}

/// The strings and numbers in `parts`.
fn each_text(mut parts: Vec<&Value>, mut visit: impl FnMut(&str)) {
    while let Some(part) = parts.pop() {
        match part {
            Value::String(text) => visit(text),
            Value::Number(number) => visit(&number.to_string()),
            Value::Array(items) => parts.extend(items),
            Value::Object(members) => parts.extend(members.values()),
            Value::Null | Value::Bool(_) => {}
        }
    }
}

/// The base64 that `secret` has at each of its three places in a longer text, as in `user:password`.
fn inner_base64(secret: &str) -> impl Iterator<Item = String> {
    (0..3_usize).filter_map(|before| {
        let code = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..before], secret.as_bytes()].concat());
        // A digit at either end may hold bits of a neighbour.
        let own = (8 * before).div_ceil(6)..8 * (before + secret.len()) / 6;
        code.get(own).map(str::to_owned)
    })
}

/// Lines by their length, to be found behind whatever a module puts before each that it quotes.
#[derive(Clone, Debug, Default)]
struct Lines(BTreeMap<usize, HashSet<String>>);

impl Lines {
    fn add(&mut self, line: &str) {
        self.0.entry(line.len()).or_default().insert(line.into());
    }

    fn find(&self, message: &str, found: &mut Vec<Range<usize>>) {
        let mut start = 0;
        for whole in message.split_inclusive('\n') {
            let line = whole.trim_end();
            let known = self.0.range(..=line.len()).rev().find_map(|(length, lines)| {
                let (head, tail) = line.split_at_checked(line.len() - length)?;
                let is_apart = !head.ends_with(char::is_alphanumeric);
                (is_apart && lines.contains(tail)).then_some(head.len())
            });
            found.extend(known.map(|at| start + at..start + line.len()));
            start += whole.len();
        }
    }
}

/// A set of secrets, each in the spellings that programs commonly print.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    /// Longest first.
    spellings: Vec<String>,
    /// Texts of which any part may be secret. They are looked for only in messages.
    wholes: Vec<Arc<Quotes>>,
    /// Likewise.
    lines: Lines,
}

impl Redactor {
    /// Adds a secret.
    pub fn add(&mut self, secret: &str) {
        self.spell(secret);
        self.sort();
    }

    fn spell(&mut self, secret: &str) {
        let trimmed = secret.trim();
        if trimmed.len() < SHORTEST {
            return;
        }
        let quoted = Value::from(trimmed).to_string();
        for line in trimmed.lines().map(str::trim).filter(|it| *it != trimmed) {
            match line.len() {
                SHORTEST_LINE.. => self.spellings.push(line.into()),
                SHORTEST.. => self.lines.add(line),
                _ => {}
            }
        }
        self.spellings.extend([trimmed.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
        self.spellings.extend([secret, trimmed].map(|text| BASE64_STANDARD_NO_PAD.encode(text)));
        self.spellings.extend(inner_base64(trimmed));
    }

    fn sort(&mut self) {
        self.spellings.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.spellings.dedup();
    }

    /// Adds the parts of `value` that `marks` point at.
    pub fn add_marked(&mut self, value: &Value, marks: &[String]) {
        self.add_all_marked([(value, marks)]);
    }

    /// The same for many values at once. One that is marked whole counts as a [text](Self::add_text).
    pub fn add_all_marked<'a>(&mut self, all: impl IntoIterator<Item = (&'a Value, &'a [String])>) {
        let (mut text, mut readable) = (String::new(), String::new());
        for (value, marks) in all {
            let parts = marks.iter().filter(|it| !it.is_empty()).filter_map(|it| value.pointer(it));
            each_text(parts.collect(), |it| self.spell(it));
            if pointer::covered(marks, "") {
                each_text(vec![value], |it| text.extend([it, "\n"]));
                let names = naming(value).iter().filter_map(|it| value.pointer(it));
                each_text(names.collect(), |it| readable.extend([it, "\n"]));
            }
        }
        self.wholes.extend((!text.is_empty()).then(|| Arc::new(Quotes::new(text, readable))));
        self.sort();
    }

    /// Adds a text of which any part may be secret, such as a decrypted file. Messages lose what
    /// they quote of it, and keep the ordinary words that they share with it.
    pub fn add_text(&mut self, text: String) {
        self.wholes.push(Arc::new(Quotes::new(text, String::new())));
    }

    /// Adds the lines of a sensitive text, such as what a command printed. Secrets go in first.
    pub fn add_lines(&mut self, text: &str) {
        let text = self.data(text);
        let lines = text.lines().map(str::trim).filter(|it| !it.is_empty());
        lines.for_each(|line| self.lines.add(line));
    }

    /// Every text that is masked, longest first.
    pub fn spellings(&self) -> &[String] {
        &self.spellings
    }

    /// Whether any string in `value` holds a secret.
    pub fn finds_in(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.spellings.iter().any(|secret| text.contains(secret)),
            Value::Array(items) => items.iter().any(|item| self.finds_in(item)),
            Value::Object(members) => members.values().any(|member| self.finds_in(member)),
            _ => false,
        }
    }

    /// A message with each secret masked.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let (text, mut found) = (self.data(text), Vec::new());
        self.wholes.iter().for_each(|whole| whole.find(&text, &mut found));
        self.lines.find(&text, &mut found);
        if found.is_empty() { text } else { masked(&text, found).into() }
    }

    /// Like [`text`](Self::text), for the message of one who may have encoded or hashed a secret.
    pub fn text_and_codes(&self, text: &str) -> String {
        let text = self.text(text);
        masked(&text, quotes::codes(&text).collect())
    }

    /// Like [`text`](Self::text), for a name or a value, which quotes nothing.
    pub fn data<'t>(&self, text: &'t str) -> Cow<'t, str> {
        hidden(text, &self.spellings)
    }

    /// Masks a string in place.
    pub fn string(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.text(text) {
            *text = masked;
        }
    }

    /// Masks every string in `value`.
    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.data(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.value(member)),
            _ => {}
        }
    }

    /// Masks a problem's words.
    pub fn problem(&self, mut problem: Problem) -> Problem {
        self.string(&mut problem.message);
        problem.hint = problem.hint.map(|hint| self.text(&hint).into());
        problem
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_each_common_spelling() {
        let mut redactor = Redactor::default();
        redactor.add("pa\"ssword\n");
        redactor.add("first line of a key\nsecond line of a key");
        let text = r#"pa"ssword pa\"ssword cGEic3N3b3Jk > second line of a key"#;
        assert_eq!(redactor.text(text), format!("{MASK} {MASK} {MASK} > {MASK}"));
    }

    #[test]
    fn masks_a_short_line_where_it_ends_one() {
        let mut redactor = Redactor::default();
        redactor.add("data:\r\n  pw=é2\r\n}");
        let shown = redactor.text("out: pw=é2 \r\ndata:\nmetadata:\nits data: {}\n}");
        assert_eq!(shown.replace(MASK, "#"), "out: # \r\n#\nmetadata:\nits data: {}\n}");
    }

    #[test]
    fn masks_base64_wherever_the_secret_lies_in_it() {
        for secret in ["hunt", "hunter2", "hunter2!", "hunter2hunter2h"] {
            let mut redactor = Redactor::default();
            redactor.add(secret);
            for (user, end) in [("", "\n"), ("a:", ""), ("ab:", "@db"), ("abc:", "\n")] {
                let code = BASE64_STANDARD_NO_PAD.encode(format!("{user}{secret}{end}"));
                let left = redactor.text(&code).replace(MASK, "").len();
                let around = (8 * user.len()).div_ceil(6) + (8 * end.len()).div_ceil(6);
                assert!(left <= around + 1, "{user}{secret}{end}");
            }
        }
    }

    #[test]
    fn masks_secrets_that_hold_or_overlap_each_other_whole() {
        let mut redactor = Redactor::default();
        redactor.add("open");
        redactor.add("open-sesame");
        redactor.add("sesame-seed");
        assert_eq!(redactor.text("open-sesame"), MASK);
        assert_eq!(redactor.text("open-sesame-seed"), MASK);
    }
}
