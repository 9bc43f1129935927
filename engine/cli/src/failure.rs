//! How the process ends.

use saltern_model::Problem;
use saltern_model::report::Report;

/// The exit codes, which scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done,
    Failed,
    ChangesPending,
    Denied,
    Usage,
    /// What a generator chose, for a command line that it answered.
    Own(u8),
}

impl Exit {
    pub fn code(self) -> i32 {
        match self {
            Self::Done => 0,
            Self::Failed => 1,
            Self::ChangesPending => 2,
            Self::Denied => 3,
            Self::Usage => 64,
            Self::Own(code) => code.into(),
        }
    }

    pub fn of(report: &Report) -> Self {
        match (report.is_denied(), report.has_failed()) {
            (true, _) => Self::Denied,
            (_, true) => Self::Failed,
            _ => Self::Done,
        }
    }
}

/// Why a command could not do its work.
pub struct Failure {
    pub problems: Vec<Problem>,
    pub exit: Exit,
}

pub type Outcome<T = Exit> = Result<T, Failure>;

impl Failure {
    pub fn usage(problem: Problem) -> Self {
        Self { problems: vec![problem], exit: Exit::Usage }
    }

    /// A policy that fails to load denies.
    pub fn broken_policy(problem: Problem) -> Self {
        let problem = saltern_model::because("a policy does not load, which denies", problem);
        Self { problems: vec![problem], exit: Exit::Denied }
    }
}

impl From<Vec<Problem>> for Failure {
    fn from(problems: Vec<Problem>) -> Self {
        Self { problems, exit: Exit::Failed }
    }
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        vec![problem].into()
    }
}
