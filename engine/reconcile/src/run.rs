//! The steps of a run, as the command line takes them.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use saltern_model::ports::{Policies, Root, Store, Traits};
use saltern_model::protocol::generator::Marked;
use saltern_model::protocol::policy::{Severity, Violation};
use saltern_model::protocol::{Resource, is_manifest, pointer};
use saltern_model::report::{Output, Report, Summary};
use saltern_model::{Edit, Problem, Record, Result, State, sha256};

use crate::expand::{Body, Round, Unit};
use crate::guard::{self, Approved};
use crate::ledger::{Ledger, NoStore};
use crate::outcome::Outcome;
use crate::pass::{Findings, Pass};
use crate::scope::{self, Walked};
use crate::{
    Problems, Reconciler, Sighting, World, conclude, link, present, readiness, removal, sighting,
};

/// Showing progress writes the whole state, so it is done about once a second.
const TICKS_PER_SHOWING: u64 = 10;

/// A root stack whose generators have run, and whose specs fit their schemas.
pub struct Stack {
    world: Arc<World>,
    root: Arc<Round>,
}

impl Reconciler {
    /// The name that a source gives its stack, without expanding it.
    pub fn stack_name(&self, root: &Root) -> Result<Option<String>> {
        Unit::root(&self.0, root)?.generator.lock().stack_name(&root.request)
    }

    /// Runs the generators, with no store and no cluster.
    pub fn expand(&self, root: &Root) -> Result<Stack, Problems> {
        Ok(self.expand_standing(root, |_| Ok(()))?.0)
    }

    /// Runs the generators. `stand` gets the name that the source gives its stack, before any of
    /// them could need what [`stand_on`](Self::stand_on) tells.
    pub fn expand_standing<T>(
        &self,
        root: &Root,
        stand: impl FnOnce(Option<&str>) -> Result<T>,
    ) -> Result<(Stack, T), Problems> {
        let world = &self.0;
        let unit = Unit::root(world, root).map_err(|problem| vec![problem])?;
        let own = || unit.expand_own(world, &root.request, &|_| false);
        let stand = |name: &Option<String>| stand(name.as_deref()).map_err(|problem| vec![problem]);
        let needs_standing = unit.generator.lock().needs_standing();
        let (stood, round) = if needs_standing {
            let name = unit.generator.lock().stack_name(&root.request);
            (stand(&name.map_err(|problem| vec![problem])?)?, own()?)
        } else {
            let round = own()?;
            (stand(&round.name)?, round)
        };
        Ok((Stack { world: world.clone(), root: round.with_stacks(world)? }, stood))
    }

    /// A run that removes what `state` remembers.
    pub fn destroy(
        &self,
        state: State,
        store: Arc<dyn Store>,
        policies: Arc<dyn Policies>,
    ) -> Result<Run, Problems> {
        Run::new(self.0.clone(), None, Ledger::new(state, store), policies)
    }

    /// Looks at the real things of those records that can be observed and are `wanted`.
    pub fn sightings(
        &self,
        state: State,
        policies: Arc<dyn Policies>,
        wanted: &dyn Fn(&Record, &Traits) -> bool,
    ) -> Result<Vec<Sighting>> {
        let ledger = Arc::new(Ledger::new(state, Arc::new(NoStore)));
        let pass = Arc::new(Pass::new(self.0.clone(), ledger, policies, false));
        let records = sighting::choose(&pass, wanted);
        self.0.pool.block_on(sighting::all(pass, records), || {})
    }
}

impl Stack {
    /// Its resources and those of its nested stacks, each under its whole id; after
    /// [`check`](Self::check), only the selected ones. Secrets are masked unless `show_secrets`.
    pub fn resources(&self, show_secrets: bool) -> Vec<Resource> {
        let mut resources = Vec::new();
        for round in self.root.with_nested() {
            for node in round.selected() {
                let mut resource = Resource { id: node.key.clone(), ..(*node.resource).clone() };
                resource.edges.iter_mut().for_each(|edge| edge.on = round.unit.key_of(&edge.on));
                // An object is printed for a cluster, so what its files hold in the clear stays so.
                if is_manifest(&resource.kind, &resource.spec) {
                    resource.sensitive.clone_from(&node.own_secrets);
                }
                if !show_secrets {
                    let redactor = &self.world.options.redactor;
                    resource.spec = present::spec(redactor, &resource.spec, &resource.sensitive);
                }
                resources.push(resource);
            }
        }
        resources
    }

    /// How many resources it has; after [`check`](Self::check), how many are selected.
    pub fn count(&self) -> usize {
        self.root.with_nested().iter().map(|round| round.selected().count()).sum()
    }

    /// After [`check`](Self::check): each resource's id, with the keys of its records. One that is
    /// in a cluster has those of the very same object, whatever id they have.
    pub fn records_in(&self, state: &State) -> Vec<(String, String)> {
        let bound = state.records.values().filter(|it| it.binding.is_some());
        let by_identity: HashMap<_, _> = bound.map(|it| (&it.identity, &it.id)).collect();
        let mut found = Vec::new();
        for node in self.root.with_nested().iter().flat_map(|round| &round.nodes) {
            let described = node.described.get().and_then(|it| it.as_deref().ok());
            let placed = described.filter(|it| it.connection.is_some() && it.identity.is_some());
            let own =
                state.records.get(&node.key).filter(|it| placed.is_none() || it.binding.is_none());
            let same = placed.and_then(|it| by_identity.get(&it.identity).copied());
            let keys = own.map(|it| &it.id).into_iter().chain(same);
            found.extend(keys.map(|key| (node.key.clone(), key.clone())));
        }
        found
    }

    /// After [`check`](Self::check): the edges that the host drew, from a resource to what it
    /// waits for, or from a nested stack to what is in it.
    pub fn implied_edges(&self) -> Vec<(String, String)> {
        let mut edges = Vec::new();
        for round in self.root.with_nested() {
            let all = round.links.get().into_iter().flat_map(|links| &links.before);
            for ((node, before), firm) in round.nodes.iter().zip(all).zip(&round.firm) {
                let implied = before.iter().filter(|at| firm.binary_search(at).is_err());
                edges.extend(implied.map(|at| (node.key.clone(), round.nodes[*at].key.clone())));
                edges.extend(round.unit.key.iter().map(|stack| (stack.clone(), node.key.clone())));
            }
        }
        edges
    }

    /// Has each module check its specs and name their real things, and orders the resources.
    pub fn check(&self) -> Result<(), Problems> {
        let (world, root) = (self.world.clone(), self.root.clone());
        let prepare =
            async move { link::prepare(&world, &root, world.options.targets.is_empty()).await };
        self.world.pool.block_on(prepare, || {}).map_err(|problem| vec![problem])?
    }

    /// After [`check`](Self::check): what the policies make of the resources, as far as those are
    /// known with no store and no plan. Fails if two of them manage one thing.
    pub fn judge(&self, policies: Arc<dyn Policies>) -> Result<Vec<Violation>, Problems> {
        let run = self.run(State::default(), Arc::new(NoStore), policies)?;
        run.begin(false).map(|_| run.violations)
    }

    /// After [`check`](Self::check): a run that makes the targets match this stack.
    pub fn run(
        &self,
        state: State,
        store: Arc<dyn Store>,
        policies: Arc<dyn Policies>,
    ) -> Result<Run, Problems> {
        Run::new(self.world.clone(), Some(self.root.clone()), Ledger::new(state, store), policies)
    }
}

/// A plan, which an apply can be held to.
pub struct Plan {
    /// What it would do.
    pub report: Report,
    outcomes: HashMap<String, Arc<Outcome>>,
}

impl Plan {
    /// Differs if anything in the plan does, its masked values included.
    pub fn digest(&self) -> Result<String> {
        let hidden = |id: &String| {
            self.outcomes.get(id).map(|it| {
                (&it.resource.spec, &it.identity, it.answer.as_ref().map(|it| &it.changes))
            })
        };
        let items = Vec::from_iter(
            self.report.resources.iter().map(|it| (&it.id, &it.kind, it.action, hidden(&it.id))),
        );
        Ok(sha256(serde_json::to_vec(&(items, &self.report.outputs))?))
    }
}

/// A stack with its records and its policies.
pub struct Run {
    world: Arc<World>,
    root: Option<Arc<Round>>,
    ledger: Arc<Ledger>,
    policies: Arc<dyn Policies>,
    violations: Vec<Violation>,
}

impl Run {
    fn new(
        world: Arc<World>,
        root: Option<Arc<Round>>,
        ledger: Ledger,
        policies: Arc<dyn Policies>,
    ) -> Result<Self, Problems> {
        let rounds = root.as_ref().map(Round::with_nested).unwrap_or_default();
        let violations = guard::check_resources(&world, &*policies, &scope::resources_in(&rounds));
        let run = Self { world, root, ledger: Arc::new(ledger), policies, violations };
        run.check_names(&rounds).map(|()| run)
    }

    /// A name that fits nothing is a typing mistake, which must not pass for an empty run.
    fn check_names(&self, rounds: &[Arc<Round>]) -> Result<(), Problems> {
        let (options, state) = (&self.world.options, self.ledger.state());
        let nodes = || rounds.iter().flat_map(|round| &round.nodes);
        let known = || {
            let recorded = state.records.values().map(|it| it.address());
            BTreeSet::from_iter(nodes().map(|node| node.key.as_str()).chain(recorded)).into_iter()
        };
        let may_come_later = |name: &str| {
            rounds.iter().any(|round| !round.waits_for.is_empty())
                || nodes().any(|it| {
                    matches!(it.body, Body::Stack(None)) && pointer::below(name, &it.key).is_some()
                })
        };
        let names = options.targets.iter().chain(&options.excludes).chain(&options.replaces);
        let missing =
            names.filter(|name| !known().any(|key| key == *name) && !may_come_later(name));
        let problems: Problems = missing
            .map(|name| {
                Problem::new(format!("the stack has no resource `{name}`")).suggest(name, known())
            })
            .collect();
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }

    /// Whether a policy or `prevent-destroy` must see a whole plan before anything changes.
    pub fn needs_plan(&self) -> bool {
        let (interest, rounds) =
            (self.policies.interest(), self.root.iter().flat_map(Round::with_nested));
        let rounds = Vec::from_iter(rounds);
        let resources = || rounds.iter().flat_map(|round| &round.nodes).map(|node| &node.resource);
        let has_late_specs = || {
            resources().any(|it| !it.unknown.is_empty())
                || rounds.iter().any(|it| !it.waits_for.is_empty())
        };
        interest.plan
            || (interest.resources && has_late_specs())
            || self.violations.iter().any(|violation| violation.severity == Severity::Deny)
            || resources().any(|resource| resource.lifecycle.prevent_destroy)
            || self.ledger.state().records.values().any(|record| record.lifecycle.prevent_destroy)
    }

    /// Looks at every target, and changes nothing. `stack` names it in the report.
    pub fn plan(&self, stack: &str) -> Result<Plan, Problems> {
        let (mut report, outcomes) = self.walk(self.begin(false)?, stack)?;
        report.violations.extend(guard::check_plan(&self.world, &*self.policies, &report));
        let mut all = Vec::new();
        outcomes.iter().for_each(|outcome| outcome.flatten(&mut all));
        Ok(Plan {
            report,
            outcomes: all.into_iter().map(|it| (it.item.id.clone(), it.clone())).collect(),
        })
    }

    /// Makes the changes. With a plan, none that destroys more than that did.
    pub fn apply(&self, stack: &str, plan: Option<Plan>) -> Result<Report, Problems> {
        let mut pass = self.begin(true)?;
        if let Some(Plan { report, outcomes }) = plan {
            pass.admit(report.violations.clone());
            report.errors.iter().for_each(|problem| pass.refuse(problem.clone()));
            pass.approved = Some(Approved::new(report, outcomes));
        }
        if let Some(root) = self.root.as_ref().filter(|_| pass.stopped().is_none()) {
            pass.publish_claims(root).map_err(|problem| vec![problem])?;
        }
        Ok(self.walk(pass, stack)?.0)
    }

    /// Lends the state, as the run has left it.
    pub fn with_state<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.ledger.state())
    }

    fn begin(&self, applies: bool) -> Result<Pass, Problems> {
        let pass =
            Pass::new(self.world.clone(), self.ledger.clone(), self.policies.clone(), applies);
        match &self.root {
            Some(root) => pass.enrol(root)?,
            None => drop(pass.roster.lock().complete.insert(None)),
        }
        pass.admit(self.violations.clone());
        Ok(pass)
    }

    fn walk(&self, pass: Pass, stack: &str) -> Result<(Report, Vec<Arc<Outcome>>), Problems> {
        let pass = Arc::new(pass);
        let (walking, root) = (pass.clone(), self.root.clone());
        let both_phases = async move {
            let destroys = root.is_none();
            let mut walked = match root {
                Some(root) => scope::walk(&walking, root, false).await,
                None => Walked::default(),
            };
            if walking.applies && walking.world.options.waits {
                walked.outcomes = readiness::await_all(&walking, walked.outcomes, true).await;
            }
            (walked, removal::prune(&walking, destroys).await)
        };
        let bound_before = {
            let state = self.ledger.state();
            let bound = state.records.iter().filter(|(_, it)| pass.applies && it.binding.is_some());
            bound.map(|(key, record)| (key.clone(), record.clone())).collect()
        };
        let ticks = Cell::new(0_u64);
        let tick =
            || self.ledger.tick(ticks.replace(ticks.get() + 1).is_multiple_of(TICKS_PER_SHOWING));
        let walked = self.world.pool.block_on(both_phases, tick);
        let (mut walked, removals) = walked.map_err(|problem| vec![problem])?;
        let outputs = self.settle_outputs(&pass, &mut walked);
        let mut all = Vec::new();
        walked.outcomes.iter().for_each(|outcome| outcome.flatten(&mut all));
        let resources = Vec::from_iter(
            all.iter().filter(|it| !it.is_silent).map(|it| it.item.clone()).chain(removals),
        );
        if pass.applies {
            conclude::all(&pass, &bound_before, &resources);
        }
        let Findings { mut violations, mut errors, incomplete, places } =
            std::mem::take(&mut *pass.findings.lock());
        errors.append(&mut walked.problems);
        if self.world.options.stop.load(std::sync::atomic::Ordering::Relaxed) {
            errors.push(
                Problem::new("the run was interrupted")
                    .hint("what was done is on record; run again to go on"),
            );
        }
        let mut seen = HashSet::new();
        violations
            .retain(|it| seen.insert((it.resource.clone(), it.rule.clone(), it.message.clone())));
        let summary = Summary::of(&resources);
        let report = Report {
            stack: stack.into(),
            commit: None,
            summary,
            resources,
            places,
            outputs,
            violations,
            errors,
            incomplete,
        };
        Ok((report, walked.outcomes))
    }

    /// An output that has no value this time keeps its last one. An apply also drops the
    /// notifications that are owed to nobody.
    fn settle_outputs(&self, pass: &Pass, walked: &mut Walked) -> BTreeMap<String, Output> {
        let (options, roster, state) =
            (&self.world.options, pass.roster.lock(), self.ledger.state());
        let is_partial = !options.targets.is_empty() || !options.excludes.is_empty();
        let is_all_known = roster.complete.contains(&None)
            && (self.root.is_some() || !is_partial)
            && pass.stopped().is_none();
        let mut outputs: BTreeMap<String, Marked> = state.outputs.clone();
        outputs.retain(|name, _| !is_all_known || walked.declared.contains(name));
        outputs.append(&mut walked.outputs);
        let show = |(name, value): (&String, &Marked)| {
            (name.clone(), present::output(&options.redactor, value, state.outputs.get(name)))
        };
        let mut shown: BTreeMap<String, Output> = outputs.iter().map(show).collect();
        let dropped =
            state.outputs.keys().filter(|name| !outputs.contains_key(*name) && self.root.is_some());
        shown.extend(
            dropped.map(|name| (name.clone(), Output { changed: true, ..Output::default() })),
        );
        let is_every_stack_known = roster
            .live
            .iter()
            .all(|(key, is_stack)| !is_stack || roster.complete.contains(&Some(key.clone())));
        let is_void = |(to, _): &&(String, String)| {
            is_all_known && is_every_stack_known && !roster.live.contains_key(to)
        };
        let mut edits = Vec::from_iter(
            state.owed.iter().filter(is_void).cloned().map(|(to, from)| Edit::Settle(to, from)),
        );
        edits.push(Edit::Outputs(outputs));
        drop((roster, state));
        if pass.applies {
            walked.problems.extend(self.ledger.write(edits).err());
        }
        shown
    }
}
