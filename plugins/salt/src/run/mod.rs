//! A run: the resources of a low state, and what is decided at each one's turn.

mod calls;
mod guards;
mod plan;
mod requisites;

use std::collections::HashMap;
use std::rc::Rc;

use saltern_jinja::Args;
use saltern_sdk::protocol::generator::{Expansion, Marked, ResolveRequest, Resolved, Subject};
use saltern_sdk::protocol::{Object, pointer};
use saltern_sdk::{Problem, Result, Value as Json, machine};

pub use calls::calls_in;

use crate::compile::{Chunk, Problems, Requisite};
use crate::data::{Settings, repacked};
use crate::lower::{Moment, lower};
use crate::render::Scope;
use crate::request;
use crate::session::Session;

/// The message of a state that its `check_cmd` has failed, whatever it changed.
pub const CHECK_FAILURE: &str = "check_cmd determined the state failed";

/// One resource of the run.
struct Turn {
    id: String,
    chunk: Chunk,
    role: Role,
    /// By their places among the turns.
    needs: Vec<(Requisite, usize)>,
    spec: Spec,
    /// Its requisites kept it from running.
    is_idle: bool,
    /// How often its module or its call has had a turn in this apply.
    attempts: i64,
}

impl Turn {
    fn accumulates(&self) -> bool {
        (&*self.chunk.module, &*self.chunk.function) == ("file", "accumulated")
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    State,
    /// The dry run that a `prereq` asks for.
    Probe,
    /// The reaction to a `listen`, at the end.
    Listener,
}

/// What `resolve` answers with.
enum Spec {
    /// The resource has it all.
    Settled,
    /// It is lowered again at its turn, and gets these fields too.
    Late(Object),
    Failure(Problem),
}

/// The states of one `state.apply`.
pub struct Run {
    pub session: Rc<Session>,
    turns: Vec<Turn>,
    places: HashMap<String, usize>,
}

impl Run {
    /// Compiles what one of [`request::RUNS`] asks for. The arguments include `test=` and `pillar=`.
    pub fn compile(
        session: Rc<Session>,
        function: &str,
        arguments: Args,
    ) -> Result<(Self, Expansion), Problems> {
        let low = request::low_state(&session, function, arguments)?;
        let mut run = Self { session, turns: Vec::new(), places: HashMap::new() };
        let resources = run.plan(low)?;
        let warnings = run.session.warnings.take();
        // A state that is known to be wrong may still be excused, which only a plan can tell.
        let removes_first = run.session.options.is_stack
            && run.turns.iter().any(|it| matches!(it.spec, Spec::Failure(_)));
        Ok((
            run,
            Expansion {
                resources,
                warnings,
                in_order: true,
                removes_first,
                ..Expansion::default()
            },
        ))
    }

    /// The state behind a resource, unless Salt would not list it.
    pub fn listed(&self, id: &str) -> Option<Chunk> {
        let Turn { chunk, role, is_idle, .. } = &self.turns[*self.places.get(id)?];
        match role {
            Role::State => Some(chunk.clone()),
            Role::Listener if !is_idle => {
                let id = format!("listener_{}", chunk.id).into();
                Some(Chunk { id, function: "mod_watch".into(), ..chunk.clone() })
            }
            Role::Listener | Role::Probe => None,
        }
    }

    pub fn resolve(&mut self, request: &ResolveRequest) -> Result<Resolved> {
        let place = |id: &String| {
            self.places
                .get(id)
                .copied()
                .ok_or_else(|| Problem::new(format!("there is no state `{id}`")))
        };
        let mut resolved = match &request.subject {
            Subject::Resource(id) => self.begin(place(id)?, request),
            Subject::Review(id) => self.review(place(id)?, request),
            Subject::Call(id) => calls::carry_out(&self.session, &self.turns[place(id)?].chunk),
            Subject::Output(_) | Subject::Epilogue(_) => {
                Err(Problem::new("a Salt tree has no outputs"))
            }
        }?;
        resolved.warnings = self.session.warnings.take();
        Ok(resolved)
    }

    fn begin(&mut self, at: usize, request: &ResolveRequest) -> Result<Resolved> {
        let excuse = requisites::judge(&self.turns, &self.turns[at], request);
        self.turns[at].is_idle = !matches!(excuse, Ok(None));
        let turn = &self.turns[at];
        let scope = Scope::new(&self.session).in_environment(&turn.chunk.sls.environment);
        let excuse = match excuse? {
            None => guards::excuse(&scope, &turn.chunk)?,
            Some(excuse) => Some(excuse.into()),
        };
        let result = match &turn.spec {
            _ if excuse.is_some() => Marked::default(),
            Spec::Failure(problem) => return Err(problem.clone()),
            Spec::Late(added) => {
                let warned = self.session.warnings.take();
                let lowered = lower(&self.session, &turn.chunk, Moment::Turn);
                // The arguments have had their warnings before the run.
                self.session.warnings.replace(warned);
                let mut lowered = lowered?;
                lowered.spec.extend(added.clone());
                mark(&self.session, &turn.chunk, &lowered.kind, lowered.spec)
            }
            Spec::Settled if turn.accumulates() => {
                self.session.accumulators.charge(&turn.chunk)?;
                Marked::default()
            }
            Spec::Settled => Marked::default(),
        };
        Ok(Resolved { result, skip: excuse, ..Resolved::default() })
    }

    fn review(&mut self, at: usize, request: &ResolveRequest) -> Result<Resolved> {
        let turn = &mut self.turns[at];
        let (chunk, mut resolved) = (&turn.chunk, Resolved::default());
        let mut has_succeeded =
            request.dependencies.get(&turn.id).is_some_and(|it| it.action.is_success());
        if let Some(passes) = guards::check(&Scope::new(&self.session), chunk)? {
            resolved.forgiven = passes && !has_succeeded;
            resolved.problem = (!passes).then(|| Problem::new(CHECK_FAILURE));
            has_succeeded = passes;
        }
        if !request.applying {
            return Ok(resolved);
        }
        if &*chunk.module == "grains" || chunk.arguments.flag("reload_grains") {
            self.session.reload_grains()?;
        }
        if chunk.arguments.flag("reload_pillar") {
            self.session.forget_pillar();
        }
        turn.attempts += 1;
        resolved.again_after_ms = pause_before_retry(chunk, turn.attempts, has_succeeded);
        Ok(resolved)
    }
}

fn pause_before_retry(chunk: &Chunk, attempts: i64, has_succeeded: bool) -> Option<u64> {
    let retry = repacked(Some(chunk.arguments.given("retry").filter(|it| *it != false.into())?));
    let number = |key, default| retry.get(key).and_then(|it| it.as_int()).unwrap_or(default);
    if has_succeeded == (retry.get("until") != Some(false.into()))
        || attempts >= number("attempts", 2)
    {
        return None;
    }
    let seconds = |key, default| u64::try_from(number(key, default)).unwrap_or(0);
    let chance = machine::random(4).into_iter().fold(0, |all, byte| all << 8 | u64::from(byte));
    Some(
        seconds("interval", 30)
            .saturating_add(chance % (seconds("splay", 0) + 1))
            .saturating_mul(1000),
    )
}

/// Marks what comes straight from the pillar, holds a secret, or is under `no_log`.
fn mark(session: &Session, chunk: &Chunk, kind: &str, mut spec: Object) -> Marked {
    let is_hidden = chunk.arguments.flag("no_log");
    if kind.starts_with("cmd.") && is_hidden {
        // A failure would quote it.
        spec.insert("hide_output".into(), true.into());
    }
    let secrets = session.secrets.borrow();
    let is_from_pillar =
        chunk.arguments.contains("contents_pillar") || chunk.arguments.contains("dataset_pillar");
    let is_sensitive = |(key, value): &(&String, &Json)| {
        (is_from_pillar && *key == "contents")
            || (*key != "name" && is_hidden)
            || (!secrets.is_empty() && holds_any(value, &secrets))
    };
    let sensitive =
        spec.iter().filter(is_sensitive).map(|(key, _)| pointer::child("", key)).collect();
    Marked { value: spec.into(), sensitive, ..Marked::default() }
}

fn holds_any(value: &Json, secrets: &[String]) -> bool {
    match value {
        Json::Array(items) => items.iter().any(|it| holds_any(it, secrets)),
        Json::Object(members) => members.values().any(|it| holds_any(it, secrets)),
        Json::String(text) => secrets.iter().any(|it| text.contains(it)),
        other => secrets.contains(&other.to_string()),
    }
}
