//! Numbers: binary floats of up to 512 bits, which round and print as Go's `big.Float` does.

use std::cmp::Ordering;
use std::fmt;
use std::rc::Rc;

use num_bigint::{BigInt, BigUint, Sign};
use num_traits::{One, ToPrimitive, Zero};

use crate::digits::Digits;
use crate::{Result, fail};

/// The precision of a number that was read from text.
const WRITTEN: u16 = 512;
/// The precision of one that was counted.
const COUNTED: u16 = 64;
/// The largest power of two, up or down: a little under 10,000 decimal digits.
const MAX_EXPONENT: i64 = 1 << 15;

/// A number. Integers are exact up to 2^512.
#[derive(Clone, Debug)]
pub struct Number {
    form: Form,
    precision: u16,
}

#[derive(Clone, Debug)]
enum Form {
    Small(i64),
    /// An odd mantissa times a power of two.
    Large(Rc<(BigInt, i64)>),
    NegativeZero,
    Infinite {
        negative: bool,
    },
}

impl From<i64> for Number {
    fn from(number: i64) -> Self {
        Self { form: Form::Small(number), precision: COUNTED }
    }
}

impl From<usize> for Number {
    fn from(number: usize) -> Self {
        i64::try_from(number).unwrap_or(i64::MAX).into()
    }
}

fn power_of_ten(exponent: u64) -> BigUint {
    BigUint::from(10u8).pow(exponent as u32)
}

impl Number {
    /// Reads decimal text, with an optional sign, fraction and exponent.
    pub fn parse(text: &str) -> Option<Self> {
        let negative = text.starts_with('-');
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        if matches!(unsigned, "Inf" | "inf") {
            return Some(Self::infinite(negative));
        }
        if let Some(small) = text.parse().ok().filter(|it| *it != 0) {
            return Some(Self { form: Form::Small(small), precision: WRITTEN });
        }
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        let exponent = i64::from(exponent.parse::<i32>().ok()?) - fraction.len() as i64;
        if !digits.bytes().all(|it| it.is_ascii_digit())
            || digits.len() as i64 + exponent.abs() > MAX_EXPONENT
        {
            return None;
        }
        let digits = BigUint::parse_bytes(digits.as_bytes(), 10)?;
        let scale = power_of_ten(exponent.unsigned_abs());
        let number = if exponent < 0 {
            Self::ratio(negative, digits, &scale, 0, WRITTEN)
        } else {
            Self::rounded(negative, digits * scale, 0, WRITTEN)
        };
        number.in_range().ok()
    }

    /// `None` for NaN.
    pub fn from_f64(number: f64) -> Option<Self> {
        if number.is_infinite() {
            return Some(Self::infinite(number < 0.0));
        }
        let (mantissa, exponent, sign) = num_traits::float::FloatCore::integer_decode(number);
        (!number.is_nan()).then(|| Self::rounded(sign < 0, mantissa.into(), exponent.into(), 53))
    }

    pub(crate) fn from_integer(integer: &BigInt) -> Self {
        let precision = u16::try_from(integer.bits()).unwrap_or(u16::MAX).max(COUNTED);
        Self::rounded(integer.sign() == Sign::Minus, integer.magnitude().clone(), 0, precision)
    }

    fn infinite(negative: bool) -> Self {
        Self { form: Form::Infinite { negative }, precision: COUNTED }
    }

    /// Rounds to the nearest, and a tie to the even.
    fn rounded(negative: bool, mut mantissa: BigUint, mut exponent: i64, precision: u16) -> Self {
        let Some(zeros) = mantissa.trailing_zeros() else {
            let form = if negative { Form::NegativeZero } else { Form::Small(0) };
            return Self { form, precision };
        };
        let excess = mantissa.bits().saturating_sub(precision.into());
        if excess > zeros {
            let up = mantissa.bit(excess - 1) && (zeros < excess - 1 || mantissa.bit(excess));
            mantissa = (mantissa >> excess) + u8::from(up);
            exponent += excess as i64;
        }
        let zeros = mantissa.trailing_zeros().unwrap_or(0);
        let sign = if negative { Sign::Minus } else { Sign::Plus };
        let mantissa = BigInt::from_biguint(sign, mantissa >> zeros);
        exponent += zeros as i64;
        let small = (0..64).contains(&exponent).then(|| (&mantissa << exponent).to_i64()).flatten();
        let form = small.map_or_else(|| Form::Large(Rc::new((mantissa, exponent))), Form::Small);
        Self { form, precision }
    }

    fn ratio(negative: bool, top: BigUint, bottom: &BigUint, exponent: i64, bits: u16) -> Self {
        let shift = (u64::from(bits) + 2 + bottom.bits()).saturating_sub(top.bits());
        let top = top << shift;
        // One more bit says whether anything was left over.
        let quotient = ((&top / bottom) << 1u8) + u8::from(!(top % bottom).is_zero());
        Self::rounded(negative, quotient, exponent - shift as i64 - 1, bits)
    }

    fn in_range(self) -> Result<Self> {
        match &self.form {
            Form::Large(parts) if (parts.1 + parts.0.bits() as i64).abs() > MAX_EXPONENT => {
                fail(format!("the number is past the limit of 2^±{MAX_EXPONENT}"))
            }
            _ => Ok(self),
        }
    }

    /// A mantissa and a power of two, unless the number is infinite.
    fn parts(&self) -> Option<(BigInt, i64)> {
        match &self.form {
            Form::Small(small) => Some(((*small).into(), 0)),
            Form::Large(parts) => Some((**parts).clone()),
            Form::NegativeZero => Some((BigInt::ZERO, 0)),
            Form::Infinite { .. } => None,
        }
    }

    /// The number, if it is whole and fits.
    pub fn to_i64(&self) -> Option<i64> {
        match self.form {
            Form::Small(small) => Some(small),
            Form::NegativeZero => Some(0),
            _ => None,
        }
    }

    /// The nearest 64-bit float.
    pub fn to_f64(&self) -> f64 {
        match self.form {
            Form::Small(small) => small as f64,
            _ => self.to_string().parse().unwrap_or(f64::NAN),
        }
    }

    /// Whether it is finite and has no fraction.
    pub fn is_integer(&self) -> bool {
        match &self.form {
            Form::Large(parts) => parts.1 >= 0,
            _ => !self.is_infinite(),
        }
    }

    pub(crate) fn is_infinite(&self) -> bool {
        matches!(self.form, Form::Infinite { .. })
    }

    pub(crate) fn is_zero(&self) -> bool {
        self.to_i64() == Some(0)
    }

    /// Whether it is written with a minus sign.
    pub(crate) fn is_negative(&self) -> bool {
        match &self.form {
            Form::Small(small) => *small < 0,
            Form::Large(parts) => parts.0.sign() == Sign::Minus,
            Form::NegativeZero => true,
            Form::Infinite { negative } => *negative,
        }
    }

    /// The nearest integer that is not greater.
    pub(crate) fn floor(&self) -> Option<BigInt> {
        let (mantissa, exponent) = self.parts()?;
        Some(if exponent < 0 { mantissa >> -exponent } else { mantissa << exponent })
    }

    pub(crate) fn to_integer(&self) -> Option<BigInt> {
        self.floor().filter(|_| self.is_integer())
    }

    pub(crate) fn negated(&self) -> Self {
        let negative = !self.is_negative();
        match self.parts() {
            Some((mantissa, exponent)) => {
                Self::rounded(negative, mantissa.into_parts().1, exponent, self.precision)
            }
            None => Self::infinite(negative),
        }
    }

    pub(crate) fn magnitude(&self) -> Self {
        if self.is_negative() { self.negated() } else { self.clone() }
    }

    /// Rounded to a whole number, up or down.
    pub(crate) fn whole(&self, up: bool) -> Self {
        let Some(floor) = self.floor() else { return self.clone() };
        let whole = Self::from_integer(&(floor + u8::from(up && !self.is_integer())));
        Self { precision: self.precision, ..whole }
    }

    pub(crate) fn plus(&self, other: &Self) -> Result<Self> {
        let precision = self.precision.max(other.precision);
        if let (Form::Small(left), Form::Small(right), COUNTED..) =
            (&self.form, &other.form, precision)
            && let Some(sum) = left.checked_add(*right)
        {
            return Ok(Self { form: Form::Small(sum), precision });
        }
        match (self.parts(), other.parts()) {
            (Some(left), Some(right)) => {
                let exponent = left.1.min(right.1);
                let sum = (left.0 << (left.1 - exponent)) + (right.0 << (right.1 - exponent));
                let negative =
                    sum.sign() == Sign::Minus || self.is_negative() && other.is_negative();
                Self::rounded(negative, sum.into_parts().1, exponent, precision).in_range()
            }
            (None, None) if self != other => fail("opposite infinities have no sum"),
            (None, _) => Ok(self.clone()),
            (_, None) => Ok(other.clone()),
        }
    }

    pub(crate) fn times(&self, other: &Self) -> Result<Self> {
        let negative = self.is_negative() != other.is_negative();
        let (Some(left), Some(right)) = (self.parts(), other.parts()) else {
            if self.is_zero() || other.is_zero() {
                return fail("zero cannot be multiplied by infinity");
            }
            return Ok(Self::infinite(negative));
        };
        let mantissa = left.0.magnitude() * right.0.magnitude();
        let mut product = Self::rounded(negative, mantissa, left.1 + right.1, WRITTEN);
        let needed =
            product.parts().map_or(0, |(it, _)| it.bits() - it.trailing_zeros().unwrap_or(0));
        product.precision = self.precision.max(other.precision).max(needed as u16);
        product.in_range()
    }

    pub(crate) fn divided_by(&self, other: &Self) -> Result<Self> {
        let negative = self.is_negative() != other.is_negative();
        let precision = self.precision.max(other.precision);
        match (self.parts(), other.parts()) {
            (None, None) => fail("infinity cannot be divided by infinity"),
            _ if self.is_zero() && other.is_zero() => fail("zero cannot be divided by zero"),
            (Some(_), None) => Ok(Self::rounded(negative, BigUint::ZERO, 0, precision)),
            (Some(top), Some(bottom)) if !other.is_zero() => {
                let (exponent, top) = (top.1 - bottom.1, top.0.into_parts().1);
                Self::ratio(negative, top, bottom.0.magnitude(), exponent, precision).in_range()
            }
            _ => Ok(Self::infinite(negative)),
        }
    }

    pub(crate) fn modulo(&self, other: &Self) -> Result<Self> {
        if self.is_infinite() || other.is_infinite() {
            return self.times(other);
        }
        if other.is_zero() {
            return Ok(self.clone());
        }
        let fit = |number: Self| match number.parts() {
            Some((it, exponent)) => {
                Self::rounded(it.sign() == Sign::Minus, it.into_parts().1, exponent, self.precision)
            }
            None => number,
        };
        let quotient = self.divided_by(other)?;
        let whole = if quotient.is_negative() {
            quotient.negated().floor().map(|it| -it)
        } else {
            quotient.floor()
        };
        let whole = fit(Self::from_integer(&whole.unwrap_or_default()));
        Ok(fit(self.plus(&fit(other.times(&whole)?).negated())?))
    }

    /// Every digit of the magnitude.
    pub(crate) fn exact_digits(&self) -> Digits {
        let (mantissa, exponent) = self.parts().unwrap_or_default();
        Digits::new(mantissa.magnitude(), exponent)
    }

    /// The fewest digits that tell the magnitude from its neighbours at this precision.
    pub(crate) fn shortest_digits(&self) -> Digits {
        let mut exact = self.exact_digits();
        let (mantissa, exponent) = self.parts().unwrap_or_default();
        if mantissa.is_zero() {
            return exact;
        }
        let zeros = mantissa.trailing_zeros().unwrap_or(0);
        let (mantissa, exponent) = (mantissa.magnitude() >> zeros, exponent + zeros as i64);
        let shift = (u64::from(self.precision) + 1).saturating_sub(mantissa.bits());
        let (mantissa, exponent) = (mantissa << shift, exponent - shift as i64);
        let lower = Digits::new(&(&mantissa - BigUint::one()), exponent);
        let upper = Digits::new(&(&mantissa + BigUint::one()), exponent);
        let inclusive = !mantissa.bit(1);
        for (at, &digit) in exact.digits.iter().enumerate() {
            let (low, high) = (lower.at(at as i64), upper.at(at as i64));
            let down = low != digit || inclusive && at + 1 == lower.digits.len();
            let up =
                digit != high && (inclusive || digit + 1 < high || at + 1 < upper.digits.len());
            match (down, up) {
                (true, true) => exact.round(at as i64 + 1),
                (false, false) => continue,
                _ => exact.cut(at + 1, up),
            }
            break;
        }
        exact
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative() { "-" } else { "" };
        match self.form {
            Form::Small(small) if self.precision >= COUNTED => write!(f, "{small}"),
            Form::Infinite { negative } => f.write_str(if negative { "-Inf" } else { "+Inf" }),
            _ => {
                let digits = self.shortest_digits();
                write!(f, "{sign}{}", digits.fixed(digits.digits.len() as i64 - digits.point))
            }
        }
    }
}

/// Fractions that print the same are equal, whatever their precision.
impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.compare(other).is_eq()
            || self.precision != other.precision
                && !self.is_integer()
                && !other.is_integer()
                && self.to_string() == other.to_string()
    }
}

impl Eq for Number {}

impl Number {
    fn compare(&self, other: &Self) -> Ordering {
        if let (Some(left), Some(right)) = (self.to_i64(), other.to_i64()) {
            return left.cmp(&right);
        }
        let (Some(left), Some(right)) = (self.parts(), other.parts()) else {
            let rank =
                |it: &Self| i8::from(it.is_infinite()) * if it.is_negative() { -1 } else { 1 };
            return rank(self).cmp(&rank(other));
        };
        let exponent = left.1.min(right.1);
        (left.0 << (left.1 - exponent)).cmp(&(right.0 << (right.1 - exponent)))
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.compare(other)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
