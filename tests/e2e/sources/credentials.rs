//! Credentials come from where users keep them, and go nowhere else.

use serde_json::json;

use super::{Forge, PASSWORD};

#[test]
fn a_private_repository_takes_each_kind_of_credentials_and_keeps_none() {
    let forge = Forge::start();
    forge.declare("site", "private");
    forge.push("site", "");
    let url = forge.url("private/site.git");
    let signed = |user: &str| url.replace("://", &format!("://{user}@"));
    forge.saltern(&format!("plan {url}")).exits(1).says("401: it wants credentials");
    let refused = forge.saltern(&format!("plan {}", signed("ci:mistyped")));
    refused.exits(1).says("refuses the credentials").never_says("mistyped");

    let with_password = signed(&format!("ci:{PASSWORD}"));
    for command in ["plan --out saved", "apply --yes", "history", "status"] {
        let ran =
            forge.try_script(&format!("SALTERN_LOG=debug $SALTERN {command} {with_password}"));
        ran.succeeds().never_says(PASSWORD);
    }
    forge.try_script(&format!("grep -r {PASSWORD} ../home ../cache/sources saved")).exits(1);

    forge.write("../user/.netrc", format!("machine 127.0.0.1 login ci password {PASSWORD}\n"));
    forge.saltern(&format!("plan {url}")).succeeds();
    forge.script("rm ../user/.netrc");

    forge.write("../user/.gitconfig", "[credential]\nhelper = store\n");
    forge.write("../user/.git-credentials", format!("http://ci:{PASSWORD}@{}\n", forge.host));
    forge.script(&format!("$SALTERN plan {url}; $SALTERN plan {}", signed("ci")));

    let credentials = json!({ forge.url("private/"): { "username": "ci", "secret": "forge" } });
    let mirrors = json!({ "https://forge.invalid/team/": forge.url("private/") });
    forge.set_config(json!({ "credentials": credentials, "mirrors": mirrors }));
    forge.write("../password", format!("{PASSWORD}\r\n"));
    let mirrored = "check https://forge.invalid/team/site.git";
    forge.saltern(mirrored).exits(1).says("the secret `forge` was not given");
    forge.saltern(&format!("{mirrored} --secret forge=../password")).succeeds();
}

fn account_and_network() -> String {
    let credentials = json!({ "source": "Environment", "env": { "name": "UNSET_KEY" } });
    let account = json!({
        "apiVersion": "gcp.crossplane.io/v1beta1", "kind": "ProviderConfig",
        "metadata": { "name": "default" },
        "spec": { "projectID": "tides", "credentials": credentials },
    });
    let network = json!({
        "apiVersion": "compute.gcp.crossplane.io/v1beta1", "kind": "Network",
        "metadata": { "name": "main" }, "spec": { "forProvider": {} },
    });
    [account, network].map(|it| serde_yaml::to_string(&it).unwrap()).join("---\n")
}

#[test]
fn a_fetched_provider_config_gets_none_of_the_machines_keys_unless_allowed() {
    let forge = Forge::start();
    forge.write("site/cloud.yaml", account_and_network());
    forge.push("site", "");
    let (url, google) = (forge.url("open/site.git"), forge.url("login"));
    let plan = || forge.try_script(&format!("SALTERN_GCP_ENDPOINT={google} $SALTERN plan {url}"));
    plan().exits(1).says("may use only a Secret");
    forge.set_config(json!({ "allow-local-keys": true }));
    plan().exits(1).says("the variable `UNSET_KEY` is not set");
}

#[test]
fn nor_does_one_that_a_local_chart_or_kustomization_downloads() {
    let (forge, objects) = (Forge::start(), account_and_network());
    forge.write("served/cloud/Chart.yaml", "apiVersion: v2\nname: cloud\nversion: 1.0.0\n");
    forge.write("served/cloud/templates/all.yaml", &objects);
    forge.script("tar -C served -czf served/cloud.tgz cloud");
    let kustomize = |folder: &str, resource: &str| {
        let kustomization = json!({ "resources": [resource] });
        forge.write(format!("{folder}/kustomization.yaml"), kustomization.to_string());
    };
    kustomize("remote", &forge.url("open/cloud/templates/all.yaml"));
    kustomize("own", "all.yaml");
    forge.write("own/all.yaml", &objects);
    let chart = format!("own --generator helm --var chart={}", forge.url("open/cloud.tgz"));
    let google = forge.url("login");
    forge.set_kubeconfig(&{
        let cluster = crate::support::cluster::Cluster::shared();
        cluster.kubeconfig_for(&cluster.new_admin().token, &cluster.new_namespace())
    });
    let plan = |what: &str| {
        forge.try_script(&format!("SALTERN_GCP_ENDPOINT={google} $SALTERN plan {what}"))
    };

    plan("own").exits(1).says("the variable `UNSET_KEY` is not set");
    for source in ["remote", &chart] {
        plan(source).exits(1).says("may use only a Secret");
    }
    forge.set_config(json!({ "allow-local-keys": true }));
    plan("remote").exits(1).says("the variable `UNSET_KEY` is not set");
}
