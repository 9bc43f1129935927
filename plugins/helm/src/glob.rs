//! Helm's two kinds of file patterns. `None` is a malformed one.

use saltern_gotemplate::regex::Regex;

/// For `.helmignore`: `*`, `?`, `[a-z]` and `[^a-z]`.
pub fn simple(pattern: &str) -> Option<Regex> {
    compile(pattern, false)
}

/// For `.Files.Glob`: also `**` and `{a,b}`, with `[!a-z]`.
pub fn extended(pattern: &str) -> Option<Regex> {
    compile(pattern, true)
}

fn compile(pattern: &str, is_extended: bool) -> Option<Regex> {
    let literal = |letter: char| format!("\\x{{{:x}}}", u32::from(letter));
    let mut regex = String::from("(?s)^");
    let (mut letters, mut open) = (pattern.chars().peekable(), 0);
    while let Some(letter) = letters.next() {
        match letter {
            '*' if is_extended && letters.next_if_eq(&'*').is_some() => regex += ".*",
            '*' => regex += "[^/]*",
            '?' => regex += "[^/]",
            '\\' => regex += &literal(letters.next()?),
            '[' => {
                let is_negated =
                    letters.next_if_eq(if is_extended { &'!' } else { &'^' }).is_some();
                regex += if is_negated { "[^" } else { "[" };
                loop {
                    match letters.next()? {
                        ']' => break regex.push(']'),
                        '-' => regex.push('-'),
                        '\\' => regex += &literal(letters.next()?),
                        other => regex += &literal(other),
                    }
                }
            }
            '{' if is_extended => (regex, open) = (regex + "(?:", open + 1),
            ',' if open > 0 => regex.push('|'),
            '}' if open > 0 => (regex, open) = (regex + ")", open - 1),
            _ => regex += &literal(letter),
        }
    }
    Regex::new(&(regex + "$")).ok()
}
