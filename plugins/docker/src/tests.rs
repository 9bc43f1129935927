use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use saltern_sdk::{Value, json};

use crate::container_settings::SETTINGS;
use crate::image;

fn read(name: &str, value: Value) -> Value {
    let setting = SETTINGS.iter().find(|it| it.names.contains(&name));
    setting.map(|it| (it.read)(&value).unwrap_or_else(|problem| problem.message.into())).into()
}

#[test]
fn each_of_salts_spellings_gives_what_the_engine_takes() {
    let bound = |address, port| json!({ "HostIp": address, "HostPort": port });
    let variables = json!({ "A": "1", "B": "x=y" });
    let cases = [
        ("env", json!("A=1, B=x=y"), variables.clone()),
        ("env", json!([{ "A": 1 }, "B=x=y"]), variables.clone()),
        ("env", json!({ "A": 1, "B": "x=y" }), variables),
        ("env", json!(["hunter2"]), json!("each item must be like `KEY=VALUE`")),
        ("cmd", json!("sh -c 'a  b' #c"), json!(["sh", "-c", "a  b", "#c"])),
        ("cmd", json!(["sleep", 5]), json!(["sleep", "5"])),
        ("entrypoint", json!(""), json!([""])),
        ("memory", json!("1.5k"), json!(1536)),
        ("memory", json!("2GB"), json!(2_u64 << 30)),
        ("restart", json!("on-failure:3"), json!({ "Name": "on-failure", "MaximumRetryCount": 3 })),
        ("restart", json!(false), json!({ "Name": "no", "MaximumRetryCount": 0 })),
        ("ulimits", json!("nofile=1:2"), json!([{ "Name": "nofile", "Soft": 1, "Hard": 2 }])),
        ("binds", json!({ "/a": { "bind": "/b", "ro": true } }), json!(["/a:/b:ro"])),
        ("extra_hosts", json!([{ "a": "::1" }, "b:::2"]), json!(["a:::1", "b:::2"])),
        ("ports", json!([80, "53-54/udp"]), json!({ "80/tcp": {}, "53/udp": {}, "54/udp": {} })),
        ("publish", json!(80), json!({ "80/tcp": [bound("", "")] })),
        ("publish", json!({ "80": 81 }), json!({ "80/tcp": [bound("", "81")] })),
        (
            "publish",
            json!("8-9:1-2/udp, 127.0.0.1::1/udp, [::1]:7:3"),
            json!({
                "1/udp": [bound("", "8"), bound("127.0.0.1", "")],
                "2/udp": [bound("", "9")],
                "3/tcp": [bound("::1", "7")],
            }),
        ),
        ("publish", json!("1-3:1-2"), json!("the two ranges of `1-3:1-2` differ in length")),
        ("publish", json!("70000"), json!("`70000` is not a port or a range of ports")),
        (
            "networks",
            json!(["a", { "b": [{ "aliases": ["c"] }, { "ipv4_address": "10.0.0.2" }] }]),
            json!({ "a": {}, "b": { "Aliases": ["c"], "IPAMConfig": { "IPv4Address": "10.0.0.2" } } }),
        ),
        ("networks", json!([{ "b": { "mtu": 1 } }]), json!("`b`: `mtu` is not supported")),
    ];
    for (name, given, expected) in cases {
        assert_eq!(read(name, given.clone()), expected, "{name}: {given}");
    }
}

#[test]
fn a_pull_always_names_one_tag_or_digest() {
    assert_eq!(image::split("host:5000/a"), ("host:5000/a", "latest"));
    assert_eq!(image::split("host:5000/a:1"), ("host:5000/a", "1"));
    assert_eq!(image::split("a@sha256:0f"), ("a", "sha256:0f"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    #[test]
    fn no_text_makes_a_setting_panic(text in "[0-9a-cgkmé:=,/'\\[\\] .#-]{0,9}") {
        for setting in SETTINGS {
            for value in [json!(text), json!([text]), json!({ &text: text })] {
                let _ = (setting.read)(&value);
            }
        }
    }

    #[test]
    fn a_command_keeps_each_quoted_word(words in prop::collection::vec("[a-c #$\"é]{0,5}", 1..4)) {
        let quoted = Vec::from_iter(words.iter().map(|it| format!("'{it}'"))).join(" ");
        prop_assert_eq!(read("command", quoted.into()), json!(words));
    }
}
