//! The arguments of a call.

use std::rc::Rc;

use crate::{Problem, Result, Value};

/// What a template passes to a function.
#[derive(Clone, Debug, Default)]
pub struct Args {
    /// Those without a name.
    pub positional: Vec<Value>,
    /// Those with one, in the order written.
    pub named: Vec<(Rc<str>, Value)>,
}

impl From<Vec<Value>> for Args {
    fn from(positional: Vec<Value>) -> Self {
        Self { positional, named: Vec::new() }
    }
}

impl Args {
    /// Gives each of a function's parameters its argument, by position or by name.
    pub fn bind<const N: usize>(
        self,
        function: &str,
        parameters: [&str; N],
    ) -> Result<[Option<Value>; N]> {
        self.take(parameters).map_err(|problem| blame(function, problem))
    }

    /// Takes out the argument with this name.
    pub fn take_named(&mut self, name: &str) -> Option<Value> {
        let index = self.named.iter().position(|(given, _)| &**given == name)?;
        Some(self.named.remove(index).1)
    }

    pub(crate) fn take<const N: usize>(self, parameters: [&str; N]) -> Result<[Option<Value>; N]> {
        let mut bound = [const { None }; N];
        self.fill(&parameters, &mut bound).map(|()| bound)
    }

    fn fill(self, parameters: &[&str], bound: &mut [Option<Value>]) -> Result<()> {
        if self.positional.len() > parameters.len() {
            fail!("too many arguments: {} where {} fit", self.positional.len(), parameters.len());
        }
        bound.iter_mut().zip(self.positional).for_each(|(slot, value)| *slot = Some(value));
        for (name, value) in self.named {
            let Some(index) = parameters.iter().position(|it| **it == *name) else {
                let problem = Problem::new(format!("there is no argument `{name}`"));
                return Err(problem.suggest(&name, parameters.iter().copied()));
            };
            if bound[index].replace(value).is_some() {
                fail!("the argument `{name}` is given twice");
            }
        }
        Ok(())
    }

    /// Refuses any argument.
    pub(crate) fn none(self) -> Result<()> {
        self.take([]).map(drop)
    }

    /// The only argument.
    pub(crate) fn one(self, name: &str) -> Result<Value> {
        let [only] = self.take([name])?;
        only.ok_or_else(|| Problem::new(format!("the argument `{name}` is missing")))
    }

    /// All arguments, of which none may have a name.
    pub(crate) fn unnamed(mut self) -> Result<Vec<Value>> {
        let positional = std::mem::take(&mut self.positional);
        self.none().map(|()| positional)
    }
}

/// Says which function had the problem, unless that lies at a known place inside it.
pub(crate) fn blame(function: &str, mut problem: Problem) -> Problem {
    if problem.origin.is_none() {
        problem.message = format!("`{function}`: {}", problem.message);
    }
    problem
}

/// An argument that may have been left out.
pub(crate) trait Given {
    /// It, unless it is left out or `None`.
    fn given(&self) -> Option<&Value>;
    fn required(&self) -> Result<&Value>;
    fn flag_or(&self, default: bool) -> bool;

    fn flag(&self) -> bool {
        self.flag_or(false)
    }

    fn str(&self) -> Result<&str> {
        self.required()?.str()
    }

    fn str_or<'a>(&'a self, default: &'a str) -> Result<&'a str> {
        self.given().map_or(Ok(default), Value::str)
    }

    fn int_or(&self, default: i64) -> Result<i64> {
        self.given().map_or(Ok(default), Value::int)
    }

    /// A count or a width, for which a negative number is as good as zero.
    fn size_or(&self, default: usize) -> Result<usize> {
        let size = |it: &Value| Ok(usize::try_from(it.int()?.max(0)).unwrap_or(usize::MAX));
        self.given().map_or(Ok(default), size)
    }
}

impl Given for Option<Value> {
    fn given(&self) -> Option<&Value> {
        self.as_ref().filter(|value| !value.is_none())
    }

    fn required(&self) -> Result<&Value> {
        self.as_ref().ok_or_else(|| Problem::new("an argument is missing"))
    }

    fn flag_or(&self, default: bool) -> bool {
        self.as_ref().map_or(default, Value::is_true)
    }
}
