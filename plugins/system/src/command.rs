//! `cmd.run`.

use std::collections::BTreeMap;

use saltern_sdk::protocol::state::{Change, Description, Plan, Verdict};
use saltern_sdk::{
    Module, OneOrMany, Outcome, Path, Problem, Reader, Result, ShellOptions, Spec, Writer,
};

use crate::attributes::Word;

/// Lines of output that a report shows, from the end. The outputs hold all that was kept.
const SHOWN_LINES: usize = 20;

/// A shell command. It runs on every apply, unless a guard, `creates` or an edge says otherwise.
#[derive(Spec)]
#[spec(kind = "cmd.run", traceless)]
pub struct Run {
    /// The command, for `/bin/sh`.
    #[spec(grant = "command")]
    name: String,
    /// The folder to run it and its guards in. Default: the stack's folder.
    cwd: Option<Path>,
    /// More environment variables, as a mapping or a list of mappings.
    #[spec(default)]
    env: OneOrMany<BTreeMap<String, Word>>,
    /// Its standard input. Default: empty.
    stdin: Option<String>,
    /// Seconds after which it and all that it started are ended. Default: no limit.
    timeout: Option<f64>,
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
}

impl Run {
    fn options(&self) -> ShellOptions {
        let variables = self.env.0.iter().flatten();
        ShellOptions {
            cwd: self.cwd.as_ref().map(ToString::to_string),
            env: variables.map(|(name, value)| (name.clone(), value.0.clone())).collect(),
            ..ShellOptions::default()
        }
    }

    fn all_succeed(&self, host: &Reader, guards: &[String]) -> Result<bool> {
        for guard in guards {
            let outcome = host.shell(guard, &self.options())?;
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
        let mut all_exist = !self.creates.0.is_empty();
        for path in &self.creates.0 {
            all_exist &= host.stat(path)?.is_some();
        }
        Ok(!all_exist
            && self.all_succeed(host, &self.onlyif.0)?
            && (self.unless.0.is_empty() || !self.all_succeed(host, &self.unless.0)?))
    }
}

impl Module for Run {
    fn describe(&self, _: &Reader) -> Result<Description> {
        if self.timeout.is_some_and(|seconds| seconds <= 0.0) {
            return Err(Problem::new("`timeout` must be more than 0").field("/timeout"));
        }
        match self.options().env.iter().find(|(name, _)| name.is_empty() || name.contains('=')) {
            Some((name, _)) => {
                Err(Problem::new(format!("`{name}` cannot name a variable")).field("/env"))
            }
            None => Ok(Description::default()),
        }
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
        let changes = vec![Change::new("/name", (), self.name.as_str())];
        Ok(Plan { changes, ..Plan::new(Verdict::Run) })
    }

    fn apply(&self, host: &Writer) -> Result<()> {
        let timeout_ms = self.timeout.map(|seconds| (seconds * 1000.0).ceil() as u64);
        let options = ShellOptions { stdin: self.stdin.clone(), timeout_ms, ..self.options() };
        let outcome = host.shell(&self.name, &options)?;
        let shown = last_lines(&outcome);
        let failure = match (outcome.code, self.timeout) {
            (_, Some(seconds)) if outcome.timed_out => format!("timed out after {seconds} s"),
            (code, _) if code != 0 && !self.success_retcodes.0.contains(&code) => {
                format!("exited with code {code}")
            }
            _ => {
                shown.into_iter().for_each(|line| host.note(line));
                host.output("retcode", outcome.code);
                host.output("stdout", outcome.stdout.trim_end());
                host.output("stderr", outcome.stderr.trim_end());
                return Ok(());
            }
        };
        let lines = [vec![format!("the command {failure}")], shown].concat();
        Err(Problem::new(lines.join("\n")).field("/name"))
    }

    fn delete(&self, _: &Writer) -> Result<()> {
        Ok(())
    }
}

fn last_lines(outcome: &Outcome) -> Vec<String> {
    let mut shown = Vec::new();
    for (stream, text) in [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)] {
        let earlier = text.lines().count().saturating_sub(SHOWN_LINES);
        if earlier > 0 {
            shown.push(format!("{stream}: … {earlier} earlier lines"));
        }
        shown.extend(text.lines().skip(earlier).map(|line| format!("{stream}: {line}")));
    }
    shown
}
