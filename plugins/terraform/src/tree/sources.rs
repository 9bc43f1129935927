//! The `source` of a module.

use saltern_sdk::protocol::calls::Download;
use saltern_sdk::{Problem, Result};

use crate::surroundings::Surroundings;

/// `path` from `base`, with no `.` in it, and `..` only at its start.
fn join(base: &str, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in base.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|it| *it != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    match (base.starts_with('/'), parts.join("/")) {
        (true, path) => format!("/{path}"),
        (false, path) if path.is_empty() => ".".into(),
        (false, path) => path,
    }
}

/// A git repository, and the module's folder in it.
fn repository(source: &str) -> Result<(Download, String)> {
    let (address, query) = source.split_once('?').unwrap_or((source, ""));
    let after_scheme = address.find("://").map_or(0, |at| at + 3);
    let (url, folder) = address
        .split_at(address[after_scheme..].find("//").map_or(address.len(), |at| after_scheme + at));
    let (url, folder) = match (url.strip_prefix("git::"), &Vec::from_iter(url.splitn(4, '/'))[..]) {
        (Some(url), _) => (url.into(), folder.into()),
        (_, [host @ ("github.com" | "bitbucket.org"), owner, name, inside @ ..]) => {
            let name = name.strip_suffix(".git").unwrap_or(name);
            (format!("https://{host}/{owner}/{name}.git"), inside.concat() + folder)
        }
        _ if url.starts_with("git@") => (url.into(), folder.into()),
        (_, parts) => {
            let is_registry = parts.len() >= 3 && !url.contains("://") && !url.contains("::");
            let message = match is_registry {
                true => format!("`{url}` is a module from a registry, which is not supported"),
                false => "a module can come only from a folder or from git".into(),
            };
            return Err(Problem::new(message)
                .hint("name a folder as `./NAME`, or a repository as `git::URL//FOLDER?ref=TAG`"));
        }
    };
    let mut revision = None;
    for pair in query.split('&').filter(|it| !it.is_empty()) {
        match pair.split_once('=').unwrap_or((pair, "")) {
            ("ref", name) => revision = Some(name.replace("%2F", "/").replace("%2B", "+")),
            ("depth", _) => {}
            (other, _) => {
                return Err(Problem::new(format!(
                    "`{other}` in a module's source is not supported"
                )));
            }
        }
    }
    match join(".", &folder) {
        folder if folder == ".." || folder.starts_with("../") => {
            Err(Problem::new("the module's folder is outside its repository"))
        }
        folder => Ok((Download::Git { url, revision }, folder)),
    }
}

/// The folder of a module that one in `caller` calls, and whether it was fetched for that.
pub fn folder(around: &Surroundings, caller: &str, source: &str) -> Result<(String, bool)> {
    let path = source.replace('\\', "/");
    match path.split('/').next() {
        Some("." | "..") => Ok((join(caller, &path), false)),
        _ if path.starts_with('/') => Ok((join("/", &path), false)),
        _ => {
            let (download, inside) = repository(source)?;
            Ok((join(&around.fetch(&download)?, &inside), true))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_source_is_taken_apart() {
        let cases = [
            (
                "git::https://a.test/r.git//m/n?ref=v1&depth=1",
                "https://a.test/r.git",
                Some("v1"),
                "m/n",
            ),
            ("git::file:///srv/r", "file:///srv/r", None, "."),
            ("github.com/o/r/m?ref=a%2Fb", "https://github.com/o/r.git", Some("a/b"), "m"),
            ("github.com/o/r.git//m", "https://github.com/o/r.git", None, "m"),
            ("git@a.test:o/r.git//m", "git@a.test:o/r.git", None, "m"),
        ];
        for (source, url, revision, folder) in cases {
            let download = Download::Git { url: url.into(), revision: revision.map(Into::into) };
            assert_eq!(repository(source), Ok((download, folder.into())));
        }
        for source in [
            "git::https://a.test/r//../x",
            "git::https://a.test/r?sshkey=x",
            "o/m/aws",
            "s3::https://a.test/b/c",
            "",
        ] {
            assert!(repository(source).is_err(), "{source}");
        }
    }
}
