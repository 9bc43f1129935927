//! The way of one request: the token, the faults, the replay, the call and the log.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use crate::auth::Auth;
use crate::cloud::{Cloud, Outcome};
use crate::control;
use crate::discovery::Api;
use crate::error::{Result, require};
use crate::faults::{self, Fault, Matcher, Rule, When};
use crate::http::{Reply, Request};
use crate::json::Json;
use crate::operations::Change;

const LENGTH_REQUIRED: &str = "<!DOCTYPE html><title>Error 411 (Length Required)</title>\
    <p>POST requests require a <code>Content-length</code> header.";
const BAD_GATEWAY: &str = "<!DOCTYPE html><title>Error 502 (Server Error)</title>\
    <p>The server met a temporary error. Try again in 30 seconds.";

/// One request in the log.
#[derive(Serialize)]
pub struct Entry {
    pub seq: u64,
    pub method: String,
    pub path: String,
    pub call: Option<String>,
    query: BTreeMap<String, String>,
    body: Value,
    status: Option<u16>,
    error: Option<String>,
    pub write: bool,
    /// Whether this was a write that Google took on, whatever the client heard.
    accepted: bool,
    replay: bool,
    pub fault: Option<String>,
    pub operation: Option<String>,
}

pub struct Double {
    pub cloud: Cloud,
    pub auth: Auth,
    pub log: Vec<Entry>,
    pub faults: Vec<Rule>,
    pub holds: Vec<Matcher>,
}

impl Double {
    pub fn new(cloud: Cloud, auth: Auth) -> Self {
        Self { cloud, auth, log: Vec::new(), faults: Vec::new(), holds: Vec::new() }
    }

    pub fn answer(&mut self, request: &Request) -> Reply {
        self.cloud.finish_due();
        if let Some(command) = request.path.strip_prefix("/_double/") {
            return control::answer(self, command, request);
        }
        let mut entry = self.entry(request);
        let reply = self.answer_as_google(request, &mut entry);
        entry.status = reply.status();
        if let Reply::Json(400.., body) = &reply {
            let why = body.at("error.message").as_str().or(body["error_description"].as_str());
            entry.error = why.map(String::from);
        }
        self.log.push(entry);
        reply
    }

    fn entry(&mut self, request: &Request) -> Entry {
        let is_exchange = request.path == "/token";
        let call = self.cloud.discovery.call_name(request).map(String::from);
        let is_wait = call.as_ref().is_some_and(|call| call.ends_with("Operations.wait"));
        // A signed JWT is a credential, and a failing test prints the log.
        let body = if is_exchange || request.body.is_empty() {
            Value::Null
        } else {
            serde_json::from_slice(&request.body)
                .unwrap_or_else(|_| String::from_utf8_lossy(&request.body).into())
        };
        Entry {
            seq: self.cloud.tick(),
            method: request.method.clone(),
            path: request.path.clone(),
            call,
            query: request.query.iter().cloned().collect(),
            body,
            status: None,
            error: None,
            write: request.method != "GET" && !is_exchange && !is_wait,
            accepted: false,
            replay: false,
            fault: None,
            operation: None,
        }
    }

    fn answer_as_google(&mut self, request: &Request, entry: &mut Entry) -> Reply {
        let api = Api::of_url(&request.path);
        let now = self.cloud.now_millis();
        let is_exchange = request.path == "/token";
        let length = request.header("content-length").or(request.header("transfer-encoding"));
        if request.method == "POST" && length.is_none() {
            return Reply::Html(411, LENGTH_REQUIRED);
        }
        if !is_exchange && let Err(error) = self.auth.authenticate(request, now) {
            return error.reply(api);
        }
        if let Some(reply) = self.injected(When::Before, api, entry) {
            return reply;
        }
        let reply = if is_exchange {
            self.auth.exchange(request, now)
        } else {
            match self.perform(request, entry) {
                Ok(reply) => reply,
                Err(error) => return error.reply(api),
            }
        };
        entry.accepted = entry.write && !entry.replay;
        self.injected(When::After, api, entry).unwrap_or(reply)
    }

    fn injected(&mut self, when: When, api: Api, entry: &mut Entry) -> Option<Reply> {
        match faults::draw(&mut self.faults, when, entry)? {
            Fault::Error(error) => Some(error.reply(api)),
            Fault::Html502 => Some(Reply::Html(502, BAD_GATEWAY)),
            Fault::Drop => Some(Reply::HangUp),
            Fault::NoEffect => None,
        }
    }

    fn perform(&mut self, request: &Request, entry: &mut Entry) -> Result<Reply> {
        let mut call = self.cloud.discovery.parse(request)?;
        let request_id = call.parameter("requestId").map(str::to_ascii_lowercase);
        if let Some(id) = &request_id {
            require!(is_request_id(id), "requestId must be a UUID, and not all zeros");
            if let Some(first) = self.cloud.operations.iter().find(|it| it.request_id == request_id)
            {
                (entry.replay, entry.operation) = (true, Some(first.name.clone()));
                return Ok(Reply::Json(200, first.view()));
            }
        }
        let (target, kind, change) = match self.cloud.perform(&mut call)? {
            Outcome::Answer(body) => return Ok(Reply::Json(200, body)),
            Outcome::NoContent => return Ok(Reply::NoContent),
            Outcome::Accepted(target, kind, change) => (target, kind, change),
        };
        let operation = self.cloud.start(target, kind, change, entry.seq);
        operation.request_id = request_id;
        operation.held = self.holds.iter().any(|hold| hold.matches(entry));
        match faults::draw(&mut self.faults, When::Operation, entry) {
            Some(Fault::Error(error)) => operation.failure = Some(error),
            Some(Fault::NoEffect) if operation.change != Change::Create => {
                operation.change = Change::Nothing;
            }
            _ => {}
        }
        entry.operation = Some(operation.name.clone());
        Ok(Reply::Json(200, operation.view()))
    }
}

fn is_request_id(id: &str) -> bool {
    id.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && id.chars().all(|digit| digit == '-' || digit.is_ascii_hexdigit())
        && id.chars().any(|digit| !matches!(digit, '0' | '-'))
}
