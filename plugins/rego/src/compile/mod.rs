//! Turns parsed modules into a [`Program`], and refuses what could never run.

mod body;
mod dependencies;
mod names;
mod scope;
mod term;

use regorus::Value;
use regorus::unstable::{Expr, LiteralStmt, Module, Ref, Rule, RuleAssign, RuleHead, Span};
use saltern_sdk::Result;

use self::names::Names;
use self::scope::{Lowering, Stuck};
use crate::program::{Clause, Node, NodeId, Program, Shape, Term};
use crate::syntax::{Key, origin, plain_reference, problem, split_reference};

pub fn compile(modules: &[Module]) -> Result<Program> {
    let mut program = Program::default();
    // Every name must be known before any body is read.
    let mut files = Vec::new();
    for module in modules {
        let path = plain_reference(&module.package.refr)?;
        let package = insert(&mut program, Program::ROOT, &path, &module.package.span);
        let heads = module.policy.iter().map(|rule| declare(&mut program, package, rule));
        files.push((Names::of(module, package)?, heads.collect::<Result<Vec<_>>>()?));
    }
    let is_leaf = |node: &&Node| !matches!(node.shape, Shape::Namespace | Shape::Object);
    if let Some(node) = program.nodes.iter().filter(is_leaf).find(|it| !it.children.is_empty()) {
        let message = format!("`{}` is a rule, and other rules lie within it", node.path);
        return Err(saltern_sdk::Problem::new(message).at(node.origin.clone()));
    }
    for (names, heads) in &files {
        for head in heads {
            define(&mut program, names, head)?;
        }
    }
    dependencies::trace(&mut program)?;
    Ok(program)
}

/// A rule whose place in the tree is known.
struct Head<'a> {
    rule: &'a Rule,
    node: NodeId,
    parameters: &'a [Ref<Expr>],
    keys: Vec<Key<'a>>,
    /// None stands for `true`.
    value: Option<Key<'a>>,
    contains: bool,
}

fn insert(program: &mut Program, from: NodeId, names: &[&str], span: &Span) -> NodeId {
    names.iter().fold(from, |parent, name| {
        program.descend(parent, [*name]).unwrap_or_else(|| {
            let node = program.nodes.len();
            let dot = if parent == Program::ROOT { "" } else { "." };
            let path = format!("{}{dot}{name}", program[parent].path);
            program.nodes.push(Node { path, origin: origin(span), ..Node::default() });
            program[parent].children.insert((*name).into(), node);
            node
        })
    })
}

fn assigned(assign: Option<&RuleAssign>) -> Option<Key<'_>> {
    assign.map(|assign| Key::Computed(&assign.value))
}

fn declare<'a>(program: &mut Program, package: NodeId, rule: &'a Rule) -> Result<Head<'a>> {
    let (reference, parameters, mut value, contains): (_, &[_], _, _) = match rule {
        Rule::Default { refr, args, value, .. } => (refr, args, Some(Key::Computed(value)), false),
        Rule::Spec { head, .. } => match head {
            RuleHead::Compr { refr, assign, .. } => (refr, &[], assigned(assign.as_ref()), false),
            RuleHead::Set { refr, key, .. } => (refr, &[], key.as_deref().map(Key::Computed), true),
            RuleHead::Func { refr, args, assign, .. } => {
                (refr, args, assigned(assign.as_ref()), false)
            }
        },
    };
    let (mut names, keys) = split_reference(reference);
    if contains && value.is_none() {
        // In v0, `a.b { … }` puts "b" into the set `a`.
        value = names.pop().map(Key::Name);
    }
    let shape = match (parameters.len(), keys.is_empty()) {
        (0, true) if contains => Shape::Set,
        (0, true) => Shape::Single,
        (0, false) if matches!(rule, Rule::Spec { .. }) => Shape::Object,
        (arity, true) => Shape::Function(arity),
        _ => return Err(problem(rule.span(), "this rule's name must be a path of names")),
    };
    let first = insert(program, package, names.get(..1).unwrap_or_default(), rule.span());
    program[first].is_named_by_rule = true;
    let node = insert(program, package, &names, rule.span());
    let Node { shape: known, path, origin, .. } = &mut program[node];
    if *known != Shape::Namespace && *known != shape {
        return Err(problem(rule.span(), format!("`{path}` has another form at {origin}"))
            .hint("the rules of one name must all be sets, objects, single values or functions"));
    }
    *known = shape;
    Ok(Head { rule, node, parameters, keys, value, contains })
}

fn define(program: &mut Program, names: &Names, head: &Head) -> Result<()> {
    let span = head.rule.span();
    let Rule::Spec { bodies, .. } = head.rule else {
        let default = clause(program, names, head, span, &[], head.value)?;
        let node = &mut program[head.node];
        return match node.default.replace(default) {
            Some(_) => Err(problem(span, format!("`{}` has two defaults", node.path))),
            None => Ok(()),
        };
    };
    if bodies.first().is_none_or(|body| body.is_else) {
        let clause = clause(program, names, head, span, &[], head.value)?;
        program[head.node].definitions.push(vec![clause]);
    }
    for body in bodies {
        let value = if body.is_else { assigned(body.assign.as_ref()) } else { head.value };
        let clause = clause(program, names, head, span, &body.query.stmts, value)?;
        let definitions = &mut program[head.node].definitions;
        match definitions.last_mut() {
            Some(chain) if body.is_else => chain.push(clause),
            _ => definitions.push(vec![clause]),
        }
    }
    Ok(())
}

fn clause<'a>(
    program: &mut Program,
    names: &Names,
    head: &Head<'a>,
    span: &Span,
    statements: &'a [LiteralStmt],
    value: Option<Key<'a>>,
) -> Result<Clause> {
    let mut lowering = Lowering::new(program, names);
    let outputs: Vec<Key> = head.keys.iter().copied().chain(value).collect();
    let lowered = lowering.scoped(|lowering| {
        lowering.parameters(head.parameters)?;
        lowering.body(statements, &outputs)
    });
    let (body, mut keys) = lowered.map_err(Stuck::into_problem)?;
    let value = value.and_then(|_| keys.pop()).unwrap_or(Term::Constant(Value::Bool(true)));
    let Lowering { slots, uses, reads_input, .. } = lowering;
    program[head.node].uses.extend(uses);
    program[head.node].reads_input |= reads_input;
    Ok(Clause { origin: origin(span), slots, body, keys, value, contains: head.contains })
}
