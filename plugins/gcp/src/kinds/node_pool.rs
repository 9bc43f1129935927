//! GKE node pools.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::Change;

use super::cluster::{BOOTSTRAP_POOL, is_googles_label};
use super::cluster_fields::{MANAGEMENT, MAX_PODS, SHIELDING, SURGE};
use super::{Cloud, Facts, Thing, Write, settings, touches};
use crate::json::{at, items, put, retain_items, retain_members, text};
use crate::links::{CLUSTER, REF, SELECTOR};
use crate::manifest::Manifest;
use crate::path::{CloudPath, Collection};
use crate::shape::Shape::{Constant, Fields, Flag, Long, Number, Set, Text, Upper};
use crate::shape::{LABELS, Member, TEXTS, field};

const AUTOSCALING: &[Member] = &[
    field("autoprovisioned", Flag),
    field("enabled", Flag),
    field("maxNodeCount", Number),
    field("minNodeCount", Number),
];

const ACCELERATOR: &[Member] = &[field("acceleratorCount", Long), field("acceleratorType", Text)];

const KUBELET: &[Member] = &[
    field("cpuCfsQuota", Flag),
    field("cpuCfsQuotaPeriod", Text),
    field("cpuManagerPolicy", Text),
];

const RESERVATIONS: &[&str] = &[
    "UNSPECIFIED",
    "NO_RESERVATION",
    "ANY_RESERVATION",
    "SPECIFIC_RESERVATION",
    "ANY_RESERVATION_THEN_FAIL",
];

const RESERVATION: &[Member] = &[
    field("consumeReservationType", Constant(RESERVATIONS)),
    field("key", Text),
    field("values", TEXTS),
];

const SANDBOX: &[Member] =
    &[field("type", Constant(&["UNSPECIFIED", "GVISOR", "MICROVM"])).required()];

const TAINT: &[Member] = &[
    field("key", Text).required(),
    field("value", Text),
    field("effect", Constant(&["NO_SCHEDULE", "PREFER_NO_SCHEDULE", "NO_EXECUTE"])).required(),
];

const WORKLOAD_METADATA: &[Member] =
    &[field("mode", Constant(&["MODE_UNSPECIFIED", "GCE_METADATA", "GKE_METADATA"])).required()];

const CONFIG: &[Member] = &[
    field("accelerators", Set(&Fields(ACCELERATOR))),
    field("bootDiskKmsKey", Text).fixed(),
    field("diskSizeGb", Number),
    field("diskType", Text),
    field("imageType", Upper),
    field("kubeletConfig", Fields(KUBELET)),
    field("labels", LABELS),
    field("linuxNodeConfig", Fields(&[field("sysctls", LABELS).required()])),
    field("localSsdCount", Number).fixed(),
    field("machineType", Text),
    field("metadata", LABELS).fixed(),
    field("minCpuPlatform", Text).fixed(),
    field("nodeGroup", Text).fixed(),
    field("oauthScopes", TEXTS).fixed(),
    field("preemptible", Flag).fixed(),
    field("reservationAffinity", Fields(RESERVATION)).fixed(),
    field("sandboxConfig", Fields(SANDBOX)).fixed(),
    field("serviceAccount", Text).fixed(),
    field("shieldedInstanceConfig", SHIELDING).fixed(),
    field("tags", TEXTS),
    field("taints", Set(&Fields(TAINT))),
    field("workloadMetadataConfig", Fields(WORKLOAD_METADATA)),
];

const FACTS: Facts = Facts {
    collection: Collection::NodePools,
    version: "v1beta1",
    has_for_provider: true,
    fields: &[
        field("autoscaling", Fields(AUTOSCALING)),
        field("cluster", Text),
        field("clusterRef", REF),
        field("clusterSelector", SELECTOR),
        field("config", Fields(CONFIG)),
        field("initialNodeCount", Number).initial(),
        field("locations", TEXTS),
        field("management", MANAGEMENT),
        field("maxPodsConstraint", MAX_PODS).fixed(),
        field("upgradeSettings", SURGE),
        field("version", Text),
    ],
    links: &[CLUSTER],
    removal_note: Some("its nodes go with it"),
};

/// How a field is changed.
enum Call {
    /// A PUT with the declared value at this pointer.
    Put(&'static str),
    /// The same, joined with the settings that are there.
    Join(&'static str),
    Sysctls,
    Machines,
    Autoscaling,
    Management,
}

/// In the order that they are made: how nodes are upgraded goes before what rebuilds them.
const CALLS: &[(&str, Call)] = &[
    ("/management", Call::Management),
    ("/upgradeSettings", Call::Join("/upgradeSettings")),
    ("/autoscaling", Call::Autoscaling),
    ("/locations", Call::Put("/locations")),
    ("/config/labels", Call::Put("/labels/labels")),
    ("/config/tags", Call::Put("/tags/tags")),
    ("/config/taints", Call::Put("/taints/taints")),
    ("/version", Call::Put("/nodeVersion")),
    ("/config/imageType", Call::Put("/imageType")),
    ("/config/workloadMetadataConfig", Call::Put("/workloadMetadataConfig")),
    ("/config/kubeletConfig", Call::Join("/kubeletConfig")),
    ("/config/linuxNodeConfig", Call::Sysctls),
    ("/config/machineType", Call::Machines),
    ("/config/diskType", Call::Machines),
    ("/config/diskSizeGb", Call::Machines),
    ("/config/accelerators", Call::Put("/accelerators")),
];

/// The first of the calls that replace every node.
const FIRST_REBUILD: &str = "/version";

/// The keys of the labels and taints that GKE gives to sandboxed, GPU and Arm nodes.
const GKE_KEYS: &[&str] = &["sandbox.gke.io/runtime", "nvidia.com/gpu", "kubernetes.io/arch"];

/// Whether a version is the declared one, which may be a prefix or an alias.
pub fn version_matches(declared: &str, live: &str) -> bool {
    let rest = live.strip_prefix(declared);
    ["", "-", "latest"].contains(&declared)
        || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-']))
}

impl Call {
    fn request(&self, field: &str, thing: &Thing, live: &Value, changes: &[Change]) -> Request {
        let body = FACTS.body(thing);
        let (declared, there) = (at(&body, field), at(live, field));
        let mut update = json!({});
        match self {
            Self::Put(name) => put(&mut update, name, declared.clone()),
            Self::Join(name) => put(&mut update, name, settings(there, declared)),
            Self::Sysctls => {
                put(&mut update, "/linuxNodeConfig", there.clone());
                put(&mut update, "/linuxNodeConfig/sysctls", declared["sysctls"].clone());
            }
            // Together, since a machine type may need another disk, and each call rebuilds the nodes.
            Self::Machines => {
                for name in ["/machineType", "/diskType", "/diskSizeGb"] {
                    if touches(changes, &format!("/config{name}")) {
                        let value = at(&body["config"], name);
                        put(
                            &mut update,
                            name,
                            value.as_str().map_or_else(|| value.to_string(), Into::into),
                        );
                    }
                }
            }
            Self::Autoscaling => {
                let mut limits = settings(there, declared);
                // Limits for the whole pool and for each zone exclude each other.
                if declared.get("minNodeCount").or(declared.get("maxNodeCount")).is_some() {
                    retain_members(&mut limits, "", |key| !key.starts_with("total"));
                }
                return thing
                    .path
                    .action(":setAutoscaling")
                    .json(&json!({ "autoscaling": limits }));
            }
            Self::Management => {
                let body = json!({ "management": settings(there, declared) });
                return thing.path.action(":setManagement").json(&body);
            }
        }
        if let Some(etag) = live["etag"].as_str() {
            put(&mut update, "/etag", etag);
        }
        thing.path.request("PUT").json(&update)
    }
}

pub struct NodePool;

impl Cloud for NodePool {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn check(&self, manifest: &Manifest) -> Result<()> {
        if manifest.cloud_name == BOOTSTRAP_POOL {
            let message = format!("a pool named `{BOOTSTRAP_POOL}` is deleted whenever it is seen");
            return Err(Problem::new(message)
                .field(&manifest.cloud_name_at)
                .hint("choose another name"));
        }
        CLUSTER.require(manifest)
    }

    fn path(&self, project: &str, name: &str, wanted: &Value) -> CloudPath {
        let cluster = CloudPath::parse(CLUSTER.to, text(&wanted["cluster"]), project, "");
        cluster.unwrap_or_else(|| CloudPath::new(CLUSTER.to, project, "", "")).pool(name)
    }

    fn differences(&self, thing: &Thing, live: &Value) -> Vec<Change> {
        let (mut seen, wanted, config) = (live.clone(), &thing.wanted, &thing.wanted["config"]);
        put(&mut seen, "/cluster", wanted["cluster"].clone());
        let upgrades_itself =
            settings(&live["management"], &wanted["management"])["autoUpgrade"] == true;
        if upgrades_itself || version_matches(text(&wanted["version"]), text(&live["version"])) {
            put(&mut seen, "/version", wanted["version"].clone());
        }
        retain_members(&mut seen, "/config/labels", |key| {
            !(GKE_KEYS.contains(&key) || is_googles_label(key)) || !config["labels"][key].is_null()
        });
        retain_items(&mut seen, "/config/taints", |taint| {
            !GKE_KEYS.contains(&text(&taint["key"]))
                || items(&config["taints"]).iter().any(|it| it["key"] == taint["key"])
        });
        // GKE adds metadata of its own, so only keys that a manifest has had are compared.
        retain_members(&mut seen, "/config/metadata", |key| {
            let had = &thing.applied["config"]["metadata"][key];
            !config["metadata"][key].is_null()
                || (!had.is_null() && key != "disable-legacy-endpoints")
        });
        FACTS.compare(thing, seen)
    }

    fn remarks(&self, thing: &Thing, changes: &[Change]) -> Vec<String> {
        let mut remarks = Vec::new();
        let mut rebuilding = CALLS.iter().skip_while(|(field, _)| *field != FIRST_REBUILD);
        if rebuilding.any(|(field, _)| touches(changes, field)) {
            remarks.push("GKE rebuilds the pool's nodes".into());
        }
        let version = &thing.wanted["version"];
        if !version.is_null()
            && *version != thing.applied["version"]
            && !touches(changes, "/version")
        {
            remarks.push("the pool has this `version` already, or `autoUpgrade` decides it".into());
        }
        remarks
    }

    fn create(&self, thing: &Thing) -> Request {
        thing.path.insertion().json(&json!({ "nodePool": FACTS.body(thing) }))
    }

    fn update(&self, thing: &Thing, live: &Value, changes: &[Change]) -> Option<Write> {
        let (field, call) = CALLS.iter().find(|(field, _)| touches(changes, field))?;
        Some(Write::update(field, call.request(field, thing, live, changes)))
    }

    fn columns(&self, thing: &Thing, live: &Value) -> Vec<(&'static str, String)> {
        let cluster = text(&thing.manifest.fields["clusterRef"]["name"]);
        vec![("STATE", text(&live["status"]).into()), ("CLUSTER-REF", cluster.into())]
    }
}
