//! What `saltern check` refuses, with no cloud and no credentials.

use serde_json::json;

use super::lab::*;

#[test]
fn what_is_not_supported_is_refused_by_name_and_line() {
    let lab = Lab::new();
    let spec = |patch| with(&network(), json!({ "spec": patch }));
    let bucket = |fields| managed("Bucket", "logs", fields);
    let provider = json!({
        "apiVersion": "pkg.crossplane.io/v1",
        "kind": "Provider",
        "metadata": { "name": "aws" },
        "spec": { "package": "crossplane/provider-aws:v0.21.0" },
    });
    let cases = [
        (
            with_fields(&pool(), json!({ "config": { "machinetyp": "e2" } })),
            "did you mean `machineType`?",
        ),
        (
            with_fields(&pool(), json!({ "config": { "diskSizeGb": "50" } })),
            "diskSizeGb` must be a whole number",
        ),
        (
            with_fields(
                &pool(),
                json!({ "config": { "taints": [{ "key": "a", "effect": "NoSchedule" }] } }),
            ),
            "did you mean `NO_SCHEDULE`?",
        ),
        (
            with_fields(&pool(), json!({ "clusterRef": null })),
            "needs `cluster`, `clusterRef` or `clusterSelector`",
        ),
        (with_fields(&cluster(), json!({ "location": null })), "needs the field `location`"),
        (
            with_fields(&cluster(), json!({ "location": "../../other" })),
            "is not the name of a region",
        ),
        (
            with_fields(&cluster(), json!({ "network": "global/firewalls/a" })),
            "global/networks/NAME",
        ),
        (
            with_fields(&cluster(), json!({ "masterAuth": { "username": "admin" } })),
            "basic authentication",
        ),
        (with_fields(&subnet(), json!({ "ipCidrRange": "10.0.0.0" })), "must be a range such as"),
        (
            with_fields(
                &subnet(),
                json!({ "networkRef": null, "networkSelector": { "matchControllerRef": true } }),
            ),
            "matchControllerRef` is not supported",
        ),
        (
            with(&cluster(), json!({ "apiVersion": "container.gcp.crossplane.io/v1beta1" })),
            "container.gcp.crossplane.io/v1beta2",
        ),
        (
            with(&network(), json!({ "metadata": { "name": "My.Network" } })),
            "does not accept the name",
        ),
        (spec(json!({ "deletionPolicy": "orphan" })), "did you mean `Orphan`?"),
        (spec(json!({ "managementPolicies": ["Create"] })), "must hold `Observe`"),
        (
            spec(json!({ "publishConnectionDetailsTo": { "name": "a" } })),
            "publishConnectionDetailsTo` is not supported",
        ),
        (spec(json!({ "initProvider": {} })), "has no field `initProvider`"),
        (bucket(json!({ "forProvider": {} })), "has no field `forProvider`"),
        (bucket(json!({ "cors": [{ "maxAge": "long" }] })), "must be a duration"),
        (managed("Firewall", "a", json!({})), "needs `allowed` or `denied`"),
        (
            managed("Router", "a", json!({})),
            "the kind `compute.gcp.crossplane.io/Router` is not supported",
        ),
        (provider, "provider-aws:v0.21.0` is not supported"),
    ];
    for (object, why) in cases {
        lab.declare(&[&object]).run("check").exits(1).says(why).says("cloud.yaml:");
    }
    assert_eq!(lab.double.list("requests").len(), 0);
}

#[test]
fn an_object_that_was_exported_from_crossplane_is_read() {
    let lab = Lab::new();
    let exported = json!({
        "metadata": {
            "creationTimestamp": "2022-04-01T10:00:00Z",
            "finalizers": ["finalizer.managedresource.crossplane.io"],
            "generation": 3,
            "resourceVersion": "1234",
            "uid": "0d5c",
            "annotations": { "crossplane.io/external-name": "vpc" },
        },
        "spec": { "providerConfigRef": { "name": "default" }, "deletionPolicy": "Delete" },
        "status": { "atProvider": { "id": 7 }, "conditions": [] },
    });
    let mut object = with(&network(), exported);
    object["spec"]["forProvider"]["description"] = json!(null);
    lab.declare(&[&object]).apply().succeeds();
    assert_eq!(
        lab.new_writes()[0]["body"],
        json!({ "name": "vpc", "autoCreateSubnetworks": false })
    );
}
