//! Shows long work: live lines on a terminal, plain ones in a pipe. Short work shows nothing.

use std::collections::HashMap;
use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use parking_lot::Mutex;
use saltern_model::ports::Observer;
use saltern_model::report::Item;

use super::{inline, tell};

const REDRAW: Duration = Duration::from_millis(150);
const PLAIN_LINE: Duration = Duration::from_secs(1);
/// A plain line comes this often even if nothing has happened.
const REMINDER: Duration = Duration::from_secs(60);
const MOST_NAMED: usize = 8;

static DISPLAY: LazyLock<Mutex<Option<ProgressBar>>> = LazyLock::new(Mutex::default);

/// Runs `write` with the live lines out of its way.
pub fn with_display_hidden<T>(write: impl FnOnce() -> T) -> T {
    let display = DISPLAY.lock();
    match &*display {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}

#[derive(Default)]
struct Tally {
    expected: usize,
    finished: usize,
    running: HashMap<String, Instant>,
}

/// Counts what a run reports. The run never waits for the terminal, which only a painter touches.
#[derive(Default)]
pub struct Progress(Mutex<Tally>);

impl Observer for Progress {
    fn expect(&self, count: usize) {
        self.0.lock().expected += count;
    }

    fn started(&self, id: &str) {
        let entry = (id.to_owned(), Instant::now());
        self.0.lock().running.extend([entry]);
    }

    fn finished(&self, item: &Item) {
        let tally = &mut *self.0.lock();
        tally.finished += 1;
        tally.running.remove(&item.id);
    }
}

impl Progress {
    /// Shows how `work` is going. `doing` is a word like "Applying".
    pub fn during<T>(self: &Arc<Self>, doing: &'static str, work: impl FnOnce() -> T) -> T {
        if super::logging::is_service() {
            return work();
        }
        *self.0.lock() = Tally::default();
        let (working, ended) = channel::<()>();
        let (progress, is_live) = (self.clone(), std::io::stderr().is_terminal());
        let paint = move || {
            let mut last_line = (Instant::now(), None);
            while ended.recv_timeout(if is_live { REDRAW } else { PLAIN_LINE })
                == Err(RecvTimeoutError::Timeout)
            {
                let (finished, expected, running) = progress.read();
                if is_live {
                    draw(doing, finished, expected, &running);
                } else if last_line.1 != Some(finished) || last_line.0.elapsed() >= REMINDER {
                    let names = if running.is_empty() {
                        String::new()
                    } else {
                        format!("; at work: {}", running.join(", "))
                    };
                    tell(&format!("{doing}: {finished} of {expected} done{names}\n"));
                    last_line = (Instant::now(), Some(finished));
                }
            }
            DISPLAY.lock().take().iter().for_each(ProgressBar::finish_and_clear);
        };
        let painter = std::thread::Builder::new().name("progress".into()).spawn(paint);
        let result = work();
        drop(working);
        // A pipe may be stalled, and the run's work must still be recorded.
        if let (Ok(painter), true) = (painter, is_live) {
            let _ = painter.join();
        }
        result
    }

    /// The counts, and those who have been at work longest.
    fn read(&self) -> (usize, usize, Vec<String>) {
        let tally = self.0.lock();
        let mut running = Vec::from_iter(&tally.running);
        running.sort_by_key(|(_, since)| **since);
        let name = |(id, since): (&String, &Instant)| {
            format!("{} ({}s)", inline(id), since.elapsed().as_secs())
        };
        (tally.finished, tally.expected, running.into_iter().take(MOST_NAMED).map(name).collect())
    }
}

fn draw(doing: &'static str, finished: usize, expected: usize, running: &[String]) {
    let mut display = DISPLAY.lock();
    let bar = display.get_or_insert_with(|| {
        let style = ProgressStyle::with_template("{spinner} {prefix} [{bar:24}] {pos}/{len}{msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ");
        ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
            .with_style(style)
            .with_prefix(doing)
    });
    bar.update(|state| {
        state.set_len(expected as u64);
        state.set_pos(finished as u64);
    });
    bar.set_message(String::from_iter(running.iter().map(|name| format!("\n    {name}"))));
}
