//! `init`.

use std::fs;
use std::path::Path;

use saltern_model::Context;

use crate::failure::{Exit, Outcome};
use crate::ui;

const STARTER: &str = include_str!("../../templates/starter.yaml");

/// Hidden names such as `.git` do not count.
pub fn is_empty(folder: &Path) -> std::io::Result<bool> {
    Ok(folder
        .read_dir()?
        .flatten()
        .all(|entry| entry.file_name().as_encoded_bytes().starts_with(b".")))
}

pub fn init(folder: &Path) -> Outcome {
    let shown = ui::inline(&folder.display().to_string());
    let is_empty = fs::create_dir_all(folder).and_then(|()| is_empty(folder));
    if is_empty.context(|| format!("cannot open `{shown}`"))? {
        let file = folder.join("saltern.yaml");
        fs::write(&file, STARTER).context(|| format!("cannot write `{}`", file.display()))?;
        ui::print(&format!("Wrote saltern.yaml in `{shown}`. Next: saltern plan {shown}\n"));
    } else {
        ui::print(&format!(
            "`{shown}` is not empty, and there is nothing to fetch; nothing was written.\n"
        ));
    }
    Ok(Exit::Done)
}
