//! Salt state trees.

mod cases;
mod docker;
mod kubernetes;
mod postgres;
mod reference;
mod stacks;
