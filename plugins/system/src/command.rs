//! `cmd.run`, `cmd.script`, and their twins that wait to be notified.

use std::collections::BTreeMap;

use saltern_local::fields::Word;
use saltern_local::{due, follows_salt, nothing_to_delete};
use saltern_sdk::protocol::launch::{Launch, Surroundings, Task};
use saltern_sdk::protocol::state::{Description, Plan, Verdict};
use saltern_sdk::{Launched, Module, OneOrMany, Path, Problem, Reader, Result, Spec, Writer, json};

use crate::shell::{self, Report};

/// A kind with its own fields, and those of every command.
macro_rules! command {
    ($(#[$attribute:meta])* pub struct $kind:ident { $($own:tt)* }) => {
        #[derive(Spec)]
        $(#[$attribute])*
        pub struct $kind {
            $($own)*
            /// The folder to run it and its guards in. Default: the stack's folder, or in a Salt
            /// tree the user's home.
            cwd: Option<Path>,
            /// More environment variables, as a mapping or a list of mappings.
            #[spec(default)]
            env: OneOrMany<BTreeMap<String, Word>>,
            /// Of Saltern's own variables, pass on only `PATH`.
            #[spec(default)]
            clean_env: bool,
            /// Folders to put at the start of `PATH`.
            prepend_path: Option<String>,
            /// The user to run it and its guards as.
            runas: Option<Word>,
            /// Their primary group.
            group: Option<Word>,
            /// The shell. Default: `/bin/sh`.
            shell: Option<String>,
            /// Its umask, in octal.
            umask: Option<Word>,
            /// Its standard input. Default: empty.
            stdin: Option<String>,
            /// Seconds after which it and all that it started are ended. Default: no limit.
            timeout: Option<f64>,
            /// That end counts as success.
            #[spec(default)]
            ignore_timeout: bool,
            /// Do not wait for it.
            #[spec(default)]
            bg: bool,
            /// Skip it if all these commands succeed. They run in a plan too.
            #[spec(grant = "guard", default)]
            unless: OneOrMany<String>,
            /// Run it only if all these commands succeed. They run in a plan too.
            #[spec(grant = "guard", default)]
            onlyif: OneOrMany<String>,
            /// Skip it if all these paths exist. A relative one starts at the stack's folder.
            #[spec(grant = "read", default)]
            creates: OneOrMany<Path>,
            /// Exit codes that count as success, beside 0.
            #[spec(default)]
            success_retcodes: OneOrMany<i32>,
            /// Texts whose presence in its standard output counts as success.
            #[spec(default)]
            success_stdout: OneOrMany<String>,
            /// Likewise for its standard error.
            #[spec(default)]
            success_stderr: OneOrMany<String>,
            /// It says whether it changed anything, with JSON or a last line like `changed=no`.
            #[spec(default)]
            stateful: bool,
            /// Keep none of its output.
            #[spec(default)]
            hide_output: bool,
            /// Has no effect: output is never logged.
            output_loglevel: Option<String>,
        }

        impl $kind {
            fn launch(&self, host: &Reader, task: Task) -> Result<Launch> {
                let home = follows_salt(host).then_some("~");
                let around = Surroundings {
                    cwd: self.cwd.as_deref().or(home).map(Into::into),
                    env: shell::variables(&self.env.0, follows_salt(host))?,
                    clean_env: self.clean_env,
                    prepend_path: self.prepend_path.clone(),
                    group: self.group.as_deref().map(Into::into),
                    umask: shell::umask(self.umask.as_ref())?,
                    shell: self.shell.clone(),
                    ..Surroundings::default()
                };
                Ok(Launch { user: self.runas.as_deref().map(Into::into), around, ..task.into() })
            }

            fn command(&self, host: &Reader) -> Result<Command<'_>> {
                let mut launch = self.launch(host, self.task()?)?;
                launch.stdin.clone_from(&self.stdin);
                launch.timeout_ms = shell::milliseconds(self.timeout)?;
                launch.around.in_background = self.bg;
                Ok(Command {
                    name: &self.name,
                    launch,
                    guards: [&self.onlyif.0, &self.unless.0],
                    creates: &self.creates.0,
                    success_codes: &self.success_retcodes.0,
                    success_texts: [&self.success_stdout.0, &self.success_stderr.0],
                    ignores_timeout: self.ignore_timeout,
                    is_stateful: self.stateful,
                    hides_output: self.hide_output,
                })
            }
        }

        impl Module for $kind {
            fn describe(&self, host: &Reader) -> Result<Description> {
                self.command(host).map(|_| Description::default())
            }

            fn plan(&self, host: &Reader) -> Result<Plan> {
                if !matches!(host.kind(), "cmd.run" | "cmd.script") && !host.notified() {
                    return Ok(Plan::new(Verdict::Unchanged));
                }
                self.command(host)?.plan(host)
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                self.command(host)?.apply(host)
            }

            nothing_to_delete!();
        }
    };
}

macro_rules! shell_command {
    ($($(#[$attribute:meta])* $kind:ident;)*) => {$(
        command! {
            $(#[$attribute])*
            pub struct $kind {
                /// The command, for the shell.
                #[spec(grant = "command")]
                name: String,
            }
        }

        impl $kind {
            fn task(&self) -> Result<Task> {
                Ok(Task::Shell(self.name.clone()))
            }
        }
    )*};
}

macro_rules! script {
    ($($(#[$attribute:meta])* $kind:ident;)*) => {$(
        command! {
            $(#[$attribute])*
            pub struct $kind {
                /// What it is called. Without `args`, the words after the first are its arguments.
                name: String,
                /// The script. Its `#!` line names the interpreter, which is otherwise the shell.
                #[spec(grant = "command")]
                contents: String,
                /// Its arguments: a list, or one text that is split as a shell would.
                #[spec(default)]
                args: OneOrMany<Word>,
            }
        }

        impl $kind {
            fn task(&self) -> Result<Task> {
                Ok(Task::Script(self.contents.clone(), arguments(&self.name, &self.args.0)?))
            }
        }
    )*};
}

shell_command! {
    /// A shell command. It runs on every apply, unless a guard, `creates` or an edge says otherwise.
    #[spec(kind = "cmd.run", traceless)]
    Run;
    /// Like `cmd.run`, but only when something that it watches has changed.
    #[spec(kind = "cmd.wait", traceless)]
    Wait;
}

script! {
    /// A script, which is run as `cmd.run` runs a command.
    #[spec(kind = "cmd.script", traceless)]
    Script;
    /// Like `cmd.script`, but only when something that it watches has changed.
    #[spec(kind = "cmd.wait_script", traceless)]
    WaitScript;
}

fn arguments(name: &str, args: &[Word]) -> Result<Vec<String>> {
    let line = match args {
        [] => name.split_once(' ').map_or("", |(_, rest)| rest),
        [line] => line,
        words => return Ok(words.iter().map(|word| word.0.clone()).collect()),
    };
    shlex::split(line).ok_or_else(|| Problem::new("a quote is never closed").field("/args"))
}

/// What all these kinds come down to.
struct Command<'a> {
    name: &'a str,
    launch: Launch,
    /// `onlyif` and `unless`.
    guards: [&'a [String]; 2],
    creates: &'a [Path],
    success_codes: &'a [i32],
    /// For standard output and standard error.
    success_texts: [&'a [String]; 2],
    ignores_timeout: bool,
    is_stateful: bool,
    hides_output: bool,
}

impl Command<'_> {
    fn all_succeed(&self, host: &Reader, guards: &[String]) -> Result<bool> {
        for guard in guards {
            let around = Surroundings { in_background: false, ..self.launch.around.clone() };
            let user = self.launch.user.clone();
            let launch = Launch { user, around, ..Task::Shell(guard.clone()).into() };
            let outcome = host.launch(&launch, None)?.outcome;
            if outcome.timed_out {
                return Err(Problem::new(format!("the guard `{guard}` did not end in time"))
                    .hint("the limit is `limits.guard-time` in the config file"));
            }
            if outcome.code != 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn is_due(&self, host: &Reader) -> Result<bool> {
        let ([onlyif, unless], mut all_exist) = (self.guards, !self.creates.is_empty());
        for path in self.creates {
            all_exist &= host.stat(path)?.is_some();
        }
        Ok(!all_exist
            && self.all_succeed(host, onlyif)?
            && (unless.is_empty() || !self.all_succeed(host, unless)?))
    }

    fn plan(&self, host: &Reader) -> Result<Plan> {
        match self.is_due(host) {
            Ok(false) => return Ok(Plan::new(Verdict::Unchanged)),
            Ok(true) => {}
            // Its folder, say, may be made earlier in the run.
            Err(problem) if host.dependencies_unapplied() => {
                host.note(format!("its guards cannot be tried yet: {problem}"));
            }
            Err(problem) => return Err(problem),
        }
        let unconditional = self.creates.is_empty() && self.guards.iter().all(|it| it.is_empty());
        Ok(Plan { unconditional, ..due("/name", self.name) })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let Launched { pid, mut outcome } = host.launch(&self.launch, None)?;
        let outputs = self.success_texts.iter().zip([&outcome.stdout, &outcome.stderr]);
        let says_so = { outputs }.any(|(texts, output)| texts.iter().any(|it| output.contains(it)));
        let failure = match (outcome.code, self.launch.timeout_ms) {
            (_, Some(limit)) if outcome.timed_out => (!self.ignores_timeout)
                .then(|| format!("timed out after {} s", limit as f64 / 1000.0)),
            (_, None) if outcome.timed_out => Some("ran for longer than the daemon allows".into()),
            (code, _) if code == 0 || says_so || self.success_codes.contains(&code) => None,
            (code, _) => Some(format!("exited with code {code}")),
        };
        let report = self.is_stateful.then(|| Report::read(outcome.stdout.trim_end()));
        if self.hides_output {
            (outcome.stdout, outcome.stderr) = Default::default();
        }
        let (stdout, stderr) = (outcome.stdout.trim_end(), outcome.stderr.trim_end());
        host.output("retcode", outcome.code);
        host.output("stdout", stdout);
        host.output("stderr", stderr);
        let retcode =
            failure.as_ref().map_or(0, |_| if outcome.timed_out { 1 } else { outcome.code });
        let mut changes =
            json!({ "pid": pid, "retcode": retcode, "stdout": stdout, "stderr": stderr });
        let mut comment = format!("Command \"{}\" run", self.name).into();
        let mut problem = failure.map(|failure| {
            let lines = [vec![format!("the command {failure}")], shell::last_lines(&outcome)];
            Problem::new(lines.concat().join("\n")).field("/name")
        });
        match report {
            Some(Ok(report)) => {
                comment = report.comment.unwrap_or_else(|| stderr.into());
                report.details.into_iter().for_each(|(name, value)| changes[name] = value);
                if !report.changed {
                    changes = json!({});
                    host.unchanged();
                }
            }
            Some(Err(unreadable)) => problem = problem.or(Some(unreadable)),
            None => {}
        }
        if follows_salt(host) {
            host.output("changes", changes);
            host.output("comment", comment);
        }
        match problem {
            Some(problem) if follows_salt(host) => host.fail(problem),
            Some(problem) => Err(problem),
            None => {
                shell::last_lines(&outcome).into_iter().for_each(|line| host.note(line));
                Ok(())
            }
        }
    }
}
