//! What a minion does unasked: its beacons, its reactors and its schedule. The daemon does the
//! waiting, and asks here what is set up, what an event starts, and to have each job done.

pub mod beacons;
mod calendar;
mod job;
mod reactor;
pub mod schedule;

use saltern_fleet_protocol::Yield;
use saltern_jinja::{Dict, Value};
use saltern_sdk::protocol::agenda::Agenda;
use saltern_sdk::protocol::beacon::Event;
use saltern_sdk::protocol::invocation::Reply;
use saltern_sdk::{Problem, Result, json};

pub use self::job::Job;
pub use self::reactor::react;
use crate::config;
use crate::data::{Settings, mapping, texts};
use crate::render::first_problem;
use crate::session::Session;

/// The beacons or the schedule: entries by name, in the config and in the pillar.
#[derive(Clone, Copy)]
pub struct Section {
    pub key: &'static str,
    /// In `minion.d`, where states and functions keep theirs.
    file: &'static str,
}

pub const BEACONS: Section = Section { key: "beacons", file: "beacons.conf" };
pub const SCHEDULE: Section = Section { key: "schedule", file: "_schedule.conf" };

impl Section {
    pub fn file(self, session: &Session) -> String {
        format!("{}/minion.d/{}", session.config.text("config_dir").unwrap_or_default(), self.file)
    }

    /// An entry of the config hides the pillar's with the same name.
    pub fn entries(self, session: &Session) -> Result<Dict> {
        let all = Dict::new();
        for holder in [&session.pillar().map_err(first_problem)?, &session.config] {
            if let Some(own) = holder.given(self.key).filter(Value::is_true) {
                all.update(&mapping(&own, &format!("`{}`", self.key))?);
            }
        }
        Ok(all)
    }

    /// The arguments of `minion.entry` that set one entry, or remove it.
    pub fn change(self, session: &Session, name: &str, value: Option<Value>) -> Result<Dict> {
        let file = self.file(session);
        if value.is_none() && self.entries(session)?.contains(name) {
            let saved = config::read_mapping(&file)?.get(self.key);
            if !saved.is_some_and(|it| it.as_dict().is_some_and(|it| it.contains(name))) {
                return Err(Problem::new(format!("`{name}` is not in `{file}`"))
                    .hint("remove it from the pillar, or from the file that has it"));
            }
        }
        let fields = Dict::from_iter([("file", &*file), ("section", self.key), ("name", name)]);
        value.into_iter().for_each(|value| fields.insert("value", value));
        Ok(fields)
    }

    /// What `read` makes of each entry. One that is wrong is left out, and stops no other.
    fn each<T>(
        self,
        session: &Session,
        problems: &mut Vec<Problem>,
        read: impl Fn(&str, &Value) -> Result<Option<T>>,
    ) -> Result<Vec<T>> {
        let entries = self.entries(session)?;
        if entries.remove("enabled").is_some_and(|it| !it.is_true()) {
            return Ok(Vec::new());
        }
        let mut all = Vec::new();
        for (name, value) in entries.entries() {
            match read(&name.to_string(), &value) {
                Ok(found) => all.extend(found),
                Err(problem) => problems.push(Problem {
                    message: format!("`{name}` in `{}`: {}", self.key, problem.message),
                    ..problem
                }),
            }
        }
        Ok(all)
    }
}

/// All that is set up.
pub fn read(session: &Session) -> Result<Reply> {
    let (id, mut problems) = (session.id(), Vec::new());
    let folder = session.config.text("config_dir").unwrap_or_default();
    let reacts_to = reactor::rules(session)?.iter().map(|it| it.widened()).collect();
    let answer = json!(Yield::Keeps(config::snapshot(&session.config)?.into()));
    if config::is_master(&session.config) {
        let files = ["master", "master.d"].map(|name| format!("{folder}/{name}")).into();
        let agenda = Agenda { reacts_to, files, ..Agenda::default() };
        return Ok(Reply { agenda: Some(Box::new(agenda)), answer, ..Reply::default() });
    }
    // What the config sets up does not wait for a master that has never been reached.
    if session.supply.as_ref().is_some_and(|it| it.is_empty()) {
        session.do_without_pillar();
    }
    let beacons =
        BEACONS.each(session, &mut problems, |name, it| beacons::post(session, name, it))?;
    let schedule = SCHEDULE.each(session, &mut problems, |name, it| {
        // Salt keeps its own chores, such as `__mine_interval`, in the same file.
        if name.starts_with("__") { Ok(None) } else { schedule::appointment(name, it) }
    })?;
    let own = ["minion", "minion.d", "master", "master.d", "grains"];
    let mut files = Vec::from(own.map(|name| format!("{folder}/{name}")));
    let roots = mapping(&session.config.get("pillar_roots").unwrap_or_default(), "`pillar_roots`")?;
    match &session.supply {
        Some(supply) => files.extend(supply.record()),
        None => files.extend(roots.values().into_iter().flat_map(|it| texts(Some(it)))),
    }
    let greeting = Some(Event::new(format!("salt/minion/{id}/start"), json!({ "id": id })));
    let agenda = Agenda { beacons, reacts_to, schedule, greeting, files, problems };
    Ok(Reply { agenda: Some(Box::new(agenda)), answer, ..Reply::default() })
}

/// A number of seconds, in milliseconds.
pub fn milliseconds(name: &str, value: &Value) -> Result<u64> {
    let seconds = value.as_float().or_else(|| value.as_str()?.parse().ok());
    let wrong = || Problem::new(format!("`{name}` must be a number, and not below 0"));
    Ok((seconds.filter(|it| *it >= 0.0).ok_or_else(wrong)? * 1000.0) as u64)
}
