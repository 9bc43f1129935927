//! Works out the value of a term.

use std::collections::{BTreeMap, BTreeSet};

use regorus::Value;
use saltern_sdk::Problem;

use super::steps::Search;
use super::{Evaluated, Evaluator};
use crate::builtins::{member, operators};
use crate::program::{Callee, Collection, Comprehension, Term};

impl Evaluator<'_> {
    pub fn term(&mut self, term: &Term, frame: &mut [Value]) -> Evaluated<Value> {
        if let Some(value) = self.borrow(term, frame) {
            return Ok(value.clone());
        }
        match term {
            Term::Document(node) => self.document(*node),
            Term::Member(parts) => {
                let (base, key) = (self.term(&parts[0], frame)?, self.term(&parts[1], frame)?);
                Ok(member(&base, &key).cloned().unwrap_or(Value::Undefined))
            }
            Term::Compare(op, sides) => {
                if let Some(left) = self.borrow(&sides[0], frame)
                    && let Some(right) = self.borrow(&sides[1], frame)
                {
                    return Ok(operators::compare(op, left, right));
                }
                let (left, right) = (self.term(&sides[0], frame)?, self.term(&sides[1], frame)?);
                Ok(operators::compare(op, &left, &right))
            }
            // The usual numbers of arguments need no allocation.
            Term::Call(callee, arguments) => match &arguments[..] {
                [only] => self.term(only, frame).and_then(|it| self.call(callee, &[it])),
                [first, second] => {
                    let arguments = [self.term(first, frame)?, self.term(second, frame)?];
                    self.call(callee, &arguments)
                }
                _ => match self.terms(arguments, frame)? {
                    Some(arguments) => self.call(callee, &arguments),
                    None => Ok(Value::Undefined),
                },
            },
            Term::Comprehension(comprehension) => self.comprehension(comprehension, frame),
            Term::Constant(_) | Term::Input | Term::Local(_) => Ok(Value::Undefined),
        }
    }

    fn call(&mut self, callee: &Callee, arguments: &[Value]) -> Evaluated<Value> {
        match callee {
            _ if arguments.iter().any(|it| matches!(it, Value::Undefined)) => Ok(Value::Undefined),
            Callee::Builtin(builtin) => builtin.call(arguments),
            Callee::Function(node) => self.single_value(*node, arguments),
        }
    }

    /// Follows a plain path without copying the values on the way. Most terms are one.
    fn borrow<'v>(&'v self, term: &'v Term, frame: &'v [Value]) -> Option<&'v Value> {
        match term {
            Term::Constant(value) => Some(value),
            Term::Input => Some(&self.input),
            Term::Local(slot) => frame.get(*slot),
            Term::Member(parts) => {
                let (base, key) = (self.borrow(&parts[0], frame)?, self.borrow(&parts[1], frame)?);
                Some(member(base, key).unwrap_or(&Value::Undefined))
            }
            _ => None,
        }
    }

    /// None if any is undefined.
    pub fn terms(&mut self, terms: &[Term], frame: &mut [Value]) -> Evaluated<Option<Vec<Value>>> {
        let mut values = Vec::with_capacity(terms.len());
        for term in terms {
            match self.term(term, frame)? {
                Value::Undefined => return Ok(None),
                value => values.push(value),
            }
        }
        Ok(Some(values))
    }

    fn comprehension(&mut self, of: &Comprehension, frame: &mut [Value]) -> Evaluated<Value> {
        let mut parts = Vec::new();
        self.solve(&of.body, frame, &mut |this, frame| {
            parts.extend(this.terms(&of.head, frame)?.into_iter().flatten());
            Ok(Search::Continue)
        })?;
        match of.collection {
            Collection::Array => Ok(parts.into()),
            Collection::Set => Ok(BTreeSet::from_iter(parts).into()),
            Collection::Object => {
                let mut members = BTreeMap::new();
                for [key, value] in parts.as_chunks().0 {
                    if members.insert(key.clone(), value.clone()).is_some_and(|it| it != *value) {
                        let problem = Problem::new("a comprehension gives one key two values");
                        return Err(problem.at(of.origin.clone()).into());
                    }
                }
                Ok(members.into())
            }
        }
    }
}
