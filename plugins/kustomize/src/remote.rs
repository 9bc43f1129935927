//! How Kustomize tells a git repository, and a folder in it, from a path or a plain URL.

const SCHEMES: [&str; 4] = ["https://", "http://", "ssh://", "file://"];

#[derive(Debug, PartialEq, Eq)]
pub struct Repository {
    pub url: String,
    pub folder: String,
    pub revision: Option<String>,
    /// Whether the text says that it is a repository, and not only could be read so.
    pub is_evident: bool,
}

fn strip_any_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

pub fn is_http(text: &str) -> bool {
    SCHEMES[..2].iter().any(|scheme| strip_any_case(text, scheme).is_some())
}

pub fn names_a_manifest(url: &str) -> bool {
    let path = url.split('?').next().unwrap_or_default();
    [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension))
}

/// A URL without its password and its query, either of which may be secret.
pub fn printable(url: &str) -> String {
    let url = url.split('?').next().unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let host_at = rest.split('/').next().and_then(|it| it.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host_at..])
}

impl Repository {
    pub fn parse(text: &str) -> Option<Self> {
        let (address, query) = text.split_once('?').unwrap_or((text, ""));
        let asked = |name: &str| {
            let found = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name);
            found.map(|(_, value)| value.into_owned()).filter(|it| !it.is_empty())
        };
        let revision = asked("ref").or_else(|| asked("version"));
        let (host, path) = split_host(strip_any_case(address, "git::").unwrap_or(address))?;
        let marked = marked_end(path);
        let end = match marked {
            Some(end) => end,
            None if host == "file://" => path.len(),
            None => path.match_indices('/').map(|(at, _)| at).chain([path.len()]).nth(1)?,
        };
        let (name, folder) = path.split_at(end);
        (!name.is_empty()).then(|| Self {
            is_evident: marked.is_some() || revision.is_some() || host == "https://github.com/",
            url: host + name,
            folder: folder.trim_start_matches('/').into(),
            revision,
        })
    }
}

/// Where the repository's name ends, if the path shows that.
fn marked_end(path: &str) -> Option<usize> {
    let azure = path.find("_git/").map(|at| at + "_git/".len());
    let azure = azure.map(|start| path[start..].find('/').map_or(path.len(), |end| start + end));
    azure.or_else(|| path.find("//")).or_else(|| path.find(".git").map(|at| at + ".git".len()))
}

/// All up to the first sign after the host, and the rest.
fn split_host(address: &str) -> Option<(String, &str)> {
    let with_scheme = SCHEMES.iter().find_map(|it| Some((*it, strip_any_case(address, it)?)));
    let (scheme, rest) = with_scheme.unwrap_or(("", address));
    if scheme == "file://" {
        return Some((scheme.into(), rest));
    }
    let is_user = |name: &str| {
        name.starts_with(|it: char| it.is_ascii_alphabetic())
            && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '-')
    };
    let user_length = rest.find('@').filter(|at| is_user(&rest[..*at])).map_or(0, |at| at + 1);
    let (user, rest) = rest.split_at(user_length);
    let is_github = strip_any_case(rest, "github.com").is_some_and(|it| it.starts_with(['/', ':']));
    let end = match scheme {
        "" if user.is_empty() && !is_github => return None,
        "" => rest.find(['/', ':'])?,
        _ => rest.find('/')?,
    };
    let (host, path) = rest.split_at(end + 1);
    Some(match is_github {
        true if scheme == "ssh://" || !user.is_empty() => (format!("{user}github.com:"), path),
        true => ("https://github.com/".into(), path),
        false => ([scheme, user, host].concat(), path),
    })
}
