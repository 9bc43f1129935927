//! The web page, in Chromium.

use std::path::Path;

use super::Daemon;
use crate::faults::rig::{command, file, site_with, yaml};
use crate::support::Site;
use crate::support::browser::Browser;

#[track_caller]
pub fn await_text(daemon: &Daemon, browser: &Browser, selector: &str, words: &str) {
    let shows = || browser.texts(selector).iter().any(|it| it.contains(words));
    daemon.until(&format!("`{selector}` shows `{words}`"), shows);
}

fn gateway(workers: u32) -> String {
    let config = format!("user www-data;\nworker_processes {workers};\n\ninclude sites/*.conf;");
    yaml(&[
        file("out/nginx.conf", &config).spec("makedirs: true"),
        file("out/shop.conf", "server { listen 443 ssl; }").with("require: [nginx.conf]"),
        file("out/blog.conf", "server { listen 8443 ssl; }").with("require: [nginx.conf]"),
        command("check", "test -s out/nginx.conf")
            .with("onchanges: [nginx.conf, shop.conf, blog.conf]"),
        command("reload", "date > out/reloaded").with("onchanges: [check]"),
    ])
}

/// It leaves `page.png` in the target folder's `tmp`, which is where the README's picture is from.
#[test]
fn an_operator_signs_in_sees_a_plan_approves_it_and_watches_a_repair() {
    let site = Site::new("");
    site.configure(
        "stacks:
           gateway: { path: ../site/gateway, mode: approval }
           machine: { path: ../site/machine }
           reports: { path: ../site/reports }",
    );
    site.write("gateway/saltern.yaml", gateway(2));
    site.write("machine/saltern.yaml", yaml(&[file("motd", "Welcome")]));
    site.write("reports/saltern.yaml", yaml(&[command("export", "exit 3")]));
    site.run("apply gateway --yes").succeeds();
    let daemon = Daemon::start(&site, "daemon --web 0");
    let browser = Browser::open(&site, &daemon.url("page is at"));
    let shows = |selector: &str, words: &str| await_text(&daemon, &browser, selector, words);
    browser.type_into("#token", "a guess of some length\n");
    shows("#refusal", "not the daemon's token");
    assert_eq!(browser.texts("#stacks a"), [""; 0]);
    assert!(browser.complaints().iter().any(|it| it.contains("401")));
    browser.type_into("#token", &site.read("../home/daemon/token"));
    shows("#stacks a", "machinesyncedhealthy");
    shows("#stacks a", "reportsfailed");
    browser.complaints();
    site.run("suspend reports").succeeds();

    site.write("machine/motd", "drift");
    shows("#events li", "saltern/stack/machine/repair");
    site.write("gateway/saltern.yaml", gateway(8));
    shows("#changes-title", "awaits approval");
    assert_eq!(browser.texts("#changes pre.bad")[0], "- worker_processes 2;");
    assert_eq!(browser.texts("#changes pre.good")[0], "+ worker_processes 8;");
    assert_eq!(browser.texts("#graph path").len(), 6);
    assert_eq!(browser.texts("#graph g.wait text:not(.kind)"), ["nginx.conf", "check", "reload"]);
    std::fs::write(Path::new(env!("CARGO_TARGET_TMPDIR")).join("page.png"), browser.screenshot())
        .unwrap();
    assert!(site.read("gateway/out/nginx.conf").contains("processes 2"));
    browser.click("#approve");
    shows("#history tr", "daemon");
    assert!(site.read("gateway/out/nginx.conf").contains("processes 8"));
    browser.click("#history tr:last-child button");
    shows("#changes-title", "Run 1");
    shows("#changes", "create shop.conf");
    browser.type_into("#filter", "cmd");
    shows("#graph-note", "2 of 5");

    browser.click("#stacks li:nth-child(2) a");
    shows("#name", "machine");
    shows("#changes", "changed outside Saltern");
    browser.click("#sync");
    daemon.await_log("machine: run (sync): synced");
    browser.click("#suspend");
    shows("#badges", "suspended");
    browser.click("#resume");
    daemon.await_log("machine: run (resume): synced");
    let markup = "<img src=x onerror=alert(1)>";
    site.write("machine/motd", markup);
    shows("#changes pre", markup);
    assert_eq!((browser.texts("main img").len(), browser.complaints()), (0, Vec::new()));
}

#[test]
fn nothing_but_the_pages_own_files_is_served_without_the_token() {
    let site = site_with(&[file("a", "one")]);
    site.configure("{ secrets: { page: token }, daemon: { web: 0, token-secret: page } }");
    site.write("../home/token", "short");
    site.run("daemon .").exits(1).says("needs 16 characters or more");
    site.write("../home/token", "the operator's own token\n");
    let daemon = Daemon::start(&site, "daemon .");
    let url = daemon.url("page is at");
    assert!(url.starts_with("http://127.0.0.1:"));
    let status = |route: &str, token: &str| {
        let header = format!("Authorization: Bearer {token}");
        site.ask(&format!("curl -so /dev/null -w '%{{http_code}}' -H \"{header}\" {url}/{route}"))
    };
    for route in ["status", "events", "last", "graph", "history", "suspend"] {
        let method = if route == "suspend" { "POST" } else { "GET" };
        let route = format!("api/{route}?stack=site -X {method}");
        let tokens = ["", "the operator's own toke", "the operator's own token"];
        assert_eq!(tokens.map(|token| status(&route, token)), ["401", "401", "200"], "{route}");
    }
    site.sh(&format!("curl -si {url}"))
        .says("200 OK")
        .says("frame-ancestors 'none'")
        .never_says("site");
    assert!(!daemon.log().contains("own token"));
}
