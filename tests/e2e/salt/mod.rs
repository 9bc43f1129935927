//! Salt state trees.

mod cases;
mod docker;
mod reference;
mod stacks;
