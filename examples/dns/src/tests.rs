use saltern_sdk::fake::FakeHost;
use saltern_sdk::protocol::state::Change;

use super::*;

fn www() -> Record {
    let (api, name) = ("https://dns.example.org/v1".into(), "www.example.org".into());
    Record { api, name, sort: Sort::Ipv4, value: "192.0.2.1".into(), ttl: None }
}

fn stored(value: &str) -> Value {
    json!({ "id": "r7", "name": "www.example.org", "type": "A", "value": value, "ttl": 300 })
}

#[test]
fn a_create_is_polled_until_it_has_an_id() -> Result<()> {
    let (mut host, mut polls) = (FakeHost::default(), 0);
    host.on_request(move |request| match (request.method.as_str(), request.path.as_str()) {
        ("GET", "/records?name=www.example.org") => Response::new(200, &json!([])),
        ("POST", "/records") if polls == 0 => Response::new(202, &json!({ "operation": "o1" })),
        ("GET", "/operations/o1") => {
            polls += 1;
            let is_done = polls == 3;
            Response::new(
                200,
                &if is_done { stored("192.0.2.1") } else { json!({ "operation": "o1" }) },
            )
        }
        other => panic!("unexpected request {other:?}"),
    });
    assert_eq!(host.apply(&www())?["id"], "r7");
    Ok(())
}

#[test]
fn compares_only_what_the_spec_sets() -> Result<()> {
    let mut host = FakeHost::default();
    host.on_request(|_| Response::new(200, &json!([stored("192.0.2.9")])));
    assert_eq!(host.plan(&www())?.changes, [Change::new("/value", "192.0.2.9", "192.0.2.1")]);
    Ok(())
}

#[test]
fn a_refusal_is_not_an_absent_record() {
    let mut host = FakeHost::default();
    host.on_request(|_| Response::new(403, &json!({ "error": "not your zone" })));
    assert!(host.plan(&www()).unwrap_err().message.contains("not your zone"));
}

#[test]
fn refuses_a_second_spelling_of_a_name() {
    let shouting = Record { name: "WWW.example.org.".into(), ..www() };
    let problem = FakeHost::default().plan(&shouting).unwrap_err();
    assert_eq!(problem.hint.as_deref(), Some("write `www.example.org`"));
}
