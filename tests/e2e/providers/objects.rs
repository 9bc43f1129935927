//! What the providers' arguments do, and what becomes of a run that fails.

use serde_json::json;

use super::*;
use crate::support::wait_until;

fn write_chart(module: &Module) {
    module.site.write("chart/Chart.yaml", "apiVersion: v2\nname: notes\nversion: 0.1.0\n");
    module.site.write(
        "chart/templates/all.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: '{{ .Release.Name }}' }\n\
         data: { plain: '{{ .Values.plain }}', digest: 'of-{{ sha1sum .Values.secret }}' }\n",
    );
}

#[test]
fn a_failure_half_way_leaves_what_was_made_on_record_and_the_next_apply_finishes() {
    let (module, namespace) = Module::of(
        r#"
        variable "key" {}
        resource "kubernetes_service" "first" {
          metadata {
            name      = "first"
            namespace = local.namespace
          }
          spec {
            port { port = 80 }
          }
        }
        resource "kubernetes_config_map" "second" {
          metadata {
            name      = "second"
            namespace = local.namespace
          }
          data = { "${var.key}${kubernetes_service.first.spec[0].cluster_ip}" = "x" }
        }
        resource "helm_release" "third" {
          name      = "third"
          namespace = kubernetes_config_map.second.metadata[0].namespace
          chart     = "./chart"
          values    = ["secret: x"]
        }
        "#,
    );
    write_chart(&module);
    module
        .run("apply -auto-approve -var key=no/slash")
        .exits(1)
        .says("kubernetes_config_map.second");
    assert_eq!(module.run("state list").stdout, "kubernetes_service.first\n");
    let uid = || module.get(&namespace, "service first")["metadata"]["uid"].take();
    let first = uid();
    assert_eq!(
        counts(&module.run("apply -auto-approve -var key=at- -o json").succeeds()),
        [2, 0, 0, 0]
    );
    assert_eq!(uid(), first);
    module.run("plan -detailed-exitcode -var key=at-").succeeds();
}

#[test]
fn releases_in_the_syntax_of_version_2_share_a_namespace_and_hide_their_secrets() {
    let (module, namespace) = Module::of(
        r#"
        variable "round" { default = "one" }
        resource "helm_release" "notes" {
          for_each         = toset(["a", "b"])
          name             = each.key
          namespace        = "${local.namespace}-new"
          create_namespace = true
          atomic           = true
          chart            = abspath("chart")
          dynamic "set" {
            for_each = { plain = var.round }
            content {
              name  = set.key
              value = set.value
            }
          }
          set_sensitive {
            name  = "secret"
            value = "curlew-${var.round}"
          }
        }
        output "revision" { value = helm_release.notes["a"].metadata[0].revision }
        "#,
    );
    write_chart(&module);
    module.apply().says("2 created").says("`atomic` of `helm_release` has no effect");
    module.is_settled();
    let changed = module.run("apply -auto-approve -var round=two").succeeds();
    changed.says("data.plain").says("data.digest").never_says("of-").never_says("curlew");
    assert_eq!(module.output("revision"), 2);
    assert_eq!(module.releases(&format!("{namespace}-")), "a:2 b:2");
    module.run("destroy -auto-approve").succeeds();
    assert_eq!(module.releases(&format!("{namespace}-")), "");
    module.kubectl(&format!("get namespace {namespace}-new"));
}

#[test]
fn kubectl_applies_split_files_with_a_definition_and_heeds_its_arguments() {
    let (module, namespace) = Module::of(
        r#"
        variable "size" { default = 1 }
        data "kubectl_path_documents" "all" {
          pattern = "${path.module}/yaml/*.yaml"
          vars    = { group = "${local.namespace}.example.org", size = var.size }
        }
        resource "kubectl_manifest" "all" {
          for_each           = data.kubectl_path_documents.all.manifests
          yaml_body          = each.value
          override_namespace = local.namespace
          ignore_fields      = ["spec.spare"]
        }
        data "kubectl_file_documents" "more" {
          content = join("\r\n---\r\n", [for name in ["kept", "fresh"] : yamlencode({
            apiVersion = "v1", kind = "ConfigMap", data = { pin = "pin-${var.size}" }
            metadata   = { name = name, namespace = local.namespace }
          })])
        }
        resource "kubectl_manifest" "more" {
          count            = 2
          yaml_body        = data.kubectl_file_documents.more.documents[count.index]
          apply_only       = count.index == 0
          force_new        = count.index == 1
          sensitive_fields = ["data.pin"]
        }
        output "uid" { value = kubectl_manifest.more[1].uid }
        "#,
    );
    module.site.write(
        "yaml/all.yaml",
        "---\napiVersion: ${group}/v1\nkind: Gauge\nmetadata: { name: one }\nspec: { size: ${size}, spare: 1 }\n\
         --- # its kind\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
         metadata: { name: gauges.${group} }\nspec:\n  group: ${group}\n  scope: Namespaced\n  \
         names: { kind: Gauge, plural: gauges }\n  versions: [{ name: v1, served: true, storage: true, \
         schema: { openAPIV3Schema: { type: object, x-kubernetes-preserve-unknown-fields: true } } }]\n",
    );
    module.apply().says("4 created");
    let (gauge, first) = (format!("gauges.{namespace}.example.org one"), module.output("uid"));
    module.kubectl(&format!(
        r#"-n {namespace} patch {gauge} --type=merge -p {{"spec":{{"spare":7}}}}"#
    ));
    module.is_settled();
    module.run("apply -auto-approve -var size=2").succeeds().says("1 replaced").never_says("pin-");
    assert_eq!(module.get(&namespace, &gauge)["spec"], json!({ "size": 2, "spare": 7 }));
    assert_ne!(module.output("uid"), first);
    assert_eq!(module.output("uid"), module.get(&namespace, "configmap fresh")["metadata"]["uid"]);
    module.run("destroy -auto-approve").succeeds();
    assert_eq!(module.get(&namespace, "configmap fresh"), Value::Null);
    assert_eq!(module.get(&namespace, "configmap kept")["data"]["pin"], "pin-2");
}

#[test]
fn an_address_is_waited_for_and_a_rollout_that_never_ends_fails_in_time() {
    let balancer = r#"
        resource "kubernetes_service_v1" "edge" {
          metadata {
            name      = "edge"
            namespace = local.namespace
          }
          spec {
            type = "LoadBalancer"
            port { port = 80 }
          }
        }
        output "address" { value = kubernetes_service_v1.edge.status[0].load_balancer[0].ingress[0].ip }
    "#;
    let (module, namespace) = Module::of(balancer);
    let assign = |address: &str| {
        let status = json!({ "status": { "loadBalancer": { "ingress": [{ "ip": address }] } } });
        module.kubectl(&format!(
            "-n {namespace} patch service edge --subresource=status --type=merge -p {status}"
        ));
    };
    std::thread::scope(|scope| {
        scope.spawn(|| module.apply());
        wait_until("the Service is there", || !module.get(&namespace, "service edge").is_null());
        assign("192.0.2.7");
    });
    assert_eq!(module.output("address"), "192.0.2.7");
    assign("192.0.2.8");
    module.apply();
    assert_eq!(module.output("address"), "192.0.2.8");

    let stuck = r#"
        resource "kubernetes_deployment" "stuck" {
          metadata {
            name      = "stuck"
            namespace = local.namespace
          }
          spec {
            selector { match_labels = { app = "stuck" } }
            template {
              metadata { labels = { app = "stuck" } }
              spec {
                container {
                  name  = "main"
                  image = "web:1"
                }
              }
            }
          }
          timeouts { create = "1s" }
        }
        resource "kubernetes_manifest" "never" {
          manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "never", namespace = local.namespace } }
          wait { fields = { "data[\"a.b\"]" = "*" } }
          timeouts { create = "1s" }
        }
    "#;
    module.site.write("stuck.tf", stuck);
    module
        .run("apply -auto-approve")
        .exits(1)
        .says("not ready after 1")
        .says("after 1 seconds, `data.a.b`");
    module.run("destroy -auto-approve").succeeds();
    assert_eq!(module.get(&namespace, "deployment/stuck configmap/never"), Value::Null);
}

#[test]
fn an_import_adopts_an_ignored_secret_keeps_its_value_and_an_immutable_field_replaces() {
    let (module, namespace) = Module::of(
        r#"
        variable "value" { default = "first" }
        import {
          to = kubernetes_config_map.old
          id = "${local.namespace}/old"
        }
        resource "kubernetes_config_map" "old" {
          metadata {
            name      = "old"
            namespace = local.namespace
          }
          immutable = true
          data      = { value = var.value, copy = nonsensitive(kubernetes_secret.once.data.value) }
        }
        resource "kubernetes_secret" "once" {
          metadata {
            name      = "once"
            namespace = local.namespace
            labels    = { value = var.value }
          }
          data = { value = "${var.value}-pass" }
          lifecycle { ignore_changes = [data] }
        }
        "#,
    );
    module.kubectl(&format!("-n {namespace} create configmap old"));
    let old = || module.get(&namespace, "configmap old");
    let uid = old()["metadata"]["uid"].take();
    module.apply();
    assert_eq!(old()["metadata"]["uid"], uid);
    assert_eq!(
        counts(&module.run("apply -auto-approve -var value=second -o json").succeeds()),
        [0, 1, 1, 0]
    );
    assert_eq!(old()["data"], json!({ "value": "second", "copy": "first-pass" }));
    assert_eq!(module.get(&namespace, "secret once")["data"]["value"], "Zmlyc3QtcGFzcw==");
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    let (module, _) = Module::of("");
    let release = |more: &str| {
        format!("resource \"helm_release\" \"a\" {{\nname = \"a\"\nchart = \"./chart\"\n{more}\n}}")
    };
    write_chart(&module);
    for (text, words) in [
        (r#"resource "kubernetes_node_taint" "a" {}"#.into(), "kubernetes_node_taint"),
        (r#"data "kubernetes_nodes" "a" {}"#.into(), "kubernetes_nodes"),
        (
            "resource \"kubernetes_namespace\" \"a\" {\nmetadata { generate_name = \"a\" }\n}"
                .into(),
            "`generate_name`",
        ),
        ("resource \"kubernetes_namespace\" \"a\" {\nmetadata { nme = \"a\" }\n}".into(), "nme"),
        (
            r#"resource "kubectl_manifest" "a" { yaml_body = "a: 1\n---\nb: 2" }"#.into(),
            "has 2 documents",
        ),
        (release("postrender = { binary_path = \"x\" }"), "`postrender` is not supported"),
        (release("repository_password = \"x\""), "`repository_password` is not supported"),
        (release("version = \"9.0.0\""), "has the version 0.1.0, and not `9.0.0`"),
        (
            release("set_sensitive = [{ name = \"secret\", value = \"wren,finch\" }]"),
            "cannot set `secret`",
        ),
    ] {
        module.site.write("main.tf", text + "\n");
        module.run("plan").exits(1).says(words).says("main.tf:").never_says("finch");
    }
}

#[test]
fn a_namespace_stays_while_it_holds_a_protected_object() {
    let (module, outer) = Module::of("");
    let space = format!(
        "resource \"kubernetes_namespace\" \"it\" {{\n metadata {{ name = \"{outer}-in\" }}\n}}\n"
    );
    let kept = format!(
        "resource \"kubernetes_config_map\" \"kept\" {{\n metadata {{\n name = \"kept\"\n namespace = \"{outer}-in\"\n }}\n \
         lifecycle {{ prevent_destroy = true }}\n}}\n"
    );
    module.site.write("main.tf", space + &kept);
    module.apply();
    module.site.write("main.tf", kept);
    module.run("apply -auto-approve").exits(1).says("`kubernetes_config_map.kept` still names it");
    module.cluster.kubectl(&format!("-n {outer}-in get configmap kept")).succeeds();
}
