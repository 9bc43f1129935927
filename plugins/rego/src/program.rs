//! Compiled policies. Names are resolved and statements ordered, so it is known at each point
//! which variables have values, and only a [`Step`] can have more than one solution.

use std::collections::BTreeMap;
use std::ops::{Index, IndexMut};

use regorus::Value;
use regorus::unstable::BoolOp;
use saltern_sdk::protocol::Origin;

use crate::builtins::Builtin;

/// A place in [`Program::nodes`].
pub type NodeId = usize;
/// A variable's place in the frame of its [`Clause`].
pub type Slot = usize;

/// The tree of `data`.
pub struct Program {
    pub nodes: Vec<Node>,
}

impl Default for Program {
    fn default() -> Self {
        Self { nodes: vec![Node::default()] }
    }
}

impl Program {
    pub const ROOT: NodeId = 0;

    pub fn descend<'a>(
        &self,
        from: NodeId,
        names: impl IntoIterator<Item = &'a str>,
    ) -> Option<NodeId> {
        names.into_iter().try_fold(from, |node, name| self[node].children.get(name).copied())
    }

    /// The children that are part of a node's value, which functions are not.
    pub fn parts(&self, node: NodeId) -> impl Iterator<Item = (&str, NodeId)> {
        let children = self[node].children.iter().map(|(name, child)| (name.as_str(), *child));
        children.filter(|(_, child)| !matches!(self[*child].shape, Shape::Function(_)))
    }
}

impl Index<NodeId> for Program {
    type Output = Node;

    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node]
    }
}

impl IndexMut<NodeId> for Program {
    fn index_mut(&mut self, node: NodeId) -> &mut Node {
        &mut self.nodes[node]
    }
}

/// A package, or all the rules of one name.
#[derive(Default)]
pub struct Node {
    /// Its path below `data`, with dots.
    pub path: String,
    /// Where it first appears.
    pub origin: Origin,
    pub shape: Shape,
    pub children: BTreeMap<String, NodeId>,
    /// A rule's head starts with its name, so its package can use that name alone.
    pub is_named_by_rule: bool,
    /// Each definition is a clause, followed by those of its `else`s.
    pub definitions: Vec<Vec<Clause>>,
    pub default: Option<Clause>,
    /// The nodes that its clauses refer to.
    pub uses: Vec<NodeId>,
    /// Whether its value can differ between inputs.
    pub reads_input: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Shape {
    /// It has only children.
    #[default]
    Namespace,
    /// `name := value`
    Single,
    /// `name contains value`
    Set,
    /// `name[key] := value` or `name[key] contains value`
    Object,
    /// `name(…) := value`, with this many arguments.
    Function(usize),
}

pub struct Clause {
    pub origin: Origin,
    /// The size of its frame. A function's arguments are the first slots.
    pub slots: usize,
    pub body: Vec<Step>,
    /// Where the value goes within an object.
    pub keys: Vec<Term>,
    pub value: Term,
    /// The value is one member of a set.
    pub contains: bool,
}

/// One statement, or a loop that a statement implies.
pub enum Step {
    /// Holds unless the term is undefined or false.
    Test(Term),
    Match(Pattern, Term),
    Each {
        key: Pattern,
        value: Pattern,
        collection: Term,
    },
    Not(Term),
    Every {
        key: Slot,
        value: Slot,
        collection: Term,
        body: Vec<Step>,
    },
    With {
        replacements: Vec<(Target, Term)>,
        body: Vec<Step>,
    },
}

/// What `with` replaces.
pub enum Target {
    Input(Vec<Value>),
    Document(NodeId),
}

pub enum Pattern {
    Any,
    Bind(Slot),
    Equal(Term),
    Array(Vec<Pattern>),
    Object(Vec<(Term, Pattern)>),
}

/// Has one value, or is undefined.
pub enum Term {
    Constant(Value),
    Input,
    Local(Slot),
    Document(NodeId),
    Member(Box<[Term; 2]>),
    Compare(BoolOp, Box<[Term; 2]>),
    Call(Callee, Vec<Term>),
    Comprehension(Box<Comprehension>),
}

pub enum Callee {
    Function(NodeId),
    Builtin(Builtin),
}

pub struct Comprehension {
    pub origin: Origin,
    pub collection: Collection,
    pub body: Vec<Step>,
    /// A member, or an object's key and value.
    pub head: Vec<Term>,
}

#[derive(Clone, Copy)]
pub enum Collection {
    Array,
    Set,
    Object,
}
