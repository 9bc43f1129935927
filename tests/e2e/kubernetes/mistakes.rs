//! Slips that people make, none of which may delete, expose or misplace anything.

use super::*;

#[test]
fn a_kind_in_the_wrong_case_deletes_nothing() {
    let one = config_map("one", json!({}));
    for flags in ["", "-f app.yaml"] {
        let app = App::new(std::slice::from_ref(&one));
        app.run(&format!("apply --yes {flags}")).succeeds();
        app.declare(&[with(&one, "kind", "Configmap")]);
        for command in ["plan", "apply --yes"] {
            app.run(&format!("{command} {flags}")).exits(1).says("no kind `Configmap`");
        }
        assert!(app.has("configmap/one"));
    }
}

#[test]
fn a_saved_plan_is_for_the_place_that_it_names() {
    let app = App::new(&[config_map("one", json!({}))]);
    let places = app.run("plan --out ../saved -o json").succeeds().json()["places"].clone();
    let cluster = format!("the cluster `test` ({})", app.cluster.url);
    assert_eq!(places, json!([format!("{cluster}, with the default namespace `[NS]`")]));
    for (cluster, namespace) in [(Cluster::second(), &*app.namespace), (app.cluster, "default")] {
        app.site.set_kubeconfig(&cluster.kubeconfig_for(Cluster::ADMIN_TOKEN, namespace));
        app.run("apply ../saved").exits(1).says("stale");
    }
    app.site.set_kubeconfig(&app.cluster.kubeconfig_for(&app.user.token, &app.namespace));
    app.run("apply ../saved").succeeds().says("1 created");
}

#[test]
fn a_kubectl_apply_by_hand_pins_no_field() {
    let app = App::new(&[config_map("one", json!({ "a": "1", "b": "2" }))]);
    app.apply();
    app.kubectl_objects("apply", &[config_map("one", json!({ "a": "1", "b": "3" }))]);
    app.declare(&[config_map("one", json!({ "a": "1" }))]);
    app.apply();
    assert_eq!(app.get("configmap/one")["data"], json!({ "a": "1" }));
    app.is_settled();
}

#[test]
fn a_mistyped_secret_is_refused_without_its_value() {
    let secret = |rest| object("v1 Secret", "one", rest);
    let app = App::new(&[secret(json!({ "stringdata": { "word": "HUNTER-5" } }))]);
    app.run("plan -o json").exits(1).says("did you mean `stringData`").never_says("HUNTER");
    app.declare(&[secret(json!({ "stringData": { "word:HUNTER-5": null } }))]);
    app.run("plan -o json").exits(1).says("space missing").never_says("HUNTER");
}

#[test]
fn what_files_added_is_found_wherever_it_went() {
    let app = App::new(&[config_map("one", json!({}))]);
    let other = app.cluster.new_namespace();
    app.run(&format!("apply --yes -f app.yaml -n {other}")).succeeds();
    let rows = app.run("get cm/one -o json").succeeds().json();
    assert_eq!(
        (&rows[0]["synced"], &rows[0]["columns"]["NAMESPACE"]),
        (&json!(true), &json!(other))
    );
    app.run("destroy --yes -f app.yaml")
        .succeeds()
        .says("not on record in this cluster and namespace");
    app.run(&format!("destroy --yes -f app.yaml -n {other}")).succeeds().says("1 deleted");
}

#[test]
fn another_default_namespace_changes_no_object_that_names_its_own() {
    let app = App::new(&[]);
    app.declare(&[with(&config_map("one", json!({})), "metadata namespace", &*app.namespace)]);
    app.apply();
    app.site.set_kubeconfig(&app.cluster.kubeconfig_for(&app.user.token, "default"));
    app.is_settled();
    app.apply();
    app.run("destroy --yes").succeeds();
    assert_eq!(app.kubectl("get configmap -l applyset.kubernetes.io/id -o name").stdout, "");
}

#[test]
fn forgetting_recursive_prunes_nothing_and_an_emptied_folder_only_on_request() {
    let app = App::new(&[config_map("top", json!({}))]);
    app.site.write("deep/one.yaml", config_map("deep", json!({})).to_string());
    app.run("apply --yes --recursive").succeeds().says("2 created");
    app.run("apply --yes").exits(1).says("was applied with `--recursive`");
    assert!(app.has("configmap/deep"));
    app.run("apply --yes --no-recursive").succeeds().says("1 deleted");
    std::fs::remove_file(app.site.path("app.yaml")).unwrap();
    app.run("apply --yes").exits(1);
    app.run("apply --yes --allow-empty").succeeds().says("1 deleted");
}
