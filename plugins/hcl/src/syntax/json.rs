//! JSON with what `serde_json` leaves out: places, repeated keys, and every digit of a number.

use std::ops::Range;
use std::rc::Rc;

use super::{Expr, Kind, Source, native};
use crate::{Number, Type, Value, limits};

#[derive(Clone)]
pub struct Node {
    pub shape: Shape,
    pub span: Range<usize>,
}

#[derive(Clone)]
pub enum Shape {
    Scalar(Value),
    Array(Rc<[Node]>),
    Object(Rc<[(Node, Node)]>),
}

/// An offset, and what is wrong there.
type Parsed<T> = Result<T, (usize, &'static str)>;

impl Node {
    pub fn parse(text: &str) -> Parsed<Self> {
        let mut reader = Reader { text, at: 0 };
        let node = reader.node(0)?;
        match reader.peek() {
            None => Ok(node),
            Some(_) => Err((reader.at, "there is more after the value")),
        }
    }

    /// The text of a string.
    pub fn text(&self) -> &str {
        match &self.shape {
            Shape::Scalar(value) => value.as_str().unwrap_or_default(),
            _ => "",
        }
    }

    pub(super) fn to_expr(&self, source: &Rc<Source>) -> Expr {
        let kind = match &self.shape {
            Shape::Scalar(value) if ["${", "%{"].iter().any(|it| self.text().contains(it)) => {
                let inner = Source::inside(source.origin(self.span.start), self.text());
                Kind::JsonString(value.clone(), native::template(&inner))
            }
            Shape::Scalar(value) if value.as_str().is_some() => {
                let literal =
                    Expr::new(Kind::Literal(value.clone()), source.place(self.span.clone()));
                Kind::JsonString(value.clone(), Ok(literal))
            }
            Shape::Scalar(value) => Kind::Literal(value.clone()),
            Shape::Array(items) => Kind::Tuple(items.iter().map(|it| it.to_expr(source)).collect()),
            Shape::Object(members) => Kind::Object(
                members.iter().map(|(key, it)| (key.to_expr(source), it.to_expr(source))).collect(),
            ),
        };
        Expr::new(kind, source.place(self.span.clone()))
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
}

impl Reader<'_> {
    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\r', '\n']);
        self.at = self.text.len() - rest.len();
        rest.bytes().next()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn node(&mut self, depth: usize) -> Parsed<Node> {
        let first = self.peek();
        let start = self.at;
        let shape = match first {
            _ if depth > limits::DEPTH => return Err((start, "the nesting is past the limit")),
            Some(b'[') => Shape::Array(self.separated(b']', |it| it.node(depth + 1))?),
            Some(b'{') => Shape::Object(self.separated(b'}', |it| it.member(depth + 1))?),
            Some(b'"') => Shape::Scalar(self.string()?),
            _ => Shape::Scalar(self.word().ok_or((start, "a value is expected"))?),
        };
        Ok(Node { shape, span: start..self.at })
    }

    fn member(&mut self, depth: usize) -> Parsed<(Node, Node)> {
        if self.peek() != Some(b'"') {
            return Err((self.at, "a key in double quotes is expected"));
        }
        let key = self.node(depth)?;
        if !self.take(b':') {
            return Err((self.at, "a colon is expected"));
        }
        Ok((key, self.node(depth)?))
    }

    fn separated<T>(&mut self, end: u8, item: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<Rc<[T]>> {
        self.at += 1;
        let mut items = Vec::new();
        while !self.take(end) {
            if !items.is_empty() && !self.take(b',') {
                return Err((self.at, "a comma or a closing bracket is expected"));
            }
            items.push(item(self)?);
        }
        Ok(items.into())
    }

    fn string(&mut self) -> Parsed<Value> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        let mut end = start + 1;
        while *bytes.get(end).ok_or((start, "the string is not closed"))? != b'"' {
            end += if bytes[end] == b'\\' { 2 } else { 1 };
        }
        self.at = end + 1;
        let text = serde_json::from_str::<String>(&self.text[start..self.at]);
        text.map(Value::from)
            .map_err(|_| (start, "the string has a bad escape or a control character"))
    }

    fn word(&mut self) -> Option<Value> {
        let rest = &self.text[self.at..];
        let is_part = |it: char| it.is_ascii_alphanumeric() || "+-.".contains(it);
        let word = rest.split(|it| !is_part(it)).next()?;
        self.at += word.len();
        match word {
            "null" => Some(Value::null(Type::Any)),
            "true" | "false" => Some((word == "true").into()),
            _ => {
                serde_json::from_str::<serde::de::IgnoredAny>(word).ok()?;
                Number::parse(word).map(Value::from)
            }
        }
    }
}
