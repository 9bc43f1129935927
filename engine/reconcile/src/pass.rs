//! One walk of the graph: a plan, or an apply.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use saltern_model::ports::{Policies, StateModule};
use saltern_model::protocol::Resource;
use saltern_model::protocol::policy::{Severity, Violation};
use saltern_model::report::Item;
use saltern_model::{Claim, Edit, Identity, Problem, Record, Result};

use crate::expand::MAX_PROBLEMS;
use crate::focus::Focus;
use crate::guard::{self, Approved};
use crate::ledger::Ledger;
use crate::roster::Roster;
use crate::round::{Body, Node, Round};
use crate::{Occasion, Problems, World, selection};

/// What a pass has found apart from any one resource's outcome.
#[derive(Default)]
pub struct Findings {
    pub violations: Vec<Violation>,
    pub errors: Problems,
    pub warnings: Problems,
    pub incomplete: bool,
    pub places: BTreeSet<String>,
}

pub struct Pass {
    pub world: Arc<World>,
    pub ledger: Arc<Ledger>,
    pub policies: Arc<dyn Policies>,
    pub applies: bool,
    pub approved: Option<Approved>,
    pub occasion: Arc<Occasion>,
    pub focus: Option<Focus>,
    pub roster: Mutex<Roster>,
    pub findings: Mutex<Findings>,
    halted: AtomicBool,
    /// The records of acts that have left the source, found when first needed.
    pub former_acts: OnceLock<Vec<Arc<Record>>>,
}

pub fn claim_of(node: &Node, module: &dyn StateModule) -> Claim {
    Claim {
        id: node.key.clone(),
        kind: node.resource.kind.clone(),
        ownership: node.ownership(module.traits()),
        has_secrets: !node.resource.sensitive.is_empty(),
    }
}

impl Pass {
    pub fn new(
        world: Arc<World>,
        ledger: Arc<Ledger>,
        policies: Arc<dyn Policies>,
        applies: bool,
    ) -> Self {
        let (roster, findings, halted, former_acts) = Default::default();
        Self {
            world,
            ledger,
            policies,
            applies,
            approved: None,
            occasion: Arc::default(),
            focus: None,
            roster,
            findings,
            halted,
            former_acts,
        }
    }

    /// Whether all of the stack that holds `record` goes in this pass.
    pub fn dismantles(&self, record: &Record) -> bool {
        let (options, roster) = (&self.world.options, self.roster.lock());
        match &record.parent {
            Some(stack) => {
                let goes = |it: Arc<Record>| selection::lets_go(options, &it);
                !roster.live.contains_key(stack) && self.ledger.record(stack).is_none_or(goes)
            }
            None => {
                roster.live.is_empty() && options.targets.is_empty() && options.excludes.is_empty()
            }
        }
    }

    /// Why no more turns may begin, if that is so.
    pub fn stopped(&self) -> Option<&'static str> {
        if self.world.options.stop.load(Ordering::Relaxed) {
            return Some("the run was interrupted");
        }
        self.halted.load(Ordering::Relaxed).then_some("the run was stopped")
    }

    /// Lets no more turns of an apply begin.
    pub fn halt(&self) {
        self.halted.fetch_or(self.applies, Ordering::Relaxed);
    }

    /// Fails the whole plan, or stops the apply where it is.
    pub fn refuse(&self, problem: Problem) {
        let errors = &mut self.findings.lock().errors;
        if !errors.contains(&problem) {
            errors.push(problem);
        }
        self.halt();
    }

    pub fn warn(&self, warnings: impl Iterator<Item = Problem>) {
        let known = &mut self.findings.lock().warnings;
        for warning in warnings {
            if known.len() < MAX_PROBLEMS && !known.contains(&warning) {
                known.push(warning);
            }
        }
    }

    /// Notes violations, and says whether the pass may go on with what they are about.
    pub fn admit(&self, violations: Vec<Violation>) -> bool {
        let denies = self.applies && violations.iter().any(|it| it.severity == Severity::Deny);
        self.halted.fetch_or(denies, Ordering::Relaxed);
        self.findings.lock().violations.extend(violations);
        !denies
    }

    pub fn admit_resources(&self, resources: &[(&str, &Resource)]) -> bool {
        self.admit(guard::check_resources(&self.world, &*self.policies, resources))
    }

    /// Whether a change is within what was approved. If not, the run stops.
    pub fn admit_change(&self, item: &Item) -> bool {
        match self.approved.as_ref().map(|it| it.check(&self.world, &*self.policies, item)) {
            Some(Err(problem)) => {
                self.refuse(problem);
                false
            }
            Some(Ok(violations)) => self.admit(violations),
            None => true,
        }
    }

    /// Enters a round and the stacks in it in the roster, and finds those who clash.
    pub fn enrol(&self, round: &Arc<Round>) -> Result<(), Problems> {
        let mut problems = Vec::new();
        let rounds = round.with_nested();
        for round in &rounds {
            let mut roster = self.roster.lock();
            roster.live.reserve(round.nodes.len());
            for node in &round.nodes {
                if roster
                    .live
                    .insert(node.key.clone(), matches!(node.body, Body::Stack(_)))
                    .is_some()
                {
                    let problem = Problem::new(format!(
                        "a resource and one in a nested stack are both `{}`",
                        node.key
                    ));
                    problems.push(round.blame(&self.world, node, problem));
                }
            }
            roster.heed(round);
            match self.check_not_emptied(round) {
                Err(problem) => {
                    drop(roster);
                    problems.extend(self.bar(round, problem));
                }
                Ok(()) if !round.waits_for.is_empty() => {}
                Ok(()) if round.unit.key.is_none() && self.world.options.additive => {}
                Ok(()) => drop(roster.complete.insert(round.unit.key.clone())),
            }
        }
        for round in &rounds {
            self.warn(round.terms.warnings.iter().cloned());
            problems.extend(self.inherit(round, true).err().unwrap_or_default());
            self.follow_former_ids(round);
        }
        let nodes = rounds.iter().flat_map(|round| round.nodes.iter().map(move |it| (round, it)));
        // Of two that want one thing, the newcomer is the one to be barred.
        let (newcomers, others): (Vec<_>, Vec<_>) = nodes.partition(|(round, node)| {
            round.unit.is_independent && self.ledger.record(&node.key).is_none()
        });
        for (round, node) in others.into_iter().chain(newcomers) {
            let clash =
                early_claim(node).and_then(|(identity, claim)| self.own(identity, claim).err());
            problems
                .extend(clash.and_then(|it| self.bar(round, round.blame(&self.world, node, it))));
        }
        if problems.is_empty() { Ok(()) } else { Err(problems) }
    }

    /// Tells the other stacks what a round is about to manage, and keeps the seed that it may have
    /// been made from.
    pub fn publish_claims(&self, round: &Arc<Round>) -> Result<()> {
        self.ledger.write_staged()?;
        let seeded =
            self.world.standing.get().filter(|_| self.world.is_seeded.load(Ordering::Relaxed));
        self.ledger.write(Vec::from_iter(seeded.map(|it| Edit::Seed(it.seed.clone()))))?;
        let rounds = round.with_nested();
        let claims =
            Vec::from_iter(rounds.iter().flat_map(|it| it.selected()).filter_map(early_claim));
        self.ledger.store.claim(&claims, self.world.options.take_over)
    }

    /// Makes `claim` an owner of a real thing, unless another resource's claim rules that out.
    pub fn own(&self, identity: &Identity, claim: Claim) -> Result<()> {
        let options = &self.world.options;
        let mut rivals =
            if options.take_over { Vec::new() } else { self.ledger.store.rivals(identity)? };
        rivals.retain(|(_, rival)| rival.conflicts_with(&claim));
        if let Some((stack, Claim { id, .. })) = rivals.first() {
            return Err(Problem::new(format!(
                "`{identity}` is managed by `{id}` of the stack `{stack}`"
            ))
            .hint(format!(
                "`--take-over` hands it over to this stack; then take `{id}` out of `{stack}`"
            )));
        }
        let mut roster = self.roster.lock();
        if options.additive {
            let records = self.ledger.records_on(identity);
            let is_rival = |it: &&Arc<Record>| {
                // As with kubectl, any file may speak of an object that another brought.
                !it.is_superseded()
                    && it.binding.is_none()
                    && !roster.live.contains_key(&it.id)
                    && it.claim().conflicts_with(&claim)
            };
            if let Some(Record { id, .. }) = records.iter().find(is_rival).map(Arc::as_ref) {
                return Err(Problem::new(format!(
                    "`{identity}` is managed by `{id}`, from another file"
                ))
                .hint(format!("`saltern state rm {id}` forgets that resource")));
            }
        }
        roster.own(identity, claim)
    }

    /// Whether another resource, of this stack or another, may have put a secret in a thing.
    pub fn holds_others_secret(&self, identity: &Identity, key: &str) -> Result<bool> {
        let is_declared =
            self.roster.lock().owners(identity).iter().any(|it| it.has_secrets && it.id != key);
        Ok(is_declared
            || self.ledger.has_others_secret(identity, key)
            || self.ledger.store.rivals(identity)?.iter().any(|(_, it)| it.has_secrets))
    }

    fn check_not_emptied(&self, round: &Round) -> Result<()> {
        let options = &self.world.options;
        if !round.nodes.is_empty()
            || !round.waits_for.is_empty()
            || round.terms.may_be_empty
            || options.allow_empty
            || options.additive
        {
            return Ok(());
        }
        let had =
            self.ledger.state().records.values().filter(|it| it.parent == round.unit.key).count();
        if had == 0 {
            return Ok(());
        }
        let source =
            round.unit.key.as_ref().map_or("the source".into(), |key| format!("the stack `{key}`"));
        Err(Problem::new(format!(
            "{source} has no resources, though it had {had}; nothing was pruned"
        ))
        .hint("if that is meant, pass `--allow-empty`, or run `saltern destroy`"))
    }
}

/// The claim of a resource whose real thing is known before its turn.
fn early_claim(node: &Node) -> Option<(&Identity, Claim)> {
    match (&node.body, node.described.get()) {
        (Body::Module(module), Some(Ok(described))) => {
            Some((described.identity.as_ref()?, claim_of(node, &**module)))
        }
        _ => None,
    }
}
