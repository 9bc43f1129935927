//! Sends a job, and follows it until each minion has answered or fallen silent.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use saltern_fleet_protocol::{self as protocol, Order, Return, Target};
use saltern_model::{Problem, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::Master;
use super::ledger::{Entry, Sent};
use crate::wire::{Down, Job, LOG};
use crate::{apart, fresh_jid, parcels};

/// How long a target waits for the facts of a minion that was accepted just now.
const FACTS_PATIENCE: Duration = Duration::from_secs(2);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(86_400);
const LONGEST_ROUND: Duration = Duration::from_secs(5);
const SHORTEST_ROUND: Duration = Duration::from_millis(200);

/// A job, and who is to do it.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Dispatch {
    /// What to do.
    pub order: Order,
    /// Who.
    pub target: Target,
    /// In place of all that the target means.
    pub minions: Option<Vec<String>>,
    /// How long a minion may give no sign of it.
    pub timeout: Duration,
    /// For the record.
    pub user: String,
}

/// How a job is going.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    /// With its id and its minions. If there are none, nothing was sent.
    Began(String, Vec<String>),
    /// One has finished.
    Returned(Return),
    /// One has given no sign for too long.
    Silent(String),
}

pub(super) enum News {
    Sign(String),
    Returned(Return),
}

struct Awaited {
    deadline: Instant,
    has_it: bool,
}

impl Master {
    /// The accepted minions that a target means.
    pub async fn select(self: &Arc<Self>, target: Target) -> Result<Vec<String>> {
        let members = Vec::from_iter(self.members.read().by_id.values().cloned());
        let end = Instant::now() + FACTS_PATIENCE;
        for member in members.iter().filter(|_| target.reads_facts()) {
            loop {
                let mut came = pin!(self.facts_came.notified());
                came.as_mut().enable();
                if !member.facts.lock().is_null() || timeout_at(end, came).await.is_err() {
                    break;
                }
            }
        }
        let master = self.clone();
        apart(move || {
            let known = |it: &Arc<super::Member>| protocol::Member {
                id: it.id.clone(),
                facts: if target.reads_facts() { (**it.facts.lock()).clone() } else { json!(null) },
            };
            let members = members.iter().map(known).collect();
            master.steward.select(target, members)
        })
        .await
    }

    /// The job goes on whether or not anybody listens.
    pub async fn send(
        self: &Arc<Self>,
        dispatch: Dispatch,
    ) -> Result<mpsc::UnboundedReceiver<Progress>> {
        let Dispatch { order, target, minions, timeout, user } = dispatch;
        let minions = match minions {
            Some(minions) => minions,
            None => self.select(target.clone()).await?,
        };
        if serde_json::to_vec(&order)?.len() > parcels::LARGEST / 2 {
            return Err(Problem::new("the job's arguments are larger than 32 MiB"));
        }
        let (jid, (progress, listener)) = (fresh_jid(), mpsc::unbounded_channel());
        let _ = progress.send(Progress::Began(jid.clone(), minions.clone()));
        if minions.is_empty() {
            return Ok(listener);
        }
        let (function, is_run) = (order.function.clone(), order.is_run);
        let arguments = order.arguments.clone();
        let sent = Sent { jid: jid.clone(), function, arguments, is_run, target, minions, user };
        self.ledger.add(&jid, &Entry::Sent(sent.clone()))?;
        // Its arguments may hold secrets.
        let Sent { function, target, minions, user, .. } = &sent;
        let data = json!({
            "jid": jid, "fun": function, "tgt": target.expression, "tgt_type": target.matcher,
            "minions": minions, "user": user,
        });
        self.publish(&format!("salt/job/{jid}/new"), data);
        let (tell, news) = mpsc::unbounded_channel();
        self.flights.lock().insert(jid.clone(), tell);
        let master = self.clone();
        tokio::spawn(async move {
            let following =
                master.follow(&sent, order, timeout.min(LONGEST_TIMEOUT), news, progress);
            let (_, logged) = tokio::join!(following, master.log(&sent));
            logged.unwrap_or_else(|it| tracing::debug!("other masters will not list {jid}: {it}"));
            master.flights.lock().remove(&jid);
        });
        Ok(listener)
    }

    async fn log(&self, sent: &Sent) -> Result<()> {
        for frame in parcels::frames(&self.own.encrypt(&(&self.instance, sent))?)? {
            self.stream.publish(LOG, frame.into()).await?.await?;
        }
        Ok(())
    }

    async fn follow(
        &self,
        Sent { jid, minions, .. }: &Sent,
        order: Order,
        timeout: Duration,
        mut news: mpsc::UnboundedReceiver<News>,
        progress: mpsc::UnboundedSender<Progress>,
    ) {
        let (start, issued) = (Instant::now(), jiff::Timestamp::now().as_second());
        let expires = issued + i64::try_from(timeout.as_secs()).unwrap_or_default() + 1;
        let fresh =
            |id: &String| (id.clone(), Awaited { deadline: start + timeout, has_it: false });
        let mut awaited = BTreeMap::from_iter(minions.iter().map(fresh));
        let round = (timeout / 3).clamp(SHORTEST_ROUND, LONGEST_ROUND);
        loop {
            for (id, Awaited { has_it, .. }) in &awaited {
                let Some(member) = self.member(id) else { continue };
                let (jid, minion) = (jid.clone(), id.clone());
                let message = match has_it {
                    true => Down::Probe(jid),
                    false => {
                        Down::Job(Job { jid, minion, issued, expires, order: order.clone() }.into())
                    }
                };
                // The next round tries again.
                let _ = self.send_down(&member, &message).await;
                tokio::task::consume_budget().await;
            }
            let soonest = awaited.values().map(|it| it.deadline).min().unwrap_or(start);
            let now = Instant::now();
            let mut pause = pin!(sleep_until(soonest.clamp(now + SHORTEST_ROUND, now + round)));
            while !awaited.is_empty() {
                match tokio::select! { biased; it = news.recv() => it, () = &mut pause => None } {
                    Some(News::Returned(found)) if awaited.remove(&found.id).is_some() => {
                        let _ = progress.send(Progress::Returned(found));
                    }
                    Some(News::Sign(id)) if let Some(entry) = awaited.get_mut(&id) => {
                        *entry = Awaited {
                            deadline: Instant::now() + timeout.max(2 * round),
                            has_it: true,
                        };
                    }
                    Some(_) => {}
                    None => break,
                }
            }
            let now = Instant::now();
            let is_over = |_: &String, it: &mut Awaited| {
                it.deadline <= now || it.has_it && progress.is_closed()
            };
            for (id, _) in awaited.extract_if(.., is_over) {
                let _ = progress.send(Progress::Silent(id));
            }
            if awaited.is_empty() {
                return;
            }
        }
    }

    pub(super) fn pass_on(&self, jid: &str, news: News) {
        if let Some(flight) = self.flights.lock().get(jid) {
            let _ = flight.send(news);
        }
    }
}
