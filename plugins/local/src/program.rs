//! The programs that a manifest lists.

use saltern_sdk::protocol::launch::{Launch, Task};
use saltern_sdk::{Outcome, Problem, Reader, Result};

/// Lines of a failed program's output that an error shows, from the end.
const SHOWN_LINES: usize = 15;

/// One run of a program.
#[derive(Clone, Default)]
pub struct Program {
    pub argv: Vec<String>,
    pub user: Option<String>,
    pub stdin: Option<String>,
}

impl Program {
    pub fn new(words: &[&str]) -> Self {
        Self::default().with(words)
    }

    #[must_use]
    pub fn with(mut self, words: impl IntoIterator<Item: AsRef<str>>) -> Self {
        self.argv.extend(words.into_iter().map(|word| word.as_ref().to_owned()));
        self
    }

    #[must_use]
    pub fn with_if(self, is_wanted: bool, words: &[&str]) -> Self {
        if is_wanted { self.with(words) } else { self }
    }

    /// Adds an option with its value, if there is a value.
    #[must_use]
    pub fn option(self, name: &str, value: Option<&str>) -> Self {
        self.with(value.into_iter().flat_map(|value| [name, value]))
    }

    #[must_use]
    pub fn as_user(self, user: Option<&str>) -> Self {
        Self { user: user.map(Into::into), ..self }
    }

    #[must_use]
    pub fn reading(self, stdin: impl Into<String>) -> Self {
        Self { stdin: Some(stdin.into()), ..self }
    }

    /// How it ended, whatever its exit code.
    pub fn outcome(&self, host: &Reader) -> Result<Outcome> {
        let Self { argv, user, stdin } = self.clone();
        let outcome =
            host.launch(&Launch { user, stdin, ..Task::Program(argv).into() }, None)?.outcome;
        if outcome.timed_out {
            return Err(Problem::new(format!("`{}` did not end in time", self.name()))
                .hint("the limit is `limits.guard-time` in the config file"));
        }
        Ok(outcome)
    }

    /// What it printed, if it succeeded.
    pub fn answer(&self, host: &Reader) -> Result<Option<String>> {
        let outcome = self.outcome(host)?;
        Ok((outcome.code == 0).then(|| outcome.stdout.trim_end().into()))
    }

    /// What it printed. It must succeed.
    pub fn run(&self, host: &Reader) -> Result<String> {
        let outcome = self.outcome(host)?;
        if outcome.code == 0 { Ok(outcome.stdout) } else { Err(self.failure(&outcome)) }
    }

    pub fn failure(&self, outcome: &Outcome) -> Problem {
        let said = if outcome.stderr.trim().is_empty() { &outcome.stdout } else { &outcome.stderr };
        let lines = said.lines().skip(said.lines().count().saturating_sub(SHOWN_LINES));
        let lines = String::from_iter(lines.flat_map(|line| ["\n", line]));
        Problem::new(format!("`{}` exited with code {}{lines}", self.name(), outcome.code))
    }

    fn name(&self) -> &str {
        self.argv.iter().find(|word| *word != "env" && !word.contains('=')).map_or("", |it| it)
    }
}

/// Refuses a name that a program would take for an option, or for more than one name.
pub fn check_name(name: &str, field: &str) -> Result<()> {
    let is_odd = |letter: char| letter.is_whitespace() || letter.is_control();
    if name.is_empty() || name.starts_with('-') || name.contains(is_odd) {
        return Err(Problem::new(format!("{name:?} cannot be a name")).field(field));
    }
    Ok(())
}
