//! What lets one expansion serve run after run, as it does in the daemon.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use saltern_model::cue::Cue;
use saltern_model::ports::Described;
use saltern_model::protocol::Condition;
use saltern_model::protocol::connection::Provider;
use saltern_model::protocol::state::{Observation, Plan, Verdict};
use saltern_model::report::Action;
use saltern_model::{Identity, Record, Result};

use crate::change::Driver;
use crate::gate::Inputs;
use crate::pass::Pass;
use crate::round::{Body, Node, Round};
use crate::turn::{Known, Turn};
use crate::{Run, World};

/// Why the next plan or apply is made.
#[derive(Clone, Debug, Default)]
pub struct Occasion {
    /// The source is as it was, and nobody asked. So no act is repeated that nothing calls for.
    pub is_routine: bool,
    /// The operator asked for it, so no nested stack is held.
    pub is_asked_for: bool,
    /// The resources that failed or were skipped the last time, whose acts are still due.
    pub unfinished: BTreeSet<String>,
    /// Only these resources, and those that their changes concern. Nothing is pruned.
    pub only: Option<BTreeSet<String>>,
}

/// What tells of a change to a resource's real thing, or to what that is made from.
#[derive(Clone, Default)]
pub struct Sight {
    /// The thing, if it is on this machine.
    pub path: Option<String>,
    /// The links that lead there.
    pub links: Vec<String>,
    /// The paths that it is made from.
    pub reads: Vec<String>,
    /// What its module asks for.
    pub cues: Vec<Cue>,
}

/// A resource as a picture of the graph shows it.
#[derive(serde::Serialize)]
pub struct Vertex {
    /// Its whole id.
    pub id: String,
    /// Its kind.
    pub kind: String,
    /// What it waits for, or else the stack that holds it.
    pub after: Vec<String>,
}

impl Round {
    fn needs_generator(&self) -> bool {
        let asks = |node: &Node| {
            let handling = &node.resource.handling;
            node.is_late()
                || handling.rechecks
                || handling.has_review
                || handling.has_epilogue
                || matches!(node.body, Body::Call)
        };
        !self.waits_for.is_empty() || !self.outputs.is_empty() || self.nodes.iter().any(asks)
    }

    /// Frees the generator of a stack's first round, if the run stays and has no more use for it.
    pub fn retire_generator(&self, world: &World) {
        if world.options.stays && !self.needs_generator() {
            self.unit.generator.lock().retire();
        }
    }
}

impl Pass {
    /// Whether an act that no check of its own has called for is left undone.
    pub fn spares(&self, node: &Node, inputs: &Inputs) -> bool {
        let resource = &node.resource;
        let is_trigger = |it: Condition| matches!(it, Condition::Changed | Condition::Failed);
        self.occasion.is_routine
            && inputs.notifiers.is_empty()
            && !resource.handling.conditional
            && !resource.edges.iter().any(|edge| is_trigger(edge.condition))
            && !self.occasion.unfinished.contains(&node.key)
    }
}

impl Turn<'_> {
    pub fn is_watching(&self) -> bool {
        self.pass.world.options.stays && self.pass.focus.is_none()
    }

    /// Notes what there is to watch, with the cues of a plan if one was made.
    pub fn note_sight(&self, described: &Described, planned: Vec<Cue>) {
        let is_own = !self.resource.handling.rehearsal;
        let path =
            described.identity.as_ref().filter(|it| is_own && matches!(it, Identity::Path(_)));
        let sight = Sight {
            path: path.map(|it| it.as_str().into()),
            links: path.map(|_| described.links.clone()).unwrap_or_default(),
            reads: described.reads.iter().map(|(path, _)| path.clone()).collect(),
            cues: described.cues.iter().cloned().chain(planned).collect(),
        };
        self.pass.world.sights.lock().insert(self.node.key.clone(), sight);
    }

    /// `plan`, unless the occasion leaves that undone.
    pub fn for_occasion(&self, known: &Known, plan: Plan) -> Plan {
        let pass = self.pass;
        let is_spared =
            plan.unconditional && self.is_as_recorded(known) && pass.spares(self.node, self.inputs);
        if is_spared { Plan::new(Verdict::Unchanged) } else { plan }
    }

    fn is_as_recorded(&self, known: &Known) -> bool {
        known.lineage.previous.as_ref().is_some_and(|it| {
            it.id == self.node.key && it.intent.is_none() && it.spec == self.resource.spec
        })
    }

    /// Whether a change only puts back what its record says, under the same name. If that is cut
    /// short, the next run finds the same drift, so no intent need be stored first.
    pub fn only_restores(&self, known: &Known, action: Action) -> bool {
        let is_named_by_spec = |it: &Described| {
            it.identity.is_some() && it.selector.as_ref().is_none_or(|it| it.from.is_none())
        };
        self.pass.focus.is_some()
            && !action.destroys()
            && self.is_as_recorded(known)
            && is_named_by_spec(&known.described)
            && self.module.traits().provider != Some(Provider::Google)
    }
}

impl Run {
    /// Says why the plans and applies from here on are made.
    pub fn set_occasion(&mut self, occasion: Occasion) {
        self.occasion = Arc::new(occasion);
    }

    /// After an apply: forgets what only that had to report.
    pub fn turn_page(&self) {
        self.ledger.moved.lock().clear();
        self.ledger.remarks.lock().clear();
    }

    pub(crate) fn rounds(&self) -> Vec<Arc<Round>> {
        self.root.iter().flat_map(Round::with_nested).collect()
    }

    /// Whether all of it can be applied again, as its generators have had their last word.
    pub fn is_repeatable(&self) -> bool {
        self.rounds().iter().all(|it| !it.needs_generator() && !it.terms.removes_first)
    }

    /// Whether a pass can be held to `keys`. If not, only a whole run looks at them.
    pub fn can_focus_on(&self, keys: &BTreeSet<String>) -> bool {
        let rounds = self.rounds();
        let found = rounds.iter().flat_map(|it| &it.nodes).filter(|it| keys.contains(&it.key));
        rounds.iter().all(|it| it.waits_for.is_empty() && !it.terms.removes_first)
            && found.count() == keys.len()
    }

    /// What there is to watch of those resources that have had a turn, by their ids.
    pub fn sights(&self) -> HashMap<String, Sight> {
        self.world.sights.lock().clone()
    }

    /// What the modules see of the `wanted` records, as far as those can be observed.
    pub fn observe(&self, wanted: &dyn Fn(&str) -> bool) -> Vec<(String, Result<Observation>)> {
        let is_wanted = |it: &&Arc<Record>| it.since.is_some() && wanted(&it.id);
        let records =
            Vec::from_iter(self.ledger.state().records.values().filter(is_wanted).cloned());
        let Some(Ok(pass)) = (!records.is_empty()).then(|| self.begin(false).map(Arc::new)) else {
            return Vec::new();
        };
        let all = async move {
            let start = |at: usize, _, watch| {
                let (pass, record) = (pass.clone(), records[at].clone());
                async move { Driver::of_record(&pass, &record, &watch)?.observe(&record) }
            };
            let finish = |at: usize, seen| (records[at].id.clone(), seen);
            pass.world.pool.walk(&vec![Vec::new(); records.len()], &[], start, finish).await
        };
        self.world.pool.block_on(all, || {}).unwrap_or_default()
    }

    /// How many records there are, and how many of those no known resource has the id of.
    pub fn records_and_strays(&self) -> (usize, usize) {
        let (rounds, state) = (self.rounds(), self.ledger.state());
        let nodes = rounds.iter().flat_map(|it| &it.nodes);
        let kept = nodes.filter(|it| state.records.contains_key(&it.key)).count();
        (state.records.len(), state.records.len().saturating_sub(kept))
    }

    /// The graph, as far as it is known before any turn.
    pub fn vertices(&self) -> Vec<Vertex> {
        let mut vertices = Vec::new();
        for round in self.rounds() {
            let before = round.links.get().map_or(&round.firm, |links| &links.before);
            vertices.extend(round.nodes.iter().zip(before).map(|(node, before)| {
                let mut after =
                    Vec::from_iter(before.iter().map(|at| round.nodes[*at].key.clone()));
                after.extend(round.unit.key.clone().filter(|_| before.is_empty()));
                Vertex { id: node.key.clone(), kind: node.resource.kind.clone(), after }
            }));
        }
        vertices
    }
}
