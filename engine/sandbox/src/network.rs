//! Sends requests over pooled connections, and tries again where that is safe.

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use reqwest::header::{HeaderMap, LOCATION, RETRY_AFTER};
use reqwest::{Client, Method};
use saltern_model::{Context, Limits, Problem, Result};
use url::Url;

const TRIES: u32 = 6;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);

/// Where an endpoint is.
#[derive(Clone, Debug)]
pub struct Address {
    base: Url,
    route: Route,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Route {
    /// Through the proxy that the environment names, if any.
    Remote,
    Loopback,
    Socket(PathBuf),
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(socket) = text.strip_prefix("unix://").filter(|path| path.starts_with('/')) {
            return Ok(Self {
                base: Url::parse("http://localhost")?,
                route: Route::Socket(socket.into()),
            });
        }
        let base = Url::parse(text).context(|| "the endpoint's URL cannot be read".into())?;
        let has_extras = !base.username().is_empty() || base.password().is_some();
        if !matches!(base.scheme(), "http" | "https")
            || has_extras
            || base.query().or(base.fragment()).is_some()
        {
            return Err(Problem::new(
                "the endpoint's URL is not a plain `https://`, `http://` or `unix://` one",
            )
            .hint("it cannot hold a user name, a password, a query or a fragment"));
        }
        let is_loopback = match base.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            _ => base.domain() == Some("localhost"),
        };
        Ok(Self { base, route: if is_loopback { Route::Loopback } else { Route::Remote } })
    }

    /// The URL of `path`, unless that leads anywhere but below this address.
    pub fn join(&self, path: &str) -> Option<Url> {
        let base = self.base.as_str().trim_end_matches('/');
        let url = Url::parse(&format!("{base}{path}")).ok()?;
        // A server may decode `%2F` before it resolves `..`.
        let decoded =
            url.path().to_lowercase().replace("%2f", "/").replace("%5c", "/").replace("%2e", ".");
        let climbs = path.split(['/', '?']).any(|it| it == "..")
            || decoded.split(['/', ';']).any(|it| it == "..");
        (!climbs && self.holds(&url)).then_some(url)
    }

    fn holds(&self, url: &Url) -> bool {
        let rest = url.as_str().strip_prefix(self.base.as_str().trim_end_matches('/'));
        url.origin() == self.base.origin()
            && rest.is_some_and(|it| it.is_empty() || it.starts_with(['/', '?']))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.route {
            Route::Socket(path) => write!(f, "unix://{}", path.display()),
            _ => f.write_str(self.base.as_str().trim_end_matches('/')),
        }
    }
}

/// One request.
pub struct Exchange {
    pub address: Address,
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// The endpoint does not call its method read-only.
    pub changes: bool,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// Started by the first request, so a run that sends none pays nothing.
#[derive(Default)]
pub struct Network {
    driver: OnceLock<Result<tokio::runtime::Runtime>>,
    clients: Mutex<HashMap<Route, Client>>,
}

impl Drop for Network {
    fn drop(&mut self) {
        self.driver
            .take()
            .into_iter()
            .flatten()
            .for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

impl Network {
    /// Sets `in_doubt` if a change went out and the server may or may not have made it.
    pub fn send(&self, exchange: &Exchange, limits: &Limits, in_doubt: &mut bool) -> Result<Reply> {
        let driver = self.driver.get_or_init(|| {
            Ok(tokio::runtime::Builder::new_multi_thread()
                .worker_threads(1)
                .enable_all()
                .build()?)
        });
        let driver = driver.as_ref().map_err(Clone::clone)?;
        let client = self.client(&exchange.address.route, limits)?;
        let Exchange { address, method, .. } = exchange;
        let may_repeat = !exchange.changes
            || method.is_idempotent()
            || exchange.headers.contains_key("idempotency-key");
        let mut tries = 0;
        let reply = loop {
            tries += 1;
            let result = driver.block_on(attempt(&client, exchange, limits.file_size.bytes()));
            let asked_wait =
                result.as_ref().ok().and_then(|reply| retry_after(&reply.as_ref()?.headers));
            // Whether to try again, and whether the server may have acted.
            let (is_passing, is_unclear) = match &result {
                Err(error) => (!error.is_timeout() && !error.is_builder(), !error.is_connect()),
                Ok(reply) => match reply.as_ref().map(|reply| reply.status) {
                    Some(429) => (true, false),
                    Some(503) => (true, asked_wait.is_none()),
                    Some(500 | 502 | 504) => (true, true),
                    status => (false, status.is_none()),
                },
            };
            *in_doubt |= is_unclear && exchange.changes;
            let backoff = (FIRST_BACKOFF * (1 << (tries - 1))).mul_f64(0.5 + fastrand::f64() / 2.0);
            let wait = asked_wait.unwrap_or_default().saturating_add(backoff);
            if !is_passing
                || (is_unclear && !may_repeat)
                || tries == TRIES
                || wait > limits.read_time.0
            {
                break result.map_err(|error| {
                    Problem::new(format!("{method} to `{address}` failed: {}", cause(&error)))
                })?;
            }
            tracing::info!("trying {method} to `{address}` again in {wait:.1?}");
            std::thread::sleep(wait);
        };
        let reply = reply.ok_or_else(|| {
            Problem::new(format!("`{address}` answered with more than {}", limits.file_size))
                .hint(Limits::hint("file-size"))
        })?;
        let location = reply.headers.get(LOCATION).filter(|_| (300..400).contains(&reply.status));
        match location.and_then(|it| exchange.url.join(it.to_str().ok()?).ok()) {
            Some(target) if !address.holds(&target) => Err(Problem::new(format!(
                "`{address}` redirected the request out of the endpoint, to `{}`",
                target.origin().ascii_serialization()
            ))
            .hint("no redirect is followed; if the server has moved, change the endpoint's URL")),
            _ => Ok(reply),
        }
    }

    fn client(&self, route: &Route, limits: &Limits) -> Result<Client> {
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(route) {
            return Ok(client.clone());
        }
        // Fails only if it is installed already.
        #[allow(
            deprecated,
            reason = "the other provider would add a second C library to the build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let builder = Client::builder()
            .user_agent(concat!("saltern/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(limits.connect_time.0)
            .read_timeout(limits.read_time.0);
        let builder = match route {
            Route::Remote => builder,
            Route::Loopback => builder.no_proxy(),
            Route::Socket(path) => builder.unix_socket(path.clone()),
        };
        let client = builder
            .build()
            .map_err(|error| Problem::new(format!("cannot set up HTTP: {}", cause(&error))))?;
        Ok(clients.entry(route.clone()).or_insert(client).clone())
    }
}

/// `None` if the body is larger than `limit`.
async fn attempt(
    client: &Client,
    exchange: &Exchange,
    limit: usize,
) -> reqwest::Result<Option<Reply>> {
    let mut request = client.request(exchange.method.clone(), exchange.url.clone());
    if !exchange.body.is_empty() {
        request = request.body(exchange.body.clone());
    }
    let mut response = request.headers(exchange.headers.clone()).send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(Reply {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        body,
    }))
}

/// Seconds, or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(text).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

/// The innermost error, which names the cause and not the URL.
fn cause(error: &reqwest::Error) -> String {
    let chain = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    chain.last().map(ToString::to_string).unwrap_or_default()
}
