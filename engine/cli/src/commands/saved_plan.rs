//! Saved plans. One holds the flags that made it, and digests of all that it saw. Applying it plans
//! again, and goes ahead only if nothing differs.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use saltern_model::report::Report;
use saltern_model::{Context, Problem, Result, Size, sha256};
use saltern_reconcile::Plan;
use serde::{Deserialize, Serialize};

use super::prepare::{Prepared, Purpose, prepare};
use super::reconcile::print;
use crate::app::App;
use crate::args::{ChangeArgs, Format, Global, RunArgs};
use crate::failure::{Failure, Outcome};
use crate::inputs;
use crate::plugins::Reference;
use crate::ui::report::View;

const MAGIC: &[u8] = b"saltern plan\n";
const LABEL: &str = "plan";
const LARGEST: Size = Size(4 << 30);

#[derive(Serialize, Deserialize)]
struct Saved {
    version: String,
    working_folder: PathBuf,
    config: Option<PathBuf>,
    args: RunArgs,
    destroys: bool,
    seen: Seen,
    report: Report,
}

#[derive(Serialize, Deserialize)]
struct Seen {
    state: String,
    plugins: Vec<String>,
    plan: String,
}

impl Seen {
    fn of(prepared: &Prepared, plan: &Plan) -> Result<Self> {
        // A policy that is added or tightened later judges the plan, and does not outdate it.
        let actors =
            prepared.session.sandbox.plugins().filter(|plugin| plugin.manifest().policy.is_none());
        Ok(Self {
            state: sha256(prepared.run.with_state(serde_json::to_vec)?),
            plugins: actors.map(|plugin| plugin.digest().to_owned()).collect(),
            plan: plan.digest()?,
        })
    }
}

pub fn is_one(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    path.is_file()
        && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
        && start == MAGIC
}

/// No tool's saved plan is text, so a file that is must have been named by mistake.
pub fn check_place(app: &App, path: &Path) -> Result<()> {
    crate::settings::refuse_own_file(&app.home, path)?;
    let holds_text = |bytes: Vec<u8>| !bytes.is_empty() && str::from_utf8(&bytes).is_ok();
    match path.is_file() && !is_one(path) && inputs::read(path).is_ok_and(holds_text) {
        true => Err(Problem::new(format!("`{}` holds text, and no saved plan", path.display()))
            .hint("name another file with `--out`, or remove that one")),
        false => Ok(()),
    }
}

/// It is sealed with the store's key, as its flags may hold secrets.
pub fn save(
    app: &App,
    path: &Path,
    mut args: RunArgs,
    destroys: bool,
    prepared: &Prepared,
    plan: &Plan,
) -> Result<()> {
    args.source.pin(prepared.session.commit.as_deref().unwrap_or("HEAD"))?;
    let saved = Saved {
        version: env!("CARGO_PKG_VERSION").into(),
        working_folder: std::env::current_dir()?,
        config: app.config_file.clone(),
        args,
        destroys,
        seen: Seen::of(prepared, plan)?,
        report: plan.report.clone(),
    };
    saltern_store::replace_file(path, &[MAGIC, &app.home.seal(LABEL, &saved)?].concat())
}

fn load(app: &App, path: &Path) -> Result<Saved> {
    let sealed = inputs::read_up_to(path, LARGEST)?.split_off(MAGIC.len());
    app.home
        .unseal(LABEL, sealed)
        .context(|| format!("cannot open the saved plan `{}`", path.display()))
        .map_err(|it| it.hint("it opens only with the store's key of that time; plan again"))
}

pub fn show(app: &App, path: &Path, format: Format) -> Outcome {
    print(&load(app, path)?.report, View::Plan, format)
}

pub fn apply(
    global: &Global,
    path: &Path,
    ChangeArgs { run: mut given, format }: ChangeArgs,
) -> Outcome {
    let Saved { version, working_folder, config, mut args, destroys, seen, report } =
        load(&App::new(global)?, path)?;
    let absolute = |path: &Path| crate::places::without_links(path);
    let loading = std::mem::take(&mut given.source.loading);
    args.policies.extend(std::mem::take(&mut given.policies).iter().map(|it| absolute(it)));
    let plugin = |it: &PathBuf| Reference::of(it).map_or_else(|| absolute(it), |_| it.clone());
    args.source.loading.plugins.extend(loading.plugins.iter().map(plugin));
    args.source.loading.secrets.retain(|old| loading.secrets.iter().all(|new| new.0 != old.0));
    args.source.loading.secrets.extend(
        loading
            .secrets
            .into_iter()
            .map(|(name, file)| (name, absolute(file.as_ref()).display().to_string())),
    );
    args.source.loading.lock_file =
        loading.lock_file.as_deref().map(absolute).or(args.source.loading.lock_file);
    args.source.loading.grants = loading.grants;
    args.parallelism = given.parallelism.take().or(args.parallelism);
    (args.wait, args.timeout) = (args.wait || given.wait, given.timeout.take());
    (given.source.path, given.yes, given.wait) = (None, false, false);
    given.source.stack.take_if(|name| *name == report.stack);
    if given != RunArgs::default() {
        return Err(Failure::usage(Problem::new(
            "a saved plan takes no flag that would change what it does",
        )));
    }
    let app = App::new(&Global {
        config: global.config.as_deref().map(absolute).or(config),
        ..global.clone()
    })?;
    std::env::set_current_dir(&working_folder).context(|| {
        format!("cannot enter `{}`, where the plan was made", working_folder.display())
    })?;
    let prepared = prepare(&app, &mut args, Purpose { destroys, writes: true })?;
    let plan = prepared.plan()?;
    if plan.is_void {
        return print(&plan.report, View::Plan, format);
    }
    let now = Seen::of(&prepared, &plan)?;
    let differing =
        plan.report.resources.iter().zip(&report.resources).find(|(now, then)| now != then);
    let change = match differing {
        _ if version != env!("CARGO_PKG_VERSION") || now.plugins != seen.plugins => {
            "Saltern or a plugin has changed".into()
        }
        _ if prepared.name != report.stack => {
            format!("the stack has changed from `{}` to `{}`", report.stack, prepared.name)
        }
        _ if now.state != seen.state => "the stack's records have changed".into(),
        _ if now.plan == seen.plan => {
            return print(&prepared.apply(&app, Some(plan))?, View::Applied, format);
        }
        Some((item, _)) => format!("the source or the target of `{}` has changed", item.id),
        None => "the source or a target has changed".to_owned(),
    };
    Err(Problem::new(format!("the saved plan is stale: {change} since it was made"))
        .hint("nothing was changed; make a new plan")
        .into())
}
