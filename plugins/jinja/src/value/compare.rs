//! Equality, order and hashes, in which `1`, `1.0` and `True` are the same.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use crate::render::View;
use crate::{Result, Value, limits};

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Str(left), Self::Str(right)) => left == right,
            (Self::Int(left), Self::Int(right)) => left == right,
            (Self::None, Self::None) | (Self::Undefined(_), Self::Undefined(_)) => true,
            (Self::Tuple(left), Self::Tuple(right)) if left.is_empty() => right.is_empty(),
            _ if self.as_whole().is_some() && other.as_whole().is_some() => {
                self.as_whole() == other.as_whole()
            }
            _ if self.address().is_none() => {
                self.as_float().is_some_and(|number| Some(number) == other.as_float())
            }
            _ if self.address() == other.address() => true,
            _ => limits::descend().is_ok_and(|_level| has_equal_contents(self, other)),
        }
    }
}

fn has_equal_contents(left: &Value, right: &Value) -> bool {
    let are_equal = |left: &[Value], right: &[Value]| {
        left.len() == right.len() && limits::spend_items(left.len()).is_ok() && left == right
    };
    match (left, right) {
        (Value::List(left), Value::List(right)) => are_equal(&left.borrow(), &right.borrow()),
        (Value::Tuple(left), Value::Tuple(right)) => are_equal(left, right),
        (Value::Dict(left), Value::Dict(right)) => {
            left.len() == right.len()
                && limits::spend(left.len()).is_ok()
                && left.entries().into_iter().all(|(key, value)| right.get_key(&key) == Some(value))
        }
        _ => match (left.as_view(), right.as_view()) {
            (Some((View::Range, left)), Some((View::Range, right))) => {
                are_equal(&left.borrow(), &right.borrow())
            }
            (Some((one, left)), Some((other, right))) if one.is_set() && other.is_set() => {
                left.len() == right.len()
                    && limits::spend(left.len().saturating_mul(left.len()) / 8).is_ok()
                    && left.borrow().iter().all(|item| right.borrow().contains(item))
            }
            _ => false,
        },
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Str(text) => text.hash(state),
            Self::Tuple(items) => items.hash(state),
            // Adding zero makes -0.0 the same as 0.0.
            _ => self.as_float().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

impl Value {
    /// Python's `<` and `>`, which refuse unlike types.
    pub fn compare(&self, other: &Self) -> Result<Ordering> {
        match (self.defined()?, other.defined()?) {
            (Self::Str(left), Self::Str(right)) => Ok(left.cmp(right)),
            (Self::Int(left), Self::Int(right)) => Ok(left.cmp(right)),
            (Self::List(left), Self::List(right)) => compare_items(&left.borrow(), &right.borrow()),
            (Self::Tuple(left), Self::Tuple(right)) => compare_items(left, right),
            _ => match (self.as_float(), other.as_float()) {
                (Some(left), Some(right)) => {
                    let exactly = self.as_whole().zip(other.as_whole()).map(|it| it.0.cmp(&it.1));
                    Ok(exactly.unwrap_or((left + 0.0).total_cmp(&(right + 0.0))))
                }
                _ => fail!("cannot compare `{}` with `{}`", self.type_name(), other.type_name()),
            },
        }
    }
}

fn compare_items(left: &[Value], right: &[Value]) -> Result<Ordering> {
    let _level = limits::descend()?;
    match left.iter().zip(right).find(|(left, right)| left != right) {
        Some((left, right)) => left.compare(right),
        None => Ok(left.len().cmp(&right.len())),
    }
}

/// Python's `sorted`. The standard sort may panic if a comparison fails, so this is a merge sort.
pub(crate) fn sort_by_key<T: Clone>(
    items: &[T],
    reverse: bool,
    key: impl Fn(&T) -> Result<Value>,
) -> Result<Vec<T>> {
    let keys = items.iter().map(key).collect::<Result<Vec<_>>>()?;
    let overtakes = if reverse { Ordering::Greater } else { Ordering::Less };
    let order = merge_sort(&keys, 0..keys.len(), overtakes)?;
    Ok(order.into_iter().map(|index| items[index].clone()).collect())
}

fn merge_sort(
    keys: &[Value],
    range: std::ops::Range<usize>,
    overtakes: Ordering,
) -> Result<Vec<usize>> {
    if range.len() < 2 {
        return Ok(range.collect());
    }
    let _level = limits::descend()?;
    let middle = range.start + range.len() / 2;
    let mut later = merge_sort(keys, middle..range.end, overtakes)?.into_iter().peekable();
    let mut merged = Vec::with_capacity(range.len());
    for earlier in merge_sort(keys, range.start..middle, overtakes)? {
        while let Some(&next) = later.peek()
            && keys[next].compare(&keys[earlier])? == overtakes
        {
            merged.extend(later.next());
        }
        merged.push(earlier);
    }
    merged.extend(later);
    Ok(merged)
}
