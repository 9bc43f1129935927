//! Whether a resource's edges let it have its turn.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use saltern_model::ports::Described;
use saltern_model::protocol::generator::Dependency;
use saltern_model::protocol::{Condition, Resource, pointer, state};
use saltern_model::report::Action;

use crate::outcome::Outcome;

/// The outcomes of all that goes directly before a resource.
#[derive(Default)]
pub struct Inputs {
    pub outcomes: Vec<Arc<Outcome>>,
    /// Something before the stack that holds it has changed, or before it in its script.
    pub stack_touched: bool,
    /// The ids behind its `notifies` edges whose changes it has yet to hear of.
    pub notifiers: Vec<String>,
}

pub enum Gate {
    /// With the reason, if it runs only because of a notification or a failure.
    Open(Option<String>),
    /// Nothing triggers it, which is no failure.
    Idle(&'static str),
    Blocked(String),
}

impl Inputs {
    pub fn touched(&self) -> bool {
        self.stack_touched || self.outcomes.iter().any(|outcome| outcome.touched)
    }

    pub fn anchors(&self) -> Vec<String> {
        let mut keys: Vec<String> =
            self.outcomes.iter().flat_map(|it| it.anchors.iter().cloned()).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// Those who manage a path that `described` is made from, each with the field that names it.
    pub fn sources<'a>(&'a self, described: &'a Described) -> Vec<(&'a Outcome, &'a String)> {
        let mut all = Vec::new();
        self.outcomes
            .iter()
            .filter(|_| !described.reads.is_empty())
            .for_each(|it| it.flatten(&mut all));
        let source = |(path, field): &'a (String, String)| {
            let manages =
                |it: &&&Arc<Outcome>| it.identity.as_ref().is_some_and(|it| it.as_str() == path);
            Some((&***all.iter().find(manages)?, field))
        };
        described.reads.iter().filter_map(source).collect()
    }

    pub fn for_generator(&self) -> BTreeMap<String, Dependency> {
        self.outcomes.iter().map(|it| (it.resource.id.clone(), it.as_dependency())).collect()
    }

    pub fn for_module(&self, is_plan: bool) -> Vec<state::Dependency> {
        let dependency = |outcome: &Arc<Outcome>| state::Dependency {
            id: outcome.resource.id.clone(),
            kind: outcome.resource.kind.clone(),
            identity: outcome.identity.as_ref().map(ToString::to_string),
            unapplied: is_plan && outcome.touched,
        };
        let stack =
            || state::Dependency { kind: "stack".into(), unapplied: true, ..Default::default() };
        self.outcomes
            .iter()
            .map(dependency)
            .chain((is_plan && self.stack_touched).then(stack))
            .collect()
    }

    /// Finds its notifiers, and takes their keys out of `owed`.
    pub fn hear(&mut self, resource: &Resource, owed: &mut Vec<String>) -> Vec<String> {
        let edges = resource.edges.iter().filter(|edge| edge.condition == Condition::Notifies);
        let (watched, mut heard) = (BTreeSet::from_iter(edges.map(|edge| &edge.on)), Vec::new());
        for Outcome { item, resource, inner, .. } in self.outcomes.iter().map(Arc::as_ref) {
            if watched.contains(&resource.id) {
                let is_its = |key: &mut String| {
                    *key == item.id || !inner.is_empty() && pointer::below(key, &item.id).is_some()
                };
                let known = heard.len();
                heard.extend(owed.extract_if(.., is_its));
                if item.action.is_change() || heard.len() > known {
                    self.notifiers.push(resource.id.clone());
                }
            }
        }
        heard
    }

    /// `owed` are the keys whose changes an earlier run did not get to notify it of.
    pub fn gate(&self, resource: &Resource, owed: &[String]) -> Gate {
        if self.outcomes.is_empty() {
            return Gate::Open(None);
        }
        let mut conditions: HashMap<&str, Vec<Condition>> = HashMap::new();
        resource
            .edges
            .iter()
            .for_each(|edge| conditions.entry(&edge.on).or_default().push(edge.condition));
        let (mut changed, mut failed) = (None, None);
        for outcome in &self.outcomes {
            let (id, action) = (&outcome.item.id, outcome.item.action);
            // An implied edge has no condition of its own, and asks for success.
            let implied = [Condition::Succeeded];
            for condition in
                conditions.get(&*outcome.resource.id).map_or(&implied[..], Vec::as_slice)
            {
                match (condition, action) {
                    (
                        Condition::Succeeded | Condition::Ready | Condition::Changed,
                        Action::Failed,
                    ) => {
                        return Gate::Blocked(format!("`{id}` failed"));
                    }
                    (
                        Condition::Succeeded | Condition::Ready | Condition::Changed,
                        Action::Skipped,
                    ) => {
                        return Gate::Blocked(format!("`{id}` was skipped"));
                    }
                    (Condition::Changed, _) if action.is_change() => {
                        changed = Some(format!("`{id}` changed"))
                    }
                    (Condition::Failed, _) if !action.is_success() => {
                        failed = Some(format!("`{id}` failed"))
                    }
                    _ => {}
                }
            }
        }
        let changed =
            changed.or(owed.first().map(|id| format!("`{id}` changed in an earlier run")));
        let has = |wanted| resource.edges.iter().any(|edge| edge.condition == wanted);
        match (has(Condition::Changed).then_some(changed), has(Condition::Failed).then_some(failed))
        {
            (Some(None), _) => Gate::Idle("nothing that it watches has changed"),
            (_, Some(None)) => Gate::Idle("nothing that it watches has failed"),
            (changed, failed) => Gate::Open(failed.or(changed).flatten()),
        }
    }
}
