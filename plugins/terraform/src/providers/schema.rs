//! What a block takes, and what can be read from it.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use saltern_hcl::{Type, Value};

#[derive(Clone, Default)]
pub struct Schema {
    pub members: BTreeMap<Rc<str>, Member>,
}

#[derive(Clone)]
pub enum Member {
    Attribute(Attribute),
    Block(Nested),
}

#[derive(Clone)]
pub struct Attribute {
    pub ty: Type,
    pub is_required: bool,
    /// It can only be read.
    pub is_read_only: bool,
    /// If it is not set, it is known after the instance's turn.
    pub is_computed: bool,
    pub is_sensitive: bool,
    pub default: Option<Value>,
}

type LazySchema = LazyCell<Schema, Box<dyn FnOnce() -> Schema>>;

/// The blocks of one name. Their value is a tuple of objects.
#[derive(Clone)]
pub struct Nested {
    pub schema: Rc<LazySchema>,
    pub least: usize,
    pub most: usize,
    /// With no block, the value is known after the instance's turn.
    pub is_computed: bool,
    /// It may be written as an argument too: an object, or a list of objects.
    pub may_be_argument: bool,
}

impl Attribute {
    pub fn optional(ty: Type) -> Self {
        Self {
            ty,
            is_required: false,
            is_read_only: false,
            is_computed: false,
            is_sensitive: false,
            default: None,
        }
    }

    pub fn required(ty: Type) -> Self {
        Self { is_required: true, ..Self::optional(ty) }
    }

    pub fn computed(ty: Type) -> Self {
        Self { is_read_only: true, is_computed: true, ..Self::optional(ty) }
    }

    pub fn with_default(default: impl Into<Value>) -> Self {
        let default = default.into();
        Self { default: Some(default.clone()), ..Self::optional(default.ty().clone()) }
    }

    pub fn sensitive(self) -> Self {
        Self { is_sensitive: true, ..self }
    }
}

impl Nested {
    /// Any number of blocks, whose schema is built when one is first met.
    pub fn new(schema: impl FnOnce() -> Schema + 'static) -> Self {
        let schema = Rc::new(LazySchema::new(Box::new(schema)));
        Self { schema, least: 0, most: usize::MAX, is_computed: false, may_be_argument: false }
    }
}

impl From<Attribute> for Member {
    fn from(attribute: Attribute) -> Self {
        Self::Attribute(attribute)
    }
}

impl From<Nested> for Member {
    fn from(nested: Nested) -> Self {
        Self::Block(nested)
    }
}

impl Schema {
    pub fn with(mut self, name: &str, member: impl Into<Member>) -> Self {
        self.members.insert(name.into(), member.into());
        self
    }

    /// An instance of which nothing is known but the names of its attributes.
    pub fn unknown(&self) -> Value {
        Value::object(self.members.iter().map(|(name, member)| match member {
            Member::Attribute(it) => (name.clone(), Value::unknown(it.ty.clone())),
            Member::Block(_) => (name.clone(), Value::unknown(Type::Any)),
        }))
    }

    /// `arguments`, with all unknown that is computed and not set.
    pub fn foresee(&self, arguments: &Value) -> Value {
        self.map(arguments, &|member, value| match member {
            Member::Attribute(it) if it.is_computed && value.is_null() => {
                Value::unknown(it.ty.clone())
            }
            Member::Block(it) if it.is_computed && value.items().is_some_and(<[_]>::is_empty) => {
                Value::unknown(Type::Any)
            }
            _ => value,
        })
    }

    /// `value` with its sensitive attributes marked.
    pub fn mark(&self, value: &Value) -> Value {
        self.map(value, &|member, value| {
            value.sensitive_if(matches!(member, Member::Attribute(it) if it.is_sensitive))
        })
    }

    /// Rewrites each member of `object`, and of the blocks in it.
    fn map(&self, object: &Value, rewrite: &dyn Fn(&Member, Value) -> Value) -> Value {
        let Some(fields) = object.fields() else { return object.clone() };
        let rewritten = |name: &str, value: &Value| {
            let Some(member) = self.members.get(name) else { return value.clone() };
            let value = match (member, value.items()) {
                (Member::Block(nested), Some(blocks)) => {
                    Value::tuple(blocks.iter().map(|it| nested.schema.map(it, rewrite)))
                        .sensitive_if(value.is_sensitive())
                }
                _ => value.clone(),
            };
            rewrite(member, value)
        };
        Value::object(fields.iter().map(|(name, value)| (name.clone(), rewritten(name, value))))
            .sensitive_if(object.is_sensitive())
    }
}
