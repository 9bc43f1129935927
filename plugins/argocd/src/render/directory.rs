//! A plain folder of YAML, JSON and Jsonnet.

use saltern_sdk::prelude::*;

use super::{Job, inside};
use crate::application::{Directory, Variable};
use crate::glob::{Glob, Slashes};
use crate::object::not_an_object;
use crate::read::{document, text};

const EXTENSIONS: [&str; 4] = [".yaml", ".yml", ".json", ".jsonnet"];
const STACK_FILES: [&str; 2] = ["saltern.yaml", "saltern.yml"];
/// A generator cannot tell a symlink from a folder, so this is what ends a loop.
const MAX_DEPTH: usize = 32;

/// The paths of the files in a folder, from there.
pub fn files(host: &Source, folder: &str, is_recursive: bool) -> Result<Vec<String>> {
    let (mut found, mut pending) = (Vec::new(), vec![String::new()]);
    while let Some(above) = pending.pop() {
        if above.matches('/').count() > MAX_DEPTH {
            return Err(Problem::new(format!(
                "folders nest more than {MAX_DEPTH} deep, at `{folder}/{above}`"
            ))
            .hint("look for a symlink that leads back to a folder above it"));
        }
        for entry in host.entries(&format!("{folder}/{above}"))? {
            match entry.is_folder {
                true => pending.extend(is_recursive.then(|| format!("{above}{}/", entry.name))),
                false => found.push(above.clone() + &entry.name),
            }
        }
    }
    found.sort();
    Ok(found)
}

pub fn render(job: &Job<'_>) -> Result<Expansion> {
    let (none, folder) = (Directory::default(), job.folder());
    let options = job.source.directory.as_ref().unwrap_or(&none);
    let glob = |it: &str| (!it.is_empty()).then(|| Glob::new(it, Slashes::Plain)).transpose();
    let (include, exclude) = (glob(&options.include)?, glob(&options.exclude)?);
    let mut chosen = files(job.host, &folder, options.recurse)?;
    chosen.retain(|file| {
        include.as_ref().is_none_or(|it| it.matches(file))
            && !exclude.as_ref().is_some_and(|it| it.matches(file))
    });
    let (chosen, others): (Vec<_>, Vec<_>) = chosen.into_iter().partition(|file| {
        options.disable_extension_filter || EXTENSIONS.iter().any(|it| file.ends_with(it))
    });
    // Passed over, these would look as if they had been applied.
    let is_stack =
        |file: &&String| STACK_FILES.contains(&file.rsplit('/').next().unwrap_or_default());
    if let Some(file) = chosen.iter().find(is_stack).map(|it| format!("{folder}/{it}")) {
        let stack = document(job.host, &file)?;
        let first = stack["resources"].as_object().and_then(|it| it.values().next());
        if let Some(resource) = first {
            return Err(not_an_object(text(&resource["kind"])).at(Origin::new(file, 0)));
        }
    }
    if chosen.is_empty() {
        let is_foreign = |file: &&String| file.ends_with(".sls") || file.ends_with(".tf");
        return match others.iter().find(is_foreign) {
            Some(file) => Err(not_an_object(file).at(Origin::new(format!("{folder}/{file}"), 0))),
            None => Ok(Expansion::default()),
        };
    }
    let to_top = "../".repeat(job.path.split('/').filter(|it| !it.is_empty()).count());
    let library = |it: &String| Ok(format!("./{to_top}{}", inside("", it)?));
    let variables = |all: &[Variable], is_code: bool| {
        let those = all.iter().filter(|it| it.code == is_code);
        Value::from_iter(those.map(|it| (it.name.clone(), job.environment.expand(&it.value))))
    };
    let jsonnet = &options.jsonnet;
    let params = json!({
        "files": chosen,
        "jpath": jsonnet.libs.iter().map(library).collect::<Result<Vec<_>>>()?,
        "ext-str": variables(&jsonnet.ext_vars, false),
        "ext-code": variables(&jsonnet.ext_vars, true),
        "tla-str": variables(&jsonnet.tlas, false),
        "tla-code": variables(&jsonnet.tlas, true),
    });
    job.delegate("jsonnet", params, "")
}
