//! Custom kinds, and the definitions that they wait for.

use super::*;

#[test]
fn a_definition_and_its_objects_change_together() {
    let group = new_group();
    let (one, what) = (widget(&group, "one"), format!("widgets.{group}/one"));
    let app = App::new(&[one.clone(), definition(&group, "Namespaced", &["v1"], &["size"])]);
    let sent = app.requests_of(|| app.run("plan").succeeds().says("2 to create"));
    assert!(writes(&sent).iter().all(|it| it.contains("dryRun=All")), "{sent:?}");
    app.apply();
    let uid = app.get(&what)["metadata"]["uid"].clone();
    app.is_settled();

    let one = with(&one, "spec weight", 9);
    app.declare(&[one.clone(), definition(&group, "Namespaced", &["v1"], &["size", "weight"])]);
    app.run("plan").succeeds().says("spec.weight: 9").says("not checked").says("2 to update");
    app.apply();
    assert_eq!(app.get(&what)["spec"], json!({ "size": 1, "weight": 9 }));

    // A version is no part of an identity, so nothing is pruned.
    let one = with(&one, "apiVersion", format!("{group}/v2"));
    app.declare(&[one, definition(&group, "Namespaced", &["v1", "v2"], &["size", "weight"])]);
    app.run("plan").succeeds().never_says("to create").never_says("to delete");
    app.apply();
    assert_eq!(app.get(&what)["metadata"]["uid"], uid);
    app.is_settled();
    app.run("destroy --yes").succeeds().says("2 deleted");
    assert!(!app.has(&format!("crd/widgets.{group}")));
}

#[test]
fn a_definition_stays_while_others_have_objects_of_its_kind() {
    let group = new_group();
    let app =
        App::new(&[definition(&group, "Namespaced", &["v1"], &["size"]), widget(&group, "ours")]);
    app.apply();
    app.kubectl_objects("create", &[widget(&group, "theirs")]);
    app.declare(&[config_map("rest", json!({}))]);
    app.run("plan").succeeds().says("takes along all objects of its kind");
    app.apply().says("`[NS]/theirs` is still of its kind");
    assert!(
        app.has(&format!("widgets.{group}/theirs")) && !app.has(&format!("widgets.{group}/ours"))
    );
}

#[test]
fn an_object_is_pruned_though_its_version_or_its_kind_has_gone() {
    let (moved, gone) = (new_group(), new_group());
    let app = App::new(&[widget(&moved, "one"), widget(&gone, "one")]);
    let defined = [&moved, &gone].map(|it| definition(it, "Namespaced", &["v1", "v2"], &["size"]));
    app.kubectl_objects("apply", &defined);
    app.kubectl(&format!(
        "wait --for=condition=Established crd/widgets.{moved} crd/widgets.{gone}"
    ));
    app.apply();
    app.kubectl_objects("apply", &[with(&defined[0], "spec versions 0 served", false)]);
    app.kubectl(&format!("delete crd widgets.{gone}"));
    app.run("destroy --yes").succeeds().says("2 deleted");
    let left = app.kubectl(&format!("get --raw /apis/{moved}/v2/widgets")).json();
    assert_eq!(left["items"], json!([]));
}

#[test]
fn a_custom_object_without_a_namespace_survives_another_default_namespace() {
    let group = new_group();
    let app = App::new(&[definition(&group, "Cluster", &["v1"], &["size"]), widget(&group, "one")]);
    app.apply();
    let what = format!("widgets.{group}/one");
    let before = app.get(&what)["metadata"].clone();
    assert_eq!(before["namespace"], Value::Null);
    let elsewhere = app.cluster.new_namespace();
    app.run(&format!("apply --yes --namespace {elsewhere}")).succeeds();
    assert_eq!(app.get(&what)["metadata"]["uid"], before["uid"]);
    app.run(&format!("plan --detailed-exitcode --namespace {elsewhere}")).succeeds();
    app.run("destroy --yes").succeeds();
    assert!(!app.has(&format!("crd/widgets.{group}")));
}

#[test]
fn a_definition_whose_names_are_taken_fails() {
    let group = new_group();
    let first = definition(&group, "Namespaced", &["v1"], &[]);
    let second = with(
        &with(&first, "metadata name", format!("gadgets.{group}")),
        "spec names plural",
        "gadgets",
    );
    let app = App::new(&[second]);
    app.kubectl_objects("create", &[first]);
    app.kubectl(&format!("wait --for=condition=Established crd/widgets.{group}"));
    app.run("apply --yes").exits(1).says("`NamesAccepted` is False").says("already in use");
}
