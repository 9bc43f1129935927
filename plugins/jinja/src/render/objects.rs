//! The values that only templates have, and the attributes of all values.

use std::cell::Cell;
use std::rc::Rc;

use super::Render;
use super::globals::Global;
use super::loops::Loop;
use super::scope::{Frame, Scope};
use crate::syntax::{Macro, Name};
use crate::{Dict, List, Rendered, Result, Value, methods};

/// A macro, a loop, a namespace or the like.
pub struct Object(pub(crate) Kind);

pub(crate) enum Kind {
    /// An `int` that needs more than 64 bits.
    Wide(i128),
    View(View, List),
    Namespace(Dict),
    Macro(Rc<Macro>, Frame),
    Module(Module),
    Loop(Rc<Loop>),
    /// A value's method, not yet called.
    Method(Value, Name),
    Global(Global),
    Cycler(List, Cell<usize>),
    /// The separator, and whether it has been called.
    Joiner(Value, Cell<bool>),
    /// `self`.
    Blocks(Frame),
    /// The block of this name that is so many templates up.
    Block(Frame, Name, usize),
    /// `salt`.
    Salt,
    /// `salt.pillar`.
    SaltModule(Name),
    /// `salt.pillar.get`.
    SaltFunction(Name),
}

/// Python's collections that are not lists, though they hold one here.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum View {
    Keys,
    Values,
    Items,
    Range,
    Set,
    Generator,
}

impl View {
    pub(crate) fn of(self, items: Vec<Value>) -> Value {
        Kind::View(self, items.into()).into()
    }

    pub(crate) fn is_set(self) -> bool {
        matches!(self, Self::Keys | Self::Items | Self::Set)
    }
}

/// An imported template, or the body of a tag that reads its own output.
pub(crate) struct Module {
    pub(super) exports: Rc<Scope>,
    pub body: Rendered,
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Self::Object(Rc::new(Object(kind)))
    }
}

impl Object {
    pub(crate) fn type_name(&self) -> &'static str {
        match &self.0 {
            Kind::Wide(_) => "int",
            Kind::View(View::Keys, _) => "dict_keys",
            Kind::View(View::Values, _) => "dict_values",
            Kind::View(View::Items, _) => "dict_items",
            Kind::View(View::Range, _) => "range",
            Kind::View(View::Set, _) => "set",
            Kind::View(View::Generator, _) => "generator",
            Kind::Namespace(_) => "Namespace",
            Kind::Macro(..) => "Macro",
            Kind::Module(_) => "TemplateModule",
            Kind::Loop(_) => "LoopContext",
            Kind::Method(..) => "method",
            Kind::Global(_) | Kind::SaltFunction(_) => "function",
            Kind::Cycler(..) => "Cycler",
            Kind::Joiner(..) => "Joiner",
            Kind::Blocks(_) => "TemplateReference",
            Kind::Block(..) => "BlockReference",
            Kind::Salt | Kind::SaltModule(_) => "salt",
        }
    }
}

impl Render<'_> {
    pub(crate) fn undefined(&self, why: std::fmt::Arguments) -> Value {
        Value::undefined(if self.options.allow_undefined { String::new() } else { why.to_string() })
    }

    fn missing(&self, owner: &Value, key: &Value) -> Value {
        match (owner.as_object(), owner) {
            (Some(Kind::Salt), _) => self.undefined(format_args!("there is no function `{key}`")),
            (Some(Kind::SaltModule(module)), _) => {
                self.undefined(format_args!("there is no function `{module}.{key}`"))
            }
            (_, Value::Dict(_)) => self.undefined(format_args!("the mapping has no key `{key}`")),
            _ => {
                let what = if key.as_str().is_some() { "attribute" } else { "item" };
                self.undefined(format_args!("`{}` has no {what} `{key}`", owner.type_name()))
            }
        }
    }

    /// `owner.name`: an attribute, or else an item.
    pub(crate) fn attribute(&self, owner: &Value, name: &Name) -> Result<Value> {
        let found = self.only_attribute(owner, name)?.or_else(|| owner.as_dict()?.get(name));
        Ok(found.unwrap_or_else(|| self.missing(owner, &name.clone().into())))
    }

    /// `owner[key]`: an item, or else an attribute.
    pub(crate) fn item(&self, owner: &Value, key: &Value) -> Result<Value> {
        let found = match (owner.defined()?.item(key.defined()?), key) {
            (None, Value::Str(name)) => self.only_attribute(owner, name)?,
            (found, _) => found,
        };
        Ok(found.unwrap_or_else(|| self.missing(owner, key)))
    }

    pub(crate) fn only_attribute(&self, owner: &Value, name: &Name) -> Result<Option<Value>> {
        let method = || Some(Kind::Method(owner.clone(), name.clone()).into());
        let function =
            |name: Name| self.host.has_function(&name).then(|| Kind::SaltFunction(name).into());
        if owner.defined()?.is_undefined() {
            fail!("an undefined value has no attribute `{name}`");
        }
        Ok(match (owner.as_object(), &**name) {
            // The pairs that `groupby` makes.
            (None, "grouper" | "list") if matches!(owner, Value::Tuple(pair) if pair.len() == 2) => {
                owner.item(&(&**name == "list").into())
            }
            (None | Some(Kind::View(..)), _) => methods::find(owner, name).and_then(|_| method()),
            (Some(Kind::Namespace(attributes)), _) => attributes.get(name),
            (Some(Kind::Module(module)), _) if !name.starts_with('_') => module.exports.own(name),
            (Some(Kind::Loop(_)), "cycle" | "changed")
            | (Some(Kind::Cycler(..)), "next" | "reset")
            | (Some(Kind::Salt), "get") => method(),
            (Some(Kind::Loop(state)), _) => state.attribute(self, name)?,
            (Some(Kind::Cycler(items, position)), "current") => items.get(position.get()),
            (Some(Kind::Macro(definition, _)), "name") => Some(definition.name.clone().into()),
            (Some(Kind::Macro(definition, _)), "arguments") => {
                let names = definition.parameters.iter().map(|(name, _)| name.clone().into());
                Some(Value::Tuple(names.collect()))
            }
            (Some(Kind::Blocks(frame)), _) => frame
                .page
                .block(name, 0)
                .map(|_| Kind::Block(frame.clone(), name.clone(), 0).into()),
            (Some(Kind::Salt), _) if name.contains('.') => function(name.clone()),
            (Some(Kind::Salt), _) => Some(Kind::SaltModule(name.clone()).into()),
            (Some(Kind::SaltModule(module)), _) => function(format!("{module}.{name}").into()),
            _ => None,
        })
    }
}
