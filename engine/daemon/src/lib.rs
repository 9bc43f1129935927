//! Keeps stacks reconciled, and turns what happens into events.

pub mod bus;
pub mod wakes;
