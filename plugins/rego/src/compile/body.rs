//! Lowers statements to steps.

use regorus::unstable::{
    AssignOp, BoolOp, Expr, Literal, LiteralStmt, Query, Ref, Span, WithModifier,
};

use super::names::Root;
use super::scope::{Lowered, Lowering};
use crate::program::{Callee, Pattern, Shape, Step, Target, Term};
use crate::syntax::{Key, operands, pattern_variables, plain_reference, problem, visit};

impl<'a> Lowering<'a> {
    /// Matches a function's arguments, which are the first slots, against its parameters.
    pub fn parameters(&mut self, parameters: &'a [Ref<Expr>]) -> Lowered<()> {
        self.slots = parameters.len();
        for (slot, parameter) in parameters.iter().enumerate() {
            for span in pattern_variables(parameter) {
                // A name that comes twice asks for equal arguments.
                if self.own(span.text()).is_none() {
                    self.declare(span, None)?;
                }
            }
            let pattern = self.pattern(parameter)?;
            self.steps.push(Step::Match(pattern, Term::Local(slot)));
        }
        Ok(())
    }

    /// Lowers a body, and returns the terms of its head.
    pub fn body(&mut self, statements: &'a [LiteralStmt], head: &[Key<'a>]) -> Lowered<Vec<Term>> {
        let computed = head.iter().filter_map(|key| match key {
            Key::Computed(expr) => Some(*expr),
            Key::Name(_) => None,
        });
        let mut mentions = Vec::new();
        for expr in statements.iter().flat_map(operands).chain(computed.clone()) {
            visit(expr, &mut |part| {
                if let Expr::Var { span, .. } = part {
                    mentions.push(span);
                }
            });
        }
        self.declare_variables(statements, &mentions)?;
        self.in_safe_order(statements.iter().enumerate().collect(), |this, (position, it)| {
            this.scope.position = position;
            this.statement(it)
        })?;
        self.scope.position = statements.len();
        computed.for_each(|expr| self.open_loops(expr));
        let lower = |key: &Key<'a>| match *key {
            Key::Name(name) => Ok(Term::Constant(name.into())),
            Key::Computed(expr) => self.term(expr),
        };
        head.iter().map(lower).collect()
    }

    /// A name that means nothing else is a variable of the outermost body that mentions it. A bare
    /// `some x` is no mention, so it leaves `x` to the comprehensions that use it.
    fn declare_variables(
        &mut self,
        statements: &'a [LiteralStmt],
        mentions: &[&'a Span],
    ) -> Lowered<()> {
        for (position, statement) in statements.iter().enumerate() {
            for span in declarations(&statement.literal) {
                if mentions.iter().any(|mention| mention.text() == span.text()) {
                    self.declare(span, Some(position))?;
                }
            }
        }
        for span in mentions {
            let is_global = || self.names.resolve(self.program, &[span.text()]).is_some();
            if self.variable(span).is_none() && !is_global() {
                self.declare(span, None)?;
            }
        }
        Ok(())
    }

    fn statement(&mut self, statement: &'a LiteralStmt) -> Lowered<()> {
        if statement.with_mods.is_empty() {
            return self.literal(&statement.literal);
        }
        let mut replacements = Vec::new();
        for with in &statement.with_mods {
            replacements.push((self.target(with)?, self.term(&with.r#as)?));
        }
        let (body, ()) = self.apart(|this| this.literal(&statement.literal))?;
        self.steps.push(Step::With { replacements, body });
        Ok(())
    }

    fn target(&self, with: &'a WithModifier) -> Lowered<Target> {
        let program = self.program;
        let is_rule = |node: &usize| {
            matches!(program[*node].shape, Shape::Single | Shape::Set | Shape::Object)
                && program[*node].children.is_empty()
        };
        let target = match self.names.resolve(program, &plain_reference(&with.refr)?) {
            Some((Root::Input, path)) => {
                Some(Target::Input(path.into_iter().map(Into::into).collect()))
            }
            Some((Root::Data(from), path)) => {
                program.descend(from, path).filter(is_rule).map(Target::Document)
            }
            None => None,
        };
        target.ok_or_else(|| {
            problem(&with.span, "`with` can replace only `input`, a part of it, or a rule's value")
                .hint("tests that mock functions or data belong in a file named `*_test.rego`")
                .into()
        })
    }

    fn literal(&mut self, literal: &'a Literal) -> Lowered<()> {
        let step = match literal {
            Literal::SomeVars { .. } => return Ok(()),
            Literal::Expr { expr, .. } => return self.expression(expr),
            Literal::NotExpr { expr, .. } => {
                self.scope.is_negated = true;
                let step = Step::Not(self.negated(expr)?);
                self.scope.is_negated = false;
                step
            }
            Literal::SomeIn { key, value, collection, .. } => {
                let collection = self.term(collection)?;
                let key = key.as_ref().map_or(Ok(Pattern::Any), |key| self.pattern(key))?;
                Step::Each { key, value: self.pattern(value)?, collection }
            }
            Literal::Every { key, value, domain, query, .. } => {
                self.every(key.as_ref(), value, domain, query)?
            }
        };
        self.steps.push(step);
        Ok(())
    }

    fn every(
        &mut self,
        key: Option<&'a Span>,
        value: &'a Span,
        domain: &'a Expr,
        query: &'a Query,
    ) -> Lowered<Step> {
        let collection = self.term(domain)?;
        let (body, (key, value)) = self.scoped(|this| {
            key.into_iter().chain([value]).try_for_each(|span| this.declare(span, None))?;
            let mut slot = |name| this.bind(name).unwrap_or_else(|| this.new_slot());
            let slots = (slot(key.map_or("_", Span::text)), slot(value.text()));
            this.body(&query.stmts, &[])?;
            Ok(slots)
        })?;
        Ok(Step::Every { key, value, collection, body })
    }

    fn expression(&mut self, expr: &'a Expr) -> Lowered<()> {
        self.open_loops(expr);
        let step = match expr {
            Expr::AssignExpr { op: AssignOp::ColEq, lhs, span, .. } if !is_assignable(lhs) => {
                return Err(problem(span, "only variables can be assigned to").into());
            }
            Expr::AssignExpr { lhs, rhs, .. } => return self.unify(lhs, rhs),
            Expr::Call { fcn, params, .. } => match self.call(fcn, params)? {
                (call, Some(output)) => Step::Match(self.pattern(output)?, call),
                (call, None) => Step::Test(call),
            },
            _ => Step::Test(self.term(expr)?),
        };
        self.steps.push(step);
        Ok(())
    }

    fn unify(&mut self, left: &'a Expr, right: &'a Expr) -> Lowered<()> {
        let step = match (self.binds(left), self.binds(right)) {
            (false, false) => Step::Test(equal(self.term(left)?, self.term(right)?)),
            (true, true) if let Some(pairs) = paired(left, right) => {
                return self.in_safe_order(pairs, |this, (left, right)| this.unify(left, right));
            }
            (left_binds, _) => {
                let (pattern, value) = if left_binds { (left, right) } else { (right, left) };
                let value = self.term(value)?;
                Step::Match(self.pattern(pattern)?, value)
            }
        };
        self.steps.push(step);
        Ok(())
    }

    /// OPA evaluates a call's arguments before the `not`, so `not f(input.missing)` does not hold.
    /// The two sides of `==` stay inside, so `not input.missing == 1` does.
    fn negated(&mut self, expr: &'a Expr) -> Lowered<Term> {
        let (term, output) = match expr {
            Expr::BoolExpr { op: BoolOp::Eq, lhs, rhs, .. } | Expr::AssignExpr { lhs, rhs, .. } => {
                let (left, right) = (self.term(lhs)?, self.term(rhs)?);
                return Ok(equal(self.store_inner(left), self.store_inner(right)));
            }
            Expr::Call { fcn, params, .. } => self.call(fcn, params)?,
            _ => (self.term(expr)?, None),
        };
        let term = match term {
            Term::Compare(op, sides) => Term::Compare(op, sides.map(|it| self.store(it)).into()),
            Term::Call(callee, arguments) => self.store_arguments(callee, arguments),
            other => self.store_inner(other),
        };
        let Some(output) = output else { return Ok(term) };
        let output = self.term(output)?;
        Ok(equal(term, self.store(output)))
    }

    fn store_arguments(&mut self, callee: Callee, arguments: Vec<Term>) -> Term {
        Term::Call(callee, arguments.into_iter().map(|it| self.store(it)).collect())
    }

    /// Stores all of a term but the path of a reference.
    fn store_inner(&mut self, term: Term) -> Term {
        match term {
            Term::Member(parts) => {
                let [base, key] = *parts;
                let base = self.store_inner(base);
                let key = if let Term::Constant(_) = key { key } else { self.store(key) };
                Term::Member([base, key].into())
            }
            Term::Constant(_) | Term::Input | Term::Document(_) => term,
            other => self.store(other),
        }
    }
}

fn equal(left: Term, right: Term) -> Term {
    Term::Compare(BoolOp::Eq, [left, right].into())
}

fn declarations(literal: &Literal) -> Vec<&Span> {
    match literal {
        Literal::SomeVars { vars, .. } => vars.iter().collect(),
        Literal::SomeIn { key, value, .. } => {
            key.iter().chain([value]).flat_map(|it| pattern_variables(it)).collect()
        }
        Literal::Expr { expr, .. } => match expr.as_ref() {
            Expr::AssignExpr { op: AssignOp::ColEq, lhs, .. } => pattern_variables(lhs),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn is_assignable(target: &Expr) -> bool {
    matches!(target, Expr::Var { .. } | Expr::Array { .. } | Expr::Object { .. })
}

/// The parts of two arrays or objects that must be equal for the wholes to be.
fn paired<'a>(left: &'a Expr, right: &'a Expr) -> Option<Vec<(&'a Expr, &'a Expr)>> {
    match (left, right) {
        (Expr::Array { items: left, .. }, Expr::Array { items: right, .. })
            if left.len() == right.len() =>
        {
            Some(left.iter().zip(right).map(|(left, right)| (&**left, &**right)).collect())
        }
        (Expr::Object { fields: left, .. }, Expr::Object { fields: right, .. })
            if left.len() == right.len() =>
        {
            let partner = |key: &Expr| {
                right.iter().find(|(_, other, _)| other.span().text() == key.span().text())
            };
            left.iter().map(|(_, key, value)| Some((&**value, &*partner(key)?.2))).collect()
        }
        _ => None,
    }
}
