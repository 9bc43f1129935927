//! What `kubernetes.KIND_present` and `kubernetes.KIND_absent` do.

use std::time::Duration;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::{Change, Plan, Readiness, Verdict};

use super::object::object;
use super::{Sort, require_cluster};
use crate::api::{Answer, Mode, Route};
use crate::live::Live;
use crate::manifest::{Manifest, text};
use crate::{diff, readiness, secret};

pub struct State<'a> {
    route: Route<'a>,
    /// `None` if the object is to be absent.
    wanted: Option<Value>,
    /// How many seconds an apply waits, if it does.
    patience: Option<u64>,
}

impl<'a> State<'a> {
    pub fn new(host: &Reader, arguments: &'a Value) -> Result<Self> {
        let sort = Sort::of(host)?;
        let route = sort.object(text(&arguments["name"]), arguments["namespace"].as_str())?;
        let wanted = host.kind().ends_with("_present").then(|| object(sort, &route, arguments));
        let timeout = arguments["timeout"].as_u64().unwrap_or(60);
        let patience = (arguments["wait"] == true).then_some(timeout);
        Ok(Self { route, wanted: wanted.transpose()?, patience })
    }

    pub fn plan(&self, host: &Reader) -> Result<Plan> {
        require_cluster(host)?;
        let live = self.route.get(host)?;
        let Some(wanted) = &self.wanted else {
            let lingering = live.as_ref().filter(|it| it.metadata.is_terminating());
            lingering.inspect(|it| host.note(it.metadata.lingering()));
            let is_due = live.is_some() && (lingering.is_none() || self.patience.is_some());
            let change = is_due.then(|| Change::new("", "present", "absent"));
            return Ok(Plan::from_changes(Vec::from_iter(change)));
        };
        let manifest = Manifest::read(wanted)?;
        let Some(live) = live else { return self.plan_creation(host, &manifest) };
        if live.metadata.is_terminating() {
            return Err(Problem::new(live.metadata.lingering()).hint("run again once it is gone"));
        }
        // There is nothing to compare, so the right to patch it is not needed.
        if manifest.is_namespace() {
            return Ok(Plan::new(Verdict::Unchanged));
        }
        let after = self.route.merge(host, wanted, Mode::DryRun)?;
        let after = Live::read(&after.map_err(|it| it.blame(&manifest, &live.whole))?)?;
        Ok(Plan::from_changes(diff::objects(&manifest, &live.whole, &after.whole)))
    }

    fn plan_creation(&self, host: &Reader, manifest: &Manifest<'_>) -> Result<Plan> {
        if !host.asked().applying
            && let Err(refusal) = self.route.apply(host, manifest.whole, Mode::DryRun)?
        {
            let problem = refusal.blame(manifest, &Value::Null);
            // An earlier state may yet make what is missing.
            if !refusal.lacks_namespace() && !refusal.lacks_referent() {
                return Err(problem);
            }
            host.note(format!("not checked; as things are now, {}", problem.message));
        }
        let changes = match manifest.is_secret() {
            true => secret::changed_keys(manifest.whole, &Value::Null, manifest.whole),
            false => vec![Change::new("", "absent", "present")],
        };
        Ok(Plan { changes, ..Plan::new(Verdict::Create) })
    }

    /// The token counts the seconds that it has waited.
    pub fn apply(&self, host: &Writer) -> Result<()> {
        let waited = host.token().and_then(|it| it.parse::<u64>().ok());
        if waited.is_none() {
            self.change(host)?;
        }
        let Some(patience) = self.patience else { return Ok(()) };
        match (self.awaited(host)?, waited.unwrap_or(0)) {
            (None, _) => Ok(()),
            (Some(why), waited) if waited >= patience => {
                host.fail(Problem::new(format!("gave up waiting after {patience} s: {why}")))
            }
            (_, waited) => host.pending((waited + 1).to_string(), Duration::from_secs(1)),
        }
    }

    fn change(&self, host: &Writer) -> Result<()> {
        let (live, mode) = (self.route.get(host)?, Mode::Write(host.attempt()));
        let accepted = |wanted: &Value, live: &Value, answer: Answer| {
            let manifest = Manifest::read(wanted)?;
            answer.map(drop).map_err(|it| it.blame(&manifest, live))
        };
        match (&self.wanted, live) {
            (Some(it), None) => accepted(it, &Value::Null, self.route.apply(host, it, mode)?),
            (Some(it), Some(live)) => accepted(it, &live.whole, self.route.merge(host, it, mode)?),
            (None, Some(live)) if !live.metadata.is_terminating() => {
                match self.route.delete(host, &live.metadata.uid)? {
                    Err(refusal) if !refusal.is_absent() => Err(refusal.problem("delete it")),
                    _ => Ok(()),
                }
            }
            (None, _) => Ok(()),
        }
    }

    /// What there is still to wait for.
    fn awaited(&self, host: &Reader) -> Result<Option<String>> {
        let Some(response) = self.route.fetch(host, "application/json")? else {
            return Ok(self.wanted.as_ref().map(|_| "it does not exist".into()));
        };
        let live = Live::read(&response)?;
        let Some(wanted) = &self.wanted else { return Ok(Some(live.metadata.lingering())) };
        let (readiness, why) =
            readiness::of(&Manifest::read(wanted)?, &live.whole, response.header("Date"));
        Ok((readiness != Readiness::Ready).then_some(why))
    }
}
