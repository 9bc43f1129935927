//! An operation that outlives its run is picked up, and never made twice.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use rustix::process::Signal;
use serde_json::json;

use super::dns;
use super::server::{Reply, Request, Server};
use crate::support::{Ran, Site, wait_until};

const STACK: &str = r#"
vars: { api: "" }
resources:
  www:
    kind: dns.record
    spec: { api: "${{ vars.api }}", name: www.example.org, type: A, value: 192.0.2.1 }
outputs:
  id: ${{ resources.www.outputs.id }}
"#;
const CREATE: &str = "POST /records";
const POLL: &str = "GET /operations/op-1";

/// Where the provider is. Only the test moves it on.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// It has the create, and does not answer yet.
    Silent,
    Working,
    Refusing(u16),
    /// It finishes at the next poll.
    AlmostDone,
    Done,
}

struct Provider {
    site: Site,
    server: Server,
    stage: Arc<Mutex<Stage>>,
}

impl Provider {
    fn new(first: Stage) -> Self {
        let (site, stage) = (dns::site(), Arc::new(Mutex::new(first)));
        site.write("saltern.yaml", STACK);
        let shared = stage.clone();
        let server = Server::start(move |request: &Request, _| {
            let now = || *shared.lock().unwrap();
            let record = json!({ "id": "rec-1", "name": "www.example.org", "type": "A", "value": "192.0.2.1" });
            match (request.line.as_str(), now()) {
                (_, Stage::Refusing(status)) => Reply::new(status, "not now"),
                (POLL, Stage::AlmostDone | Stage::Done) => {
                    *shared.lock().unwrap() = Stage::Done;
                    Reply::new(200, record)
                }
                (CREATE | POLL, _) => {
                    wait_until("the provider may answer", || now() != Stage::Silent);
                    Reply::new(202, json!({ "operation": "op-1" }))
                }
                (_, Stage::Done) => Reply::new(200, json!([record])),
                _ => Reply::new(200, json!([])),
            }
        });
        Self { site, server, stage }
    }

    fn enter(&self, stage: Stage) {
        *self.stage.lock().unwrap() = stage;
    }

    fn arguments(&self) -> String {
        format!("apply --yes {}", dns::flags(&self.server.url))
    }

    fn apply(&self) -> Ran {
        self.site.run(&self.arguments())
    }

    fn kill_an_apply_at(&self, line: &str) {
        let mut run = self.site.spawn(&self.arguments());
        wait_until(line, || self.server.lines().iter().any(|it| it == line) || run.has_ended());
        assert!(!run.has_ended(), "{}", run.wait());
        run.signal(Signal::KILL);
        assert_eq!(run.wait().code, None);
    }

    /// The idempotency key of each create.
    fn attempts(&self) -> Vec<String> {
        let creates = self.server.requests().into_iter().filter(|request| request.line == CREATE);
        creates.map(|request| request.headers["idempotency-key"].clone()).collect()
    }

    /// The record is on file with its id, as one that Saltern made.
    fn finish(&self) {
        self.enter(Stage::AlmostDone);
        self.apply().succeeds().says("1 created");
        self.site.run("output id").succeeds().says("rec-1");
        self.apply().succeeds().says("No changes");
        let plan = self.site.run("plan --destroy -o json --secret dns-token=../token");
        assert_eq!(plan.succeeds().actions(), "www:delete");
    }
}

#[test]
fn a_kill_while_polling_is_followed_by_more_polling() {
    let provider = Provider::new(Stage::Working);
    provider.kill_an_apply_at(POLL);
    provider.finish();
    assert_eq!(provider.attempts().len(), 1);
}

#[test]
fn a_kill_before_the_answer_repeats_the_create_under_the_same_attempt() {
    let provider = Provider::new(Stage::Silent);
    provider.kill_an_apply_at(CREATE);
    provider.finish();
    let attempts = provider.attempts();
    assert_eq!((attempts.len(), BTreeSet::from_iter(&attempts).len()), (2, 1), "{attempts:?}");
    assert_eq!(attempts[0].len(), 36);
}

#[test]
fn a_poll_that_is_turned_away_does_not_forget_the_operation() {
    let provider = Provider::new(Stage::Working);
    provider.kill_an_apply_at(POLL);
    for status in [401, 403, 502] {
        provider.enter(Stage::Refusing(status));
        provider.apply().exits(1).says(&format!("the server answered {status}: not now"));
    }
    provider.finish();
    assert_eq!(provider.attempts().len(), 1);
}

#[test]
fn an_operation_that_outlasts_the_limit_is_left_to_the_next_run() {
    let provider = Provider::new(Stage::Working);
    provider.site.configure("limits: { pending-time: 300ms }\n");
    provider.apply().exits(1).says("the next run picks that up").says("limits.pending-time");
    provider.site.configure("");
    provider.finish();
    assert_eq!(provider.attempts().len(), 1);
}
