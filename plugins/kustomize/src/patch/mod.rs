//! Loads patches, and finds the objects that they are for.

mod json;
mod list;
mod strategic;

use saltern_sdk::prelude::*;

pub use self::strategic::merge;
use crate::folder::Folder;
use crate::node::Node;
use crate::object::{self, Object};
use crate::run::Run;
use crate::select::Selector;
use crate::setting::Setting;

#[derive(Clone, Copy, Default)]
struct Allowed {
    name_change: bool,
    kind_change: bool,
}

/// Whether an entry that could be a path is YAML.
pub fn is_inline(entry: &Setting) -> bool {
    entry.value.as_str().is_some_and(|it| it.contains('\n') || it.starts_with('{'))
}

/// An error inside inline YAML has a line that the file does not.
fn parse_inline<T>(entry: &Setting, parse: impl Fn(&str) -> Result<T>) -> Result<T> {
    parse(&entry.text()?).map_err(|problem| {
        let line = problem.origin.as_ref().map_or(1, |it| it.line);
        let message = format!("{problem}, in line {line} of this inline YAML");
        Problem { message, ..problem }.at(entry.origin())
    })
}

pub fn inline_objects(folder: &Folder, entry: &Setting) -> Result<Vec<Object>> {
    let mut objects = parse_inline(entry, |text| object::parse(folder.run, "", text))?;
    objects.iter_mut().for_each(|it| it.origin = entry.origin());
    Ok(objects)
}

enum Patch {
    Strategic(Vec<Object>),
    Json(Vec<json::Operation>),
}

impl Patch {
    fn load(folder: &Folder, entry: &Setting, inline_key: &str) -> Result<Self> {
        let inline = entry.get(inline_key);
        match (entry.get("path").text()?.as_str(), inline.text()?.trim().is_empty()) {
            ("", false) => {
                let mut patch =
                    parse_inline(&inline, |text| Self::parse(folder.run, "", text.trim()))?;
                if let Self::Strategic(patches) = &mut patch {
                    patches.iter_mut().for_each(|it| it.origin = inline.origin());
                }
                Ok(patch)
            }
            ("", true) | (_, false) => {
                Err(entry.fail(&format!("needs either `path` or `{inline_key}`")))
            }
            (path, true) => folder
                .read_text(path)
                .and_then(|(name, text)| Self::parse(folder.run, &name, &text)),
        }
    }

    fn parse(run: &Run, file: &str, text: &str) -> Result<Self> {
        let is_blank =
            |line: &&str| line.is_empty() || line.starts_with('#') || line.starts_with("---");
        match text.lines().map(str::trim).find(|it| !is_blank(it)) {
            Some(first) if first.starts_with(['[', '-']) => json::parse(file, text).map(Self::Json),
            _ => object::parse(run, file, text).map(Self::Strategic),
        }
    }
}

/// An entry of `patches`.
pub fn apply(folder: &Folder, entry: &Setting, objects: &mut Vec<Object>) -> Result<()> {
    let (options, target) = (entry.get("options"), entry.get("target"));
    options.allow("allowNameChange allowKindChange")?;
    let allowed = Allowed {
        name_change: options.get("allowNameChange").flag()?,
        kind_change: options.get("allowKindChange").flag()?,
    };
    let selector = Selector::read(&target)?;
    match (Patch::load(folder, entry, "patch")?, target.is_set()) {
        (Patch::Json(operations), false) if operations.is_empty() => {}
        (Patch::Json(_), false) => {
            return Err(entry.fail("is a JSON patch, so it needs a `target`"));
        }
        (Patch::Json(operations), true) => {
            for object in objects.iter_mut().filter(|it| selector.selects(it)) {
                object.remember_id();
                json::apply(folder.run, &operations, object)?;
            }
        }
        (Patch::Strategic(patches), false) => {
            patches
                .iter()
                .try_for_each(|patch| merge_by_id(folder.run, patch, allowed, objects))?;
        }
        (Patch::Strategic(patches), true) if patches.len() > 1 => {
            return Err(entry.fail("has a `target`, so it cannot hold several patches"));
        }
        (Patch::Strategic(patches), true) => {
            for mut patch in patches.into_iter().map(with_text_metadata) {
                for object in objects.iter_mut().filter(|it| selector.selects(it)) {
                    patch.edit(|it| {
                        *it.entry("apiVersion") = Node::string(object.id().of.api_version())
                    });
                    merge_into(folder.run, &patch, allowed, object)?;
                }
            }
        }
    }
    objects.retain(|it| !it.node().is_empty());
    Ok(())
}

/// An entry of `patchesJson6902`.
pub fn apply_json(
    folder: &Folder,
    entry: &Setting,
    inline_key: &str,
    objects: &mut [Object],
) -> Result<()> {
    let selector = Selector::read(&entry.get("target"))?;
    entry.get("target").get("name").required_text()?;
    match Patch::load(folder, entry, inline_key)? {
        Patch::Json(operations) if !operations.is_empty() => (objects.iter_mut())
            .filter(|it| selector.selects(it))
            .try_for_each(|object| json::apply(folder.run, &operations, object)),
        _ => Err(entry.fail("must hold a list of JSON patch operations")),
    }
}

/// The entries of `patchesStrategicMerge`.
pub fn merge_all(folder: &Folder, entries: &[Setting], objects: &mut Vec<Object>) -> Result<()> {
    let mut is_empty = true;
    for entry in entries {
        let patches = match is_inline(entry) {
            true => inline_objects(folder, entry)?,
            false => {
                let (name, text) = entry.blame(folder.read_text(&entry.text()?))?;
                object::parse(folder.run, &name, &text)?
            }
        };
        for patch in patches.into_iter().map(with_text_metadata) {
            is_empty = false;
            merge_by_id(folder.run, &patch, Allowed::default(), objects)?;
        }
    }
    if is_empty { Err(Problem::new("the strategic-merge patches are all empty")) } else { Ok(()) }
}

/// Kustomize does this to all but the untargeted entries of `patches`. A null then deletes nothing.
fn with_text_metadata(mut patch: Object) -> Object {
    patch.edit(|node| ["labels", "annotations"].map(|field| object::settle_metadata(node, field)));
    patch
}

fn merge_by_id(
    run: &Run,
    patch: &Object,
    allowed: Allowed,
    objects: &mut Vec<Object>,
) -> Result<()> {
    let id = patch.id();
    let found = object::find(objects, id).map_err(|it| it.at(patch.origin.clone()))?;
    let at = found.ok_or_else(|| {
        let problem = Problem::new(format!("there is no {id} to patch")).at(patch.origin.clone());
        problem.hint("a patch must have its object's `apiVersion`, `kind`, name and namespace")
    })?;
    merge_into(run, patch, allowed, &mut objects[at])?;
    if objects[at].node().is_empty() {
        objects.remove(at);
    }
    Ok(())
}

/// An object that the patch deletes is left as null.
fn merge_into(run: &Run, patch: &Object, allowed: Allowed, object: &mut Object) -> Result<()> {
    let before = object.id().clone();
    if allowed.name_change || allowed.kind_change {
        object.remember_id();
    }
    let outcome = object.try_edit(|node| {
        let patch = run.copy(patch.node(), 0)?;
        let Some(merged) = merge(&run.schema, Some(std::mem::take(node)), Some(patch))? else {
            return Ok(());
        };
        *node = merged;
        if !allowed.kind_change {
            *node.entry("kind") = Node::string(before.of.kind);
        }
        let metadata = node.entry("metadata");
        if !allowed.name_change {
            metadata.entry("name").overwrite(Node::string(before.name));
        }
        match before.namespace.as_str() {
            "" => drop(metadata.remove("namespace")),
            namespace => metadata.entry("namespace").overwrite(Node::string(namespace)),
        }
        Ok(())
    });
    outcome.map_err(|it| it.at(patch.origin.clone()))
}
