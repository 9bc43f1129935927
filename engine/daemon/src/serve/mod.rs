//! The listeners: the control socket, the web page, and health, metrics and webhooks.

mod api;
mod desk;
mod guards;
mod metrics;
mod page;
mod reply;
mod webhooks;

use std::convert::Infallible;
use std::fs::{File, Permissions};
use std::io;
use std::net::SocketAddr;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use http::{Method, StatusCode};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use saltern_model::{Context, Result};
use saltern_store::Home;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};

pub use self::desk::Desk;
pub use self::guards::Guards;
use self::reply::{Response, refusal, text};
use crate::{Daemon, Place, Services};

pub const SOCKET: &str = "socket";
/// On each port, so that its visitors cannot use up the descriptors that runs need.
const MOST_CONNECTIONS: usize = 128;
/// For a handshake, and for a request's head.
const PATIENCE: Duration = Duration::from_secs(10);
const AFTER_FAILED_ACCEPT: Duration = Duration::from_millis(100);
/// `sun_path` holds 108 bytes, with the final zero.
const LONGEST_SOCKET_PATH: usize = 107;

type Request = http::Request<Incoming>;

/// Which listener a request came through.
#[derive(Clone, Copy, PartialEq)]
enum Door {
    Socket,
    Web,
    Public,
}

/// Bound, and not yet answering.
pub struct Listeners {
    socket: UnixListener,
    ports: Vec<(Door, TcpListener)>,
}

/// Calls `open` with a path to the socket that is short enough, however deep the home lies.
pub fn at_socket<T>(home: &Home, open: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let (folder, path) = (Place::folder(home), Place::folder(home).join(SOCKET));
    if path.as_os_str().len() <= LONGEST_SOCKET_PATH {
        return open(&path);
    }
    let folder = File::open(folder)?;
    open(Path::new(&format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd())))
}

pub fn bind(daemon: &Daemon, services: &Services) -> Result<Listeners> {
    let _inside = daemon.runtime.enter();
    let port = |door, address: SocketAddr| {
        let open = || {
            let listener = std::net::TcpListener::bind(address)?;
            listener.set_nonblocking(true)?;
            TcpListener::from_std(listener)
        };
        Ok((door, open().context(|| format!("cannot listen on {address}"))?))
    };
    let wanted = [(Door::Public, services.listen), (Door::Web, services.web)].into_iter();
    let ports = wanted.filter_map(|(door, it)| Some(port(door, it?))).collect::<Result<_>>()?;
    let socket = at_socket(&daemon.home, |path| {
        // The home's lock is held, so one that is there is a dead daemon's.
        let _ = std::fs::remove_file(path);
        let socket = UnixListener::bind(path)?;
        std::fs::set_permissions(path, Permissions::from_mode(0o600)).map(|()| socket)
    });
    Ok(Listeners { socket: socket.context(|| "cannot open the control socket".into())?, ports })
}

impl Listeners {
    pub fn serve(self, daemon: &Arc<Daemon>) {
        let guards = daemon.guards.read().clone();
        let scheme = if guards.tls.is_some() { "https" } else { "http" };
        for (door, listener) in self.ports {
            for address in listener.local_addr().iter() {
                if door == Door::Public {
                    tracing::info!("health, metrics and webhooks are at {scheme}://{address}");
                    continue;
                }
                tracing::info!("the web page is at {scheme}://{address}, {}", guards.token_place);
                if guards.tls.is_none() && !address.ip().is_loopback() {
                    tracing::warn!(
                        "with no `tls`, the page's token crosses the network in the clear"
                    );
                }
            }
            daemon.runtime.spawn(serve_port(daemon.clone(), door, listener));
        }
        daemon.runtime.spawn(serve_socket(daemon.clone(), self.socket));
    }
}

async fn serve_socket(daemon: Arc<Daemon>, listener: UnixListener) {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(tokio::spawn(converse(daemon.clone(), Door::Socket, stream))),
            Err(_) => sleep(AFTER_FAILED_ACCEPT).await,
        }
    }
}

async fn serve_port(daemon: Arc<Daemon>, door: Door, listener: TcpListener) {
    let seats = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(seat) = seats.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(AFTER_FAILED_ACCEPT).await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let (daemon, tls) = (daemon.clone(), daemon.guards.read().tls.clone());
        tokio::spawn(async move {
            let _seat = seat;
            let Some(tls) = tls else { return converse(daemon, door, stream).await };
            if let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(stream)).await {
                converse(daemon, door, stream).await;
            }
        });
    }
}

async fn converse(
    daemon: Arc<Daemon>,
    door: Door,
    stream: impl AsyncRead + AsyncWrite + Unpin + 'static,
) {
    let service = hyper::service::service_fn(move |request| {
        let daemon = daemon.clone();
        async move { Ok::<_, Infallible>(answer(&daemon, door, request).await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    let _ = builder.serve_connection(TokioIo::new(stream), service).await;
}

async fn answer(daemon: &Arc<Daemon>, door: Door, request: Request) -> Response {
    let guards = daemon.guards.read().clone();
    let reads = matches!(*request.method(), Method::GET | Method::HEAD);
    match (door, request.uri().path()) {
        (Door::Public | Door::Socket, "/healthz") if reads => text(StatusCode::OK, "ok\n"),
        (Door::Public | Door::Socket, "/readyz") if reads => match daemon.is_stopping() {
            true => text(StatusCode::SERVICE_UNAVAILABLE, "stopping\n"),
            false => text(StatusCode::OK, "ok\n"),
        },
        (Door::Public | Door::Socket, "/metrics") if reads => metrics::answer(daemon),
        (Door::Public, "/webhook") if request.method() == Method::POST => {
            webhooks::answer(daemon, &guards, request).await
        }
        // An event can start any reaction, so the page's token is not enough for it.
        (Door::Socket, "/publish") if request.method() == Method::POST => {
            api::publish(daemon, request).await
        }
        (Door::Socket, "/desk") if request.method() == Method::POST => {
            desk::answer(daemon, request).await
        }
        (Door::Public, _) => refusal(StatusCode::NOT_FOUND, "there is nothing here"),
        (Door::Web, path) if reads && let Some(file) = page::file(path) => file,
        (Door::Web, _) if !guards.admits(request.headers()) => {
            refusal(StatusCode::UNAUTHORIZED, "the token is missing or wrong")
        }
        (Door::Web | Door::Socket, _) => api::answer(daemon, request.into_parts().0).await,
    }
}
