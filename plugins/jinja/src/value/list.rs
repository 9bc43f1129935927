//! Python's `list`.

use std::cell::{Ref, RefCell, RefMut};
use std::rc::Rc;

use crate::{Value, limits};

/// A list that all its clones share.
#[derive(Clone, Default)]
pub struct List(Rc<Items>);

#[derive(Default)]
struct Items(RefCell<Vec<Value>>);

impl Drop for Items {
    fn drop(&mut self) {
        limits::drop_flatly(self.0.take().into_iter());
    }
}

impl List {
    /// An empty one.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many items it has.
    pub fn len(&self) -> usize {
        self.borrow().len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// One item.
    pub fn get(&self, index: usize) -> Option<Value> {
        self.borrow().get(index).cloned()
    }

    /// Adds an item at the end.
    pub fn push(&self, item: impl Into<Value>) {
        let item = item.into();
        self.borrow_mut().push(item);
    }

    /// The items as they are now.
    pub fn to_vec(&self) -> Vec<Value> {
        self.borrow().clone()
    }

    /// The items. The list must not change while they are held.
    pub fn borrow(&self) -> Ref<'_, Vec<Value>> {
        self.0.0.borrow()
    }

    /// The items, to change. Nothing else may read the list while they are held.
    pub fn borrow_mut(&self) -> RefMut<'_, Vec<Value>> {
        self.0.0.borrow_mut()
    }

    pub(crate) fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }
}

impl From<Vec<Value>> for List {
    fn from(items: Vec<Value>) -> Self {
        Self(Rc::new(Items(RefCell::new(items))))
    }
}

impl<T: Into<Value>> FromIterator<T> for List {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}

impl std::fmt::Debug for List {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Value::List(self.clone()).fmt(f)
    }
}
