//! One try of a request, over pooled connections.

use std::collections::HashMap;
use std::error::Error;
use std::sync::OnceLock;

use http::HeaderValue;
use http::header::AUTHORIZATION;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use reqwest::Client;
use saltern_model::{Limits, Problem, Result};
use tokio::runtime::Runtime;
use tokio::time::timeout;

use crate::address::Route;
use crate::screen::ScreeningResolver;
use crate::stream::{LONGEST_SILENCE, pour};
use crate::{Exchange, Reply};

/// Why a try brought no reply.
pub struct Lost {
    pub problem: Problem,
    /// Another try may do better.
    pub is_passing: bool,
    /// The server may have acted.
    pub is_unclear: bool,
}

/// The outer error ends the request; the inner one may be worth another try.
pub type Attempt = Result<Result<Reply, Lost>>;

impl Lost {
    fn broken(exchange: &Exchange<'_>, cause: &str, is_passing: bool, is_unclear: bool) -> Self {
        let Exchange { method, address, .. } = exchange;
        let problem = Problem::new(format!("{method} to `{address}` failed: {cause}"));
        Self { problem, is_passing, is_unclear }
    }

    fn past(self, setting: &str) -> Self {
        Self { problem: self.problem.hint(Limits::hint(setting)), ..self }
    }

    fn silent(exchange: &Exchange<'_>, limits: &Limits) -> Self {
        let cause = format!("no answer in {}", limits.read_time);
        Self::broken(exchange, &cause, false, true).past("read-time")
    }

    fn too_large(exchange: &Exchange<'_>, limits: &Limits) -> Self {
        let (address, limit) = (&exchange.address, limits.file_size);
        let problem = Problem::new(format!("`{address}` answered with more than {limit}"));
        Self { problem, is_passing: false, is_unclear: true }.past("file-size")
    }
}

pub fn driver() -> Result<&'static Runtime> {
    // One for the process, as the daemon has a transport for each stack.
    static DRIVER: OnceLock<Result<Runtime>> = OnceLock::new();
    let driver = DRIVER.get_or_init(|| {
        // Fails only if it is installed already.
        #[allow(deprecated, reason = "the other provider would add a second C library")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        Ok(tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?)
    });
    driver.as_ref().map_err(Clone::clone)
}

#[derive(Default)]
pub struct Transport {
    clients: Mutex<HashMap<Route, Client>>,
}

impl Transport {
    pub fn attempt(
        &self,
        exchange: &Exchange<'_>,
        token: Option<&str>,
        limits: &Limits,
    ) -> Attempt {
        let (driver, client) = (driver()?, self.client(&exchange.address.route, limits)?);
        let mut request = client.request(exchange.method.clone(), exchange.url.clone());
        if !exchange.body.is_empty() {
            request = request.body(exchange.body.clone());
        } else if exchange.method == http::Method::POST {
            // Google answers 411 without it.
            request = request.header(http::header::CONTENT_LENGTH, 0);
        }
        let request = request.headers(signed(exchange, token)?);
        let lost = |error: reqwest::Error| {
            let is_passing = !error.is_timeout() && !error.is_builder();
            let lost = Lost::broken(exchange, &cause(&error), is_passing, !error.is_connect());
            match (error.is_timeout(), error.is_connect()) {
                (true, true) => lost.past("connect-time"),
                (true, false) => lost.past("read-time"),
                (false, _) => lost,
            }
        };
        Ok(driver.block_on(async {
            let response = request.send().await.map_err(lost)?;
            receive::<reqwest::Body>(response.into(), exchange, limits, lost).await
        }))
    }

    fn client(&self, route: &Route, limits: &Limits) -> Result<Client> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(route) {
            return Ok(client.clone());
        }
        let builder = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(limits.connect_time.0)
            .read_timeout(limits.read_time.0);
        let builder = match route {
            Route::Remote => builder,
            Route::Screened => builder.dns_resolver(ScreeningResolver),
            Route::Loopback => builder.no_proxy(),
            Route::Socket(path) => builder.unix_socket(path.clone()),
        };
        let client = builder
            .build()
            .map_err(|error| Problem::new(format!("cannot set up HTTP: {}", cause(&error))))?;
        Ok(clients.entry(route.clone()).or_insert(client).clone())
    }
}

/// Through `kube`, which brings the cluster's TLS, proxy and sign-in.
pub fn attempt_on_cluster(
    client: &kube::Client,
    exchange: &Exchange<'_>,
    token: Option<&str>,
    limits: &Limits,
) -> Attempt {
    let path = exchange.address.below(&exchange.url).unwrap_or_default();
    let request = http::Request::builder().method(exchange.method.clone()).uri(path);
    let mut request = request.body(kube::client::Body::from(exchange.body.clone()))?;
    *request.headers_mut() = signed(exchange, token)?;
    let lost = |error: kube::Error| {
        let mut chain = std::iter::successors(Some(&error as &dyn Error), |it| (*it).source());
        let never_left = chain
            .any(|it| it.downcast_ref().is_some_and(hyper_util::client::legacy::Error::is_connect));
        match crate::cluster::sign_in_failure(&error) {
            Some(cause) => Lost::broken(exchange, &cause, false, false),
            None => {
                let cause = cause(&error);
                let is_passing = !cause.contains("certificate") && !cause.contains("elapsed");
                Lost::broken(exchange, &cause, is_passing, !never_left)
            }
        }
    };
    Ok(driver()?.block_on(async {
        let response = timeout(limits.read_time.0, client.send(request)).await;
        let response = response.map_err(|_| Lost::silent(exchange, limits))?.map_err(lost)?;
        receive(response, exchange, limits, lost).await
    }))
}

/// Reads a body whole, or hands it to the request's tap.
async fn receive<B: BodyExt<Data: AsRef<[u8]>> + Unpin>(
    response: http::Response<B>,
    exchange: &Exchange<'_>,
    limits: &Limits,
    lost: impl Fn(B::Error) -> Lost,
) -> Result<Reply, Lost> {
    let (head, mut frames) = response.into_parts();
    let mut reply = Reply { status: head.status.as_u16(), headers: head.headers, body: Vec::new() };
    if let Some(tap) = exchange.tap.filter(|_| reply.status == 200) {
        pour(&mut frames, tap, LONGEST_SILENCE).await;
        return Ok(reply);
    }
    let silent = |_| Lost::silent(exchange, limits);
    while let Some(frame) = timeout(limits.read_time.0, frames.frame()).await.map_err(silent)? {
        let Ok(piece) = frame.map_err(&lost)?.into_data() else { continue };
        if reply.body.len() + piece.as_ref().len() > limits.file_size.bytes() {
            return Err(Lost::too_large(exchange, limits));
        }
        reply.body.extend_from_slice(piece.as_ref());
    }
    Ok(reply)
}

fn signed(exchange: &Exchange<'_>, token: Option<&str>) -> Result<http::HeaderMap> {
    let mut headers = exchange.headers.clone();
    let agent = HeaderValue::from_static(concat!("saltern/", env!("CARGO_PKG_VERSION")));
    headers.entry(http::header::USER_AGENT).or_insert(agent);
    if let Some(token) = token {
        let mut value = HeaderValue::try_from(format!("Bearer {token}"))
            .map_err(|_| Problem::new("the access token cannot go in a header"))?;
        value.set_sensitive(true);
        headers.insert(AUTHORIZATION, value);
    }
    Ok(headers)
}

/// The innermost error, which names the cause and not the URL.
pub fn cause(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |it| (*it).source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
pub(crate) mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;
    use crate::Address;

    #[test]
    fn an_idle_connection_has_the_kernels_keep_alive_timer() {
        assert_kept_alive(|url| {
            let (transport, address) = (Transport::default(), Address::parse(url).unwrap());
            let exchange = Exchange::new(&address, http::Method::GET, address.join("/").unwrap());
            assert!(transport.attempt(&exchange, None, &Limits::default()).unwrap().is_ok());
            transport
        });
    }

    /// `ask` sends one request to the URL, and returns what holds its connection.
    pub(crate) fn assert_kept_alive<Pool>(ask: impl FnOnce(&str) -> Pool) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let answering = std::thread::spawn(move || {
            let (mut stream, client) = listener.accept().unwrap();
            BufReader::new(&stream).lines().find(|it| it.as_ref().unwrap().is_empty());
            stream.write_all(b"HTTP/1.1 204 Taken\r\n\r\n").unwrap();
            (stream, client)
        });
        let _pool = ask(&format!("http://{server}"));
        let (_open, client) = answering.join().unwrap();
        let ends = format!(":{:04X} 0100007F:{:04X} ", client.port(), server.port());
        // A read can skip a row while other sockets come and go.
        let mut tables = (0..100).map(|_| std::fs::read_to_string("/proc/net/tcp").unwrap());
        let row = tables.find_map(|it| Some(it.split_once(&ends)?.1.lines().next()?.to_owned()));
        let row = row.unwrap();
        assert!(row.split(' ').nth(2).unwrap().starts_with("02:"), "{row}");
    }
}
