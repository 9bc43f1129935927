//! Kills, interrupts and races never make the store lose track.

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use rustix::process::Signal;

use crate::support::{Running, Site, wait_until};

const FILES: usize = 490;
const FOLDERS: usize = 10;

fn path_of(file: usize) -> String {
    format!("out/{}/made/{file}", file % FOLDERS)
}

/// Some are larger than a page, and than what the store keeps inline.
fn contents_of(file: usize, version: &str) -> String {
    format!("{version} {file}\n").repeat(if file.is_multiple_of(25) { 2000 } else { 1 })
}

/// 500 resources: folders, and files in them below folders that only `makedirs` makes.
fn declare(site: &Site, version: &str) {
    let mut stack = String::from("resources:\n");
    for folder in 0..FOLDERS {
        writeln!(
            stack,
            "  d{folder}: {{kind: file.directory, spec: {{name: out/{folder}, makedirs: true}}}}"
        )
        .unwrap();
    }
    for file in 0..FILES {
        let (name, contents) = (path_of(file), contents_of(file, version));
        writeln!(stack, "  f{file}: {{kind: file.managed, spec: {{name: {name}, contents: {contents:?}, makedirs: true}}}}").unwrap();
    }
    site.write("saltern.yaml", stack);
}

/// How many files hold this version. None may hold anything but a whole one.
fn count(site: &Site, version: &str) -> usize {
    let holds = |file: &usize| {
        let Ok(found) = fs::read_to_string(site.path(path_of(*file))) else { return false };
        assert!(
            ["old", "new"].iter().any(|it| found == contents_of(*file, it)),
            "{file} is half-written"
        );
        found == contents_of(*file, version)
    };
    (0..FILES).filter(holds).count()
}

/// Kills a run a random moment after it has come a random way. Returns whether it was still going.
fn kill(mut run: Running, random: &mut fastrand::Rng, progress: impl Fn() -> usize) -> bool {
    let goal = random.usize(..FILES * 9 / 10);
    wait_until("the run has come that far", || progress() >= goal || run.has_ended());
    std::thread::sleep(Duration::from_micros(random.u64(..3000)));
    if !run.has_ended() {
        run.signal(Signal::KILL);
    }
    run.wait().code.is_none()
}

fn assert_converges(site: &Site, version: &str) {
    site.run("apply --yes").succeeds();
    assert_eq!(count(site, version), FILES);
    assert_eq!(site.tree("out").len(), FILES + 2 * FOLDERS, "something is left over");
    site.run("plan --detailed-exitcode").succeeds();
}

fn assert_destroys(site: &Site) {
    site.run("destroy --yes").succeeds();
    assert_eq!(site.tree("."), ["saltern.yaml"]);
}

#[test]
fn destroy_straight_after_a_kill_leaves_nothing() {
    let mut kills = 0;
    for seed in 0..6 {
        let site = Site::new("");
        declare(&site, "old");
        kills += usize::from(kill(
            site.spawn("apply --yes"),
            &mut fastrand::Rng::with_seed(seed),
            || count(&site, "old"),
        ));
        count(&site, "old");
        assert_destroys(&site);
    }
    assert!(kills > 0, "no run was killed in time");
}

#[test]
fn the_next_run_converges_after_a_kill_in_create_update_or_delete() {
    let mut kills = 0;
    for seed in 10..13 {
        let (site, random) = (Site::new(""), &mut fastrand::Rng::with_seed(seed));
        for version in ["old", "new"] {
            declare(&site, version);
            for _ in 0..2 {
                kills +=
                    usize::from(kill(site.spawn("apply --yes"), random, || count(&site, version)));
                count(&site, version);
            }
            assert_converges(&site, version);
        }
        kills +=
            usize::from(kill(site.spawn("destroy --yes"), random, || FILES - count(&site, "new")));
        if seed % 2 == 0 {
            assert_converges(&site, "new");
        }
        assert_destroys(&site);
    }
    assert!(kills > 0, "no run was killed in time");
}

#[test]
fn applies_at_once_take_turns() {
    let site = Site::new("");
    declare(&site, "old");
    let runs = [(); 3].map(|()| site.spawn("apply --yes -o json"));
    let waiters = runs.map(|run| std::thread::spawn(|| run.wait()));
    let mut created = waiters
        .map(|it| it.join().unwrap().succeeds().json()["summary"]["create"].as_u64().unwrap());
    created.sort_unstable();
    assert_eq!(created, [0, 0, 500]);
    assert_converges(&site, "old");
    assert_destroys(&site);
}

const SLOW: &str = "resources:
  slow:
    kind: cmd.run
    spec: {name: 'touch started; until test -e go; do sleep 0.01; done; touch finished', creates: finished}
  later: {kind: file.managed, spec: {name: later}, require: [slow]}
";

#[test]
fn an_interrupt_finishes_the_calls_in_flight_and_records_them() {
    for signal in [Signal::INT, Signal::TERM] {
        let site = Site::new(SLOW);
        let run = site.start(
            site.program("bash").args(["-c", "exec $SALTERN apply --yes -o json 2> ../errors"]),
        );
        wait_until("the command has started", || site.exists("started"));
        run.signal(signal);
        wait_until("the signal is seen", || {
            site.read("../errors").contains("stopping once the calls in flight")
        });
        site.write("go", "");
        assert_eq!(
            run.wait().exits(1).says("the run was interrupted").actions(),
            "slow:create later:skipped"
        );
        assert_eq!(site.run("state list").stdout, "slow\n");
        assert_eq!(
            site.run("apply --yes -o json").succeeds().actions(),
            "slow:unchanged later:create"
        );
    }
}

#[test]
fn a_second_interrupt_stops_at_once_and_ends_the_command() {
    let site =
        Site::new(&SLOW.replace("touch started", "trap \"touch ended; exit\" TERM; touch started"));
    let mut run = site.spawn("apply --yes");
    wait_until("the command has started", || site.exists("started"));
    wait_until("the run has ended", || {
        run.signal(Signal::INT);
        run.has_ended()
    });
    wait_until("the command has ended", || site.exists("ended"));
    site.run("status").says("interrupted");
}
