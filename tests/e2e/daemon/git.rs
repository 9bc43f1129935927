//! Stacks from a repository: polls, webhooks, bad commits, and rollbacks.

use serde_json::json;

use super::{Daemon, give_it_a_while};
use crate::faults::rig::{command, file, yaml};
use crate::sources::Forge;
use crate::support::SALTERN;

fn start<'a>(forge: &'a Forge, flags: &str) -> Daemon<'a> {
    let mut command = forge.isolated(SALTERN);
    command.args(["daemon", &forge.url("open/app.git//stack?ref=main"), "--stack", "app"]);
    Daemon::of(forge, command.args(flags.split_whitespace()))
}

/// Pushes a stack that writes `note` to `out/note`, after running `script` in the checkout.
fn push_after(forge: &Forge, script: &str, note: &str) -> String {
    let stack = yaml(&[file(forge.path("out/note").to_str().unwrap(), note)]);
    forge.write("next.yaml", stack);
    forge.push("app", &format!("{script}\nmkdir -p stack; cp ../next.yaml stack/saltern.yaml"))
}

fn push(forge: &Forge, note: &str) -> String {
    push_after(forge, "", note)
}

#[test]
fn a_push_and_a_force_push_are_followed_and_a_poll_alone_renders_nothing() {
    let forge = Forge::start();
    let first = push(&forge, "one");
    let daemon = start(&forge, "--poll 100ms");
    daemon.await_runs(1);
    let polls = || forge.read("served/requests.log").matches("info/refs").count();
    let before = polls();
    daemon.until("it has polled", || polls() >= before + 3);
    assert_eq!(daemon.status("app")["renders"], 1);

    let second = push(&forge, "two");
    daemon.await_log("run (commit): synced; update `note`");
    let third = push_after(&forge, &format!("git reset -q --hard {first}"), "three");
    daemon.await_runs(3);
    assert_eq!(forge.read("out/note"), "three\n");
    daemon.await_log(&format!("is now at commit {third}"));
    daemon.await_log(&format!("was last applied from commit {second}"));
    forge.run("sync").succeeds();
    assert_eq!(daemon.count(&format!("` at commit {third}")), 1, "{}", daemon.log());
    forge.run("status").says(&format!("app.git//stack at {third:.12}"));
}

#[test]
fn a_bad_commit_leaves_the_last_good_one_in_force_across_a_restart() {
    let forge = Forge::start();
    let good = push(&forge, "good");
    let mut daemon = start(&forge, "--poll 100ms");
    daemon.await_runs(1);
    let faults = [
        ("echo '{{{' > stack/saltern.yaml", "saltern.yaml:"),
        ("git rm -qr stack", "has no such folder"),
        (
            "git branch -m main other; git -C ../served/app.git config receive.denyDeleteCurrent ignore",
            "has no branch, tag or commit `main`",
        ),
    ];
    for (fault, words) in faults {
        forge.push("app", fault);
        daemon.await_log(words);
        forge.write("out/note", "drift");
        daemon.await_file("out/note", "good");
        daemon.stop();
        forge.write("out/note", "drift while it was down");
        daemon = start(&forge, "--poll 100ms");
        daemon.await_file("out/note", "good");
        daemon.await_log("run (start): failed");
        assert_eq!(daemon.status("app")["commit"], good.as_str());
    }
    push_after(&forge, "git branch -m other main", "mended");
    daemon.await_file("out/note", "mended");
    daemon.await_log("it has recovered");
}

#[test]
fn it_goes_on_while_the_server_is_unreachable_and_catches_up() {
    let mut forge = Forge::start();
    push(&forge, "one");
    let daemon = start(&forge, "--poll 100ms");
    daemon.await_runs(1);
    daemon.stop();
    forge.stop_serving();
    forge.write("out/note", "drift while it was down");
    let daemon = start(&forge, "--poll 100ms");
    daemon.await_file("out/note", "one");
    daemon.until("a poll has failed", || daemon.status("app")["poll-problem"].is_string());
    forge.write("out/note", "drift");
    daemon.await_file("out/note", "one");

    push(&forge, "two");
    let _server = forge.serve_again();
    daemon.await_file("out/note", "two");
    daemon.until("the polls work", || daemon.status("app")["poll-problem"].is_null());
}

#[test]
fn a_new_commit_supersedes_a_stuck_run() {
    let forge = Forge::start();
    let stuck =
        command("stuck", &format!("echo $$ > {}; sleep 1000", forge.path("stuck").display()));
    forge.write("app/stack/saltern.yaml", yaml(&[stuck.spec("cwd: /")]));
    forge.push("app", "");
    forge.set_config(json!({ "supersede-after": "200ms" }));
    let daemon = start(&forge, "--poll 100ms");
    daemon.until("the command runs", || forge.exists("stuck"));
    give_it_a_while();
    assert_eq!(daemon.count("run ("), 0, "time alone ends no run");
    push(&forge, "free");
    daemon.await_file("out/note", "free");
    assert_eq!(daemon.count("a newer source supersedes the run"), 1);
    assert!(!forge.exists(format!("/proc/{}", forge.read("stuck").trim())));
}

#[test]
fn a_rollback_holds_until_resume_across_a_restart() {
    let forge = Forge::start();
    let first = push(&forge, "one");
    let daemon = start(&forge, "--poll 100ms");
    daemon.await_runs(1);
    forge.run("rollback").exits(1).says("has applied no earlier commit of `app`");
    for (runs, note) in [(2, "two"), (3, "three")] {
        push(&forge, note);
        daemon.await_runs(runs);
    }
    forge.run("rollback --to 0123456789").exits(1).says(&first[..12]);
    forge.run("rollback").succeeds().says("1 updated");
    assert_eq!(forge.read("out/note"), "two\n");
    forge.run(&format!("rollback app --to {first:.8}")).succeeds();
    push(&forge, "four");
    daemon.stop();

    let daemon = start(&forge, "--poll 100ms");
    daemon.await_runs(1);
    forge.write("out/note", "drift");
    daemon.await_file("out/note", "one");
    forge.run("sync").succeeds().says("No changes");
    forge.run("status").says(&format!("held at commit {first:.12} until `saltern resume app`"));
    forge.run("resume").succeeds();
    assert_eq!(forge.read("out/note"), "four\n");
}

#[test]
fn a_rollback_can_choose_from_the_last_fifty_commits() {
    let forge = Forge::start();
    let latest = push(&forge, "one");
    let earlier = Vec::from_iter((10..60).map(|at| at.to_string().repeat(20)));
    forge.write("../home/daemon/stacks/app.json", json!({ "commits": earlier }).to_string());
    let daemon = start(&forge, "");
    daemon.await_runs(1);
    let known = std::iter::once(&latest).chain(earlier[1..].iter().rev()).map(|it| &it[..12]);
    forge
        .run(&format!("rollback --to {}", earlier[0]))
        .exits(1)
        .says(&format!("it has applied: {}\n", Vec::from_iter(known).join(", ")));
}

#[test]
fn only_a_signed_webhook_starts_a_poll() {
    let forge = Forge::start();
    push(&forge, "none");
    forge.write("../hook", "shared with the forge\n");
    forge.set_config(
        json!({ "secrets": { "hook": "../hook" }, "daemon": { "webhook-secret": "hook" } }),
    );
    let daemon = start(&forge, "--poll 0 --listen 0");
    daemon.await_runs(1);
    let (hook, url) = (daemon.url("webhooks are at") + "/webhook", forge.url("open/app.git"));
    let post = |body: &str, header: &str, secret: &str| {
        forge.write("body", body);
        forge.script(&format!(
            r#"secret='{secret}'; mac=$(openssl dgst -sha256 -hmac "$secret" -r body | cut -c-64)
               curl -s -w ' %{{http_code}}' -H "{header}" --data-binary @body {hook}"#
        ))
    };
    let github = json!({ "repository": { "clone_url": url, "id": 1 } }).to_string();
    let forges = [
        ("X-Hub-Signature-256: sha256=$mac", github.clone()),
        ("X-Hub-Signature-256: sha256=$mac", format!("payload={}", github.replace('"', "%22"))),
        (
            "X-Gitea-Signature: $mac",
            json!({ "repository": { "html_url": url.replace(".git", "") } }).to_string(),
        ),
        ("X-Gitlab-Token: $secret", json!({ "project": { "git_http_url": url } }).to_string()),
    ];
    push(&forge, "unannounced");
    for (header, body) in &forges {
        assert!(post(body, header, "another secret").ends_with(" 401"), "{header}");
    }
    let (header, secret) = (forges[0].0, "shared with the forge");
    assert!(post(&github, "X-Unsigned: yes", secret).ends_with(" 401"));
    assert!(post("<html>", header, secret).ends_with(" 400"));
    assert!(post(&" ".repeat(33 << 20), header, secret).ends_with(" 413"));
    assert_eq!(
        post(&github.replace("app.git", "other.git"), header, secret),
        r#"{"stacks":[]} 202"#
    );
    give_it_a_while();
    assert_eq!(forge.read("out/note"), "none\n");
    for (at, (header, body)) in forges.iter().enumerate() {
        push(&forge, &format!("push {at}"));
        assert_eq!(post(body, header, secret), r#"{"stacks":["app"]} 202"#);
        daemon.await_file("out/note", &format!("push {at}"));
    }
}

fn start_on<'a>(forge: &'a Forge, path: &str) -> Daemon<'a> {
    let arguments = ["daemon", &forge.url(path), "--stack", "app", "--poll", "100ms"];
    Daemon::of(forge, forge.isolated(SALTERN).args(arguments))
}

#[test]
fn a_moved_tag_is_followed_and_both_commits_are_logged() {
    let forge = Forge::start();
    let move_tag =
        || forge.script("cd app; git tag -f live; git push -q -f ../served/app.git live");
    let first = push(&forge, "one");
    move_tag();
    let daemon = start_on(&forge, "open/app.git//stack?ref=live");
    daemon.await_runs(1);
    let second = push(&forge, "two");
    move_tag();
    daemon.await_file("out/note", "two");
    daemon.await_log(&format!("is now at commit {second}"));
    daemon.await_log(&format!("was last applied from commit {first}"));
}

#[test]
fn a_refused_password_is_reported_and_a_rotated_one_needs_no_reload() {
    let forge = Forge::start();
    push(&forge, "one");
    forge.write("../home/password", "expired");
    let credentials = json!({ forge.url(""): { "username": "ci", "secret": "forge" } });
    forge.set_config(json!({ "credentials": credentials, "secrets": { "forge": "password" } }));
    let daemon = start_on(&forge, "private/app.git//stack?ref=main");
    daemon.until("a poll has failed", || daemon.status("app")["poll-problem"].is_string());
    forge.write("../home/password", "s3cret-of-ci");
    daemon.await_file("out/note", "one");
    push(&forge, "two");
    daemon.await_file("out/note", "two");
}

#[test]
fn the_commit_in_force_outlasts_a_full_cache() {
    let forge = Forge::start();
    push(&forge, "good");
    let daemon = start(&forge, "");
    daemon.await_runs(1);
    daemon.stop();
    forge.script("cd served; cp -r app.git second.git; mv app.git third.git");
    let fill_cache_with = |other: &str| {
        let url = forge.url(&format!("open/{other}.git//stack"));
        forge.script(&format!(
            "for it in ../cache/sources/*; do truncate -s 2G $it/ballast; done; $SALTERN check {url}"
        ));
    };
    fill_cache_with("second");
    forge.write("out/note", "drift while it was down");
    let daemon = start(&forge, "");
    daemon.await_file("out/note", "good");
    daemon.stop();

    forge.script("touch -d -31days ../cache/sources/*/pinned");
    fill_cache_with("third");
    assert_eq!(forge.script("ls ../cache/sources | wc -l"), "1");
}
