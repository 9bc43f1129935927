//! Keeps secrets out of a text.

use std::borrow::Cow;
use std::ops::Range;

/// What stands in for a secret.
pub const MASK: &str = "(sensitive)";

/// `text` without any of `secrets`, even where they overlap or one holds another.
pub fn hidden<'t>(
    text: &'t str,
    secrets: impl IntoIterator<Item = impl AsRef<str>>,
) -> Cow<'t, str> {
    let mut places = Vec::new();
    for secret in secrets {
        let secret = secret.as_ref();
        if secret.is_empty() || !text.contains(secret) {
            continue;
        }
        for (start, _) in text.match_indices(secret) {
            // It may begin again before it ends, as in `ababab`.
            let near = &text[start..text.floor_char_boundary(start + 2 * secret.len() - 1)];
            places.push(start..start + near.rfind(secret).unwrap_or(0) + secret.len());
        }
    }
    if places.is_empty() { text.into() } else { masked(text, places).into() }
}

/// `text` with one mask for each run of `places`, which are ranges of its bytes.
pub fn masked(text: &str, mut places: Vec<Range<usize>>) -> String {
    places.sort_by_key(|place| place.start);
    let (mut masked, mut end) = (String::new(), 0);
    for place in places {
        if place.start > end || masked.is_empty() {
            masked.extend([text.get(end..place.start).unwrap_or_default(), MASK]);
        }
        end = end.max(place.end);
    }
    masked + text.get(end..).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_part_of_a_secret_is_left() {
        let cases: [(&str, &[&str], &str); 6] = [
            ("no pg://me:hunter2@db!", &["pg", "pg://me:hunter2@db"], "no #!"),
            ("<north-wind-mill>", &["north-wind", "wind-mill"], "<#>"),
            ("<ababab> abab", &["abab"], "<#> #"),
            ("ééé and é", &["éé"], "# and é"),
            ("one, two", &["one", "sensitive", "two"], "#, #"),
            ("plain", &["", "other"], "plain"),
        ];
        for (text, secrets, shown) in cases {
            assert_eq!(hidden(text, secrets).replace(MASK, "#"), shown);
        }
    }
}
