//! The annotations that `buildMetadata` asks for.

use std::rc::Rc;

use crate::node::looks_typed;
use crate::object::{Id, Object, Type};

/// A file, or a generator or transformer that is configured in it.
#[derive(Clone)]
pub struct Provenance {
    pub path: String,
    pub repository: String,
    pub revision: String,
    pub by: Option<Id>,
}

impl Provenance {
    pub fn by(self, id: Id) -> Rc<Self> {
        Rc::new(Self { by: Some(id), ..self })
    }

    pub fn by_builtin(self, kind: &str) -> Rc<Self> {
        self.by(Id { of: Type::new("builtin", kind), ..Id::default() })
    }

    pub fn to_yaml(&self) -> String {
        let line = |key: &str, value: &str| match value {
            "" => String::new(),
            _ if looks_typed(value) => format!("{key}: \"{value}\"\n"),
            _ => format!("{key}: {value}\n"),
        };
        let repository = line("repo", &self.repository) + &line("ref", &self.revision);
        let Some(id) = &self.by else { return line("path", &self.path) + &repository };
        [
            repository,
            line("configuredIn", &self.path),
            "configuredBy:\n".into(),
            line("  apiVersion", &id.of.api_version()),
            line("  kind", &id.of.kind),
            line("  name", &id.name),
            line("  namespace", &id.namespace),
        ]
        .concat()
    }
}

pub fn list_to_yaml(list: &[Rc<Provenance>]) -> String {
    list.iter().map(|it| format!("- {}\n", it.to_yaml().trim_end().replace('\n', "\n  "))).collect()
}

/// Kustomize notes a transformer on every object, changed or not.
pub fn note_transformer(objects: &mut [Object], transformer: Option<Rc<Provenance>>) {
    let Some(transformer) = transformer else { return };
    objects.iter_mut().for_each(|it| it.history.changed_by.push(transformer.clone()));
}
