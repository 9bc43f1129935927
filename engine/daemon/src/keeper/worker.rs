//! One job: chooses the render that serves it, and keeps the last good one in force.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use saltern_model::report::Action;
use saltern_model::{Identity, Problem, to_path};
use saltern_reconcile::{Occasion, Problems};
use saltern_sandbox::OwnWrites;

use super::fights::Fights;
use super::sources::{QUIET, Sources};
use super::tidings::Correspondence;
use super::watches::Watches;
use super::{Cause, Keeper, Ran};
use crate::{Mode, Order, Render};

/// How many commits a rollback can choose from.
const COMMITS_KEPT: usize = 50;
const MOST_READS: usize = 5;

pub struct Job {
    pub causes: BTreeSet<Cause>,
    pub drifted: BTreeSet<String>,
}

/// A render, with what its source came to before any turn.
struct Rendered {
    render: Render,
    files: Vec<(PathBuf, String)>,
    commits: Vec<String>,
    own_writes: Arc<OwnWrites>,
}

pub struct Worker {
    keeper: Arc<Keeper>,
    /// The render that repairs are made from.
    in_force: Option<Rendered>,
    /// It is the latest source's, and its last run went well.
    is_current: bool,
    watches: Watches,
    correspondence: Correspondence,
    pub fights: Fights,
}

impl Worker {
    pub fn new(keeper: &Arc<Keeper>) -> Self {
        let (watches, fights) = (Watches::new(keeper), Fights::default());
        let (keeper, correspondence) = (keeper.clone(), Correspondence::default());
        Self { keeper, in_force: None, is_current: false, watches, correspondence, fights }
    }

    /// `None` if it turned out that there was nothing to do.
    pub fn work(&mut self, Job { mut causes, mut drifted }: Job) -> Option<Arc<Ran>> {
        let clock = Instant::now();
        if !causes.is_empty() {
            // They may have been noticed before it was known what the last run would write.
            causes.retain(|it| !matches!(it, Cause::Files | Cause::Names));
            let sources = self.keeper.sources.lock().clone();
            causes.extend(sources.changes());
        }
        self.watches.drop_echoes(&mut drifted, self.in_force.as_ref().map(|it| &*it.own_writes));
        self.watches.add_sharers(&mut drifted);
        let repaired = causes.is_empty().then(|| self.repair(&drifted)).flatten();
        causes.extend((!drifted.is_empty()).then_some(Cause::Drift));
        let cause = *causes.first()?;
        let ran = repaired.unwrap_or_else(|| self.run_whole(cause, &causes)).timed(clock);
        self.count_repairs(&ran, &drifted);
        // Looking at what Saltern itself has just written is no run.
        let was = self.keeper.status();
        let is_news = match ran.is_repair || ran.has_applied {
            true => ran.report.has_changes(),
            false => ran.report.summary != was.summary || ran.pending != was.pending,
        };
        let ends_trouble = !ran.is_repair && was.standing == super::Standing::Failed;
        let (is_whole, has_failed) = (!ran.is_repair, ran.has_failed());
        self.in_force.iter().for_each(|it| self.correspondence.note(&it.render, &ran));
        let ran = (cause < Cause::Names || is_news || has_failed || ends_trouble)
            .then(|| self.keeper.conclude(ran));
        if let Some(Rendered { render, .. }) = &self.in_force {
            // A thing that is watched tells when to look at it.
            let is_due = |key: &str| {
                drifted.contains(key)
                    || is_whole
                        && (!self.watches.has(key) || self.keeper.ailments.lock().contains_key(key))
            };
            let is_telling = !has_failed || render.run.has_independent_stacks();
            if is_telling && !self.keeper.stop.load(Ordering::Relaxed) {
                self.keeper.examine(&render.run, &is_due);
                self.correspondence.tell(&self.keeper, render);
            }
            render.sandbox.rest();
        }
        ran
    }

    fn count_repairs(&mut self, ran: &Ran, drifted: &BTreeSet<String>) {
        let touched = ran.report.resources.iter().filter(|it| it.action != Action::Unchanged);
        let touched = BTreeSet::from_iter(touched.filter(|_| ran.has_applied).map(|it| &it.id));
        for key in drifted {
            if !touched.contains(key) {
                self.fights.count_noise(key, Instant::now());
            } else if self.fights.count(key, Instant::now()) {
                let text =
                    format!("another writer keeps changing `{key}`, so its repairs slow down");
                self.keeper.notice("fight", &text);
            }
        }
    }

    /// `None` if only a whole run can see to them.
    fn repair(&mut self, drifted: &BTreeSet<String>) -> Option<Ran> {
        let keeper = &self.keeper;
        let render = &mut self.in_force.as_mut()?.render;
        if drifted.is_empty()
            || keeper.setup().cadence.mode != Mode::Automatic
            || !render.run.can_focus_on(drifted)
            || !render.lock_again()
        {
            return None;
        }
        let only = Some(drifted.clone());
        render.run.set_occasion(Occasion { is_routine: true, only, ..Occasion::default() });
        let ran = keeper.carry_out(render, Cause::Drift, true);
        keeper.find_differences(render, Some(drifted));
        self.is_current &= !ran.has_failed();
        Some(ran)
    }

    fn run_whole(&mut self, cause: Cause, causes: &BTreeSet<Cause>) -> Ran {
        let keeper = self.keeper.clone();
        if causes.contains(&Cause::Sync) || causes.contains(&Cause::Files) {
            keeper.note(|memory| memory.source = None);
        }
        let is_unchanged = self.is_current
            && causes.iter().all(|it| matches!(it, Cause::Timer | Cause::Drift))
            && !keeper.sources.lock().inputs.is_volatile();
        let rendered = match is_unchanged.then(|| self.take_repeatable()).flatten() {
            Some(rendered) => Ok(rendered),
            None => self.render_at_rest(),
        };
        self.is_current = false;
        let is_automatic = keeper.setup().cadence.mode == Mode::Automatic;
        let ran = match rendered {
            Ok(mut rendered) => {
                let ran = self.run_latest(&mut rendered, cause);
                if ran.has_applied || !is_automatic {
                    self.is_current = !ran.has_failed();
                    self.put_in_force(rendered);
                    return ran;
                }
                ran
            }
            Err(problems) => Ran::failure(&keeper.name, cause, problems),
        };
        self.watches.follow_sources();
        let is_due =
            causes.iter().any(|it| matches!(it, Cause::Timer | Cause::Retry | Cause::Drift));
        if is_automatic && (is_due || self.in_force.is_none()) {
            self.run_last_good();
        }
        ran
    }

    fn take_repeatable(&mut self) -> Option<Rendered> {
        self.in_force.take_if(|it| it.render.run.is_repeatable() && it.render.lock_again())
    }

    fn render(&self, order: &Order) -> Result<Rendered, Problems> {
        self.keeper.status.lock().renders += 1;
        let render = self.keeper.setup().renderer.render(order)?;
        let downloads = render.fetcher.tips().into_iter().map(|(_, commit)| commit);
        let commits = BTreeSet::from_iter(render.commit.iter().cloned().chain(downloads));
        let (files, own_writes) = (order.inputs.files(), order.own_writes.clone());
        Ok(Rendered { render, files, commits: commits.into_iter().collect(), own_writes })
    }

    fn order(&self, commit: Option<String>) -> Order {
        let Keeper { stop, ends_commands, .. } = &*self.keeper;
        Order {
            commit,
            stop: stop.clone(),
            ends_commands: ends_commands.clone(),
            ..Order::default()
        }
    }

    fn render_latest(&mut self) -> Result<Rendered, Problems> {
        let (keeper, setup) = (self.keeper.clone(), self.keeper.setup());
        let rollback = keeper.memory.lock().rollback.clone();
        let mut order = self.order(rollback.filter(|_| setup.location.is_some()));
        let followed = setup.location.filter(|_| order.commit.is_none());
        let tip = followed.as_ref().map(|it| setup.renderer.fetcher()?.tip(it)).transpose();
        order.commit = order.commit.or_else(|| tip.clone().ok().flatten());
        let earlier = keeper.sources.lock().clone();
        followed
            .iter()
            .zip(&order.commit)
            .for_each(|(it, commit)| _ = earlier.move_tip(it, commit));
        let rendered = tip.map_err(|problem| vec![problem]).and_then(|_| self.render(&order));
        let mut tips = Vec::from_iter(followed.map(|it| (it, order.commit.clone())));
        let downloads = rendered.iter().flat_map(|it| it.render.fetcher.tips());
        tips.extend(downloads.map(|(location, commit)| (location, Some(commit))));
        let sources = Sources {
            inputs: order.inputs,
            surroundings: order.surroundings,
            tips: tips.into(),
            outputs: earlier.outputs.lock().clone().into(),
        };
        rendered.iter().for_each(|it| note_outputs(&sources, &it.render));
        *keeper.sources.lock() = Arc::new(sources);
        self.watches.follow_sources();
        rendered
    }

    /// What was read in the middle of a checkout or a save must not be applied.
    fn render_at_rest(&mut self) -> Result<Rendered, Problems> {
        for _ in 0..MOST_READS {
            let rendered = self.render_latest();
            let sources = self.keeper.sources.lock().clone();
            if !sources.changes().contains(&Cause::Files) {
                return rendered;
            }
            drop(rendered);
            std::thread::sleep(QUIET);
        }
        Err(vec![Problem::new("the source keeps changing while it is read")])
    }

    fn run_latest(&self, rendered: &mut Rendered, cause: Cause) -> Ran {
        let Rendered { render, files, commits, .. } = rendered;
        let (keeper, sources) = (&self.keeper, self.keeper.sources.lock().clone());
        let memory = keeper.memory.lock().clone();
        let is_routine = memory.source == Some(sources.digest(files, commits));
        let (is_asked_for, unfinished) =
            (matches!(cause, Cause::Sync | Cause::Approval), memory.unfinished);
        render.run.set_occasion(Occasion { is_routine, is_asked_for, unfinished, only: None });
        let ran = keeper.carry_out(render, cause, false);
        if ran.has_applied {
            note_outputs(&sources, render);
            let unfinished = ran.report.resources.iter().filter(|it| !it.action.is_success());
            let good = render.commit.as_ref().filter(|_| !ran.has_failed());
            keeper.note(|memory| {
                memory.source = Some(sources.digest(files, commits));
                memory.unfinished = unfinished.map(|it| it.id.clone()).collect();
                if let Some(commit) = good.filter(|_| memory.rollback.is_none()) {
                    memory.commits.retain(|it| it != commit);
                    memory.commits.push(commit.clone());
                    memory.commits.drain(..memory.commits.len().saturating_sub(COMMITS_KEPT));
                }
            });
        }
        ran
    }

    /// While the latest source cannot be applied, the targets are held to the one before.
    fn run_last_good(&mut self) {
        let keeper = self.keeper.clone();
        let recorded = keeper.daemon.home.info(&keeper.name).ok().flatten();
        let commit =
            recorded.and_then(|it| it.source.commit).filter(|_| keeper.setup().location.is_some());
        let again = self.take_repeatable().or_else(|| {
            let rendered = self.render(&self.order(Some(commit?)));
            rendered
                .inspect_err(|it| {
                    tracing::debug!(stack = keeper.name, "no last good render: {it:?}")
                })
                .ok()
        });
        let Some(mut rendered) = again else { return };
        rendered.render.run.set_occasion(Occasion { is_routine: true, ..Occasion::default() });
        // An approval is for the latest source's plan, and must outlast this one.
        let approved = keeper.memory.lock().approved.clone();
        let clock = Instant::now();
        let ran = keeper.carry_out(&mut rendered.render, Cause::Drift, false).timed(clock);
        keeper.note(|memory| memory.approved = memory.approved.take().or(approved));
        if ran.has_applied {
            self.put_in_force(rendered);
        }
        if ran.has_applied && ran.report.has_changes() {
            keeper.conclude(Ran { is_repair: true, ..ran });
        }
    }

    fn put_in_force(&mut self, rendered: Rendered) {
        let (keeper, render) = (&self.keeper, &rendered.render);
        let downloads = render.fetcher.tips().into_iter().map(|(location, _)| location);
        keeper.setup().location.into_iter().chain(downloads).for_each(|it| render.fetcher.pin(&it));
        // Its plan also finds what there is to watch in the stacks that were held.
        keeper.find_differences(render, None);
        self.correspondence.follow(keeper, render);
        // Later rounds and late stacks are read during the run.
        let sources = keeper.sources.lock().clone();
        for (location, commit) in render.fetcher.tips().into_iter().filter(|_| self.is_current) {
            let tips = &mut *sources.tips.lock();
            if tips.iter().all(|it| it.1.as_ref() != Some(&commit)) {
                tips.push((location, Some(commit)));
            }
        }
        self.watches.follow_sources();
        let sights =
            if keeper.setup().cadence.self_heal { render.run.sights() } else { Default::default() };
        self.watches.follow_things(sights);
        let watched = self.watches.count();
        *keeper.graph.lock() = Arc::new(render.run.vertices());
        let resources =
            render.run.with_state(|it| it.records.values().filter(|it| !it.incidental).count());
        let commit = render.store.info().and_then(|it| it.source.commit);
        {
            let status = &mut *keeper.status.lock();
            (status.watched, status.resources, status.commit) = (watched, resources, commit);
        }
        self.in_force = Some(rendered);
    }
}

fn note_outputs(sources: &Sources, render: &Render) {
    let paths = render.run.with_state(|state| {
        let identities = state.records.values().filter_map(|it| it.identity.as_ref());
        identities
            .filter(|it| matches!(it, Identity::Path(_)))
            .map(|it| to_path(it.as_str()))
            .collect()
    });
    *sources.outputs.lock() = paths;
}
