//! Python's `dict`.

use std::cell::{Cell, LazyCell, Ref, RefCell};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use foldhash::fast::FixedState;
use indexmap::{Equivalent, IndexMap};

use crate::{Result, Value, limits};

/// A mapping that keeps the order of its keys, and that all its clones share.
#[derive(Clone, Default)]
pub struct Dict(Rc<Table>);

#[derive(Default)]
struct Table {
    slots: RefCell<IndexMap<Value, Slot, FixedState>>,
    is_ordered_dict: Cell<bool>,
}

#[derive(Clone)]
struct Slot {
    content: Content,
    /// 0 unless it was read from YAML.
    line: u32,
}

type Computation = Box<dyn Fn() -> Value>;

#[derive(Clone)]
enum Content {
    Ready(Value),
    Deferred(Rc<LazyCell<Value, Computation>>),
}

impl Content {
    fn value(&self) -> Value {
        match self {
            Self::Ready(value) => value.clone(),
            Self::Deferred(lazy) => Value::clone(lazy),
        }
    }
}

impl Drop for Table {
    fn drop(&mut self) {
        limits::drop_flatly(self.slots.take().into_values().filter_map(|it| match it.content {
            Content::Ready(value) => Some(value),
            Content::Deferred(_) => None,
        }));
    }
}

/// Finds a text key without making a [`Value`] of it.
struct Name<'a>(&'a str);

impl Hash for Name<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl Equivalent<Value> for Name<'_> {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self.0)
    }
}

impl Dict {
    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// An empty one with room for so many keys.
    pub fn with_capacity(keys: usize) -> Self {
        let slots = IndexMap::with_capacity_and_hasher(keys, FixedState::default());
        Self(Rc::new(Table { slots: slots.into(), is_ordered_dict: Cell::new(false) }))
    }

    /// How many keys it has.
    pub fn len(&self) -> usize {
        self.0.slots.borrow().len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn slot(&self, key: &(impl Hash + Equivalent<Value>)) -> Option<Ref<'_, Slot>> {
        Ref::filter_map(self.0.slots.borrow(), |slots| slots.get(key)).ok()
    }

    /// The value of a text key.
    pub fn get(&self, key: &str) -> Option<Value> {
        Some(self.slot(&Name(key))?.content.value())
    }

    /// The value of any key.
    pub fn get_key(&self, key: &Value) -> Option<Value> {
        Some(self.slot(key)?.content.value())
    }

    /// Whether it has this text key.
    pub fn contains(&self, key: &str) -> bool {
        self.slot(&Name(key)).is_some()
    }

    /// Whether it has this key.
    pub fn contains_key(&self, key: &Value) -> bool {
        self.slot(key).is_some()
    }

    /// The line of a text key, in the YAML that it was read from.
    pub fn line_of(&self, key: &str) -> Option<u32> {
        Some(self.slot(&Name(key))?.line).filter(|line| *line != 0)
    }

    /// The line of any key, in the YAML that it was read from.
    pub fn line_of_key(&self, key: &Value) -> Option<u32> {
        Some(self.slot(key)?.line).filter(|line| *line != 0)
    }

    /// Sets a key. One that is already there keeps its place.
    pub fn insert(&self, key: impl Into<Value>, value: impl Into<Value>) {
        self.insert_at_line(key.into(), value.into(), 0);
    }

    /// Sets a key, and what [`Self::line_of`] says of it.
    pub fn insert_at_line(&self, key: Value, value: Value, line: u32) {
        self.0.slots.borrow_mut().insert(key, Slot { content: Content::Ready(value), line });
    }

    /// Sets a key whose value is computed when it is first read, here or in a copy. The
    /// computation must not change the mapping.
    pub fn defer(&self, key: &str, compute: impl Fn() -> Value + 'static) {
        let content = Content::Deferred(Rc::new(LazyCell::new(Box::new(compute))));
        self.0.slots.borrow_mut().insert(key.into(), Slot { content, line: 0 });
    }

    /// Takes a text key out.
    pub fn remove(&self, key: &str) -> Option<Value> {
        let slot = self.0.slots.borrow_mut().shift_remove(&Name(key))?;
        Some(slot.content.value())
    }

    /// Takes any key out.
    pub fn remove_key(&self, key: &Value) -> Option<Value> {
        let slot = self.0.slots.borrow_mut().shift_remove(key)?;
        Some(slot.content.value())
    }

    /// Takes every key out.
    pub fn clear(&self) {
        self.0.slots.take();
    }

    /// The keys as they are now.
    pub fn keys(&self) -> Vec<Value> {
        self.0.slots.borrow().keys().cloned().collect()
    }

    /// The values as they are now.
    pub fn values(&self) -> Vec<Value> {
        self.0.slots.borrow().values().map(|slot| slot.content.value()).collect()
    }

    /// The keys and values as they are now.
    pub fn entries(&self) -> Vec<(Value, Value)> {
        self.0
            .slots
            .borrow()
            .iter()
            .map(|(key, slot)| (key.clone(), slot.content.value()))
            .collect()
    }

    /// Sets each key that `other` has.
    pub fn update(&self, other: &Self) {
        if !Rc::ptr_eq(&self.0, &other.0) {
            let added = other.0.slots.borrow();
            let added = added.iter().map(|(key, slot)| (key.clone(), slot.clone()));
            self.0.slots.borrow_mut().extend(added);
        }
    }

    /// Another mapping with the same values.
    #[must_use]
    pub fn copy(&self) -> Self {
        let Table { slots, is_ordered_dict } = &*self.0;
        Self(Rc::new(Table { slots: slots.clone(), is_ordered_dict: is_ordered_dict.clone() }))
    }

    pub(crate) fn deep_copy(&self) -> Result<Self> {
        let copy = self.copy();
        for slot in copy.0.slots.borrow_mut().values_mut() {
            if let Content::Ready(value) = &mut slot.content {
                *value = value.deep_copy()?;
            }
        }
        Ok(copy)
    }

    /// Makes it Python's `OrderedDict`, whose keys are never sorted when it is written as YAML.
    pub fn make_ordered(&self) {
        self.0.is_ordered_dict.set(true);
    }

    pub(crate) fn is_ordered(&self) -> bool {
        self.0.is_ordered_dict.get()
    }

    pub(crate) fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }
}

impl<K: Into<Value>, V: Into<Value>> FromIterator<(K, V)> for Dict {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let entries = entries.into_iter();
        let dict = Self::with_capacity(entries.size_hint().0);
        entries.for_each(|(key, value)| dict.insert(key, value));
        dict
    }
}

impl std::fmt::Debug for Dict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Value::Dict(self.clone()).fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_can_be_updated_with_itself() {
        let dict = Dict::from_iter([("a", 1), ("b", 2)]);
        dict.update(&dict.clone());
        assert_eq!(format!("{dict:?}"), "{'a': 1, 'b': 2}");
    }
}
