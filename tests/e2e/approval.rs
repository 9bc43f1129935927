//! An apply does what was approved: at the prompt, or as a saved plan.

use crate::support::Site;

const STACK: &str = r#"vars: {word: one}
resources:
  a: {kind: file.managed, spec: {name: a, contents: "${{ vars.word }}"}}
"#;

#[test]
fn with_no_terminal_and_no_yes_nothing_happens() {
    let site = Site::new(STACK);
    site.sh("echo yes | $SALTERN apply").exits(1).says("there is no terminal").says("--yes");
    assert!(!site.exists("a") && !site.exists("../home"));
    site.run("apply -auto-approve -input=false -no-color").succeeds();
    site.run("destroy").exits(1);
    assert!(site.exists("a"));
}

#[test]
fn the_prompt_shows_the_plan_in_colour_and_takes_only_yes() {
    let site = Site::new(STACK);
    for answer in ["\n", "no\n", ""] {
        site.run_on_terminal("apply", answer)
            .exits(1)
            .says("\u{1b}[32m+one")
            .says("nothing was changed");
        assert!(!site.exists("a"));
    }
    site.run_on_terminal("apply --no-color", "yes\n").succeeds().never_says("\u{1b}[32m");
    site.run_on_terminal("apply", "").succeeds().never_says("[y/N]");
    site.run_on_terminal("destroy", "y\n").succeeds();
    assert!(!site.exists("a"));
}

#[test]
fn long_work_shows_live_progress_on_a_terminal() {
    let site = Site::new("resources: {nap: {kind: cmd.run, spec: {name: sleep 2}}}");
    site.run_on_terminal("apply --yes", "").succeeds().says("Applying [").says("nap (");
}

#[test]
fn a_change_more_destructive_than_the_approved_one_stops_the_run() {
    let stack = |rest: &str| {
        format!("resources:\n  ask: {{kind: cmd.run, spec: {{name: echo inner}}}}\n{rest}")
    };
    let site = Site::new(&stack(
        "  late: {kind: stack, spec: {path: '${{ resources.ask.outputs.stdout }}'}}",
    ));
    site.write("inner/saltern.yaml", "resources: {a: {kind: file.managed, spec: {name: a}}}");
    site.run_on_terminal("apply", "y\n").succeeds().says("known after apply");
    site.write("inner/saltern.yaml", "resources: {b: {kind: file.managed, spec: {name: b}}}");
    site.run_on_terminal("apply", "y\n")
        .exits(1)
        .says("it would delete `late/a`, which the plan did not show");
    assert_eq!(site.tree("inner"), ["a", "b", "saltern.yaml"]);
}

#[test]
fn a_saved_plan_applies_once_with_its_own_variables() {
    let site = Site::new(STACK);
    site.run("plan --var word=saved-word --out ../plan --detailed-exitcode").exits(2);
    site.sh("grep -c saved-word ../plan").exits(1);
    site.run("show ../plan").succeeds().says("+saved-word");
    site.run("apply ../plan --var word=other").exits(64);
    site.sh("cd .. && $SALTERN apply plan").succeeds();
    assert_eq!(site.read("a"), "saved-word\n");
    site.run("apply ../plan").exits(1).says("stale: the stack's records have changed");
    site.run("plan --destroy --out ../plan").succeeds();
    site.run("apply ../plan --yes").succeeds();
    assert!(!site.exists("a"));
}

#[test]
fn a_saved_plan_is_stale_once_anything_that_it_saw_has_changed() {
    for change in [
        "echo edited > a",
        "sed -i s/name:\\ a/name:\\ b/ saltern.yaml",
        "$SALTERN apply --yes --var word=three",
    ] {
        let site = Site::new(STACK);
        site.run("apply --yes").succeeds();
        site.run("plan --var word=two --out ../plan").succeeds();
        site.sh(change).succeeds();
        let before = site.read("a");
        site.run("apply ../plan").exits(1).says("the saved plan is stale");
        assert_eq!(site.read("a"), before);
    }
}

#[test]
fn a_saved_plan_that_was_tampered_with_or_is_now_denied_is_refused() {
    let site = Site::new(STACK);
    site.run("plan --out ../plan").succeeds();
    site.write("../no.rego", "package main\ndeny contains \"no\" if true");
    site.run("apply ../plan --policy ../no.rego").exits(3);
    site.sh("echo >> ../plan; $SALTERN apply ../plan").exits(1).says("cannot open the saved plan");
    site.run("plan --policy ../no.rego --out ../denied").exits(3);
    assert!(!site.exists("a") && !site.exists("../denied"));
}
