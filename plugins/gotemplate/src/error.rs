//! What went wrong in a template, and where.

use std::fmt;

/// What every fallible function here returns.
pub type Result<T = crate::Value> = std::result::Result<T, Error>;

/// A line of a template's file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The name under which the file was added.
    pub file: String,
    /// From 1.
    pub line: usize,
}

/// A failure. Its message quotes no value, unless the template wrote the message.
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    message: String,
    trace: Vec<Place>,
    is_complete: bool,
}

impl Error {
    /// A failure whose message needs no function's name before it.
    pub(crate) fn complete(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), trace: Vec::new(), is_complete: true }))
    }

    /// Where it happened, and then each call that led there.
    pub fn trace(&self) -> &[Place] {
        &self.0.trace
    }

    /// Names the function that failed, unless one that it called is named already.
    pub(crate) fn in_function(mut self, name: &str) -> Self {
        if !std::mem::replace(&mut self.0.is_complete, true) {
            self.0.message = format!("`{name}`: {}", self.0.message);
        }
        self
    }

    /// Text that `tpl` was given has no place.
    pub(crate) fn at(mut self, place: Option<Place>) -> Self {
        match place {
            Some(place) if self.0.trace.contains(&place) => {}
            Some(place) => self.0.trace.push(place),
            None if self.0.trace.is_empty() && !self.0.message.ends_with(IN_TPL) => {
                self.0.message.push_str(IN_TPL);
            }
            None => {}
        }
        self.0.is_complete = true;
        self
    }
}

const IN_TPL: &str = " (in the text given to `tpl`)";

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self(Box::new(Details { message, trace: Vec::new(), is_complete: false }))
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Self {
        message.to_owned().into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}
