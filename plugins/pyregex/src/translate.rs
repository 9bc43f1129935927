//! Rewrites a Python pattern in the syntax of `fancy-regex`, where many of its plain characters
//! have a meaning.

use crate::{ASCII, DOTALL, Error, IGNORECASE, MULTILINE, Result, VERBOSE, flag_named};

const ASCII_BOUNDARY: &str =
    "(?:(?<=[0-9A-Z_a-z])(?![0-9A-Z_a-z])|(?<![0-9A-Z_a-z])(?=[0-9A-Z_a-z]))";

/// The pattern as one group that does not capture, and the names of those that do.
pub(crate) fn translate(pattern: &str, flags: u32) -> Result<(String, Vec<Option<String>>)> {
    let (output, names, outer_flags) = Default::default();
    let mut translator = Translator { rest: pattern, output, names, flags, outer_flags };
    while let Some(character) = translator.next() {
        translator.item(character)?;
    }
    let Translator { output, names, flags, outer_flags, .. } = translator;
    if !outer_flags.is_empty() {
        return Err(Error::in_pattern("a `(` is never closed"));
    }
    Ok((format!("{}{output})", opening(flags)), names))
}

fn opening(flags: u32) -> &'static str {
    if flags & IGNORECASE == 0 { "(?-i:" } else { "(?i:" }
}

pub(crate) fn leading_digits(text: &str, radix: u32, most: usize) -> &str {
    &text[..text.chars().take(most).take_while(|it| it.is_digit(radix)).count()]
}

/// The digits after a backslash, where they are a character rather than a group's number.
pub(crate) fn octal(text: &str) -> Option<(char, usize)> {
    let digits = leading_digits(text, 8, 3);
    let code = u8::from_str_radix(digits, 8).ok()?;
    (digits.starts_with('0') || digits.len() == 3).then_some((code.into(), digits.len()))
}

pub(crate) fn control_character(letter: char) -> Option<char> {
    "abtnvfr".find(letter).map(|index| char::from(7 + index as u8))
}

pub(crate) fn group_number(name: &str, names: &[Option<String>]) -> Option<usize> {
    let named = || Some(names.iter().position(|it| it.as_deref() == Some(name))? + 1);
    name.parse().ok().filter(|number| *number <= names.len()).or_else(named)
}

/// What a backslash and the characters after it stand for.
enum Escape {
    Character(char),
    Class(String),
}

struct Translator<'a> {
    rest: &'a str,
    output: String,
    names: Vec<Option<String>>,
    flags: u32,
    /// The flags outside each open group.
    outer_flags: Vec<u32>,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: char) -> Result<&'a str> {
        let missing = || Error::in_pattern(format_args!("a `{end}` is missing"));
        let (taken, rest) = self.rest.split_once(end).ok_or_else(missing)?;
        self.rest = rest;
        Ok(taken)
    }

    fn has(&self, flag: u32) -> bool {
        self.flags & flag != 0
    }

    fn literal(&mut self, character: char) {
        if character.is_ascii() && !character.is_ascii_alphanumeric() {
            self.output += &format!("\\x{:02x}", u32::from(character));
        } else {
            self.output.push(character);
        }
    }

    fn item(&mut self, character: char) -> Result<()> {
        match character {
            '\\' => self.backslash()?,
            '[' => self.class()?,
            '(' => self.group()?,
            ')' => {
                let unopened = || Error::in_pattern("a `)` closes nothing");
                self.flags = self.outer_flags.pop().ok_or_else(unopened)?;
                self.output.push(')');
            }
            '{' => self.repetition(),
            '.' if self.has(DOTALL) => self.output += "(?s:.)",
            '^' if self.has(MULTILINE) => self.output += "(?m:^)",
            '$' if self.has(MULTILINE) => self.output += "(?m:$)",
            '$' => self.output += r"(?=\n?\z)",
            '.' | '^' | '*' | '+' | '?' | '|' => self.output.push(character),
            '#' if self.has(VERBOSE) => {
                self.rest = self.rest.split_once('\n').unwrap_or_default().1
            }
            ' ' | '\t'..='\r' if self.has(VERBOSE) => {}
            _ => self.literal(character),
        }
        Ok(())
    }

    fn repetition(&mut self) {
        let after = self.rest.trim_start_matches(|it: char| it.is_ascii_digit() || it == ',');
        let bounds = &self.rest[..self.rest.len() - after.len()];
        match after.strip_prefix('}') {
            Some(rest) if !bounds.is_empty() && bounds.matches(',').count() < 2 => {
                let least = if bounds.starts_with(',') { "0" } else { "" };
                self.output += &format!("{{{least}{bounds}}}");
                self.rest = rest;
            }
            _ => self.literal('{'),
        }
    }

    fn reference(&self, name: &str) -> Result<usize> {
        group_number(name, &self.names)
            .ok_or_else(|| Error::in_pattern(format_args!("there is no group `{name}`")))
    }

    fn backslash(&mut self) -> Result<()> {
        let digits = leading_digits(self.rest, 10, 2);
        if !digits.is_empty() && octal(self.rest).is_none() {
            self.skip(digits);
            self.output += &format!("(?:\\{})", self.reference(digits)?);
        } else if self.skip("A") {
            self.output += r"\A";
        } else if self.skip("Z") {
            self.output += r"\z";
        } else if self.skip("b") {
            self.output += if self.has(ASCII) { ASCII_BOUNDARY } else { r"\b" };
        } else if self.has(ASCII) && self.skip("B") {
            self.output += &format!("(?!{ASCII_BOUNDARY})");
        } else if self.skip("B") {
            self.output += r"\B";
        } else {
            match self.escape()? {
                Escape::Character(character) => self.literal(character),
                Escape::Class(class) => self.output += &class,
            }
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<Escape> {
        let digits = leading_digits(self.rest, 8, 3);
        if let Ok(code) = u8::from_str_radix(digits, 8) {
            self.skip(digits);
            return Ok(Escape::Character(code.into()));
        }
        let letter = self.next().ok_or_else(|| Error::in_pattern("it ends in `\\`"))?;
        let bad = || Error::in_pattern(format_args!("bad escape `\\{letter}`"));
        let mut coded = |length| {
            let digits = leading_digits(self.rest, 16, length);
            self.skip(digits);
            let code = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() == length);
            code.and_then(char::from_u32).map(Escape::Character).ok_or_else(bad)
        };
        let members = match letter {
            'x' => return coded(2),
            'u' => return coded(4),
            'U' => return coded(8),
            'd' | 'D' => "0-9",
            'w' | 'W' => "0-9A-Z_a-z",
            's' | 'S' => r"\x09-\x0d\x20",
            _ if !letter.is_ascii_alphanumeric() => return Ok(Escape::Character(letter)),
            _ => return control_character(letter).map(Escape::Character).ok_or_else(bad),
        };
        Ok(Escape::Class(match (self.has(ASCII), letter.is_uppercase()) {
            (true, true) => format!("[^{members}]"),
            (true, false) => format!("[{members}]"),
            (false, _) => format!("\\{letter}"),
        }))
    }

    fn member(&mut self) -> Result<Escape> {
        match self.next().ok_or_else(|| Error::in_pattern("a `[` is never closed"))? {
            '\\' => self.escape(),
            character => Ok(Escape::Character(character)),
        }
    }

    fn class(&mut self) -> Result<()> {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.output += opening;
        loop {
            let first = self.member()?;
            let is_range = !self.rest.starts_with("-]") && self.skip("-");
            match (first, is_range.then(|| self.member()).transpose()?) {
                (Escape::Character(only), None) => self.literal(only),
                (Escape::Class(class), None) => self.output += &class,
                (Escape::Character(low), Some(Escape::Character(high))) if low <= high => {
                    self.literal(low);
                    self.output.push('-');
                    self.literal(high);
                }
                _ => return Err(Error::in_pattern("bad range of characters")),
            }
            if self.skip("]") {
                self.output.push(']');
                return Ok(());
            }
        }
    }

    fn group(&mut self) -> Result<()> {
        let opening = if !self.skip("?") {
            self.names.push(None);
            "(".into()
        } else if self.skip("P<") {
            let name = self.until('>')?;
            self.names.push(Some(name.into()));
            "(".into()
        } else if self.skip("P=") {
            let name = self.until(')')?;
            self.output += &format!("(?:\\{})", self.reference(name)?);
            return Ok(());
        } else if self.skip("#") {
            return self.until(')').map(drop);
        } else if self.skip("(") {
            let name = self.until(')')?;
            format!("(?({})", self.reference(name)?)
        } else if let Some(kind) = [":", "=", "!", "<=", "<!", ">"].iter().find(|it| self.skip(it))
        {
            format!("(?{kind}")
        } else {
            return self.inline_flags();
        };
        self.output += &opening;
        self.outer_flags.push(self.flags);
        Ok(())
    }

    fn inline_flags(&mut self) -> Result<()> {
        let (outer, mut is_on) = (self.flags, true);
        loop {
            match self.next() {
                Some('-') => is_on = false,
                Some(')') if self.output.is_empty() => return Ok(()),
                Some(')') => return Err(Error::in_pattern("flags such as `(?i)` must come first")),
                Some(':') => break,
                letter => {
                    let letter = letter.filter(char::is_ascii_lowercase);
                    let flag = letter.and_then(|it| flag_named(&it.to_string()));
                    let flag = flag.ok_or_else(|| Error::in_pattern("an unknown kind of `(?`"))?;
                    self.flags = if is_on { self.flags | flag } else { self.flags & !flag };
                }
            }
        }
        self.output += opening(self.flags);
        self.outer_flags.push(outer);
        Ok(())
    }
}
