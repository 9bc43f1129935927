//! Ordinary faults and awkward inputs.

mod attributes;
mod cache;
mod claims;
mod commands;
mod contents;
mod copies;
mod disks;
mod homes;
mod links;
mod obstacles;
mod process;
pub mod rig;
mod stacks;
mod store;
mod whole_machine;
mod writes;
