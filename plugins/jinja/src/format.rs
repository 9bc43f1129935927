//! Python's `%` and `str.format`.

use crate::value::number::{float_repr, pad_exponent, truncate};
use crate::value::print::escaped;
use crate::{Args, Problem, Result, Value, limits};

/// Rust's formatter panics far beyond this, and a float has no more digits.
const MAX_PRECISION: usize = 1100;

/// How to write one value.
#[derive(Default)]
struct Spec {
    fill: Option<char>,
    align: Option<char>,
    sign: Option<char>,
    is_alternate: bool,
    pads_with_zeros: bool,
    width: usize,
    grouping: Option<char>,
    precision: Option<usize>,
    kind: Option<char>,
}

fn take(rest: &mut &str, among: &str) -> Option<char> {
    let first = rest.chars().next().filter(|it| among.contains(*it))?;
    *rest = &rest[first.len_utf8()..];
    Some(first)
}

fn take_number(rest: &mut &str) -> Option<usize> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

fn converted(value: &Value, conversion: char) -> Result<Value> {
    let ascii = |it: char| if it.is_ascii() { it.into() } else { escaped(it) };
    Ok(match conversion {
        's' => value.text()?.into(),
        'r' => value.repr().into(),
        'a' => value.repr().chars().map(ascii).collect::<String>().into(),
        _ => fail!("there is no conversion `!{conversion}`"),
    })
}

impl Spec {
    fn parse(mut rest: &str) -> Result<Self> {
        let mut spec = Self::default();
        if rest.chars().nth(1).is_some_and(|it| "<>^=".contains(it)) {
            spec.fill = rest.chars().next();
            rest = &rest[spec.fill.map_or(0, char::len_utf8)..];
        }
        let rest = &mut rest;
        spec.align = take(rest, "<>^=");
        spec.sign = take(rest, "+- ");
        spec.is_alternate = take(rest, "#").is_some();
        spec.pads_with_zeros = take(rest, "0").is_some();
        spec.width = take_number(rest).unwrap_or(0);
        spec.grouping = take(rest, ",_");
        spec.precision = take(rest, ".").and_then(|_| take_number(rest));
        spec.kind = take(rest, "sbcdoxXneEfFgG%");
        if rest.is_empty() { Ok(spec) } else { fail!("a format cannot end in `{rest}`") }
    }

    fn write(&self, value: &Value) -> Result<String> {
        match (value.defined()?, self.kind) {
            (Value::Str(text), None | Some('s')) => {
                let shown: String =
                    text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
                self.pad("", &shown, self.align.unwrap_or('<'))
            }
            (Value::Int(_) | Value::Bool(_), Some('c')) => {
                let character = value.int()?.try_into().ok().and_then(char::from_u32);
                self.write_number(false, "", &character.unwrap_or('\u{fffd}').to_string(), 0)
            }
            (_, None | Some('b' | 'd' | 'n' | 'o' | 'x' | 'X'))
                if let Some(number) = value.as_whole() =>
            {
                self.write_int(number)
            }
            (_, None | Some('e' | 'E' | 'f' | 'F' | 'g' | 'G' | 'n' | '%')) => {
                self.write_float(value.float()?)
            }
            (_, Some(kind)) => fail!("the format `{kind}` does not suit `{}`", value.type_name()),
        }
    }

    fn write_int(&self, number: i128) -> Result<String> {
        let size = number.unsigned_abs();
        let (prefix, digits, group) = match self.kind {
            Some('b') => ("0b", format!("{size:b}"), 4),
            Some('o') => ("0o", format!("{size:o}"), 4),
            Some('x') => ("0x", format!("{size:x}"), 4),
            Some('X') => ("0X", format!("{size:X}"), 4),
            _ => ("", size.to_string(), 3),
        };
        let least = self.precision.unwrap_or(0).min(MAX_PRECISION);
        let prefix = if self.is_alternate { prefix } else { "" };
        self.write_number(number < 0, prefix, &format!("{digits:0>least$}"), group)
    }

    fn write_float(&self, number: f64) -> Result<String> {
        let (size, places) = (number.abs(), self.precision.unwrap_or(6).min(MAX_PRECISION));
        let digits = match self.kind.map(|it| it.to_ascii_lowercase()) {
            _ if !size.is_finite() => float_repr(size),
            Some('f') => format!("{size:.places$}"),
            Some('%') => format!("{:.places$}%", size * 100.0),
            Some('e') => pad_exponent(format!("{size:.places$e}")),
            None if self.precision.is_none() => float_repr(size),
            _ => self.general(size, places.max(1)),
        };
        let is_upper = self.kind.is_some_and(char::is_uppercase);
        let digits = if is_upper { digits.to_uppercase() } else { digits };
        self.write_number(number.is_sign_negative() && !number.is_nan(), "", &digits, 3)
    }

    /// So many significant digits, with an exponent only if the number is far from 1.
    fn general(&self, size: f64, significant: usize) -> String {
        let scientific = format!("{size:.*e}", significant - 1);
        let (digits, power) = scientific.split_once('e').unwrap_or_default();
        let exponent: i64 = power.parse().unwrap_or(0);
        let trim = |digits: &str| match digits.contains('.') && !self.is_alternate {
            true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
            false => digits.to_owned(),
        };
        if !(-4..significant as i64 - i64::from(self.kind.is_none())).contains(&exponent) {
            return format!("{}e{exponent:+03}", trim(digits));
        }
        let fixed = trim(&format!("{size:.*}", (significant as i64 - 1 - exponent) as usize));
        if self.kind.is_none() && !fixed.contains('.') { fixed + ".0" } else { fixed }
    }

    fn write_number(
        &self,
        is_negative: bool,
        prefix: &str,
        digits: &str,
        group: usize,
    ) -> Result<String> {
        let mut digits = digits.to_owned();
        if let Some(separator) = self.grouping.filter(|_| group > 0) {
            let whole = digits.find(|it: char| group == 3 && !it.is_ascii_digit());
            for at in (1..=whole.unwrap_or(digits.len())).rev().step_by(group).skip(1) {
                digits.insert(at, separator);
            }
        }
        let sign = if is_negative { Some('-') } else { self.sign.filter(|it| *it != '-') };
        let lead: String = sign.into_iter().chain(prefix.chars()).collect();
        self.pad(&lead, &digits, self.align.unwrap_or(if self.pads_with_zeros { '=' } else { '>' }))
    }

    fn pad(&self, lead: &str, body: &str, align: char) -> Result<String> {
        limits::spend_text(self.width)?;
        let missing = self.width.saturating_sub(lead.len() + body.chars().count());
        let fill = self.fill.unwrap_or(if self.pads_with_zeros { '0' } else { ' ' }).to_string();
        let [before, between, after] = match align {
            '<' => [0, 0, missing],
            '^' => [missing / 2, 0, missing - missing / 2],
            '=' => [0, missing, 0],
            _ => [missing, 0, 0],
        }
        .map(|count| fill.repeat(count));
        Ok([&before, lead, &between, body, &after].concat())
    }
}

/// `template % values`.
pub(crate) fn percent(template: &str, values: &Value) -> Result<String> {
    let listed =
        if let Value::Tuple(items) = values { items } else { std::slice::from_ref(values) };
    let mut listed = listed.iter().cloned();
    let mut next = || listed.next().ok_or_else(|| Problem::new("the format needs more values"));
    let (mut output, mut rest) = (String::new(), template);
    while let Some((plain, after)) = rest.split_once('%') {
        output += plain;
        rest = after;
        if take(&mut rest, "%").is_some() {
            output.push('%');
            continue;
        }
        let mut named = None;
        if let Some((name, after)) = rest.strip_prefix('(').and_then(|it| it.split_once(')')) {
            let missing = || Problem::new(format!("the format needs the key `{name}`"));
            named = Some(values.dict()?.get(name).ok_or_else(missing)?);
            rest = after;
        }
        let spec = percent_spec(&mut rest, &mut next)?;
        output += &percent_value(spec, &named.map_or_else(&mut next, Ok)?)?;
        limits::allow_text(output.len())?;
    }
    if next().is_ok() && !matches!(values, Value::Dict(_) | Value::List(_)) {
        fail!("the format has no place for some of its values");
    }
    limits::spend_text(output.len() + rest.len()).map(|()| output + rest)
}

fn percent_spec(rest: &mut &str, next: &mut impl FnMut() -> Result<Value>) -> Result<Spec> {
    let mut spec = Spec::default();
    while let Some(flag) = take(rest, "-+ #0") {
        match flag {
            '-' => spec.align = Some('<'),
            '#' => spec.is_alternate = true,
            '0' => spec.pads_with_zeros = true,
            _ => spec.sign = spec.sign.max(Some(flag)),
        }
    }
    let mut number = |rest: &mut &str| match take(rest, "*") {
        Some(_) => next()?.int().map(|it| it.unsigned_abs().try_into().unwrap_or(usize::MAX)),
        None => Ok(take_number(rest).unwrap_or(0)),
    };
    spec.width = number(rest)?;
    spec.precision = take(rest, ".").map(|_| number(rest)).transpose()?;
    take(rest, "hlL");
    spec.kind = take(rest, "sradiuoxXeEfFgGc");
    spec.pads_with_zeros &= spec.align.is_none();
    Ok(spec)
}

fn percent_value(spec: Spec, value: &Value) -> Result<String> {
    let as_text = |spec: Spec, text: &Value| {
        Spec { kind: None, pads_with_zeros: false, align: spec.align.or(Some('>')), ..spec }
            .write(text)
    };
    match (spec.kind, value) {
        (None, _) => {
            Err(Problem::new("the format has a bad `%`").hint("write `%%` for a plain one"))
        }
        (Some(kind @ ('s' | 'r' | 'a')), _) => as_text(spec, &converted(value, kind)?),
        (Some('c'), Value::Str(_)) => as_text(spec, value),
        (Some('d' | 'i' | 'u'), Value::Float(number)) => spec.write_int(truncate(*number)?.into()),
        (Some('d' | 'i' | 'u'), _) => Spec { kind: Some('d'), ..spec }.write(value),
        _ => spec.write(value),
    }
}

/// `template.format(…)`.
pub(crate) fn braces(template: &str, args: &Args) -> Result<String> {
    Fields { args, next: 0 }.fill(template)
}

struct Fields<'a> {
    args: &'a Args,
    /// The argument for the next `{}`.
    next: usize,
}

impl Fields<'_> {
    fn fill(&mut self, mut rest: &str) -> Result<String> {
        let _level = limits::descend()?;
        let mut output = String::new();
        while let Some(start) = rest.find(['{', '}']) {
            output += &rest[..start];
            rest = &rest[start..];
            if rest.starts_with("{{") || rest.starts_with("}}") {
                output += &rest[..1];
                rest = &rest[2..];
                continue;
            }
            let mut depth = 0;
            let end = rest.bytes().position(|byte| {
                depth += i32::from(byte == b'{') - i32::from(byte == b'}');
                depth <= 0
            });
            let Some(end) = end.filter(|end| *end > 0) else {
                return Err(Problem::new("a brace has no partner").hint("double a plain brace"));
            };
            output += &self.field(&rest[1..end])?;
            limits::allow_text(output.len())?;
            rest = &rest[end + 1..];
        }
        limits::spend_text(output.len() + rest.len()).map(|()| output + rest)
    }

    fn field(&mut self, field: &str) -> Result<String> {
        let (head, spec) = field.split_once(':').unwrap_or((field, ""));
        let (path, conversion) = head.split_once('!').unwrap_or((head, ""));
        let mut value = self.find(path)?;
        if let Some(conversion) = conversion.chars().next() {
            value = converted(&value, conversion)?;
        }
        match self.fill(spec)?.as_str() {
            "" => Ok(value.text()?.to_string()),
            spec => Spec::parse(spec)?.write(&value),
        }
    }

    /// Follows `0`, `name.key` or `name[key]`.
    fn find(&mut self, path: &str) -> Result<Value> {
        let mut steps = path.split(['.', '[']).map(|step| step.trim_end_matches(']'));
        let Args { positional, named } = self.args;
        let first = match steps.next().unwrap_or_default() {
            "" => {
                self.next += 1;
                positional.get(self.next - 1)
            }
            name => match name.parse::<usize>() {
                Ok(index) => positional.get(index),
                Err(_) => named.iter().find(|it| &*it.0 == name).map(|it| &it.1),
            },
        };
        let key = |step: &str| step.parse().map_or_else(|_| step.into(), Value::Int);
        let found = first.and_then(|it| steps.try_fold(it.clone(), |it, step| it.item(&key(step))));
        found.ok_or_else(|| Problem::new(format!("there is no value for `{{{path}}}`")))
    }
}
