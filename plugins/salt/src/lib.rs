//! The generator for Salt state trees.
//!
//! A [`Session`] holds the config, the grains and the pillar. With it, `compile` makes the low state
//! of SLS files, `lower` makes each state a resource, and a [`Run`] decides at each one's turn what
//! its requisites and guards allow. `command` answers `saltern call`, in the formats of `output`,
//! `agenda` answers the daemon, and `fleet` a master and its minions.

mod accumulators;
mod agenda;
mod command;
mod compile;
mod config;
mod data;
mod fleet;
mod functions;
mod gitfs;
mod glob;
mod grains;
mod lower;
mod matching;
mod output;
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
use saltern_sdk::protocol::invocation::{Account, Reply};

use crate::command::{Command, Course};
use crate::run::Run;
use crate::session::Session;

/// Turns a state tree into resources.
#[derive(Default)]
pub struct Salt {
    run: Option<Run>,
    command: Option<Command>,
}

impl Generator for Salt {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        if let Some(invocation) = source.invocation() {
            return Ok(match Command::start(source, invocation)? {
                Course::Done(reply) => Expansion { reply: Some(reply), ..Expansion::default() },
                Course::Run(parts) => {
                    let (command, run, expansion) = *parts;
                    (self.command, self.run) = (Some(command), Some(run));
                    expansion
                }
            });
        }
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

    fn reply(&mut self, account: Account) -> Result<Reply> {
        let waiting = self.command.as_ref().zip(self.run.as_ref());
        let (command, run) = waiting.ok_or_else(|| Problem::new("no command waits for a run"))?;
        command.finish(run, &account)
    }
}

export_generator!(Salt);
