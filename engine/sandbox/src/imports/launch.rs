//! `exec.launch` and `exec.shell`: a command with its user, its folder and its temporary file.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use saltern_model::protocol::access::{Scope, authorize_script};
use saltern_model::protocol::launch::{Launch, Surroundings, Task};
use saltern_model::protocol::names;
use saltern_model::{Context, Problem, Result, is_fetched, to_path};
use tempfile::{TempDir, TempPath};

use super::Host;
use super::fetched::has_no_folder;
use crate::account::Account;
use crate::process::{self, Ended, Job, Program};

/// A file that only the account can read, and that is gone when this is dropped.
fn temporary(bytes: &[u8], suffix: &str, account: Option<&Account>) -> Result<TempPath> {
    if suffix.contains('/') {
        return Err(Problem::new(format!("`{suffix}` cannot end a file's name")));
    }
    let make = || -> std::io::Result<TempPath> {
        let mut file = tempfile::Builder::new().prefix("saltern-").suffix(suffix).tempfile()?;
        file.write_all(bytes)?;
        account.into_iter().try_for_each(|account| account.give(file.path()))?;
        Ok(file.into_temp_path())
    };
    make().context(|| "cannot make a temporary file".into())
}

/// The interpreter is started by name, since the temporary folder may forbid running files.
fn interpreter(script: &str, shell: &str) -> Vec<String> {
    let Some(line) = script.lines().next().and_then(|line| line.strip_prefix("#!")) else {
        return vec![shell.into()];
    };
    line.trim().splitn(2, [' ', '\t']).map(|word| word.trim().to_owned()).collect()
}

impl Host {
    /// `file` is put in a temporary file, whose path becomes the command's last word.
    pub(super) fn start_launch(
        &mut self,
        launch: &Launch,
        file: Option<&[u8]>,
    ) -> wasmtime::Result<Result<Ended>> {
        let only_looks = match &launch.task {
            Task::Program(_) if launch.around != Surroundings::default() || file.is_some() => {
                return Err(self.stop(Problem::new("tried to set a listed program's surroundings")));
            }
            Task::Program(argv) => self.authorize_program(argv)?,
            Task::Shell(text) | Task::Words(text) | Task::Script(text, _) => {
                let scope =
                    authorize_script(&self.grant.granted, text, self.grant.phase.may_write());
                scope.map_err(|problem| self.stop(problem))? == Scope::Guard
            }
        };
        Ok(self.start_authorized(launch, file, only_looks))
    }

    fn start_authorized(
        &mut self,
        launch: &Launch,
        file: Option<&[u8]>,
        only_looks: bool,
    ) -> Result<Ended> {
        let Launch { task, user, stdin, timeout_ms, around } = launch;
        let watch = self.grant.watch.clone().unwrap_or_default();
        let find = || Account::find(user.as_deref(), around.group.as_deref());
        let account = (user.is_some() || around.group.is_some())
            .then(|| watch.guard(self.runtime.settings.limits.file_time.0, find))
            .transpose()?;
        let script = match task {
            Task::Script(text, _) => Some(names::to_bytes(text)),
            _ => None,
        };
        let file = script.as_deref().or(file);
        if around.in_background && (only_looks || file.is_some()) {
            return Err(Problem::new("a guard or a script cannot run in the background"));
        }
        let file = file.map(|it| temporary(it, &around.suffix, account.as_ref())).transpose()?;
        let path = file.as_ref().map(|path| path.to_string_lossy().into_owned());
        let (words, line): (Vec<String>, String);
        let program = match task {
            Task::Program(argv) => Program::Argv(argv),
            Task::Shell(text) => {
                let quoted = path.map(|path| format!(" '{}'", path.replace('\'', r"'\''")));
                line = quoted.map_or_else(|| text.clone(), |it| format!("{}{it}", text.trim_end()));
                Program::Shell(&line)
            }
            Task::Words(text) => {
                let split = shlex::split(text).filter(|words| !words.is_empty());
                let split = split.ok_or_else(|| Problem::new("it cannot be split into words"))?;
                words = split.into_iter().chain(path).collect();
                Program::Argv(&words)
            }
            Task::Script(text, arguments) => {
                let start = interpreter(text, around.shell.as_deref().unwrap_or(process::SHELL));
                words = start.into_iter().chain(path).chain(arguments.iter().cloned()).collect();
                Program::Argv(&words)
            }
        };
        let listed = Surroundings::of_listed_program();
        let around = if matches!(task, Task::Program(_)) { &listed } else { around };
        let (folder, _scratch) = self.working_folder(around.cwd.as_deref(), account.as_ref())?;
        let (stdin, timeout) = (stdin.as_deref(), timeout_ms.map(Duration::from_millis));
        let job =
            Job { program, folder, around, account, stdin: stdin.map(str::as_bytes), timeout };
        self.start(job, only_looks)
    }

    fn working_folder(
        &self,
        cwd: Option<&str>,
        account: Option<&Account>,
    ) -> Result<(PathBuf, Option<TempDir>)> {
        if cwd == Some("~") {
            let account = account.cloned().or_else(|| Account::find(None, None).ok());
            let home = account.map(|it| it.home).filter(|home| home.is_dir());
            return Ok((home.unwrap_or_else(|| "/".into()), None));
        }
        let folder = self.grant.folder.join(to_path(cwd.unwrap_or_default()));
        // A stack from a URL has no folder, and in any other a relative path could do harm.
        match (is_fetched(&folder), cwd) {
            (false, _) => Ok((folder, None)),
            (true, Some(cwd)) => Err(has_no_folder(cwd).field("/cwd")),
            (true, None) => {
                let scratch =
                    tempfile::tempdir().context(|| "cannot make a working folder".into())?;
                account.into_iter().try_for_each(|account| account.give(scratch.path()))?;
                Ok((scratch.path().into(), Some(scratch)))
            }
        }
    }
}
