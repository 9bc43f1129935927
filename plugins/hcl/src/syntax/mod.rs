//! The syntax tree, for both the native syntax and JSON.

mod analysis;
mod body;
pub(crate) mod json;
mod native;
mod prepare;
mod source;
mod template;
mod type_expr;

use std::fmt;
use std::ops::Range;
use std::rc::Rc;

pub use analysis::{PathStep, references};
pub use body::{Attribute, Block, Body, Content};
pub(crate) use hcl_edit::expr::{BinaryOperator, UnaryOperator};
use source::{Place, Source};

use crate::{Name, Origin, Problem, Result, Value};

/// An expression, which is cheap to clone.
#[derive(Clone)]
pub struct Expr(Rc<(Kind, Place)>);

pub(crate) enum Kind {
    Literal(Value),
    Reference(Traversal),
    Parentheses(Expr),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    /// An object's key that is written as a bare name, or as names with dots.
    BareKey(Traversal),
    Access(Expr, Vec<Access>),
    Call {
        name: Name,
        arguments: Vec<Expr>,
        expands: bool,
    },
    Unary(UnaryOperator, Expr),
    Binary(BinaryOperator, Expr, Expr),
    Conditional(Expr, Expr, Expr),
    For(Box<For>),
    /// Parts that are joined as text.
    Template(Vec<Expr>),
    /// `"${value}"`, which keeps the value's type.
    Wrapped(Expr),
    /// `%{ for }`: a tuple of strings that are joined.
    Joined(Expr),
    /// A string in JSON: plain text in a constant, and otherwise a template.
    JsonString(Value, Result<Expr>),
}

pub(crate) enum Access {
    Step(PathStep),
    /// What is taken from each element.
    Splat(Vec<Access>),
}

pub(crate) struct For {
    pub key_name: Option<Name>,
    pub value_name: Name,
    pub collection: Expr,
    pub key: Option<Expr>,
    pub value: Expr,
    pub condition: Option<Expr>,
    pub groups: bool,
}

/// A name, and the attributes and literal indexes after it.
#[derive(Clone)]
pub struct Traversal {
    /// The first name.
    pub root: Name,
    /// What follows it.
    pub steps: Vec<Step>,
    place: Place,
}

/// One step into a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    /// `.name`
    Attribute(Name),
    /// `[key]`
    Index(Value),
}

impl Expr {
    fn new(kind: Kind, place: Place) -> Self {
        Self(Rc::new((kind, place)))
    }

    /// Reads one expression in the native syntax.
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        native::expression(&Source::new(file, text.trim_end()))
    }

    /// Reads text as a template, as `templatefile` does.
    pub fn parse_template(file: &str, text: &str) -> Result<Self> {
        native::template(&Source::new(file, text))
    }

    /// An expression that always has this value.
    pub fn literal(value: Value, origin: &Origin) -> Self {
        Self::new(Kind::Literal(value), Source::inside(origin.clone(), "").place(0..0))
    }

    pub(crate) fn kind(&self) -> &Kind {
        &self.0.0
    }

    fn span(&self) -> Range<usize> {
        self.0.1.span.clone()
    }

    /// Where it starts.
    pub fn origin(&self) -> Origin {
        self.0.1.origin()
    }

    /// The text that it was written as.
    pub fn source(&self) -> &str {
        self.0.1.text()
    }

    pub(crate) fn problem(&self, message: impl Into<String>) -> Problem {
        Problem::new(message).at(self.origin())
    }
}

impl fmt::Debug for Expr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "expression at {}", self.origin())
    }
}

impl Traversal {
    /// Reads an address such as `module.a["key"].local_file.b[0]`.
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = Expr::parse("", text).ok().and_then(|it| it.as_traversal());
        parsed.ok_or_else(|| Problem::new(format!("`{text}` is not an address")))
    }

    /// Where it starts.
    pub fn origin(&self) -> Origin {
        self.place.origin()
    }

    /// The step at a position, if it is an attribute or an index that is text.
    pub fn name(&self, step: usize) -> Option<&str> {
        match self.steps.get(step)? {
            Step::Attribute(name) => Some(name),
            Step::Index(key) => key.as_str(),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Attribute(name) => write!(f, ".{name}"),
            Self::Index(key) => write!(f, "[{key}]"),
        }
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.steps.iter().try_for_each(|step| write!(f, "{step}"))
    }
}

impl fmt::Debug for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}
