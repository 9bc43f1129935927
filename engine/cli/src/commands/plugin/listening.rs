//! `plugin test` for a beacon: a daemon runs it, and its first event must be the expected one.

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use saltern_daemon::bus::Event;
use saltern_daemon::client;
use saltern_model::protocol::Object;
use saltern_model::{Problem, Result};
use saltern_store::Home;
use serde_json::{Value, json};

/// The plugins may have to be compiled first.
const TO_START: Duration = Duration::from_secs(300);
const TO_EMIT: Duration = Duration::from_secs(30);

/// The minion's config for one case.
pub fn config(beacon: &str, settings: &Object) -> String {
    json!({ "id": "test", "pillar_roots": {}, "beacons": { beacon: [settings] } }).to_string()
}

/// A daemon, which ends with this.
pub struct Listening {
    daemon: Child,
    home: Home,
}

impl Drop for Listening {
    fn drop(&mut self) {
        let _ = self.daemon.kill().and_then(|()| self.daemon.wait());
    }
}

impl Listening {
    /// Returns once the beacon has taken its first step.
    pub fn start(command: &mut Command, home: Home) -> Result<Self> {
        let daemon = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        let mut listening = Self { daemon, home };
        let configured = listening.first("saltern/minion/configured", TO_START)?;
        match configured["problems"][0].as_str() {
            Some(problem) => Err(Problem::new(problem)),
            None => Ok(listening),
        }
    }

    /// Fails unless the first event's data has these members.
    pub fn expect(&mut self, expected: &Object) -> Result<()> {
        let data = self.first("salt/beacon/", TO_EMIT)?;
        if expected.iter().all(|(name, value)| data[name] == *value) {
            return Ok(());
        }
        Err(Problem::new(format!("expected {}, and got {data}", json!(expected))))
    }

    fn first(&mut self, prefix: &str, patience: Duration) -> Result<Value> {
        let began = Instant::now();
        while began.elapsed() < patience && self.daemon.try_wait()?.is_none() {
            let mut found = None;
            // The daemon may not be listening yet.
            let _ = client::follow(&self.home, "/api/events", |line| {
                let is_it =
                    |it: &Event| it.tag.starts_with(prefix) || it.tag == "saltern/beacon/failed";
                found = serde_json::from_str(line).ok().filter(is_it);
                found.is_none()
            });
            match found {
                Some(Event { tag, data, .. }) if tag.starts_with(prefix) => return Ok(data),
                Some(failed) => {
                    return Err(Problem::new(failed.data["error"].as_str().unwrap_or_default()));
                }
                None => std::thread::sleep(Duration::from_millis(50)),
            }
        }
        let _ = self.daemon.kill();
        let log = self.daemon.stderr.take().map(std::io::read_to_string).transpose()?;
        Err(Problem::new(format!("no event came\n{}", log.unwrap_or_default())))
    }
}
