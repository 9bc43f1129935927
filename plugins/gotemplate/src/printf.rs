//! Go's `fmt`.

use crate::limits::{self, Walk};
use crate::{Integer, Result, Value};

/// Go refuses a wider field.
const MAX_WIDTH: usize = 1_000_000;

#[derive(Clone, Copy, Default)]
struct Verb {
    letter: char,
    plus: bool,
    minus: bool,
    sharp: bool,
    space: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
}

/// `%v`.
pub fn write(out: &mut Vec<u8>, value: &Value) -> Result<()> {
    if let Value::Text(text) = value {
        out.extend_from_slice(text);
        return Ok(());
    }
    Printer { out, walk: Walk::default() }.value(value, Verb { letter: 'v', ..Verb::default() }, 0)
}

/// `Sprint`, which puts a space between two values if neither is text, or else `Sprintln`.
pub fn print(values: &[Value], is_line: bool) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for (index, value) in values.iter().enumerate() {
        if index > 0 && (is_line || value.as_text().or(values[index - 1].as_text()).is_none()) {
            out.push(b' ');
        }
        write(&mut out, value)?;
    }
    out.extend(is_line.then_some(b'\n'));
    Ok(out)
}

/// `Sprintf`, which reports a mistake in its result.
pub fn printf(format: &[u8], values: &[Value]) -> Result<Vec<u8>> {
    let mut out = Vec::with_capacity(format.len() + 32);
    let mut reader = Reader { rest: format, values, next: 0, reorders: false, is_bad_index: false };
    while let Some(at) = memchr::memchr(b'%', reader.rest) {
        out.extend_from_slice(&reader.rest[..at]);
        reader.rest = &reader.rest[at + 1..];
        let Some(verb) = reader.verb(&mut out) else {
            out.extend(b"%!(NOVERB)");
            break;
        };
        match values.get(reader.next) {
            _ if verb.letter == '%' => out.push(b'%'),
            _ if reader.is_bad_index => out.extend(format!("%!{}(BADINDEX)", verb.letter).bytes()),
            None => out.extend(format!("%!{}(MISSING)", verb.letter).bytes()),
            Some(value) => {
                reader.next += 1;
                Printer { out: &mut out, walk: Walk::default() }.value(value, verb, 0)?;
            }
        }
    }
    out.extend_from_slice(reader.rest);
    if !reader.reorders && reader.next < values.len() {
        for (index, value) in values[reader.next..].iter().enumerate() {
            out.extend(if index == 0 { "%!(EXTRA " } else { ", " }.bytes());
            if !value.is_nil() {
                out.extend(value.type_name().bytes().chain([b'=']));
            }
            write(&mut out, value)?;
        }
        out.push(b')');
    }
    Ok(out)
}

struct Reader<'a> {
    rest: &'a [u8],
    values: &'a [Value],
    next: usize,
    reorders: bool,
    is_bad_index: bool,
}

impl Reader<'_> {
    fn eat(&mut self, byte: u8) -> bool {
        self.rest.strip_prefix(&[byte]).map(|rest| self.rest = rest).is_some()
    }

    fn digits(&mut self) -> Option<usize> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let digits = self.rest.split_off(..length)?;
        std::str::from_utf8(digits).ok()?.parse().ok().filter(|it| *it <= MAX_WIDTH)
    }

    fn index(&mut self) {
        if self.eat(b'[') {
            self.reorders = true;
            let index = self.digits().filter(|it| (1..=self.values.len()).contains(it));
            match (index, self.eat(b']')) {
                (Some(index), true) => self.next = index - 1,
                _ => self.is_bad_index = true,
            }
        }
    }

    /// Digits, or `*` for the next value.
    fn size(&mut self, out: &mut Vec<u8>, complaint: &str) -> Option<i64> {
        self.index();
        if !self.eat(b'*') {
            return self.digits().map(|size| size as i64);
        }
        let value = self.values.get(self.next);
        self.next += usize::from(value.is_some());
        match value {
            Some(Value::Int(size, _)) if size.unsigned_abs() <= MAX_WIDTH as u64 => Some(*size),
            _ => {
                out.extend(complaint.bytes());
                None
            }
        }
    }

    fn verb(&mut self, out: &mut Vec<u8>) -> Option<Verb> {
        let mut verb = Verb::default();
        self.is_bad_index = false;
        loop {
            *match self.rest.first() {
                Some(b'+') => &mut verb.plus,
                Some(b'-') => &mut verb.minus,
                Some(b'#') => &mut verb.sharp,
                Some(b' ') => &mut verb.space,
                Some(b'0') => &mut verb.zero,
                _ => break,
            } = true;
            self.rest = &self.rest[1..];
        }
        let width = self.size(out, "%!(BADWIDTH)").unwrap_or(0);
        (verb.width, verb.minus) = (width.unsigned_abs() as usize, verb.minus || width < 0);
        if self.rest.len() > 1 && self.eat(b'.') {
            verb.precision = self.size(out, "%!(BADPREC)").unwrap_or(0).try_into().ok();
        }
        self.index();
        let start = String::from_utf8_lossy(&self.rest[..self.rest.len().min(4)]);
        verb.letter = start.chars().next()?;
        self.rest = self.rest.get(verb.letter.len_utf8()..).unwrap_or_default();
        Some(verb)
    }
}

struct Printer<'a> {
    out: &'a mut Vec<u8>,
    walk: Walk,
}

impl Printer<'_> {
    fn put(&mut self, text: &str) {
        self.out.extend_from_slice(text.as_bytes());
    }

    fn pad(&mut self, text: &[u8], verb: Verb) {
        let length =
            if verb.width == 0 { 0 } else { String::from_utf8_lossy(text).chars().count() };
        let filler = if verb.zero && !verb.minus { b'0' } else { b' ' };
        let padding = std::iter::repeat_n(filler, verb.width.saturating_sub(length));
        if verb.minus {
            self.out.extend(text.iter().copied().chain(padding));
        } else {
            self.out.extend(padding.chain(text.iter().copied()));
        }
    }

    fn value(&mut self, value: &Value, verb: Verb, depth: usize) -> Result<()> {
        self.walk.visit(depth)?;
        limits::check_text(self.out.len())?;
        match (value, verb.letter) {
            (_, 'T') => self.pad(value.type_name().as_bytes(), verb),
            (Value::Nil, _) if depth > 0 && is_source(verb) => self.put("interface {}(nil)"),
            (Value::Nil, letter) if letter == 'v' || depth > 0 => self.pad(b"<nil>", verb),
            (Value::Nil, letter) => self.put(&format!("%!{letter}(<nil>)")),
            (Value::Bool(truth), 't' | 'v') => self.pad(truth.to_string().as_bytes(), verb),
            (Value::Int(number, _), 'v' | 'd' | 'b' | 'o' | 'O' | 'x' | 'X' | 'c' | 'q' | 'U') => {
                self.integer(*number, verb);
            }
            (Value::Float(number), 'v' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G') => {
                self.float(*number, verb)
            }
            (Value::Text(text), 'v')
            | (Value::Text(text) | Value::Bytes(text), 's' | 'q' | 'x' | 'X') => {
                self.text(text, verb);
            }
            (Value::Bytes(bytes), _) => {
                let byte = |it: &u8| (None, Value::Int((*it).into(), Integer::Uint8));
                self.parts(value, "[", bytes.iter().map(byte).collect(), verb, depth)?;
            }
            (Value::List(list), _) => {
                self.parts(
                    value,
                    "[",
                    list.iter().map(|it| (None, it.clone())).collect(),
                    verb,
                    depth,
                )?;
            }
            (Value::Map(map), _) => {
                let parts = map.pairs().into_iter().map(|(key, it)| (Some(key.into()), it));
                self.parts(value, "map[", parts.collect(), verb, depth)?;
            }
            (Value::Object(object), _) => match object.text() {
                Some(text) => self.value(&text.into(), verb, depth)?,
                None => {
                    let fields = object.fields().into_iter();
                    let parts = fields.map(|(key, it)| (verb.plus.then(|| key.into()), it));
                    self.parts(value, "{", parts.collect(), verb, depth)?;
                }
            },
            (_, letter) => {
                self.put(&format!("%!{letter}({}=", value.type_name()));
                self.value(value, Verb { letter: 'v', ..verb }, depth)?;
                self.put(")");
            }
        }
        Ok(())
    }

    fn parts(
        &mut self,
        whole: &Value,
        open: &str,
        parts: Vec<(Option<Value>, Value)>,
        verb: Verb,
        depth: usize,
    ) -> Result<()> {
        let (open, between) = if is_source(verb) { ("{", ", ") } else { (open, " ") };
        self.put(if is_source(verb) { whole.type_name() } else { "" });
        self.put(open);
        for (index, (key, value)) in parts.iter().enumerate() {
            self.put(if index > 0 { between } else { "" });
            if let Some(key) = key {
                self.value(key, verb, depth + 1)?;
                self.put(":");
            }
            self.value(value, verb, depth + 1)?;
        }
        self.put(if open == "{" { "}" } else { "]" });
        Ok(())
    }

    fn text(&mut self, text: &[u8], verb: Verb) {
        if let 'x' | 'X' = verb.letter {
            let bytes = text.iter().take(verb.precision.unwrap_or(usize::MAX));
            let digits: Vec<_> = bytes.map(|byte| format!("{byte:02x}")).collect();
            let prefix = if verb.sharp && !text.is_empty() { "0x" } else { "" };
            let between = if verb.space { format!(" {prefix}") } else { String::new() };
            let hex = [prefix, &digits.join(&between)].concat();
            return self.pad(in_case_of(verb, hex).as_bytes(), verb);
        }
        let mut starts = (0..text.len()).filter(|at| text[*at] & 0xc0 != 0x80);
        let text = &text[..verb.precision.and_then(|it| starts.nth(it)).unwrap_or(text.len())];
        let is_raw = |it: &str| !it.contains(|it: char| it == '`' || it.is_control() && it != '\t');
        if verb.letter == 'q' && verb.sharp && std::str::from_utf8(text).is_ok_and(is_raw) {
            self.pad(&[b"`", text, b"`"].concat(), verb);
        } else if verb.letter == 'q' || is_source(verb) {
            self.pad(quote(text, '"', verb.plus).as_bytes(), verb);
        } else {
            self.pad(text, verb);
        }
    }

    fn integer(&mut self, number: i64, verb: Verb) {
        let size = number.unsigned_abs();
        let letter = u32::try_from(number).ok().and_then(char::from_u32).unwrap_or('\u{fffd}');
        let (prefix, digits) = match verb.letter {
            'c' => return self.pad(letter.to_string().as_bytes(), verb),
            'q' => {
                return self
                    .pad(quote(letter.to_string().as_bytes(), '\'', verb.plus).as_bytes(), verb);
            }
            'U' => return self.pad(format!("U+{number:04X}").as_bytes(), verb),
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'O' => ("0o", format!("{size:o}")),
            'x' | 'X' => ("0x", format!("{size:x}")),
            _ => ("", size.to_string()),
        };
        let prefix = if verb.sharp || verb.letter == 'O' { prefix } else { "" };
        let sign = sign(number < 0, verb);
        let filled =
            if verb.zero && !verb.minus { verb.width.saturating_sub(sign.len()) } else { 0 };
        let zeros = "0".repeat(verb.precision.unwrap_or(filled).saturating_sub(digits.len()));
        let text = in_case_of(verb, [sign, prefix, &zeros, &digits].concat());
        self.pad(text.as_bytes(), Verb { zero: false, ..verb });
    }

    fn float(&mut self, number: f64, verb: Verb) {
        if !number.is_finite() {
            return self.pad(general(number, None).as_bytes(), Verb { zero: false, ..verb });
        }
        // Rust formats no more digits than this.
        let precision = verb.precision.map(|it| it.min(60_000));
        let (size, digits) = (number.abs(), precision.unwrap_or(6));
        let text = match verb.letter {
            'f' | 'F' => format!("{size:.digits$}"),
            'e' | 'E' => go_exponent(&format!("{size:.digits$e}")),
            _ => general(size, precision),
        };
        let (sign, text) = (sign(number.is_sign_negative(), verb), in_case_of(verb, text));
        let filled = if verb.zero && !verb.minus { verb.width } else { 0 };
        let zeros = "0".repeat(filled.saturating_sub(sign.len() + text.len()));
        self.pad([sign, &zeros, &text].concat().as_bytes(), verb);
    }
}

/// `%#v` prints Go's source.
fn is_source(verb: Verb) -> bool {
    verb.sharp && verb.letter == 'v'
}

fn sign(is_negative: bool, verb: Verb) -> &'static str {
    match verb {
        _ if is_negative => "-",
        Verb { plus: true, letter, .. } if letter != 'v' => "+",
        Verb { space: true, .. } => " ",
        _ => "",
    }
}

fn in_case_of(verb: Verb, text: String) -> String {
    if "XEG".contains(verb.letter) { text.to_ascii_uppercase() } else { text }
}

fn split_exponent(scientific: &str) -> (&str, i32) {
    let (digits, exponent) = scientific.split_once('e').unwrap_or((scientific, "0"));
    (digits, exponent.parse().unwrap_or(0))
}

fn go_exponent(scientific: &str) -> String {
    let (digits, exponent) = split_exponent(scientific);
    format!("{digits}e{exponent:+03}")
}

/// `%g`, under which a million is `1e+06`.
pub fn general(number: f64, precision: Option<usize>) -> String {
    if !number.is_finite() {
        return if number.is_nan() {
            "NaN"
        } else if number > 0.0 {
            "+Inf"
        } else {
            "-Inf"
        }
        .into();
    }
    let precision = precision.map(|it| it.max(1));
    let rounded = precision.and_then(|it| format!("{number:.*e}", it - 1).parse().ok());
    let number = rounded.unwrap_or(number);
    let scientific = format!("{number:e}");
    let limit = precision.map_or(6, |it| it as i32);
    if (-4..limit).contains(&split_exponent(&scientific).1) {
        number.to_string()
    } else {
        go_exponent(&scientific)
    }
}

/// Go's `unicode.IsPrint`, but for code points that Unicode has not assigned.
fn is_printable(letter: char) -> bool {
    let is_invisible = matches!(
        letter,
        '\u{ad}' | '\u{600}'..='\u{605}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{e000}'..='\u{f8ff}' | '\u{feff}'
        | '\u{fff0}'..='\u{fffb}' | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e00ff}' | '\u{f0000}'..
    );
    letter == ' ' || !(letter.is_control() || letter.is_whitespace() || is_invisible)
}

/// `%q`.
pub fn quote(text: &[u8], mark: char, is_ascii_only: bool) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push(mark);
    for chunk in text.utf8_chunks() {
        for letter in chunk.valid().chars() {
            let code = u32::from(letter);
            match letter {
                _ if letter == mark || letter == '\\' => quoted.extend(['\\', letter]),
                ' '..='~' => quoted.push(letter),
                '\x07'..='\r' => quoted.extend(['\\', b"abtnvfr"[code as usize - 7].into()]),
                ..='\x7f' => quoted += &format!("\\x{code:02x}"),
                _ if is_printable(letter) && !is_ascii_only => quoted.push(letter),
                ..='\u{ffff}' => quoted += &format!("\\u{code:04x}"),
                _ => quoted += &format!("\\U{code:08x}"),
            }
        }
        quoted.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
    }
    quoted.push(mark);
    quoted
}
