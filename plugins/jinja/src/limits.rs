//! What keeps a template from running without end, or past the end of the stack.
//!
//! The outermost operation, most often a render, has one allowance that all work inside it draws
//! on. Once that is broken every later check fails too, so code that cannot return an error (such
//! as `==`) only has to stop.

use std::cell::{Cell, RefCell};

use crate::{Problem, Result, Value};

const MAX_STEPS: usize = 20_000_000;
const MAX_LEVELS: usize = 1000;
/// A guest has 1 MiB in all. Unoptimized native code has larger frames, and 2 MiB.
const MAX_STACK: usize = if cfg!(target_family = "wasm") { 600 << 10 } else { 1500 << 10 };
const MAX_TEXT: usize = 64 << 20;
const MAX_ITEMS: usize = 2_000_000;
const BYTES_PER_STEP: usize = 64;
const ITEMS_PER_STEP: usize = 4;
const MAX_NESTED_DROPS: usize = 32;

const TOO_LONG: &str = "the template takes more than 20 million steps";
const TOO_DEEP: &str = "calls, templates or values nest too deeply: is there an endless recursion?";

thread_local! {
    static LEVELS: Cell<usize> = const { Cell::new(0) };
    static STEPS: Cell<usize> = const { Cell::new(0) };
    static STACK_START: Cell<usize> = const { Cell::new(0) };
    static BROKEN: Cell<Option<&'static str>> = const { Cell::new(None) };
    static DROPS: Cell<usize> = const { Cell::new(0) };
    static TO_DROP: RefCell<Vec<Value>> = const { RefCell::new(Vec::new()) };
}

/// One level of recursion, for as long as it lives.
pub(crate) struct Level(());

impl Drop for Level {
    fn drop(&mut self) {
        LEVELS.set(LEVELS.get() - 1);
    }
}

/// Every recursive function begins with this.
pub(crate) fn descend() -> Result<Level> {
    let marker = 0_u8;
    let here = std::ptr::from_ref(&marker).addr();
    if LEVELS.get() == 0 {
        STACK_START.set(here);
        STEPS.set(0);
        BROKEN.set(None);
    }
    LEVELS.set(LEVELS.get() + 1);
    let level = Level(());
    require(LEVELS.get() <= MAX_LEVELS && STACK_START.get().abs_diff(here) <= MAX_STACK, TOO_DEEP)?;
    spend(1).map(|()| level)
}

fn require(holds: bool, otherwise: &'static str) -> Result<()> {
    if !holds && BROKEN.get().is_none() {
        BROKEN.set(Some(otherwise));
    }
    BROKEN.get().map_or(Ok(()), |why| Err(Problem::new(why)))
}

/// Counts work. It must happen inside a [`Level`].
pub(crate) fn spend(steps: usize) -> Result<()> {
    STEPS.set(STEPS.get().saturating_add(steps));
    require(STEPS.get() <= MAX_STEPS, TOO_LONG)
}

/// Refuses a text of this size.
pub(crate) fn allow_text(bytes: usize) -> Result<()> {
    require(bytes <= MAX_TEXT, "a text grows beyond 64 MiB")
}

/// Counts the reading or making of a text.
pub(crate) fn spend_text(bytes: usize) -> Result<()> {
    allow_text(bytes)?;
    spend(bytes / BYTES_PER_STEP)
}

/// Refuses a list of this length.
pub(crate) fn allow_items(count: usize) -> Result<()> {
    require(count <= MAX_ITEMS, "a list grows beyond 2 million items")
}

/// Counts the reading or making of a list.
pub(crate) fn spend_items(count: usize) -> Result<()> {
    allow_items(count)?;
    spend(count / ITEMS_PER_STEP)
}

/// Drops a container's values without recursing as deep as they nest.
pub(crate) fn drop_flatly(values: impl Iterator<Item = Value>) {
    let depth = DROPS.get();
    if depth >= MAX_NESTED_DROPS {
        let mut values: Vec<Value> = values.collect();
        return TO_DROP.with_borrow_mut(|waiting| waiting.append(&mut values));
    }
    DROPS.set(depth + 1);
    values.for_each(drop);
    if depth == 0 {
        while let Ok(Some(value)) = TO_DROP.try_with(|waiting| waiting.borrow_mut().pop()) {
            drop(value);
        }
    }
    DROPS.set(depth);
}
