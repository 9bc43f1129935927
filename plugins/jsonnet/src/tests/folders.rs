//! Plain folders: files, imports, variables and errors.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::ExpandRequest;

use super::{assert_fails, expand, holding, host_with, outcome, value_of};
use crate::Jsonnet;

#[test]
fn an_import_looks_beside_its_file_and_then_in_the_libraries_from_the_last() {
    let main = holding("[import 'lib/all', importstr 'raw', importbin 'raw']");
    let files = [
        ("main.jsonnet", main.as_str()),
        ("../jsonnetfile.json", "{}"),
        ("raw", "\u{feff}\r\n"),
        ("lib/all", "\u{feff}[import 'a', import 'b',\r\n import 'c', import 'd', import 'e']"),
        ("lib/a", "std.thisFile"),
    ];
    let mut host = host_with(&files);
    for (folder, names) in [("two", "ab"), ("one", "abc"), ("../lib", "cd"), ("../vendor", "de")] {
        names.chars().for_each(|name| host.put(&format!("{folder}/{name}"), "std.thisFile"));
    }
    let found = host.expand(&mut Jsonnet::default(), json!({ "jpath": ["one", "two/"] }));
    let paths = ["lib/a", "two/b", "one/c", "../lib/d", "../vendor/e"];
    assert_eq!(
        outcome(found.unwrap()),
        Ok(json!([paths, "\u{feff}\r\n", [239, 187, 191, 13, 10]]))
    );
}

#[test]
fn a_folder_gives_its_manifests_and_not_its_data_or_libraries() {
    let object = |name| format!("apiVersion: v1\nkind: Pod\nmetadata: {{name: {name}}}");
    let skipped = "# +argocd:skip-file-rendering\n".to_owned() + &object("skipped");
    let mut host = host_with(&[
        ("a.jsonnet", &format!("[null, {}]", holding("1"))),
        ("b.yml", &object("b")),
        ("data.json", "[1]"),
        ("jsonnetfile.json", "{}"),
        ("skipped.yaml", &skipped),
        ("sub/c.yaml", &object("c")),
        ("vendor/example.jsonnet", "error 'a library'"),
    ]);
    let mut ids = |recursive| {
        let request = ExpandRequest { recursive, ..ExpandRequest::default() };
        let expansion = host.expand_request(&mut Jsonnet::default(), request).unwrap();
        assert_eq!(expansion.problems, []);
        Vec::from_iter(expansion.resources.into_iter().map(|it| it.id))
    };
    assert_eq!(ids(false), ["box/box", "pod/b"]);
    assert_eq!(ids(true), ["box/box", "pod/b", "pod/c"]);

    let broken = object("b") + "}";
    let beside = |text| outcome(expand(&[("a.jsonnet", "[]"), ("b.yaml", text)], json!({})));
    assert_fails(beside(&broken), "b.yaml:3");
    assert_fails(beside("kind: Pod\nmetadata: {name: b}"), "has no `apiVersion`");
    assert_fails(outcome(expand(&[("a.jsonnet", "{ a: {} }")], json!({}))), "std.objectValues");
}

#[test]
fn variables_are_text_code_or_data() {
    let main =
        "function(a, b, c=0) ".to_owned() + &holding("[a, b, c, std.extVar('x'), std.extVar('y')]");
    let run = |params| outcome(expand(&[("main.jsonnet", &main), ("n", "4")], params));
    let given = json!({
        "tla-str": { "a": "1 + 1" }, "tla-code": { "b": "1 + import 'n'" },
        "ext-str": { "x": "'" }, "ext-code": { "y": { "k": [true] } },
    });
    assert_eq!(run(given), Ok(json!(["1 + 1", 5, 0, "'", { "k": [true] }])));
    assert_fails(run(json!({ "tla-str": { "z": "" } })), "no parameter `z`");
    assert_fails(run(json!({ "tla-str": { "a=1)": "" } })), "cannot name");
    assert_fails(run(json!({ "ext-code": { "x": "1 +" } })), "<the code of x>:1");
    assert_fails(run(json!({ "ext-str": { "x": "" }, "ext-code": { "x": "1" } })), "both");
    assert_fails(run(json!({ "set": ["a=b"] })), "no use for `set`");
    assert_fails(run(json!({ "env": "prod" })), "no `qbec.yaml`");
}

#[test]
fn an_error_names_its_line_and_the_way_there() {
    let library = "{\n  half(n)::\n    n + {},\n}";
    let main = format!("local lib = import 'lib/a.libsonnet';\n\n{}", holding("lib.half(1)"));
    let found =
        outcome(expand(&[("main.jsonnet", &main), ("lib/a.libsonnet", library)], json!({})));
    let wanted =
        "lib/a.libsonnet:3: `+` cannot take a number and an object (reached from main.jsonnet:3)";
    assert_eq!(found, Err(wanted.into()));
    assert_fails(
        value_of("[1\n 'secret']"),
        "main.jsonnet:2: expected `for` or `,` or `]`, found a string",
    );
    assert_fails(value_of("1 +\n nobody"), "main.jsonnet:2: there is no variable `nobody`");
    assert_fails(value_of("\n'%d' % 'x'"), "main.jsonnet:2: `%d` can format only a number");
    assert_fails(value_of("\nimport 'gone'"), "main.jsonnet:2: cannot find the import `gone`");
    assert_fails(value_of("function() 1"), "main.jsonnet: a function cannot be part of JSON");
}

#[test]
fn long_code_is_not_deep_code() {
    let many = |piece: &str| piece.repeat(2000);
    assert_eq!(value_of(&(many("1 + ") + "1")), Ok(json!(2001)));
    let items = many("local a = if true then 1, b = 2; assert true; if true then a, ");
    assert_eq!(value_of(&format!("std.length([{items}])")), Ok(json!(2000)));
    let locals = String::from_iter((0..2000).map(|it| format!("local a{it} = function() 1, ")));
    assert_eq!(value_of(&format!("{{ {locals} }}")), Ok(json!({})));
    for piece in ["{a:", "local a = 1, b = 1;", "if true then ", "assert true;", "error ", "("] {
        assert_fails(value_of(&many(piece)), "nests more than 500");
    }
}
