//! Reaches endpoints, and signs in to clusters and clouds. No credential leaves this crate.
//!
//! | module | job |
//! |---|---|
//! | `address` | where an endpoint is, and what lies inside it |
//! | `exchange`, `transport` | one request with its retries, and one try of it |
//! | `stream` | a request whose answer goes on |
//! | `download`, `screen` | a request to any URL, and the addresses that it may not go to |
//! | `connect` | from a selector to a [`Channel`], through the operator's settings and the offers |
//! | `kubeconfig`, `cluster`, `google` | the two providers |
//! | `exec`, `key_file` | a kubeconfig's credential program, and where a key for Google is found |

mod address;
mod cluster;
mod cluster_client;
mod connect;
mod download;
mod exchange;
mod exec;
mod google;
mod key_file;
mod kubeconfig;
mod screen;
mod stream;
mod transport;

use std::path::PathBuf;
use std::time::Duration;

pub use address::Address;
pub use connect::Channel;
pub use download::Downloader;
pub use exchange::{Exchange, Network, Reply};
pub use screen::screen_host;
pub use stream::Feed;

/// What the operator's flags, config and environment say of clusters and clouds.
#[derive(Clone, Debug, Default)]
pub struct Operator {
    /// The kubeconfig files, of which the first to set a value wins. Missing ones are skipped.
    pub kubeconfigs: Vec<PathBuf>,
    /// In place of the kubeconfig's current context.
    pub context: Option<String>,
    /// That context was named for this very stack, so it outranks what the stack's files suggest.
    pub insists_on_context: bool,
    /// In place of the context's namespace.
    pub namespace: Option<String>,
    /// This is a pod, whose service account serves if no kubeconfig does.
    pub in_cluster: bool,
    /// One root in place of all Google's.
    pub google_endpoint: Option<String>,
    /// The key file for an account that names none.
    pub google_key_file: Option<PathBuf>,
    /// Without that file, Google's metadata server may be asked.
    pub metadata_server: bool,
    /// An account from a fetched source may use this machine's own keys, not only a Secret.
    pub allow_local_keys: bool,
}

/// How long a credential that lasts for `life` is used: it must not end on its way to the server.
fn renewal(life: Duration) -> Duration {
    life.saturating_sub(Duration::from_secs(60)).max(life / 2)
}
