//! Evaluates Terraform configurations, as OpenTofu 1.11 does.
//!
//! [`config`] reads a folder, and [`tree`] joins the folders and finds what needs what. [`graph`]
//! evaluates that twice: with all variables unknown, to check it, and then to make resources, which
//! [`providers`] map onto Saltern's kinds.

mod address;
mod config;
mod graph;
mod inheritance;
mod providers;
mod surroundings;
mod tree;
mod variables;

use std::rc::Rc;

use saltern_sdk::protocol::Origin;
use saltern_sdk::protocol::generator::{Expansion, ResolveRequest, Resolved};
use saltern_sdk::{Generator, Problem, Result, Source};

use crate::graph::Graph;
use crate::surroundings::Surroundings;
use crate::tree::Tree;

#[derive(Default)]
struct Terraform {
    /// As the first round left it, which serves both a plan and its apply.
    first: Option<Graph>,
    /// That, with what the pass under way has taught it.
    current: Option<Graph>,
}

/// `problem`, at `origin` unless it has a place.
fn placed(problem: Problem, origin: &Origin) -> Problem {
    if problem.origin.is_some() { problem } else { problem.at(origin.clone()) }
}

impl Terraform {
    fn begin(&mut self, around: &Rc<Surroundings>) -> Result<Expansion> {
        let failed = |problems| Ok(Expansion { problems, ..Expansion::default() });
        let tree = match Tree::load(around) {
            Ok(tree) => Rc::new(tree),
            Err(problems) => return failed(problems),
        };
        let problems = Graph::check(&tree, around);
        if !problems.is_empty() || around.source.setting().checks_only {
            return failed(problems);
        }
        let inputs = variables::gather(tree.root(), around);
        if !inputs.problems.is_empty() {
            return Ok(Expansion { questions: inputs.questions, ..failed(inputs.problems)? });
        }
        let mut graph = Graph::new(&tree, around, Some(inputs.values));
        graph.advance();
        let inherited = inheritance::read(&mut graph, &tree, around);
        let mut expansion = graph.end_round();
        match inherited {
            Ok(inherited) => (expansion.heirlooms, expansion.inherited_outputs) = inherited,
            Err(problem) if expansion.problems.is_empty() => expansion.problems.push(problem),
            Err(_) => {}
        }
        (expansion.declared, expansion.releases) = (tree.protected(), tree.released());
        *self = Self { first: Some(graph), current: None };
        Ok(expansion)
    }

    fn graph(&mut self, applying: bool) -> Result<&mut Graph> {
        let first = self.first.as_ref().ok_or_else(|| Problem::new("nothing was expanded"))?;
        if first.around.is_applying.replace(applying) != applying {
            self.current = None;
        }
        Ok(self.current.get_or_insert_with(|| first.for_new_pass()))
    }
}

impl Generator for Terraform {
    fn expand(&mut self, source: &Source) -> Result<Expansion> {
        if source.round() > 0 {
            let graph = self.graph(source.is_applying())?;
            graph.learn(source.dependencies());
            graph.advance();
            return Ok(Expansion { warnings: graph.around.warnings.take(), ..graph.end_round() });
        }
        let around = Rc::new(Surroundings::new(source));
        let expansion = self.begin(&around)?;
        let warnings = around.warnings.take();
        Ok(Expansion { removes_first: true, empty_on_purpose: true, warnings, ..expansion })
    }

    fn resolve(&mut self, request: &ResolveRequest) -> Result<Resolved> {
        let graph = self.graph(request.applying)?;
        graph.learn(&request.dependencies);
        let failed = |problem| Resolved { problem: Some(problem), ..Resolved::default() };
        let resolved = graph.resolve(&request.subject).unwrap_or_else(failed);
        Ok(Resolved { warnings: graph.around.warnings.take(), ..resolved })
    }
}

saltern_sdk::export_generator!(Terraform);
