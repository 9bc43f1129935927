//! What stands between a plan and a target: the policies, and what the operator approved.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::Problem;
use saltern_model::ports::Policies;
use saltern_model::protocol::policy::{Candidate, CheckRequest, Violation};
use saltern_model::protocol::{Resource, pointer};
use saltern_model::report::{Action, Item, Report, Summary};

use crate::outcome::Outcome;
use crate::{World, present};

/// Resources in one call, so that a policy's memory and time do not grow with the stack.
const BATCH: usize = 500;

/// Judges resources, given with their keys.
///
/// One with unknown parts is judged with them null and with them left out. What only one of the
/// two finds is about those parts, and waits until they are known.
pub fn check_resources(
    world: &World,
    policies: &dyn Policies,
    resources: &[(&str, &Resource)],
) -> Vec<Violation> {
    if !policies.interest().resources {
        return Vec::new();
    }
    let judge = |batch: &[(&str, &Resource)], leave_out: bool| {
        let candidates =
            batch.iter().map(|(key, Resource { kind, spec, unknown, .. })| Candidate {
                id: Cow::Borrowed(*key),
                kind: kind.into(),
                spec: if leave_out {
                    Cow::Owned(pointer::without(spec, unknown))
                } else {
                    Cow::Borrowed(spec)
                },
            });
        policies.check(&CheckRequest::Resources(candidates.collect()))
    };
    let mut violations = Vec::new();
    for batch in resources.chunks(BATCH) {
        let mut found = judge(batch, false);
        let subject = |violation: &Violation| {
            batch.iter().find(|it| Some(it.0) == violation.resource.as_deref())
        };
        found.retain(|violation| match subject(violation) {
            Some(late) if !late.1.unknown.is_empty() => judge(&[*late], true).contains(violation),
            _ => true,
        });
        for mut violation in found {
            let resources = subject(&violation).map_or(batch, std::slice::from_ref);
            // A violation that names nobody may quote any of them.
            for (_, resource) in resources.iter().filter(|(_, it)| !it.sensitive.is_empty()) {
                present::redactor(world, resource, None).string(&mut violation.message);
            }
            violation.origin = subject(&violation).map(|(_, resource)| resource.origin.clone());
            violation.message = present::text(&world.options.redactor, &violation.message);
            violations.push(violation);
        }
    }
    violations
}

pub fn check_plan(world: &World, policies: &dyn Policies, report: &Report) -> Vec<Violation> {
    if !policies.interest().plan {
        return Vec::new();
    }
    let mut violations = match serde_json::to_value(report) {
        Ok(plan) => policies.check(&CheckRequest::Plan(plan)),
        Err(error) => vec![Violation { message: error.to_string(), ..Violation::default() }],
    };
    let origins: HashMap<&str, _> =
        report.resources.iter().map(|it| (&*it.id, &it.origin)).collect();
    for violation in &mut violations {
        violation.origin = violation.resource.as_deref().and_then(|id| (*origins.get(id)?).clone());
        violation.message = present::text(&world.options.redactor, &violation.message);
    }
    violations
}

/// The plan that an apply is held to.
pub struct Approved {
    pub outcomes: HashMap<String, Arc<Outcome>>,
    /// The plan with what has turned out otherwise, and each id's place in it.
    amended: Mutex<(Report, HashMap<String, usize>)>,
}

impl Approved {
    pub fn new(report: Report, outcomes: HashMap<String, Arc<Outcome>>) -> Self {
        let changes = report.resources.iter().enumerate().filter(|(_, it)| it.action.is_change());
        let mut changes = Vec::from_iter(changes);
        // A superseded record is listed under its resource's id. What destroys must count.
        changes.sort_by_key(|(_, item)| item.action.destroys());
        let places = changes.into_iter().map(|(at, item)| (item.id.clone(), at)).collect();
        Self { outcomes, amended: Mutex::new((report, places)) }
    }

    /// Fails if `item` destroys what the plan did not. If it differs from the plan in another way,
    /// returns what the policies make of the plan with it.
    pub fn check(
        &self,
        world: &World,
        policies: &dyn Policies,
        item: &Item,
    ) -> Result<Vec<Violation>, Problem> {
        let (report, places) = &mut *self.amended.lock();
        let planned = places.get(&item.id).map(|at| &report.resources[*at]);
        if item.action.destroys() && !planned.is_some_and(|planned| planned.action.destroys()) {
            let (id, action) = (&item.id, item.action);
            return Err(Problem::new(format!(
                "the run stopped: it would {action} `{id}`, which the plan did not show"
            ))
            .hint("what was done is on record; plan again to review the rest"));
        }
        let is_as_planned =
            planned.is_some_and(|it| (it.action, &it.spec) == (item.action, &item.spec));
        if is_as_planned || !policies.interest().plan {
            return Ok(Vec::new());
        }
        let unchanged = |it: &Item| it.id == item.id && it.action != Action::Delete;
        let at =
            places.get(&item.id).copied().or_else(|| report.resources.iter().position(unchanged));
        match at {
            Some(at) => report.resources[at] = item.clone(),
            None => report.resources.push(item.clone()),
        }
        report.summary = Summary::of(&report.resources);
        Ok(check_plan(world, policies, report))
    }
}
