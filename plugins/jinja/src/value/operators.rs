//! Python's operators.

use super::number::too_large;
use crate::render::View;
use crate::{Result, Value, format, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    /// Jinja's `~`.
    Join,
}

#[derive(Clone, Copy)]
pub(crate) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}

impl Comparison {
    pub(crate) fn holds(self, left: &Value, right: &Value) -> Result<bool> {
        Ok(match self {
            Self::Equal => left.defined()? == right.defined()?,
            Self::Unequal => left.defined()? != right.defined()?,
            Self::Less => left.compare(right)?.is_lt(),
            Self::AtMost => left.compare(right)?.is_le(),
            Self::Greater => left.compare(right)?.is_gt(),
            Self::AtLeast => left.compare(right)?.is_ge(),
            Self::In => contains(right, left)?,
            Self::NotIn => !contains(right, left)?,
        })
    }
}

pub(crate) fn contains(container: &Value, item: &Value) -> Result<bool> {
    let is_among = |items: &[Value]| {
        limits::spend(items.len() / 16)?;
        Ok(!items.is_empty() && items.contains(item.defined()?))
    };
    match (container.defined()?, container.as_view()) {
        (Value::Str(text), _) => limits::spend_text(text.len()).and(Ok(text.contains(item.str()?))),
        (Value::Dict(dict), _) => Ok(dict.contains_key(item.key()?)),
        (Value::List(list), _) | (_, Some((_, list))) => is_among(&list.borrow()),
        (Value::Tuple(items), _) => is_among(items),
        (Value::Undefined(_), _) => Ok(false),
        _ => Err(container.is_not("text, a list or a mapping after `in`")),
    }
}

fn join(left: &str, right: &str) -> Result<Value> {
    limits::spend_text(left.len() + right.len())?;
    Ok([left, right].concat().into())
}

fn chain(left: &[Value], right: &[Value]) -> Result<Vec<Value>> {
    limits::spend_items(left.len() + right.len())?;
    Ok([left, right].concat())
}

fn repeat(value: &Value, times: i64) -> Result<Value> {
    let times = usize::try_from(times.max(0)).unwrap_or(usize::MAX);
    if let Value::Str(text) = value {
        limits::spend_text(text.len().saturating_mul(times))?;
        return Ok(text.repeat(times).into());
    }
    let items = value.iterate()?;
    let count = items.len().saturating_mul(times);
    limits::spend_items(count)?;
    let repeated: Vec<_> = items.iter().cycle().take(count).cloned().collect();
    Ok(if value.as_list().is_some() { repeated.into() } else { Value::tuple(repeated) })
}

impl Arithmetic {
    fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "//", "%", "**", "~"][self as usize]
    }

    pub(crate) fn apply(self, left: &Value, right: &Value) -> Result<Value> {
        use Value::{List, Str, Tuple};
        if let (Some(left), Some(right)) = (left.as_whole(), right.as_whole())
            && let Some(result) = self.on_whole_numbers(left, right)
        {
            return result.map(Value::whole).ok_or_else(too_large);
        }
        match (self, left, right) {
            (Self::Join, ..) => join(&left.text()?, &right.text()?),
            (Self::Add, Str(left), Str(right)) => join(left, right),
            (Self::Add, List(left), List(right)) => {
                Ok(chain(&left.borrow(), &right.borrow())?.into())
            }
            (Self::Add, Tuple(left), Tuple(right)) => Ok(Value::tuple(chain(left, right)?)),
            (Self::Multiply, many @ (Str(_) | List(_) | Tuple(_)), times)
            | (Self::Multiply, times, many @ (Str(_) | List(_) | Tuple(_))) => {
                repeat(many, times.int()?)
            }
            (Self::Remainder, Str(template), _) => Ok(format::percent(template, right)?.into()),
            (Self::Subtract, ..) if left.as_view().is_some_and(|(view, _)| view.is_set()) => {
                let unwanted = crate::filters::Seen::of(right.iterate()?);
                Ok(View::Set.of(left
                    .iterate()?
                    .into_iter()
                    .filter(|it| !unwanted.has(it))
                    .collect()))
            }
            _ => match (left.defined()?.as_float(), right.defined()?.as_float()) {
                (Some(left), Some(right)) => self.on_floats(left, right).map(Value::Float),
                _ => fail!(
                    "`{}` does not work on `{}` and `{}`",
                    self.symbol(),
                    left.type_name(),
                    right.type_name()
                ),
            },
        }
    }

    /// `None` if the result is not a whole number, and `Some(None)` if it overflows.
    fn on_whole_numbers(self, left: i128, right: i128) -> Option<Option<i128>> {
        let rounds_down = || left.wrapping_rem(right) != 0 && (left < 0) != (right < 0);
        Some(match self {
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::FloorDivide if right != 0 => {
                left.checked_div(right).map(|it| it - i128::from(rounds_down()))
            }
            Self::Remainder if right != 0 => {
                Some(left.wrapping_rem(right) + if rounds_down() { right } else { 0 })
            }
            Self::Power if right >= 0 => right.try_into().ok().and_then(|it| left.checked_pow(it)),
            _ => return None,
        })
    }

    fn on_floats(self, left: f64, right: f64) -> Result<f64> {
        let remainder = match left % right {
            rest if rest != 0.0 && (rest < 0.0) != (right < 0.0) => rest + right,
            rest => rest,
        };
        Ok(match self {
            Self::Add | Self::Join => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Power => left.powf(right),
            _ if right == 0.0 => fail!("division by zero"),
            Self::Divide => left / right,
            Self::FloorDivide => ((left - remainder) / right).round(),
            Self::Remainder => remainder,
        })
    }
}
