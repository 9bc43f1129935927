//! Paths, through one inotify instance. What that cannot watch is polled.
//!
//! Only folders are watched: each one on the way to a path, for the next name. So a path that is
//! missing, renamed over or behind a swapped link is no special case.

mod table;
mod watches;

use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::event::{EventfdFlags, PollFd, PollFlags, Timespec, eventfd, poll};
use rustix::fs::inotify::{self, CreateFlags};
use rustix::io::Errno;
use saltern_model::Result;
use saltern_model::protocol::wake::PathWake;

use self::table::Table;
use super::{Id, Sink, Subscription, spawn};

const POLL_PERIOD: Duration = Duration::from_secs(2);
/// How many events are handled before polls and mounts get their turn.
const BATCH: usize = 4096;

pub type Inotify = Result<Arc<OwnedFd>, Errno>;

pub fn open_inotify() -> Inotify {
    inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map(Arc::new)
}

pub struct Paths {
    table: Mutex<Table>,
    stop: OwnedFd,
}

impl Paths {
    pub fn start(inotify: Inotify) -> Result<Arc<Self>> {
        let stop = eventfd(0, EventfdFlags::CLOEXEC)?;
        let paths = Arc::new(Self { table: Mutex::new(Table::new(inotify.clone())), stop });
        let (own, mounts) = (paths.clone(), File::open("/proc/self/mountinfo").ok());
        spawn("paths", move || own.run(inotify.ok().as_deref(), mounts.as_ref()))?;
        Ok(paths)
    }

    pub fn add(self: &Arc<Self>, id: Id, wake: PathWake, sink: Sink) -> Subscription {
        self.table.lock().add(id, wake, sink);
        let paths = self.clone();
        Subscription::ending_with(move || {
            // Dropped outside the lock, since it may own another subscription.
            let _sink = paths.table.lock().remove(id);
        })
    }

    pub fn rescan(&self) {
        self.table.lock().rescan();
    }

    pub fn troubles(&self) -> Vec<String> {
        self.table.lock().troubles()
    }

    pub fn stop(&self) {
        // This fails only if the counter is full, which stops the thread just as well.
        let _ = rustix::io::write(&self.stop, &1u64.to_ne_bytes());
    }

    fn run(&self, inotify: Option<&OwnedFd>, mounts: Option<&File>) {
        let mut buffer = vec![MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify.map(|it| inotify::Reader::new(it, &mut buffer));
        let mut last_poll = Instant::now();
        loop {
            let mut ready = vec![PollFd::new(&self.stop, PollFlags::IN)];
            ready.extend(mounts.map(|it| PollFd::new(it, PollFlags::PRI)));
            ready.extend(inotify.map(|it| PollFd::new(it, PollFlags::IN)));
            let has_more = reader.as_ref().is_some_and(|it| !it.is_buffer_empty());
            let wait = if has_more { Duration::ZERO } else { POLL_PERIOD };
            // After a signal nothing is ready, and the loop goes round.
            let _ = poll(&mut ready, Timespec::try_from(wait).ok().as_ref());
            if !ready[0].revents().is_empty() {
                return;
            }
            for _ in 0..BATCH {
                let Some(Ok(event)) = reader.as_mut().map(inotify::Reader::next) else { break };
                let name = event.file_name().map(|it| std::ffi::OsStr::from_bytes(it.to_bytes()));
                self.table.lock().handle(event.wd(), event.events(), name);
            }
            if mounts.is_some() && !ready[1].revents().is_empty() {
                self.table.lock().follow_all();
            }
            if last_poll.elapsed() >= POLL_PERIOD {
                self.table.lock().poll();
                last_poll = Instant::now();
            }
        }
    }
}
