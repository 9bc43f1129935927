//! Failed evaluations, and who may swallow them.

use crate::{Origin, Problem, Value};

pub(crate) type Outcome<T = Value> = Result<T, Error>;

/// Fails in a way that `try` may swallow.
pub(crate) fn invalid<T>(message: impl Into<String>) -> Outcome<T> {
    Err(Error::recoverable(Problem::new(message)))
}

/// A failed evaluation. One made from a [`Problem`] is not swallowed by `try`, by `can`, or in
/// the arm of a conditional that is not taken.
#[derive(Clone, Debug)]
pub struct Error {
    problem: Box<Problem>,
    pub(crate) severity: Severity,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Severity {
    /// Terraform fails here too, and a module may count on that.
    Recoverable,
    /// Only we fail here, so a fallback would be a wrong answer. An unused result may be dropped.
    Refused,
    /// The module is wrong, whether or not the result is used.
    Fatal,
}

impl Error {
    /// An error that `try` may swallow, such as a key that is missing.
    pub fn recoverable(problem: Problem) -> Self {
        Self { problem: Box::new(problem), severity: Severity::Recoverable }
    }

    pub(crate) fn refused(problem: Problem) -> Self {
        Self { problem: Box::new(problem), severity: Severity::Refused }
    }

    /// Drops the words, which may quote a secret.
    pub(crate) fn hidden(self, what: &str) -> Self {
        self.map(|problem| {
            problem.message =
                format!("{what}; the cause is hidden, since it involves a sensitive value");
            problem.hint = None;
        })
    }

    pub(crate) fn map(mut self, change: impl FnOnce(&mut Problem)) -> Self {
        change(&mut self.problem);
        self
    }

    /// Blames a place, unless one is blamed already.
    pub(crate) fn or_at(self, origin: impl FnOnce() -> Origin) -> Self {
        self.map(|problem| _ = problem.origin.get_or_insert_with(|| Box::new(origin())))
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self { problem: Box::new(problem), severity: Severity::Fatal }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        *error.problem
    }
}
