//! The generator for Salt state trees.
//!
//! A [`Session`] holds the config, the grains and the pillar. With it, `compile` makes the low state
//! of SLS files, `lower` makes each state a resource, and a [`Run`] decides at each one's turn what
//! its requisites and guards allow.

mod compile;
mod config;
mod data;
mod functions;
mod gitfs;
mod glob;
mod grains;
mod lower;
mod matching;
mod pillar;
mod render;
mod request;
mod run;
mod session;
#[cfg(test)]
mod tests;
mod top;
mod tree;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::{ResolveRequest, Resolved};

use crate::run::Run;
use crate::session::Session;

/// Turns a state tree into resources.
#[derive(Default)]
pub struct Salt {
    run: Option<Run>,
}

impl Generator for Salt {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        let session = Session::open(source)?;
        let arguments = session.options.arguments();
        Ok(match Run::compile(session, "state.apply", arguments) {
            Ok((run, expansion)) => {
                self.run = Some(run);
                expansion
            }
            Err(problems) => Expansion { problems, ..Expansion::default() },
        })
    }

    fn resolve(&mut self, request: &ResolveRequest) -> Result<Resolved> {
        self.run.as_mut().ok_or_else(|| Problem::new("no states were compiled"))?.resolve(request)
    }
}

export_generator!(Salt);
