//! Terraform's `google` provider, against the double.

use super::deploy::lab_with_server;
use super::lab::*;
use crate::support::double::PROJECT;

const NETWORKS: &str = r#"
variable "range" { default = "10.10.0.0/20" }
resource "google_compute_network" "vpc" {
  name                    = "vpc"
  auto_create_subnetworks = false
}
resource "google_compute_subnetwork" "nodes" {
  name          = "nodes"
  network       = google_compute_network.vpc.id
  ip_cidr_range = var.range
}
"#;

const CLUSTER_AND_MORE: &str = r#"
variable "protected" { default = true }
variable "namespace" {}
resource "google_container_cluster" "main" {
  name                     = "gke"
  location                 = "europe-west4"
  network                  = google_compute_network.vpc.name
  subnetwork               = google_compute_subnetwork.nodes.self_link
  remove_default_node_pool = true
  initial_node_count       = 1
  deletion_protection      = var.protected
  ip_allocation_policy {}
}
resource "google_container_node_pool" "workers" {
  name               = "workers"
  cluster            = google_container_cluster.main.id
  initial_node_count = 1
  node_config { machine_type = "e2-standard-2" }
}
data "google_client_config" "me" {}
provider "kubernetes" {
  host                   = "https://${google_container_cluster.main.endpoint}"
  token                  = data.google_client_config.me.access_token
  cluster_ca_certificate = base64decode(google_container_cluster.main.master_auth[0].cluster_ca_certificate)
}
resource "kubernetes_config_map" "where" {
  metadata {
    name      = "where"
    namespace = var.namespace
  }
  data = { project = data.google_client_config.me.project }
}
"#;

fn declare(lab: &Lab, text: &str) {
    lab.site.sh("rm -f *.yaml").succeeds();
    lab.site.write("key.json", &lab.double.key);
    let provider = format!(
        "provider \"google\" {{\n  project = \"{PROJECT}\"\n  region = \"{REGION}\"\n  credentials = file(\"key.json\")\n}}\n"
    );
    lab.site.write("main.tf", provider + text);
}

#[test]
fn a_cluster_and_what_runs_in_it_plan_and_apply_in_one_pass() {
    let (lab, server) = lab_with_server();
    declare(&lab, &[NETWORKS, CLUSTER_AND_MORE].concat());
    let namespace = server.new_name("gke");
    server.kubectl(&format!("create namespace {namespace}")).succeeds();
    lab.site.write("terraform.tfvars", format!("namespace = \"{namespace}\"\n"));

    lab.run("plan -detailed-exitcode").exits(2).says("5 to create").never_says("PRIVATE KEY");
    lab.run("apply -auto-approve").succeeds().never_says("PRIVATE KEY").never_says("gke-token");
    assert_eq!(lab.wrote(), CREATION);
    let project = format!("-n {namespace} get configmap where -o jsonpath={{.data.project}}");
    assert_eq!(server.kubectl(&project).succeeds().stdout, PROJECT);
    lab.run("plan -detailed-exitcode").succeeds();
    assert_eq!(lab.run("output -json").succeeds().stdout, "{}\n");

    lab.run("destroy -auto-approve").exits(1).says("google_container_cluster.main");
    assert_eq!(lab.wrote(), "");
    lab.run("destroy -auto-approve -var protected=false").succeeds().says("the stack is destroyed");
    assert_eq!(lab.double.names(), Vec::<String>::new());
    server.kubectl(&project).exits(1);
}

#[test]
fn a_fixed_field_replaces_its_thing_and_the_others_change_in_place() {
    let lab = Lab::new();
    let others = r#"
variable "port" { default = 22 }
resource "google_compute_firewall" "door" {
  name          = "door"
  network       = google_compute_network.vpc.self_link
  source_ranges = ["192.0.2.0/24"]
  allow {
    protocol = "tcp"
    ports    = [var.port]
  }
}
resource "google_storage_bucket" "logs" {
  name     = "harbour-logs"
  location = "EU"
  versioning { enabled = true }
  lifecycle_rule {
    action { type = "Delete" }
    condition { age = 30 }
  }
}
output "url" { value = google_storage_bucket.logs.url }
"#;
    declare(&lab, &[NETWORKS, others].concat());
    lab.run("apply -auto-approve").succeeds().says("4 created").says("gs://harbour-logs");
    lab.run("plan -detailed-exitcode").succeeds();
    let change = "-var port=2222 -var range=10.20.0.0/24";
    lab.run(&format!("apply -auto-approve {change}")).succeeds().says("1 updated, 1 replaced");
    assert_eq!(lab.double.resource(&path(SUBNET))["ipCidrRange"], "10.20.0.0/24");
    assert_eq!(
        lab.double.resource(&path("global/firewalls/door"))["allowed"][0]["ports"][0],
        "2222"
    );
    lab.run(&format!("plan -detailed-exitcode {change}")).succeeds();

    lab.site.write(
        "more.tf",
        "resource \"google_container_cluster\" \"c\" {\n  name = \"c\"\n  location = \"x\"\n}\n",
    );
    lab.run("plan").exits(1).says("default node pool is not supported").says("more.tf");
    lab.site.write("more.tf", "resource \"google_compute_instance\" \"vm\" {}\n");
    lab.run("plan").exits(1).says("google_compute_instance");
}
