//! The second half of a turn: makes the planned change, and keeps the record true whatever happens.

use std::sync::Arc;

use saltern_model::ports::Fault;
use saltern_model::protocol::state::{Plan, Verdict};
use saltern_model::report::Action;
use saltern_model::{Edit, IntentKind, Problem, Record, Result};

use crate::change::{self, Driver, STILL_PENDING};
use crate::outcome::Outcome;
use crate::turn::{Known, Turn};
use crate::{present, removal};

impl Turn<'_> {
    pub async fn apply(
        &self,
        mut known: Known,
        mut plan: Plan,
        mut outcome: Outcome,
    ) -> Result<Outcome> {
        let (pass, key) = (self.pass, &self.node.key);
        let pending = || Ok(self.outcome(Action::Skipped).because(STILL_PENDING));
        let debtors =
            if outcome.item.action.is_change() { pass.new_debtors(self.node) } else { Vec::new() };
        let mut edits = Vec::from_iter(debtors.iter().map(|to| Edit::Owe(to.clone(), key.clone())));
        let lingers = self.resource.lifecycle.create_before_destroy
            || pass.roster.lock().lingering.contains(key);
        // Two things can exist side by side only if nothing but their records names them.
        if plan.action == Verdict::Replace && lingers && known.described.identity.is_none() {
            known.lineage.displaced = known.lineage.previous.take();
            plan = self.plan(&known, None)?;
        }
        if let Some(old) = known.lineage.displaced.take().filter(|old| !old.traceless) {
            let mut old = old.superseded(&change::new_attempt());
            // What was to be done before its deletion could undo its successor's work.
            old.before_delete.retain(|_| !lingers);
            pass.roster.lock().replaced.insert(old.id.clone());
            edits.push(Edit::Put(Arc::new(old)));
        }
        edits.extend(known.lineage.elsewhere.iter().map(|it| Edit::Put(Arc::new(it.set_aside()))));
        let mut doomed = std::mem::take(&mut known.lineage.obstacles);
        if plan.action == Verdict::Replace {
            // As it is on record, or as it was found if Saltern is only now taking it over.
            let mut found =
                self.record(&known, &Plan { action: Verdict::Unchanged, ..plan.clone() });
            if let Some(previous) = &known.lineage.previous {
                (found.spec, found.tainted) = (previous.spec.clone(), previous.tainted);
                found.sensitive.extend(previous.sensitive.clone());
            }
            doomed.push(Arc::new(found));
            edits.extend(doomed.last().cloned().map(Edit::Put));
        }
        let after_deleting = |problem: Problem| match doomed.is_empty() {
            true => problem,
            false => Problem {
                message: format!("{problem}\nwhat it replaces is deleted already"),
                ..problem
            },
        };
        if !doomed.is_empty() {
            pass.ledger.write(std::mem::take(&mut edits))?;
            for old in &doomed {
                // The thing that the plan replaces is the last. The others are not its concern.
                let is_replaced = plan.action == Verdict::Replace
                    && doomed.last().is_some_and(|it| Arc::ptr_eq(it, old));
                let hint = plan.hint.as_ref().filter(|_| is_replaced);
                let Some(deleted) = removal::delete(pass, old, self.watch, hint).await? else {
                    return pending();
                };
                if let Some(why) = deleted.kept {
                    return Err(Problem::new(format!("it cannot be replaced: {why}")));
                }
            }
            if known.described.connection.is_none() {
                known.described = self.describe(true).map_err(after_deleting)?;
            }
            known.lineage.previous = None;
            plan = self.plan(&known, None).map_err(after_deleting)?;
        }
        let mut record = self.record(&known, &plan);
        edits.extend(record.identity.iter().map(|it| Edit::Unscaffold(it.to_string())));
        // Where nothing is pruned, the record that this continues must go here.
        let former = known.lineage.previous.as_ref().filter(|it| {
            it.binding.is_some()
                && it.id != *key
                && !it.is_superseded()
                && pass.prunes_nothing_of(it)
        });
        edits.extend(former.map(|it| Edit::Forget(it.id.clone())));
        if plan.action != Verdict::Unchanged {
            let before = known.lineage.previous.as_deref();
            let kind = if plan.action == Verdict::Create {
                IntentKind::Create
            } else {
                IntentKind::Update
            };
            record.intent = Some(change::intent(kind, &record.spec, before));
            edits.extend(known.described.missing_parents.iter().cloned().map(Edit::Scaffold));
            let is_news = |edit: &Edit| !matches!(edit, Edit::Unscaffold(_));
            if edits.iter().any(is_news) || !self.only_restores(&known, outcome.item.action) {
                edits.push(Edit::Put(Arc::new(record.clone())));
                pass.ledger.write_durably(std::mem::take(&mut edits))?;
            }
            if self.node.is_scripted {
                // What an earlier run's command printed must not pass for this one's.
                record.outputs.clone_from(&plan.outputs);
            }
            let driver = Driver { hint: plan.hint.as_ref(), ..self.driver(&known) };
            match driver.drive(&mut record, before).await {
                Ok(Some(applied)) => {
                    let notes = present::notes_on(&record, &known.redactor, &applied.notes);
                    let is_new = |note: &String| !outcome.item.notes.contains(note);
                    outcome.item.notes.extend(Vec::from_iter(notes.into_iter().filter(is_new)));
                    self.trace(&mut outcome, &known, &record, &record.outputs);
                    outcome.has_acted = !applied.unchanged;
                    if applied.unchanged {
                        outcome.item.changes.clear();
                    }
                    if let Some(problem) = applied.failure {
                        let problem = present::problem(&known.redactor, after_deleting(problem));
                        outcome.item.action = Action::Failed;
                        outcome.item.error =
                            Some(self.round.unit.blame(&pass.world, self.resource, problem));
                        outcome.outputs = Outcome::default().with_record(&record).outputs;
                        return self.recover(&known, &plan, record, debtors).map(|()| outcome);
                    }
                    if applied.unchanged && doomed.is_empty() {
                        outcome.item.action = Action::Unchanged;
                        edits.extend(debtors.into_iter().map(|to| Edit::Settle(to, key.clone())));
                    }
                }
                Ok(None) => return pending(),
                Err(Fault::Broken(problem)) if !record.traceless => {
                    return Err(after_deleting(problem));
                }
                Err(fault) => {
                    return self
                        .recover(&known, &plan, record, debtors)
                        .and(Err(after_deleting(fault.into())));
                }
            }
            record.intent = None;
        } else {
            self.trace(&mut outcome, &known, &record, &plan.outputs);
        }
        let outcome = outcome.with_record(&record);
        pass.supply(&record, Verdict::Unchanged);
        edits.push(Edit::Put(Arc::new(record)));
        pass.ledger.write(edits).map(|()| outcome)
    }

    /// After a module said no, looks at what became of the thing, so that the record stays true.
    fn recover(
        &self,
        known: &Known,
        tried: &Plan,
        record: Record,
        debtors: Vec<String>,
    ) -> Result<()> {
        let was_accepted = record.intent.as_ref().is_some_and(|intent| intent.token.is_some());
        let is_untouched = record.traceless
            || match self.plan(known, None) {
                // Its operation has ended, and the next run must not ask after it again.
                _ if was_accepted => false,
                Ok(now) => (now.action, &now.changes) == (tried.action, &tried.changes),
                // With no telling, the intent stays open.
                Err(_) => return Ok(()),
            };
        if !is_untouched {
            return self
                .pass
                .ledger
                .write(vec![Edit::Put(Arc::new(Record { intent: None, ..record }))]);
        }
        let mut edits =
            Vec::from_iter(debtors.into_iter().map(|to| Edit::Settle(to, record.id.clone())));
        edits.push(
            match known.lineage.previous.as_ref().filter(|previous| previous.id == record.id) {
                Some(previous) => {
                    Edit::Put(Arc::new(Record { intent: None, ..(**previous).clone() }))
                }
                // The record under its former id is gone already.
                None if known.lineage.previous.is_some()
                    && record.binding.is_some()
                    && self.pass.world.options.additive =>
                {
                    Edit::Put(Arc::new(Record { intent: None, ..record }))
                }
                None => Edit::Forget(record.id),
            },
        );
        self.pass.ledger.write(edits)
    }
}
