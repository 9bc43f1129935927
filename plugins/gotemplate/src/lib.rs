//! Go's `text/template` as Helm sets it up: with Sprig, Helm's own functions, and a missing key
//! that is nil. Maps are shared and mutable, and text is bytes.
//!
//! ```
//! use saltern_gotemplate::{Engine, Map, World};
//!
//! let mut engine = Engine::new(World::default());
//! engine.add("hello", b"{{ .name | upper | quote }}".into())?;
//! let data = Map::from_iter([("name", "web")]);
//! assert_eq!(engine.render("hello", &data.into())?.text, b"\"WEB\"");
//! # Ok::<(), saltern_gotemplate::Error>(())
//! ```

mod engine;
mod error;
mod evaluate;
pub mod formats;
mod functions;
mod limits;
mod parse;
pub mod path;
mod printf;
mod random;
pub mod regex;
mod scan;
pub mod semver;
mod syntax;
mod time;
mod value;

pub use engine::{Engine, Lookup, Output, World};
pub use error::{Error, Place, Result};
pub use functions::{base64_decode, base64_encode, sha256_hex};
pub use value::{Integer, List, Map, Method, Object, Text, Type, Value};
