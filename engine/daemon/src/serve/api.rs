//! What the command line and the web page ask of the daemon. A refusal's body is a `Problem`.

use std::collections::HashMap;
use std::sync::Arc;

use http::request::Parts;
use http::{Method, StatusCode};
use saltern_model::{Problem, Result};
use saltern_store::{Home, RunHeader};

use super::reply::{Response, json, lines, refusal};
use crate::bus::Event;
use crate::keeper::Promise;
use crate::{Daemon, Keeper, apart};

const LARGEST_EVENTS: usize = 1 << 20;
const RUNS_LISTED: usize = 30;

struct Query(HashMap<String, String>);

impl Query {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn need(&self, name: &str) -> Result<&str> {
        self.get(name).ok_or_else(|| Problem::new(format!("the request names no `{name}`")))
    }
}

pub async fn answer(daemon: &Arc<Daemon>, request: Parts) -> Response {
    let pairs = url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    let query = Query(pairs.into_owned().collect());
    let keeper = query.need("stack").and_then(|name| daemon.stack(name));
    let route = async {
        Ok(match (&request.method, request.uri.path().strip_prefix("/api/").unwrap_or_default()) {
            (&Method::GET, "status") => json(StatusCode::OK, &daemon.overview()),
            (&Method::GET, "events") => events(daemon, &query),
            (&Method::GET, "fleet") => super::desk::overview(daemon).await?,
            (&Method::GET, "last") => json(StatusCode::OK, &keeper?.last_run()),
            (&Method::GET, "graph") => json(StatusCode::OK, &keeper?.picture()),
            (&Method::GET, "history") => {
                let (home, name) = (daemon.home.clone(), keeper?.name.clone());
                json(StatusCode::OK, &apart(move || history(&home, &name)).await??)
            }
            (&Method::GET, "run") => {
                let (home, name) = (daemon.home.clone(), keeper?.name.clone());
                let number = query.need("number")?.parse()?;
                json(StatusCode::OK, &apart(move || home.run(&name, number)).await??)
            }
            (&Method::POST, "sync") => order(keeper?, query, |it, _| it.sync().map(Some)).await?,
            (&Method::POST, "suspend") => {
                order(keeper?, query, |it, _| it.suspend().map(|()| None)).await?
            }
            (&Method::POST, "resume") => {
                order(keeper?, query, |it, _| it.resume().map(Some)).await?
            }
            (&Method::POST, "approve") => {
                order(keeper?, query, |it, query| it.approve(query.need("digest")?)).await?
            }
            (&Method::POST, "rollback") => {
                order(keeper?, query, |it, query| it.roll_back(query.get("to")).map(Some)).await?
            }
            _ => refusal(StatusCode::NOT_FOUND, "the daemon knows no such request"),
        })
    };
    route.await.unwrap_or_else(|problem: Problem| json(StatusCode::BAD_REQUEST, &problem))
}

/// The latest first.
fn history(home: &Home, stack: &str) -> Result<Vec<RunHeader>> {
    let numbers = home.run_numbers(stack)?.into_iter().rev().take(RUNS_LISTED);
    // One may have been trimmed meanwhile.
    Ok(numbers.filter_map(|number| Some(home.run(stack, number).ok()?.header)).collect())
}

/// With `wait`, the answer is the run that came of it. Otherwise it is null.
async fn order(
    keeper: Arc<Keeper>,
    query: Query,
    give: fn(&Keeper, &Query) -> Result<Option<Promise>>,
) -> Result<Response> {
    let waits = query.get("wait").is_some();
    let Some(promise) = apart(move || give(&keeper, &query)).await??.filter(|_| waits) else {
        return Ok(json(StatusCode::OK, &()));
    };
    let never = |_| Problem::new("the stack was suspended or stopped before its run began");
    Ok(json(StatusCode::OK, &promise.await.map_err(never)?))
}

/// The recent events, one a line, and with `follow` those that come. `follow=new` has only those.
fn events(daemon: &Daemon, query: &Query) -> Response {
    let line = |event: &Event| (serde_json::to_string(event).unwrap_or_default() + "\n").into();
    let (sender, response) = lines();
    let listener = query.get("follow").map(|it| daemon.bus.listen(it != "new"));
    let recent = if listener.is_some() { Vec::new() } else { daemon.bus.recent() };
    tokio::spawn(async move {
        let pour = async {
            for event in recent {
                let _ = sender.send(line(&event)).await;
            }
            let Some(listener) = listener else { return };
            while let Some(event) = listener.recv().await {
                let _ = sender.send(line(&event)).await;
            }
        };
        tokio::select! {
            () = pour => {}
            () = sender.closed() => {}
        }
    });
    response
}

/// The body is a list of events.
pub async fn publish(daemon: &Daemon, request: super::Request) -> Response {
    use http_body_util::{BodyExt, Limited};
    use saltern_model::protocol::beacon::Event;
    let Ok(body) = Limited::new(request.into_body(), LARGEST_EVENTS).collect().await else {
        return refusal(StatusCode::PAYLOAD_TOO_LARGE, "the events are larger than 1 MiB");
    };
    let Ok(events) = serde_json::from_slice::<Vec<Event>>(&body.to_bytes()) else {
        return refusal(StatusCode::BAD_REQUEST, "the body is no list of events");
    };
    events.into_iter().for_each(|it| daemon.bus.publish(it.tag, it.data));
    json(StatusCode::OK, &())
}
