//! YAML 1.1 as Salt reads it, and as PyYAML writes it.

mod read;
mod scalar;
mod write;
mod write_text;

pub use read::load;
pub(crate) use read::load_as;
pub use scalar::plain_scalar;
pub(crate) use scalar::spelling;
pub use write::{Style, dump};
pub(crate) use write_text::{double_quoted, single_quoted};
