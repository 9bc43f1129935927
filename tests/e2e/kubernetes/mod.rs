//! Objects in a real cluster, read back with kubectl.

mod harness;
