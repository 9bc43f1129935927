//! An HTTP server that a test scripts, and that remembers what it was sent.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

#[derive(Clone, Debug)]
pub struct Request {
    /// The method and the target, as in `GET /v1`.
    pub line: String,
    /// By name in lower case.
    pub headers: BTreeMap<String, String>,
    pub arrived: Instant,
}

pub struct Reply {
    status: u16,
    headers: String,
    body: String,
}

impl Reply {
    pub fn new(status: u16, body: impl ToString) -> Self {
        Self { status, headers: String::new(), body: body.to_string() }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }
}

/// Gets a request, and how many came before it.
pub trait Script: Fn(&Request, usize) -> Reply + Send + Sync + 'static {}

impl<T: Fn(&Request, usize) -> Reply + Send + Sync + 'static> Script for T {}

#[derive(Default)]
struct Seen {
    requests: Mutex<Vec<Request>>,
    connections: AtomicUsize,
}

/// It listens until the test program ends, so no other test can be given its port.
pub struct Server {
    pub url: String,
    seen: Arc<Seen>,
}

impl Server {
    /// On a free port of the loopback address.
    pub fn start(script: impl Script) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        Self::accepting(url, move || listener.accept().unwrap().0, script)
    }

    pub fn on_socket(path: &Path, script: impl Script) -> Self {
        let (listener, url) =
            (UnixListener::bind(path).unwrap(), format!("unix://{}", path.display()));
        Self::accepting(url, move || listener.accept().unwrap().0, script)
    }

    /// Answers 200 to everything.
    pub fn agreeable() -> Self {
        Self::start(|_: &Request, _| Reply::new(200, "fine"))
    }

    fn accepting<S: Read + Write + Send + 'static>(
        url: String,
        accept: impl Fn() -> S + Send + 'static,
        script: impl Script,
    ) -> Self {
        let (server, script) = (Self { url, seen: Arc::default() }, Arc::new(script));
        let seen = server.seen.clone();
        std::thread::spawn(move || {
            loop {
                let (stream, seen, script) = (accept(), seen.clone(), script.clone());
                seen.connections.fetch_add(1, Ordering::SeqCst);
                std::thread::spawn(move || converse(stream, &seen, &*script));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.seen.requests.lock().unwrap().clone()
    }

    pub fn lines(&self) -> Vec<String> {
        self.requests().into_iter().map(|request| request.line).collect()
    }

    pub fn connections(&self) -> usize {
        self.seen.connections.load(Ordering::SeqCst)
    }
}

fn converse(stream: impl Read + Write, seen: &Seen, script: &impl Script) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(request) = read_request(&mut stream)? {
        let earlier = {
            let mut requests = seen.requests.lock().unwrap();
            requests.push(request.clone());
            requests.len() - 1
        };
        let Reply { status, headers, body } = script(&request, earlier);
        let length = body.len();
        let text =
            format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {length}\r\n\r\n{body}");
        stream.get_mut().write_all(text.as_bytes())?;
    }
    Ok(())
}

/// `None` once the client has hung up.
fn read_request(stream: &mut impl BufRead) -> io::Result<Option<Request>> {
    let head = stream.by_ref().lines().take_while(|line| !matches!(line.as_deref(), Ok("")));
    let head = head.collect::<io::Result<Vec<_>>>()?;
    let Some((first, rest)) = head.split_first() else { return Ok(None) };
    let headers = rest.iter().filter_map(|line| line.split_once(": "));
    let headers =
        BTreeMap::from_iter(headers.map(|(name, it)| (name.to_lowercase(), it.to_owned())));
    let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
    stream.read_exact(&mut vec![0; length])?;
    let line = first.trim_end_matches(" HTTP/1.1").into();
    Ok(Some(Request { line, headers, arrived: Instant::now() }))
}
