//! YAML as a tree that remembers where each node was written.

mod parse;

use std::rc::Rc;

use saltern_sdk::prelude::*;

pub use self::parse::parse;
pub(crate) use self::parse::parse_within;

/// Below the depth at which JSON readers give up, with room for what wraps a spec.
pub const MAX_DEPTH: usize = 100;
/// Text weighs one node more for each so many bytes.
const BYTES_PER_NODE: usize = 16;

/// What scalars, tags, keys and merges mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rules {
    /// `saltern.yaml`: YAML 1.2, with no repeated key and no unknown tag.
    Stack,
    /// YAML 1.1 as Go reads it for kubectl.
    Kubectl,
    /// The same, but with no line break added to a `|` or `>` text that ends the file without one.
    Go,
    /// Go's parser as Kustomize uses it: a key is its text, cannot repeat, and wins over `<<`.
    Kustomize,
}

impl Rules {
    /// How many nodes aliases may stand for, and that number in words.
    pub(crate) fn alias_limit(self) -> (usize, &'static str) {
        match self {
            Self::Stack => (20_000_000, "20 million"),
            Self::Kubectl | Self::Go | Self::Kustomize => (1_000_000, "a million"),
        }
    }
}

/// A place in the text that was parsed.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub(crate) line: u32,
    pub(crate) column: u32,
}

impl Position {
    /// This place in `file`.
    pub fn origin(self, file: &str) -> Origin {
        Origin { file: file.into(), line: self.line, column: self.column }
    }
}

/// A scalar, a list or a map. Aliases share theirs.
#[derive(Clone, Debug)]
pub struct Node {
    /// Where it starts.
    pub at: Position,
    /// What it holds.
    pub content: Content,
    weight: usize,
    depth: usize,
}

/// What a node holds.
#[derive(Clone, Debug)]
pub enum Content {
    /// One value.
    Scalar {
        /// Its text, without quotes or escapes.
        text: String,
        /// Whether it may be a number, a boolean or null.
        plain: bool,
    },
    /// A sequence.
    List(Vec<Rc<Node>>),
    /// A mapping, with what `<<` merges. Under [`Rules::Kubectl`] a key may repeat: the last wins.
    Map(Vec<Member>),
}

/// A key and its value.
#[derive(Clone, Debug)]
pub struct Member {
    /// The key.
    pub key: String,
    /// Where the key starts.
    pub at: Position,
    /// The value.
    pub value: Rc<Node>,
}

impl Node {
    fn new(at: Position, content: Content) -> Self {
        let (mut weight, mut depth) = (1_usize, 0);
        let mut hold = |child: &Node, key: &str| {
            weight = weight.saturating_add(child.weight + key.len() / BYTES_PER_NODE);
            depth = depth.max(child.depth + 1);
        };
        match &content {
            Content::Scalar { text, .. } => weight += text.len() / BYTES_PER_NODE,
            Content::List(items) => items.iter().for_each(|item| hold(item, "")),
            Content::Map(members) => members.iter().for_each(|it| hold(&it.value, &it.key)),
        }
        Self { at, content, weight, depth }
    }

    /// A scalar's text as written.
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } if !self.is_null() => Some(text),
            _ => None,
        }
    }

    /// Whether it is null, or empty.
    pub fn is_null(&self) -> bool {
        matches!(&self.content, Content::Scalar { text, plain: true } if is_null(text))
    }

    /// The place of `key` in this map or list, and what is there.
    pub fn child(&self, key: &str) -> Option<(Position, &Self)> {
        match &self.content {
            Content::Map(members) => {
                members.iter().rfind(|member| member.key == key).map(|it| (it.at, &*it.value))
            }
            Content::List(items) => items.get(key.parse::<usize>().ok()?).map(|it| (it.at, &**it)),
            Content::Scalar { .. } => None,
        }
    }

    /// The place of the last of `keys` that leads on from here, unless even the first does not.
    pub fn follow(&self, keys: impl Iterator<Item = String>) -> Option<Position> {
        let mut node = self;
        let places = keys.map_while(|key| {
            let at;
            (at, node) = node.child(&key)?;
            Some(at)
        });
        places.last()
    }
}

pub(crate) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// A plain scalar under [`Rules::Stack`], if it is not text. Digits after a leading zero stay text,
/// so that `0644` means the same with or without quotes.
pub fn plain_value(text: &str) -> Option<Value> {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text).as_bytes();
    match (text, digits) {
        ("true" | "True" | "TRUE", _) => Some(true.into()),
        ("false" | "False" | "FALSE", _) => Some(false.into()),
        _ if is_null(text) => Some(Value::Null),
        (_, [b'0', b'0'..=b'9', ..]) => None,
        (_, [b'0', b'x', ..]) => {
            u64::from_str_radix(text.strip_prefix("0x")?, 16).ok().map(Into::into)
        }
        _ if digits.iter().all(u8::is_ascii_digit) => {
            text.parse::<i64>().map(Value::from).or(text.parse::<u64>().map(Value::from)).ok()
        }
        (_, [b'0'..=b'9' | b'.', ..]) => {
            text.parse::<f64>().ok().filter(|number| number.is_finite()).map(Into::into)
        }
        _ => None,
    }
}
