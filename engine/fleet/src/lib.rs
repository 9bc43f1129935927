//! A master and its minions, over NATS. `docs/security.md` has the threat model.
//!
//! | module | job |
//! |---|---|
//! | `keys` | a machine's key, and the sealed and signed channel between two |
//! | `wire`, `parcels` | the subjects and messages, and how a large one is cut up |
//! | `door` | where a minion presents its key, and learns its way to the broker |
//! | `blobs` | files by their digests |
//! | `master`, `minion` | the two ends |

mod blobs;
mod door;
mod keys;
pub mod master;
pub mod minion;
mod parcels;
#[cfg(test)]
mod tests;
mod wire;

use std::time::Duration;

use saltern_model::{Problem, Result};
use tokio::runtime::{Builder, Runtime};

pub use self::keys::{Public, Secret};
pub use self::wire::fresh_jid;

/// Room for a guest's own stack, and the host calls below it.
const THREAD_STACK: usize = 8 << 20;

/// What a master or a minion runs on.
pub fn runtime(threads: usize) -> Result<Runtime> {
    // async-nats takes the process's provider.
    let _ = provider().install_default();
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(threads).thread_name("fleet").thread_stack_size(THREAD_STACK);
    Ok(builder.enable_all().build()?)
}

#[allow(deprecated, reason = "the other provider would add a second C library")]
fn provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// Does what may block on another thread.
async fn apart<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|_| Problem::new("Saltern itself failed, which is a bug"))?
}

/// Doubles with each failure, and differs from machine to machine so that they do not come at once.
fn back_off(first: Duration, failures: u32, longest: Duration) -> Duration {
    first.saturating_mul(1 << failures.min(16)).min(longest).mul_f64(0.5 + fastrand::f64() / 2.0)
}

/// What is not working, by what it is about. Each is logged once.
#[derive(Default)]
struct Troubles(parking_lot::Mutex<std::collections::BTreeMap<String, String>>);

impl Troubles {
    /// Says whether it is news.
    fn set(&self, subject: &str, text: String) -> bool {
        let is_news = self.0.lock().insert(subject.into(), text.clone()).as_ref() != Some(&text);
        if is_news {
            tracing::warn!("{text}");
        }
        is_news
    }

    fn clear(&self, subject: &str) {
        self.0.lock().remove(subject);
    }

    fn all(&self) -> Vec<String> {
        self.0.lock().values().cloned().collect()
    }
}

/// With its hint.
pub fn in_words(problem: &Problem) -> String {
    match &problem.hint {
        Some(hint) => format!("{problem} ({hint})"),
        None => problem.to_string(),
    }
}
