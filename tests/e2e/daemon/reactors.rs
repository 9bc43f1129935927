//! From events to jobs.

use serde_json::{Value, json};

use super::minion::{Minion, call, configure, folder, write};
use crate::support::{Site, wait_until};

const HEALING: &str = "
beacons:
  inotify: [{files: {SITE/app.conf: {mask: [modify]}}}, {disable_during_state_run: true}]
reactor:
  - 'salt/beacon/*/inotify/SITE/app.conf': [salt://reactor/heal.sls]
";

const HEAL: &str = "
heal:
  local.state.apply:
    - tgt: '{{ data['id'] }}'
    - args:
      - mods: app
elsewhere:
  local.cmd.run:
    - tgt: db*
    - arg: [touch SITE/wrong]
";

fn app(contents: &str) -> String {
    format!("SITE/app.conf: {{file.managed: [contents: {contents}]}}")
}

#[test]
fn an_overwritten_file_is_restored_and_the_repair_starts_no_other() {
    let site = Site::new("");
    configure(&site, HEALING);
    write(&site, "salt/app.sls", &app("good"));
    write(&site, "salt/reactor/heal.sls", HEAL);
    call(&site, "state.apply app").succeeds();
    let mut minion = Minion::start(&site, "");
    for _ in 0..3 {
        write(&site, "app.conf", "bad");
        let ended = minion.next("salt/job/");
        assert_eq!([&ended["fun"], &ended["id"]], ["state.apply", "web1"], "{}", minion.log());
        assert_eq!(ended["success"], true, "{ended}");
        assert!(ended["return"].to_string().contains("+good"), "{ended}");
        assert_eq!(site.read("app.conf"), "good\n");
    }
    assert_eq!(minion.all("salt/beacon/").len(), 3);
    assert!(!site.exists("wrong"));
    minion.stop();
}

#[test]
fn a_kept_stack_is_restored_by_a_reaction_and_synced_by_one() {
    let site = Site::new("");
    configure(&site, &format!("{HEALING}  - deploy: SITE/sync.sls"));
    write(&site, "salt/top.sls", "base: {'*': [app]}");
    write(&site, "salt/app.sls", &app("good"));
    write(&site, "salt/reactor/heal.sls", HEAL);
    write(&site, "sync.sls", "go: {runner.stack.sync: [name: site]}");
    let flags = format!("salt --stack site --var config-dir={}/etc", folder(&site));
    let mut minion = Minion::start(&site, &flags);
    site.run("sync site").succeeds();
    write(&site, "app.conf", "bad");
    wait_until("it is restored", || site.read("app.conf") == "good\n");
    assert_eq!(minion.next("salt/job/")["success"], true);

    call(&site, "event.send deploy").succeeds();
    minion.next("deploy");
    minion.next("saltern/stack/site/run");
}

#[test]
fn event_data_stays_data() {
    let site = Site::new("");
    write(&site, "etc/master.d/reactor.conf", "reactor: ['ech[o]': [salt://echo.sls]]");
    configure(&site, "");
    let reactor = r#"
{% if data.text is string and tag == 'echo' %}
echo_{{ data.text }}:
  caller.test.arg:
    - arg:
      - {{ data.text }}
      - 'single {{ data.text }}'
      - number={{ data.number }}
    - kwarg:
        double: "{{ data.text }}"
        quoted_number: '{{ data.number }}'
        block: |
          {{ data.text }}
        list: {{ [data.text] }}
        whole: {{ data | json }}
        encoded: {{ data.text | yaml_encode }}
{% endif %}
"#;
    write(&site, "salt/echo.sls", reactor);
    let mut minion = Minion::start(&site, "");
    for text in [
        "x\nevil:\n  caller.file.touch:\n    - args: [name: added]\n#",
        "', \"}] # {{ 6 * 7 }} {% raw %} \\",
        "name=value",
        "{a: [1, *b]}",
        "true",
        "\u{e000}0\u{e001}",
    ] {
        let data = json!({ "text": text, "number": 7 });
        let mut send = site.command("call -c etc event.send echo");
        site.start(send.arg(data.to_string())).wait().succeeds();
        let ended = minion.next("salt/job/");
        let kwargs = json!({
            "number": 7,
            "double": text,
            "quoted_number": "7",
            "block": format!("{text}\n"),
            "list": [text],
            "whole": data,
            "encoded": text,
        });
        assert_eq!(
            ended["return"],
            json!({ "args": [text, format!("single {text}")], "kwargs": kwargs })
        );
    }
    assert_eq!(minion.all("salt/job/").len(), 6);
}

#[test]
fn a_wrong_reaction_says_where_and_a_circle_of_them_is_cut() {
    let site = Site::new("");
    let config = "
reactor:
  - go: [salt://missing.sls, SITE/reactions/*.sls]
  - round: salt://round.sls
";
    configure(&site, config);
    write(&site, "reactions/a.sls", "# keys\naccept: {wheel.key.accept: [match: '*']}");
    write(&site, "reactions/b.sls", "ping: {local.test.ping: [tgt: '*', ret: mysql]}");
    let good = "
ping: {local.test.ping: [tgt: 'G@id:web1 and not db*', tgt_type: compound]}
lost: {caller.no.such: []}
echo: {runner.salt.cmd: [arg: [test.echo, hello]]}
";
    write(&site, "reactions/c.sls", good);
    write(&site, "salt/round.sls", "again: {runner.event.send: [tag: round]}");
    let mut minion = Minion::start(&site, "");
    call(&site, "event.send go").succeeds();
    let error = minion.next("saltern/reactor/failed")["error"].to_string();
    for words in ["`salt://missing.sls`", "a.sls:2: the reaction `wheel.key.accept`", "`ret`"] {
        assert!(error.contains(words), "{error}");
    }
    let mut ended = |function: &str| minion.any("salt/job/", |it: &Value| it["fun"] == function);
    assert_eq!(ended("test.ping")["return"], true);
    assert_eq!(ended("test.echo")["return"], "hello");
    assert_eq!(ended("no.such")["success"], false);

    call(&site, "event.send round").succeeds();
    wait_until("it is cut", || minion.log().contains("a chain of 16 reactions was cut at `round`"));
    site.run("events round --follow --count 17").succeeds();
    minion.stop();
    call(&site, "event.send go").exits(1).says("no daemon is running");
    site.run("events").exits(1).says("no daemon is running");
}

#[test]
fn a_secret_is_masked_in_events() {
    let site = Site::new("");
    configure(&site, "schedule: {leak: {function: test.echo, args: [it is swordfish], days: 1}}");
    site.write("token", "swordfish");
    let mut minion = Minion::start(&site, "--secret token=token");
    let returned = minion.next("salt/job/")["return"].to_string();
    assert!(returned.contains("it is") && !returned.contains("swordfish"), "{returned}");
}
