//! The names of templates.

use crate::Dict;

/// The variables that tell an SLS where it is. `path` starts at the file root.
pub fn sls_variables(path: &str, sls: &str) -> Dict {
    let path = if sls.is_empty() { path.rsplit('/').next().unwrap_or(path) } else { path };
    let folder = folder_of(path);
    let variables = template_variables(path, folder);
    for (name, separator) in
        [("slspath", "/"), ("slsdotpath", "."), ("slscolonpath", ":"), ("sls_path", "_")]
    {
        variables.insert(name, folder.replace('/', separator));
    }
    variables
}

pub(crate) fn template_variables(file: &str, folder: &str) -> Dict {
    let tpldir = if folder.is_empty() { "." } else { folder };
    let tpldot = folder.replace('/', ".");
    Dict::from_iter([("tplfile", file), ("tpldir", tpldir), ("tpldot", &tpldot)])
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').unwrap_or_default().0
}

/// Python's `os.path.normpath`.
pub fn normalize(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().map_or(root == "/", |last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() && root.is_empty() { ".".into() } else { [root, &parts.join("/")].concat() }
}
