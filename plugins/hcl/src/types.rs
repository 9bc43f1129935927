//! Types, and their forms as JSON and as text.

use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use serde_json::{Value as Json, json};

use crate::{Name, Result, Value, fail};

/// A type, or a constraint on one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Type {
    /// Not decided yet.
    Any,
    /// `bool`
    Bool,
    /// `number`
    Number,
    /// `string`
    String,
    /// `list(T)`
    List(Rc<Type>),
    /// `set(T)`
    Set(Rc<Type>),
    /// `map(T)`
    Map(Rc<Type>),
    /// `tuple([T, …])`
    Tuple(Rc<[Type]>),
    /// `object({name = T, …})`
    Object(Rc<BTreeMap<Name, Member>>),
}

/// One attribute of an object type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Member {
    /// Its type.
    pub ty: Type,
    /// Whether a conversion may find it missing.
    pub optional: bool,
    /// What a conversion puts in place of a missing or null value.
    pub default: Option<Value>,
}

impl From<Type> for Member {
    fn from(ty: Type) -> Self {
        Self { ty, optional: false, default: None }
    }
}

impl Type {
    /// `list(element)`
    pub fn list(element: Self) -> Self {
        Self::List(Rc::new(element))
    }

    /// `set(element)`
    pub fn set(element: Self) -> Self {
        Self::Set(Rc::new(element))
    }

    /// `map(element)`
    pub fn map(element: Self) -> Self {
        Self::Map(Rc::new(element))
    }

    /// `tuple([elements])`
    pub fn tuple(elements: impl IntoIterator<Item = Self>) -> Self {
        Self::Tuple(elements.into_iter().collect())
    }

    /// `object({members})`, from types or from [`Member`]s.
    pub fn object<K: Into<Name>, M: Into<Member>>(
        members: impl IntoIterator<Item = (K, M)>,
    ) -> Self {
        let mut all = BTreeMap::new();
        for (name, member) in members {
            all.insert(name.into(), member.into());
        }
        Self::Object(Rc::new(all))
    }

    /// Whether it is `bool`, `number` or `string`.
    pub fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    /// The element type of a list, set or map.
    pub fn element(&self) -> Option<&Self> {
        match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => Some(element),
            _ => None,
        }
    }

    /// The types that are directly inside this one.
    pub(crate) fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Tuple(elements) => elements.iter().collect(),
            Self::Object(members) => members.values().map(|it| &it.ty).collect(),
            _ => self.element().into_iter().collect(),
        }
    }

    pub(crate) fn has_any(&self) -> bool {
        *self == Self::Any || self.parts().into_iter().any(Self::has_any)
    }

    /// The same type without `optional`, as a value has it.
    #[must_use]
    pub fn plain(&self) -> Self {
        match self {
            Self::List(element) => Self::list(element.plain()),
            Self::Set(element) => Self::set(element.plain()),
            Self::Map(element) => Self::map(element.plain()),
            Self::Tuple(elements) => Self::tuple(elements.iter().map(Self::plain)),
            Self::Object(members) => {
                Self::object(members.iter().map(|(name, it)| (name.clone(), it.ty.plain())))
            }
            _ => self.clone(),
        }
    }

    /// The outermost word of its name. Unlike the whole name, that never holds a user's key.
    pub fn keyword(&self) -> &'static str {
        match self {
            Self::Any => "any",
            Self::Bool => "bool",
            Self::Number => "number",
            Self::String => "string",
            Self::List(_) => "list",
            Self::Set(_) => "set",
            Self::Map(_) => "map",
            Self::Tuple(_) => "tuple",
            Self::Object(_) => "object",
        }
    }

    /// The keyword with its article, for a message.
    pub(crate) fn noun(&self) -> String {
        match self {
            Self::Any => "a value".into(),
            Self::Object(_) => "an object".into(),
            _ => format!("a {}", self.keyword()),
        }
    }

    /// As Terraform's state and `output -json` write a type.
    pub fn to_json(&self) -> Json {
        match self {
            Self::Any => "dynamic".into(),
            Self::Bool | Self::Number | Self::String => self.keyword().into(),
            Self::List(it) | Self::Set(it) | Self::Map(it) => json!([self.keyword(), it.to_json()]),
            Self::Tuple(all) => json!(["tuple", all.iter().map(Self::to_json).collect::<Json>()]),
            Self::Object(members) => {
                let types: Json =
                    members.iter().map(|(name, it)| (&**name, it.ty.to_json())).collect();
                let optional =
                    members.iter().filter(|(_, it)| it.optional).map(|(name, _)| &**name);
                match optional.collect::<Vec<_>>() {
                    optional if optional.is_empty() => json!(["object", types]),
                    optional => json!(["object", types, optional]),
                }
            }
        }
    }

    /// Reads what [`Type::to_json`] writes.
    pub fn from_json(json: &Json) -> Result<Self> {
        Ok(match (json.as_str(), json[0].as_str(), &json[1]) {
            (Some("dynamic"), ..) => Self::Any,
            (Some("bool"), ..) => Self::Bool,
            (Some("number"), ..) => Self::Number,
            (Some("string"), ..) => Self::String,
            (_, Some("list"), element) => Self::list(Self::from_json(element)?),
            (_, Some("set"), element) => Self::set(Self::from_json(element)?),
            (_, Some("map"), element) => Self::map(Self::from_json(element)?),
            (_, Some("tuple"), Json::Array(elements)) => {
                Self::Tuple(elements.iter().map(Self::from_json).collect::<Result<_>>()?)
            }
            (_, Some("object"), Json::Object(types)) => {
                let mut members = Vec::new();
                for (name, ty) in types {
                    let optional =
                        json[2].as_array().is_some_and(|all| all.iter().any(|it| it == name));
                    members.push((
                        &**name,
                        Member { ty: Self::from_json(ty)?, optional, default: None },
                    ));
                }
                Self::object(members)
            }
            _ => return fail(format!("`{json}` is not a type")),
        })
    }
}

/// As a type expression.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(it) | Self::Set(it) | Self::Map(it) => write!(f, "{}({it})", self.keyword()),
            Self::Tuple(elements) => {
                let elements: Vec<_> = elements.iter().map(Self::to_string).collect();
                write!(f, "tuple([{}])", elements.join(", "))
            }
            Self::Object(members) => {
                let members = members.iter().map(|(name, Member { ty, optional, .. })| {
                    if *optional {
                        format!("{name} = optional({ty})")
                    } else {
                        format!("{name} = {ty}")
                    }
                });
                write!(f, "object({{{}}})", members.collect::<Vec<_>>().join(", "))
            }
            _ => f.write_str(self.keyword()),
        }
    }
}
