//! Go's regular expressions.

use std::collections::HashMap;
use std::rc::Rc;

pub use regex_lite::Regex;

use crate::Result;

const MAX_CACHED: usize = 1000;
/// How the library words its own limits. Go would match, so `regexMatch` must not just be false.
const LIMITS: [&str; 2] = ["too much nesting", "exceeded size limit"];

/// Patterns that were compiled before.
#[derive(Default)]
pub struct Cache(HashMap<String, Option<Rc<Regex>>>);

impl Cache {
    /// `None` if Go would refuse the pattern too.
    pub fn compile(&mut self, pattern: &str) -> Result<Option<Rc<Regex>>> {
        if let Some(known) = self.0.get(pattern) {
            return Ok(known.clone());
        }
        if self.0.len() == MAX_CACHED {
            self.0.clear();
        }
        let compiled = match Regex::new(&translate(pattern)?) {
            Ok(regex) => Some(Rc::new(regex)),
            Err(error) if LIMITS.iter().any(|it| error.to_string().contains(it)) => {
                return Err("a regular expression that nests more than 50 deep, or compiles to \
                            more than 10 MiB, is not supported"
                    .into());
            }
            Err(_) => None,
        };
        self.0.insert(pattern.into(), compiled.clone());
        Ok(compiled)
    }
}

/// Escapes what is plain text to Go, and syntax to Rust.
fn translate(pattern: &str) -> Result<String> {
    let mut out = String::with_capacity(pattern.len());
    let mut rest = pattern;
    // Inside `[ ]`: whether the last thing can start a range.
    let mut class: Option<bool> = None;
    let mut is_range_end = false;
    while let Some(letter) = rest.chars().next() {
        let after = &rest[letter.len_utf8()..];
        let mut taken = letter.len_utf8();
        let mut is_single = !std::mem::take(&mut is_range_end);
        match (letter, class) {
            ('\\', _) => {
                let escaped = after.chars().next().unwrap_or('\\');
                taken += escaped.len_utf8();
                match escaped {
                    'p' | 'P' => return Err(r"Unicode classes (`\p`) are not supported".into()),
                    'Q' => {
                        let literal = after[1..].split(r"\E").next().unwrap_or_default();
                        out += &regex_lite::escape(literal);
                        taken += literal.len() + 2;
                    }
                    '<' | '>' => out.push(escaped),
                    'x' if after.starts_with("x{") => {
                        taken = rest.find('}').map_or(rest.len(), |at| at + 1);
                        out += &rest[..taken];
                    }
                    _ => out += rest.get(..taken).unwrap_or(rest),
                }
                is_single &= !"dDsSwW".contains(escaped);
            }
            ('[', None) => {
                taken += usize::from(after.starts_with('^'));
                out += &rest[..taken];
                is_single = rest[taken..].starts_with(']');
                if is_single {
                    out += r"\]";
                    taken += 1;
                }
                class = Some(false);
            }
            ('[', Some(_)) if after.starts_with(':') && after.contains(":]") => {
                taken = rest.find(":]").map_or(1, |at| at + 2);
                out += &rest[..taken];
                is_single = false;
            }
            (']', Some(_)) => {
                out.push(']');
                class = None;
            }
            ('-', Some(true)) if !after.starts_with(']') => {
                out.push('-');
                (is_range_end, is_single) = (true, false);
            }
            ('[' | '&' | '~' | '-', Some(_)) => out.extend(['\\', letter]),
            ('{', None) if !starts_count(after) => out += r"\{",
            _ => out.push(letter),
        }
        class = class.map(|_| is_single);
        rest = rest.get(taken..).unwrap_or_default();
    }
    Ok(out)
}

fn starts_count(text: &str) -> bool {
    let digits = |it: char| it.is_ascii_digit();
    let rest = text.trim_start_matches(digits);
    rest.len() < text.len()
        && rest.strip_prefix(',').unwrap_or(rest).trim_start_matches(digits).starts_with('}')
}
