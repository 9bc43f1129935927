//! A folder of Jsonnet, YAML and JSON, as Argo CD reads it.

use rsjsonnet_lang::arena::Arena;
use saltern_manifests::{Objects, documents, files_with_extensions};
use saltern_sdk::prelude::*;

use crate::params::Params;
use crate::paths;
use crate::vm::{Dialect, Vm};

const EXTENSIONS: [&str; 4] = [".jsonnet", ".yaml", ".yml", ".json"];
const SKIP_MARK: &str = "+argocd:skip-file-rendering";
/// How far above the stack's folder a `jsonnetfile.json` is looked for.
const HIGHEST_PROJECT: usize = 16;

pub fn expand(source: &Source, params: &Params, objects: &mut Objects) -> Result<Expansion> {
    if source.given_names().any(|name| name == "env") {
        return Err(Problem::new("`env` is for a qbec app, and there is no `qbec.yaml` here"));
    }
    let given = params.jpath.iter().map(|folder| paths::join(".", folder));
    let libraries = Vec::from_iter(project_libraries(source).into_iter().chain(given));
    let all = || files_with_extensions(source, &EXTENSIONS, &libraries);
    let files = params.files.clone().map_or_else(all, Ok)?;
    if files.is_empty() {
        return Err(Problem::new("there is no `qbec.yaml` here, and no `.jsonnet` file"));
    }
    let arena = Arena::new();
    let mut vm = Vm::new(&arena, source, [vec![".".into()], libraries].concat(), Dialect::PLAIN)?;
    for (name, variable) in &params.external {
        vm.set_external(name, variable)?;
    }
    let arguments = Vec::from_iter(params.top_level.iter().map(|(name, it)| (name.as_str(), it)));
    for file in files {
        // Passing over a broken link would prune what its file held.
        let broken = || Problem::new(format!("`{file}` is a link to nothing"));
        let text = source.read_text(&file)?.ok_or_else(broken)?;
        if text.contains(SKIP_MARK) {
            continue;
        } else if file.ends_with(".jsonnet") {
            add_output(vm.evaluate_file(&file, &arguments)?, &file, objects);
        } else if is_manifest(&file, &text) {
            objects.add_text(&file, &text);
        }
    }
    Ok(objects.take_expansion())
}

/// `vendor` and `lib` beside the nearest `jsonnetfile.json`.
fn project_libraries(source: &Source) -> Vec<String> {
    let folders = (0..=HIGHEST_PROJECT).map(|levels| "../".repeat(levels));
    let marked = |folder: String| {
        let file = source.read(&paths::join(&folder, "jsonnetfile.json")).ok()?;
        Some(file.map(|_| folder))
    };
    // Above the source, the host refuses.
    let project = folders.map_while(marked).flatten().next();
    project.iter().flat_map(|it| ["vendor", "lib"].map(|name| paths::join(it, name))).collect()
}

/// The others are data, for Jsonnet to import.
fn is_manifest(file: &str, text: &str) -> bool {
    let has_key = |key: &str| {
        let is_key = |rest: &str| rest.trim_start_matches(['"', '\'', ' ']).starts_with(':');
        text.split(key).skip(1).any(is_key)
    };
    match documents(file, text) {
        Ok(all) if all.iter().any(|it| it.value.get("kind").is_some()) => true,
        _ => ["apiVersion", "kind", "metadata"].into_iter().all(has_key),
    }
}

fn add_output(output: Value, file: &str, objects: &mut Objects) {
    let origin = Origin::new(file, 0);
    let items = match output {
        Value::Array(items) => items,
        one => vec![one],
    };
    for item in items {
        let hint = match &item {
            Value::Array(_) => "`std.flattenArrays` makes one array of several",
            Value::Object(fields) if !fields.contains_key("kind") => {
                "`std.objectValues` makes an array of an object's fields"
            }
            Value::Object(_) | Value::Null => {
                objects.add_value(item, origin.clone());
                continue;
            }
            _ => "a file that is only imported should end in `.libsonnet`",
        };
        let message =
            format!("`{file}` must give an object with a `kind`, or an array of such objects");
        return objects.add_problem(Problem::new(message).at(origin).hint(hint));
    }
}
