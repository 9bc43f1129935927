//! The daemon's machine: each job is done as `saltern call` would do it.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use jiff::tz::TimeZone;
use saltern_daemon::{Machine, Order};
use saltern_model::cue::Beacon;
use saltern_model::protocol::agenda::{Post, Task};
use saltern_model::protocol::invocation::{Invocation, Reply};
use saltern_model::{Result, from_path};
use saltern_sandbox::Sandbox;
use serde_json::{Value, json};

use super::renderer::masked;
use crate::args::{DaemonArgs, RunArgs};
use crate::commands::call;
use crate::config::MinionSection;
use crate::failure::Failure;
use crate::places;
use crate::session::{App, Session};

struct Minion {
    app: App,
    args: RunArgs,
    params: Value,
    /// The beacons' plugins. It never loads the generator, which would take more memory than they do.
    sandbox: OnceLock<Result<Arc<Sandbox>>>,
}

/// Nothing unless the flags or the config ask for one.
pub fn of(app: &App, DaemonArgs { run, keeping }: &DaemonArgs) -> Option<Arc<dyn Machine>> {
    let section = app.config.minion.clone().or(keeping.minion.as_ref().map(|_| Default::default()));
    let MinionSection { config_dir, file_root, pillar_root, id } = section?;
    let whole =
        |path: Option<std::path::PathBuf>| path.map(|it| from_path(places::without_links(&it)));
    let params = [
        ("config-dir", json!(whole(keeping.minion.clone().or(config_dir)))),
        ("file-root", json!(whole(file_root))),
        ("pillar-root", json!(whole(pillar_root))),
        ("id", json!(id)),
        ("local", json!(true)),
        ("retcode-passthrough", json!(true)),
        ("out", json!("json")),
    ];
    Some(Arc::new(Minion {
        app: App { fetcher: OnceLock::new(), ..app.clone() },
        args: run.for_calls(),
        params: params.into_iter().filter(|(_, value)| !value.is_null()).collect(),
        sandbox: OnceLock::new(),
    }))
}

fn first_problem(failure: Failure) -> saltern_model::Problem {
    masked(failure.problems.into_iter().next().unwrap_or_default())
}

impl Minion {
    fn app(&self, stop: &Arc<AtomicBool>) -> App {
        App {
            order: Some(Order { stop: stop.clone(), is_job: true, ..Order::default() }),
            ..self.app.clone()
        }
    }
}

impl Machine for Minion {
    fn ask(&self, task: Task, stop: &Arc<AtomicBool>) -> Result<Reply> {
        let invocation = Invocation {
            working_folder: "/".into(),
            utc_offset: self.zone().to_offset(jiff::Timestamp::now()).seconds(),
            task: Some(task),
            ..Invocation::default()
        };
        let answered = call::invoke(&self.app(stop), &self.args, self.params.clone(), invocation);
        answered.map(|it| it.0).map_err(first_problem)
    }

    fn beacon(&self, post: &Post) -> Result<Box<dyn Beacon>> {
        let sandbox = self.sandbox.get_or_init(|| {
            let session = Session::start(&self.app(&Arc::default()), &self.args, None);
            session.map(|it| it.sandbox).map_err(first_problem)
        });
        sandbox.clone()?.beacon(post)
    }

    fn zone(&self) -> TimeZone {
        places::time_zone()
    }
}
