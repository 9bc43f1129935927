//! What every command starts from: the home, the config, and the source that its flags name.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use saltern_daemon::Order;
use saltern_model::ports::{NamedFile, Root};
use saltern_model::protocol::generator::{ExpandRequest, Setting};
use saltern_model::{Context, Limits, Problem, Result, is_fetched};
use saltern_source::Fetcher;
use saltern_store::{Home, Waiting};
use serde_json::Value;

use crate::args::{ClusterArgs, Global, RunArgs};
use crate::config::Config;
use crate::failure::{Failure, Outcome};
use crate::{inputs, places, ui, workspaces};

/// What every command has.
#[derive(Clone)]
pub struct App {
    pub home: Home,
    pub config: Arc<Config>,
    pub config_file: Option<PathBuf>,
    pub fetcher: OnceLock<Arc<Fetcher>>,
    /// Whether a variable with no value may be asked for.
    pub takes_input: bool,
    /// In the daemon: what it asks of this run.
    pub order: Option<Order>,
    pub lock_timeout: Option<Duration>,
}

impl App {
    pub fn new(global: &Global) -> Result<Self> {
        let home = places::home()?;
        let config = Config::load(global.config.as_deref(), &home)?;
        Ok(Self::with(global, home, config))
    }

    pub fn with(global: &Global, home: Home, config: Config) -> Self {
        Self {
            home,
            config: config.into(),
            config_file: global.config.as_deref().map(places::without_links),
            order: None,
            fetcher: OnceLock::new(),
            takes_input: !global.no_input && ui::can_ask(),
            lock_timeout: global.lock_timeout.map(|it| it.0),
        }
    }

    /// The settings for all stacks, those of the named one on top, and the flags on top of those.
    pub fn config_for(&self, args: &RunArgs, name: Option<&String>) -> Config {
        let section = name.and_then(|name| self.config.stacks.get(name)).cloned();
        Config::clone(&self.config).with(section.unwrap_or_default()).with(from_flags(args))
    }

    pub fn waiting<'a>(&self, purpose: &'a str) -> Waiting<'a> {
        Waiting {
            purpose,
            patience: self.lock_timeout,
            announce: &|holder| ui::note(&format!("waiting: {holder}")),
        }
    }

    /// Freeing a large graph piece by piece would only delay the exit, unless this is the daemon.
    pub fn let_go<T>(&self, large: T) {
        if self.order.is_none() {
            std::mem::forget(large);
        }
    }

    /// The daemon's stacks share one home, and have few renders to gain from this.
    pub fn read_ahead(&self, stack: &str) {
        if self.order.is_none() {
            self.home.read_ahead(stack);
        }
    }

    pub fn limits(&self) -> Limits {
        self.config.limits.clone().unwrap_or_default()
    }

    /// The source that the flags name.
    pub fn root(&self, args: &RunArgs) -> Outcome<Root> {
        let path = args.source.path.as_deref().unwrap_or(Path::new("."));
        let folder = match args.source.location()? {
            Some(location) => location.folder(),
            None => path.canonicalize().context(|| format!("cannot open `{}`", path.display()))?,
        };
        if !is_fetched(&folder) && !folder.is_dir() {
            let hint = match path.extension().is_some_and(|it| it == "tgz") {
                true => {
                    "for a packed chart, name its folder with `--generator helm --var chart=FILE`"
                }
                false => "name its folder, or use `-f` to add its resources to the stack `default`",
            };
            let problem = format!("`{}` is a file, not a stack's folder", path.display());
            return Err(Failure::usage(Problem::new(problem).hint(hint)));
        }
        let recursive = args.source.recursive || self.config.recursive == Some(true);
        let files = inputs::manifest_files(&args.source.files, recursive)?;
        let tool = &args.source.tool;
        let vars = args.source.vars.texts().map(|(name, value)| (name, value.into()));
        let named = files.into_iter().map(|path| (path, true));
        let attached = tool.value_files.iter().chain(args.source.vars.files());
        let named = named.chain(attached.map(|path| (path.into(), false)));
        let read = |(path, is_document): (PathBuf, bool)| {
            let bytes = inputs::read_up_to(&path, self.limits().file_size)?;
            Ok(NamedFile { path, bytes, is_document })
        };
        let named_files = named.map(read).collect::<Result<_>>()?;
        let request = ExpandRequest {
            params: Value::from_iter(
                vars.chain(tool.params().map(|(name, value)| (name as &str, value))),
            )
            .into(),
            assignments: args.source.vars.0.clone(),
            setting: Setting {
                workspace: workspaces::chosen(&args.source, &folder)?,
                ..Setting::default()
            },
            ..ExpandRequest::default()
        };
        Ok(Root { folder, generator: None, request, named_files })
    }
}

fn from_flags(args: &RunArgs) -> Config {
    let loading = args.source.loading.clone();
    let ClusterArgs { kubeconfig, context, namespace } = args.source.cluster.clone();
    Config {
        plugins: loading.plugins,
        grants: loading.grants,
        lock_file: loading.lock_file,
        secrets: loading.secrets.into_iter().map(|(name, file)| (name, file.into())).collect(),
        policies: args.policies.clone(),
        kubeconfig,
        context,
        namespace,
        allow_lookup: args.source.tool.allow_lookup.then_some(true),
        recursive: args
            .source
            .recursive
            .then_some(true)
            .or(args.source.no_recursive.then_some(false)),
        generator: args.source.generator.clone(),
        parallelism: args.parallelism,
        pure: args.pure.then_some(true),
        allow_empty: args.allow_empty.then_some(true),
        ..Config::default()
    }
}
