//! A stack's state during a run, kept in step with its store.

use std::sync::Arc;

use parking_lot::{RwLock, RwLockReadGuard};
use saltern_model::ports::Store;
use saltern_model::{Claim, Edit, Identity, Problem, Record, Result, State};

pub struct Ledger {
    state: RwLock<State>,
    pub store: Arc<dyn Store>,
}

impl Ledger {
    pub fn new(state: State, store: Arc<dyn Store>) -> Self {
        Self { state: RwLock::new(state), store }
    }

    pub fn state(&self) -> RwLockReadGuard<'_, State> {
        self.state.read_recursive()
    }

    pub fn record(&self, key: &str) -> Option<Arc<Record>> {
        self.state().records.get(key).cloned()
    }

    /// The keys of those whose changes `key` has not been notified of.
    pub fn owed_to(&self, key: &str) -> Vec<String> {
        let state = self.state();
        if state.owed.is_empty() {
            return Vec::new();
        }
        let debts = state.owed.range((key.to_owned(), String::new())..);
        debts.take_while(|(to, _)| to == key).map(|(_, from)| from.clone()).collect()
    }

    /// Takes the steps that change anything, so that a run with no change writes nothing.
    pub fn write(&self, mut edits: Vec<Edit>) -> Result<()> {
        let state = self.state();
        edits.retain(|edit| match edit {
            Edit::Put(record) => state.records.get(&record.id) != Some(record),
            Edit::Forget(key) => state.records.contains_key(key),
            Edit::Unscaffold(folder) => state.scaffolding.contains(folder),
            Edit::Outputs(outputs) => state.outputs != *outputs,
            Edit::Owe(..) | Edit::Settle(..) | Edit::Scaffold(_) => true,
        });
        drop(state);
        if !edits.is_empty() {
            let mut state = self.state.write();
            self.store.write(&edits)?;
            edits.into_iter().for_each(|edit| state.apply(edit));
        }
        Ok(())
    }

    /// Returns once the steps would survive a power cut.
    pub fn write_durably(&self, edits: Vec<Edit>) -> Result<()> {
        self.write(edits)?;
        self.store.sync()
    }
}

/// For a check that must not depend on what any stack has applied.
pub struct NoStore;

impl Store for NoStore {
    fn write(&self, _: &[Edit]) -> Result<()> {
        Err(Problem::new("a check has no store to write to"))
    }

    fn sync(&self) -> Result<()> {
        self.write(&[])
    }

    fn rivals(&self, _: &Identity) -> Result<Vec<(String, Claim)>> {
        Ok(Vec::new())
    }

    fn claim(&self, _: &[(&Identity, Claim)], _: bool) -> Result<()> {
        self.write(&[])
    }
}
