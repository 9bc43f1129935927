//! The fields of a kind as data. One table checks a manifest, encodes it and guides the comparison.

use std::time::Duration;

use chrono::DateTime;
use ipnet::IpNet;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::{Object, pointer};

use crate::json::{items, members, text};

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    /// Text that Google gives back in upper case.
    Upper,
    /// Text that Google gives back in lower case.
    Lower,
    /// One of Google's constants, in either case.
    Constant(&'static [&'static str]),
    /// One of these words exactly.
    Choice(&'static [&'static str]),
    Flag,
    Number,
    /// A number that Google writes as a string.
    Long,
    /// A range of addresses.
    Cidr,
    /// A range of addresses, or only its size (`/14`) for Google to place.
    Block,
    /// An instant, as in RFC 3339.
    Time,
    /// A length of time, such as `1h30m`.
    Span,
    /// A list whose order means nothing.
    Set(&'static Shape),
    Map(&'static Shape),
    Fields(&'static [Member]),
    Any,
    /// Something that Crossplane has and Saltern has not, with what to do about it.
    Refused(&'static str),
}

/// When a field's value counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    /// It can change in place.
    Changing,
    /// It cannot change without a replacement.
    Fixed,
    /// It is sent at creation, and never compared.
    Initial,
}

#[derive(Clone, Copy)]
pub struct Member {
    pub name: &'static str,
    pub shape: Shape,
    pub life: Life,
    required: bool,
}

pub const fn field(name: &'static str, shape: Shape) -> Member {
    Member { name, shape, life: Life::Changing, required: false }
}

impl Member {
    pub const fn required(self) -> Self {
        Self { required: true, ..self }
    }

    pub const fn fixed(self) -> Self {
        Self { life: Life::Fixed, ..self }
    }

    pub const fn initial(self) -> Self {
        Self { life: Life::Initial, ..self }
    }
}

pub const TEXTS: Shape = Shape::Set(&Shape::Text);
pub const LABELS: Shape = Shape::Map(&Shape::Text);

/// A problem with the field at a pointer, whose message starts with that field's name.
pub fn fault(at: &str, complaint: impl std::fmt::Display) -> Problem {
    Problem::new(format!("`{}` {complaint}", pointer::dotted(at))).field(at)
}

pub fn span(value: &Value) -> Option<Duration> {
    humantime::parse_duration(value.as_str()?).ok()
}

pub fn instant(value: &Value) -> Option<i64> {
    Some(DateTime::parse_from_rfc3339(value.as_str()?).ok()?.timestamp())
}

pub fn cidr(value: &Value) -> Option<IpNet> {
    value.as_str()?.parse().ok()
}

impl Shape {
    /// Checks the value at the pointer `at`. Returns it in Google's case, and without the null
    /// fields that Kubernetes would drop.
    pub fn read(&self, value: &Value, at: &str) -> Result<Value> {
        let plain = |fits: bool, expected: &str| match fits {
            true => Ok(value.clone()),
            false => Err(fault(at, format_args!("must be {expected}"))),
        };
        let is_size = |it: &str| it.strip_prefix('/').is_some_and(|it| it.parse::<u8>().is_ok());
        match (self, value) {
            (Self::Any, _) => Ok(value.clone()),
            (Self::Refused(advice), _) => Err(fault(at, "is not supported").hint(*advice)),
            (Self::Flag, _) => plain(value.is_boolean(), "true or false"),
            (Self::Number | Self::Long, _) => plain(value.is_u64(), "a whole number, 0 or more"),
            (Self::Cidr, _) => plain(cidr(value).is_some(), "a range such as 10.0.0.0/20"),
            (Self::Block, _) => plain(
                cidr(value).is_some() || value == "" || is_size(text(value)),
                "a range such as 10.0.0.0/20, or a size such as /20",
            ),
            (Self::Time, _) => {
                plain(instant(value).is_some(), "a time such as 2030-01-31T09:00:00Z")
            }
            (Self::Span, _) => plain(span(value).is_some(), "a duration such as 1h30m"),
            (Self::Text, Value::String(_)) => Ok(value.clone()),
            (Self::Upper, Value::String(word)) => Ok(word.to_ascii_uppercase().into()),
            (Self::Lower, Value::String(word)) => Ok(word.to_ascii_lowercase().into()),
            (Self::Constant(known), Value::String(word)) => {
                choose(known, &word.to_ascii_uppercase(), at)
            }
            (Self::Choice(known), Value::String(word)) => choose(known, word, at),
            (Self::Text | Self::Upper | Self::Lower | Self::Constant(_) | Self::Choice(_), _) => {
                plain(false, "a string")
            }
            (Self::Set(item), Value::Array(list)) => {
                let read = |(index, it)| item.read(it, &format!("{at}/{index}"));
                list.iter().enumerate().map(read).collect()
            }
            (Self::Set(_), _) => plain(false, "a list"),
            (Self::Map(item), Value::Object(object)) => object
                .iter()
                .filter(|(_, it)| !it.is_null())
                .map(|(key, it)| Ok((key.as_str(), item.read(it, &pointer::child(at, key))?)))
                .collect(),
            (Self::Fields(known), Value::Object(_)) => read_fields(&[known], value, at),
            (Self::Map(_) | Self::Fields(_), _) => plain(false, "a mapping"),
        }
    }

    /// A value that [`read`](Self::read) has passed, as Google's JSON has it.
    pub fn encode(&self, value: &Value) -> Value {
        match self {
            Self::Long => value.to_string().into(),
            Self::Set(item) => items(value).iter().map(|it| item.encode(it)).collect(),
            Self::Fields(known) => members(value)
                .filter_map(|(key, it)| {
                    let member = known.iter().find(|member| member.name == key)?;
                    Some((member.name, member.shape.encode(it)))
                })
                .collect(),
            _ => value.clone(),
        }
    }
}

fn choose(known: &[&str], word: &str, at: &str) -> Result<Value> {
    match known.contains(&word) {
        true => Ok(word.into()),
        false => Err(fault(at, format_args!("cannot be `{word}`")).suggest(word, known.to_vec())),
    }
}

/// Like [`Shape::read`], for an object that has the fields of several tables.
pub fn read_fields(tables: &[&[Member]], value: &Value, at: &str) -> Result<Value> {
    if !value.is_object() && !value.is_null() {
        return Err(fault(at, "must be a mapping"));
    }
    let known = || tables.iter().copied().flatten();
    let mut read = Object::new();
    for (key, it) in members(value) {
        let inner = pointer::child(at, key);
        let Some(member) = known().find(|member| member.name == key) else {
            let problem = fault(at, format_args!("has no field `{key}`")).field(inner);
            let offered = known().filter(|it| !matches!(it.shape, Shape::Refused(_)));
            return Err(problem.suggest(key, offered.map(|member| member.name)));
        };
        if !it.is_null() {
            read.insert(key.clone(), member.shape.read(it, &inner)?);
        }
    }
    match known().find(|member| member.required && !read.contains_key(member.name)) {
        Some(missing) => Err(fault(at, format_args!("needs the field `{}`", missing.name))),
        None => Ok(Value::Object(read)),
    }
}
