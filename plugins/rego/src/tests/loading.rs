//! What is accepted as a set of policies, and how the rest is refused.

use saltern_sdk::fake::FakeHost;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::policy::Interest;

use super::{file, lines, load, load_main};
use crate::Rego;

#[test]
fn interest_follows_the_packages_with_rules() {
    let interest = |package| {
        let policy = file("a.rego", &format!("package {package}\nwarn contains \"a\""));
        Rego::default().load(&[policy, file("b.rego", "package main\nhelper := 1")]).unwrap()
    };
    assert_eq!(interest("main"), Interest { resources: true, plan: false });
    assert_eq!(interest("saltern.plan"), Interest { resources: false, plan: true });
}

#[test]
fn rules_in_the_wrong_package_are_pointed_out() {
    let problem = load(&[file("a.rego", "package mian\n\ndeny contains \"a\"")]).err().unwrap();
    assert!(problem.hint.unwrap().starts_with("`mian.deny` is in another package"));
    assert_eq!(problem.origin.unwrap().to_string(), "a.rego:3");
    assert!(load_main("denied contains \"a\"").is_err());
    assert!(load(&[]).is_err());
}

#[test]
fn both_syntaxes_mix_and_tests_are_left_out() {
    let mut rego = load(&[
        file("old.rego", "package main\ndeny[msg] { msg := data.lib.word }"),
        file("new.rego", "package lib\nword := \"no\" if input.spec"),
        file("new_test.rego", "package main\ndeny contains parse_config(\"yaml\", \"\")"),
    ])
    .unwrap();
    let found = FakeHost::default().check_resource(&mut rego, "a.b", json!({})).unwrap();
    assert_eq!(lines(found), ["Deny main.deny: no"]);
}

#[test]
fn a_broken_policy_is_refused_with_its_line_and_cause() {
    for (rules, line, cause) in [
        ("deny contains 1 if {\n\ttrue\n\t1 +* 2\n}", 4, "invalid Rego: expecting"),
        ("deny[1] { true }\ndeny[2] { true\n\t1 +* 2\n}", 4, "invalid Rego: expecting"),
        ("deny contains 1 if { true }\nstray", 3, "must have a body"),
        ("deny contains msg if {\n\tinput.a\n}", 2, "`msg` is unsafe"),
        ("deny if {\n\tnot input.a[_]\n}", 3, "`_` is unsafe"),
        ("deny if {\n\tx := 1\n\tx := 2\n}", 4, "`x` is declared twice"),
        ("deny if {\n\tfalse\n\tstartwith(1)\n}", 4, "`startwith` is not a function"),
        ("deny if io.jwt.decode(input.a)", 2, "`io.jwt.decode` is not a function"),
        ("deny if time.now_ns() > 1", 2, "`time.now_ns` is not available"),
        ("deny if http.send({})", 2, "`http.send` is not available"),
        ("deny if rand.intn(\"a\", 2)", 2, "`rand.intn` is not available"),
        ("deny if count(1, 2, 3)", 2, "`count` takes 1 argument(s), and is given 3"),
        ("deny if a\na if deny", 2, "recursive: main.a -> main.deny -> main.a"),
        ("deny contains 1\ndeny := 2", 3, "`main.deny` has another form at main.rego:2"),
        ("deny := 1\ndeny.a := 2", 2, "other rules lie within it"),
        ("default deny := 1\ndefault deny := 2", 3, "two defaults"),
        ("deny(x) if x", 2, "`main.deny` is a function"),
        ("f(x) := x\ndeny if f", 3, "`main.f` is a function"),
        ("deny if count([]) with count as 1", 2, "`with` can replace only"),
        ("deny if -input.a + 1 > 0", 2, "a minus sign before an operation"),
    ] {
        let problem = load_main(rules).err().unwrap_or_else(|| panic!("{rules} was accepted"));
        assert!(problem.message.contains(cause), "{rules}: {problem}");
        assert_eq!(
            problem.origin.unwrap().to_string(),
            format!("main.rego:{line}"),
            "{rules}: {}",
            problem.message
        );
    }
}
