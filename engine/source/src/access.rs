//! What the operator says of where things are fetched from, and as whom.

use std::collections::BTreeMap;
use std::path::PathBuf;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderValue;
use saltern_model::{Context, Problem, Result};

use crate::User;
use crate::remote::{Remote, decoded};

/// The operator's settings for fetching.
#[derive(Default)]
pub struct Access {
    /// Where what was fetched is kept. Without it, each run fetches into memory.
    pub cache: Option<PathBuf>,
    /// By a URL's prefix, what to put in its place.
    pub mirrors: BTreeMap<String, String>,
    /// By a URL's prefix, after mirrors. One whose secret is missing fails only where it is needed.
    pub credentials: BTreeMap<String, Result<Login>>,
    /// Where the user's usual credentials are.
    pub user: User,
}

/// Credentials. They have no `Debug`, so that nothing can print them.
#[derive(Clone, PartialEq)]
pub struct Login {
    /// Without one, the secret is a bearer token.
    pub username: Option<String>,
    /// A password or a token.
    pub secret: String,
}

impl Login {
    pub(crate) fn header(&self) -> Result<HeaderValue> {
        let text = match &self.username {
            Some(name) => {
                format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{}", self.secret)))
            }
            None => format!("Bearer {}", self.secret),
        };
        let mut value = HeaderValue::try_from(text)
            .map_err(|_| Problem::new("the token cannot go in a header"))?;
        value.set_sensitive(true);
        Ok(value)
    }
}

/// The entry with the longest prefix of `url`, and the rest of `url`. A prefix ends where a name
/// does, so `https://example.org` is none of `https://example.org.net`, nor of another port.
fn longest<'a, V>(entries: &'a BTreeMap<String, V>, url: &'a str) -> Option<(&'a V, &'a str)> {
    // Of two prefixes of one text, the longer sorts later.
    entries.iter().rev().find_map(|(prefix, value)| {
        let rest = url.strip_prefix(prefix.trim_end_matches('/'))?;
        let ends_a_name =
            prefix.ends_with(':') || matches!(rest, "" | ".git") || rest.starts_with(['/', '?']);
        (ends_a_name && (rest != ".git" || prefix.matches('/').count() != 2))
            .then_some((value, rest))
    })
}

impl Access {
    /// What a mirror makes of `url`, if one has it.
    pub(crate) fn mirror_of(&self, url: &str) -> Result<Option<String>> {
        let Some((mirror, rest)) = longest(&self.mirrors, url) else { return Ok(None) };
        if decoded(rest).split(['/', '\\', '?', '#']).any(|name| name == "..") {
            return Err(Problem::new("a URL that has a mirror cannot hold `..`"));
        }
        let is_joined = rest.is_empty() || rest == ".git" || rest.starts_with(['/', '?']);
        let mirror = mirror.trim_end_matches('/');
        Ok(Some(match mirror.ends_with(':') {
            true => format!("{mirror}{}", rest.trim_start_matches('/')),
            false => format!("{mirror}{}{rest}", if is_joined { "" } else { "/" }),
        }))
    }

    /// Where to really fetch `remote` from. Its own credentials do not go to a mirror.
    pub(crate) fn route(&self, remote: &Remote) -> Result<Remote> {
        match self.mirror_of(remote.text())? {
            Some(url) => Remote::parse(&url).context(|| "its mirror".into()),
            None => Ok(remote.clone()),
        }
    }

    pub(crate) fn login_for(&self, url: &str) -> Result<Option<Login>> {
        longest(&self.credentials, url).map(|(login, _)| login.clone()).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_prefix_that_ends_with_a_name_wins() -> Result<()> {
        let mirrors = [
            ("https://example.org", "file:///srv/all/"),
            ("https://example.org/team/", "git@example.net:"),
            ("git@example.org:", "https://example.net/copy"),
        ];
        let mirrors = mirrors.map(|(from, to)| (from.into(), to.into())).into();
        let access = Access { mirrors, ..Access::default() };
        for (url, mirrored) in [
            ("https://example.org/teams/a", Some("file:///srv/all/teams/a")),
            ("https://example.org/team/a", Some("git@example.net:a")),
            ("git@example.org:a", Some("https://example.net/copy/a")),
            ("https://example.org.net/a", None),
            ("https://example.org.git", None),
            ("https://example.org:8443/a", None),
        ] {
            assert_eq!(access.mirror_of(url)?.as_deref(), mirrored, "{url}");
        }
        assert!(access.mirror_of("https://example.org/a%2f..%2f..%2fb").is_err());
        Ok(())
    }
}
