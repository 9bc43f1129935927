//! `include_pat` and `exclude_pat`: globs, or regular expressions behind `E@`.

use regex_lite::Regex;
use saltern_sdk::{Problem, Result};

#[derive(Default)]
pub struct Patterns(Vec<Regex>);

impl Patterns {
    pub fn new(patterns: &[String], field: &str) -> Result<Self> {
        let compile = |pattern: &String| {
            let regex = pattern.strip_prefix("E@").map_or_else(|| from_glob(pattern), Into::into);
            Regex::new(&regex).map_err(|it| Problem::new(format!("`{pattern}`: {it}")).field(field))
        };
        patterns.iter().filter(|it| !it.is_empty()).map(compile).collect::<Result<_>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn match_any(&self, path: &str) -> bool {
        self.0.iter().any(|regex| regex.is_match(path))
    }
}

/// As with Python's `fnmatch`, `*` takes slashes too.
fn from_glob(glob: &str) -> String {
    let (mut regex, mut rest) = (String::from("(?s)^"), glob);
    while let Some(next) = rest.chars().next() {
        rest = &rest[next.len_utf8()..];
        let members = rest.strip_prefix('!').unwrap_or(rest);
        let end = || members.match_indices(']').map(|(at, _)| at).find(|at| *at > 0);
        match (next, (next == '[').then(end).flatten()) {
            ('*', _) => regex += ".*",
            ('?', _) => regex += ".",
            (_, Some(end)) => {
                regex += if rest.starts_with('!') { "[^" } else { "[" };
                regex += &regex_lite::escape(&members[..end]).replace(r"\-", "-");
                regex += "]";
                rest = &members[end + 1..];
            }
            _ => regex += &regex_lite::escape(next.encode_utf8(&mut [0; 4])),
        }
    }
    regex + "$"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_the_whole_path_and_a_regex_any_part() -> Result<()> {
        for (pattern, path, matches) in [
            ("*.bak", "a/b.bak", true),
            ("*.bak", "a.bak/b", false),
            ("a.?", "abc", false),
            ("[!a-c]x", "dx", true),
            ("[!a-c]x", "bx", false),
            ("[]]é[", "]é[", true),
            (r"E@\.css$", "site/main.css", true),
        ] {
            let patterns = Patterns::new(&[pattern.into()], "")?;
            assert_eq!(patterns.match_any(path), matches, "{pattern} {path}");
        }
        Ok(())
    }
}
