//! What is too long to show is cut, and what is too long to name is refused.

use serde_json::json;

use super::run;
use crate::faults::rig::{file, resource, site_with};
use crate::support::{Site, plugin};

#[test]
fn a_long_diff_is_cut_and_a_large_file_gets_none() {
    let site = site_with(&[resource("copy", "file.managed", "copy").spec("source: original")]);
    site.write("copy", "old\n");
    site.write("original", "a new line\n".repeat(1000));
    let shown = run(&site, "plan").succeeds().stdout.matches("+a new line").count();
    assert!((390..=400).contains(&shown), "{shown}");
    site.write("original", "a new line\n".repeat(480_000));
    run(&site, "plan").succeeds().says("sha256").never_says("a new line");
}

#[test]
fn a_copied_folder_shows_diffs_of_files_up_to_1_mib() {
    let site = site_with(&[resource("copy", "file.recurse", "copy").spec("source: original")]);
    site.write("copy/a", "old\n");
    let text = |size: usize| format!("a new line\n{}", "x".repeat(size - 11));
    site.write("original/a", text(1 << 20));
    run(&site, "plan").succeeds().says("+a new line");
    site.write("original/a", text((1 << 20) + 1));
    run(&site, "plan").succeeds().says("other contents").never_says("a new line");
}

#[test]
fn an_error_is_cut_in_lines_and_in_width() {
    let site = Site::new("");
    site.write("a.jsonnet", "error std.repeat('x', 5000) + std.repeat('\\nmore', 5000)");
    let ran = run(&site, "plan").exits(1).says("xxx…").never_says(&"x".repeat(1001));
    assert_eq!(ran.stderr.lines().filter(|it| it.trim() == "more").count(), 199);
}

#[test]
fn notes_are_cut_in_number_in_lines_and_in_width() {
    let mut notes = vec!["x".repeat(5000), "y\n".repeat(5000)];
    notes.resize(5000, "z".into());
    let answer = json!(json!({ "notes": notes }).to_string());
    let spec = json!({ "act": "answer", "on": answer });
    let stack = json!({ "resources": { "loud": { "kind": "rogue.act", "spec": spec } } });
    let site = Site::new(&stack.to_string());
    let arguments = format!("apply --yes -o json --plugin {}", plugin("tests/plugins/rogue"));
    let report = run(&site, &arguments).succeeds().json();
    let notes = report["resources"][0]["notes"].as_array().unwrap();
    assert_eq!(notes.len(), 200);
    assert_eq!(notes[..2], ["x".repeat(1000) + "…", "y\n".repeat(200) + "…"]);
}

#[test]
fn only_so_many_mistakes_are_looked_for_and_fewer_are_shown() {
    let wrong = |at| file(&format!("f{at}"), "x").spec("mood: 1");
    let site = site_with(&Vec::from_iter((0..1000).map(wrong)));
    let ran = run(&site, "check").exits(1).says("and 50 more");
    assert_eq!(ran.stderr.matches("has no field `mood`").count(), 50);
}

#[test]
fn a_stacks_name_has_at_most_100_bytes() {
    let site = site_with(&[file("conf", "x")]);
    run(&site, &format!("apply --yes --stack {}", "a".repeat(101))).exits(1).says("100");
    assert!(!site.exists("conf"));
    run(&site, &format!("apply --yes --stack {}", "a".repeat(100))).succeeds();
}

#[test]
fn a_saved_plan_or_an_export_that_is_too_large_is_not_read() {
    let site = site_with(&[file("conf", "x")]);
    site.ask("$SALTERN plan --out saved; $SALTERN apply --yes; $SALTERN state export > exported");
    site.ask("truncate -s 5G saved exported");
    for arguments in ["apply saved", "state import exported"] {
        run(&site, arguments).exits(1).says("larger than 4 GiB");
    }
}
