//! The policy role.

use saltern_protocol::generator::Document;
use saltern_protocol::policy::{Candidate, CheckRequest, Interest, Judgement, Severity, Violation};

use crate::{Result, Value};

/// A pure judge of resources and plans. An error from any method denies.
pub trait Policy: Default {
    /// Called first. Says which of the two checks it makes: without `plan`, an apply with `--yes`
    /// need not plan first. `files` are the policy files that the manifest asks for.
    fn load(&mut self, files: &[Document]) -> Result<Interest> {
        let _ = files;
        Ok(Interest { resources: true, plan: true })
    }

    /// Judges one resource.
    fn check_resource(&mut self, resource: &Candidate, findings: &mut Findings) -> Result<()> {
        let _ = (resource, findings);
        Ok(())
    }

    /// Judges a whole plan, in the form of `saltern plan -o json`.
    fn check_plan(&mut self, plan: &Value, findings: &mut Findings) -> Result<()> {
        let _ = (plan, findings);
        Ok(())
    }
}

/// Collects violations.
#[derive(Debug, Default)]
pub struct Findings {
    violations: Vec<Violation>,
    subject: Option<String>,
}

impl Findings {
    /// Stops the run.
    pub fn deny(&mut self, message: impl Into<String>) {
        self.add(Violation { message: message.into(), ..Violation::default() });
    }

    /// Tells the operator, and lets the run go on.
    pub fn warn(&mut self, message: impl Into<String>) {
        let (severity, message) = (Severity::Warn, message.into());
        self.add(Violation { severity, message, ..Violation::default() });
    }

    /// In a plan, blames the following findings on the resource with this id.
    pub fn about(&mut self, id: &str) -> &mut Self {
        self.subject = Some(id.into());
        self
    }

    /// Adds a violation with every detail.
    pub fn add(&mut self, violation: Violation) {
        let resource = violation.resource.or_else(|| self.subject.clone());
        self.violations.push(Violation { resource, ..violation });
    }
}

pub fn check(policy: &mut impl Policy, request: &CheckRequest<'_>) -> Result<Judgement> {
    let mut findings = Findings::default();
    match request {
        CheckRequest::Plan(plan) => policy.check_plan(plan, &mut findings)?,
        CheckRequest::Resources(resources) => {
            for resource in resources {
                policy.check_resource(resource, findings.about(&resource.id))?;
            }
        }
    }
    Ok(Judgement { violations: findings.violations })
}
