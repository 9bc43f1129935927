//! Builds a kustomization as Kustomize 5.8 does. Start at [`assemble`].

mod assemble;
mod builtins;
mod charts;
mod default_fields;
mod fields;
mod finish;
mod folder;
mod generators;
mod images;
mod node;
mod object;
mod patch;
mod provenance;
mod references;
mod remote;
mod replace;
mod run;
mod schema;
mod select;
mod setting;
#[cfg(test)]
mod tests;
mod transformers;
mod vars;

use saltern_manifests::Objects;
use saltern_sdk::prelude::*;

use crate::run::Run;

#[derive(Default)]
struct Kustomize;

impl Generator for Kustomize {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        let mut objects = Objects::new(source.setting());
        for (value, origin) in assemble::build(&Run::new(source)?)? {
            objects.add_value(value, origin);
        }
        Ok(objects.take_expansion())
    }
}

export_generator!(Kustomize);
