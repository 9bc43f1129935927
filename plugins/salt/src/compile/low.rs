//! One call of a state function.

use std::collections::HashMap;
use std::rc::Rc;

use saltern_jinja::{Dict, Value};
use saltern_sdk::Problem;
use saltern_sdk::protocol::Origin;

use super::High;
use super::declaration::Sls;
use crate::data::{one_or_many, repacked};

/// One call of a state function.
#[derive(Clone)]
pub struct Chunk {
    pub id: Rc<str>,
    pub name: Rc<str>,
    pub module: Rc<str>,
    pub function: Rc<str>,
    /// With `name`, the requisites and the guards.
    pub arguments: Dict,
    pub sls: Rc<Sls>,
    pub origin: Origin,
    /// Its place under `names`, from 1.
    pub name_order: usize,
}

impl Chunk {
    /// Such as `file.managed`.
    pub fn kind(&self) -> String {
        [&*self.module, &self.function].join(".")
    }

    /// Whether its `check_cmd` vets a new file, where that of any other state decides its result.
    pub fn checks_own_file(&self) -> bool {
        &*self.module == "file" && matches!(&*self.function, "managed" | "serialize")
    }

    /// A mistake in this state. `predicate` goes on from its name.
    pub fn problem(&self, predicate: &str) -> Problem {
        Problem::new(format!("state `{}` in SLS `{}` {predicate}", self.id, self.sls.name))
            .at(self.origin.clone())
    }

    /// As `state.show_lowstate` gives it.
    pub fn show(&self) -> Value {
        let shown = Dict::from_iter([("state", self.module.clone()), ("name", self.name.clone())]);
        self.sls.annotate(&shown);
        shown.insert("__id__", self.id.clone());
        shown.update(&self.arguments);
        shown.insert("fun", self.function.clone());
        Value::Dict(shown)
    }
}

impl High {
    /// One chunk for each declaration, or for each of its `names`.
    pub(super) fn into_chunks(self) -> Vec<Chunk> {
        let mut chunks = Vec::with_capacity(self.states.len());
        for state in self.states {
            for declaration in state.declarations {
                let arguments = declaration.arguments;
                let names = one_or_many(arguments.remove("names"));
                arguments.remove("state");
                let name = match arguments.get("name") {
                    Some(Value::Str(name)) => name,
                    _ => state.id.clone(),
                };
                arguments.insert("name", name.clone());
                let chunk = Chunk {
                    id: state.id.clone(),
                    name,
                    module: declaration.module,
                    function: declaration.function.unwrap_or_default(),
                    arguments,
                    sls: state.sls.clone(),
                    origin: state.origin.clone(),
                    name_order: 0,
                };
                if names.is_empty() {
                    chunks.push(chunk)
                } else {
                    chunks.extend(for_each_name(&chunk, names))
                }
            }
        }
        chunks
    }
}

fn for_each_name(model: &Chunk, entries: Vec<Value>) -> Vec<Chunk> {
    let mut chunks: Vec<Chunk> = Vec::with_capacity(entries.len());
    let mut places = HashMap::new();
    for entry in entries {
        let first = entry.as_dict().and_then(|it| it.entries().into_iter().next());
        let (name, overrides) = first.unwrap_or((entry, Value::None));
        let arguments = model.arguments.copy();
        arguments.insert("name", name);
        arguments.update(&repacked(Some(overrides)));
        let name: Rc<str> = arguments.get("name").unwrap_or_default().to_string().into();
        let at = *places.entry(name.clone()).or_insert(chunks.len());
        let chunk = Chunk { name, arguments, name_order: at + 1, ..model.clone() };
        match chunks.get_mut(at) {
            Some(earlier) => *earlier = chunk,
            None => chunks.push(chunk),
        }
    }
    chunks
}
