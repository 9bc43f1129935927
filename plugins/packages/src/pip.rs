//! `pip.installed` and `pip.removed`.

use std::collections::BTreeMap;

use saltern_local::fields::Word;
use saltern_local::program::Program;
use saltern_local::{due, may_come_later, nothing_to_delete};
use saltern_sdk::protocol::state::{Change, Description, Plan, Verdict};
use saltern_sdk::{
    Module, NodeType, OneOrMany, Path, Problem, Reader, Result, Spec, Value, Writer,
};

/// Where packages go that name no `bin_env`, so that they cannot break the system's Python.
const OWN: &str = "/opt/saltern/venv";

/// Python packages that are installed. They stay on removal.
#[derive(Spec)]
#[spec(kind = "pip.installed", ownership = "part", traceless)]
pub struct Installed {
    /// A requirement like `flask >= 3`, unless there is `pkgs` or `requirements`.
    name: Option<String>,
    /// Several.
    pkgs: Option<Vec<String>>,
    /// The absolute paths of files that list them. pip is then asked on every apply.
    #[spec(default)]
    requirements: OneOrMany<String>,
    /// The absolute path of a virtual environment, or of a `pip`. Default: `/opt/saltern/venv`,
    /// which is made with `python3` if it is missing.
    #[spec(grant = "read")]
    bin_env: Option<Path>,
    /// The user to run pip as.
    user: Option<Word>,
    /// Take the newest versions.
    #[spec(default)]
    upgrade: bool,
    /// Install them again on every run.
    #[spec(default)]
    force_reinstall: bool,
    /// Leave out what they depend on.
    #[spec(default)]
    no_deps: bool,
    /// Accept pre-releases.
    #[spec(default)]
    pre_releases: bool,
    /// Use no index.
    #[spec(default)]
    no_index: bool,
    /// Use no cache.
    #[spec(default)]
    no_cache_dir: bool,
    /// The index.
    index_url: Option<String>,
    /// Another one.
    extra_index_url: Option<String>,
    /// Folders or pages with package files.
    #[spec(default)]
    find_links: OneOrMany<String>,
    /// A host that needs no certificate.
    trusted_host: Option<String>,
    /// A proxy's URL.
    proxy: Option<String>,
}

/// A Python package that is not installed.
#[derive(Spec)]
#[spec(kind = "pip.removed", ownership = "part", traceless)]
pub struct Removed {
    /// The package.
    name: String,
    /// As for `pip.installed`.
    #[spec(grant = "read")]
    bin_env: Option<Path>,
    /// The user to run pip as.
    user: Option<Word>,
}

/// pip, if it is there.
fn find(host: &Reader, bin_env: Option<&str>, user: Option<&str>) -> Result<Option<Program>> {
    let path = match (bin_env.unwrap_or(OWN), host.stat(bin_env.unwrap_or(OWN))?) {
        (path, Some(found)) if found.node_type != NodeType::Directory => path.to_owned(),
        (folder, _) => format!("{folder}/bin/pip"),
    };
    let pip = Program::new(&["env", "PIP_DISABLE_PIP_VERSION_CHECK=1", &path]).as_user(user);
    Ok(host.stat(&path)?.map(|_| pip))
}

/// The versions that are installed, by name.
fn installed(host: &Reader, pip: &Program) -> Result<BTreeMap<String, String>> {
    let listing = pip.clone().with(["list", "--format=freeze"]).run(host)?;
    let pairs = listing.lines().filter_map(|line| line.split_once("=="));
    Ok(pairs.map(|(name, version)| (project(name), version.into())).collect())
}

/// The name at the start of a requirement, in its normal form.
fn project(requirement: &str) -> String {
    let name =
        requirement.chars().take_while(|it| it.is_ascii_alphanumeric() || "-_.".contains(*it));
    String::from_iter(name).to_lowercase().replace(['_', '.'], "-")
}

fn check(bin_env: Option<&Path>, names: &[&str]) -> Result<Description> {
    if bin_env.is_some_and(|path| !path.starts_with('/') || path.contains('=')) {
        return Err(
            Problem::new("`bin_env` must be an absolute path with no `=`").field("/bin_env")
        );
    }
    match names.iter().find(|name| name.is_empty() || name.starts_with('-')) {
        Some(name) => Err(Problem::new(format!("`{name}` is not a requirement"))),
        None => Ok(saltern_local::sharing("pip")),
    }
}

impl Installed {
    fn names(&self) -> Vec<&str> {
        match &self.pkgs {
            Some(names) => names.iter().map(String::as_str).collect(),
            None => Vec::from_iter(self.name.as_deref().filter(|_| self.requirements.0.is_empty())),
        }
    }

    fn with_arguments(&self, pip: Program) -> Program {
        pip.with_if(self.upgrade, &["--upgrade"])
            .with_if(self.force_reinstall, &["--force-reinstall"])
            .with_if(self.no_deps, &["--no-deps"])
            .with_if(self.pre_releases, &["--pre"])
            .with_if(self.no_index, &["--no-index"])
            .with_if(self.no_cache_dir, &["--no-cache-dir"])
            .option("--index-url", self.index_url.as_deref())
            .option("--extra-index-url", self.extra_index_url.as_deref())
            .option("--trusted-host", self.trusted_host.as_deref())
            .option("--proxy", self.proxy.as_deref())
            .with(self.find_links.0.iter().flat_map(|link| ["--find-links", link]))
            .with(self.requirements.0.iter().flat_map(|path| ["--requirement", path]))
            .with(self.names())
    }

    /// Whether pip would do nothing. It is not asked where that could run a package's build.
    fn is_met(&self, host: &Reader, pip: Program) -> Result<bool> {
        let names_files = self.names().iter().any(|name| name.contains('/'));
        if names_files || self.force_reinstall || !self.requirements.0.is_empty() {
            return Ok(false);
        }
        let trial = pip.with(["install", "--dry-run", "--no-cache-dir", "--only-binary=:all:"]);
        let said =
            self.with_arguments(trial.with_if(!self.upgrade, &["--no-index"])).answer(host)?;
        Ok(said.is_some_and(|said| !said.contains("Would install")))
    }

    fn no_pip(&self) -> Problem {
        let path = self.bin_env.as_deref().unwrap_or(OWN);
        Problem::new(format!("there is no pip at `{path}`")).field("/bin_env")
    }
}

impl Module for Installed {
    fn describe(&self, _: &Reader) -> Result<Description> {
        check(self.bin_env.as_ref(), &self.names())
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let wanted = self.names().into_iter().chain(self.requirements.0.iter().map(String::as_str));
        let wanted = Vec::from_iter(wanted).join(", ");
        let is_met = match find(host, self.bin_env.as_deref(), self.user.as_deref())? {
            _ if wanted.is_empty() => true,
            Some(pip) => self.is_met(host, pip)?,
            None if self.bin_env.is_none() || may_come_later(host) => false,
            None => return Err(self.no_pip()),
        };
        Ok(if is_met { Plan::new(Verdict::Unchanged) } else { due("/pkgs", &wanted) })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let look = || find(host, self.bin_env.as_deref(), self.user.as_deref());
        if self.bin_env.is_none() && look()?.is_none() {
            let made = Program::new(&["python3", "-m", "venv", OWN]).run(host);
            made.map_err(|problem| {
                problem.hint("on Debian, this needs the package `python3-venv`")
            })?;
        }
        let pip = look()?.ok_or_else(|| self.no_pip())?;
        let before = installed(host, &pip)?;
        self.with_arguments(pip.clone().with(["install"])).run(host)?;
        let mut new = installed(host, &pip)?;
        new.retain(|name, version| before.get(name) != Some(version));
        if new.is_empty() && !self.force_reinstall {
            host.unchanged();
        }
        let changes = new.iter().map(|(name, version)| (format!("{name}=={version}"), "Installed"));
        host.output("changes", Value::from_iter(changes));
        Ok(())
    }

    nothing_to_delete!();
}

impl Module for Removed {
    fn describe(&self, _: &Reader) -> Result<Description> {
        check(self.bin_env.as_ref(), &[&self.name])
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let pip = find(host, self.bin_env.as_deref(), self.user.as_deref())?;
        let mut all = pip.map(|pip| installed(host, &pip)).transpose()?.unwrap_or_default();
        let change = all.remove(&project(&self.name)).map(|it| Change::new("/name", it, ()));
        Ok(Plan::from_changes(Vec::from_iter(change)))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let pip = find(host, self.bin_env.as_deref(), self.user.as_deref())?;
        pip.map_or(Ok(()), |pip| {
            pip.with(["uninstall", "--yes", &project(&self.name)]).run(host).map(drop)
        })
    }

    nothing_to_delete!();
}
