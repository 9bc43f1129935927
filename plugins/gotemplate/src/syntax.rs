//! A parsed template. Each `at` is an offset in its file.

use std::ops::Range;
use std::rc::Rc;

use crate::functions::Function;
use crate::{Place, Text, Value};

/// The text that templates were parsed from.
pub struct File {
    /// `None` for what `tpl` was given.
    pub name: Option<String>,
    pub text: Text,
}

impl File {
    pub fn place(&self, at: usize) -> Option<Place> {
        let file = self.name.clone()?;
        Some(Place { file, line: 1 + memchr::memchr_iter(b'\n', &self.text[..at]).count() })
    }
}

pub struct Template {
    pub file: Rc<File>,
    pub body: Vec<Node>,
}

impl Template {
    /// A blank template replaces no other of its name.
    pub fn is_blank(&self) -> bool {
        let is_space = |bytes: &Range<usize>| self.file.text[bytes.clone()].trim_ascii().is_empty();
        self.body.iter().all(|node| matches!(node, Node::Text(bytes) if is_space(bytes)))
    }
}

pub struct Parsed {
    pub main: Rc<Template>,
    pub defined: Vec<(Text, Rc<Template>)>,
}

pub enum Node {
    Text(Range<usize>),
    Action(Pipeline),
    If(Box<Branch>),
    With(Box<Branch>),
    Range(Box<Branch>),
    Template { at: usize, name: Text, data: Option<Pipeline> },
    Break,
    Continue,
}

pub struct Branch {
    pub subject: Pipeline,
    pub body: Vec<Node>,
    pub otherwise: Vec<Node>,
}

pub struct Pipeline {
    pub at: usize,
    pub variables: Vec<Name>,
    /// `=`, and not `:=`.
    pub assigns: bool,
    pub commands: Vec<Command>,
}

pub struct Command {
    pub head: Operand,
    pub arguments: Vec<Operand>,
}

pub struct Operand {
    pub at: usize,
    pub term: Term,
    pub fields: Vec<Name>,
}

pub enum Term {
    Constant(Value),
    Dot,
    Variable(Name),
    Function(&'static Function),
    Pipeline(Box<Pipeline>),
}

/// Where a name is in the file.
pub type Name = Range<usize>;
