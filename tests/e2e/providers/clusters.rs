//! Which cluster a provider block leads to.

use super::*;

#[test]
fn a_provider_block_reaches_the_cluster_that_it_names_and_no_other() {
    let module = Module::new(Site::new(""));
    let (cluster, namespace) = (module.cluster, module.cluster.new_namespace());
    let declare = |block: &str, value: &str| {
        let text = format!(
            r#"provider "kubernetes" {{
                 {block}
               }}
               resource "terraform_data" "late" {{ input = "{}" }}
               resource "kubernetes_config_map" "note" {{
                 metadata {{
                   name      = "note"
                   namespace = "{namespace}"
                 }}
                 data = {{ way = "{value}" }}
               }}"#,
            cluster.url
        );
        module.site.write("main.tf", text + "\n");
    };
    let way = || module.get(&namespace, "configmap note")["data"]["way"].take();
    let authority = format!("cluster_ca_certificate = file({:?})", cluster.ca_file());

    // The host is known only once `terraform_data` is applied.
    let token = Cluster::ADMIN_TOKEN;
    declare(
        &format!("host = terraform_data.late.output\ntoken = \"{token}\"\n{authority}"),
        "token",
    );
    module.run("plan").succeeds().says("2 to create").never_says(token);
    module.apply().never_says(token);
    assert_eq!(way(), "token");

    let status = format!(
        r#"{{ apiVersion = "client.authentication.k8s.io/v1", kind = "ExecCredential", status = {{ token = "{token}" }} }}"#
    );
    let exec = format!(
        "exec {{\napi_version = \"client.authentication.k8s.io/v1\"\ncommand = \"printenv\"\n\
         args = [\"ANSWER\"]\nenv = {{ ANSWER = jsonencode({status}) }}\n}}"
    );
    declare(&format!("host = \"{}\"\n{authority}\n{exec}", cluster.url), "exec");
    module.apply().says("1 updated");
    assert_eq!(way(), "exec");

    module.site.write("../me/.kube/config", cluster.kubeconfig_for(token, "default").to_string());
    let home = module.site.root().join("me");
    declare("config_path = \"~/.kube/config\"\nconfig_context = \"test\"", "file");
    module.run_with("apply -auto-approve", &[("HOME", home.to_str().unwrap())]).succeeds();
    assert_eq!(way(), "file");

    // From here on `KUBECONFIG` would lead there.
    module.site.set_kubeconfig(&cluster.kubeconfig_for(token, "default"));
    declare("config_path = \"missing\"", "wrong");
    module.run("apply -auto-approve").exits(1).says("missing");
    declare("config_path = \"../me/.kube/config\"\nconfig_context = \"staging\"", "wrong");
    module.run("apply -auto-approve").exits(1).says("staging");
    declare("", "unnamed");
    module.run("validate").succeeds();
    module.run("apply -auto-approve").exits(1).says("it names no cluster");
    assert_eq!(way(), "file");
    module
        .run_with("apply -auto-approve", &[("KUBE_CONFIG_PATH", "../me/.kube/config")])
        .succeeds();
    assert_eq!(way(), "unnamed");
    declare("", "flag");
    module.run("apply -auto-approve --context test").succeeds();
    assert_eq!(way(), "flag");
}
