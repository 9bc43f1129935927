//! Google Cloud from the manifests of Crossplane's `provider-gcp`, over Google's REST APIs.
//!
//! [`manifest`] reads an object, and [`links`] resolves what it refers to. [`managed`] plans, and
//! [`chain`] makes the change, both with what [`kinds`] knows of each kind.

mod api;
mod chain;
mod compare;
mod json;
mod kinds;
mod links;
mod managed;
mod manifest;
mod operation;
mod path;
mod provider;
mod shape;
#[cfg(test)]
mod tests;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::{Observation, Plan};
use saltern_sdk::{Field, Module};

/// Declares a kind whose spec is a whole Kubernetes object.
macro_rules! object_kind {
    ($about:literal, $name:ident $({ $($more:tt)* })?, $($options:tt)*) => {
        #[doc = $about]
        #[derive(saltern_sdk::Spec)]
        #[spec($($options)*)]
        pub(crate) struct $name {
            /// The group and version.
            #[spec(rename = "apiVersion")]
            api_version: String,
            /// The kind, without its group.
            kind: String,
            /// Its name, labels and annotations.
            metadata: Value,
            /// What should exist.
            spec: Option<Value>,
            /// Not read: an exported object has it.
            status: Option<Value>,
            $($($more)*)?
        }
    };
}
use object_kind;

macro_rules! managed_kinds {
    ($($name:ident, $kind:literal, $about:literal;)*) => {$(
        object_kind!($about, $name, kind = $kind, observe, category = "managed");

        impl Module for $name {
            fn describe(&self, host: &Reader) -> Result<Description> {
                managed::describe(&kinds::$name, &self.to_json(), host)
            }

            fn plan(&self, host: &Reader) -> Result<Plan> {
                managed::plan(&kinds::$name, &self.to_json(), host)
            }

            fn observe(&self, host: &Reader) -> Result<Observation> {
                managed::observe(&kinds::$name, &self.to_json(), host)
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                chain::apply(&kinds::$name, &self.to_json(), host)
            }

            fn delete(&self, host: &Writer) -> Result<()> {
                chain::delete(&kinds::$name, &self.to_json(), host)
            }
        }
    )*};
}

managed_kinds! {
    Network, "compute.gcp.crossplane.io/Network", "A VPC network.";
    Subnetwork, "compute.gcp.crossplane.io/Subnetwork", "A range of addresses in one region.";
    Firewall, "compute.gcp.crossplane.io/Firewall", "A firewall rule of a VPC network.";
    Cluster, "container.gcp.crossplane.io/Cluster", "A GKE cluster, without its node pools.";
    NodePool, "container.gcp.crossplane.io/NodePool", "A pool of nodes in a GKE cluster.";
    Bucket, "storage.gcp.crossplane.io/Bucket", "A Cloud Storage bucket.";
}

export_plugin!(
    Network,
    Subnetwork,
    Firewall,
    Cluster,
    NodePool,
    Bucket,
    provider::Provider,
    provider::ProviderConfig,
    provider::Unsupported,
);
