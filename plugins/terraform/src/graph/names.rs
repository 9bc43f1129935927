//! What an expression sees.

use saltern_hcl::{Child, Entry, Error, Scope, Traversal, Type, Value};
use saltern_sdk::{Problem, Result};

use super::{Graph, Place};
use crate::address::Key;
use crate::config::Repetition;
use crate::surroundings::{self, Surroundings};
use crate::tree::{Referent, Target};

pub(super) struct Names<'a> {
    graph: &'a Graph,
    module: usize,
    /// A variable that is being validated, and its value.
    pub own: Option<(usize, Value)>,
}

impl Graph {
    pub(super) fn names(&self, module: usize) -> Names<'_> {
        Names { graph: self, module, own: None }
    }

    /// The surroundings, as a module may see them.
    pub(super) fn around(&self, module: usize) -> &Surroundings {
        self.around.is_confined.set(self.branch(module).is_fetched);
        &self.around
    }
}

impl Names<'_> {
    /// With `count` or `each` for one instance of the resource or call at `at`.
    pub fn instance(&self, at: usize, key: &Key) -> Result<Child<'_>> {
        let (scope, unknown) = (Child::new(self), Value::unknown);
        let each = |key, value| Value::object([("key", key), ("value", value)]);
        Ok(match (self.graph.branch(self.module).module.repetition(at), key) {
            (Repetition::Count(_), Key::Index(index)) => {
                scope.with("count", Value::object([("index", (*index).into())]))
            }
            (Repetition::Count(_), _) => {
                scope.with("count", Value::object([("index", unknown(Type::Number))]))
            }
            (Repetition::ForEach(_), Key::Name(name)) => {
                let collection = self.graph.value(Place { module: self.module, at: at - 1 })?;
                let key = Value::from(name.clone());
                let value = if collection.fields().is_some() {
                    collection.attribute(name)?
                } else {
                    key.clone()
                };
                scope.with("each", each(key, value))
            }
            (Repetition::ForEach(_), _) => {
                scope.with("each", each(unknown(Type::String), unknown(Type::Any)))
            }
            _ => scope,
        })
    }

    fn around(&self) -> &Surroundings {
        self.graph.around(self.module)
    }

    fn value_of(&self, target: Target) -> Result<Value, Error> {
        let (graph, module) = (self.graph, self.module);
        let place = match (target, &self.own) {
            (Target::Declared(at), Some((own, value))) if at == *own => return Ok(value.clone()),
            (Target::Declared(at) | Target::Inside(at), _) => Place { module, at },
            (Target::Output { call, key, at }, _) => {
                let call = Place { module, at: call };
                let missing = || {
                    Problem::new(format!(
                        "`{}` has no instance `{key}`",
                        graph.declaration(call).name
                    ))
                };
                Place {
                    module: graph.child(call, &key).ok_or_else(|| Error::recoverable(missing()))?,
                    at,
                }
            }
        };
        Ok(graph.value(place)?.clone())
    }
}

impl Scope for Names<'_> {
    fn lookup(&self, traversal: &Traversal) -> Result<(Value, usize), Error> {
        let (referent, steps) =
            self.graph.tree.bind(self.graph.modules[self.module].branch, traversal)?;
        let value = match referent {
            Referent::Target(target) => self.value_of(target)?,
            Referent::ModulePath => self.graph.branch(self.module).module.folder.as_str().into(),
            Referent::RootPath => ".".into(),
            Referent::WorkingFolder => self.around().folder().into(),
            Referent::Workspace => {
                self.around().source.setting().workspace.as_deref().unwrap_or("default").into()
            }
        };
        Ok((value, steps))
    }

    fn read_file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        self.around().read(path)
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        self.around().entry(path)
    }

    fn list_folder(&self, path: &str) -> Result<Vec<(String, Entry)>> {
        Ok(self.around().list(path)?.unwrap_or_default())
    }

    fn home(&self) -> Result<String> {
        self.around().home().map(Into::into)
    }

    fn working_folder(&self) -> Result<String> {
        Ok(self.around().folder().into())
    }

    fn random(&self, bytes: &mut [u8]) -> Result<()> {
        surroundings::fill_at_random(bytes);
        Ok(())
    }

    fn now(&self) -> Option<i64> {
        self.around().is_applying.get().then(surroundings::now)
    }

    fn plan_time(&self) -> Option<i64> {
        (!self.graph.is_checking()).then(|| self.around().start())
    }
}
