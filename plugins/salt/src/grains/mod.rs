//! Grains: facts about this machine. All but the system's name are worked out when first read.

mod hardware;
mod network;
mod system;

use std::cell::LazyCell;
use std::rc::Rc;

use saltern_jinja::{Dict, Value};
use saltern_sdk::{Problem, Result, machine};

use crate::config::{Options, read_mapping};
use crate::data::{Settings, mapping, texts, update};

/// The release of Salt whose behaviour this follows.
pub const SALT_VERSION: [i64; 2] = [3008, 4];

/// What is detected, then the file `grains`, then the config, then the stack's variable.
pub fn load(config: &Dict, options: &Options) -> Result<Dict> {
    let grains = Dict::new();
    let is_visible = is_machine_visible();
    if is_visible && !texts(config.get("disable_grains")).iter().any(|it| it == "core") {
        system::detect(&grains);
        hardware::detect(&grains);
        network::detect(&grains);
    }
    let id =
        config.text("id").or_else(|| is_visible.then(network::full_name)).ok_or_else(|| {
            Problem::new(
                "this tree may not look at the machine, so it has no grains and no minion ID",
            )
            .hint("check it out and drop `--pure`, or give the variables `id` and `grains`")
        })?;
    grains.insert("id", id);
    if config.flag(crate::config::HAS_MASTER) {
        grains.insert("master", config.get("master"));
    }
    let file = is_visible.then(|| read_mapping(&file(config))).transpose()?;
    let given = [file.map(Value::Dict), config.given("grains"), options.values.given("grains")];
    for layer in given.into_iter().flatten() {
        let layer = mapping(&layer, "`grains`")?;
        if config.flag("grains_deep_merge") {
            update(&grains, &layer, false)?
        } else {
            grains.update(&layer)
        }
    }
    Ok(grains)
}

/// Where the grains that states set are kept.
pub fn file(config: &Dict) -> String {
    format!("{}/grains", config.text("config_dir").unwrap_or_default())
}

/// Whether the host lets this tree read files outside its source.
pub fn is_machine_visible() -> bool {
    machine::read("/proc/sys/kernel/ostype").is_ok()
}

/// Gives each of `names` its value from one call of `detect`, when the first of them is read.
fn defer_all(grains: &Dict, names: &[&'static str], detect: fn() -> Dict) {
    let found = Rc::new(LazyCell::new(detect));
    for name in names.iter().copied() {
        let found = found.clone();
        grains.defer(name, move || found.get(name).unwrap_or_default());
    }
}

/// A file's text, trimmed. What cannot be read counts as empty, as it does in Salt.
fn read(path: &str) -> String {
    let bytes = machine::read(path).ok().flatten().unwrap_or_default();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

fn names_in(folder: &str) -> Option<Vec<String>> {
    Some(machine::entries(folder).ok()??.into_iter().map(|it| it.name).collect())
}

/// The value on the first line that starts with `key` and then `separator`.
fn field<'a>(text: &'a str, key: &str, separator: char) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once(separator));
    Some(pairs.find(|(name, _)| name.trim() == key)?.1.trim())
}

/// What a program prints, for the few grains that no file tells.
fn output_of(command: &str) -> String {
    let answer = saltern_sdk::call(&saltern_sdk::FunctionCall::new("cmd.run", [command.into()]));
    answer
        .ok()
        .filter(|it| it.code == 0)
        .and_then(|it| it.value.as_str().map(str::to_owned))
        .unwrap_or_default()
}
