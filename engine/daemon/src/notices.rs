//! Posts notices to the operator's webhook, one at a time, so that no run waits for it.

use std::sync::Arc;

use http::Method;
use http::header::{CONTENT_TYPE, HeaderValue};
use saltern_model::{Limits, Problem, Result};
use saltern_network::{Address, Exchange, Network, Operator};
use serde_json::Value;
use tokio::sync::mpsc;
use url::Url;

use crate::{Daemon, apart};

/// The tag of a notice on the bus.
pub const TAG: &str = "saltern/notice";
const MOST_WAITING: usize = 256;

pub fn start(daemon: &Arc<Daemon>) {
    let (events, (sender, mut waiting)) = (daemon.bus.listen(false), mpsc::channel(MOST_WAITING));
    let guarded = daemon.clone();
    daemon.runtime.spawn(async move {
        while let Some(event) = events.recv().await {
            let url = (event.tag == TAG).then(|| guarded.guards.read().notify.clone()).flatten();
            if url.is_some_and(|url| sender.try_send((url, event)).is_err()) {
                tracing::warn!("a notice is dropped, as {MOST_WAITING} are waiting to be sent");
            }
        }
    });
    daemon.runtime.spawn(async move {
        while let Some((url, event)) = waiting.recv().await {
            // `event.send` can give this tag to any data.
            let mut notice = event.data.as_object().cloned().unwrap_or_default();
            notice.insert("time".into(), event.time.clone().into());
            if let Err(problem) = apart(move || post(url, &notice.into())).await.flatten() {
                tracing::warn!("a notice was not delivered: {problem}");
            }
        }
    });
}

fn post(url: Url, notice: &Value) -> Result<()> {
    let address = Address::parse(&url.origin().ascii_serialization())?;
    // It counts as read-only, and so is sent again on a fault: better twice than never.
    let mut exchange = Exchange::new(&address, Method::POST, url);
    exchange.headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    exchange.body = serde_json::to_vec(notice)?;
    match Network::new(Operator::default(), Limits::default()).send(exchange, &mut false)?.status {
        200..300 => Ok(()),
        status => Err(Problem::new(format!("`{address}` answered {status}"))),
    }
}
