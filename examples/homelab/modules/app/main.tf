variable "name" { type = string }
variable "namespace" { type = string }
variable "host" { type = string }
variable "image" { type = string }
variable "port" { type = number }

locals {
  labels = { app = var.name }
}

resource "kubernetes_deployment_v1" "this" {
  wait_for_rollout = false

  metadata {
    name      = var.name
    namespace = var.namespace
  }

  spec {
    selector {
      match_labels = local.labels
    }

    template {
      metadata {
        labels = local.labels
      }

      spec {
        container {
          name  = var.name
          image = var.image
        }
      }
    }
  }
}

resource "kubernetes_service_v1" "this" {
  metadata {
    name      = var.name
    namespace = var.namespace
  }

  spec {
    selector = local.labels

    port {
      port        = 80
      target_port = var.port
    }
  }
}

resource "kubernetes_manifest" "site" {
  manifest = {
    apiVersion = "gateway.example.org/v1"
    kind       = "Site"
    metadata   = { name = var.name, namespace = var.namespace }
    spec       = { host = var.host, address = kubernetes_service_v1.this.spec[0].cluster_ip }
  }
}

output "url" {
  value = "http://${var.host}"
}
