//! The flags of the daemon, and of the commands that talk to it.

use std::net::{Ipv4Addr, SocketAddr};

use clap::{Args, ValueEnum};
use saltern_daemon::Mode;
use saltern_model::Seconds;
use serde::{Deserialize, Deserializer, de};

use super::{Format, RunArgs};

#[derive(Args, Clone)]
#[command(mut_arg("files", |it| it.hide(true)), mut_arg("replaces", |it| it.hide(true)))]
#[command(mut_arg("path", |it| it.help("The one stack to keep: a folder or a git URL [default: those that the config gives a `path`]")))]
pub struct DaemonArgs {
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    pub keeping: KeepingArgs,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "The daemon")]
pub struct KeepingArgs {
    /// What a run does with its changes: automatic, plan or approval [default: automatic]
    #[arg(long, value_name = "MODE", value_parser = mode)]
    pub mode: Option<Mode>,
    /// Between whole runs, or 0 for none [default: 5m]
    #[arg(long, value_name = "TIME")]
    pub interval: Option<Seconds>,
    /// Between looks at a git repository, or 0 for none [default: 15s]
    #[arg(long, value_name = "TIME")]
    pub poll: Option<Seconds>,
    /// Do not watch for drift; only whole runs repair it
    #[arg(long)]
    pub no_self_heal: bool,
    /// Serve health, metrics and webhooks on this port of loopback, or at IP:PORT
    #[arg(long, value_name = "ADDRESS")]
    pub listen: Option<Address>,
    /// Serve the web page on this port of loopback, or at IP:PORT
    #[arg(long, value_name = "ADDRESS")]
    pub web: Option<Address>,
    /// Run the beacons, reactors and schedule of the Salt config in this folder, such as /etc/salt
    #[arg(long, value_name = "DIR")]
    pub minion: Option<std::path::PathBuf>,
    /// The form of the log [default: text]
    #[arg(long, value_enum, value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
    /// It is a master or a minion, and so has work even with no stack.
    #[arg(skip)]
    pub is_in_fleet: bool,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

fn mode(text: &str) -> Result<Mode, de::value::Error> {
    Mode::deserialize(de::value::StrDeserializer::new(text))
}

/// A port alone is one of loopback.
#[derive(Clone, Copy)]
pub struct Address(pub SocketAddr);

impl std::str::FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let on_loopback = text.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
        let address = on_loopback.or_else(|_| text.parse());
        address.map(Self).map_err(|_| format!("`{text}` is neither a port nor IP:PORT"))
    }
}

impl<'de> Deserialize<'de> for Address {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(de::Error::custom)
    }
}

/// A stack that the daemon keeps.
#[derive(Args, Clone)]
pub struct Kept {
    /// The stack's name [default: the daemon's only one]
    pub stack: Option<String>,
}

#[derive(Args, Clone)]
pub struct OrderArgs {
    #[command(flatten)]
    pub kept: Kept,
    /// Do not wait for the run
    #[arg(long)]
    pub no_wait: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args, Clone)]
pub struct EventsArgs {
    /// Only those with one of these tags, which may hold `*`
    #[arg(value_name = "TAG")]
    pub tags: Vec<String>,
    /// Go on until the daemon stops
    #[arg(short, long)]
    pub follow: bool,
    /// Stop after so many
    #[arg(long, value_name = "COUNT")]
    pub count: Option<std::num::NonZeroUsize>,
    #[command(flatten)]
    pub format: Format,
}
