//! The native syntax: from the tree of `hcl-edit` to ours.

use std::ops::Range;
use std::rc::Rc;

use hcl_edit::expr::{Expression, ForExpr, ObjectKey, TraversalOperator};
use hcl_edit::structure::Structure;
use hcl_edit::{Decorated, Span, parser};

use super::template::Style;
use super::{
    Access, Attribute, Block, Body, Content, Expr, For, Kind, PathStep, Source, Step, Traversal,
    UnaryOperator, prepare,
};
use crate::{Name, Number, Result, Type, Value};

/// How often a file may repeat a key in an object. Each one costs another parse.
const MAX_REPEATED_KEYS: usize = 50;

pub struct Lowering<'a> {
    pub source: &'a Rc<Source>,
    /// Where the keys start that were disguised.
    disguised: Vec<usize>,
}

pub fn body(source: &Rc<Source>) -> Result<Body> {
    let (tree, lowering) = parse(source, prepare::code(source, false)?, parser::parse_body)?;
    lowering.body(&tree, 0)
}

pub fn expression(source: &Rc<Source>) -> Result<Expr> {
    let text = prepare::code(source, true)?;
    // The parser takes no space at either end, but does inside parentheses.
    let padded = Source::padded(source);
    let (tree, lowering) = parse(&padded, format!("({text} )"), parser::parse_expr)?;
    match &tree {
        Expression::Parenthesis(outer) => lowering.expr(outer.inner()),
        _ => Err(source.problem(0, "the parentheses do not match")),
    }
}

pub fn template(source: &Rc<Source>) -> Result<Expr> {
    let (tree, lowering) = parse(source, prepare::template(source)?, parser::parse_template)?;
    let kind = lowering.template(tree.iter(), Style::Bare)?;
    Ok(Expr::new(kind, source.place(0..source.text.len())))
}

/// Terraform lets an object repeat a key and `hcl-edit` does not, so such a key is disguised.
fn parse<T>(
    source: &Rc<Source>,
    mut text: String,
    parser: fn(&str) -> Result<T, parser::Error>,
) -> Result<(T, Lowering<'_>)> {
    let mut disguised = Vec::new();
    loop {
        let error = match parser(&text) {
            Ok(tree) => return Ok((tree, Lowering { source, disguised })),
            Err(error) => error,
        };
        let (at, message) = (error.location().offset(), error.message());
        let key = text.get(at..).unwrap_or_default().split(['=', ':']).next().unwrap_or_default();
        let repeats =
            message.contains("redefined object key") && disguised.len() < MAX_REPEATED_KEYS;
        let Some(letter) = key.rfind(|it: char| it.is_ascii_alphanumeric()).filter(|_| repeats)
        else {
            return Err(source.problem(at, format!("syntax error: {message}")));
        };
        let is_digit = key.as_bytes()[letter].is_ascii_digit();
        let choices = if is_digit { "0123456789" } else { "ABCDEFGHIJKLMNOPQRSTUVWXYZ" };
        let choice = disguised.len() % choices.len();
        text.replace_range(at + letter..=at + letter, &choices[choice..=choice]);
        disguised.push(at);
    }
}

pub fn span(node: &impl Span) -> Range<usize> {
    node.span().unwrap_or_default()
}

impl Lowering<'_> {
    fn body(&self, body: &hcl_edit::structure::Body, start: usize) -> Result<Body> {
        let mut content = Content::default();
        for structure in body {
            match structure {
                Structure::Attribute(attribute) => content.attributes.push(Attribute {
                    name: attribute.key.as_str().into(),
                    value: self.expr(&attribute.value)?,
                    origin: self.source.origin(span(&attribute.key).start),
                }),
                Structure::Block(block) => content.blocks.push(Block {
                    kind: block.ident.as_str().into(),
                    labels: block.labels.iter().map(|it| it.as_str().into()).collect(),
                    body: self.body(&block.body, span(&block.ident).start)?,
                    origin: self.source.origin(span(&block.ident).start),
                }),
            }
        }
        Ok(Body::new(content, self.source.origin(start)))
    }

    pub fn expr(&self, expr: &Expression) -> Result<Expr> {
        Ok(Expr::new(self.kind(expr)?, self.source.place(span(expr))))
    }

    fn kind(&self, expr: &Expression) -> Result<Kind> {
        Ok(match expr {
            Expression::Null(_) => Kind::Literal(Value::null(Type::Any)),
            Expression::Bool(truth) => Kind::Literal((*truth.value()).into()),
            Expression::Number(_) => self.number(span(expr))?,
            Expression::String(text) => Kind::Literal(text.as_str().into()),
            Expression::Array(items) => {
                Kind::Tuple(items.iter().map(|it| self.expr(it)).collect::<Result<_>>()?)
            }
            Expression::Object(object) => {
                let pairs =
                    object.iter().map(|(key, it)| Ok((self.key(key)?, self.expr(it.expr())?)));
                Kind::Object(pairs.collect::<Result<_>>()?)
            }
            Expression::StringTemplate(template) => {
                self.template(template.iter(), Style::Quoted)?
            }
            Expression::HeredocTemplate(heredoc) => {
                let is_indented = self.source.slice(span(expr)).starts_with("<<-");
                self.template(
                    heredoc.template.iter(),
                    if is_indented { Style::Indented } else { Style::Bare },
                )?
            }
            Expression::Parenthesis(outer) => Kind::Parentheses(self.expr(outer.inner())?),
            Expression::Variable(name) => Kind::Reference(self.name(name.as_str(), span(expr))),
            Expression::Conditional(it) => Kind::Conditional(
                self.expr(&it.cond_expr)?,
                self.expr(&it.true_expr)?,
                self.expr(&it.false_expr)?,
            ),
            Expression::FuncCall(call) => {
                let names = call.name.namespace.iter().chain([&call.name.name]);
                Kind::Call {
                    name: names.map(|it| it.as_str()).collect::<Vec<_>>().join("::").into(),
                    arguments: call.args.iter().map(|it| self.expr(it)).collect::<Result<_>>()?,
                    expands: call.args.expand_final(),
                }
            }
            Expression::Traversal(it) => {
                self.access(self.expr(&it.expr)?, &it.operators, span(expr))?
            }
            Expression::UnaryOp(it) => Kind::Unary(*it.operator.value(), self.expr(&it.expr)?),
            Expression::BinaryOp(it) => Kind::Binary(
                *it.operator.value(),
                self.expr(&it.lhs_expr)?,
                self.expr(&it.rhs_expr)?,
            ),
            Expression::ForExpr(it) => self.for_expr(it)?,
        })
    }

    fn name(&self, name: &str, span: Range<usize>) -> Traversal {
        Traversal { root: name.into(), steps: Vec::new(), place: self.source.place(span) }
    }

    fn number(&self, span: Range<usize>) -> Result<Kind> {
        let text = self.source.slice(span.clone());
        let number = Number::parse(
            text.rsplit(['/', ' ', '\t', '\n']).next().unwrap_or(text).trim_start_matches('-'),
        );
        let number = number.ok_or_else(|| {
            self.source.problem(span.start, "the number is too large or too small")
        })?;
        let literal = Kind::Literal(number.into());
        Ok(match text.starts_with('-') {
            true => Kind::Unary(UnaryOperator::Neg, Expr::new(literal, self.source.place(span))),
            false => literal,
        })
    }

    fn key(&self, key: &ObjectKey) -> Result<Expr> {
        let span = span(key);
        let place = self.source.place(span.clone());
        let expr = match key {
            _ if self.disguised.contains(&span.start) => {
                expression(&Source::inside(place.origin(), place.text()))?
            }
            _ if crate::display::is_identifier(place.text()) => {
                return Ok(Expr::new(Kind::BareKey(self.name(place.text(), span)), place));
            }
            ObjectKey::Ident(name) => {
                return Ok(Expr::new(Kind::BareKey(self.name(name.as_str(), span)), place));
            }
            ObjectKey::Expression(expr) => self.expr(expr)?,
        };
        Ok(match expr.kind() {
            Kind::Reference(traversal) => Expr::new(Kind::BareKey(traversal.clone()), place),
            _ => expr,
        })
    }

    fn for_expr(&self, it: &ForExpr) -> Result<Kind> {
        if it.grouping && it.key_expr.is_none() {
            return Err(self
                .source
                .problem(span(&it.value_expr).end, "`...` needs a key to group by"));
        }
        Ok(Kind::For(Box::new(For {
            key_name: it.intro.key_var.as_ref().map(|it| it.as_str().into()),
            value_name: it.intro.value_var.as_str().into(),
            collection: self.expr(&it.intro.collection_expr)?,
            key: it.key_expr.as_ref().map(|it| self.expr(it)).transpose()?,
            value: self.expr(&it.value_expr)?,
            condition: it.cond.as_ref().map(|it| self.expr(&it.expr)).transpose()?,
            groups: it.grouping,
        })))
    }

    fn access(
        &self,
        base: Expr,
        operators: &[Decorated<TraversalOperator>],
        span: Range<usize>,
    ) -> Result<Kind> {
        let mut accesses = self.accesses(operators, 0)?;
        let Kind::Reference(start) = base.kind() else { return Ok(Kind::Access(base, accesses)) };
        let mut traversal = self.name(&start.root, span.clone());
        for access in &accesses {
            let Access::Step(PathStep::Static(step)) = access else { break };
            traversal.steps.push(step.clone());
        }
        accesses.drain(..traversal.steps.len());
        let reference = Kind::Reference(traversal);
        if accesses.is_empty() {
            return Ok(reference);
        }
        Ok(Kind::Access(Expr::new(reference, self.source.place(base.span())), accesses))
    }

    fn accesses(
        &self,
        mut operators: &[Decorated<TraversalOperator>],
        splats: usize,
    ) -> Result<Vec<Access>> {
        use TraversalOperator::{AttrSplat, FullSplat, GetAttr, Index, LegacyIndex};
        let mut accesses = Vec::new();
        while let Some((operator, rest)) = operators.split_first() {
            operators = rest;
            let fixed = |step| Access::Step(PathStep::Static(step));
            let problem = |message| Err(self.source.problem(span(operator).start, message));
            accesses.push(match operator.value() {
                GetAttr(name) => fixed(Step::Attribute(Name::from(name.as_str()))),
                LegacyIndex(_)
                    if rest.first().is_some_and(|it| matches!(it.value(), LegacyIndex(_))) =>
                {
                    return problem("two indexes in a row need brackets, as in `[0][1]`");
                }
                LegacyIndex(index) => fixed(Step::Index(i64::try_from(*index.value())?.into())),
                Index(key) => {
                    let key = self.expr(key)?;
                    match key.kind() {
                        Kind::Literal(key) => fixed(Step::Index(key.clone())),
                        _ => Access::Step(PathStep::Computed(key)),
                    }
                }
                _ if splats == 32 => {
                    return problem("the splats are past the limit of 32 in a row");
                }
                FullSplat(_) => {
                    Access::Splat(self.accesses(std::mem::take(&mut operators), splats + 1)?)
                }
                AttrSplat(_) => {
                    let dotted = rest
                        .iter()
                        .take_while(|it| matches!(it.value(), GetAttr(_) | LegacyIndex(_)));
                    let (inside, after) = rest.split_at(dotted.count());
                    if after.first().is_some_and(|it| matches!(it.value(), AttrSplat(_))) {
                        return problem("`.*` cannot be used inside another `.*`");
                    }
                    operators = after;
                    Access::Splat(self.accesses(inside, splats + 1)?)
                }
            });
        }
        Ok(accesses)
    }
}
