//! Starting, stopping and removing a container.

use std::time::Duration;

use saltern_sdk::machine::now;
use saltern_sdk::prelude::*;

use crate::engine::{self, Sort, send, text};

/// What an engine may take to end a container whose time to stop is up.
const SECONDS_TO_KILL: u64 = 30;

/// What an engine can be told to do with a container.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order<'a> {
    Start,
    Unpause,
    Restart(Option<u64>),
    Stop(Option<u64>),
    Signal(&'a str),
}

impl Order<'_> {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Unpause => "unpause",
            Self::Restart(_) => "restart",
            Self::Stop(_) => "stop",
            Self::Signal(_) => "kill",
        }
    }

    pub fn give(self, host: &Writer, container: &Value) -> Result<()> {
        let request = Sort::Container.request("POST", &[text(&container["Id"]), self.verb()]);
        let request = match self {
            Self::Restart(Some(wait)) | Self::Stop(Some(wait)) => {
                request.query("t", &wait.to_string())
            }
            Self::Signal(signal) => request.query("signal", signal),
            _ => request,
        };
        // 304 says that it is so already.
        let expected: &[u16] = if matches!(self, Self::Stop(_)) { &[304, 404] } else { &[304] };
        let sent = now();
        match engine::reach(host, request) {
            Err(_) if self.see_through(host, container, sent)? => Ok(()),
            answer => engine::accept(answer?, &format!("{} the container", self.verb()), expected)
                .map(drop),
        }
    }

    /// A stop or a restart is answered when it is over, which may be after `limits.read-time`. The
    /// engine goes on with it all the same. Returns whether it was carried out in its time.
    pub fn see_through(self, host: &Writer, container: &Value, sent: Duration) -> Result<bool> {
        match self {
            Self::Stop(wait) => await_end(host, container, sent, wait),
            // The engine may not have started it yet, and would tell nobody if that failed.
            Self::Restart(wait) if await_end(host, container, sent, wait)? => {
                Self::Start.give(host, container).map(|()| true)
            }
            _ => Ok(false),
        }
    }
}

/// Whether the process that `container` was seen with has ended in its time.
fn await_end(host: &Writer, container: &Value, sent: Duration, wait: Option<u64>) -> Result<bool> {
    let (id, started) = (text(&container["Id"]), &container["State"]["StartedAt"]);
    let goes_on = |it: &Value| state(it) != "stopped" && it["State"]["StartedAt"] == *started;
    while let Some(found) = Sort::Container.inspect(host, id)?.filter(goes_on) {
        let seconds = wait.or(found["Config"]["StopTimeout"].as_u64()).unwrap_or_default();
        if now().saturating_sub(sent).as_secs() > seconds.saturating_add(SECONDS_TO_KILL) {
            return Ok(false);
        }
        // Like the order, this is answered at the end, or else runs into the limit.
        if let Ok(answer) = host.send(Sort::Container.request("POST", &[id, "wait"])) {
            return Ok(matches!(answer.status, 200 | 404));
        }
    }
    Ok(true)
}

/// `running`, `paused` or `stopped`.
pub fn state(container: &Value) -> &'static str {
    match &container["State"] {
        state if state["Paused"] == true => "paused",
        // Podman does not count the time that it gives one to stop.
        state if state["Running"] == true || state["Status"] == "stopping" => "running",
        _ => "stopped",
    }
}

pub fn stop(host: &Writer, container: &Value, wait: Option<u64>) -> Result<()> {
    if state(container) == "paused" {
        Order::Unpause.give(host, container)?;
    }
    if state(container) == "stopped" { Ok(()) } else { Order::Stop(wait).give(host, container) }
}

/// Stops a container and removes it. Its volumes stay.
pub fn remove(host: &Writer, container: &Value, wait: Option<u64>) -> Result<()> {
    stop(host, container, wait)?;
    let request = Sort::Container.request("DELETE", &[text(&container["Id"])]);
    let is_leaving = container["HostConfig"]["AutoRemove"] == true;
    let expected: &[u16] = if is_leaving { &[404, 409] } else { &[404] };
    match send(host, request, "remove the container", expected)?.status {
        409 => host.pending("removing", Duration::from_millis(200)),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::rc::Rc;

    use saltern_sdk::fake::FakeHost;

    use super::*;

    fn running_since(time: &str) -> Value {
        json!({ "Id": "0123456789ab", "State": { "Running": true, "StartedAt": time } })
    }

    /// The fake host answers every request, so this begins where a restart has had no answer.
    #[derive(Spec)]
    #[spec(function = "test.restart", writes)]
    struct Unanswered {}

    impl Function for Unanswered {
        fn call(&self, host: &Writer) -> Result<Returned> {
            let order = Order::Restart(Some(300));
            order.see_through(host, &running_since("before"), Duration::ZERO).map(Returned::new)
        }
    }

    /// Its outcome and its requests, so many seconds on, if a start is answered with `status`.
    fn restart(seconds: u64, started: &'static str, status: u16) -> (Result<Value>, String) {
        let (mut host, verbs) = (FakeHost::default(), Rc::new(RefCell::new(Vec::new())));
        let seen = verbs.clone();
        host.now = Duration::from_secs(seconds);
        host.on_request(move |request| {
            let verb = request.path.rsplit('/').next().unwrap();
            seen.borrow_mut().push(verb.to_owned());
            match verb {
                "start" => Response::new(status, &json!({ "message": "its port is taken" })),
                _ => Response::new(200, &running_since(started)),
            }
        });
        (host.call("test.restart", &Unanswered {}).map(|it| it.value), verbs.take().join(" "))
    }

    #[test]
    fn a_restart_that_outlasts_its_request_is_waited_for() {
        assert_eq!(restart(120, "before", 204), (Ok(json!(true)), "json wait start".into()));
    }

    #[test]
    fn a_restart_that_is_over_does_not_wait_for_the_new_process() {
        assert_eq!(restart(120, "after", 304), (Ok(json!(true)), "json start".into()));
    }

    #[test]
    fn a_restart_fails_past_its_time_or_with_its_start() {
        assert_eq!(restart(331, "before", 204), (Ok(json!(false)), "json".into()));
        let problem = restart(120, "before", 500).0.unwrap_err();
        assert_eq!(problem.message, "cannot start the container: its port is taken");
    }
}
