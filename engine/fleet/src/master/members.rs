//! The accepted minions, kept in step with the folder of keys and with the broker.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use saltern_model::{Problem, Result, because};
use saltern_store::files;
use serde_json::{Value, json};

use super::registry::Revoked;
use super::{Master, Standing};
use crate::keys::Channel;
use crate::parcels::{self, Assembly};
use crate::wire::{DOWN, Down, subject};
use crate::{Public, apart};

const LOOK: Duration = Duration::from_secs(1);

pub struct Member {
    pub id: String,
    pub channel: Channel,
    /// Null until it has said hello.
    pub facts: Mutex<Arc<Value>>,
    pub last_heard: Mutex<Option<jiff::Timestamp>>,
    pub assembly: Mutex<Assembly>,
    /// The token of the last census, and who answered it first.
    pub census: Mutex<(String, Option<String>)>,
    /// For its asks.
    pub seats: Arc<tokio::sync::Semaphore>,
}

#[derive(Default)]
pub struct Members {
    pub by_id: BTreeMap<String, Arc<Member>>,
    by_key: HashMap<String, Arc<Member>>,
}

impl Members {
    /// Whose key a subject ends in.
    pub fn of_subject(&self, subject: &str) -> Option<Arc<Member>> {
        self.with_key(subject.rsplit('.').next()?)
    }

    pub fn with_key(&self, nkey: &str) -> Option<Arc<Member>> {
        self.by_key.get(nkey).cloned()
    }

    fn insert(&mut self, member: Arc<Member>) {
        self.by_key.insert(member.channel.peer.nkey.clone(), member.clone());
        self.by_id.insert(member.id.clone(), member);
    }
}

impl Master {
    pub(super) fn member(&self, id: &str) -> Option<Arc<Member>> {
        self.members.read().by_id.get(id).cloned()
    }

    fn member_for(&self, id: &str, key: &Public) -> Arc<Member> {
        const MOST_ASKS: usize = 16;
        self.member(id).filter(|it| it.channel.peer == *key).unwrap_or_else(|| {
            let saved = files::read_file(&self.facts.join(&key.nkey)).ok().flatten();
            let facts: Option<Value> = saved.and_then(|it| self.own.decrypt(&it).ok());
            Arc::new(Member {
                id: id.into(),
                channel: Channel::new(&self.secret, key),
                facts: Mutex::new(facts.unwrap_or_default().into()),
                last_heard: Mutex::default(),
                assembly: Mutex::default(),
                census: Mutex::default(),
                seats: tokio::sync::Semaphore::new(MOST_ASKS).into(),
            })
        })
    }

    /// Takes in one key that was accepted just now, without reading all the others.
    pub(super) fn admit(&self, id: &str, key: &Public) {
        let member = self.member_for(id, key);
        self.members.write().insert(member);
    }

    fn read_keys(&self) -> Result<Revoked> {
        let _alone = self.judging.lock();
        let mut members = Members::default();
        let mut ids = self.registry.ids(Standing::Accepted)?;
        // Of two with one key, the one that had it first keeps it.
        ids.sort_by_cached_key(|id| self.member(id).is_none());
        for id in ids {
            match self.registry.key(Standing::Accepted, &id) {
                Ok(Some(key)) => match members.with_key(&key.nkey) {
                    Some(first) => self.report_clash(&first.id, &format!("`{id}` has its key too")),
                    None => members.insert(self.member_for(&id, &key)),
                },
                Ok(None) => {}
                Err(problem) => {
                    _ = self.troubles.set(&id, format!("`{id}` is left out: {problem}"))
                }
            }
        }
        let former = std::mem::replace(&mut *self.members.write(), members);
        for id in former.by_id.keys().filter(|it| self.member(it).is_none()) {
            tracing::info!("the key of `{id}` is no longer accepted");
            self.troubles.clear(id);
        }
        let members = self.members.read();
        files::keep_only(&self.facts, |it| it.starts_with('.') || members.by_key.contains_key(it));
        self.registry.revoked(|it| members.by_key.contains_key(it))
    }

    pub(super) fn report_clash(&self, id: &str, what: &str) {
        let text = format!("the minion `{id}` has a clone: {what}");
        if self.troubles.set(id, text.clone()) {
            self.publish("saltern/fleet/clash", json!({ "id": id, "text": text }));
        }
    }

    /// Reads the keys again. When it returns, the broker has cut off those that are gone.
    pub async fn sync_keys(self: &Arc<Self>) -> Result<()> {
        let told = &mut *self.told_revoked.lock().await;
        let master = self.clone();
        let revoked = apart(move || master.read_keys()).await?;
        if told.as_ref() != Some(&revoked) {
            *told = None;
            tell_broker(&self.system, self.accounts.fleet_jwt(&revoked)?).await?;
            *told = Some(revoked);
        }
        self.keys_changed.notify_waiters();
        Ok(())
    }

    /// The folder may be on a network's file system, which no watch would cover.
    pub(super) async fn follow_keys(self: Arc<Self>) {
        let mut seen = None;
        loop {
            if tokio::time::timeout(LOOK, self.has_reconnected.notified()).await.is_ok() {
                // The broker may have lost its disk.
                (*self.told_revoked.lock().await, seen) = (None, None);
            }
            let changed = self.registry.changed();
            if seen == Some(changed) {
                continue;
            }
            match self.sync_keys().await {
                Ok(()) => {
                    self.troubles.clear("*keys");
                    // A change within the same tick of the clock would not show.
                    let is_settled =
                        changed.is_none_or(|it| it.elapsed().is_ok_and(|it| it > LOOK));
                    seen = is_settled.then_some(changed);
                }
                Err(problem) => _ = self.troubles.set("*keys", problem.to_string()),
            }
        }
    }

    pub(super) fn note_facts(&self, member: &Member, facts: Value) {
        if **member.facts.lock() == facts {
            return;
        }
        // One that is lost is asked for again.
        let file = self.facts.join(&member.channel.peer.nkey);
        let _ = self.own.encrypt(&facts).map(|it| std::fs::write(file, it));
        *member.facts.lock() = facts.into();
        self.facts_came.notify_waiters();
    }

    /// What cannot be sent now is not kept for later: by then it may be unwanted.
    pub(super) async fn send_down(&self, member: &Member, message: &Down) -> Result<()> {
        if !self.is_connected() {
            return Err(Problem::new("the master has no connection to its broker"));
        }
        for frame in parcels::frames(&member.channel.seal(message)?)? {
            self.client.publish(subject(DOWN, &member.channel.peer.nkey), frame.into()).await?;
        }
        Ok(())
    }
}

pub async fn tell_broker(system: &async_nats::Client, account: String) -> Result<()> {
    let failed = |why| because("the broker did not take the list of keys", why);
    let answer = system.request("$SYS.REQ.CLAIMS.UPDATE", account.into()).await;
    let answer: Value = serde_json::from_slice(&answer.map_err(|it| failed(it.into()))?.payload)?;
    match answer["error"]["description"].as_str() {
        Some(why) => Err(failed(Problem::new(why))),
        None => Ok(()),
    }
}
