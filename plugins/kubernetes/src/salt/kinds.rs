//! The arguments of `kubernetes.KIND_present` and `kubernetes.KIND_absent`.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::state::Plan;
use saltern_sdk::{Field, Module};

use super::in_cluster;
use super::states::State;

macro_rules! states {
    ($about:literal, $($type:ident = $kind:literal),+ $(,)? => $fields:tt) => {
        $(states!(@one $about, $type, $kind, $fields);)+
    };
    (@one $about:literal, $type:ident, $kind:literal, { $($fields:tt)* }) => {
        #[doc = $about]
        #[derive(Spec)]
        #[spec(kind = $kind, traceless)]
        pub struct $type {
            /// Its name.
            name: String,
            $($fields)*
            /// After a change, wait until it is ready, or gone.
            wait: Option<bool>,
            /// Seconds to wait at most. Default: 60.
            timeout: Option<u64>,
        }

        impl Module for $type {
            fn describe(&self, host: &Reader) -> Result<Description> {
                State::new(host, &self.to_json()).map(|_| in_cluster())
            }

            fn plan(&self, host: &Reader) -> Result<Plan> {
                State::new(host, &self.to_json())?.plan(host)
            }

            fn apply(&self, host: &Writer) -> Result<()> {
                State::new(host, &self.to_json())?.apply(host)
            }

            fn delete(&self, _: &Writer) -> Result<()> {
                Ok(())
            }
        }
    };
}

states!("A Namespace that exists.", Namespace = "kubernetes.namespace_present" => {});
states!("A Namespace that does not exist. All that is in it goes too.",
    NoNamespace = "kubernetes.namespace_absent" => {});

states!("An object that has these fields. Its others stay as they are.",
    Deployment = "kubernetes.deployment_present",
    Service = "kubernetes.service_present",
    Pod = "kubernetes.pod_present",
=> {
    /// Default: `default`.
    namespace: Option<String>,
    /// Its labels and annotations.
    metadata: Option<Value>,
    /// Its `spec`.
    spec: Option<Value>,
});

states!("A ConfigMap that has these keys. Its others stay.",
    ConfigMap = "kubernetes.configmap_present"
=> {
    /// Default: `default`.
    namespace: Option<String>,
    /// Its keys and values.
    data: Option<Value>,
});

states!("A Secret that has these keys. Its others stay.", Secret = "kubernetes.secret_present" => {
    /// Default: `default`.
    namespace: Option<String>,
    /// Its keys and values, which are never shown. One that is the base64 of a text is that text.
    #[spec(sensitive)]
    data: Option<Value>,
    /// Its `type`.
    secret_type: Option<String>,
    /// Its labels and annotations.
    metadata: Option<Value>,
});

states!("An object that does not exist.",
    NoDeployment = "kubernetes.deployment_absent",
    NoService = "kubernetes.service_absent",
    NoPod = "kubernetes.pod_absent",
    NoConfigMap = "kubernetes.configmap_absent",
    NoSecret = "kubernetes.secret_absent",
=> {
    /// Default: `default`.
    namespace: Option<String>,
});
