//! The steps of a run, as the command line takes them.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use saltern_model::ports::Policies;
use saltern_model::protocol::generator::Marked;
use saltern_model::protocol::pointer;
use saltern_model::protocol::policy::{Severity, Violation};
use saltern_model::report::{Output, Report, Summary};
use saltern_model::{Edit, Problem, Record, Result, State, sha256};

use crate::demolition::Demolition;
use crate::focus::Focus;
use crate::guard::{self, Approved};
use crate::ledger::Ledger;
use crate::outcome::Outcome;
use crate::pass::{Findings, Pass};
use crate::round::{Body, Round};
use crate::scope::{self, Walked};
use crate::{Occasion, Problems, World, conclude, present, readiness, removal};

/// Showing progress writes the whole state, so it is done about once a second.
const TICKS_PER_SHOWING: u64 = 10;

/// A plan, which an apply can be held to.
pub struct Plan {
    /// What it would do.
    pub report: Report,
    /// Whether an apply would change nothing, because of a denial or a failure.
    pub is_void: bool,
    outcomes: HashMap<String, Arc<Outcome>>,
    demolition: Demolition,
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

/// What came of one pass.
struct Walk {
    report: Report,
    outcomes: Vec<Arc<Outcome>>,
    /// The records that it prunes along with their things.
    deleted: Vec<Arc<Record>>,
}

/// A stack with its records and its policies.
pub struct Run {
    pub(crate) world: Arc<World>,
    pub(crate) root: Option<Arc<Round>>,
    pub(crate) occasion: Arc<Occasion>,
    /// In a destroy, the source, if it has a say.
    declarations: Option<Arc<Round>>,
    pub(crate) ledger: Arc<Ledger>,
    policies: Arc<dyn Policies>,
    violations: Vec<Violation>,
}

impl Run {
    pub(crate) fn new(
        world: Arc<World>,
        root: Option<Arc<Round>>,
        ledger: Arc<Ledger>,
        policies: Arc<dyn Policies>,
    ) -> Result<Self, Problems> {
        let rounds = root.as_ref().map(Round::with_nested).unwrap_or_default();
        let violations = guard::check_resources(&world, &*policies, &scope::resources_in(&rounds));
        let occasion = Arc::default();
        let run = Self { world, root, occasion, declarations: None, ledger, policies, violations };
        run.check_names(&rounds).map(|()| run)
    }

    pub(crate) fn informed_by(self, source: Arc<Round>) -> Self {
        Self { declarations: Some(source), ..self }
    }

    pub(crate) fn into_violations(self) -> Result<Vec<Violation>, Problems> {
        self.begin(false).map(|_| self.violations)
    }

    /// A name that fits nothing is a typing mistake, which must not pass for an empty run.
    fn check_names(&self, rounds: &[Arc<Round>]) -> Result<(), Problems> {
        let (options, state) = (&self.world.options, self.ledger.state());
        let nodes = || rounds.iter().flat_map(|round| &round.nodes);
        let known = || {
            let records = || state.records.values();
            let aliases =
                nodes().flat_map(|it| &it.aliases).chain(records().flat_map(|it| &it.aliases));
            let keys = nodes().map(|node| &node.key).chain(aliases).map(String::as_str);
            BTreeSet::from_iter(keys.chain(records().map(|it| it.address()))).into_iter()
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
        let mut problems: Problems = missing
            .map(|name| {
                Problem::new(format!("the stack has no resource `{name}`")).suggest(name, known())
            })
            .collect();
        let is_dropped = |name: &&String| {
            let names = std::slice::from_ref(*name);
            let mut selected = rounds.iter().flat_map(|round| round.selected());
            nodes().any(|it| it.is_named_by(names)) && !selected.any(|it| it.is_named_by(names))
        };
        let dropped = options.replaces.iter().filter(is_dropped);
        problems.extend(dropped.map(|name| {
            Problem::new(format!("`--replace` names `{name}`, which is left out of this run"))
        }));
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
            || rounds.iter().any(|it| it.terms.removes_first)
            || (interest.resources && has_late_specs())
            || self.violations.iter().any(|violation| violation.severity == Severity::Deny)
            || resources().any(|resource| resource.lifecycle.prevent_destroy)
            || self.ledger.state().records.values().any(|record| record.lifecycle.prevent_destroy)
    }

    /// Looks at every target, and changes nothing. `stack` names it in the report.
    pub fn plan(&self, stack: &str) -> Result<Plan, Problems> {
        let pass = Arc::new(self.begin(false)?);
        let Walk { mut report, outcomes, deleted } =
            self.walk(&pass, stack, Demolition::default())?;
        report.violations.extend(guard::check_plan(&self.world, &*self.policies, &report));
        let mut all = Vec::new();
        outcomes.iter().for_each(|outcome| outcome.flatten(&mut all));
        let must_be_whole = pass.roster.lock().eager.contains(&None);
        Ok(Plan {
            is_void: report.is_denied()
                || !report.errors.is_empty()
                || must_be_whole && report.has_failed(),
            report,
            demolition: match self.root {
                Some(_) => Demolition::of(&pass, &all, deleted),
                None => Demolition::default(),
            },
            outcomes: all.into_iter().map(|it| (it.item.id.clone(), it.clone())).collect(),
        })
    }

    /// Makes the changes. With a plan, none that destroys more than that did.
    pub fn apply(&self, stack: &str, plan: Option<Plan>) -> Result<Report, Problems> {
        let (mut pass, mut first) = (self.begin(true)?, Demolition::default());
        if let Some(Plan { report, outcomes, demolition, is_void }) = plan {
            pass.admit(report.violations.clone());
            let causes = if is_void { report.problems() } else { Vec::new() };
            causes.into_iter().for_each(|problem| pass.refuse(problem));
            (pass.approved, first) = (Some(Approved::new(report, outcomes)), demolition);
        }
        if let Some(root) =
            self.root.as_ref().filter(|_| pass.stopped().is_none() && pass.focus.is_none())
        {
            pass.publish_claims(root).map_err(|problem| vec![problem])?;
        }
        Ok(self.walk(&Arc::new(pass), stack, first)?.report)
    }

    /// Lends the state, as the run has left it.
    pub fn with_state<T>(&self, read: impl FnOnce(&State) -> T) -> T {
        read(&self.ledger.state())
    }

    pub(crate) fn begin(&self, applies: bool) -> Result<Pass, Problems> {
        let mut pass =
            Pass::new(self.world.clone(), self.ledger.clone(), self.policies.clone(), applies);
        pass.occasion = self.occasion.clone();
        pass.focus = self.occasion.only.as_ref().map(Focus::new);
        match &self.root {
            Some(root) => pass.enrol(root)?,
            None => drop(pass.roster.lock().complete.insert(None)),
        }
        self.declarations.iter().for_each(|round| pass.roster.lock().heed(round));
        pass.warn(self.ledger.remarks.lock().iter().cloned());
        pass.admit(self.violations.clone());
        Ok(pass)
    }

    fn walk(&self, pass: &Arc<Pass>, stack: &str, first: Demolition) -> Result<Walk, Problems> {
        let (walking, root) = (pass.clone(), self.root.clone());
        let phases = async move {
            let demolished = first.carry_out(&walking).await;
            let destroys = root.is_none();
            let mut walked = match root {
                Some(root) => scope::walk(&walking, root, false).await,
                None => Walked::default(),
            };
            if walking.applies && walking.world.options.waits {
                let patience = walking.world.options.limits.ready_time;
                walked.outcomes =
                    readiness::await_all(&walking, walked.outcomes, true, patience).await;
            }
            let (pruned, deleted) = match walking.focus {
                Some(_) => Default::default(),
                None => removal::prune(&walking, destroys).await,
            };
            (walked, [demolished, pruned].concat(), deleted)
        };
        let concludes = pass.applies && pass.focus.is_none();
        let bound_before = {
            let state = self.ledger.state();
            let bound = state.records.iter().filter(|(_, it)| concludes && it.binding.is_some());
            bound.map(|(key, record)| (key.clone(), record.clone())).collect()
        };
        let ticks = Cell::new(0_u64);
        let tick =
            || self.ledger.tick(ticks.replace(ticks.get() + 1).is_multiple_of(TICKS_PER_SHOWING));
        let walked = self.world.pool.block_on(phases, tick);
        let (mut walked, removals, deleted) = walked.map_err(|problem| vec![problem])?;
        let outputs = self.settle_outputs(pass, &mut walked);
        let mut all = Vec::new();
        walked.outcomes.iter().for_each(|outcome| outcome.flatten(&mut all));
        let resources = Vec::from_iter(
            all.iter().filter(|it| !it.is_silent).map(|it| it.item.clone()).chain(removals),
        );
        if concludes {
            conclude::all(pass, &bound_before, &resources);
        }
        let Findings { mut violations, mut errors, warnings, incomplete, places } =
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
            warnings,
            incomplete,
        };
        Ok(Walk { report, outcomes: walked.outcomes, deleted })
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
