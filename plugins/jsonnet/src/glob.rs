//! The paths that fit a pattern, as Go finds them.

use std::collections::BTreeSet;

use regex_lite::Regex;
use saltern_sdk::prelude::*;

use crate::paths;

/// A generator cannot tell a symlink from a folder, so these two are what ends a loop.
const MAX_DEPTH: usize = 32;
const MAX_NAMES: usize = 200_000;
const MAX_ALTERNATIVES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    /// `*`, `?` and `[…]`.
    Plain,
    /// Also `**` and `{a,b}`.
    Doublestar,
}

/// The paths, sorted, each with whether it is a folder.
pub fn find(source: &Source, pattern: &str, syntax: Syntax) -> Result<Vec<(String, bool)>> {
    if pattern.starts_with('/') {
        return Err(Problem::new(format!("the pattern `{pattern}` cannot be absolute")));
    }
    let mut search = Search { source, pattern, syntax, found: BTreeSet::new(), names: 0 };
    for alternative in search.alternatives()? {
        let clean = paths::join(".", &alternative);
        search.folder(".", &Vec::from_iter(clean.split('/')), 0)?;
    }
    Ok(search.found.into_iter().collect())
}

struct Search<'a> {
    source: &'a Source,
    pattern: &'a str,
    syntax: Syntax,
    found: BTreeSet<(String, bool)>,
    names: usize,
}

impl Search<'_> {
    fn refusal(&self, why: &str) -> Problem {
        Problem::new(format!("the pattern `{}` {why}", self.pattern))
    }

    fn alternatives(&self) -> Result<Vec<String>> {
        let (mut open, mut done) = (vec![self.pattern.to_owned()], Vec::new());
        while let Some(pattern) = open.pop() {
            let innermost = pattern.split_once('}').filter(|_| self.syntax == Syntax::Doublestar);
            match innermost.and_then(|(head, tail)| Some((head.rsplit_once('{')?, tail))) {
                Some(((head, choices), tail)) => {
                    open.extend(choices.split(',').map(|it| [head, it, tail].concat()));
                }
                None => done.push(pattern),
            }
            if open.len() + done.len() > MAX_ALTERNATIVES {
                return Err(self.refusal(&format!("has more than {MAX_ALTERNATIVES} forms")));
            }
        }
        Ok(done)
    }

    fn folder(&mut self, folder: &str, parts: &[&str], depth: usize) -> Result<()> {
        let Some((&part, rest)) = parts.split_first() else {
            self.found.insert((folder.into(), true));
            return Ok(());
        };
        if depth > MAX_DEPTH || self.names > MAX_NAMES {
            let why = format!("leads past {MAX_DEPTH} folders or {MAX_NAMES} names, at `{folder}`");
            return Err(self.refusal(&why).hint("look for a symlink to a folder above it"));
        }
        if matches!(part, "." | "..") {
            return self.folder(&paths::join(folder, part), rest, depth + 1);
        }
        let is_any_depth = part == "**" && self.syntax == Syntax::Doublestar;
        if is_any_depth {
            self.folder(folder, rest, depth + 1)?;
        }
        let wanted = match part.contains(['*', '?', '[', '\\']) && !is_any_depth {
            true => Some(name_regex(part).ok_or_else(|| self.refusal("is malformed"))?),
            false => None,
        };
        let entries = self.source.entries(folder)?;
        self.names += entries.len();
        for entry in entries {
            let fits = wanted.as_ref().map_or(entry.name == part, |it| it.is_match(&entry.name));
            let path = paths::join(folder, &entry.name);
            match (entry.is_folder, is_any_depth) {
                (true, true) => self.folder(&path, parts, depth + 1)?,
                (true, false) if fits => self.folder(&path, rest, depth + 1)?,
                (false, _) if rest.is_empty() && (fits || is_any_depth) => {
                    self.found.insert((path, false));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

fn name_regex(part: &str) -> Option<Regex> {
    let (mut regex, mut letters, mut in_class) = (String::from("(?s)^"), part.chars(), false);
    let plainly = |letter: char| regex_lite::escape(&letter.to_string());
    while let Some(letter) = letters.next() {
        match (letter, in_class) {
            ('\\', _) => regex += &plainly(letters.next()?),
            ('*', false) => regex += ".*",
            ('?', false) => regex += ".",
            ('[', false) | (']', true) => {
                in_class = !in_class;
                regex.push(letter);
            }
            ('!' | '^', true) if regex.ends_with('[') => regex += "^",
            ('-', true) => regex += "-",
            _ => regex += &plainly(letter),
        }
    }
    Regex::new(&(regex + "$")).ok()
}
