//! The values of the root module's variables, from all their sources.

use std::collections::HashMap;

use saltern_hcl::{Entry, Expr, Type, Value};
use saltern_sdk::protocol::generator::{Assignment, Question};
use saltern_sdk::protocol::pointer;
use saltern_sdk::{Problem, Result};

use crate::config::{self, Declared, Module, Variable};
use crate::providers::part;
use crate::surroundings::Surroundings;

#[derive(Default)]
pub struct Inputs {
    /// By their places among the declarations. They do not have their types yet.
    pub values: HashMap<usize, Value>,
    pub questions: Vec<Question>,
    pub problems: Vec<Problem>,
}

/// It is evaluated only if nothing overrides it.
enum Given {
    Text(String),
    Written(Expr),
    Value(Value),
}

struct Gathering<'a> {
    root: &'a Module,
    around: &'a Surroundings,
    given: HashMap<usize, Given>,
    problems: Vec<Problem>,
}

impl Gathering<'_> {
    /// Fails if there is no such variable.
    fn give(&mut self, name: &str, given: Given) -> Result<()> {
        let undeclared = || {
            let problem =
                Problem::new(format!("there is a value for `{name}`, but no such variable"));
            problem.suggest(name, self.root.named("var.").map(|it| it.0))
        };
        let (at, _) = self.root.find(&format!("var.{name}")).ok_or_else(undeclared)?;
        self.given.insert(at, given);
        Ok(())
    }

    fn read(&mut self, path: &str) {
        let attributes = self.around.read(path).and_then(|bytes| {
            let bytes = bytes.ok_or_else(|| Problem::new(format!("there is no file `{path}`")))?;
            config::parse(path, bytes)?.attributes()
        });
        let attributes = attributes.map_err(|problem| self.problems.push(unquoted(problem)));
        for attribute in attributes.into_iter().flatten() {
            if let Err(problem) = self.give(&attribute.name, Given::Written(attribute.value)) {
                self.around.warn(unquoted(problem.at(attribute.origin)));
            }
        }
    }

    fn read_usual_files(&mut self) {
        let entries = self.around.list(".").ok().flatten().unwrap_or_default();
        let files = || entries.iter().filter(|it| it.1 == Entry::File).map(|it| it.0.as_str());
        let ends = |name: &str, end| name.strip_suffix(".json").unwrap_or(name).ends_with(end);
        let main = files().filter(|it| matches!(*it, "terraform.tfvars" | "terraform.tfvars.json"));
        main.chain(files().filter(|it| ends(it, ".auto.tfvars"))).for_each(|it| self.read(it));
    }

    fn take_params(&mut self) {
        let source = &self.around.source;
        let params = source.marked_params();
        for (name, json) in params.value.as_object().into_iter().flatten() {
            let at = pointer::child("", name);
            let secrets = pointer::within(&params.sensitive, &at);
            let given = match json.as_str() {
                Some(text) if secrets.is_empty() => Given::Text(text.into()),
                _ => Given::Value(
                    secrets.iter().fold(part(&params, &at), |it, at| it.sensitive_at(at)),
                ),
            };
            if source.given_names().any(|it| it == name) {
                let problem = self.give(name, given).err();
                self.problems.extend(problem);
            } else if let Some((at, _)) = self.root.find(&format!("var.{name}")) {
                // What the config offers to every stack yields to all else.
                self.given.entry(at).or_insert(given);
            }
        }
    }
}

/// Without its column, the line of a problem is not shown. In a file of values it may be a secret.
fn unquoted(mut problem: Problem) -> Problem {
    problem.origin.iter_mut().for_each(|origin| origin.column = 0);
    problem
}

fn value_of(given: Given, name: &str, variable: &Variable) -> Result<Value> {
    match given {
        Given::Value(value) => Ok(value),
        Given::Written(expr) => expr.constant().map_err(unquoted),
        Given::Text(text) if variable.ty.as_ref().is_none_or(Type::is_primitive) => Ok(text.into()),
        Given::Text(text) => Expr::parse(name, &text).and_then(|it| it.constant()).map_err(|why| {
            let why =
                if variable.is_sensitive { "it is no constant expression" } else { &why.message };
            Problem::new(format!("the value of the variable `{name}` is not valid: {why}"))
        }),
    }
}

pub fn gather(root: &Module, around: &Surroundings) -> Inputs {
    let mut gathering = Gathering { root, around, given: HashMap::new(), problems: Vec::new() };
    for (name, text) in around.variables() {
        // The environment is shared with other configurations, so it may name what is not here.
        _ = name
            .strip_prefix("TF_VAR_")
            .map(|name| gathering.give(name, Given::Text(text.clone())));
    }
    gathering.read_usual_files();
    gathering.take_params();
    for assignment in around.source.assignments() {
        match assignment {
            // It is among the parameters too, where it was checked.
            Assignment::Text(name, text) => _ = gathering.give(name, Given::Text(text.clone())),
            Assignment::File(path) => gathering.read(path),
        }
    }
    let Gathering { mut given, problems, .. } = gathering;
    let mut inputs = Inputs { problems, ..Inputs::default() };
    for (name, at) in root.named("var.") {
        let declaration = &root.declarations[at];
        let Declared::Variable(variable) = &declaration.body else { continue };
        match given.remove(&at).map(|given| value_of(given, name, variable)) {
            Some(Ok(value)) => drop(inputs.values.insert(at, value)),
            Some(Err(problem)) => inputs.problems.push(crate::placed(problem, &declaration.origin)),
            None if variable.default.is_some() => {}
            None => {
                let problem =
                    Problem::new(format!("the variable `{name}` has no value")).hint(format!(
                        "give `-var {name}=VALUE`, `TF_VAR_{name}`, or a line in `terraform.tfvars`"
                    ));
                inputs.problems.push(problem.at(declaration.origin.clone()));
                let description = variable.description.clone();
                inputs.questions.push(Question {
                    name: name.into(),
                    description,
                    sensitive: variable.is_sensitive,
                });
            }
        }
    }
    inputs
}
