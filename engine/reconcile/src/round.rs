//! The resources of one call to `expand`, and the edges that their generator asked for.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use saltern_model::graph::Graph;
use saltern_model::ports::{Described, StateModule, Traits};
use saltern_model::protocol::generator::{Marked, Output};
use saltern_model::protocol::invocation::Reply;
use saltern_model::protocol::manifest::Ownership;
use saltern_model::protocol::upkeep::{Feed, Herald, Upkeep};
use saltern_model::protocol::{Condition, Heirloom, Resource, STACK_KIND, pointer};
use saltern_model::{Problem, Result};

use crate::expand::{MAX_PROBLEMS, Unit};
use crate::link::Links;
use crate::{Problems, World};

/// The resources of one call to `expand`.
pub struct Round {
    pub unit: Arc<Unit>,
    pub nodes: Vec<Node>,
    /// The nodes by their own ids.
    pub index: HashMap<String, usize>,
    /// The edges that the generator asked for.
    pub firm: Vec<Vec<usize>>,
    pub name: Option<String>,
    pub outputs: Vec<Output>,
    pub waits_for: Vec<String>,
    pub terms: Terms,
    pub links: OnceLock<Links>,
}

/// What an expansion says of its stack as a whole.
pub struct Terms {
    pub may_be_empty: bool,
    pub prunes_after_success: bool,
    pub prunes_nothing: bool,
    pub edition: serde_json::Value,
    pub upkeep: Upkeep,
    pub feeds: Vec<Feed>,
    pub heralds: Vec<Herald>,
    pub removes_first: bool,
    pub in_order: bool,
    pub plans_only: bool,
    pub reply: Option<Reply>,
    pub releases: Vec<String>,
    pub declared: Vec<String>,
    pub heirlooms: Vec<Heirloom>,
    pub inherited_outputs: BTreeMap<String, Marked>,
    pub warnings: Problems,
}

pub struct Node {
    /// Its id, behind the ids of the stacks that hold it.
    pub key: String,
    /// Its own other names, and those of the stacks that hold it.
    pub aliases: Vec<String>,
    pub resource: Arc<Resource>,
    pub folder: Arc<Path>,
    /// Its generator had downloaded something.
    pub from_download: bool,
    pub body: Body,
    /// For an independent stack: why its source cannot be expanded.
    pub flaw: Option<Problem>,
    /// The keys of those who are notified when it changes.
    pub notifies: Vec<String>,
    /// Another resource waits until it is ready.
    pub is_awaited: bool,
    /// It is part of a script, so any other resource may manage the same thing.
    pub is_scripted: bool,
    /// The sensitive parts of its spec, before its schema added to them.
    pub own_secrets: Vec<String>,
    /// Not set for a late spec.
    pub described: OnceLock<Result<Arc<Described>>>,
}

pub enum Body {
    Module(Arc<dyn StateModule>),
    /// With its first round, unless its spec is late.
    Stack(Option<Arc<Round>>),
    Join,
    Call,
    /// In a script: its kind or its spec is wrong, which fails it at its turn.
    Flawed(Problem),
}

impl Node {
    /// Whether nothing can be made of it before its turn.
    pub fn is_late(&self) -> bool {
        let Resource { kind, unknown, handling, .. } = &*self.resource;
        !unknown.is_empty()
            || handling.connects_late
            || kind == STACK_KIND && !handling.ignore_changes.is_empty()
    }

    /// Who else may manage its thing, given what its kind says of that.
    pub fn ownership(&self, traits: &Traits) -> Ownership {
        if self.is_scripted { Ownership::Part } else { traits.ownership }
    }

    /// Whether one of `names` is its key, a stack that holds it, or an alias.
    pub fn is_named_by(&self, names: &[String]) -> bool {
        pointer::covered(names, &self.key) || self.aliases.iter().any(|it| names.contains(it))
    }
}

impl Round {
    /// Expands the nested stacks whose specs are known.
    pub fn with_stacks(mut self, world: &World) -> Result<Arc<Self>, Problems> {
        for at in 0..self.nodes.len() {
            let node = &self.nodes[at];
            if matches!(node.body, Body::Stack(_)) && !node.is_late() {
                // One mistake may repeat in every branch below, so the first branch with any ends it.
                let (inner, flaw) = self.open(world, node)?;
                inner.iter().for_each(|it| it.retire_generator(world));
                (self.nodes[at].body, self.nodes[at].flaw) = (Body::Stack(inner), flaw);
            }
        }
        Ok(Arc::new(self))
    }

    /// This round and those of the stacks in it that are expanded already, parents first.
    pub fn with_nested(self: &Arc<Self>) -> Vec<Arc<Self>> {
        let mut rounds = vec![self.clone()];
        for node in &self.nodes {
            if let Body::Stack(Some(inner)) = &node.body {
                rounds.extend(inner.with_nested());
            }
        }
        rounds
    }

    /// The nodes that `--target` and `--exclude` leave in the run; all, until it is linked.
    pub fn selected(&self) -> impl Iterator<Item = &Node> {
        let is_selected = |at: usize| self.links.get().is_none_or(|links| links.selected[at]);
        self.nodes.iter().enumerate().filter(move |(at, _)| is_selected(*at)).map(|(_, node)| node)
    }

    /// Whether a node is left out of the counts, and of the list of records.
    pub fn is_incidental(&self, node: &Node) -> bool {
        self.unit.is_counted_as_one
            || node.resource.handling.silent
            || node.resource.handling.rehearsal
            || matches!(node.body, Body::Join)
    }

    /// Says whose a problem is and where that was written, and masks it.
    pub fn blame(&self, world: &World, node: &Node, problem: Problem) -> Problem {
        self.unit.blame(world, &node.resource, problem)
    }
}

impl Round {
    pub fn draw_edges(
        &mut self,
        world: &World,
        is_earlier: &dyn Fn(&str) -> bool,
    ) -> Result<(), Problems> {
        let mut graph = Graph::new(self.nodes.len());
        let (mut problems, mut notifications, mut awaited_ready) =
            (Vec::new(), Vec::new(), Vec::new());
        let missing = |id: &str| Problem::new(format!("there is no resource `{id}`"));
        for (at, node) in self.nodes.iter().enumerate() {
            for edge in &node.resource.edges {
                match self.index.get(&edge.on) {
                    Some(&other) if self.terms.in_order && other >= at => {
                        let problem = format!("it waits for `{}`, whose turn is later", edge.on);
                        problems.push(self.blame(world, node, Problem::new(problem)));
                    }
                    Some(&other) => {
                        graph.firm[at].push(other);
                        awaited_ready.extend((edge.condition == Condition::Ready).then_some(other));
                        if matches!(edge.condition, Condition::Changed | Condition::Notifies) {
                            notifications.push((other, at));
                        }
                    }
                    None if is_earlier(&edge.on) || problems.len() >= MAX_PROBLEMS => {}
                    None => problems.push(self.blame(world, node, missing(&edge.on))),
                }
            }
        }
        let awaited =
            self.waits_for.iter().chain(self.outputs.iter().flat_map(|output| &output.needs));
        problems.extend(
            awaited
                .filter(|id| !self.index.contains_key(*id) && !is_earlier(id))
                .map(|id| missing(id)),
        );
        match graph.settle() {
            Ok(firm) => self.firm = firm,
            Err(cycle) => {
                let mut path: Vec<&str> =
                    cycle.iter().chain(cycle.first()).map(|&at| &*self.nodes[at].key).collect();
                if path.len() > 21 {
                    path.splice(10..path.len() - 10, ["…"]);
                }
                let problem = Problem::new(format!(
                    "these resources wait for each other: {}",
                    path.join(" → ")
                ));
                problems
                    .extend(cycle.first().map(|&at| self.blame(world, &self.nodes[at], problem)));
            }
        }
        awaited_ready.into_iter().for_each(|at| self.nodes[at].is_awaited = true);
        for (changing, notified) in notifications {
            let key = self.nodes[notified].key.clone();
            self.nodes[changing].notifies.push(key);
        }
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }
}
