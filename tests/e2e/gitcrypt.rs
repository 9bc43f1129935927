//! Repositories that the real `git-crypt` and `gpg` have made, read without either.

mod keys;
mod secrecy;

use std::process::Command;

use crate::support::{Ran, SALTERN, Site};

/// In every encrypted file, and in nothing that may be shown or kept.
const CANARY: &str = "canary";
/// Its start in Base64.
const ENCODED: &str = "Y2FuYXJ5";

/// A repository in `site/`, with its author's GnuPG home and exported keys beside it.
struct Repository {
    site: Site,
}

impl Repository {
    /// An unlocked one, whose key is `../default.key`.
    fn new(attributes: &str) -> Self {
        let repository = Self { site: Site::new("") };
        repository.site.write(".gitattributes", attributes);
        // Saltern looks in the system's folders too, so the real tools must be shadowed.
        repository.sh(r#"
            mkdir -m 700 ../gnupg ../bin
            printf '#!/bin/sh\necho "$0 is not installed" >&2; exit 127\n' > ../bin/gpg
            chmod +x ../bin/gpg; cp ../bin/gpg ../bin/git-crypt
            git init -q; git config user.name Author; git config user.email author@example.org
            git-crypt init; git-crypt export-key ../default.key"#);
        repository
    }

    fn program(&self, program: &str) -> Command {
        let mut command = self.site.program(program);
        command
            .env("GNUPGHOME", self.site.root().join("gnupg"))
            .env("GIT_CONFIG_GLOBAL", "/dev/null");
        command
    }

    /// A script of the author's, with the real tools.
    #[track_caller]
    fn sh(&self, script: &str) -> Ran {
        self.site.start(self.program("bash").args(["-ec", script])).wait().succeeds()
    }

    /// Commits, and leaves ciphertext in the checkout.
    fn lock(&self) {
        self.sh("git add -A; git commit -qm files --allow-empty; git-crypt lock --all");
    }

    fn unlock(&self) {
        self.sh("git-crypt unlock ../default.key");
    }

    /// The binary, with neither tool.
    fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(SALTERN);
        let path = format!("{}/bin:{}", self.site.root().display(), std::env::var("PATH").unwrap());
        command.args(arguments.split_whitespace()).env("PATH", path);
        command
    }

    fn run(&self, arguments: &str) -> Ran {
        self.site.start(&mut self.command(arguments)).wait()
    }

    /// Runs it with the key and all of its log, and checks that it prints no plaintext.
    #[track_caller]
    fn discreetly(&self, arguments: &str) -> Ran {
        self.site.configure("secrets: { gitcrypt: ../default.key }");
        let ran = self.site.start(self.command(arguments).env("SALTERN_LOG", "debug")).wait();
        ran.never_says(CANARY).never_says(ENCODED)
    }

    /// Checks every file that Saltern keeps.
    #[track_caller]
    fn has_kept_no_plaintext(&self) {
        let search =
            format!(r#"grep -rla -e {CANARY} -e {ENCODED} "$SALTERN_HOME" "$SALTERN_CACHE""#);
        assert_eq!(self.site.sh(&search).exits(1).stdout, "");
    }
}

impl Drop for Repository {
    fn drop(&mut self) {
        let _ = self.program("gpgconf").args(["--kill", "all"]).output();
    }
}

fn config_map(name: &str, value: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  value: {value}\n")
}

/// Of a `render -o json` of such maps: each as `name=value`, or with what masks its data.
#[track_caller]
fn values(ran: Ran) -> String {
    let pair = |it: &serde_json::Value| {
        let value = it["data"].get("value").unwrap_or(&it["data"]);
        format!("{}={}", it["metadata"]["name"].as_str().unwrap(), value.as_str().unwrap())
    };
    Vec::from_iter(ran.succeeds().json().as_array().unwrap().iter().map(pair)).join(" ")
}
