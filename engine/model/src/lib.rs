//! What every part of the engine agrees on: records, reports, the graph, and the traits that the
//! command line wires together. Nothing here does I/O.
//!
//! Start with [`ports`], which is all that the reconciler knows of the world.

mod binding;
mod compact;
pub mod cue;
pub mod graph;
mod identity;
mod limits;
pub mod ports;
mod quotes;
mod record;
mod redact;
pub mod report;
mod spec;
mod watch;

use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

pub use binding::Binding;
pub use compact::{Packed, compact, compact_object};
pub use identity::{Claim, Identity};
pub use limits::{Limits, Seconds, Size};
pub use record::{Edit, Intent, IntentKind, PluginRef, Record, Seed, State};
pub use redact::{Redactor, masked_spec};
pub use saltern_protocol::secrets::MASK;
pub use saltern_protocol::{self as protocol, Origin, Problem};
pub use spec::Spec;
pub use watch::Watch;

/// What fallible functions of the engine return.
pub type Result<T, E = Problem> = std::result::Result<T, E>;

/// Says what was being done when an error came.
pub trait Context<T> {
    /// Puts `doing` before the error's own words.
    fn context(self, doing: impl FnOnce() -> String) -> Result<T>;
}

impl<T, E: Into<Problem>> Context<T> for Result<T, E> {
    fn context(self, doing: impl FnOnce() -> String) -> Result<T> {
        self.map_err(|error| because(&doing(), error))
    }
}

/// What failed, followed by the error's own words.
pub fn because(failure: &str, error: impl Into<Problem>) -> Problem {
    let problem: Problem = error.into();
    let cause = match problem.message.rsplit_once(" (os error ") {
        Some((words, number)) if number.len() <= 4 => words,
        _ => &problem.message,
    };
    Problem { message: format!("{failure}: {cause}"), ..problem }
}

/// Bytes in lower-case hex.
pub fn hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.map(|nibble| char::from(b"0123456789abcdef"[usize::from(nibble)])).collect()
}

/// The SHA-256 of `bytes`, in hex.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex(ring::digest::digest(&ring::digest::SHA256, bytes.as_ref()).as_ref())
}

/// The text in a file of credentials, however it was saved. It never fails, as a comment in another
/// encoding is no reason to withhold a login, and no error may quote the file.
pub fn credential_text(bytes: &[u8]) -> String {
    let lossy = |_| String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').into();
    protocol::text::decode_text("", bytes.into()).unwrap_or_else(lossy)
}

/// A path as a string that [`to_path`] turns back without loss.
pub fn from_path(path: impl AsRef<Path>) -> String {
    protocol::names::from_bytes(path.as_ref().as_os_str().as_bytes())
}

/// The path that a string from [`from_path`] stands for.
pub fn to_path(text: &str) -> PathBuf {
    std::ffi::OsString::from_vec(protocol::names::to_bytes(text)).into()
}

/// Where sources from URLs, and downloads, are said to be. It is on no disk.
pub const FETCHED: &str = "/@fetched";

/// Whether an absolute path is in something that was fetched.
pub fn is_fetched(path: &Path) -> bool {
    path.starts_with(FETCHED)
}

/// `count` with its noun: "1 resource", "2 resources".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
