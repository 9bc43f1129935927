//! What Saltern may do to a thing: adoption, policies, pausing and replacement.

use serde_json::{Value, json};

use super::lab::*;

fn with_policies(object: &Value, policies: &[&str]) -> Value {
    with(object, json!({ "spec": { "managementPolicies": policies } }))
}

fn global(object: &Value) -> Value {
    with_fields(object, json!({ "routingConfig": { "routingMode": "GLOBAL" } }))
}

fn create_network_by_hand(lab: &Lab) {
    let url = format!("/compute/v1/{}", path("global/networks"));
    let body = json!({ "name": "vpc", "autoCreateSubnetworks": false });
    lab.double.post("call", json!({ "method": "POST", "url": url, "body": body }));
}

#[test]
fn what_exists_is_adopted_updated_and_by_default_deleted() {
    let lab = Lab::new();
    create_network_by_hand(&lab);
    lab.declare(&[&global(&network())]).apply().succeeds().says("adopts");
    assert_eq!(lab.wrote(), "networks.patch");

    lab.double.post("delete", json!({ "path": path(NETWORK) }));
    assert!(lab.run("get managed").succeeds().stdout.contains("False"));
    lab.apply().succeeds().says("deleted outside Saltern");
    // A manifest that is renamed, and keeps its cloud name, is the same thing.
    let renamed = json!({ "metadata": { "name": "new", "annotations": { "crossplane.io/external-name": "vpc" } } });
    lab.declare(&[&with(&network(), renamed)]).apply().succeeds();
    lab.declare(&[]).apply().succeeds();
    assert_eq!(lab.wrote(), "networks.insert networks.delete");
}

#[test]
fn what_is_only_observed_or_is_paused_is_never_written() {
    let lab = Lab::new();
    let observed = with_policies(&global(&network()), &["Observe"]);
    lab.declare(&[&observed]).apply().exits(1).says("does not exist").says("has no `Create`");
    create_network_by_hand(&lab);
    lab.declare(&[&observed, &subnet()])
        .apply()
        .succeeds()
        .says("it differs in `routingConfig.routingMode`");
    let replace = "apply --yes --replace network.compute.gcp.crossplane.io/vpc";
    lab.run(replace).exits(1).says("cannot be replaced");
    lab.run("destroy --yes").succeeds();
    assert_eq!(lab.wrote(), "subnetworks.insert subnetworks.delete");

    let pause = json!({ "metadata": { "annotations": { "crossplane.io/paused": "true" } } });
    let absent = with(&managed("Network", "absent", json!({})), pause.clone());
    for paused in [with(&global(&network()), pause), with_policies(&global(&network()), &[])] {
        lab.declare(&[&paused, &absent]).apply().succeeds().says("it is paused");
        lab.run("destroy --yes").succeeds();
    }
    assert_eq!((lab.wrote().as_str(), lab.double.names()), ("", vec!["vpc".into()]));

    // A list without `*` outranks `deletionPolicy`.
    let orphan = with(&global(&network()), json!({ "spec": { "deletionPolicy": "Orphan" } }));
    lab.declare(&[&with_policies(&orphan, &["Observe", "Delete"])]).apply().succeeds();
    lab.run("destroy --yes").succeeds();
    lab.declare(&[&with_policies(&network(), &["Observe", "Create", "Update"])]).apply().succeeds();
    lab.run("destroy --yes").succeeds();
    assert_eq!(lab.wrote(), "networks.delete networks.insert");
}

#[test]
fn a_change_of_deletion_policy_alone_is_recorded() {
    let lab = Lab::new();
    lab.declare(&[&network()]).apply().succeeds();
    lab.declare(&[&with(&network(), json!({ "spec": { "deletionPolicy": "Orphan" } }))])
        .apply()
        .succeeds();
    lab.declare(&[]).apply().succeeds();
    lab.run("state list").succeeds().never_says("vpc");
    assert_eq!((lab.wrote().as_str(), lab.double.names()), ("networks.insert", vec!["vpc".into()]));
}

#[test]
fn only_the_flag_replaces_a_cluster_and_its_pools_come_back() {
    let lab = Lab::new();
    let declare = |cluster: &Value| lab.declare(&[&network(), &subnet(), cluster, &pool()]);
    declare(&cluster()).apply().succeeds();
    lab.new_writes();
    let described = with_fields(&cluster(), json!({ "description": "new" }));
    declare(&described).run("plan").exits(1).says("`description` cannot change in place");

    let flag = "--replace cluster.container.gcp.crossplane.io/gke";
    let plan = lab.run(&format!("plan -o json {flag}")).succeeds();
    assert_eq!(cloud_actions(&plan), "gke:replace nodes:unchanged vpc:unchanged workers:create");
    lab.run(&format!("apply --yes {flag}")).succeeds();
    assert_eq!(lab.wrote(), "clusters.delete clusters.create nodePools.delete nodePools.create");
    assert_eq!(lab.double.resource(&path(CLUSTER))["description"], "new");
    lab.is_settled();
}

#[test]
fn only_the_flag_follows_a_new_external_name() {
    let lab = Lab::new();
    lab.declare(&[&network()]).apply().succeeds();
    let moved =
        json!({ "metadata": { "annotations": { "crossplane.io/external-name": "other" } } });
    lab.declare(&[&with(&network(), moved)]);
    lab.apply().exits(1).says("`crossplane.io/external-name` cannot change in place");
    assert_eq!(lab.wrote(), "networks.insert");
    lab.run("apply --yes --replace network.compute.gcp.crossplane.io/vpc").succeeds();
    assert_eq!(lab.double.names(), ["other"]);
    lab.is_settled();
}

#[test]
fn a_cluster_that_crossplane_began_is_finished_and_other_pools_are_left() {
    let lab = Lab::new();
    lab.declare(&[&network(), &subnet()]).apply().succeeds();
    let pools =
        json!([{ "name": "crossplane-bootstrap" }, { "name": "theirs", "initialNodeCount": 1 }]);
    let begun = json!({ "name": "gke", "network": "vpc", "subnetwork": "nodes", "nodePools": pools, "ipAllocationPolicy": { "useIpAliases": true } });
    let url = format!("/v1/{}", path("locations/europe-west4/clusters"));
    lab.double.post("call", json!({ "method": "POST", "url": url, "body": { "cluster": begun } }));
    lab.new_writes();

    let autopilot = with_fields(&cluster(), json!({ "autopilot": { "enabled": true } }));
    let autopilot = with(&autopilot, json!({ "metadata": { "name": "auto" } }));
    lab.declare(&[&network(), &subnet(), &cluster()])
        .apply()
        .succeeds()
        .says("crossplane-bootstrap");
    assert_eq!(
        (lab.wrote().as_str(), lab.double.names().join(" ").as_str()),
        ("nodePools.delete", "gke nodes theirs vpc")
    );
    lab.declare(&[&network(), &subnet(), &cluster(), &autopilot]).apply().succeeds();
    assert_eq!(lab.wrote(), "clusters.create");
}
