//! Notices that a source has changed: a file that was read, or a ref that was followed.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use saltern_model::{Result, from_path, sha256};
use saltern_source::{Difference, Inputs, Location};
use tokio::time::{Instant, timeout};

use super::cycle::period;
use super::{Cause, Keeper, in_words};
use crate::apart;

/// A checkout or a save is taken to be over once nothing has stirred for this long.
pub const QUIET: Duration = Duration::from_millis(100);
/// A file that never rests must not hide a change to another.
const LONGEST_UNREST: Duration = Duration::from_secs(3);

/// What one render was made from.
#[derive(Default)]
pub struct Sources {
    pub inputs: Arc<Inputs>,
    pub surroundings: Arc<Inputs>,
    /// The refs that were followed, each with the commit that it named, if that could be had.
    pub tips: Mutex<Vec<(Location, Option<String>)>>,
    /// The paths that the stack manages. What it writes there is no change of its source.
    pub outputs: Mutex<BTreeSet<PathBuf>>,
}

impl Sources {
    /// Whether the stack manages `path` or something below it.
    fn is_output(&self, path: &Path) -> bool {
        let outputs = self.outputs.lock();
        let mut from_here = outputs.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_here.next().is_some_and(|it| it.starts_with(path))
    }

    /// Notes where a ref is now, and says whether that is news. So one move starts one run.
    pub fn move_tip(&self, location: &Location, commit: &str) -> bool {
        let tips = &mut *self.tips.lock();
        let mut has_moved = false;
        for (_, known) in tips.iter_mut().filter(|it| it.0.has_ref_of(location)) {
            has_moved |= known.replace(commit.into()).as_deref() != Some(commit);
        }
        has_moved
    }

    /// Of `files` and the commits.
    pub fn digest(&self, files: &[(PathBuf, String)], commits: &[String]) -> String {
        let files = files.iter().filter(|(path, _)| !self.is_output(path));
        let lines = files.map(|(path, digest)| format!("{digest} {}\n", from_path(path)));
        sha256(String::from_iter(lines) + &commits.join(" "))
    }

    /// What has changed on this machine since.
    pub fn changes(&self) -> Vec<Cause> {
        let is_output = |path: &Path| self.is_output(path);
        let own = match self.inputs.difference(&is_output) {
            Difference::None => None,
            Difference::Names => Some(Cause::Names),
            Difference::Contents => Some(Cause::Files),
        };
        let around = self.surroundings.difference(&is_output) != Difference::None;
        own.into_iter().chain(around.then_some(Cause::Config)).collect()
    }
}

pub async fn follow_files(keeper: &Arc<Keeper>) {
    loop {
        keeper.is_stirred.notified().await;
        let since = Instant::now();
        while since.elapsed() < LONGEST_UNREST
            && timeout(QUIET, keeper.is_stirred.notified()).await.is_ok()
        {}
        let sources = keeper.sources.lock().clone();
        let looked_at = sources.clone();
        let changes = apart(move || looked_at.changes()).await.unwrap_or_default();
        // A render that began meanwhile has read them anew, and is checked in its turn.
        if Arc::ptr_eq(&sources, &keeper.sources.lock()) {
            changes.into_iter().for_each(|cause| keeper.trigger(cause));
        }
    }
}

pub async fn follow_refs(keeper: &Arc<Keeper>) {
    let mut last_trouble = None;
    loop {
        let wait = period(keeper.setup.lock().cadence.poll).mul_f64(0.9 + fastrand::f64() / 5.0);
        let _ = timeout(wait, keeper.wants_poll.notified()).await;
        // The first run may have looked before the push, and has yet to say what it follows.
        while keeper.is_running() && keeper.sources.lock().tips.lock().is_empty() {
            tokio::time::sleep(QUIET).await;
        }
        let sources = keeper.sources.lock().clone();
        if sources.tips.lock().is_empty() || keeper.memory.lock().is_suspended {
            continue;
        }
        let asker = keeper.clone();
        let trouble = apart(move || poll(&asker)).await.flatten().err().map(|it| in_words(&it));
        if let Some(text) = trouble.as_ref().filter(|_| last_trouble.is_none()) {
            keeper.notice("unreachable", text);
        }
        keeper.status.lock().poll_problem.clone_from(&trouble);
        last_trouble = trouble;
    }
}

fn poll(keeper: &Keeper) -> Result<()> {
    let (fetcher, sources) = (keeper.setup().renderer.fetcher()?, || keeper.sources.lock().clone());
    let (tips, mut verdict) = (sources().tips.lock().clone(), Ok(()));
    for (location, _) in tips {
        match fetcher.tip(&location) {
            Ok(now) if sources().move_tip(&location, &now) => {
                tracing::info!(stack = keeper.name, "`{location}` is now at commit {now}");
                keeper.trigger(Cause::Commit);
            }
            Ok(_) => {}
            Err(problem) => verdict = Err(problem),
        }
    }
    verdict
}

impl Keeper {
    /// Whether any of `urls` names a repository that it follows.
    pub(crate) fn follows(&self, urls: &[&str]) -> bool {
        let (own, sources) = (self.setup().location, self.sources.lock().clone());
        let tips = sources.tips.lock();
        let mut locations = own.iter().chain(tips.iter().map(|it| &it.0));
        locations.any(|location| urls.iter().any(|url| location.is_in(url)))
    }
}
