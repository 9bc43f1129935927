//! A URL that something is fetched from, in any of git's spellings.

use std::fmt;
use std::path::PathBuf;

use percent_encoding::percent_decode_str;
use saltern_model::{Context, Problem, Result};
use url::Url;

use crate::Login;
use crate::checkout::without_spelling;

#[derive(Clone)]
pub struct Remote {
    /// As it was written, less its credentials.
    text: String,
    pub way: Way,
    /// The credentials that were in it.
    pub login: Option<Login>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    Local(PathBuf),
    Web(Url),
    Ssh(Ssh),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ssh {
    pub user: Option<String>,
    pub host: String,
    pub port: Option<u16>,
    pub path: String,
}

pub fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

impl Remote {
    /// No error quotes `text`, which may hold a password.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.strip_prefix("git::").unwrap_or(text);
        if text.contains(char::is_control) {
            return Err(Problem::new("the URL holds a control character"));
        }
        let plain = |way| Ok(Self { text: text.into(), way, login: None });
        if text.starts_with('/') {
            return plain(Way::Local(text.into()));
        }
        let url = || Url::parse(text).context(|| "the URL cannot be read".into());
        let (scheme, rest) = text.split_once(':').unwrap_or_default();
        match scheme.to_lowercase().as_str() {
            "http" | "https" => Ok(Self::on_the_web(url()?)),
            "file" => plain(Way::Local(url()?.to_file_path().map_err(|()| {
                Problem::new("a `file://` URL holds an absolute path, and no host")
            })?)),
            "ssh" | "git+ssh" => plain(Way::Ssh(Ssh::of_url(&url()?)?)),
            "" => Err(Problem::new("it is neither a URL nor an absolute path")),
            scheme if rest.starts_with("//") || rest.starts_with(':') => {
                Err(Problem::new(format!("the transport `{scheme}` is not supported"))
                    .hint("use `https://`, `http://`, `ssh://`, `USER@HOST:PATH` or `file://`"))
            }
            _ => {
                let (user, host) = match scheme.split_once('@') {
                    Some((user, host)) => (Some(user.into()), host),
                    None => (None, scheme),
                };
                let ssh = Ssh { user, host: host.into(), port: None, path: rest.into() };
                plain(Way::Ssh(ssh.checked()?))
            }
        }
    }

    fn on_the_web(mut url: Url) -> Self {
        let login = (!url.username().is_empty() || url.password().is_some()).then(|| Login {
            username: Some(decoded(url.username())),
            secret: decoded(url.password().unwrap_or_default()),
        });
        let _ = (url.set_username(""), url.set_password(None));
        Self { text: url.to_string(), way: Way::Web(url), login }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_local(&self) -> bool {
        matches!(self.way, Way::Local(_))
    }

    /// The same for each spelling of one repository.
    pub fn identity(&self) -> String {
        match &self.way {
            Way::Local(path) => {
                without_spelling(&path.canonicalize().as_ref().unwrap_or(path).to_string_lossy())
            }
            _ => without_spelling(&self.to_string()),
        }
    }

    /// The URL of a submodule, which may start at this one.
    pub fn join(&self, url: &str) -> Result<Self> {
        if !url.starts_with("./") && !url.starts_with("../") {
            return Self::parse(url);
        }
        let path_starts = match self.text.find("://") {
            Some(at) => self.text[at + 3..].find('/').map_or(self.text.len(), |it| at + 3 + it),
            None if self.is_local() => 0,
            None => self.text.find(':').map_or(0, |at| at + 1),
        };
        let (server, path) = self.text.split_at(path_starts);
        let mut names = Vec::from_iter(path.split('/').filter(|it| !it.is_empty()));
        for name in url.split('/') {
            match name {
                "" | "." => {}
                ".." if names.pop().is_some() => {}
                ".." => return Err(Problem::new("its URL leads above the server's root")),
                name => names.push(name),
            }
        }
        let slash = if server.ends_with(':') && !path.starts_with('/') { "" } else { "/" };
        let joined = Self::parse(&format!("{server}{slash}{}", names.join("/")))?;
        Ok(Self { login: self.login.clone(), ..joined })
    }
}

/// A URL's query is left out, as it may be a signature.
impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text.split('?').next().unwrap_or_default())
    }
}

impl Ssh {
    fn of_url(url: &Url) -> Result<Self> {
        if url.password().is_some() {
            return Err(Problem::new("an `ssh://` URL cannot hold a password"));
        }
        let path = decoded(url.path());
        Self {
            user: Some(decoded(url.username())).filter(|it| !it.is_empty()),
            host: url.host_str().unwrap_or_default().trim_matches(['[', ']']).into(),
            port: url.port(),
            path: path.strip_prefix('/').filter(|it| it.starts_with('~')).unwrap_or(&path).into(),
        }
        .checked()
    }

    /// `ssh` would take a leading dash for an option, and may put a host into a `ProxyCommand`.
    fn checked(self) -> Result<Self> {
        let is_plain = |word: &String| {
            !word.is_empty()
                && !word.starts_with('-')
                && word.chars().all(|it| it.is_ascii_alphanumeric() || "._-:@".contains(it))
        };
        if is_plain(&self.host) && self.user.iter().all(is_plain) && !self.path.starts_with('-') {
            return Ok(self);
        }
        Err(Problem::new("the URL's user, host or path is not one that `ssh` can be given"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_would_run_a_command_is_a_remote() {
        for url in [
            "ext::true",
            "fd::3",
            "-oProxyCommand=true:x",
            "ssh://-oProxyCommand=true/x",
            "ssh://a%60true%60@example.org/x",
            "git@example.org:--upload-pack=true",
            "https://example.org/a\nhost=b",
        ] {
            assert!(Remote::parse(url).is_err(), "{url}");
        }
    }

    #[test]
    fn a_relative_submodule_stays_on_its_server() -> Result<()> {
        for (parent, joined) in [
            ("https://u:p@example.org/team/site.git", "https://example.org/team/lib"),
            ("git@example.org:team/site", "git@example.org:team/lib"),
            ("ssh://example.org:22/team/site/", "ssh://example.org:22/team/lib"),
            ("file:///srv/site", "file:///srv/lib"),
            ("/srv/site", "/srv/lib"),
        ] {
            let parent = Remote::parse(parent)?;
            assert_eq!(parent.join("../lib")?.to_string(), joined);
            assert!(parent.join("../../../example.net/lib").is_err());
        }
        Ok(())
    }
}
