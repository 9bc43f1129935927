//! The machine that Saltern runs on. The manifest must ask for each of these, and a fetched source
//! gets no file and no variable.

use std::time::Duration;

use crate::bindings::to_problem;
use crate::imports::machine;
use crate::{Entry, Result};

/// With `reads-machine`: any file's bytes. A relative path starts at the stack's folder.
pub fn read(path: &str) -> Result<Option<Vec<u8>>> {
    machine::read(path).map_err(to_problem)
}

/// With `reads-machine`: any folder's entries, sorted by name.
pub fn entries(path: &str) -> Result<Option<Vec<Entry>>> {
    machine::entries(path).map_err(to_problem)
}

/// With `reads-machine`: the absolute path of the stack's folder.
pub fn folder() -> String {
    machine::folder()
}

/// With `reads-machine`: the permission bits that new files lack.
pub fn umask() -> u32 {
    machine::umask()
}

/// Those of the variables under `environment` that are set.
pub fn variables() -> Vec<(String, String)> {
    machine::variables()
}

/// With `clock`: the time since 1970.
pub fn now() -> Duration {
    Duration::from_millis(machine::now())
}

/// With `clock`: at most 64 KiB of bytes that nobody can foresee.
pub fn random(count: u32) -> Vec<u8> {
    machine::random(count)
}

/// The bytes in use on a path's file system, and those that are free for any user. Needs the
/// capability `disk-space`.
pub fn space(path: &str) -> Result<(u64, u64)> {
    machine::space(path).map_err(to_problem)
}
