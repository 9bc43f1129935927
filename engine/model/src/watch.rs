//! Notices a system call that never returns, as on a dead network mount.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Problem, Result};

/// Shared by a call and whoever supervises it. Nothing can interrupt a thread that is stuck in the
/// kernel, so the supervisor gives the call up and goes on without its thread.
#[derive(Debug, Default)]
pub struct Watch(Mutex<Status>);

#[derive(Debug, Default)]
enum Status {
    #[default]
    Free,
    Blocked(Instant),
    Abandoned,
}

impl Watch {
    /// Runs `work`, which may block and should end within `patience`. Inside it, long work calls
    /// [`renew`](Self::renew) as it makes headway.
    pub fn guard<T>(&self, patience: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.renew(patience)?;
        let result = work();
        self.set(Status::Free)?;
        result
    }

    /// Starts the patience afresh. Fails if the call was given up, which must then change nothing.
    pub fn renew(&self, patience: Duration) -> Result<()> {
        self.set(Instant::now().checked_add(patience).map_or(Status::Free, Status::Blocked))
    }

    /// Gives the call up if its patience has run out, and says whether it did.
    pub fn abandon_if_overdue(&self) -> bool {
        let mut status = self.0.lock();
        let overdue = matches!(*status, Status::Blocked(deadline) if deadline < Instant::now());
        if overdue {
            *status = Status::Abandoned;
        }
        overdue
    }

    /// Whether the call was given up.
    pub fn is_abandoned(&self) -> bool {
        matches!(*self.0.lock(), Status::Abandoned)
    }

    /// The error of a call that was given up.
    pub fn timed_out() -> Problem {
        Problem::new("the file system did not answer in time")
            .hint("look for a dead network mount; the limit is `limits.file-time` in the config")
    }

    fn set(&self, next: Status) -> Result<()> {
        match &mut *self.0.lock() {
            Status::Abandoned => Err(Self::timed_out()),
            status => {
                *status = next;
                Ok(())
            }
        }
    }
}
