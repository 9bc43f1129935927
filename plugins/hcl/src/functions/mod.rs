//! The functions. Each family is a table of signatures; `try` and `can` are in the evaluator.

mod charsets;
mod collections;
mod conversions;
mod crypto;
mod deflate;
mod encodings;
mod files;
mod format;
mod glob;
mod huffman;
// The file is shared, and not its crate, because that one needs the SDK.
#[path = "../../../manifests/src/loose.rs"]
mod loose;
mod maps;
mod network;
mod numbers;
mod patterns;
mod rsa;
mod sets;
mod strings;
mod time;
mod yaml_read;
mod yaml_write;

use crate::error::{Outcome, invalid};
use crate::evaluate::Run;
use crate::{Data, Error, Number, Problem, Scope, Type, Value};

const FAMILIES: &[&[Function]] = &[
    collections::ALL,
    conversions::ALL,
    crypto::ALL,
    encodings::ALL,
    files::ALL,
    format::ALL,
    maps::ALL,
    network::ALL,
    numbers::ALL,
    patterns::ALL,
    sets::ALL,
    strings::ALL,
    time::ALL,
];

/// The names of all functions.
pub fn function_names() -> impl Iterator<Item = &'static str> {
    FAMILIES.iter().copied().flatten().map(|it| it.name).chain(["can", "try"])
}

pub fn find(name: &str) -> Outcome<&'static Function> {
    FAMILIES.iter().copied().flatten().find(|it| it.name == name).ok_or_else(|| {
        if name.starts_with("provider::") {
            return Problem::new(format!(
                "`{name}` is a provider's function, and those are not supported"
            ))
            .into();
        }
        Error::recoverable(
            Problem::new(format!("there is no function `{name}`")).suggest(name, function_names()),
        )
    })
}

/// The type of a parameter or of a result.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// Any value but null.
    Any,
    /// Any value at all.
    Nullable,
    Bool,
    Num,
    Text,
    List(&'static Shape),
    Set(&'static Shape),
    Map(&'static Shape),
}

impl Shape {
    fn ty(self) -> Type {
        match self {
            Self::Any | Self::Nullable => Type::Any,
            Self::Bool => Type::Bool,
            Self::Num => Type::Number,
            Self::Text => Type::String,
            Self::List(element) => Type::list(element.ty()),
            Self::Set(element) => Type::set(element.ty()),
            Self::Map(element) => Type::map(element.ty()),
        }
    }
}

/// The unknowns that a function is shown. With any other, its result is unknown.
#[derive(Clone, Copy)]
enum Unknowns {
    None,
    /// Those inside a known argument.
    Nested,
    All,
}

pub struct Function {
    name: &'static str,
    parameters: &'static [Shape],
    rest: Option<Shape>,
    result: Shape,
    unknowns: Unknowns,
    marks: Marks,
    body: fn(&Call<'_>) -> Outcome,
}

/// The marks that a function is shown. Any other marks its whole result.
#[derive(Clone, Copy, PartialEq)]
enum Marks {
    None,
    /// Those inside an argument.
    Nested,
    All,
}

const fn function(
    name: &'static str,
    parameters: &'static [Shape],
    result: Shape,
    body: fn(&Call<'_>) -> Outcome,
) -> Function {
    Function {
        name,
        parameters,
        rest: None,
        result,
        unknowns: Unknowns::None,
        marks: Marks::None,
        body,
    }
}

impl Function {
    const fn rest(self, shape: Shape) -> Self {
        Self { rest: Some(shape), ..self }
    }

    const fn unknowns(self, unknowns: Unknowns) -> Self {
        Self { unknowns, ..self }
    }

    const fn marks(self, marks: Marks) -> Self {
        Self { marks, ..self }
    }

    /// It moves elements about without looking at them.
    const fn structural(self) -> Self {
        self.unknowns(Unknowns::Nested).marks(Marks::Nested)
    }

    pub fn call(&self, arguments: Vec<Value>, scope: &dyn Scope, run: &Run) -> Outcome {
        let mut arguments = self.converted(arguments)?;
        let has_secret = arguments.iter().any(Value::has_sensitive);
        let mut sensitive = false;
        for argument in arguments.iter_mut().filter(|_| self.marks != Marks::All) {
            let deep = self.marks == Marks::None;
            sensitive |= if deep { argument.has_sensitive() } else { argument.is_sensitive() };
            *argument = if deep { argument.unmarked_deep() } else { argument.unmarked() };
        }
        let waits = match self.unknowns {
            Unknowns::None => arguments.iter().any(Value::has_unknown),
            Unknowns::Nested => arguments.iter().any(Value::is_unknown),
            Unknowns::All => false,
        };
        if waits {
            return Ok(Value::unknown_not_null(self.result.ty()).sensitive_if(sensitive));
        }
        let value = (self.body)(&Call { arguments, scope, run })
            .map_err(|error| self.explain(error, has_secret))?;
        run.spend(1 + value.items().map_or(0, |it| it.len() / 64))?;
        Ok(value.sensitive_if(sensitive))
    }

    #[inline(never)]
    fn explain(&self, error: Error, has_secret: bool) -> Error {
        if has_secret {
            return error.hidden(&format!("`{}` failed", self.name));
        }
        // What has a place already comes from inside a template.
        error.map(|problem| {
            if problem.origin.is_none() {
                problem.message = format!("`{}`: {problem}", self.name);
            }
        })
    }

    #[inline(never)]
    fn converted(&self, mut arguments: Vec<Value>) -> Outcome<Vec<Value>> {
        let (name, wanted, given) = (self.name, self.parameters.len(), arguments.len());
        if given < wanted || given > wanted && self.rest.is_none() {
            let least = if self.rest.is_some() { "at least " } else { "" };
            let plural = if wanted == 1 { "" } else { "s" };
            return invalid(format!(
                "`{name}` takes {least}{wanted} argument{plural}, not {given}"
            ));
        }
        let shapes = self.parameters.iter().chain(self.rest.iter().cycle());
        for (at, (argument, shape)) in arguments.iter_mut().zip(shapes).enumerate() {
            if argument.is_null() && *shape != Shape::Nullable {
                return invalid(format!("argument {} of `{name}` cannot be null", at + 1));
            }
            *argument = argument
                .convert(&shape.ty())
                .or_else(|it| invalid(format!("argument {} of `{name}`: {it}", at + 1)))?;
        }
        Ok(arguments)
    }
}

/// The arguments of one call, converted to its signature.
struct Call<'a> {
    arguments: Vec<Value>,
    scope: &'a dyn Scope,
    run: &'a Run,
}

impl std::ops::Index<usize> for Call<'_> {
    type Output = Value;

    fn index(&self, at: usize) -> &Value {
        &self.arguments[at]
    }
}

impl Call<'_> {
    fn text(&self, at: usize) -> &str {
        self[at].as_str().unwrap_or_default()
    }

    fn number(&self, at: usize) -> Number {
        self[at].as_number().cloned().unwrap_or(0i64.into())
    }

    fn integer(&self, at: usize) -> Outcome<i64> {
        self[at].as_i64().map_or_else(
            || invalid(format!("argument {} must be a whole number of 64 bits", at + 1)),
            Ok,
        )
    }

    fn items(&self, at: usize) -> &[Value] {
        self[at].items().unwrap_or_default()
    }

    /// The element type of a collection.
    fn element(&self, at: usize) -> Type {
        self[at].ty().element().cloned().unwrap_or(Type::Any)
    }
}

/// Fails for what Terraform can do and we cannot, so that `try` does not hide it.
fn unsupported<T>(what: impl std::fmt::Display) -> Outcome<T> {
    Err(Error::refused(Problem::new(format!("{what} is not supported"))))
}

/// Turns a missing value into an error that `try` may swallow.
trait OrInvalid<T> {
    fn or_invalid(self, message: impl Into<String>) -> Outcome<T>;
}

impl<T> OrInvalid<T> for Option<T> {
    fn or_invalid(self, message: impl Into<String>) -> Outcome<T> {
        self.map_or_else(|| invalid(message), Ok)
    }
}

fn wrong_type<T>(wanted: &str, given: &Value) -> Outcome<T> {
    invalid(format!("{wanted} is required, not {}", given.ty().noun()))
}

/// The contents of a list or tuple.
fn sequence(value: &Value) -> Outcome<&[Value]> {
    match value.data() {
        Data::List(items) | Data::Tuple(items) => Ok(items),
        _ => wrong_type("a list or tuple", value),
    }
}

/// A list with the element type of `model` if that has one, and otherwise a tuple.
fn sequence_like(model: &Value, items: Vec<Value>) -> Value {
    match model.ty().element() {
        Some(element) => Value::list(element.clone(), items),
        None => Value::tuple(items),
    }
}

fn convert(value: &Value, ty: &Type) -> Outcome {
    value.convert(ty).map_err(Error::recoverable)
}

/// The elements of a list of strings, none of which may be null.
fn texts(list: &Value) -> Outcome<Vec<&str>> {
    let texts: Option<_> = list.items().and_then(|all| all.iter().map(Value::as_str).collect());
    texts.map_or_else(|| invalid("null is given where a string is required"), Ok)
}

fn text_list<'a>(texts: impl IntoIterator<Item = &'a str>) -> Value {
    Value::list(Type::String, texts.into_iter().map(Value::from))
}
