//! A proxy in front of the shared cluster, which spoils the requests that a test chooses.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, LazyLock};
use std::thread;

use crate::support::cluster::{Cluster, free_port};
use crate::support::wait_until;

/// What becomes of one request.
pub enum Fate {
    Pass,
    /// The server never sees it.
    Refuse(u16),
    /// The server acts on it, and the client gets this status instead of its answer.
    Garble(u16),
    /// The server acts on it, and the connection ends with no answer.
    Drop,
    /// The server acts on it, and no answer ever comes.
    Hang,
}

/// The port of a `kubectl proxy`, which sees to TLS and signs in.
static UPSTREAM: LazyLock<u16> = LazyLock::new(|| {
    let port = free_port();
    Cluster::shared().serve("kubectl", &format!("--kubeconfig=kubeconfig proxy --port={port}"));
    wait_until("kubectl listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    port
});

/// Returns the proxy's URL. `judge` is given each request's first line.
pub fn start(judge: impl Fn(&str) -> Fate + Send + Sync + 'static) -> String {
    let (listener, judge) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(judge));
    let (url, upstream) = (format!("http://{}", listener.local_addr().unwrap()), *UPSTREAM);
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let judge = judge.clone();
            thread::spawn(move || serve(client, upstream, &*judge));
        }
    });
    url
}

/// Serves one request, and closes the connection.
fn serve(mut client: TcpStream, upstream: u16, judge: &dyn Fn(&str) -> Fate) -> io::Result<()> {
    let mut reader = BufReader::new(client.try_clone()?);
    let lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let head = Vec::from_iter(lines);
    let Some(first) = head.first() else { return Ok(()) };
    let length = |line: &String| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok();
    let mut body = vec![0; head.iter().find_map(length).unwrap_or(0)];
    reader.read_exact(&mut body)?;
    let (fate, mut answer) = (judge(first), Vec::new());
    if !matches!(fate, Fate::Refuse(_)) {
        let mut server = TcpStream::connect(("127.0.0.1", upstream))?;
        let head = format!("{}\r\nConnection: close\r\n\r\n", head.join("\r\n"));
        server.write_all(&[head.as_bytes(), &body].concat())?;
        server.read_to_end(&mut answer)?;
    }
    match fate {
        Fate::Pass => client.write_all(&answer),
        Fate::Refuse(status) | Fate::Garble(status) => write!(
            client,
            "HTTP/1.1 {status} Injected\r\nRetry-After: 0\r\nConnection: close\r\n\
             Content-Length: 8\r\n\r\ninjected"
        ),
        Fate::Drop => Ok(()),
        Fate::Hang => reader.read_to_end(&mut answer).map(drop),
    }
}
