//! The generator for `saltern.yaml`.

mod evaluate;
mod stack;
mod template;
mod tree;

#[cfg(test)]
mod tests;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::{Document, Marked, ResolveRequest};

use stack::Stack;

const FILE_NAMES: [&str; 2] = ["saltern.yaml", "saltern.yml"];

#[derive(Default)]
struct Yaml {
    stack: Stack,
}

impl Generator for Yaml {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        Ok(self.stack.read(&documents(source)?, source))
    }

    fn resolve(&mut self, request: &ResolveRequest) -> Result<Marked> {
        self.stack.resolve(request)
    }

    fn locate(&self, id: &str, field: &str) -> Option<Origin> {
        self.stack.locate(id, field)
    }

    fn stack_name(source: &Source) -> Result<Option<String>> {
        documents(source)?.first().map_or(Ok(None), stack::name_in)
    }
}

fn documents(source: &Source) -> Result<Vec<Document>> {
    if !source.documents().is_empty() {
        return Ok(source.documents().to_vec());
    }
    let mut found = Vec::new();
    for name in FILE_NAMES {
        found.extend(source.read_text(name)?.map(|text| Document { name: name.into(), text }));
    }
    match found.len() {
        0 => Err(Problem::new("there is no `saltern.yaml` here")),
        1 => Ok(found),
        _ => Err(Problem::new("both `saltern.yaml` and `saltern.yml` exist").hint("remove one")),
    }
}

export_generator!(Yaml);
