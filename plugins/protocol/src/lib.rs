//! The JSON that crosses Saltern's plugin interface, shared by the host and the SDK.
//!
//! Requests may gain fields, so guests ignore those that they do not know. The host refuses an
//! answer with a field that it does not know, because ignoring one could change its meaning. Some
//! types travel both ways, so that refusal is the feature `strict`, which only the host turns on.
//!
//! Structs gain fields and enums gain variants: make a struct with its constructor or with
//! `..Default::default()`, and give a `match` a last arm of `_`.

#![warn(missing_docs)]
#![forbid(unsafe_code)]

pub mod access;
pub mod agenda;
pub mod beacon;
pub mod calls;
pub mod connection;
pub mod filter;
pub mod functions;
pub mod generator;
mod handling;
pub mod invocation;
pub mod launch;
pub mod manifest;
pub mod names;
pub mod pointer;
pub mod policy;
mod problem;
mod resource;
pub mod secrets;
pub mod state;
pub mod text;
pub mod upkeep;
pub mod wake;

pub use handling::{Act, CALL_KIND, Handling, Heirloom, JOIN_KIND};
pub use problem::{Origin, Problem, did_you_mean};
pub use resource::{
    Condition, Edge, IN_CLUSTER, Lifecycle, OnRemoval, Resource, STACK_KIND, is_manifest,
};

/// A JSON object that keeps its order.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
