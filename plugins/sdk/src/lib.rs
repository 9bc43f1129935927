//! Write a Saltern plugin as a short typed `impl`.
//!
//! | role | implement | export with |
//! |---|---|---|
//! | state module | [`State`], or [`Module`] to write the plan yourself | [`export_plugin!`] |
//! | generator | [`Generator`] | [`export_generator!`] |
//! | functions | [`Function`] | [`export_functions!`] |
//! | beacon | [`Beacon`] | [`export_beacons!`] |
//! | filter | [`Filter`] | [`export_filter!`] |
//! | policy | [`Policy`] | [`export_policy!`] |
//!
//! ```
//! use saltern_sdk::prelude::*;
//!
//! /// A file that holds one piece of text.
//! #[derive(Spec)]
//! #[spec(kind = "note.present")]
//! struct Note {
//!     /// Where the note lives.
//!     #[spec(grant = "file", replace)]
//!     path: Path,
//!     /// What it says.
//!     text: String,
//! }
//!
//! impl State for Note {
//!     fn read(&self, host: &Reader) -> Result<Option<Self>> {
//!         let text = host.read_text(&self.path)?;
//!         Ok(text.map(|text| Note { path: self.path.clone(), text }))
//!     }
//!     fn apply(&self, host: &Writer) -> Result<()> {
//!         host.write(&self.path, &self.text)
//!     }
//!     fn delete(&self, host: &Writer) -> Result<()> {
//!         host.remove(&self.path)
//!     }
//! }
//!
//! export_plugin!(Note);
//!
//! # fn main() -> Result<()> {
//! let mut host = saltern_sdk::fake::FakeHost::default();
//! host.apply(&Note { path: "todo".into(), text: "milk".into() })?;
//! assert_eq!(host.text("todo"), Some("milk"));
//! # Ok(()) }
//! ```

#![warn(missing_docs)]
#![deny(unsafe_code)]

mod beacon;
#[doc(hidden)]
pub mod bindings;
#[doc(hidden)]
pub mod export;
#[cfg(not(target_arch = "wasm32"))]
pub mod fake;
mod field;
mod filter;
mod function;
mod generator;
mod host;
mod http;
pub mod machine;
mod policy;
mod rope;
mod state;

#[cfg(target_arch = "wasm32")]
use bindings::saltern::plugin as imports;
#[cfg(not(target_arch = "wasm32"))]
use fake::imports;

pub use beacon::Beacon;
pub use bindings::saltern::plugin::exec::{Launched, Outcome, Piped, ShellOptions};
pub use bindings::saltern::plugin::fs::{Attributes, Metadata, NodeType};
pub use bindings::saltern::plugin::http::{Request, Response};
pub use bindings::saltern::plugin::log::Level;
pub use bindings::saltern::plugin::source::Entry;
pub use field::{Field, Kind, OneOrMany, Path, Settings, Signature};
pub use filter::{Filter, Stored};
pub use function::{Function, call, functions};
pub use generator::{Generator, Source};
pub use host::{Reader, Writer};
pub use policy::{Findings, Policy};
pub use rope::Rope;
pub use saltern_protocol::functions::{FunctionCall, Returned};
pub use saltern_protocol::{self as protocol, Problem};
/// Derives a spec's JSON form, its schema and its grant.
///
/// On a struct: `kind = "…"`, and optionally `ownership = "…"`, `category = "…"`, `survey`,
/// `observe`, `conclude`, `secret_outputs` and `traceless`. For a function's arguments:
/// `function = "…"`, once for each name, and optionally `writes`. A struct with neither, or a plain
/// enum, can be the type of a field.
///
/// On a field: `grant = "…"`, `parents`, `force`, `target = "…"`, `backup = "…"`, `tree = "…"`,
/// `links`, `download = "…"`, `replace`, `sensitive`, `default` and `rename = "…"`. `docs/plugins.md` explains each.
pub use saltern_sdk_macros::Spec;
pub use serde_json::{self, Value, json};
pub use state::{Module, State};

/// What every fallible function here returns.
pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Logs a line for the operator, who sees `Debug` and `Info` only with `SALTERN_LOG`.
pub fn log(level: Level, message: impl AsRef<str>) {
    imports::log::write(level, message.as_ref());
}

/// What most plugins use.
pub mod prelude {
    pub use saltern_protocol::beacon::{Event, Moment, Step};
    pub use saltern_protocol::generator::Expansion;
    pub use saltern_protocol::policy::Candidate;
    pub use saltern_protocol::state::Description;
    pub use saltern_protocol::{Condition, Origin, Resource};

    pub use crate::{
        Beacon, Filter, Findings, Function, Generator, Path, Policy, Problem, Reader, Request,
        Response, Result, Returned, Source, Spec, State, Stored, Value, Writer, export_beacons,
        export_filter, export_functions, export_generator, export_plugin, export_policy, json,
    };
}

#[doc(hidden)]
pub mod derive_support {
    pub use crate::field::{Field, Kind, Signature, members, put, take, unexpected};
    pub use crate::protocol::Object;
    pub use crate::{Rope, Value};
}

#[cfg(all(feature = "allocator", target_arch = "wasm32"))]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
