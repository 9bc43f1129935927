//! The types that a spec is made of.

use std::collections::BTreeMap;

use saltern_protocol::{Object, pointer};

use crate::{Problem, Result, Rope, Value};

/// A type with a JSON form and a schema. Derive it with [`Spec`](crate::Spec).
pub trait Field: Sized {
    /// The members of its JSON Schema, without the braces.
    const SCHEMA: Rope;
    /// Reads it. A missing field arrives as null.
    fn from_json(value: Value) -> Result<Self>;
    /// Writes it. Null means that it is not set.
    fn to_json(&self) -> Value;
}

/// The spec of a kind of resource. Derive it with [`Spec`](crate::Spec) and `kind = "…"`.
pub trait Kind: Field {
    /// The kind's name.
    const NAME: &'static str;
    /// The fields that cannot change in place.
    const REPLACING: &'static [&'static str];
    /// A JSON object with its entry for the manifest's `kinds`.
    const MANIFEST: Rope;
}

/// The arguments of a function. Derive it with [`Spec`](crate::Spec) and `function = "…"`.
pub trait Signature: Field {
    /// The function's names.
    const NAMES: &'static [&'static str];
    /// Whether it changes something.
    const WRITES: bool;
    /// A JSON object with its entry for the manifest's `functions`.
    const MANIFEST: Rope;
}

/// The settings of a beacon. Derive it with [`Spec`](crate::Spec) and `beacon = "…"`.
pub trait Settings: Field {
    /// The beacon's name.
    const BEACON: &'static str;
    /// A JSON object with its entry for the manifest's `beacons`.
    const MANIFEST: Rope;
}

/// A path on the machine. A relative one starts at the stack's folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path(String);

impl Path {
    /// The path of `name` inside this one.
    #[must_use]
    pub fn join(&self, name: &str) -> Self {
        Self(format!("{}/{name}", self.0))
    }
}

impl<T: Into<String>> From<T> for Path {
    fn from(path: T) -> Self {
        Self(path.into())
    }
}

impl std::ops::Deref for Path {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl std::fmt::Display for Path {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl Field for Path {
    const SCHEMA: Rope = Rope::Text(r#""type":"string","minLength":1"#);

    fn from_json(value: Value) -> Result<Self> {
        String::from_json(value).map(Self)
    }

    fn to_json(&self) -> Value {
        self.0.to_json()
    }
}

macro_rules! plain_fields {
    ($($ty:ty: $name:literal, $schema:literal;)*) => {$(
        impl Field for $ty {
            const SCHEMA: Rope = Rope::Text($schema);

            fn from_json(value: Value) -> Result<Self> {
                serde_json::from_value(value).map_err(|_| unexpected($name))
            }

            fn to_json(&self) -> Value {
                self.clone().into()
            }
        }
    )*};
}

plain_fields! {
    String: "a string", r#""type":"string""#;
    bool: "true or false", r#""type":"boolean""#;
    u8: "a whole number", r#""type":"integer","minimum":0,"maximum":255"#;
    u16: "a whole number", r#""type":"integer","minimum":0,"maximum":65535"#;
    u32: "a whole number", r#""type":"integer","minimum":0,"maximum":4294967295"#;
    u64: "a whole number", r#""type":"integer","minimum":0"#;
    usize: "a whole number", r#""type":"integer","minimum":0,"maximum":4294967295"#;
    i32: "a whole number", r#""type":"integer","minimum":-2147483648,"maximum":2147483647"#;
    i64: "a whole number", r#""type":"integer""#;
    f64: "a number", r#""type":"number""#;
}

impl Field for Value {
    const SCHEMA: Rope = Rope::Text(r#""$comment":"any value""#);

    fn from_json(value: Value) -> Result<Self> {
        Ok(value)
    }

    fn to_json(&self) -> Value {
        self.clone()
    }
}

impl<T: Field> Field for Option<T> {
    const SCHEMA: Rope = T::SCHEMA;

    fn from_json(value: Value) -> Result<Self> {
        if value.is_null() { Ok(None) } else { T::from_json(value).map(Some) }
    }

    fn to_json(&self) -> Value {
        self.as_ref().map_or(Value::Null, T::to_json)
    }
}

impl<T: Field> Field for Vec<T> {
    const SCHEMA: Rope =
        Rope::List(&[Rope::Text(r#""type":"array","items":{"#), T::SCHEMA, Rope::Text("}")]);

    fn from_json(value: Value) -> Result<Self> {
        let Value::Array(items) = value else { return Err(unexpected("a list")) };
        items.into_iter().enumerate().map(|(index, item)| read(&index.to_string(), item)).collect()
    }

    fn to_json(&self) -> Value {
        self.iter().map(T::to_json).collect()
    }
}

impl<T: Field> Field for BTreeMap<String, T> {
    const SCHEMA: Rope = Rope::List(&[
        Rope::Text(r#""type":"object","additionalProperties":{"#),
        T::SCHEMA,
        Rope::Text("}"),
    ]);

    fn from_json(value: Value) -> Result<Self> {
        members(value)?.into_iter().map(|(key, item)| read(&key, item).map(|v| (key, v))).collect()
    }

    fn to_json(&self) -> Value {
        self.iter().map(|(key, item)| (key.as_str(), item.to_json())).collect()
    }
}

/// A list that may be written as its only item.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T: Field> Field for OneOrMany<T> {
    const SCHEMA: Rope = Rope::List(&[
        Rope::Text(r#""anyOf":[{"#),
        T::SCHEMA,
        Rope::Text("},{"),
        Vec::<T>::SCHEMA,
        Rope::Text("}]"),
    ]);

    fn from_json(value: Value) -> Result<Self> {
        match value {
            Value::Array(_) => Vec::from_json(value).map(Self),
            one => T::from_json(one).map(|one| Self(vec![one])),
        }
    }

    fn to_json(&self) -> Value {
        self.0.to_json()
    }
}

/// The error for a value of the wrong type.
pub fn unexpected(expected: &str) -> Problem {
    Problem::new(format!("expected {expected}"))
}

/// The members of an object.
pub fn members(value: Value) -> Result<Object> {
    match value {
        Value::Object(object) => Ok(object),
        _ => Err(unexpected("a mapping")),
    }
}

/// Reads one member of an object.
pub fn take<T: Field>(object: &mut Object, key: &str) -> Result<T> {
    read(key, object.get_mut(key).map(Value::take).unwrap_or_default())
}

/// Writes one member of an object, if it is set.
pub fn put(object: &mut Object, key: &str, field: &impl Field) {
    let value = field.to_json();
    if !value.is_null() {
        object.insert(key.into(), value);
    }
}

fn read<T: Field>(key: &str, value: Value) -> Result<T> {
    T::from_json(value).map_err(|problem| {
        let field = pointer::child("", key) + problem.field.as_deref().unwrap_or_default();
        Problem { message: format!("`{key}`: {}", problem.message), ..problem }.field(field)
    })
}
