//! The generators on top of git and downloads: `examples/gitops`, and a chart's dependencies.

use serde_json::json;

use super::Forge;
use crate::support::cluster::{Cluster, tool};
use crate::support::repository;

const PASSWORD: &str = "example-only-password";

#[test]
fn an_encrypted_qbec_app_goes_from_a_url_to_a_cluster_with_no_tool_installed() {
    let (forge, cluster) = (Forge::start(), Cluster::shared());
    forge.push(
        "shop",
        &format!(
            r#"cp -r '{}/.' .
               export GNUPGHOME=$HOME/gnupg; mkdir -m 700 $GNUPGHOME; trap 'gpgconf --kill all' EXIT
               gpg -q --batch --passphrase '' --quick-generate-key deployer future-default default
               git-crypt init; git-crypt add-gpg-user deployer
               echo 'secrets/** filter=git-crypt diff=git-crypt' > .gitattributes
               gpg --export-secret-keys deployer > ../../shop.key"#,
            repository("examples/gitops").display()
        ),
    );
    assert!(
        forge.script("git -C served/shop.git show main:secrets/values.yaml").contains("GITCRYPT")
    );
    let namespace = cluster.new_namespace();
    let mut kubeconfig = cluster.kubeconfig_for(Cluster::ADMIN_TOKEN, "default");
    kubeconfig["contexts"][0]["name"] = "prod".into();
    forge.set_kubeconfig(&kubeconfig);
    let app = format!("{} --env prod -n {namespace}", forge.url("open/shop.git"));
    let run = |command: &str| {
        let mut saltern = forge.isolated(crate::support::SALTERN);
        saltern.args(format!("{command} {app} --secret gitcrypt=../shop.key").split(' '));
        let ran = forge.site.start(saltern.env("PATH", "/none").env("SALTERN_LOG", "debug")).wait();
        ran.succeeds().never_says(PASSWORD)
    };

    forge.saltern(&format!("apply --yes --pure {app}")).exits(1).says("secrets/values.yaml");
    run("apply --yes").says("2 created");
    let get = |what: &str| cluster.kubectl(&format!("-n {namespace} get {what} -o json")).json();
    assert_eq!(get("deployment/shop")["spec"]["replicas"], 3);
    let encoded = forge.script(&format!("printf {PASSWORD} | base64"));
    assert_eq!(get("secret/shop")["data"], json!({ "password": encoded }));
    run("plan --detailed-exitcode -o json").never_says(&encoded);
    let search = format!("grep -Rla -e {PASSWORD} -e {encoded} ../home ../cache ../user");
    assert_eq!(forge.try_script(&search).exits(1).stdout, "");
    run("destroy --yes").says("2 deleted");
}

#[test]
fn the_example_renders_and_checks_with_no_cluster() {
    let site = crate::support::Site::copy_of("examples/gitops");
    assert_eq!(site.run("render --env dev -o json").succeeds().json().as_array().unwrap().len(), 2);
    site.run("check --env prod").succeeds().says("Checked 2 resources");
}

#[test]
fn a_charts_dependency_comes_from_a_helm_repository() {
    let forge = Forge::start();
    forge.write("tide/Chart.yaml", "apiVersion: v2\nname: tide\nversion: 1.0.0\n");
    let template =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: 'tide-{{ .Chart.Version }}' }\n";
    forge.write("tide/templates/a.yaml", template);
    forge.script(&format!(
        "for version in 1.0.0 1.4.0 2.0.0; do {helm} package tide --version $version -d served/charts; done
         {helm} repo index served/charts",
        helm = tool("helm").display()
    ));
    let dependency =
        json!({ "name": "tide", "version": "^1", "repository": forge.url("open/charts") });
    let chart = json!({ "apiVersion": "v2", "name": "top", "version": "1.0.0", "dependencies": [dependency] });
    forge.write("top/Chart.yaml", chart.to_string());
    let objects = forge.saltern("render top -o json").succeeds().json();
    assert_eq!(objects[0]["metadata"]["name"], "tide-1.4.0");
}
