//! Which repository a folder is a checkout of.

use std::fs::read_to_string;
use std::path::Path;

/// The URL of the `origin` remote, then `//` and the folder's place in the repository. Spellings of
/// one URL give the same text, and credentials are left out.
pub fn remote_of(folder: &Path) -> Option<String> {
    let top = crate::directory::repository_of(folder)?;
    let mut git = top.join(".git");
    // In a worktree or a submodule, `.git` is a file that names the real folder.
    if let Ok(pointer) = read_to_string(&git) {
        git = top.join(pointer.strip_prefix("gitdir:")?.trim());
    }
    if let Ok(common) = read_to_string(git.join("commondir")) {
        git = git.join(common.trim());
    }
    let config = read_to_string(git.join("config")).ok()?;
    let inside = folder.strip_prefix(top).ok()?;
    Some(format!("{}//{}", without_spelling(origin_url(&config)?), inside.display()))
}

fn origin_url(config: &str) -> Option<&str> {
    let lines = config.lines().map(str::trim).skip_while(|line| *line != r#"[remote "origin"]"#);
    let mut settings = lines.skip(1).take_while(|line| !line.starts_with('['));
    settings.find_map(|line| Some(line.split_once('=').filter(|it| it.0.trim() == "url")?.1.trim()))
}

pub fn without_spelling(url: &str) -> String {
    let url = url.trim_matches('"');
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
