//! The subjects, and the messages that are sealed and sent on them.
//!
//! A broker answers to any reply subject, so a subject proves no sender and a master never replies
//! to one.

use std::sync::atomic::{AtomicI64, Ordering};

use saltern_fleet_protocol::Order;
use saltern_model::{Problem, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The stream that holds [`UP`], [`LOG`] and [`CLAIM`].
pub const STREAM: &str = "SALTERN";
/// These five end in a minion's key.
pub const DOWN: &str = "saltern.down";
pub const UP: &str = "saltern.up";
pub const ASK: &str = "saltern.ask";
pub const SIGN: &str = "saltern.sign";
pub const INBOX: &str = "saltern.inbox";
/// The jobs that masters have sent.
pub const LOG: &str = "saltern.log";
/// Says which master reacts to an event.
pub const CLAIM: &str = "saltern.claim";

pub fn subject(kind: &str, nkey: &str) -> String {
    format!("{kind}.{nkey}")
}

/// From a master to one minion.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Down {
    Job(Box<Job>),
    /// Asks for a [`Sign`] if this job is at work.
    Probe(String),
    /// Asks for a [`Sign`] with this token, from each process that holds the key.
    Census(String),
    /// The result of this job is on the master's disk.
    Receipt(String),
    /// Asks for a [`Up::Hello`], and for the results that have no receipt.
    Greet,
    /// With the token of its [`Ask`].
    Answer(String, Result<Answer, Problem>),
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub jid: String,
    pub minion: String,
    /// Both in seconds since 1970.
    pub issued: i64,
    pub expires: i64,
    pub order: Order,
}

/// From a minion to all masters, through the stream.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Up {
    Hello { id: String, facts: Value },
    Event { token: String, tag: String, data: Value },
    Result(Outcome),
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub jid: String,
    pub function: String,
    pub value: Value,
    pub code: u8,
    /// More for its event, such as the entry of the schedule that started it.
    pub details: serde_json::Map<String, Value>,
}

/// A sign of life.
#[derive(Serialize, Deserialize)]
pub struct Sign {
    /// A job, or the token of a census.
    pub about: String,
    /// It differs from process to process.
    pub instance: String,
}

/// From a minion to any one master.
#[derive(Serialize, Deserialize)]
pub struct Ask {
    pub token: String,
    pub wish: Wish,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wish {
    Supply {
        facts: Value,
        needs: Value,
    },
    /// Each by its digest, from an offset on.
    Blobs(Vec<(String, u64)>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Supply(Supply),
    /// In base64, for the first few that were asked for. Only the last may stop short of its end.
    Blobs(Vec<String>),
}

/// What a minion needs for a job.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Supply {
    pub data: Value,
    pub has_failed: bool,
    /// A list of [`Listed`].
    pub manifest: Blob,
    pub grants: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Blob {
    pub digest: String,
    pub size: u64,
}

/// A file with its mode, or a folder.
#[derive(Serialize, Deserialize)]
pub struct Listed {
    pub path: String,
    pub file: Option<(Blob, u32)>,
}

/// The time in UTC as twenty digits, later than any that this process has given.
pub fn fresh_jid() -> String {
    static LATEST: AtomicI64 = AtomicI64::new(0);
    let now = jiff::Timestamp::now();
    let next = |latest: i64| now.as_microsecond().max(latest + 1);
    let was = LATEST.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |it| Some(next(it)));
    let time = jiff::Timestamp::from_microsecond(next(was.unwrap_or_default())).unwrap_or(now);
    format!("{}{:06}", time.strftime("%Y%m%d%H%M%S"), time.subsec_microsecond())
}

/// It names a file, so nothing else will do.
pub fn is_jid(text: &str) -> bool {
    text.len() == 20 && text.bytes().all(|it| it.is_ascii_digit())
}

/// An id names a file, is part of tags, and may end up as a target: it holds nothing that means
/// more in any of those.
pub fn check_id(id: &str) -> Result<()> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "._-:+".contains(it);
    if (1..=253).contains(&id.len()) && id.chars().all(is_plain) && !id.starts_with(['.', '-']) {
        return Ok(());
    }
    Err(Problem::new(format!(
        "{:?} cannot be a minion's id",
        id.chars().take(300).collect::<String>()
    ))
    .hint("use up to 253 letters, digits and `._-:+`, with no `.` or `-` first"))
}
