//! Answers that are worked out once in a run.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

pub struct Memo<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// Those who ask for the same key meanwhile wait, and no others do.
    pub fn get(&self, key: K, find: impl FnOnce() -> V) -> V {
        let slot = self.0.lock().entry(key).or_default().clone();
        slot.get_or_init(find).clone()
    }
}
