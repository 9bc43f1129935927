//! Edits whose results were recorded from Salt 3008.4. An `after` of null is a failure.

use saltern_sdk::fake::FakeHost;
use saltern_sdk::{Field, Module, Result, Value, json, serde_json};

use crate::{append, block, comment, line, replace};

fn apply<T: Module>(host: &mut FakeHost, mut spec: Value) -> Result<()> {
    spec["name"] = "/file".into();
    host.apply(&<T as Field>::from_json(spec)?).map(drop)
}

#[test]
fn each_edit_leaves_what_salt_leaves() -> Result<()> {
    for recorded in include_str!("recorded.jsonl").lines() {
        let (case, mut host): (Value, _) = (serde_json::from_str(recorded)?, FakeHost::default());
        host.put("/file", case["before"].as_str().unwrap_or_default());
        let apply = match case["kind"].as_str().unwrap_or_default() {
            "file.append" => apply::<append::Append>,
            "file.prepend" => apply::<append::Prepend>,
            "file.blockreplace" => apply::<block::BlockReplace>,
            "file.comment" => apply::<comment::Comment>,
            "file.uncomment" => apply::<comment::Uncomment>,
            "file.line" => apply::<line::Line>,
            _ => apply::<replace::Replace>,
        };
        let result = apply(&mut host, case["spec"].clone());
        let after = result.as_ref().ok().and(host.text("/file"));
        assert_eq!(after, case["after"].as_str(), "{recorded}: {result:?}");
    }
    Ok(())
}

#[test]
fn added_lines_end_as_the_others_do_and_the_old_file_is_kept() -> Result<()> {
    let mut host = FakeHost::default();
    host.put("/file", "a\r\n");
    apply::<append::Append>(&mut host, json!({ "text": ["a", "b"] }))?;
    let spec = json!({ "pattern": "^c", "repl": "c", "append_if_not_found": true, "backup": "~" });
    apply::<replace::Replace>(&mut host, spec)?;
    assert_eq!(host.text("/file"), Some("a\r\nb\r\nc\r\n"));
    assert_eq!(host.text("/file~"), Some("a\r\nb\r\n"));
    Ok(())
}
