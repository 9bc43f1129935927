//! Packages, services and accounts, in a chroot whose every change goes to memory.

mod as_root {
    use super::super::rig::{Namespace, command, resource, site_with};
    use crate::support::{Ran, Site};

    const SETUP: &str = r#"mkdir ../layers ../chroot; mount -t tmpfs none ../layers; cd ..
        mkdir layers/upper layers/work
        mount -t overlay -o lowerdir=/,upperdir=layers/upper,workdir=layers/work none chroot
        mount -t tmpfs none chroot/run; mount -t proc none chroot/proc; mount --rbind /dev chroot/dev
        for shared in "$PWD" "$SALTERN_CACHE" "$(dirname "$SALTERN")"; do
          mkdir -p "$shared" "chroot$shared"; mount --bind "$shared" "chroot$shared"
        done
        rm -f chroot/etc/apt/sources.list chroot/etc/apt/sources.list.d/*; cd "$OLDPWD""#;

    struct Machine<'a>(&'a Site, Namespace<'a>);

    impl<'a> Machine<'a> {
        fn new(site: &'a Site) -> Self {
            Self(site, Namespace::new(site, SETUP))
        }

        fn sh(&self, script: &str) -> Ran {
            self.0.write("../script", format!("cd '{}'\n{script}", self.0.path("").display()));
            self.1.sh(r#"chroot ../chroot bash -e "$PWD/../script""#)
        }

        #[track_caller]
        fn ask(&self, script: &str) -> String {
            self.sh(script).succeeds().stdout.trim_end().to_owned()
        }

        /// Applies, and finds nothing more to do.
        #[track_caller]
        fn converge(&self) -> Ran {
            self.sh("$SALTERN apply --yes; $SALTERN plan --detailed-exitcode").succeeds()
        }
    }

    #[test]
    fn packages_are_installed_pinned_held_upgraded_and_purged() {
        let site = site_with(&[]);
        let machine = Machine::new(&site);
        machine.ask(
            r"mkdir /srv/debs; cd /srv/debs
              for it in demo-a:1.0 demo-a:2.0 demo-b:1.0; do
                mkdir -p /srv/$it/DEBIAN; file=${it/:/_}.deb
                printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: T <t@example.org>\nDescription: demo\n' \
                  ${it/:/ } | tee -a Packages > /srv/$it/DEBIAN/control
                dpkg-deb --build /srv/$it $file
                printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' $file $(stat -c %s $file) $(sha256sum < $file | head -c 64) >> Packages
              done",
        );
        let repository = resource("repo", "pkgrepo.managed", "deb [trusted=yes] file:/srv/debs ./")
            .spec("file: /etc/apt/sources.list.d/demo.list");
        let state = || machine.ask("dpkg-query -Wf '${db:Status-Abbrev}${Version} ' 'demo-*'");
        let both = resource("both", "pkg.installed", "both").with("require: [repo]");
        site.declare(&[repository, both.spec("pkgs: [demo-a: '1.*', demo-b], hold: true")]);
        machine.converge();
        assert_eq!(state(), "hi 1.0 hi 1.0");
        let free = resource("free", "pkg.unheld", "free").spec("pkgs: [demo-a, demo-b]");
        let newest = resource("a", "pkg.latest", "demo-a").with("require: [free]");
        site.declare(&[free, newest, resource("b", "pkg.purged", "demo-b").with("require: [a]")]);
        machine.converge();
        assert_eq!(state(), "ii 2.0");
        site.declare(&[resource("a", "pkg.installed", "demo-.")]);
        machine.sh("$SALTERN apply --yes").exits(1).says("no repository has a package `demo-.`");
    }

    #[test]
    fn a_user_is_made_with_its_groups_and_keys_and_runs_a_command() {
        let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 laptop";
        let user = resource("user", "user.present", "demo").with("require: [group]");
        let group = resource("group", "group.present", "crew").spec("gid: 4321");
        let authorized =
            |kind| resource("key", kind, key).spec("user: demo").with("require: [user]");
        let site = site_with(&[
            group.clone(),
            user.clone()
                .spec("groups: [crew], password: $6$salt$hash, fullname: De Mo, maxdays: 9"),
            authorized("ssh_auth.present").spec("options: ['command=\"a b\"']"),
            command("who", "id -Gn > who")
                .spec("runas: demo, cwd: /home/demo, creates: /home/demo/who")
                .with("require: [user]"),
        ]);
        let machine = Machine::new(&site);
        machine.converge().never_says("$hash");
        assert_eq!(machine.ask("getent shadow demo | cut -d: -f2,5"), "$6$salt$hash:9");
        assert_eq!(
            machine.ask("cd ~demo; cat who .ssh/authorized_keys; stat -c '%U %a' .ssh/*"),
            format!("demo crew\ncommand=\"a b\" {key}\ndemo 600")
        );
        site.declare(&[
            group.clone(),
            user.clone().spec("groups: []"),
            authorized("ssh_auth.absent"),
        ]);
        machine.converge();
        assert_eq!(machine.ask("id -Gn demo; cat ~demo/.ssh/authorized_keys"), "demo");
        site.declare(&[group, user.spec("uid: 4999")]);
        machine.sh("$SALTERN apply --yes").exits(1).says("allow_uid_change");
        site.declare(&[resource("user", "user.absent", "demo").spec("purge: true")]);
        machine.converge();
        machine.ask("test ! -e /home/demo");
    }

    #[test]
    fn a_service_is_started_enabled_and_stopped_and_settings_are_kept() {
        let site = site_with(&[
            resource("service", "service.running", "demo").spec("enable: true"),
            resource("host", "host.present", "db.example.org").spec("ip: 192.0.2.7"),
            // This parameter belongs to the test's own namespace.
            resource("domain", "sysctl.present", "kernel.domainname").spec("value: demo"),
            resource("choice", "alternatives.install", "demo")
                .spec("link: /usr/bin/demo, path: /bin/true, priority: 5"),
        ]);
        let machine = Machine::new(&site);
        site.write(
            "script",
            "#!/bin/sh\n### BEGIN INIT INFO\n# Provides: demo\n# Default-Start: 2 3 4 5\n\
             # Default-Stop: 0 1 6\n### END INIT INFO\n\
             case $1 in start) touch /run/demo;; stop) rm /run/demo;; status) test -e /run/demo;; esac\n",
        );
        machine.ask("install script /etc/init.d/demo");
        machine.converge();
        machine.ask(
            "test -e /run/demo -a -e /etc/rc3.d/S*demo; grep -q 7.*db.example /etc/hosts; demo",
        );
        assert_eq!(
            machine.ask("domainname; tail -1 /etc/sysctl.conf"),
            "demo\nkernel.domainname = demo"
        );
        site.declare(&[resource("service", "service.dead", "demo").spec("enable: false")]);
        machine.converge();
        machine.ask("test ! -e /run/demo -a -e /etc/rc3.d/K*demo");
    }
}
