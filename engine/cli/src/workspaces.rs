//! Workspaces: several stacks from one folder. The choice is kept where Terraform keeps it.

use std::fs;
use std::path::Path;

use saltern_model::{Context, Problem, Result};

use crate::args::SourceArgs;

pub const DEFAULT: &str = "default";
/// Has a folder for each workspace.
pub const FOLDER: &str = "terraform.tfstate.d";
/// Joins the name of a folder's stack to that of a workspace.
pub const JOINT: char = '.';
const VARIABLE: &str = "TF_WORKSPACE";
const SELECTION: &str = ".terraform/environment";
const LONGEST_NAME: usize = 48;

pub fn is_module(folder: &Path) -> bool {
    let is_its =
        |name: &str| [".tf", ".tofu"].iter().any(|it| name.trim_end_matches(".json").ends_with(it));
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| is_its(&entry.file_name().to_string_lossy()))
}

pub fn check_name(name: &str) -> Result<()> {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_.".contains(it);
    if name.len() <= LONGEST_NAME
        && name.chars().all(is_plain)
        && !name.trim_matches('.').is_empty()
    {
        return Ok(());
    }
    Err(Problem::new(format!("`{name}` cannot be a workspace's name"))
        .hint(format!("use up to {LONGEST_NAME} letters, digits, `-`, `_` and `.`")))
}

pub fn from_environment() -> Option<String> {
    std::env::var(VARIABLE).ok().filter(|name| !name.is_empty())
}

/// The workspace of a run from `folder`, unless it is the default one.
pub fn chosen(args: &SourceArgs, folder: &Path) -> Result<Option<String>> {
    let selected = || Some(fs::read_to_string(folder.join(SELECTION)).ok()?.trim().to_owned());
    let implied =
        || from_environment().or_else(selected).filter(|it| !it.is_empty() && is_module(folder));
    let name = args.workspace.clone().or_else(implied).filter(|name| name != DEFAULT);
    name.as_deref().map_or(Ok(()), check_name).map(|()| name)
}

pub fn select(folder: &Path, name: &str) -> Result<()> {
    if let Some(other) = from_environment().filter(|other| other != name) {
        return Err(
            Problem::new(format!("{VARIABLE} selects the workspace `{other}`")).hint("unset it")
        );
    }
    let file = folder.join(SELECTION);
    let written =
        fs::create_dir_all(file.parent().unwrap_or(folder)).and_then(|()| fs::write(&file, name));
    written.context(|| format!("cannot write `{}`", file.display()))
}
