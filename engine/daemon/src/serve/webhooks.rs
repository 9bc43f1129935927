//! Pushes, as GitHub, GitLab and Gitea tell of them. One only makes the daemon look at a ref now.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Body;
use ring::hmac;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;

use super::guards::is_same;
use super::reply::{Response, json, refusal};
use super::{Guards, Request};
use crate::{Daemon, apart};

const LARGEST_BODY: usize = 32 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

/// A body is held whole before its signature is known, so only this many KiB are held at once.
static ROOM: Semaphore = Semaphore::const_new(2 * LARGEST_BODY / 1024);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Push {
    repository: Repository,
    project: Repository,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Repository {
    clone_url: String,
    ssh_url: String,
    html_url: String,
    git_http_url: String,
    git_ssh_url: String,
}

impl Repository {
    fn urls(&self) -> [&str; 5] {
        [&self.clone_url, &self.ssh_url, &self.html_url, &self.git_http_url, &self.git_ssh_url]
    }
}

enum Proof {
    /// GitLab sends the secret itself.
    Token,
    /// An HMAC-SHA256 of the body.
    Signature(Vec<u8>),
}

fn proof(headers: &HeaderMap, secret: &str) -> Option<Proof> {
    if let Some(token) = headers.get("x-gitlab-token") {
        return is_same(secret, token.as_bytes()).then_some(Proof::Token);
    }
    let text = |name| headers.get(name)?.to_str().ok();
    let github = text("x-hub-signature-256").and_then(|it| it.strip_prefix("sha256="));
    let digits = github.or_else(|| text("x-gitea-signature")).filter(|it| it.len() == 64)?;
    let byte = |at: usize| u8::from_str_radix(digits.get(at * 2..at * 2 + 2)?, 16).ok();
    (0..32).map(byte).collect::<Option<_>>().map(Proof::Signature)
}

fn read(body: &[u8]) -> serde_json::Result<Push> {
    if !body.starts_with(b"payload=") {
        return serde_json::from_slice(body);
    }
    let payload = url::form_urlencoded::parse(body).next().unwrap_or_default().1;
    serde_json::from_str(&payload)
}

pub async fn answer(daemon: &Daemon, guards: &Guards, request: Request) -> Response {
    let Some(secret) = &guards.webhook_secret else {
        return refusal(StatusCode::FORBIDDEN, "the config has no `daemon.webhook-secret`");
    };
    let unsigned = || refusal(StatusCode::UNAUTHORIZED, "the signature is missing or wrong");
    let too_large = || refusal(StatusCode::PAYLOAD_TOO_LARGE, "the body is larger than 32 MiB");
    let Some(proof) = proof(request.headers(), secret) else { return unsigned() };
    let size = request.body().size_hint().exact().unwrap_or(LARGEST_BODY as u64);
    if size > LARGEST_BODY as u64 {
        return too_large();
    }
    let receive = async {
        let room = ROOM.acquire_many(u32::try_from(size / 1024).unwrap_or_default()).await;
        (Limited::new(request.into_body(), LARGEST_BODY).collect().await, room)
    };
    let (body, _room) = match tokio::time::timeout(PATIENCE, receive).await {
        Ok((Ok(body), room)) => (body.to_bytes(), room),
        Ok((Err(_), _)) => return too_large(),
        Err(_) => return refusal(StatusCode::REQUEST_TIMEOUT, "the body did not come in time"),
    };
    let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
    let check = move || match proof {
        Proof::Signature(tag) if hmac::verify(&key, &body, &tag).is_err() => None,
        _ => Some(read(&body)),
    };
    let push = match apart(check).await {
        Ok(Some(Ok(push))) => push,
        Ok(Some(Err(error))) => {
            return refusal(StatusCode::BAD_REQUEST, &format!("the body is no push: {error}"));
        }
        Ok(None) => return unsigned(),
        Err(problem) => return json(StatusCode::INTERNAL_SERVER_ERROR, &problem),
    };
    let urls = [push.repository.urls(), push.project.urls()].concat();
    let concerned = Vec::from_iter(daemon.stacks().into_iter().filter(|it| it.follows(&urls)));
    concerned.iter().for_each(|keeper| keeper.poll_now());
    let names = Vec::from_iter(concerned.iter().map(|it| &it.name));
    daemon.bus.publish("saltern/webhook", json!({ "stacks": names }));
    json(StatusCode::ACCEPTED, &json!({ "stacks": names }))
}
