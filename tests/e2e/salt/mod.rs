//! Salt state trees.

mod cases;
mod postgres;
mod reference;
mod stacks;
