//! A stack's state during a run, kept in step with its store.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use saltern_model::ports::Store;
use saltern_model::{Claim, Edit, Identity, Problem, Record, Result, State};

/// The keys of the records that are or were on each real thing, and that provide each key.
#[derive(Default)]
struct Index {
    things: HashMap<Identity, BTreeSet<String>>,
    providers: HashMap<String, BTreeSet<String>>,
}

pub struct Ledger {
    state: RwLock<State>,
    /// Made when first needed, which in a run that changes nothing is seldom.
    index: Mutex<Option<Index>>,
    /// Readers would like to see the state, as the run is waiting for a target.
    has_news: AtomicBool,
    is_changed: AtomicBool,
    /// Some record has, or has had, a sensitive part in its spec.
    has_secrets: AtomicBool,
    /// Steps that the state has taken, and that the store hears of with the next write.
    staged: Mutex<Vec<Edit>>,
    /// The key that each record had before this run gave it another.
    pub moved: Mutex<HashMap<String, String>>,
    /// What the operator should know of the staged steps.
    pub remarks: Mutex<Vec<Problem>>,
    pub store: Arc<dyn Store>,
}

impl Ledger {
    pub fn new(state: State, store: Arc<dyn Store>) -> Self {
        let (index, has_news, is_changed, staged, moved, remarks) = Default::default();
        Self {
            has_secrets: state.records.values().any(|it| !it.sensitive.is_empty()).into(),
            state: RwLock::new(state),
            index,
            has_news,
            is_changed,
            staged,
            moved,
            remarks,
            store,
        }
    }

    pub fn state(&self) -> RwLockReadGuard<'_, State> {
        self.state.read_recursive()
    }

    pub fn record(&self, key: &str) -> Option<Arc<Record>> {
        self.state().records.get(key).cloned()
    }

    pub fn records_on(&self, identity: &Identity) -> Vec<Arc<Record>> {
        self.find(|index| index.things.get(identity), |it| it.identity.as_ref() == Some(identity))
    }

    /// Whether a record other than `key` has put a secret in a thing.
    pub fn has_others_secret(&self, identity: &Identity, key: &str) -> bool {
        let has_one = |it: &Arc<Record>| !it.sensitive.is_empty() && it.id != key;
        self.has_secrets.load(Ordering::Acquire) && self.records_on(identity).iter().any(has_one)
    }

    pub fn providers_of(&self, key: &str) -> Vec<Arc<Record>> {
        self.find(|index| index.providers.get(key), |it| it.provides.iter().any(|it| it == key))
    }

    fn find(
        &self,
        keys: impl FnOnce(&Index) -> Option<&BTreeSet<String>>,
        still_fits: impl Fn(&Record) -> bool,
    ) -> Vec<Arc<Record>> {
        let (state, mut index) = (self.state(), self.index.lock());
        let index = index.get_or_insert_with(|| {
            let mut index = Index::default();
            state.records.values().for_each(|record| enter(&mut index, record));
            index
        });
        let records = keys(index).into_iter().flatten().filter_map(|key| state.records.get(key));
        records.filter(|record| still_fits(record)).cloned().collect()
    }

    /// Has the next [`tick`](Self::tick) show readers what has changed.
    pub fn show_progress(&self) {
        self.has_news.store(true, Ordering::Relaxed);
    }

    /// Makes what has ended durable. An error shows again at the next intent.
    pub fn tick(&self, may_show: bool) {
        let _ = self.store.sync();
        let take = |flag: &AtomicBool| flag.swap(false, Ordering::Relaxed);
        if may_show && take(&self.has_news) && take(&self.is_changed) {
            let state = self.state().clone();
            self.store.show_progress(&state);
        }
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
            Edit::Seed(seed) => state.seed.as_ref() != Some(seed),
            Edit::Owe(..) | Edit::Settle(..) | Edit::Scaffold(_) | Edit::Heirs(_) => true,
        });
        drop(state);
        if !edits.is_empty() {
            let mut state = self.state.write();
            self.write_staged()?;
            self.store.write(&edits)?;
            self.take(&mut state, edits);
        }
        Ok(())
    }

    /// Takes steps that only an apply stores.
    pub fn stage(&self, edits: Vec<Edit>) {
        let mut state = self.state.write();
        self.staged.lock().extend(edits.iter().cloned());
        self.take(&mut state, edits);
    }

    pub fn write_staged(&self) -> Result<()> {
        let mut staged = self.staged.lock();
        if !staged.is_empty() {
            self.store.write(&staged)?;
            staged.clear();
        }
        Ok(())
    }

    fn take(&self, state: &mut State, edits: Vec<Edit>) {
        self.is_changed.store(true, Ordering::Relaxed);
        for edit in edits {
            if let Edit::Put(record) = &edit {
                self.has_secrets.fetch_or(!record.sensitive.is_empty(), Ordering::Release);
                self.index.lock().iter_mut().for_each(|index| enter(index, record));
            }
            state.apply(edit);
        }
    }

    /// Returns once the steps would survive a power cut.
    pub fn write_durably(&self, edits: Vec<Edit>) -> Result<()> {
        self.write(edits)?;
        self.store.sync()
    }
}

fn enter(index: &mut Index, record: &Record) {
    if let Some(identity) = &record.identity {
        index.things.entry(identity.clone()).or_default().insert(record.id.clone());
    }
    for key in &record.provides {
        index.providers.entry(key.clone()).or_default().insert(record.id.clone());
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
