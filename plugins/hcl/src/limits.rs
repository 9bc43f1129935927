//! How large things may grow. Passing a limit is an error that `try` does not swallow.

use crate::{Error, Problem, Value};

/// Levels of nesting in a value or a document.
pub const DEPTH: usize = 128;
/// Levels of nesting in an evaluation, through all of its templates.
pub const EVALUATION_DEPTH: usize = 400;
/// Elements that one function may make.
pub const ELEMENTS: usize = 1_000_000;
/// Bytes in one string.
pub const TEXT: usize = 64 << 20;
/// The [weight](Value::weight) of one value.
pub const WEIGHT: usize = 256 << 20;
/// Loop turns and function calls in one evaluation.
pub const STEPS: usize = 5_000_000;

pub fn exceeded(what: &str, limit: usize, unit: &str) -> Error {
    Error::refused(Problem::new(format!("{what} is past the limit of {limit} {unit}")))
}

pub fn check_text(bytes: usize) -> Result<(), Error> {
    if bytes > TEXT { Err(exceeded("the string", TEXT >> 20, "MiB")) } else { Ok(()) }
}

pub fn check_elements(count: usize) -> Result<(), Error> {
    if count > ELEMENTS { Err(exceeded("the collection", ELEMENTS, "elements")) } else { Ok(()) }
}

pub fn check_weight(weight: usize) -> Result<(), Error> {
    if weight > WEIGHT { Err(exceeded("the value", WEIGHT >> 20, "MiB")) } else { Ok(()) }
}

pub fn check_depth(depth: usize) -> Result<(), Error> {
    if depth > DEPTH { Err(exceeded("the nesting", DEPTH, "levels")) } else { Ok(()) }
}

pub fn checked(value: Value) -> Result<Value, Error> {
    check_depth(value.depth())?;
    check_weight(value.weight())?;
    Ok(value)
}
