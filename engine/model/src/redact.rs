//! Masks secrets by value, wherever they turn up.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use serde_json::Value;

use crate::Problem;

/// What stands in for a secret.
pub const MASK: &str = "(sensitive)";

/// Masking shorter text would garble output, and give the secret away by where it does.
const SHORTEST: usize = 4;
/// The same for one line of a longer secret, which may be a mere `data:`.
const SHORTEST_LINE: usize = 12;

/// A set of secrets, each in the spellings that programs commonly print.
#[derive(Clone, Debug, Default)]
pub struct Redactor {
    /// Longest first, so that a secret that holds another is masked whole.
    spellings: Vec<String>,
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
        let lines = trimmed.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_LINE);
        self.spellings.extend(lines.map(str::to_owned));
        self.spellings.extend([trimmed.to_owned(), quoted[1..quoted.len() - 1].to_owned()]);
        self.spellings.extend([secret, trimmed].map(|text| BASE64_STANDARD_NO_PAD.encode(text)));
    }

    fn sort(&mut self) {
        self.spellings.sort_by(|a, b| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.spellings.dedup();
    }

    /// Adds the parts of `value` that `marks` point at.
    pub fn add_marked(&mut self, value: &Value, marks: &[String]) {
        let mut parts: Vec<&Value> = marks.iter().filter_map(|mark| value.pointer(mark)).collect();
        while let Some(part) = parts.pop() {
            match part {
                Value::String(text) => self.spell(text),
                Value::Number(number) => self.spell(&number.to_string()),
                Value::Array(items) => parts.extend(items),
                Value::Object(members) => parts.extend(members.values()),
                Value::Null | Value::Bool(_) => {}
            }
        }
        self.sort();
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

    /// `text` with each secret masked.
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        self.spellings.iter().fold(Cow::Borrowed(text), |text, secret| {
            if text.contains(secret) { Cow::Owned(text.replace(secret, MASK)) } else { text }
        })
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
            Value::String(text) => self.string(text),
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
    fn masks_a_secret_that_holds_another_whole() {
        let mut redactor = Redactor::default();
        redactor.add("open");
        redactor.add("open-sesame");
        assert_eq!(redactor.text("open-sesame"), MASK);
    }
}
