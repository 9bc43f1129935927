terraform {
  required_providers {
    helm       = { source = "hashicorp/helm", version = ">= 3.0" }
    kubernetes = { source = "hashicorp/kubernetes", version = ">= 2.37" }
  }
}

variable "cluster_file" {
  description = "The kubeconfig of the cluster to change."
  type        = string
}

variable "domain" {
  default = "home.arpa"
}

variable "apps" {
  type    = map(object({ image = string, port = optional(number, 80) }))
  default = { wiki = { image = "nginx:1.29" } }
}

provider "kubernetes" {
  config_path = var.cluster_file
}

provider "helm" {
  kubernetes = { config_path = var.cluster_file }
}

resource "kubernetes_namespace_v1" "this" {
  for_each = toset(["edge", "apps"])

  metadata {
    name = "homelab-${each.key}"
  }
}

resource "helm_release" "gateway" {
  name      = "gateway"
  namespace = kubernetes_namespace_v1.this["edge"].id
  chart     = "${path.module}/charts/gateway"
  set       = [{ name = "domain", value = var.domain }]
}

resource "kubernetes_config_map_v1" "directory" {
  metadata {
    name      = "directory"
    namespace = kubernetes_namespace_v1.this["apps"].id
  }

  data = { for name, app in module.app : name => app.url }
}

module "app" {
  source     = "./modules/app"
  for_each   = var.apps
  depends_on = [helm_release.gateway]

  name      = each.key
  namespace = kubernetes_namespace_v1.this["apps"].id
  host      = "${each.key}.${var.domain}"
  image     = each.value.image
  port      = each.value.port
}

output "urls" {
  value = kubernetes_config_map_v1.directory.data
}
