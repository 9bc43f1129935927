//! Which files of a plain folder are manifests.

use saltern_sdk::prelude::*;

const EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];
/// A generator cannot tell a symlink from a folder, so these two are what ends a loop.
const MAX_FOLDER_DEPTH: usize = 32;
const MAX_NAMES: usize = 200_000;

/// The paths of the manifests in the stack's folder, sorted; with those in its subfolders, if the
/// source is recursive.
pub fn files_in_folder(source: &Source) -> Result<Vec<String>> {
    files_with_extensions(source, &EXTENSIONS, &[])
}

/// The same for other extensions, and without what is in the `skipped` subfolders.
pub fn files_with_extensions(
    source: &Source,
    extensions: &[&str],
    skipped: &[String],
) -> Result<Vec<String>> {
    let mut walk = Walk { source, extensions, skipped, files: Vec::new(), names: 0 };
    walk.folder("", 0)?;
    Ok(walk.files)
}

struct Walk<'a> {
    source: &'a Source,
    extensions: &'a [&'a str],
    skipped: &'a [String],
    files: Vec<String>,
    names: usize,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &str, depth: usize) -> Result<()> {
        let entries = self.source.entries(if depth == 0 { "." } else { folder })?;
        self.names += entries.len();
        let excess = match (depth > MAX_FOLDER_DEPTH, self.names > MAX_NAMES) {
            (true, _) => Some(format!("folders nest more than {MAX_FOLDER_DEPTH} deep")),
            (_, true) => Some(format!("there are more than {MAX_NAMES} files and folders")),
            _ => None,
        };
        if let Some(excess) = excess {
            return Err(Problem::new(format!("{excess}, at `{folder}`"))
                .hint("look for a symlink that leads back to a folder above it"));
        }
        // Emacs starts the names of its copies with `#`. Other editors change the extension.
        for entry in entries.iter().filter(|it| !it.name.starts_with(['.', '#'])) {
            let path = [folder, if depth == 0 { "" } else { "/" }, &entry.name].concat();
            if entry.is_folder {
                if self.source.is_recursive() && !self.skipped.contains(&path) {
                    self.folder(&path, depth + 1)?;
                }
            } else if let Some(format) = other_format(&entry.name) {
                let message = format!("`{path}` makes its folder {format}, not plain manifests");
                return Err(Problem::new(message).at(Origin::new(path, 0)).hint(
                    "its files mean something else on their own, so give that folder a stack of \
                     its own",
                ));
            } else if self.extensions.iter().any(|extension| entry.name.ends_with(extension)) {
                self.files.push(path);
            }
        }
        Ok(())
    }
}

fn other_format(name: &str) -> Option<&'static str> {
    match name {
        "kustomization.yaml" | "kustomization.yml" | "Kustomization" => Some("a Kustomize folder"),
        "Chart.yaml" => Some("a Helm chart"),
        _ => None,
    }
}
