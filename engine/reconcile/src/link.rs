//! Describes a round's resources, and draws the edges that follow from that.

use std::collections::HashMap;
use std::sync::Arc;

use saltern_model::graph::Graph;
use saltern_model::ports::{Call, Described, Fault};
use saltern_model::protocol::Resource;
use saltern_model::protocol::state::Request;
use saltern_model::{Identity, Watch};

use crate::expand::{Body, Node, Round};
use crate::selection::Chosen;
use crate::{Problems, World, present, selection};

/// A round's whole order.
#[derive(Default)]
pub struct Links {
    /// For each node, those that go before it.
    pub before: Vec<Vec<usize>>,
    /// Which nodes `--target` and `--exclude` leave in the run.
    pub selected: Vec<bool>,
}

/// What one resource can provide and another need.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Path(&'a str),
    Named(&'a str),
}

pub fn request(resource: &Resource) -> Request<'_> {
    Request {
        id: resource.id.as_str().into(),
        kind: resource.kind.as_str().into(),
        spec: std::borrow::Cow::Borrowed(&resource.spec),
        ..Request::default()
    }
}

pub fn describe(
    world: &World,
    node: &Node,
    resource: &Resource,
    watch: &Arc<Watch>,
) -> Result<Described, Fault> {
    let Body::Module(module) = &node.body else { return Ok(Described::default()) };
    let redactor = &present::redactor(world, resource, None);
    module.describe(&Call {
        request: request(resource),
        folder: &node.folder,
        identity: None,
        redactor,
        watch,
    })
}

/// Describes and links `round` and the stacks in it. A spec that its module refuses is a mistake in
/// the source; a call that breaks off only fails its own resource, at its turn. `whole` says that
/// `--target` has chosen all that is in this round.
pub async fn prepare(world: &Arc<World>, round: &Arc<Round>, whole: bool) -> Result<(), Problems> {
    let rounds = round.with_nested();
    let is_early =
        |node: &Node| matches!(node.body, Body::Module(_)) && node.resource.unknown.is_empty();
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
        async move { Ok(describe(&world, &round.nodes[at], &round.nodes[at].resource, &watch)) }
    };
    let finish = |place: usize, result: saltern_model::Result<_>| {
        let (round, node) = (places[place].0, &places[place].0.nodes[places[place].1]);
        match result.unwrap_or_else(|problem| Err(Fault::Broken(problem))) {
            Err(Fault::Refused(problem)) => return Some(round.blame(world, node, problem)),
            other => drop(node.described.set(other.map(Arc::new).map_err(Into::into))),
        }
        None
    };
    let problems = world.pool.walk(&vec![Vec::new(); places.len()], start, finish).await;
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
    let descriptions: Vec<Vec<&Described>> = round.nodes.iter().map(descriptions_in).collect();
    let mut providers: HashMap<Key<'_>, usize> = HashMap::with_capacity(descriptions.len());
    for (at, described) in
        descriptions.iter().enumerate().flat_map(|(at, all)| all.iter().map(move |it| (at, it)))
    {
        if let Some(Identity::Path(path)) = &described.identity {
            providers.entry(Key::Path(path)).or_insert(at);
        }
        described
            .provides
            .iter()
            .for_each(|key| _ = providers.entry(Key::Named(key)).or_insert(at));
    }
    for (at, all) in descriptions.iter().enumerate() {
        for described in all {
            let provider = |key| providers.get(&key).copied().filter(|&other| other != at);
            let mut above = described.identity.iter().flat_map(Identity::ancestors);
            graph.implied[at].extend(above.find_map(|folder| provider(Key::Path(folder))));
            let paths = described.links.iter().chain(described.reads.iter().map(|(path, _)| path));
            graph.implied[at].extend(paths.filter_map(|path| provider(Key::Path(path))));
            graph.implied[at]
                .extend(described.needs.iter().filter_map(|key| provider(Key::Named(key))));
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
