//! The master.
//!
//! | module | job |
//! |---|---|
//! | `registry`, `members` | the keys on the disk, and the accepted ones in force |
//! | `porter` | judges each key that is presented |
//! | `authority`, `broker`, `connection` | certificates and accounts, its own server, and the way there |
//! | `flights` | sends a job and follows it |
//! | `intake`, `ledger` | results and events, and the jobs on the disk |
//! | `pantry` | answers what minions ask for |

mod authority;
mod broker;
mod connection;
mod flights;
mod intake;
mod ledger;
mod members;
mod pantry;
mod porter;
mod registry;

use std::collections::{HashMap, HashSet};
use std::net::{IpAddr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, jetstream};
use parking_lot::{Mutex, RwLock};
use saltern_fleet_protocol::{self as protocol, Allotment, Settings, Target};
use saltern_model::{Context, Problem, Result, to_path};
use saltern_store::files;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::{Notify, mpsc};

use self::authority::{Accounts, Certificates};
use self::broker::Broker;
pub use self::broker::write_config;
pub use self::connection::Cluster;
use self::connection::{Connector, patiently};
pub use self::flights::{Dispatch, Progress};
use self::ledger::Ledger;
pub use self::ledger::{Record, Sent};
use self::members::{Member, Members};
use self::pantry::Pantry;
pub use self::pantry::{Origin, Ware};
use self::registry::Revoked;
pub use self::registry::{Registry, Standing};
use crate::door::Way;
use crate::keys::{Channel, token};
use crate::wire::{ASK, Down, SIGN};
use crate::{Secret, Troubles, apart};

const SWEEP: Duration = Duration::from_secs(600);

/// What knows the meaning of targets, data and files. Each call may block, but for `publish`.
pub trait Steward: Send + Sync {
    /// The ids of those that a target means.
    fn select(&self, target: Target, among: Vec<protocol::Member>) -> Result<Vec<String>>;
    /// What one minion gets.
    fn allot(&self, member: protocol::Member, needs: Value) -> Result<Allotment>;
    /// What all get who need these environments, as it is now.
    fn wares(&self, environments: &[String]) -> Result<Vec<Ware>>;
    /// The plugins among those that the operator has granted what they ask.
    fn grants(&self) -> Vec<String>;
    /// Tells of something that has happened.
    fn publish(&self, tag: &str, data: Value);
}

/// A running master.
pub struct Master {
    steward: Arc<dyn Steward>,
    secret: Arc<Secret>,
    own: Arc<Channel>,
    /// Tells this master from others with the same key, across restarts.
    instance: String,
    certificates: Certificates,
    accounts: Accounts,
    broker: Option<Broker>,
    way: Way,
    replicas: Option<usize>,
    system: Client,
    pub(crate) client: Client,
    pub(crate) stream: jetstream::Context,
    has_reconnected: Arc<Notify>,
    registry: Registry,
    accepts_all: bool,
    /// Held while keys are read or written.
    judging: Mutex<()>,
    members: RwLock<Members>,
    keys_changed: Notify,
    /// What the broker is known to refuse.
    told_revoked: tokio::sync::Mutex<Option<Revoked>>,
    facts: PathBuf,
    facts_came: Notify,
    flights: Mutex<HashMap<String, mpsc::UnboundedSender<flights::News>>>,
    ledger: Ledger,
    pantry: Pantry,
    /// By a minion's id, or a word with a `*`, which no id has.
    troubles: Troubles,
}

/// A key, for the web page.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Listing {
    id: String,
    standing: String,
    last_heard: Option<String>,
}

impl Master {
    /// Returns once minions can connect.
    pub async fn start(
        settings: &Settings,
        cluster: &Cluster,
        steward: Arc<dyn Steward>,
    ) -> Result<Arc<Self>> {
        let (registry, cache) = (Registry::at(&to_path(&settings.keys)), to_path(&settings.cache));
        let secret = registry.secret()?;
        let interface: IpAddr = settings
            .interface
            .parse()
            .context(|| format!("the `interface` `{}`", settings.interface))?;
        let door = SocketAddr::new(interface, settings.door_port);
        let door = TcpListener::bind(door).await.context(|| format!("cannot listen on {door}"))?;
        let (certificates, accounts) =
            (Certificates::of(&secret)?, Accounts::of(&secret, cluster.operator()?)?);
        let own_broker =
            || Broker::start(&secret, &cache.join("broker"), interface, settings.broker_port);
        let broker = cluster.urls.is_empty().then(own_broker).transpose()?;
        let way = cluster.way(&certificates.authority, broker.as_ref().map(|it| it.port))?;
        ["facts", "jobs"].iter().try_for_each(|it| files::make_folder(&cache.join(it)))?;
        let authority = cache.join("broker-authority.pem");
        let connector = Connector { cluster, way: &way, accounts: &accounts, interface, authority };
        let has_reconnected = Arc::default();
        let system = connector.system(&has_reconnected).await.map_err(|problem| match &broker {
            Some(broker) => problem.hint(format!("its last words: {}", broker.last_words())),
            None => {
                problem.hint("`saltern master --broker-config DIR` writes what each server needs")
            }
        })?;
        // Until the accepted keys have been read, none is let in that was not before.
        let accepted = registry.ids(Standing::Accepted)?.into_iter();
        let accepted =
            accepted.filter_map(|id| Some(registry.key(Standing::Accepted, &id).ok()??.nkey));
        let accepted: HashSet<String> = accepted.collect();
        let revoked = registry.revoked(|it| accepted.contains(it))?;
        patiently(async || members::tell_broker(&system, accounts.fleet_jwt(&revoked)?).await)
            .await?;
        let (client, own) = (connector.fleet().await?, Arc::new(Channel::with_itself(&secret)));
        let master = Arc::new(Self {
            steward,
            secret,
            instance: instance(&cache.join("instance"))?,
            certificates,
            accounts,
            broker,
            way,
            replicas: cluster.replicas,
            system,
            stream: jetstream::ContextBuilder::new()
                .timeout(Duration::from_secs(2))
                .build(client.clone()),
            client,
            has_reconnected,
            registry,
            accepts_all: settings.accepts_all,
            judging: Mutex::default(),
            members: RwLock::default(),
            keys_changed: Notify::new(),
            told_revoked: Some(revoked).into(),
            facts: cache.join("facts"),
            facts_came: Notify::new(),
            flights: Mutex::default(),
            ledger: Ledger { folder: cache.join("jobs"), own: own.clone() },
            own,
            pantry: Pantry::at(cache.join("files"))?,
            troubles: Troubles::default(),
        });
        master.serve(door, Duration::from_millis(settings.keep_jobs_ms)).await?;
        Ok(master)
    }

    async fn serve(self: &Arc<Self>, door: TcpListener, keeps_jobs: Duration) -> Result<()> {
        self.sync_keys().await?;
        let asks = self.client.queue_subscribe(format!("{ASK}.*"), "masters".into()).await?;
        tokio::spawn(self.clone().answer_asks(asks));
        tokio::spawn(self.clone().hear_signs(self.client.subscribe(format!("{SIGN}.*")).await?));
        tokio::spawn(self.clone().take_in(patiently(async || self.open_stream().await).await?));
        tracing::info!("minions present their keys at {}", door.local_addr()?);
        tokio::spawn(self.clone().keep_door(door));
        tokio::spawn(self.clone().follow_keys());
        let members = Vec::from_iter(self.members.read().by_id.values().cloned());
        for member in members {
            let _ = self.send_down(&member, &Down::Greet).await;
        }
        let master = self.clone();
        tokio::spawn(async move {
            loop {
                let master = master.clone();
                let _ = apart(move || {
                    master.ledger.sweep(keeps_jobs);
                    master.pantry.sweep();
                    Ok(())
                })
                .await;
                tokio::time::sleep(SWEEP).await;
            }
        });
        Ok(())
    }

    /// Stops its own broker. The minions keep what it has not stored.
    pub fn stop(&self) {
        self.broker.iter().for_each(Broker::stop);
    }

    /// Of its own key.
    pub fn fingerprint(&self) -> String {
        self.secret.public().fingerprint()
    }

    /// What is not working, each in a sentence.
    pub fn troubles(&self) -> Vec<String> {
        let cut_off =
            (!self.is_connected()).then(|| "the master has no connection to its broker".into());
        cut_off.into_iter().chain(self.troubles.all()).collect()
    }

    /// All keys.
    pub fn minions(&self) -> Result<Vec<Listing>> {
        let mut all = Vec::new();
        for standing in Standing::ALL {
            for id in self.registry.ids(standing)? {
                let member = self.member(&id).filter(|_| standing == Standing::Accepted);
                let last_heard =
                    member.and_then(|it| *it.last_heard.lock()).map(|it| format!("{it:.0}"));
                all.push(Listing {
                    id,
                    standing: format!("{standing:?}").to_lowercase(),
                    last_heard,
                });
            }
        }
        Ok(all)
    }

    /// The latest `most` jobs, the latest first.
    pub fn jobs(&self, most: usize, has_returns: bool) -> Result<Vec<Record>> {
        let jids = self.ledger.jids()?.into_iter().take(most);
        // One may have been swept meanwhile.
        Ok(jids.filter_map(|jid| self.ledger.read(&jid, has_returns).ok()).collect())
    }

    /// One job, with its results.
    pub fn job(&self, jid: &str) -> Result<Record> {
        self.ledger.read(jid, true)
    }

    fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Tells of something that has happened just now. `data` is an object.
    pub fn publish(&self, tag: &str, data: Value) {
        self.publish_at(tag, data, jiff::Timestamp::now());
    }

    fn publish_at(&self, tag: &str, mut data: Value, time: jiff::Timestamp) {
        let stamp = format!("{time:.6}");
        data.as_object_mut()
            .map(|it| it.insert("_stamp".into(), json!(stamp.trim_end_matches('Z'))));
        self.steward.publish(tag, data);
    }
}

fn instance(file: &Path) -> Result<String> {
    if !file.exists() {
        files::replace_file(file, token()?.as_bytes())?;
    }
    let name = String::from_utf8(files::read_file(file)?.unwrap_or_default()).ok();
    let is_sound = |it: &String| !it.is_empty() && it.bytes().all(|it| it.is_ascii_hexdigit());
    name.filter(is_sound)
        .ok_or_else(|| Problem::new(format!("`{}` is damaged", file.display())).hint("remove it"))
}
