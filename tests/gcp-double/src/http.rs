//! HTTP/1.1 with a thread per connection. Server libraries will not hang up in place of an answer.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use serde_json::Value;

const MAX_HEAD: u64 = 64 << 10;
const MAX_BODY: u64 = 16 << 20;

pub struct Request {
    pub method: String,
    /// Still percent-encoded.
    pub path: String,
    pub query: Vec<(String, String)>,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn new(method: &str, target: &str) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self {
            method: method.into(),
            path: path.into(),
            query: form_urlencoded::parse(query.as_bytes()).into_owned().collect(),
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    pub fn has_type(&self, media_type: &str) -> bool {
        self.header("content-type").is_some_and(|value| value.starts_with(media_type))
    }

    fn header_is(&self, name: &str, wanted: &str) -> bool {
        self.header(name).is_some_and(|value| value.eq_ignore_ascii_case(wanted))
    }
}

pub enum Reply {
    Json(u16, Value),
    Html(u16, &'static str),
    NoContent,
    HangUp,
}

impl Reply {
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Json(status, _) | Self::Html(status, _) => Some(*status),
            Self::NoContent => Some(204),
            Self::HangUp => None,
        }
    }
}

type Handler<'a> = dyn Fn(&Request) -> Reply + Sync + 'a;

pub fn serve(listener: &TcpListener, handler: &Handler) {
    thread::scope(|scope| {
        for stream in listener.incoming().flatten() {
            // A connection that breaks, or gets no thread, concerns only its own client.
            let _ = thread::Builder::new().spawn_scoped(scope, move || converse(&stream, handler));
        }
    });
}

fn converse(stream: &TcpStream, handler: &Handler) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    while !reader.fill_buf()?.is_empty() {
        let Ok(request) = read_request(&mut reader) else {
            return send(stream, &Reply::Html(400, "<title>Error 400 (Bad Request)</title>"), true);
        };
        let reply = handler(&request);
        send(stream, &reply, request.method != "HEAD")?;
        if matches!(reply, Reply::HangUp) || request.header_is("connection", "close") {
            break;
        }
    }
    Ok(())
}

fn malformed<E>(_: E) -> io::Error {
    io::ErrorKind::InvalidData.into()
}

fn read_line(reader: impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    reader.take(MAX_HEAD).read_until(b'\n', &mut line)?;
    if line.ends_with(b"\n") { Ok(line) } else { Err(malformed(())) }
}

/// Reads up to and including an empty line.
fn read_section(reader: impl BufRead) -> io::Result<Vec<u8>> {
    let mut reader = reader.take(MAX_HEAD);
    let mut section = Vec::new();
    loop {
        let line = read_line(&mut reader)?;
        section.extend(&line);
        if line.trim_ascii().is_empty() {
            return Ok(section);
        }
    }
}

fn read_request(reader: &mut BufReader<&TcpStream>) -> io::Result<Request> {
    let head = read_section(&mut *reader)?;
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).map_err(malformed)?;
    let (method, target) = parsed.method.zip(parsed.path).ok_or_else(|| malformed(()))?;
    let mut request = Request::new(method, target);
    for header in parsed.headers {
        request.headers.push((header.name.into(), String::from_utf8_lossy(header.value).into()));
    }

    if request.header_is("expect", "100-continue") {
        reader.get_mut().write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
    }
    if request.header_is("transfer-encoding", "chunked") {
        read_chunks(reader, &mut request.body)?;
    } else if let Some(length) = request.header("content-length") {
        read_more(reader, length.parse().map_err(malformed)?, &mut request.body)?;
    }
    Ok(request)
}

fn read_chunks(reader: &mut impl BufRead, body: &mut Vec<u8>) -> io::Result<()> {
    loop {
        match httparse::parse_chunk_size(&read_line(&mut *reader)?).map_err(malformed)? {
            httparse::Status::Complete((_, 0)) => return read_section(reader).map(drop),
            httparse::Status::Complete((_, size)) => read_more(reader, size, body)?,
            httparse::Status::Partial => return Err(malformed(())),
        }
        read_line(&mut *reader)?;
    }
}

fn read_more(reader: &mut impl Read, length: u64, body: &mut Vec<u8>) -> io::Result<()> {
    let fits = length.saturating_add(body.len() as u64) <= MAX_BODY;
    if fits && reader.take(length).read_to_end(body)? as u64 == length {
        Ok(())
    } else {
        Err(malformed(()))
    }
}

fn send(mut stream: &TcpStream, reply: &Reply, with_body: bool) -> io::Result<()> {
    let (status, media_type, body) = match reply {
        Reply::Json(status, value) => (status, "application/json", format!("{value:#}\n")),
        Reply::Html(status, page) => (status, "text/html", page.to_string()),
        Reply::NoContent => return stream.write_all(b"HTTP/1.1 204 No Content\r\n\r\n"),
        Reply::HangUp => return Ok(()),
    };
    let message = format!(
        "HTTP/1.1 {status} {}\r\nContent-Type: {media_type}; charset=UTF-8\r\nContent-Length: {}\r\n\r\n{}",
        if *status == 200 { "OK" } else { "Error" },
        body.len(),
        if with_body { &body } else { "" },
    );
    stream.write_all(message.as_bytes())
}
