//! The ways in which Salt lets a setting be written. No error quotes a value, which may be secret.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::Object;

use crate::engine::members;

pub fn word(value: &Value) -> Result<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(Problem::new("expected text or a number")),
    }
}

pub fn string(value: &Value) -> Result<Value> {
    word(value).map(Value::from)
}

pub fn flag(value: &Value) -> Result<Value> {
    value.as_bool().map(Value::from).ok_or_else(|| Problem::new("expected true or false"))
}

pub fn number(value: &Value) -> Result<Value> {
    let number = word(value).ok().and_then(|it| it.trim().parse::<i64>().ok());
    number.map(Value::from).ok_or_else(|| Problem::new("expected a whole number"))
}

/// A number of bytes, or one with a unit, such as `512m` or `1.5GB`.
pub fn bytes(value: &Value) -> Result<Value> {
    let text = word(value)?.trim().to_ascii_lowercase();
    let text = text.strip_suffix('b').unwrap_or(&text);
    let unit = ['k', 'm', 'g', 't'].iter().position(|it| text.ends_with(*it));
    let (digits, power) = unit.map_or((text, 0), |at| (&text[..text.len() - 1], at + 1));
    let size = digits.parse::<f64>().ok().map(|it| it * (1_u64 << (10 * power)) as f64);
    let size = size.filter(|it| (-1.0..9e15).contains(it));
    size.map(|it| (it as i64).into()).ok_or_else(|| Problem::new("expected a size, such as `512m`"))
}

/// A list, or its items joined by commas.
pub fn listed(value: &Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.clone(),
        Value::String(text) => {
            text.split(',').map(str::trim).filter(|it| !it.is_empty()).map(Into::into).collect()
        }
        one => vec![one.clone()],
    }
}

pub fn words(value: &Value) -> Result<Vec<String>> {
    listed(value).iter().map(word).collect()
}

pub fn strings(value: &Value) -> Result<Value> {
    words(value).map(Value::from)
}

/// A list of words, or a text that is split as a shell would.
pub fn command(value: &Value) -> Result<Value> {
    if value.is_array() {
        return strings(value);
    }
    // To Salt `#` starts no comment, so it is hidden as a character that no command can hold.
    let split = shlex::split(&word(value)?.replace('#', "\0"));
    let split = split.ok_or_else(|| Problem::new("a quote is not closed"))?;
    Ok(split.iter().map(|it| it.replace('\0', "#")).collect())
}

/// A mapping, or a list of mappings and of texts with `joint` in them. `bare` is the value of a
/// text without one.
pub fn pairs(value: &Value, joint: char, bare: Option<&str>) -> Result<Object> {
    let mut all = Object::new();
    for item in listed(value) {
        if item.is_object() {
            for (key, value) in members(&item) {
                let value = if value.is_null() { Ok("".into()) } else { string(value) };
                all.insert(key.clone(), value.map_err(|it| within(key, it))?);
            }
            continue;
        }
        let text = word(&item)?;
        let pair = text.split_once(joint).or(bare.map(|it| (&*text, it)));
        let (key, value) = pair
            .filter(|(key, _)| !key.trim().is_empty())
            .ok_or_else(|| Problem::new(format!("each item must be like `KEY{joint}VALUE`")))?;
        all.insert(key.trim().into(), value.trim().into());
    }
    Ok(all)
}

pub fn options(value: &Value) -> Result<Value> {
    pairs(value, '=', None).map(Value::from)
}

pub fn labels(value: &Value) -> Result<Value> {
    pairs(value, '=', Some("")).map(Value::from)
}

/// A mapping, which may be written as a list of mappings.
pub fn repacked(value: &Value) -> Result<Object> {
    let mut all = Object::new();
    for item in listed(value).into_iter().filter(|it| !it.is_null()) {
        let Value::Object(part) = item else { return Err(Problem::new("expected a mapping")) };
        all.extend(part);
    }
    Ok(all)
}

/// Fails on a key that is not `known`.
pub fn only(mapping: &Object, known: &[&str]) -> Result<()> {
    let Some(key) = mapping.keys().find(|it| !known.contains(&it.as_str())) else { return Ok(()) };
    Err(Problem::new(format!("`{key}` is not supported")).suggest(key, known.iter().copied()))
}

/// A problem with the value of `key`.
pub fn within(key: &str, problem: Problem) -> Problem {
    Problem { message: format!("`{key}`: {}", problem.message), ..problem }
}

/// Writes the booleans among a setting's items as Python does, which is what Salt sends.
pub fn as_python(value: &Value) -> Value {
    let inner = |item: &Value| match item {
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        other => as_python(other),
    };
    match value {
        Value::Array(items) => items.iter().map(inner).collect(),
        Value::Object(all) => all.iter().map(|(key, it)| (key.as_str(), inner(it))).collect(),
        other => other.clone(),
    }
}
