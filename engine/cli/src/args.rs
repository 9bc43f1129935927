//! The command line. Doc comments here are the help text.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use saltern_model::Seconds;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Makes machines, clusters and clouds match a repository, through sandboxed WebAssembly plugins
#[derive(Parser)]
#[command(name = "saltern", version, max_term_width = 100)]
#[command(
    after_help = "Exit codes: 0 done, 1 failed, 2 changes pending (with --detailed-exitcode), \
                        3 denied by policy, 64 usage"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The config file [default: SALTERN_HOME/config.yaml]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Work as if started in this folder
    #[arg(short = 'C', long, global = true, value_name = "DIR")]
    pub chdir: Option<PathBuf>,
    /// How long to wait for a stack that another run holds, like 30s [default: no limit]
    #[arg(long, global = true, value_name = "TIME")]
    pub lock_timeout: Option<Seconds>,
    /// Print no colours, as with NO_COLOR
    #[arg(long, global = true)]
    pub no_color: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show what would change, and change nothing
    Plan {
        #[command(flatten)]
        run: RunArgs,
        /// Exit with 2 if there are changes
        #[arg(long)]
        detailed_exitcode: bool,
        /// Save the plan, for `saltern apply FILE`
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
        /// Plan a destroy
        #[arg(long)]
        destroy: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Make the targets match a stack, or apply a saved plan
    Apply(ChangeArgs),
    /// Delete what a stack created, and release the rest
    Destroy(ChangeArgs),
    /// Print a stack's resources, without looking at any target
    Render {
        #[command(flatten)]
        run: RunArgs,
        /// Print sensitive values too
        #[arg(long)]
        show_secrets: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Report the mistakes in a stack's files, and every policy violation
    #[command(alias = "validate")]
    Check {
        #[command(flatten)]
        run: RunArgs,
        /// Make no plan, and so skip the policies that judge one
        #[arg(long)]
        offline: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Print a stack's graph, in Graphviz's DOT or as JSON
    Graph {
        #[command(flatten)]
        source: SourceArgs,
        #[command(flatten)]
        format: Format,
    },
    /// List the stacks, or one of them, with their last runs
    Status {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        format: Format,
    },
    /// List the resources of a kind, with their live state
    Get(GetArgs),
    /// Print what a stack has on record, or a saved plan
    Show {
        #[command(flatten)]
        which: Which,
        /// Print sensitive values too
        #[arg(long)]
        show_secrets: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Print a stack's outputs
    Output(OutputArgs),
    /// List the runs that changed a stack or failed, or print one
    History {
        #[command(flatten)]
        which: Which,
        /// Print this run with its diffs
        #[arg(long, value_name = "NUMBER")]
        run: Option<u64>,
        #[command(flatten)]
        format: Format,
    },
    /// Write a starter stack in an empty folder
    Init {
        /// The folder
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Read, edit and move a stack's records
    #[command(subcommand)]
    State(StateCommand),
    /// Write, build, test and look into plugins
    #[command(subcommand)]
    Plugin(PluginCommand),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum OutputFormat {
    #[default]
    #[value(alias = "yaml", alias = "dot")]
    Text,
    Json,
}

#[derive(Args, Clone, Copy)]
pub struct Format {
    /// The form of the result
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: OutputFormat,
}

impl Format {
    pub fn is_json(self) -> bool {
        self.output == OutputFormat::Json
    }
}

/// A stack that has been applied.
#[derive(Args, Clone, Default)]
pub struct Which {
    /// The stack's folder or git URL [default: .]
    pub path: Option<PathBuf>,
    /// The stack's name
    #[arg(long, value_name = "NAME")]
    pub stack: Option<String>,
}

#[derive(Args, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PluginArgs {
    /// Load a .wasm plugin, or a folder of them
    #[arg(long = "plugin", value_name = "PATH")]
    pub plugins: Vec<PathBuf>,
    /// Approve all that this plugin asks for, and note that in the lock file
    #[arg(long = "grant", value_name = "PLUGIN")]
    #[serde(skip)]
    pub grants: Vec<String>,
    /// The file of approvals [default: SALTERN_HOME/plugins.lock]
    #[arg(long, value_name = "FILE")]
    pub lock_file: Option<PathBuf>,
    /// Give a named secret, from a file or a folder of them
    #[arg(long = "secret", value_name = "NAME=FILE", value_parser = pair)]
    pub secrets: Vec<(String, String)>,
}

#[derive(Args, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct SourceArgs {
    /// The stack's folder, or a git URL such as URL//sub/path?ref=main [default: .]
    pub path: Option<PathBuf>,
    /// Read this branch, tag or commit of the repository [default: its HEAD]
    #[arg(long = "ref", value_name = "REVISION", conflicts_with = "files")]
    pub revision: Option<String>,
    /// Read this folder of the repository's commit [default: its top]
    #[arg(long = "path", value_name = "DIR", conflicts_with = "files")]
    pub sub_path: Option<String>,
    /// Add the resources of a file or a folder to the stack `default`, and prune nothing; - is
    /// standard input
    #[arg(short = 'f', long = "file", value_name = "FILE", conflicts_with = "path")]
    pub files: Vec<PathBuf>,
    /// Read manifests in the folders below too
    #[arg(short = 'R', long)]
    pub recursive: bool,
    /// Do not, though the stack was applied that way
    #[arg(long, conflicts_with = "recursive")]
    pub no_recursive: bool,
    /// The stack's name [default: its `name`, else one made from its folder]
    #[arg(long, value_name = "NAME")]
    pub stack: Option<String>,
    /// The generator that reads it [default: the one that knows its files]
    #[arg(long, value_name = "NAME")]
    pub generator: Option<String>,
    /// Set a variable
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = pair)]
    pub vars: Vec<(String, String)>,
    #[command(flatten)]
    pub cluster: ClusterArgs,
    #[command(flatten)]
    pub loading: PluginArgs,
    #[command(flatten)]
    pub tool: ToolArgs,
}

/// The flags of the tools whose files Saltern reads. Most are parameters of the generator.
#[derive(Args, Clone, Default, PartialEq, Serialize, Deserialize)]
#[command(next_help_heading = "Charts, Jsonnet and qbec")]
pub struct ToolArgs {
    /// A chart's release name
    #[arg(long, value_name = "NAME")]
    pub name: Option<String>,
    /// A file of values for a chart
    #[arg(long = "values", value_name = "FILE")]
    pub value_files: Vec<String>,
    /// Set a chart's values, as Helm does
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Like --set, with each value as text
    #[arg(long, value_name = "KEY=VALUE")]
    pub set_string: Vec<String>,
    /// Like --set, with each value as JSON
    #[arg(long, value_name = "KEY=JSON")]
    pub set_json: Vec<String>,
    /// The version of Kubernetes to render for [default: the cluster's]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<String>,
    /// An API that the cluster is taken to have
    #[arg(long, value_name = "GROUP/VERSION", value_delimiter = ',')]
    pub api_versions: Vec<String>,
    /// Let a chart's `lookup` read the cluster
    #[arg(long)]
    pub allow_lookup: bool,
    /// A qbec app's environment
    #[arg(long, value_name = "NAME")]
    pub env: Option<String>,
    /// Set an external variable of Jsonnet to text
    #[arg(long, value_name = "NAME=TEXT", value_parser = pair)]
    pub ext_str: Vec<(String, String)>,
    /// Like --ext-str, with Jsonnet code
    #[arg(long, value_name = "NAME=CODE", value_parser = pair)]
    pub ext_code: Vec<(String, String)>,
    /// Set a top-level argument of Jsonnet to text
    #[arg(long, value_name = "NAME=TEXT", value_parser = pair)]
    pub tla_str: Vec<(String, String)>,
    /// Like --tla-str, with Jsonnet code
    #[arg(long, value_name = "NAME=CODE", value_parser = pair)]
    pub tla_code: Vec<(String, String)>,
    /// A folder of Jsonnet libraries, from the stack's folder
    #[arg(short = 'J', long, value_name = "DIR")]
    pub jpath: Vec<String>,
}

impl ToolArgs {
    /// The parameters that these flags set, each under its flag's name.
    pub fn params(&self) -> impl Iterator<Item = (&'static str, Value)> {
        let map = |pairs: &[(String, String)]| Value::from_iter(pairs.iter().cloned());
        let all = [
            ("name", json!(self.name)),
            ("value-files", json!(self.value_files)),
            ("set", json!(self.set)),
            ("set-string", json!(self.set_string)),
            ("set-json", json!(self.set_json)),
            ("api-versions", json!(self.api_versions)),
            ("env", json!(self.env)),
            ("ext-str", map(&self.ext_str)),
            ("ext-code", map(&self.ext_code)),
            ("tla-str", map(&self.tla_str)),
            ("tla-code", map(&self.tla_code)),
            ("jpath", json!(self.jpath)),
        ];
        all.into_iter().filter(|(_, value)| ![json!(null), json!([]), json!({})].contains(value))
    }
}

#[derive(Args, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ClusterArgs {
    /// The kubeconfig [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context [default: its current one]
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// The namespace of objects that name none [default: the context's]
    #[arg(short, long, value_name = "NAME")]
    pub namespace: Option<String>,
}

#[derive(Args, Clone)]
pub struct GetArgs {
    /// A kind such as `cluster` or `deployments`, several with commas, `managed` for all cloud
    /// resources, or `all`
    pub kind: String,
    /// Only the resources with these names
    pub names: Vec<String>,
    /// Only this stack [default: every stack]
    #[arg(long, value_name = "NAME")]
    pub stack: Option<String>,
    /// Keep looking, and print each row that changes
    #[arg(short, long)]
    pub watch: bool,
    #[command(flatten)]
    pub cluster: ClusterArgs,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct RunArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    /// Enforce a .rego file, a .wasm policy, or a folder of them
    #[arg(long = "policy", value_name = "PATH")]
    pub policies: Vec<PathBuf>,
    /// Only this resource, and what it needs
    #[arg(long = "target", value_name = "ID")]
    pub targets: Vec<String>,
    /// Not this resource, nor what needs it
    #[arg(long = "exclude", value_name = "ID")]
    pub excludes: Vec<String>,
    /// Delete this resource and create it again
    #[arg(long = "replace", value_name = "ID")]
    pub replaces: Vec<String>,
    /// Let a source with no resources prune all that it had
    #[arg(long)]
    pub allow_empty: bool,
    /// Take over what another stack manages
    #[arg(long)]
    pub take_over: bool,
    /// Run no program to make a plan, not even a guard
    #[arg(long)]
    pub pure: bool,
    /// How many resources may be at work at once [default: 16]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub parallelism: Option<u16>,
    /// Wait until every resource is ready
    #[arg(long)]
    pub wait: bool,
    /// How long to wait for readiness or for a long operation, like 90s [default: 15m and 2h]
    #[arg(long, value_name = "TIME")]
    #[serde(skip)]
    pub timeout: Option<Seconds>,
    /// Set by `get`
    #[arg(skip)]
    #[serde(skip)]
    pub only_looks: bool,
    /// Set by `get`, for a stack that is made of `-f` files
    #[arg(skip)]
    #[serde(skip)]
    pub looks_at_added: bool,
    /// Do not ask before an apply or a destroy. This grants a plugin nothing
    #[arg(short, long, alias = "auto-approve")]
    pub yes: bool,
}

#[derive(Args)]
pub struct ChangeArgs {
    #[command(flatten)]
    pub run: RunArgs,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Args)]
pub struct OutputArgs {
    /// The stack's folder [default: .], then the name of one output
    #[arg(value_name = "PATH|NAME", num_args = 0..=2)]
    pub words: Vec<String>,
    /// The stack's name
    #[arg(long, value_name = "NAME")]
    pub stack: Option<String>,
    /// Print one output's bare value, even a sensitive one
    #[arg(long, conflicts_with = "output")]
    pub raw: bool,
    /// Print sensitive values too
    #[arg(long)]
    pub show_secrets: bool,
    #[command(flatten)]
    pub format: Format,
}

#[derive(Subcommand)]
pub enum StateCommand {
    /// List the ids on record
    List {
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        format: Format,
    },
    /// Print one resource's record
    Show {
        /// The resource
        id: String,
        #[command(flatten)]
        which: Which,
        /// Print sensitive values too
        #[arg(long)]
        show_secrets: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Forget resources, and leave their real things as they are
    Rm {
        /// The resources. A nested stack's id names all that is in it
        #[arg(required = true)]
        ids: Vec<String>,
        /// The stack's name [default: that of the working folder]
        #[arg(long, value_name = "NAME")]
        stack: Option<String>,
    },
    /// Give a stack another name, or follow its folder to another place
    Rename {
        /// Its name now
        old: String,
        /// Its new name [default: the one that --folder gives it]
        #[arg(required_unless_present = "folder")]
        new: Option<String>,
        /// Its folder or git URL now. Recorded paths inside the old folder move along
        #[arg(long, value_name = "DIR")]
        folder: Option<PathBuf>,
    },
    /// Print all of a stack as JSON. Sensitive values stay sealed
    Export {
        #[command(flatten)]
        which: Which,
        /// Write to this file, for its owner alone
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Read an export, or a store's last good copy
    Import {
        /// The file; - is standard input
        file: PathBuf,
        /// The name to give it [default: the one in the export]
        #[arg(long, value_name = "NAME")]
        stack: Option<String>,
        /// The key that sealed its sensitive values, if that is not this machine's
        #[arg(long, value_name = "FILE")]
        key_file: Option<PathBuf>,
        /// Replace the records of a stack that has some
        #[arg(long)]
        force: bool,
    },
    /// Drop a stack's whole store, even if its key is lost. No target is touched
    Discard {
        /// The stack's name
        #[arg(long, value_name = "NAME")]
        stack: String,
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Role {
    #[default]
    State,
    Generator,
    Filter,
    Policy,
}

#[derive(Subcommand)]
pub enum PluginCommand {
    /// Write a new plugin's project, with the SDK in it
    New {
        /// The plugin's name, which is also its new folder
        name: PathBuf,
        /// What it does
        #[arg(long, value_enum, default_value_t)]
        role: Role,
    },
    /// Build a Rust project into NAME.wasm, in its folder
    Build {
        /// The project's folder
        #[arg(default_value = ".")]
        path: PathBuf,
    },
    /// Add a manifest to a component from any language
    Pack {
        /// The component, or a core module made with wit-bindgen
        component: PathBuf,
        /// The manifest
        #[arg(long, value_name = "FILE", default_value = "plugin.yaml")]
        manifest: PathBuf,
        /// Where to write the plugin [default: NAME.wasm beside the manifest]
        #[arg(short, long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Print a plugin's kinds and all that it may touch, without running it
    Inspect {
        /// A .wasm file, or a built-in plugin's name
        plugin: PathBuf,
        #[command(flatten)]
        format: Format,
    },
    /// Take a plugin through the cases in its plugin-test.yaml
    Test {
        /// The project's folder. A Rust project is built first
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Give a named secret, from a file
        #[arg(long = "secret", value_name = "NAME=FILE", value_parser = pair)]
        secrets: Vec<(String, String)>,
        /// Set a variable, for `${{ vars.NAME }}` in the cases
        #[arg(long = "var", value_name = "NAME=VALUE", value_parser = pair)]
        vars: Vec<(String, String)>,
    },
    /// List the plugins that a run would load
    List {
        /// Also this .wasm plugin, or a folder of them
        #[arg(long = "plugin", value_name = "PATH")]
        plugins: Vec<PathBuf>,
        #[command(flatten)]
        format: Format,
    },
    /// Print the WIT interface, for plugins in other languages
    Wit,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("expected a name, `=` and a value")
}

/// Terraform's flags that mean the same here, with one more dash.
const TERRAFORM_FLAGS: [&str; 13] = [
    "-auto-approve",
    "-chdir",
    "-destroy",
    "-detailed-exitcode",
    "-exclude",
    "-lock-timeout",
    "-no-color",
    "-out",
    "-parallelism",
    "-raw",
    "-replace",
    "-target",
    "-var",
];

/// The arguments, with Terraform's spellings turned into Saltern's.
pub fn with_native_spellings(arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut are_operands = false;
    let respell = |argument: OsString| {
        are_operands |= argument == "--";
        let text = argument.to_str().filter(|_| !are_operands).unwrap_or_default();
        match (text, text.split('=').next().unwrap_or_default()) {
            // Saltern asks only on a terminal, and never for a variable.
            ("-input=false" | "-input=true", _) => None,
            ("-json", _) => Some("--output=json".into()),
            (_, flag) if TERRAFORM_FLAGS.contains(&flag) => Some(format!("-{text}").into()),
            _ => Some(argument),
        }
    };
    arguments.filter_map(respell).collect()
}
