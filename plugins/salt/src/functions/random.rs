//! `random.*`.

use saltern_jinja::{Args, Value};
use saltern_sdk::{Problem, Result, machine};

use super::{Entry, formats, required, text_or};
use crate::render::Scope;

const LONGEST_TEXT: usize = 4096;

pub const ALL: &[Entry] = &[
    ("random.get_str", text),
    ("random.hash", |scope, name, arguments| {
        let [value, algorithm] = arguments.bind(name, ["value", "algorithm"])?;
        let algorithm = text_or(algorithm, "sha512");
        if !["md5", "sha1", "sha256", "sha512"].contains(&&*algorithm) {
            return Err(Problem::new(format!("the algorithm `{algorithm}` is not supported")));
        }
        formats::through_filter(scope, &algorithm, required(name, "value", value)?)
    }),
    ("random.rand_int", |_, name, arguments| {
        let [first, last] = arguments.bind(name, ["start", "end"])?;
        let number = |given: Option<Value>, default| given.map_or(Some(default), |it| it.as_int());
        let ends = number(first, 1).zip(number(last, 10)).filter(|(first, last)| first <= last);
        let (first, last) = ends.ok_or_else(|| Problem::new("no number lies in that range"))?;
        let offset = below(last.abs_diff(first).saturating_add(1));
        Ok(first.saturating_add_unsigned(offset).into())
    }),
];

/// From 128 bits, so that the remainder favours no number.
fn below(limit: u64) -> u64 {
    let bits = machine::random(16).into_iter().fold(0, |all, byte| all << 8 | u128::from(byte));
    u64::try_from(bits % u128::from(limit)).unwrap_or(0)
}

fn text(_: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let names = ["length", "chars", "lowercase", "uppercase", "digits", "punctuation"];
    let [length, given, lower, upper, digits, punctuation] = arguments.bind(name, names)?;
    let length = length.map_or(Some(20), |it| usize::try_from(it.as_int()?).ok());
    let length = length.filter(|it| *it <= LONGEST_TEXT).ok_or_else(|| {
        Problem::new(format!("`length` must be a number of at most {LONGEST_TEXT}"))
    })?;
    let is_on = |flag: &Option<Value>| flag.as_ref().is_none_or(Value::is_true);
    let is_wanted = |letter: &char| match letter {
        'a'..='z' => is_on(&lower),
        'A'..='Z' => is_on(&upper),
        '0'..='9' => is_on(&digits),
        _ => is_on(&punctuation),
    };
    let letters: Vec<char> = match text_or(given, "") {
        given if given.is_empty() => ('!'..='~').filter(is_wanted).collect(),
        given => given.chars().collect(),
    };
    if letters.is_empty() {
        return Err(Problem::new("there is no letter to choose from"));
    }
    let chosen = (0..length).filter_map(|_| letters.get(below(letters.len() as u64) as usize));
    Ok(String::from_iter(chosen).into())
}
