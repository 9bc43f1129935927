//! Disks that are full, read-only or dead.

mod as_root {
    use super::super::rig::{Namespace, file, resource, site_with};

    const FILL: &str = "fill() { cat /dev/zero > $1/filler || true; }";

    /// `spoil` makes `disk/`, which holds `conf` and `same`, refuse a write for this `cause`.
    fn fails_cleanly(options: &str, spoil: &str, cause: &str) {
        let site = site_with(&[file("disk/same", "old")]);
        let machine = Namespace::new(
            &site,
            &format!(
                "mkdir disk; mount -t tmpfs -o {options} disk disk; echo old | tee disk/conf disk/same
                 {FILL}; {spoil}"
            ),
        );
        machine.apply().succeeds().says("No changes");
        let before = machine.ask("ls -A disk");
        site.declare(&[file("disk/same", "old"), file("disk/conf", "new"), file("other", "x")]);
        machine
            .apply()
            .exits(1)
            .says(&format!("cannot write `disk/conf`: {cause}"))
            .says("1 created, 1 unchanged, 1 failed");
        assert_eq!(
            (machine.ask("ls -A disk"), machine.ask("cat disk/conf")),
            (before, "old".into())
        );
    }

    #[test]
    fn no_space() {
        fails_cleanly("size=64k", "fill disk", "No space left on device");
    }

    #[test]
    fn no_inodes() {
        let use_up = "while touch disk/$((count += 1)); do :; done";
        fails_cleanly("nr_inodes=8", use_up, "No space left on device");
    }

    #[test]
    fn read_only() {
        fails_cleanly("size=64k", "mount -o remount,ro disk", "Read-only file system");
    }

    #[test]
    fn immutable() {
        fails_cleanly("size=64k", "chattr +i disk/conf disk/same", "Operation not permitted");
    }

    #[test]
    fn with_no_room_for_the_intent_nothing_is_created_or_deleted() {
        let site = site_with(&[file("old", "x")]);
        let machine =
            Namespace::new(&site, "mkdir ../home; mount -t tmpfs -o size=4m home ../home");
        machine.apply().succeeds();
        machine.ask(&format!("{FILL}; fill ../home"));
        machine.apply().succeeds().says("No changes");
        machine.sh("$SALTERN status").succeeds().says("applied");
        machine.sh("$SALTERN destroy --yes").exits(1).says("No space left on device");
        site.declare(&[file("new", "x")]);
        machine.apply().exits(1).says("No space left on device");
        assert_eq!(site.tree("."), ["old", "saltern.yaml"]);

        machine.ask("rm ../home/filler");
        machine.apply().succeeds().says("1 created, 1 deleted");
    }

    #[test]
    fn a_dead_mount_times_out_and_holds_up_nothing_else() {
        let site = site_with(&[
            file("dead/conf", "x"),
            resource("copy", "file.managed", "copy").spec("source: dead/original"),
            resource("inside", "cmd.run", "true").spec("cwd: dead/folder"),
            file("other", "x"),
        ]);
        site.configure("limits: { file-time: 1s }");
        let machine = Namespace::new(
            &site,
            "mkdir dead; exec 7<> /dev/fuse
             mount -i -t fuse -o fd=7,rootmode=40000,user_id=0,group_id=0 dead dead",
        );
        // The time limit only turns a hang into a failure.
        let ran = machine.sh("timeout -s KILL 60 $SALTERN apply --yes --parallelism 1 -o json");
        let ran = ran.exits(1).says("the file system did not answer in time");
        assert_eq!(ran.actions(), "conf:failed copy:failed inside:failed other:create");
    }
}
