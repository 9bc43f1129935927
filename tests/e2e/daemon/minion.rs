//! A daemon that is the minion `web1`, with its config in `etc`, and its states in `salt`.

use std::fs::File;

use rustix::process::Signal;
use serde_json::Value;

use crate::support::{Ran, Running, Site, wait_until};

pub struct Minion<'a> {
    site: &'a Site,
    daemon: Running,
    _follower: Running,
    /// How many events have been passed.
    seen: usize,
}

/// Writes the minion's config, in which `SITE` stands for the site's folder.
pub fn configure(site: &Site, config: &str) {
    let roots = "id: web1\nfile_roots: {base: [SITE/salt]}\npillar_roots: {base: [SITE/pillar]}\n";
    write(site, "etc/minion", &format!("{roots}{config}"));
}

/// Replaces a file at one stroke, with the site's folder in place of `SITE`.
pub fn write(site: &Site, path: &str, text: &str) {
    site.write("../next", text.replace("SITE", &folder(site)));
    std::fs::create_dir_all(site.path(path).parent().unwrap()).unwrap();
    std::fs::rename(site.path("../next"), site.path(path)).unwrap();
}

pub fn folder(site: &Site) -> String {
    site.root().join("site").display().to_string()
}

/// `saltern call`, as the same minion. The words go through a shell.
pub fn call(site: &Site, words: &str) -> Ran {
    site.sh(&format!("$SALTERN call -c etc {words}"))
}

impl<'a> Minion<'a> {
    /// Returns once its beacons are watching.
    pub fn start(site: &'a Site, flags: &str) -> Self {
        Self::of(site, &mut site.command(&format!("daemon --no-self-heal --minion etc {flags}")))
    }

    pub fn of(site: &'a Site, command: &mut std::process::Command) -> Self {
        let file = |name| File::create(site.root().join(name)).unwrap();
        let mut daemon = site.start(command.stderr(file("daemon.log")));
        wait_until("Salt's config is read", || {
            assert!(!daemon.has_ended(), "{}", site.read("../daemon.log"));
            let log = site.read("../daemon.log");
            log.contains("Salt's config is read") || log.contains("the minion's")
        });
        let follower = site.start(site.command("events --follow -o json").stdout(file("events")));
        let mut minion = Self { site, daemon, _follower: follower, seen: 0 };
        minion.next("salt/minion/web1/start");
        minion.seen = 0;
        minion
    }

    pub fn events(&self) -> Vec<Value> {
        let text = self.site.read("../events");
        text.lines().map_while(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The data of the events whose tags start so.
    pub fn all(&self, prefix: &str) -> Vec<Value> {
        let fitting = self.events().into_iter().filter(|it| self.has(it, prefix));
        fitting.map(|mut it| it["data"].take()).collect()
    }

    fn has(&self, event: &Value, prefix: &str) -> bool {
        event["tag"].as_str().unwrap().starts_with(&prefix.replace("SITE", &folder(self.site)))
    }

    /// Waits for the next event whose tag starts so, and gives its data.
    #[track_caller]
    pub fn next(&mut self, prefix: &str) -> Value {
        self.next_where(prefix, |_| true)
    }

    #[track_caller]
    pub fn next_where(&mut self, prefix: &str, fits: impl Fn(&Value) -> bool) -> Value {
        let mut found = None;
        wait_until(&format!("there is an event `{prefix}`"), || {
            assert!(!self.daemon.has_ended(), "{}", self.log());
            std::thread::sleep(std::time::Duration::from_millis(20));
            let mut later = self.events().into_iter().enumerate().skip(self.seen);
            found = later.find(|(_, it)| self.has(it, prefix) && fits(&it["data"]));
            found.is_some()
        });
        let (place, mut event) = found.unwrap();
        self.seen = place + 1;
        event["data"].take()
    }

    /// Waits for an event, which may have come already.
    #[track_caller]
    pub fn any(&mut self, prefix: &str, fits: impl Fn(&Value) -> bool) -> Value {
        let seen = std::mem::take(&mut self.seen);
        let data = self.next_where(prefix, fits);
        self.seen = self.seen.max(seen);
        data
    }

    pub fn log(&self) -> String {
        self.site.read("../daemon.log")
    }

    pub fn signal(&self, signal: Signal) {
        self.daemon.signal(signal);
    }

    pub fn stop(self) {
        self.daemon.signal(Signal::TERM);
        self.daemon.wait().succeeds();
    }
}
