//! The words and literals inside an action.

use crate::syntax::Name;
use crate::{Result, Value};

pub struct Scanner<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

pub fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

impl<'a> Scanner<'a> {
    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        let is_there = self.rest().starts_with(expected.as_bytes());
        self.at += if is_there { expected.len() } else { 0 };
        is_there
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> Name {
        let start = self.at;
        self.at += self.rest().iter().take_while(|byte| wanted(**byte)).count();
        start..self.at
    }

    pub fn skip_space(&mut self) {
        self.take_while(is_space);
    }

    /// Takes the next word if it is this one.
    pub fn keyword(&mut self, word: &str) -> bool {
        !self.rest().get(word.len()).copied().is_some_and(is_word) && self.eat(word)
    }

    pub fn is_at_close(&self) -> bool {
        self.rest().starts_with(b"}}")
            || self.rest().starts_with(b"-}}") && is_space(self.text[self.at - 1])
    }

    /// Takes `}}`, or `-}}` and the space after it.
    pub fn close(&mut self) -> Result<()> {
        self.skip_space();
        if !self.is_at_close() {
            return Err(self.unexpected().into());
        }
        if !self.eat("}}") {
            self.at += 3;
            self.skip_space();
        }
        Ok(())
    }

    pub fn unexpected(&self) -> String {
        match self.peek() {
            None => "the action has no closing `}}`".into(),
            Some(byte) => format!("unexpected `{}` in an action", byte.escape_ascii()),
        }
    }

    pub fn string(&mut self) -> Result<Vec<u8>> {
        if self.eat("`") {
            let raw = self.take_while(|byte| byte != b'`');
            let text = self.text[raw].iter().copied().filter(|byte| *byte != b'\r').collect();
            return if self.eat("`") { Ok(text) } else { Err("a raw string has no end".into()) };
        }
        if self.eat("\"") { self.quoted(b'"') } else { Err(self.unexpected().into()) }
    }

    pub fn character(&mut self) -> Result {
        self.at += 1;
        let bytes = self.quoted(b'\'')?;
        let letters: Vec<char> = String::from_utf8_lossy(&bytes).chars().collect();
        match (&bytes[..], &letters[..]) {
            ([byte], _) => Ok(Value::int(*byte)),
            (_, [letter]) => Ok(Value::int(u32::from(*letter))),
            _ => Err("single quotes hold one character; put text in double quotes".into()),
        }
    }

    fn quoted(&mut self, quote: u8) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            let plain = self.take_while(|byte| ![quote, b'\\', b'\n'].contains(&byte));
            text.extend_from_slice(&self.text[plain]);
            if self.eat("\\") {
                self.escape(quote, &mut text).ok_or("a string has an escape that Go lacks")?;
            } else if self.peek() == Some(quote) {
                self.at += 1;
                return Ok(text);
            } else {
                return Err("a quoted string has no end".into());
            }
        }
    }

    fn escape(&mut self, quote: u8, text: &mut Vec<u8>) -> Option<()> {
        let letter = self.peek()?;
        self.at += usize::from(!letter.is_ascii_digit());
        let mut digits = |count: usize, radix| {
            let mut digits = self.rest().get(..count)?.iter();
            self.at += count;
            digits.try_fold(0, |sum, digit| Some(sum * radix + char::from(*digit).to_digit(radix)?))
        };
        match letter {
            b'x' => text.push(digits(2, 16)?.try_into().ok()?),
            b'0'..=b'7' => text.push(digits(3, 8)?.try_into().ok()?),
            b'u' | b'U' => {
                let code = digits(if letter == b'u' { 4 } else { 8 }, 16)?;
                text.extend(char::from_u32(code)?.to_string().bytes());
            }
            _ if letter == quote => text.push(quote),
            _ => text.push(b"\x07\x08\x0c\n\r\t\x0b\\"[memchr::memchr(letter, b"abfnrtv\\")?]),
        }
        Some(())
    }

    pub fn number(&mut self) -> Result {
        let start = self.at;
        self.at += 1;
        self.take_while(|byte| is_word(byte) || byte == b'.');
        if matches!(
            (self.text[self.at - 1], self.peek()),
            (b'e' | b'E' | b'p' | b'P', Some(b'+' | b'-'))
        ) {
            self.at += 1;
            self.take_while(is_word);
        }
        let text = String::from_utf8_lossy(&self.text[start..self.at]);
        let float = || text.replace('_', "").parse().ok().filter(|it: &f64| it.is_finite());
        parse_integer(&text)
            .map(Value::int)
            .or_else(|| text.contains(['.', 'e', 'E']).then(float)?.map(Value::Float))
            .or_else(|| hex_float(&text).map(Value::Float))
            .ok_or_else(|| "a number is malformed or too large".into())
    }
}

/// As in `0x1.8p10`.
fn hex_float(text: &str) -> Option<f64> {
    let (digits, power) = text.split_once(['p', 'P']).filter(|_| text.contains(['x', 'X']))?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let power = f64::from(power.parse::<i16>().ok()?) - 4.0 * fraction.len() as f64;
    Some(parse_integer(&[whole, fraction].concat())? as f64 * power.exp2())
        .filter(|it| it.is_finite())
}

/// An integer as Go writes them, in which a `_` may stand only between digits or after a prefix.
pub fn parse_integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let splits_a_prefix =
        matches!(unsigned.as_bytes(), [b'0', b'_', next, ..] if !next.is_ascii_digit());
    if splits_a_prefix || unsigned.split('_').any(str::is_empty) {
        return None;
    }
    saltern_manifests::go_integer(&text.replace('_', ""))?.try_into().ok()
}
