//! The jobs that time starts.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::minion::{Minion, call, configure, write};
use crate::support::{Site, wait_until};

fn ended(minion: &mut Minion<'_>, name: &str) -> Value {
    minion.next_where("salt/job/", |it| it["schedule"] == name)
}

#[test]
fn jobs_come_from_the_config_the_pillar_states_and_calls_and_outlast_a_restart() {
    let site = Site::new("");
    let config = "
schedule:
  later: {function: test.echo, args: [later], hours: 1, run_on_start: false}
  asleep: {function: test.echo, args: [asleep], seconds: 1, enabled: false}
  wrong: {function: test.ping, seconds: 1, returner: mysql}
";
    configure(&site, config);
    write(&site, "pillar/top.sls", "base: {'*': [jobs]}");
    write(
        &site,
        "pillar/jobs.sls",
        "schedule: {told: {function: test.echo, args: [one], days: 1}}",
    );
    write(&site, "salt/app.sls", "SITE/out: {file.managed: [contents: {{ pillar.word }}]}");
    let state = "
converge:
  schedule.present:
    - function: state.apply
    - job_args: [app]
    - job_kwargs: {pillar: {word: kept}}
    - seconds: 0.3
";
    write(&site, "salt/jobs.sls", state);
    let mut minion = Minion::start(&site, "");
    assert_eq!(ended(&mut minion, "told")["return"], "one");
    site.run("status")
        .says("`wrong` in `schedule`: the setting `returner` of a job is not supported");

    call(&site, "state.apply jobs").succeeds().says("changed=1");
    call(&site, "state.apply jobs").succeeds().never_says("changed=");
    assert_eq!(ended(&mut minion, "converge")["success"], true);
    site.write("out", "edited");
    wait_until("it is restored", || site.read("out") == "kept\n");
    let add = "schedule.add hello function=test.echo job_args=[hi] minutes=5 metadata='{a: 1}'";
    call(&site, add).succeeds().says("added");
    call(&site, add).exits(1).says("already exists");
    call(&site, "schedule.add bad function=test.ping cron='61 * * * *'")
        .exits(1)
        .says("`cron` line");
    assert_eq!(ended(&mut minion, "hello")["metadata"], json!({ "a": 1 }));

    // Neither a new entry nor a reload has started the others again.
    minion.signal(Signal::HUP);
    minion.next("saltern/minion/configured");
    ended(&mut minion, "converge");
    let count = |minion: &Minion<'_>, name| {
        minion.all("salt/job/").iter().filter(|it| it["schedule"] == name).count()
    };
    assert_eq!(["told", "hello", "later", "asleep"].map(|it| count(&minion, it)), [1, 1, 0, 0]);
    write(
        &site,
        "pillar/jobs.sls",
        "schedule: {told: {function: test.echo, args: [two], days: 1}}",
    );
    assert_eq!(ended(&mut minion, "told")["return"], "two");

    drop(minion);
    std::fs::remove_file(site.path("out")).unwrap();
    let mut minion = Minion::start(&site, "");
    minion.any("salt/job/", |it| it["return"] == "hi");
    wait_until("it is made again", || site.exists("out"));
    call(&site, "schedule.delete hello").succeeds();
    call(&site, "schedule.disable_job converge").succeeds();
    minion.next_where("saltern/minion/configured", |it| it["schedule"] == json!(["told", "later"]));
    call(&site, "schedule.list").succeeds().says("converge:").never_says("hello");
    minion.stop();
}

#[test]
fn a_date_goes_by_the_local_zone_and_a_slow_job_does_not_pile_up() {
    let site = Site::new("");
    let slow = "echo began >> SITE/slow; until [ -e SITE/done ]; do sleep 0.1; done";
    let config = format!(
        "schedule:\n  slow: {{function: cmd.run, args: ['{slow}'], seconds: 0.05, maxrunning: 2}}\n"
    );
    configure(&site, &config);
    let mut daemon = site.command("daemon --minion etc");
    let mut minion = Minion::of(&site, daemon.env("TZ", "XYZ-9"));
    // One of these is still ahead when the daemon reads them, however slow the machine is.
    let times =
        "for s in 2 4 8 16 32 64 128; do TZ=XYZ-9 date -d \"$s seconds\" \"+'%FT%T',\"; done";
    let times = site.sh(times).succeeds().stdout.replace('\n', " ");
    configure(&site, &format!("{config}  dated: {{function: test.ping, when: [{times}]}}"));
    assert_eq!(ended(&mut minion, "dated")["return"], true);
    wait_until("two have begun", || site.exists("slow") && site.read("slow").lines().count() >= 2);
    assert_eq!(site.read("slow"), "began\nbegan\n");
    site.write("done", "");
    wait_until("it goes on", || site.read("slow").lines().count() > 2);
    minion.stop();
}

#[test]
fn jobs_go_on_by_the_last_good_config_while_its_file_is_broken() {
    let site = Site::new("");
    let config =
        "colour: teal\nschedule: {tick: {function: config.get, args: [colour], seconds: 0.2}}\n";
    configure(&site, config);
    let minion = Minion::start(&site, "");
    configure(&site, &format!("{config}: [\n"));
    wait_until("it is noticed", || minion.log().contains("last good config stays in force"));
    let before = minion.all("salt/job/").len();
    wait_until("more have run", || minion.all("salt/job/").len() > before + 1);
    assert!(
        minion.log().lines().all(|it| !it.contains("the job") || it.contains("is done")),
        "{}",
        minion.log()
    );
    assert!(minion.all("salt/job/").last().unwrap().to_string().contains("teal"));
}
