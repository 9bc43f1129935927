//! `docker_container.stopped` and `docker_container.absent`.

use saltern_local::nothing_to_delete;
use saltern_sdk::Module;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::state::{Change, Plan};

use crate::engine::{Sort, once_up};
use crate::order::{remove, state, stop};
use crate::spelling::words;

/// Containers that do not run.
#[derive(Spec)]
#[spec(kind = "docker_container.stopped", traceless)]
pub struct Stopped {
    /// The container.
    name: Option<String>,
    /// Several, in place of `name`.
    containers: Option<Value>,
    /// Seconds that each gets to stop. Default: its `stop_timeout`.
    shutdown_timeout: Option<u64>,
    /// Stop one that is paused too, which is otherwise an error.
    #[spec(default)]
    unpause: bool,
    /// Whether one that does not exist is an error. Default: true.
    error_on_absent: Option<bool>,
}

/// A container that does not exist. Its volumes stay.
#[derive(Spec)]
#[spec(kind = "docker_container.absent", traceless)]
pub struct Absent {
    /// The container.
    name: String,
    /// Remove it even if it runs.
    #[spec(default)]
    force: bool,
}

/// The names under `plural`, or else `name`.
pub fn names(name: Option<&str>, plural: &str, several: Option<&Value>) -> Result<Vec<String>> {
    match (several, name) {
        (Some(several), _) => words(several).map_err(|it| it.field(format!("/{plural}"))),
        (None, Some(name)) => Ok(vec![name.into()]),
        (None, None) => Err(Problem::new(format!("it needs `name` or `{plural}`"))),
    }
}

impl Stopped {
    fn due(&self, host: &Reader, may_lack: bool) -> Result<Vec<(String, Value)>> {
        let mut due = Vec::new();
        for name in names(self.name.as_deref(), "containers", self.containers.as_ref())? {
            match Sort::Container.inspect(host, &name)? {
                None if may_lack || self.error_on_absent == Some(false) => {}
                None => return Err(Problem::new(format!("there is no container `{name}`"))),
                Some(found) if state(&found) == "paused" && !self.unpause => {
                    let problem = Problem::new(format!("the container `{name}` is paused"));
                    return Err(problem.hint("to stop it, set `unpause`"));
                }
                Some(found) if state(&found) == "stopped" => {}
                Some(found) => due.push((name, found)),
            }
        }
        Ok(due)
    }
}

impl Module for Stopped {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        let change = |(name, found): &(String, Value)| {
            Change::new(&pointer::child("", name), state(found), "stopped")
        };
        once_up(host, || {
            let due = self.due(host, host.dependencies_unapplied())?;
            Ok(Plan::from_changes(due.iter().map(change).collect()))
        })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        self.due(host, false)?.iter().try_for_each(|it| stop(host, &it.1, self.shutdown_timeout))
    }

    nothing_to_delete!();
}

impl Absent {
    fn due(&self, host: &Reader) -> Result<Option<Value>> {
        match Sort::Container.inspect(host, &self.name)? {
            Some(found)
                if state(&found) != "stopped" && !self.force && !host.dependencies_unapplied() =>
            {
                let problem = format!("the container `{}` is {}", self.name, state(&found));
                Err(Problem::new(problem).hint("to remove it all the same, set `force`"))
            }
            found => Ok(found),
        }
    }
}

impl Module for Absent {
    fn plan(&self, host: &Reader) -> Result<Plan> {
        once_up(host, || {
            let change = self.due(host)?.map(|it| Change::new("/state", state(&it), "absent"));
            Ok(Plan::from_changes(Vec::from_iter(change)))
        })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        self.due(host)?.map_or(Ok(()), |found| remove(host, &found, None))
    }

    nothing_to_delete!();
}
