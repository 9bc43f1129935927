//! YAML as Kustomize holds it. A scalar stays text until the end, since an edit can keep its type
//! or its quotes, and those decide what it then means.

use std::rc::Rc;

use foldhash::fast::RandomState;
use saltern_manifests::{kubectl_scalar, tree};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;

/// Text weighs one node more for each so many bytes.
pub const BYTES_PER_NODE: usize = 64;

pub type Keyed<T> = indexmap::IndexMap<String, T, RandomState>;
pub type Map = Keyed<Node>;

#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    Scalar(Scalar),
    List(Vec<Node>),
    Map(Box<Map>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    pub text: String,
    pub tag: Tag,
    pub is_quoted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// Made by an edit, and so whatever its text looks like.
    Unset,
    Text,
    Null,
    Bool,
    Integer,
    Float,
    Time,
}

/// What text without quotes means to Go's YAML 1.2 reader. `None` stands for the text itself.
fn resolve(text: &str) -> (Tag, Option<Value>) {
    match kubectl_scalar(text) {
        Some(Value::Bool(_)) if text.len() < 4 => (Tag::Text, None),
        Some(value @ Value::Bool(_)) => (Tag::Bool, Some(value)),
        Some(Value::Null) => (Tag::Null, Some(Value::Null)),
        Some(number) => {
            let is_hex = text.contains(['x', 'X']);
            let is_float = !is_hex && text.contains(['.', 'e', 'E']);
            (if is_float { Tag::Float } else { Tag::Integer }, Some(number))
        }
        None => timestamp(text).map_or((Tag::Text, None), |time| (Tag::Time, Some(time.into()))),
    }
}

/// A date or a time, as Go writes it in JSON.
fn timestamp(text: &str) -> Option<String> {
    fn three(text: &str, separator: char) -> Option<[u32; 3]> {
        let number = |it: &str| it.parse().ok().filter(|_| it.len() <= 4 && !it.starts_with('+'));
        text.split(separator).map(number).collect::<Option<Vec<_>>>()?.try_into().ok()
    }
    if text.as_bytes().get(4) != Some(&b'-') || !text.starts_with(|it: char| it.is_ascii_digit()) {
        return None;
    }
    let (date, time) = text.split_once(['T', 't', ' ']).unwrap_or((text, "0:0:0Z"));
    let (time, zone) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
    let (time, fraction) = time.split_once('.').unwrap_or((time, ""));
    let ([year, month, day], [hour, minute, second]) = (three(date, '-')?, three(time, ':')?);
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let days = match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        1..=12 => 31,
        _ => 0,
    };
    let zone = match (zone.as_bytes(), text.contains(' ')) {
        (b"", true) | (b"Z" | b"+00:00" | b"-00:00", false) => "Z",
        ([b'+' | b'-', b'0'..=b'2', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9'], false) => zone,
        _ => return None,
    };
    let is_valid = (1..=days).contains(&day) && hour < 24 && minute < 60 && second < 60;
    (is_valid && fraction.bytes().all(|it| it.is_ascii_digit())).then(|| {
        let fraction = fraction[..fraction.len().min(9)].trim_end_matches('0');
        let dot = if fraction.is_empty() { "" } else { "." };
        format!(
            "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{dot}{fraction}{zone}"
        )
    })
}

/// Whether `text` needs quotes to stay text.
pub fn looks_typed(text: &str) -> bool {
    resolve(text).0 != Tag::Text
}

impl Scalar {
    fn into_value(self) -> Option<Value> {
        if self.tag == Tag::Text {
            return Some(self.text.into());
        }
        let (looks, value) = resolve(&self.text);
        match (self.tag, looks) {
            (Tag::Float, Tag::Integer) => value,
            (tag, _) if tag != Tag::Unset && tag != looks => None,
            _ => Some(value.filter(|_| !self.is_quoted).unwrap_or_else(|| self.text.into())),
        }
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::scalar("null", Tag::Null)
    }
}

impl From<Rc<tree::Node>> for Node {
    fn from(node: Rc<tree::Node>) -> Self {
        match Rc::unwrap_or_clone(node).content {
            tree::Content::Scalar { text, plain } => {
                let tag = if plain { resolve(&text).0 } else { Tag::Text };
                Self::Scalar(Scalar { text, tag, is_quoted: !plain })
            }
            tree::Content::List(items) => Self::List(items.into_iter().map(Self::from).collect()),
            tree::Content::Map(members) => {
                members.into_iter().map(|it| (it.key, it.value.into())).collect()
            }
        }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        match value {
            Value::Null => Self::default(),
            Value::Bool(truth) => Self::scalar(truth.to_string(), Tag::Bool),
            Value::Number(number) => {
                let tag = if number.is_f64() { Tag::Float } else { Tag::Integer };
                Self::scalar(number.to_string(), tag)
            }
            Value::String(text) => Self::string(text),
            Value::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Value::Object(members) => members.into_iter().map(|(k, v)| (k, v.into())).collect(),
        }
    }
}

impl FromIterator<(String, Self)> for Node {
    fn from_iter<T: IntoIterator<Item = (String, Self)>>(members: T) -> Self {
        Self::Map(Box::new(members.into_iter().collect()))
    }
}

impl Node {
    pub fn scalar(text: impl Into<String>, tag: Tag) -> Self {
        Self::Scalar(Scalar { text: text.into(), tag, is_quoted: false })
    }

    /// Text, with quotes if Go would write it so.
    pub fn string(text: impl Into<String>) -> Self {
        let text = text.into();
        let is_quoted = text.contains('\n') || kubectl_scalar(&text).is_some();
        Self::Scalar(Scalar { text, tag: Tag::Text, is_quoted })
    }

    pub fn empty_map() -> Self {
        Self::Map(Box::default())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Scalar(Scalar { tag: Tag::Null, .. }))
    }

    /// Null, `{}` or `[]`.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Scalar(_) => self.is_null(),
            Self::List(items) => items.is_empty(),
            Self::Map(members) => members.is_empty(),
        }
    }

    /// A scalar as it is written. A list or a map has no text.
    pub fn text(&self) -> &str {
        match self {
            Self::Scalar(scalar) => &scalar.text,
            _ => "",
        }
    }

    pub fn describe(&self) -> &'static str {
        match self {
            Self::Scalar(_) => "a scalar",
            Self::List(_) => "a list",
            Self::Map(_) => "a mapping",
        }
    }

    pub fn get(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Map(members) => members.get(key),
            _ => None,
        }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        match self {
            Self::Map(members) => members.get_mut(key),
            _ => None,
        }
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Self> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// Empty if it is missing or null.
    pub fn text_at(&self, keys: &[&str]) -> &str {
        self.at(keys).filter(|it| !it.is_null()).map_or("", Self::text)
    }

    pub fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            _ => &[],
        }
    }

    pub fn items_mut(&mut self) -> &mut [Self] {
        match self {
            Self::List(items) => items,
            _ => &mut [],
        }
    }

    pub fn members(&self) -> impl Iterator<Item = (&String, &Self)> {
        let members = if let Self::Map(members) = self { Some(members.iter()) } else { None };
        members.into_iter().flatten()
    }

    /// The member `key`, which is made as null if need be. Anything but a map becomes one.
    pub fn entry(&mut self, key: &str) -> &mut Self {
        match self {
            Self::Map(members) => members.entry(key.to_owned()).or_default(),
            _ => {
                *self = Self::empty_map();
                self.entry(key)
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Self> {
        match self {
            Self::Map(members) => members.shift_remove(key),
            _ => None,
        }
    }

    /// Puts `new` here. A scalar keeps the quotes of the one that it replaces.
    pub fn overwrite(&mut self, mut new: Self) {
        if let (Self::Scalar(old), Self::Scalar(new)) = (&*self, &mut new) {
            new.is_quoted = old.is_quoted;
        }
        *self = new;
    }

    /// Sets the scalar that a transformer aims at.
    pub fn set_scalar(&mut self, text: &str, tag: Tag) -> Result<()> {
        match self {
            Self::Scalar(_) => self.overwrite(Self::scalar(text, tag)),
            _ => return Err(Problem::new(format!("it is {}, not a scalar", self.describe()))),
        }
        Ok(())
    }

    pub fn weight(&self) -> usize {
        1 + match self {
            Self::Scalar(scalar) => scalar.text.len() / BYTES_PER_NODE,
            Self::List(items) => items.iter().map(Self::weight).sum(),
            Self::Map(members) => {
                members.iter().map(|(key, it)| key.len() / BYTES_PER_NODE + it.weight()).sum()
            }
        }
    }

    pub fn depth(&self) -> usize {
        let inner = self.items().iter().chain(self.members().map(|(_, it)| it));
        inner.map(|it| it.depth() + 1).max().unwrap_or(0)
    }

    pub fn into_value(self) -> Result<Value> {
        self.into_json().map_err(|keys| {
            let field = keys.iter().rev().fold(String::new(), |it, key| pointer::child(&it, key));
            let field = pointer::dotted(&field);
            Problem::new(format!("`{field}` was given a value that does not fit its type"))
                .hint("a replacement keeps its target's type; to take any text, write it in quotes")
        })
    }

    /// An error is the way to the bad scalar, innermost key first.
    fn into_json(self) -> Result<Value, Vec<String>> {
        let inside = |key: String, mut keys: Vec<String>| {
            keys.push(key);
            keys
        };
        match self {
            Self::Scalar(scalar) => scalar.into_value().ok_or_else(Vec::new),
            Self::List(items) => (items.into_iter().enumerate())
                .map(|(index, it)| it.into_json().map_err(|keys| inside(index.to_string(), keys)))
                .collect(),
            Self::Map(members) => {
                let mut object = saltern_sdk::protocol::Object::with_capacity(members.len());
                for (key, member) in *members {
                    match member.into_json() {
                        Ok(value) => object.insert(key, value),
                        Err(keys) => return Err(inside(key, keys)),
                    };
                }
                Ok(object.into())
            }
        }
    }
}

/// JSON as Go writes it: with sorted keys, and safe inside HTML.
pub fn go_json(mut value: Value, is_indented: bool) -> String {
    value.sort_all_objects();
    let text = if is_indented { format!("{value:#}") } else { value.to_string() };
    ['<', '>', '&', '\u{2028}', '\u{2029}']
        .into_iter()
        .fold(text, |text, sign| text.replace(sign, &format!("\\u{:04x}", u32::from(sign))))
}
