//! Applications from files, under the daemon.

use serde_json::json;

use super::{CANARY, Rig, note};

const ARGUMENTS: &str = "--interval 0 --secret gitcrypt=../key";

#[test]
fn one_on_an_encrypted_repository_syncs_prunes_and_heals() {
    let rig = Rig::new();
    rig.encrypt();
    rig.put("repo/vault/all.yaml", &[note("a", CANARY), note("b", "1")]);
    rig.commit();
    rig.declare(&[rig.application("vault", json!({}))]);
    let daemon = rig.daemon(ARGUMENTS);
    rig.await_notes(&daemon, &format!("a={CANARY} b=1"));
    rig.put("repo/vault/all.yaml", &[note("a", CANARY), note("c", "1")]);
    rig.commit();
    let wanted = format!("a={CANARY} c=1");
    rig.await_notes(&daemon, &wanted);
    daemon.await_log("run (commit): synced");
    for drift in ["delete configmap a", r#"patch configmap c -p {"data":{"note":"edited"}}"#] {
        rig.kubectl(drift).succeeds();
        rig.await_notes(&daemon, &wanted);
    }
    assert_eq!(daemon.status("apps")["renders"], 2);
    assert!(!daemon.stop().contains(CANARY));
    rig.sh(&format!("grep -rl {CANARY} ../home ../cache")).exits(1);
}

#[test]
fn without_self_heal_drift_stays_until_a_commit_and_without_automated_until_a_sync() {
    let rig = Rig::new();
    let push = |text| {
        ["once", "manual"]
            .iter()
            .for_each(|it| rig.put(&format!("repo/{it}/a.yaml"), &[note(it, text)]));
        rig.commit();
    };
    push("1");
    rig.declare(&[
        rig.application("once", json!({ "syncPolicy": { "automated": { "selfHeal": null } } })),
        rig.application("manual", json!({ "syncPolicy": null })),
    ]);
    let daemon = rig.daemon("--interval 0");
    daemon.await_log("left out of sync; would create `manual/configmap/manual`");
    daemon.await_runs(1);
    assert_eq!(daemon.status("apps")["standing"], "out-of-sync");
    rig.kubectl(r#"patch configmap once -p {"data":{"note":"edited"}}"#).succeeds();
    daemon.await_log("would update `once/configmap/once`");
    daemon.stop();
    let daemon = rig.daemon("--interval 0");
    daemon.await_runs(1);
    assert_eq!(rig.notes(), "once=edited");
    rig.saltern("status").says("once/configmap/once");

    push("2");
    daemon.await_runs(2);
    assert_eq!(rig.notes(), "once=2");
    rig.saltern("sync apps").succeeds();
    assert_eq!(rig.notes(), "manual=2 once=2");
    assert_eq!(daemon.status("apps")["standing"], "synced");
    push("3");
    daemon.await_log("would update `manual/configmap/manual`");
    assert_eq!(rig.notes(), "manual=2 once=3");
}

#[test]
fn a_sick_one_stops_no_other_and_its_last_good_commit_stays_in_force() {
    let rig = Rig::new();
    rig.put("repo/sick/a.yaml", &[note("sick", "1")]);
    rig.put("repo/well/a.yaml", &[note("well", "1"), note("old", "1")]);
    rig.put("repo/rival/a.yaml", &[note("rival", "1")]);
    rig.commit();
    let mut applications =
        Vec::from(["rival", "sick", "well"].map(|it| rig.application(it, json!({}))));
    rig.declare(&applications);
    let daemon = rig.daemon("--interval 0");
    daemon.await_log("run (start): synced");
    let command = json!({ "kind": "cmd.run", "spec": { "name": format!("touch {}", rig.path("out/ran").display()) } });
    rig.put("repo/sick/saltern.yaml", &[json!({ "resources": { "a": command } })]);
    rig.put("repo/well/a.yaml", &[note("well", "2")]);
    rig.put("repo/rival/a.yaml", &[note("well", "taken")]);
    rig.commit();
    daemon.await_log("and not a `cmd.run`");
    daemon.await_log("both manage");
    rig.await_notes(&daemon, "rival=1 sick=1 well=2");
    daemon.stop();

    applications.push(
        rig.application("lost", json!({ "source": { "repoURL": rig.url("open/lost.git") } })),
    );
    rig.declare(&applications);
    rig.put("repo/rival/a.yaml", &[]);
    rig.commit();
    rig.kubectl("delete configmap sick well").succeeds();
    let daemon = rig.daemon("--interval 0");
    rig.await_notes(&daemon, "rival=1 sick=1 well=2");
    daemon.await_log("lost.git");
    assert!(!rig.exists("out/ran"));
}
