//! `plugin new`. The SDK is not published, so each project gets a copy of it.

use std::fs;
use std::path::Path;

use saltern_model::{Context, Problem, Result};
use saltern_pack::Manifest;

use crate::args::Role;
use crate::{built_in, ui};

const SDK_FOLDER: &str = ".saltern-sdk";
/// Stands for the plugin's name in the templates.
const PLACEHOLDER: &str = "PLUGIN_NAME";

macro_rules! templates {
    ($role:literal: $($file:literal),*) => {
        &[$(($file, include_str!(concat!("../../../templates/", $role, "/", $file)))),*]
    };
}

const COMMON: [(&str, &str); 3] = [
    ("Cargo.toml", include_str!("../../../templates/project.toml")),
    // The versions that the SDK is tested with. Cargo drops those that the project does not use.
    ("Cargo.lock", include_str!("../../../../../plugins/Cargo.lock")),
    (".gitignore", "/target\n/*.wasm\n/example/out\n"),
];

pub fn write(folder: &Path, role: Role) -> Result<()> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    saltern_pack::check_manifest(&Manifest { name: name.clone().into(), ..Manifest::default() })?;
    if built_in::plugins()?.iter().any(|plugin| plugin.manifest().name == name) {
        return Err(Problem::new(format!("a built-in plugin is named `{name}`"))
            .hint("choose another name"));
    }
    if folder.exists() && !crate::commands::init::is_empty(folder).unwrap_or(false) {
        return Err(Problem::new(format!(
            "`{}` exists, and is not an empty folder",
            folder.display()
        )));
    }
    let (own, example): (&[(&str, &str)], String) = match role {
        Role::State => (
            templates!("state": "plugin.yaml", "plugin-test.yaml", "src/lib.rs", "example/saltern.yaml"),
            "apply example --plugin".into(),
        ),
        Role::Functions => (
            templates!("functions": "plugin.yaml", "plugin-test.yaml", "src/lib.rs", "example/poem.txt"),
            format!("call {name}.count example/poem.txt --plugin"),
        ),
        Role::Beacon => (
            templates!("beacon": "plugin.yaml", "plugin-test.yaml", "src/lib.rs", "example/minion"),
            "daemon --minion example --plugin".into(),
        ),
        Role::Generator => (
            templates!("generator": "plugin.yaml", "plugin-test.yaml", "src/lib.rs", "example/greetings.txt"),
            "apply example --plugin".into(),
        ),
        Role::Filter => (
            templates!("filter": "plugin.yaml", "plugin-test.yaml", "src/lib.rs", "example/saltern.yaml", "example/greeting.txt"),
            "apply example --plugin".into(),
        ),
        Role::Policy => (
            templates!("policy": "plugin.yaml", "plugin-test.yaml", "src/lib.rs", "example/saltern.yaml"),
            "apply example --policy".into(),
        ),
    };
    let filled = COMMON
        .iter()
        .chain(own)
        .map(|(path, text)| (folder.join(path), text.replace(PLACEHOLDER, &name)));
    let sdk = built_in::SDK
        .iter()
        .map(|(path, text)| (folder.join(SDK_FOLDER).join(path), (*text).to_owned()));
    for (path, text) in filled.chain(sdk) {
        let written =
            path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(&path, text));
        written.context(|| format!("cannot write `{}`", path.display()))?;
    }
    let folder = ui::inline(&folder.display().to_string());
    ui::print(&format!(
        "Wrote the plugin `{name}`. Its code is in {folder}/src/lib.rs. Next:\n\n  cd {folder}\n  saltern plugin build\n  \
         saltern plugin test\n  saltern {example} {name}.wasm\n"
    ));
    Ok(())
}
