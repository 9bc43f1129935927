//! `cmd.run` and its kin.

use std::collections::BTreeMap;

use saltern_local::fields::Word;
use saltern_sdk::protocol::functions::Returned;
use saltern_sdk::protocol::launch::{Launch, Surroundings, Task};
use saltern_sdk::{Function, Launched, OneOrMany, Problem, Result, Spec, Writer, json};

use crate::shell;

/// Runs a command. `cmd.run` and `cmd.shell` give all its output, and `cmd.run_all` a mapping.
#[derive(Spec)]
#[spec(function = "cmd.run", function = "cmd.shell", function = "cmd.run_all")]
#[spec(function = "cmd.run_stdout", function = "cmd.run_stderr", function = "cmd.retcode")]
pub struct Run {
    /// The command.
    #[spec(grant = "guard")]
    cmd: String,
    /// The folder to run it in. Default: the user's home.
    cwd: Option<String>,
    /// Its standard input.
    stdin: Option<String>,
    /// The user to run it as.
    runas: Option<Word>,
    /// Its primary group.
    group: Option<Word>,
    /// The shell. Default: `/bin/sh`.
    shell: Option<String>,
    /// Give it to the shell, and not just split it into words. Default: only for `cmd.shell`.
    python_shell: Option<bool>,
    /// More environment variables.
    #[spec(default)]
    env: OneOrMany<BTreeMap<String, Word>>,
    /// Of Saltern's own variables, pass on only `PATH`.
    #[spec(default)]
    clean_env: bool,
    /// Folders to put at the start of `PATH`.
    prepend_path: Option<String>,
    /// Drop white space from the end of its output. Default: true.
    rstrip: Option<bool>,
    /// Its umask, in octal.
    umask: Option<Word>,
    /// Seconds after which it is ended.
    timeout: Option<f64>,
    /// Send its standard error to its standard output. Default: for `cmd.run` and `cmd.shell`.
    redirect_stderr: Option<bool>,
    /// Its failure is not the call's.
    #[spec(default)]
    ignore_retcode: bool,
    /// Its failure is an error.
    #[spec(default)]
    raise_err: bool,
    /// Exit codes that count as 0.
    #[spec(default)]
    success_retcodes: OneOrMany<i32>,
    /// Has no effect: output is never logged.
    output_loglevel: Option<String>,
}

impl Function for Run {
    fn call(&self, host: &Writer) -> Result<Returned> {
        let name = host.kind();
        let uses_shell = self.python_shell.unwrap_or(name == "cmd.shell");
        let around = Surroundings {
            cwd: Some(self.cwd.as_deref().unwrap_or("~").into()),
            env: shell::variables(&self.env.0, true)?,
            clean_env: self.clean_env,
            prepend_path: self.prepend_path.clone(),
            group: self.group.as_deref().map(Into::into),
            umask: shell::umask(self.umask.as_ref())?,
            shell: self.shell.clone(),
            merges_outputs: self.redirect_stderr.unwrap_or(matches!(name, "cmd.run" | "cmd.shell")),
            ..Surroundings::default()
        };
        let launch = Launch {
            task: if uses_shell { Task::Shell } else { Task::Words }(self.cmd.clone()),
            user: self.runas.as_deref().map(Into::into),
            stdin: self.stdin.clone(),
            timeout_ms: shell::milliseconds(self.timeout)?,
            around,
        };
        let Launched { pid, outcome } = host.launch(&launch, None)?;
        let code = match outcome.code {
            _ if outcome.timed_out && self.timeout.is_none() => {
                return Err(Problem::new("the command did not end in time")
                    .hint("the limit is `limits.guard-time` in the config file"));
            }
            _ if outcome.timed_out => 1,
            code if self.success_retcodes.0.contains(&code) => 0,
            code => code,
        };
        let [stdout, stderr] = [&outcome.stdout, &outcome.stderr]
            .map(|text| if self.rstrip == Some(false) { text } else { text.trim_end() });
        if code != 0 && self.raise_err {
            return Err(Problem::new(format!("the command exited with code {code}\n{stdout}")));
        }
        let value = match name {
            "cmd.run_all" => {
                json!({ "pid": pid, "retcode": code, "stdout": stdout, "stderr": stderr })
            }
            "cmd.retcode" => code.into(),
            "cmd.run_stderr" => stderr.into(),
            _ => stdout.into(),
        };
        Ok(Returned { value, code: if self.ignore_retcode { 0 } else { code } })
    }
}
