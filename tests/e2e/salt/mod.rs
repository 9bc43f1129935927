//! Salt state trees.

mod cases;
mod docker;
mod kubernetes;
mod machine;
mod postgres;
mod reference;
mod stacks;
