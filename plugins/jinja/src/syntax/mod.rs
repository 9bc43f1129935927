//! Templates as trees.

mod expressions;
mod statements;
mod tokens;

use std::rc::Rc;

pub(crate) use statements::parse;

use crate::filters::{Filter, Test};
use crate::value::operators::{Arithmetic, Comparison};
use crate::{Options, Value};

pub(crate) type Name = Rc<str>;

pub(crate) struct Template {
    pub file: Rc<str>,
    /// With what its `#jinja2:` line says.
    pub options: Options,
    pub body: Vec<Statement>,
    pub blocks: Vec<Rc<Block>>,
}

pub(crate) struct Statement {
    pub line: u32,
    pub action: Action,
}

pub(crate) enum Action {
    Text(Box<str>),
    Print(Expression),
    Do(Expression),
    If(Vec<(Expression, Vec<Statement>)>, Vec<Statement>),
    For(Rc<For>),
    Break,
    Continue,
    Set(Target, Expression),
    /// `set` or `filter` with a body, and Salt's `load_yaml`. With no target, it prints.
    Capture(Option<Target>, Vec<FilterCall>, Vec<Statement>),
    With(Vec<(Target, Expression)>, Vec<Statement>),
    /// A body with no scope of its own.
    Inline(Vec<Statement>),
    Macro(Rc<Macro>),
    Call(Rc<Macro>, Expression, Vec<Argument>),
    Block(Rc<Block>),
    Extends(Expression),
    Include {
        template: Expression,
        has_context: bool,
        is_optional: bool,
    },
    Import {
        template: Expression,
        has_context: bool,
        binding: Binding,
    },
}

pub(crate) enum Binding {
    /// The whole module, or what Salt's `import_yaml` and its twins make of it.
    Module(Name, Option<FilterCall>),
    /// Each export, and its name here.
    Names(Vec<(Name, Name)>),
}

pub(crate) struct For {
    pub target: Target,
    pub items: Expression,
    pub condition: Option<Expression>,
    pub is_recursive: bool,
    pub body: Vec<Statement>,
    pub otherwise: Vec<Statement>,
}

pub(crate) struct Macro {
    pub name: Name,
    pub parameters: Vec<(Name, Option<Expression>)>,
    pub body: Vec<Statement>,
    pub mentions: Mentions,
}

/// A macro takes more arguments only if its body has a name for them.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mentions {
    pub varargs: bool,
    pub kwargs: bool,
    pub caller: bool,
}

pub(crate) struct Block {
    pub name: Name,
    pub file: Rc<str>,
    pub is_scoped: bool,
    pub is_required: bool,
    pub body: Vec<Statement>,
}

pub(crate) enum Target {
    Name(Name),
    /// An attribute of a namespace.
    Attribute(Name, Name),
    Many(Vec<Target>),
}

pub(crate) struct Expression {
    pub line: u32,
    pub term: Box<Term>,
}

impl Expression {
    /// The name of the filter that gives its value, if one does.
    pub fn last_filter(&self) -> Option<&str> {
        match &*self.term {
            Term::Filter(_, call) => Some(&call.name),
            _ => None,
        }
    }
}

pub(crate) enum Term {
    Constant(Value),
    Variable(Name),
    List(Vec<Expression>),
    Tuple(Vec<Expression>),
    Dict(Vec<(Expression, Expression)>),
    Attribute(Expression, Name),
    Item(Expression, Expression),
    Slice(Expression, [Option<Expression>; 3]),
    Call(Expression, Vec<Argument>),
    Filter(Expression, FilterCall),
    Test(Expression, Name, Option<Test>, Vec<Argument>),
    Not(Expression),
    And(Expression, Expression),
    Or(Expression, Expression),
    Arithmetic(Arithmetic, Expression, Expression),
    Compare(Expression, Vec<(Comparison, Expression)>),
    Choice { condition: Expression, then: Expression, otherwise: Option<Expression> },
}

pub(crate) struct FilterCall {
    pub name: Name,
    /// An unknown one is an error only if it runs.
    pub filter: Option<Filter>,
    pub arguments: Vec<Argument>,
}

pub(crate) enum Argument {
    Positional(Expression),
    Named(Name, Expression),
    /// `*list`
    Items(Expression),
    /// `**dict`
    Entries(Expression),
}
