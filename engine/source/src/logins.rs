//! The credentials that the user has given to other tools. They are only ever read.

use std::fs::read;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use saltern_model::{Context, Result, Seconds, credential_text};
use serde_json::Value;
use url::Url;

use crate::Login;
use crate::program::Program;

/// The name under which Docker keeps the login for its own registry.
const DOCKER_HUB_LOGIN: &str = "https://index.docker.io/v1/";

/// The user name with which Docker's helpers mark a secret as an OAuth refresh token.
pub const IDENTITY_TOKEN: &str = "<token>";

/// What the environment says of the user's other tools.
#[derive(Default)]
pub struct User {
    /// The `.netrc` file.
    pub netrc: Option<PathBuf>,
    /// Files in the format of Docker's `config.json`. The first with a login wins.
    pub registry_configs: Vec<PathBuf>,
    /// A shell command in place of `ssh`.
    pub ssh_command: Option<String>,
    /// Nobody would answer `ssh`, even if there is a terminal.
    pub is_away: bool,
}

fn login(username: &str, secret: &str) -> Login {
    Login { username: Some(username.into()), secret: secret.into() }
}

impl User {
    pub(crate) fn in_netrc(&self, url: &Url) -> Option<Login> {
        from_netrc(&credential_text(&read(self.netrc.as_ref()?).ok()?), url.host_str()?)
    }

    pub(crate) fn for_registry(&self, host: &str, patience: Seconds) -> Result<Option<Login>> {
        let name = if host == crate::registry::DOCKER_HUB { DOCKER_HUB_LOGIN } else { host };
        for file in &self.registry_configs {
            let Ok(bytes) = read(file) else { continue };
            let config: Value = serde_json::from_str(&credential_text(&bytes))
                .context(|| format!("cannot read `{}`", file.display()))?;
            let helper = config["credHelpers"][name].as_str().or(config["credsStore"].as_str());
            let found = helper.and_then(|helper| from_docker_helper(helper, name, patience));
            if let Some(found) = found.or_else(|| from_auths(&config["auths"], name)) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

/// `default` is not used: it would go to whichever host a source names.
fn from_netrc(text: &str, host: &str) -> Option<Login> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    let mut words = lines.flat_map(str::split_whitespace).map(|it| it.trim_matches('"'));
    let (mut is_its, mut username, mut password) = (false, "", None);
    while let Some(word) = words.next() {
        match word {
            "machine" | "default" if is_its => break,
            "machine" => is_its = words.next()?.eq_ignore_ascii_case(host),
            "login" if is_its => username = words.next()?,
            "password" if is_its => password = words.next(),
            "login" | "password" | "account" => drop(words.next()),
            _ => {}
        }
    }
    Some(login(username, password?))
}

/// Helpers are configured in git's own files, and most are git's own programs, so git runs them.
pub fn from_git_helpers(url: &Url, username: Option<&str>, patience: Seconds) -> Option<Login> {
    let mut command = Command::new("git");
    command.args(["credential", "fill"]).env("GIT_TERMINAL_PROMPT", "0").env_remove("GIT_DIR");
    let username = username.filter(|it| !it.contains(char::is_control));
    let username = username.map(|it| format!("username={it}\n")).unwrap_or_default();
    let repository = url[..url::Position::AfterPath].trim_end_matches("/info/refs");
    let answer = Program::ask(&mut command, &format!("url={repository}\n{username}\n"), patience);
    // To have no git, or no login for it to give, is usual.
    if let Some(error) = answer.as_ref().err().filter(|it| it.kind() == ErrorKind::FileTooLarge) {
        tracing::warn!("git's credential helper gave no answer: {error}");
    }
    let answer = answer.ok()?;
    let field = |name: &str| answer.lines().find_map(|line| line.strip_prefix(name));
    Some(login(field("username=")?, field("password=")?))
}

fn from_docker_helper(helper: &str, name: &str, patience: Seconds) -> Option<Login> {
    let mut command = Command::new(format!("docker-credential-{helper}"));
    let unusable = |error: &std::io::Error| {
        tracing::warn!("the login helper `docker-credential-{helper}` gave no answer: {error}");
    };
    let answer = Program::ask(command.arg("get"), name, patience).inspect_err(unusable).ok()?;
    let answer: Value = serde_json::from_str(&answer).ok()?;
    Some(login(answer["Username"].as_str()?, answer["Secret"].as_str()?))
}

fn from_auths(auths: &Value, name: &str) -> Option<Login> {
    fn host(key: &str) -> Option<&str> {
        key.rsplit("://").next()?.split('/').next()
    }
    let (_, entry) = auths.as_object()?.iter().find(|(key, _)| host(key) == host(name))?;
    if let Some(token) = entry["identitytoken"].as_str().filter(|it| !it.is_empty()) {
        return Some(login(IDENTITY_TOKEN, token));
    }
    let Some(encoded) = entry["auth"].as_str().filter(|it| !it.is_empty()) else {
        return Some(login(entry["username"].as_str()?, entry["password"].as_str()?));
    };
    let pair = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    pair.split_once(':').map(|(username, secret)| login(username, secret))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn netrc_answers_only_for_the_host_that_it_names() {
        let text = "# machine b login no password no\r\nmachine a login one password machine\r\n\
                    machine B\r\n  password \"2\" login two\r\ndefault login any password 3\r\n";
        assert!(from_netrc(text, "a") == Some(login("one", "machine")));
        assert!(from_netrc(text, "b") == Some(login("two", "2")));
        assert!(from_netrc(text, "c").is_none());
    }
}
