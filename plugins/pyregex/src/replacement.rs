//! The templates of `re.sub`.

use crate::translate::{control_character, group_number, leading_digits, octal};
use crate::{Error, Result};

pub(crate) enum Piece {
    Character(char),
    Group(usize),
}

pub(crate) fn parse(template: &str, names: &[Option<String>]) -> Result<Vec<Piece>> {
    let fail = |cause: String| Error(format!("bad replacement: {cause}"));
    let group = |name: &str| {
        let number = group_number(name, names).map(Piece::Group);
        number.ok_or_else(|| fail(format!("the pattern has no group `{name}`")))
    };
    let mut pieces = Vec::new();
    let mut rest = template;
    while let Some((plain, escaped)) = rest.split_once('\\') {
        pieces.extend(plain.chars().map(Piece::Character));
        let first = escaped.chars().next().ok_or_else(|| fail("it ends in `\\`".into()))?;
        let (piece, length) = if let Some((character, length)) = octal(escaped) {
            (Piece::Character(character), length)
        } else if first.is_ascii_digit() {
            let digits = leading_digits(escaped, 10, 2);
            (group(digits)?, digits.len())
        } else if let Some((name, _)) = escaped.strip_prefix("g<").and_then(|it| it.split_once('>'))
        {
            (group(name)?, name.len() + 3)
        } else if let Some(character) = control_character(first) {
            (Piece::Character(character), 1)
        } else if first.is_ascii_alphabetic() {
            return Err(fail(format!("`\\{first}` is no escape")));
        } else {
            (Piece::Character('\\'), usize::from(first == '\\'))
        };
        pieces.push(piece);
        rest = &escaped[length..];
    }
    pieces.extend(rest.chars().map(Piece::Character));
    Ok(pieces)
}
