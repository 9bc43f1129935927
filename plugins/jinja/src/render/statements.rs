//! What tags do.

use std::rc::Rc;

use super::scope::Frame;
use super::{Kind, Module, Render};
use crate::syntax::{Action, Argument, Expression, FilterCall, Macro, Statement, Target};
use crate::{Problem, Rendered, Result, Value, limits};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Break,
    Continue,
}

impl Render<'_> {
    pub(super) fn run(
        &self,
        frame: &Frame,
        body: &[Statement],
        output: &mut Rendered,
    ) -> Result<Flow> {
        let _level = limits::descend()?;
        for statement in body {
            let outcome = self.statement(frame, statement, output);
            // This also reports a limit that was broken where no error could be returned.
            match outcome.and_then(|flow| limits::spend(1).map(|()| flow)) {
                Ok(Flow::Next) => {}
                other => return other.map_err(|problem| frame.locate(statement.line, problem)),
            }
        }
        Ok(Flow::Next)
    }

    /// Each arm is a call, which keeps the frame of this recursive function small.
    fn statement(
        &self,
        frame: &Frame,
        statement: &Statement,
        output: &mut Rendered,
    ) -> Result<Flow> {
        let evaluate = |expression| self.evaluate(frame, expression);
        let line = statement.line;
        let done = match &statement.action {
            Action::Text(text) => output.write_verbatim(text, &frame.file, line),
            Action::Print(value) => {
                let filter = value.last_filter().unwrap_or_default();
                evaluate(value).and_then(|it| output.write_filtered(&it, filter, &frame.file, line))
            }
            Action::Do(value) => evaluate(value).map(drop),
            Action::If(branches, otherwise) => {
                let body = self.choose(frame, branches);
                return body.and_then(|body| self.run(frame, body.unwrap_or(otherwise), output));
            }
            Action::For(tag) => {
                return evaluate(&tag.items).and_then(|it| self.repeat(frame, tag, &it, 0, output));
            }
            Action::Break => return Ok(Flow::Break),
            Action::Continue => return Ok(Flow::Continue),
            Action::Set(target, value) => {
                evaluate(value).and_then(|it| self.assign(frame, target, it))
            }
            Action::Capture(target, filters, body) => {
                return self.capture(frame, filters, body, |value| match target {
                    Some(target) => self.assign(frame, target, value),
                    None => output.write_value(&value, &frame.file, line),
                });
            }
            Action::With(assignments, body) => {
                return self.with(frame, assignments).and_then(|it| self.run(&it, body, output));
            }
            Action::Inline(body) => return self.run(frame, body, output),
            Action::Macro(definition) => {
                self.closure(frame, definition).map(|it| frame.scope.set(&definition.name, it))
            }
            Action::Call(caller, callee, arguments) => self
                .call_with_body(frame, caller, callee, arguments)
                .and_then(|value| output.write_value(&value, &frame.file, line)),
            Action::Block(block) => self.place_block(frame, block, output),
            Action::Extends(name) => evaluate(name).and_then(|name| self.extend(frame, &name)),
            Action::Include { template, has_context, is_optional } => evaluate(template)
                .and_then(|names| self.include(frame, &names, *has_context, *is_optional, output)),
            Action::Import { template, has_context, binding } => {
                evaluate(template).and_then(|name| self.import(frame, &name, *has_context, binding))
            }
        };
        done.map(|()| Flow::Next)
    }

    fn choose<'a>(
        &self,
        frame: &Frame,
        branches: &'a [(Expression, Vec<Statement>)],
    ) -> Result<Option<&'a [Statement]>> {
        for (condition, body) in branches {
            if self.holds(frame, condition)? {
                return Ok(Some(body));
            }
        }
        Ok(None)
    }

    pub(super) fn assign(&self, frame: &Frame, target: &Target, value: Value) -> Result<()> {
        match target {
            Target::Name(name) => frame.scope.set(name, value),
            Target::Attribute(owner, name) => match self.variable(frame, owner)?.as_object() {
                Some(Kind::Namespace(attributes)) => attributes.insert(name.clone(), value),
                _ => {
                    let problem = Problem::new(format!("`{owner}` is not a namespace"));
                    return Err(problem.hint(format!("for a mapping, `do {owner}.update(…)`")));
                }
            },
            Target::Many(targets) => {
                let (_level, items) = (limits::descend()?, value.iterate()?);
                if items.len() != targets.len() {
                    fail!("expected {} values to unpack, not {}", targets.len(), items.len());
                }
                for (target, item) in targets.iter().zip(items) {
                    self.assign(frame, target, item)?;
                }
            }
        }
        Ok(())
    }

    fn with(&self, frame: &Frame, assignments: &[(Target, Expression)]) -> Result<Frame> {
        let inner = frame.inner();
        for (target, value) in assignments {
            self.assign(&inner, target, self.evaluate(frame, value)?)?;
        }
        Ok(inner)
    }

    fn capture(
        &self,
        frame: &Frame,
        filters: &[FilterCall],
        statements: &[Statement],
        deliver: impl FnOnce(Value) -> Result<()>,
    ) -> Result<Flow> {
        let (inner, mut body) = (frame.inner(), Rendered::default());
        let flow = self.run(&inner, statements, &mut body)?;
        if flow == Flow::Next {
            // A loader gets the lines along with the text, for its errors.
            let captured = match filters.first() {
                Some(first) if first.name.starts_with("load_") => {
                    Kind::Module(Module { exports: inner.scope, body }).into()
                }
                _ => body.text.into(),
            };
            deliver(filters.iter().try_fold(captured, |it, call| self.filter(frame, call, it))?)?;
        }
        Ok(flow)
    }

    fn closure(&self, frame: &Frame, definition: &Rc<Macro>) -> Result<Value> {
        Ok(Kind::Macro(definition.clone(), self.keep(frame)?).into())
    }

    fn call_with_body(
        &self,
        frame: &Frame,
        caller: &Rc<Macro>,
        callee: &Expression,
        arguments: &[Argument],
    ) -> Result<Value> {
        let (callee, mut args) = (self.callee(frame, callee)?, self.arguments(frame, arguments)?);
        args.named.push(("caller".into(), self.closure(frame, caller)?));
        self.call(&callee, args)
    }
}
