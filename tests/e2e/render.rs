//! Every case in `tests/render/cases`, against the answer that the real tool gave.
//!
//! A case has `input/`, `expected.json` and `case.json`, whose keys are:
//!
//! | key | meaning |
//! |---|---|
//! | `about` | what it shows |
//! | `dir`, `flags` | the arguments of `render` |
//! | `failures` | more calls, `{dir, flags, mentions}`, which must be refused with those words |
//! | `crlf`, `encode`, `pack` | files that first get CRLF or a byte-order mark, and folders that become a `.tgz` |

use std::fs;

use serde_json::Value;

use crate::support::{Ran, Site, repository};

const CASES: &str = "tests/render/cases";

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().map(|it| it.as_str().unwrap())
}

fn pairs(map: &Value) -> impl Iterator<Item = (&String, &str)> {
    map.as_object().into_iter().flatten().map(|(key, it)| (key, it.as_str().unwrap()))
}

fn lay_out(name: &str, case: &Value) -> Site {
    let site = Site::copy_of(&format!("{CASES}/{name}/input"));
    for file in texts(&case["crlf"]) {
        site.write(file, site.read(file).replace('\n', "\r\n"));
    }
    for (file, encoding) in pairs(&case["encode"]) {
        assert_eq!(encoding, "utf-8-sig", "{name} needs another encoding");
        site.write(file, format!("\u{feff}{}", site.read(file)));
    }
    for (archive, folder) in pairs(&case["pack"]) {
        site.sh(&format!(
            "mkdir -p $(dirname {archive})
             tar -czf {archive} -C $(dirname {folder}) $(basename {folder})
             rm -r {folder}"
        ))
        .succeeds();
    }
    site
}

fn render(site: &Site, call: &Value) -> Ran {
    let mut command = site.command("render -o json");
    site.start(command.arg(call["dir"].as_str().unwrap_or(".")).args(texts(&call["flags"]))).wait()
}

/// Where two JSON values first differ. 1 equals 1.0.
pub fn difference(expected: &Value, actual: &Value, path: &str) -> Option<String> {
    match (expected, actual) {
        (Value::Object(one), Value::Object(other)) => {
            one.keys().chain(other.keys()).find_map(|key| match (one.get(key), other.get(key)) {
                (Some(one), Some(other)) => difference(one, other, &format!("{path}.{key}")),
                (None, _) => Some(format!("{path}.{key} is not expected")),
                (_, None) => Some(format!("{path}.{key} is missing")),
            })
        }
        (Value::Array(one), Value::Array(other)) if one.len() == other.len() => {
            one.iter().zip(other).enumerate().find_map(|(index, (one, other))| {
                let name = if one["kind"].is_string() { identity(one) } else { index.to_string() };
                difference(one, other, &format!("{path}[{name}]"))
            })
        }
        _ if expected == actual => None,
        _ if expected.is_f64() != actual.is_f64() && expected.as_f64() == actual.as_f64() => None,
        _ => Some(format!("{path} is {actual}, not {expected}")),
    }
}

fn identity(object: &Value) -> String {
    let metadata = &object["metadata"];
    let parts =
        [&object["kind"], &metadata["namespace"], &metadata["name"], &metadata["generateName"]];
    parts.iter().filter_map(|it| it.as_str()).collect::<Vec<_>>().join("/")
}

fn sorted(mut objects: Value) -> Value {
    objects.as_array_mut().unwrap().sort_by_key(identity);
    objects
}

fn problems(name: &str) -> Vec<String> {
    let read = |file: &str| -> Value {
        let text = fs::read_to_string(repository(&format!("{CASES}/{name}/{file}"))).unwrap();
        serde_json::from_str(&text).unwrap()
    };
    let case = read("case.json");
    let site = lay_out(name, &case);
    let ran = render(&site, &case);
    let mut problems = Vec::from_iter(match ran.code {
        Some(0) => difference(&sorted(read("expected.json")), &sorted(ran.json()), ""),
        _ => Some(ran.to_string()),
    });
    for call in case["failures"].as_array().into_iter().flatten() {
        let ran = render(&site, call);
        let is_refused = matches!(ran.code, Some(1 | 64)) && !ran.stdout.contains("apiVersion");
        if !is_refused || !ran.stderr.contains(call["mentions"].as_str().unwrap()) {
            problems.push(format!("{call} gave\n{ran}"));
        }
    }
    problems.into_iter().map(|it| format!("{name}: {it}")).collect()
}

#[test]
fn every_case_renders_as_the_real_tool_did() {
    let entries = fs::read_dir(repository(CASES)).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    assert!(!names.is_empty());
    let problems: Vec<_> = names.iter().flat_map(|name| problems(name)).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}
