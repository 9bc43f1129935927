//! One look at each group of like resources, before their turns.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use saltern_model::Watch;
use saltern_model::ports::{Call, Described};
use saltern_model::protocol::state::Survey;
use serde_json::Value;

use crate::connect::Surroundings;
use crate::describe;
use crate::pass::Pass;
use crate::round::{Body, Node, Round};

/// What a survey said of one resource.
#[derive(Clone)]
pub struct Hint {
    pub value: Value,
    /// It holds even after a change to what the resource depends on.
    pub is_lasting: bool,
}

fn settled(node: &Node) -> Option<&Described> {
    node.described.get()?.as_deref().ok().filter(|it| !it.is_provisional())
}

/// Hints by node. If a survey fails, each plan looks for itself, and reports the cause.
pub async fn all(pass: &Arc<Pass>, round: &Arc<Round>, selected: &[bool]) -> HashMap<usize, Hint> {
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (at, node) in round.nodes.iter().enumerate().filter(|(at, _)| selected[*at]) {
        if let (Body::Module(module), Some(described)) = (&node.body, settled(node))
            && module.traits().surveys
        {
            let place = described.connection.as_ref().map(|it| &it.view);
            let place = place.map(|it| (&it.realm, &it.name, &it.namespace, &it.home));
            groups.entry((&node.resource.kind, &described.survey_key, place)).or_default().push(at);
        }
    }
    let groups = groups.into_values().filter(|group| group.len() > 1 && pass.stopped().is_none());
    let groups = Vec::from_iter(groups);
    let start = |at: usize, _, watch| {
        let (pass, round, group) = (pass.clone(), round.clone(), groups[at].clone());
        async move { Ok(one(&pass, &round, &group, &watch)) }
    };
    let mut hints = HashMap::new();
    let finish = |at: usize, survey: saltern_model::Result<Survey>| {
        let Survey { hints: mut found, lasting } = survey.unwrap_or_default();
        hints.extend(groups[at].iter().filter_map(|&at| {
            let value = found.remove(&round.nodes[at].resource.id)?;
            Some((at, Hint { value, is_lasting: lasting }))
        }));
    };
    pass.world.pool.walk(&vec![Vec::new(); groups.len()], &[], start, finish).await;
    hints
}

fn one(pass: &Pass, round: &Round, group: &[usize], watch: &Arc<Watch>) -> Survey {
    let (nodes, first) = (|| group.iter().map(|at| &round.nodes[*at]), &round.nodes[group[0]]);
    let Body::Module(module) = &first.body else { return Survey::default() };
    let mut redactor = pass.world.options.redactor.clone();
    let marked = nodes().map(|node| &node.resource).filter(|it| !it.sensitive.is_empty());
    Arc::make_mut(&mut redactor).add_all_marked(marked.map(|it| (&it.spec, &*it.sensitive)));
    let connection = settled(first).and_then(|it| it.connection.clone());
    let around = Surroundings { connection, ..Surroundings::default() };
    let calls = Vec::from_iter(nodes().map(|node| Call {
        request: around.complete(&pass.world, &node.key, describe::request(&node.resource)),
        folder: &node.folder,
        identity: None,
        connection: around.connection.as_deref(),
        redactor: &redactor,
        watch,
    }));
    module.survey(&calls).unwrap_or_default()
}
