//! Operators, on values that have been evaluated.

use crate::error::{Outcome, invalid};
use crate::syntax::{BinaryOperator, UnaryOperator};
use crate::{Data, Error, Problem, Result, Type, Unknown, Value, fail};

pub fn unary_type(operator: UnaryOperator) -> Type {
    if operator == UnaryOperator::Not { Type::Bool } else { Type::Number }
}

pub fn binary_type(operator: BinaryOperator) -> Type {
    use BinaryOperator::{Div, Minus, Mod, Mul, Plus};
    if matches!(operator, Plus | Minus | Mul | Div | Mod) { Type::Number } else { Type::Bool }
}

fn operand(value: &Value, ty: &Type, operator: &str) -> Result<Value> {
    if value.is_null() {
        return fail(format!("`{operator}` cannot take null"));
    }
    value.convert(ty).map_err(|it| Problem::new(format!("`{operator}` cannot take this: {it}")))
}

pub fn unary(operator: UnaryOperator, value: &Value) -> Result<Value> {
    let ty = unary_type(operator);
    let result = match operand(value, &ty, operator.as_str())?.data() {
        Data::Bool(truth) => (!truth).into(),
        Data::Number(number) => number.negated().into(),
        _ => Value::unknown_not_null(ty),
    };
    Ok(result.sensitive_if(value.is_sensitive()))
}

/// `&&` and `||`. When one side decides, the other may have failed. Null counts as false, though
/// it cannot be the reason for `||` to be false.
#[inline(never)]
pub fn logic(operator: BinaryOperator, sides: [Outcome; 2]) -> Outcome {
    let (deciding, name) = (operator == BinaryOperator::Or, operator.as_str());
    let mut truths = [None; 2];
    for (truth, side) in truths.iter_mut().zip(&sides) {
        *truth = match side {
            Ok(value) if value.is_null() => Some(false),
            Ok(value) => operand(value, &Type::Bool, name).map_err(Error::recoverable)?.as_bool(),
            Err(_) => None,
        };
    }
    let sensitive = sides.iter().flatten().any(Value::is_sensitive);
    if truths.contains(&Some(deciding)) {
        return Ok(Value::from(deciding).sensitive_if(sensitive));
    }
    let [left, right] = sides;
    let left = left?;
    let known_right =
        if left.is_unknown() { None } else { Some(right?) }.filter(|it| !it.is_unknown());
    let result = match known_right {
        Some(right) if left.is_null() || right.is_null() => {
            return invalid(format!("`{name}` cannot take null"));
        }
        Some(_) => (!deciding).into(),
        None => Value::unknown_not_null(Type::Bool),
    };
    Ok(result.sensitive_if(sensitive))
}

/// Any operator but `&&` and `||`.
pub fn binary(operator: BinaryOperator, left: &Value, right: &Value) -> Result<Value> {
    use BinaryOperator::{Div, Eq, Greater, GreaterEq, Less, LessEq, Minus, Mul, NotEq, Plus};
    let unknown = || Value::unknown_not_null(binary_type(operator));
    let result = if matches!(operator, Eq | NotEq) {
        equal(left, right).map_or_else(unknown, |same| (same == (operator == Eq)).into())
    } else {
        let number = |value| operand(value, &Type::Number, operator.as_str());
        match (number(left)?.as_number(), number(right)?.as_number()) {
            (Some(left), Some(right)) => match operator {
                Less => (left < right).into(),
                Greater => (left > right).into(),
                // Numbers that differ in precision can be equal without being the same.
                LessEq => (left.cmp(right).is_lt() || left == right).into(),
                GreaterEq => (left.cmp(right).is_gt() || left == right).into(),
                Plus => left.plus(right)?.into(),
                Minus => left.plus(&right.negated())?.into(),
                Mul => left.times(right)?.into(),
                Div => left.divided_by(right)?.into(),
                _ => left.modulo(right)?.into(),
            },
            _ => unknown(),
        }
    };
    Ok(result.sensitive_if(left.has_sensitive() || right.has_sensitive()))
}

/// `==`, or `None` if the answer is not known yet.
pub fn equal(left: &Value, right: &Value) -> Option<bool> {
    match (left.data(), right.data()) {
        (Data::Unknown(_), Data::Unknown(_)) => None,
        (Data::Unknown(unknown), _) => (!may_be(unknown, right)).then_some(false),
        (_, Data::Unknown(unknown)) => (!may_be(unknown, left)).then_some(false),
        (Data::Null(_), _) | (_, Data::Null(_)) => Some(left.is_null() && right.is_null()),
        _ if !left.has_unknown() && !right.has_unknown() => {
            Some(left == right && left.ty() == right.ty())
        }
        _ if has_unknown_type(left) || has_unknown_type(right) => {
            let (left, right) = (left.ty(), right.ty());
            (!conforms(&left, &right) && !conforms(&right, &left)).then_some(false)
        }
        _ if left.ty() != right.ty() => Some(false),
        (Data::Set(_), _) => None,
        _ => {
            let (left, right) = (left.entries()?, right.entries()?);
            if !left.iter().map(|it| &it.0).eq(right.iter().map(|it| &it.0)) {
                return Some(false);
            }
            left.iter()
                .zip(&right)
                .map(|(left, right)| equal(&left.1, &right.1))
                .find(|it| *it != Some(true))?
        }
    }
}

fn may_be(unknown: &Unknown, known: &Value) -> bool {
    match known.data() {
        Data::Null(_) => !unknown.not_null,
        Data::String(text) if !text.starts_with(&unknown.prefix) => false,
        _ => known.ty().has_any() || conforms(&known.ty(), &unknown.ty),
    }
}

fn has_unknown_type(value: &Value) -> bool {
    value.has_unknown() && value.ty().has_any()
}

fn conforms(ty: &Type, pattern: &Type) -> bool {
    let (parts, patterns) = (ty.parts(), pattern.parts());
    match (ty, pattern) {
        (_, Type::Any) => true,
        (Type::Object(own), Type::Object(wanted)) if !own.keys().eq(wanted.keys()) => false,
        _ => {
            ty.keyword() == pattern.keyword()
                && parts.len() == patterns.len()
                && parts.iter().zip(patterns).all(|(part, pattern)| conforms(part, pattern))
        }
    }
}

pub fn is_never_null(value: &Value) -> bool {
    match value.data() {
        Data::Unknown(unknown) => unknown.not_null,
        _ => !value.is_null(),
    }
}

/// An unknown string that starts with `text`, less a last letter that an accent could yet change.
pub fn unknown_after(text: &str) -> Value {
    let mut prefix = text.to_owned();
    if !prefix.ends_with(|it: char| "-_:;/\\,.(){}[]|?!~ \t@#$%^&*+\"'".contains(it)) {
        prefix.pop();
    }
    Unknown { ty: Type::String, not_null: true, prefix }.into()
}
