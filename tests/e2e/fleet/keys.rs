//! Who is let in.

use serde_json::json;

use super::{Fleet, ids};
use crate::support::SALTERN;

#[test]
fn a_minion_gets_nothing_until_its_key_is_accepted_and_nothing_once_that_is_deleted() {
    let fleet = Fleet::new("");
    fleet.put("pillar/top.sls", "base: { '*': [all] }");
    fleet.put("pillar/all.sls", "colour: teal");
    let _master = fleet.master();
    let [web, db] = ["web", "db"].map(|it| fleet.applicant(it, ""));
    insta::assert_snapshot!(fleet.salt("key -L").stdout, @r"
    Accepted Keys:
    Denied Keys:
    Unaccepted Keys:
    db
    web
    Rejected Keys:
    ");
    fleet.salt("target * test.ping").exits(2).says("No minions matched the target");
    fleet.run_on("web", "call pillar.get colour").exits(1).says("has not accepted this key yet");
    let shown = fleet.salt("key -f web --out=json").succeeds().json();
    assert!(web.log().contains(shown["minions_pre"]["web"].as_str().unwrap()));
    fleet.salt("key -a web").exits(1).says("no key was changed");
    fleet.salt("key -y -a wbe").exits(1).says("no unaccepted key's id fits `wbe`");
    fleet.salt("key -y -r db").succeeds().says("Key for minion db rejected.");
    fleet.salt("key -y -A").succeeds().says("Key for minion web accepted.");
    db.await_log("the master has rejected this key");
    assert_eq!(fleet.returns("* test.ping"), json!({ "web": true }));
    fleet.run_on("web", "call pillar.get colour unmask=True").succeeds().says("teal");
    fleet.run_on("db", "call pillar.items").exits(1).says("rejected this key");

    fleet.salt("key -y -d web").succeeds();
    web.await_log("the connection to the master's broker has ended");
    fleet.salt("target * test.ping").exits(2);
    web.await_lines("has not accepted this key yet", 2);
    let all = json!({ "minions": [], "minions_denied": [], "minions_pre": ["web"], "minions_rejected": ["db"] });
    assert_eq!(fleet.salt("key --out=json").json(), all);
    fleet.salt("key -y --include-rejected -a web,db").succeeds();
    assert_eq!(ids(&fleet.returns("* test.ping")), "db web");
}

#[test]
fn a_minion_holds_to_the_masters_key_that_it_has_pinned_or_been_told() {
    let fleet = Fleet::new("auto_accept: true");
    let master = fleet.master();
    let own = fleet.salt("key -F --out=json").json()["local"]["master.pub"].take();
    fleet.configure_minion("web", &format!("master_finger: {own}"));
    fleet.configure_minion("wary", "master_finger: '00:11'");
    let [web, wary] = ["web", "wary"].map(|it| fleet.service(it, "minion"));
    wary.await_log("`master_finger` names another");
    web.await_log("connected to");
    assert_eq!(ids(&fleet.returns("* test.ping")), "web");
    drop((web, wary));
    master.stop();
    fleet.configure_minion("web", "");
    fleet.sh("rm -r master/etc master/var").succeeds();
    let (_impostor, web) = (fleet.master(), fleet.service("web", "minion"));
    web.await_log("this minion has pinned another");
    assert_eq!(fleet.salt("key -l accepted --out=json").json(), json!({ "minions": [] }));
}

#[test]
fn clones_are_reported_and_the_accepted_key_stays() {
    let fleet = Fleet::new("");
    let (master, _web) = (fleet.master(), fleet.minion("web", "grains: { own: first }"));
    fleet.configure_minion("rebuilt", "id: web");
    fleet.service("rebuilt", "minion").await_log("the master has another key for `web`");
    assert_eq!(fleet.salt("key -l denied --out=json").json(), json!({ "minions_denied": ["web"] }));
    fleet.configure_minion("renamed", "");
    fleet.sh("cp -r web/etc renamed").succeeds();
    fleet.service("renamed", "minion").await_log("this key is accepted under another id");
    assert_eq!(fleet.returns("* grains.get own"), json!({ "web": "first" }));
    fleet.configure_minion("twin", "id: web");
    fleet.sh("cp -r web/etc twin").succeeds();
    let _twin = fleet.service("twin", "minion");
    master.await_log("two processes hold its key");
}

#[test]
fn what_is_missing_or_unsupported_is_named() {
    let fleet = Fleet::new("");
    fleet.salt("target * test.ping").exits(1).says("no master is running").says("saltern master");
    fleet.put("lone/minion", "id: lone");
    fleet.run_on("lone", "minion").exits(1).says("master: HOST");
    fleet.configure_minion("odd", "id: ../etc");
    fleet.run_on("odd", "minion").exits(1).says("cannot be a minion's id");
    fleet
        .sh(&format!("ln -s {SALTERN} salt-key; ./salt-key -c master -L"))
        .succeeds()
        .says("Accepted Keys:");
    for setting in ["disable_modules: [cmd]", "startup_states: highstate", "user: someone-else"] {
        fleet.configure_minion("strict", setting);
        fleet.run_on("strict", "minion").exits(1).says(setting.split(':').next().unwrap());
    }
    fleet.put("master/master.d/acl.conf", "publisher_acl: { alice: [test.ping] }");
    fleet.salt("master").exits(1).says("`publisher_acl`");
}
