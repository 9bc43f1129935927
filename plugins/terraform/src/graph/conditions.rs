//! Validations, preconditions, postconditions and assertions.

use saltern_hcl::{Scope, Type};
use saltern_sdk::{Problem, Result};

use crate::config::Condition;

#[derive(Default)]
pub struct Verdict {
    pub broken: Vec<Problem>,
    /// One of them is still unknown.
    pub is_open: bool,
}

impl Verdict {
    /// Fails with all that is broken, and else says whether it is open.
    pub fn enforce(self) -> Result<bool> {
        let both = |first: Problem, next: Problem| Problem {
            message: format!("{first}\n{next}"),
            ..first
        };
        self.broken.into_iter().reduce(both).map_or(Ok(self.is_open), Err)
    }
}

/// `failure` goes before the author's message.
pub fn judge(conditions: &[Condition], scope: &dyn Scope, failure: &str) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    for Condition { test, message } in conditions {
        let result = test.evaluate(scope)?.convert(&Type::Bool).ok().filter(|it| !it.is_null());
        let result = result
            .ok_or_else(|| Problem::new("a condition must be true or false").at(test.origin()))?;
        verdict.is_open |= result.is_unknown();
        if result.as_bool() == Some(false) {
            let words = message
                .evaluate(scope)?
                .convert(&Type::String)
                .map_err(|it| it.at(message.origin()))?;
            let words = match words.as_str() {
                _ if words.has_sensitive() => {
                    "its message is hidden, since it holds a sensitive value"
                }
                Some(words) => words.trim(),
                None => "its message is not known",
            };
            verdict.broken.push(Problem::new(format!("{failure}: {words}")).at(test.origin()));
        }
    }
    Ok(verdict)
}
