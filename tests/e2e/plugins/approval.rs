//! What a plugin asks for needs the operator's yes, once.

use serde_json::json;

use super::courier::{self, LOAD};
use super::server::Server;
use crate::support::{Ran, Site};

const LOCK_FILE: &str = "../home/plugins.lock";

fn site_for(server: &Server) -> Site {
    let site = courier::site();
    courier::declare(&site, json!({ "url": server.url }));
    site
}

fn apply_ungranted(site: &Site) -> Ran {
    site.run(&format!("apply --yes {LOAD}"))
}

fn digest(site: &Site) -> String {
    let inspected = site.run("plugin inspect courier.wasm -o json").succeeds().json();
    inspected["digest"].as_str().unwrap().into()
}

/// Makes another build of the plugin, with one edit to its manifest.
fn repack(site: &Site, old: &str, new: &str) {
    let before = digest(site);
    site.write("plugin.yaml", site.read("plugin.yaml").replace(old, new));
    site.run("plugin pack courier.wasm").succeeds();
    assert_ne!(digest(site), before);
}

#[test]
fn with_no_terminal_yes_grants_nothing() {
    let server = Server::agreeable();
    let site = site_for(&server);
    apply_ungranted(&site)
        .exits(1)
        .says("not approved: plugin `courier`")
        .says(&format!(
            "reach `{}` with GET, HEAD in a plan, and POST, PUT in an apply",
            server.url
        ))
        .says("sends the secret `token` there as Authorization")
        .says("`--grant courier`; `--yes` never grants");
    site.sh(&format!("echo y | $SALTERN apply --yes {LOAD}")).exits(1).says("not approved");
    site.run(&format!("apply --yes --grant other {LOAD}")).exits(1).says("not approved");
    assert_eq!(server.connections(), 0);
    assert!(!site.exists(LOCK_FILE));
}

#[test]
fn a_no_at_the_prompt_sends_nothing_and_a_yes_is_remembered() {
    let server = Server::agreeable();
    let site = site_for(&server);
    let apply = format!("apply --yes {LOAD}");
    let refused = site.run_on_terminal(&apply, "n\n").exits(1).says("not approved");
    assert_eq!(refused.stdout.matches("Grant this?").count(), 1, "{refused}");
    assert_eq!(server.connections(), 0);
    assert!(!site.exists(LOCK_FILE));

    site.run_on_terminal(&apply, "y\n").succeeds().says("Grant this?").says(&server.url);
    apply_ungranted(&site).succeeds().never_says("asks to");
    assert_eq!(server.lines().len(), 2);
}

#[test]
fn grant_writes_the_lock_file_and_removing_it_takes_the_grant_back() {
    let server = Server::agreeable();
    let site = site_for(&server);
    courier::apply(&site).succeeds().says("granted: plugin `courier`");
    let lock = site.read(LOCK_FILE);
    assert!(lock.contains(&digest(&site)) && lock.contains(&server.url), "{lock}");
    apply_ungranted(&site).succeeds();

    std::fs::rename(site.path(LOCK_FILE), site.path("../team.lock")).unwrap();
    apply_ungranted(&site).exits(1).says("not approved");
    site.run(&format!("apply --yes --lock-file ../team.lock {LOAD}")).succeeds();
    assert_eq!(site.read("../team.lock"), lock);
}

#[test]
fn a_damaged_lock_file_grants_nothing_and_is_left_as_it_is() {
    let server = Server::agreeable();
    let site = site_for(&server);
    site.write(LOCK_FILE, "plugins: [\n");
    courier::apply(&site).exits(1).says("plugins.lock");
    assert_eq!((site.read(LOCK_FILE).as_str(), server.connections()), ("plugins: [\n", 0));
}

#[test]
fn a_new_build_needs_a_new_yes_only_if_it_asks_for_more() {
    let server = Server::agreeable();
    let site = site_for(&server);
    courier::apply(&site).succeeds();
    repack(&site, "0.1.0", "0.2.0");
    apply_ungranted(&site).succeeds().says("which asks for nothing more");
    let lock = site.read(LOCK_FILE);
    assert!(lock.contains(&digest(&site)), "{lock}");

    repack(&site, "[POST, PUT]", "[POST, PUT, DELETE]");
    apply_ungranted(&site).exits(1).says("also asks to").says("POST, PUT, DELETE in an apply");
    repack(
        &site,
        "capabilities:",
        "capabilities:\n  secrets: [token]\n  programs: [{ argv: [id] }]",
    );
    apply_ungranted(&site)
        .exits(1)
        .says("read the value of the secret `token`")
        .says(r#"run, outside the sandbox, the program ["id"]"#);
    site.run("plugin inspect courier.wasm").succeeds().says("A program runs outside the sandbox");
    assert_eq!((site.read(LOCK_FILE), server.lines().len()), (lock, 2));
}

#[test]
fn a_new_url_needs_a_new_yes() {
    let (server, other) = (Server::agreeable(), Server::agreeable());
    let site = site_for(&server);
    courier::apply(&site).succeeds();
    courier::declare(&site, json!({ "url": other.url }));
    apply_ungranted(&site).exits(1).says("also asks to").says(&format!("reach `{}`", other.url));
    assert_eq!(other.connections(), 0);
    courier::apply(&site).succeeds();
    assert_eq!(other.lines(), ["GET /"]);
}
