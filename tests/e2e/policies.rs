//! Nothing reaches a target without passing the policies.

use insta::assert_snapshot;

use crate::support::{Site, repository};

const MODES: &str = r#"package main
deny contains msg if { input.spec.mode == "0666"; msg := sprintf("%s is open to all", [input.spec.name]) }
deny contains "the word is forbidden" if contains(input.spec.contents, "forbidden")
deny contains "only yes will do" if { input.id == "late"; not startswith(input.spec.contents, "yes") }
warn contains "it has no mode" if { input.kind == "file.managed"; not input.spec.mode }
"#;

const DELETIONS: &str = r#"package saltern.plan
deny[{"msg": "nothing may be deleted", "id": resource.id}] {
    resource := input.resources[_]
    resource.action == "delete"
}
deny["no rescues"] { input.resources[_].spec.name == "touch rescued" }
"#;

fn site(stack: &str, policy: &str) -> Site {
    let site = Site::new(stack);
    site.write("../policy/rules.rego", policy);
    site
}

#[test]
fn a_denial_in_the_plan_changes_nothing_and_check_reports_all() {
    let stack = r#"resources:
  fine: {kind: file.managed, spec: {name: fine}}
  open: {kind: file.managed, spec: {name: open, mode: "0666", contents: forbidden}}
"#;
    let site = site(stack, MODES);
    assert_snapshot!(site.run("check --policy ../policy"), @r"
    exit: 3
    warning: it has no mode
     --> saltern.yaml:2, in resource `fine`, by `main.warn`
    denied: open is open to all
     --> saltern.yaml:3, in resource `open`, by `main.deny`
    denied: the word is forbidden
     --> saltern.yaml:3, in resource `open`, by `main.deny`

    Checked 2 resources: 2 denials, 1 warning
    ");
    site.run("plan --policy ../policy --detailed-exitcode").exits(3);
    site.run("apply --yes --policy ../policy/rules.rego").exits(3).says("nothing was changed");
    assert_eq!(site.run("render --policy ../policy").exits(3).says("is open to all").stdout, "");
    site.sh("mv ../policy/rules.rego ../policy/RULES.REGO").succeeds();
    site.configure("policies: [../policy]");
    assert_eq!(
        site.run("apply --yes -o json").exits(3).json()["violations"][1]["origin"]["line"],
        3
    );
    assert_eq!(site.tree("."), ["saltern.yaml"]);
    site.run("apply --yes --exclude open").succeeds().says("warning: it has no mode");
}

fn late(word: &str, mode: &str) -> String {
    format!(
        r#"resources:
  ask: {{kind: cmd.run, spec: {{name: touch asked; echo {word}}}}}
  late: {{kind: file.managed, spec: {{name: late, mode: "{mode}", contents: "${{{{ resources.ask.outputs.stdout }}}}"}}}}
  last: {{kind: file.managed, spec: {{name: last, mode: 644}}, after: [late]}}
"#
    )
}

#[test]
fn a_denial_that_comes_late_stops_the_run_before_that_resource() {
    let site = site(&late("yes forbidden", "0644"), MODES);
    site.run("plan --policy ../policy").succeeds();
    let ran =
        site.run("apply --yes --policy ../policy -o json").exits(3).says("the word is forbidden");
    assert_eq!(ran.actions(), "ask:create late:skipped last:skipped");
    assert_eq!(site.tree("."), ["asked", "saltern.yaml"]);
    assert_eq!(site.run("state list").stdout, "ask\n");
}

#[test]
fn the_known_parts_of_a_late_spec_are_judged_in_the_plan() {
    let site = site(&late("yes", "0666"), MODES);
    site.run("apply --yes --policy ../policy")
        .exits(3)
        .says("late is open to all")
        .never_says("only yes");
    assert!(!site.exists("asked"));
    site.write("saltern.yaml", late("yes", "0644"));
    site.run("apply --yes --policy ../policy").succeeds();
}

#[test]
fn plan_rules_judge_removals_and_destroy() {
    let site = site("resources: {a: {kind: file.managed, spec: {name: a}}}", DELETIONS);
    site.run("apply --yes --policy ../policy").succeeds();
    site.write("saltern.yaml", "resources: {b: {kind: file.managed, spec: {name: b}}}");
    for command in ["apply --yes", "destroy --yes", "check"] {
        site.run(&format!("{command} --policy ../policy"))
            .exits(3)
            .says("nothing may be deleted")
            .says("in resource `a`");
    }
    site.run("check --offline --policy ../policy").succeeds().says("were skipped");
    assert_eq!(site.tree("."), ["a", "saltern.yaml"]);
}

#[test]
fn plan_rules_judge_what_the_plan_did_not_foresee() {
    let stack = "resources:\n  bad: {kind: cmd.run, spec: {name: exit 1}}\n  rescue: {kind: cmd.run, spec: {name: touch rescued}, onfail: bad}";
    let site = site(stack, DELETIONS);
    site.run("apply --yes --policy ../policy").exits(3).says("no rescues");
    assert!(!site.exists("rescued"));
}

#[test]
fn resources_in_nested_stacks_are_judged() {
    let site = site("resources: {inner: {kind: stack, spec: {path: in}}}", MODES);
    site.write(
        "in/saltern.yaml",
        "resources: {a: {kind: file.managed, spec: {name: a, mode: '0666'}}}",
    );
    site.run("apply --yes --policy ../policy")
        .exits(3)
        .says("in/saltern.yaml:1, in resource `inner/a`");
}

#[test]
fn a_policy_that_is_broken_or_never_ends_denies() {
    let endless = "package main\nn := numbers.range(1, 9999)\ndeny contains \"x\" if { some a in n; some b in n; some c in n; a + b + c < 0 }";
    let policies = [
        ("package main\n\ndeny contains msg if {", "rules.rego:3"),
        ("package other\ndeny contains \"x\" if false", "does not load"),
        (
            "package main\nf(_) := 1\nf(_) := 2\ndeny contains \"x\" if f(input) == 3",
            "which denies",
        ),
        (endless, "plugin `rego` ran for more than 1 s"),
    ];
    for (policy, why) in policies {
        let site = site("resources: {a: {kind: file.managed, spec: {name: a}}}", policy);
        site.configure("limits: {guest-time: 1s}");
        site.run("apply --yes --policy ../policy").exits(3).says(why);
        assert!(!site.exists("a"));
    }
    let site = Site::copy_of("examples/quickstart");
    for path in ["missing.rego", "saltern.yaml", "."] {
        site.run(&format!("apply --yes --policy {path}")).exits(3);
    }
    assert!(!site.exists("out"));
}

#[test]
fn a_message_cannot_give_a_secret_away() {
    let stack = "resources: {a: {kind: file.managed, spec: {name: a, contents: swordfish}, sensitive: contents}}";
    let site = site(stack, "package main\ndeny contains input.spec.contents if true");
    site.run("plan --policy ../policy")
        .exits(3)
        .says("denied: (sensitive)")
        .never_says("swordfish");
}

#[test]
fn the_starter_policies_pass_the_quick_start() {
    let (site, policies) = (Site::copy_of("examples/quickstart"), repository("examples/policies"));
    site.run(&format!("apply --yes --policy {}", policies.display())).succeeds();
    site.sh("sed -i s/0644/0666/ saltern.yaml").succeeds();
    site.run(&format!("apply --yes --policy {}", policies.display()))
        .exits(3)
        .says("in resource `motd`");
}
