//! Which rules give verdicts, and what their results mean.

use regorus::Value;
use saltern_sdk::protocol::policy::{Severity, Violation};
use saltern_sdk::{Problem, Result};

use crate::builtins::{entries, literal, member};
use crate::evaluate::Evaluator;
use crate::program::{NodeId, Program, Shape};

/// The rules of one package that give verdicts.
#[derive(Default)]
pub struct Package {
    rules: Vec<Rule>,
    exception: Option<NodeId>,
}

struct Rule {
    node: NodeId,
    path: String,
    severity: Severity,
    /// What an `exception` calls it: its name without `deny_`, `violation_` or `warn_`.
    suffix: Value,
}

impl Package {
    pub fn find(program: &Program, path: &str) -> Result<Self> {
        let Some(package) = program.descend(Program::ROOT, path.split('.')) else {
            return Ok(Self::default());
        };
        let names = &program[package].children;
        let mut rules = Vec::new();
        for (name, &node) in names.iter().filter(|(_, node)| program[**node].is_named_by_rule) {
            let Some((severity, suffix)) = classify(name) else { continue };
            let path = program[node].path.clone();
            if let Shape::Function(_) = program[node].shape {
                return Err(Problem::new(format!("`{path}` is a function, so it cannot judge"))
                    .hint(format!("rename it, or write `{name} contains msg if …`"))
                    .at(program[node].origin.clone()));
            }
            rules.push(Rule { node, path, severity, suffix: suffix.into() });
        }
        let is_document = |node: &NodeId| !matches!(program[*node].shape, Shape::Function(_));
        Ok(Self { rules, exception: names.get("exception").copied().filter(is_document) })
    }

    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Reports each violation, with the result that it was made from.
    pub fn judge(
        &self,
        evaluator: &mut Evaluator,
        mut report: impl FnMut(Violation, &Value),
    ) -> Result<()> {
        let exceptions = match self.exception {
            Some(node) => evaluator.document(node).map_err(|problem| *problem)?,
            None => Value::Undefined,
        };
        for rule in &self.rules {
            let value = evaluator.document(rule.node).map_err(|problem| *problem)?;
            let mut excepted = entries(&exceptions).flat_map(|(_, names)| entries(names));
            if !excepted.any(|(_, name)| *name == rule.suffix) {
                each_result(&value, &mut |result| report(rule.violation(result), result));
            }
        }
        Ok(())
    }
}

impl Rule {
    fn violation(&self, result: &Value) -> Violation {
        let message = text(result).or_else(|| text_member(result, "msg"));
        let message = message.filter(|message| !message.is_empty()).unwrap_or_else(|| {
            format!("`{}` gave {}, with no message", self.path, literal(result))
        });
        let rule = Some(self.path.clone());
        Violation { severity: self.severity, message, rule, ..Violation::default() }
    }
}

/// Conftest reads only a set or an array, and passes any other value. Here every value but `false`
/// counts, so that a rule of the wrong shape does not allow everything.
fn each_result(value: &Value, found: &mut dyn FnMut(&Value)) {
    match value {
        Value::Undefined | Value::Bool(false) => {}
        Value::Set(_) | Value::Array(_) => entries(value).for_each(|(_, result)| found(result)),
        Value::Object(members) if text_member(value, "msg").is_none() => {
            for (key, inner) in members.iter_sorted() {
                match inner {
                    // `deny[msg] if …` builds an object whose keys are the results.
                    Value::Bool(true) => found(key),
                    _ => each_result(inner, found),
                }
            }
        }
        _ => found(value),
    }
}

fn classify(name: &str) -> Option<(Severity, &str)> {
    let (word, suffix) = name.split_once('_').unwrap_or((name, ""));
    let severity = match word {
        "deny" | "violation" => Severity::Deny,
        "warn" => Severity::Warn,
        _ => return None,
    };
    name.split('_').all(|part| !part.is_empty()).then_some((severity, suffix))
}

fn text(value: &Value) -> Option<String> {
    let Value::String(text) = value else { return None };
    Some(text.to_string())
}

pub fn text_member(result: &Value, name: &str) -> Option<String> {
    text(member(result, &name.into())?)
}

/// The error for policies that would allow everything, pointing at a misplaced rule if there is one.
pub fn nothing_to_judge(program: &Program) -> Problem {
    let problem = Problem::new(
        "no policy has a `deny`, `violation` or `warn` rule in `package main` or \
         `package saltern.plan`",
    );
    let packages = "`package main` judges each resource, and `package saltern.plan` the whole plan";
    let mut named = program.nodes.iter().flat_map(|node| &node.children);
    match named.find(|(name, node)| program[**node].is_named_by_rule && classify(name).is_some()) {
        Some((_, &node)) => problem
            .hint(format!("`{}` is in another package: {packages}", program[node].path))
            .at(program[node].origin.clone()),
        None => problem.hint(format!("write `deny contains msg if …`: {packages}")),
    }
}
