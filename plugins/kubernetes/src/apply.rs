//! Sends an object, and waits for whatever must happen before it is accepted or can be used.

use std::time::Duration;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;
use saltern_sdk::protocol::state::Readiness;

use crate::api::{Mode, parse};
use crate::awaited::Awaited;
use crate::discovery::{self, Served};
use crate::handover::Handover;
use crate::live::Partial;
use crate::manifest::{items, text};
use crate::options::Flag;
use crate::target::Target;
use crate::{hint, plan, readiness, report};

/// What an apply can wait for. The guest has no clock, so it counts its tries in the token.
#[derive(Clone, Copy)]
pub struct Wait {
    name: &'static str,
    /// With none, only the host's time-out ends it.
    tries: Option<u32>,
}

/// About 5 seconds.
pub const KIND: Wait = Wait { name: "kind", tries: Some(8) };
const QUIET: Wait = Wait { name: "quiet", tries: Some(8) };
/// About a minute.
pub const WEBHOOK: Wait = Wait { name: "webhook", tries: Some(36) };
const ESTABLISHED: Wait = Wait { name: "established", tries: Some(36) };
pub const GONE: Wait = Wait { name: "gone", tries: None };

const AWAITED: Wait = Wait { name: "awaited", tries: None };

/// Pauses double from 50 ms, this many times.
const DOUBLINGS: u32 = 5;

impl Wait {
    fn tries_so_far(self, host: &Writer) -> Option<u32> {
        host.token()?.strip_prefix(self.name)?.trim_start().parse().ok()
    }

    /// Asks to be called again, or fails with `problem` once the tries are used up.
    pub fn or_fail(self, host: &Writer, problem: Problem) -> Result<()> {
        let tried = self.tries_so_far(host).unwrap_or(0);
        if self.tries.is_some_and(|most| tried >= most) {
            return Err(problem);
        }
        host.note(problem.message);
        // The host stores each new token, so an endless wait settles on one.
        let next = (tried + 1).min(self.tries.unwrap_or(DOUBLINGS));
        let pause = Duration::from_millis(50 << tried.min(DOUBLINGS));
        host.pending(format!("{} {next}", self.name), pause)
    }
}

pub fn apply(target: &Target<'_>, host: &Writer) -> Result<()> {
    let manifest = &target.manifest;
    if host.hint().is_some_and(|hint| hint["detached"] == true) {
        return Ok(());
    }
    if target.reach() != Reach::Open {
        return Err(plan::no_cluster());
    }
    let is_plain = hint::served(host.hint()).is_some();
    let Some(served) = hint::served_or_found(host, manifest)? else {
        return KIND.or_fail(host, discovery::not_served(host, manifest));
    };
    if ESTABLISHED.tries_so_far(host).is_some() {
        return await_definition(target, &served, host);
    }
    if AWAITED.tries_so_far(host).is_some() {
        return finish(target, &served, host);
    }
    let (route, body) = (target.route(&served), target.body(&served)?);
    let (live, mode) =
        (if is_plain { None } else { route.get(host)? }, Mode::Write(host.attempt()));
    let answer = match &live {
        Some(live) if live.metadata.is_terminating() => {
            return GONE.or_fail(host, Problem::new(live.metadata.lingering()));
        }
        Some(live) if target.is_unowned() => {
            host.output("uid", &*live.metadata.uid);
            return settle(target, &served, host);
        }
        Some(live) => {
            target.claim(&live.metadata)?;
            Handover::new(target, live).apply(&route, &body, mode)?
        }
        None => route.apply(host, &body, mode)?,
    };
    let applied = match answer {
        Ok(response) => parse::<Partial>(&response)?.metadata,
        Err(refusal) => {
            let problem =
                refusal.blame(manifest, live.as_ref().map_or(&Value::Null, |it| &it.whole));
            return match refusal.status {
                409 => QUIET.or_fail(host, problem),
                _ if refusal.is_unserved() => KIND.or_fail(host, problem),
                _ if refusal.is_webhook_down() => WEBHOOK.or_fail(host, problem),
                _ => Err(problem),
            };
        }
    };
    // The server accepts a change to an object that is on its way out.
    if applied.is_terminating() {
        return GONE.or_fail(host, Problem::new(applied.lingering()));
    }
    target.remember_place(Some(&served));
    target.remember_object(&applied);
    target.remember_match(target.fingerprint(), &applied.stamp());
    settle(target, &served, host)
}

fn settle(target: &Target<'_>, served: &Served, host: &Writer) -> Result<()> {
    if target.manifest.is_definition() {
        // Also after an update: the server takes a moment to check objects by the new schema.
        return ESTABLISHED.or_fail(host, Problem::new("it is not established yet"));
    }
    finish(target, served, host)
}

/// Waits for what the options ask, and reports the object as it then is.
fn finish(target: &Target<'_>, served: &Served, host: &Writer) -> Result<()> {
    let awaited = Awaited::of(host)?;
    if awaited.seconds.is_none() && !Flag::Report.is_set(host) {
        return Ok(());
    }
    let Some(live) = target.route(served).get(host)? else {
        return Err(Problem::new("it was deleted as soon as it was applied"));
    };
    report::output(target, &live.whole);
    let (Some(seconds), Some(lack)) = (awaited.seconds, awaited.lacking(&live.whole)?) else {
        return Ok(());
    };
    // The doubling pauses add up to one of the longest, which is 1.6 seconds.
    let tries = DOUBLINGS + seconds.saturating_mul(5) / 8;
    let problem = match AWAITED.tries_so_far(host).is_some_and(|it| it >= tries) {
        true => format!("after {seconds} seconds, {lack}"),
        false => lack,
    };
    Wait { tries: Some(tries), ..AWAITED }.or_fail(host, Problem::new(problem))
}

/// A definition is applied once objects of its kind can be.
fn await_definition(target: &Target<'_>, served: &Served, host: &Writer) -> Result<()> {
    let Some(live) = target.route(served).get(host)? else {
        return Err(Problem::new("it was deleted before it was established"));
    };
    match readiness::of(&target.manifest, &live.whole, None) {
        (Readiness::Ready, _) => {}
        (Readiness::Waiting, reason) => return ESTABLISHED.or_fail(host, Problem::new(reason)),
        (Readiness::Failed, reason) => return Err(Problem::new(reason)),
    }
    let spec = &live.whole["spec"];
    let (group, kind) = (text(&spec["group"]), text(&spec["names"]["kind"]));
    for version in items(&spec["versions"]).iter().filter(|it| it["served"] == true) {
        if discovery::find(host, group, text(&version["name"]), kind)?.is_none() {
            return ESTABLISHED
                .or_fail(host, Problem::new("the cluster does not list its kind yet"));
        }
    }
    finish(target, served, host)
}
