//! What stands under one ID of an SLS file.

use std::rc::Rc;

use saltern_jinja::{Dict, Value};
use saltern_sdk::protocol::Origin;
use saltern_sdk::{Problem, Result};

use super::Requisite;
use crate::data::{only_entry, single};

/// An SLS file that was rendered.
#[derive(Debug, Default)]
pub struct Sls {
    pub name: Rc<str>,
    pub environment: Rc<str>,
    /// The one that first included it.
    pub includer: Option<Rc<Sls>>,
}

impl Sls {
    /// The names of those that led to it, the nearest first.
    pub fn includers(&self) -> impl Iterator<Item = &Rc<str>> {
        std::iter::successors(self.includer.as_deref(), |it| it.includer.as_deref())
            .map(|it| &it.name)
    }

    /// Adds Salt's `__sls__` and its relatives to a state that is shown.
    pub fn annotate(&self, shown: &Dict) {
        shown.insert("__sls__", self.name.clone());
        shown.insert("__env__", self.environment.clone());
        if self.includer.is_some() {
            shown.insert("__sls_included_from__", self.includers().cloned().collect::<Value>());
        }
    }
}

/// An ID and what it declares.
pub struct State {
    pub id: Rc<str>,
    pub sls: Rc<Sls>,
    pub origin: Origin,
    pub declarations: Vec<Declaration>,
}

/// One state module's part of an ID.
pub struct Declaration {
    pub module: Rc<str>,
    /// Only an `extend` may leave it out.
    pub function: Option<Rc<str>>,
    /// How many arguments stand before the function, if that is an item of the list.
    pub function_place: Option<usize>,
    pub arguments: Dict,
}

impl State {
    /// Reads each of Salt's spellings: `id: m.f`, `m.f: [arguments]` and `m: [f, arguments]`.
    pub fn parse(id: &Value, body: &Value, sls: &Rc<Sls>, origin: Origin) -> Result<Self> {
        let Value::Str(id) = id else {
            let problem = format!("the ID `{id}` in SLS `{}` is not text", sls.name);
            return Err(Problem::new(problem).at(origin).hint("put it in quotes"));
        };
        let mut state = Self { id: id.clone(), sls: sls.clone(), origin, declarations: Vec::new() };
        let mut entries = match body {
            Value::Str(short) if short.contains('.') => vec![(body.clone(), Vec::new().into())],
            Value::Dict(body) => body.entries(),
            _ => return Err(state.problem("must hold a mapping, or `module.function`")),
        };
        // Salt numbers the long form first.
        entries.sort_by_key(|(key, _)| key.as_str().is_some_and(|it| it.contains('.')));
        for (key, items) in entries {
            let key = key.to_string();
            if key.starts_with("__") {
                continue;
            }
            let declaration = state.parse_declaration(&key, &items)?;
            if state.declaration(&declaration.module).is_some() {
                let problem = format!("declares the module `{}` twice", declaration.module);
                return Err(state.problem(&problem).hint("give each its own ID"));
            }
            state.declarations.push(declaration);
        }
        Ok(state)
    }

    fn parse_declaration(&self, key: &str, items: &Value) -> Result<Declaration> {
        let Some(items) = items.as_items() else {
            let hint = match items {
                Value::None => format!("with no arguments, write `{key}: []`"),
                _ => "start each argument with `- `".to_owned(),
            };
            return Err(self.problem(&format!("needs a list under `{key}`")).hint(hint));
        };
        let mut parts = key.split('.').map(Rc::from);
        let module = parts.next().unwrap_or_default();
        let (mut function, arguments) = (parts.next(), Dict::new());
        let mut function_place = None;
        for item in items {
            match item {
                Value::Str(word) if function.is_some() || word.trim().contains(' ') => {
                    let problem =
                        format!("has `{word}`, which is neither its function nor an argument");
                    return Err(self
                        .problem(&problem)
                        .hint("an argument is written `- name: value`"));
                }
                Value::Str(word) => {
                    (function, function_place) = (Some(word), Some(arguments.len()))
                }
                Value::Dict(entries) => {
                    for (name, value) in entries.entries() {
                        self.add_argument(&arguments, name, value)?;
                    }
                }
                // Salt passes over an empty item, which a template may well leave behind.
                _ => {}
            }
        }
        Ok(Declaration { module, function, function_place, arguments })
    }

    fn add_argument(&self, arguments: &Dict, name: Value, mut value: Value) -> Result<()> {
        let word = name.as_str().unwrap_or_default();
        let is_requisite = Requisite::named(word).is_some();
        if (is_requisite || word == "names") && value.as_list().is_none() {
            return Err(self.problem(&format!("needs a list under `{word}`")));
        }
        for target in value.as_items().filter(|_| is_requisite).unwrap_or_default() {
            if target.as_str().is_none() && only_entry(&target).is_none() {
                let problem = format!("has `{target}` under `{word}`");
                return Err(self.problem(&problem).hint("write each target as `- module: ID`"));
            }
        }
        if word == "names"
            && let Some(earlier) = arguments.get(word)
        {
            value = [earlier, value].iter().filter_map(Value::as_items).flatten().collect();
        }
        arguments.insert(name, value);
        Ok(())
    }

    /// The part that belongs to a module.
    pub fn declaration(&self, module: &str) -> Option<&Declaration> {
        self.declarations.iter().find(|it| &*it.module == module)
    }

    /// A mistake in this state. `predicate` goes on from its name.
    pub fn problem(&self, predicate: &str) -> Problem {
        Problem::new(format!("state `{}` in SLS `{}` {predicate}", self.id, self.sls.name))
            .at(self.origin.clone())
    }

    /// As `state.show_sls` gives it.
    pub fn show(&self) -> Dict {
        let shown = Dict::new();
        for Declaration { module, function, function_place, arguments } in &self.declarations {
            let entries = arguments.entries();
            let is_numbered = entries.last().is_some_and(|(key, _)| key.as_str() == Some("order"));
            let mut items: Vec<Value> = entries.into_iter().map(|(k, v)| single(k, v)).collect();
            let place = function_place.unwrap_or(items.len() - usize::from(is_numbered));
            items.splice(
                place.min(items.len())..place.min(items.len()),
                function.clone().map(Value::from),
            );
            shown.insert(module.clone(), items);
        }
        self.sls.annotate(&shown);
        shown
    }
}
