//! From a minion's beacon to the master's reactor.

use std::fs::File;

use super::Fleet;

pub const REACTOR: &str =
    "reactor: ['salt/beacon/*/inotify/*': ['salt://heal.sls'], 'app/deploy': ['salt://count.sls']]";

#[test]
fn an_edit_on_a_minion_is_seen_on_the_master_and_repaired_by_its_reactor() {
    let fleet = Fleet::new(REACTOR);
    fleet.put("salt/top.sls", "base: { 'minion*': [motd] }");
    let states = "
[SITE]/out/{{ grains.id }}:
  file.managed: [contents: Welcome]
inotify:
  beacon.present:
    - files: { '[SITE]/out/{{ grains.id }}': { mask: [modify] } }
    - disable_during_state_run: true
    - save: true
";
    fleet.put("salt/motd.sls", states);
    fleet.put(
        "salt/heal.sls",
        "heal:\n  local.state.apply:\n    - tgt: '{{ data['id'] }}'\n    - args: [mods: motd]",
    );
    let master = fleet.master();
    let minions = ["minion1", "minion2"].map(|it| fleet.minion(it, ""));
    let mut command = fleet.on("master", "run state.event pretty=True");
    let _follower = fleet.start(command.stdout(File::create(fleet.path("events")).unwrap()));
    master.until("it follows", || {
        fleet.returns("minion1 event.send app/hello");
        fleet.read("events").contains("app/hello")
    });
    fleet.returns("minion* state.apply");
    minions.iter().for_each(|it| it.await_log(r#"beacons ["inotify"]"#));
    fleet.put("out/minion2", "defaced");
    master.await_file("out/minion2", "Welcome");
    let path = fleet.path("out/minion2").display().to_string();
    let event = format!("salt/beacon/minion2/inotify/{path}\t{{\n    \"_stamp\": ");
    master.until("the event shows", || fleet.read("events").contains(&event));
    assert!(
        fleet
            .read("events")
            .contains(&format!("\"id\": \"minion2\",\n    \"path\": \"{path}\"\n}}"))
    );
    let jobs = fleet.salt("run jobs.list_jobs --out=json").json();
    let reactions =
        Vec::from_iter(jobs.as_object().unwrap().values().filter(|it| it["User"] == "reactor"));
    assert!(!reactions.is_empty() && reactions.iter().all(|it| it["Target"] == "minion2"));
}

#[test]
fn the_pillars_schedule_starts_on_connecting_and_follows_a_refresh() {
    let fleet = Fleet::new("");
    fleet.put("pillar/top.sls", "base: { '*': [jobs] }");
    let schedule = |word: &str| {
        format!(
            "schedule: {{ note: {{ function: cmd.run, args: ['echo {word} > [SITE]/out/note'], seconds: 1 }} }}"
        )
    };
    fleet.put("pillar/jobs.sls", &schedule("first"));
    let (master, _web) = (fleet.master(), fleet.minion("web", ""));
    master.await_file("out/note", "first");
    fleet.put("pillar/jobs.sls", &schedule("second"));
    fleet.returns("web saltutil.refresh_pillar");
    master.await_file("out/note", "second");
}
