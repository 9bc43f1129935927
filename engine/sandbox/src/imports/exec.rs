//! `exec`: the programs that the manifest lists, and the commands that the spec holds.

use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use saltern_model::protocol::access::{Scope, authorize_script};
use saltern_model::{Context, Problem, Result, because, is_fetched, to_path};

use super::fetched::has_no_folder;
use super::wit::exec::{Outcome, ShellOptions};
use super::{Answer, Host, answer, wit};
use crate::grant::Phase;
use crate::process::{self, Job, Program};

fn check_folder(folder: &Path) -> Result<()> {
    let refuse = |what| Err(Problem::new(format!("the folder `{}` {what}", folder.display())));
    match folder.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => refuse("does not exist"),
        Ok(found) if !found.is_dir() => refuse("is not a folder"),
        other => other.map(drop).context(|| format!("cannot enter `{}`", folder.display())),
    }
}

impl Host {
    /// `only_looks` says that the job may run in a plan, where it must not take for ever.
    fn start(&mut self, mut job: Job<'_>, only_looks: bool) -> Answer<Outcome> {
        let settings = &self.runtime.settings;
        if settings.pure && !self.grant.phase.may_write() {
            return answer(Err(Problem::new("`--pure` forbids running a program to make a plan")));
        }
        if only_looks {
            let limit = settings.limits.guard_time.0;
            job.timeout = Some(job.timeout.map_or(limit, |asked| asked.min(limit)));
        }
        // Starting a program in a folder on a dead mount would block, with no time-out yet running.
        let watch = self.grant.watch.clone().unwrap_or_default();
        if let Err(problem) = watch.guard(settings.limits.file_time.0, || check_folder(&job.folder))
        {
            return answer(Err(problem));
        }
        let ended = process::run(&job, settings.limits.command_output.bytes(), self.redactor());
        answer(ended.map(|process::Ended { code, stdout, stderr, timed_out }| Outcome {
            code,
            stdout,
            stderr,
            timed_out,
        }))
    }
}

impl wit::exec::Host for Host {
    fn run(
        &mut self,
        argv: Vec<String>,
        stdin: Option<String>,
        timeout: Option<u64>,
    ) -> Answer<Outcome> {
        let programs = self.plugin.manifest().capabilities.programs.iter();
        let only_looks = programs.filter(|it| it.allows(&argv)).map(|it| it.read_only).max();
        let refusal = match (only_looks, self.grant.phase) {
            (None, _) | (_, Phase::Pure) => ", which is outside its grant",
            (Some(false), Phase::Read) => " during a plan",
            (Some(only_looks), _) => {
                // Not the stack's folder, where a file of the plugin's own could steer the program.
                let job = Job {
                    program: Program::Argv(&argv),
                    folder: "/".into(),
                    env: &[("LC_ALL".into(), "C".into())],
                    stdin: stdin.as_deref(),
                    timeout: timeout.map(Duration::from_millis),
                };
                return self.start(job, only_looks);
            }
        };
        Err(self.stop(Problem::new(format!("tried to run {argv:?}{refusal}"))))
    }

    fn shell(&mut self, script: String, options: ShellOptions) -> Answer<Outcome> {
        let scope = authorize_script(&self.grant.granted, &script, self.grant.phase.may_write());
        let scope = scope.map_err(|problem| self.stop(problem))?;
        let folder = self.grant.folder.join(to_path(options.cwd.as_deref().unwrap_or_default()));
        // A stack from a URL has no folder, and in any other a relative path could do harm.
        let scratch = match (is_fetched(&folder), &options.cwd) {
            (false, _) => None,
            (true, Some(cwd)) => return answer(Err(has_no_folder(cwd).field("/cwd"))),
            (true, None) => match tempfile::tempdir() {
                Ok(scratch) => Some(scratch),
                Err(error) => return answer(Err(because("cannot make a working folder", error))),
            },
        };
        let job = Job {
            program: Program::Shell(&script),
            folder: scratch.as_ref().map_or(folder, |it| it.path().into()),
            env: &options.env,
            stdin: options.stdin.as_deref(),
            timeout: options.timeout_ms.map(Duration::from_millis),
        };
        self.start(job, scope == Scope::Guard)
    }
}
