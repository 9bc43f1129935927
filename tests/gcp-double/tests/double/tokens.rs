//! The token exchange, and the life of a token.

use serde_json::json;

use crate::fixtures::*;
use crate::harness::{Double, NONE, assert_has, column};

#[test]
fn a_wrong_jwt_gets_no_token() {
    let double = Double::start();
    let now = jiff::Timestamp::now().as_second();
    for (claims, words) in [
        (json!({"aud": "https://example.test/token"}), "aud"),
        (json!({"iss": "somebody@lab.iam.gserviceaccount.com"}), "iss"),
        (json!({"scope": "https://www.googleapis.com/auth/compute"}), "scope"),
        (json!({"iat": now - 100, "exp": now - 10}), "exp"),
        (json!({"iat": now, "exp": now + 3601}), "exp"),
        (json!({"iat": i64::MIN, "exp": i64::MAX}), "exp"),
    ] {
        let answer = double.exchange(&double.jwt(claims));
        assert_eq!(answer.body["error"], "invalid_grant");
        answer.refused(400, words);
    }
    double.exchange(&Double::start().jwt(json!({}))).refused(400, "Signature");
    double.exchange("a.b").refused(400, "invalid_grant");
    assert_eq!(double.watch("tokens"), json!([double.token]));
    assert_has(&double.watch("requests")[0], json!({"write": false, "body": null}));
}

#[test]
fn a_signature_may_be_padded() {
    let double = Double::start();
    let answer = double.exchange(&format!("{}%3D%3D", double.jwt(json!({})))).ok();
    assert_has(&answer, json!({"token_type": "Bearer", "expires_in": 3599}));
}

#[test]
fn a_token_is_needed_and_can_expire_during_an_operation() {
    let mut double = Double::start();
    let operation = double.send("POST", NETWORKS, network("vpc")).ok();
    double.control("expire-tokens", json!({}));
    double.poll(NETWORKS, &operation).refused(401, "UNAUTHENTICATED");
    double.sign_in();
    double.wait(NETWORKS, &operation);

    double.control("clock", json!({"seconds": 3600}));
    double.get(NETWORK).refused(401, "authError");
    double.sign_in();
    double.read(NETWORK);
    for token in ["", "made-up"] {
        double.token = token.into();
        double.send("DELETE", NETWORK, NONE).refused(401, "authError");
    }
    assert_eq!(column(&double.watch("writes"), "accepted"), json!([true, false, false]));
}

#[test]
fn the_tokens_can_be_fixed() {
    let mut double = Double::with(&["--access-token", "first", "--access-token", "second"]);
    double.sign_in();
    double.control("settings", json!({"accessTokens": ["third"], "tokenSeconds": 30}));
    assert_eq!(double.exchange(&double.jwt(json!({}))).ok()["expires_in"], 30);
    assert_eq!(double.watch("tokens"), json!(["first", "second", "third"]));
    double.sign_in();
    assert!(double.token.starts_with("ya29."));
}
