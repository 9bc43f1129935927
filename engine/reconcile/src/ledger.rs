//! A stack's state during a run, kept in step with its store.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use saltern_model::ports::Store;
use saltern_model::{Claim, Edit, Identity, Problem, Record, Result, State};

/// The keys of the records that are or were on each real thing.
type Index = HashMap<Identity, BTreeSet<String>>;

pub struct Ledger {
    state: RwLock<State>,
    /// Made when first needed, which in a run that changes nothing is seldom.
    index: Mutex<Option<Index>>,
    pub store: Arc<dyn Store>,
}

impl Ledger {
    pub fn new(state: State, store: Arc<dyn Store>) -> Self {
        Self { state: RwLock::new(state), index: Mutex::default(), store }
    }

    pub fn state(&self) -> RwLockReadGuard<'_, State> {
        self.state.read_recursive()
    }

    pub fn record(&self, key: &str) -> Option<Arc<Record>> {
        self.state().records.get(key).cloned()
    }

    pub fn records_on(&self, identity: &Identity) -> Vec<Arc<Record>> {
        let (state, mut index) = (self.state(), self.index.lock());
        let index = index.get_or_insert_with(|| {
            let mut index = Index::new();
            state.records.values().for_each(|record| enter(&mut index, record));
            index
        });
        let records =
            index.get(identity).into_iter().flatten().filter_map(|key| state.records.get(key));
        records.filter(|record| record.identity.as_ref() == Some(identity)).cloned().collect()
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
            for edit in edits {
                if let (Edit::Put(record), Some(index)) = (&edit, &mut *self.index.lock()) {
                    enter(index, record);
                }
                state.apply(edit);
            }
        }
        Ok(())
    }

    /// Returns once the steps would survive a power cut.
    pub fn write_durably(&self, edits: Vec<Edit>) -> Result<()> {
        self.write(edits)?;
        self.store.sync()
    }
}

fn enter(index: &mut Index, record: &Record) {
    if let Some(identity) = &record.identity {
        index.entry(identity.clone()).or_default().insert(record.id.clone());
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
