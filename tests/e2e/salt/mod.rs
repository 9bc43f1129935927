//! Salt state trees.

mod cases;
mod reference;
mod stacks;
