//! The README's first example, from first apply to destroy.

use insta::assert_snapshot;

use crate::support::Site;

#[test]
fn applies_repairs_and_undoes() {
    let site = Site::copy_of("examples/quickstart");
    site.run("apply --yes").succeeds().says("Applied: 5 created").says("stdout: motd: OK");
    let motd = site.read("out/motd");
    assert_eq!(
        site.tree("."),
        ["out", "out/latest", "out/motd", "out/motd.sha256", "saltern.yaml"]
    );
    site.run("apply --yes").succeeds().says("No changes: 5 unchanged");

    site.sh("sed -i s/Hello/Goodbye/ out/motd; chmod 600 out/motd").succeeds();
    assert_snapshot!(site.run("plan --detailed-exitcode"), @r#"
    exit: 2
    ~ update   motd    file.managed  saltern.yaml:12
        mode: "0600" -> "0644"  (changed outside Saltern)
        contents:  (changed outside Saltern)
          @@ -1,2 +1,2 @@
          -Goodbye from Saltern.
          +Hello from Saltern.
           This file is put back whenever it drifts.
    > run      verify  cmd.run       saltern.yaml:32  `motd` changed
        name: "sha256sum --check motd.sha256"

    Plan: 2 to update, 3 unchanged
    "#);
    assert!(site.read("out/motd").starts_with("Goodbye"));
    site.run("apply --yes").succeeds().says("-Goodbye from Saltern.");
    assert_eq!(site.read("out/motd"), motd);
    site.run("plan --detailed-exitcode").succeeds();

    site.run("destroy --yes").succeeds().says("4 deleted, 1 released");
    assert_eq!(site.tree("."), ["saltern.yaml"]);
}

#[test]
fn init_writes_a_stack_that_applies_and_overwrites_nothing() {
    let site = Site::new("");
    site.run("init").succeeds();
    site.run("apply --yes").succeeds();
    assert_eq!(site.read("out/motd"), "Hello\n");
    site.write("saltern.yaml", "name: mine\n");
    site.run("init").succeeds().says("nothing was written");
    assert_eq!(site.read("saltern.yaml"), "name: mine\n");
}
