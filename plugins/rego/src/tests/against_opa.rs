//! Runs the folders under `cases/` here and in the real `opa`. A name ending in `-v0` holds v0.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use saltern_sdk::fake::FakeHost;
use saltern_sdk::{Value, json, serde_json};

use super::{lines, load, paths_in, policies_in};
use crate::evaluate::{Evaluator, Memory};
use crate::program::Program;
use crate::{compile, syntax};

/// The value of `data.main` for each input.
fn opa(folder: &Path, inputs: &Value) -> Vec<Value> {
    let mut command = Command::new("opa");
    command.args(["eval", "--stdin-input", "[v | i := input[_]; v := data.main with input as i]"]);
    command.args(policies_in(folder).iter().flat_map(|policy| ["--data", &policy.name]));
    command.args(folder.to_str().unwrap().ends_with("-v0").then_some("--v0-compatible"));
    let started = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut opa = started.expect("these tests need `opa` on PATH; conda-forge has it");
    opa.stdin.take().unwrap().write_all(inputs.to_string().as_bytes()).unwrap();
    let output = opa.wait_with_output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "opa refuses {}: {printed}", folder.display());
    let answer: Value = serde_json::from_str(&printed).unwrap();
    answer["result"][0]["expressions"][0]["value"].as_array().unwrap().clone()
}

fn cases(kind: &str) -> Vec<PathBuf> {
    let mut folders = paths_in(format!("cases/{kind}"));
    folders.retain(|path| path.is_dir());
    assert!(!folders.is_empty());
    folders
}

fn read_json(path: PathBuf) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
fn every_rule_has_the_value_that_opa_gives() {
    let mut differences = Vec::new();
    for folder in cases("values") {
        let input = read_json(folder.with_file_name("input.json"));
        let modules: Vec<_> =
            policies_in(&folder).iter().map(|file| syntax::parse(file).unwrap()).collect();
        let (program, mut memory) = (compile::compile(&modules).unwrap(), Memory::default());
        let mut evaluator = Evaluator::new(&program, &mut memory, crate::json::to_rego(&input));
        let main = program.descend(Program::ROOT, ["main"]).unwrap();
        let ours = serde_json::to_value(evaluator.document(main).unwrap()).unwrap();
        let theirs = opa(&folder, &json!([input])).remove(0);
        for rule in program[main].children.keys() {
            let (ours, theirs) = (ours.get(rule), theirs.get(rule));
            if ours != theirs {
                let (ours, theirs) = (json!(ours), json!(theirs));
                differences.push(format!("{rule}\n  here: {ours}\n  opa:  {theirs}"));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// What Conftest makes of a package's value.
fn verdicts(package: &Value) -> Vec<String> {
    let lists = package["exception"].as_array().into_iter().flatten();
    let excepted: Vec<&Value> = lists.flat_map(|names| names.as_array().unwrap()).collect();
    let mut verdicts = Vec::new();
    for (rule, results) in package.as_object().unwrap() {
        let severity = match rule.split_once('_').unwrap_or((rule, "")) {
            (_, suffix) if excepted.contains(&&json!(suffix)) => continue,
            ("deny" | "violation", _) => "Deny",
            ("warn", _) => "Warn",
            _ => continue,
        };
        for result in results.as_array().unwrap() {
            let message = result.as_str().or(result["msg"].as_str()).unwrap();
            verdicts.push(format!("{severity} main.{rule}: {message}"));
        }
    }
    verdicts
}

fn assert_same_verdicts(policies: &Path, resources: &Value) {
    let resources = resources.as_array().unwrap();
    let input = |it: &Value| match it["spec"].get("apiVersion") {
        Some(_) => it["spec"].clone(),
        None => json!({"id": "test", "kind": it["kind"], "spec": it["spec"]}),
    };
    let packages = opa(policies, &resources.iter().map(input).collect());
    assert_eq!(packages.len(), resources.len());
    assert!(packages.iter().any(|package| !verdicts(package).is_empty()));
    let mut rego = load(&policies_in(policies)).unwrap();
    for (resource, package) in resources.iter().zip(&packages) {
        let (kind, spec) = (resource["kind"].as_str().unwrap(), resource["spec"].clone());
        let mut ours = lines(FakeHost::default().check_resource(&mut rego, kind, spec).unwrap());
        let mut theirs = verdicts(package);
        ours.sort();
        theirs.sort();
        assert_eq!(ours, theirs, "{} on {resource}", policies.display());
    }
}

#[test]
fn every_resource_gets_the_verdicts_that_opa_gives() {
    for folder in cases("verdicts") {
        assert_same_verdicts(&folder, &read_json(folder.join("resources.json")));
    }
}

#[test]
fn the_starter_policies_mean_the_same_to_opa() {
    let resources = super::starter::resources().into_iter();
    let resources = resources.map(|(kind, spec, _)| json!({"kind": kind, "spec": spec})).collect();
    assert_same_verdicts(Path::new(super::starter::FOLDER), &resources);
}
