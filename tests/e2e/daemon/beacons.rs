//! The built-in beacons, and `beacon.present`.

use rustix::process::Signal;
use serde_json::json;

use super::minion::{Minion, call, configure, folder, write};
use crate::plugins::server::{Reply, Request, Server};
use crate::support::cluster::Cluster;
use crate::support::{Site, wait_until};

#[test]
fn inotify_follows_masks_trees_and_files_that_are_replaced() {
    let site = Site::new("");
    let config = "
beacons:
  inotify:
    - files:
        SITE/app/conf: {mask: [modify]}
        SITE/tree: {mask: [close_write, delete], recurse: true, exclude: ['*.swp']}
        SITE/mounted/key: {}
";
    configure(&site, config);
    site.sh("mkdir -p app tree mounted/v1 mounted/v2; touch app/conf mounted/v{1,2}/key
        ln -s v1 mounted/..data; ln -s ..data/key mounted/key")
        .succeeds();
    let (mut minion, at) = (Minion::start(&site, ""), |path| format!("{}/{path}", folder(&site)));
    let conf = "salt/beacon/web1/inotify/SITE/app/conf";
    let modified = json!({ "path": at("app/conf"), "change": "IN_MODIFY", "id": "web1" });
    for edit in [
        "chmod 600 app/conf; echo edited >> app/conf",
        "echo new > app/new; mv app/new app/conf",
        "echo again >> app/conf",
    ] {
        site.sh(edit).succeeds();
        assert_eq!(minion.next("salt/beacon/"), modified, "{edit}");
    }
    assert_eq!(minion.all(conf).len(), 3);

    site.sh("mkdir -p tree/a/b; echo x > tree/a/b/.file.swp; echo x > tree/a/b/file").succeeds();
    let written = minion.next("salt/beacon/web1/inotify/SITE/tree/a/b");
    assert_eq!([&written["path"], &written["change"]], [&at("tree/a/b/file"), "IN_CLOSE_WRITE"]);
    site.sh("rm -r tree/a").succeeds();
    let gone = minion.next_where("salt/beacon/", |it| it["path"] == at("tree/a"));
    assert_eq!(gone["change"], "IN_DELETE|IN_ISDIR");
    assert!(!site.read("../events").contains(".swp"));

    site.sh("ln -s v2 mounted/next; mv -T mounted/next mounted/..data").succeeds();
    assert_eq!(minion.next("salt/beacon/web1/inotify/SITE/mounted/key")["change"], "IN_MODIFY");
    site.sh("rm -r mounted").succeeds();
    minion.next_where("salt/beacon/", |it| it["change"] == "IN_DELETE");
    site.sh("mkdir mounted; touch mounted/key").succeeds();
    minion
        .next_where("salt/beacon/web1/inotify/SITE/mounted/key", |it| it["change"] == "IN_CREATE");
}

#[test]
fn after_the_kernel_has_dropped_events_each_watched_path_is_told_of() {
    let site = Site::new("");
    let files = "{SITE/busy: {mask: [attrib], exclude: [SITE/busy]}, SITE/quiet: {}}";
    configure(&site, &format!("beacons: {{inotify: [files: {files}]}}"));
    site.sh("mkdir busy; touch busy/a busy/b quiet").succeeds();
    let mut minion = Minion::start(&site, "");
    minion.signal(Signal::STOP);
    let room = std::fs::read_to_string("/proc/sys/fs/inotify/max_queued_events").unwrap();
    let files = ["busy/a", "busy/b"].map(|it| std::fs::File::open(site.path(it)).unwrap());
    for file in files.iter().cycle().take(room.trim().parse::<usize>().unwrap() + 4000) {
        file.set_permissions(file.metadata().unwrap().permissions()).unwrap();
    }
    site.write("quiet", "unseen");
    minion.signal(Signal::CONT);
    assert_eq!(minion.next("salt/beacon/web1/inotify/SITE/quiet")["change"], "IN_Q_OVERFLOW");
}

#[test]
fn the_beacons_that_poll_give_salts_data_and_a_wrong_one_stops_no_other() {
    let site = Site::new("");
    let config = "
beacons:
  diskusage: [{/: 0%}, {interval: 0.1}]
  never: [{beacon_module: diskusage}, {/: 101%}, {interval: 0.1}]
  memusage: [{percent: 0%}, {run_once: true}, {interval: 0.1}]
  load: [{averages: {5m: [9000, 9001]}}, {onchangeonly: true}, {interval: 0.1}]
  service: [{services: {no-such-service: {onchangeonly: true}}}, {interval: 0.1}]
  asleep: [{beacon_module: memusage}, {percent: 0}, {enabled: false}]
  misspelt: [{beacon_module: memusage}, {percent: 1}, {pecrent: 1}]
  inotfy: []
  inotify: [files: {relative: {}}]
";
    configure(&site, config);
    let mut minion = Minion::start(&site, "");
    let disk = minion.next("salt/beacon/web1/diskusage/");
    (0..4).for_each(|_| drop(minion.next("salt/beacon/web1/diskusage/")));
    let by_df =
        site.sh("df --output=pcent / | tr -dc 0-9").succeeds().stdout.parse::<f64>().unwrap();
    assert!((disk["diskusage"].as_f64().unwrap() - by_df).abs() <= 2.0, "{disk} and {by_df}");
    assert_eq!([&disk["mount"], &disk["id"]], ["/", "web1"]);

    let once = |name| match &minion.all(&format!("salt/beacon/web1/{name}"))[..] {
        [only] => only.clone(),
        all => panic!("{name}: {all:?}\n{}", minion.log()),
    };
    assert!((0.1..100.0).contains(&once("memusage/")["memusage"].as_f64().unwrap()));
    assert!(["1m", "5m", "15m"].iter().all(|period| once("load/")[period].is_number()));
    let stopped = json!({ "no-such-service": { "running": false }, "service_name": "no-such-service", "id": "web1" });
    assert_eq!(once("service/no-such-service"), stopped);
    assert!(
        ["never", "asleep"]
            .iter()
            .all(|it| minion.all(&format!("salt/beacon/web1/{it}")).is_empty())
    );
    site.run("status")
        .says("`pecrent`")
        .says("no plugin has a beacon `inotfy` (did you mean `inotify`?)")
        .says("the beacon `inotify` fails: `relative` is not an absolute path");
    site.run("events salt/beacon/*/memusage/").succeeds().says("{\"memusage\":").never_says("disk");
}

#[test]
fn beacon_present_reaches_a_running_daemon_and_outlasts_it() {
    let site = Site::new("");
    configure(&site, "beacons: {fixed: [{beacon_module: memusage}, {percent: 101}]}");
    let state = "
watch_conf:
  beacon.present:
    - save: true
    - beacon_module: inotify
    - disable_during_state_run: true
    - files: {SITE/conf: {mask: [create, modify]}}
";
    write(&site, "salt/watch.sls", state);
    let mut minion = Minion::start(&site, "");
    call(&site, "state.apply watch test=True").succeeds().says("changed=1");
    assert!(!site.exists("etc/minion.d"));
    call(&site, "state.apply watch").succeeds().says("changed=1");
    call(&site, "state.apply watch").succeeds().never_says("changed=");
    let has_it = |it: &serde_json::Value| it["beacons"] == json!(["fixed", "watch_conf"]);
    minion.next_where("saltern/minion/configured", has_it);
    site.write("conf", "");
    assert_eq!(minion.next("salt/beacon/web1/watch_conf/SITE/conf")["change"], "IN_CREATE");

    write(&site, "etc/minion.d/broken.conf", "beacons: [");
    wait_until("it is refused", || minion.log().contains("broken.conf"));
    site.run("status").says("last good config stays in force");
    site.sh("echo one >> conf; rm etc/minion.d/broken.conf").succeeds();
    minion.next("salt/beacon/web1/watch_conf/SITE/conf");

    drop(minion);
    let mut minion = Minion::start(&site, "");
    site.sh("echo two >> conf").succeeds();
    assert_eq!(minion.next("salt/beacon/web1/watch_conf/SITE/conf")["change"], "IN_MODIFY");
    call(&site, "beacons.list").succeeds().says("watch_conf:").says("fixed:");
    call(&site, "state.single beacon.absent fixed").exits(1).says("`fixed` is not in");
    call(&site, "state.single beacon.absent watch_conf").succeeds();
    minion.next_where("saltern/minion/configured", |it| it["beacons"] == json!(["fixed"]));
    minion.stop();
}

#[test]
fn the_kubernetes_beacon_tells_of_changes_and_never_of_values() {
    let (cluster, site) = (Cluster::shared(), Site::new(""));
    let namespace = cluster.new_namespace();
    let kubectl =
        |words: &str| drop(cluster.kubectl(&format!("-n {namespace} {words}")).succeeds());
    site.set_kubeconfig(&cluster.kubeconfig_for(Cluster::ADMIN_TOKEN, "default"));
    let settings = format!("{{kind: Secret, namespace: {namespace}, label_selector: '!quiet'}}");
    configure(&site, &format!("beacons: {{kubernetes: [{settings}]}}"));
    kubectl("create secret generic old");
    let mut minion = Minion::start(&site, "");
    for (words, change, name) in [
        ("create secret generic db --from-literal password=swordfish", "added", "db"),
        ("label secret db tier=back", "modified", "db"),
        ("label secret old quiet=yes", "deleted", "old"),
        ("delete secret db", "deleted", "db"),
    ] {
        kubectl(words);
        let data = minion.next(&format!("salt/beacon/web1/kubernetes/{namespace}/{name}"));
        assert_eq!([&data["change"], &data["name"], &data["kind"]], [change, name, "Secret"]);
    }
    let all = minion.all("salt/beacon/");
    assert_eq!((all.len(), &all[1]["labels"]), (4, &json!({ "tier": "back" })));
    assert!(!site.read("../events").contains("c3dvcmRmaXNo"));
}

#[test]
fn when_its_watch_expires_the_kubernetes_beacon_tells_what_differs() {
    let list = |version: &str, objects: &[(&str, &str)]| {
        let item = |(name, version): &(&str, &str)| json!({ "metadata": { "name": name, "resourceVersion": version } });
        json!({ "metadata": { "resourceVersion": version }, "items": Vec::from_iter(objects.iter().map(item)) })
    };
    let has_expired = std::sync::atomic::AtomicBool::new(false);
    let server = Server::start(move |Request { line, .. }: &Request, _| {
        let is_later = has_expired
            .fetch_or(line.ends_with("resourceVersion=10"), std::sync::atomic::Ordering::SeqCst);
        Reply::new(200, match line {
            _ if line.ends_with("resourceVersion=10") => json!({ "type": "ERROR", "object": { "code": 410 } }),
            _ if line.contains("watch=1") => json!({ "type": "BOOKMARK", "object": list("20", &[]) }),
            _ if !line.contains("/nodes") => json!({ "resources": [{ "name": "nodes", "kind": "Node", "namespaced": false }] }),
            _ if is_later => list("20", &[("same", "1"), ("edited", "12"), ("new", "13")]),
            _ => list("10", &[("same", "1"), ("edited", "2"), ("gone", "3")]),
        }.to_string() + "\n")
    });
    let site = Site::new("");
    site.set_kubeconfig(&json!({
        "current-context": "it",
        "clusters": [{ "name": "it", "cluster": { "server": server.url } }],
        "users": [{ "name": "it", "user": {} }],
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
    }));
    configure(&site, "beacons: {kubernetes: [kind: Node]}");
    let mut minion = Minion::start(&site, "");
    minion.next("salt/beacon/web1/kubernetes/gone");
    let told = minion.all("salt/beacon/").into_iter().map(|it| json!([it["name"], it["change"]]));
    assert_eq!(
        json!(Vec::from_iter(told)),
        json!([["edited", "modified"], ["new", "added"], ["gone", "deleted"]])
    );
}

/// The daemon, after `script` in namespaces of its own, whose process id is in `pid`.
fn in_namespaces<'a>(site: &'a Site, namespaces: &str, script: &str) -> Minion<'a> {
    let script = format!("{script}\necho $$ > pid\nexec $SALTERN daemon --minion etc");
    let mut command = site.program("unshare");
    Minion::of(site, command.args(namespaces.split(' ')).args(["sh", "-ec", &script]))
}

#[test]
fn a_service_that_stops_and_a_folder_that_is_mounted_over_are_noticed_as_root() {
    let site = Site::new("");
    let config = "
beacons:
  service:
    - services: {app: {onchangeonly: true, emitatstartup: false, uncleanshutdown: SITE/app.pid}}
    - interval: 0.1
  inotify: [files: {SITE/data/file: {}}]
";
    configure(&site, config);
    write(&site, "init/app", "#!/bin/sh\ntest -e SITE/running\n");
    site.sh("chmod +x init/app; mkdir data; touch data/file running app.pid").succeeds();
    let hiding = "mount -t tmpfs none /run; mount --bind init /etc/init.d";
    let mut minion = in_namespaces(&site, "--mount", hiding);
    site.sh("rm running").succeeds();
    let stopped = minion.next("salt/beacon/web1/service/app");
    assert_eq!(stopped["app"], json!({ "running": false, "uncleanshutdown": true }));
    site.write("running", "");
    assert_eq!(minion.next("salt/beacon/web1/service/app")["app"], json!({ "running": true }));

    for (words, change) in [("mount -t tmpfs none", "IN_DELETE"), ("touch", "IN_CREATE")] {
        let path = if change == "IN_DELETE" { "data" } else { "data/file" };
        site.sh(&format!("nsenter --mount -t $(cat pid) {words} $PWD/{path}")).succeeds();
        assert_eq!(minion.next("salt/beacon/web1/inotify/")["change"], change);
    }
}

#[test]
fn with_no_inotify_watches_left_a_file_is_polled_as_root() {
    let site = Site::new("");
    configure(&site, "beacons: {inotify: [files: {SITE/conf: {}}]}");
    site.write("conf", "one");
    // In a user namespace, this limit is that namespace's own.
    let none_left = "echo 0 > /proc/sys/user/max_inotify_watches";
    let mut minion = in_namespaces(&site, "--user --map-root-user", none_left);
    site.run("status").says("fs.inotify.max_user_watches");
    site.write("conf", "another");
    assert_eq!(minion.next("salt/beacon/web1/inotify/SITE/conf")["change"], "IN_MODIFY");
}
