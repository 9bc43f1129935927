//! Sends requests, and sorts Google's refusals by what to do about them. No text is matched.

use saltern_sdk::prelude::*;
use saltern_sdk::serde_json;

use crate::json::{items, text};
use crate::path::{CloudPath, Service};

/// How much of an answer that is not Google's own JSON a message quotes.
const LONGEST_QUOTE: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// There was no answer, or a passing error. A write may have been accepted all the same.
    Unclear,
    /// Another operation must end first.
    Busy,
    /// GKE's state forbids it, perhaps only because the cluster is busy.
    Precondition,
    InUse,
    /// It was changed since it was read.
    Stale,
    Exists,
    Missing,
    Forbidden,
    Refused,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
}

impl Failure {
    /// Sorts an error by its HTTP status and by the codes that it carries.
    pub fn new(status: u64, error: &Value, message: String) -> Self {
        // Answers say `resourceNotReady`, and finished operations `RESOURCE_NOT_READY`.
        let codes = items(&error["errors"]).iter().chain(items(&error["details"]));
        let codes = codes.flat_map(|it| [&it["reason"], &it["code"]]).chain([&error["status"]]);
        let codes = Vec::from_iter(codes.map(|it| text(it).replace('_', "").to_ascii_lowercase()));
        let has = |code: &str| codes.iter().any(|it| it.ends_with(code));
        let cause = match status {
            _ if has("resourcenotready") || has("clusteralreadyhasoperation") => Cause::Busy,
            _ if has("resourceinusebyanotherresource") => Cause::InUse,
            _ if has("ratelimitexceeded") || has("operationrateexceeded") => Cause::Unclear,
            _ if has("conditionnotmet") || has("aborted") => Cause::Stale,
            400 if has("failedprecondition") => Cause::Precondition,
            401 | 403 => Cause::Forbidden,
            404 => Cause::Missing,
            409 => Cause::Exists,
            412 => Cause::Stale,
            408 | 429 | 500 | 502..=504 => Cause::Unclear,
            _ => Cause::Refused,
        };
        Self { cause, message }
    }

    fn of(response: &Response) -> Self {
        let status = response.status;
        let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
        let error = &body["error"];
        if !error.is_object() {
            let words = String::from_utf8_lossy(&response.body);
            let words = Vec::from_iter(words.split_whitespace()).join(" ");
            let quote = String::from_iter(words.chars().take(LONGEST_QUOTE));
            let failure =
                Self::new(status.into(), error, format!("the server answered {status}: {quote}"));
            // A proxy's 404 says nothing of the thing.
            let cause =
                if failure.cause == Cause::Missing { Cause::Refused } else { failure.cause };
            return Self { cause, ..failure };
        }
        let code = error["errors"][0]["reason"].as_str().or(error["status"].as_str());
        let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
        let message = format!("Google answered {status}{code}: {}", text(&error["message"]));
        Self::new(status.into(), error, message)
    }

    /// The failure in the operator's words. `verb` is what could not be done to `path`.
    pub fn problem(&self, verb: &str, path: &CloudPath) -> Problem {
        let problem = Problem::new(format!("cannot {verb} `{path}`: {}", self.message));
        match (self.cause, path.service(), verb) {
            (Cause::Forbidden, Service::Storage, "read")
            | (Cause::Exists, Service::Storage, "create") => {
                problem.hint("bucket names are global, so this one may belong to someone else")
            }
            (Cause::Missing, _, "create") => problem.hint("what it belongs to must exist first"),
            _ => problem,
        }
    }
}

/// The JSON of a successful answer; null if it has no body.
pub fn send(host: &Reader, request: Request) -> Result<Value, Failure> {
    let unclear = |problem: Problem| Failure { cause: Cause::Unclear, message: problem.message };
    let is_read = request.method == "GET";
    let response = host.send(request).map_err(unclear)?;
    match response.status {
        200..300 if response.body.is_empty() && !is_read => Ok(Value::Null),
        200..300 => response.json().map_err(unclear),
        _ => Err(Failure::of(&response)),
    }
}

/// What Google has at a path. It is `None` only if Google says that there is no such thing.
pub fn read(host: &Reader, path: &CloudPath) -> Result<Option<Value>, Failure> {
    match send(host, path.request("GET")) {
        Ok(live) if live["name"] == path.name.as_str() => Ok(Some(live)),
        Ok(_) => {
            let message = "the server's answer is about something else".into();
            Err(Failure { cause: Cause::Refused, message })
        }
        Err(Failure { cause: Cause::Missing, .. }) => Ok(None),
        Err(failure) => Err(failure),
    }
}
