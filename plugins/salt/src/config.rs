//! The config files of a minion or a master, and the parameters that override them.

use saltern_jinja::{Args, Dict, Value, yaml};
use saltern_sdk::protocol::text::decode_text;
use saltern_sdk::{Problem, Result, Source, machine};

use crate::data::{Settings, as_text, mapping, single, texts, update};
use crate::glob;

const DEFAULT_FOLDER: &str = "/etc/salt";

/// Set in the config of a minion that talks to a master, whether or not its files come from there.
pub const HAS_MASTER: &str = "__has_master";

/// The `user` of the files, with no default.
pub const GIVEN_USER: &str = "__given_user";

const DEFAULTS: &str = "
__cli: salt-call
__role: minion
cachedir: /var/cache/salt/minion
default_include: minion.d/*.conf
default_top: base
failhard: false
file_client: local
file_roots: {base: [/srv/salt, /srv/spm/salt]}
fileserver_backend: [roots]
gitfs_base: master
hash_type: sha256
master: salt
nodegroups: {}
pillar_merge_lists: false
pillar_roots: {base: [/srv/pillar, /srv/spm/pillar]}
pillar_source_merging_strategy: smart
pillarenv: null
renderer: jinja|yaml
root_dir: /
saltenv: null
state_auto_order: true
state_output: full
state_top: top.sls
state_verbose: true
test: false
top_file_merging_strategy: merge
user: root
";

/// Over those. With no `gitfs_base`, a repository's default branch is `base`.
const MASTER_DEFAULTS: &str = "
__cli: salt-master
__role: master
cachedir: /var/cache/salt/master
default_include: master.d/*.conf
gitfs_base: null
id: master
";

/// Settings that would change what is applied. Any other unknown one only tunes Salt's daemon.
const UNSUPPORTED: [&str; 9] = [
    "decrypt_pillar",
    "disable_modules",
    "ext_pillar",
    "global_state_conditions",
    "master_tops",
    "pillar_opts",
    "state_runs_disabled",
    "use_yamlloader_old",
    "whitelist_modules",
];

/// Those of a master that say who may do what, or where results go.
const UNSUPPORTED_ON_MASTER: [&str; 18] = [
    "autoreject_file",
    "autosign_file",
    "autosign_grains_dir",
    "engines",
    "event_return",
    "ext_job_cache",
    "external_auth",
    "file_recv",
    "open_mode",
    "order_masters",
    "peer",
    "peer_run",
    "publisher_acl",
    "publisher_acl_blacklist",
    "rest_cherrypy",
    "rest_tornado",
    "schedule",
    "syndic_master",
];

const PARAMETERS: [&str; 9] = [
    "config-dir",
    "file-root",
    "pillar-root",
    "id",
    "grains",
    "pillar",
    "mods",
    "saltenv",
    "pillarenv",
];

/// A stack's variables, or the flags of `saltern call`.
pub struct Options {
    pub values: Dict,
    /// The file root is the stack's folder, unless one is named.
    pub is_stack: bool,
}

impl Options {
    pub fn read(source: &Source) -> Result<Self> {
        let is_stack = source.invocation().is_none();
        if let Some(name) = source.given_names().find(|it| is_stack && !PARAMETERS.contains(it)) {
            let problem = Problem::new(format!("a Salt tree has no variable `{name}`"));
            return Err(problem.suggest(name, PARAMETERS));
        }
        let values = mapping(&source.marked_params().value.into(), "the parameters")?;
        for name in ["grains", "pillar"] {
            if let Some(Value::Str(text)) = values.get(name) {
                values.insert(name, yaml::load(name, &text)?);
            }
        }
        Ok(Self { values, is_stack })
    }

    /// Those that `state.apply` takes.
    pub fn arguments(&self) -> Args {
        let given = |name: &str| Some((name.into(), self.values.given(name)?));
        let named = ["mods", "pillar", "saltenv", "pillarenv"].into_iter().filter_map(given);
        Args { positional: Vec::new(), named: named.collect() }
    }
}

/// Whether the config is a master's.
pub fn is_master(config: &Dict) -> bool {
    config.text("__role").is_some_and(|it| it == "master")
}

/// Whether the states and the pillar come from a master.
pub fn is_served(config: &Dict) -> bool {
    config.text("file_client").is_some_and(|it| it == "remote")
}

/// Salt's `opts`.
pub fn load(options: &Options) -> Result<Dict> {
    let config = mapping(&yaml::load("defaults", DEFAULTS)?, "the defaults")?;
    let named = options.values.text("config-dir");
    let folder = named.as_deref().unwrap_or(DEFAULT_FOLDER);
    let is_master = !options.is_stack && options.values.flag("master");
    let role = if is_master { "master" } else { "minion" };
    if is_master {
        config.update(&mapping(&yaml::load("defaults", MASTER_DEFAULTS)?, "the defaults")?);
    }
    // A stack that may not look at this machine needs no config.
    let is_needed = named.is_some() || !options.is_stack || machine::entries(folder).is_ok();
    if is_needed {
        let given = read_files(folder, role, &config).or_else(|problem| {
            mapping(&yaml::load(role, &options.values.text("last-good").ok_or(problem)?)?, role)
        })?;
        let has_master = !is_master
            && !options.is_stack
            && !options.values.flag("local")
            && given.flag("master")
            && given.text("master_type").is_none_or(|it| it != "disable");
        let is_served = has_master
            && !["file-root", "pillar-root"].iter().any(|it| options.values.flag(it))
            && given.text("file_client").is_none_or(|it| it != "local");
        config.update(&given);
        given.given("user").into_iter().for_each(|it| config.insert(GIVEN_USER, it));
        config.insert("__role", role);
        if has_master {
            config.insert(HAS_MASTER, true);
        }
        config.insert("file_client", if is_served { "remote" } else { "local" });
    }
    if let Some(id) = options.values.text("id").or(config.text("id")) {
        config.insert("id", id);
    } else if is_needed && let Some(text) = read_text(&format!("{folder}/minion_id"))? {
        config.insert("id", text.lines().next().map(str::trim).filter(|it| !it.is_empty()));
    }
    config.insert("config_dir", folder);
    config.insert("conf_file", format!("{folder}/{role}"));
    for (option, setting) in [("file-root", "file_roots"), ("pillar-root", "pillar_roots")] {
        if let Some(root) = options.values.given(option) {
            config
                .insert(setting, single("base", texts(Some(root)).into_iter().collect::<Value>()));
        }
    }
    if config.given("saltenv").is_none() {
        config.insert("saltenv", config.given("environment"));
    }
    let for_master = UNSUPPORTED_ON_MASTER.into_iter().filter(|_| is_master);
    let stores_elsewhere =
        is_master && config.text("master_job_cache").is_some_and(|it| it != "local_cache");
    let refused = UNSUPPORTED.into_iter().chain(for_master).filter(|it| config.flag(it));
    match Vec::from_iter(refused.chain(stores_elsewhere.then_some("master_job_cache"))).join("`, `")
    {
        keys if keys.is_empty() => Ok(config),
        keys => Err(Problem::new(format!("the setting `{keys}` in `{folder}` is not supported"))),
    }
}

/// What the files say now, as the parameter `last-good` takes it.
pub fn snapshot(config: &Dict) -> Result<String> {
    let role = if is_master(config) { "master" } else { "minion" };
    let defaults = Dict::from_iter([("default_include", format!("{role}.d/*.conf"))]);
    as_text(read_files(&config.text("config_dir").unwrap_or_default(), role, &defaults)?)
}

/// What the master's files in a config folder say.
pub fn of_master(folder: &str) -> Result<Dict> {
    read_files(folder, "master", &Dict::from_iter([("default_include", "master.d/*.conf")]))
}

fn read_files(folder: &str, role: &str, defaults: &Dict) -> Result<Dict> {
    let all = read_mapping(&format!("{folder}/{role}"))?;
    let usual = all.get("default_include").or(defaults.get("default_include"));
    for pattern in [usual, all.get("include")].into_iter().flat_map(texts) {
        let pattern =
            if pattern.starts_with('/') { pattern } else { format!("{folder}/{pattern}") };
        let (parent, pattern) = pattern.rsplit_once('/').unwrap_or_default();
        for entry in machine::entries(parent)?.unwrap_or_default() {
            if !entry.is_folder
                && !entry.name.starts_with('.')
                && glob::matches(pattern, &entry.name)
            {
                update(&all, &read_mapping(&format!("{parent}/{}", entry.name))?, true)?;
            }
        }
    }
    Ok(all)
}

/// A text file of this machine.
pub fn read_text(path: &str) -> Result<Option<String>> {
    machine::read(path)?.map(|bytes| decode_text(path, bytes)).transpose()
}

/// A YAML file of this machine, which may be missing or empty.
pub fn read_mapping(path: &str) -> Result<Dict> {
    match yaml::load(path, &read_text(path)?.unwrap_or_default())? {
        Value::None => Ok(Dict::new()),
        value => mapping(&value, &format!("`{path}`")),
    }
}
