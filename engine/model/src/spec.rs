//! A record's spec.

use std::ops::Deref;
use std::sync::Arc;

use saltern_protocol::Resource;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

/// JSON that a record shares with its copies, and with the resource that it was made from.
#[derive(Clone, Debug)]
pub enum Spec {
    /// Read from the store, or made by the engine.
    Own(Arc<Value>),
    /// The spec of this resource.
    Declared(Arc<Resource>),
}

impl Deref for Spec {
    type Target = Value;

    fn deref(&self) -> &Value {
        match self {
            Self::Own(value) => value,
            Self::Declared(resource) => &resource.spec,
        }
    }
}

impl From<Value> for Spec {
    fn from(value: Value) -> Self {
        Self::Own(Arc::new(value))
    }
}

impl Default for Spec {
    fn default() -> Self {
        Self::Own(Arc::default())
    }
}

impl PartialEq for Spec {
    fn eq(&self, other: &Self) -> bool {
        *self == **other
    }
}

impl PartialEq<Value> for Spec {
    fn eq(&self, other: &Value) -> bool {
        std::ptr::eq(&**self, other) || **self == *other
    }
}

impl Serialize for Spec {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (**self).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Spec {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self::from)
    }
}
