//! Plans a render and, as far as the mode allows, applies it and records the run.

use std::time::{Duration, Instant};

use saltern_model::Result;
use saltern_model::report::Report;
use saltern_reconcile::{Plan, Problems};
use saltern_store::{RunHeader, Waiting};

use super::{Cause, Keeper, Ran};
use crate::{Mode, Render};

/// More removals than this, if they are also over half of a stack, wait for approval.
const MOST_UNATTENDED_REMOVALS: usize = 20;
/// The loop has seen the lock free, so only a race makes it wait.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

fn is_mass(removals: usize, records: usize) -> bool {
    removals > MOST_UNATTENDED_REMOVALS && removals * 2 > records
}

impl Render {
    /// Locks its store again. If another run has written there since, it can serve no more.
    pub(super) fn lock_again(&self) -> bool {
        let waiting =
            Waiting { purpose: "daemon", patience: Some(LOCK_PATIENCE), announce: &|_| {} };
        self.store.lock_again(&waiting).unwrap_or(false)
    }

    fn prepare_store(&mut self) -> Result<()> {
        if std::mem::take(&mut self.has_moved) {
            self.run.with_state(|state| self.store.replace(state))?;
        }
        let mut third_parties = self.sandbox.plugins().filter(|it| !it.is_built_in());
        third_parties.try_for_each(|plugin| match plugin.manifest().kinds.is_empty() {
            true => Ok(()),
            false => self.store.keep_plugin(plugin.component()),
        })
    }
}

impl Keeper {
    /// The store is locked before, and unlocked after.
    pub(super) fn carry_out(&self, render: &mut Render, cause: Cause, is_repair: bool) -> Ran {
        let ran = self.plan_and_apply(render, cause, is_repair);
        render.store.unlock();
        let mut ran = ran.unwrap_or_else(|problems| Ran::failure(&self.name, cause, problems));
        ran.report.commit.clone_from(&render.commit);
        Ran { is_repair, ..ran }
    }

    fn plan_and_apply(
        &self,
        render: &mut Render,
        cause: Cause,
        is_repair: bool,
    ) -> Result<Ran, Problems> {
        let mode = self.setup().cadence.mode;
        let (records, strays) = if is_repair { (0, 0) } else { render.run.records_and_strays() };
        if mode == Mode::Automatic && !is_mass(strays, records) && !render.run.needs_plan() {
            return self.apply(render, None, cause, is_repair);
        }
        let plan = render.run.plan(&self.name)?;
        if plan.is_void || mode == Mode::Plan {
            return Ok(Ran::of(cause, plan.report));
        }
        let changes = plan.report.has_changes();
        if changes && (mode == Mode::Approval || is_mass(plan.report.summary.delete, records)) {
            let digest = plan.digest().map_err(|problem| vec![problem])?;
            let approved = self.memory.lock().approved.clone();
            if approved.as_ref() != Some(&digest) {
                if approved.is_some() {
                    tracing::warn!(
                        stack = self.name,
                        "the plan has changed, so its approval is void"
                    );
                    self.note(|memory| memory.approved = None);
                }
                if mode == Mode::Automatic {
                    tracing::warn!(
                        stack = self.name,
                        "the plan deletes most of the stack, so it needs approval"
                    );
                }
                return Ok(Ran { pending: Some(digest), ..Ran::of(cause, plan.report) });
            }
        } else if mode == Mode::Approval {
            // An apply would look again, and might find something that nobody has approved.
            self.note(|memory| memory.approved = None);
            return Ok(Ran::of(cause, plan.report));
        }
        let ran = self.apply(render, Some(plan), cause, is_repair);
        if !is_repair {
            self.note(|memory| memory.approved = None);
        }
        ran
    }

    fn apply(
        &self,
        render: &mut Render,
        plan: Option<Plan>,
        cause: Cause,
        is_repair: bool,
    ) -> Result<Ran, Problems> {
        let (started, clock) = (jiff::Timestamp::now(), Instant::now());
        if !is_repair {
            render.prepare_store().map_err(|problem| vec![problem])?;
        }
        let Render { run, store, commit, limits, .. } = &*render;
        let mut report = Report { commit: commit.clone(), ..run.apply(&self.name, plan)? };
        run.turn_page();
        if !is_repair || store.is_written() {
            report.errors.extend(run.with_state(|state| store.finish(state)).err());
        }
        let ran = Ran { has_applied: true, ..Ran::of(cause, report) };
        if !is_repair || ran.has_failed() || ran.report.has_changes() {
            let header = RunHeader {
                number: 0,
                started: format!("{started:.0}"),
                duration_ms: u64::try_from(clock.elapsed().as_millis()).unwrap_or(u64::MAX),
                command: if is_repair { "repair" } else { "apply" }.into(),
                user: "daemon".into(),
                succeeded: !ran.has_failed(),
                summary: ran.report.summary,
            };
            if let Err(problem) = store.record_run(header, &ran.report, limits) {
                tracing::warn!(stack = self.name, "the run is not in the history: {problem}");
            }
        }
        Ok(ran)
    }
}

#[cfg(test)]
mod tests {
    use super::is_mass;

    #[test]
    fn twenty_removals_or_half_of_a_stack_need_no_approval() {
        let cases = [(20, 20), (21, 21), (50, 100), (51, 100)];
        assert_eq!(cases.map(|(gone, all)| is_mass(gone, all)), [false, true, false, true]);
    }
}
