//! Symlinks and hard links on a managed path.

use super::rig::{file, resource, site_with};

#[test]
fn writes_the_target_of_a_link_and_shows_both() {
    let site = site_with(&[file("resolv.conf", "new")]);
    site.ask("mkdir run; echo old > run/stub; ln -s $PWD/run/stub resolv.conf");
    site.run("plan")
        .succeeds()
        .says("is `[ROOT]/site/run/stub`, through the symlink `[ROOT]/site/resolv.conf`");
    site.apply().succeeds();
    assert_eq!(site.read("run/stub"), "new\n");
    assert_eq!(site.ask("readlink resolv.conf"), "[ROOT]/site/run/stub");
    site.apply().succeeds().says("No changes");
}

#[test]
fn a_parent_may_be_a_link_that_leads_out() {
    let site = site_with(&[file("var/run/app/pid", "1").spec("makedirs: true")]);
    site.ask("mkdir var ../run; ln -s ../../run var/run");
    site.apply().succeeds();
    assert_eq!(site.read("../run/app/pid"), "1\n");
    site.run("destroy --yes").succeeds();
    assert_eq!(site.ask("ls -A ../run; readlink var/run"), "../../run");
}

#[test]
fn a_dangling_link_gets_its_target() {
    let site = site_with(&[file("link", "new")]);
    site.ask("ln -s target link");
    site.apply().succeeds();
    assert_eq!(site.ask("readlink link; cat target"), "target\nnew");
}

#[test]
fn removal_unlinks_only_the_link() {
    let site = site_with(&[
        resource("plain", "file.absent", "to-file"),
        resource("slashed", "file.absent", "to-folder/"),
        resource("own", "file.symlink", "own").spec("target: data"),
    ]);
    site.ask("mkdir data; echo kept > data/file; ln -s data/file to-file; ln -s data to-folder");
    site.apply().succeeds();
    site.run("destroy --yes").succeeds();
    assert_eq!(site.tree("."), ["data", "data/file", "saltern.yaml"]);
}

#[test]
fn a_loop_fails_only_its_resource() {
    let site = site_with(&[file("ping", "x"), file("other", "x")]);
    site.ask("ln -s ping pong; ln -s pong ping");
    site.apply().exits(1).says("cannot resolve `ping`: its symlinks form a loop");
    assert_eq!(site.recorded(), "other");
}

#[test]
fn a_link_that_changed_since_the_plan_is_not_followed() {
    let site = site_with(&[file("current/conf", "new")]);
    site.ask("mkdir blue green; ln -s blue current");
    site.sh(r#"
        { until grep -qs y/N ../screen; do sleep 0.01; done; ln -sfn green current; echo y; } |
            script -qefc "$SALTERN apply" ../screen"#)
        .exits(1)
        .says("it led to `[ROOT]/site/blue/conf`, and now leads to `[ROOT]/site/green/conf`");
    assert_eq!(site.ask("find blue green -type f"), "");
}

#[test]
fn a_delete_does_not_follow_a_link_that_replaced_a_parent() {
    let site = site_with(&[file("app/conf", "mine")]);
    site.ask("mkdir app other; echo theirs > other/conf");
    site.apply().succeeds();
    site.ask("rm -r app; ln -s other app");
    site.run("destroy --yes").exits(1).says("a symlink on its path has changed");
    assert_eq!(site.read("other/conf"), "theirs\n");
}

#[test]
fn other_hard_links_keep_their_contents_and_mode() {
    let site = site_with(&[file("edited", "new"), file("closed", "old").spec("mode: 600")]);
    site.ask("for it in edited closed; do echo old > $it; chmod 644 $it; ln $it $it.twin; done");
    let applied = site.apply().succeeds();
    assert_eq!(applied.stdout.matches("it had other hard links").count(), 2, "{applied}");
    assert_eq!(site.ask("cat edited edited.twin"), "new\nold");
    assert_eq!(site.ask("stat -c %a closed closed.twin"), "600\n644");
}

mod as_root {
    use super::super::rig::{STRANGER, require_root};
    use super::*;

    #[test]
    fn follows_another_users_link_only_to_what_they_own() {
        require_root();
        let site = site_with(&[file("user/.ssh/keys", "key"), file("user/profile", "new")]);
        site.ask(&format!(
            "mkdir -p admin user/dotfiles; echo old > admin/shadow
             ln -s ../admin user/.ssh; ln -s ../admin/shadow user/profile; chown -hR {STRANGER} user"
        ));
        site.apply()
            .exits(1)
            .says(&format!("the symlink `[ROOT]/site/user/.ssh` belongs to user {STRANGER}"))
            .says("leads to `[ROOT]/site/admin/shadow`, which is not theirs");
        assert_eq!(site.ask("ls admin; cat admin/shadow"), "shadow\nold");

        site.ask(&format!(
            "cd user; ln -sfn dotfiles .ssh; ln -sf dotfiles/profile .; chown -hR {STRANGER} ."
        ));
        site.apply().succeeds();
        assert_eq!(site.ask("cat user/dotfiles/{keys,profile}"), "key\nnew");
    }

    #[test]
    fn does_not_copy_a_source_through_another_users_link() {
        require_root();
        let site = site_with(&[resource("copy", "file.managed", "copy").spec("source: upload")]);
        site.ask(&format!(
            "echo hunter2 > private; ln -s private upload; chown -h {STRANGER} upload"
        ));
        site.apply().exits(1).says("which is not theirs").never_says("hunter2");
        assert!(!site.exists("copy"));
    }
}
