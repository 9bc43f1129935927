//! The variables of a clause while it is lowered: where each lives, and whether it has a value yet.

use std::mem;

use regorus::unstable::{Expr, Span};
use saltern_sdk::Problem;

use super::names::Names;
use crate::program::{NodeId, Pattern, Program, Slot, Step, Term};
use crate::syntax::{pattern_variables, problem};

pub type Lowered<T> = Result<T, Stuck>;

pub enum Stuck {
    /// A variable has no value. Another statement may yet give it one.
    Unbound(Span),
    Invalid(Problem),
}

impl Stuck {
    pub fn into_problem(self) -> Problem {
        match self {
            Self::Invalid(problem) => problem,
            Self::Unbound(span) => {
                problem(&span, format!("`{}` is unsafe: nothing gives it a value", span.text()))
                    .hint("check its spelling, or bind it outside any `not`")
            }
        }
    }
}

impl From<Problem> for Stuck {
    fn from(problem: Problem) -> Self {
        Self::Invalid(problem)
    }
}

#[derive(Clone, Copy)]
pub struct Variable<'a> {
    /// Its name, where it is declared or first mentioned.
    span: &'a Span,
    pub slot: Slot,
    pub is_bound: bool,
    /// The statement with its `:=` or `some`. Only bodies nested in later ones see it.
    declared_at: Option<usize>,
}

impl Variable<'_> {
    fn precedes(&self, position: usize) -> bool {
        self.declared_at.is_none_or(|at| at < position)
    }
}

/// One body: of a rule, a comprehension or an `every`.
#[derive(Clone, Default)]
pub struct Scope<'a> {
    variables: Vec<Variable<'a>>,
    /// The statement in hand.
    pub position: usize,
    /// Under `not`, nothing can be bound.
    pub is_negated: bool,
    /// References that already have their loop, by expression number.
    pub looped: Vec<(u32, Slot)>,
}

pub struct Lowering<'a> {
    pub program: &'a Program,
    pub names: &'a Names<'a>,
    pub scope: Scope<'a>,
    enclosing: Vec<Scope<'a>>,
    pub steps: Vec<Step>,
    pub slots: usize,
    pub uses: Vec<NodeId>,
    pub reads_input: bool,
}

impl<'a> Lowering<'a> {
    pub fn new(program: &'a Program, names: &'a Names<'a>) -> Self {
        Self {
            program,
            names,
            scope: Scope::default(),
            enclosing: Vec::new(),
            steps: Vec::new(),
            slots: 0,
            uses: Vec::new(),
            reads_input: false,
        }
    }

    /// Lowers a body with variables of its own.
    pub fn scoped<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<(Vec<Step>, T)> {
        self.enclosing.push(mem::take(&mut self.scope));
        let lowered = self.apart(lower);
        self.scope = self.enclosing.pop().unwrap_or_default();
        lowered
    }

    /// Returns the steps that `lower` makes, instead of adding them to the body.
    pub fn apart<T>(
        &mut self,
        lower: impl FnOnce(&mut Self) -> Lowered<T>,
    ) -> Lowered<(Vec<Step>, T)> {
        let earlier = mem::take(&mut self.steps);
        let lowered = lower(self);
        let steps = mem::replace(&mut self.steps, earlier);
        Ok((steps, lowered?))
    }

    /// Leaves no trace if `lower` gets stuck.
    pub fn attempt<T>(&mut self, lower: impl FnOnce(&mut Self) -> Lowered<T>) -> Lowered<T> {
        let (scope, steps, slots) = (self.scope.clone(), self.steps.len(), self.slots);
        lower(self).inspect_err(|_| {
            (self.scope, self.slots) = (scope, slots);
            self.steps.truncate(steps);
        })
    }

    /// Lowers each item as soon as the variables that it needs have values.
    pub fn in_safe_order<T: Copy>(
        &mut self,
        mut waiting: Vec<T>,
        lower: impl Fn(&mut Self, T) -> Lowered<()>,
    ) -> Lowered<()> {
        loop {
            let (count, mut first_unbound) = (waiting.len(), None);
            for item in mem::take(&mut waiting) {
                match self.attempt(|this| lower(this, item)) {
                    Err(Stuck::Unbound(span)) => {
                        first_unbound.get_or_insert(span);
                        waiting.push(item);
                    }
                    other => other?,
                }
            }
            match first_unbound {
                None => return Ok(()),
                Some(span) if waiting.len() == count => return Err(Stuck::Unbound(span)),
                Some(_) => {}
            }
        }
    }

    pub fn new_slot(&mut self) -> Slot {
        self.slots += 1;
        self.slots - 1
    }

    /// Evaluates a term in a step of its own, which fails if the term is undefined.
    pub fn store(&mut self, term: Term) -> Term {
        if let Term::Local(_) = term {
            return term;
        }
        let slot = self.new_slot();
        self.steps.push(Step::Match(Pattern::Bind(slot), term));
        Term::Local(slot)
    }

    /// Adds a variable that hides any other of its name.
    pub fn declare(&mut self, span: &'a Span, declared_at: Option<usize>) -> Lowered<()> {
        let name = span.text();
        if self.own(name).is_some() {
            return Err(problem(span, format!("`{name}` is declared twice")).into());
        }
        if name != "_" {
            let slot = self.new_slot();
            self.scope.variables.push(Variable { span, slot, is_bound: false, declared_at });
        }
        Ok(())
    }

    pub fn own(&self, name: &str) -> Option<&Variable<'a>> {
        self.scope.variables.iter().find(|variable| variable.span.text() == name)
    }

    /// The variable that a mention means, and whether it is this body's own. Up to its `:=` or
    /// `some`, a name still means what it does around the body.
    fn meaning(&self, mention: &Span) -> Option<(&Variable<'a>, bool)> {
        let outer = self.enclosing.iter().rev().find_map(|scope| {
            let mut visible = scope.variables.iter().filter(|it| it.precedes(scope.position));
            visible.find(|it| it.span.text() == mention.text())
        });
        let applies = |own: &&Variable| {
            outer.is_none() || own.precedes(self.scope.position) || own.span.start == mention.start
        };
        let own = self.own(mention.text()).filter(applies);
        Some((own.or(outer)?, own.is_some()))
    }

    pub fn variable(&self, mention: &Span) -> Option<&Variable<'a>> {
        self.meaning(mention).map(|(variable, _)| variable)
    }

    /// Whether matching `pattern` against a value would bind something.
    pub fn binds(&self, pattern: &Expr) -> bool {
        let is_free = |span: &Span| {
            span.text() == "_" || self.meaning(span).is_some_and(|(it, own)| own && !it.is_bound)
        };
        !self.scope.is_negated && pattern_variables(pattern).into_iter().any(is_free)
    }

    /// Notes that a variable of this body has a value from here on. `_` has no slot.
    pub fn bind(&mut self, name: &str) -> Option<Slot> {
        let variable =
            self.scope.variables.iter_mut().find(|variable| variable.span.text() == name)?;
        variable.is_bound = true;
        Some(variable.slot)
    }
}
