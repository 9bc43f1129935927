//! Health, metrics, TLS, the log, notices, and the files that deploy it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use rustix::process::Signal;
use serde_json::{Value, json};

use super::Daemon;
use crate::faults::rig::{command, file, site_with};
use crate::support::Site;
use crate::support::cluster::Cluster;

#[test]
fn the_listener_serves_health_and_metrics_and_no_commands() {
    let site = site_with(&[file("a", "one")]);
    let daemon = Daemon::start(&site, "daemon . --listen 0");
    daemon.await_runs(1);
    site.ask("rm a");
    daemon.await_log("repair: synced");
    let url = daemon.url("webhooks are at");
    assert!(url.starts_with("http://127.0.0.1:"));
    let status =
        |request: &str| site.ask(&format!("curl -so /dev/null -w '%{{http_code}}' {url}{request}"));
    let requests =
        ["/healthz", "/readyz", "/api/status", "/api/suspend?stack=site -X POST", "/webhook -d {}"];
    assert_eq!(requests.map(status), ["200", "200", "404", "404", "403"]);
    site.sh(&format!("curl -sf {url}/metrics"))
        .succeeds()
        .says("# TYPE saltern_stack_repairs_total counter\nsaltern_stack_repairs_total{stack=\"site\"} 1\n")
        .says("saltern_stack_synced{stack=\"site\"} 1\n")
        .says("saltern_stack_watched_resources{stack=\"site\"} 1\n");

    let taken = url.trim_start_matches("http://");
    site.sh(&format!("SALTERN_HOME=$PWD/../other $SALTERN daemon --listen {taken}"))
        .exits(1)
        .says(&format!("cannot listen on {taken}"));
}

#[test]
fn both_ports_speak_tls_and_a_reload_takes_a_new_certificate() {
    let site = site_with(&[file("a", "one")]);
    let issue = "cd ../home; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes \
                 -keyout tls.key -out tls.crt -subj /CN=daemon -addext subjectAltName=IP:127.0.0.1";
    site.configure("daemon: { listen: 0, web: 0, tls: { certificate: tls.crt, key: tls.key } }");
    site.run("daemon .").exits(1).says("cannot read `[ROOT]/home/tls.crt`");
    site.ask(issue);
    let daemon = Daemon::start(&site, "daemon .");
    let (public, web) = (daemon.url("webhooks are at"), daemon.url("page is at"));
    let get = |rest: &str| site.sh(&format!("curl -sSf --cacert ../home/tls.crt {rest}"));
    get(&format!("{public}/healthz")).succeeds().says("ok");
    get(&format!("{web}/api/status")).says("401");
    get(&format!("{web}/api/status -H 'Authorization: Bearer '$(cat ../home/daemon/token)"))
        .succeeds()
        .says("site");
    assert_ne!(get(&format!("{}/healthz", public.replace("https", "http"))).code, Some(0));

    site.ask(issue);
    get(&format!("{public}/healthz")).exits(60);
    daemon.signal(Signal::HUP);
    daemon.await_log("the config is reloaded");
    get(&format!("{public}/healthz")).succeeds();
}

/// A URL, and the JSON bodies that are posted to it. The first gets an error, and is not counted.
fn receiver() -> (String, Receiver<Value>) {
    let (listener, (sender, bodies)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}/hooks/s3cret-path", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (at, stream) in listener.incoming().enumerate() {
            let (mut stream, mut head) = (BufReader::new(stream.unwrap()), String::new());
            while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head).unwrap() > 0 {}
            assert!(head.starts_with("POST /hooks/s3cret-path "), "{head}");
            let length = head.lines().find_map(|it| it.strip_prefix("content-length: ")).unwrap();
            let mut body = vec![0; length.parse().unwrap()];
            stream.read_exact(&mut body).unwrap();
            let status = if at == 0 { "503 Busy" } else { "204 Taken" };
            write!(stream.get_mut(), "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n").unwrap();
            if at > 0 {
                let _ = sender.send(serde_json::from_slice(&body).unwrap());
            }
        }
    });
    (url, bodies)
}

#[test]
fn a_failure_and_its_end_are_posted_once_and_no_secret_is_in_them_or_in_the_json_log() {
    let site = site_with(&[command("leak", "cat ../password >&2; test -e ../mended")]);
    let (url, notices) = receiver();
    site.write("../password", "correct horse battery");
    site.configure(
        &json!({
            "stacks": { "site": { "path": "../site", "secrets": { "password": "../password" } } },
            "daemon": { "notify": url, "log-format": "json" },
        })
        .to_string(),
    );
    let daemon = Daemon::start(&site, "daemon");
    daemon.await_log("run (retry): failed");
    site.write("../mended", "");
    let mut heard = Vec::<Value>::new();
    daemon.until("two notices have come", || {
        heard.extend(notices.try_iter());
        heard.len() >= 2
    });
    assert_eq!(
        [&heard[0]["kind"], &heard[1]["kind"], &heard[1]["stack"]],
        ["failed", "recovered", "site"]
    );
    assert!(heard[0]["text"].as_str().unwrap().contains("(sensitive)"), "{heard:?}");
    let log = daemon.stop();
    let lines = Vec::from_iter(log.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()));
    let run = lines.iter().find(|it| it["message"] == "run (start): failed; no changes").unwrap();
    assert!(run["level"] == "info" && run["stack"] == "site" && run["took_ms"].is_u64(), "{run}");
    assert!(!format!("{log}{heard:?}").contains("horse") && !log.contains("s3cret"), "{log}");
}

#[test]
fn the_unit_is_sound_and_a_cluster_takes_the_manifests() {
    let site = Site::copy_of("deploy");
    let verify = "sed -i \"s|/usr/local/bin/saltern|$SALTERN|\" *.service
                  systemd-analyze verify --recursive-errors=no ./*.service";
    site.sh(verify).succeeds().never_says(".service:");

    let cluster = Cluster::second();
    site.set_kubeconfig(&cluster.kubeconfig_for(&cluster.new_admin().token, "default"));
    site.run("apply kubernetes --yes").succeeds().says("6 created");
    // With no controller to make the Pod, it is put to the namespace's `restricted` level by hand.
    let mut pod =
        cluster.kubectl("get -n saltern statefulset saltern -o json").json()["spec"]["template"]
            .take();
    pod["spec"]["volumes"].as_array_mut().unwrap().push(json!({ "name": "state", "emptyDir": {} }));
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "one" }, "spec": pod["spec"] });
    cluster.kubectl_with("create -n saltern --dry-run=server -f -", &pod.to_string()).succeeds();

    let daemon = Daemon::start(&site, "daemon --config kubernetes/config.yaml --listen 0 --web 0");
    assert_eq!(daemon.count("\"level\":\"warn\""), 0, "{}", daemon.log());
}
