//! Headless Chromium, driven over WebDriver.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::cluster::{free_port, tool};
use super::{Running, Site, wait_until};

/// It must reach nothing but the page.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --disable-dev-shm-usage \
    --no-proxy-server --window-size=1400,1000";
/// The key of an element's id, which the standard fixes.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";

pub struct Browser {
    port: u16,
    session: String,
    _driver: Running,
}

fn send(port: u16, method: &str, path: &str, body: &Value) -> std::io::Result<Value> {
    let (mut stream, body) = (TcpStream::connect(("127.0.0.1", port))?, body.to_string());
    let headers = format!("Host: 127.0.0.1:{port}\r\nContent-Length: {}", body.len());
    stream.write_all(format!("{method} {path} HTTP/1.1\r\n{headers}\r\n\r\n{body}").as_bytes())?;
    let (mut answer, mut head) = (BufReader::new(stream), String::new());
    while !head.ends_with("\r\n\r\n") && answer.read_line(&mut head)? > 0 {}
    let length = head
        .to_lowercase()
        .lines()
        .find_map(|it| it.strip_prefix("content-length:")?.trim().parse().ok());
    Ok(serde_json::from_reader::<_, Value>(answer.take(length.unwrap_or(0)))?["value"].take())
}

impl Browser {
    pub fn open(site: &Site, url: &str) -> Self {
        let (port, mut command) =
            (free_port(), site.program(tool("chromedriver").to_str().unwrap()));
        command.args([&format!("--port={port}"), "--silent"]).env("HOME", site.root());
        let driver = site.start(&mut command);
        wait_until("the driver listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let mut flags = Vec::from_iter(FLAGS.split_whitespace().map(str::to_owned));
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
        flags.push(format!("--user-data-dir={}", site.root().join("browser").display()));
        flags.extend(rustix::process::geteuid().is_root().then(|| "--no-sandbox".into()));
        let wishes = json!({
            "goog:chromeOptions": { "binary": tool("chromium"), "args": flags },
            "goog:loggingPrefs": { "browser": "ALL" },
        });
        let made =
            send(port, "POST", "/session", &json!({ "capabilities": { "alwaysMatch": wishes } }))
                .unwrap();
        let session =
            format!("/session/{}", made["sessionId"].as_str().unwrap_or_else(|| panic!("{made}")));
        let browser = Self { port, session, _driver: driver };
        browser.ask("POST", "url", json!({ "url": url }));
        browser
    }

    #[track_caller]
    fn ask(&self, method: &str, topic: &str, body: Value) -> Value {
        let answer = send(self.port, method, &format!("{}/{topic}", self.session), &body).unwrap();
        assert!(answer.get("error").is_none(), "{topic} {body}: {answer}");
        answer
    }

    /// Tries until it works, as the page may be drawing that element anew.
    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: Value) {
        let post = |topic: &str, body: &Value| {
            send(self.port, "POST", &format!("{}/{topic}", self.session), body).unwrap()
        };
        wait_until(&format!("`{selector}` takes a {action}"), || {
            let found = post("element", &json!({ "using": "css selector", "value": selector }));
            found[ELEMENT]
                .as_str()
                .is_some_and(|id| post(&format!("element/{id}/{action}"), &body).is_null())
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(selector, "click", json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, text: &str) {
        self.act(selector, "value", json!({ "text": text }));
    }

    /// The text of each visible element that matches.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let script = "return [...document.querySelectorAll(arguments[0])]
            .filter((it) => it.checkVisibility()).map((it) => it.textContent)";
        let texts =
            self.ask("POST", "execute/sync", json!({ "script": script, "args": [selector] }));
        serde_json::from_value(texts).unwrap()
    }

    /// What the console has had since the last call.
    pub fn complaints(&self) -> Vec<String> {
        let log = self.ask("POST", "se/log", json!({ "type": "browser" }));
        let severe = log.as_array().unwrap().iter().filter(|it| it["level"] == "SEVERE");
        severe.map(|it| it["message"].to_string()).collect()
    }

    /// A PNG.
    pub fn screenshot(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(self.ask("GET", "screenshot", json!({})).as_str().unwrap()).unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = send(self.port, "DELETE", &self.session, &json!({}));
    }
}
