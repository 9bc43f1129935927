//! The flags of a master, a minion, and the commands that talk to a master. Most are Salt's.

use std::path::PathBuf;
use std::str::FromStr;

use clap::{ArgGroup, Args};
use saltern_fleet_protocol::Target;
use saltern_model::Seconds;

use super::{
    Address, ClusterArgs, ConfigDir, DaemonArgs, KeepingArgs, LogFormat, PluginArgs, PrintingArgs,
    RunArgs, SourceArgs,
};

#[derive(Args, Clone)]
pub struct ServiceArgs {
    #[command(flatten)]
    pub config: ConfigDir,
    /// Serve health and metrics on this port of loopback, or at IP:PORT
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<Address>,
    /// Serve the web page on this port of loopback, or at IP:PORT
    #[arg(long, value_name = "ADDRESS")]
    web: Option<Address>,
    /// The form of the log [default: text]
    #[arg(long, value_enum, value_name = "FORMAT")]
    log_format: Option<LogFormat>,
    /// Enforce a .rego file, a .wasm policy, or a folder of them, on each run of states
    #[arg(long = "policy", value_name = "PATH")]
    policies: Vec<PathBuf>,
    #[command(flatten)]
    loading: PluginArgs,
}

impl ServiceArgs {
    /// As `saltern daemon` would be told of it.
    pub fn as_daemon(&self, cluster: ClusterArgs) -> DaemonArgs {
        let Self { listen, web, log_format, policies, loading, .. } = self.clone();
        let source = SourceArgs { loading, cluster, ..SourceArgs::default() };
        DaemonArgs {
            run: RunArgs { source, policies, ..RunArgs::default() },
            keeping: KeepingArgs {
                listen,
                web,
                log_format,
                is_in_fleet: true,
                ..KeepingArgs::default()
            },
        }
    }
}

#[derive(Args, Clone)]
#[command(after_help = "The plugins, grants and policies of a master are its minions' too.")]
pub struct MasterArgs {
    /// Join this NATS cluster, and start no `nats-server`
    #[arg(long, value_name = "URL", value_delimiter = ',')]
    pub nats: Vec<String>,
    /// Write what a server of such a cluster needs into this folder, and do no more
    #[arg(long, value_name = "DIR", conflicts_with = "nats")]
    pub broker_config: Option<PathBuf>,
    #[command(flatten)]
    pub service: ServiceArgs,
}

#[derive(Args, Clone)]
pub struct MinionArgs {
    #[command(flatten)]
    pub service: ServiceArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args, Clone)]
#[command(group = ArgGroup::new("action").multiple(false))]
pub struct KeyArgs {
    /// List all keys, which is the default
    #[arg(short = 'L', long, group = "action")]
    pub list_all: bool,
    /// List the keys that are accepted, unaccepted, rejected or denied
    #[arg(short, long, group = "action", value_name = "STANDING")]
    pub list: Option<String>,
    /// Accept the pending keys whose ids fit this glob
    #[arg(short, long, group = "action", value_name = "ID")]
    pub accept: Option<String>,
    /// Accept all pending keys
    #[arg(short = 'A', long, group = "action")]
    pub accept_all: bool,
    /// Reject the pending keys whose ids fit this glob
    #[arg(short, long, group = "action", value_name = "ID")]
    pub reject: Option<String>,
    /// Reject all pending keys
    #[arg(short = 'R', long, group = "action")]
    pub reject_all: bool,
    /// Delete the keys whose ids fit this glob, which cuts those minions off
    #[arg(short, long, group = "action", value_name = "ID")]
    pub delete: Option<String>,
    /// Delete all keys
    #[arg(short = 'D', long, group = "action")]
    pub delete_all: bool,
    /// Print the fingerprints of the keys whose ids fit this glob
    #[arg(short, long, group = "action", value_name = "ID")]
    pub finger: Option<String>,
    /// Print all fingerprints, the master's too
    #[arg(short = 'F', long, group = "action")]
    pub finger_all: bool,
    /// Accept rejected keys too
    #[arg(long)]
    pub include_rejected: bool,
    /// Reject accepted keys too
    #[arg(long)]
    pub include_accepted: bool,
    /// Do not ask
    #[arg(short, long)]
    pub yes: bool,
    /// Print a list as json, yaml or another of `call`'s formats
    #[arg(long, alias = "output", value_name = "FORMAT")]
    pub out: Option<String>,
    #[command(flatten)]
    pub config: ConfigDir,
}

#[derive(Args, Clone)]
#[command(group = ArgGroup::new("matcher").multiple(false))]
#[command(
    after_help = "Exit codes: 0 all went well, 1 a minion failed or did not answer, 2 no minion matched"
)]
pub struct TargetArgs {
    /// Which minions: a glob of ids, unless a flag says otherwise
    #[arg(value_name = "TARGET")]
    expression: String,
    /// A function such as `state.apply`, then its arguments, each VALUE or NAME=VALUE in YAML
    #[arg(value_name = "FUNCTION", allow_negative_numbers = true)]
    #[arg(required_unless_present = "preview_target")]
    pub words: Vec<String>,
    /// The target is a list of ids, with commas
    #[arg(short = 'L', long, group = "matcher")]
    list: bool,
    /// It is a regular expression
    #[arg(short = 'E', long, group = "matcher")]
    pcre: bool,
    /// It is GRAIN:GLOB
    #[arg(short = 'G', long, group = "matcher")]
    grain: bool,
    /// It is GRAIN:REGEX
    #[arg(short = 'P', long, group = "matcher")]
    grain_pcre: bool,
    /// It is KEY:GLOB, of the pillar
    #[arg(short = 'I', long, group = "matcher")]
    pillar: bool,
    /// It is KEY:REGEX, of the pillar
    #[arg(short = 'J', long, group = "matcher")]
    pillar_pcre: bool,
    /// It is an address or a network
    #[arg(short = 'S', long, group = "matcher")]
    ipcidr: bool,
    /// It joins others, as in `web* and G@os:Debian`; here `-C` stands for this
    #[arg(long, group = "matcher")]
    compound: bool,
    /// It is one of the master's `nodegroups`
    #[arg(short = 'N', long, group = "matcher")]
    nodegroup: bool,
    /// Between the parts of a grain's or the pillar's key
    #[arg(long, value_name = "TEXT", default_value = ":")]
    delimiter: String,
    /// List the minions that the target means, and send nothing
    #[arg(long)]
    pub preview_target: bool,
    /// How long a minion may give no sign of the job [default: the config's, else 5s]
    #[arg(short, long, value_name = "TIME", value_parser = seconds)]
    pub timeout: Option<Seconds>,
    /// Print the job's id, and wait for nothing
    #[arg(long = "async", conflicts_with_all = ["batch", "is_static"])]
    pub is_async: bool,
    /// Print all results at the end, as one document
    #[arg(short = 's', long = "static")]
    pub is_static: bool,
    /// At most so many minions at a time, like 5 or 10%
    #[arg(short, long, alias = "batch-size", value_name = "SIZE")]
    pub batch: Option<Batch>,
    /// How long a place in the batch stays empty after its minion has finished
    #[arg(long, value_name = "TIME", value_parser = seconds, requires = "batch")]
    pub batch_wait: Option<Seconds>,
    /// Start no more minions once one has failed or not answered
    #[arg(long, requires = "batch")]
    pub failhard: bool,
    /// Print the job's id too
    #[arg(short = 'v', long, alias = "verbose")]
    pub show_jid: bool,
    /// Do not list the minions that did not answer
    #[arg(long)]
    pub hide_timeout: bool,
    #[command(flatten)]
    pub printing: PrintingArgs,
    #[command(flatten)]
    pub config: ConfigDir,
}

impl TargetArgs {
    pub fn target(&self) -> Target {
        let matchers = [
            (self.list, "list"),
            (self.pcre, "pcre"),
            (self.grain, "grain"),
            (self.grain_pcre, "grain_pcre"),
            (self.pillar, "pillar"),
            (self.pillar_pcre, "pillar_pcre"),
            (self.ipcidr, "ipcidr"),
            (self.compound, "compound"),
            (self.nodegroup, "nodegroup"),
        ];
        let matcher = matchers.into_iter().find(|it| it.0).map_or("glob", |it| it.1).into();
        Target { matcher, expression: self.expression.clone(), delimiter: self.delimiter.clone() }
    }
}

/// As in Salt, a time needs no unit.
pub fn seconds(text: &str) -> Result<Seconds, String> {
    let bare = text.parse().ok().and_then(|it| std::time::Duration::try_from_secs_f32(it).ok());
    bare.filter(|it| it.as_secs() <= u32::MAX.into())
        .map_or_else(|| text.parse(), |it| Ok(Seconds(it)))
}

#[derive(Clone, Copy)]
pub enum Batch {
    Count(usize),
    Percent(usize),
}

impl Batch {
    pub fn of(self, all: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(part) => (all.saturating_mul(part) / 100).max(1),
        }
    }
}

impl FromStr for Batch {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.trim_end_matches('%').parse().ok().filter(|it| *it > 0);
        let number = number.ok_or("expected a number above 0, perhaps with `%`")?;
        Ok(if text.ends_with('%') { Self::Percent(number) } else { Self::Count(number) })
    }
}

#[derive(Args, Clone)]
pub struct RunnerArgs {
    /// state.event, jobs.list_jobs, jobs.lookup_jid, manage.up, manage.down, manage.status or
    /// fileserver.update
    #[arg(value_name = "FUNCTION")]
    pub function: String,
    /// Its arguments, each VALUE or NAME=VALUE
    #[arg(value_name = "ARGUMENT", allow_negative_numbers = true)]
    pub words: Vec<String>,
    #[command(flatten)]
    pub printing: PrintingArgs,
    #[command(flatten)]
    pub config: ConfigDir,
}
