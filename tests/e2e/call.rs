//! `saltern call`: the command line of `salt-call`, and what the engine does for a script.

use serde_json::{Value, json};

use crate::support::{Ran, Site};

const FLAGS: &str = "-c config --file-root salt --pillar-root pillar --id web1";

/// A site with the SLS `main`, in which `ROOT` stands for the site's folder.
fn site(states: &str) -> Site {
    let site = Site::new("");
    site.write("config/minion", "grains: { roles: [web] }");
    write_states(&site, states);
    site
}

fn write_states(site: &Site, states: &str) {
    let root = site.root().join("site");
    site.write("salt/main.sls", states.replace("ROOT", root.to_str().unwrap()));
}

/// `arguments` are split by a shell.
fn call(site: &Site, arguments: &str) -> Ran {
    site.sh(&format!("$SALTERN call {FLAGS} {arguments}"))
}

/// Each state in the order of the run, as its ID and its result, with `*` if it has changes.
fn results(ran: &Ran) -> String {
    let all = ran.json();
    let mut states = Vec::from_iter(all["local"].as_object().unwrap().values());
    states.sort_by_key(|it| it["__run_num__"].as_u64());
    let brief = |it: &&Value| {
        let mark = if it["changes"] == json!({}) || it["result"].is_null() { "" } else { "*" };
        format!("{}:{}{mark}", it["__id__"].as_str().unwrap(), it["result"])
    };
    Vec::from_iter(states.iter().map(brief)).join(" ")
}

fn apply(site: &Site, code: i32) -> String {
    results(&call(site, "--out json state.apply main").exits(code))
}

#[test]
fn a_function_prints_and_exits_as_in_salt() {
    let site = site("");
    assert_eq!(call(&site, "test.ping").succeeds().stdout, "local:\n    True\n");
    assert_eq!(call(&site, "grains.get roles --out=yaml").stdout, "local:\n- web\n");
    let echoed = call(&site, "--out json test.echo '{a: [1, no]}'").succeeds().json();
    assert_eq!(echoed, json!({ "local": { "a": [1, false] } }));

    let failing = "--out txt cmd.run 'echo out; exit 3'";
    call(&site, &format!("{failing} python_shell=True")).exits(1).says("local: out");
    call(&site, &format!("--retcode-passthrough {failing} python_shell=True")).exits(3);
    call(&site, "cmd.run").exits(1).says("`cmd`");
    call(&site, "test.pong").exits(255).says("did you mean `test.ping`?");
    call(&site, "--no-such-flag test.ping").exits(64);
    call(&site, "--out xml test.ping").exits(64).says("`xml`");

    call(&site, "--out txt --out-file log test.ping").succeeds();
    call(&site, "--out txt --out-file log --out-file-append test.echo hi").succeeds();
    assert_eq!(site.read("log"), "local: True\nlocal: hi\n");
    assert!(!site.exists("../home/stacks"), "a function opens no store");
}

#[test]
fn under_salts_name_it_is_that_command_and_a_masters_minion_needs_that_master() {
    let site = site("");
    site.write(
        "config/minion",
        format!(
            "master: 127.0.0.1:{}\nroot_dir: {}",
            crate::support::cluster::free_port(),
            site.root().display()
        ),
    );
    let linked = |flags: &str| {
        site.sh(&format!("exec -a salt-call $SALTERN -c config {flags} pillar.items"))
    };
    linked("").exits(1).says("the master at 127.0.0.1").says("--local");
    linked("--local").succeeds().says("local:");
}

#[test]
fn a_command_goes_to_the_shell_from_the_command_line_and_not_from_a_template() {
    let site = site("{{ salt['cmd.run']('echo a | tr a b') | yaml_dquote }}: test.nop");
    let run = |flags: &str| {
        site.sh(&format!("$SALTERN call -c config --out=txt cmd.run 'echo a | tr a b' {flags}"))
            .stdout
    };
    assert_eq!([run(""), run("python_shell=False")], ["local: b\n", "local: a | tr a b\n"]);
    call(&site, "state.show_sls main").succeeds().says("a | tr a b");
}

#[test]
fn commands_and_guards_use_the_operators_shell() {
    let site = site(
        "spared:\n  cmd.run: [name: 'false', unless: '[[ -d / ]]']\nran:\n  cmd.run: [name: 'source /dev/null']",
    );
    let mut command = site.command("call -c config --file-root salt --out json state.apply main");
    assert_eq!(
        results(&site.start(command.env("SHELL", "/bin/bash")).wait()),
        "spared:true ran:true*"
    );
}

#[test]
fn a_template_that_is_no_utf8_fails_unless_it_is_binary_and_an_override_is_named() {
    let state = |name: &str| {
        format!(
            "{name}:\n  file.managed: [name: ROOT/{name}, source: 'salt://{name}', template: jinja]\n"
        )
    };
    let site = site(&(state("latin") + &state("binary")));
    site.write("salt/latin", b"caf\xe9 {{ 1 }}\n");
    site.write("salt/binary", b"\0\xe9{{ 1 }}");
    site.write("salt/_states/file.py", "");
    let ran = call(&site, "--out json state.apply main").says("the built-in `file` is used");
    assert_eq!(results(&ran), "latin:false binary:true*");
}

#[test]
fn a_dry_run_changes_nothing_and_a_run_shows_its_diff() {
    let site = site("page:\n  file.managed: [name: ROOT/page, contents: new]\n");
    site.write("page", "old\n");
    let diff = "                  -old\n                  +new\n";
    call(&site, "state.apply main test=True").succeeds().says("Result: None").says(diff);
    assert_eq!(site.read("page"), "old\n");
    call(&site, "state.apply main").succeeds().says(diff).says("Succeeded: 1 (changed=1)");
    call(&site, "state.apply main").succeeds().says("Succeeded: 1\n").never_says("diff");

    call(&site, "state.single test.nop other").succeeds();
    site.run("state list --stack salt-call").succeeds().says("page").says("other");
}

#[test]
fn a_wrong_state_fails_at_its_turn_and_states_may_share_a_file() {
    let site = site(
        "
first:
  file.managed: [name: ROOT/page, contents: one]
unknown:
  nonesuch.present: []
mistyped:
  file.managed: [name: ROOT/other, makedirs: [1]]
blocked:
  test.nop: [require: [mistyped]]
failing:
  cmd.run: [name: 'cat ROOT/page; exit 3']
second:
  file.managed: [name: ROOT/page, contents: two]
",
    );
    let ran = call(&site, "--out json --retcode-passthrough state.apply main").exits(2);
    assert_eq!(
        results(&ran),
        "first:true* unknown:false mistyped:false blocked:false failing:false* second:true*"
    );
    let changes =
        &ran.json()["local"]["cmd_|-failing_|-cat [ROOT]/site/page; exit 3_|-run"]["changes"];
    assert_eq!((&changes["stdout"], &changes["retcode"]), (&json!("one"), &json!(3)));
    ran.says("main.sls:6: `makedirs`");
    assert_eq!(site.read("page"), "two\n");
}

#[test]
fn a_notification_that_a_run_did_not_get_to_is_given_once_by_the_next() {
    let site = site(
        "
config:
  file.managed: [name: ROOT/config.ini, contents: new]
gate:
  cmd.run: [name: 'false', creates: ROOT/open, failhard: true]
reload:
  cmd.wait: [name: 'echo reloaded >> ROOT/log', watch: [config]]
",
    );
    assert_eq!(apply(&site, 1), "config:true* gate:false*");
    site.write("open", "");
    assert_eq!(apply(&site, 0), "config:true gate:true reload:true*");
    assert_eq!(apply(&site, 0), "config:true gate:true reload:true");
    assert_eq!(site.read("log"), "reloaded\n");
}

#[test]
fn a_generator_can_rehearse_retry_and_overrule_a_turn() {
    let site = site(
        "
drain:
  cmd.run: [name: 'ls ROOT > ROOT/seen', prereq: [release]]
release:
  file.managed: [name: ROOT/release, contents: v2]
flaky:
  cmd.run:
    - name: echo >> ROOT/tries; test $(wc -l < ROOT/tries) -ge 2
    - retry: { attempts: 3, interval: 0 }
    - creates: ROOT/done
forgiven:
  cmd.run: [name: 'touch ROOT/done; false', check_cmd: ['true'], onchanges: [release]]
",
    );
    assert_eq!(apply(&site, 0), "drain:true* release:true* flaky:true* forgiven:true*");
    assert!(!site.read("seen").contains("release"));
    assert_eq!(site.read("tries"), "\n\n");
    assert_eq!(apply(&site, 0), "drain:true release:true flaky:true forgiven:true");
    site.run("show --stack salt-call").succeeds().never_says("prereq");
}

#[test]
fn a_plan_calls_no_function_that_writes_and_under_pure_none() {
    let site = site("mark:\n  module.run: [name: file.touch, m_name: ROOT/mark]\n");
    site.write("salt/top.sls", "base: { '*': [main] }");
    let run = |command: &str| site.run(&format!("{command} salt --var config-dir=../config"));
    run("plan").succeeds().says("file.touch");
    assert!(!site.exists("mark"));
    run("apply --yes").succeeds();
    assert!(site.exists("mark"));

    write_states(&site, "{% do salt['file.touch']('ROOT/early') %}\nx: test.nop\n");
    run("plan").exits(1).says("`file.touch` changes something");
    write_states(&site, "x{{ salt['cmd.run']('touch ROOT/early') }}: test.nop\n");
    site.run("plan salt --pure --var id=web").exits(1).says("`--pure` forbids");
    assert!(!site.exists("early"));
}

#[test]
fn a_policy_stops_a_run_of_states_and_a_secret_is_never_printed() {
    let site = site(
        "page:\n  file.managed: [name: ROOT/page]\nshow:\n  cmd.run: [name: cat ROOT/token]\n",
    );
    site.write("token", "hunter2-hunter2");
    site.write(
        "rules.rego",
        "package main\ndeny contains \"no commands\" if input.kind == \"cmd.run\"\n",
    );
    let denied = call(&site, "--policy rules.rego --out json state.apply main").exits(3);
    assert!(denied.json()["local"][0].as_str().unwrap().contains("no commands"));
    assert!(!site.exists("page"));

    call(&site, "--secret token=token state.apply main").succeeds().never_says("hunter2");
    call(&site, "--secret token=token cmd.run \"cat $PWD/token\"").succeeds().never_says("hunter2");
}
