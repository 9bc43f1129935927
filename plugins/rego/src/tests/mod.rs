mod against_opa;
mod loading;
mod starter;
mod verdicts;

use std::fs;
use std::path::{Path, PathBuf};

use saltern_sdk::Result;
use saltern_sdk::prelude::Policy;
use saltern_sdk::protocol::generator::Document;
use saltern_sdk::protocol::policy::Violation;

use crate::Rego;

fn file(name: &str, text: &str) -> Document {
    Document { name: name.into(), text: text.into() }
}

fn load(files: &[Document]) -> Result<Rego> {
    let mut rego = Rego::default();
    rego.load(files).map(|_| rego)
}

/// Loads rules as `package main`. They start on line 2 of `main.rego`.
fn load_main(rules: &str) -> Result<Rego> {
    load(&[file("main.rego", &format!("package main\n{rules}\n"))])
}

/// What a folder holds, in order. A relative path starts at this crate.
fn paths_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn policies_in(folder: impl AsRef<Path>) -> Vec<Document> {
    let paths = paths_in(folder).into_iter().filter(|it| it.extension() == Some("rego".as_ref()));
    paths.map(|path| file(path.to_str().unwrap(), &fs::read_to_string(&path).unwrap())).collect()
}

fn lines(violations: Vec<Violation>) -> Vec<String> {
    let line = |it: Violation| format!("{:?} {}: {}", it.severity, it.rule.unwrap(), it.message);
    violations.into_iter().map(line).collect()
}
