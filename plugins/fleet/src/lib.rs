//! What a master, a minion and their command lines ask of the generator that answers
//! `saltern call`. A [`Question`] goes in an invocation's task, and its answer in the reply.
//!
//! The engine moves jobs, files and results. What they mean is the generator's business.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Each says what its answer is.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Question {
    /// The config, as [`Settings`].
    Settings,
    /// What a master is to know of this machine, as any value.
    Facts,
    /// The invocation's words, as an [`Order`].
    Order,
    /// The ids of those that a target means.
    Select(Target, Vec<Member>),
    /// What a minion gets for a job with the needs of [`Yield::Wants`], as [`Allotment`].
    Allot(Member, Value),
    /// A list of all that is [`Served`] in these environments.
    Files(Vec<String>),
    /// No answer: the reply's output shows them.
    ShowReturns(Returns),
    /// No answer: the reply's output shows it.
    Show(Value),
}

/// What the config of a master or a minion says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Settings {
    /// This machine's.
    pub id: String,
    /// The account that it is meant to run as.
    pub user: Option<String>,
    /// The folder of keys.
    pub keys: String,
    /// The folder of jobs and files.
    pub cache: String,
    /// A minion's masters, each a host and a port.
    pub masters: Vec<(String, u16)>,
    /// The fingerprint that a minion expects of its master.
    pub master_fingerprint: Option<String>,
    /// The address that a master listens on.
    pub interface: String,
    /// Where minions present their keys.
    pub door_port: u16,
    /// Of the master's own broker. With none, any that is free.
    pub broker_port: Option<u16>,
    /// Each new key is accepted.
    pub accepts_all: bool,
    /// How long a minion may be silent about a job.
    pub timeout_ms: u64,
    /// How long jobs and their results are kept.
    pub keep_jobs_ms: u64,
    /// Between looks at the git remotes.
    pub poll_ms: u64,
}

/// A job, whoever is to do it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Order {
    /// Its name, which holds no secret.
    pub function: String,
    /// For whoever looks the job up.
    pub arguments: Vec<Value>,
    /// What the minion's generator gets. Its answer is a [`Yield`].
    pub work: Value,
    /// It makes a run, so only one such goes at a time.
    pub is_run: bool,
    /// It is quick and changes nothing, so it waits for no other job and for no disk.
    pub is_light: bool,
    /// The master must hear the minion's facts before it hears the result.
    pub changes_facts: bool,
}

/// Which minions are meant.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    /// How the expression is read.
    pub matcher: String,
    /// As the operator wrote it.
    pub expression: String,
    /// Between the parts of a key.
    pub delimiter: String,
}

impl Target {
    /// Whether ids alone cannot tell.
    pub fn reads_facts(&self) -> bool {
        !["glob", "list", "pcre"].contains(&&*self.matcher)
    }
}

/// An accepted minion.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Member {
    /// The one that its key was accepted for.
    pub id: String,
    /// What it says of itself, or null.
    pub facts: Value,
}

/// The answer to a call, a job or another task of a daemon's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Yield {
    /// It cannot begin without the parameter `provisions`. The master's generator gets these needs.
    Wants(Value),
    /// The job is done, with this value.
    Gives(Value),
    /// With an agenda: the parameter `last-good`, for the tasks that come while the config is bad.
    Keeps(Value),
}

/// The parameter `provisions`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Provisions {
    /// It holds what is [`Served`].
    pub folder: Option<String>,
    /// [`Allotment::data`].
    pub data: Option<Value>,
    /// Why there is none.
    pub problem: Option<String>,
    /// A file that changes when these provisions do.
    pub record: String,
}

/// What one minion gets.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Allotment {
    /// For it alone.
    pub data: Value,
    /// The data tells of a failure, and is not worth keeping.
    pub has_failed: bool,
    /// Those whose files it needs.
    pub environments: Vec<String>,
}

/// A file or a folder that minions get.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Served {
    /// Where they find it.
    pub path: String,
    /// Where the master does, on its machine or in a download. A folder has none.
    pub place: Option<String>,
}

/// What came of a job on one minion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Return {
    /// The minion.
    pub id: String,
    /// What the function gave, or why it gave nothing.
    pub value: Value,
    /// 0 if it went well.
    pub code: u8,
}

/// Results to show.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Returns {
    /// In their order.
    pub all: Vec<Return>,
    /// [`Order::is_run`].
    pub is_run: bool,
    /// They make one document, and not one each.
    pub are_one: bool,
}

/// A master's answer to an event is a list of these.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reaction {
    /// Sends a job.
    Send(Target, Order),
    /// Looks at the git remotes now.
    UpdateFiles,
}
