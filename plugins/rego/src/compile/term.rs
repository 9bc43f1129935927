//! Lowers expressions to terms and patterns. A reference with a free variable becomes a loop.

use regorus::Value;
use regorus::unstable::{Expr, Query, Ref, Span};

use super::names::Root;
use super::scope::{Lowered, Lowering, Stuck};
use crate::builtins::{self, Builtin, operators};
use crate::program::{Callee, Collection, Comprehension, NodeId, Pattern, Shape, Step, Term};
use crate::syntax::{Key, origin, plain_reference, problem, visit};

impl<'a> Lowering<'a> {
    /// Opens an expression's loops first, since `f(i, list[i])` uses `i` before it binds it.
    pub fn open_loops(&mut self, expr: &'a Expr) {
        visit(expr, &mut |part| {
            if matches!(part, Expr::RefBrack { index, .. } if self.binds(index)) {
                // Whatever stops this is met again when the whole expression is lowered.
                let _ = self.attempt(|this| this.term(part));
            }
        });
    }

    pub fn term(&mut self, expr: &'a Expr) -> Lowered<Term> {
        let term = self.open_term(expr)?;
        self.close(term, expr.span())
    }

    /// Notes what a reference ends at, once it goes no deeper into the tree of rules.
    fn close(&mut self, term: Term, span: &Span) -> Lowered<Term> {
        if let Term::Document(node) = term {
            if let Shape::Function(_) = self.program[node].shape {
                let path = &self.program[node].path;
                return Err(problem(span, format!("`{path}` is a function: call it")).into());
            }
            self.uses.push(node);
        }
        Ok(term)
    }

    fn open_term(&mut self, expr: &'a Expr) -> Lowered<Term> {
        match expr {
            Expr::String { value, .. }
            | Expr::RawString { value, .. }
            | Expr::Number { value, .. }
            | Expr::Bool { value, .. }
            | Expr::Null { value, .. } => Ok(Term::Constant(value.clone())),
            Expr::Var { span, .. } => self.name(span),
            Expr::RefDot { refr, field, span, .. } => {
                let base = self.open_term(refr)?;
                self.member(base, Term::Constant(field.0.text().into()), span)
            }
            Expr::RefBrack { refr, index, span, eidx } => self.index(refr, index, span, *eidx),
            Expr::Array { items, .. } => self.operation(Builtin::Native(operators::array), items),
            Expr::Set { items, .. } => self.operation(Builtin::Native(operators::set), items),
            Expr::Object { fields, .. } => {
                let parts = fields.iter().flat_map(|(_, key, value)| [key, value]);
                self.operation(Builtin::Native(operators::object), parts)
            }
            Expr::ArrayCompr { term, query, .. } => {
                self.comprehension(Collection::Array, &[Key::Computed(term)], query)
            }
            Expr::SetCompr { term, query, .. } => {
                self.comprehension(Collection::Set, &[Key::Computed(term)], query)
            }
            Expr::ObjectCompr { key, value, query, .. } => {
                let head = [Key::Computed(key), Key::Computed(value)];
                self.comprehension(Collection::Object, &head, query)
            }
            Expr::Call { fcn, params, span, .. } => match self.call(fcn, params)? {
                (call, None) => Ok(call),
                _ => Err(problem(span, "this call has one argument too many").into()),
            },
            Expr::BoolExpr { op, lhs, rhs, .. } => {
                Ok(Term::Compare(op.clone(), [self.term(lhs)?, self.term(rhs)?].into()))
            }
            Expr::ArithExpr { op, lhs, rhs, span, .. } => self
                .operation(Builtin::Limited(operators::arithmetic(op), span.clone()), [lhs, rhs]),
            Expr::BinExpr { op, lhs, rhs, .. } => {
                self.operation(Builtin::Native(operators::on_sets(op)), [lhs, rhs])
            }
            Expr::Membership { key, value, collection, .. } => self.operation(
                Builtin::Native(operators::is_in),
                key.iter().chain([value, collection]),
            ),
            Expr::UnaryExpr { expr, span, .. } => match expr.as_ref() {
                // The parser reads `-a + b` as `-(a + b)`, and keeps no parentheses to tell by.
                Expr::ArithExpr { .. } | Expr::BoolExpr { .. } | Expr::Membership { .. } => {
                    Err(problem(span, "a minus sign before an operation is not supported")
                        .hint("write `(0 - x)` for `-x`")
                        .into())
                }
                _ => self.operation(Builtin::Limited(operators::negate, span.clone()), [expr]),
            },
            Expr::AssignExpr { span, .. } => {
                Err(problem(span, "an assignment has no value; `==` compares").into())
            }
        }
    }

    fn name(&mut self, span: &'a Span) -> Lowered<Term> {
        let unbound = || Stuck::Unbound(span.clone());
        if let Some(variable) = self.variable(span) {
            return variable.is_bound.then_some(Term::Local(variable.slot)).ok_or_else(unbound);
        }
        let (root, path) = self.names.resolve(self.program, &[span.text()]).ok_or_else(unbound)?;
        self.reads_input |= matches!(root, Root::Input);
        let root = match root {
            Root::Input => Term::Input,
            Root::Data(node) => Term::Document(node),
        };
        let mut keys = path.into_iter().map(|name| Term::Constant(name.into()));
        keys.try_fold(root, |base, key| self.member(base, key, span))
    }

    fn member(&mut self, base: Term, key: Term, span: &Span) -> Lowered<Term> {
        if let (Term::Document(node), Term::Constant(Value::String(name))) = (&base, &key)
            && self.program[*node].shape == Shape::Namespace
        {
            let child = self.program.descend(*node, [name.as_ref()]);
            return Ok(child.map_or(Term::Constant(Value::Undefined), Term::Document));
        }
        Ok(Term::Member([self.close(base, span)?, key].into()))
    }

    fn index(&mut self, base: &'a Expr, index: &'a Expr, span: &Span, id: u32) -> Lowered<Term> {
        if let Some((_, slot)) = self.scope.looped.iter().find(|(known, _)| *known == id) {
            return Ok(Term::Local(*slot));
        }
        let base = self.open_term(base)?;
        if !self.binds(index) {
            let key = self.term(index)?;
            return self.member(base, key, span);
        }
        let (collection, key) = (self.close(base, span)?, self.pattern(index)?);
        let slot = self.new_slot();
        self.steps.push(Step::Each { key, value: Pattern::Bind(slot), collection });
        self.scope.looped.push((id, slot));
        Ok(Term::Local(slot))
    }

    fn terms(&mut self, exprs: impl IntoIterator<Item = &'a Ref<Expr>>) -> Lowered<Vec<Term>> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    /// An operator or a literal, worked out now if its operands are constants.
    fn operation(
        &mut self,
        operator: Builtin,
        operands: impl IntoIterator<Item = &'a Ref<Expr>>,
    ) -> Lowered<Term> {
        let operands = self.terms(operands)?;
        let constant = |term: &Term| match term {
            Term::Constant(value) if *value != Value::Undefined => Some(value.clone()),
            _ => None,
        };
        let constants: Option<Vec<Value>> = operands.iter().map(constant).collect();
        Ok(match constants.map(|constants| operator.call(&constants)) {
            Some(Ok(value)) if value != Value::Undefined => Term::Constant(value),
            _ => Term::Call(Callee::Builtin(operator), operands),
        })
    }

    fn comprehension(
        &mut self,
        collection: Collection,
        head: &[Key<'a>],
        query: &'a Query,
    ) -> Lowered<Term> {
        let (body, head) = self.scoped(|this| this.body(&query.stmts, head))?;
        let origin = origin(&query.span);
        Ok(Term::Comprehension(Comprehension { origin, collection, body, head }.into()))
    }

    /// A call, and the extra last argument that receives its result, if there is one.
    pub fn call(
        &mut self,
        function: &'a Expr,
        arguments: &'a [Ref<Expr>],
    ) -> Lowered<(Term, Option<&'a Expr>)> {
        let (path, span) = (plain_reference(function)?, function.span());
        let name = path.join(".");
        let (callee, arity) = match self.rule_at(&path).map(|it| (it, self.program[it].shape)) {
            Some((node, Shape::Function(arity))) => {
                self.uses.push(node);
                (Callee::Function(node), arity)
            }
            Some((node, Shape::Single)) if arguments.is_empty() => {
                return Ok((self.close(Term::Document(node), span)?, None));
            }
            // Its arguments may be undefined, and a policy has nowhere to print to.
            _ if name == "print" => return Ok((Term::Constant(true.into()), None)),
            _ => {
                let (builtin, arity) = builtins::find(&name, span, arguments)?;
                (Callee::Builtin(builtin), arity)
            }
        };
        let Some((inputs, output @ ([] | [_]))) = arguments.split_at_checked(arity) else {
            let given = arguments.len();
            let message = format!("`{name}` takes {arity} argument(s), and is given {given}");
            return Err(problem(span, message).into());
        };
        let mut call = Term::Call(callee, self.terms(inputs)?);
        if name == "walk" && matches!(call, Term::Call(Callee::Builtin(_), _)) {
            if self.scope.is_negated {
                return Err(problem(span, "`walk` is not supported directly under `not`").into());
            }
            let slot = self.new_slot();
            let (key, value) = (Pattern::Any, Pattern::Bind(slot));
            self.steps.push(Step::Each { key, value, collection: call });
            call = Term::Local(slot);
        }
        Ok((call, output.first().map(AsRef::as_ref)))
    }

    fn rule_at(&self, path: &[&'a str]) -> Option<NodeId> {
        match self.names.resolve(self.program, path)? {
            (Root::Data(from), path) => self.program.descend(from, path),
            (Root::Input, _) => None,
        }
    }

    pub fn pattern(&mut self, expr: &'a Expr) -> Lowered<Pattern> {
        match expr {
            Expr::Var { span, .. } if self.binds(expr) => {
                Ok(self.bind(span.text()).map_or(Pattern::Any, Pattern::Bind))
            }
            Expr::Array { items, .. } if self.binds(expr) => {
                let items = items.iter().map(|item| self.pattern(item));
                items.collect::<Lowered<_>>().map(Pattern::Array)
            }
            Expr::Object { fields, .. } if self.binds(expr) => {
                let fields = fields
                    .iter()
                    .map(|(_, key, value)| Ok((self.term(key)?, self.pattern(value)?)));
                fields.collect::<Lowered<_>>().map(Pattern::Object)
            }
            _ => self.term(expr).map(Pattern::Equal),
        }
    }
}
