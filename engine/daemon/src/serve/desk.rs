//! Requests for whatever else lives in the daemon's process, such as a fleet's master.

use std::sync::Arc;

use http::StatusCode;
use http_body_util::{BodyExt, Limited};
use saltern_model::{Problem, Result};
use serde_json::Value;

use super::Request;
use super::reply::{Response, json, lines, refusal};
use crate::{Daemon, apart};

const LARGEST_REQUEST: usize = 64 << 20;

/// What answers them. Each call may block, but for `troubles`.
pub trait Desk: Send + Sync {
    /// A request from the control socket. `say` sends one answer, and tells whether it was heard.
    fn serve(&self, request: Value, say: &dyn Fn(Value) -> bool) -> Result<()>;
    /// For the web page. Null if it has nothing to show.
    fn overview(&self) -> Result<Value>;
    /// What is not working, each in a sentence.
    fn troubles(&self) -> Vec<String>;
}

/// Each line of the answer is a `Result`.
pub async fn answer(daemon: &Daemon, request: Request) -> Response {
    let Some(desk) = daemon.desk.get().cloned() else {
        return refusal(StatusCode::SERVICE_UNAVAILABLE, "it is still starting");
    };
    let Ok(body) = Limited::new(request.into_body(), LARGEST_REQUEST).collect().await else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "the request is larger than 64 MiB");
    };
    let (sender, response) = lines();
    tokio::spawn(apart(move || {
        let say = |answer: Result<Value>| {
            let line = serde_json::to_string(&answer).unwrap_or_default() + "\n";
            sender.blocking_send(line.into()).is_ok()
        };
        let request = serde_json::from_slice(&body.to_bytes()).map_err(Problem::from);
        if let Err(problem) = request.and_then(|it| desk.serve(it, &|it| say(Ok(it)))) {
            say(Err(problem));
        }
    }));
    response
}

pub async fn overview(daemon: &Arc<Daemon>) -> Result<Response> {
    let desk = daemon.desk.get().cloned();
    Ok(json(StatusCode::OK, &apart(move || desk.map(|it| it.overview()).transpose()).await??))
}
