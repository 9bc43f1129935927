//! Fields that can be written in several ways.

use saltern_sdk::{Field, Result, Rope, Value};

/// Text that may be written as a number or a boolean: a mode, a user, an environment variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Word(pub String);

impl Field for Word {
    const SCHEMA: Rope = Rope::Text(r#""type":["string","number","boolean"]"#);

    fn from_json(value: Value) -> Result<Self> {
        match value {
            Value::Number(number) => Ok(Self(number.to_string())),
            Value::Bool(flag) => Ok(Self(if flag { "True" } else { "False" }.into())),
            other => String::from_json(other).map(Self),
        }
    }

    fn to_json(&self) -> Value {
        self.0.to_json()
    }
}

impl std::ops::Deref for Word {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// A switch that may also be a word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Choice {
    Off,
    On,
    Named(String),
}

impl Field for Choice {
    const SCHEMA: Rope = Rope::Text(r#""type":["boolean","string"]"#);

    fn from_json(value: Value) -> Result<Self> {
        match value {
            Value::Bool(true) => Ok(Self::On),
            Value::Bool(false) => Ok(Self::Off),
            other => String::from_json(other)
                .map(|name| if name.is_empty() { Self::Off } else { Self::Named(name) }),
        }
    }

    fn to_json(&self) -> Value {
        match self {
            Self::Named(name) => name.as_str().into(),
            flag => (*flag == Self::On).into(),
        }
    }
}
