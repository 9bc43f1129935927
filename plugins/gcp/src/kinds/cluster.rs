//! GKE clusters.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Provider;
use saltern_sdk::protocol::state::Change;

use super::{
    Cloud, Facts, LastStep, Purpose, Thing, Write, access, cluster_fields, settings, touches,
};
use crate::json::{at, items, overlay, put, retain_members, take, text};
use crate::links::{NETWORK, SUBNETWORK};
use crate::manifest::Manifest;
use crate::path::{CloudPath, Collection, is_segment};

/// GKE refuses a cluster with no pool, so each starts with this empty one. The name is
/// Crossplane's, so that either tool can finish what the other began.
pub const BOOTSTRAP_POOL: &str = "crossplane-bootstrap";

const FACTS: Facts = Facts {
    collection: Collection::Clusters,
    version: "v1beta2",
    has_for_provider: true,
    fields: cluster_fields::FIELDS,
    links: &[NETWORK, SUBNETWORK],
    removal_note: Some("its node pools, and all that runs in it, go with it"),
};

/// How a field is changed.
enum Call {
    /// A PUT with the declared value at this pointer of the update.
    Put(&'static str),
    /// The same, joined with the settings that are there.
    Join(&'static str),
    Telemetry,
    Labels,
    LegacyAbac,
    NetworkPolicy,
    Maintenance,
}

/// In the order that they are made: some add-ons need workload identity, a network policy needs its
/// add-on, and a private endpoint needs authorized networks.
const CALLS: &[(&str, Call)] = &[
    ("/workloadIdentityConfig", Call::Put("/desiredWorkloadIdentityConfig")),
    ("/addonsConfig", Call::Put("/desiredAddonsConfig")),
    ("/networkPolicy", Call::NetworkPolicy),
    ("/autoscaling", Call::Join("/desiredClusterAutoscaling")),
    ("/binaryAuthorization", Call::Put("/desiredBinaryAuthorization")),
    ("/databaseEncryption", Call::Join("/desiredDatabaseEncryption")),
    ("/legacyAbac", Call::LegacyAbac),
    ("/locations", Call::Put("/desiredLocations")),
    ("/loggingService", Call::Telemetry),
    ("/monitoringService", Call::Telemetry),
    ("/maintenancePolicy", Call::Maintenance),
    ("/masterAuthorizedNetworksConfig", Call::Join("/desiredMasterAuthorizedNetworksConfig")),
    ("/networkConfig/datapathProvider", Call::Put("/desiredDatapathProvider")),
    ("/networkConfig/defaultSnatStatus", Call::Put("/desiredDefaultSnatStatus")),
    (
        "/networkConfig/enableIntraNodeVisibility",
        Call::Put("/desiredIntraNodeVisibilityConfig/enabled"),
    ),
    ("/networkConfig/privateIpv6GoogleAccess", Call::Put("/desiredPrivateIpv6GoogleAccess")),
    ("/notificationConfig/pubsub", Call::Join("/desiredNotificationConfig/pubsub")),
    ("/privateClusterConfig/enablePrivateEndpoint", Call::Put("/desiredEnablePrivateEndpoint")),
    ("/privateClusterConfig", Call::Join("/desiredPrivateClusterConfig")),
    ("/releaseChannel", Call::Put("/desiredReleaseChannel")),
    ("/resourceLabels", Call::Labels),
    ("/resourceUsageExportConfig", Call::Join("/desiredResourceUsageExportConfig")),
    ("/verticalPodAutoscaling", Call::Put("/desiredVerticalPodAutoscaling")),
];

pub fn is_googles_label(key: &str) -> bool {
    key.starts_with("goog-")
}

/// The whole policy. A window is daily or recurring, and exclusions are managed as one map.
fn maintenance_policy(live: &Value, declared: &Value) -> Value {
    const FORMS: [&str; 2] = ["dailyMaintenanceWindow", "recurringWindow"];
    let (mut kept, window) = (live.clone(), &declared["window"]);
    let has_form = FORMS.iter().any(|form| !window[form].is_null());
    retain_members(&mut kept, "/window", |key| match key {
        "maintenanceExclusions" => window[key].is_null(),
        _ => !has_form || !window[key].is_null(),
    });
    take(&mut kept, "/window/dailyMaintenanceWindow/duration");
    overlay(&kept, declared)
}

impl Call {
    fn request(&self, field: &str, thing: &Thing, live: &Value) -> Request {
        let body = FACTS.body(thing);
        let (declared, there) = (at(&body, field), at(live, field));
        let post = |method, body| thing.path.action(method).json(&body);
        let mut update = json!({});
        match self {
            Self::Put(name) => put(&mut update, name, declared.clone()),
            Self::Join(name) => put(&mut update, name, settings(there, declared)),
            Self::Telemetry => {
                for (name, desired) in [
                    ("loggingService", "/desiredLoggingService"),
                    ("monitoringService", "/desiredMonitoringService"),
                ] {
                    put(
                        &mut update,
                        desired,
                        body[name].as_str().or(live[name].as_str()).unwrap_or("none"),
                    );
                }
            }
            Self::Labels => {
                let mut googles = there.clone();
                retain_members(&mut googles, "", is_googles_label);
                let (labels, fingerprint) =
                    (overlay(&googles, declared), &live["labelFingerprint"]);
                let body = json!({ "resourceLabels": labels, "labelFingerprint": fingerprint });
                return post(":setResourceLabels", body);
            }
            Self::LegacyAbac => return post(":setLegacyAbac", declared.clone()),
            Self::NetworkPolicy => {
                return post(
                    ":setNetworkPolicy",
                    json!({ "networkPolicy": settings(there, declared) }),
                );
            }
            Self::Maintenance => {
                let policy = maintenance_policy(there, declared);
                return post(":setMaintenancePolicy", json!({ "maintenancePolicy": policy }));
            }
        }
        if let Some(etag) = live["etag"].as_str() {
            put(&mut update, "/etag", etag);
        }
        thing.path.request("PUT").json(&json!({ "update": update }))
    }
}

pub struct Cluster;

impl Cloud for Cluster {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn check(&self, manifest: &Manifest) -> Result<()> {
        if !is_segment(text(&manifest.fields["location"])) {
            return Err(manifest.fault("/location", "is not the name of a region or a zone"));
        }
        if !text(&manifest.fields["masterAuth"]["username"]).is_empty() {
            let problem = manifest.fault("/masterAuth/username", "is not supported");
            return Err(problem.hint("GKE has had no basic authentication since version 1.19"));
        }
        Ok(())
    }

    fn provides(&self, manifest: &Manifest) -> Vec<String> {
        vec![Provider::Kubernetes.key(&manifest.name)]
    }

    fn path(&self, project: &str, name: &str, wanted: &Value) -> CloudPath {
        CloudPath::new(FACTS.collection, project, text(&wanted["location"]), name)
    }

    fn differences(&self, thing: &Thing, live: &Value) -> Vec<Change> {
        let (mut seen, wanted) = (live.clone(), &thing.wanted);
        // One is in the path. The other is what Crossplane last saw, in an exported object.
        for field in ["/location", "/labelFingerprint"] {
            put(&mut seen, field, at(wanted, field).clone());
        }
        // The fields of these names hold bare names, which lose a shared network's project.
        for field in ["/network", "/subnetwork"] {
            if let Some(path) = live["networkConfig"].pointer(field) {
                put(&mut seen, field, path.clone());
            }
        }
        if live["binaryAuthorization"]["evaluationMode"] == "PROJECT_SINGLETON_POLICY_ENFORCE" {
            put(&mut seen, "/binaryAuthorization/enabled", true);
        }
        retain_members(&mut seen, "/resourceLabels", |key| {
            !is_googles_label(key) || !wanted["resourceLabels"][key].is_null()
        });
        FACTS.compare(thing, seen)
    }

    fn create(&self, thing: &Thing) -> Request {
        let mut body = FACTS.body(thing);
        for field in ["/location", "/labelFingerprint", "/masterAuth/username"] {
            take(&mut body, field);
        }
        if thing.wanted["autopilot"]["enabled"] != true {
            put(&mut body, "/nodePools", json!([{ "name": BOOTSTRAP_POOL }]));
        }
        thing.path.insertion().json(&json!({ "cluster": body }))
    }

    fn last_step(&self, thing: &Thing, live: &Value) -> Option<LastStep> {
        items(&live["nodePools"]).iter().find(|pool| pool["name"] == BOOTSTRAP_POOL)?;
        let request = thing.path.pool(BOOTSTRAP_POOL).request("DELETE");
        let note = "deletes the pool `crossplane-bootstrap`, with which it was created";
        Some(LastStep { write: Write { request, purpose: Purpose::Finish }, note })
    }

    fn update(&self, thing: &Thing, live: &Value, changes: &[Change]) -> Option<Write> {
        let due = || CALLS.iter().filter(|(field, _)| touches(changes, field));
        // A network policy must be off before its add-on is.
        let ends_policy = thing.wanted["networkPolicy"]["enabled"] == false;
        let urgent = due().find(|(_, call)| ends_policy && matches!(call, Call::NetworkPolicy));
        let (field, call) = urgent.or_else(|| due().next())?;
        Some(Write::update(field, call.request(field, thing, live)))
    }

    fn publish(&self, thing: &Thing, live: &Value, host: &Reader) -> Result<()> {
        access::publish(thing, live, host)
    }

    fn columns(&self, thing: &Thing, live: &Value) -> Vec<(&'static str, String)> {
        vec![
            ("STATE", text(&live["status"]).into()),
            ("ENDPOINT", text(&live["endpoint"]).into()),
            ("LOCATION", thing.path.location.clone()),
        ]
    }
}
