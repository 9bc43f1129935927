//! Which repository a folder is a checkout of.

use std::path::Path;

/// The URL of the `origin` remote, then `//` and the folder's place in the repository. Spellings of
/// one URL give the same text, and credentials are left out.
pub fn remote_of(folder: &Path) -> Option<String> {
    let top = crate::directory::repository_of(folder)?;
    let url = crate::git::config_of(top).ok()?.strings("remote.origin.url")?.first()?.to_string();
    let inside = folder.strip_prefix(top).ok()?;
    Some(format!("{}//{}", without_spelling(&url), inside.display()))
}

pub fn without_spelling(url: &str) -> String {
    let rest = match url.split_once("://") {
        Some((_, rest)) => rest.to_owned(),
        None => url.replacen(':', "/", 1),
    };
    let (authority, path) = rest.split_once('/').unwrap_or((&rest, ""));
    let host = authority.rsplit('@').next().unwrap_or_default().to_lowercase();
    format!("{host}/{}", path.trim_end_matches('/').trim_end_matches(".git"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn spellings_of_one_remote_agree_and_drop_credentials() {
        for url in [
            "git@example.org:team/site.git",
            "https://ci:token@Example.org/team/site",
            "ssh://git@example.org/team/site.git/",
        ] {
            assert_eq!(super::without_spelling(url), "example.org/team/site");
        }
    }
}
