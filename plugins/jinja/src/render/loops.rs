//! `for`, and its variable `loop`.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::scope::Frame;
use super::statements::Flow;
use super::{Kind, Render};
use crate::syntax::{For, Name};
use crate::{Args, List, Rendered, Result, Value, limits};

pub(crate) struct Loop {
    tag: Rc<For>,
    /// The frame around it, if that is needed to test items or to recurse.
    outside: Option<Frame>,
    /// If this is a list, the loop sees what its body appends.
    candidates: List,
    tested: Cell<usize>,
    /// Items are tested only when needed, because the body may change what the test says.
    accepted: List,
    index: Cell<usize>,
    depth: usize,
    last_seen: List,
    /// Set while an item is tested.
    busy: RefCell<()>,
}

impl Loop {
    fn item(&self, render: &Render, index: usize) -> Result<Option<Value>> {
        let (Some(condition), Some(outside)) = (&self.tag.condition, &self.outside) else {
            return Ok(self.candidates.get(index));
        };
        let Ok(_busy) = self.busy.try_borrow_mut() else {
            fail!("a loop's `if` cannot look ahead in that loop");
        };
        while self.accepted.len() <= index
            && let Some(candidate) = self.candidates.get(self.tested.get())
        {
            self.tested.set(self.tested.get() + 1);
            let frame = outside.inner();
            render.assign(&frame, &self.tag.target, candidate.clone())?;
            if render.holds(&frame, condition)? {
                self.accepted.push(candidate);
            }
        }
        Ok(self.accepted.get(index))
    }

    fn length(&self, render: &Render) -> Result<usize> {
        self.item(render, usize::MAX)?;
        Ok(if self.tag.condition.is_some() { &self.accepted } else { &self.candidates }.len())
    }

    pub(super) fn attribute(&self, render: &Render, name: &str) -> Result<Option<Value>> {
        let index = self.index.get();
        Ok(Some(match name {
            "index" => (index + 1).into(),
            "index0" => index.into(),
            "revindex" => self.length(render)?.saturating_sub(index).into(),
            "revindex0" => self.length(render)?.saturating_sub(index + 1).into(),
            "first" => (index == 0).into(),
            "last" => self.item(render, index + 1)?.is_none().into(),
            "length" => self.length(render)?.into(),
            "depth" => (self.depth + 1).into(),
            "depth0" => self.depth.into(),
            "previtem" if index > 0 => return self.item(render, index - 1),
            "nextitem" => return self.item(render, index + 1),
            _ => return Ok(None),
        }))
    }

    pub(super) fn cycle(&self, args: Args) -> Result<Value> {
        let choices = args.unnamed()?;
        match self.index.get().checked_rem(choices.len()) {
            Some(position) => Ok(choices[position].clone()),
            None => fail!("`loop.cycle` needs something to choose from"),
        }
    }

    pub(super) fn changed(&self, args: Args) -> Result<Value> {
        let (now, before) = (Value::from(args.unnamed()?), self.last_seen.borrow_mut().pop());
        self.last_seen.push(now.clone());
        Ok((Some(now) != before).into())
    }

    /// `loop(items)`.
    pub(super) fn recurse(&self, render: &Render, args: Args) -> Result<Value> {
        let Some(outside) = self.outside.as_ref().filter(|_| self.tag.is_recursive) else {
            fail!("only a `recursive` loop can be called");
        };
        let mut output = Rendered::default();
        render.repeat(outside, &self.tag, &args.one("iterable")?, self.depth + 1, &mut output)?;
        Ok(output.text.into())
    }
}

impl Render<'_> {
    pub(super) fn repeat(
        &self,
        outside: &Frame,
        tag: &Rc<For>,
        items: &Value,
        depth: usize,
        output: &mut Rendered,
    ) -> Result<Flow> {
        let _level = limits::descend()?;
        let is_kept = tag.is_recursive || tag.condition.is_some();
        let state = Rc::new(Loop {
            tag: tag.clone(),
            outside: is_kept.then(|| self.keep(outside)).transpose()?,
            candidates: match items {
                Value::List(list) => list.clone(),
                _ => items.iterate()?.into(),
            },
            tested: Cell::new(0),
            accepted: List::new(),
            index: Cell::new(0),
            depth,
            last_seen: List::new(),
            busy: RefCell::new(()),
        });
        let (name, variable) = (Name::from("loop"), Value::from(Kind::Loop(state.clone())));
        let mut index = 0;
        while let Some(item) = state.item(self, index)? {
            limits::spend(3)?;
            state.index.set(index);
            index += 1;
            let frame = outside.inner();
            frame.scope.set(&name, variable.clone());
            self.assign(&frame, &tag.target, item)?;
            if self.run(&frame, &tag.body, output)? == Flow::Break {
                break;
            }
        }
        if index == 0 { self.run(&outside.inner(), &tag.otherwise, output) } else { Ok(Flow::Next) }
    }
}
