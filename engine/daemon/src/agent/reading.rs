//! Reads the agenda, again whenever its files change, and starts what is on it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use saltern_model::cue::Cue;
use saltern_model::protocol::agenda::{Agenda, Post, Task};
use saltern_model::{Problem, Result, to_path};
use serde_json::json;

use super::lookout::Lookout;
use super::{Agent, Machine, in_words};
use crate::wakes::Subscription;

/// An editor saves in several steps.
const SETTLING: Duration = Duration::from_millis(50);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);
/// How long the schedule and the greeting wait for the beacons to be watching.
const BEACONS_PATIENCE: Duration = Duration::from_secs(20);

/// Says that the agenda may have changed.
#[derive(Default)]
pub struct Bell(Mutex<bool>, Condvar);

impl Bell {
    pub fn ring(&self) {
        *self.0.lock() = true;
        self.1.notify_one();
    }

    fn wait(&self, patience: Option<Duration>) {
        let has_rung = &mut self.0.lock();
        match patience {
            Some(patience) => _ = self.1.wait_while_for(has_rung, |it| !*it, patience),
            None => self.1.wait_while(has_rung, |it| !*it),
        }
    }
}

/// What is in force.
#[derive(Default)]
struct Reading {
    machine: Option<Arc<dyn Machine>>,
    agenda: Agenda,
    lookouts: BTreeMap<String, (Post, Lookout)>,
    files: Vec<Subscription>,
    has_greeted: bool,
}

pub fn keep_reading(agent: &Arc<Agent>) {
    let (mut reading, mut retry) = (Reading::default(), None);
    loop {
        agent.bell.wait(retry);
        std::thread::sleep(SETTLING);
        *agent.bell.0.lock() = false;
        if agent.is_stopping() {
            return;
        }
        let problem = reading.refresh(agent).err();
        retry =
            problem.is_some().then(|| retry.map_or(FIRST_RETRY, |it| LONGEST_RETRY.min(it * 2)));
        let text = |it| format!("the minion's last good config stays in force: {}", in_words(&it));
        agent.set_trouble("agenda", problem.map(text));
        let _ = agent.has_read.set(());
    }
}

impl Reading {
    fn refresh(&mut self, agent: &Arc<Agent>) -> Result<()> {
        let machine = agent.machine.read().clone();
        let agenda = match &machine {
            Some(machine) => {
                let reply = machine.ask(Task::Agenda, &agent.stop)?;
                *reply.agenda.ok_or_else(|| Problem::new(reply.errors.trim_end()))?
            }
            None => Agenda::default(),
        };
        if agenda.files != self.agenda.files {
            let watch = |file: &String| {
                let bell = agent.bell.clone();
                agent.wakes.subscribe(&Cue::tree(to_path(file)), move |_| bell.ring())
            };
            self.files = agenda.files.iter().filter(|it| it.starts_with('/')).map(watch).collect();
            // One may have changed before it was watched.
            agent.bell.ring();
        }
        let is_same =
            self.machine.as_ref().zip(machine.as_ref()).is_some_and(|it| Arc::ptr_eq(it.0, it.1));
        if is_same && agenda == self.agenda {
            return Ok(());
        }
        agent.reacts_to.write().clone_from(&agenda.reacts_to);
        let mut problems = Vec::from_iter(agenda.problems.iter().map(in_words));
        // They go only once the new ones are watching, so that nothing is missed.
        let mut former = std::mem::take(&mut self.lookouts);
        for (post, machine) in agenda.beacons.iter().zip(machine.iter().cycle()) {
            let is_kept = is_same && former.get(&post.name).is_some_and(|it| it.0 == *post);
            let start = || {
                let beacon = machine.beacon(post)?;
                Ok((post.clone(), Lookout::start(agent, post.clone(), beacon)?))
            };
            match is_kept.then(|| former.remove(&post.name)).flatten().map_or_else(start, Ok) {
                Ok(entry) => drop(self.lookouts.insert(post.name.clone(), entry)),
                Err(problem) => {
                    problems.push(format!("the beacon `{}`: {}", post.name, in_words(&problem)))
                }
            }
        }
        let deadline = Instant::now() + BEACONS_PATIENCE;
        self.lookouts.values().for_each(|it| it.1.await_first_step(deadline));
        drop(former);
        let text = format!("left out of the minion's config: {}", problems.join("; "));
        agent.set_trouble("entries", Some(text).filter(|_| !problems.is_empty()));
        let names = Vec::from_iter(agenda.schedule.iter().map(|it| &it.name));
        let beacons = Vec::from_iter(self.lookouts.keys());
        let data = json!({ "beacons": beacons, "schedule": names, "problems": problems });
        tracing::info!(
            "Salt's config is read: beacons {}, schedule {}",
            data["beacons"],
            data["schedule"]
        );
        agent.bus.publish("saltern/minion/configured", data);
        if let Some(greeting) = agenda.greeting.clone().filter(|_| !self.has_greeted) {
            self.has_greeted = true;
            agent.publish(greeting, 0);
        }
        agent.schedule.adopt(&agenda.schedule, machine.as_ref().map(|it| it.zone()));
        (self.machine, self.agenda) = (machine, agenda);
        Ok(())
    }
}
