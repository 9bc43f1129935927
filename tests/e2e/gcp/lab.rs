//! A site with credentials for a double of its own, and the manifests that the tests share.

use std::cell::Cell;
use std::fs;
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::support::double::{Double, PROJECT};
use crate::support::{Ran, Running, Site, repository, wait_until};

pub const REGION: &str = "europe-west4";

pub struct Lab {
    pub double: Double,
    pub site: Site,
    seen_writes: Cell<usize>,
}

impl Lab {
    /// With the example's Secret, Provider and ProviderConfig.
    pub fn new() -> Self {
        let lab = Self { double: Double::start(), site: Site::new(""), seen_writes: Cell::new(0) };
        let key = BASE64_STANDARD.encode(&lab.double.key);
        lab.site.write(
            "secret.yaml",
            example("manifests/secret.yaml").replace("$SERVICE_ACCOUNT_KEY", &key),
        );
        lab.site.write("gcp-provider.yaml", example("manifests/gcp-provider.yaml"));
        fs::create_dir(lab.site.path("../user")).unwrap();
        lab
    }

    /// With all of the example's manifests.
    pub fn with_example() -> Self {
        let lab = Self::new();
        for file in ["network.yaml", "gke.yaml"] {
            lab.site.write(file, example(&format!("manifests/{file}")));
        }
        lab
    }

    /// Writes objects to a file, as one document each.
    pub fn write(&self, file: &str, objects: &[&Value]) {
        let documents =
            objects.iter().map(|it| format!("---\n{}", serde_yaml::to_string(it).unwrap()));
        self.site.write(file, String::from_iter(documents));
    }

    /// Makes these the folder's managed resources.
    pub fn declare(&self, objects: &[&Value]) -> &Self {
        self.write("cloud.yaml", objects);
        self
    }

    pub fn edit(&self, file: &str, from: &str, to: &str) {
        let text = self.site.read(file);
        assert!(text.contains(from), "no `{from}` in {file}");
        self.site.write(file, text.replace(from, to));
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.site.command(arguments);
        command
            .env("SALTERN_GCP_ENDPOINT", &self.double.url)
            .env("HOME", self.site.path("../user"));
        command
    }

    pub fn spawn(&self, arguments: &str) -> Running {
        self.site.start(&mut self.command(arguments))
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.spawn(arguments).wait()
    }

    pub fn apply(&self) -> Ran {
        self.run("apply --yes")
    }

    /// The log's entries of the writes since this was last called, refused ones too.
    pub fn new_writes(&self) -> Vec<Value> {
        let mut all = self.double.list("writes");
        let seen = self.seen_writes.replace(all.len());
        all.split_off(seen)
    }

    /// The calls of [`new_writes`](Self::new_writes), with `!` before each that was not taken on.
    pub fn wrote(&self) -> String {
        calls(&self.new_writes())
    }

    /// Asserts that another apply has nothing to do.
    #[track_caller]
    pub fn is_settled(&self) {
        self.new_writes();
        let report = self.run("apply --yes -o json").succeeds();
        assert!(report.actions().split(' ').all(|it| it.ends_with(":unchanged")), "{report}");
        assert_eq!(self.wrote(), "");
    }

    /// Waits until the double has had this many requests more that `is_it` accepts.
    pub fn await_requests(&self, count: usize, run: &mut Running, is_it: impl Fn(&Value) -> bool) {
        let seen = || self.double.list("requests").iter().filter(|it| is_it(it)).count();
        let goal = seen() + count;
        wait_until("the requests arrive", || {
            std::thread::sleep(std::time::Duration::from_millis(30));
            assert!(!run.has_ended(), "the run ended early");
            seen() >= goal
        });
    }
}

pub fn example(file: &str) -> String {
    fs::read_to_string(repository("examples/gke").join(file)).unwrap()
}

pub fn calls(writes: &[Value]) -> String {
    let call = |it: &Value| {
        format!("{}{}", if it["accepted"] == true { "" } else { "!" }, it["call"].as_str().unwrap())
    };
    Vec::from_iter(writes.iter().map(call)).join(" ")
}

/// Of a report in JSON: the action on each managed resource, as `name:action`, sorted.
#[track_caller]
pub fn cloud_actions(report: &Ran) -> String {
    let all = report.actions();
    let managed = all.split(' ').filter(|it| it.contains(".gcp.") && !it.starts_with("provider"));
    let mut actions = Vec::from_iter(managed.map(|it| it.rsplit('/').next().unwrap()));
    actions.sort_unstable();
    actions.join(" ")
}

/// Lays `patch` over `value`. A null removes.
pub fn merge(value: &mut Value, patch: &Value) {
    let Some(members) = patch.as_object().filter(|_| value.is_object()) else {
        *value = patch.clone();
        return;
    };
    for (key, member) in members {
        if member.is_null() {
            value.as_object_mut().unwrap().shift_remove(key);
        } else {
            merge(&mut value[key], member);
        }
    }
}

/// A copy of an object, with a patch.
pub fn with(object: &Value, patch: Value) -> Value {
    let mut copy = object.clone();
    merge(&mut copy, &patch);
    copy
}

/// A copy of an object, with a patch to its `forProvider`.
pub fn with_fields(object: &Value, patch: Value) -> Value {
    with(object, json!({ "spec": { "forProvider": patch } }))
}

pub fn managed(kind: &str, name: &str, fields: Value) -> Value {
    let (version, spec) = match kind {
        "Bucket" => ("storage.gcp.crossplane.io/v1alpha3", fields),
        "Cluster" => ("container.gcp.crossplane.io/v1beta2", json!({ "forProvider": fields })),
        "NodePool" => ("container.gcp.crossplane.io/v1beta1", json!({ "forProvider": fields })),
        "Firewall" => ("compute.gcp.crossplane.io/v1alpha1", json!({ "forProvider": fields })),
        _ => ("compute.gcp.crossplane.io/v1beta1", json!({ "forProvider": fields })),
    };
    json!({ "apiVersion": version, "kind": kind, "metadata": { "name": name }, "spec": spec })
}

pub fn network() -> Value {
    managed("Network", "vpc", json!({ "autoCreateSubnetworks": false }))
}

pub fn subnet() -> Value {
    let fields = json!({ "region": REGION, "ipCidrRange": "172.20.0.0/24", "networkRef": { "name": "vpc" } });
    managed("Subnetwork", "nodes", fields)
}

pub fn cluster() -> Value {
    let fields = json!({
        "location": REGION,
        "networkRef": { "name": "vpc" },
        "subnetworkRef": { "name": "nodes" },
        "ipAllocationPolicy": { "useIpAliases": true },
    });
    managed("Cluster", "gke", fields)
}

pub fn pool() -> Value {
    managed(
        "NodePool",
        "workers",
        json!({ "clusterRef": { "name": "gke" }, "initialNodeCount": 1 }),
    )
}

/// A whole path, from what follows the project in it.
pub fn path(tail: &str) -> String {
    format!("projects/{PROJECT}/{tail}")
}

pub const NETWORK: &str = "global/networks/vpc";
pub const SUBNET: &str = "regions/europe-west4/subnetworks/nodes";
pub const CLUSTER: &str = "locations/europe-west4/clusters/gke";
pub const POOL: &str = "locations/europe-west4/clusters/gke/nodePools/workers";

/// The writes that create a network, a subnet, a cluster and a pool.
pub const CREATION: &str =
    "networks.insert subnetworks.insert clusters.create nodePools.delete nodePools.create";
