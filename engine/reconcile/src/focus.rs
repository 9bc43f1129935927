//! A pass that looks at a few resources, and at those that their changes concern.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::protocol::pointer::covered;

use crate::outcome::Outcome;
use crate::round::{Body, Node, Round};

pub struct Focus {
    /// The keys that were asked for, and those of the stacks that hold them.
    keys: HashSet<String>,
    /// The stacks that a change has roused, with all that is in them.
    roused_stacks: Mutex<Vec<String>>,
}

/// The part of a round that a pass walks. Its nodes are numbered by their place in `nodes`.
pub struct Part {
    pub nodes: Vec<usize>,
    pub before: Vec<Vec<usize>>,
}

/// Whether a change to `earlier`, which goes directly before `node`, may give that work to do.
fn concerns(earlier: &Node, node: &Node) -> bool {
    node.is_late()
        || node.resource.handling.rechecks
        || matches!(node.body, Body::Join)
        || earlier.notifies.contains(&node.key)
}

impl Focus {
    pub fn new(asked: &BTreeSet<String>) -> Self {
        let stacks = asked.iter().flat_map(|key| key.match_indices('/').map(|it| &key[..it.0]));
        let stacks = stacks.map(|it| format!("{it}/"));
        Self {
            keys: asked.iter().cloned().chain(stacks).collect(),
            roused_stacks: Mutex::default(),
        }
    }

    /// Whether a node has its turn whatever comes of those before it.
    pub fn is_on(&self, node: &Node) -> bool {
        self.keys.contains(&node.key)
            || matches!(node.body, Body::Stack(_)) && self.keys.contains(&format!("{}/", node.key))
            || covered(&self.roused_stacks.lock(), &node.key)
    }

    /// Whether a node has its turn, given what came of those before it.
    pub fn admits(&self, round: &Round, node: &Node, outcomes: &[Arc<Outcome>]) -> bool {
        let rouses = |outcome: &Arc<Outcome>| {
            round.index.get(&outcome.resource.id).map(|at| &round.nodes[*at]).is_some_and(|it| {
                let passes_on = matches!(it.body, Body::Join) && outcome.touched;
                (outcome.item.action.is_change() || passes_on) && concerns(it, node)
            })
        };
        let is_roused = outcomes.iter().any(rouses);
        if is_roused && matches!(node.body, Body::Stack(_)) {
            self.roused_stacks.lock().push(node.key.clone());
        }
        is_roused || self.is_on(node)
    }

    /// The nodes that may have a turn, and those that they and the outputs draw on, in their order.
    pub fn part_of(&self, round: &Round, before: &[Vec<usize>]) -> Part {
        let mut next = Vec::from_iter((0..before.len()).filter(|at| self.is_on(&round.nodes[*at])));
        let mut active = BTreeSet::from_iter(next.iter().copied());
        let after = saltern_model::graph::reversed(before);
        while let Some(at) = next.pop() {
            let is_concerned = |it: &&usize| concerns(&round.nodes[at], &round.nodes[**it]);
            next.extend(after[at].iter().filter(is_concerned).filter(|it| active.insert(**it)));
        }
        let needed =
            round.outputs.iter().flat_map(|it| &it.needs).flat_map(|it| round.index.get(it));
        let inputs = active.iter().flat_map(|at| &before[*at]);
        let nodes = BTreeSet::from_iter(active.iter().chain(inputs).chain(needed).copied());
        let place: HashMap<usize, usize> = nodes.iter().copied().zip(0..).collect();
        let kept = |at: &usize| before[*at].iter().flat_map(|it| place.get(it)).copied().collect();
        Part { before: nodes.iter().map(kept).collect(), nodes: nodes.into_iter().collect() }
    }
}
