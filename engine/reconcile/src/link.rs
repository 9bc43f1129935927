//! Describes a round's resources, and draws the edges that follow from that.

use std::collections::HashMap;
use std::sync::Arc;

use saltern_model::Identity;
use saltern_model::graph::Graph;
use saltern_model::ports::{Described, Fault};

use crate::describe::Subject;
use crate::round::{Body, Node, Round};
use crate::selection::Chosen;
use crate::{Problems, World, selection};

/// A round's whole order.
#[derive(Default)]
pub struct Links {
    /// For each node, those that go before it.
    pub before: Vec<Vec<usize>>,
    /// Which nodes `--target` and `--exclude` leave in the run.
    pub selected: Vec<bool>,
}

/// Describes and links `round` and the stacks in it. A spec that its module refuses is a mistake in
/// the source; a call that breaks off only fails its own resource, at its turn. `whole` says that
/// `--target` has chosen all that is in this round.
pub async fn prepare(world: &Arc<World>, round: &Arc<Round>, whole: bool) -> Result<(), Problems> {
    let rounds = round.with_nested();
    let is_early = |node: &Node| matches!(node.body, Body::Module(_)) && !node.is_late();
    let places: Vec<(&Arc<Round>, usize)> = rounds
        .iter()
        .flat_map(|round| {
            (0..round.nodes.len())
                .filter(|&at| is_early(&round.nodes[at]))
                .map(move |at| (round, at))
        })
        .collect();
    let start = |place: usize, _, watch| {
        let (world, round, at) = (world.clone(), places[place].0.clone(), places[place].1);
        async move {
            let (world, round, node, watch) = (&*world, &*round, &round.nodes[at], &watch);
            let Body::Module(module) = &node.body else { return Ok(Ok(Described::default())) };
            Ok(Subject { world, round, node, module: &**module, resource: &node.resource, watch }
                .early())
        }
    };
    let finish = |place: usize, result: saltern_model::Result<_>| {
        let (round, node) = (places[place].0, &places[place].0.nodes[places[place].1]);
        match result.unwrap_or_else(|problem| Err(Fault::Broken(problem))) {
            Err(Fault::Refused(problem)) if !node.is_scripted && !round.unit.is_independent => {
                return Some(round.blame(world, node, problem));
            }
            other => drop(node.described.set(other.map(Arc::new).map_err(Into::into))),
        }
        None
    };
    let problems = world.pool.walk(&vec![Vec::new(); places.len()], &[], start, finish).await;
    let mut problems: Problems = problems.into_iter().flatten().collect();
    // A missing approval is the same mistake for every resource of its plugin.
    problems.dedup_by(|later, first| later.field.is_none() && later.message == first.message);
    if problems.is_empty() {
        link(world, round, if whole { Chosen::Wholly } else { Chosen::Partly });
        return Ok(());
    }
    Err(problems)
}

fn link(world: &World, round: &Round, chosen: Chosen) {
    let mut graph = Graph { firm: round.firm.clone(), ..Graph::new(round.nodes.len()) };
    // A script's order is its own.
    let unscripted = round.nodes.iter().filter(|_| !round.terms.in_order);
    let descriptions: Vec<Vec<&Described>> = unscripted.map(descriptions_in).collect();
    let mut paths: HashMap<&str, usize> = HashMap::with_capacity(descriptions.len());
    let mut providers: HashMap<&str, Vec<usize>> = HashMap::new();
    for (at, described) in
        descriptions.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, it)))
    {
        if let Some(Identity::Path(path)) = &described.identity {
            paths.entry(path).or_insert(at);
        }
        for key in &described.provides {
            let known = providers.entry(key).or_default();
            known.extend((known.last() != Some(&at)).then_some(at));
        }
    }
    for (at, all) in descriptions.iter().enumerate() {
        for described in all {
            let manager = |path: &str| paths.get(path).copied().filter(|&other| other != at);
            let mut above = described.identity.iter().flat_map(Identity::ancestors);
            graph.implied[at].extend(above.find_map(manager));
            let used = described.links.iter().chain(described.reads.iter().map(|(path, _)| path));
            graph.implied[at].extend(used.filter_map(|path| manager(path)));
            // A nested stack that has what it needs waits for no other.
            let others = described.needs.iter().filter_map(|key| providers.get(key.as_str()));
            graph.implied[at]
                .extend(others.filter(|all| all.binary_search(&at).is_err()).flatten());
        }
    }
    let before = graph.settle().unwrap_or(graph.firm);
    let chosen = selection::of_round(&world.options, round, &before, chosen);
    for (node, chosen) in round.nodes.iter().zip(&chosen) {
        if let Body::Stack(Some(inner)) = &node.body {
            link(world, inner, *chosen);
        }
    }
    let selected = chosen.into_iter().map(|chosen| chosen != Chosen::Not).collect();
    let _ = round.links.set(Links { before, selected });
}

/// A nested stack provides and needs all that its resources do.
fn descriptions_in(node: &Node) -> Vec<&Described> {
    match &node.body {
        Body::Stack(Some(inner)) => inner.nodes.iter().flat_map(descriptions_in).collect(),
        _ => node.described.get().into_iter().flatten().map(Arc::as_ref).collect(),
    }
}
