//! Two owners of one path.

use super::rig::{Resource, file, resource, site_with, yaml};
use crate::support::{Ran, Site};

/// Applies a stack of this name, from a folder of this name.
fn apply(site: &Site, name: &str, resources: &[Resource], flags: &str) -> Ran {
    site.write(format!("{name}/saltern.yaml"), format!("name: {name}\n{}", yaml(resources)));
    site.run(&format!("apply --yes {name} {flags}"))
}

#[test]
fn two_spellings_of_one_path_are_one_owner_too_many() {
    for spelling in ["./etc//conf", "etc/../etc/conf", "link/conf"] {
        let site = site_with(&[file("etc/conf", "x"), resource("again", "file.managed", spelling)]);
        site.ask("mkdir etc; ln -s etc link");
        site.apply().exits(1).says("[ROOT]/site/etc/conf").says("`conf`").says("`again`");
        assert!(!site.exists("etc/conf"));
    }
}

#[test]
fn a_second_stack_is_refused_by_name_and_may_take_over() {
    let site = Site::new("");
    apply(&site, "first", &[file("../motd", "first"), file("own", "x")], "").succeeds();
    let wanted = [file("../motd", "second")];
    apply(&site, "second", &wanted, "")
        .exits(1)
        .says("`[ROOT]/site/motd` is managed by `motd` of the stack `first`")
        .says("--take-over");
    assert_eq!(site.read("motd"), "first\n");

    apply(&site, "second", &wanted, "--take-over").succeeds();
    site.run("apply --yes first").exits(1).says("of the stack `second`");
    apply(&site, "first", &[file("own", "x")], "").succeeds().says("1 released");
    assert_eq!(site.read("motd"), "second\n");
    site.run("apply --yes second").succeeds().says("No changes");
}

#[test]
fn a_path_is_free_once_its_stack_has_let_go() {
    for let_go in
        ["destroy --yes first", "state rm motd --stack first", "state discard --stack first --yes"]
    {
        let site = Site::new("");
        apply(&site, "first", &[file("../motd", "first")], "").succeeds();
        site.run(let_go).succeeds();
        apply(&site, "second", &[file("../motd", "second")], "").succeeds();
        assert_eq!(site.read("motd"), "second\n");
    }
}

#[test]
fn editing_a_stacks_records_does_not_take_back_what_was_handed_over() {
    let site = Site::new("");
    apply(&site, "first", &[file("../motd", "first"), file("own", "x")], "").succeeds();
    apply(&site, "second", &[file("../motd", "second")], "--take-over").succeeds();
    for edit in ["state rm own --stack first", "state rename first first --folder first"] {
        site.run(edit).succeeds();
        site.run("apply --yes second").succeeds().says("No changes");
    }
}

#[test]
fn stacks_share_a_folder_and_pruning_spares_it() {
    let site = Site::new("");
    for name in ["first", "second"] {
        apply(&site, name, &[resource("shared", "file.directory", "../shared")], "").succeeds();
    }
    site.run("destroy --yes first").succeeds().says("of the stack `second` manages it");
    assert!(site.exists("shared"));
}

#[test]
fn a_resource_that_changes_its_id_keeps_its_file() {
    let site = site_with(&[file("conf", "x")]);
    site.apply().succeeds();
    let inode = site.ask("stat -c %i conf");
    site.declare(&[resource("renamed", "file.managed", "./conf").spec("contents: x")]);
    site.apply().succeeds();
    assert_eq!((site.ask("stat -c %i conf"), site.recorded()), (inode, "renamed".into()));
    site.run("destroy --yes").succeeds().says("1 deleted");
}
