//! What a filter is asked.

use serde::{Deserialize, Serialize};

/// The request of `rewrite`, beside the file's bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct FilterRequest {
    /// The file's path from the top of the source, with no link in it.
    pub path: String,
    /// The value of its git attribute `filter`, if that has one.
    pub attribute: Option<String>,
}
