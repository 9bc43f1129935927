//! Requests whose answers go on for as long as the server has news.

use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue, Method};
use http_body_util::BodyExt;
use saltern_model::cue::{Streamer, Tap};
use saltern_model::{Problem, Result};

use crate::{Address, Channel, Exchange, Network};

/// How often a silent stream asks whether it is still wanted.
const PULSE: Duration = Duration::from_secs(3);
/// A peer that vanishes sends no word of it, so a stream that is silent for so long is ended.
pub(crate) const LONGEST_SILENCE: Duration = Duration::from_secs(330);

/// One endpoint, with all that signs a request to it.
pub struct Feed {
    /// Names the endpoint and who signs in.
    pub name: String,
    /// Kept alive for as long as the feed is.
    pub network: Arc<Network>,
    /// The endpoint.
    pub address: Address,
    /// Who signs, if the host has a provider for that.
    pub channel: Option<Arc<Channel>>,
    /// Sent with each request.
    pub headers: HeaderMap,
}

impl Feed {
    /// The GET of `path`. Fails unless that is inside the endpoint, and changes nothing.
    pub fn exchange(&self, path: &str) -> Result<Exchange<'_>> {
        let refusal = || Problem::new(format!("`{path}` of `{}` cannot be followed", self.address));
        let url = self.address.join(path).ok_or_else(refusal)?;
        let exchange = Exchange {
            headers: self.headers.clone(),
            channel: self.channel.as_deref(),
            ..Exchange::new(&self.address, Method::GET, url)
        };
        match exchange.channel.map(|it| it.changes(&exchange)).transpose()?.flatten() {
            Some(true) => Err(refusal()),
            _ => Ok(exchange),
        }
    }
}

impl Streamer for Feed {
    fn name(&self) -> &str {
        &self.name
    }

    fn read(&self, path: &str, accept: Option<&str>, tap: &Tap<'_>) -> Result<u16> {
        let mut exchange = Exchange { tap: Some(tap), ..self.exchange(path)? };
        if let Some(accept) = accept {
            exchange.headers.insert(ACCEPT, HeaderValue::try_from(accept)?);
        }
        self.network.attempt(&exchange)?.map(|reply| reply.status).map_err(|lost| lost.problem)
    }
}

/// Hands a body over until it ends or breaks, which to a stream are the same.
pub(crate) async fn pour<B: BodyExt<Data: AsRef<[u8]>> + Unpin>(
    body: &mut B,
    tap: &Tap<'_>,
    longest_silence: Duration,
) {
    let mut last_heard = Instant::now();
    let mut is_wanted = tap(&[]);
    while is_wanted && last_heard.elapsed() < longest_silence {
        is_wanted = match tokio::time::timeout(PULSE.min(longest_silence), body.frame()).await {
            Ok(Some(Ok(frame))) => {
                last_heard = Instant::now();
                frame.data_ref().is_none_or(|piece| tap(piece.as_ref()))
            }
            Ok(_) => false,
            Err(_) => tap(&[]),
        };
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;

    use super::*;
    use crate::transport::driver;

    #[test]
    fn a_stream_that_falls_silent_ends_though_it_is_still_wanted() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let _server = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            stream.peek(&mut [0]).unwrap();
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
            stream
        });
        driver().unwrap().block_on(async {
            let client = reqwest::Client::builder().no_proxy().build().unwrap();
            let mut body = reqwest::Body::from(client.get(url).send().await.unwrap());
            let pouring = pour(&mut body, &|_| true, Duration::from_millis(20));
            assert!(tokio::time::timeout(LONGEST_SILENCE / 3, pouring).await.is_ok());
        });
    }
}
