//! Paths from the stack's folder, which is `.`. Only the host knows where they lead.

/// `path` from `folder`, with each `.` and `..` resolved by its spelling, as Go does.
pub fn join(folder: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { folder };
    let is_absolute = path.starts_with('/') || start.starts_with('/');
    let mut names = Vec::new();
    for name in start.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => drop(names.pop()),
            _ => names.push(name),
        }
    }
    match (is_absolute, names.is_empty()) {
        (true, _) => format!("/{}", names.join("/")),
        (false, true) => ".".into(),
        (false, false) => names.join("/"),
    }
}

pub fn folder_of(file: &str) -> String {
    join(file, "..")
}

/// The last name of a path, without its extension.
pub fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// The way from `folder` to `path`, both as [`join`] gives them.
pub fn between(folder: &str, path: &str) -> String {
    let [from, to] =
        [folder, path].map(|it| Vec::from_iter(it.split('/').filter(|name| *name != ".")));
    let shared = from.iter().zip(&to).take_while(|(one, other)| one == other).count();
    join(&"../".repeat(from.len() - shared), &to[shared..].join("/"))
}
