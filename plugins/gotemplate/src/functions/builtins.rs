//! The functions of `text/template` itself, and Sprig's tests of values.

use std::cmp::Ordering;

use super::{Body, Call, Function, at_least, exactly};
use crate::{Integer, Result, Value, printf};

pub const FUNCTIONS: &[Function] = &[
    Function { name: "and", least: 1, most: usize::MAX, body: Body::StopsAt(false) },
    Function { name: "or", least: 1, most: usize::MAX, body: Body::StopsAt(true) },
    exactly(1, "not", |c| Ok((!c.any(0).is_true()).into())),
    at_least(2, "eq", equals_any),
    exactly(2, "ne", |c| Ok((!equals(c.any(0), c.any(1))?).into())),
    exactly(2, "lt", |c| Ok(order(c)?.is_lt().into())),
    exactly(2, "le", |c| Ok(order(c)?.is_le().into())),
    exactly(2, "gt", |c| Ok(order(c)?.is_gt().into())),
    exactly(2, "ge", |c| Ok(order(c)?.is_ge().into())),
    exactly(1, "len", |c| {
        c.any(0).length().map(Value::int).ok_or_else(|| c.wrong(0, "a string, list or dict"))
    }),
    at_least(1, "index", index),
    at_least(1, "call", |c| Err(c.wrong(0, "a function"))),
    at_least(0, "print", |c| Ok(printf::print(c.rest(0), false)?.into())),
    at_least(0, "println", |c| Ok(printf::print(c.rest(0), true)?.into())),
    at_least(1, "printf", |c| Ok(printf::printf(c.text(0)?, c.rest(1))?.into())),
    at_least(0, "html", |c| escape(c, html)),
    at_least(0, "js", |c| escape(c, javascript)),
    at_least(0, "urlquery", |c| Ok(super::urls::escape(&joined(c)?, " ").replace(' ', "+").into())),
    at_least(1, "default", |c| {
        Ok(c.arguments.get(1).filter(|it| it.is_true()).unwrap_or(c.any(0)).clone())
    }),
    exactly(1, "empty", |c| Ok((!c.any(0).is_true()).into())),
    at_least(0, "coalesce", |c| {
        Ok(c.rest(0).iter().find(|it| it.is_true()).cloned().unwrap_or_default())
    }),
    at_least(0, "all", |c| Ok(c.rest(0).iter().all(Value::is_true).into())),
    at_least(0, "any", |c| Ok(c.rest(0).iter().any(Value::is_true).into())),
    exactly(3, "ternary", |c| match c.any(2) {
        Value::Bool(truth) => Ok(c.any(usize::from(!truth)).clone()),
        _ => Err(c.wrong(2, "a bool")),
    }),
    exactly(1, "typeOf", |c| Ok(c.any(0).type_name().into())),
    exactly(2, "typeIs", |c| Ok((c.str(0)? == c.any(1).type_name()).into())),
    exactly(2, "typeIsLike", |c| {
        let (wanted, name) = (c.str(0)?, c.any(1).type_name());
        Ok((wanted == name || wanted == name.trim_start_matches('*')).into())
    }),
    exactly(1, "kindOf", |c| Ok(c.any(0).kind().into())),
    exactly(2, "kindIs", |c| Ok((c.str(0)? == c.any(1).kind()).into())),
    exactly(2, "deepEqual", |c| Ok(c.any(0).deep_equals(c.any(1))?.into())),
];

fn incomparable<T>(left: &Value, right: &Value) -> Result<T> {
    Err(format!("cannot compare {} with {}", left.type_name(), right.type_name()).into())
}

fn equals(left: &Value, right: &Value) -> Result<bool> {
    match (left, right) {
        (Value::Nil, _) | (_, Value::Nil) => Ok(left.is_nil() == right.is_nil()),
        (Value::Bool(a), Value::Bool(b)) => Ok(a == b),
        (Value::Int(a, _), Value::Int(b, _)) => Ok(a == b),
        (Value::Float(a), Value::Float(b)) => Ok(a == b),
        (Value::Text(a), Value::Text(b)) => Ok(a == b),
        (Value::Object(_), Value::Object(_)) => left.deep_equals(right),
        _ => incomparable(left, right),
    }
}

fn equals_any(c: &mut Call) -> Result {
    for other in c.rest(1) {
        if equals(c.any(0), other)? {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn order(c: &Call) -> Result<Ordering> {
    match (c.any(0), c.any(1)) {
        (Value::Int(a, _), Value::Int(b, _)) => Ok(a.cmp(b)),
        (Value::Float(a), Value::Float(b)) => Ok(a.partial_cmp(b).unwrap_or(Ordering::Greater)),
        (Value::Text(a), Value::Text(b)) => Ok(a.cmp(b)),
        (left, right) => incomparable(left, right),
    }
}

fn index(c: &mut Call) -> Result {
    c.rest(1).iter().try_fold(c.any(0).clone(), |whole, key| {
        let item = match (&whole, key) {
            (Value::Map(map), Value::Text(key)) => Some(map.get(key).unwrap_or_else(map.of.zero)),
            (Value::List(list), Value::Int(at, _)) => {
                usize::try_from(*at).ok().and_then(|at| list.get(at)).cloned()
            }
            (Value::Text(text) | Value::Bytes(text), Value::Int(at, _)) => {
                let byte = usize::try_from(*at).ok().and_then(|at| text.get(at));
                byte.map(|byte| Value::Int((*byte).into(), Integer::Uint8))
            }
            _ => {
                return Err(
                    format!("cannot index {} with {}", whole.type_name(), key.type_name()).into()
                );
            }
        };
        item.ok_or_else(|| "the index is out of range".into())
    })
}

fn joined(c: &Call) -> Result<Vec<u8>> {
    let printable =
        |it: &Value| if it.is_nil() { crate::engine::NO_VALUE.into() } else { it.clone() };
    printf::print(&c.rest(0).iter().map(printable).collect::<Vec<_>>(), false)
}

fn escape(c: &Call, one: fn(char) -> String) -> Result {
    Ok(String::from_utf8_lossy(&joined(c)?).chars().map(one).collect::<String>().into())
}

fn html(letter: char) -> String {
    match letter {
        '"' | '\'' => format!("&#{};", u32::from(letter)),
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '\0' => '\u{fffd}'.into(),
        _ => letter.into(),
    }
}

fn javascript(letter: char) -> String {
    match letter {
        '\\' | '\'' | '"' => format!("\\{letter}"),
        ..' ' | '<' | '>' | '&' | '=' | '\u{80}'..='\u{a0}' | '\u{2028}' | '\u{2029}' => {
            format!("\\u{:04X}", u32::from(letter))
        }
        _ => letter.into(),
    }
}
