//! `plan -o markdown`, and the job in `examples/ci` that posts it.

use insta::assert_snapshot;
use serde_json::Value;

use crate::faults::rig::{file, site_with};
use crate::support::{Site, repository};

#[test]
fn the_example_job_comments_on_a_plan_and_on_a_broken_stack() {
    let site = Site::copy_of("examples/quickstart");
    let workflow = std::fs::read_to_string(repository("examples/ci/plan.yml")).unwrap();
    let workflow: Value = serde_yaml::from_str(&workflow).unwrap();
    let steps = workflow["jobs"]["plan"]["steps"].as_array().unwrap();
    site.write(
        "../bin/gh",
        "#!/bin/sh\n[ \"$1 $2 $3 $4\" = 'pr comment 7 --body-file' ] && cat \"$5\"",
    );
    let job = || {
        let machine = "chmod +x ../bin/gh; export PATH=$PWD/../bin:${SALTERN%/*}:$PATH STACK=. \
                       RUNNER_TEMP=.. GITHUB_STEP_SUMMARY=../summary NUMBER=7";
        let scripts = steps.iter().filter_map(|step| step["run"].as_str());
        let ran = Vec::from_iter(scripts.map(|script| site.sh(&format!("{machine}\n{script}"))));
        let [plan, comment] = <[_; 2]>::try_from(ran).ok().unwrap();
        format!("exit: {}\n{}", plan.code.unwrap(), comment.succeeds().stdout)
    };
    assert!(job().contains("has no records here, so this plan shows no deletion"));
    site.run("apply --yes").succeeds();
    assert_snapshot!(job(), @r"
    exit: 0
    ### No changes: 5 unchanged
    ");
    site.write("out/motd", site.read("out/motd").replace("Hello", "Goodbye"));
    assert_snapshot!(job(), @r#"
    exit: 0
    ### Plan: 2 to update, 3 unchanged

    ```diff
    ~ update   motd    file.managed  saltern.yaml:12
        contents:  (changed outside Saltern)
          @@ -1,2 +1,2 @@
    -      Goodbye from Saltern.
    +      Hello from Saltern.
           This file is put back whenever it drifts.
    > run      verify  cmd.run       saltern.yaml:32  `motd` changed
        name: "sha256sum --check motd.sha256"
    ```
    "#);
    site.write("saltern.yaml", "resources:\n  a: { kind: file.manage }\n");
    assert_snapshot!(job(), @r"
    exit: 1
    ### No plan could be made

    ```diff
    error: saltern.yaml:2: there is no kind `file.manage` (did you mean `file.managed`?)
    ```
    ");
}

#[test]
fn no_text_leaves_the_code_block_and_no_secret_enters_it() {
    let secret = file("key", "correct-horse").with("sensitive: [contents]");
    let site = site_with(&[file("trap", "x"), secret]);
    let rule = "package main\ndeny contains \"no\\n`````\\n<b>@all\" if input.id == \"trap\"";
    site.write("policy.rego", rule);
    let ran =
        site.run("plan -o markdown --policy policy.rego").exits(3).never_says("correct-horse");
    let lines = Vec::from_iter(ran.stdout.lines());
    assert!(lines[0].ends_with("denied by policy (1 violation)"), "{ran}");
    assert_eq!((lines[2], lines[lines.len() - 1]), ("``````diff", "``````"), "{ran}");
    ran.says("<b>@all");
}

#[test]
fn a_long_plan_is_cut_to_fit_a_comment() {
    let files = (0..150).map(|number| file(&format!("f{number}"), &"words ".repeat(100)));
    let site = site_with(&Vec::from_iter(files));
    let ran =
        site.run("plan -o markdown").succeeds().says("150 to create").says("```\n\nLeft out: ");
    assert!(ran.stdout.len() < 65_536);
    site.run("status -o markdown").exits(64);
}
