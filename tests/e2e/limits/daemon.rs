//! What the daemon takes in at once, and that it goes on after a refusal.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use super::capped;
use crate::daemon::minion::{Minion, call, configure, write};
use crate::daemon::{Daemon, give_it_a_while};
use crate::faults::rig::{command, file, site_with};
use crate::support::{Site, repository, wait_until};

#[test]
fn events_of_more_than_a_mebibyte_are_refused() {
    let site = Site::new("");
    configure(&site, "");
    let mut minion = Minion::of(&site, &mut capped(&site, "daemon --minion etc"));
    let fields = "$(for at in {1..11}; do printf 'k%s=x%0100000d ' $at 0; done)";
    call(&site, &format!("event.send large {fields}")).exits(1).says("larger than 1 MiB");
    call(&site, "event.send small").succeeds();
    minion.next("small");
    assert!(minion.all("large").is_empty());
}

#[test]
fn jobs_past_the_queue_are_dropped_and_told_of() {
    let site = Site::new("");
    configure(&site, "reactor: [flood: salt://flood.sls]");
    // Those at work last as long as the site, so the queue cannot drain.
    let flood = "{% for at in range(1040) %}
j{{ at }}: { caller.cmd.run: [arg: ['echo >> SITE/begun; while test -e SITE/hold; do sleep 0.1; done']] }
{% endfor %}";
    write(&site, "salt/flood.sls", flood);
    site.write("hold", "");
    let mut minion = Minion::of(&site, &mut capped(&site, "daemon --minion etc"));
    call(&site, "event.send flood").succeeds();
    let dropped = minion.next("saltern/job/failed").to_string();
    assert!(dropped.contains("it was dropped, as 1024 jobs are waiting"), "{dropped}");
    wait_until("four are at work", || site.exists("begun") && site.read("begun").len() >= 4);
    call(&site, "event.send small").succeeds();
    minion.next("small");
    assert_eq!(site.read("begun").len(), 4);
}

#[test]
fn idle_visitors_get_only_so_many_seats_and_lose_them() {
    let site = site_with(&[file("a", "one")]);
    let daemon = Daemon::of(&site, &mut capped(&site, "daemon . --listen 0"));
    daemon.await_runs(1);
    let address = daemon.url("webhooks are at").replace("http://", "");
    let sockets = || site.sh(&format!("ls -l /proc/{}/fd", daemon.id())).stdout;
    let before = sockets().matches("socket:").count();
    let seated = || sockets().matches("socket:").count().saturating_sub(before);
    let _idle = Vec::from_iter((0..140).map(|_| TcpStream::connect(&address).unwrap()));
    give_it_a_while();
    assert!(seated() <= 128, "{}", sockets());
    site.ask("rm a");
    daemon.await_file("a", "one");

    let (mut last, mut answer) = (TcpStream::connect(&address).unwrap(), String::new());
    last.set_read_timeout(Some(std::time::Duration::from_secs(200))).unwrap();
    last.write_all(b"GET /healthz HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n").unwrap();
    last.read_to_string(&mut answer).unwrap();
    assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
}

/// A daemon for which time passes when [`skip`] says so, too.
fn hasty<'a>(site: &'a Site, arguments: &str) -> Daemon<'a> {
    let source = repository("tests/e2e/daemon/haste.c");
    site.ask(&format!("cc -shared -fPIC -o ../haste.so '{}'; touch ../haste", source.display()));
    let mut command = site.command(arguments);
    command.env("LD_PRELOAD", site.path("../haste.so")).env("HASTE", site.path("../haste"));
    Daemon::of(site, &mut command)
}

fn skip(site: &Site, seconds: u32) {
    site.ask(&format!("truncate -s +{seconds} ../haste"));
}

#[test]
fn a_command_with_no_time_out_is_ended_after_two_hours() {
    let site =
        site_with(&[command("stuck", "trap 'exit 0' TERM; echo $$ > ../stuck; sleep 300 & wait")]);
    let daemon = hasty(&site, "daemon .");
    daemon.until("it runs", || site.exists("../stuck") && site.read("../stuck").ends_with('\n'));
    let process = format!("/proc/{}", site.read("../stuck").trim());
    // No retry is to start another.
    site.ask("$SALTERN suspend");
    skip(&site, 7000);
    give_it_a_while();
    assert!(site.exists(&process), "{}", daemon.log());
    skip(&site, 200);
    daemon.await_log("run (start): failed");
    site.run("history --run 1").says("ran for longer than the daemon allows");
    assert!(!site.exists(&process));
}

#[test]
fn a_webhooks_body_has_at_most_32_mebibytes_and_30_seconds() {
    let site = site_with(&[file("a", "one")]);
    site.write("../hook", "shared");
    site.configure("{ secrets: { hook: ../hook }, daemon: { webhook-secret: hook } }");
    let daemon = hasty(&site, "daemon . --listen 0");
    daemon.await_runs(1);
    let url = daemon.url("webhooks are at");
    for framing in ["", "-H 'Transfer-Encoding: chunked'"] {
        let post = |size: usize| {
            site.ask(&format!(
                "head -c {size} /dev/zero |
                 curl -s -H 'X-Gitlab-Token: shared' {framing} --data-binary @- {url}/webhook"
            ))
        };
        assert!(post(32 << 20).contains("the body is no push"), "{framing}");
        assert!(post((32 << 20) + 1).contains("larger than 32 MiB"), "{framing}");
    }

    let mut slow = TcpStream::connect(url.replace("http://", "")).unwrap();
    let head = "POST /webhook HTTP/1.1\r\nHost: x\r\nX-Gitlab-Token: shared\r\nContent-Length: 9\r\n\
                Expect: 100-continue\r\n\r\n";
    slow.write_all(head.as_bytes()).unwrap();
    slow.set_read_timeout(Some(std::time::Duration::from_secs(200))).unwrap();
    let mut lines = BufReader::new(slow).lines().map(Result::unwrap).filter(|it| !it.is_empty());
    assert_eq!(lines.next().unwrap(), "HTTP/1.1 100 Continue");
    skip(&site, 30);
    // This wakes it, so that it looks at its clock.
    site.ask(&format!("curl -sf {url}/healthz"));
    assert_eq!(lines.next().unwrap(), "HTTP/1.1 408 Request Timeout");
}

#[test]
fn notices_past_the_queue_are_dropped_and_the_oldest_are_posted() {
    let (site, hook) = (site_with(&[file("a", "one")]), TcpListener::bind("127.0.0.1:0").unwrap());
    site.configure(&format!("daemon: {{ notify: 'http://{}' }}", hook.local_addr().unwrap()));
    let daemon = Daemon::start(&site, "daemon .");
    let publish = |all: Vec<Value>| {
        let events = all.into_iter().map(|it| json!({ "tag": "saltern/notice", "data": it }));
        site.write("../events", Value::from_iter(events).to_string());
        site.ask(
            "cd ../home/daemon
             curl -sf --noproxy '*' --unix-socket socket -d @../../events http://localhost/publish",
        );
    };
    hook.set_nonblocking(true).unwrap();
    let next_post = || {
        let mut found = None;
        daemon.until("a notice is posted", || hook.accept().map(|it| found = Some(it.0)).is_ok());
        let (mut stream, mut request) = (BufReader::new(found.unwrap()), Vec::new());
        stream.read_until(b'}', &mut request).unwrap();
        (stream.into_inner(), String::from_utf8(request).unwrap())
    };
    publish(vec!["it is no object".into()]);
    let (mut unanswered, _) = next_post();
    publish((0..256 + 3).map(|at| json!({ "number": at })).collect());
    daemon.await_lines("a notice is dropped, as 256 are waiting", 3);
    unanswered.write_all(b"HTTP/1.1 204 Taken\r\nConnection: close\r\n\r\n").unwrap();
    let (_unanswered, request) = next_post();
    assert!(request.contains(r#""number":0,"#), "{request}");
    assert_eq!(daemon.count("a notice is dropped"), 3);
}

#[test]
fn a_source_that_changes_through_five_reads_fails_its_run_and_is_tried_again() {
    for (changes, outcome) in [(4, "synced"), (5, "failed")] {
        let site = Site::new("");
        site.write("top.sls", "base: { '*': [main] }");
        let script = format!(
            "cd {}; echo >> reads; test $(wc -l < reads) -gt {changes} || echo >> site/main.sls",
            site.root().display()
        );
        site.write("../edit", script);
        let main = "{% do salt['cmd.run']('sh SITE/../edit') %}
SITE/../made: { file.managed: [contents: x] }\n";
        write(&site, "main.sls", &main.replace("SITE/..", &site.root().display().to_string()));
        let daemon = Daemon::start(&site, "daemon . --var config-dir=none");
        daemon.await_file("../made", "x");
        daemon.await_log("): synced");
        assert_eq!(daemon.count(&format!("run (start): {outcome}")), 1, "{}", daemon.log());
        assert_eq!(daemon.count("the source keeps changing while it is read"), changes - 4);
    }
}
