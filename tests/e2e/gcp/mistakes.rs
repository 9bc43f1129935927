//! Slips that people make, none of which may delete or open anything.

use serde_json::json;

use super::lab::*;

#[test]
fn what_another_manifest_names_by_path_is_not_pruned() {
    let lab = Lab::new();
    let subnet = with_fields(&subnet(), json!({ "networkRef": null, "network": path(NETWORK) }));
    lab.declare(&[&network(), &subnet]).apply().succeeds();
    lab.declare(&[&subnet]).new_writes();
    for command in ["plan", "apply --yes"] {
        lab.run(command).exits(1).says("/nodes` still names it");
    }
    assert_eq!(lab.wrote(), "");
}

#[test]
fn a_firewall_with_an_emptied_source_is_refused() {
    let lab = Lab::new();
    let rule = |fields| {
        let allowed =
            json!({ "networkRef": { "name": "vpc" }, "allowed": [{ "IPProtocol": "tcp" }] });
        with_fields(&managed("Firewall", "ssh", allowed), fields)
    };
    for fields in [
        json!({ "sourceRanges": [] }),
        json!({ "sourceTags": [] }),
        json!({ "direction": "EGRESS", "destinationRanges": [] }),
    ] {
        lab.declare(&[&network(), &rule(fields)]).run("check").exits(1).says("0.0.0.0/0");
    }
    let by_tag = rule(json!({ "sourceRanges": [], "sourceTags": ["bastion"] }));
    lab.declare(&[&network(), &by_tag]).run("check").succeeds();
}

#[test]
fn a_change_of_deletion_policy_is_pending_until_it_is_applied() {
    let lab = Lab::new();
    lab.declare(&[&network()]).apply().succeeds();
    lab.declare(&[&with(&network(), json!({ "spec": { "deletionPolicy": "Orphan" } }))])
        .new_writes();
    lab.run("plan --detailed-exitcode").exits(2).says("from now on it is kept");
    lab.apply().succeeds();
    lab.run("plan --detailed-exitcode").succeeds();
    assert_eq!(lab.wrote(), "");
}
