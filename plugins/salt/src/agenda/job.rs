//! A call that the daemon holds until its turn, and the event that tells how it went.

use saltern_fleet_protocol::{Order, Yield};
use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::protocol::beacon::Event;
use saltern_sdk::protocol::invocation::Reply;
use saltern_sdk::protocol::{Object, agenda};
use saltern_sdk::{Result, Value as Json, json, machine, serde_json};
use serde::{Deserialize, Serialize};

use crate::data::to_object;
use crate::request::RUNS;

/// Its arguments are values already, and are never parsed again.
#[derive(Default, Serialize, Deserialize)]
pub struct Job {
    pub function: String,
    pub positional: Vec<Json>,
    pub named: Object,
    /// The entry of the schedule that starts it.
    pub schedule: Option<String>,
    pub metadata: Option<Json>,
    /// No event tells of its end.
    pub is_quiet: bool,
}

impl Job {
    pub fn new(function: &str, arguments: &Args) -> Result<Self> {
        Ok(Self {
            function: function.into(),
            positional: arguments.positional.iter().map(Value::to_json).collect::<Result<_>>()?,
            named: to_object(&Dict::from_iter(arguments.named.iter().cloned()))?,
            ..Self::default()
        })
    }

    pub fn for_the_daemon(&self) -> Result<agenda::Job> {
        Ok(agenda::Job::Work {
            label: self.function.clone(),
            is_run: RUNS.contains(&&*self.function),
            work: serde_json::to_value(self)?,
        })
    }

    pub fn arguments(&self) -> Args {
        Args {
            positional: self.positional.iter().map(Value::from).collect(),
            named: self.named.iter().map(|(name, it)| (name.as_str().into(), it.into())).collect(),
        }
    }

    /// For a master to send.
    pub fn for_minions(mut self) -> Result<Order> {
        self.is_quiet = true;
        let mut named = self.named.clone();
        named.insert("__kwarg__".into(), true.into());
        let named = (!self.named.is_empty()).then_some(named.into());
        let (module, name) = self.function.split_once('.').unwrap_or_default();
        let is_run = RUNS.contains(&&*self.function);
        let reads_grains = module == "grains" && ["get", "item", "items", "ls"].contains(&name);
        Ok(Order {
            arguments: self.positional.iter().cloned().chain(named).collect(),
            is_run,
            is_light: reads_grains || module == "test",
            changes_facts: module == "grains" && !reads_grains || name == "refresh_grains",
            work: serde_json::to_value(&self)?,
            function: self.function,
        })
    }

    /// Adds the job's value and its event to what `saltern call --out=json` would print. The
    /// arguments are left out, as the pillar may have given them.
    pub fn conclude(&self, id: &str, reply: &mut Reply) {
        let printed = serde_json::from_str::<Json>(&reply.output).ok();
        let returned = printed.map_or(reply.errors.trim_end().into(), |mut it| it["local"].take());
        if self.is_quiet {
            reply.answer = json!(Yield::Gives(returned));
            reply.output.clear();
            return;
        }
        let jid = fresh_id();
        let mut data = json!({
            "id": id,
            "jid": jid,
            "fun": self.function,
            "return": returned,
            "retcode": reply.code,
            "success": reply.code == 0,
        });
        self.schedule.iter().for_each(|name| data["schedule"] = json!(name));
        self.metadata.iter().for_each(|it| data["metadata"] = it.clone());
        reply.events.push(Event::new(format!("salt/job/{jid}/ret/{id}"), data));
    }
}

/// The time in UTC, as twenty digits. The clock has no microseconds, so those are random.
fn fresh_id() -> String {
    let now = machine::now();
    let (mut days, seconds) = (now.as_secs() / 86_400, now.as_secs() % 86_400);
    let (mut year, mut month) = (1970, 1);
    loop {
        let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let length = match month {
            2 => 28 + u64::from(is_leap),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        let Some(left) = days.checked_sub(length) else { break };
        (days, year, month) = (left, year + month / 12, month % 12 + 1);
    }
    let random = machine::random(2).into_iter().fold(0, |all, it| all * 256 + u32::from(it));
    let time = format!("{:02}{:02}{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    format!("{year}{month:02}{:02}{time}{:03}{:03}", days + 1, now.subsec_millis(), random % 1000)
}
