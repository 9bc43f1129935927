//! The edges between resources, and the rounds in which they are made.

use std::collections::BTreeSet;

use saltern_sdk::protocol::generator::Action;
use saltern_sdk::protocol::{Condition, JOIN_KIND, Origin, Resource};
use saltern_sdk::{Result, json};

use super::{Graph, Id, Place, State};
use crate::config::Declared;

/// More than these are waited for through a join, so that edges stay as few as the resources.
pub const MOST_ANCHORS: usize = 4;

#[derive(Clone)]
pub(super) struct Emitted {
    pub role: Role,
    pub kind: String,
    /// What its turn did, once that is learned, and whether an apply may bring more of it.
    pub outcome: Option<(Action, bool)>,
}

#[derive(Clone)]
pub(super) enum Role {
    Member(usize),
    /// It holds the value of one of a member's `replace_triggered_by`.
    Watcher(usize, usize),
    /// A provider's.
    Helper(Place),
    /// It stands for these, and at its turn the conditions at a place are checked.
    Join(Vec<Id>, Option<Place>),
}

/// The join for what has this address.
pub fn join(address: &str) -> Resource {
    Resource::new(format!("after {address}"), JOIN_KIND, json!({}))
}

impl Graph {
    pub(super) fn emit(&mut self, mut resource: Resource, anchors: &[Id], role: Role) -> Id {
        let id = Id::from(resource.id.as_str());
        self.emitted
            .insert(id.clone(), Emitted { role, kind: resource.kind.clone(), outcome: None });
        resource = anchors.iter().fold(resource, |it, on| it.when(&**on, Condition::Succeeded));
        self.round.resources.push(resource);
        id
    }

    /// Puts a join in the place of the anchors of `place`. Its `resolve` teaches their outcomes.
    pub(super) fn join_at(&mut self, place: Place, suffix: &str, checks: bool) {
        let mut resource = join(&(self.address(place) + suffix)).at(self.origin(place));
        resource.handling.rechecks = true;
        let anchors = std::mem::take(&mut self.slot_mut(place).anchors);
        let id =
            self.emit(resource, &anchors, Role::Join(anchors.clone(), checks.then_some(place)));
        self.slot_mut(place).anchors = vec![id];
    }

    pub(super) fn origin(&self, place: Place) -> Origin {
        self.declaration(place).origin.clone()
    }

    pub(super) fn draw_anchors(&mut self, place: Place, needs: &[(Place, bool)]) {
        let is_resource = matches!(self.declaration(place).body, Declared::Resource(_));
        let mut anchors = BTreeSet::new();
        for &(need, is_order) in needs {
            if matches!(self.slot(need).state, State::Waiting) {
                continue;
            }
            if self.slot(need).anchors.len() > MOST_ANCHORS {
                let is_repetition = matches!(self.declaration(need).body, Declared::Repetition(..));
                self.join_at(need, if is_repetition { "'s dependencies" } else { "" }, false);
            }
            let slot = self.slot_mut(need);
            anchors.extend(slot.anchors.iter().cloned());
            if !is_order && !is_resource && !matches!(slot.state, State::Final(_)) {
                slot.dependents.push(place);
            }
        }
        self.slot_mut(place).anchors = anchors.into_iter().collect();
    }

    /// The anchors of `place`, with what joins stand for in the place of those.
    pub(super) fn sources(&self, place: Place) -> BTreeSet<Id> {
        let (mut seen, mut stack) = (BTreeSet::new(), Vec::from_iter(&self.slot(place).anchors));
        let joined = |id: &Id| match self.emitted.get(id).map(|it| &it.role) {
            Some(Role::Join(members, _)) => Some(members),
            _ => None,
        };
        while let Some(id) = stack.pop() {
            if seen.insert(id.clone()) {
                stack.extend(joined(id).into_iter().flatten());
            }
        }
        seen.retain(|id| joined(id).is_none());
        seen
    }

    fn outcome(&self, id: &str) -> Option<(Action, bool)> {
        self.emitted.get(id)?.outcome
    }

    pub(super) fn action(&self, id: &str) -> Action {
        self.outcome(id).map(|it| it.0).unwrap_or_default()
    }

    /// Whether something before `place` has yet to have its turn.
    pub(super) fn may_learn_more(&self, place: Place) -> bool {
        self.sources(place).iter().any(|id| self.outcome(id).is_none())
    }

    /// Whether an apply may tell more of something before `place` than this plan can.
    pub(super) fn apply_may_teach(&self, place: Place) -> bool {
        self.sources(place).iter().any(|id| self.outcome(id).is_some_and(|it| it.1))
    }

    /// Puts `place` off until what is before it has had its turn.
    pub(super) fn wait(&mut self, place: Place) -> Result<State> {
        if matches!(self.declaration(place).body, Declared::Import(_)) {
            return Err(super::refactoring::late_import());
        }
        self.awaited.extend(self.sources(place));
        Ok(State::Waiting)
    }

    pub(super) fn take_awaited(&mut self) -> Vec<String> {
        let awaited = std::mem::take(&mut self.awaited);
        // The host takes a round with no resources for one that gets nowhere.
        if self.round.resources.is_empty() && awaited.iter().any(|id| self.outcome(id).is_none()) {
            let learned = self.emitted.values().filter(|it| it.outcome.is_some()).count();
            self.emit(join(&format!("{learned} outcomes")), &[], Role::Join(Vec::new(), None));
        }
        awaited.iter().map(ToString::to_string).collect()
    }
}
