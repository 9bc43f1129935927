//! Built-in functions: those of `regorus`, and our own where it has none or differs from OPA.

mod collections;
mod documents;
mod encoding;
mod glob;
mod net;
pub mod operators;
mod regex;
mod semver;
mod strings;

use regorus::unstable::{BUILTINS, BuiltinFcn, Expr, Ref, Span};
use regorus::{LimitError, Value};
use saltern_sdk::protocol::did_you_mean;
use saltern_sdk::{Problem, Result};

pub use self::collections::{entries, is_collection, member};
pub use self::strings::literal;
use crate::syntax::problem;

/// None stands for an error, which makes the call undefined, as it does in OPA.
pub type Native = fn(&[Value]) -> Option<Value>;

/// A function that can also fail where OPA has a value, and then says why. That fails the policy:
/// were the call undefined, its rule would allow.
pub type Limited = fn(&[Value]) -> Outcome;
pub type Outcome = Result<Option<Value>, String>;

/// Names, with their numbers of arguments.
type Table<F = Native> = &'static [(&'static str, usize, F)];

const TABLES: [Table; 7] = [
    collections::TABLE,
    encoding::TABLE,
    glob::TABLE,
    net::TABLE,
    operators::TABLE,
    semver::TABLE,
    strings::TABLE,
];

const LIMITED: [Table<Limited>; 4] =
    [documents::LIMITED, glob::LIMITED, operators::LIMITED, regex::LIMITED];

/// How `regorus` words what OPA would have a value for. It exports no types for these.
const PAST_A_LIMIT: [&str; 5] = [
    "exceeds supported nesting limit",
    "recursion limit exceeded",
    "could not allocate",
    "could not determine number of elements",
    "numeric overflow",
];

const IMPURE: [&str; 7] = [
    "http.send",
    "net.lookup_ip_addr",
    "opa.runtime",
    "parse_config_file",
    "rand.intn",
    "time.now_ns",
    "uuid.rfc4122",
];

pub enum Builtin {
    Native(Native),
    Limited(Limited, Span),
    /// It words its errors from the syntax of the call.
    Regorus {
        function: &'static BuiltinFcn,
        span: Span,
        arguments: Vec<Ref<Expr>>,
    },
    /// A function of `units`, which is given its text with [`encoding::full_fraction`].
    Units(Box<Self>),
}

/// The function that a call names, and how many arguments it takes.
pub fn find(name: &str, span: &Span, arguments: &[Ref<Expr>]) -> Result<(Builtin, usize)> {
    if IMPURE.contains(&name) {
        return Err(problem(span, format!("`{name}` is not available"))
            .hint("policies are pure: they have no clock, network, files or randomness"));
    }
    let natives = || TABLES.into_iter().flatten();
    if let Some((_, arity, function)) = natives().find(|(known, ..)| *known == name) {
        return Ok((Builtin::Native(*function), *arity));
    }
    let limited = || LIMITED.into_iter().flatten();
    if let Some((_, arity, function)) = limited().find(|(known, ..)| *known == name) {
        return Ok((Builtin::Limited(*function, span.clone()), *arity));
    }
    if let Some(function) = BUILTINS.get(name) {
        let arity = usize::from(function.1);
        let arguments = arguments.iter().take(arity).cloned().collect();
        let builtin = Builtin::Regorus { function, span: span.clone(), arguments };
        let is_units = name.starts_with("units.");
        return Ok((if is_units { Builtin::Units(builtin.into()) } else { builtin }, arity));
    }
    let known = natives().map(|it| it.0).chain(limited().map(|it| it.0));
    let known = known.chain(BUILTINS.keys().copied());
    let problem = problem(span, format!("`{name}` is not a function that is defined or supported"));
    Err(match did_you_mean(name, known) {
        Some(nearest) => problem.hint(format!("did you mean `{nearest}`?")),
        None => problem,
    })
}

impl Builtin {
    pub fn call(&self, values: &[Value]) -> Result<Value, Box<Problem>> {
        match self {
            Self::Native(function) => Ok(function(values).unwrap_or(Value::Undefined)),
            Self::Limited(function, span) => match function(values) {
                Ok(value) => Ok(value.unwrap_or(Value::Undefined)),
                Err(cause) => Err(gave_up(span, &cause)),
            },
            Self::Units(function) => match text(values, 0).and_then(encoding::full_fraction) {
                Some(quantity) => function.call(&[quantity.into()]),
                None => function.call(values),
            },
            Self::Regorus { function, span, arguments } => {
                function.0(span, arguments, values, false).or_else(|error| {
                    let cause = error.root_cause().to_string();
                    let cause = last_line(&cause);
                    if error.is::<LimitError>() || PAST_A_LIMIT.iter().any(|it| cause.contains(it))
                    {
                        return Err(gave_up(span, cause));
                    }
                    Ok(Value::Undefined)
                })
            }
        }
    }
}

fn gave_up(span: &Span, cause: &str) -> Box<Problem> {
    problem(span, format!("a built-in function gave up: {cause}")).into()
}

/// A library's cause, without the excerpt that it draws above, which may hold a secret.
fn last_line(drawing: &str) -> &str {
    drawing.trim().lines().last().unwrap_or_default().trim_start_matches("error: ")
}

/// The argument at `index`, if it is a string.
fn text(arguments: &[Value], index: usize) -> Option<&str> {
    match arguments.get(index)? {
        Value::String(text) => Some(text),
        _ => None,
    }
}

fn array<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    items.into_iter().map(Into::into).collect::<Vec<Value>>().into()
}
