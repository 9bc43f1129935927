use saltern_sdk::fake::FakeHost;
use saltern_sdk::protocol::generator::{ExpandRequest, Expansion, Setting};
use saltern_sdk::{Value, json};

use crate::Terraform;

fn expand(resources: &str, state: Option<Value>) -> Expansion {
    let mut host = FakeHost::default();
    host.put("main.tf", format!("provider \"google\" {{ project = \"p\" }}\n{resources}"));
    state.iter().for_each(|it| host.put("terraform.tfstate", it.to_string()));
    let setting = Setting { is_new: true, ..Setting::default() };
    let request = ExpandRequest { setting, ..ExpandRequest::default() };
    host.expand_request(&mut Terraform::default(), request).expect("an expansion")
}

fn firewall(arguments: &str) -> Expansion {
    let block = format!(
        r#"resource "terraform_data" "later" {{}}
        resource "google_compute_firewall" "door" {{
          name    = "door"
          network = "vpc"
          allow {{ protocol = "tcp" }}
          {arguments}
        }}"#
    );
    expand(&block, None)
}

fn problems(expansion: &Expansion) -> Vec<&str> {
    expansion.problems.iter().map(|it| &*it.message).collect()
}

#[test]
fn an_ingress_rule_must_name_a_source() {
    let refusal =
        "an ingress rule needs `source_ranges`, `source_tags` or `source_service_accounts`";
    for lacking in ["", r#"direction = "INGRESS""#, "source_ranges = null"] {
        assert_eq!(problems(&firewall(lacking)), [refusal], "{lacking}");
    }
    for enough in [
        r#"source_ranges = ["192.0.2.0/24"]"#,
        r#"source_tags = ["web"]"#,
        r#"source_service_accounts = ["a@p.test"]"#,
        r#"direction = "EGRESS""#,
        "direction = terraform_data.later.id",
        r#"source_tags = split(",", terraform_data.later.id)"#,
    ] {
        assert_eq!(problems(&firewall(enough)), [""; 0], "{enough}");
    }
}

#[test]
fn a_source_that_leaves_a_rule_is_cleared() {
    let resources = firewall(r#"source_tags = ["web"]"#).resources;
    let rule = resources.iter().find(|it| it.kind.ends_with("/Firewall")).expect("a rule");
    let fields = &rule.spec["spec"]["forProvider"];
    assert_eq!([&fields["sourceTags"], &fields["sourceRanges"]], [&json!(["web"]), &json!([])]);
}

#[test]
fn a_misspelt_networking_mode_is_refused() {
    let cluster = r#"resource "google_container_cluster" "c" {
      name             = "c"
      location         = "europe-west4"
      enable_autopilot = true
      networking_mode  = "ROUTE"
    }"#;
    let refusal = "`networking_mode` must be `VPC_NATIVE` or `ROUTES`";
    assert_eq!(problems(&expand(cluster, None)), [refusal]);
}

#[test]
fn what_is_taken_over_has_the_fields_that_its_kind_requires() {
    let stored = |of_type: &str, attributes: Value| {
        json!({
            "mode": "managed", "type": of_type, "name": "a",
            "provider": r#"provider["registry.opentofu.org/hashicorp/google"]"#,
            "instances": [{ "attributes": attributes }],
        })
    };
    let subnetwork =
        json!({ "name": "a", "network": "vpc", "region": "r1", "ip_cidr_range": "10.0.0.0/20" });
    let firewall = json!({
        "name": "a", "network": "vpc", "direction": "INGRESS", "priority": 1000,
        "allow": [{ "protocol": "tcp", "ports": ["22"] }], "deny": [],
        "source_ranges": ["192.0.2.0/24"], "source_tags": [], "destination_ranges": [],
    });
    let resources = [
        stored("google_compute_subnetwork", subnetwork),
        stored("google_compute_firewall", firewall),
    ];
    let expansion = expand("", Some(json!({ "version": 4, "resources": resources })));
    assert_eq!(problems(&expansion), [""; 0]);
    let fields = |at: usize| &expansion.heirlooms[at].resource.spec["spec"]["forProvider"];
    assert_eq!(fields(0)["ipCidrRange"], "10.0.0.0/20");
    assert_eq!(fields(1)["allowed"], json!([{ "IPProtocol": "tcp", "ports": ["22"] }]));
    assert_eq!(fields(1)["sourceRanges"], json!(["192.0.2.0/24"]));
    assert_eq!([&fields(1)["denied"], &fields(1)["priority"]], [&Value::Null; 2]);
}
