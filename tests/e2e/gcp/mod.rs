//! Crossplane's manifests, against the double of Google Cloud.

mod checks;
mod credentials;
mod deploy;
mod faults;
pub mod lab;
mod links;
mod mistakes;
mod ownership;
mod storage;
mod terraform;
mod tour;
mod updates;
