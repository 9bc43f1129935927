//! What can be read from an expression without evaluating it.

use super::{Access, Expr, Kind, Source, Step, Traversal, native};
use crate::{Data, Name};

/// One step of a path whose indexes may be computed.
#[derive(Clone, Debug)]
pub enum PathStep {
    /// A name or a literal index.
    Static(Step),
    /// `[expression]`
    Computed(Expr),
}

/// Everything that an expression asks its scope for, in the order written.
pub fn references(expr: &Expr) -> Vec<Traversal> {
    let mut found = Vec::new();
    expr.visit(&mut Vec::new(), &mut |expr, bound| match expr.kind() {
        Kind::Reference(traversal) if !bound.contains(&traversal.root) => {
            found.push(traversal.clone())
        }
        _ => {}
    });
    found
}

type Visitor<'a> = dyn FnMut(&Expr, &[Name]) + 'a;

fn visit_accesses(accesses: &[Access], bound: &mut Vec<Name>, visitor: &mut Visitor<'_>) {
    for access in accesses {
        match access {
            Access::Step(PathStep::Static(_)) => {}
            Access::Step(PathStep::Computed(key)) => key.visit(bound, visitor),
            Access::Splat(each) => visit_accesses(each, bound, visitor),
        }
    }
}

impl Expr {
    /// Shows the visitor each node, with the names that `for` has bound there.
    fn visit(&self, bound: &mut Vec<Name>, visitor: &mut Visitor<'_>) {
        visitor(self, bound);
        let mut child = |expr: &Self| expr.visit(bound, visitor);
        match self.kind() {
            Kind::Literal(_) | Kind::Reference(_) | Kind::BareKey(_) => {}
            Kind::JsonString(_, template) => template.iter().for_each(child),
            Kind::Parentheses(it) | Kind::Unary(_, it) | Kind::Wrapped(it) | Kind::Joined(it) => {
                child(it)
            }
            Kind::Tuple(all) | Kind::Template(all) | Kind::Call { arguments: all, .. } => {
                all.iter().for_each(child)
            }
            Kind::Object(pairs) => {
                pairs.iter().flat_map(|(key, value)| [key, value]).for_each(child)
            }
            Kind::Binary(_, left, right) => [left, right].into_iter().for_each(child),
            Kind::Conditional(test, then, otherwise) => {
                [test, then, otherwise].into_iter().for_each(child)
            }
            Kind::Access(base, accesses) => {
                child(base);
                visit_accesses(accesses, bound, visitor);
            }
            Kind::For(each) => {
                child(&each.collection);
                let outer = bound.len();
                bound.extend(each.key_name.iter().chain([&each.value_name]).cloned());
                for part in each.key.iter().chain([&each.value]).chain(&each.condition) {
                    part.visit(bound, visitor);
                }
                bound.truncate(outer);
            }
        }
    }

    /// Where syntax is wanted and not a value, a JSON string holds the native syntax.
    pub(super) fn as_native(&self) -> Option<Self> {
        match self.kind() {
            Kind::JsonString(text, _) => {
                native::expression(&Source::inside(self.origin(), text.as_str()?)).ok()
            }
            _ => Some(self.clone()),
        }
    }

    /// Reads it as an address, such as `local_file.a[0]`.
    pub fn as_traversal(&self) -> Option<Traversal> {
        match self.as_native()?.kind() {
            Kind::Reference(traversal) | Kind::BareKey(traversal) => Some(traversal.clone()),
            _ => None,
        }
    }

    /// Reads it as one bare word.
    pub fn as_keyword(&self) -> Option<String> {
        match self.as_native()?.kind() {
            Kind::Literal(value) if matches!(value.data(), Data::Bool(_) | Data::Null(_)) => {
                Some(value.to_string())
            }
            Kind::Reference(it) | Kind::BareKey(it) if it.steps.is_empty() => {
                Some(it.root.to_string())
            }
            _ => None,
        }
    }

    /// Reads it as an address whose indexes may be computed. The first step is its root.
    pub fn as_path(&self) -> Option<Vec<PathStep>> {
        let expr = self.as_native()?;
        let (start, accesses) = match expr.kind() {
            Kind::Access(base, accesses) => (base.as_traversal()?, &accesses[..]),
            _ => (expr.as_traversal()?, &[][..]),
        };
        let fixed = [Step::Attribute(start.root)].into_iter().chain(start.steps);
        let rest = accesses.iter().map(|access| match access {
            Access::Step(step) => Some(step.clone()),
            Access::Splat(_) => None,
        });
        fixed.map(|it| Some(PathStep::Static(it))).chain(rest).collect()
    }

    /// The elements, if it is written as `[…]`.
    pub fn as_list(&self) -> Option<Vec<Self>> {
        if let Kind::Tuple(items) = self.kind() { Some(items.clone()) } else { None }
    }

    /// The keys and values, if it is written as `{…}`.
    pub fn as_map(&self) -> Option<Vec<(Self, Self)>> {
        if let Kind::Object(pairs) = self.kind() { Some(pairs.clone()) } else { None }
    }
}
