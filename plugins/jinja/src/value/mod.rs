//! Python's values.

mod compare;
mod convert;
mod dict;
mod list;
pub(crate) mod number;
pub(crate) mod operators;
pub(crate) mod print;
mod subscript;

use std::rc::Rc;

pub(crate) use compare::sort_by_key;
pub use dict::Dict;
pub use list::List;

use crate::render::{Kind, Object, View};
use crate::{Problem, Result, limits};

/// A value. A clone of a list or a dict is the same list or dict, and `==` is Python's.
#[derive(Clone, Default)]
pub enum Value {
    /// `None`.
    #[default]
    None,
    /// `True` or `False`.
    Bool(bool),
    /// An `int`. One that needs more than 64 bits is an [`Object`].
    Int(i64),
    /// A `float`.
    Float(f64),
    /// A `str`.
    Str(Rc<str>),
    /// A `list`.
    List(List),
    /// A `tuple`.
    Tuple(Rc<[Value]>),
    /// A `dict`.
    Dict(Dict),
    /// What a missing name gives, with the error for using it. With none, it acts as empty.
    Undefined(Rc<str>),
    /// A macro, a loop, or another thing that has a meaning only inside a template.
    Object(Rc<Object>),
}

impl Value {
    /// A tuple of these items.
    pub fn tuple(items: impl Into<Rc<[Self]>>) -> Self {
        /// Tuples are dropped by recursion, so a render must end before they nest too deeply.
        fn sound(value: &Value) -> Result<()> {
            let Value::Tuple(items) = value else { return Ok(()) };
            let _level = limits::descend()?;
            items.iter().try_for_each(sound)
        }
        let tuple = Self::Tuple(items.into());
        sound(&tuple).map_or(Self::None, |()| tuple)
    }

    pub(crate) fn whole(number: i128) -> Self {
        number.try_into().map_or_else(|_| Kind::Wide(number).into(), Self::Int)
    }

    pub(crate) fn as_whole(&self) -> Option<i128> {
        if let Some(Kind::Wide(number)) = self.as_object() {
            Some(*number)
        } else {
            self.as_int().map(i128::from)
        }
    }

    pub(crate) fn undefined(why: impl Into<Rc<str>>) -> Self {
        Self::Undefined(why.into())
    }

    /// Python's name for its type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::List(_) => "list",
            Self::Tuple(_) => "tuple",
            Self::Dict(_) => "dict",
            Self::Undefined(_) => "Undefined",
            Self::Object(object) => object.type_name(),
        }
    }

    /// Python's `bool()`.
    pub fn is_true(&self) -> bool {
        match self {
            Self::None | Self::Undefined(_) => false,
            Self::Bool(flag) => *flag,
            Self::Int(number) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Tuple(items) => !items.is_empty(),
            Self::Dict(dict) => !dict.is_empty(),
            Self::Object(_) => self
                .as_view()
                .is_none_or(|(view, items)| view == View::Generator || !items.is_empty()),
        }
    }

    /// Whether it is `None`.
    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub(crate) fn is_undefined(&self) -> bool {
        matches!(self, Self::Undefined(_))
    }

    /// Its text, if it is a `str`.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Str(text) = self { Some(text) } else { None }
    }

    /// Its number, if it is an `int` or a `bool`.
    pub fn as_int(&self) -> Option<i64> {
        match self {
            Self::Int(number) => Some(*number),
            Self::Bool(flag) => Some((*flag).into()),
            _ => None,
        }
    }

    /// Its number, if it is any kind of one.
    pub fn as_float(&self) -> Option<f64> {
        if let Self::Float(number) = self { Some(*number) } else { Some(self.as_whole()? as f64) }
    }

    /// Itself, if it is a `dict`.
    pub fn as_dict(&self) -> Option<&Dict> {
        if let Self::Dict(dict) = self { Some(dict) } else { None }
    }

    /// Itself, if it is a `list`.
    pub fn as_list(&self) -> Option<&List> {
        if let Self::List(list) = self { Some(list) } else { None }
    }

    /// Its items, if it is a `list` or a `tuple`.
    pub fn as_items(&self) -> Option<Vec<Self>> {
        match self {
            Self::List(list) => Some(list.to_vec()),
            Self::Tuple(items) => Some(items.to_vec()),
            _ => None,
        }
    }

    pub(crate) fn as_object(&self) -> Option<&Kind> {
        if let Self::Object(object) = self { Some(&object.0) } else { None }
    }

    pub(crate) fn as_view(&self) -> Option<(View, &List)> {
        if let Kind::View(view, items) = self.as_object()? { Some((*view, items)) } else { None }
    }

    /// Itself, unless to use it is an error.
    pub(crate) fn defined(&self) -> Result<&Self> {
        match self {
            Self::Undefined(why) if !why.is_empty() => Err(Problem::new(&**why)),
            _ => Ok(self),
        }
    }

    pub(crate) fn truth(&self) -> Result<bool> {
        Ok(self.defined()?.is_true())
    }

    /// The error for finding this where `wanted` belongs.
    pub(crate) fn is_not(&self, wanted: &str) -> Problem {
        let mismatch = || Problem::new(format!("expected {wanted}, not `{}`", self.type_name()));
        self.defined().err().unwrap_or_else(mismatch)
    }

    pub(crate) fn str(&self) -> Result<&str> {
        self.as_str().ok_or_else(|| self.is_not("text"))
    }

    pub(crate) fn int(&self) -> Result<i64> {
        let whole = self.as_whole().ok_or_else(|| self.is_not("a whole number"))?;
        whole.try_into().map_err(|_| number::too_large())
    }

    pub(crate) fn float(&self) -> Result<f64> {
        self.as_float().ok_or_else(|| self.is_not("a number"))
    }

    pub(crate) fn dict(&self) -> Result<&Dict> {
        self.as_dict().ok_or_else(|| self.is_not("a mapping"))
    }

    pub(crate) fn is_hashable(&self) -> bool {
        match self {
            Self::List(_) | Self::Dict(_) => false,
            Self::Tuple(items) => items.iter().all(Self::is_hashable),
            _ => self.as_view().is_none(),
        }
    }

    /// Itself, if it can be a key.
    pub(crate) fn key(&self) -> Result<&Self> {
        match self.defined()?.is_hashable() {
            true => Ok(self),
            false => fail!("a `{}` cannot be a key", self.type_name()),
        }
    }

    pub(crate) fn is_iterable(&self) -> bool {
        let is_container = matches!(self, Self::List(_) | Self::Tuple(_) | Self::Dict(_));
        is_container
            || matches!(self, Self::Str(_) | Self::Undefined(_))
            || self.as_view().is_some()
    }

    /// What `for` goes through.
    pub fn iterate(&self) -> Result<Vec<Self>> {
        let _level = limits::descend()?;
        let items = match self.defined()? {
            Self::Str(text) => {
                limits::allow_items(text.len())?;
                text.chars().map(Self::from).collect()
            }
            Self::Dict(dict) => dict.keys(),
            Self::Undefined(_) => Vec::new(),
            _ => (self.as_items().or_else(|| Some(self.as_view()?.1.to_vec())))
                .ok_or_else(|| self.is_not("something to loop over"))?,
        };
        limits::spend(items.len()).map(|()| items)
    }

    /// Python's `len()`.
    pub(crate) fn length(&self) -> Result<usize> {
        match (self.defined()?, self.as_view()) {
            (Self::Str(text), _) => Ok(text.chars().count()),
            (Self::List(list), _) => Ok(list.len()),
            (Self::Tuple(items), _) => Ok(items.len()),
            (Self::Dict(dict), _) => Ok(dict.len()),
            (Self::Undefined(_), _) => Ok(0),
            (_, Some((view, items))) if view != View::Generator => Ok(items.len()),
            _ => Err(self.is_not("something with a length")),
        }
    }

    /// A copy that shares no list or dict with this one.
    pub fn deep_copy(&self) -> Result<Self> {
        let _level = limits::descend()?;
        let copies = |items: &[Self]| items.iter().map(Self::deep_copy).collect::<Result<Vec<_>>>();
        Ok(match self {
            Self::List(list) => copies(&list.borrow())?.into(),
            Self::Tuple(items) => Self::Tuple(copies(items)?.into()),
            Self::Dict(dict) => dict.deep_copy()?.into(),
            other => other.clone(),
        })
    }

    /// Where it lives, if it can be shared.
    pub(crate) fn address(&self) -> Option<usize> {
        match self {
            Self::List(list) => Some(list.address()),
            Self::Dict(dict) => Some(dict.address()),
            Self::Tuple(items) if !items.is_empty() => Some(Rc::as_ptr(items).addr()),
            Self::Object(object) if self.as_whole().is_none() => Some(Rc::as_ptr(object).addr()),
            _ => None,
        }
    }
}
