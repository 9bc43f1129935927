//! Literals and infix operators. An operand of the wrong type makes the result undefined.

use std::collections::BTreeSet;

use regorus::Value;
use regorus::unstable::{ArithOp, BinOp, BoolOp};
use regorus::value::Object;

use super::collections::is_same;
use super::{Limited, Native, Outcome, Table, entries, member};

/// The names by which the operators can also be called.
pub const TABLE: Table = &[
    ("and", 2, intersection),
    ("equal", 2, |it| Some((it.first()? == it.get(1)?).into())),
    ("gt", 2, |it| Some((it.first()? > it.get(1)?).into())),
    ("gte", 2, |it| Some((it.first()? >= it.get(1)?).into())),
    ("lt", 2, |it| Some((it.first()? < it.get(1)?).into())),
    ("lte", 2, |it| Some((it.first()? <= it.get(1)?).into())),
    ("neq", 2, |it| Some((it.first()? != it.get(1)?).into())),
    ("or", 2, union),
    ("set_diff", 2, difference),
];

pub const LIMITED: Table<Limited> = &[
    ("div", 2, divide),
    ("minus", 2, subtract),
    ("mul", 2, multiply),
    ("plus", 2, add),
    ("rem", 2, remainder),
];

pub fn array(items: &[Value]) -> Option<Value> {
    Some(items.to_vec().into())
}

pub fn set(members: &[Value]) -> Option<Value> {
    Some(members.iter().cloned().collect::<BTreeSet<_>>().into())
}

/// Takes keys and values in turn.
pub fn object(parts: &[Value]) -> Option<Value> {
    let members = parts.as_chunks().0.iter().map(|[key, value]| (key.clone(), value.clone()));
    Some(members.collect::<Object>().into())
}

pub fn compare(op: &BoolOp, left: &Value, right: &Value) -> Value {
    if matches!(left, Value::Undefined) || matches!(right, Value::Undefined) {
        return Value::Undefined;
    }
    Value::Bool(match op {
        BoolOp::Eq => is_same(left, right),
        BoolOp::Ne => !is_same(left, right),
        BoolOp::Lt => left < right,
        BoolOp::Le => left <= right,
        BoolOp::Gt => left > right,
        BoolOp::Ge => left >= right,
    })
}

pub fn is_in(operands: &[Value]) -> Option<Value> {
    Some(Value::Bool(match operands {
        [value, Value::Set(members)] => members.contains(value),
        [value, collection] => entries(collection).any(|(_, item)| is_same(item, value)),
        [key, value, within] => member(within, key) == Some(value),
        _ => return None,
    }))
}

pub fn arithmetic(op: &ArithOp) -> Limited {
    match op {
        ArithOp::Add => add,
        ArithOp::Sub => subtract,
        ArithOp::Mul => multiply,
        ArithOp::Div => divide,
        ArithOp::Mod => remainder,
    }
}

pub fn on_sets(op: &BinOp) -> Native {
    match op {
        BinOp::Intersection => intersection,
        BinOp::Union => union,
    }
}

pub fn negate(operands: &[Value]) -> Outcome {
    let [operand] = operands else { return Ok(None) };
    subtract(&[0.into(), operand.clone()])
}

fn add(operands: &[Value]) -> Outcome {
    let [Value::Number(left), Value::Number(right)] = operands else { return Ok(None) };
    in_range(left.add(right).ok().map(Value::Number))
}

fn subtract(operands: &[Value]) -> Outcome {
    let [Value::Number(left), Value::Number(right)] = operands else {
        return Ok(difference(operands));
    };
    in_range(left.sub(right).ok().map(Value::Number))
}

fn multiply(operands: &[Value]) -> Outcome {
    let [Value::Number(left), Value::Number(right)] = operands else { return Ok(None) };
    in_range(left.mul(right).ok().map(Value::Number))
}

fn divide(operands: &[Value]) -> Outcome {
    match operands {
        [Value::Number(left), Value::Number(right)] if right.as_i64() != Some(0) => {
            in_range(left.clone().divide(right).ok().map(Value::Number))
        }
        _ => Ok(None),
    }
}

fn remainder(operands: &[Value]) -> Outcome {
    match operands {
        [Value::Number(left), Value::Number(right)]
            if left.is_integer() && right.is_integer() && right.as_i64() != Some(0) =>
        {
            in_range(left.clone().modulo(right).ok().map(Value::Number))
        }
        _ => Ok(None),
    }
}

/// OPA's fractions have no largest.
fn in_range(result: Option<Value>) -> Outcome {
    result.map(Some).ok_or_else(|| "a number is too large for a 64-bit float".into())
}

fn union(operands: &[Value]) -> Option<Value> {
    let [Value::Set(left), Value::Set(right)] = operands else { return None };
    Some(left.iter().chain(right.iter()).cloned().collect::<BTreeSet<_>>().into())
}

fn intersection(operands: &[Value]) -> Option<Value> {
    sift(operands, true)
}

fn difference(operands: &[Value]) -> Option<Value> {
    sift(operands, false)
}

fn sift(operands: &[Value], keep_shared: bool) -> Option<Value> {
    let [Value::Set(left), Value::Set(right)] = operands else { return None };
    let kept = left.iter().filter(|member| right.contains(member) == keep_shared);
    Some(kept.cloned().collect::<BTreeSet<_>>().into())
}
