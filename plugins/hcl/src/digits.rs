//! The decimal digits of a number, rounded and laid out.

use num_bigint::BigUint;
use num_traits::Zero;

/// ASCII digits without zeros at the end, and how many come before the point.
pub struct Digits {
    pub digits: Vec<u8>,
    pub point: i64,
}

impl Digits {
    pub fn new(mantissa: &BigUint, exponent: i64) -> Self {
        if mantissa.is_zero() {
            return Self { digits: Vec::new(), point: 0 };
        }
        let scaled = match exponent {
            0.. => mantissa << exponent,
            _ => mantissa * BigUint::from(5u8).pow(exponent.unsigned_abs() as u32),
        };
        let text = scaled.to_string();
        Self {
            digits: text.trim_end_matches('0').into(),
            point: text.len() as i64 + exponent.min(0),
        }
    }

    pub fn at(&self, index: i64) -> u8 {
        usize::try_from(index).ok().and_then(|it| self.digits.get(it).copied()).unwrap_or(b'0')
    }

    /// Keeps `count` digits, rounding a tie to the even.
    pub fn round(&mut self, count: i64) {
        if (0..self.digits.len() as i64).contains(&count) {
            let is_tie = self.at(count) == b'5' && count + 1 == self.digits.len() as i64;
            let up = if is_tie { self.at(count - 1) % 2 == 1 } else { self.at(count) >= b'5' };
            self.cut(count as usize, up);
        }
    }

    pub fn cut(&mut self, count: usize, up: bool) {
        self.digits.truncate(count);
        let dropped = if up { b'9' } else { b'0' };
        while self.digits.pop_if(|last| *last == dropped).is_some() {}
        match (self.digits.last_mut(), up) {
            (Some(last), true) => *last += 1,
            (None, true) => (self.digits, self.point) = (vec![b'1'], self.point + 1),
            (None, false) => self.point = 0,
            (Some(_), false) => {}
        }
    }

    /// Without an exponent, and with this many decimals.
    pub fn fixed(&self, decimals: i64) -> String {
        let mut text: String =
            (self.point.min(1) - 1..self.point).map(|it| self.at(it) as char).collect();
        if decimals > 0 {
            text.push('.');
            text.extend((0..decimals).map(|it| self.at(self.point + it) as char));
        }
        text
    }

    /// With an exponent, and with this many decimals.
    pub fn scientific(&self, decimals: i64) -> String {
        let exponent = if self.digits.is_empty() { 0 } else { self.point - 1 };
        let mantissa = Self { digits: self.digits.clone(), point: 1 }.fixed(decimals);
        format!("{mantissa}e{exponent:+03}")
    }

    /// Go's `%g`, with at most `count` digits, or else with all of them.
    pub fn general(mut self, count: Option<i64>) -> String {
        if let Some(count) = count {
            self.round(count.max(1));
        }
        let length = self.digits.len() as i64;
        let threshold = match count.map(|it| it.max(1)) {
            Some(count) if count > length && length >= self.point => length,
            Some(count) => count,
            None => 6,
        };
        if length > 0 && !(-4..threshold).contains(&(self.point - 1)) {
            self.scientific(length - 1)
        } else {
            self.fixed(length - self.point)
        }
    }
}
