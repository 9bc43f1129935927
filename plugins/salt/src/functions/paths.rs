//! The `file.*` functions that need no plugin of their own: paths as text, and owners' names.

use saltern_jinja::{Args, Value, normalize};
use saltern_sdk::Result;

use super::{Entry, ask, required};
use crate::data::texts;
use crate::render::Scope;

pub const ALL: &[Entry] = &[
    ("file.basename", |_, name, arguments| {
        Ok(path(name, arguments)?.rsplit('/').next().unwrap_or_default().into())
    }),
    ("file.dirname", |_, name, arguments| Ok(folder_of(&path(name, arguments)?).into())),
    ("file.join", |_, _, arguments| {
        Ok(texts(Some(arguments.positional.into())).into_iter().fold(String::new(), join).into())
    }),
    ("file.normpath", |_, name, arguments| Ok(normalize(&path(name, arguments)?).into())),
    ("file.get_user", |scope, name, arguments| {
        owner(scope, &path(name, arguments)?, "file.get_uid", "user.info")
    }),
    ("file.get_group", |scope, name, arguments| {
        owner(scope, &path(name, arguments)?, "file.get_gid", "group.info")
    }),
];

fn path(function: &str, arguments: Args) -> Result<String> {
    let [path] = arguments.bind(function, ["path"])?;
    Ok(required(function, "path", path)?.to_string())
}

fn folder_of(path: &str) -> &str {
    let head = &path[..path.rfind('/').map_or(0, |at| at + 1)];
    Some(head.trim_end_matches('/')).filter(|it| !it.is_empty()).unwrap_or(head)
}

fn join(start: String, part: String) -> String {
    match part.starts_with('/') {
        true => part,
        false if start.is_empty() || start.ends_with('/') => start + &part,
        false => start + "/" + &part,
    }
}

/// An owner with no name is its number.
fn owner(scope: &Scope, path: &str, get_number: &str, describe: &str) -> Result<Value> {
    let number = ask(scope, get_number, path)?;
    Ok(ask(scope, describe, &number.to_string())?.traverse("name", ":").unwrap_or(number))
}
