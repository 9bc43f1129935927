//! `saltern target` and `saltern run`.

use serde_json::json;

use super::{Fleet, ids};
use crate::support::SALTERN;
use crate::support::browser::Browser;
use crate::support::cluster::Cluster;

#[test]
fn each_matcher_picks_its_minions_and_results_look_as_in_salt() {
    let fleet = Fleet::new(
        "nodegroups: { front: 'G@roles:web and not web2', both: [web1, db1], deep: 'N@front or I@tier:data' }",
    );
    fleet.put("pillar/top.sls", "base: { 'db*': [data] }");
    fleet.put("pillar/data.sls", "tier: data");
    let _master = fleet.master();
    let _minions = [("web1", "Ubuntu", "web"), ("web2", "Debian", "web"), ("db1", "Ubuntu", "db")]
        .map(|(id, os, role)| {
            fleet.minion(id, &format!("grains: {{ os: {os}, roles: [{role}] }}"))
        });
    for (target, expected) in [
        ("*", "db1 web1 web2"),
        ("web?", "web1 web2"),
        ("-L db1,web2", "db1 web2"),
        ("-E .*1$", "db1 web1"),
        ("-G os:Ubuntu", "db1 web1"),
        ("-P os:(deb|arch)", "web2"),
        ("-I tier:da*", "db1"),
        ("-J tier:d.t", "db1"),
        ("-S 127.0.0.0/8", "db1 web1 web2"),
        ("-C 'G@os:Ubuntu and not ( db* or L@a,b )'", "web1"),
        ("-N front", "web1"),
        ("-N both", "db1 web1"),
        ("-N deep", "db1 web1"),
    ] {
        assert_eq!(ids(&fleet.returns(&format!("{target} test.ping"))), expected, "{target}");
    }
    assert!(
        fleet.returns("-G os:Debian grains.item ipv4")["web2"]["ipv4"]
            .as_array()
            .unwrap()
            .contains(&json!("127.0.0.1"))
    );
    assert_eq!(fleet.salt("target web1 test.ping").succeeds().stdout, "web1:\n    True\n");
    assert_eq!(
        fleet
            .sh(&format!("ln -s {SALTERN} salt; ./salt -c master -C 'db*' test.echo hi --out=txt"))
            .stdout,
        "db1: hi\n"
    );
    assert_eq!(fleet.salt("target --preview-target web*").succeeds().stdout, "- web1\n- web2\n");
    fleet
        .salt("target -L web1,wbe2 test.ping")
        .exits(1)
        .says("web1:\n    True")
        .says("wbe2:\n    Minion did not return");
    fleet.put("pillar/top.sls", "base: { 'db*': [data], web1: [missing] }");
    assert_eq!(ids(&fleet.returns("-C 'not I@tier:data' test.ping")), "web2");
    fleet.salt("target -N nowhere test.ping").exits(1).says("no node group `nowhere`");
    fleet.salt("target -C 'web1 and' test.ping").exits(1).says("not a valid compound target");
    fleet
        .salt("target web1 cmd.run 'exit 3'")
        .exits(1)
        .says("Minions returned with non-zero exit code");
    fleet.salt("target web1 test.pnig").exits(1).says("`test.pnig` is not available");
    fleet
        .salt(r#"target web1 cmd.run 'printf "\033]0;title\007"'"#)
        .succeeds()
        .says("title")
        .never_says("\x1b");

    fleet.returns("db1 grains.setval rack r7");
    assert_eq!(ids(&fleet.returns("-G rack:r7 test.ping")), "db1");
    let large = fleet.returns("web1 cmd.run 'yes | head -c 3000001'");
    assert_eq!(large["web1"].as_str().unwrap().len(), 3_000_001);
}

#[test]
fn a_slow_job_is_waited_for_and_a_silent_minion_is_named() {
    let fleet = Fleet::new("");
    let master = fleet.service("master", "master --web 0");
    let (_quick, gone) = (fleet.minion("quick", ""), fleet.minion("gone", ""));
    let jid = fleet.send("* test.arg 1 colour=red");
    master.until("both have returned", || {
        fleet.results("master", &jid).as_object().is_some_and(|it| it.len() == 2)
    });
    assert_eq!(
        fleet.results("master", &jid)["gone"],
        json!({ "args": [1], "kwargs": { "colour": "red" } })
    );
    let listed = fleet.salt("run jobs.list_jobs --out=json").succeeds().json()[&jid].take();
    assert_eq!(
        [&listed["Function"], &listed["Target"], &listed["User"]],
        ["test.arg", "*", "tester"]
    );
    assert_eq!(listed["Arguments"], json!([1, { "colour": "red", "__kwarg__": true }]));
    fleet.salt("run jobs.lookup_jid 20000101000000000000").exits(1).says("there is no job");
    fleet.salt("run jobs.active").exits(1).says("`jobs.active` is not supported");
    let last = fleet.send(
        "gone cmd.run 'touch began; sleep 1; echo last' cwd=[SITE]"
            .replace("[SITE]", fleet.path("").to_str().unwrap())
            .as_str(),
    );
    master.until("it has begun", || fleet.exists("began"));
    gone.stop();
    master.until("its last result has come", || fleet.results("master", &last)["gone"] == "last");

    let ran = fleet.salt("target -t 3 --static --out=json * cmd.run 'sleep 4; echo late'").exits(1);
    assert_eq!(ran.json()["quick"], "late");
    assert!(
        ran.json()["gone"].as_str().unwrap().starts_with("Minion did not return. [No response]")
    );
    assert_eq!(fleet.salt("run manage.down timeout=3").succeeds().stdout, "- gone\n");
    assert_eq!(fleet.salt("run manage.up timeout=3").succeeds().stdout, "- quick\n");

    let _newcomer = fleet.applicant("newcomer", "");
    let browser = Browser::open(&fleet, &master.url("page is at"));
    browser.type_into("#token", &fleet.read("master/var/cache/salt/master/saltern/daemon/token"));
    master.until("the page lists them", || browser.texts("#minions tr").len() == 3);
    assert_eq!(browser.texts("#minions .badge"), ["accepted", "accepted", "pending"]);
    assert_eq!(
        browser.texts("#jobs tr").last().unwrap(),
        &format!("{jid}test.arg*testerdone2 of 2")
    );
    std::fs::write(format!("{}/fleet.png", env!("CARGO_TARGET_TMPDIR")), browser.screenshot())
        .unwrap();
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
fn a_batch_goes_a_few_at_a_time_and_can_stop_at_a_failure() {
    let fleet = Fleet::new("");
    let step = "mkdir [SITE]/busy && echo {{ grains.id }} >> [SITE]/order && sleep 0.1 && rmdir [SITE]/busy && test {{ grains.id }} != b";
    fleet.put("salt/step.sls", &format!("step:\n  cmd.run:\n    - name: {step}"));
    let _master = fleet.master();
    let _minions = ["a", "b", "c"].map(|it| fleet.minion(it, ""));
    fleet.salt("target -b 34% * state.apply step").exits(1).says("Summary for c");
    assert_eq!(fleet.read("order"), "a\nb\nc\n");
    fleet
        .salt("target -b 1 --failhard * state.apply step")
        .exits(1)
        .says("these were not started: c");
    assert_eq!(fleet.read("order"), "a\nb\nc\na\nb\n");
}

#[test]
fn each_minion_reads_and_changes_its_own_cluster() {
    let (fleet, clusters) =
        (Fleet::new(""), [("east", Cluster::shared()), ("west", Cluster::second())]);
    let name = Cluster::shared().new_name("fleet");
    fleet.put(
        "salt/space.sls",
        &format!("{name}-{{{{ grains.id }}}}: kubernetes.namespace_present"),
    );
    let _master = fleet.master();
    let _minions = clusters.map(|(id, cluster)| {
        fleet.put(
            &format!("{id}/kubeconfig"),
            &cluster.kubeconfig_for(Cluster::ADMIN_TOKEN, "default").to_string(),
        );
        fleet.minion(id, &format!("kubernetes.kubeconfig: [SITE]/{id}/kubeconfig"))
    });
    let node = format!("{{apiVersion: v1, kind: Node, metadata: {{name: {name}}}}}");
    Cluster::second().kubectl_with("apply -f -", &format!("---\n{node}")).succeeds();
    let has = |function: &str, item: &str| {
        let all = fleet.returns(&format!("* kubernetes.{function}"));
        ["east", "west"].map(|id| all[id].as_array().unwrap().contains(&json!(item)))
    };
    assert_eq!(has("nodes", &name), [false, true]);
    fleet.salt("target * state.apply space test=True").succeeds().says("Result: None");
    assert_eq!(has("namespaces", &format!("{name}-east")), [false, false]);
    fleet.salt("target * state.apply space").succeeds().says("Summary for east").says("changed=1");
    assert_eq!(has("namespaces", &format!("{name}-east")), [true, false]);
    assert_eq!(has("namespaces", &format!("{name}-west")), [false, true]);
}
