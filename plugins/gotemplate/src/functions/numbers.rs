//! Sprig's arithmetic. What is no number counts as zero.

use num_bigint::{BigInt, Sign};

use super::{Call, Function, at_least, exactly};
use crate::limits::check_items;
use crate::scan::parse_integer;
use crate::{List, Result, Type, Value};

const INTS: &Type = &Type::plain("[]int");
const BY_ZERO: &str = "division by zero";
/// The decimal places of a quotient.
const PLACES: i32 = 16;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "atoi", |c| Ok(Value::int(c.str(0)?.parse::<i64>().unwrap_or(0)))),
    exactly(1, "int", |c| Ok(Value::int(to_integer(c.any(0))))),
    exactly(1, "int64", |c| Ok(to_integer(c.any(0)).into())),
    exactly(1, "float64", |c| Ok(to_float(c.any(0)).into())),
    exactly(1, "toDecimal", |c| {
        Ok(i64::from_str_radix(&c.any(0).to_text()?.lossy(), 8).unwrap_or(0).into())
    }),
    exactly(1, "add1", |c| Ok(to_integer(c.any(0)).wrapping_add(1).into())),
    at_least(0, "add", |c| integers(c, i64::wrapping_add)),
    exactly(2, "sub", |c| integers(c, i64::wrapping_sub)),
    at_least(1, "mul", |c| integers(c, i64::wrapping_mul)),
    exactly(2, "div", |c| divide(c, i64::wrapping_div)),
    exactly(2, "mod", |c| divide(c, i64::wrapping_rem)),
    at_least(1, "max", |c| integers(c, i64::max)),
    at_least(1, "biggest", |c| integers(c, i64::max)),
    at_least(1, "min", |c| integers(c, i64::min)),
    at_least(1, "maxf", |c| {
        Ok(c.rest(0).iter().map(to_float).fold(f64::NEG_INFINITY, f64::max).into())
    }),
    at_least(1, "minf", |c| {
        Ok(c.rest(0).iter().map(to_float).fold(f64::INFINITY, f64::min).into())
    }),
    exactly(1, "add1f", |c| decimals(&[c.any(0).clone(), 1.0.into()], |a, b| Ok(a.plus(b)))),
    at_least(0, "addf", |c| decimals(c.rest(0), |a, b| Ok(a.plus(b)))),
    at_least(1, "subf", |c| decimals(c.rest(0), |a, b| Ok(a.plus(Decimal(-b.0, b.1))))),
    at_least(1, "mulf", |c| decimals(c.rest(0), |a, b| Ok(Decimal(a.0 * b.0, a.1 + b.1)))),
    at_least(1, "divf", |c| decimals(c.rest(0), Decimal::over)),
    exactly(1, "ceil", |c| Ok(to_float(c.any(0)).ceil().into())),
    exactly(1, "floor", |c| Ok(to_float(c.any(0)).floor().into())),
    at_least(2, "round", |c| {
        let scale = 10_f64.powi(c.int(1)?.clamp(-400, 400) as i32);
        let scaled = scale * to_float(c.any(0));
        let goes_up = scaled.fract() >= c.arguments.get(2).map_or(0.5, to_float);
        Ok((if goes_up { scaled.ceil() } else { scaled.floor() } / scale).into())
    }),
    exactly(1, "until", |c| Ok(List::typed(INTS, steps(0, c.int(0)?, c.int(0)?.signum())?).into())),
    exactly(3, "untilStep", |c| {
        Ok(List::typed(INTS, steps(c.int(0)?, c.int(1)?, c.int(2)?)?).into())
    }),
    at_least(0, "seq", sequence),
];

pub fn to_integer(value: &Value) -> i64 {
    match value {
        Value::Int(number, _) => *number,
        Value::Float(number) => *number as i64,
        Value::Bool(truth) => (*truth).into(),
        Value::Text(text) => {
            let text = text.lossy();
            let whole =
                text.strip_suffix('0').and_then(|it| it.trim_end_matches('0').strip_suffix('.'));
            parse_integer(whole.unwrap_or(&text)).unwrap_or(0)
        }
        _ => 0,
    }
}

fn to_float(value: &Value) -> f64 {
    match value {
        Value::Float(number) => *number,
        Value::Text(text) => text.lossy().replace('_', "").parse().unwrap_or(0.0),
        other => to_integer(other) as f64,
    }
}

fn integers(c: &Call, combine: fn(i64, i64) -> i64) -> Result {
    Ok(c.rest(0).iter().map(to_integer).reduce(combine).unwrap_or(0).into())
}

fn divide(c: &Call, combine: fn(i64, i64) -> i64) -> Result {
    if to_integer(c.any(1)) == 0 { Err(BY_ZERO.into()) } else { integers(c, combine) }
}

fn steps(start: i64, stop: i64, step: i64) -> Result<Vec<Value>> {
    let (distance, step) = (i128::from(stop) - i128::from(start), i128::from(step));
    let count =
        if distance.signum() * step > 0 { (distance - step.signum()) / step + 1 } else { 0 };
    check_items(count.try_into().unwrap_or(usize::MAX))?;
    Ok((0..count).map(|turn| Value::int(i128::from(start) + turn * step)).collect())
}

fn sequence(c: &mut Call) -> Result {
    let (start, step, end) = match c.arguments.len() {
        1 => (1, None, c.int(0)?),
        2 => (c.int(0)?, None, c.int(1)?),
        3 => (c.int(0)?, Some(c.int(1)?), c.int(2)?),
        _ => return Ok("".into()),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = steps(start, end.saturating_add(direction), step.unwrap_or(direction))?;
    Ok(crate::printf::print(&numbers, false)?.into())
}

/// Digits, and the power of ten that they are multiplied by. So 0.1 and 0.2 make 0.3.
struct Decimal(BigInt, i32);

fn decimals(values: &[Value], combine: fn(Decimal, Decimal) -> Result<Decimal>) -> Result {
    let mut numbers =
        values.iter().map(|it| Decimal::of(to_float(it)).ok_or("a number is not finite"));
    let Some(first) = numbers.next() else { return Ok(0.0.into()) };
    let Decimal(digits, power) = numbers.try_fold(first?, |sum, next| combine(sum, next?))?;
    Ok(format!("{digits}e{power}").parse::<f64>().unwrap_or_default().into())
}

impl Decimal {
    fn of(number: f64) -> Option<Self> {
        let scientific = format!("{number:e}");
        let (digits, power) = scientific.split_once('e')?;
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let digits: i64 = [whole, fraction].concat().parse().ok()?;
        Some(Self(digits.into(), power.parse::<i32>().ok()? - fraction.len() as i32))
    }

    fn digits_at(self, power: i32) -> BigInt {
        (power..self.1).fold(self.0, |digits, _| digits * 10)
    }

    fn plus(self, other: Self) -> Self {
        let power = self.1.min(other.1);
        Self(self.digits_at(power) + other.digits_at(power), power)
    }

    fn over(self, divisor: Self) -> Result<Self> {
        if divisor.0.sign() == Sign::NoSign {
            return Err(BY_ZERO.into());
        }
        let power = (self.1 + PLACES).min(divisor.1);
        let doubled: BigInt = self.digits_at(power - PLACES) * 2 / divisor.digits_at(power);
        let away = if doubled.sign() == Sign::Minus { -1 } else { 1 };
        Ok(Self((doubled + away) / 2, -PLACES))
    }
}
