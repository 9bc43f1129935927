# Applied by both OpenTofu and Saltern. Every name that the cluster shares starts with `var.name`.
terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
    helm       = { source = "registry.terraform.io/hashicorp/helm" }
  }
}

variable "cluster_file" { type = string }
variable "name" { type = string }

# Without it, each resource loses a field.
variable "extra" { default = true }

provider "kubernetes" {
  config_path = var.cluster_file
}

provider "helm" {
  kubernetes = { config_path = var.cluster_file }
}

locals {
  namespace = kubernetes_namespace.all.metadata[0].name
  extra     = var.extra ? { extra = "spare" } : {}
}

resource "kubernetes_namespace" "all" {
  metadata {
    name   = var.name
    labels = local.extra
  }
}

resource "helm_release" "shop" {
  name             = "shop"
  namespace        = "${var.name}-shop"
  create_namespace = true
  repository       = path.module
  chart            = "chart"
  values           = ["a: {b: 1, c: [1]}", yamlencode({ a = { c = [2.5] }, labels = local.extra })]
  set = [
    { name = "count", value = 3 },
    { name = "text", value = "007", type = "string" },
    { name = "count", value = "4", type = "string" },
    { name = "whole.key", value = "{x: [1]}", type = "literal" },
  ]
  set_list      = [{ name = "list", value = ["1", "a,b", "true"] }]
  set_sensitive = [{ name = "password", value = "plover-4411" }]
}

resource "kubernetes_manifest" "free" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "free", namespace = local.namespace, labels = { rank = 1 }, annotations = null }
    data       = merge({ port = 80 }, local.extra)
  }
}

resource "kubernetes_config_map_v1" "settings" {
  metadata {
    name      = "settings"
    namespace = local.namespace
  }
  data        = merge({ empty = "" }, local.extra)
  binary_data = { blob = "/wA=" }
}

resource "kubernetes_secret" "login" {
  metadata {
    name      = "login"
    namespace = local.namespace
  }
  data        = merge({ user = "watcher" }, local.extra)
  binary_data = { blob = "/wA=" }
}

data "kubernetes_secret_v1" "login" {
  metadata {
    name      = kubernetes_secret.login.metadata[0].name
    namespace = local.namespace
  }
  binary_data = { blob = "" }
}

data "kubernetes_service_v1" "web" {
  metadata {
    name      = kubernetes_service.web.metadata[0].name
    namespace = local.namespace
  }
}

data "kubernetes_config_map_v1" "absent" {
  metadata { name = "absent" }
}

data "kubernetes_resource" "settings" {
  api_version = "v1"
  kind        = "ConfigMap"
  metadata {
    name      = kubernetes_config_map_v1.settings.metadata[0].name
    namespace = local.namespace
  }
  depends_on = [kubernetes_config_map_v1.settings]
}

output "read" {
  value = {
    id       = kubernetes_service.web.id
    port     = data.kubernetes_service_v1.web.spec[0].port[0].target_port
    same     = data.kubernetes_service_v1.web.spec[0].cluster_ip == kubernetes_service.web.spec[0].cluster_ip
    families = kubernetes_service.web.spec[0].ip_families
    replicas = kubernetes_deployment.web.spec[0].replicas
    user     = nonsensitive(data.kubernetes_secret_v1.login.data.user)
    blob     = nonsensitive(data.kubernetes_secret_v1.login.binary_data.blob)
    absent   = data.kubernetes_config_map_v1.absent.data
    binary   = data.kubernetes_resource.settings.object.binaryData.blob
    free     = kubernetes_manifest.free.object.data.port
    release  = [helm_release.shop.id, helm_release.shop.version, helm_release.shop.status]
    metadata = [for key in ["chart", "revision", "app_version", "values"] : helm_release.shop.metadata[key]]
  }
}
