//! A regular expression from a spec, whose mistakes point at its field.

use saltern_local::fields::Word;
use saltern_pyregex::{ASCII, MULTILINE, Regex, UNICODE, flag_named};
pub use saltern_pyregex::{DOTALL, escape};
use saltern_sdk::{Problem, Result};

/// The flags of a search in a whole file. Salt searches its bytes, so `\w` knows only ASCII.
pub const IN_FILE: u32 = MULTILINE | ASCII;

/// The flags that a `flags` field gives.
pub fn file_flags(words: Option<&[Word]>) -> Result<u32> {
    let Some(words) = words else { return Ok(IN_FILE) };
    let flag = |word: &Word| {
        let known = word.parse().ok().or_else(|| flag_named(&word.to_uppercase()));
        known.ok_or_else(|| Problem::new(format!("there is no flag `{}`", word.0)).field("/flags"))
    };
    let flags = words.iter().try_fold(0, |all, word| flag(word).map(|one| all | one))?;
    Ok(if flags & UNICODE == 0 { flags | ASCII } else { flags })
}

pub struct Pattern(Regex);

impl Pattern {
    pub fn new(pattern: &str, flags: u32, field: &str) -> Result<Self> {
        Regex::new(pattern, flags).map(Self).map_err(|error| Problem::from(error).field(field))
    }

    pub fn is_in(&self, text: &str) -> Result<bool> {
        Ok(self.0.search(text)?.is_some())
    }

    /// The new text, and how many matches were replaced.
    pub fn replace(&self, text: &str, template: &str, count: usize) -> Result<(String, usize)> {
        self.0.subn(template, text, count).map_err(|error| Problem::from(error).field("/repl"))
    }
}
