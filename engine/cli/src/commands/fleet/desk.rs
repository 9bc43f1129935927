//! What the command line asks of a master, over its owner-only socket.

use saltern_daemon::{Desk, client};
use saltern_fleet::master::{Dispatch, Record};
use saltern_fleet_protocol::{Settings, Target};
use saltern_model::{Problem, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::counsel::home_of;
use super::master::Seat;

const JOBS_ON_THE_PAGE: usize = 20;

/// Each says what its answers are.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// A `Progress` for each step.
    Send(Dispatch),
    /// A list of ids.
    Select(Target),
    /// The keys have changed, as these events tell. Null once that is in force.
    KeysChanged(Vec<Value>),
    /// A list of the latest so many `Record`s, without their results.
    Jobs(usize),
    /// A `Record`.
    Job(String),
    /// Null once it is done.
    UpdateFiles,
}

impl Request {
    /// `None` if no master is running.
    pub fn try_to_send<T: DeserializeOwned>(
        &self,
        settings: &Settings,
    ) -> Result<Option<impl Iterator<Item = Result<T>> + use<T>>> {
        client::converse(&home_of(settings), self)
    }

    pub fn send<T: DeserializeOwned>(
        &self,
        settings: &Settings,
    ) -> Result<impl Iterator<Item = Result<T>> + use<T>> {
        self.try_to_send(settings)?.ok_or_else(|| not_running(settings))
    }

    /// For one that has a single answer.
    pub fn ask<T: DeserializeOwned>(&self, settings: &Settings) -> Result<T> {
        self.send(settings)?.next().unwrap_or_else(|| Err(has_stopped()))
    }
}

pub fn not_running(settings: &Settings) -> Problem {
    Problem::new(format!("no master is running on `{}`", settings.cache))
        .hint("start one with `saltern master`, or name its config with `-c DIR`")
}

pub fn has_stopped() -> Problem {
    Problem::new("the master has stopped")
}

impl Desk for Seat {
    fn serve(&self, request: Value, say: &dyn Fn(Value) -> bool) -> Result<()> {
        let Self { master, runtime, household, .. } = self;
        let answer = match serde_json::from_value(request)? {
            Request::Send(dispatch) => {
                let mut progress = runtime.block_on(master.send(dispatch))?;
                while progress.blocking_recv().is_some_and(|it| say(json!(it))) {}
                return Ok(());
            }
            Request::Select(target) => json!(runtime.block_on(master.select(target))?),
            Request::KeysChanged(events) => {
                runtime.block_on(master.sync_keys())?;
                events.into_iter().for_each(|data| master.publish("salt/key", data));
                Value::Null
            }
            Request::Jobs(most) => json!(master.jobs(most, false)?),
            Request::Job(jid) => json!(master.job(&jid)?),
            Request::UpdateFiles => household.update_files().map(|()| Value::Null)?,
        };
        say(answer);
        Ok(())
    }

    /// Arguments and results may hold secrets, so the page has only counts.
    fn overview(&self) -> Result<Value> {
        let job = |Record { sent, returns }: Record| {
            json!({
                "jid": sent.jid, "function": sent.function, "target": sent.target.expression, "user": sent.user,
                "minions": sent.minions.len(), "returned": returns.len(),
                "failed": returns.iter().filter(|it| it.code != 0).count(),
            })
        };
        let jobs = Value::from_iter(self.master.jobs(JOBS_ON_THE_PAGE, true)?.into_iter().map(job));
        Ok(json!({ "minions": self.master.minions()?, "jobs": jobs }))
    }

    fn troubles(&self) -> Vec<String> {
        self.master.troubles().into_iter().chain(self.household.trouble()).collect()
    }
}
