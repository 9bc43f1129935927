//! Salt state trees.

mod cases;
mod docker;
mod kubernetes;
mod reference;
mod stacks;
