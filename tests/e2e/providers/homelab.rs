//! Whole root modules, from the first plan to the destroy.

use serde_json::json;

use super::*;

/// Each in the clear and in base64.
const TOKENS: [[&str; 2]; 2] =
    [["tern-2207-salt", "dGVybi0yMjA3LXNhbHQ="], ["gull-9315-reef", "Z3VsbC05MzE1LXJlZWY="]];

const RANGES: &str = r#"-var address_ranges=["192.0.2.32/28","192.0.2.64/28"]"#;

#[test]
fn an_ingress_stack_is_applied_in_one_pass_and_then_repaired_changed_and_destroyed() {
    let lab = Module::new(Site::copy_of("tests/terraform/homelab"));
    let run = |token: usize, arguments: &str| {
        let ran = lab.run_with(arguments, &[("TF_VAR_dns_token", TOKENS[token][0])]);
        TOKENS.concat().into_iter().fold(ran, Ran::never_says)
    };
    let json_in = |text: &Value| serde_json::from_str::<Value>(text.as_str().unwrap()).unwrap();

    run(0, "init").succeeds();
    run(0, "plan -detailed-exitcode").exits(2).says("14 to create");
    assert_eq!(lab.get("default", "namespace lab-balancer lab-certs lab-portal"), Value::Null);

    run(0, "apply -auto-approve").succeeds();
    let listed = run(0, "state list").succeeds().says("module.portal[0].helm_release.portal\n");
    assert_eq!(listed.stdout.lines().count(), 14, "{listed}");
    let outputs = lab.run("output -json").succeeds().json();
    let versions = json!({ "balancer": "v0.4.1", "issuer": "v1.2.0", "portal": "3.0.2" });
    assert_eq!(outputs["chart_versions"]["value"], versions);
    assert_eq!(outputs["balancer_revision"]["value"], 1);
    assert_eq!(outputs["portal_url"]["value"], "https://portal.lab.example.test");
    assert_eq!(outputs["dns_header"]["sensitive"], true);
    assert_eq!(lab.releases("lab-"), "balancer:1 issuer:1 portal:1");
    lab.kubectl("-n lab-certs get clustersigner/lab-signer secret/dns-token");
    let values = json!({
        "flags": ["--peers=192.0.2.1:179", "192.0.2.2:179", "--quiet"],
        "notes": { "lab.example.test/tier": "edge" },
        "speaker": { "build": "42", "enabled": true, "pools": 1 },
    });
    assert_eq!(json_in(&lab.get("lab-balancer", "configmap balancer")["data"]["values"]), values);
    let names = "ingress/portal cm/portal cm/upstream secret/status service/status deploy/status";
    let found = lab.get("lab-portal", names);
    let [ingress, settings, upstream, secret, service, deployment] =
        std::array::from_fn(|at| &found["items"][at]);
    assert_eq!(ingress["metadata"]["annotations"]["pki.example.test/signer"], "lab-signer");
    let merged = json!({ "language": "en", "page.size": 50, "theme": "dark" });
    assert_eq!(json_in(&settings["data"]["settings"]), merged);
    assert_eq!(upstream["data"]["address"].as_str().unwrap(), service["spec"]["clusterIP"]);
    assert_eq!(secret["data"], json!({ "user_name": "d2F0Y2hlcg==" }));
    assert_eq!(service["spec"]["ports"][0]["targetPort"], 8080);
    let pod = &deployment["spec"]["template"]["spec"];
    let env = json!([
        { "name": "PORTAL", "value": "portal.lab.example.test" },
        { "name": "RETRIES", "value": "3" },
    ]);
    assert_eq!(pod["containers"][0]["env"], env);
    assert_eq!(pod["containers"][0]["resources"]["limits"]["cpu"], "500m");
    assert_eq!(pod["volumes"][0]["configMap"]["defaultMode"], 288);

    run(0, "plan -detailed-exitcode").succeeds();
    lab.kubectl("-n lab-portal scale deploy status --replicas=3");
    run(0, "plan -detailed-exitcode").succeeds();

    lab.kubectl("-n lab-portal delete configmap upstream");
    lab.kubectl("label --overwrite namespace lab-balancer lab.example.test/network=other");
    assert_eq!(counts(&run(0, "apply -auto-approve -o json").succeeds()), [1, 1, 0, 0]);
    assert_eq!(lab.get("lab-portal", "deploy status")["spec"]["replicas"], 3);

    run(0, r#"apply -auto-approve -var address_ranges=["nope"]"#)
        .exits(1)
        .says("Each address range must be in CIDR form.");
    let ranges = || lab.get("lab-balancer", "addresspool front")["spec"]["ranges"].take();
    assert_eq!(ranges(), json!(["192.0.2.32/28"]));

    run(1, &format!("plan {RANGES}")).succeeds().says("4 to update");
    let changed = run(1, &format!("apply -auto-approve -o json {RANGES}")).succeeds();
    assert_eq!(counts(&changed), [0, 4, 0, 0]);
    assert_eq!(lab.releases("lab-"), "balancer:2 issuer:2 portal:1");
    assert_eq!(ranges(), json!(["192.0.2.32/28", "192.0.2.64/28"]));
    let secrets = lab.get("lab-certs", "secret dns-token issuer-account");
    assert_eq!([0, 1].map(|at| &secrets["items"][at]["data"]["token"]), [TOKENS[1][1]; 2]);
    run(1, &format!("plan -detailed-exitcode {RANGES}")).succeeds();

    let without = format!("-auto-approve {RANGES} -var with_portal=false");
    assert_eq!(counts(&run(1, &format!("apply -o json {without}")).succeeds()), [0, 0, 0, 6]);
    assert_eq!(lab.get("lab-portal", names), Value::Null);
    lab.kubectl("get namespace lab-portal");
    assert_eq!(lab.output("portal_url"), "none");

    run(1, &format!("destroy {without}")).succeeds();
    assert_eq!(lab.get("default", "namespace lab-balancer lab-certs lab-portal"), Value::Null);
    assert_eq!(lab.releases("lab-"), "");
    assert_eq!(lab.get("default", "crd clustersigners.pki.example.test"), Value::Null);
    lab.kubectl("get crd addresspools.net.example.test");
}

#[test]
fn the_example_installs_a_definition_and_its_objects_at_once() {
    let lab = Module::new(Site::copy_of("examples/homelab"));
    lab.run("validate").succeeds();
    lab.apply().says("7 created");
    lab.is_settled();
    assert_eq!(lab.releases("homelab-"), "gateway:1");
    let route = lab.get("homelab-apps", "sites.gateway.example.org wiki");
    let address = lab.get("homelab-apps", "service wiki")["spec"]["clusterIP"].take();
    assert_eq!(route["spec"], json!({ "host": "wiki.home.arpa", "address": address }));
    assert_eq!(lab.output("urls"), json!({ "wiki": "http://wiki.home.arpa" }));
    lab.run("destroy -auto-approve").succeeds();
    assert_eq!(lab.get("default", "namespace homelab-apps homelab-edge"), Value::Null);
}
