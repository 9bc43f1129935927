//! Drives the double through its binary, mostly as a wrong client would.

// Clippy allows these in tests, but does not count their helpers as tests.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod acting_alone;
mod answers;
mod changes;
mod faults;
mod fixtures;
mod harness;
mod operations;
mod process;
mod refusals;
mod tokens;
