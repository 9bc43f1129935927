//! What a generator may ask of the host beyond its files.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The request of `calls.expand`, whose answer is an [`Expansion`](crate::generator::Expansion).
/// The other generator runs under its own grant, with no cluster, as for `saltern render`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delegation {
    /// Its plugin's name.
    pub generator: String,
    /// Its folder, from the caller's. The origins of its answer start at the caller's too.
    pub path: String,
    /// An object: its parameters.
    pub params: Value,
    /// The namespace that it is told. The caller's own is not handed on.
    pub namespace: Option<String>,
}

/// The request of `calls.fetch`. The answer is a path that `source` and `calls.expand` then take.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", rename_all_fields = "kebab-case")]
pub enum Download {
    /// One file, over HTTP or HTTPS.
    File {
        /// Its URL.
        url: String,
        /// Its SHA-256 in hex, which is checked, and with which a cached copy needs no request.
        #[serde(default)]
        sha256: Option<String>,
    },
    /// One layer of an artifact in an OCI registry, as a file.
    Layer {
        /// `REGISTRY/REPOSITORY:TAG`, or the same with `@sha256:…`.
        reference: String,
        /// The layer's media type.
        media_type: String,
    },
    /// The tags of `REGISTRY/REPOSITORY`, as a file that holds a JSON list.
    Tags(String),
    /// The top folder of a git commit.
    Git {
        /// The repository's URL.
        url: String,
        /// A branch, a tag or a commit. Default: the repository's `HEAD`.
        #[serde(default)]
        revision: Option<String>,
    },
}
