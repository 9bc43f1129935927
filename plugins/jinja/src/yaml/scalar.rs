//! What a scalar without quotes means.

use crate::Value;
use crate::value::number::float_repr;

/// What a scalar without quotes stands for, unless that is its text. A whole number beyond
/// 64 bits stays text.
pub fn plain_scalar(text: &str) -> Option<Value> {
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::None,
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => true.into(),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => false.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        _ if !text.starts_with(|it: char| it.is_ascii_digit() || "+-.".contains(it)) => {
            return None;
        }
        _ => match whole_number(text) {
            Some(number) => Value::Int(number?),
            None => Value::Float(float(text)?),
        },
    })
}

fn is_digits(text: &str, radix: u32) -> bool {
    text.chars().all(|it| it == '_' || it.is_digit(radix))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_digit())
}

fn unsigned(text: &str) -> &str {
    text.strip_prefix(['-', '+']).unwrap_or(text)
}

/// The digits of `12` or `1:30:00`, in base 60.
fn places(text: &str) -> Option<Vec<String>> {
    let mut parts = text.split(':');
    let is_place = |it: &str| matches!(it.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    let is_sound = parts.next().is_some_and(|it| starts_with_digit(it) && is_digits(it, 10));
    (is_sound && parts.all(is_place))
        .then(|| text.split(':').map(|it| it.replace('_', "")).collect())
}

/// `None` if it is not spelled like one, and `Some(None)` if it is too large.
fn whole_number(text: &str) -> Option<Option<i64>> {
    let body = unsigned(text);
    let read = |digits: &str, radix| {
        let is_sound = !digits.is_empty() && is_digits(digits, radix);
        is_sound.then(|| i128::from_str_radix(&digits.replace('_', ""), radix).ok())
    };
    let size = match body.split_at_checked(2) {
        Some(("0b", digits)) => read(digits, 2)?,
        Some(("0x", digits)) => read(digits, 16)?,
        // Salt takes the zeros off what looks octal, but does not see past a sign.
        _ if body.starts_with('0') && body == text => read(body, 8).and(read(body, 10))?,
        _ if body.starts_with('0') => read(body, 8)?,
        _ => (places(body)?.iter())
            .try_fold(0_i128, |sum, place| sum.checked_mul(60)?.checked_add(place.parse().ok()?)),
    };
    Some(size.and_then(|it| (if text.starts_with('-') { -it } else { it }).try_into().ok()))
}

fn float(text: &str) -> Option<f64> {
    let body = unsigned(text);
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let (whole, rest) = body.split_once('.')?;
    if whole.is_empty() && matches!(rest, "inf" | "Inf" | "INF") {
        return Some(sign * f64::INFINITY);
    }
    let (fraction, power) =
        rest.split_once(['e', 'E']).map_or((rest, None), |it| (it.0, Some(it.1)));
    if !is_digits(fraction, 10) || power.is_some_and(|it| it == unsigned(it) || it.contains('_')) {
        return None;
    }
    let places = match whole {
        "" if body == text && starts_with_digit(fraction) => Vec::new(),
        _ => places(whole).filter(|it| it.len() == 1 || power.is_none())?,
    };
    let (last, higher) = places.split_last().map_or(("", &[][..]), |it| (it.0.as_str(), it.1));
    let sixties =
        higher.iter().try_fold(0.0, |sum, it| Some((sum + it.parse::<f64>().ok()?) * 60.0));
    Some(sign * (sixties? + format!("{last}.{}", rest.replace('_', "")).parse::<f64>().ok()?))
}

/// Takes `least` to `most` digits off the front.
fn digits(text: &str, least: usize, most: usize) -> Option<&str> {
    let count = text.bytes().take(most).take_while(u8::is_ascii_digit).count();
    (count >= least).then(|| &text[count..])
}

fn timestamp(text: &str) -> Option<()> {
    let rest = digits(digits(text, 4, 4)?.strip_prefix('-')?, 1, 2)?;
    let rest = digits(rest.strip_prefix('-')?, 1, 2)?;
    if rest.is_empty() {
        return (text.len() == 10).then_some(());
    }
    let spaced = || Some(rest.strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t']));
    let rest = digits(rest.strip_prefix(['T', 't']).or_else(spaced)?, 1, 2)?;
    let rest = digits(digits(rest.strip_prefix(':')?, 2, 2)?.strip_prefix(':')?, 2, 2)?;
    let rest = rest.strip_prefix('.').map_or(Some(rest), |it| digits(it, 0, usize::MAX))?;
    let zone = rest.trim_start_matches([' ', '\t']);
    if rest.is_empty() || zone == "Z" {
        return Some(());
    }
    let rest = digits(zone.strip_prefix(['-', '+'])?, 1, 2)?;
    (rest.is_empty() || digits(rest.strip_prefix(':')?, 2, 2)?.is_empty()).then_some(())
}

/// Whether any reader of YAML 1.1 takes this for text even without quotes.
pub(super) fn reads_as_text(text: &str) -> bool {
    !matches!(text, "<<" | "=")
        && plain_scalar(text).is_none()
        && whole_number(text).is_none()
        && timestamp(text).is_none()
}

/// How YAML spells `None`, a boolean or a number.
pub(crate) fn spelling(value: &Value) -> Option<String> {
    Some(match value {
        Value::None => "null".into(),
        Value::Bool(flag) => flag.to_string(),
        _ if value.as_whole().is_some() => value.repr(),
        Value::Float(number) => match float_repr(*number) {
            text if !number.is_finite() => text.replace("inf", ".inf").replace("nan", ".nan"),
            text if text.contains('.') => text,
            text => text.replace('e', ".0e"),
        },
        _ => return None,
    })
}
