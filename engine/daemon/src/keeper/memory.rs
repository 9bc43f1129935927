//! What a stack's loop must still know after a restart.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::PathBuf;

use saltern_model::{Problem, Result};
use saltern_store::Home;
use serde::{Deserialize, Serialize};

use super::Keeper;
use crate::Place;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Memory {
    pub is_suspended: bool,
    /// The commit that a rollback holds it at.
    pub rollback: Option<String>,
    /// The digest of the one plan that may be applied.
    pub approved: Option<String>,
    /// The digest of the source whose acts have had their turn.
    pub source: Option<String>,
    /// The resources that failed or were skipped in the last whole apply.
    pub unfinished: BTreeSet<String>,
    /// The commits that were applied with success, the latest last.
    pub commits: Vec<String>,
}

fn file(home: &Home, stack: &str) -> PathBuf {
    Place::folder(home).join("stacks").join(format!("{stack}.json"))
}

impl Memory {
    /// One that cannot be read may have held a suspension, so the stack is suspended.
    pub fn load(home: &Home, stack: &str) -> Self {
        let path = file(home, stack);
        let read = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Self::default(),
            other => other.map_err(Problem::from),
        };
        read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)).unwrap_or_else(|problem| {
            let path = path.display();
            tracing::warn!(
                stack,
                "cannot read `{path}`, so it is suspended until `saltern resume`: {problem}"
            );
            Self { is_suspended: true, ..Self::default() }
        })
    }
}

impl Keeper {
    /// The change holds from now on. An error says that it would not outlast a restart.
    pub(super) fn remember(&self, change: impl FnOnce(&mut Memory)) -> Result<()> {
        // Its own lock is taken by the thread that keeps time, so it is not held over a write.
        let _turn = self.remembering.lock();
        let (before, after) = {
            let memory = &mut *self.memory.lock();
            let before = memory.clone();
            change(memory);
            (before, memory.clone())
        };
        if before == after {
            return Ok(());
        }
        let path = file(&self.daemon.home, &self.name);
        saltern_store::replace_file(&path, &serde_json::to_vec_pretty(&after)?)
    }

    /// For what a run notes, and can go on without.
    pub(super) fn note(&self, change: impl FnOnce(&mut Memory)) {
        if let Err(problem) = self.remember(change) {
            tracing::warn!(stack = self.name, "{problem}");
        }
    }
}
