//! Whether a stack's things do their work, as far as their modules can tell.

use std::collections::BTreeMap;

use saltern_model::protocol::state::{Observation, Readiness};
use saltern_reconcile::Run;
use serde::{Deserialize, Serialize};

use super::Keeper;

/// The best first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// It is ready, or has nothing to be ready for.
    Healthy,
    /// It is not ready yet.
    Progressing,
    /// It has not been looked at, or cannot be.
    #[default]
    Unknown,
    /// It will not become ready as it is.
    Degraded,
}

/// By their ids, the resources that are not healthy, each with the reason.
pub type Ailments = BTreeMap<String, (Health, String)>;

impl Keeper {
    /// Looks at the `wanted` resources, and keeps what it knew of the others.
    pub(super) fn examine(&self, run: &Run, wanted: &dyn Fn(&str) -> bool) {
        let mut ailments = self.ailments.lock().clone();
        run.with_state(|state| ailments.retain(|id, _| state.records.contains_key(id)));
        for (id, seen) in run.observe(wanted) {
            let found = match seen {
                Ok(Observation { readiness: Readiness::Ready, .. }) => {
                    ailments.remove(&id);
                    continue;
                }
                Ok(Observation { readiness: Readiness::Waiting, reason, .. }) => {
                    (Health::Progressing, reason)
                }
                Ok(Observation { reason, .. }) => (Health::Degraded, reason),
                Err(problem) => (Health::Unknown, problem.message),
            };
            ailments.insert(id, found);
        }
        self.status.lock().health =
            ailments.values().map(|it| it.0).max().unwrap_or(Health::Healthy);
        *self.ailments.lock() = ailments;
    }
}
