//! Starts a double, and talks to it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rsa::pkcs8::DecodePrivateKey;
use rsa::sha2::Sha256;
use serde_json::{Value, json};
use tempfile::TempDir;

pub const NONE: Value = Value::Null;

pub fn variable(name: &str) -> String {
    env::var(name)
        .unwrap_or_else(|_| panic!("{name} is not set: see need_gcp_double in scripts/tools.sh"))
}

/// The URL's path for a resource's path.
pub fn url(path: &str) -> String {
    match path.split('/').nth(2) {
        Some("locations") => format!("/v1/{path}"),
        _ if path.starts_with("projects/") => format!("/compute/v1/{path}"),
        _ => format!("/storage/v1/{path}"),
    }
}

/// Asserts that `actual` has every field of `expected`, where null means that one is absent.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    fn has(actual: &Value, expected: &Value) -> bool {
        match expected.as_object().filter(|fields| !fields.is_empty()) {
            Some(fields) => fields.iter().all(|(key, field)| has(&actual[key], field)),
            None => actual == expected,
        }
    }
    assert!(has(actual, &expected), "{actual:#}\nlacks {expected:#}");
}

/// One field of each item of a list.
pub fn column(list: &Value, field: &str) -> Value {
    list.as_array().into_iter().flatten().map(|item| item[field].clone()).collect()
}

#[derive(Debug)]
pub struct Answer {
    /// 0 if the connection was dropped.
    pub status: u16,
    /// A string if it is not JSON.
    pub body: Value,
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert!(matches!(self.status, 200 | 204), "{self:#?}");
        self.body
    }

    /// Asserts the status, and words that show that the refusal is for the intended reason.
    #[track_caller]
    pub fn refused(self, status: u16, words: &str) {
        assert!(self.status == status && self.body.to_string().contains(words), "{self:#?}");
    }
}

pub struct Double {
    pub child: Child,
    pub base: String,
    pub key: Value,
    pub token: String,
    agent: ureq::Agent,
    folder: TempDir,
}

impl Double {
    /// Operations end only by being polled, so that a slow machine changes nothing.
    pub fn start() -> Self {
        Self::with(&["--operation-millis", "600000"])
    }

    pub fn with(options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let key_file = folder.path().join("key.json");
        let mut child = Command::new(env!("CARGO_BIN_EXE_gcp-double"))
            .args([
                "--project",
                "lab",
                "--exit-with-stdin",
                "--discovery",
                &variable("GCP_DISCOVERY"),
            ])
            .arg("--key-file")
            .arg(&key_file)
            .args(options)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let base = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let key = serde_json::from_slice(&fs::read(key_file).unwrap()).unwrap();
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build();
        let mut double =
            Self { child, base, key, token: String::new(), agent: agent.into(), folder };
        double.sign_in();
        double
    }

    pub fn key_file(&self) -> PathBuf {
        self.folder.path().join("key.json")
    }

    pub fn sign_in(&mut self) {
        let answer = self.exchange(&self.jwt(json!({}))).ok();
        self.token = answer["access_token"].as_str().unwrap().into();
    }

    /// A JWT that is valid but for the claims in `changes`.
    pub fn jwt(&self, changes: Value) -> String {
        let now = jiff::Timestamp::now().as_second();
        let mut claims = json!({
            "iss": self.key["client_email"],
            "aud": self.key["token_uri"],
            "scope": "https://www.googleapis.com/auth/cloud-platform",
            "iat": now,
            "exp": now + 3600,
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let header = BASE64.encode(r#"{"alg":"RS256","typ":"JWT"}"#);
        let signed = format!("{header}.{}", BASE64.encode(claims.to_string()));
        let key = rsa::PrivateKey::from_pkcs8_pem(self.key["private_key"].as_str().unwrap());
        let signature = key.unwrap().pkcs1v15_sign::<Sha256>(signed.as_bytes()).unwrap();
        format!("{signed}.{}", BASE64.encode(signature))
    }

    pub fn exchange(&self, jwt: &str) -> Answer {
        let form =
            format!("grant_type=urn:ietf:params:oauth:grant-type:jwt-bearer&assertion={jwt}");
        self.raw("POST", "/token", "application/x-www-form-urlencoded", form)
    }

    pub fn raw(&self, method: &str, url: &str, media_type: &str, body: String) -> Answer {
        let mut request = ureq::http::Request::builder()
            .method(method)
            .uri(format!("{}{url}", self.base))
            .header("content-type", media_type);
        if !self.token.is_empty() {
            request = request.header("authorization", format!("Bearer {}", self.token));
        }
        let Ok(mut response) = self.agent.run(request.body(body).unwrap()) else {
            return Answer { status: 0, body: NONE };
        };
        let text = response.body_mut().read_to_string().unwrap();
        let body = serde_json::from_str(&text).unwrap_or(Value::String(text));
        Answer { status: response.status().as_u16(), body }
    }

    pub fn send(&self, method: &str, path: &str, body: Value) -> Answer {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.raw(method, &url(path), "application/json", body)
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, NONE)
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> Value {
        self.get(path).ok()
    }

    /// Polls an operation once. `path` is any path in its scope.
    pub fn poll(&self, path: &str, operation: &Value) -> Answer {
        let scope: Vec<_> =
            path.split('/').take(if path.contains("/global/") { 3 } else { 4 }).collect();
        self.get(&format!("{}/operations/{}", scope.join("/"), operation["name"].as_str().unwrap()))
    }

    #[track_caller]
    pub fn wait(&self, path: &str, operation: &Value) -> Value {
        let mut polls = (0..3).map(|_| self.poll(path, operation).ok());
        polls.find(|operation| operation["status"] == "DONE").expect("the operation is still open")
    }

    /// Sends a write, and sees its operation succeed.
    #[track_caller]
    pub fn write(&self, method: &str, path: &str, body: Value) {
        let operation = self.send(method, path, body).ok();
        assert_has(&self.wait(path, &operation), json!({"error": null}));
    }

    pub fn try_control(&self, command: &str, body: Value) -> Answer {
        self.raw("POST", &format!("/_double/{command}"), "text/plain", body.to_string())
    }

    #[track_caller]
    pub fn control(&self, command: &str, body: Value) -> Value {
        self.try_control(command, body).ok()
    }

    pub fn watch(&self, what: &str) -> Value {
        self.raw("GET", &format!("/_double/{what}"), "text/plain", String::new()).ok()
    }
}

impl Drop for Double {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
