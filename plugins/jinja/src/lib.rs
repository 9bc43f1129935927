//! Jinja and YAML as Salt runs them on Python.
//!
//! [`Engine::render`] turns a [`Source`] into a [`Rendered`] text, which knows the template line
//! behind each of its own. Files and `salt[...]` functions come from a [`Host`].
//!
//! MiniJinja cuts templates into tokens. The grammar and the evaluator are ours, because formulas
//! depend on what it leaves out: [`Value`]s that change in place, Salt's tags, `with context`, and
//! `do` with any expression.
//!
//! Where this differs from Salt:
//! - Whole numbers have 128 bits, and in YAML one beyond 64 bits stays text.
//! - `bytes` are text, and dates are in UTC.
//! - Filters that give a generator in Python run at once, and can be read twice.
//! - The result of `yaml`, `json` or `safe` is ordinary text: `+` never escapes HTML.
//! - A render ends in an error after 20 million steps, or at a text of 64 MiB, a list of
//!   2 million items, or calls some 200 deep.

/// Returns a [`Problem`] with this message.
macro_rules! fail {
    ($($message:tt)*) => {
        return Err($crate::Problem::new(format!($($message)*)))
    };
}

mod args;
mod engine;
mod filters;
mod format;
mod held;
pub mod json;
mod limits;
mod methods;
mod paths;
mod render;
mod rendered;
mod syntax;
mod value;
pub mod yaml;

pub use args::Args;
pub use engine::{Engine, Host, Options, Source};
pub use held::Held;
pub use paths::{normalize, sls_variables};
pub use render::Object;
pub use rendered::Rendered;
pub use saltern_protocol::{Origin, Problem};
pub use saltern_pyregex as regex;
pub use value::{Dict, List, Value};

/// A value, or what went wrong.
pub type Result<T> = std::result::Result<T, Problem>;
