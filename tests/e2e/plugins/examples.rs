//! The example generator and policy, as their READMEs run them.

use crate::support::{Site, plugin, repository};

/// Builds an example, has it pass `plugin test`, and returns its stack and its component.
fn tested(project: &str) -> (Site, String) {
    let (site, component) = (Site::copy_of(&format!("{project}/example")), plugin(project));
    site.run(&format!("plugin test {}", repository(project).display())).succeeds().says("0 failed");
    (site, component)
}

#[test]
fn the_generator_fills_in_files_and_prunes_them() {
    let (site, component) = tested("examples/generator");
    site.run(&format!("apply --yes --plugin {component}"))
        .exits(1)
        .says("there is no parameter `domain`")
        .says("overlay/etc/motd:1")
        .says("overlay/etc/app/app.conf:1");
    assert!(!site.exists("out"));

    let run =
        |command| site.run(&format!("{command} --plugin {component} --var domain=example.org"));
    run("render").succeeds().says("https://app.example.org");
    run("apply --yes").succeeds().says("2 created");
    assert_eq!(site.read("out/etc/motd"), "Welcome to example.org.\n");
    site.sh("rm -r overlay/etc/app").succeeds();
    run("apply --yes").succeeds().says("1 deleted");
    assert_eq!(site.tree("out"), ["etc", "etc/motd"]);
    site.run("destroy --yes").succeeds();
    assert!(!site.exists("out"));
}

#[test]
fn the_policy_judges_resources_and_plans() {
    let (site, component) = tested("examples/policy");
    let run = |command| site.run(&format!("{command} --yes --policy {component}"));
    run("apply --var mode=0644")
        .exits(3)
        .says("opens `out/tls.key` to others")
        .says("saltern.yaml:5");
    assert!(!site.exists("out"));
    run("apply").succeeds().says("3 created");
    run("destroy").exits(3).says("this deletes 3 things");
    assert_eq!(site.tree("out").len(), 3);
    run("destroy --target chain").succeeds().says("it will be deleted");
    site.run("destroy --yes").succeeds().says("2 deleted");
}
