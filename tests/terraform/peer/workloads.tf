resource "kubernetes_deployment" "web" {
  wait_for_rollout = false
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    strategy {
      rolling_update { max_surge = 2 }
    }
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        service_account_name = kubernetes_service_account.web.metadata[0].name
        host_pid             = true
        security_context {
          fs_group            = 0
          supplemental_groups = [5, 44, 1000]
          seccomp_profile { type = "RuntimeDefault" }
        }
        toleration {
          key                = "spot"
          effect             = "NoExecute"
          toleration_seconds = 0
        }
        affinity {
          node_affinity {
            required_during_scheduling_ignored_during_execution {
              node_selector_term {
                match_expressions {
                  key      = "zone"
                  operator = "In"
                  values   = ["a", "b", "c"]
                }
              }
            }
          }
          pod_anti_affinity {
            preferred_during_scheduling_ignored_during_execution {
              weight = 1
              pod_affinity_term {
                topology_key = "zone"
                label_selector { match_labels = { app = "web" } }
              }
            }
          }
        }
        topology_spread_constraint { topology_key = "zone" }
        init_container {
          name    = "prepare"
          image   = "web:1"
          command = ["sh", "-c", ""]
        }
        container {
          name  = "main"
          image = "web:1"
          port { container_port = 8080 }
          dynamic "env" {
            for_each = merge({ blank = "" }, local.extra)
            content {
              name  = env.key
              value = env.value
            }
          }
          env {
            name = "user"
            value_from {
              secret_key_ref {
                name = "login"
                key  = "user"
              }
            }
          }
          env {
            name = "node"
            value_from {
              field_ref { field_path = "spec.nodeName" }
            }
          }
          env_from {
            config_map_ref { name = "settings" }
          }
          resources { requests = { cpu = "0.5", memory = "1024Mi" } }
          security_context {
            run_as_user = 1000
            capabilities { drop = ["ALL"] }
          }
          liveness_probe {
            http_get {
              port = "http"
              http_header {
                name  = "Host"
                value = "web"
              }
            }
          }
          readiness_probe {
            tcp_socket { port = 8080 }
          }
          startup_probe {
            grpc { port = 9000 }
          }
          lifecycle {
            pre_stop {
              exec { command = ["sleep", "1"] }
            }
          }
          volume_mount {
            name       = "scratch"
            mount_path = "/tmp"
          }
        }
        volume {
          name = "scratch"
          empty_dir {}
        }
        volume {
          name = "host"
          host_path { path = "/srv" }
        }
        volume {
          name = "login"
          secret {
            secret_name = "login"
            items {
              key  = "user"
              path = "user"
              mode = "0400"
            }
          }
        }
        volume {
          name = "claim"
          persistent_volume_claim { claim_name = "data" }
        }
        volume {
          name = "mixed"
          projected {
            sources {
              config_map { name = "settings" }
              secret { name = "login" }
              service_account_token { path = "token" }
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_stateful_set_v1" "db" {
  wait_for_rollout = false
  metadata {
    name      = "db"
    namespace = local.namespace
  }
  spec {
    service_name = "db"
    replicas     = 0
    selector { match_labels = { app = "db" } }
    template {
      metadata { labels = { app = "db" } }
      spec {
        container {
          name  = "main"
          image = "db:1"
        }
      }
    }
    volume_claim_template {
      metadata { name = "data" }
      spec {
        access_modes = ["ReadWriteOnce"]
        resources { requests = { storage = "1Gi" } }
      }
    }
  }
}

resource "kubernetes_daemonset" "agent" {
  metadata {
    name      = "agent"
    namespace = local.namespace
  }
  spec {
    strategy { type = "OnDelete" }
    selector { match_labels = { app = "agent" } }
    template {
      metadata { labels = { app = "agent" } }
      spec {
        container {
          name  = "main"
          image = "agent:1"
        }
      }
    }
  }
  wait_for_rollout = false
}

resource "kubernetes_job_v1" "once" {
  wait_for_completion = false
  metadata {
    name      = "once"
    namespace = local.namespace
  }
  spec {
    parallelism = 0
    template {
      metadata { labels = { app = "once" } }
      spec {
        restart_policy = "Never"
        container {
          name  = "main"
          image = "once:1"
        }
      }
    }
  }
}

resource "kubernetes_cron_job_v1" "nightly" {
  metadata {
    name      = "nightly"
    namespace = local.namespace
  }
  spec {
    schedule                  = "0 0 30 2 *"
    timezone                  = "Etc/UTC"
    failed_jobs_history_limit = 0
    job_template {
      metadata {}
      spec {
        template {
          metadata { labels = { app = "nightly" } }
          spec {
            restart_policy = "OnFailure"
            container {
              name  = "main"
              image = "nightly:1"
            }
          }
        }
      }
    }
  }
}

resource "kubernetes_horizontal_pod_autoscaler_v2" "idle" {
  metadata {
    name      = "idle"
    namespace = local.namespace
  }
  spec {
    max_replicas = 3
    scale_target_ref {
      kind        = "Deployment"
      name        = "idle"
      api_version = "apps/v1"
    }
    metric {
      type = "Resource"
      resource {
        name = "cpu"
        target {
          type                = "Utilization"
          average_utilization = 70
        }
      }
    }
  }
}

resource "kubernetes_pod_disruption_budget_v1" "web" {
  metadata {
    name      = "web"
    namespace = local.namespace
  }
  spec {
    max_unavailable = "20%"
    selector { match_labels = { app = "web" } }
  }
}
