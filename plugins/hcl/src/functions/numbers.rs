//! Functions of numbers.

use num_bigint::BigInt;

use super::Shape::{Any, List, Num};
use super::{Call, Function, OrInvalid, convert, function, wrong_type};
use crate::error::{Outcome, invalid};
use crate::{Error, Number, Type, Value, limits};

pub const ALL: &[Function] = &[
    function("abs", &[Num], Num, |call| Ok(call.number(0).magnitude().into())),
    function("ceil", &[Num], Num, |call| Ok(call.number(0).whole(true).into())),
    function("floor", &[Num], Num, |call| Ok(call.number(0).whole(false).into())),
    function("log", &[Num, Num], Num, |call| {
        float(libm::log(call.number(0).to_f64()) / libm::log(call.number(1).to_f64()))
    }),
    function("max", &[], Num, |call| extreme(numbers(call).max())).rest(Num),
    function("min", &[], Num, |call| extreme(numbers(call).min())).rest(Num),
    function("parseint", &[Any, Num], Num, parse_integer),
    function("pow", &[Num, Num], Num, |call| {
        float(power(call.number(0).to_f64(), call.number(1).to_f64()))
    }),
    function("range", &[], List(&Num), range).rest(Num),
    function("signum", &[Num], Num, |call| Ok(call.integer(0)?.signum().into())),
    function("sum", &[Any], Num, sum),
];

/// Terraform's own limit.
const MAX_RANGE: usize = 1024;
const MAX_DIGITS: usize = 4096;

fn numbers<'a>(call: &'a Call<'_>) -> impl Iterator<Item = &'a Number> {
    call.arguments.iter().filter_map(Value::as_number)
}

fn extreme(number: Option<&Number>) -> Outcome {
    number.cloned().map(Value::from).or_invalid("at least one number is required")
}

fn float(number: f64) -> Outcome {
    Number::from_f64(number).map(Value::from).or_invalid("the result is not a number")
}

/// Multiplies out the whole part of the exponent, since Go does, and the last digit shows it.
fn power(base: f64, exponent: f64) -> f64 {
    if !base.is_normal() || exponent.abs() > 1e9 || base < 0.0 && exponent.fract() != 0.0 {
        return libm::pow(base, exponent);
    }
    let (mut whole, mut fraction) = (exponent.abs() as u64, exponent.abs().fract());
    if fraction > 0.5 {
        (whole, fraction) = (whole + 1, fraction - 1.0);
    }
    let mut result = match fraction {
        0.0 => 1.0,
        0.5 if whole == 0 => base.sqrt(),
        _ => libm::exp(fraction * libm::log(base)),
    };
    let mut square = base;
    while whole > 0 {
        result *= if whole % 2 == 1 { square } else { 1.0 };
        (square, whole) = (square * square, whole / 2);
    }
    match result.is_normal() {
        true if exponent < 0.0 => 1.0 / result,
        true => result,
        false => libm::pow(base, exponent),
    }
}

fn parse_integer(call: &Call<'_>) -> Outcome {
    let Some(text) = call[0].as_str() else { return wrong_type("a string", &call[0]) };
    let base = u8::try_from(call.integer(1)?).ok().filter(|it| (2..=62).contains(it));
    let base = base.or_invalid("the base must be from 2 to 62")?;
    if text.len() > MAX_DIGITS {
        return Err(limits::exceeded("the number", MAX_DIGITS, "digits"));
    }
    let digit = |byte: u8| match byte {
        b'A'..=b'Z' if base > 36 => Some(byte - b'A' + 36),
        _ => char::from(byte).to_digit(36).map(|it| it as u8),
    };
    let digits: Option<Vec<u8>> =
        text.strip_prefix(['-', '+']).unwrap_or(text).bytes().map(digit).collect();
    let sign = if text.starts_with('-') { num_bigint::Sign::Minus } else { num_bigint::Sign::Plus };
    let integer = digits
        .filter(|it| !it.is_empty())
        .and_then(|it| BigInt::from_radix_be(sign, &it, base.into()));
    Ok(Number::from_integer(
        &integer.or_invalid(format!("{} is not an integer in base {base}", call[0]))?,
    )
    .into())
}

fn range(call: &Call<'_>) -> Outcome {
    let zero = Number::from(0i64);
    let towards = |start: &Number, end: &Number| Number::from(if end < start { -1i64 } else { 1 });
    let (start, end, step) = match numbers(call).collect::<Vec<_>>()[..] {
        [end] => (&zero, end, towards(&zero, end)),
        [start, end] => (start, end, towards(start, end)),
        [start, end, step] => (start, end, step.clone()),
        _ => return invalid("one, two or three numbers are required"),
    };
    if step.is_infinite() || (end != start && (end < start) != (step < zero)) {
        return invalid("the step must lead from the start to the end");
    }
    let (mut numbers, mut next) = (Vec::new(), start.clone());
    while next != *end && (next < *end) != (step < zero) {
        if numbers.len() == MAX_RANGE {
            return invalid(format!("the result is past the limit of {MAX_RANGE} numbers"));
        }
        numbers.push(next.clone().into());
        next = next.plus(&step).map_err(Error::recoverable)?;
    }
    Ok(Value::list(Type::Number, numbers))
}

fn sum(call: &Call<'_>) -> Outcome {
    let Some(items) = call[0].items() else { return wrong_type("a list, set or tuple", &call[0]) };
    let mut total: Option<Number> = None;
    for item in items {
        let number = convert(item, &Type::Number)?
            .as_number()
            .cloned()
            .or_invalid("null cannot be added")?;
        total = Some(
            total.map_or(Ok(number.clone()), |it| it.plus(&number)).map_err(Error::recoverable)?,
        );
    }
    extreme(total.as_ref())
}
