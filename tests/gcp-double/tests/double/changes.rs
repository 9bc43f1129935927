//! Which call changes what, and what no call changes.

use serde_json::{Value, json};

use crate::fixtures::*;
use crate::harness::{Double, NONE, assert_has};

#[test]
fn a_network_changes_only_its_routing_and_from_auto_to_custom() {
    let double = Double::start();
    let switch = format!("{NETWORK}/switchToCustomMode");
    let automatic = json!({"name": "vpc", "autoCreateSubnetworks": true});
    double.write("POST", NETWORKS, automatic.clone());
    double.write("DELETE", NETWORK, NONE);
    assert_has(&double.watch("state"), json!({"resources": {}}));

    double.write("POST", NETWORKS, automatic.clone());
    double.write("POST", CLUSTERS, cluster(json!({"network": "vpc", "subnetwork": null})));
    assert_eq!(double.read(CLUSTER)["subnetwork"], "vpc");
    double.send("PATCH", NETWORK, network("vpc")).refused(400, "autoCreateSubnetworks");
    double.write("POST", &switch, NONE);
    double.send("POST", &switch, NONE).refused(400, "already");
    double.send("PATCH", NETWORK, automatic).refused(400, "autoCreateSubnetworks");
    double.send("PATCH", NETWORK, json!({"description": "New"})).refused(400, "description");

    let operation =
        double.send("PATCH", NETWORK, json!({"routingConfig": {"routingMode": "GLOBAL"}})).ok();
    assert_eq!(double.read(NETWORK)["routingConfig"]["routingMode"], "REGIONAL");
    double.wait(NETWORK, &operation);
    assert_eq!(double.read(NETWORK)["routingConfig"]["routingMode"], "GLOBAL");
}

#[test]
fn a_subnetwork_needs_its_fingerprint_and_the_right_call() {
    let double = with_subnet();
    let signed = |mut body: Value| {
        body["fingerprint"] = double.read(SUBNET)["fingerprint"].clone();
        body
    };
    let range =
        |name, range| json!({"secondaryIpRanges": [{"rangeName": name, "ipCidrRange": range}]});
    let first = signed(range("a", "10.1.0.0/24"));
    double.send("PATCH", SUBNET, range("a", "10.1.0.0/24")).refused(400, "fingerprint");
    double.write("PATCH", SUBNET, first.clone());
    double.send("PATCH", SUBNET, first).refused(412, "conditionNotMet");
    for (body, words) in [
        (range("b", "10.2.0.0/24"), "add and remove"),
        (range("a", "10.1.0.0/23"), "cannot be modified"),
        (json!({"description": "New"}), "description"),
        (json!({"network": "global/networks/other"}), "resource.network"),
        (json!({"region": "us-east1"}), "resource.region"),
        (json!({"ipCidrRange": "172.20.0.0/20"}), "ipCidrRange"),
        (json!({"privateIpGoogleAccess": true}), "privateIpGoogleAccess"),
    ] {
        double.send("PATCH", SUBNET, signed(body)).refused(400, words);
    }
    let expand = format!("{SUBNET}/expandIpCidrRange");
    for range in ["172.20.0.0/24", "172.20.0.0/22", "172.24.0.0/16"] {
        double.send("POST", &expand, json!({"ipCidrRange": range})).refused(400, "superset");
    }

    double.write("POST", &expand, json!({"ipCidrRange": "172.20.0.0/20"}));
    double.write(
        "POST",
        &format!("{SUBNET}/setPrivateIpGoogleAccess"),
        json!({"privateIpGoogleAccess": true}),
    );
    double.write("PATCH", SUBNET, signed(json!({"secondaryIpRanges": [], "enableFlowLogs": true})));
    assert_has(
        &double.read(SUBNET),
        json!({
            "ipCidrRange": "172.20.0.0/20",
            "privateIpGoogleAccess": true,
            "secondaryIpRanges": null,
            "logConfig": {"enable": true},
        }),
    );
}

#[test]
fn a_firewall_merges_a_patch_and_is_reset_by_a_put() {
    let double = with_subnet();
    double.write(
        "POST",
        FIREWALLS,
        firewall(json!({"priority": 0, "targetTags": ["a"], "sourceTags": ["b"]})),
    );
    for (body, words) in [
        (json!({"network": "global/networks/other"}), "resource.network"),
        (json!({"direction": "EGRESS", "sourceTags": []}), "resource.direction"),
        (json!({"allowed": [], "denied": [{"IPProtocol": "all"}]}), "cannot change between"),
    ] {
        double.send("PATCH", FIREWALL, body).refused(400, words);
    }
    double.write("PATCH", FIREWALL, json!({"targetTags": []}));
    assert_has(
        &double.read(FIREWALL),
        json!({"priority": 0, "targetTags": null, "sourceTags": ["b"]}),
    );
    double.write("PUT", FIREWALL, firewall(json!({})));
    assert_has(&double.read(FIREWALL), json!({"priority": 1000, "sourceTags": null}));
}

#[test]
fn each_desired_field_changes_its_part_of_a_cluster() {
    let double = with_cluster();
    let on = json!({"enabled": true});
    for (field, value) in [
        ("addonsConfig", json!({"httpLoadBalancing": {"disabled": true}})),
        ("binaryAuthorization", on.clone()),
        ("databaseEncryption", json!({"state": "ENCRYPTED", "keyName": "key"})),
        ("locations", json!(["europe-west4-b"])),
        ("masterAuthorizedNetworksConfig", on.clone()),
        ("notificationConfig", json!({"pubsub": on})),
        ("privateClusterConfig", json!({"masterGlobalAccessConfig": on})),
        ("releaseChannel", json!({"channel": "RAPID"})),
        ("resourceUsageExportConfig", json!({"enableNetworkEgressMetering": true})),
        ("verticalPodAutoscaling", on.clone()),
        ("workloadIdentityConfig", json!({"workloadPool": "lab.svc.id.goog"})),
    ] {
        let desired = format!("desired{}{}", field[..1].to_uppercase(), &field[1..]);
        double.write("PUT", CLUSTER, json!({"update": {desired: value}}));
        assert_has(&double.read(CLUSTER)[field], value);
    }
    for update in [
        json!({"desiredClusterAutoscaling": {"resourceLimits": [{"resourceType": "cpu", "maximum": 8}]}}),
        json!({"desiredDatapathProvider": "ADVANCED_DATAPATH"}),
        json!({"desiredIntraNodeVisibilityConfig": on}),
        json!({"desiredLoggingService": "none", "desiredMonitoringService": "none"}),
    ] {
        double.write("PUT", CLUSTER, json!({"update": update}));
    }
    assert_has(
        &double.read(CLUSTER),
        json!({
            "addonsConfig": {"kubernetesDashboard": {"disabled": true}},
            "autoscaling": {"resourceLimits": [{"resourceType": "cpu", "maximum": "8"}]},
            "networkConfig": {"datapathProvider": "ADVANCED_DATAPATH", "enableIntraNodeVisibility": true},
            "loggingService": "none",
            "monitoringService": "none",
        }),
    );
    assert_eq!(double.read(POOL)["locations"], json!(["europe-west4-b"]));
    let fixed = json!({"update": {"desiredDefaultMaxPodsConstraint": {"maxPodsPerNode": 32}}});
    double.send("PUT", CLUSTER, fixed).refused(400, "Unknown name");
}

#[test]
fn a_cluster_refuses_what_was_computed_from_an_old_read() {
    let double = with_cluster();
    let verb = |verb| format!("{CLUSTER}:{verb}");
    let old = double.read(CLUSTER);
    let labels =
        json!({"resourceLabels": {"team": "a"}, "labelFingerprint": old["labelFingerprint"]});
    double.send("POST", &verb("setResourceLabels"), json!({})).refused(400, "labelFingerprint");
    double.write("POST", &verb("setResourceLabels"), labels.clone());
    double.send("POST", &verb("setResourceLabels"), labels).refused(412, "labelFingerprint");

    let add_on = |etag: &Value| json!({"update": {"etag": etag, "desiredAddonsConfig": {"networkPolicyConfig": {}}}});
    let policy = json!({"networkPolicy": {"enabled": true, "provider": "CALICO"}});
    double.send("POST", &verb("setNetworkPolicy"), policy.clone()).refused(400, "add-on");
    double.send("PUT", CLUSTER, add_on(&old["etag"])).refused(409, "ABORTED");
    double.write("PUT", CLUSTER, add_on(&double.read(CLUSTER)["etag"]));
    double.write("POST", &verb("setNetworkPolicy"), policy);
    double.write("POST", &verb("setLegacyAbac"), json!({"enabled": true}));

    let window = json!({"dailyMaintenanceWindow": {"startTime": "03:00"}});
    let version = &old["maintenancePolicy"]["resourceVersion"];
    let maintenance = json!({"maintenancePolicy": {"window": window, "resourceVersion": version}});
    double.write("POST", &verb("setMaintenancePolicy"), maintenance.clone());
    double.send("POST", &verb("setMaintenancePolicy"), maintenance).refused(409, "ABORTED");
    double.send("POST", &verb("setMaintenancePolicy"), json!({})).refused(400, "resourceVersion");
    assert_has(
        &double.read(CLUSTER),
        json!({
            "resourceLabels": {"team": "a"},
            "networkPolicy": {"enabled": true},
            "legacyAbac": {"enabled": true},
            "maintenancePolicy": {"window": window},
        }),
    );
}

#[test]
fn each_call_changes_its_part_of_a_pool() {
    let double = with_cluster();
    let stale = json!({"etag": double.read(POOL)["etag"], "imageType": "COS_CONTAINERD"});
    let taints = json!([{"key": "k", "value": "v", "effect": "NO_EXECUTE"}]);
    for body in [
        json!({"nodeVersion": "1.33.1-gke.5"}),
        json!({"imageType": "ubuntu_containerd"}),
        json!({"locations": ["europe-west4-a"]}),
        json!({"upgradeSettings": {"maxSurge": 3}}),
        json!({"workloadMetadataConfig": {"mode": "GKE_METADATA"}}),
        json!({"kubeletConfig": {"cpuManagerPolicy": "static"}}),
        json!({"labels": {"labels": {"shift": "late"}}}),
        json!({"tags": {"tags": ["a"]}}),
        json!({"tags": {}}),
        json!({"taints": {"taints": taints}}),
        json!({"machineType": "n2-standard-4", "diskType": "pd-ssd", "diskSizeGb": "20"}),
    ] {
        double.write("PUT", POOL, body);
    }
    let verb = |verb| format!("{POOL}:{verb}");
    double.write(
        "POST",
        &verb("setAutoscaling"),
        json!({"autoscaling": {"enabled": true, "maxNodeCount": 2}}),
    );
    double.write("POST", &verb("setManagement"), json!({"management": {"autoRepair": true}}));
    double.write("POST", &verb("setSize"), json!({"nodeCount": 2}));
    assert_has(
        &double.read(POOL),
        json!({
            "version": "1.33.1-gke.5",
            "locations": ["europe-west4-a"],
            "upgradeSettings": {"maxSurge": 3},
            "autoscaling": {"maxNodeCount": 2},
            "management": {"autoRepair": true, "autoUpgrade": null},
            "initialNodeCount": 2,
            "config": {
                "imageType": "UBUNTU_CONTAINERD",
                "workloadMetadataConfig": {"mode": "GKE_METADATA"},
                "kubeletConfig": {"cpuManagerPolicy": "static"},
                "labels": {"shift": "late"},
                "tags": null,
                "taints": taints,
                "machineType": "n2-standard-4",
                "diskType": "pd-ssd",
                "diskSizeGb": 20,
            },
        }),
    );
    double.send("PUT", POOL, stale).refused(409, "ABORTED");
    double.send("PUT", POOL, json!({"nodeVersion": "1.99"})).refused(400, "newer than the master");
    double.send("PUT", POOL, json!({"serviceAccount": "other"})).refused(400, "Unknown name");
}

#[test]
fn a_bucket_keeps_its_location_and_checks_its_metageneration() {
    let double = Double::start();
    double.send("POST", BUCKETS, json!({"name": "cargo", "labels": {"a": "1", "b": "2"}})).ok();
    let first = format!("{BUCKET}?ifMetagenerationMatch=1");
    double.send("PATCH", &first, json!({"location": "EU"})).refused(400, "location");
    let patch =
        json!({"labels": {"a": null}, "iamConfiguration": {"bucketPolicyOnly": {"enabled": true}}});
    assert_has(
        &double.send("PATCH", &first, patch).ok(),
        json!({
            "labels": {"a": null, "b": "2"},
            "metageneration": "2",
            "iamConfiguration": {"uniformBucketLevelAccess": {"enabled": true}},
        }),
    );
    double.send("PATCH", &first, json!({})).refused(412, "conditionNotMet");
    double.send("PATCH", "b/cargo?predefinedAcl=private", json!({})).refused(400, "uniform");
}
