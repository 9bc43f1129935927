//! `pip.installed` and `pip.removed`.

use std::collections::BTreeMap;

use saltern_local::fields::Word;
use saltern_local::program::{Program, check_name};
use saltern_local::{due, foretell_salt, may_come_later, nothing_to_delete, tell_salt};
use saltern_sdk::protocol::state::{Change, Description, Plan, Verdict};
use saltern_sdk::{
    Field, Module, NodeType, OneOrMany, Path, Problem, Reader, Result, Spec, Value, Writer, json,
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
    /// The file of the authority that signs the index's certificate.
    cert: Option<String>,
    /// Seconds to wait for the index.
    timeout: Option<Word>,
    /// Projects to install in place, by path or URL. pip is then asked on every apply.
    #[spec(default)]
    editable: OneOrMany<String>,
    /// Install over what is there, on every run.
    #[spec(default)]
    ignore_installed: bool,
    /// What to do where a path exists: `s`, `i`, `w` or `b`.
    exists_action: Option<String>,
    /// The packages to build from source, with commas between them, or `:all:`.
    no_binary: Option<String>,
    /// The folder to run pip in.
    cwd: Option<String>,
    /// More variables for it.
    #[spec(default)]
    env_vars: BTreeMap<String, Word>,
    /// More arguments, each a word or a mapping from an option to its value.
    #[spec(default)]
    extra_args: Vec<Value>,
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

/// A pip, and how to start it.
struct Pip<'a> {
    words: Vec<String>,
    user: Option<&'a str>,
}

impl<'a> Pip<'a> {
    /// If it is there.
    fn find(host: &Reader, bin_env: Option<&str>, user: Option<&'a str>) -> Result<Option<Self>> {
        let path = match (bin_env.unwrap_or(OWN), host.stat(bin_env.unwrap_or(OWN))?) {
            (_, None) => return Ok(None),
            (path, Some(found)) if found.node_type != NodeType::Directory => path.to_owned(),
            (folder, _) => format!("{folder}/bin/pip"),
        };
        if host.stat(&path)?.is_some() {
            return Ok(Some(Self { words: vec![path], user }));
        }
        let borrowed = Program::new(&["python3", "-m", "pip", "--python", OWN]);
        let works =
            bin_env.is_none() && borrowed.clone().with(["--version"]).answer(host)?.is_some();
        Ok(works.then_some(Self { words: borrowed.argv, user }))
    }

    /// Makes Saltern's own environment. Where Python cannot put a pip in it, as on Debian without
    /// `python3-venv`, the machine's pip will do.
    fn make(host: &Writer, user: Option<&'a str>) -> Result<Self> {
        let venv = Program::new(&["python3", "-m", "venv"]);
        if venv.clone().with([OWN]).answer(host)?.is_none() {
            venv.with(["--without-pip", OWN]).run(host)?;
        }
        Self::find(host, None, user)?.ok_or_else(|| {
            Problem::new(format!("`python3` has no pip for `{OWN}`"))
                .hint("on Debian, install the package `python3-venv`")
        })
    }

    fn program(&self) -> Program {
        self.program_in(None, &BTreeMap::new())
    }

    fn program_in(&self, folder: Option<&str>, variables: &BTreeMap<String, Word>) -> Program {
        Program::new(&["env"])
            .option("--chdir", folder)
            .with(["PIP_DISABLE_PIP_VERSION_CHECK=1"])
            .with(variables.iter().map(|(name, value)| format!("{name}={}", value.0)))
            .with(&self.words)
            .as_user(self.user)
    }

    /// The versions that are installed, by name.
    fn installed(&self, host: &Reader) -> Result<BTreeMap<String, String>> {
        let listing = self.program().with(["list", "--format=freeze"]).run(host)?;
        let pairs = listing.lines().filter_map(|line| line.split_once("=="));
        Ok(pairs.map(|(name, version)| (project(name), version.into())).collect())
    }
}

/// Whether a requirement is met, if that is plain: it is a bare name, or names that very version.
fn is_plainly_met(requirement: &str, installed: &BTreeMap<String, String>) -> Option<bool> {
    let name = project(requirement);
    let rest = requirement[name.len()..].trim();
    match installed.get(&name) {
        // A marker may leave it out.
        None => (!rest.contains(';')).then_some(false),
        Some(version) => (rest.is_empty()
            || rest.strip_prefix("==").is_some_and(|it| it.trim() == version))
        .then_some(true),
    }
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
            None if !self.requirements.0.is_empty() || !self.editable.0.is_empty() => Vec::new(),
            None => Vec::from_iter(self.name.as_deref()),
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
            .option("--cert", self.cert.as_deref())
            .option("--timeout", self.timeout.as_deref())
            .option("--exists-action", self.exists_action.as_deref())
            .with_if(self.ignore_installed, &["--ignore-installed"])
            .with(self.editable.0.iter().flat_map(|project| ["--editable", project]))
            .with(self.find_links.0.iter().flat_map(|link| ["--find-links", link]))
            .with(self.requirements.0.iter().flat_map(|path| ["--requirement", path]))
            .with(self.names())
    }

    /// Whether pip would do nothing. It is not asked where that could run a package's build.
    fn is_met(&self, host: &Reader, pip: &Pip<'_>) -> Result<bool> {
        let names_files = self.names().iter().any(|name| name.contains('/'));
        let has_files =
            names_files || !self.requirements.0.is_empty() || !self.editable.0.is_empty();
        if has_files || self.is_act() {
            return Ok(false);
        }
        if !self.upgrade {
            let installed = pip.installed(host)?;
            let plain =
                Vec::from_iter(self.names().iter().map(|it| is_plainly_met(it, &installed)));
            if plain.contains(&Some(false)) || !plain.contains(&None) {
                return Ok(!plain.contains(&Some(false)));
            }
        } else if !self.env_vars.is_empty() || !self.extra_args.is_empty() {
            // They may choose the index, and a plan cannot pass them on.
            return Ok(false);
        }
        let trial =
            pip.program().with(["install", "--dry-run", "--no-cache-dir", "--only-binary=:all:"]);
        let said =
            self.with_arguments(trial.with_if(!self.upgrade, &["--no-index"])).answer(host)?;
        Ok(said.is_some_and(|said| !said.contains("Would install")))
    }

    fn is_act(&self) -> bool {
        self.force_reinstall || self.ignore_installed
    }

    fn install(&self, pip: &Pip<'_>) -> Result<Program> {
        let mut program = pip.program_in(self.cwd.as_deref(), &self.env_vars).with(["install"]);
        for argument in &self.extra_args {
            let words = match argument {
                Value::Object(all) => {
                    all.iter().flat_map(|(name, it)| [name.as_str().into(), it.clone()]).collect()
                }
                word => vec![word.clone()],
            };
            for word in words {
                program = program.with([Word::from_json(word)?.0]);
            }
        }
        Ok(self.with_arguments(program.option("--no-binary", self.no_binary.as_deref())))
    }

    fn no_pip(&self) -> Problem {
        let path = self.bin_env.as_deref().unwrap_or(OWN);
        Problem::new(format!("there is no pip at `{path}`")).field("/bin_env")
    }
}

impl Module for Installed {
    fn describe(&self, host: &Reader) -> Result<Description> {
        self.env_vars.keys().try_for_each(|name| check_name(name, "/env_vars"))?;
        self.cwd.iter().try_for_each(|path| saltern_local::check_absolute(host, path, "/cwd"))?;
        check(self.bin_env.as_ref(), &self.names())
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let wanted = self
            .requirements
            .0
            .iter()
            .chain(&self.editable.0)
            .map(String::as_str)
            .chain(self.names());
        let wanted = Vec::from_iter(wanted).join(", ");
        let is_met = match Pip::find(host, self.bin_env.as_deref(), self.user.as_deref())? {
            _ if wanted.is_empty() => true,
            Some(pip) => self.is_met(host, &pip)?,
            None if self.bin_env.is_none() || may_come_later(host) => false,
            None => return Err(self.no_pip()),
        };
        let plan = if is_met { Plan::new(Verdict::Unchanged) } else { due("/pkgs", &wanted) };
        let [due, met] = ["is set to be", "was already"]
            .map(|it| format!("Python package {wanted} {it} installed"));
        Ok(foretell_salt(host, plan, due, met))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let pip = match Pip::find(host, self.bin_env.as_deref(), self.user.as_deref())? {
            Some(pip) => pip,
            None if self.bin_env.is_none() => Pip::make(host, self.user.as_deref())?,
            None => return Err(self.no_pip()),
        };
        let before = pip.installed(host)?;
        self.install(&pip)?.run(host)?;
        let mut new = pip.installed(host)?;
        new.retain(|name, version| before.get(name) != Some(version));
        if new.is_empty() && !self.is_act() {
            host.unchanged();
        }
        let changes = new.iter().map(|(name, version)| (format!("{name}=={version}"), "Installed"));
        tell_salt(host, "All packages are installed".into(), Value::from_iter(changes));
        Ok(())
    }

    nothing_to_delete!();
}

impl Module for Removed {
    fn describe(&self, _: &Reader) -> Result<Description> {
        check(self.bin_env.as_ref(), &[&self.name])
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        let pip = Pip::find(host, self.bin_env.as_deref(), self.user.as_deref())?;
        let mut all = pip.map(|pip| pip.installed(host)).transpose()?.unwrap_or_default();
        let change = all.remove(&project(&self.name)).map(|it| Change::new("/name", it, ()));
        let [due, met] = ["is set to be removed", "is not installed"]
            .map(|it| format!("Package {} {it}", self.name));
        Ok(foretell_salt(host, Plan::from_changes(Vec::from_iter(change)), due, met))
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let pip = Pip::find(host, self.bin_env.as_deref(), self.user.as_deref())?;
        let Some(pip) = pip else { return Ok(()) };
        pip.program().with(["uninstall", "--yes", &project(&self.name)]).run(host)?;
        tell_salt(
            host,
            format!("Package {} was removed", self.name),
            json!({ &self.name: "Removed" }),
        );
        Ok(())
    }

    nothing_to_delete!();
}
