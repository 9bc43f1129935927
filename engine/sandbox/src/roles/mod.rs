//! The exports, each as the port that the reconciler knows.

mod generator;
mod policy;
mod state;

pub use generator::{Errand, Session};
pub use policy::{POLICY_FAILED, PolicySet};
pub use state::Module;
