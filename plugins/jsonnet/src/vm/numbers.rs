//! Numbers as `jsonnet` spells them.

/// Stands on both sides of a number that passes through the library as text. Unicode keeps these
/// code points for such private use.
const MARK: &str = "\u{fdd0}\u{fdef}";

/// All the digits of a whole number, and otherwise C's `%.17g`.
pub fn spell(number: f64) -> String {
    if number.fract() == 0.0 {
        return format!("{number:.0}");
    }
    let trimmed = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    let scientific = format!("{number:.16e}");
    let (digits, exponent) = scientific.split_once('e').unwrap_or_default();
    match exponent.parse::<i32>().unwrap_or_default() {
        exponent @ ..-4 => with_exponent(&trimmed(digits), exponent),
        exponent => trimmed(&format!("{number:.*}", (16 - exponent).unsigned_abs() as usize)),
    }
}

/// As C and Go write an exponent: with its sign, and two digits at least.
pub fn with_exponent(digits: &str, exponent: i32) -> String {
    format!("{digits}e{exponent:+03}")
}

/// Text to stand in for a number that the library would spell in another way.
pub fn mark(number: f64) -> Option<String> {
    let spelt = spell(number);
    (spelt != number.to_string()).then(|| [MARK, &spelt, MARK].concat())
}

/// Removes the marks, and the quotes that the library put around them.
pub fn unmark(text: &str) -> String {
    let parts = Vec::from_iter(text.split(MARK));
    let mut plain = String::with_capacity(text.len());
    let mut is_quoted = false;
    for (index, part) in parts.iter().enumerate() {
        if index % 2 == 0 {
            plain += if is_quoted { &part[1..] } else { part };
            continue;
        }
        // An attribute of XML keeps its quotes.
        is_quoted = plain.ends_with('"')
            && !plain.ends_with("=\"")
            && parts.get(index + 1).is_some_and(|next| next.starts_with('"'));
        if is_quoted {
            plain.pop();
        }
        plain += part;
    }
    plain
}
