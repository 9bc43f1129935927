//! The `http` import: what a plugin can send, where to, and what it learns.

use std::time::Duration;

use serde_json::json;

use super::courier::{self, LOAD, TOKEN, received, send, status};
use super::server::{Reply, Request, Server};

#[test]
fn the_token_reaches_the_server_and_nothing_else_even_when_echoed() {
    let server = Server::start(|request: &Request, _| {
        let sent = &request.headers["authorization"];
        Reply::new(200, format!("you sent {sent}")).header("X-Echo", sent)
    });
    let site = courier::site();
    courier::declare(&site, json!({ "url": server.url }));
    let mut apply = site.command(&format!("apply --yes --grant courier {LOAD}"));
    let ran = site.start(apply.env("SALTERN_LOG", "trace")).wait();
    ran.succeeds().says("you sent Bearer (sensitive)").never_says(TOKEN);
    assert_eq!(server.requests()[0].headers["authorization"], format!("Bearer {TOKEN}"));

    let received = received(&site);
    assert_eq!(received.matches("Bearer (sensitive)").count(), 2, "{received}");
    assert!(!received.contains(TOKEN), "{received}");
    for reading in ["show --show-secrets -o json", "history --run 1 -o json", "state export"] {
        site.run(reading).succeeds().says("courier.request").never_says(TOKEN);
    }
    site.sh(&format!("grep -r {TOKEN} ../home")).exits(1);
}

#[test]
fn a_plugin_cannot_read_the_secret_that_the_host_sends_for_it() {
    let (server, site) = (Server::agreeable(), courier::site());
    send(&site, json!({ "url": server.url, "secret": "token" }))
        .exits(1)
        .says("plugin `courier` tried to read the secret `token`, which is outside its grant");
    assert_eq!(server.connections(), 0);
}

#[test]
fn a_request_cannot_leave_its_endpoint() {
    let (server, other, site) = (Server::agreeable(), Server::agreeable(), courier::site());
    let (inner, elsewhere) = (format!("{}/v1", server.url), &other.url["http://".len()..]);
    let escapes = [
        (&server.url, format!("@{elsewhere}/")),
        (&server.url, other.url.clone()),
        (&inner, "/../admin".into()),
        (&inner, "/%2e%2E/admin".into()),
        (&inner, "/..%2Fadmin".into()),
        (&inner, "/..;/admin".into()),
        (&inner, "\\..\\admin".into()),
        (&inner, "/.\t./admin".into()),
        (&inner, "-admin".into()),
    ];
    for (url, path) in escapes {
        send(&site, json!({ "url": url, "path": path }))
            .exits(1)
            .says("through `api`, which is outside its grant");
    }
    send(&site, json!({ "url": inner, "endpoint": other.url }))
        .exits(1)
        .says("tried to reach the endpoint");
    assert_eq!(server.connections(), 0);

    // What looks like another authority is only a path.
    send(&site, json!({ "url": server.url, "path": format!("//{elsewhere}/") })).succeeds();
    send(&site, json!({ "url": inner, "path": "/a..b?c=d" })).succeeds();
    assert_eq!(server.lines(), [format!("GET //{elsewhere}/"), "GET /v1/a..b?c=d".into()]);
    assert_eq!(other.connections(), 0);
}

#[test]
fn only_listed_headers_and_methods_go_out() {
    let (server, site) = (Server::agreeable(), courier::site());
    let headers = [
        ("X-Other", "1"),
        ("Host", "example.org"),
        ("Authorization", "Bearer mine"),
        ("Accept", "*/*\r\nX-Other: 1"),
    ];
    for (name, value) in headers {
        send(&site, json!({ "url": server.url, "headers": { name: value } }))
            .exits(1)
            .says(&format!("tried to set that `{name}` header"));
    }
    for method in ["DELETE", "TRACE", "get"] {
        send(&site, json!({ "url": server.url, "method": method }))
            .exits(1)
            .says(&format!("tried to send {method} to `api`, which is outside its grant"));
    }
    assert_eq!(server.connections(), 0);
    send(&site, json!({ "url": server.url, "headers": { "IDEMPOTENCY-KEY": "k" } })).succeeds();
    assert_eq!(server.requests()[0].headers["idempotency-key"], "k");
}

#[test]
fn a_plan_can_read_and_cannot_write() {
    let (server, site) = (Server::agreeable(), courier::site());
    let plan = |method| {
        courier::declare(&site, json!({ "url": server.url, "method": method, "in-plan": true }));
        site.run(&format!("plan --grant courier {LOAD}"))
    };
    plan("GET").succeeds();
    plan("POST").exits(1).says("plugin `courier` tried to send POST to `api` during a plan");
    courier::apply(&site).exits(1).says("during a plan");
    assert_eq!(server.lines(), ["GET /"]);
}

#[test]
fn no_redirect_is_followed() {
    let (other, site) = (Server::agreeable(), courier::site());
    let away = other.url.clone();
    let server = Server::start(move |request: &Request, _| match request.line.as_str() {
        "GET /near" => Reply::new(302, "").header("Location", "/nearer"),
        _ => Reply::new(307, "").header("Location", &away),
    });
    for method in ["GET", "POST"] {
        send(&site, json!({ "url": server.url, "method": method }))
            .exits(1)
            .says(&format!("redirected the request out of the endpoint, to `{}`", other.url));
    }
    send(&site, json!({ "url": server.url, "path": "/near" })).succeeds();
    assert_eq!(status(&site), 302);
    assert_eq!(server.lines(), ["GET /", "POST /", "GET /near"]);
    assert_eq!(other.connections(), 0);
}

#[test]
fn retry_after_is_waited_for_even_by_a_post() {
    let server = Server::start(|_: &Request, earlier| match earlier {
        0 => Reply::new(429, "").header("Retry-After", "2"),
        1 => Reply::new(503, "").header("Retry-After", "1"),
        _ => Reply::new(201, ""),
    });
    let site = courier::site();
    send(&site, json!({ "url": server.url, "method": "POST" })).succeeds();
    assert_eq!(status(&site), 201);
    let [first, second, third] = &server.requests()[..] else { panic!("{:?}", server.lines()) };
    assert!(second.arrived - first.arrived >= Duration::from_secs(2));
    assert!(third.arrived - second.arrived >= Duration::from_secs(1));
}

#[test]
fn a_retry_after_beyond_the_limit_goes_to_the_plugin() {
    let site = courier::site();
    for wait in ["86400", "18446744073709551615", "Fri, 31 Dec 9999 23:59:59 GMT"] {
        let server =
            Server::start(move |_: &Request, _| Reply::new(429, "").header("Retry-After", wait));
        send(&site, json!({ "url": server.url })).succeeds();
        assert_eq!((status(&site), server.lines().len()), (429, 1));
    }
}

#[test]
fn a_server_error_is_retried_only_where_that_is_safe() {
    let site = courier::site();
    let cases = [
        ("GET", json!({}), 200, 3),
        ("PUT", json!({}), 200, 3),
        ("POST", json!({ "Idempotency-Key": "k" }), 200, 3),
        ("POST", json!({}), 500, 1),
    ];
    for (method, headers, last_status, tries) in cases {
        let server = Server::start(|_: &Request, earlier| {
            Reply::new(if earlier < 2 { 500 } else { 200 }, "")
        });
        send(&site, json!({ "url": server.url, "method": method, "headers": headers })).succeeds();
        assert_eq!(
            (status(&site), server.lines().len()),
            (last_status, tries),
            "{method} {headers}"
        );
    }
}

#[test]
fn retries_come_to_an_end() {
    let (server, site) = (Server::start(|_: &Request, _| Reply::new(502, "")), courier::site());
    send(&site, json!({ "url": server.url })).succeeds();
    assert_eq!((status(&site), server.lines().len()), (502, 6));
}

#[test]
fn connections_are_reused() {
    let (server, site) = (Server::agreeable(), courier::site());
    let request = json!({ "kind": "courier.request", "spec": { "url": server.url } });
    let resources =
        serde_json::Value::from_iter((0..40).map(|at| (format!("r{at}"), request.clone())));
    site.write("saltern.yaml", format!("{:#}", json!({ "resources": resources })));
    site.configure("parallelism: 1\n");
    courier::apply(&site).succeeds();
    assert_eq!(server.lines().len(), 40);
    // A request can start just before the last one's connection is back in the pool.
    assert!(server.connections() <= 20, "{} connections", server.connections());
}

#[test]
fn an_endpoint_can_be_a_unix_socket() {
    let site = courier::site();
    let server =
        Server::on_socket(&site.root().join("api.sock"), |_: &Request, _| Reply::new(200, "local"));
    send(&site, json!({ "url": server.url, "path": "/info" }))
        .succeeds()
        .says("reach `unix://[ROOT]/api.sock`");
    assert!(received(&site).ends_with("local"));
    assert_eq!(server.lines(), ["GET /info"]);
    assert_eq!(server.requests()[0].headers["authorization"], format!("Bearer {TOKEN}"));
}

#[test]
fn a_url_that_is_not_plain_is_refused_with_its_place() {
    let (server, site) = (Server::agreeable(), courier::site());
    let urls = [
        server.url.replace("://", "://user:word@"),
        server.url.replace("http", "ftp"),
        format!("{}/?a=b", server.url),
        "nonsense".into(),
    ];
    for url in urls {
        send(&site, json!({ "url": url }))
            .exits(1)
            .says("the endpoint's URL")
            .says("saltern.yaml:6");
    }
    assert_eq!(server.connections(), 0);
}
