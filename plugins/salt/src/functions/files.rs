//! Functions that look at the state tree: `cp.*`, and some of `slsutil.*`.

use saltern_jinja::{Args, Source as Template, Value};
use saltern_sdk::{Problem, Result};

use super::{Entry, required, text_or};
use crate::config::read_text;
use crate::data::texts;
use crate::lower::split_url;
use crate::render::Scope;
use crate::tree::normalise;

pub const ALL: &[Entry] = &[
    ("cp.cache_file", |scope, name, arguments| {
        let (url, environment) = path_and_environment(scope, name, arguments)?;
        let (path, environment) = split_url(&url, &environment)
            .ok_or_else(|| Problem::new(format!("`{name}` takes only `salt://` URLs")))?;
        let path = scope
            .session
            .states
            .find(environment, path)?
            .map(|it| it.absolute_path())
            .transpose()?;
        Ok(path.map_or(false.into(), Value::from))
    }),
    ("cp.get_file_str", |scope, name, arguments| {
        let (url, environment) = path_and_environment(scope, name, arguments)?;
        Ok(text_at(scope, &url, Some(environment.into()))?
            .map_or(false.into(), |it| it.text.into()))
    }),
    ("cp.list_master", list),
    ("cp.list_master_dirs", list),
    ("cp.list_states", |scope, name, arguments| {
        let [environment] = arguments.bind(name, ["saltenv"])?;
        Ok(Value::from_iter(
            scope.session.states.sls_names(&text_or(environment, &scope.environment))?,
        ))
    }),
    ("slsutil.dir_exists", exists),
    ("slsutil.file_exists", exists),
    ("slsutil.path_exists", exists),
    ("slsutil.findup", find_up),
];

fn path_and_environment(scope: &Scope, name: &str, arguments: Args) -> Result<(String, String)> {
    let [path, environment] = arguments.bind(name, ["path", "saltenv"])?;
    Ok((required(name, "path", path)?.to_string(), text_or(environment, &scope.environment)))
}

/// The text under a `salt://` URL, or of a file of this machine.
pub fn text_at(scope: &Scope, url: &str, environment: Option<Value>) -> Result<Option<Template>> {
    if let Some((path, environment)) = split_url(url, &text_or(environment, &scope.environment)) {
        return scope.session.states.template(environment, path);
    }
    let path = url.strip_prefix("file://").unwrap_or(url);
    if !path.starts_with('/') {
        return Err(Problem::new(format!(
            "`{url}` is neither an absolute path nor a `salt://` URL"
        )));
    }
    scope.await_turn()?;
    Ok(read_text(path)?.map(|text| Template::new(path, text)))
}

fn list(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let [environment, prefix] = arguments.bind(name, ["saltenv", "prefix"])?;
    let listing = scope.session.states.list(&text_or(environment, &scope.environment), "")?;
    let prefix = text_or(prefix, "");
    let paths = if name == "cp.list_master" { &listing.files } else { &listing.folders };
    Ok(paths
        .iter()
        .filter(|it| !it.is_empty() && it.starts_with(prefix.trim_matches('/')))
        .collect())
}

fn exists(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let (path, environment) = path_and_environment(scope, name, arguments)?;
    let listing = scope.session.states.list(&environment, "")?;
    let is_file = name != "slsutil.dir_exists" && listing.files.contains(&path);
    Ok((is_file || name != "slsutil.file_exists" && listing.folders.contains(&path)).into())
}

fn find_up(scope: &Scope, name: &str, arguments: Args) -> Result<Value> {
    let [start, names, environment] =
        arguments.bind(name, ["startpath", "filenames", "saltenv"])?;
    let listing = scope.session.states.list(&text_or(environment, &scope.environment), "")?;
    let (start, names) = (normalise(&text_or(start, "")).unwrap_or_default(), texts(names));
    let above = start.rmatch_indices('/').map(|(at, _)| &start[..at]);
    let folders = std::iter::once(&*start).chain(above).chain([""]);
    let mut paths = folders
        .flat_map(|folder| names.iter().filter_map(move |it| normalise(&format!("{folder}/{it}"))));
    let found = paths.find(|it| listing.files.contains(it) || listing.folders.contains(it));
    found.map(Value::from).ok_or_else(|| {
        Problem::new(format!("there is no `{}` at or above `{start}`", names.join("` or `")))
    })
}
