//! The values of expressions.

use super::scope::Frame;
use super::{Kind, Render};
use crate::syntax::{Argument, Expression, FilterCall, Term};
use crate::value::operators::{Arithmetic, Comparison};
use crate::{Dict, Result, Value, filters, limits};

impl Render<'_> {
    pub(super) fn evaluate(&self, frame: &Frame, expression: &Expression) -> Result<Value> {
        let outcome = limits::descend().and_then(|_level| self.term(frame, &expression.term));
        outcome.map_err(|problem| frame.locate(expression.line, problem))
    }

    pub(super) fn holds(&self, frame: &Frame, condition: &Expression) -> Result<bool> {
        self.evaluate(frame, condition)?.truth().map_err(|it| frame.locate(condition.line, it))
    }

    /// Each arm is a call, which keeps the frame of this recursive function small.
    fn term(&self, frame: &Frame, term: &Term) -> Result<Value> {
        let evaluate = |expression| self.evaluate(frame, expression);
        match term {
            Term::Constant(value) => Ok(value.clone()),
            Term::Variable(name) => self.variable(frame, name),
            Term::List(items) => self.each(frame, items).map(Value::from),
            Term::Tuple(items) => self.each(frame, items).map(Value::tuple),
            Term::Dict(entries) => self.dict(frame, entries),
            Term::Attribute(owner, name) => {
                evaluate(owner).and_then(|it| self.attribute(&it, name))
            }
            Term::Item(owner, key) => {
                evaluate(owner).and_then(|it| self.item(&it, &evaluate(key)?))
            }
            Term::Slice(owner, bounds) => self.slice(frame, owner, bounds),
            Term::Call(callee, arguments) => self.call_with(frame, callee, arguments),
            Term::Filter(subject, call) => {
                evaluate(subject).and_then(|it| self.filter(frame, call, it))
            }
            Term::Test(subject, name, test, arguments) => evaluate(subject).and_then(|it| {
                let args = self.arguments(frame, arguments)?;
                filters::apply_test(self, name, *test, &it, args).map(Value::Bool)
            }),
            Term::Not(operand) => self.holds(frame, operand).map(|it| Value::Bool(!it)),
            Term::And(left, right) => {
                evaluate(left).and_then(|it| if it.truth()? { evaluate(right) } else { Ok(it) })
            }
            Term::Or(left, right) => {
                evaluate(left).and_then(|it| if it.truth()? { Ok(it) } else { evaluate(right) })
            }
            Term::Arithmetic(operator, left, right) => {
                self.arithmetic(frame, *operator, left, right)
            }
            Term::Compare(first, others) => self.compare(frame, first, others).map(Value::Bool),
            Term::Choice { condition, then, otherwise } => {
                self.holds(frame, condition).and_then(|holds| {
                    let chosen = if holds { Some(then) } else { otherwise.as_ref() };
                    chosen.map_or_else(|| Ok(Value::undefined("")), evaluate)
                })
            }
        }
    }

    fn each(&self, frame: &Frame, items: &[Expression]) -> Result<Vec<Value>> {
        items.iter().map(|item| self.evaluate(frame, item)).collect()
    }

    fn dict(&self, frame: &Frame, entries: &[(Expression, Expression)]) -> Result<Value> {
        let dict = Dict::new();
        for (key, value) in entries {
            dict.insert(self.evaluate(frame, key)?.key()?.clone(), self.evaluate(frame, value)?);
        }
        Ok(dict.into())
    }

    fn slice(
        &self,
        frame: &Frame,
        owner: &Expression,
        bounds: &[Option<Expression>; 3],
    ) -> Result<Value> {
        let (owner, mut numbers) = (self.evaluate(frame, owner)?, [None; 3]);
        for (number, bound) in numbers.iter_mut().zip(bounds) {
            let bound = bound.as_ref().map(|it| self.evaluate(frame, it)).transpose()?;
            *number = bound.filter(|it| !it.is_none()).map(|it| it.int()).transpose()?;
        }
        owner.slice(numbers)
    }

    fn call_with(
        &self,
        frame: &Frame,
        callee: &Expression,
        arguments: &[Argument],
    ) -> Result<Value> {
        self.call(&self.callee(frame, callee)?, self.arguments(frame, arguments)?)
    }

    pub(super) fn filter(&self, frame: &Frame, call: &FilterCall, subject: Value) -> Result<Value> {
        let args = self.arguments(frame, &call.arguments)?;
        filters::apply(self, &call.name, call.filter, &subject, args)
    }

    fn arithmetic(
        &self,
        frame: &Frame,
        operator: Arithmetic,
        left: &Expression,
        right: &Expression,
    ) -> Result<Value> {
        operator.apply(&self.evaluate(frame, left)?, &self.evaluate(frame, right)?)
    }

    fn compare(
        &self,
        frame: &Frame,
        first: &Expression,
        others: &[(Comparison, Expression)],
    ) -> Result<bool> {
        let mut left = self.evaluate(frame, first)?;
        for (comparison, right) in others {
            let right = self.evaluate(frame, right)?;
            let holds = match (comparison, right.as_object()) {
                (Comparison::In, Some(Kind::Salt)) => self.host.has_function(left.str()?),
                (Comparison::NotIn, Some(Kind::Salt)) => !self.host.has_function(left.str()?),
                _ => comparison.holds(&left, &right)?,
            };
            if !holds {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }
}
