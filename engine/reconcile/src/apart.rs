//! Nested stacks that the daemon keeps on their own terms: one that is broken stops no other, and
//! one that is held is only planned.

use std::collections::BTreeSet;
use std::sync::Arc;

use saltern_model::protocol::OnRemoval;
use saltern_model::protocol::upkeep::{Feed, Herald, Upkeep};
use saltern_model::{Problem, Record};
use serde_json::Value;

use crate::pass::Pass;
use crate::round::{Body, Node, Round};
use crate::{Problems, Run, World, first_of};

/// In the private data of a stack's record: the edition that was last applied with success.
pub const EDITION: &str = "edition";

impl Round {
    /// The first round of a nested stack. For an independent one that has a flaw, it is that of its
    /// last good edition, if that can still be had.
    pub fn open(
        &self,
        world: &World,
        node: &Node,
    ) -> Result<(Option<Arc<Self>>, Option<Problem>), Problems> {
        let of = |edition| self.unit.nested(world, node, &node.resource, None, edition);
        match of(Value::Null) {
            Err(problems) if world.options.stays && node.resource.handling.independent => {
                let last_good = world.standing.get().and_then(|it| it.editions.get(&node.key));
                Ok((last_good.and_then(|it| of(it.clone()).ok()?), Some(first_of(problems))))
            }
            other => Ok((other?, None)),
        }
    }
}

impl Pass {
    /// Keeps an independent stack from running. Any other's problem is given back.
    pub fn bar(&self, round: &Round, problem: Problem) -> Option<Problem> {
        let Some(key) = round.unit.key.as_ref().filter(|_| round.unit.is_independent) else {
            return Some(problem);
        };
        let roster = &mut *self.roster.lock();
        roster.complete.remove(&round.unit.key);
        roster.barred.entry(key.clone()).or_insert(problem);
        None
    }

    /// At a stack's turn: holds it, if the daemon is not to apply it unasked.
    pub fn hold_if_due(&self, inner: &Round, previous: Option<&Record>) -> bool {
        let applied = previous.and_then(|it| it.private.get(EDITION));
        let is_held = match inner.terms.upkeep {
            _ if !self.applies || !self.world.options.stays || self.occasion.is_asked_for => false,
            Upkeep::Always => false,
            Upkeep::OncePerEdition => applied == Some(&inner.terms.edition),
            Upkeep::OnRequest => true,
        };
        if is_held {
            self.roster.lock().held.insert(inner.unit.key.clone());
            self.world.held.lock().extend(inner.unit.key.clone());
        }
        is_held
    }

    /// In a stack that is held, only the stacks that are declared as before go on.
    pub fn holds(&self, round: &Round, node: &Node) -> bool {
        let goes_on = || {
            matches!(node.body, Body::Stack(_))
                && self.ledger.record(&node.key).is_some_and(|it| it.spec == node.resource.spec)
        };
        let is_held = round.terms.upkeep != Upkeep::Always
            && self.roster.lock().held.contains(&round.unit.key);
        is_held && !goes_on()
    }
}

impl Run {
    /// The stacks that the applies since the last call have held.
    pub fn take_held(&self) -> BTreeSet<String> {
        std::mem::take(&mut *self.world.held.lock())
    }

    /// The records that have left their source, and would be deleted but that their stack prunes nothing.
    pub fn unpruned(&self) -> Vec<String> {
        let rounds = Vec::from_iter(self.rounds().into_iter().filter(|it| it.terms.prunes_nothing));
        let stacks = BTreeSet::from_iter(rounds.iter().map(|it| &it.unit.key));
        let live = BTreeSet::from_iter(rounds.iter().flat_map(|it| &it.nodes).map(|it| &it.key));
        let is_left = |it: &&Arc<Record>| {
            stacks.contains(&it.parent)
                && !live.contains(&it.id)
                && it.identity.is_some()
                && it.lifecycle.on_removal != OnRemoval::Keep
        };
        self.ledger.state().records.values().filter(is_left).map(|it| it.id.clone()).collect()
    }

    /// Whether any of its stacks is independent, so that a failure says nothing of the others.
    pub fn has_independent_stacks(&self) -> bool {
        self.rounds().iter().any(|it| it.unit.is_independent)
    }

    /// What makes its source be expanded again.
    pub fn feeds(&self) -> &[Feed] {
        self.root.as_ref().map_or(&[], |it| &it.terms.feeds)
    }

    /// Who is told of its nested stacks.
    pub fn heralds(&self) -> &[Herald] {
        self.root.as_ref().map_or(&[], |it| &it.terms.heralds)
    }

    /// What the source of one of the root's stacks gives now, or null if it is broken.
    pub fn edition_of(&self, stack: &str) -> Value {
        let node = self.root.as_ref().and_then(|it| it.nodes.get(*it.index.get(stack)?));
        match node {
            Some(Node { body: Body::Stack(Some(inner)), flaw: None, .. }) => {
                inner.terms.edition.clone()
            }
            _ => Value::Null,
        }
    }

    /// How many records a nested stack has.
    pub fn records_in(&self, stack: &str) -> usize {
        let (start, state) = (format!("{stack}/"), self.ledger.state());
        state.records.range(start.clone()..).take_while(|it| it.0.starts_with(&start)).count()
    }
}
