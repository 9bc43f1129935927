//! The policy role. Nothing is granted, and a policy that cannot answer denies.

use std::sync::Arc;

use parking_lot::Mutex;
use saltern_model::ports::Policies;
use saltern_model::protocol::generator::Document;
use saltern_model::protocol::policy::{CheckRequest, Interest, Judgement, LoadRequest, Violation};
use saltern_model::{Problem, Result};

use crate::Plugin;
use crate::grant::Grant;
use crate::instance::{Instance, Role};
use crate::runtime::Runtime;

/// Starts the violation of a policy that could not answer.
pub const POLICY_FAILED: &str = "the policy failed, which denies";

struct Judge {
    name: String,
    interest: Interest,
    /// Once it has failed, it denies for the rest of the run.
    instance: Mutex<Result<Instance>>,
}

/// The operator's policies, as one.
#[derive(Default)]
pub struct PolicySet(Vec<Judge>);

impl PolicySet {
    pub fn add(
        &mut self,
        runtime: &Arc<Runtime>,
        plugin: &Arc<Plugin>,
        files: Vec<Document>,
    ) -> Result<()> {
        let mut instance = Instance::new(runtime, plugin, Role::Policy)?;
        let interest = instance.call("load", &LoadRequest { files }, &mut Grant::default())?;
        self.0.push(Judge {
            name: plugin.manifest().name.clone(),
            interest,
            instance: Mutex::new(Ok(instance)),
        });
        Ok(())
    }
}

impl Judge {
    fn check(&self, request: &CheckRequest<'_>) -> Vec<Violation> {
        let instance = &mut *self.instance.lock();
        let judged = instance.as_mut().map_err(|problem| problem.clone()).and_then(|instance| {
            instance
                .call::<Judgement>("check", request, &mut Grant::default())
                .map_err(Problem::from)
        });
        let mut violations =
            judged.map(|judgement| judgement.violations).unwrap_or_else(|problem| {
                let hint =
                    problem.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
                let message = format!("{POLICY_FAILED}: {problem}{hint}");
                *instance = Err(problem);
                vec![Violation { message, ..Violation::default() }]
            });
        for violation in &mut violations {
            violation.origin = None;
            violation.rule.get_or_insert_with(|| self.name.clone());
        }
        violations
    }
}

impl Policies for PolicySet {
    fn interest(&self) -> Interest {
        Interest {
            resources: self.0.iter().any(|judge| judge.interest.resources),
            plan: self.0.iter().any(|judge| judge.interest.plan),
        }
    }

    fn check(&self, request: &CheckRequest<'_>) -> Vec<Violation> {
        let is_interested = |judge: &&Judge| match request {
            CheckRequest::Resources(_) => judge.interest.resources,
            CheckRequest::Plan(_) => judge.interest.plan,
        };
        self.0.iter().filter(is_interested).flat_map(|judge| judge.check(request)).collect()
    }
}
