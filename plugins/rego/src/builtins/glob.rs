//! Globs with chosen delimiters, matched as regular expressions.

use regorus::Value;

use super::regex::with_regex;
use super::{Limited, Outcome, Table, text};

pub const TABLE: Table = &[("glob.quote_meta", 1, quote)];
pub const LIMITED: Table<Limited> = &[("glob.match", 3, matches)];

fn matches(arguments: &[Value]) -> Outcome {
    with_regex(pattern(arguments).as_deref(), |it| Some(it.is_match(text(arguments, 2)?).into()))
}

fn pattern(arguments: &[Value]) -> Option<String> {
    let delimiters = match arguments.get(1)? {
        Value::Null => String::new(),
        Value::Array(given) if given.is_empty() => ".".into(),
        Value::Array(given) => {
            let letter = |it: &Value| it.as_string().ok()?.parse::<char>().ok();
            given.iter().map(letter).collect::<Option<_>>()?
        }
        _ => return None,
    };
    translate(text(arguments, 0)?, &delimiters)
}

fn translate(glob: &str, delimiters: &str) -> Option<String> {
    let escaped = |letter: char| regex::escape(letter.encode_utf8(&mut [0; 4]));
    let one = match delimiters {
        "" => ".".into(),
        _ => format!("[^{}]", regex::escape(delimiters)),
    };
    let (mut pattern, mut open_braces) = (String::from("(?s)^"), 0);
    let mut rest = glob.chars().peekable();
    while let Some(letter) = rest.next() {
        match letter {
            '*' if rest.next_if_eq(&'*').is_some() => pattern += ".*",
            '*' => pattern.extend([&one, "*"]),
            '?' => pattern += &one,
            '\\' => pattern.extend(rest.next().map(escaped)),
            '{' => {
                open_braces += 1;
                pattern += "(?:";
            }
            ',' if open_braces > 0 => pattern += "|",
            '}' if open_braces > 0 => {
                open_braces -= 1;
                pattern += ")";
            }
            '[' => {
                pattern += if rest.next_if_eq(&'!').is_some() { "[^" } else { "[" };
                loop {
                    match rest.next()? {
                        ']' => break,
                        '-' => pattern += "-",
                        '\\' => pattern += &escaped(rest.next()?),
                        listed => pattern += &escaped(listed),
                    }
                }
                pattern += "]";
            }
            _ => pattern += &escaped(letter),
        }
    }
    Some(pattern + &")".repeat(open_braces) + "$")
}

fn quote(arguments: &[Value]) -> Option<Value> {
    let quoted = text(arguments, 0)?
        .chars()
        .flat_map(|letter| r"*?\[]{}".contains(letter).then_some('\\').into_iter().chain([letter]));
    Some(quoted.collect::<String>().into())
}
