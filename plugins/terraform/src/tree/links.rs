//! What each reference names, and so what each declaration needs.

use saltern_hcl::{Expr, PathStep, Step, Traversal, references};
use saltern_sdk::{Problem, Result};

use super::{Branch, Tree};
use crate::address::Key;
use crate::config::{Call, Condition, Declared, Module, Repetition, Resource};
use crate::surroundings::Surroundings;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// The declaration at this place.
    Declared(usize),
    /// The output at `at` in one instance of a call.
    Output { call: usize, key: Key, at: usize },
    /// The outputs, resources and calls in all the instances of a call.
    Inside(usize),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Need {
    /// How many calls up it is.
    pub up: usize,
    pub target: Target,
    /// It only goes first: its value is not used.
    pub is_order: bool,
}

pub enum Referent {
    Target(Target),
    ModulePath,
    RootPath,
    WorkingFolder,
    Workspace,
}

/// The names that a block's repetition gives it.
fn iterator(repetition: &Repetition) -> &'static str {
    match repetition {
        Repetition::Count(_) => "count",
        Repetition::ForEach(_) => "each",
        Repetition::One | Repetition::Enabled(_) => "",
    }
}

fn in_conditions(conditions: &[Condition]) -> Vec<Traversal> {
    conditions.iter().flat_map(|it| [&it.test, &it.message]).flat_map(references).collect()
}

fn undeclared(module: &Module, name: &str) -> Problem {
    let known = module.declarations.iter().map(|it| &*it.name);
    let problem = Problem::new(format!("`{name}` is not declared"));
    let family = name.split('.').next().unwrap_or_default();
    match saltern_sdk::protocol::did_you_mean(name, known.filter(|it| it.starts_with(family))) {
        Some(nearest) => problem.hint(format!("did you mean `{nearest}`?")),
        None => problem,
    }
}

impl Tree {
    /// What a traversal starts with, and how many of its steps say so.
    pub fn bind(&self, branch: usize, traversal: &Traversal) -> Result<(Referent, usize)> {
        let (root, module) = (&*traversal.root, &self.branches[branch].module);
        let (name, steps) = match (root, traversal.name(0), traversal.name(1)) {
            ("path", Some("module"), _) => return Ok((Referent::ModulePath, 1)),
            ("path", Some("root"), _) => return Ok((Referent::RootPath, 1)),
            ("path", Some("cwd"), _) => return Ok((Referent::WorkingFolder, 1)),
            ("terraform" | "tofu", Some("workspace"), _) => return Ok((Referent::Workspace, 1)),
            (
                "path" | "terraform" | "tofu" | "count" | "each" | "self" | "output" | "check"
                | "provider",
                ..,
            ) => {
                return Err(Problem::new(format!("there is no `{traversal}` here")));
            }
            ("data", Some(of_type), Some(name)) => ([root, ".", of_type, ".", name].concat(), 2),
            ("resource", Some(of_type), Some(name)) => ([of_type, ".", name].concat(), 2),
            (_, Some(name), _) => ([root, ".", name].concat(), 1),
            _ => {
                let problem = Problem::new(format!("`{root}` alone is no reference"));
                return Err(problem.hint("text goes in quotes, and a variable is `var.NAME`"));
            }
        };
        let (at, _) = module.find(&name).ok_or_else(|| undeclared(module, &name))?;
        let whole = Ok((Referent::Target(Target::Declared(at)), steps));
        let Some(child) = self.branches[branch].children.get(&at).filter(|_| root == "module")
        else {
            return whole;
        };
        let (key, step) = match (module.repetition(at), traversal.steps.get(1)) {
            (Repetition::One, _) => (Key::None, 1),
            (Repetition::Count(_), Some(Step::Index(key))) if key.as_number().is_some() => {
                (Key::of(key).unwrap_or_default(), 2)
            }
            (Repetition::ForEach(_), Some(Step::Index(key))) if key.as_str().is_some() => {
                (Key::of(key).unwrap_or_default(), 2)
            }
            _ => return whole,
        };
        // With no such output, the evaluator says so in a way that `try` can swallow.
        let output = traversal
            .name(step)
            .and_then(|it| self.branches[*child].module.find(&format!("output.{it}")));
        output.map_or(whole, |(output, _)| {
            Ok((Referent::Target(Target::Output { call: at, key, at: output }), step + 1))
        })
    }

    pub(super) fn link(&mut self, around: &Surroundings, problems: &mut Vec<Problem>) {
        for branch in 0..self.branches.len() {
            let module = self.branches[branch].module.clone();
            for at in 0..module.declarations.len() {
                let mut linker = Linker { tree: self, around, branch, needs: Vec::new(), problems };
                let provider = linker.declaration(&module, at);
                let mut needs = linker.needs;
                needs.sort_unstable();
                needs.dedup();
                self.branches[branch].needs.push(needs);
                self.branches[branch].providers.extend(provider);
            }
        }
    }

    /// The call that makes a branch, and the module that holds it.
    pub fn call_of(&self, branch: usize) -> Option<(&Module, &Call)> {
        let (caller, at) = self.branches[branch].caller?;
        let module = &self.branches[caller].module;
        let Declared::Call(call) = &module.declarations[at].body else { return None };
        Some((module, call))
    }

    /// How many calls up the block is that configures a provider, and its place there.
    fn provider<'a>(&'a self, mut branch: usize, name: &'a str) -> Option<(usize, usize)> {
        let (mut identity, mut up) = (self.branches[branch].module.identify(name), 0);
        loop {
            let Branch { module, caller, .. } = &self.branches[branch];
            let passed = self.call_of(branch).and_then(|(outer, call)| {
                let found = call.providers.iter().find(|it| module.identify(&it.0) == identity)?;
                Some(outer.identify(&found.1))
            });
            // An empty block only declares that the provider may be passed.
            let is_empty = |at: usize| matches!(&module.declarations[at].body, Declared::Provider(it) if it.arguments.is_empty());
            if let Some(at) = module
                .provider(identity.0, identity.1)
                .filter(|at| passed.is_none() || !is_empty(*at))
            {
                return Some((up, at));
            }
            identity = passed.or(identity.1.is_none().then_some(identity))?;
            (branch, up) = (caller.as_ref()?.0, up + 1);
        }
    }
}

struct Linker<'a> {
    tree: &'a Tree,
    around: &'a Surroundings,
    branch: usize,
    needs: Vec<Need>,
    problems: &'a mut Vec<Problem>,
}

impl Linker<'_> {
    fn need(&mut self, up: usize, at: usize, is_order: bool) {
        self.needs.push(Need { up, target: Target::Declared(at), is_order });
    }

    /// `own` are the names that the place of the references has beside the module's.
    fn refer(&mut self, up: usize, references: &[Traversal], own: &[&str], is_order: bool) {
        let here = &self.tree.branches[self.branch];
        let branch = here.caller.filter(|_| up > 0).map_or(self.branch, |it| it.0);
        for traversal in references.iter().filter(|it| !own.contains(&&*it.root)) {
            match self.tree.bind(branch, traversal) {
                Ok((Referent::Target(target), _)) => {
                    self.warn_if_deprecated(branch, &target, traversal);
                    self.needs.push(Need { up, target, is_order });
                }
                Ok(_) => {}
                Err(problem) => self.problems.push(problem.at(traversal.origin())),
            }
        }
    }

    fn warn_if_deprecated(&self, branch: usize, target: &Target, traversal: &Traversal) {
        if let Target::Output { call, at, .. } = target
            && let child = &self.tree.branches[self.tree.branches[branch].children[call]]
            && let Declared::Output(output) = &child.module.declarations[*at].body
            && let Some(why) = &output.deprecation
        {
            self.around.warn(
                Problem::new(format!("`{traversal}` is deprecated: {why}")).at(traversal.origin()),
            );
        }
    }

    fn use_all(&mut self, references: &[Traversal], own: &[&str]) {
        self.refer(0, references, own, false);
    }

    /// All that is in a module comes after what its call waits for.
    fn follow_call(&mut self, is_order: bool) {
        if let Some((_, call)) = self.tree.branches[self.branch].caller {
            self.need(1, call - 1, is_order);
        }
    }

    /// Returns where a resource's provider is configured.
    fn declaration(&mut self, module: &Module, at: usize) -> Option<(String, (usize, usize))> {
        let declaration = &module.declarations[at];
        match &declaration.body {
            Declared::Variable(variable) => {
                self.use_all(&in_conditions(&variable.validations), &[]);
                self.needs.retain(|it| it.target != Target::Declared(at));
                self.follow_call(false);
                let (outer, call) = self.tree.call_of(self.branch)?;
                let given = call
                    .arguments
                    .iter()
                    .find(|it| Some(&*it.name) == declaration.name.strip_prefix("var."))?;
                let repetition = outer.repetition(self.tree.branches[self.branch].caller?.1);
                self.refer(1, &references(&given.value), &[iterator(repetition)], false);
            }
            Declared::Local(value) => self.use_all(&references(value), &[]),
            Declared::Output(output) => {
                self.use_all(
                    &[references(&output.value), in_conditions(&output.preconditions)].concat(),
                    &[],
                );
                self.refer(0, &output.depends_on, &[], true);
                self.follow_call(true);
            }
            Declared::Repetition(repetition, depends_on) => {
                self.use_all(&repetition.expr().map(references).unwrap_or_default(), &[]);
                self.refer(0, depends_on, &[], true);
                self.follow_call(true);
            }
            Declared::Resource(resource) => return self.resource(module, at, resource),
            Declared::Call(call) => {
                self.needs.push(Need { up: 0, target: Target::Inside(at), is_order: false });
                self.need(0, at - 1, false);
                self.check_call(module, at, call);
            }
            Declared::Provider(block) => self.use_all(&block.arguments.references(), &[]),
            Declared::Check(assertions) => self.use_all(&in_conditions(assertions), &[]),
            Declared::Import(_) if self.branch != 0 => {
                self.problems.push(
                    Problem::new("only the root module can have `import` blocks")
                        .at(declaration.origin.clone()),
                );
            }
            Declared::Import(import) => {
                let keys = import.to.iter().filter_map(|it| match it {
                    PathStep::Computed(key) => Some(key),
                    PathStep::Static(_) => None,
                });
                let used = Vec::from_iter(keys.chain([&import.id]).flat_map(references));
                self.use_all(&used, if import.for_each.is_some() { &["each"] } else { &[] });
                self.use_all(&import.for_each.as_ref().map(references).unwrap_or_default(), &[]);
            }
            Declared::Faulty => {}
        }
        None
    }

    fn resource(
        &mut self,
        module: &Module,
        at: usize,
        resource: &Resource,
    ) -> Option<(String, (usize, usize))> {
        let (rules, iterator) = (&resource.lifecycle, iterator(module.repetition(at)));
        let triggers = rules.replace_triggered_by.iter().map(|it| &it.expr);
        self.need(0, at - 1, false);
        self.use_all(&resource.arguments.references(), &[iterator]);
        self.use_all(&in_conditions(&rules.preconditions), &[iterator]);
        self.use_all(&Vec::from_iter(triggers.flat_map(references)), &[iterator]);
        self.use_all(&in_conditions(&rules.postconditions), &[iterator, "self"]);
        for provisioner in &resource.provisioners {
            self.use_all(&provisioner.arguments.references(), &[iterator, "self"]);
        }
        for trigger in &rules.replace_triggered_by {
            if matches!(
                module.find(&trigger.resource),
                Some((_, Declared::Variable(_) | Declared::Local(_) | Declared::Call(_)))
            ) || trigger.resource.starts_with("data.")
            {
                self.problems.push(only_resources(&trigger.expr));
            }
        }
        let name = Some(&resource.provider).filter(|_| !resource.is_claimed)?;
        let known = self.tree.branches[self.branch].providers.get(name).copied();
        let Some((up, block)) = known.or_else(|| self.tree.provider(self.branch, name)) else {
            let problem =
                Problem::new(format!("no `provider` block configures `{name}` for this module"));
            self.problems.push(problem.at(module.declarations[at].origin.clone()));
            return None;
        };
        self.need(up, block, false);
        Some((name.clone(), (up, block)))
    }

    fn check_call(&mut self, module: &Module, at: usize, call: &Call) {
        let Some(child) = self.tree.branches[self.branch].children.get(&at) else { return };
        let (child, origin) = (&self.tree.branches[*child].module, &module.declarations[at].origin);
        for argument in &call.arguments {
            let problem = |message: String| Problem::new(message).at(argument.origin.clone());
            match child.find(&format!("var.{}", argument.name)) {
                Some((_, Declared::Variable(variable))) => {
                    variable.deprecation.iter().for_each(|why| {
                        self.around
                            .warn(problem(format!("`{}` is deprecated: {why}", argument.name)));
                    })
                }
                Some(_) => {}
                None => self.problems.push(
                    problem(format!("the module has no variable `{}`", argument.name))
                        .suggest(&argument.name, child.named("var.").map(|it| it.0)),
                ),
            }
        }
        for (name, variable) in child.named("var.") {
            let is_required = matches!(&child.declarations[variable].body, Declared::Variable(it) if it.default.is_none());
            if is_required && call.arguments.iter().all(|it| it.name != name) {
                self.problems.push(
                    Problem::new(format!("the argument `{name}` is required")).at(origin.clone()),
                );
            }
        }
        for alias in child
            .settings
            .aliases
            .iter()
            .filter(|alias| call.providers.iter().all(|it| it.0 != **alias))
        {
            self.problems.push(
                Problem::new(format!("`providers` must give the module `{alias}`"))
                    .at(origin.clone()),
            );
        }
        // Otherwise a slip in a name would send the module's resources to the default provider.
        for (inner, outer, origin) in &call.providers {
            let is_unconfigured =
                outer.contains('.') && self.tree.provider(self.branch, outer).is_none();
            if is_unconfigured || child.identify(inner).0 != module.identify(outer).0 {
                let message = format!("no `provider` block `{outer}` fits the module's `{inner}`");
                self.problems.push(Problem::new(message).at(origin.clone()));
            }
        }
    }
}

fn only_resources(trigger: &Expr) -> Problem {
    Problem::new("`replace_triggered_by` can name only resources")
        .hint("make the value the `input` of a `terraform_data`, and name that")
        .at(trigger.origin())
}
