//! Owners, modes, ACLs and extended attributes.

use super::rig::{file, resource, site_with};

#[test]
fn a_rewrite_keeps_extended_attributes_and_the_acl() {
    let site = site_with(&[file("conf", "new")]);
    site.ask("echo old > conf; chmod 640 conf; setfattr -n user.note -v kept conf");
    site.ask("setfacl -m u:54321:rw conf");
    let attributes = "getfattr -d conf; getfacl -n conf; stat -c %a conf";
    let before = site.ask(attributes);
    site.apply().succeeds();
    assert_eq!((site.read("conf"), site.ask(attributes)), ("new\n".into(), before));
}

#[test]
fn a_rewrite_does_not_inherit_the_folders_acl() {
    let site = site_with(&[file("shared/conf", "new")]);
    site.ask("mkdir shared; echo old > shared/conf; setfacl -d -m u:54321:r shared");
    site.apply().succeeds();
    assert_eq!(site.ask("cat shared/conf; getfacl --skip-base shared/conf"), "new");
}

#[test]
fn a_declared_mode_holds_whatever_the_umask() {
    for umask in ["000", "077"] {
        let site = site_with(&[
            file("made/conf", "x").spec("mode: 640, makedirs: true"),
            resource("folder", "file.directory", "folder").spec("mode: 2755"),
        ]);
        site.ask(&format!("umask {umask}; $SALTERN apply --yes"));
        assert_eq!(site.ask("stat -c %a made made/conf folder"), "750\n640\n2755");
        assert_eq!(site.ask("stat -c %a ../home ../home/key"), "700\n600");
    }
}

#[test]
fn a_new_file_is_never_more_readable_than_the_result() {
    let site = site_with(&[file("private/key", "new")]);
    site.ask("mkdir private; echo old > private/key; chmod 600 private/key");
    let applied = site.apply_paused_in_write(|process| {
        let open = format!("find {process}/fd -lname \"$PWD/private/*\" -exec stat -Lc %a {{}} +");
        assert_eq!(site.ask(&open), "600\n600", "the old file and the new one");
    });
    applied.succeeds();
}

mod as_root {
    use super::super::rig::{Namespace, OWN_USERS, STRACE, STRANGER, command, require_root};
    use super::*;

    #[test]
    fn a_rewrite_keeps_owner_setuid_and_label() {
        require_root();
        let site = site_with(&[file("tool", "new")]);
        site.ask(&format!("echo old > tool; chown {STRANGER}:7 tool; chmod 6755 tool"));
        site.ask("setfattr -n security.selinux -v system_u:object_r:bin_t:s0 tool");
        site.apply().succeeds();
        assert_eq!(
            site.ask("cat tool; stat -c '%u:%g %a' tool"),
            format!("new\n{STRANGER}:7 6755")
        );
        site.sh("getfattr -n security.selinux tool").succeeds().says("object_r:bin_t");
    }

    #[test]
    fn setuid_passes_to_a_new_owner_only_if_it_is_declared() {
        require_root();
        let site = site_with(&[
            file("declared", "new").spec("user: 0, mode: 4755"),
            file("rewritten", "new").spec("user: 0"),
            file("reowned", "old").spec("user: 0"),
        ]);
        site.ask(&format!(
            "for it in declared rewritten reowned; do
                 echo old > $it; chown {STRANGER} $it; chmod 4755 $it
             done"
        ));
        site.apply().succeeds();
        assert_eq!(site.ask("stat -c '%u %a' declared rewritten reowned"), "0 4755\n0 755\n0 755");
    }

    #[test]
    fn an_owner_may_have_no_name_or_be_made_earlier_in_the_run() {
        let site = site_with(&[
            file("numbered", "x").spec(&format!("user: {STRANGER}, group: {STRANGER}")),
            command("useradd", "echo app:x:4242:4242::/:/bin/sh >> ../passwd"),
            file("named", "x").spec("user: app").with("require: [useradd]"),
        ]);
        site.write("../passwd", "root:x:0:0::/:/bin/sh\n");
        let machine = Namespace::new(&site, OWN_USERS);
        // At the prompt, so that one process misses the name in its plan and needs it later.
        machine.sh(r#"echo y | script -qec "$SALTERN apply" /dev/null"#).succeeds();
        assert_eq!(site.ask("stat -c %u numbered named"), format!("{STRANGER}\n4242"));
    }

    #[test]
    fn a_failed_look_up_is_not_an_absent_user() {
        let site = site_with(&[file("conf", "x").spec("user: app")]);
        site.write("../passwd", "root:x:0:0::/:/bin/sh\n");
        let machine = Namespace::new(&site, OWN_USERS);
        machine.apply().exits(1).says("there is no user `app`");
        machine
            .sh(&format!(
                "{STRACE} -P /etc/passwd -e trace=openat -e inject=openat:error=EIO $SALTERN apply --yes"
            ))
            .exits(1)
            .says("the name service cannot look up `app`")
            .never_says("there is no user");
        assert!(!site.exists("conf"));
    }
}
