//! Building requests and reading responses.

use crate::{Problem, Request, Response, Result, Value};

impl Request {
    /// A request to the manifest's `endpoint`, for the path made of `segments`. Each is escaped,
    /// so a user's text stays one segment.
    pub fn new(endpoint: &str, method: &str, segments: &[&str]) -> Self {
        Self {
            endpoint: endpoint.into(),
            method: method.into(),
            path: segments.iter().map(|segment| format!("/{}", escape(segment))).collect(),
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    /// Adds an escaped query parameter.
    #[must_use]
    pub fn query(mut self, name: &str, value: &str) -> Self {
        let joint = if self.path.contains('?') { '&' } else { '?' };
        self.path = format!("{}{joint}{}={}", self.path, escape(name), escape(value));
        self
    }

    /// Adds a header that the endpoint lists.
    #[must_use]
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Lets the host answer a GET with what the same one last got in this run, if that was 200 or 403.
    #[must_use]
    pub fn cached(self) -> Self {
        self.header("Cache-Control", "max-stale")
    }

    /// Sets a JSON body.
    #[must_use]
    pub fn json(self, body: &Value) -> Self {
        Self { body: body.to_string().into(), ..self.header("Content-Type", "application/json") }
    }
}

impl Response {
    /// A response with a JSON body, for tests.
    pub fn new(status: u16, body: &Value) -> Self {
        Self { status, headers: Vec::new(), body: body.to_string().into() }
    }

    /// A header's value.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Fails, with the server's words, unless the status is 2xx.
    pub fn success(&self) -> Result<()> {
        if (200..300).contains(&self.status) {
            return Ok(());
        }
        let words = String::from_utf8_lossy(&self.body);
        Err(Problem::new(format!("the server answered {}: {}", self.status, words.trim())))
    }

    /// The JSON body of a 2xx response.
    pub fn json(&self) -> Result<Value> {
        self.success()?;
        serde_json::from_slice(&self.body)
            .map_err(|error| Problem::new(format!("the server's answer is not JSON: {error}")))
    }
}

fn escape(text: &str) -> String {
    let escape_byte = |byte: u8| match byte {
        b'-' | b'.' | b'_' | b'~' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    text.bytes().map(escape_byte).collect()
}
