//! Ordinary faults and awkward inputs.

mod attributes;
mod cache;
mod claims;
mod commands;
mod copies;
mod contents;
mod disks;
mod homes;
mod links;
mod obstacles;
mod process;
mod rig;
mod stacks;
mod store;
mod writes;
mod whole_machine;
