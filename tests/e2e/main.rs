//! Tests through the real binary, linked as one program.
//!
//! Those in a module named `as_root` need root, and fail without it; `scripts/test` sees to that.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking"
)]

mod faults;
mod plugins;
mod quickstart;
mod support;
