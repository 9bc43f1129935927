//! How one manifest names another: refs, selectors, paths, bare names and external names.

use serde_json::{Value, json};

use super::lab::*;

fn labelled(object: &Value, labels: Value) -> Value {
    with(object, json!({ "metadata": { "labels": labels } }))
}

fn named(object: &Value, external: &str) -> Value {
    with(
        object,
        json!({ "metadata": { "annotations": { "crossplane.io/external-name": external } } }),
    )
}

#[test]
fn refs_and_selectors_resolve_to_cloud_names_across_runs() {
    let lab = Lab::new();
    let apply = |file: &str, objects: &[&Value]| {
        lab.write(file, objects);
        lab.run(&format!("apply --yes -f {file}"))
    };
    lab.run("apply --yes -f secret.yaml -f gcp-provider.yaml").succeeds();
    apply("subnet.yaml", &[&subnet()])
        .exits(1)
        .says("no Network is named `vpc`")
        .says("subnet.yaml:");

    let prod = labelled(&named(&network(), "prod-vpc"), json!({ "env": "prod", "team": "a" }));
    let test =
        labelled(&managed("Network", "test", json!({})), json!({ "env": "test", "team": "a" }));
    apply("networks.yaml", &[&prod, &test]).succeeds();
    lab.new_writes();
    let selecting = |labels| {
        let selector = json!({ "networkRef": null, "networkSelector": { "matchLabels": labels } });
        named(&with_fields(&subnet(), selector), "prod-nodes")
    };
    let both = apply("subnet.yaml", &[&selecting(json!({ "team": "a" }))]).exits(1);
    both.says("more than one Network").says("/test`").says("/vpc`");
    apply("subnet.yaml", &[&selecting(json!({ "team": "b", "env": "prod" }))])
        .exits(1)
        .says("finds nothing");
    assert_eq!(lab.wrote(), "");
    apply("subnet.yaml", &[&selecting(json!({ "team": "a", "env": "prod" }))]).succeeds();

    apply("cluster.yaml", &[&named(&cluster(), "prod-gke")]).succeeds();
    let any = with_fields(&pool(), json!({ "clusterRef": null, "clusterSelector": {} }));
    let by_ref = with(&pool(), json!({ "metadata": { "name": "spare" } }));
    apply("pools.yaml", &[&any, &by_ref]).succeeds();
    assert_eq!(
        lab.double.names(),
        ["prod-gke", "prod-nodes", "prod-vpc", "spare", "test", "workers"]
    );
    let live = lab.double.resource(&path("locations/europe-west4/clusters/prod-gke"));
    assert_eq!(live["networkConfig"]["network"], path("global/networks/prod-vpc"));
    assert_eq!(
        live["networkConfig"]["subnetwork"],
        path("regions/europe-west4/subnetworks/prod-nodes")
    );
    let table = lab.run("get nodepool").succeeds().stdout;
    assert!(
        Vec::from_iter(table.split_whitespace()).join(" ").contains("/spare True True RUNNING gke"),
        "{table}"
    );
    lab.run("output --raw gke.endpoint").succeeds().says(live["endpoint"].as_str().unwrap());

    lab.run("destroy --yes -f networks.yaml -f subnet.yaml -f cluster.yaml -f pools.yaml")
        .succeeds();
    assert_eq!(lab.double.names(), [""; 0]);
}

#[test]
fn literals_in_every_spelling_are_edges_and_outrank_refs() {
    let lab = Lab::new();
    let url = format!("https://www.googleapis.com/compute/v1/{}", path(NETWORK));
    let subnet =
        with_fields(&subnet(), json!({ "network": url, "networkRef": { "name": "no-such" } }));
    let cluster = |network: &str, subnetwork: &str| {
        let fields =
            json!({ "location": "europe-west4-a", "network": network, "subnetwork": subnetwork });
        managed("Cluster", "gke", fields)
    };
    let pool = |cluster: &str| managed("NodePool", "workers", json!({ "cluster": cluster }));
    let zonal = path("zones/europe-west4-a/clusters/gke");
    lab.declare(&[&pool(&zonal), &cluster("vpc", "nodes"), &subnet, &network()]).apply().succeeds();
    assert_eq!(lab.wrote(), CREATION);

    lab.declare(&[&pool("gke"), &cluster(NETWORK, &path(SUBNET)), &subnet, &network()])
        .is_settled();
}

#[test]
fn each_provider_config_has_its_own_project() {
    let lab = Lab::new();
    let config = lab.site.read("gcp-provider.yaml");
    let config = config.rsplit("---").next().unwrap().replace("name: default", "name: other");
    lab.site.write("other.yaml", config.replace("harbour-lab-4821", "not-ours-1234"));
    let using =
        |name| with(&network(), json!({ "spec": { "providerConfigRef": { "name": name } } }));

    lab.declare(&[&using("other")]).apply().exits(1).says("projects/not-ours-1234").says("403");
    lab.declare(&[&using("missing")]).apply().exits(1).says("`missing`");
    lab.declare(&[&using("default")]).apply().succeeds();
    lab.declare(&[&using("other")]).apply().exits(1).says("`projectID` cannot change in place");
    assert_eq!(lab.wrote(), "networks.insert");
}
