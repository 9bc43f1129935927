//! Argo CD's patterns: `*`, `**`, `?`, `[…]` and `{…,…}`.

use regex_lite::{Regex, escape};
use saltern_sdk::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Slashes {
    /// `*` matches them too.
    Plain,
    /// Only `**` matches them.
    Separate,
    /// Likewise, and `**/` also matches no folder at all.
    Folders,
}

pub struct Glob(Regex);

impl Glob {
    pub fn new(pattern: &str, slashes: Slashes) -> Result<Self> {
        let any = if slashes == Slashes::Plain { "." } else { "[^/]" };
        let (mut regex, mut depth) = (String::new(), 0_usize);
        let mut rest = pattern.chars().peekable();
        while let Some(next) = rest.next() {
            match next {
                '*' if rest.next_if_eq(&'*').is_none() => regex.extend([any, "*"]),
                '*' if slashes == Slashes::Folders && rest.next_if_eq(&'/').is_some() => {
                    regex += "(?:.*/)?"
                }
                '*' => regex += ".*",
                '?' => regex += any,
                '[' => {
                    regex += if rest.next_if_eq(&'!').is_some() { "[^" } else { "[" };
                    while let Some(member) = rest.next_if(|it| *it != ']') {
                        regex += &if member == '-' {
                            member.into()
                        } else {
                            escape(&member.to_string())
                        };
                    }
                    regex.extend(rest.next());
                }
                '{' => (regex, depth) = (regex + "(?:", depth + 1),
                ',' if depth > 0 => regex += "|",
                '}' if depth > 0 => (regex, depth) = (regex + ")", depth - 1),
                '\\' => regex += &escape(&rest.next().unwrap_or(next).to_string()),
                plain => regex += &escape(&plain.to_string()),
            }
        }
        let unreadable = |_| Problem::new(format!("the pattern `{pattern}` cannot be read"));
        Regex::new(&format!("(?s)^(?:{regex})$")).map(Self).map_err(unreadable)
    }

    pub fn matches(&self, text: &str) -> bool {
        self.0.is_match(text)
    }
}

/// For a pattern that is used once. Most are a plain name, or `*`.
pub fn matches(pattern: &str, text: &str, slashes: Slashes) -> Result<bool> {
    match pattern {
        "*" => Ok(true),
        _ if !pattern.contains(['*', '?', '[', '{', '\\']) => Ok(pattern == text),
        _ => Ok(Glob::new(pattern, slashes)?.matches(text)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Slashes::{Folders, Plain, Separate};
    use super::*;

    #[test]
    fn slashes_count_only_where_they_separate() {
        let cases = [
            ("*.yaml", "a/b.yaml", Plain, true),
            ("*.yaml", "a/b.yaml", Separate, false),
            ("**/b.yaml", "b.yaml", Separate, false),
            ("**/b.yaml", "b.yaml", Folders, true),
            ("{a.json,env/*}", "env/x/y", Plain, true),
            ("team-[!a-c]?", "team-d1", Plain, true),
            ("team-[!a-c]?", "team-b1", Plain, false),
            ("a.b*", "axb", Plain, false),
        ];
        for (pattern, text, slashes, wanted) in cases {
            assert_eq!(matches(pattern, text, slashes), Ok(wanted), "{pattern} {text}");
        }
        assert!(matches("{a,b", "a", Plain).is_err() && matches("[a", "a", Plain).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn an_escaped_pattern_matches_only_itself(text in r"[a*?\[\]{},\\^$.|()é-]{1,8}") {
            let escaped = String::from_iter(text.chars().flat_map(|it| ['\\', it]));
            prop_assert_eq!(matches(&escaped, &text, Plain), Ok(true));
            prop_assert_eq!(matches(&escaped, &format!("{text}a"), Plain), Ok(false));
            drop(matches(&text, "a", Folders));
        }
    }
}
