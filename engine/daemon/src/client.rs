//! Talks to the daemon of a home, over its socket.

use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use saltern_model::{Context, Problem, Result, because};
use saltern_store::Home;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Overview, serve};

/// `status` must answer even if the daemon has been stopped in its tracks.
const STATUS_PATIENCE: Duration = Duration::from_secs(5);

/// `None` if no daemon is running.
fn connect(home: &Home) -> Result<Option<UnixStream>> {
    match serve::at_socket(home, |path| UnixStream::connect(path)) {
        Ok(stream) => Ok(Some(stream)),
        Err(error)
            if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) =>
        {
            Ok(None)
        }
        Err(error) => Err(because("cannot reach the daemon", error)),
    }
}

fn connected(home: &Home) -> Result<UnixStream> {
    connect(home)?.ok_or_else(|| {
        Problem::new(format!("no daemon is running on `{}`", home.root().display()))
            .hint("start one with `saltern daemon`, or set SALTERN_HOME as it has it")
    })
}

/// Returns the answer's body. In HTTP/1.0 that simply lasts until the connection ends.
fn send(
    mut stream: UnixStream,
    method: &str,
    target: &str,
    body: &str,
) -> Result<impl BufRead + use<>> {
    let silent = || "the daemon did not answer".into();
    let request =
        format!("{method} {target} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    // If it stops reading, its answer says why.
    let _ = stream.write_all(request.as_bytes());
    let (mut answer, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") {
        if answer.read_line(&mut head).context(silent)? == 0 {
            return Err(Problem::new("the daemon ended before it answered"));
        }
    }
    match head.split(' ').nth(1) {
        Some("200") => Ok(answer),
        _ => Err(serde_json::from_reader(answer)?),
    }
}

/// One request to `/api/ROUTE`.
pub fn ask<T: DeserializeOwned>(
    home: &Home,
    method: &str,
    route: &str,
    query: &[(&str, &str)],
) -> Result<T> {
    let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    Ok(serde_json::from_reader(send(
        connected(home)?,
        method,
        &format!("/api/{route}?{query}"),
        "",
    )?)?)
}

/// How the daemon is doing, if one is running.
pub fn overview(home: &Home) -> Result<Option<Overview>> {
    let Some(stream) = connect(home)? else { return Ok(None) };
    stream.set_read_timeout(Some(STATUS_PATIENCE))?;
    Ok(Some(serde_json::from_reader(send(stream, "GET", "/api/status", "")?)?))
}

/// Gives `each` the lines of an answer, for as long as they come and it returns true.
pub fn follow(home: &Home, target: &str, mut each: impl FnMut(&str) -> bool) -> Result<()> {
    for line in send(connected(home)?, "GET", target, "")?.lines() {
        if !each(&line?) {
            break;
        }
    }
    Ok(())
}

/// Puts events on the daemon's bus.
pub fn publish(home: &Home, events: &[saltern_model::protocol::beacon::Event]) -> Result<()> {
    send(connected(home)?, "POST", "/publish", &serde_json::to_string(events)?).map(drop)
}

/// Puts a request to the daemon's [`crate::Desk`], and gives the answers as they come. `None` if no
/// daemon is running.
pub fn converse<R: Serialize, T: DeserializeOwned>(
    home: &Home,
    request: &R,
) -> Result<Option<impl Iterator<Item = Result<T>> + use<R, T>>> {
    let Some(stream) = connect(home)? else { return Ok(None) };
    let lines = send(stream, "POST", "/desk", &serde_json::to_string(request)?)?.lines();
    Ok(Some(lines.map(|line| serde_json::from_str::<Result<T>>(&line?)?)))
}
