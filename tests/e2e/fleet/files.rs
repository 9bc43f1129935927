//! Files, pillar, plugins and policies from the master.

use serde_json::json;

use super::Fleet;

const PAGE: &str = "
[SITE]/out/{{ grains.id }}:
  file.managed: [source: 'salt://page.j2', template: jinja]
";

#[test]
fn a_minion_gets_its_own_pillar_and_fetches_only_the_files_that_changed() {
    let fleet = Fleet::new("file_roots: { base: [[SITE]/salt], dev: [[SITE]/dev] }");
    fleet.put("pillar/top.sls", "base: { '*': [all], db: [private] }");
    fleet.put("pillar/all.sls", "ports: { 80: http }\nowner: {{ grains.id }}-{{ grains.rack }}");
    fleet.put("pillar/private.sls", "password: hunter2");
    fleet.put("salt/top.sls", "base: { '*': [page] }");
    fleet.put("salt/page.sls", PAGE);
    fleet.put(
        "salt/page.j2",
        "{{ pillar.owner }} {{ pillar.ports[80] }} {{ pillar.get('password', 'none') }}",
    );
    fleet.put("salt/large.sls", "[SITE]/out/large:\n  file.managed: [source: 'salt://large']");
    fleet.put("dev/page.sls", "[SITE]/out/dev:\n  file.managed: [contents: dev]");
    fleet.sh("head -c 5000000 /dev/urandom > salt/large").succeeds();
    let master = fleet.master();
    let (web, _db) =
        (fleet.minion("web", "grains: { rack: r1 }"), fleet.minion("db", "grains: { rack: r2 }"));
    // It says that it is the other one.
    let _liar = fleet.minion("liar", "grains: { rack: r3, id: db }");
    fleet
        .salt("target liar pillar.items unmask=True")
        .succeeds()
        .says("liar-r3")
        .never_says("password");

    fleet.salt("target -L web,db state.apply test=True").succeeds().says("Result: None");
    assert!(!fleet.exists("out/web"));
    let ran = fleet
        .salt("target web state.apply")
        .succeeds()
        .says("Summary for web\n------------\nSucceeded: 1 (changed=1)");
    assert!(ran.stdout.starts_with("web:\n----------\n          ID: "));
    fleet.run_on("db", "call state.apply").succeeds().says("Summary for local");
    assert_eq!(
        [fleet.read("out/web").trim(), fleet.read("out/db").trim()],
        ["web-r1 http none", "db-r2 http hunter2"]
    );
    fleet.returns("web state.apply large");
    fleet.sh("cmp salt/large out/large").succeeds();
    fleet.returns("web state.apply page saltenv=dev");
    assert_eq!(fleet.read("out/dev"), "dev\n");
    fleet
        .salt("target web state.apply page saltenv=../x")
        .exits(1)
        .says("cannot be an environment's name");
    fleet.put("salt/page.j2", "second");
    fleet.returns("web state.apply");
    assert_eq!(fleet.read("out/web").trim(), "second");
    web.await_log("fetched 1 of the master's 6 files");
    fleet.sh("! grep -r hunter2 master/var db/var web/var ../home-* ../*.log").succeeds();

    fleet.put("salt/page.j2", "third");
    fleet.put("pillar/all.sls", "token: s3cret\nowner: {{ nothing.there }}");
    fleet
        .salt("target web state.apply")
        .exits(1)
        .says("all.sls:2")
        .says("Pillar failed to render")
        .never_says("s3cret");
    master.await_log("`nothing`");
    assert_eq!(fleet.read("out/web").trim(), "second");
    fleet.put("pillar/all.sls", "a: b");
    fleet.put("salt/page.sls", "a:\n  - {{ 1 +");
    fleet
        .salt("target web state.apply")
        .exits(1)
        .says("Data failed to compile")
        .says("salt://page.sls:2");
}

#[test]
fn a_push_reaches_every_minion_by_its_schedule_and_outlasts_the_git_server() {
    let mut fleet = Fleet::new("");
    let push = |fleet: &Fleet, text: &str| fleet.push("states", &format!("echo {text} > page.j2"));
    fleet.put("states/top.sls", "base: { '*': [page] }");
    fleet.put("states/page.sls", PAGE);
    push(&fleet, "first");
    fleet.script("cd states; git switch -qc next; echo branch > page.j2; git commit -qam next; git switch -q main");
    push(&fleet, "first");
    let config = |seconds| {
        format!(
            "fileserver_backend: [gitfs]\ngitfs_remotes: [{}]\ngitfs_update_interval: {seconds}",
            fleet.url("open/states.git")
        )
    };
    fleet.configure_master("master", fleet.port, &config(3600));
    {
        let (master, minions) = (fleet.master(), ["one", "two"].map(|it| fleet.minion(it, "")));
        fleet.returns("one state.apply page saltenv=next");
        assert_eq!(fleet.read("out/one"), "branch\n");
        push(&fleet, "second");
        fleet.returns("* state.apply");
        assert_eq!(fleet.read("out/one"), "first\n");
        assert_eq!(fleet.salt("run fileserver.update").succeeds().stdout, "True\n");
        fleet.returns("* schedule.add converge function=state.apply seconds=1");
        master.await_file("out/two", "second");
        master.stop();
        fleet.configure_master("master", fleet.port, &config(1));
        let master = fleet.master();
        push(&fleet, "third");
        ["out/one", "out/two"].iter().for_each(|it| master.await_file(it, "third"));
        fleet.returns("* schedule.delete converge");
        fleet.sh("mv served/states.git served/away; rm out/one").succeeds();
        master.await_log("the last good files stay in force");
        fleet.salt("run fileserver.update").exits(1).says("cannot fetch");
        fleet.returns("one state.apply");
        assert_eq!(fleet.read("out/one"), "third\n");
        drop(minions);
    }
    fleet.forge.stop_serving();
    let (_master, _one) = (fleet.master(), fleet.service("one", "minion"));
    fleet.salt("target one state.apply").exits(1).says("cannot fetch");
}

#[test]
fn the_masters_plugins_and_policies_reach_its_minions() {
    let fleet = Fleet::new("");
    let rule = "package main\ndeny contains \"no commands here\" if input.kind == \"cmd.run\"";
    fleet.put("rules/commands.rego", rule);
    fleet.put("salt/command.sls", "touch [SITE]/out/ran: cmd.run");
    fleet.put(
        "salt/note.sls",
        "[SITE]/out/note:\n  note.present: [path: [SITE]/out/note, text: hello]",
    );
    fleet.sh("$SALTERN plugin new note; $SALTERN plugin build note").succeeds();
    let _master =
        fleet.service("master", "master --policy rules --plugin note/note.wasm --grant note");
    let _web = fleet.minion("web", "");
    fleet.salt("target web state.apply command").exits(1).says("no commands here");
    fleet.run_on("web", "call state.apply command").exits(3);
    assert!(!fleet.exists("out/ran"));
    let states = fleet.returns("web state.apply note");
    assert_eq!(states["web"].as_object().unwrap().values().next().unwrap()["result"], json!(true));
    assert_eq!(fleet.read("out/note").trim(), "hello");
}
