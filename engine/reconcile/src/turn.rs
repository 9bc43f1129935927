//! One resource's turn, up to the point where its change is planned and admitted.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use saltern_model::ports::{Call, Described, StateModule};
use saltern_model::protocol::state::{Dependency, Plan, Request, Verdict};
use saltern_model::protocol::{Resource, pointer};
use saltern_model::report::Action;
use saltern_model::{Edit, Identity, IntentKind, Problem, Record, Redactor, Result, Watch};
use serde_json::Value;

use crate::change::{self, Driver, STILL_PENDING};
use crate::connect::Surroundings;
use crate::describe::{self, Subject};
use crate::gate::Inputs;
use crate::lineage::Lineage;
use crate::outcome::Outcome;
use crate::pass::{Pass, claim_of};
use crate::respec::Course;
use crate::round::{Node, Round};
use crate::scope::Boxed;
use crate::{entry, present, removal};

const BUSY_POLL: Duration = Duration::from_millis(2);

pub struct Turn<'a> {
    pub pass: &'a Pass,
    pub round: &'a Round,
    pub node: &'a Node,
    pub module: &'a Arc<dyn StateModule>,
    pub course: &'a Course,
    /// That of its course, with more marks if it turns out to hold a copy of a secret.
    pub resource: &'a Arc<Resource>,
    pub inputs: &'a Inputs,
    pub hint: Option<Value>,
    pub watch: &'a Arc<Watch>,
}

/// What a turn knows once its spec is whole.
pub struct Known {
    pub described: Arc<Described>,
    pub lineage: Lineage,
    dependencies: Vec<Dependency>,
    pub around: Surroundings,
    pub redactor: Arc<Redactor>,
    /// What its module reads from the thing may be another resource's secret.
    pub shares_secret: bool,
}

/// Keeps others off a real thing that several resources share.
struct Exclusive<'a>(&'a Pass, Identity, Arc<Watch>);

impl Drop for Exclusive<'_> {
    fn drop(&mut self) {
        if !self.2.is_abandoned() {
            self.0.roster.lock().busy.remove(&self.1);
        }
    }
}

impl Turn<'_> {
    pub async fn run(self) -> Result<Outcome> {
        let pass = self.pass;
        let recorded = pass.ledger.record(&self.node.key);
        let redactor = present::redactor(&pass.world, self.resource, recorded.as_deref());
        let chooses_late =
            |it: &Described| it.selector.as_ref().is_some_and(|it| it.from.is_some());
        let awaits_connection =
            self.node.described.get().is_some_and(|it| it.as_deref().is_ok_and(chooses_late))
                && self.inputs.outcomes.iter().any(|it| it.is_foreseen);
        let Resource { unknown, handling, lifecycle, .. } = &**self.resource;
        let must_wait = !unknown.is_empty()
            || awaits_connection
            || handling.connects_late && handling.connection.is_none()
            || lifecycle.observe_only && !pass.applies && self.inputs.touched();
        let result = match must_wait {
            false => self.run_known(redactor.clone()).await,
            true => {
                let outcome = self.foresee(recorded.as_deref(), &redactor);
                self.check_protection(&outcome, &Lineage::default());
                Ok(outcome)
            }
        };
        let mut outcome = result.map_err(|problem| present::problem(&redactor, problem))?;
        if !pass.applies && outcome.item.action == Action::Update {
            outcome.former_outputs = recorded.map(|it| it.outputs.clone()).unwrap_or_default();
        }
        Ok(outcome)
    }

    /// Whether what it plans is then done.
    fn applies(&self) -> bool {
        self.pass.applies && !self.resource.handling.rehearsal
    }

    fn run_boxed<'t>(self) -> Boxed<'t, Result<Outcome>>
    where
        Self: 't,
    {
        Box::pin(self.run())
    }

    async fn run_known(&self, redactor: Arc<Redactor>) -> Result<Outcome> {
        let pass = self.pass;
        let described = self.describe(self.inputs.touched())?;
        let secret_sources = self.secret_sources(&described)?;
        if !secret_sources.is_empty() {
            // A copy of a secret is one too, so the turn starts again with that marked.
            let mut resource = (**self.resource).clone();
            resource.sensitive.extend(secret_sources);
            let turn = Turn { resource: &Arc::new(resource), hint: None, ..*self };
            return turn.run_boxed().await;
        }
        let exclusive = self.wait_for_sharers(&described).await;
        let mut known = self.learn(described, redactor)?;
        let open = known.lineage.previous.as_ref().and_then(|record| record.intent.as_ref());
        let resumed =
            open.filter(|intent| intent.token.is_some()).map(|intent| match intent.kind {
                IntentKind::Update => Action::Update,
                IntentKind::Create | IntentKind::Delete => Action::Create,
            });
        if open.is_some() && pass.applies && !self.resume(&mut known).await? {
            return Ok(self.outcome(Action::Skipped).because(STILL_PENDING));
        }
        let plan = self.for_occasion(&known, self.first_plan(&known, resumed.is_some())?);
        let is_made = matches!(plan.action, Verdict::Create | Verdict::Replace);
        if let Some(declared) = self.course.declared.as_ref().filter(|_| is_made) {
            // A new thing is made as it is declared.
            drop(exclusive);
            let course = &Course::as_declared(declared.clone(), None);
            return Turn { course, resource: declared, hint: None, ..*self }.run_boxed().await;
        }
        let mut outcome = self.present(&known, &plan);
        if let Some(action) = resumed.filter(|_| !outcome.item.action.destroys()) {
            outcome.item.action = action;
            outcome.item.notes.push("picks up an operation that an earlier run began".into());
        }
        let place = known
            .described
            .connection
            .as_ref()
            .filter(|_| outcome.item.action.is_change() && !plan.detached);
        pass.findings.lock().places.extend(place.map(|it| it.binding.in_full()));
        self.check_protection(&outcome, &known.lineage);
        if outcome.item.action.destroys() {
            let obstacles = known.lineage.obstacles.iter();
            pass.roster.lock().replaced.extend(obstacles.map(|it| it.id.clone()));
        }
        if !self.applies() {
            let record = self.record(&known, &plan);
            self.trace(&mut outcome, &known, &record, &plan.outputs);
            if self.resource.handling.rehearsal {
                return Ok(Outcome { anchors: self.inputs.anchors(), ..outcome });
            }
            pass.supply(&record, plan.action);
            let incomplete = outcome.item.action.is_change() && plan.action != Verdict::Unchanged;
            return Ok(Outcome { incomplete, answer: Some(plan), ..outcome.with_record(&record) });
        }
        if outcome.item.action.is_change()
            && (pass.stopped().is_some() || !pass.admit_change(&outcome.item))
        {
            return Ok(self.outcome(Action::Skipped).because(pass.stopped().unwrap_or_default()));
        }
        self.apply(known, plan, outcome).await
    }

    /// The fields that name a file with a secret in it, and are not marked yet.
    fn secret_sources(&self, described: &Described) -> Result<Vec<String>> {
        let sources = self.inputs.sources(described).into_iter();
        let sources = sources.filter(|it| !it.0.resource.sensitive.is_empty()).map(|it| it.1);
        let mut fields = Vec::from_iter(sources.chain(&described.sensitive_reads).cloned());
        for (path, field) in described.reads.iter().filter(|(_, field)| !field.is_empty()) {
            if self.pass.holds_others_secret(&Identity::Path(path.clone()), &self.node.key)? {
                fields.push(field.clone());
            }
        }
        fields.retain(|field| !pointer::covered(&self.resource.sensitive, field));
        fields.sort_unstable();
        fields.dedup();
        Ok(fields)
    }

    /// Finds who supplies the thing, and which records it goes on from.
    fn learn(&self, described: Arc<Described>, mut redactor: Arc<Redactor>) -> Result<Known> {
        let (pass, key, traits) = (self.pass, &self.node.key, self.module.traits());
        described.connection.iter().for_each(|connection| pass.share(connection));
        let near = self.round.unit.key.as_deref();
        let around = Surroundings::new(described.connection.clone(), &described.needs, near, pass);
        let is_unmet = |key: &&String| around.suppliers.iter().all(|it| !it.keys.contains(key));
        // A namespace would take a protected claim along.
        let holds = described.holds_suppliers || self.resource.lifecycle.prevent_destroy;
        let held = described.needs.iter().filter(|_| holds).filter(is_unmet);
        held.for_each(|wanted| drop(pass.roster.lock().wanted.insert(wanted.clone(), key.clone())));
        let mut lineage = Lineage::of(pass, &claim_of(self.node, &**self.module), &described)?;
        if lineage.previous.is_none() && traits.traceless {
            lineage.previous = pass.former_self(self.node)?;
        }
        let is_unrecorded = || {
            pass.ledger.record(key).is_none() && !pass.roster.lock().demolished.contains_key(key)
        };
        if let Some(outputs) = self.resource.handling.adopts.clone().filter(|_| is_unrecorded()) {
            let record = entry::described(self.round, self.node, self.resource, traits, &described);
            lineage.previous.get_or_insert_with(|| Arc::new(Record { outputs, ..record }));
            lineage.is_adopted = true;
        }
        if let Some(inherited) =
            lineage.previous.as_ref().filter(|it| it.id != *key && it.has_secrets())
        {
            Arc::make_mut(&mut redactor).add_marked(&inherited.spec, &inherited.sensitive);
        }
        let dependencies = self.inputs.for_module(!pass.applies);
        // Another identity may stand for no more than a lock, such as that of all accounts.
        let identity = described.identity.as_ref().filter(|it| matches!(it, Identity::Path(_)));
        if let Some(identity) = identity.filter(|_| !self.resource.sensitive.is_empty()) {
            pass.roster.lock().note_secrets(identity, key);
        }
        let shares_secret = identity.map_or(Ok(false), |it| pass.holds_others_secret(it, key))?;
        Ok(Known { described, lineage, dependencies, around, redactor, shares_secret })
    }

    fn check_protection(&self, outcome: &Outcome, lineage: &Lineage) {
        let (pass, key) = (self.pass, &self.node.key);
        let is_protected = |it: &Arc<Record>| it.lifecycle.prevent_destroy && it.id != *key;
        if outcome.item.action.destroys()
            && (self.resource.lifecycle.prevent_destroy || lineage.casualties().any(is_protected))
        {
            pass.refuse(self.round.blame(
                &pass.world,
                self.node,
                removal::protected(key, "replace"),
            ));
        }
    }

    /// Ends what an earlier run left open on the thing. Returns whether that is done.
    async fn resume(&self, known: &mut Known) -> Result<bool> {
        let Some(mut record) = known.lineage.previous.take() else { return Ok(true) };
        let is_pending = record.intent.as_ref().is_some_and(|intent| intent.token.is_some());
        if is_pending && record.id != self.node.key && !record.is_superseded() {
            // Its id may be at work on another thing by now, so the answers go to a copy.
            record = Arc::new(record.superseded(&change::new_attempt()));
            self.pass.roster.lock().replaced.insert(record.id.clone());
            self.pass.ledger.write(vec![Edit::Put(record.clone())])?;
        }
        let is_done = self.driver(known).resume(&record).await?;
        known.lineage.previous =
            if is_pending { self.pass.ledger.record(&record.id) } else { Some(record) };
        Ok(is_done)
    }

    pub fn outcome(&self, action: Action) -> Outcome {
        Outcome { resource: self.resource.clone(), ..Outcome::new(self.node, action) }
    }

    pub fn driver<'k>(&'k self, known: &'k Known) -> Driver<'k> {
        Driver {
            pass: self.pass,
            module: self.module.clone(),
            dependencies: &known.dependencies,
            ignored: &self.resource.handling.ignore_changes,
            around: Cow::Borrowed(&known.around),
            hint: None,
            redactor: known.redactor.clone(),
            notified: !self.inputs.notifiers.is_empty(),
            shares_secret: known.shares_secret,
            watch: self.watch,
        }
    }

    /// Describes again after a change upstream, which may have made a link on its path, or if its
    /// connection is only to be had now.
    pub fn describe(&self, afresh: bool) -> Result<Arc<Described>> {
        let Self { pass, round, node, module, resource, watch, .. } = *self;
        let early = node.described.get();
        let is_stale = |it: &Described| match &it.connection {
            Some(connection) => afresh && pass.applies && connection.channel.is_none(),
            None => it.is_provisional() || afresh && pass.applies,
        };
        if let Some(early) = early
            .filter(|_| self.course.declared.is_none())
            .filter(|it| !it.as_deref().map_or(afresh && pass.applies, is_stale))
        {
            return early.clone();
        }
        let subject =
            Subject { world: &pass.world, round, node, module: &**module, resource, watch };
        let mut described = subject.alone()?;
        if let Some(connection) = subject.connect(&described, pass)? {
            let recorded = pass.ledger.record(&node.key);
            described = subject.connected(described, connection, pass, recorded.as_deref())?;
        }
        let was = early.and_then(|early| early.as_ref().ok()?.identity.as_ref());
        if let Some(identity) = described.identity.as_ref().filter(|it| was != Some(it)) {
            let claim = claim_of(node, &**self.module);
            was.into_iter().for_each(|was| pass.roster.lock().disown(was, &node.key));
            pass.own(identity, claim.clone())?;
            if pass.applies {
                pass.ledger.store.claim(&[(identity, claim)], pass.world.options.take_over)?;
            }
        }
        Ok(Arc::new(described))
    }

    async fn wait_for_sharers(&self, described: &Described) -> Option<Exclusive<'_>> {
        let identity = described.identity.as_ref().filter(|_| self.pass.applies)?;
        loop {
            {
                let busy = &mut self.pass.roster.lock().busy;
                if busy.get(identity).is_none_or(|holder| holder.is_abandoned()) {
                    busy.insert(identity.clone(), self.watch.clone());
                    return Some(Exclusive(self.pass, identity.clone(), self.watch.clone()));
                }
            }
            tokio::time::sleep(BUSY_POLL).await;
        }
    }

    fn first_plan(&self, known: &Known, has_resumed: bool) -> Result<Plan> {
        if !known.lineage.obstacles.is_empty() {
            // Its module would only say that something is in the way.
            return Ok(Plan::new(Verdict::Create));
        }
        let mut sources = self.inputs.sources(&known.described).into_iter();
        if let Some((source, _)) =
            sources.find(|(it, _)| !self.pass.applies && it.item.action.is_change())
        {
            let notes = vec![format!("`{}` changes what it is made from", source.item.id)];
            return Ok(Plan { notes, ..Plan::new(Verdict::Deferred) });
        }
        // What was approved as unchanged or failed stays so, unless this run has given cause.
        let approved = self.pass.approved.as_ref().and_then(|it| it.outcomes.get(&self.node.key));
        match approved
            .filter(|it| {
                !self.inputs.touched() && !has_resumed && it.resource.spec == self.resource.spec
            })
            .map(|it| (&it.answer, &it.item.error))
        {
            Some((Some(plan), _)) if plan.action == Verdict::Unchanged => return Ok(plan.clone()),
            Some((_, Some(problem))) => return Err(problem.clone()),
            _ => {}
        }
        let hint = self.hint.as_ref().filter(|_| !has_resumed && self.course.declared.is_none());
        let mut plan = self.plan(known, hint)?;
        let Resource { handling, lifecycle, .. } = &**self.resource;
        match plan.action {
            Verdict::Create if lifecycle.observe_only || known.lineage.is_adopted => {
                return Err(Problem::new(
                    "there is no such thing, though the source says that it exists",
                ));
            }
            _ if lifecycle.observe_only => {
                return Ok(Plan { outputs: plan.outputs, notes: plan.notes, ..Plan::default() });
            }
            Verdict::Update | Verdict::Replace
                if !plan.changes.is_empty() && !self.course.replaces() =>
            {
                plan.changes.retain(|it| !pointer::covered(&handling.ignore_changes, &it.field));
                plan.action =
                    if plan.changes.is_empty() { Verdict::Unchanged } else { plan.action };
            }
            _ => {}
        }
        // What it takes over from another id is not the thing that had to go.
        let is_successor = known.lineage.displaced.is_some()
            || self.pass.roster.lock().demolished.contains_key(&self.node.key);
        if self.course.replaces()
            && !is_successor
            && matches!(plan.action, Verdict::Unchanged | Verdict::Update)
            && !self.module.traits().traceless
        {
            plan.action = Verdict::Replace;
        }
        Ok(plan)
    }

    pub fn plan(&self, known: &Known, hint: Option<&Value>) -> Result<Plan> {
        let request = Request {
            previous: known
                .lineage
                .previous
                .as_ref()
                .map(|it| change::previous(it, &self.resource.spec)),
            dependencies: known.dependencies.as_slice().into(),
            hint: hint.map(Cow::Borrowed),
            notified: !self.inputs.notifiers.is_empty(),
            ..describe::request(self.resource)
        };
        let mut request = known.around.complete(&self.pass.world, &self.node.key, request);
        request.run.applying = self.applies();
        request.run.replace |= self.course.replaces();
        request.run.watching = self.is_watching();
        let call = Call {
            request,
            folder: &self.node.folder,
            identity: known.described.identity.as_ref(),
            connection: known.around.connection.as_deref(),
            redactor: &known.redactor,
            watch: self.watch,
        };
        let mut plan = self.module.plan(&call)?;
        let wakes = std::mem::take(&mut plan.wakes);
        if self.is_watching() {
            self.note_sight(&known.described, self.module.arm(&call, wakes)?);
        }
        if plan.action == Verdict::Deferred && self.applies() {
            return Err(Problem::new(
                "its module still cannot plan it, though all before it is applied",
            ));
        }
        Ok(plan)
    }
}
