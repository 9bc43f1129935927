//! What Saltern applied, encrypted, under `SALTERN_HOME`.
//!
//! [`Home`] lists the stacks, and [`Home::open`] locks one. `docs/state.md` has the layout on disk.

mod ahead;
mod claims;
mod database;
mod export;
pub mod files;
mod history;
mod home;
mod key;
mod lock;
mod rotation;
mod stack;

pub use export::Export;
pub use files::replace_file;
pub use history::{Run, RunHeader};
pub use home::{Declared, Home, Source, StackInfo};
pub use key::fresh_secret;
pub use lock::Waiting;
pub use rotation::Rotated;
pub use stack::Stack;

/// The version of everything that this crate writes.
const FORMAT: u32 = 1;

/// Refuses what a later release wrote, before any other field of it is trusted.
fn check_format(json: &[u8], what: &str) -> saltern_model::Result<()> {
    #[derive(serde::Deserialize)]
    struct Versioned {
        format: u32,
    }
    match serde_json::from_slice(json) {
        Ok(Versioned { format }) if format > FORMAT => Err(saltern_model::Problem::new(format!(
            "{what} has format {format}, and this Saltern knows only {FORMAT}"
        ))
        .hint("upgrade Saltern; nothing was changed")),
        _ => Ok(()),
    }
}
