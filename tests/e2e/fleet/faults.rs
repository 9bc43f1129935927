//! Ordinary faults of a fleet, and what is too large for it.

use rustix::process::Signal;
use serde_json::json;

use super::Fleet;

#[test]
fn a_job_that_stops_its_minion_has_its_result_sent_first() {
    let fleet = Fleet::new("");
    let (_master, web) = (fleet.master(), fleet.minion("web", ""));
    let restart = format!("web cmd.run 'kill {}; sleep 0.3; echo stopping'", web.id());
    assert_eq!(fleet.returns(&restart), json!({ "web": "stopping" }));
    web.await_log("the daemon has stopped");
}

#[test]
fn a_result_outlasts_a_broker_that_forgets_what_it_acknowledged() {
    let fleet = Fleet::new("");
    let (master, web) = (fleet.master(), fleet.minion("web", ""));
    let began = fleet.path("began").display().to_string();
    let wait =
        format!("echo yes > {began}; while test -e {began}; do sleep 0.05; done; echo ended");
    let jid = fleet.send(&format!("web cmd.run '{wait}'"));
    web.await_file("began", "yes");
    let broker = fleet.ask(&format!("cat /proc/{}/task/*/children", master.id()));
    let stored = || fleet.ask("find master -path '*/msgs/*.blk' -exec cat {} + | wc -c");
    master.signal(Signal::STOP);
    let before = stored();
    fleet.ask("rm began");
    web.await_log(&format!("job {jid}, `cmd.run`, has ended"));
    web.until("the broker has the result", || stored() != before);
    fleet.ask(&format!("kill -KILL {broker}"));
    drop(master);
    fleet.ask("rm -r $(find master -name jetstream -prune)");
    let master = fleet.master();
    master.until("it has the result", || fleet.results("master", &jid)["web"] == "ended");
}

#[test]
fn an_edit_on_the_master_that_keeps_size_and_time_reaches_the_minion() {
    let fleet = Fleet::new("");
    fleet.put("salt/copy.sls", "[SITE]/out/copy:\n  file.managed: [source: 'salt://original']");
    fleet.put("salt/original", "....");
    let (_master, _web) = (fleet.master(), fleet.minion("web", ""));
    // The master trusts a file's times only once they are some seconds old.
    for (text, pause) in [("aaaa", 4), ("bbbb", 0), ("cccc", 0), ("dddd", 4)] {
        fleet.ask(&format!(
            "printf {text} 1<> salt/original; touch -d @1000 salt/original; sleep {pause}"
        ));
        fleet.returns("web state.apply copy");
        assert_eq!(fleet.read("out/copy"), text);
    }
}

#[test]
fn no_key_is_taken_while_ten_thousand_are_pending() {
    let fleet = Fleet::new("");
    let (_master, _first) = (fleet.master(), fleet.applicant("first", ""));
    let pending = fleet.ask("find master -name minions_pre");
    fleet.ask(&format!("cd {pending}; touch other{{1..9999}}"));
    fleet.configure_minion("last", "");
    fleet.service("last", "minion").await_log("10000 keys are pending already");
    assert!(!fleet.exists(format!("{pending}/last")));
}

#[test]
fn grains_of_more_than_a_mebibyte_are_refused_by_name() {
    let fleet = Fleet::new("");
    let grains = format!("grains: {{ role: web, ballast: {} }}", "x".repeat(1 << 20));
    let (_master, _web) = (fleet.master(), fleet.minion("web", &grains));
    fleet.salt("target web state.apply").exits(1).says("grains are larger than 1 MiB");
}

#[test]
fn a_master_starts_with_more_deleted_keys_than_a_message_holds() {
    let fleet = Fleet::new("");
    let (master, _web) = (fleet.master(), fleet.minion("web", ""));
    master.stop();
    fleet.ask("cd $(find master -name issued)/0; seq -f U%055g 11000 | xargs touch");
    let _master = fleet.master();
    assert_eq!(fleet.returns("web test.ping"), json!({ "web": true }));
}

#[test]
fn a_request_to_a_master_has_at_most_64_mebibytes() {
    let fleet = Fleet::new("");
    let _master = fleet.master();
    let post = |size: usize| {
        fleet.ask(&format!(
            "cd $(dirname $(find master -name socket)); head -c {size} /dev/zero |
             curl -s --noproxy '*' --unix-socket socket --data-binary @- http://localhost/desk"
        ))
    };
    assert!(post(64 << 20).contains("expected value"));
    assert!(post((64 << 20) + 1).contains("the request is larger than 64 MiB"));
}
