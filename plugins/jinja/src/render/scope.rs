//! Where variables live.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::Render;
use super::templates::Page;
use crate::syntax::Name;
use crate::{Origin, Problem, Result, Value, limits};

type Variables = IndexMap<Name, Value, FixedState>;

#[derive(Default)]
pub(crate) struct Scope {
    variables: RefCell<Variables>,
    outer: Option<Rc<Self>>,
    is_enclosed: Cell<bool>,
}

impl Scope {
    pub(super) fn new(outer: Option<Rc<Self>>) -> Rc<Self> {
        Rc::new(Self { outer, ..Self::default() })
    }

    pub(super) fn set(&self, name: &Name, value: Value) {
        self.variables.borrow_mut().insert(name.clone(), value);
    }

    pub(super) fn own(&self, name: &str) -> Option<Value> {
        self.variables.borrow().get(name).cloned()
    }

    fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |scope| scope.outer.as_deref())
    }

    pub(super) fn find(&self, name: &str) -> Option<Value> {
        self.chain().find_map(|scope| scope.own(name))
    }

    /// All that is visible from here, as it is now.
    pub(super) fn visible(&self) -> Variables {
        let mut visible = Variables::default();
        for scope in self.chain() {
            for (name, value) in scope.variables.borrow().iter() {
                visible.entry(name.clone()).or_insert_with(|| value.clone());
            }
        }
        visible
    }

    pub(super) fn snapshot(&self) -> Result<Rc<Self>> {
        let variables = self.visible();
        limits::spend(variables.len())?;
        Ok(Rc::new(Self { variables: variables.into(), ..Self::default() }))
    }

    pub(super) fn clear(&self) {
        self.variables.take();
    }
}

/// All that a statement sees.
#[derive(Clone)]
pub(crate) struct Frame {
    pub(super) scope: Rc<Scope>,
    pub(super) file: Rc<str>,
    pub(super) page: Rc<Page>,
}

impl Frame {
    pub(super) fn inner(&self) -> Self {
        Self { scope: Scope::new(Some(self.scope.clone())), ..self.clone() }
    }

    /// Gives a problem this line, unless it has a place already.
    pub(super) fn locate(&self, line: u32, problem: Problem) -> Problem {
        match problem.origin {
            Some(_) => problem,
            None => problem.at(Origin::new(&*self.file, line as usize)),
        }
    }
}

impl Render<'_> {
    /// Has a scope and those around it emptied when the render ends, which breaks their cycles.
    pub(super) fn enclose(&self, scope: &Rc<Scope>) -> Result<()> {
        for scope in std::iter::successors(Some(scope), |it| it.outer.as_ref()) {
            if scope.is_enclosed.replace(true) {
                break;
            }
            // It stays in memory until then.
            limits::spend(20)?;
            self.enclosed.borrow_mut().push(scope.clone());
        }
        Ok(())
    }

    /// A frame for a value to keep.
    pub(super) fn keep(&self, frame: &Frame) -> Result<Frame> {
        self.enclose(&frame.scope).map(|()| frame.clone())
    }
}
