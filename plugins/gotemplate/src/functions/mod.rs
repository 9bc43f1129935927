//! Every function that a template can call.

mod builtins;
mod case;
mod certificates;
mod dates;
mod der;
mod encodings;
mod helm;
mod keys;
mod lists;
mod maps;
mod numbers;
mod patterns;
mod secrets;
mod strings;
mod urls;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub use encodings::{base64_decode, base64_encode, sha256_hex};
pub(crate) use strings::replace;

use crate::{Engine, Error, Integer, List, Map, Object, Result, Text, Type, Value};

pub struct Function {
    pub name: &'static str,
    least: usize,
    most: usize,
    pub body: Body,
}

#[derive(Clone, Copy)]
pub enum Body {
    Eager(fn(&mut Call) -> Result),
    /// Gives the first argument that has this truth, and evaluates no more.
    StopsAt(bool),
}

const fn exactly(count: usize, name: &'static str, body: fn(&mut Call) -> Result) -> Function {
    Function { name, least: count, most: count, body: Body::Eager(body) }
}

const fn at_least(least: usize, name: &'static str, body: fn(&mut Call) -> Result) -> Function {
    Function { name, least, most: usize::MAX, body: Body::Eager(body) }
}

const FAMILIES: [&[Function]; 13] = [
    builtins::FUNCTIONS,
    case::FUNCTIONS,
    certificates::FUNCTIONS,
    dates::FUNCTIONS,
    encodings::FUNCTIONS,
    helm::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FUNCTIONS,
    numbers::FUNCTIONS,
    patterns::FUNCTIONS,
    secrets::FUNCTIONS,
    strings::FUNCTIONS,
    urls::FUNCTIONS,
];

/// Second names. Most are `must` forms of functions that fail just as well without it.
const SYNONYMS: [&[(&str, &str)]; 6] = [
    dates::SYNONYMS,
    lists::SYNONYMS,
    maps::SYNONYMS,
    patterns::SYNONYMS,
    strings::SYNONYMS,
    urls::SYNONYMS,
];

pub fn find(name: &[u8]) -> Option<&'static Function> {
    static BY_NAME: LazyLock<BTreeMap<&[u8], &Function>> = LazyLock::new(|| {
        let mut by_name = BTreeMap::new();
        for function in FAMILIES.into_iter().flatten() {
            by_name.insert(function.name.as_bytes(), function);
        }
        for (second, first) in SYNONYMS.into_iter().flatten() {
            by_name.extend(by_name.get(first.as_bytes()).map(|it| (second.as_bytes(), *it)));
        }
        by_name
    });
    BY_NAME.get(name).copied()
}

impl Function {
    pub fn check_count(&self, count: usize) -> Result<()> {
        if (self.least..=self.most).contains(&count) {
            return Ok(());
        }
        let (name, least) = (self.name, self.least);
        let bound = if least == self.most { "" } else { "at least " };
        let plural = if least == 1 { "" } else { "s" };
        Err(format!("`{name}` takes {bound}{least} argument{plural}, not {count}").into())
    }
}

/// A function's arguments, of which there are as many as it declared.
pub struct Call<'c, 'w> {
    pub engine: &'c mut Engine<'w>,
    pub arguments: &'c [Value],
    /// A bit for each argument that is a map's missing or nil member.
    pub nil_members: u64,
}

impl<'c> Call<'c, '_> {
    fn any(&self, index: usize) -> &'c Value {
        &self.arguments[index]
    }

    fn rest(&self, start: usize) -> &'c [Value] {
        &self.arguments[start..]
    }

    #[cold]
    fn wrong(&self, index: usize, expected: &str) -> Error {
        let given = if self.any(index).is_nil() { "nil" } else { self.any(index).type_name() };
        format!("argument {} must be {expected}, and is {given}", index + 1).into()
    }

    /// Go lets nil stand for a map or a list, unless it comes straight out of a map.
    fn is_typeless_nil(&self, index: usize) -> bool {
        self.any(index).is_nil() && (index >= 64 || self.nil_members >> index & 1 == 0)
    }

    fn text(&self, index: usize) -> Result<&'c Text> {
        self.any(index).as_text().ok_or_else(|| self.wrong(index, "a string"))
    }

    fn str(&self, index: usize) -> Result<Cow<'c, str>> {
        self.text(index).map(Text::lossy)
    }

    fn int(&self, index: usize) -> Result<i64> {
        match self.any(index) {
            Value::Int(number, Integer::Int) => Ok(*number),
            _ => Err(self.wrong(index, "an int")),
        }
    }

    fn count(&self, index: usize) -> Result<usize> {
        match self.int(index)? {
            ..0 => Err("a count cannot be negative".into()),
            count => Ok(count.try_into().unwrap_or(usize::MAX)),
        }
    }

    fn list(&self, index: usize) -> Result<&'c List> {
        match self.any(index) {
            Value::List(list) => Ok(list),
            _ => Err(self.wrong(index, "a list")),
        }
    }

    fn map(&self, index: usize) -> Result<Map> {
        match self.any(index) {
            Value::Map(map) if (map.of.zero)().is_nil() => Ok(map.clone().typed(Type::MAP)),
            _ if self.is_typeless_nil(index) => Ok(Map::default()),
            _ => Err(self.wrong(index, "a dict")),
        }
    }

    fn object<T: Object>(&self, index: usize, expected: &str) -> Result<&'c T> {
        self.any(index).as_object().ok_or_else(|| self.wrong(index, expected))
    }
}
