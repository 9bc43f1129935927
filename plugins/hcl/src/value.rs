//! Values. Any node may be null, unknown or sensitive.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;

use unicode_normalization::UnicodeNormalization;

use crate::display::set_order;
use crate::{Name, Number, Type};

/// What a node adds to the [weight](Value::weight) of a value.
const NODE_WEIGHT: usize = 32;

/// A value, which is cheap to clone. Equality looks at data and types, and not at marks.
#[derive(Clone)]
pub struct Value {
    data: Data,
    sensitive: bool,
}

/// What a [`Value`] holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    /// Nothing, of a type.
    Null(Type),
    /// Not known until the apply.
    Unknown(Rc<Unknown>),
    /// True or false.
    Bool(bool),
    /// A number.
    Number(Number),
    /// Text, in Unicode's composed form.
    String(Name),
    /// Values of one type, in order.
    List(Items),
    /// Different values of one type, sorted.
    Set(Items),
    /// Values of any types, in order.
    Tuple(Items),
    /// Values of one type, by key.
    Map(Fields),
    /// Values of any types, by name.
    Object(Fields),
}

/// What is known of an unknown value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unknown {
    /// The type that it will have.
    pub ty: Type,
    /// It will not be null.
    pub not_null: bool,
    /// The text that a string will start with.
    pub prefix: String,
}

/// The contents of a list, set or tuple.
pub type Items = Shared<Vec<Value>>;
/// The contents of a map or object.
pub type Fields = Shared<BTreeMap<Name, Value>>;

/// Shared contents, which remember what a deep scan would find.
#[derive(Debug)]
pub struct Shared<T>(Rc<Node<T>>);

#[derive(Debug)]
struct Node<T> {
    contents: T,
    summary: Summary,
    /// Given for a collection, and worked out on first use for a tuple or object.
    ty: OnceCell<Type>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Summary {
    unknown: bool,
    sensitive: bool,
    depth: usize,
    weight: usize,
}

impl Summary {
    fn add(self, value: &Value) -> Self {
        let inner = value.summary();
        Self {
            unknown: self.unknown || inner.unknown,
            sensitive: self.sensitive || inner.sensitive,
            depth: self.depth.max(inner.depth + 1),
            weight: self.weight.saturating_add(inner.weight),
        }
    }
}

impl<T> Shared<T> {
    fn new(contents: T, summary: Summary, ty: Option<Type>) -> Self {
        Self(Rc::new(Node { contents, summary, ty: ty.map(OnceCell::from).unwrap_or_default() }))
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0.contents
    }
}

impl<T: PartialEq> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0) || **self == **other
    }
}

impl<T: Eq> Eq for Shared<T> {}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
            && (!matches!(self.data, Data::List(_) | Data::Set(_) | Data::Map(_))
                || self.ty() == other.ty())
    }
}

impl Eq for Value {}

fn items(items: Vec<Value>, ty: Option<Type>) -> Items {
    let summary = items.iter().fold(Summary::default(), Summary::add);
    Shared::new(items, summary, ty)
}

fn fields(pairs: Vec<(Name, Value)>, ty: Option<Type>) -> Fields {
    let fields: BTreeMap<_, _> = pairs.into_iter().map(|(key, it)| (composed(key), it)).collect();
    let mut summary = fields.values().fold(Summary::default(), Summary::add);
    summary.weight = fields.keys().fold(summary.weight, |sum, key| sum.saturating_add(key.len()));
    Shared::new(fields, summary, ty)
}

fn named<K: Into<Name>>(pairs: impl IntoIterator<Item = (K, Value)>) -> Vec<(Name, Value)> {
    pairs.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

fn composed(text: Name) -> Name {
    if text.is_ascii() || unicode_normalization::is_nfc(&text) {
        text
    } else {
        text.nfc().collect::<String>().into()
    }
}

impl From<Data> for Value {
    fn from(data: Data) -> Self {
        Self { data, sensitive: false }
    }
}

macro_rules! value_from {
    ($($source:ty => |$it:ident| $data:expr,)*) => {$(
        impl From<$source> for Value {
            fn from($it: $source) -> Self {
                $data.into()
            }
        }
    )*};
}

value_from! {
    bool => |it| Data::Bool(it),
    i64 => |it| Data::Number(it.into()),
    usize => |it| Data::Number(it.into()),
    Number => |it| Data::Number(it),
    Name => |it| Data::String(composed(it)),
    &str => |it| Name::from(it),
    String => |it| Name::from(it),
    Unknown => |it| Data::Unknown(Rc::new(it)),
}

impl Value {
    /// A null.
    pub fn null(ty: Type) -> Self {
        Data::Null(ty).into()
    }

    /// A value of which only the type is known.
    pub fn unknown(ty: Type) -> Self {
        Unknown { ty, not_null: false, prefix: String::new() }.into()
    }

    /// An unknown value that will not be null.
    pub fn unknown_not_null(ty: Type) -> Self {
        Unknown { not_null: ty != Type::Any, ty, prefix: String::new() }.into()
    }

    /// A tuple.
    pub fn tuple(values: impl IntoIterator<Item = Self>) -> Self {
        Data::Tuple(items(values.into_iter().collect(), None)).into()
    }

    /// An object. Of two values with one name, the later counts.
    pub fn object<K: Into<Name>>(pairs: impl IntoIterator<Item = (K, Self)>) -> Self {
        Data::Object(fields(named(pairs), None)).into()
    }

    /// A list of values that have the type `element` already.
    pub fn list(element: Type, values: impl IntoIterator<Item = Self>) -> Self {
        Data::List(items(values.into_iter().collect(), Some(Type::list(element)))).into()
    }

    /// A map of values that have the type `element` already.
    pub fn map<K: Into<Name>>(element: Type, pairs: impl IntoIterator<Item = (K, Self)>) -> Self {
        Data::Map(fields(named(pairs), Some(Type::map(element)))).into()
    }

    /// A set of values that have the type `element` already. A secret in one marks the whole set.
    pub fn set(element: Type, values: impl IntoIterator<Item = Self>) -> Self {
        Self::set_of(element, values.into_iter().collect())
    }

    fn set_of(element: Type, values: Vec<Self>) -> Self {
        let sensitive = values.iter().any(Self::has_sensitive);
        let mut values: Vec<_> = values.iter().map(Self::unmarked_deep).collect();
        values.sort_by_cached_key(set_order);
        values.dedup_by(|later, earlier| !later.has_unknown() && later == earlier);
        Self { data: Data::Set(items(values, Some(Type::set(element)))), sensitive }
    }

    /// What it holds. The children of a sensitive value are not marked here.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// Its type.
    pub fn ty(&self) -> Type {
        match &self.data {
            Data::Null(ty) => ty.clone(),
            Data::Unknown(unknown) => unknown.ty.clone(),
            Data::Bool(_) => Type::Bool,
            Data::Number(_) => Type::Number,
            Data::String(_) => Type::String,
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => {
                items.0.ty.get_or_init(|| Type::tuple(items.iter().map(Self::ty))).clone()
            }
            Data::Map(fields) | Data::Object(fields) => {
                let members = fields.iter().map(|(name, value)| (name.clone(), value.ty()));
                fields.0.ty.get_or_init(|| Type::object(members)).clone()
            }
        }
    }

    fn summary(&self) -> Summary {
        let inner = match &self.data {
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => items.0.summary,
            Data::Map(fields) | Data::Object(fields) => fields.0.summary,
            Data::String(text) => Summary { weight: text.len(), ..Summary::default() },
            _ => Summary { unknown: self.is_unknown(), ..Summary::default() },
        };
        let weight = inner.weight.saturating_add(NODE_WEIGHT);
        Summary { sensitive: self.sensitive || inner.sensitive, weight, ..inner }
    }

    pub(crate) fn depth(&self) -> usize {
        self.summary().depth
    }

    /// About the bytes that it would take if none of its parts were shared.
    pub(crate) fn weight(&self) -> usize {
        self.summary().weight
    }

    /// Whether it is known to be null.
    pub fn is_null(&self) -> bool {
        matches!(self.data, Data::Null(_))
    }

    /// Whether this node is unknown.
    pub fn is_unknown(&self) -> bool {
        matches!(self.data, Data::Unknown(_))
    }

    /// Whether this node is marked as sensitive.
    pub fn is_sensitive(&self) -> bool {
        self.sensitive
    }

    /// Whether any node is unknown.
    pub fn has_unknown(&self) -> bool {
        self.summary().unknown
    }

    /// Whether any node is sensitive.
    pub fn has_sensitive(&self) -> bool {
        self.summary().sensitive
    }

    /// Marks it as sensitive.
    #[must_use]
    pub fn sensitive(self) -> Self {
        self.sensitive_if(true)
    }

    /// Marks it as sensitive, or leaves it as it is.
    #[must_use]
    pub fn sensitive_if(self, sensitive: bool) -> Self {
        Self { sensitive: self.sensitive || sensitive, ..self }
    }

    /// Without the mark on this node.
    #[must_use]
    pub fn unmarked(&self) -> Self {
        self.data.clone().into()
    }

    /// Without a mark on any node.
    #[must_use]
    pub fn unmarked_deep(&self) -> Self {
        match self.unmarked() {
            value if value.has_sensitive() => value.with_children(&mut |_, it| it.unmarked_deep()),
            value => value,
        }
    }

    /// The same kind of value, with each child replaced by one of the same type.
    pub(crate) fn with_children(&self, change: &mut dyn FnMut(&str, &Self) -> Self) -> Self {
        let element = || self.ty().element().cloned().unwrap_or(Type::Any);
        let values = self.items().unwrap_or_default().iter().enumerate();
        let values: Vec<_> = values.map(|(at, it)| change(&at.to_string(), it)).collect();
        let pairs = self.fields().into_iter().flatten();
        let pairs: Vec<_> = pairs.map(|(key, it)| (key.clone(), change(key, it))).collect();
        let value = match self.data {
            Data::List(_) => Self::list(element(), values),
            Data::Set(_) => Self::set(element(), values),
            Data::Tuple(_) => Self::tuple(values),
            Data::Map(_) => Self::map(element(), pairs),
            Data::Object(_) => Self::object(pairs),
            _ => self.clone(),
        };
        value.sensitive_if(self.sensitive)
    }

    /// The truth, if it is a known bool.
    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(truth) = self.data { Some(truth) } else { None }
    }

    /// The text, if it is a known string.
    pub fn as_str(&self) -> Option<&str> {
        if let Data::String(text) = &self.data { Some(text) } else { None }
    }

    /// The number, if it is a known one.
    pub fn as_number(&self) -> Option<&Number> {
        if let Data::Number(number) = &self.data { Some(number) } else { None }
    }

    /// The number, if it is a known one that is whole and fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.as_number()?.to_i64()
    }

    /// The contents of a known list, set or tuple, which do not inherit its mark.
    pub fn items(&self) -> Option<&[Self]> {
        match &self.data {
            Data::List(items) | Data::Set(items) | Data::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The contents of a known map or object, which do not inherit its mark.
    pub fn fields(&self) -> Option<&BTreeMap<Name, Self>> {
        match &self.data {
            Data::Map(fields) | Data::Object(fields) => Some(fields),
            _ => None,
        }
    }
}
