//! Where an endpoint is, and what lies inside it.

use std::fmt;
use std::path::PathBuf;

use saltern_model::{Context, Problem, Result};
use url::Url;

/// Where an endpoint is.
#[derive(Clone, Debug)]
pub struct Address {
    base: Url,
    pub(crate) route: Route,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Route {
    /// Through the proxy that the environment names, if any.
    Remote,
    /// Like `Remote`, but to no link-local or metadata address.
    Screened,
    Loopback,
    Socket(PathBuf),
}

impl Address {
    /// Reads an `https://`, `http://` or `unix://` URL.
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

    pub(crate) fn holds(&self, url: &Url) -> bool {
        self.below(url).is_some()
    }

    /// The path and query that lead from this address to `url`.
    pub(crate) fn below<'u>(&self, url: &'u Url) -> Option<&'u str> {
        let rest = url.as_str().strip_prefix(self.base.as_str().trim_end_matches('/'))?;
        let is_inside = rest.is_empty() || rest.starts_with(['/', '?']);
        (is_inside && url.origin() == self.base.origin()).then_some(rest)
    }

    /// Whether both are on one server, or both on this machine.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        self.base.origin() == other.base.origin()
            || [self, other].iter().all(|it| it.route == Route::Loopback)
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
