//! The expected values are what kubectl 1.34 printed for the same text.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saltern_manifests::{Objects, documents};
use saltern_sdk::prelude::*;

fn values(text: &str) -> Vec<Value> {
    documents("f", text).unwrap().into_iter().map(|it| it.value).collect()
}

fn value(text: &str) -> Value {
    values(text).remove(0)
}

fn refusal(text: &str) -> String {
    let problem = documents("f", text).unwrap_err();
    format!("{}: {problem}", problem.origin.as_ref().unwrap())
}

#[test]
fn scalars_follow_go() {
    assert_eq!(value("[y, Yes, on, Off, n, ~]"), json!([true, true, true, false, false, null]));
    assert_eq!(
        value("[0644, 0o17, 0X1f, -0x1F, 0b101, 1_000, 1_, 089, 1e3, 1., 1.0, -0.0, +1]"),
        json!([420, 15, 31, -31, 5, 1000, 1, 89, 1000, 1, 1, 0, 1])
    );
    assert_eq!(
        value("[08.5, -.5, .5_0, 1e21, 9223372036854775807, 9223372036854775808]"),
        json!([8.5, -0.5, 0.5, 1e21, i64::MAX, 9_223_372_036_854_775_808.0])
    );
    for text in "yEs _1 ._5 1:30 2001-01-01 1e999 0x 0x-1 0x1p3 +inf nan 1.2.3 500m".split(' ') {
        assert_eq!(value(&format!("[{text}]")), json!([text]));
    }
    assert_eq!(refusal("a: 1\nb: .inf"), "f:2: JSON has no infinite number, and no NaN");
}

#[test]
fn tags_choose_a_type() {
    let text = "[!!str 1, !!int '0x10', !!float 1, !!bool 'yes', !!null '', !!binary aGk=, \
        !own 12, !own [1], ! 12, !<tag:yaml.org,2002:int> '1', !!set {a}]";
    assert_eq!(value(text), json!(["1", 16, 1, true, null, "hi", "12", [1], "12", 1, {"a": null}]));
    assert_eq!(value("a: !!binary |\n  aG\n  k=\n"), json!({"a": "hi"}));
    assert_eq!(refusal("!!int a"), "f:1: the value does not fit its tag, `!!int`");
    assert!(refusal("!!binary a b").contains("not base64"));
}

#[test]
fn keys_become_text_and_the_last_wins() {
    let keys = value("{y: 0, 0x10: 0, 1.0: 0, 1e6: 0, 3.14159265358: 0, 0.00001: 0, -.inf: 0}");
    let keys = Vec::from_iter(keys.as_object().unwrap().keys());
    assert_eq!(keys, ["true", "16", "1", "1e+06", "3.1415927", "1e-05", "-.inf"]);
    let merged = value(
        "[&b {a: 1}, &d {a: 5, e: 5}, {a: 1, a: 2}, {a: 2, <<: *b}, {<<: *b, a: 2}, \
         {<<: [*b, *d]}, {<<: *b, <<: *d}, {'<<': *b}]",
    );
    let winners = Value::from_iter(merged.as_array().unwrap().iter().map(|it| it["a"].clone()));
    assert_eq!(winners, json!([1, 5, 2, 1, 2, 1, 5, null]));
    assert_eq!(refusal("~: 1"), "f:1: a key cannot be null");
    assert_eq!(refusal("<<: 1"), "f:1: `<<` merges only mappings");
    assert!(refusal("a: &a 1\n---\nb: *a").starts_with("f:3: bad YAML"));
}

#[test]
fn documents_keep_their_lines() {
    let text = "\u{feff}---\r\n# c\r\na: |\r\n  x\r\n---\n--- # c\nnull\n---\n\
        {\"b\": 1.0}{\"c\": \"\\ud83d\\ude00\"}\n null\n{\"d\": 1}\n---\n{e: on} # YAML\n";
    let found = documents("f", text).unwrap().into_iter().map(|it| json!([it.line, it.value]));
    let expected = json!([
        [3, {"a": "x\n"}], [9, {"b": 1}], [9, {"c": "😀"}], [11, {"d": 1}], [13, {"e": true}]
    ]);
    assert_eq!(Value::from_iter(found), expected);
    assert_eq!(refusal("{\"a\": 1}\n{\"a\" 1}"), "f:2: bad JSON: expected `:`");
    assert!(refusal("a: 1\n...\nb: 1").starts_with("f:3: a second YAML document"));
}

#[test]
fn indentation_may_be_as_loose_as_go_allows() {
    let text = r##"
top:
  script: |
    it's [ "open
    still
  plain: one
    "two [
  list: [ # it's
  "a", it's,
  {b: c}
]
  items:
  - text: "d\'
e"#c
    other: 'f''
  g'
"##;
    let expected = json!({"top": {
        "script": "it's [ \"open\nstill\n",
        "plain": "one \"two [",
        "list": ["a", "it's", {"b": "c"}],
        "items": [{"text": "d' e", "other": "f' g"}],
    }});
    assert_eq!(value(text), expected);
    assert_eq!(value("[-, cat, -]"), json!(["-", "cat", "-"]));
    assert_eq!(value("a:\n|#c\n \u{feff}b\n"), json!({"a": "\u{feff}b\n"}));
}

#[test]
fn bombs_and_deep_nesting_are_refused() {
    let bomb = |levels| {
        let level = |n| format!("l{n}: &l{n} [*l{0}, *l{0}]\n", n - 1);
        format!("l0: &l0 [x, x]\n{}", (1..levels).map(level).collect::<String>())
    };
    assert!(refusal(&bomb(60)).contains("more than a million nodes"));
    assert_eq!(values(&bomb(14)).len(), 1);
    assert!(refusal(&(bomb(14) + "---\n").repeat(20)).contains("more than a million nodes"));
    let deep_json = format!("{}1{}", r#"{"a":"#.repeat(110), "}".repeat(110));
    for deep in ["- ".repeat(100_000), deep_json] {
        assert!(refusal(&deep).contains("more than 100 levels"));
    }
    assert!(documents("f", &"[".repeat(100_000)).is_err());
}

fn json_values() -> impl Strategy<Value = Value> {
    let text = "[a-z0-9 :#'\"\\\\\n{}é-]{0,12}";
    let leaf = prop_oneof![any::<i64>().prop_map(Value::from), text.prop_map(Value::from)];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map(text, inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn json_reads_back_as_a_stream_and_pasted_into_yaml(inner in json_values()) {
        let whole = json!({"a": {"b": inner}});
        let text = format!("{whole}{whole:#}\n---\na:\n  b: {inner:#}\n");
        for saved in [format!("\u{feff}{}", text.replace('\n', "\r\n")), text] {
            prop_assert_eq!(values(&saved), vec![whole.clone(); 3]);
        }
    }

    #[test]
    fn any_text_gives_objects_or_placed_problems(
        text in r#"(---|\n|\n  |kind: List|items|: |- |[\[\]{}"'\\#&*!|>,?é\u{feff}\t ]|a|<<){0,24}"#,
    ) {
        let mut objects = Objects::default();
        objects.add_text("f", &text);
        for problem in objects.take_expansion().problems {
            prop_assert!(problem.origin.is_some_and(|origin| origin.line > 0));
        }
    }
}
