//! Turns a YAML node into a JSON value, filling in its references.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use saltern_manifests::tree::{self, Content, Node, Position};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::{Dependency, Marked};
use saltern_sdk::protocol::text::decode_text;
use saltern_sdk::protocol::{Object, pointer};

use crate::template::{self, Part, Piece, Reference};

/// What references can name, apart from resources.
#[derive(Default)]
pub struct Names {
    /// An object with the stack's variables.
    pub variables: Marked,
    /// How numbers in `vars` were written, so that `1.10` does not turn into `1.1` inside text.
    pub spellings: BTreeMap<String, String>,
    pub used_variables: BTreeSet<String>,
    pub secrets: HashMap<String, String>,
}

/// When a node is evaluated.
pub enum Stage<'a> {
    /// Before the run, when no resource is known.
    Early(&'a Source),
    /// At a resource's turn.
    Late(&'a BTreeMap<String, Dependency>),
}

/// The value of one node, with what was met on the way.
#[derive(Default)]
pub struct Evaluated {
    pub marked: Marked,
    /// The resources that it refers to, and where.
    pub references: Vec<(String, Origin)>,
    pub problems: Vec<Problem>,
}

pub fn evaluate(node: &Node, file: &str, names: &mut Names, stage: &Stage<'_>) -> Evaluated {
    let mut evaluator =
        Evaluator { file, names, stage, route: Vec::new(), result: Evaluated::default() };
    evaluator.result.marked.value = evaluator.value(node);
    evaluator.result
}

struct Evaluator<'a> {
    file: &'a str,
    names: &'a mut Names,
    stage: &'a Stage<'a>,
    route: Vec<Step<'a>>,
    result: Evaluated,
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> Evaluator<'a> {
    fn value(&mut self, node: &'a Node) -> Value {
        match &node.content {
            Content::Scalar { text, .. } if template::has_references(text) => {
                let filled = self.fill(text, node.at).unwrap_or_else(|problem| {
                    self.result.problems.push(problem.at(node.at.origin(self.file)));
                    unknown()
                });
                self.place(filled)
            }
            Content::Scalar { text, plain } => plain
                .then(|| tree::plain_value(text))
                .flatten()
                .unwrap_or_else(|| text.as_str().into()),
            Content::List(items) => items
                .iter()
                .enumerate()
                .map(|(at, item)| self.inner(Step::Index(at), item))
                .collect(),
            Content::Map(members) => {
                let mut object = Object::with_capacity(members.len());
                for member in members {
                    if template::has_references(&member.key) {
                        let problem = Problem::new("a key cannot hold a `${{ }}` reference");
                        self.result.problems.push(problem.at(member.at.origin(self.file)));
                    }
                    let value = self.inner(Step::Key(&member.key), &member.value);
                    object.insert(member.key.clone(), value);
                }
                Value::Object(object)
            }
        }
    }

    fn inner(&mut self, step: Step<'a>, node: &'a Node) -> Value {
        self.route.push(step);
        let value = self.value(node);
        self.route.pop();
        value
    }

    /// Moves the marks of a part into the whole.
    fn place(&mut self, part: Marked) -> Value {
        if part.unknown.is_empty() && part.sensitive.is_empty() {
            return part.value;
        }
        let here = self.route.iter().fold(String::new(), |above, step| match step {
            Step::Key(key) => pointer::child(&above, key),
            Step::Index(index) => format!("{above}/{index}"),
        });
        let whole = &mut self.result.marked;
        whole.unknown.extend(part.unknown.iter().map(|mark| format!("{here}{mark}")));
        whole.sensitive.extend(part.sensitive.iter().map(|mark| format!("{here}{mark}")));
        part.value
    }

    /// A reference on its own keeps its type. Among other text it is text.
    fn fill(&mut self, text: &str, at: Position) -> Result<Marked> {
        let pieces = template::pieces(text)?;
        if let [Piece::Reference(alone)] = pieces.as_slice() {
            return self.look_up(alone, at);
        }
        let (mut joined, mut is_unknown, mut is_sensitive) =
            (String::with_capacity(text.len()), false, false);
        for piece in &pieces {
            let reference = match piece {
                Piece::Text(text) => {
                    joined.push_str(text);
                    continue;
                }
                Piece::Reference(reference) => reference,
            };
            let found = self.look_up(reference, at)?;
            is_unknown |= !found.unknown.is_empty();
            is_sensitive |= !found.sensitive.is_empty();
            let spelling = match reference {
                Reference::Variable(keys) if !self.names.spellings.is_empty() => {
                    self.names.spellings.get(&keys.join("."))
                }
                _ => None,
            };
            match (spelling, found.value) {
                (Some(spelling), _) => joined.push_str(spelling),
                (_, Value::String(text)) => joined.push_str(&text),
                (_, other) => joined.push_str(&other.to_string()),
            }
        }
        let marked = if is_unknown { unknown() } else { Value::from(joined).into() };
        Ok(Marked { sensitive: Vec::from_iter(is_sensitive.then(String::new)), ..marked })
    }

    fn look_up(&mut self, reference: &Reference<'_>, at: Position) -> Result<Marked> {
        match (reference, self.stage) {
            (Reference::Variable(keys), _) => {
                let used = &mut self.names.used_variables;
                if let Some(&name) = keys.first().filter(|name| !used.contains(**name)) {
                    used.insert(name.into());
                }
                let found = descend(&self.names.variables, keys, "vars")?;
                if found.value.is_null() && found.unknown.is_empty() {
                    let name = keys.join(".");
                    return Err(Problem::new(format!("the variable `{name}` has no value"))
                        .hint(format!("give it one with `--var {name}=…`, or in `params`")));
                }
                Ok(found)
            }
            (Reference::Secret(name), _) => {
                Ok(Marked { sensitive: vec![String::new()], ..self.secret(name)?.into() })
            }
            (Reference::Resource { id, .. }, Stage::Early(_)) => {
                self.result.references.push((id.clone(), at.origin(self.file)));
                Ok(unknown())
            }
            (Reference::Resource { id, part, keys }, Stage::Late(dependencies)) => {
                let Some(dependency) = dependencies.get(id) else {
                    return Err(Problem::new(format!("`{id}` has not had its turn")));
                };
                if *part == Part::Spec {
                    return descend(&dependency.spec, keys, &format!("resources.{id}.spec"));
                }
                match descend(&dependency.outputs, keys, &format!("resources.{id}.outputs")) {
                    Ok(found) if !(dependency.incomplete && keys.is_empty()) => Ok(found),
                    Err(missing) if !dependency.incomplete => {
                        Err(match &dependency.outputs.value {
                            Value::Null => missing.hint("it has never run, so it has no outputs"),
                            Value::Object(all) if all.is_empty() => {
                                missing.hint("it has no outputs")
                            }
                            _ => missing,
                        })
                    }
                    _ => Ok(unknown()),
                }
            }
        }
    }

    fn secret(&mut self, name: &str) -> Result<Value> {
        if let (None, Stage::Early(source)) = (self.names.secrets.get(name), self.stage) {
            let text = String::from_utf8(source.secret(name)?)
                .or_else(|error| decode_text(name, error.into_bytes()))
                .map_err(|_| Problem::new(format!("the secret `{name}` is not UTF-8 text")))?;
            // The line end that an editor or `echo` adds is no part of a one-line secret.
            let line = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
            let text = if line.contains('\n') { text.as_str() } else { line };
            self.names.secrets.insert(name.into(), text.into());
        }
        Ok(self.names.secrets.get(name).map(String::as_str).into())
    }
}

fn unknown() -> Marked {
    Marked { unknown: vec![String::new()], ..Marked::default() }
}

/// The part of `whole` that `keys` lead to. `label` is how the user wrote `whole`.
fn descend(whole: &Marked, keys: &[&str], label: &str) -> Result<Marked> {
    let mut found = Marked::default();
    if !whole.unknown.is_empty() || !whole.sensitive.is_empty() {
        let at = keys.iter().fold(String::new(), |above, key| pointer::child(&above, key));
        found.sensitive = pointer::within(&whole.sensitive, &at);
        found.unknown = pointer::within(&whole.unknown, &at);
        if pointer::covered(&whole.unknown, &at) {
            return Ok(found);
        }
    }
    let mut value = &whole.value;
    for (depth, key) in keys.iter().enumerate() {
        let inner = value.get(key).or_else(|| value.pointer(&pointer::child("", key)));
        value = inner.ok_or_else(|| {
            let label = [&[label], &keys[..depth]].concat().join(".");
            let known = value.as_object().into_iter().flat_map(|object| object.keys());
            Problem::new(format!("`{label}` has no `{key}`"))
                .suggest(key, known.map(String::as_str))
        })?;
    }
    Ok(Marked { value: value.clone(), ..found })
}
