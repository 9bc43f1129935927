//! Salt state trees.

mod cases;
mod machine;
mod reference;
mod stacks;
