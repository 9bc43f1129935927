//! `std.format` and `%`. `jsonnet` works the digits out in floating point, rounding halves up, so
//! they are not those of C or Rust.

use std::iter::Peekable;
use std::str::Chars;

use rsjsonnet_lang::program::{Program, Value as Evaluated};
use saltern_sdk::prelude::*;

use super::values;

const MAX_WIDTH: f64 = 1_000_000.0;

enum Piece {
    Text(String),
    Code(Code),
}

#[derive(Clone, Copy)]
enum Size {
    Given(f64),
    /// `*`: the next value gives it.
    Taken,
}

struct Code {
    key: Option<String>,
    flags: String,
    width: Size,
    precision: Option<Size>,
    letter: char,
}

/// The names that a template takes from an object, each once.
pub fn keys(template: &str) -> Result<Vec<String>> {
    let key = |piece| if let Piece::Code(code) = piece { code.key } else { None };
    let mut keys = Vec::from_iter(parse(template)?.into_iter().filter_map(key));
    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}

/// `given` is an array or an object.
pub fn fill<'p>(
    program: &mut Program<'p>,
    template: &str,
    given: &Evaluated<'p>,
) -> Result<String> {
    let (fields, items) = (given.to_object(), given.to_array().unwrap_or_default());
    let (mut text, mut rest) = (String::new(), items.iter());
    let mut take = |key: Option<&String>| match (&fields, key) {
        (None, _) => rest.next().ok_or_else(|| Problem::new("not enough values to format")),
        (Some(_), None) => Err(Problem::new("to format an object, name its fields: `%(name)s`")),
        (Some(fields), Some(key)) => {
            let found = fields.iter().find(|(name, _)| name.value() == key).map(|(_, it)| it);
            found.ok_or_else(|| Problem::new(format!("there is no field `{key}` to format")))
        }
    };
    for piece in parse(template)? {
        let code = match piece {
            Piece::Text(plain) => {
                text += &plain;
                continue;
            }
            Piece::Code(code) => code,
        };
        let mut size = |size| match size {
            Size::Given(number) => within_limit(Some(number)),
            Size::Taken => within_limit(take(None)?.as_number()),
        };
        let (width, precision) = (size(code.width)?, code.precision.map(size).transpose()?);
        let filled = match code.letter {
            '%' => "%".into(),
            's' => values::to_text(program, take(code.key.as_ref())?)?,
            'c' => character(take(code.key.as_ref())?)?,
            letter => {
                let wrong = || Problem::new(format!("`%{letter}` can format only a number"));
                code.number(
                    take(code.key.as_ref())?.as_number().ok_or_else(wrong)?,
                    width,
                    precision,
                )?
            }
        };
        let gap = " ".repeat((width as usize).saturating_sub(filled.chars().count()));
        text.extend(if code.flags.contains('-') { [filled, gap] } else { [gap, filled] });
    }
    match rest.len() {
        0 => Ok(text),
        spare => Err(Problem::new(format!("too many values to format: {spare} left over"))),
    }
}

fn within_limit(size: Option<f64>) -> Result<f64> {
    size.filter(|it| *it <= MAX_WIDTH).ok_or_else(|| {
        Problem::new(format!("a width or a precision must be a number, of {MAX_WIDTH} at most"))
    })
}

fn character(value: &Evaluated<'_>) -> Result<String> {
    let of_number =
        value.as_number().filter(|it| *it >= 0.0).and_then(|it| char::from_u32(it as u32));
    let text = value.to_string().filter(|it| it.chars().count() == 1);
    text.or(of_number.map(String::from))
        .ok_or_else(|| Problem::new("`%c` can format only one character, or its number"))
}

fn parse(template: &str) -> Result<Vec<Piece>> {
    let (mut letters, mut pieces) = (template.chars().peekable(), Vec::new());
    while letters.peek().is_some() {
        pieces.push(match letters.next_if_eq(&'%') {
            Some(_) => Piece::Code(parse_code(&mut letters)?),
            None => Piece::Text(run_of(&mut letters, |it| it != '%')),
        });
    }
    Ok(pieces)
}

fn run_of(letters: &mut Peekable<Chars<'_>>, fits: impl Fn(char) -> bool) -> String {
    std::iter::from_fn(|| letters.next_if(|it| fits(*it))).collect()
}

fn parse_code(letters: &mut Peekable<Chars<'_>>) -> Result<Code> {
    let size = |letters: &mut Peekable<Chars<'_>>| match letters.next_if_eq(&'*') {
        Some(_) => Size::Taken,
        None => Size::Given(run_of(letters, |it| it.is_ascii_digit()).parse().unwrap_or(0.0)),
    };
    let key = letters.next_if_eq(&'(').map(|_| letters.take_while(|it| *it != ')').collect());
    let flags = run_of(letters, |it| "#0- +".contains(it));
    let width = size(letters);
    let precision = letters.next_if_eq(&'.').map(|_| size(letters));
    letters.next_if(|it| "hlL".contains(*it));
    match letters.next() {
        Some(letter) if "diuoxXeEfFgGcs%".contains(letter) => {
            Ok(Code { key, flags, width, precision, letter })
        }
        Some(letter) => Err(Problem::new(format!("there is no format code `%{letter}`"))
            .hint("`%%` gives a percent sign")),
        None => Err(Problem::new("the text ends within a format code")),
    }
}

impl Code {
    fn number(&self, number: f64, width: f64, precision: Option<f64>) -> Result<String> {
        let has = |flag| self.flags.contains(flag);
        let mut width = if has('0') && !has('-') { width } else { 0.0 };
        let (is_negative, prefix, digits) = match self.letter.to_ascii_lowercase() {
            'x' => {
                let prefix = if has('#') { "0x" } else { "" };
                (number < 0.0, prefix, digits(number.floor().abs(), 16, precision))
            }
            'o' => {
                let whole = number.abs().floor();
                let zero = if has('#') && whole > 0.0 { "0" } else { "" };
                let octal = [zero, &digits(whole, 8, None)].concat();
                (number <= -1.0, "", zero_padded(&octal, precision.unwrap_or(0.0)))
            }
            'd' | 'i' | 'u' => (number <= -1.0, "", digits(number.abs().floor(), 10, precision)),
            _ => {
                let (digits, dropped) = self.fraction(number.abs(), precision.unwrap_or(6.0))?;
                width -= dropped;
                (number < 0.0, "", digits)
            }
        };
        let sign = [(is_negative, "-"), (has('+'), "+"), (has(' '), " ")];
        let sign = sign.into_iter().find(|(applies, _)| *applies).map_or("", |(_, it)| it);
        let digits = zero_padded(&digits, width - (sign.len() + prefix.len()) as f64);
        let text = [sign, prefix, &digits].concat();
        Ok(if self.letter.is_uppercase() { text.to_uppercase() } else { text })
    }

    /// With how many characters `%g` dropped at the end, which still count against leading zeros.
    fn fraction(&self, size: f64, precision: f64) -> Result<(String, f64)> {
        let is_alternate = self.flags.contains('#');
        let exponent = if size == 0.0 { 0.0 } else { (size.ln() / 10_f64.ln()).floor() };
        let (is_scientific, places, keeps_zeros) = match self.letter.to_ascii_lowercase() {
            'f' => (false, precision, true),
            'e' => (true, precision, true),
            _ if exponent < -4.0 || exponent >= precision => (true, precision - 1.0, is_alternate),
            _ => (false, precision - (exponent + 1.0).max(1.0), is_alternate),
        };
        let size = match is_scientific {
            // A tenth of 1e-323 is zero.
            true if exponent < -323.0 => size * 10.0 / 10_f64.powf(exponent + 1.0),
            true => size / 10_f64.powf(exponent),
            false => size,
        };
        let scale = 10_f64.powf(places);
        let scaled = size * scale + 0.5;
        if !scaled.is_finite() {
            return Err(Problem::new("the number overflows at that precision"));
        }
        let decimals = digits(scaled.floor() % scale, 10, Some(places));
        let decimals = match (places == 0.0, keeps_zeros) {
            (true, _) => "",
            (false, true) => &decimals,
            (false, false) => decimals.trim_end_matches('0'),
        };
        let point = if decimals.is_empty() && !is_alternate { "" } else { "." };
        let text = [&digits((scaled / scale).floor(), 10, None), point, decimals].concat();
        let dropped = places - decimals.len() as f64 + f64::from(places > 0.0 && point.is_empty());
        let text = if is_scientific { super::with_exponent(&text, exponent as i32) } else { text };
        Ok((text, dropped))
    }
}

fn digits(mut whole: f64, radix: u32, at_least: Option<f64>) -> String {
    let mut backwards = Vec::new();
    while whole > 0.0 {
        backwards.extend(char::from_digit((whole % f64::from(radix)) as u32, radix));
        whole = (whole / f64::from(radix)).floor();
    }
    zero_padded(&String::from_iter(backwards.iter().rev()), at_least.unwrap_or(1.0).max(1.0))
}

fn zero_padded(digits: &str, width: f64) -> String {
    "0".repeat((width as usize).saturating_sub(digits.len())) + digits
}
