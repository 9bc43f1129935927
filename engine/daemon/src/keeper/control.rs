//! The operator's commands. Each may block for a write.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use saltern_model::{Problem, Result};
use serde_json::json;
use tokio::sync::oneshot::{self, Receiver};

use super::{Cause, Keeper, Ran};
use crate::Mode;

/// Enough of a digest or a commit to mean only one.
const SHORTEST_PREFIX: usize = 7;

/// The run that a command has asked for. It never comes if the stack is suspended or released first.
pub type Promise = Receiver<Arc<Ran>>;

fn is_named_by(whole: &str, prefix: &str) -> bool {
    prefix.len() >= SHORTEST_PREFIX && whole.starts_with(prefix)
}

impl Keeper {
    fn promise(&self, cause: Cause) -> Promise {
        let (waiter, promise) = oneshot::channel();
        let inbox = &mut *self.inbox.lock();
        inbox.causes.insert(cause);
        inbox.waiters.extend((!inbox.is_closed).then_some(waiter));
        self.has_mail.notify_one();
        promise
    }

    fn announce(&self, what: &str, detail: Option<&str>) {
        tracing::info!(
            stack = self.name,
            "{what}{}",
            String::from_iter(detail.map(|it| format!(" {it}")))
        );
        let tag = format!("saltern/stack/{}/{}", self.name, what.replace(' ', "-"));
        self.daemon.bus.publish(tag, json!({ "stack": self.name, "detail": detail }));
    }

    fn check_not_suspended(&self) -> Result<()> {
        if !self.memory.lock().is_suspended {
            return Ok(());
        }
        let name = &self.name;
        Err(Problem::new(format!("the stack `{name}` is suspended"))
            .hint(format!("`saltern resume {name}` lets it go on")))
    }

    /// Asks for a run that reads the source anew, and repeats its acts.
    pub(crate) fn sync(&self) -> Result<Promise> {
        self.check_not_suspended()?;
        Ok(self.promise(Cause::Sync))
    }

    /// Stops the run that is at work after its calls in flight, and lets no other begin.
    pub(crate) fn suspend(&self) -> Result<()> {
        let stored = self.remember(|memory| memory.is_suspended = true);
        let _inbox = self.inbox.lock();
        self.stop.store(true, Ordering::Relaxed);
        self.has_mail.notify_one();
        self.announce("suspended", None);
        stored
    }

    /// Ends a suspension and a rollback.
    pub(crate) fn resume(&self) -> Result<Promise> {
        let stored = self.remember(|memory| (memory.is_suspended, memory.rollback) = (false, None));
        self.announce("resumed", None);
        let promise = self.promise(Cause::Resume);
        stored.map(|()| promise)
    }

    /// Lets the plan with this digest be applied, and no other. A suspension only puts that off.
    pub(crate) fn approve(&self, digest: &str) -> Result<Option<Promise>> {
        let name = &self.name;
        if self.setup().cadence.mode == Mode::Plan {
            return Err(Problem::new(format!("the stack `{name}` only plans"))
                .hint("give it `mode: approval` in the config"));
        }
        let pending = self.status.lock().pending.clone();
        let pending = pending.ok_or_else(|| {
            Problem::new(format!("no plan of the stack `{name}` awaits approval"))
        })?;
        if !is_named_by(&pending, digest) {
            return Err(Problem::new(format!("the plan that awaits approval is not `{digest}`"))
                .hint(format!("`saltern approve {name}` shows it, with its digest")));
        }
        self.remember(|memory| memory.approved = Some(pending.clone()))?;
        self.announce("approved", Some(&pending));
        let promise = self.promise(Cause::Approval);
        Ok(self.check_not_suspended().ok().map(|()| promise))
    }

    /// Holds the stack at a commit that it has applied before: `to`, or the one before today's.
    pub(crate) fn roll_back(&self, to: Option<&str>) -> Result<Promise> {
        let name = &self.name;
        if self.setup().location.is_none() {
            return Err(Problem::new(format!(
                "the stack `{name}` is a folder, which has no commits"
            ))
            .hint("put the folder's files back, or name it by a git URL"));
        }
        let in_force = self.daemon.home.info(name)?.and_then(|info| info.source.commit);
        let commits = self.memory.lock().commits.clone();
        let found = match to {
            Some(prefix) => commits.iter().rfind(|it| is_named_by(it, prefix)),
            None => commits.iter().take_while(|it| Some(*it) != in_force.as_ref()).last(),
        };
        let Some(commit) = found else {
            let known = Vec::from_iter(commits.iter().rev().map(|it| format!("{it:.12}")));
            let which = to.map_or("earlier commit".into(), |it| format!("commit `{it}`"));
            return Err(Problem::new(format!("the daemon has applied no {which} of `{name}`"))
                .hint(format!("it has applied: {}", known.join(", "))));
        };
        self.remember(|memory| {
            (memory.is_suspended, memory.rollback) = (false, Some(commit.clone()))
        })?;
        self.announce("held at", Some(commit));
        Ok(self.promise(Cause::Rollback))
    }
}
