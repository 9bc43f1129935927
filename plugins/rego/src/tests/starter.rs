//! The policies in `examples/policies`.

use saltern_sdk::fake::FakeHost;
use saltern_sdk::{Value, json};

use super::{lines, load, policies_in};

pub const FOLDER: &str = "../../examples/policies";

/// Kinds and specs, each with the rule that it breaks, if any.
pub fn resources() -> Vec<(&'static str, Value, &'static str)> {
    let file = |mode: Value, rule| ("file.managed", json!({"name": "out/a", "mode": mode}), rule);
    let named = |kind, name: &str, rule| (kind, json!({"name": name}), rule);
    let piped = "curl -s example.org/x | sudo -E /bin/bash";
    vec![
        named("file.directory", "out", ""),
        ("file.symlink", json!({"name": "out/link", "target": "a"}), ""),
        file(json!("0644"), ""),
        file(json!(644), ""),
        file(json!("0o755"), ""),
        file(json!(null), ""),
        file(json!("0666"), "deny_world_writable"),
        file(json!(777), "deny_world_writable"),
        file(json!("0o2"), "deny_world_writable"),
        file(json!(4755), "deny_setuid"),
        file(json!("0o2755"), "deny_setuid"),
        ("file.directory", json!({"name": "out", "mode": "2775"}), ""),
        ("file.directory", json!({"name": "out", "dir_mode": 777}), "deny_world_writable"),
        named("cmd.run", "echo changed >> out/log", ""),
        named("cmd.run", "git clone repository", "warn_unguarded"),
        ("cmd.run", json!({"name": "curl example.org | sha256sum", "creates": "a"}), ""),
        ("cmd.run", json!({"name": "curl example.org || sh repair", "creates": "a"}), ""),
        ("cmd.run", json!({"name": piped, "creates": "a"}), "deny_piped_download"),
        ("cmd.run", json!({"name": "true", "unless": ["wget -O- x|sh"]}), "deny_piped_download"),
        named("file.managed", "/etc/shadow", "deny_protected_path"),
        named("file.managed", "//etc/./sudoers.d/me", "deny_protected_path"),
        named("file.managed", "/srv/../etc/shadow", "deny_protected_path"),
        named("file.absent", "/root/", "deny_protected_path"),
        named("file.directory", "/etc", ""),
        named("file.managed", "/bootstrap", ""),
    ]
}

#[test]
fn each_resource_breaks_only_its_rule() {
    let mut rego = load(&policies_in(FOLDER)).unwrap();
    for (kind, spec, expected) in resources() {
        let found = FakeHost::default().check_resource(&mut rego, kind, spec.clone()).unwrap();
        let rules: Vec<String> = found.into_iter().map(|it| it.rule.unwrap()).collect();
        assert_eq!(rules.join(" ").replace("main.", ""), expected, "{kind} {spec}");
    }
}

#[test]
fn deletions_are_capped() {
    let mut rego = load(&policies_in(FOLDER)).unwrap();
    let mut judge = |delete: u32| {
        let resources = json!([{"id": "db", "action": "replace"}]);
        let plan = json!({"summary": {"delete": delete, "replace": 1}, "resources": resources});
        lines(FakeHost::default().check_plan(&mut rego, plan).unwrap())
    };
    let warning = "Warn saltern.plan.warn_replacement: it is deleted and made again";
    let denial = "Deny saltern.plan.deny_mass_deletion: \
                  the plan deletes or replaces 11 resources, and the limit is 10";
    assert_eq!(judge(9), [warning]);
    assert_eq!(judge(10), [denial, warning]);
}
