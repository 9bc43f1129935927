//! Upper and lower case, and the styles of names.

use super::{Call, Function, exactly};
use crate::Result;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "upper", |c| recase(c, |_, letter| upper(letter))),
    exactly(1, "lower", |c| recase(c, |_, letter| lower(letter))),
    exactly(1, "title", |c| {
        recase(c, |before, letter| {
            let is_mark = before.is_ascii() && !before.is_ascii_alphanumeric() && before != '_';
            if is_mark || before.is_whitespace() { upper(letter) } else { letter }
        })
    }),
    exactly(1, "untitle", |c| {
        recase(c, |before, it| if before.is_whitespace() { lower(it) } else { it })
    }),
    exactly(1, "swapcase", |c| {
        recase(c, |_, it| if it.is_uppercase() { lower(it) } else { upper(it) })
    }),
    exactly(1, "initials", |c| {
        let first = |word: &str| word.bytes().next().map(char::from);
        Ok(c.str(0)?.split_whitespace().filter_map(first).collect::<String>().into())
    }),
    exactly(1, "snakecase", |c| Ok(connected(&c.str(0)?, '_').into())),
    exactly(1, "kebabcase", |c| Ok(connected(&c.str(0)?, '-').into())),
    exactly(1, "camelcase", |c| Ok(pascal(&c.str(0)?).into())),
];

/// Go maps one character to one, so `ß` stays.
fn upper(letter: char) -> char {
    let mut mapped = letter.to_uppercase();
    mapped.next().filter(|_| mapped.next().is_none()).unwrap_or(letter)
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

/// `change` gets each character after the one before it.
fn recase(c: &Call, change: fn(char, char) -> char) -> Result {
    let text = c.str(0)?;
    let pairs = [' '].into_iter().chain(text.chars()).zip(text.chars());
    Ok(pairs.map(|(before, letter)| change(before, letter)).collect::<String>().into())
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Connector,
    Punctuation,
    Upper,
    Lower,
    Digit,
    Other,
}

fn class(letter: char) -> Class {
    match letter {
        _ if letter == '-' || letter == '_' || letter.is_whitespace() => Class::Connector,
        _ if letter.is_ascii_punctuation() && !"$+<=>^`|~".contains(letter) => Class::Punctuation,
        _ if letter.is_uppercase() => Class::Upper,
        '\u{3400}'..='\u{9fcc}' => Class::Other,
        _ if letter.is_alphabetic() => Class::Lower,
        _ if letter.is_numeric() => Class::Digit,
        _ => Class::Other,
    }
}

/// Runs of one class. The last capital before small letters goes with them.
fn words(text: &str) -> Vec<(Class, String)> {
    let letters: Vec<char> = text.chars().collect();
    let mut words: Vec<(Class, String)> = Vec::new();
    for (at, letter) in letters.iter().enumerate() {
        let (own, before) = (class(*letter), class(letters[at.saturating_sub(1)]));
        let starts_word =
            own == Class::Upper && letters.get(at + 1).is_some_and(|it| class(*it) == Class::Lower);
        match words.last_mut() {
            Some((_, word))
                if !starts_word
                    && (before == own || before == Class::Upper && own == Class::Lower) =>
            {
                word.push(*letter);
            }
            _ => words.push((own, letter.to_string())),
        }
    }
    words
}

/// A number joins the small letters after it (`http_2xx`), or else the word before (`bld4_floor`).
fn connected(text: &str, connector: char) -> String {
    let words = words(text);
    let mut out = String::new();
    let (mut before, mut is_in_number) = (Class::Connector, false);
    for (at, (own, word)) in words.iter().enumerate() {
        let leads_letters = words.get(at + 1).is_some_and(|(next, _)| *next == Class::Lower);
        let is_apart = match (before, own) {
            (Class::Connector | Class::Punctuation, _)
            | (_, Class::Connector | Class::Punctuation) => false,
            (_, Class::Lower | Class::Digit) if is_in_number => false,
            (_, Class::Digit) => leads_letters,
            _ => true,
        };
        out.extend(is_apart.then_some(connector));
        out.extend(
            word.chars().map(|it| if *own == Class::Connector { connector } else { lower(it) }),
        );
        is_in_number = *own == Class::Digit || is_in_number && *own == Class::Lower;
        before = *own;
    }
    out
}

fn pascal(text: &str) -> String {
    let is_connector = |letter: char| class(letter) == Class::Connector;
    let body = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - body.len()].to_owned();
    let (mut starts_word, mut is_shouting) = (true, false);
    let mut letters = body.chars().peekable();
    while let Some(letter) = letters.next() {
        if is_connector(letter) {
            out.extend(letters.peek().is_none_or(|next| is_connector(*next)).then_some(letter));
        } else {
            is_shouting = letter.is_uppercase() && (starts_word || is_shouting);
            out.push(if starts_word {
                upper(letter)
            } else if is_shouting {
                lower(letter)
            } else {
                letter
            });
        }
        starts_word = is_connector(letter);
    }
    out
}
