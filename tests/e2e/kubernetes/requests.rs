//! How many requests a run makes, by the server's audit log.

use super::*;
use crate::support::wait_until;

fn numbered(prefix: &str, count: usize) -> Vec<Value> {
    (0..count)
        .map(|n| config_map(&format!("{prefix}-{n}"), json!({ "n": n.to_string() })))
        .collect()
}

fn naming(requests: &[Audited], part: &str) -> usize {
    requests.iter().filter(|it| it.uri.contains(part)).count()
}

#[test]
fn a_create_is_one_patch_and_a_no_op_one_list_for_each_kind() {
    let app = App::new(&[numbered("item", 30), vec![deployment("a"), deployment("b")]].concat());
    let sent = app.requests_of(|| app.apply());
    assert_eq!((naming(&sent, "/item-"), naming(&sent, "dryRun")), (30, 0), "{sent:?}");
    // The last is the ApplySet's parent.
    assert_eq!((count(&sent, "patch"), count(&sent, "list")), (33, 2), "{sent:?}");

    // Writes by others move the version, and change nothing of ours.
    wait_until("the status is written", || app.get("deployment/b")["status"]["replicas"] == 1);
    app.kubectl("annotate configmap item-3 seen=yes");
    for command in ["apply --yes", "plan"] {
        let sent = app.requests_of(|| app.run(command).succeeds().says("32 unchanged"));
        assert_eq!((writes(&sent), count(&sent, "list")), (vec![], 2));
        assert_eq!(naming(&sent, "/configmaps/") + naming(&sent, "/deployments/"), 0, "{sent:?}");
    }
}

#[test]
fn a_new_namespace_and_definition_cost_no_write_in_the_next_run() {
    let (group, space) = (new_group(), Cluster::shared().new_name("own"));
    let inside = [widget(&group, "a"), widget(&group, "b"), config_map("lone", json!({}))];
    let inside = inside.map(|it| with(&it, "metadata namespace", &*space));
    let around = [namespace(&space), definition(&group, "Namespaced", &["v1"], &["size"])];
    let app = App::new(&[&inside[..], &around].concat());
    app.apply();
    assert_eq!(writes(&app.requests_of(|| app.apply().says("5 unchanged"))), [""; 0]);
}

#[test]
fn a_crowded_namespace_is_not_read_to_its_end() {
    let app = App::new(&numbered("wanted", 3));
    app.kubectl_objects("create", &numbered("crowd", 230));
    app.kubectl_objects("create", &numbered("wanted", 1));
    app.apply().says("2 created, 1 updated");
    let sent = app.requests_of(|| app.apply().says("3 unchanged"));
    assert_eq!((count(&sent, "list"), naming(&sent, "labelSelector")), (2, 1), "{sent:?}");
    assert_eq!(naming(&sent, "/wanted-") + naming(&sent, "continue"), 0, "{sent:?}");

    app.kubectl("label configmap wanted-2 applyset.kubernetes.io/part-of-");
    app.run("plan").succeeds().says("1 to update, 2 unchanged");
}

#[test]
fn a_user_who_may_not_list_or_see_other_namespaces_can_apply() {
    let cluster = Cluster::shared();
    let app = App::of(cluster.new_user(), cluster.new_namespace(), &numbered("item", 2));
    let denied = "cannot get resource \"configmaps\"";
    app.run("plan").exits(1).says("(403)").says(denied).never_says("to create");

    app.kubectl("create role writer --verb=get,create,patch,delete --resource=configmaps");
    app.kubectl(&format!("create rolebinding writer --role=writer --user={}", app.user.name));
    wait_until("the role counts", || app.run("plan").code == Some(0));
    app.apply().says("2 created");
    assert_eq!(writes(&app.requests_of(|| app.apply().says("2 unchanged"))), [""; 0]);

    // Nor is what cannot be seen taken to be gone.
    app.kubectl("delete rolebinding writer");
    wait_until("the role no longer counts", || app.run("plan").code == Some(1));
    app.run("destroy --yes").exits(1).says(denied);
    app.run("state list").succeeds().says("configmap/item-1");
}
