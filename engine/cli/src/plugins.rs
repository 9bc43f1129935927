//! Loads the plugins and policies that the operator names: from files, folders and registries.

use std::path::{Path, PathBuf};

use saltern_model::protocol::generator::Document;
use saltern_model::{Context, Limits, Problem, Result};
use saltern_sandbox::Plugin;

use crate::app::App;
use crate::config::Config;
use crate::lock_file::LockFile;
use crate::settings::secrets;
use crate::{built_in, inputs, places, ui};

/// A plugin in a registry, as in `oci://REGISTRY/REPOSITORY:TAG`.
pub struct Reference<'a>(&'a str);

impl<'a> Reference<'a> {
    /// `None` for a file or a folder.
    pub fn of(path: &'a Path) -> Option<Self> {
        path.to_str().filter(|text| text.starts_with("oci://")).map(Self)
    }

    pub fn text(&self) -> &str {
        self.0
    }

    fn without_digest(&self) -> &str {
        self.0.rsplit_once("@sha256:").map_or(self.0, |(rest, _)| rest)
    }

    pub fn with_digest(&self, digest: &str) -> String {
        format!("{}@{digest}", self.without_digest())
    }

    /// Never a password that was put in it by mistake.
    pub fn shown(&self) -> String {
        match self.without_digest().contains('@') {
            true => "the plugin".into(),
            false => format!("`{}`", self.0),
        }
    }

    /// The plugin that it names now, and the artifact's digest.
    pub fn pull(&self, app: &App, config: &Config) -> Result<(Plugin, String)> {
        let pulled = app.fetcher(&secrets(config)?.0).pull(self.0);
        let pulled = pulled.context(|| format!("cannot pull {}", self.shown()))?;
        Ok((from_bytes(pulled.component, self.0)?, pulled.digest))
    }

    /// Makes its tag mean this digest in later runs.
    pub fn pin(&self, digest: &str, lock_file: &LockFile) -> Result<()> {
        lock_file.edit(|entries| drop(entries.pins.insert(self.0.into(), digest.into())))?;
        let (reference, file) = (self.shown(), lock_file.path.display());
        ui::note(&format!("{reference} is pinned to {digest} in `{file}`"));
        Ok(())
    }

    pub fn has_digest(&self) -> bool {
        self.without_digest() != self.0
    }

    /// A tag is followed only once, so that no push can change what a later run executes.
    fn load(&self, app: &App, config: &Config) -> Result<Plugin> {
        if self.has_digest() {
            return Ok(self.pull(app, config)?.0);
        }
        let lock_file = LockFile::of(&app.home, config);
        if let Some(digest) = lock_file.read()?.pins.get(self.0) {
            return Ok(Reference(&self.with_digest(digest)).pull(app, config)?.0);
        }
        let (plugin, digest) = self.pull(app, config)?;
        self.pin(&digest, &lock_file).map(|()| plugin)
    }
}

fn from_bytes(component: Vec<u8>, place: &str) -> Result<Plugin> {
    Plugin::new(component).context(|| format!("cannot load the plugin `{place}`"))
}

pub fn from_file(path: &Path) -> Result<Plugin> {
    from_bytes(inputs::read(path)?, &path.display().to_string())
}

fn from_disk(path: &Path) -> Result<Vec<(PathBuf, Plugin)>> {
    inputs::refuse_url(path, "a plugin")?;
    let mut files = inputs::files_at(path, 1)?;
    files.retain(|file| file == path || inputs::is_component(file));
    if files.is_empty() {
        return Err(Problem::new(format!("`{}` holds no .wasm file", path.display()))
            .hint("`saltern plugin build` makes one"));
    }
    files.into_iter().map(|file| from_file(&file).map(|plugin| (file, plugin))).collect()
}

/// The plugins that `config` lists, each with its place. Each build comes once.
pub fn load(app: &App, config: &Config) -> Result<Vec<(PathBuf, Plugin)>> {
    let mut found: Vec<(PathBuf, Plugin)> = Vec::new();
    for path in &config.plugins {
        let here = match Reference::of(path) {
            Some(reference) => vec![(path.clone(), reference.load(app, config)?)],
            None => from_disk(path)?,
        };
        for (place, plugin) in here {
            if found.iter().all(|(_, other)| other.digest() != plugin.digest()) {
                found.push((place, plugin));
            }
        }
    }
    Ok(found)
}

/// All that a run with these `--plugin` flags would load, each with where it is from.
pub fn with_built_in(app: &App, named: &[PathBuf]) -> Result<Vec<(String, Plugin)>> {
    let config =
        Config::clone(&app.config).with(Config { plugins: named.into(), ..Config::default() });
    let loaded = load(app, &config)?.into_iter().map(|(path, it)| (path.display().to_string(), it));
    let built_in = built_in::plugins()?.into_iter().map(|plugin| ("built in".to_owned(), plugin));
    Ok(built_in.chain(loaded).collect())
}

/// Adds the policy components to `plugins`, and returns the files that some plugin evaluates.
pub fn read_policies(
    paths: &[PathBuf],
    plugins: &mut Vec<Plugin>,
    limits: &Limits,
) -> Result<Vec<Document>> {
    let (mut documents, mut seen) = (Vec::new(), Vec::new());
    for path in paths {
        let mut has_any = false;
        for file in inputs::policy_files(path)? {
            let is_read = plugins.iter().any(|plugin| plugin.reads_policy(&file.to_string_lossy()));
            has_any |= is_read || inputs::is_component(&file);
            if seen.contains(&places::without_links(&file)) {
                continue;
            }
            seen.push(places::without_links(&file));
            if is_read {
                documents.push(inputs::document(&file, limits.file_size)?);
            } else if inputs::is_component(&file) {
                let plugin = from_file(&file)?;
                if plugin.manifest().policy.is_none() {
                    return Err(Problem::new(format!(
                        "`{}` is a plugin, but no policy",
                        file.display()
                    )));
                }
                plugins.extend(
                    plugins.iter().all(|it| it.digest() != plugin.digest()).then_some(plugin),
                );
            }
        }
        if !has_any {
            return Err(Problem::new(format!("there is no policy in `{}`", path.display()))
                .hint("a policy is a .rego file or a .wasm component"));
        }
    }
    Ok(documents)
}
