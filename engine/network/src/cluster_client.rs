//! The HTTP client of one cluster, with its TLS and sign-in from `kube`.

use std::time::Duration;

use hyper_timeout::TimeoutConnector;
use hyper_util::client::legacy::Builder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use kube::{Client, Config};
use tower::{BoxError, ServiceBuilder};

/// As `reqwest` has it, for every other endpoint.
const PROBE_EVERY: Duration = Duration::from_secs(15);
const PROBES: u32 = 3;

/// `kube`'s own client sets no socket options, so it serves only where a proxy needs its tunnel.
pub fn build(config: Config) -> kube::Result<Client> {
    if config.proxy_url.is_some() {
        return Client::try_from(config);
    }
    let mut connector = TimeoutConnector::new(config.rustls_https_connector_with_connector(tcp())?);
    connector.set_connect_timeout(config.connect_timeout);
    let pool = Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).build(connector);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(Client::new(service, config.default_namespace))
}

fn tcp() -> HttpConnector {
    let mut connector = HttpConnector::new();
    connector.enforce_http(false);
    // Else a connection's first request waits 40 ms, for the delayed ACK of the TLS handshake.
    connector.set_nodelay(true);
    connector.set_keepalive(Some(PROBE_EVERY));
    connector.set_keepalive_interval(Some(PROBE_EVERY));
    connector.set_keepalive_retries(Some(PROBES));
    connector
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use tower::ServiceExt;

    use super::*;
    use crate::transport::driver;
    use crate::transport::tests::assert_kept_alive;

    #[test]
    fn an_idle_connection_has_the_kernels_keep_alive_timer() {
        assert_kept_alive(|url| {
            driver().unwrap().block_on(async {
                let client = build(Config::new(url.parse().unwrap())).unwrap();
                client.request_text(http::Request::default()).await.unwrap();
                client
            })
        });
    }

    #[test]
    fn a_small_write_is_not_held_back() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("https://{}", listener.local_addr().unwrap()).parse().unwrap();
        let stream = driver().unwrap().block_on(tcp().oneshot(url)).unwrap();
        assert!(stream.inner().nodelay().unwrap());
    }
}
