//! Carries a recorded intent out, however long its target takes.

use std::borrow::Cow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use saltern_model::ports::{Call, Fault, StateModule};
use saltern_model::protocol::Resource;
use saltern_model::protocol::state::{
    Applied, Dependency, Observation, Previous, Request, Verdict,
};
use saltern_model::{
    Edit, Intent, IntentKind, Limits, Problem, Record, Redactor, Result, Watch, to_path,
};
use serde_json::Value;

use crate::connect::Surroundings;
use crate::pass::Pass;
use crate::present;

/// However soon a module asks to be called again.
const SHORTEST_WAIT: Duration = Duration::from_millis(10);
const NOTICE_STOP_WITHIN: Duration = Duration::from_millis(100);
pub const STILL_PENDING: &str = "its target is still at work; the next run picks that up";

/// A random UUID. It need only be unique.
pub fn new_attempt() -> String {
    let hex = format!("{:032x}", fastrand::u128(..));
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}

/// The intent to make a change. One that a crash cut short keeps its attempt.
pub fn intent(kind: IntentKind, spec: &Value, before: Option<&Record>) -> Intent {
    let unfinished =
        before.filter(|record| record.spec == *spec).and_then(|record| record.intent.as_ref());
    let attempt =
        unfinished.filter(|intent| intent.kind == kind).map(|intent| intent.attempt.clone());
    Intent { kind, attempt: attempt.unwrap_or_else(new_attempt), token: None }
}

pub fn previous<'a>(record: &'a Record, spec: &Value) -> Previous<'a> {
    Previous {
        spec: (record.spec != *spec).then_some(Cow::Borrowed(&*record.spec)),
        outputs: Cow::Borrowed(&record.outputs),
        private: Cow::Borrowed(&record.private),
    }
}

/// Sleeps, and returns false as soon as the run stops.
pub async fn nap(pass: &Pass, time: Duration) -> bool {
    let asleep = Instant::now();
    while let Some(left) = time.checked_sub(asleep.elapsed()) {
        if pass.stopped().is_some() {
            return false;
        }
        tokio::time::sleep(left.min(NOTICE_STOP_WITHIN)).await;
    }
    true
}

/// The calls about one real thing that has a record.
pub struct Driver<'a> {
    pub pass: &'a Pass,
    pub module: Arc<dyn StateModule>,
    pub dependencies: &'a [Dependency],
    /// The fields that an update leaves as they are.
    pub ignored: &'a [String],
    pub around: Cow<'a, Surroundings>,
    /// What the plan has to tell the first call.
    pub hint: Option<&'a Value>,
    pub notified: bool,
    /// Another resource may have put a secret in the thing.
    pub shares_secret: bool,
    pub redactor: Arc<Redactor>,
    pub watch: &'a Arc<Watch>,
}

impl<'a> Driver<'a> {
    /// For a record whose resource has no turn in progress.
    pub fn of_record(pass: &'a Pass, record: &Record, watch: &'a Arc<Watch>) -> Result<Self> {
        let module = pass.world.plugins.recorded_module(record)?;
        let around = Cow::Owned(Surroundings::of_record(pass, &*module, record)?);
        let redactor = present::redactor(&pass.world, &Resource::default(), Some(record));
        Ok(Self {
            pass,
            module,
            dependencies: &[],
            ignored: &[],
            around,
            hint: None,
            notified: false,
            shares_secret: false,
            redactor,
            watch,
        })
    }

    pub fn masked(&self, fault: impl Into<Problem>) -> Problem {
        present::problem(&self.redactor, fault.into())
    }

    pub fn observe(&self, record: &Record) -> Result<Observation> {
        let seen = self.with_call(record, Some(record), |call| self.module.observe(call));
        let mut seen = seen.map_err(|fault| self.masked(fault))?;
        let texts = seen.columns.iter_mut().map(|(_, value)| value).chain([&mut seen.reason]);
        texts.for_each(|text| *text = present::text(&self.redactor, text));
        Ok(seen)
    }

    /// What a plan makes of the recorded spec.
    pub fn verdict(&self, record: &Record) -> Result<Verdict> {
        let plan = self.with_call(record, Some(record), |call| self.module.plan(call));
        Ok(plan.map_err(|fault| self.masked(fault))?.action)
    }

    /// Returns the module's notes.
    pub fn conclude(&self, sample: &Record, members: &[&Record]) -> Result<Vec<String>> {
        let members = Vec::from_iter(members.iter().map(|it| &it.private));
        let sample = Record { spec: Value::Null.into(), intent: None, ..sample.clone() };
        let done = self.with_call(&sample, None, |call| self.module.conclude(call, &members));
        Ok(present::notes(&self.redactor, &done.map_err(|fault| self.masked(fault))?.notes))
    }

    /// Calls `use_call` with a call about `record`. `before` is what the last apply left.
    pub fn with_call<T>(
        &self,
        record: &Record,
        before: Option<&Record>,
        use_call: impl FnOnce(&Call<'_>) -> T,
    ) -> T {
        let intent = record.intent.as_ref();
        let token = intent.and_then(|intent| intent.token.as_deref());
        // From its first `pending` on, a module gets back what it has said so far.
        let known = if token.is_some() { Some(record) } else { before };
        let own_id = record
            .parent
            .as_ref()
            .and_then(|it| record.address().strip_prefix(it.as_str())?.strip_prefix('/'));
        let request = Request {
            id: own_id.unwrap_or(record.address()).into(),
            kind: record.kind.as_str().into(),
            spec: Cow::Borrowed(&*record.spec),
            previous: known.map(|known| previous(known, &record.spec)),
            dependencies: self.dependencies.into(),
            options: Cow::Borrowed(&record.options),
            ignored: self.ignored.into(),
            hint: self.hint.filter(|_| token.is_none()).map(Cow::Borrowed),
            notified: self.notified,
            attempt: intent.map(|intent| intent.attempt.as_str().into()),
            token: token.map(Into::into),
            ..Request::default()
        };
        let mut request = self.around.complete(&self.pass.world, record.address(), request);
        request.run.dismantles =
            intent.is_some_and(|it| it.kind == IntentKind::Delete) && self.pass.dismantles(record);
        use_call(&Call {
            request,
            folder: &to_path(&record.folder),
            identity: record.identity.as_ref(),
            connection: self.around.connection.as_deref(),
            redactor: &self.redactor,
            watch: self.watch,
        })
    }

    /// Calls until the intent of `record`, which is durable, is done; or `None` if the run stops
    /// first. `record` gains what the module says on the way.
    pub async fn drive(
        &self,
        record: &mut Record,
        before: Option<&Record>,
    ) -> Result<Option<Applied>, Fault> {
        let (start, patience) = (Instant::now(), self.pass.world.options.limits.pending_time);
        let deletes =
            record.intent.as_ref().is_some_and(|intent| intent.kind == IntentKind::Delete);
        let mut stored = None;
        loop {
            let mut applied = self.with_call(record, before, |call| match deletes {
                true => self.module.delete(call),
                false => self.module.apply(call),
            })?;
            record.outputs.append(&mut applied.outputs);
            record.private.append(&mut applied.private);
            if self.pass.world.options.stays {
                record.outputs = saltern_model::compact_object(&record.outputs);
            }
            record.offer = applied.offer.take().or(record.offer.take());
            if !applied.exports.is_empty() {
                record.exports = std::mem::take(&mut applied.exports);
            }
            record.sensitive_outputs = self.module.traits().has_secret_outputs
                || hides_outputs(self.pass, record, self.shares_secret);
            let Some(pending) = applied.pending.take() else { return Ok(Some(applied)) };
            record.intent.iter_mut().for_each(|intent| intent.token = Some(pending.token.clone()));
            if stored.as_deref() != Some(&*record) {
                let copy = stored.insert(Arc::new(record.clone())).clone();
                self.pass.ledger.write_durably(vec![Edit::Put(copy)]).map_err(Fault::Broken)?;
            }
            self.pass.ledger.show_progress();
            let left = patience.0.saturating_sub(start.elapsed());
            if left.is_zero() {
                let why = String::from_iter(applied.notes.iter().map(|note| format!("\n{note}")));
                let problem = Problem::new(format!("after {patience}, {STILL_PENDING}{why}"));
                let hint = format!("{}, or `--timeout`", Limits::hint("pending-time"));
                return Err(Fault::Broken(problem.hint(hint)));
            }
            let wait = Duration::from_millis(pending.retry_after_ms).min(left).max(SHORTEST_WAIT);
            if !nap(self.pass, wait).await {
                return Ok(None);
            }
        }
    }

    /// Ends what an earlier run left open on `record`. Returns whether that is done.
    pub async fn resume(&self, record: &Record) -> Result<bool> {
        let Some(Intent { kind, token, .. }) = &record.intent else { return Ok(true) };
        self.with_call(record, Some(record), |call| self.module.sweep(call));
        if token.is_none() {
            return Ok(true);
        }
        let mut record = record.clone();
        let result = match self.drive(&mut record, None).await {
            Ok(None) => return Ok(false),
            Err(Fault::Broken(problem)) => return Err(problem),
            Err(Fault::Refused(problem)) => Err(problem),
            Ok(Some(_)) => Ok(true),
        };
        let edit = match (kind, &result) {
            (IntentKind::Delete, Ok(_)) => Edit::Forget(record.id),
            _ => Edit::Put(Arc::new(Record { intent: None, ..record })),
        };
        self.pass.ledger.write(vec![edit]).and(result)
    }

    /// Deletes a real thing, and forgets its record unless the module says that it kept the thing.
    pub async fn delete(&self, before: &Arc<Record>) -> Result<Option<Applied>> {
        if !self.resume(before).await? {
            return Ok(None);
        }
        let Some(before) = self.pass.ledger.record(&before.id) else {
            return Ok(Some(Applied::default()));
        };
        let intent = Some(intent(IntentKind::Delete, &before.spec, Some(&before)));
        let mut record = Record { intent, ..(*before).clone() };
        self.pass.ledger.write_durably(vec![Edit::Put(Arc::new(record.clone()))])?;
        let result = self.drive(&mut record, Some(&before)).await;
        let edit = match &result {
            Ok(Some(Applied { kept: None, .. })) => Some(Edit::Forget(record.id)),
            Ok(Some(_)) | Err(Fault::Refused(_)) => {
                Some(Edit::Put(Arc::new(Record { intent: None, ..record })))
            }
            Ok(None) | Err(Fault::Broken(_)) => None,
        };
        self.pass.ledger.write(Vec::from_iter(edit))?;
        Ok(result?)
    }
}

/// Outputs may be made from any part of the spec or of the thing, as a digest is.
pub fn hides_outputs(pass: &Pass, record: &Record, shares_secret: bool) -> bool {
    shares_secret
        || !record.sensitive.is_empty()
        || record.outputs.values().any(|it| pass.world.options.redactor.finds_in(it))
}
