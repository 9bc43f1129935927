//! Nested stacks with terms of their own: what differs in those that are held, and who is told.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use saltern_model::protocol::pointer;
use saltern_model::protocol::upkeep::{Herald, Tidings};
use saltern_model::report::Action;

use super::status::{some_of, word};
use super::{Cause, Health, Keeper, Ran, in_words};
use crate::wakes::{Signal, Subscription};
use crate::{Mode, Render};

/// The resources that differ from the source and were left so, each with what it would take.
pub type Differences = BTreeMap<String, Action>;

fn is_in(id: &str, stack: &str) -> bool {
    pointer::below(id, stack).is_some()
}

impl Keeper {
    /// After an apply: plans what that has held. A repair looked at the `drifted` only.
    pub(super) fn find_differences(&self, render: &Render, drifted: Option<&BTreeSet<String>>) {
        let (held, before) = (render.run.take_held(), self.differences.lock().clone());
        let mut now = before.clone();
        now.retain(|id, _| drifted.is_some_and(|it| !it.contains(id)));
        match (!held.is_empty()).then(|| render.run.plan(&self.name)) {
            Some(Ok(plan)) => {
                let items = plan.report.resources.into_iter().filter(|it| {
                    it.action != Action::Unchanged && held.iter().any(|stack| is_in(&it.id, stack))
                });
                now.extend(items.map(|it| (it.id, it.action)));
            }
            Some(Err(problems)) => {
                problems
                    .iter()
                    .for_each(|it| tracing::warn!(stack = self.name, "{}", in_words(it)));
                return;
            }
            None => {}
        }
        let unpruned = if drifted.is_none() { render.run.unpruned() } else { Default::default() };
        now.extend(unpruned.into_iter().map(|id| (id, Action::Delete)));
        let new = now.iter().filter(|(id, _)| !before.contains_key(*id));
        let new = some_of(new.map(|(id, action)| format!("{} `{id}`", word(action))).collect());
        *self.differences.lock() = now;
        if !new.is_empty() {
            tracing::info!(stack = self.name, "left out of sync; would {}", new.join(", "));
        }
    }
}

/// A stack's feeds and heralds.
#[derive(Default)]
pub struct Correspondence {
    feeds: Vec<Subscription>,
    /// By a nested stack's id, the problems of the last whole run and of the repairs since.
    problems: HashMap<String, Vec<String>>,
    told: HashMap<String, (Herald, Tidings)>,
}

impl Correspondence {
    pub fn follow(&mut self, keeper: &Arc<Keeper>, render: &Render) {
        let mut feeds = Vec::new();
        for feed in render.run.feeds() {
            let (listener, feed) = (keeper.clone(), feed.clone());
            match render.sandbox.feed_cue(feed.stream.clone()) {
                Ok(cue) => feeds.push(keeper.daemon.wakes.subscribe(&cue, move |signal| {
                    if !matches!(&signal, Signal::Line(line) if !feed.is_news(line)) {
                        listener.trigger(Cause::Event);
                    }
                })),
                Err(problem) => keeper.notice("unreachable", &in_words(&problem)),
            }
        }
        self.feeds = feeds;
    }

    pub fn note(&mut self, render: &Render, Ran { report, is_repair, .. }: &Ran) {
        self.problems.retain(|_, _| *is_repair);
        let failed = Vec::from_iter(report.resources.iter().filter(|it| it.error.is_some()));
        for Herald { stack, .. } in render.run.heralds() {
            let own = failed.iter().filter(|it| is_in(&it.id, stack)).flat_map(|it| &it.error);
            let found = some_of(own.chain(&report.errors).map(in_words).collect());
            self.problems.extend((!found.is_empty()).then(|| (stack.clone(), found)));
        }
    }

    /// Calls each herald that has not heard the latest. One that fails is called after the next job.
    pub fn tell(&mut self, keeper: &Keeper, render: &Render) {
        let mut told = std::mem::take(&mut self.told);
        // In the other modes, nothing is written unasked.
        let heralds = render.run.heralds().iter();
        for herald in heralds.filter(|_| keeper.setup().cadence.mode == Mode::Automatic) {
            let news = (herald.clone(), self.tidings(keeper, render, &herald.stack));
            if told.remove(&herald.stack).as_ref() != Some(&news) {
                let time = format!("{:.0}", jiff::Timestamp::now());
                if let Err(problem) =
                    render.sandbox.tell(herald, &Tidings { time, ..news.1.clone() })
                {
                    tracing::warn!(
                        stack = keeper.name,
                        "cannot report on `{}`: {problem}",
                        herald.stack
                    );
                    continue;
                }
            }
            self.told.insert(herald.stack.clone(), news);
        }
    }

    fn tidings(&self, keeper: &Keeper, render: &Render, stack: &str) -> Tidings {
        let mut differences = keeper.differences.lock().clone();
        differences.retain(|id, _| is_in(id, stack));
        let missing =
            differences.iter().filter(|it| *it.1 == Action::Create).map(|it| it.0.clone());
        let ailments = keeper.ailments.lock();
        let worst = ailments.iter().filter(|it| is_in(it.0, stack)).max_by_key(|it| it.1.0);
        Tidings {
            edition: render.run.edition_of(stack),
            problems: self.problems.get(stack).cloned().unwrap_or_default(),
            missing: missing.collect(),
            differing: differences.into_keys().collect(),
            health: word(&worst.map_or(Health::Healthy, |it| it.1.0)),
            reason: worst.map(|(id, (_, why))| format!("`{id}`: {why}")).unwrap_or_default(),
            recorded: render.run.records_in(stack),
            time: String::new(),
        }
    }
}
