//! Indexes, slices and paths.

use super::number::parse_int;
use crate::render::View;
use crate::{Result, Value, limits, yaml};

fn position(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
}

/// The positions that `[start:stop:step]` takes.
fn positions(length: usize, [start, stop, step]: [Option<i64>; 3]) -> impl Iterator<Item = usize> {
    let (length, step) = (length as i64, step.unwrap_or(1));
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let bound =
        |index: i64| (if index < 0 { index + length } else { index }).clamp(lowest, highest);
    let stop = stop.map_or(last, bound);
    std::iter::successors(Some(start.map_or(first, bound)), move |index| index.checked_add(step))
        .take_while(move |index| if step > 0 { *index < stop } else { *index > stop })
        .map(|index| index as usize)
}

impl Value {
    /// Python's `self[key]`.
    pub(crate) fn item(&self, key: &Self) -> Option<Self> {
        match (self, self.as_view()) {
            (Self::Dict(dict), _) => dict.get_key(key),
            (Self::List(list), _) | (_, Some((View::Range, list))) => {
                list.get(position(key.as_int()?, list.len())?)
            }
            (Self::Tuple(items), _) => items.get(position(key.as_int()?, items.len())?).cloned(),
            (Self::Str(text), _) => {
                let _level = limits::descend().ok()?;
                limits::spend_text(text.len()).ok()?;
                text.chars().nth(position(key.as_int()?, text.chars().count())?).map(Self::from)
            }
            _ => None,
        }
    }

    /// Python's `self[start:stop:step]`.
    pub(crate) fn slice(&self, bounds: [Option<i64>; 3]) -> Result<Self> {
        if bounds[2] == Some(0) {
            fail!("a slice's step cannot be zero");
        }
        let take = |items: &[Self]| {
            let taken: Vec<_> =
                positions(items.len(), bounds).map(|at| items[at].clone()).collect();
            limits::spend_items(taken.len()).map(|()| taken)
        };
        match (self, self.as_view()) {
            (Self::Str(text), _) => {
                limits::spend(text.len() / 16)?;
                let all: Vec<char> = text.chars().collect();
                Ok(positions(all.len(), bounds).map(|at| all[at]).collect::<String>().into())
            }
            (Self::List(list), _) => Ok(take(&list.borrow())?.into()),
            (Self::Tuple(items), _) => Ok(Self::tuple(take(items)?)),
            (_, Some((View::Range, list))) => Ok(View::Range.of(take(&list.borrow())?)),
            _ => Err(self.is_not("text or a list to slice")),
        }
    }

    /// What Salt finds at a path such as `users:0:name`.
    pub fn traverse(&self, path: &str, delimiter: &str) -> Option<Self> {
        path.split(delimiter).try_fold(self.clone(), |value, key| value.step(&key.into()))
    }

    /// One key of such a path. In a list, it is first looked for in each dict.
    pub(crate) fn step(&self, key: &Self) -> Option<Self> {
        if let Self::List(list) = self {
            let index = key.as_str().and_then(|text| parse_int(text, 10));
            let key = index.as_ref().unwrap_or(key);
            let embedded = list.to_vec().iter().find_map(|item| item.as_dict()?.get_key(key));
            return embedded.or_else(|| self.item(key));
        }
        self.item(key).or_else(|| self.as_dict()?.get_key(&yaml::plain_scalar(key.as_str()?)?))
    }
}
