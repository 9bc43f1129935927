//! Drift in files, and what is and is not done about it.

use super::{Daemon, give_it_a_while};
use crate::faults::rig::{command, file, gate, resource, site_with};
use crate::support::Site;

#[test]
fn drift_repairs_that_file_and_what_it_notifies_and_nothing_else() {
    let site = site_with(&[
        file("../out/a", "one").spec("mode: '0640', makedirs: true"),
        file("../b", "one"),
        command("told", "echo x >> ../told").with("onchanges: [a]"),
        command("later", "true").spec("unless: 'echo x >> ../asked'").with("require: [a]"),
    ]);
    let daemon = Daemon::start(&site, "daemon .");
    daemon.await_runs(1);
    let asked = site.read("../asked");
    let drifts =
        ["echo two >> a", "echo two > new; mv new a", "rm a", "chmod 666 a", "cd ..; mv out gone"];
    for (at, drift) in drifts.into_iter().enumerate() {
        site.ask(&format!("cd ../out; {drift}"));
        daemon.await_lines("`told`", at + 2);
        assert_eq!(site.ask("cat ../out/a; stat -c %a ../out/a"), "one\n640", "after {drift}");
    }
    give_it_a_while();
    let status = daemon.status("site");
    assert_eq!(
        [&status["runs"], &status["repairs"], &status["watched"]],
        [1, 5, 2],
        "{}",
        daemon.log()
    );
    assert_eq!((site.read("../told").lines().count(), site.read("../asked")), (6, asked));
    site.run("history --run 2").succeeds().says("repair at").says("changed outside Saltern");
}

#[test]
fn what_a_file_is_made_from_is_watched_too() {
    let site = site_with(&[resource("copy", "file.managed", "../copy").spec("source: files/text")]);
    site.write("files/text", "one");
    let daemon = Daemon::start(&site, "daemon .");
    daemon.await_runs(1);
    site.write("files/text", "two");
    daemon.await_file("../copy", "two");
}

#[test]
fn an_edit_during_a_run_is_not_lost() {
    let site = site_with(&[file("a", "one"), gate().with("onchanges: [a]")]);
    let daemon = Daemon::start(&site, "daemon .");
    // First in a whole run, before anything is watched, and then in a repair.
    for _ in 0..2 {
        site.wait_for("waiting");
        site.ask("echo owe > a; touch go");
        daemon.await_file("a", "one");
        give_it_a_while();
        site.ask("rm -f go waiting; echo drift > a");
    }
}

#[test]
fn its_own_writes_start_nothing_even_where_they_never_settle() {
    let site = Site::new("");
    let path = site.root().join("conf").display().to_string();
    site.write("top.sls", "base: { '*': [main] }");
    let states = format!(
        "whole: {{ file.managed: [name: {path}, contents: one] }}\n\
         more: {{ file.append: [name: {path}, text: two] }}\n"
    );
    site.write("main.sls", states);
    let daemon = Daemon::start(&site, "daemon . --var config-dir=none");
    daemon.await_runs(1);
    give_it_a_while();
    assert_eq!(daemon.count("repair"), 0, "{}", daemon.log());
    site.ask("echo drift > ../new; mv ../new ../conf");
    daemon.await_log("repair: synced");
    daemon.await_file("../conf", "one\ntwo");
    give_it_a_while();
    assert!(daemon.count("repair") <= 2, "{}", daemon.log());
}

#[test]
fn all_the_states_of_one_file_are_repaired_together() {
    let site = Site::new("");
    let path = site.root().join("conf").display().to_string();
    site.write("top.sls", "base: { '*': [main] }");
    // So many that a repair can start before the last has heard of the change.
    let lines = Vec::from_iter((0..200).map(|number| format!("line-{number}-end")));
    let mut states = format!("whole: {{ file.managed: [name: {path}, contents: one] }}\n");
    states.extend(
        lines.iter().map(|it| format!("{it}: {{ file.append: [name: {path}, text: {it}] }}\n")),
    );
    site.write("main.sls", states);
    let daemon = Daemon::start(&site, "daemon . --var config-dir=none");
    daemon.await_runs(1);
    for round in 1..=3 {
        give_it_a_while();
        site.ask("echo drift > ../new; mv ../new ../conf");
        daemon.await_lines("repair: synced", round);
        daemon.await_file("../conf", &format!("one\n{}", lines.join("\n")));
    }
}

#[test]
fn a_fight_is_damped_and_reported() {
    let site = site_with(&[file("a", "ours"), file("b", "ours")]);
    let daemon = Daemon::start(&site, "daemon .");
    daemon.await_runs(1);
    let rival = site.spawn_sh("while :; do read -r now < a || :; [[ $now = theirs ]] || echo theirs > a; sleep 0.01; done");
    daemon.await_log("another writer keeps changing `a`, so its repairs slow down");
    let repairs = daemon.count("repair:");
    site.write("b", "drift");
    daemon.await_file("b", "ours");
    give_it_a_while();
    site.run("status").says("site: another writer keeps changing `a`");
    assert!(daemon.count("repair:") < repairs + 8, "{}", daemon.log());
    drop(rival);
    daemon.await_file("a", "ours");
}

#[test]
fn it_can_be_turned_off_for_one_stack() {
    let site = site_with(&[file("a", "one")]);
    site.configure("stacks: { site: { path: ../site, self-heal: false } }");
    let daemon = Daemon::start(&site, "daemon");
    daemon.await_runs(1);
    site.write("a", "drift");
    give_it_a_while();
    assert_eq!((site.read("a").as_str(), &daemon.status("site")["watched"]), ("drift", &0.into()));
    site.run("sync").succeeds().says("1 updated");
}
