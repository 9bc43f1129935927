resource "kubernetes_service" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    selector     = merge({ app = "web" }, local.extra)
    external_ips = ["192.0.2.1", "192.0.2.2", "192.0.2.3"]
    port {
      name        = "http"
      port        = 80
      target_port = "8080"
    }
    port {
      name     = "dns"
      port     = 53
      protocol = "UDP"
    }
  }
}

resource "kubernetes_ingress_v1" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    tls { hosts = ["web.example.test"] }
    rule {
      host = "web.example.test"
      http {
        path {
          path = "/"
          backend {
            service {
              name = "web"
              port { number = 80 }
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_ingress_class" "edge" {
  metadata { name = var.name }
  spec { controller = "example.test/edge" }
}

resource "kubernetes_network_policy" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    pod_selector {}
    policy_types = ["Ingress", "Egress"]
    ingress {
      ports { port = "8080" }
      from {
        namespace_selector {}
      }
    }
    egress {}
  }
}

resource "kubernetes_service_account" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  image_pull_secret { name = "one" }
  image_pull_secret { name = "two" }
  image_pull_secret { name = "three" }
}

resource "kubernetes_role" "reader" {
  metadata {
    name      = "reader"
    namespace = local.namespace
  }
  rule {
    api_groups = ["", "apps"]
    resources  = ["pods", "deployments", "services"]
    verbs      = ["get", "list", "watch"]
  }
}

resource "kubernetes_role_binding" "reader" {
  metadata {
    name      = "reader"
    namespace = local.namespace
  }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "Role"
    name      = "reader"
  }
  subject {
    kind = "User"
    name = "someone"
  }
}

resource "kubernetes_cluster_role_v1" "reader" {
  metadata { name = var.name }
  rule {
    non_resource_urls = ["/metrics", "/healthz"]
    verbs             = ["get"]
  }
}

resource "kubernetes_cluster_role_binding_v1" "reader" {
  metadata { name = var.name }
  role_ref {
    api_group = "rbac.authorization.k8s.io"
    kind      = "ClusterRole"
    name      = kubernetes_cluster_role_v1.reader.metadata[0].name
  }
  subject {
    kind      = "ServiceAccount"
    name      = "web"
    namespace = local.namespace
  }
}

resource "kubernetes_storage_class" "disks" {
  metadata { name = var.name }
  storage_provisioner = "example.test/disks"
  mount_options       = ["noatime", "ro", "sync"]
  parameters          = { disk_type = "fast" }
}

resource "kubernetes_persistent_volume" "data" {
  metadata { name = var.name }
  spec {
    capacity           = { storage = "1Gi" }
    access_modes       = ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany"]
    storage_class_name = var.name
    persistent_volume_source {
      nfs {
        server = "192.0.2.9"
        path   = "/data"
      }
    }
  }
}

resource "kubernetes_persistent_volume_claim" "data" {
  metadata {
    name      = "data"
    namespace = local.namespace
  }
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = var.name
    volume_name        = kubernetes_persistent_volume.data.metadata[0].name
    resources { requests = { storage = "1Gi" } }
  }
}

resource "kubernetes_priority_class" "low" {
  metadata { name = var.name }
  value = 0
}

resource "kubernetes_resource_quota" "all" {
  metadata {
    name      = "all"
    namespace = local.namespace
  }
  spec { hard = { "count/secrets" = 50 } }
}

resource "kubernetes_limit_range" "all" {
  metadata {
    name      = "all"
    namespace = local.namespace
  }
  spec {
    limit {
      type    = "Container"
      default = { memory = "2Gi" }
    }
  }
}
