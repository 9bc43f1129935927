//! Secrets reach no output, log or file of Saltern's in the clear.

use crate::support::Site;

const STACK: &str = r#"resources:
  config: {kind: file.managed, spec: {name: ../out/config, contents: "user=app\npassword=${{ secrets.db }}\n", makedirs: true}}
  literal: {kind: file.managed, spec: {name: ../out/literal, contents: swordfish-two, makedirs: true}, sensitive: [contents]}
  echo: {kind: cmd.run, spec: {name: "cat ../out/config"}, onchanges: [config]}
  derived: {kind: file.managed, spec: {name: ../out/derived, contents: "${{ resources.echo.outputs.stdout }}"}}
  fails: {kind: cmd.run, spec: {name: 'echo $WORD; exit 1', env: {WORD: "${{ secrets.db }}"}}}
  inner: {kind: stack, spec: {path: inner, params: {word: "${{ secrets.db }}"}}}
  plain: {kind: file.managed, spec: {name: ../out/plain, contents: not-even-this, makedirs: true}}
outputs:
  password: ${{ secrets.db }}
  digest: ${{ resources.config.outputs.sha256 }}
  passed-back: ${{ resources.inner.outputs.word }}
"#;

const INNER: &str = r#"resources:
  file: {kind: file.managed, spec: {name: ../../out/inner, contents: "${{ vars.word }}", makedirs: true}}
outputs:
  word: ${{ vars.word }}
"#;

fn site() -> Site {
    let site = Site::new(STACK);
    site.write("inner/saltern.yaml", INNER);
    site.write("../db", "swordfish-one\n");
    site
}

#[test]
fn no_command_shows_or_stores_one() {
    let site = site();
    let check = |command: &str| {
        let ran = site.sh(&format!("SALTERN_LOG=debug $SALTERN {command}")).never_says("swordfish");
        assert!(matches!(ran.code, Some(0 | 1)) && !ran.stdout.is_empty(), "{command}: {ran}");
    };
    for command in ["plan", "render", "graph", "check", "apply --yes", "plan"] {
        check(&format!("{command} --secret db=../db"));
        check(&format!("{command} --secret db=../db -o json"));
    }
    assert_eq!(site.read("../out/derived"), "user=app\npassword=swordfish-one\n");
    assert_eq!(site.read("../out/inner"), "swordfish-one\n");

    // Neither the old value nor the new one shows when it changes.
    site.write("../db", "swordfish-three\n");
    site.run("apply --yes --secret db=../db")
        .says("contents: (sensitive, changed)")
        .never_says("swordfish");
    for command in
        ["show", "output", "state show config", "history --run 1", "history --run 3", "status"]
    {
        check(command);
        check(&format!("{command} -o json"));
    }
    check("state export");
    site.sh("grep -rl -e swordfish -e not-even-this ../home").exits(1);

    // Nor when it leaves the source, and is no longer declared.
    site.write(
        "saltern.yaml",
        "resources: {config: {kind: file.managed, spec: {name: ../out/config, contents: none}}}",
    );
    check("plan");
    check("destroy --yes -o json");
}

#[test]
fn they_are_shown_only_on_request() {
    let site = site();
    site.run("apply --yes --secret db=../db").exits(1);
    assert_eq!(site.run("output digest").stdout, "(sensitive)\n");
    assert_eq!(site.run("output --raw passed-back").stdout, "swordfish-one");
    site.run("show --show-secrets").says("password=swordfish-one");
    site.run("render --secret db=../db --show-secrets").says("password=swordfish-one");
}

#[test]
fn what_a_command_prints_of_one_or_with_one_is_hidden() {
    let site = Site::new(
        r#"resources:
  lines: {kind: cmd.run, spec: {name: "echo open; cat ../db"}}
  fails: {kind: cmd.run, spec: {name: "tail -n 1 ../db >&2; exit 1"}}
  basic: {kind: cmd.run, spec: {name: "printf a:%s $(cat ../word) | base64"}}
  token: {kind: cmd.run, spec: {name: "echo $W$((6 * 7))-made", env: {W: "${{ secrets.word }}"}}}
"#,
    );
    site.write("../db", "user=bob\r\npw=marlin\r\n");
    site.write("../word", "swordfish");
    let applied = site.run("apply --yes --secret db=../db --secret word=../word").exits(1);
    for ran in [applied, site.run("history --run 1 -o json"), site.run("state export")] {
        let ran =
            ran.says("stdout: open").says("stderr: (sensitive)").says("stdout: YTp(sensitive)");
        ran.never_says("=bob").never_says("marlin").never_says("42-made");
    }
}

#[test]
fn an_error_does_not_quote_the_line_of_a_sensitive_value() {
    let site = Site::new(
        "resources: {a: {kind: file.managed, spec: {nme: a, contents: swordfish}, sensitive: contents}}",
    );
    site.run("check").exits(1).says("saltern.yaml:1").never_says("swordfish");
}

#[test]
fn a_missing_secret_is_named_and_a_misplaced_one_is_not_echoed() {
    let site = site();
    site.run("plan").exits(1).says("the secret `db` was not given").says("--secret db=FILE");
    site.run("plan --secret db=swordfish")
        .exits(1)
        .says("the file of the secret `db`")
        .never_says("swordfish");
}

#[test]
fn show_changes_false_hides_both_sides() {
    let site = Site::new(
        "resources: {a: {kind: file.managed, spec: {name: a, contents: new-words, show_changes: false}}}",
    );
    site.write("a", "old-words\n");
    site.run("apply --yes -o json").succeeds().never_says("-words");
}

#[test]
fn a_copy_of_a_secret_is_one_too() {
    let site = Site::new(
        r#"resources:
  copy: {kind: file.managed, spec: {name: copy, source: first}}
  first: {kind: file.managed, spec: {name: first, contents: "word=${{ secrets.db }}"}}
  literal-copy: {kind: file.managed, spec: {name: literal-copy, source: literal}}
  literal: {kind: file.managed, spec: {name: literal, contents: swordfish-two}, sensitive: contents}
  outside-copy: {kind: file.managed, spec: {name: outside-copy, source: ../outside}}
"#,
    );
    for word in ["swordfish-old", "swordfish-new"] {
        site.write("../db", word);
        site.write("../outside", format!("word={word}\n"));
        site.run("apply --yes --secret db=../db").succeeds().never_says("swordfish");
        assert_eq!(site.read("copy"), format!("word={word}\n"));
    }
    site.run("state export").succeeds().never_says("swordfish");
}

#[test]
fn a_second_resource_on_a_file_does_not_show_the_first_ones_secret() {
    let site = Site::new("");
    let base =
        "  base: {kind: file.managed, spec: {name: conf, contents: 'port=1', replace: false}}
  word: {kind: file.append, spec: {name: conf, text: 'pw=${{ secrets.db }}'}, require: base}";
    let edit = "  edit: {kind: file.replace, spec: {name: PATH, pattern: port=1, repl: port=2}}";
    site.write("../old", "swordfish");
    site.write("../new", "marlin");
    site.write("saltern.yaml", format!("resources:\n{base}"));
    site.run("apply --yes --secret db=../old").succeeds();

    site.write("other/saltern.yaml", format!("resources:\n{}", edit.replace("PATH", "../conf")));
    site.run("plan other").succeeds().says("(sensitive, changed)").never_says("swordfish");
    site.write("saltern.yaml", format!("resources:\n{base}\n{}", edit.replace("PATH", "conf")));
    let all = site.sh("SALTERN_HOME=../no-store $SALTERN plan --secret db=../new
                       $SALTERN apply --yes --secret db=../new -o json
                       $SALTERN history --run 2; $SALTERN show; $SALTERN state export");
    all.succeeds().never_says("swordfish").never_says("marlin");
    assert_eq!(site.read("conf"), "port=2\npw=swordfish\npw=marlin\n");
}

#[test]
fn a_copy_of_a_file_that_is_on_record_with_a_secret_is_hidden_without_that_secret() {
    let site = Site::new("");
    let copy = |from| {
        format!("resources: {{copy: {{kind: file.managed, spec: {{name: copy, source: {from}}}}}}}")
    };
    site.write("../word", "swordfish");
    site.write(
        "saltern.yaml",
        "resources: {f: {kind: file.managed, spec: {name: f, contents: '${{ secrets.db }}'}}}",
    );
    site.run("apply --yes --secret db=../word").succeeds();

    site.write("other/saltern.yaml", copy("../f"));
    site.write("saltern.yaml", copy("f"));
    let all = site
        .sh("$SALTERN plan; cd other; $SALTERN plan -o markdown; $SALTERN apply --yes -o json
                       $SALTERN history --run 1; $SALTERN show; $SALTERN state export");
    all.succeeds().says("(sensitive").never_says("swordfish");
    assert_eq!(site.read("other/copy").trim(), "swordfish");
}

#[test]
fn salts_no_log_hides_what_a_failed_command_printed() {
    let site = Site::new("");
    site.write("word", "swordfish");
    let script = format!("cat {}; exit 3", site.path("word").display());
    site.write("salt/leak.sls", format!("leak:\n  cmd.run: [name: {script}, no_log: true]"));
    let ran = site.run("call --local -c missing --file-root salt state.apply leak").exits(1);
    ran.says("exited with code 3").says("there is no folder `missing`").never_says("swordfish");
}
