//! The double of Google Cloud, one for each test. Its README describes the control API.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use serde_json::Value;

pub const PROJECT: &str = "harbour-lab-4821";

pub struct Double {
    /// The value for `SALTERN_GCP_ENDPOINT`.
    pub url: String,
    /// The text of a service account's key file, which it accepts.
    pub key: String,
    process: Child,
}

impl Double {
    pub fn start() -> Self {
        let program = env::var_os("GCP_DOUBLE")
            .expect("GCP_DOUBLE is not set: `source scripts/tools.sh; need_gcp_double` sets it");
        let folder = tempfile::tempdir().unwrap();
        let key_file = folder.path().join("key.json");
        let mut command = Command::new(program);
        command.args(["--project", PROJECT, "--exit-with-stdin", "--key-file"]).arg(&key_file);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(process.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
        assert!(url.starts_with("http://127.0.0.1:"), "the double did not start");
        Self { url: url.trim().into(), key: fs::read_to_string(key_file).unwrap(), process }
    }

    /// Ends it, which closes its port.
    pub fn stop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }

    #[track_caller]
    fn control(&self, method: &str, topic: &str, body: &str) -> Value {
        let address = self.url.strip_prefix("http://").unwrap();
        let mut stream = TcpStream::connect(address).unwrap();
        let headers =
            format!("Host: {address}\r\nConnection: close\r\nContent-Length: {}", body.len());
        let request = format!("{method} /_double/{topic} HTTP/1.1\r\n{headers}\r\n\r\n{body}");
        stream.write_all(request.as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.1 2"), "{topic} {body}:\n{answer}");
        serde_json::from_str(answer.split_once("\r\n\r\n").unwrap().1).unwrap_or_default()
    }

    #[track_caller]
    pub fn get(&self, topic: &str) -> Value {
        self.control("GET", topic, "")
    }

    #[track_caller]
    pub fn list(&self, topic: &str) -> Vec<Value> {
        self.get(topic).as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn post(&self, topic: &str, body: Value) -> Value {
        self.control("POST", topic, &body.to_string())
    }

    pub fn clear_faults(&self) {
        self.control("DELETE", "faults", "");
    }

    /// What a client would read at a path; null if there is nothing.
    pub fn resource(&self, path: &str) -> Value {
        self.get("state")["resources"][path].clone()
    }

    /// The last part of each resource's path, sorted.
    pub fn names(&self) -> Vec<String> {
        let state = self.get("state");
        let paths = state["resources"].as_object().unwrap().keys();
        let mut names = Vec::from_iter(paths.map(|it| it.rsplit('/').next().unwrap().to_owned()));
        names.sort();
        names
    }
}

impl Drop for Double {
    fn drop(&mut self) {
        self.stop();
    }
}
