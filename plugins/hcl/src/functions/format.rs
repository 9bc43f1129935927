//! `format` and `formatlist`.

use unicode_segmentation::UnicodeSegmentation;

use super::Shape::{List, Nullable, Text};
use super::{Call, Function, OrInvalid, Unknowns, convert, function};
use crate::error::{Outcome, invalid};
use crate::{Number, Type, Value, limits, operators};

pub const ALL: &[Function] = &[
    function("format", &[Text], Text, format_one).rest(Nullable).unknowns(Unknowns::All),
    function("formatlist", &[Text], List(&Text), format_list)
        .rest(Nullable)
        .unknowns(Unknowns::All),
];

fn format_one(call: &Call<'_>) -> Outcome {
    if call.arguments.iter().any(Value::has_unknown) {
        return Ok(operators::unknown_after(call.text(0).split('%').next().unwrap_or_default()));
    }
    format(call.text(0), &call.arguments[1..])
}

fn format_list(call: &Call<'_>) -> Outcome {
    let arguments = &call.arguments[1..];
    let is_open = |it: &Value| !it.has_known_length() && !it.ty().is_primitive();
    if call[0].is_unknown() || arguments.iter().any(is_open) {
        return Ok(Value::unknown_not_null(Type::list(Type::String)));
    }
    let mut lengths = arguments.iter().filter_map(Value::items).map(<[_]>::len);
    let length = lengths.next().unwrap_or(1);
    if lengths.any(|it| it != length) {
        return invalid("the lists must all have the same length");
    }
    let (mut lines, mut weight) = (Vec::new(), 0);
    for at in 0..length {
        let row: Vec<_> =
            arguments.iter().map(|it| it.items().map_or(it, |all| &all[at]).clone()).collect();
        let is_known = !row.iter().any(Value::has_unknown);
        let line = if is_known {
            format(call.text(0), &row)?
        } else {
            Value::unknown_not_null(Type::String)
        };
        weight += line.weight();
        limits::check_weight(weight)?;
        lines.push(line);
    }
    Ok(Value::list(Type::String, lines))
}

struct Verb<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    position: Option<usize>,
    letter: char,
}

fn take_number(text: &mut &str) -> Option<usize> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

fn take(text: &mut &str, mark: char) -> bool {
    text.strip_prefix(mark).map(|rest| *text = rest).is_some()
}

fn format(mut layout: &str, arguments: &[Value]) -> Outcome {
    let (mut out, mut next, mut used) = (String::new(), 1, 0);
    while let Some((before, after)) = layout.split_once('%') {
        out += before;
        layout = after;
        if take(&mut layout, '%') {
            out.push('%');
            continue;
        }
        let verb =
            Verb::read(&mut layout).or_invalid("the format has a `%` that starts no verb")?;
        let position = verb.position.unwrap_or(next);
        let argument = arguments
            .get(position - 1)
            .or_invalid(format!("there is no value for `%{}`", verb.letter))?;
        limits::check_text(out.len().saturating_add(verb.width.max(verb.precision.unwrap_or(0))))?;
        out += &verb.apply(argument)?;
        (next, used) = (position + 1, used.max(position));
    }
    if used < arguments.len() {
        return invalid(format!("the format uses {used} of the {} values", arguments.len()));
    }
    Ok((out + layout).into())
}

impl<'a> Verb<'a> {
    fn read(text: &mut &'a str) -> Option<Self> {
        let flags;
        (flags, *text) = text.split_at(text.find(|it| !"0#-+ ".contains(it))?);
        let width = take_number(text).unwrap_or(0);
        let precision = take(text, '.').then(|| take_number(text).unwrap_or(0));
        let mut position = None;
        if take(text, '[') {
            position = Some(take_number(text).filter(|it| *it > 0 && take(text, ']'))?);
        }
        let letter = text.chars().next().filter(char::is_ascii_alphabetic)?;
        *text = &text[1..];
        Some(Self { flags, width, precision, position, letter })
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn apply(&self, value: &Value) -> Outcome<String> {
        if value.is_null() && self.letter != 'v' {
            return invalid(format!("`%{}` cannot take null", self.letter));
        }
        let text = match (self.letter, value.as_str(), value.as_number()) {
            ('v', Some(text), _) if !self.has('#') => text.into(),
            ('v', _, Some(number)) if number.is_infinite() => number.to_string(),
            ('v', _, Some(number)) if !self.has('#') => {
                format!(
                    "{}{}",
                    if number.is_negative() { "-" } else { "" },
                    number.shortest_digits().general(None)
                )
            }
            ('v', ..) => value.to_json_text(),
            ('t', ..) => return Ok(convert(value, &Type::Bool)?.to_string()),
            ('s' | 'q', ..) => {
                let text = convert(value, &Type::String)?;
                let limit = self.precision.filter(|it| *it > 0).unwrap_or(usize::MAX);
                let text: String =
                    text.as_str().unwrap_or_default().graphemes(true).take(limit).collect();
                if self.letter == 'q' { Value::from(text).to_json_text() } else { text }
            }
            ('b' | 'd' | 'o' | 'x' | 'X' | 'e' | 'E' | 'f' | 'g' | 'G', ..) => {
                let number = convert(value, &Type::Number)?;
                return self.number(number.as_number().or_invalid("a number is required")?);
            }
            (letter, ..) => return invalid(format!("there is no verb `%{letter}`")),
        };
        let padding = if self.has('0') { "0" } else { " " };
        let padding = padding.repeat(self.width.saturating_sub(text.graphemes(true).count()));
        Ok(if self.has('-') { text + &padding } else { padding + &text })
    }

    fn number(&self, number: &Number) -> Outcome<String> {
        let is_float = "eEfgG".contains(self.letter);
        let negative = number.is_negative() && (is_float || !number.is_zero());
        let mut head = String::from(match () {
            () if negative => "-",
            () if self.has('+') || number.is_infinite() && !self.has(' ') => "+",
            () if self.has(' ') => " ",
            () => "",
        });
        let mut digits =
            if is_float { self.float(number) } else { self.integer(number, &mut head)? };
        if self.letter.is_ascii_uppercase() && !number.is_infinite() {
            digits.make_ascii_uppercase();
        }
        let missing = self.width.saturating_sub(head.len() + digits.len());
        let zeros = self.has('0')
            && if is_float {
                !number.is_infinite()
            } else {
                !self.has('-') && self.precision.is_none()
            };
        Ok(match () {
            () if zeros => [head, "0".repeat(missing), digits].concat(),
            () if self.has('-') => [head, digits, " ".repeat(missing)].concat(),
            () => [" ".repeat(missing), head, digits].concat(),
        })
    }

    fn integer(&self, number: &Number, head: &mut String) -> Outcome<String> {
        let integer =
            number.to_integer().or_invalid(format!("`%{}` needs a whole number", self.letter))?;
        let (radix, prefix) = match self.letter {
            'b' => (2, "0b"),
            'o' => (8, "0"),
            'x' => (16, "0x"),
            'X' => (16, "0X"),
            _ => (10, ""),
        };
        if self.has('#') {
            *head += prefix;
        }
        let digits = integer.magnitude().to_str_radix(radix);
        Ok(match self.precision {
            Some(0) if number.is_zero() => String::new(),
            precision => "0".repeat(precision.unwrap_or(0).saturating_sub(digits.len())) + &digits,
        })
    }

    fn float(&self, number: &Number) -> String {
        let (mut digits, precision) = (number.exact_digits(), self.precision.map(|it| it as i64));
        let decimals = precision.unwrap_or(6);
        match self.letter {
            _ if number.is_infinite() => "Inf".into(),
            'f' => {
                digits.round(digits.point + decimals);
                digits.fixed(decimals)
            }
            'e' | 'E' => {
                digits.round(1 + decimals);
                digits.scientific(decimals)
            }
            _ if precision.is_none() => number.shortest_digits().general(None),
            _ => digits.general(precision),
        }
    }
}
