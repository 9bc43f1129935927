//! The minion. It only dials out.
//!
//! | module | job |
//! |---|---|
//! | `enrolment` | pins the master's key, and gets a pass to the broker |
//! | `link` | one connection to the broker |
//! | `jobs`, `journal` | does each job once, and keeps its result until the master has stored it |
//! | `outbox` | sends results and events when it can |
//! | `larder` | the files and the data from the master, and the last good ones |

mod enrolment;
mod jobs;
mod journal;
mod larder;
pub(crate) mod link;
mod outbox;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use saltern_fleet_protocol::{Order, Settings};
use saltern_model::{Problem, Result, to_path};
use serde_json::Value;

use self::enrolment::Enrolment;
use self::journal::Journal;
use self::larder::Larder;
pub use self::larder::Stock;
use self::link::Link;
use self::outbox::Outbox;
use crate::keys::token;
use crate::wire::{Outcome, check_id};
use crate::{Troubles, apart, back_off, in_words};

const FIRST_RETRY: Duration = Duration::from_millis(200);
const LONGEST_RETRY: Duration = Duration::from_secs(4);

/// What does a minion's work. Each call may block.
pub trait Hands: Send + Sync {
    /// What the master is to know of this machine.
    fn facts(&self) -> Result<Value>;
    /// A job's value and its code.
    fn work(&self, order: Order) -> (Value, u8);
    /// Called after each new connection.
    fn connected(&self) {}
}

/// A minion, connected or not.
pub struct Minion {
    id: String,
    /// It differs from process to process.
    instance: String,
    hands: Arc<dyn Hands>,
    enrolment: Enrolment,
    pub(crate) link: RwLock<Option<Arc<Link>>>,
    facts: Mutex<Option<Value>>,
    journal: Journal,
    outbox: Outbox,
    larder: Larder,
    troubles: Troubles,
}

impl Minion {
    /// Makes its key if it has none. It connects to nothing yet.
    pub fn new(settings: &Settings, hands: Arc<dyn Hands>) -> Result<Arc<Self>> {
        check_id(&settings.id)?;
        let (enrolment, cache) = (Enrolment::new(settings)?, to_path(&settings.cache));
        Ok(Arc::new(Self {
            id: settings.id.clone(),
            instance: token()?,
            hands,
            link: RwLock::default(),
            facts: Mutex::default(),
            journal: Journal::at(cache.join("jobs"), &enrolment.secret),
            outbox: Outbox::default(),
            larder: Larder::at(cache, &enrolment.secret)?,
            enrolment,
            troubles: Troubles::default(),
        }))
    }

    /// Of its own key.
    pub fn fingerprint(&self) -> String {
        self.enrolment.secret.public().fingerprint()
    }

    /// Takes up the journal, and from then on keeps a connection and does the jobs that come.
    pub fn start(self: &Arc<Self>, runtime: &tokio::runtime::Handle) -> Result<()> {
        self.journal.open()?;
        runtime.spawn(self.clone().keep_connected());
        Ok(())
    }

    /// Connects once, only to ask for things.
    pub async fn visit(self: &Arc<Self>) -> Result<()> {
        let (link, mut messages) = self.enrolment.connect(&|waiting| Err(waiting)).await?;
        *self.link.write() = Some(link.clone());
        tokio::spawn(async move { while link.next(&mut messages).await.is_some() {} });
        Ok(())
    }

    async fn keep_connected(self: Arc<Self>) {
        let mut failures = 0;
        loop {
            let start = Instant::now();
            let wait = |why: Problem| {
                self.troubles.set("link", in_words(&why));
                Ok(())
            };
            let problem = match self.enrolment.connect(&wait).await {
                Ok((link, messages)) => self.serve(link, messages).await,
                Err(problem) => problem,
            };
            self.troubles.set("link", in_words(&problem));
            failures = if start.elapsed() > LONGEST_RETRY { 0 } else { failures + 1 };
            tokio::time::sleep(back_off(FIRST_RETRY, failures, LONGEST_RETRY)).await;
        }
    }

    /// Until the connection ends.
    async fn serve(self: &Arc<Self>, link: Arc<Link>, mut messages: link::Messages) -> Problem {
        self.troubles.clear("link");
        tracing::info!("connected to the master's broker at {}", link.place);
        *self.link.write() = Some(link.clone());
        self.outbox.greet(&self.journal);
        let hands = self.hands.clone();
        tokio::task::spawn_blocking(move || hands.connected());
        let listen = async {
            while let Some(message) = link.next(&mut messages).await {
                self.obey(&link, message).await;
            }
        };
        tokio::select! {
            () = listen => {}
            () = self.send_all(&link) => {}
        }
        *self.link.write() = None;
        link.close();
        Problem::new("the connection to the master's broker has ended")
    }

    /// Returns once the master has stored every result, or cannot be reached, or `patience` is over.
    pub async fn flush(&self, patience: Duration) {
        let start = Instant::now();
        while self.journal.has_open() && self.link.read().is_some() && start.elapsed() < patience {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }

    /// What is not working, each in a sentence.
    pub fn troubles(&self) -> Vec<String> {
        self.troubles.all()
    }

    /// Reads its facts again, and tells the master if they have changed. It blocks.
    pub fn refresh_facts(&self) -> Result<Value> {
        let known = &mut *self.facts.lock();
        let facts = self.hands.facts()?;
        if known.replace(facts.clone()).is_some_and(|it| it != facts) {
            self.outbox.owe_hello();
        }
        Ok(facts)
    }

    async fn facts(self: &Arc<Self>) -> Result<Value> {
        let minion = self.clone();
        apart(move || {
            let known = minion.facts.lock().clone();
            known.map_or_else(|| minion.refresh_facts(), Ok)
        })
        .await
    }

    /// Has the master told of an event, as soon as it can be.
    pub fn send_event(&self, tag: String, data: Value) {
        let dropped = self.outbox.add_event(tag, data);
        if dropped.is_power_of_two() {
            self.troubles.set(
                "events",
                format!("{dropped} or more events were dropped while the master was away"),
            );
        }
    }

    /// The same for the result of a job that the master did not send. It outlasts a restart.
    pub fn send_result(
        &self,
        jid: &str,
        function: &str,
        (value, code): (Value, u8),
        details: serde_json::Map<String, Value>,
    ) {
        let outcome = Outcome { jid: jid.into(), function: function.into(), value, code, details };
        self.finish(outcome, true);
    }
}
