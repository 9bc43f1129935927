//! Python's `fnmatch`, in which `*` crosses every separator.

/// Whether `pattern` holds anything but plain text.
pub fn is_pattern(pattern: &str) -> bool {
    pattern.contains(['*', '?', '['])
}

/// Whether all of `text` matches.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern, text);
    // Only the last star ever needs to take more.
    let mut after_star: Option<(&str, &str)> = None;
    loop {
        if let Some(rest) = pattern.strip_prefix('*') {
            pattern = rest;
            after_star = Some((pattern, text));
            continue;
        }
        let Some((letter, later)) = split_first(text) else { return pattern.is_empty() };
        if let Some(rest) = accept(pattern, letter) {
            (pattern, text) = (rest, later);
            continue;
        }
        let Some((resumed, tried)) = after_star else { return false };
        (pattern, text) = (resumed, split_first(tried).map_or("", |(_, later)| later));
        after_star = Some((pattern, text));
    }
}

fn split_first(text: &str) -> Option<(char, &str)> {
    let mut letters = text.chars();
    Some((letters.next()?, letters.as_str()))
}

/// The rest of the pattern, if its first element takes `letter`.
fn accept(pattern: &str, letter: char) -> Option<&str> {
    let (first, rest) = split_first(pattern)?;
    if first == '['
        && let Some((is_member, rest)) = test_class(rest, letter)
    {
        return is_member.then_some(rest);
    }
    (first == '?' || first == letter).then_some(rest)
}

/// `None` if the bracket is never closed, and so stands for itself.
fn test_class(pattern: &str, letter: char) -> Option<(bool, &str)> {
    let (is_negated, body) = pattern.strip_prefix('!').map_or((false, pattern), |it| (true, it));
    let (end, _) = body.char_indices().skip(1).find(|(_, it)| *it == ']')?;
    let (mut members, mut found) = (&body[..end], false);
    while let Some((low, rest)) = split_first(members) {
        let (high, rest) = rest.strip_prefix('-').and_then(split_first).unwrap_or((low, rest));
        found |= (low..=high).contains(&letter);
        members = rest;
    }
    Some((found != is_negated, &body[end + 1..]))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn agrees_with_python() {
        let yes = [("*", ""), ("a*c", "a/b/c"), ("w[0-3]", "w2"), ("[!a]", "é"), ("[]]", "]")];
        let more = [("[a", "[a"), ("[a-]", "-"), ("*a*b", "xaxab"), ("?", "é")];
        for (pattern, text) in yes.into_iter().chain(more) {
            assert!(matches(pattern, text), "{pattern} on {text}");
        }
        for (pattern, text) in [("a", "A"), ("?", ""), ("[!a]", "a"), ("a*b", "abc"), ("", "a")] {
            assert!(!matches(pattern, text), "{pattern} on {text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn a_star_stands_for_any_part(head in "[abé]{0,5}", part in ".{0,5}", tail in "[abé]{0,5}") {
            let (pattern, text) = (format!("{head}*{tail}"), format!("{head}{part}{tail}"));
            prop_assert!(matches(&pattern, &text));
            prop_assert!(!matches(&pattern, &(text + "c")) || tail.is_empty());
        }
    }
}
