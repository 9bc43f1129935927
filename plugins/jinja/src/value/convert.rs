//! Values from Rust's types, and to and from `serde_json`.

use std::rc::Rc;

use serde_json::Value as Json;

use crate::{Dict, List, Problem, Result, Value, limits};

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )*};
}

value_from!(bool => Bool, i64 => Int, i32 => Int, u32 => Int, f64 => Float);
value_from!(&str => Str, String => Str, Rc<str> => Str);
value_from!(List => List, Vec<Value> => List, Dict => Dict);

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        Self::Int(number.try_into().unwrap_or(i64::MAX))
    }
}

impl From<char> for Value {
    fn from(character: char) -> Self {
        Self::from(&*character.encode_utf8(&mut [0; 4]))
    }
}

impl From<&String> for Value {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Into::into)
    }
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().collect())
    }
}

impl From<&Json> for Value {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::None,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => {
                number.as_i128().map_or_else(|| number.as_f64().into(), Self::whole)
            }
            Json::String(text) => text.into(),
            Json::Array(items) => items.iter().collect(),
            Json::Object(members) => Self::Dict(members.iter().collect()),
        }
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        Self::from(&json)
    }
}

impl Value {
    /// The same as JSON, in which keys are text.
    pub fn to_json(&self) -> Result<Json> {
        let _level = limits::descend()?;
        let array = |items: &[Self]| items.iter().map(Self::to_json).collect();
        match self {
            Self::None => Ok(Json::Null),
            Self::Bool(flag) => Ok((*flag).into()),
            Self::Int(number) => Ok((*number).into()),
            Self::Float(number) if number.is_finite() => Ok((*number).into()),
            Self::Float(_) => fail!("JSON has no `{self}`"),
            Self::Str(text) => limits::spend_text(text.len()).map(|()| Json::from(&**text)),
            Self::List(list) => array(&list.borrow()),
            Self::Tuple(items) => array(items),
            Self::Dict(dict) => (dict.entries().iter())
                .map(|(key, value)| Ok((key.json_key()?, value.to_json()?)))
                .collect(),
            // Its digits survive only as text.
            Self::Object(_) if self.as_whole().is_some() => Ok(self.to_string().into()),
            Self::Undefined(_) | Self::Object(_) => Err(self.is_no_data()),
        }
    }

    pub(crate) fn json_key(&self) -> Result<String> {
        match self {
            Self::None => Ok("null".into()),
            Self::Bool(flag) => Ok(flag.to_string()),
            Self::Int(_) | Self::Float(_) | Self::Str(_) => Ok(self.to_string()),
            _ => Err(self.is_not("text or a number as a key in JSON")),
        }
    }

    pub(crate) fn is_no_data(&self) -> Problem {
        let problem = self.is_not("plain data");
        if self.as_view().is_some() { problem.hint("add `| list`") } else { problem }
    }
}
