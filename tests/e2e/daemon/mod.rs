//! The daemon, as a process of its own on a site.

mod beacons;
mod clusters;
mod control;
mod git;
mod healing;
mod loops;
pub mod minion;
pub mod page;
mod reactors;
mod schedules;
mod serving;
mod survival;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Running, Site};

/// Long enough for a daemon to do what it should not. A slow machine only makes the check weaker.
const A_WHILE: Duration = Duration::from_millis(600);

/// A daemon, which is killed if the test ends first.
pub struct Daemon<'a> {
    site: &'a Site,
    process: Running,
    log: PathBuf,
}

impl<'a> Daemon<'a> {
    /// Runs the binary with `arguments`, and returns once its socket answers.
    #[track_caller]
    pub fn start(site: &'a Site, arguments: &str) -> Self {
        Self::of(site, &mut site.command(arguments))
    }

    #[track_caller]
    pub fn of(site: &'a Site, command: &mut Command) -> Self {
        Self::named(site, "daemon", command)
    }

    /// One of several on a site.
    #[track_caller]
    pub fn named(site: &'a Site, name: &str, command: &mut Command) -> Self {
        let log = site.root().join(format!("{name}.log"));
        let process = site.start(command.stderr(File::create(&log).unwrap()));
        let daemon = Self { site, process, log };
        daemon.await_log("the daemon has started");
        daemon
    }

    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// Waits for something that must happen, and shows the log if it does not.
    #[track_caller]
    pub fn until(&self, what: &str, mut has_happened: impl FnMut() -> bool) {
        let (start, stat) = (Instant::now(), format!("/proc/{}/stat", self.process.id()));
        let is_alive = || fs::read_to_string(&stat).is_ok_and(|it| !it.contains(") Z "));
        while !has_happened() {
            let may_yet = start.elapsed() < Duration::from_secs(200) && is_alive();
            assert!(may_yet || has_happened(), "gave up waiting until {what}:\n{}", self.log());
            std::thread::sleep(Duration::from_millis(5) + start.elapsed() / 20);
        }
    }

    #[track_caller]
    pub fn await_log(&self, words: &str) {
        self.await_lines(words, 1);
    }

    #[track_caller]
    pub fn await_lines(&self, words: &str, count: usize) {
        self.until(&format!("the log says `{words}` {count} times"), || self.count(words) >= count);
    }

    /// How often the log has these words.
    pub fn count(&self, words: &str) -> usize {
        self.log().matches(words).count()
    }

    /// Until so many whole runs have ended, of all stacks.
    #[track_caller]
    pub fn await_runs(&self, count: usize) {
        self.await_lines("run (", count);
    }

    /// Until a file of the site holds this line and no other.
    #[track_caller]
    pub fn await_file(&self, path: &str, line: &str) {
        let holds =
            || fs::read_to_string(self.site.path(path)).is_ok_and(|it| it.trim_end() == line);
        self.until(&format!("`{path}` holds `{line}`"), holds);
    }

    /// What `saltern status` has from the daemon of one stack, or null.
    #[track_caller]
    pub fn status(&self, stack: &str) -> Value {
        let all = self.site.run("status -o json").succeeds().json();
        let found = all.as_array().unwrap().iter().find(|it| it["name"] == stack);
        found.map_or(Value::Null, |it| it["daemon"].clone())
    }

    /// The URL that follows these words in the log.
    #[track_caller]
    pub fn url(&self, words: &str) -> String {
        let log = self.log();
        log.split_once(words).unwrap().1.trim_start().split([',', '\n']).next().unwrap().into()
    }

    /// Kills it with no warning, and starts another.
    #[track_caller]
    pub fn killed_and_started(self, arguments: &str) -> Self {
        drop(self.process);
        Self::start(self.site, arguments)
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn signal(&self, signal: Signal) {
        self.process.signal(signal);
    }

    /// Stops it cleanly, and returns its log.
    #[track_caller]
    pub fn stop(self) -> String {
        self.signal(Signal::TERM);
        self.await_log("the daemon has stopped");
        let log = self.log();
        self.process.wait().succeeds();
        log
    }
}

pub fn give_it_a_while() {
    std::thread::sleep(A_WHILE);
}
