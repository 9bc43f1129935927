//! The exports, each as the port that the reconciler knows.

mod beacon;
mod functions;
mod generator;
mod policy;
mod state;

pub use beacon::Lookout;
pub use functions::{Functions, Latitude, Nobody};
pub use generator::{Errand, Session, check_connection};
pub use policy::{POLICY_FAILED, PolicySet};
pub use state::Module;
