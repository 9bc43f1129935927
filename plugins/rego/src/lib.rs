//! Rego policies, read as Conftest reads them.
//!
//! `regorus` supplies the parser, the values and most built-in functions. Its evaluators are not
//! used: its interpreter looks every name up again for each input, and its virtual machine turns
//! errors into "undefined", which would allow what a broken policy should deny. Instead
//! [`compile`] resolves names and orders statements once, into a [`program`] that [`evaluate`] runs.

mod builtins;
mod compile;
mod conftest;
mod evaluate;
mod json;
mod program;
mod syntax;
#[cfg(test)]
mod tests;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::Document;
use saltern_sdk::protocol::policy::Interest;

use crate::conftest::Package;
use crate::evaluate::{Evaluator, Memory};
use crate::program::Program;

/// The policy: every `.rego` file that the operator named, as one set.
#[derive(Default)]
pub struct Rego {
    program: Program,
    memory: Memory,
    resource_rules: Package,
    plan_rules: Package,
}

impl Policy for Rego {
    fn load(&mut self, files: &[Document]) -> Result<Interest> {
        // Tests may lean on mocks and on Conftest's own functions, so they are not even parsed.
        let policies = files.iter().filter(|file| !file.name.ends_with("_test.rego"));
        let modules = policies.map(syntax::parse).collect::<Result<Vec<_>>>()?;
        let program = compile::compile(&modules)?;
        let resource_rules = Package::find(&program, "main")?;
        let plan_rules = Package::find(&program, "saltern.plan")?;
        let interest =
            Interest { resources: resource_rules.has_rules(), plan: plan_rules.has_rules() };
        if !interest.resources && !interest.plan {
            return Err(conftest::nothing_to_judge(&program));
        }
        *self = Self { memory: Memory::default(), program, resource_rules, plan_rules };
        Ok(interest)
    }

    fn check_resource(&mut self, resource: &Candidate, findings: &mut Findings) -> Result<()> {
        let input = json::resource_input(resource);
        let mut evaluator = Evaluator::new(&self.program, &mut self.memory, input);
        let judged = self.resource_rules.judge(&mut evaluator, |violation, _| {
            findings.add(violation);
        });
        judged.map_err(|problem| problem.resource(&resource.id))
    }

    fn check_plan(&mut self, plan: &Value, findings: &mut Findings) -> Result<()> {
        let mut evaluator = Evaluator::new(&self.program, &mut self.memory, json::to_rego(plan));
        self.plan_rules.judge(&mut evaluator, |mut violation, result| {
            violation.resource = conftest::text_member(result, "id");
            findings.add(violation);
        })
    }
}

export_policy!(Rego);
