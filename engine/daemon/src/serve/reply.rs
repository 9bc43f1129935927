//! The forms of an answer.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use http::StatusCode;
use http::header::{self, HeaderValue};
use http_body_util::{Either, Full};
use hyper::body::{Body, Bytes, Frame};
use saltern_model::Problem;
use serde::Serialize;
use tokio::sync::mpsc;

/// The page runs its own script and nothing else, and no other site may frame it.
const POLICY: &str =
    "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub type Response = http::Response<Either<Full<Bytes>, Lines>>;

/// A body that goes on for as long as its sender does.
pub struct Lines(mpsc::Receiver<Bytes>);

impl Body for Lines {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.0.poll_recv(context).map(|line| line.map(|it| Ok(Frame::data(it))))
    }
}

fn respond(status: StatusCode, form: &'static str, body: Either<Full<Bytes>, Lines>) -> Response {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let headers = [
        (header::CONTENT_TYPE, form),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CONTENT_SECURITY_POLICY, POLICY),
    ];
    response.headers_mut().extend(headers.map(|(name, it)| (name, HeaderValue::from_static(it))));
    response
}

pub fn whole(status: StatusCode, form: &'static str, body: impl Into<Bytes>) -> Response {
    respond(status, form, Either::Left(Full::new(body.into())))
}

pub fn text(status: StatusCode, body: impl Into<Bytes>) -> Response {
    whole(status, "text/plain; charset=utf-8", body)
}

pub fn json(status: StatusCode, value: &impl Serialize) -> Response {
    match serde_json::to_vec(value) {
        Ok(body) => whole(status, "application/json", body),
        Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()),
    }
}

pub fn refusal(status: StatusCode, why: &str) -> Response {
    json(status, &Problem::new(why))
}

pub fn lines() -> (mpsc::Sender<Bytes>, Response) {
    let (sender, receiver) = mpsc::channel(16);
    (sender, respond(StatusCode::OK, "application/x-ndjson", Either::Right(Lines(receiver))))
}
