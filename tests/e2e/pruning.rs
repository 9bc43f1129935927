//! What happens to real things when their resources change or leave.

use insta::assert_snapshot;

use crate::support::Site;

/// A stack from lines of `id kind name [more keys]`.
fn stack(lines: &[&str]) -> String {
    let resource = |line: &&str| {
        let words: Vec<&str> = line.splitn(4, ' ').chain([""]).collect();
        let extra = if words[1] == "symlink" { ", target: elsewhere" } else { "" };
        format!(
            "  {}: {{kind: file.{}, spec: {{name: {}{extra}}}, {}}}\n",
            words[0], words[1], words[2], words[3]
        )
    };
    format!("resources:\n{}", String::from_iter(lines.iter().map(resource)))
}

fn apply(site: &Site, lines: &[&str]) -> String {
    site.write("saltern.yaml", stack(lines));
    let planned = site.run("plan -o json").succeeds().actions();
    assert_eq!(site.run("apply --yes -o json").succeeds().actions(), planned);
    site.run("plan --detailed-exitcode").succeeds();
    planned
}

#[test]
fn each_removal_gives_its_reason() {
    let site = Site::new("");
    site.write("adopted", "");
    site.write("doomed", "");
    let lines = [
        "made managed made",
        "adopted managed adopted",
        "kept managed kept lifecycle: {on-removal: keep}",
        "doomed managed doomed lifecycle: {on-removal: delete}",
        "old-id managed renamed",
    ];
    apply(&site, &lines);
    site.write("saltern.yaml", stack(&["new-id managed renamed"]));
    assert_snapshot!(site.run("plan"), @r"
    exit: 0
    . release  adopted  file.managed  no longer in the source; it was there before Saltern
    - delete   doomed   file.managed  no longer in the source
        [ROOT]/site/doomed
    . release  kept     file.managed  no longer in the source; it is kept, as its lifecycle says
    - delete   made     file.managed  no longer in the source
        [ROOT]/site/made
    . release  old-id   file.managed  no longer in the source; `new-id` manages it now

    Plan: 2 to delete, 3 to release, 1 unchanged
    ");
    site.run("apply --yes").succeeds();
    assert_eq!(site.tree("."), ["adopted", "kept", "renamed", "saltern.yaml"]);
    // The new id has inherited the fact that Saltern created the file.
    site.run("destroy --yes").succeeds();
    assert_eq!(site.tree("."), ["adopted", "kept", "saltern.yaml"]);
}

#[test]
fn a_new_path_is_a_replacement_and_a_swap_deletes_nothing() {
    let site = Site::new("");
    apply(&site, &["a managed one", "b managed two"]);
    assert_eq!(apply(&site, &["a managed two", "b managed one"]), "a:unchanged b:unchanged");
    assert_eq!(apply(&site, &["a managed three", "b managed two"]), "a:create b:replace");
    assert_eq!(site.tree("."), ["saltern.yaml", "three", "two"]);
    site.run("destroy --yes").succeeds();
    assert_eq!(site.tree("."), ["saltern.yaml"]);
}

#[test]
fn a_path_can_change_its_kind() {
    let site = Site::new("");
    site.write("elsewhere", "not to be touched");
    apply(&site, &["a managed thing"]);
    for line in ["a directory thing", "b symlink thing", "b managed thing"] {
        assert_eq!(apply(&site, &[line]), format!("{}:replace", &line[..1]));
    }
    assert!(site.path("thing").symlink_metadata().unwrap().is_file());
    site.run("destroy --yes").succeeds();
    assert_eq!(site.tree("."), ["elsewhere", "saltern.yaml"]);
}

#[test]
fn the_old_thing_stays_until_its_successor_exists() {
    let site = Site::new("");
    apply(&site, &["a managed old"]);
    site.write("saltern.yaml", stack(&["a managed missing/new"]));
    site.run("apply --yes").exits(1).says("the folder `[ROOT]/site/missing` does not exist");
    assert!(site.exists("old"));
    apply(&site, &["a managed new"]);
    assert_eq!(site.tree("."), ["new", "saltern.yaml"]);
}

#[test]
fn a_failed_create_gives_no_right_to_delete() {
    let site = Site::new(&stack(&["a managed missing/file"]));
    site.run("apply --yes").exits(1);
    site.write("missing/file", "by hand");
    site.run("destroy --yes").succeeds();
    assert_eq!(site.read("missing/file"), "by hand");
}

#[test]
fn a_folder_that_leaves_goes_with_the_last_of_its_files() {
    let site = Site::new("");
    apply(&site, &["folder directory out", "file managed out/file"]);
    site.write("saltern.yaml", stack(&["file managed out/file"]));
    site.run("apply --yes").succeeds().says("`out` holds other files");
    site.run("destroy --yes").succeeds();
    assert_eq!(site.tree("."), ["saltern.yaml"]);
}

#[test]
fn a_broken_or_empty_source_prunes_nothing() {
    let site = Site::new("");
    apply(&site, &["a managed a"]);
    for source in ["resources: [", "", "resources:\n", "resources: {b: {kind: file.nonsense}}"] {
        site.write("saltern.yaml", source);
        site.run("apply --yes").exits(1);
        assert!(site.exists("a"));
    }
    site.write("saltern.yaml", "");
    assert_eq!(site.run("apply --yes --allow-empty -o json").succeeds().actions(), "a:delete");
}

#[test]
fn destroy_needs_no_working_source() {
    let site = Site::new("");
    apply(&site, &["a managed a"]);
    site.write("saltern.yaml", "resources: [");
    assert_eq!(site.run("destroy --yes -o json").succeeds().actions(), "a:delete");
}

#[test]
fn prevent_destroy_stops_the_whole_run() {
    let site = Site::new("");
    let guarded = |name: &str| format!("db managed {name} lifecycle: {{prevent-destroy: true}}");
    apply(&site, &[&guarded("db"), "other managed other"]);
    for (lines, command) in [
        (vec!["new managed new"], "apply"),
        (vec![&*guarded("moved"), "new managed new"], "apply"),
        (vec![&*guarded("db")], "apply --replace db"),
        (vec![], "destroy"),
    ] {
        site.write("saltern.yaml", stack(&lines));
        site.run(&format!("{command} --yes")).exits(1).says("which `prevent-destroy` protects");
        assert_eq!(site.tree("."), ["db", "other", "saltern.yaml"]);
    }
    apply(&site, &["db managed db"]);
    site.run("destroy --yes").succeeds();
    assert!(!site.exists("db"));
}

#[test]
fn a_target_brings_what_it_needs_and_a_destroy_what_needs_it() {
    let site = Site::new(&stack(&[
        "a managed a",
        "b managed b require: a",
        "c managed c require: b",
        "d managed d",
    ]));
    assert_eq!(site.run("plan --target b -o json").actions(), "a:create b:create");
    assert_eq!(site.run("plan --exclude b -o json").actions(), "a:create d:create");
    site.run("plan --target e").exits(1).says("the stack has no resource `e`");
    site.run("apply --yes").succeeds();
    assert_eq!(site.run("apply --yes --replace d --target d -o json").actions(), "d:replace");
    assert_eq!(site.run("destroy --yes --target b -o json").actions(), "b:delete c:delete");
    assert_eq!(site.tree("."), ["a", "d", "saltern.yaml"]);
}

#[test]
fn single_files_add_to_the_default_stack_and_never_prune() {
    let site = Site::new("");
    site.write("one/first.yaml", stack(&["a managed a"]));
    site.write("second.yaml", stack(&["b managed b"]));
    site.run("apply --yes -f one/first.yaml").succeeds();
    site.sh("$SALTERN apply --yes -f - < second.yaml").succeeds();
    assert_eq!(site.run("state list --stack default").stdout, "a\nb\n");
    assert_eq!(site.run("destroy --yes -f second.yaml -o json").actions(), "b:delete");
    assert_eq!(site.run("destroy --yes -f second.yaml -o json").actions(), "");
    assert_eq!(site.tree("."), ["one", "one/a", "one/first.yaml", "second.yaml"]);
}

#[test]
fn state_rm_forgets_and_touches_nothing() {
    let site = Site::new("");
    apply(&site, &["a managed a", "b managed b"]);
    site.run("state rm c").exits(1).says("there is no resource `c` on record");
    site.run("state rm a").succeeds();
    site.run("destroy --yes").succeeds();
    assert_eq!(site.tree("."), ["a", "saltern.yaml"]);
}

#[test]
fn an_ignored_field_counts_only_when_the_thing_is_made() {
    let stack = |contents: &str, mode: &str| {
        format!(
            "resources:\n  note:\n    kind: file.managed\n    lifecycle: {{ ignore-changes: [contents] }}\n    \
             spec: {{ name: note, contents: {contents}, mode: '{mode}' }}\n"
        )
    };
    let site = Site::new(&stack("first", "0644"));
    site.run("apply --yes").succeeds();
    site.write("saltern.yaml", stack("second", "0644"));
    site.run("plan --detailed-exitcode").succeeds();
    site.write("note", "by hand\n");
    site.run("plan --detailed-exitcode").succeeds();
    site.write("saltern.yaml", stack("second", "0600"));
    site.run("apply --yes").succeeds().says("1 updated");
    assert_eq!(site.read("note"), "by hand\n");
    site.sh("rm note").succeeds();
    site.run("apply --yes").succeeds().says("1 created");
    assert_eq!(site.read("note"), "second\n");
}

#[test]
fn a_former_id_and_state_mv_each_carry_a_record_over() {
    let stack = |id: &str, former: &str| {
        format!(
            "resources:\n  {id}: {{ kind: value.held, spec: {{}}, lifecycle: {{ former-ids: [{former}] }} }}\n"
        )
    };
    let site = Site::new(&stack("old", ""));
    site.run("apply --yes").succeeds();
    let outputs = |id: &str| {
        site.run(&format!("state show {id} -o json")).succeeds().json()["outputs"].clone()
    };
    let first = outputs("old");
    site.write("saltern.yaml", stack("new", "old"));
    site.run("plan --detailed-exitcode").exits(2).says("its id was `old`");
    site.run("state list").succeeds().says("old");
    site.run("apply --yes").succeeds().says("1 unchanged");
    site.run("state mv new newer").succeeds();
    site.write("saltern.yaml", stack("newer", ""));
    site.run("plan --detailed-exitcode").succeeds();
    assert_eq!(outputs("newer"), first);
}
