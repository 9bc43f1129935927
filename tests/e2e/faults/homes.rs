//! Which home a run uses, with and without `sudo`.

use super::rig::{STRACE, file, site_with};

const NO_PLACES: &str = "unset SALTERN_HOME XDG_STATE_HOME XDG_CACHE_HOME";

#[test]
fn only_a_first_run_says_which_store_it_made() {
    let site = site_with(&[file("conf", "x")]);
    let run = |arguments| site.sh(&format!("{NO_PLACES}; HOME=$PWD/user $SALTERN {arguments}"));
    site.ask("mkdir user");
    run("plan").succeeds();
    assert_eq!(site.tree("user"), [""; 0]);
    run("apply --yes").succeeds().says("in `[ROOT]/site/user/.local/state/saltern/stacks/site`");
    run("apply --yes").succeeds().never_says("made the store");
}

#[test]
fn a_home_on_a_network_file_system_gets_a_warning() {
    let site = site_with(&[file("conf", "x")]);
    site.apply().succeeds().never_says("network");
    let nfs = saltern_model::hex(&0x6969_usize.to_ne_bytes());
    site.sh(&format!(
        "{STRACE} -e trace=statfs -e inject=statfs:poke_exit=@arg2={nfs} $SALTERN apply --yes"
    ))
    .succeeds()
    .says("SALTERN_HOME is on a network file system");
}

mod as_root {
    use super::super::rig::{Namespace, OWN_USERS, STRANGER, as_stranger};
    use super::*;
    use crate::support::Site;

    /// A machine whose root lives in `admin/`, with a warm cache, and whose user in `user/`.
    fn two_users(site: &Site) -> Namespace<'_> {
        site.ask("mkdir -p user admin/.cache");
        site.give_to_stranger();
        site.ask(&format!(
            "cp -r ../cache admin/.cache/saltern; chown -R 0 admin
             printf '%s\\n' root:x:0:0::$PWD/admin:/bin/sh user:x:{STRANGER}:1::$PWD/user:/bin/sh > ../passwd"
        ));
        Namespace::new(site, OWN_USERS)
    }

    #[test]
    fn sudo_leaves_nothing_in_the_users_home() {
        let site = site_with(&[file("conf", "x")]);
        let machine = two_users(&site);
        let environment = format!("{NO_PLACES} SALTERN_CACHE; export HOME=$PWD/user");
        machine
            .sh(&format!("{environment}; {}", as_stranger("apply --yes")))
            .succeeds()
            .says("user/.local/state/saltern");
        machine
            .sh(&format!("{environment} XDG_CACHE_HOME=$HOME/.cache; $SALTERN apply --yes"))
            .succeeds();
        machine
            .sh(&format!("{environment}; XDG_STATE_HOME=$HOME/.local/state $SALTERN status"))
            .succeeds();
        assert!(site.exists("admin/.local/state/saltern/stacks/site"));
        assert_eq!(site.ask("find user -uid 0"), "");
        machine
            .sh("SALTERN_HOME=user/.local/state/saltern $SALTERN apply --yes")
            .exits(1)
            .says(&format!("belongs to user {STRANGER}, and this is root"));
    }

    #[test]
    fn without_the_variable_the_home_is_the_users_own() {
        let site = site_with(&[file("conf", "x")]);
        let machine = two_users(&site);
        let apply = format!("{NO_PLACES} HOME; {}", as_stranger("apply --yes"));
        machine.sh(&apply).succeeds().says("[ROOT]/site/user/.local/state/saltern");
        site.ask("echo root:x:0:0::/:/bin/sh > ../passwd");
        machine.sh(&apply).exits(1).says("no home folder").says("set SALTERN_HOME");
    }

    #[test]
    fn a_read_only_home_changes_nothing_and_still_answers() {
        let site = site_with(&[file("conf", "old")]);
        site.apply().succeeds();
        site.declare(&[file("conf", "new")]);
        let machine = Namespace::new(&site, "mount --bind -o ro ../home ../home");
        machine.apply().exits(1).says("Read-only file system").says("SALTERN_HOME");
        assert_eq!(site.read("conf"), "old\n");
        machine
            .sh("$SALTERN status; $SALTERN history; $SALTERN show")
            .succeeds()
            .says("contents: old");
    }
}
