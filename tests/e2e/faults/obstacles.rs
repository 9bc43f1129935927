//! Something else where a file should be, and removals that would take too much.

use std::os::unix::net::UnixListener;

use super::rig::{file, resource, site_with};

#[test]
fn what_is_in_the_way_is_named_and_goes_only_by_force() {
    let names = ["folder", "FIFO", "socket"];
    let site = site_with(&names.map(|name| file(name, "new")));
    site.ask("mkdir folder; touch folder/{a,b}; mkfifo FIFO");
    UnixListener::bind(site.path("socket")).unwrap();
    names.iter().fold(site.apply().exits(1), |ran, name| {
        ran.says(&format!("`{name}` is a {name}, not a file"))
    });
    site.ask("test -e folder/a; test -p FIFO; test -S socket");

    site.declare(&names.map(|name| file(name, "new").spec("force: true")));
    site.run("plan").succeeds().says("removes the folder and the 2 entries in it");
    site.apply().succeeds();
    assert_eq!(site.ask("cat folder FIFO socket"), "new\nnew\nnew");
}

#[test]
fn a_fifo_as_a_source_is_named_and_never_opened() {
    let site = site_with(&[resource("copy", "file.managed", "copy").spec("source: pipe")]);
    site.ask("mkfifo pipe");
    site.apply().exits(1).says("the source `pipe` is a FIFO, not a file");
}

#[test]
fn force_clears_nothing_away_if_the_source_has_gone() {
    let site = site_with(&[
        resource("take", "cmd.run", "rm original").spec("onlyif: test -e original"),
        resource("copy", "file.managed", "copy")
            .spec("source: original, force: true")
            .with("after: [take]"),
    ]);
    site.ask("mkdir copy; touch copy/kept original");
    site.apply().exits(1).says("the source `original` does not exist");
    assert!(site.exists("copy/kept"));
}

#[test]
fn a_folder_that_took_a_files_place_outlives_a_destroy() {
    let site = site_with(&[
        file("conf", "x"),
        resource("link", "file.symlink", "link").spec("target: conf"),
    ]);
    site.apply().succeeds();
    site.ask("rm conf link; mkdir conf link");
    site.run("destroy --yes").succeeds().says("`conf` is now a folder").says("2 released");
    assert_eq!(site.tree("."), ["conf", "link", "saltern.yaml"]);
}

#[test]
fn a_file_where_a_parent_should_be_is_named() {
    let site = site_with(&[file("etc/conf", "x")]);
    site.write("etc", "a file");
    site.apply().exits(1).says("`[ROOT]/site/etc` is not a folder");
    site.declare(&[file("etc/conf", "x").spec("makedirs: true")]);
    site.apply().exits(1).says("`[ROOT]/site/etc`");
    site.run("destroy --yes").succeeds();
    assert_eq!(site.read("etc"), "a file");
}

#[test]
fn a_recursive_removal_is_counted_and_crosses_no_link() {
    let site = site_with(&[resource("old", "file.absent", "old")]);
    site.ask("mkdir -p old/deep data; touch old/deep/file data/kept; ln -s ../data old/link");
    site.run("plan").succeeds().says("removes the folder and the 3 entries in it");
    site.apply().succeeds();
    assert_eq!(site.tree("."), ["data", "data/kept", "saltern.yaml"]);
}

#[test]
fn an_empty_variable_removes_neither_the_root_nor_a_top_level_folder() {
    for path in ["/", "/usr/", "/usr/lib/../", "//usr/./"] {
        let site =
            site_with(&[resource("app", "file.absent", &format!("{path}${{{{ vars.app }}}}"))]);
        // Only ever a plan, so that a broken guard costs nothing.
        site.run("plan --var app=")
            .exits(1)
            .says("is the root or a top-level folder")
            .says("is a variable in the path empty?");
    }
}

#[test]
fn a_folder_that_holds_the_store_or_the_stack_is_not_removed() {
    for path in ["../home", "../home/stacks", "../home/stacks/site/db", "..", "."] {
        let site = site_with(&[file("conf", "x")]);
        site.apply().succeeds();
        site.declare(&[file("conf", "x"), resource("all", "file.absent", path)]);
        site.apply().exits(1).says("Saltern");
        assert_eq!((site.recorded(), site.read("conf")), ("conf".into(), "x\n".into()));
    }
}

mod as_root {
    use super::super::rig::{Namespace, require_root};
    use super::*;

    #[test]
    fn a_device_is_named_and_goes_only_by_force() {
        require_root();
        let site = site_with(&[file("null", "new")]);
        site.ask("mknod null c 1 3");
        site.apply().exits(1).says("`null` is a device, not a file");
        site.declare(&[file("null", "new").spec("force: true")]);
        site.apply().succeeds();
        assert_eq!(site.read("null"), "new\n");
    }

    #[test]
    fn a_recursive_removal_that_meets_a_mount_removes_nothing() {
        for mount in ["mount -t tmpfs disk old/mounted", "mount --bind data old/mounted"] {
            let site = site_with(&[resource("old", "file.absent", "old")]);
            site.ask("mkdir -p old/mounted data; touch old/first");
            let machine = Namespace::new(&site, &format!("{mount}; touch old/mounted/kept"));
            machine.apply().exits(1).says("`[ROOT]/site/old/mounted` is a mount point");
            assert_eq!(machine.ask("find old -type f | sort"), "old/first\nold/mounted/kept");
        }
    }
}
