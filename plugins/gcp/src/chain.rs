//! Makes a change as a chain: read, send one write, wait for it, and read again.
//!
//! Each call is one link. All that the next must know is in the `pending` token, so the chain goes
//! on after a crash, and since every write follows a read, a link that is repeated does no harm.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use saltern_sdk::prelude::*;
use saltern_sdk::serde_json;
use serde::{Deserialize, Serialize};

use crate::api::{self, Cause, Failure};
use crate::kinds::{Cloud, Purpose, Thing, Write};
use crate::managed::{APPLIED, Phase};
use crate::manifest::Manifest;
use crate::operation::{self, Outcome};
use crate::path::Service;

const FIRST_WAIT: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// How often in a row a write is tried again, unless it only has to wait its turn.
const MOST_SETBACKS: u32 = 8;
/// The same for a refusal that is most likely final, and for a read, which the host repeats too.
const FEW_SETBACKS: u32 = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Progress {
    /// The name of the operation that is being waited for, and what it is for.
    operation: Option<(String, Purpose)>,
    /// The writes that have succeeded.
    done: Vec<Purpose>,
    /// How many writes have had a clear answer. It makes each `requestId` a new one.
    answered: u32,
    /// How many waits there have been for the same thing.
    waits: u32,
    failed_writes: u32,
    failed_reads: u32,
}

/// Why a link ends early.
enum Stop {
    /// The host should call again.
    Later,
    Failed(Problem),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Failed(problem)
    }
}

struct Chain<'a> {
    cloud: &'a dyn Cloud,
    thing: Thing,
    host: &'a Writer,
    progress: Progress,
}

pub fn apply(cloud: &dyn Cloud, object: &Value, host: &Writer) -> Result<()> {
    let manifest = Manifest::read(cloud, object, host.kind())?;
    let thing = match host.token() {
        Some(_) => Thing::recorded(cloud, manifest, host)?,
        None => Thing::declared(cloud, manifest, host)?,
    };
    thing.announce(host);
    Chain::new(cloud, thing, host).run(Chain::converge)
}

pub fn delete(cloud: &dyn Cloud, object: &Value, host: &Writer) -> Result<()> {
    let thing = Thing::recorded(cloud, Manifest::read(cloud, object, host.kind())?, host)?;
    if !thing.manifest.policy.delete {
        host.keep("it is paused, or its `managementPolicies` has no `Delete`");
        return Ok(());
    }
    Chain::new(cloud, thing, host).run(Chain::remove)
}

impl<'a> Chain<'a> {
    fn new(cloud: &'a dyn Cloud, thing: Thing, host: &'a Writer) -> Self {
        // A token that cannot be read loses nothing that a fresh look does not find again.
        let progress = host.token().and_then(|token| serde_json::from_str(token).ok());
        Self { cloud, thing, host, progress: progress.unwrap_or_default() }
    }

    fn run(mut self, link: fn(&mut Self) -> Result<(), Stop>) -> Result<()> {
        match self.await_operation().and_then(|()| link(&mut self)) {
            Ok(()) => Ok(()),
            Err(Stop::Failed(problem)) => Err(problem),
            Err(Stop::Later) => {
                let Progress { waits, failed_writes, .. } = self.progress;
                let doublings = (waits / 2).max(failed_writes).min(16);
                let wait = LONGEST_WAIT.min(FIRST_WAIT * 2_u32.pow(doublings));
                // Up to a quarter more, so that those who wait for one cluster do not all wake at once.
                let jitter = wait / 1024 * u32::from(self.digest(waits).to_le_bytes()[0]);
                self.progress.waits = waits.saturating_add(1);
                self.host.pending(serde_json::to_string(&self.progress)?, wait + jitter)
            }
        }
    }

    fn converge(&mut self) -> Result<(), Stop> {
        let live = self.read()?;
        if live.is_some() {
            self.rejoin_creation()?;
        }
        let (cloud, thing, policy) = (self.cloud, &self.thing, self.thing.manifest.policy);
        let Some(live) = live else {
            if !policy.create {
                return Err(thing.absent_and_forbidden().into());
            }
            return self.write(Write { request: cloud.create(thing), purpose: Purpose::Create });
        };
        if matches!(Phase::of(&thing.path, &live), Phase::Starting | Phase::Stopping) {
            self.progress.failed_reads = 0;
            return Err(Stop::Later);
        }
        let changes = if policy.update { cloud.differences(thing, &live) } else { Vec::new() };
        thing.check_mendable(cloud, &live, &changes, self.host)?;
        if let Some(step) = cloud.last_step(thing, &live).filter(|_| policy.create) {
            return self.write(step.write);
        }
        if let Some(first) = changes.first() {
            let no_call = || thing.manifest.fault(&first.field, "has no call that changes it");
            return self.write(cloud.update(thing, &live, &changes).ok_or_else(no_call)?);
        }
        self.host.remember(APPLIED, thing.wanted.clone());
        Ok(cloud.publish(thing, &live, self.host)?)
    }

    /// Waits for a creation whose operation was never heard of, or never recorded.
    fn rejoin_creation(&mut self) -> Result<(), Stop> {
        if !self.progress.done.is_empty() || !self.thing.may_be_unfinished(self.host) {
            return Ok(());
        }
        let open = operation::open_creation(self.host, &self.thing.path)
            .map_err(|failure| self.read_failed("list the operations on", &failure))?;
        let Some(name) = open else { return Ok(()) };
        self.progress.operation = Some((name, Purpose::Create));
        Err(Stop::Later)
    }

    fn remove(&mut self) -> Result<(), Stop> {
        if self.progress.done.contains(&Purpose::Delete) {
            return Ok(());
        }
        match self.read()?.map(|live| Phase::of(&self.thing.path, &live)) {
            None => Ok(()),
            Some(Phase::Stopping) => {
                self.progress.failed_reads = 0;
                Err(Stop::Later)
            }
            Some(_) => {
                let request = self.thing.path.request("DELETE");
                self.write(Write { request, purpose: Purpose::Delete })
            }
        }
    }

    fn read(&mut self) -> Result<Option<Value>, Stop> {
        api::read(self.host, &self.thing.path).map_err(|failure| self.read_failed("read", &failure))
    }

    fn read_failed(&mut self, verb: &str, failure: &Failure) -> Stop {
        self.progress.failed_reads += 1;
        if failure.cause == Cause::Unclear && self.progress.failed_reads <= FEW_SETBACKS {
            return Stop::Later;
        }
        Stop::Failed(failure.problem(verb, &self.thing.path))
    }

    /// Sends a write. The link always ends with that, so that the token records it.
    fn write(&mut self, Write { mut request, purpose }: Write) -> Result<(), Stop> {
        if self.progress.done.contains(&purpose) {
            return Err(self.had_no_effect(&purpose).into());
        }
        let service = self.thing.path.service();
        let is_busy = service == Service::Container
            && operation::is_cluster_busy(self.host, &self.thing.path)
                .map_err(|failure| self.read_failed("list the operations on", &failure))?;
        self.progress.failed_reads = 0;
        if is_busy {
            return Err(Stop::Later);
        }
        if service == Service::Compute {
            let id = self.request_id(&request);
            request = request.query("requestId", &id).header("Idempotency-Key", &id);
        }
        let answer = api::send(self.host, request);
        if !matches!(answer, Err(Failure { cause: Cause::Unclear, .. })) {
            self.progress.answered += 1;
        }
        let answer = answer.map_err(|failure| self.write_failed(&purpose, &failure))?;
        self.progress.waits = 0;
        if service == Service::Storage {
            // One write holds all of a bucket, with the fields that cannot be read back.
            self.host.remember(APPLIED, self.thing.wanted.clone());
            self.progress.done.push(purpose);
            return Err(Stop::Later);
        }
        let unnamed = || Problem::new("Google accepted the change, and named no operation");
        self.progress.operation =
            Some((answer["name"].as_str().ok_or_else(unnamed)?.into(), purpose));
        Err(Stop::Later)
    }

    fn await_operation(&mut self) -> Result<(), Stop> {
        let Some((name, purpose)) = self.progress.operation.clone() else { return Ok(()) };
        let service = self.thing.path.service();
        let outcome = match operation::poll(self.host, &self.thing.path, &name) {
            Ok(operation) => Some(operation::outcome(service, &operation)),
            // Google forgets old operations. The thing itself shows what became of this one.
            Err(Failure { cause: Cause::Missing, .. }) => None,
            Err(failure) => return Err(self.read_failed("follow the operation on", &failure)),
        };
        self.progress.failed_reads = 0;
        if matches!(outcome, Some(Outcome::Running)) {
            return Err(Stop::Later);
        }
        (self.progress.operation, self.progress.waits) = (None, 0);
        match outcome {
            // What GKE leaves of a failed creation is in the way of another.
            Some(Outcome::Failed(failure))
                if service == Service::Container
                    && purpose == Purpose::Create
                    && !matches!(failure.cause, Cause::Busy | Cause::Exists) =>
            {
                Err(failure.problem("create", &self.thing.path).into())
            }
            Some(Outcome::Failed(failure)) => Err(self.write_failed(&purpose, &failure)),
            Some(_) => {
                self.progress.failed_writes = 0;
                self.progress.done.push(purpose);
                Ok(())
            }
            None => {
                let message = format!("Google does not know its own operation `{name}`");
                Err(self.write_failed(&purpose, &Failure { cause: Cause::Unclear, message }))
            }
        }
    }

    fn write_failed(&mut self, purpose: &Purpose, failure: &Failure) -> Stop {
        let patience = match (failure.cause, purpose) {
            (Cause::Busy, _) => return Stop::Later,
            (Cause::Unclear | Cause::Stale, _) => MOST_SETBACKS,
            (Cause::InUse, _) => MOST_SETBACKS - 2,
            // The next link's read adopts it, finds it gone, or finds the cluster busy.
            (Cause::Exists, Purpose::Create)
            | (Cause::Missing, Purpose::Delete | Purpose::Finish)
            | (Cause::Precondition, _) => FEW_SETBACKS,
            _ => 0,
        };
        self.progress.failed_writes += 1;
        if self.progress.failed_writes <= patience {
            return Stop::Later;
        }
        let path = &self.thing.path;
        Stop::Failed(match purpose {
            Purpose::Create => failure.problem("create", path),
            Purpose::Finish => failure.problem("finish creating", path),
            Purpose::Delete => failure.problem("delete", path),
            Purpose::Update(field) | Purpose::Clear(field) => {
                failure.problem("update", path).field(self.thing.manifest.at(field))
            }
        })
    }

    /// The same write is due again, and sending it again would never end.
    fn had_no_effect(&self, purpose: &Purpose) -> Problem {
        let Thing { manifest, path, .. } = &self.thing;
        match purpose {
            Purpose::Update(field) | Purpose::Clear(field) => {
                manifest.fault(field, "still differs after Google accepted its update").hint(
                    "`saltern plan` shows Google's value; write that one, or leave the field out",
                )
            }
            _ => Problem::new(format!("Google accepted a change to `{path}` that does not show")),
        }
    }

    fn digest(&self, what: impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        (self.host.attempt(), what).hash(&mut hasher);
        hasher.finish()
    }

    /// A UUID that is the same only for a repeat of a write whose answer was lost.
    fn request_id(&self, request: &Request) -> String {
        let write = (self.progress.answered, &request.method, &request.path, &request.body);
        let head = self.host.attempt().get(..24).unwrap_or("00000000-0000-4000-8000-");
        format!("{head}{:012x}", self.digest(write) >> 16)
    }
}
