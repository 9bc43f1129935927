//! What a process printed, with the scratch folder's path masked.

use std::fmt;
use std::path::Path;
use std::process::Output;

use serde_json::Value;

pub struct Ran {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    /// Without the progress lines, which come and go with the machine's speed.
    pub stderr: String,
}

impl Ran {
    pub fn new(output: Output, root: &Path) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).replace(root.to_str().unwrap(), "[ROOT]");
        let is_progress =
            |line: &str| line.starts_with("Planning: ") || line.starts_with("Applying: ");
        let stderr =
            text(&output.stderr).split_inclusive('\n').filter(|line| !is_progress(line)).collect();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{self}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// On either output.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.to_string().contains(words), "expected `{words}` in\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, words: &str) -> Self {
        assert!(!self.to_string().contains(words), "did not expect `{words}` in\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in\n{self}"))
    }

    /// Of a report in JSON: each resource as `id:action`, joined by spaces.
    #[track_caller]
    pub fn actions(&self) -> String {
        let pair = |it: &Value| {
            format!("{}:{}", it["id"].as_str().unwrap(), it["action"].as_str().unwrap())
        };
        Vec::from_iter(self.json()["resources"].as_array().unwrap().iter().map(pair)).join(" ")
    }
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "exit: {}\n{}",
            self.code.map_or("signal".into(), |code| code.to_string()),
            self.stdout
        )?;
        if self.stderr.is_empty() { Ok(()) } else { write!(f, "--- stderr\n{}", self.stderr) }
    }
}
