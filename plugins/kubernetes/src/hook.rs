//! An object that is a step, not a state: it is made, awaited and cleared away, once for each mark.

use std::time::Duration;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::{Plan, Readiness, Verdict};

use crate::api::{Mode, Route};
use crate::apply::{GONE, KIND, WEBHOOK};
use crate::manifest::{Manifest, take, text};
use crate::target::Target;
use crate::{apply_set, discovery, plan, readiness};

/// Its value is words: `run` or `clear`, `when=…`, and `fresh` or `clear-if-failed`.
pub const HOOK: &str = "saltern.io/hook";
const RUNNING: &str = "running";
const LOOK_EVERY: Duration = Duration::from_millis(250);

#[derive(Clone, Copy, Default)]
pub struct Hook<'a> {
    /// The step deletes the object, and does not make it.
    clears: bool,
    /// `never`, `removal`, or a mark for which it is due once.
    when: &'a str,
    /// What an earlier run left under the name is deleted first.
    is_fresh: bool,
    clears_if_failed: bool,
}

impl<'a> Hook<'a> {
    pub fn of(manifest: &Manifest<'a>) -> Result<Option<Self>> {
        let Some(words) = manifest.annotation(HOOK) else { return Ok(None) };
        let mut hook = Self::default();
        let wrong = |what: String| {
            Problem::new(format!("`{HOOK}` {what}"))
                .field(pointer::child("/metadata/annotations", HOOK))
        };
        for word in words.split_whitespace() {
            match (word, word.strip_prefix("when=")) {
                (_, Some(when)) => hook.when = when,
                ("run", _) => {}
                ("clear", _) => hook.clears = true,
                ("fresh", _) => hook.is_fresh = true,
                ("clear-if-failed", _) => hook.clears_if_failed = true,
                _ => return Err(wrong(format!("has no word `{word}`"))),
            }
        }
        if hook.when.is_empty() { Err(wrong("needs `when=`".into())) } else { Ok(Some(hook)) }
    }

    pub fn plan(self, target: &Target<'_>) -> Result<Plan> {
        let done = target.host.recall::<String>("done");
        if matches!(self.when, "never" | "removal") || done.as_deref() == Some(self.when) {
            return Ok(Plan::new(Verdict::Unchanged));
        }
        if target.reach() == Reach::Unconfigured {
            return Err(plan::no_cluster());
        }
        Ok(Plan::new(Verdict::Run))
    }

    pub fn apply(self, target: &Target<'_>, host: &Writer) -> Result<()> {
        if self.step(target, host)? {
            host.remember("done", self.when);
        }
        Ok(())
    }

    /// A hook that only leaves its source has not been asked for.
    pub fn delete(self, target: &Target<'_>, host: &Writer) -> Result<()> {
        if self.when == "removal" && host.asked().dismantles {
            self.step(target, host)?;
        }
        Ok(())
    }

    /// Returns whether it is done, and not pending.
    fn step(self, target: &Target<'_>, host: &Writer) -> Result<bool> {
        let manifest = &target.manifest;
        let Some(served) = discovery::find_kind(host, manifest)? else {
            return match self.clears {
                true => Ok(true),
                false => KIND.or_fail(host, discovery::not_served(host, manifest)).map(|()| false),
            };
        };
        target.check_scope(&served)?;
        let route = target.route(&served);
        if host.token() == Some(RUNNING) {
            return self.await_end(target, &route, host);
        }
        if (self.clears || self.is_fresh) && !clear(target, &route, host)? {
            return Ok(false);
        }
        if self.clears {
            return Ok(true);
        }
        if let Some(live) = route.metadata(host)? {
            target.claim(&live)?;
        }
        let mut body = target.body(&served)?;
        take(&mut body, "/metadata/annotations", HOOK);
        take(&mut body, "/metadata/labels", apply_set::PART_OF);
        if let Err(refusal) = route.apply(host, &body, Mode::Write(host.attempt()))? {
            let problem = refusal.blame(manifest, &Value::Null);
            return match refusal.is_webhook_down() {
                true => WEBHOOK.or_fail(host, problem).map(|()| false),
                false => Err(problem),
            };
        }
        let ends = manifest.is("batch", "Job") || manifest.is("", "Pod");
        if ends { host.pending(RUNNING, LOOK_EVERY).map(|()| false) } else { Ok(true) }
    }

    fn await_end(self, target: &Target<'_>, route: &Route<'_>, host: &Writer) -> Result<bool> {
        // `ttlSecondsAfterFinished` may have taken it.
        let Some(live) = route.get(host)? else { return Ok(true) };
        let (readiness, reason) = match text(&live.whole["status"]["phase"]) {
            _ if target.manifest.kind == "Job" => {
                readiness::of(&target.manifest, &live.whole, None)
            }
            "Succeeded" => (Readiness::Ready, String::new()),
            "Failed" => (Readiness::Failed, "its Pod has failed".into()),
            _ => (Readiness::Waiting, "its Pod has not ended".into()),
        };
        match readiness {
            Readiness::Ready => Ok(true),
            Readiness::Waiting => {
                host.note(reason);
                host.pending(RUNNING, LOOK_EVERY).map(|()| false)
            }
            Readiness::Failed => {
                if self.clears_if_failed {
                    let _ = route.delete(host, &live.metadata.uid)?;
                }
                Err(Problem::new(format!("the hook failed: {reason}")))
            }
        }
    }
}

/// Returns whether the object is gone. A definition stays, as all its objects would go with it.
fn clear(target: &Target<'_>, route: &Route<'_>, host: &Writer) -> Result<bool> {
    let live = route.metadata(host)?.filter(|_| !target.manifest.is_definition());
    let Some(live) = live else { return Ok(true) };
    target.claim(&live)?;
    if !live.is_terminating()
        && let Err(refusal) = route.delete(host, &live.uid)?
        && !refusal.is_absent()
    {
        return Err(refusal.problem("delete it"));
    }
    match route.metadata(host)? {
        Some(still) => GONE.or_fail(host, Problem::new(still.lingering())).map(|()| false),
        None => Ok(true),
    }
}
