//! A function's arguments, from the words of a command line.

use saltern_jinja::{Args, Value, yaml};

/// Each word is `VALUE` or `NAME=VALUE`. Of two with one name, the later counts.
pub fn parse(words: &[String]) -> Args {
    let mut arguments = Args::default();
    for word in words {
        match named(word) {
            Some((name, text)) => {
                arguments.take_named(name);
                arguments.named.push((name.into(), value(text)));
            }
            None => arguments.positional.push(value(word)),
        }
    }
    arguments
}

/// Text of several lines is a script, whose first line may well set a variable.
fn named(word: &str) -> Option<(&str, &str)> {
    let (name, text) = word.strip_suffix('\n').unwrap_or(word).split_once('=')?;
    let is_name = name.starts_with(|it: char| it.is_alphabetic() || it == '_')
        && name.chars().all(|it| it.is_alphanumeric() || matches!(it, '_' | '.' | '-'));
    (is_name && !text.starts_with('=') && !text.contains('\n')).then_some((name, text))
}

/// Read as YAML, unless that would mangle what was plainly meant as text.
fn value(text: &str) -> Value {
    let bare = text.trim();
    let is_grouped_digits =
        bare.contains('_') && bare.bytes().all(|it| it == b'_' || it.is_ascii_digit());
    if matches!(bare, "" | "---" | "..." | "|" | "!")
        || is_grouped_digits
        || text.contains(['\t', '\r', '\n'])
    {
        return text.into();
    }
    if text == "None" {
        return Value::None;
    }
    match yaml::load("argument", text) {
        Ok(Value::None | Value::Str(_)) if text.contains('#') => text.into(),
        Ok(Value::Dict(_)) if !text.starts_with('{') => text.into(),
        Ok(Value::List(_)) if !text.starts_with('[') => text.into(),
        Ok(value) => value,
        Err(_) => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn values_are_yaml_unless_they_are_plainly_text() {
        for (word, expected) in [
            ("True", "True"),
            ("off", "False"),
            ("None", "None"),
            ("0644", "644"),
            ("1.5", "1.5"),
            ("'12'", "'12'"),
            ("1_000", "'1_000'"),
            ("[a, 1]", "['a', 1]"),
            ("{a: {b: yes}}", "{'a': {'b': True}}"),
            ("a: b", "'a: b'"),
            ("- a", "'- a'"),
            ("echo a # b", "'echo a # b'"),
            ("{unclosed", "'{unclosed'"),
            ("*", "'*'"),
            ("", "''"),
            ("a\tb", "'a\\tb'"),
        ] {
            assert_eq!(value(word).repr(), expected, "{word}");
        }
    }

    #[test]
    fn only_a_name_and_one_line_make_a_named_argument() {
        let words =
            ["a=1", "x==y", "1a=2", "b c=3", "A=1\necho", "m.n-o=", "a=2"].map(String::from);
        let Args { positional, named } = parse(&words);
        assert_eq!(Value::from(positional).repr(), r"['x==y', '1a=2', 'b c=3', 'A=1\necho']");
        assert_eq!(named, [("m.n-o".into(), "".into()), ("a".into(), Value::Int(2))]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_word_is_one_argument(word in r#"[a-c0-9=:,#&*!|>'"\[\]{} \né-]{0,12}"#) {
            let Args { positional, named } = parse(&[word]);
            prop_assert_eq!(positional.len() + named.len(), 1);
        }
    }
}
