//! What is said where a minion presents its key. Each message is a line of JSON.
//!
//! The master opens with a [`Greeting`], which its key has signed. TLS then begins, under the
//! authority that the greeting names. The minion sends a [`Knock`], and gets one [`Verdict`] or,
//! while its key is pending, two.

use std::time::Duration;

use saltern_model::{Problem, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};

/// In each certificate that a master's key has issued, wherever its server is.
pub const SERVER_NAME: &str = "saltern-fleet";
/// For all that comes before the first verdict.
pub const PATIENCE: Duration = Duration::from_secs(15);
/// How long the second may take.
pub const LONGEST_WAIT: Duration = Duration::from_secs(60);
const LONGEST_LINE: u64 = 256 << 10;

#[derive(Serialize, Deserialize)]
pub struct Greeting {
    pub master: String,
    /// In PEM.
    pub authority: String,
    pub signature: Vec<u8>,
    pub nonce: String,
}

impl Greeting {
    pub fn statement(&self) -> [&[u8]; 3] {
        [b"greeting", self.master.as_bytes(), self.authority.as_bytes()]
    }
}

#[derive(Serialize, Deserialize)]
pub struct Knock {
    pub id: String,
    pub key: String,
    pub signature: Vec<u8>,
}

impl Knock {
    pub fn statement<'a>(&'a self, greeting: &'a Greeting) -> [&'a [u8]; 5] {
        ["knock", &greeting.master, &greeting.nonce, &self.id, &self.key].map(str::as_bytes)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Welcome(Pass),
    Pending,
    Refused(Problem),
}

/// A minion's way to the broker. It is of no use without the minion's key.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    pub jwt: String,
    pub way: Way,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Way {
    pub urls: Vec<String>,
    /// In place of those: the broker is on the master's own host.
    pub port: Option<u16>,
    /// In PEM. With none, the system's are trusted.
    pub authority: Option<String>,
    /// Its certificate has [`SERVER_NAME`] in place of its host's.
    pub is_ours: bool,
}

impl Way {
    /// How to log in there. `authority` is the file that holds the way's.
    pub fn options(
        &self,
        authority: &std::path::Path,
        jwt: String,
        user: nkeys::KeyPair,
    ) -> async_nats::ConnectOptions {
        let sign = move |nonce: Vec<u8>| {
            std::future::ready(user.sign(&nonce).map_err(async_nats::AuthError::new))
        };
        self.secured(authority, async_nats::ConnectOptions::with_jwt(jwt, sign))
    }

    pub fn secured(
        &self,
        authority: &std::path::Path,
        mut options: async_nats::ConnectOptions,
    ) -> async_nats::ConnectOptions {
        if self.authority.is_some() {
            options = options.add_root_certificates(authority.into());
        }
        if self.is_ours {
            options = options.tls_server_name(SERVER_NAME);
        }
        options.require_tls(true).ping_interval(Duration::from_secs(10))
    }
}

/// `HOST:PORT`, with brackets around an address of IPv6.
pub fn address(host: &str, port: u16) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

pub async fn say(stream: &mut (impl AsyncWrite + Unpin), message: &impl Serialize) -> Result<()> {
    stream.write_all((serde_json::to_string(message)? + "\n").as_bytes()).await?;
    Ok(stream.flush().await?)
}

pub async fn hear<T: DeserializeOwned>(stream: &mut (impl AsyncBufRead + Unpin)) -> Result<T> {
    // Salt's own master, on the same port, opens with ZeroMQ's greeting and then waits.
    if stream.fill_buf().await?.first().is_some_and(|it| !b"{\"".contains(it)) {
        return Err(Problem::new("what answers there is not Saltern"));
    }
    let mut line = Vec::new();
    stream.take(LONGEST_LINE).read_until(b'\n', &mut line).await?;
    serde_json::from_slice(&line).map_err(|_| Problem::new("the connection ended"))
}
