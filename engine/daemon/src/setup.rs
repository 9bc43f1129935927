//! What the command line hands over.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use saltern_model::Result;
use saltern_reconcile::{Problems, Run};
use saltern_sandbox::{OwnWrites, Sandbox};
use saltern_source::{Fetcher, Inputs, Location};
use serde::{Deserialize, Serialize};

/// All that the config and the flags say.
#[derive(Default)]
pub struct Setup {
    /// The stacks to keep.
    pub stacks: Vec<StackSetup>,
    /// What has its beacons, reactors and schedule, if it has any.
    pub machine: Option<Arc<dyn crate::Machine>>,
    /// What is served, and who is told.
    pub services: Services,
}

/// One stack.
#[derive(Clone)]
pub struct StackSetup {
    /// The name of its store.
    pub name: String,
    /// Its folder or its URL, for people.
    pub source: String,
    /// Its repository, unless it is a folder.
    pub location: Option<Location>,
    /// When it runs.
    pub cadence: Cadence,
    /// Makes its runs.
    pub renderer: Arc<dyn Renderer>,
}

/// What a run may do with the changes that it finds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Make them.
    #[default]
    Automatic,
    /// Report them.
    Plan,
    /// Make them once their plan is approved.
    Approval,
}

/// When a stack runs.
#[derive(Clone, Copy, Debug)]
pub struct Cadence {
    /// What a run may do.
    pub mode: Mode,
    /// Between whole runs that nothing else starts. Zero for none.
    pub interval: Duration,
    /// Between looks at its repositories. Zero for none.
    pub poll: Duration,
    /// Its real things are watched.
    pub self_heal: bool,
    /// A run that has lasted this long gives way to a newer source.
    pub supersede_after: Duration,
}

impl Default for Cadence {
    fn default() -> Self {
        Self {
            mode: Mode::Automatic,
            interval: Duration::from_secs(300),
            poll: Duration::from_secs(15),
            self_heal: true,
            supersede_after: Duration::from_secs(60),
        }
    }
}

/// Makes the runs of one stack.
pub trait Renderer: Send + Sync {
    /// Reads, expands and checks the source. The store is then locked.
    fn render(&self, order: &Order) -> Result<Render, Problems>;
    /// One that has looked nothing up yet.
    fn fetcher(&self) -> Result<Arc<Fetcher>>;
}

/// What a render is asked for.
#[derive(Clone, Default)]
pub struct Order {
    /// In place of the commit that the source names now.
    pub commit: Option<String>,
    /// Notes what the generators read, even if they fail.
    pub inputs: Arc<Inputs>,
    /// Notes the operator's files: policies, plugins, secrets and kubeconfigs.
    pub surroundings: Arc<Inputs>,
    /// Notes the files that its applies write.
    pub own_writes: Arc<OwnWrites>,
    /// Once set, no more turns begin.
    pub stop: Arc<AtomicBool>,
    /// Once set, the commands that are running are ended.
    pub ends_commands: Arc<AtomicBool>,
    /// It is for one run, so nothing is kept or watched.
    pub is_job: bool,
}

/// A source that is ready to be planned and applied, any number of times.
pub struct Render {
    /// Its graph, with its records.
    pub run: Run,
    /// Its store.
    pub store: Arc<saltern_store::Stack>,
    /// Its plugins.
    pub sandbox: Arc<Sandbox>,
    /// What fetched its downloads.
    pub fetcher: Arc<Fetcher>,
    /// The commit that it was read from.
    pub commit: Option<String>,
    /// Its records have followed its folder, which the store does not know yet.
    pub has_moved: bool,
    /// The operator's limits.
    pub limits: saltern_model::Limits,
}

/// The listeners and the notices. A reload changes all but the addresses.
#[derive(Default)]
pub struct Services {
    /// For health, metrics and webhooks.
    pub listen: Option<SocketAddr>,
    /// For the web page.
    pub web: Option<SocketAddr>,
    /// For both.
    pub tls: Option<Tls>,
    /// What signs webhooks. Without it they are refused.
    pub webhook_secret: Option<String>,
    /// The web page's token, in place of one that is made up.
    pub token: Option<String>,
    /// Where notices are posted.
    pub notify: Option<String>,
}

/// PEM files.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    /// The chain, the server's own first.
    pub certificate: PathBuf,
    /// Its private key.
    pub key: PathBuf,
}
