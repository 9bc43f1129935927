//! Between the library's values, JSON and text.

use rsjsonnet_lang::program::{Program, Value as Evaluated, ValueKind};
use saltern_manifests::tree::MAX_DEPTH;
use saltern_sdk::prelude::*;

use super::numbers;

pub fn from_json<'p>(program: &mut Program<'p>, value: &Value) -> Evaluated<'p> {
    match value {
        Value::Null => Evaluated::null(),
        Value::Bool(it) => Evaluated::bool(*it),
        Value::Number(it) => Evaluated::number(it.as_f64().unwrap_or_default()),
        Value::String(it) => Evaluated::string(it),
        Value::Array(items) => {
            let items = Vec::from_iter(items.iter().map(|it| from_json(program, it)));
            program.make_array(&items)
        }
        Value::Object(members) => {
            let fields = members.iter();
            let fields =
                fields.map(|(name, it)| (program.intern_str(name), from_json(program, it)));
            let fields = Vec::from_iter(fields);
            program.make_object(&fields)
        }
    }
}

pub fn to_json(value: &Evaluated<'_>) -> Result<Value> {
    json_within(value, MAX_DEPTH)
}

fn json_within(value: &Evaluated<'_>, levels: usize) -> Result<Value> {
    let inner = |value| json_within(value, one_less(levels)?);
    Ok(match &value.kind() {
        ValueKind::Null => Value::Null,
        ValueKind::Bool(it) => (*it).into(),
        ValueKind::Number(it) if it.fract() == 0.0 && it.abs() < i64::MAX as f64 => {
            (*it as i64).into()
        }
        ValueKind::Number(it) => (*it).into(),
        ValueKind::String(it) => it.as_str().into(),
        ValueKind::Array(items) => items.iter().map(inner).collect::<Result<_>>()?,
        ValueKind::Object(fields) => {
            fields.iter().map(|(name, it)| Ok((name.value(), inner(it)?))).collect::<Result<_>>()?
        }
        ValueKind::Function => return Err(function_in_data()),
    })
}

/// A copy with [marks](numbers::mark) in place of numbers.
pub fn marked<'p>(program: &mut Program<'p>, value: &Evaluated<'p>) -> Result<Evaluated<'p>> {
    marked_within(program, value, MAX_DEPTH)
}

fn marked_within<'p>(
    program: &mut Program<'p>,
    value: &Evaluated<'p>,
    levels: usize,
) -> Result<Evaluated<'p>> {
    let mut inner = |value: &_| marked_within(program, value, one_less(levels)?);
    if let Some(mark) = value.as_number().and_then(numbers::mark) {
        Ok(Evaluated::string(&mark))
    } else if let Some(items) = value.to_array() {
        let items = items.iter().map(inner).collect::<Result<Vec<_>>>()?;
        Ok(program.make_array(&items))
    } else if let Some(fields) = value.to_object() {
        let fields = fields.iter().map(|(name, it)| Ok((*name, inner(it)?)));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        Ok(program.make_object(&fields))
    } else if value.is_function() {
        Err(function_in_data())
    } else {
        Ok(value.clone())
    }
}

/// `std.toString`.
pub fn to_text<'p>(program: &mut Program<'p>, value: &Evaluated<'p>) -> Result<String> {
    if let Some(text) = value.to_string().or_else(|| value.as_number().map(numbers::spell)) {
        return Ok(text);
    }
    let value = marked(program, value)?;
    let json = program.manifest_json(&value, false).map_err(|_| function_in_data())?;
    Ok(numbers::unmark(&json))
}

fn one_less(levels: usize) -> Result<usize> {
    let too_deep = || Problem::new(format!("a value nests more than {MAX_DEPTH} levels deep"));
    levels.checked_sub(1).ok_or_else(too_deep)
}

fn function_in_data() -> Problem {
    Problem::new("a function cannot be part of JSON or text")
        .hint("call it, or hide its field with `::`")
}
