//! Terraform's providers for Kubernetes and Helm, on a real cluster.

mod clusters;
mod homelab;
mod objects;
mod peer;

use serde_json::Value;

use crate::support::cluster::{Cluster, tool};
use crate::support::{Ran, Site};

/// A root module whose variable `cluster_file` names the shared cluster. `KUBECONFIG` names none.
struct Module {
    site: Site,
    cluster: &'static Cluster,
}

impl Module {
    fn new(site: Site) -> Self {
        Self { site, cluster: Cluster::shared() }
    }

    /// With all three providers, and a namespace of its own as `local.namespace`.
    fn of(text: &str) -> (Self, String) {
        let module = Self::new(Site::new(""));
        let namespace = module.cluster.new_namespace();
        let head = r#"
            terraform {
              required_providers { kubectl = { source = "gavinbunney/kubectl" } }
            }
            variable "cluster_file" {}
            provider "kubernetes" { config_path = var.cluster_file }
            provider "kubectl" { config_path = var.cluster_file }
            provider "helm" {
              kubernetes { config_path = var.cluster_file }
            }
        "#;
        module.site.write("head.tf", format!("{head}locals {{ namespace = \"{namespace}\" }}\n"));
        module.site.write("main.tf", text);
        (module, namespace)
    }

    fn run_with(&self, arguments: &str, variables: &[(&str, &str)]) -> Ran {
        let mut command = self.site.command(arguments);
        for (name, _) in std::env::vars().filter(|it| it.0.starts_with("KUBE_")) {
            command.env_remove(name);
        }
        command.env("TF_VAR_cluster_file", self.cluster.kubeconfig()).envs(variables.to_vec());
        self.site.start(&mut command).wait()
    }

    fn run(&self, arguments: &str) -> Ran {
        self.run_with(arguments, &[])
    }

    #[track_caller]
    fn apply(&self) -> Ran {
        self.run("apply -auto-approve").succeeds()
    }

    #[track_caller]
    fn is_settled(&self) {
        self.run("plan -detailed-exitcode").succeeds();
    }

    #[track_caller]
    fn output(&self, name: &str) -> Value {
        self.run("output -json").succeeds().json()[name]["value"].take()
    }

    #[track_caller]
    fn kubectl(&self, arguments: &str) -> Ran {
        self.cluster.kubectl(arguments).succeeds()
    }

    /// Null if there is no such object.
    #[track_caller]
    fn get(&self, namespace: &str, what: &str) -> Value {
        let ran = self.kubectl(&format!("-n {namespace} get {what} --ignore-not-found -o json"));
        if ran.stdout.is_empty() { Value::Null } else { ran.json() }
    }

    /// Each deployed release of the namespaces with this prefix, as the real Helm lists it.
    fn releases(&self, prefix: &str) -> String {
        let (helm, file) = (tool("helm"), self.cluster.kubeconfig());
        let script =
            format!("HOME=$PWD/../helm {helm:?} --kubeconfig {file:?} list -A --deployed -o json");
        let all = self.site.sh(&script).succeeds().json();
        let text = |it: &Value, key: &str| it[key].as_str().unwrap().to_owned();
        let ours =
            all.as_array().unwrap().iter().filter(|it| text(it, "namespace").starts_with(prefix));
        Vec::from_iter(ours.map(|it| format!("{}:{}", text(it, "name"), text(it, "revision"))))
            .join(" ")
    }
}

/// How many resources a report creates, updates, replaces and deletes.
#[track_caller]
fn counts(ran: &Ran) -> [u64; 4] {
    ["create", "update", "replace", "delete"].map(|it| ran.json()["summary"][it].as_u64().unwrap())
}
