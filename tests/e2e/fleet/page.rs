//! A master's web page, in Chromium.

use super::Fleet;
use crate::daemon::page::await_text;
use crate::support::browser::Browser;

#[test]
fn it_lists_the_minions_and_their_jobs() {
    let fleet = Fleet::new("");
    let master = fleet.service("master", "master --web 0");
    let (_web, _db) = (fleet.minion("web", ""), fleet.minion("db", ""));
    let browser = Browser::open(&fleet, &master.url("page is at"));
    let shows = |selector: &str, words: &str| await_text(&master, &browser, selector, words);
    browser.type_into("#token", &fleet.read("master/var/cache/salt/master/saltern/daemon/token"));
    shows("#minions tr", "web");
    shows("#minions tr", "db");
    let jid = fleet.send("* test.ping");
    shows("#jobs tr", &format!("{jid}test.ping"));
    shows("#jobs tr", "2 of 2");
    browser.type_into("#minion-filter", "web");
    shows("#minion-note", "1 of 2");
}
