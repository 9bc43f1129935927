//! How the values of rules become violations.

use saltern_sdk::fake::FakeHost;
use saltern_sdk::prelude::*;

use super::{file, lines, load, load_main};

fn judge(rules: &str, kind: &str, spec: Value) -> Result<Vec<String>> {
    FakeHost::default().check_resource(&mut load_main(rules)?, kind, spec).map(lines)
}

#[test]
fn a_rule_of_any_shape_denies() {
    for (rule, message) in [
        ("deny := true", "`main.deny` gave true, with no message"),
        ("deny if input.spec", "`main.deny` gave true, with no message"),
        ("deny contains 7", "`main.deny` gave 7, with no message"),
        ("deny contains \"\"", r#"`main.deny` gave "", with no message"#),
        (r#"deny contains {"why": 1}"#, r#"`main.deny` gave {"why": 1}, with no message"#),
        (r#"deny := "no""#, "no"),
        (r#"deny := ["no"]"#, "no"),
        (r#"deny := {"msg": "no"}"#, "no"),
        (r#"deny[msg] if msg := "no""#, "no"),
        (r#"deny.inner contains "no""#, "no"),
    ] {
        assert_eq!(judge(rule, "a.b", json!({})).unwrap(), [format!("Deny main.deny: {message}")]);
    }
}

#[test]
fn a_rule_that_does_not_hold_allows() {
    for rule in ["default deny := false", "deny if input.other", "deny[x] if x := input.other"] {
        assert_eq!(judge(rule, "a.b", json!({})).unwrap(), [""; 0], "{rule}");
    }
}

#[test]
fn only_a_kubernetes_object_is_its_own_input() {
    let seen = |kind, spec| judge("warn contains input.kind", kind, spec).unwrap().concat();
    let pod = json!({"apiVersion": "v1", "kind": "Pod"});
    assert_eq!(seen("/Pod", pod.clone()), "Warn main.warn: Pod");
    assert_eq!(seen("note.present", pod), "Warn main.warn: note.present");
    assert_eq!(seen("a/B", json!({"kind": "B"})), "Warn main.warn: a/B");
}

#[test]
fn a_conflict_is_an_error_wherever_it_arises() {
    for rules in [
        "a := x if some x in input.spec\ndeny if a == 9",
        "f(_) := input.spec[_]\ndeny if f(1) == 9",
        "a[k] := x if { some x in input.spec; k := 1 }\ndeny if a[2]",
        "deny if count({1: x | some x in input.spec}) == 9",
        "a := input.spec[_]\nf(_) if a\nf(_) if true\ndeny if not f(1)",
    ] {
        let problem = judge(rules, "a.b", json!([1, 2])).unwrap_err();
        assert!(problem.message.contains(" two "), "{rules}: {problem}");
        assert_eq!(problem.origin.unwrap().to_string(), "main.rego:2");
        assert_eq!(problem.resource.as_deref(), Some("test"));
    }
}

#[test]
fn one_resource_leaves_no_trace_on_the_next() {
    let rules = "size := count(input.spec)\nis_over(n) if size > n\ndeny if is_over(1)";
    let (mut rego, mut host) = (load_main(rules).unwrap(), FakeHost::default());
    let counts = [json!([1]), json!([1, 2]), json!([])]
        .map(|spec| host.check_resource(&mut rego, "a.b", spec).unwrap().len());
    assert_eq!(counts, [0, 1, 0]);
}

#[test]
fn a_plan_rule_blames_the_resource_that_it_names() {
    let rules = r#"package saltern.plan
        deny contains "too much"
        deny contains {"id": input.resources[_].id, "msg": "not this"}"#;
    let mut rego = load(&[file("plan.rego", rules)]).unwrap();
    let found = FakeHost::default().check_plan(&mut rego, json!({"resources": [{"id": "db"}]}));
    let blamed: Vec<_> = found.unwrap().into_iter().map(|it| (it.resource, it.message)).collect();
    assert_eq!(blamed, [(None, "too much".into()), (Some("db".into()), "not this".into())]);
}

#[test]
fn a_built_in_that_fails_where_opa_has_a_value_fails_the_policy() {
    let nested = |open: &str, close: &str| json!(open.repeat(300) + "hush" + &close.repeat(300));
    let (groups, lists) = (nested("(", ")"), json!("[".repeat(300) + &"]".repeat(300)));
    let template = json!(format!("<{}{}>", "(".repeat(300), ")".repeat(300)));
    for (call, spec) in [
        (r#"regex.match(input.spec, "a")"#, groups.clone()),
        ("regex.is_valid(input.spec)", groups.clone()),
        (r#"regex.split(input.spec, "a")"#, groups.clone()),
        (r#"regex.replace("a", input.spec, "b")"#, groups.clone()),
        (r#"regex.find_n(input.spec, "a", 1)"#, groups.clone()),
        (r#"regex.find_all_string_submatch_n(input.spec, "a", 1)"#, groups),
        (r#"regex.template_match(input.spec, "a", "<", ">")"#, template),
        (r#"glob.match(input.spec, [], "a")"#, nested("{a,", "}")),
        (r#"regex.match(input.spec, "a")"#, json!("(?P<hush>a)|(?P<hush>b)")),
        (r#"regex.match(input.spec, "a")"#, json!(r"[^\x{d800}-\x{dfff}]")),
        (r#"regex.match(input.spec, "a")"#, json!(r"[\pL-a]")),
        (r#"regex.match(input.spec, "a")"#, json!("a(?i)*")),
        ("json.unmarshal(input.spec)", lists.clone()),
        ("json.unmarshal(input.spec)", json!(r#"["hush\ud800"]"#)),
        ("yaml.unmarshal(input.spec)", lists.clone()),
        ("yaml.is_valid(input.spec)", lists),
        ("yaml.unmarshal(input.spec)", json!("a: !!binary /w==")),
        ("input.spec * input.spec", json!(1.5e300)),
        ("input.spec % 7", json!(1.5e300)),
        ("product([input.spec, input.spec])", json!(1.5e300)),
        ("numbers.range(0, input.spec)", json!(u64::MAX)),
    ] {
        let judged = judge(&format!("deny if _ = {call}"), "a.b", spec.clone());
        let problem = judged.expect_err(&format!("{call} on {spec}"));
        assert!(problem.message.starts_with("a built-in function gave up: "), "{call}: {problem}");
        assert!(!problem.message.contains("hush"), "{problem}");
        assert_eq!(problem.origin.unwrap().to_string(), "main.rego:2");
    }
}

#[test]
fn a_value_that_nests_too_deep_names_its_limit() {
    let lists = (0..70).fold(json!(1), |inner, _| json!([inner]));
    for (call, spec, cause) in [
        ("json.marshal", lists.clone(), "exceeds 64 nested containers"),
        ("yaml.marshal", lists.clone(), "exceeds 64 nested containers"),
        (
            "json.unmarshal",
            json!(lists.to_string()),
            "gave up: operation exceeds supported nesting limit",
        ),
        ("yaml.unmarshal", json!("- ".repeat(20_000)), "nests more than 100 levels"),
    ] {
        let problem = judge(&format!("deny if {call}(input.spec)"), "a.b", spec).unwrap_err();
        assert!(problem.message.contains(cause), "{call}: {problem}");
    }
}
