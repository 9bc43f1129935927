//! The patterns of `fileset`. Only the folders that a pattern can match are listed.

use std::collections::BTreeSet;

use super::files::clean;
use super::{Call, OrInvalid, patterns};
use crate::error::Outcome;
use crate::{Entry, Error, limits};

const MAX_ALTERNATIVES: usize = 1024;
const MAX_DEPTH: usize = 64;
/// What a look at the disk counts as.
const LISTING_STEPS: usize = 50;

/// The matching files, from the folder that is given.
pub fn files(call: &Call<'_>) -> Outcome<BTreeSet<String>> {
    let mut walk = Walk { call, root: clean(call.text(0)), found: BTreeSet::new() };
    for pattern in alternatives(call.text(1))? {
        let pattern = clean(pattern.trim_start_matches('/'));
        let mut parts: Vec<_> = pattern.split('/').collect();
        parts.dedup_by(|later, earlier| *later == "**" && *earlier == "**");
        if parts.last() == Some(&"**") {
            parts.push("*");
        }
        if walk.entry(".")? == Some(Entry::Folder) {
            walk.folder(".", &parts, 0)?;
        }
    }
    Ok(walk.found)
}

/// Spells out each `{a,b}`.
fn alternatives(pattern: &str) -> Outcome<Vec<String>> {
    let (mut open, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(pattern) = open.pop() {
        if open.len() + done.len() > MAX_ALTERNATIVES {
            return Err(limits::exceeded("the pattern", MAX_ALTERNATIVES, "alternatives"));
        }
        let (mut depth, mut marks, mut escaped) = (0, Vec::new(), false);
        for (at, letter) in pattern.char_indices() {
            if std::mem::take(&mut escaped) {
                continue;
            }
            escaped = letter == '\\';
            depth += usize::from(letter == '{');
            if depth == 1 && matches!(letter, '{' | ',' | '}') {
                marks.push(at);
            }
            depth -= usize::from(letter == '}' && depth > 0);
            if depth == 0 && !marks.is_empty() {
                break;
            }
        }
        (depth == 0).then_some(()).or_invalid("the pattern has a `{` that is never closed")?;
        let [first, .., last] = marks[..] else {
            done.push(pattern);
            continue;
        };
        let spelled = |pair: &[usize]| {
            [&pattern[..first], &pattern[pair[0] + 1..pair[1]], &pattern[last + 1..]].concat()
        };
        open.extend(marks.windows(2).map(spelled));
    }
    Ok(done)
}

/// The regular expression for one name.
fn translate(part: &str) -> String {
    let (mut out, mut letters, mut in_class) = (String::from("(?s)^"), part.chars(), false);
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => out += &regex_lite::escape(&letters.next().unwrap_or(letter).to_string()),
            '!' | '^' if in_class && out.ends_with('[') => out.push('^'),
            '[' | ']' if in_class == (letter == ']') => {
                in_class = !in_class;
                out.push(letter);
            }
            _ if in_class => out.push(letter),
            '*' => out += ".*",
            '?' => out.push('.'),
            _ => out += &regex_lite::escape(&letter.to_string()),
        }
    }
    out + "$"
}

struct Walk<'a> {
    call: &'a Call<'a>,
    root: String,
    found: BTreeSet<String>,
}

impl Walk<'_> {
    fn full(&self, path: &str) -> String {
        clean(&format!("{}/{path}", self.root))
    }

    fn entry(&self, path: &str) -> Outcome<Option<Entry>> {
        self.call.scope.entry(&self.full(path)).map_err(Error::refused)
    }

    fn folder(&mut self, path: &str, parts: &[&str], depth: usize) -> Outcome<()> {
        let Some((&part, rest)) = parts.split_first() else { return Ok(()) };
        if depth > MAX_DEPTH {
            return Err(limits::exceeded("the nesting of folders", MAX_DEPTH, "levels"));
        }
        self.call.run.spend(LISTING_STEPS)?;
        let child = |name: &str| clean(&format!("{path}/{name}"));
        let matches = if part.contains(['*', '?', '[', '\\']) {
            let regex = patterns::compile(&translate(part))?;
            let mut listing =
                self.call.scope.list_folder(&self.full(path)).map_err(Error::refused)?;
            listing.retain(|(name, _)| regex.is_match(name));
            listing
        } else {
            self.entry(&child(part))?.map(|entry| (part.into(), entry)).into_iter().collect()
        };
        if part == "**" {
            self.folder(path, rest, depth + 1)?;
        }
        for (name, entry) in matches {
            match entry {
                Entry::Folder => {
                    self.folder(&child(&name), if part == "**" { parts } else { rest }, depth + 1)?
                }
                Entry::File if rest.is_empty() => _ = self.found.insert(child(&name)),
                _ => {}
            }
        }
        Ok(())
    }
}
