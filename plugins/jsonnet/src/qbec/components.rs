//! An app's components, and which of them an environment has.

use std::collections::BTreeMap;

use saltern_sdk::prelude::*;

use super::app::{App, Environment};
use super::file::{text, texts};
use crate::glob::{self, Syntax};
use crate::paths;

const STATIC: [&str; 2] = [".yaml", ".json"];

pub struct Component {
    pub name: String,
    pub files: Vec<String>,
}

/// Sorted by name.
pub fn chosen(source: &Source, app: &App, environment: &Environment) -> Result<Vec<Component>> {
    let all = all(source, app)?;
    check_references(app, &all)?;
    let is_chosen = |Component { name, .. }: &Component| {
        let is_excluded =
            environment.excludes.contains(name) || app.spec_texts("excludes").any(|it| it == name);
        environment.includes.contains(name) || !is_excluded
    };
    Ok(all.into_values().filter(is_chosen).collect())
}

fn all(source: &Source, app: &App) -> Result<BTreeMap<String, Component>> {
    let pattern = text(&app.spec()["componentsDir"]).unwrap_or("components");
    let mut folders = glob::find(source, pattern, Syntax::Plain)?;
    folders.retain(|(_, is_folder)| *is_folder);
    if folders.is_empty() {
        let message = format!("there is no folder `{pattern}` for the components");
        return Err(app.file.mistake("/spec/componentsDir", message));
    }
    let mut all = BTreeMap::new();
    for (folder, _) in folders {
        for entry in source.entries(&folder)? {
            let path = paths::join(&folder, &entry.name);
            let (name, files) = match entry.is_folder {
                true => (entry.name, files_of_folder(source, &path)?),
                false if is_static(&path) || path.ends_with(".jsonnet") => {
                    (paths::stem(&path).into(), vec![path.clone()])
                }
                false => continue,
            };
            if files.is_empty() {
                continue;
            }
            if let Some(Component { name, files }) =
                all.insert(name.clone(), Component { name, files })
            {
                let first = files.join("`, `");
                let message = format!("the component `{name}` is both `{first}` and `{path}`");
                return Err(Problem::new(message));
            }
        }
    }
    Ok(all)
}

fn is_static(name: &str) -> bool {
    STATIC.iter().any(|extension| name.ends_with(extension))
}

/// Its `index.jsonnet`; or, if it has an `index.yaml`, all its YAML and JSON.
fn files_of_folder(source: &Source, folder: &str) -> Result<Vec<String>> {
    let files = source.entries(folder)?.into_iter().filter(|it| !it.is_folder);
    let mut names = Vec::from_iter(files.map(|it| it.name));
    let [has_code, has_yaml] = ["index.jsonnet", "index.yaml"].map(|it| names.contains(&it.into()));
    names.retain(
        |name| if has_code { name == "index.jsonnet" } else { has_yaml && is_static(name) },
    );
    Ok(names.iter().map(|name| paths::join(folder, name)).collect())
}

fn check_references(app: &App, all: &BTreeMap<String, Component>) -> Result<()> {
    let check = |name: &str, place: &dyn Fn() -> Origin| match all.contains_key(name) {
        true => Ok(()),
        false => Err(Problem::new(format!("there is no component `{name}`"))
            .suggest(name, all.keys().map(String::as_str))
            .at(place())),
    };
    for name in app.spec_texts("excludes") {
        check(name, &|| app.file.place("/spec/excludes"))?;
    }
    for environment in app.environments.values() {
        for name in environment.includes.iter().chain(&environment.excludes) {
            check(name, &|| environment.origin.clone())?;
        }
    }
    for variable in app.variables("topLevel") {
        for name in texts(&variable.declared["components"]) {
            check(name, &|| app.file.place(&variable.field))?;
        }
    }
    Ok(())
}
