//! A policy with one rule for each resource, and one for the whole plan.

use saltern_sdk::prelude::*;

const MOST_DELETIONS: usize = 2;

#[derive(Default)]
struct Careful;

impl Policy for Careful {
    /// A key is for its owner alone.
    fn check_resource(&mut self, resource: &Candidate, findings: &mut Findings) -> Result<()> {
        let name = resource.spec["name"].as_str().unwrap_or_default();
        if resource.kind != "file.managed" || !name.ends_with(".key") {
            return Ok(());
        }
        // A mode may be written as text or as a number.
        match resource.spec.get("mode").map(|mode| mode.to_string().replace('"', "")) {
            Some(mode) if mode.ends_with("00") => {}
            Some(mode) => findings.deny(format!("the mode {mode} opens `{name}` to others")),
            None => findings.deny(format!("`{name}` needs a mode, such as 0600")),
        }
        Ok(())
    }

    /// Many deletions at once are more often a slip than a wish.
    fn check_plan(&mut self, plan: &Value, findings: &mut Findings) -> Result<()> {
        let resources = plan["resources"].as_array().into_iter().flatten();
        let is_lost = |it: &&Value| it["action"] == "delete" || it["action"] == "replace";
        let lost = Vec::from_iter(resources.filter(is_lost).filter_map(|it| it["id"].as_str()));
        if lost.len() > MOST_DELETIONS {
            let count = lost.len();
            findings.deny(format!("this deletes {count} things, and the most is {MOST_DELETIONS}"));
        } else {
            lost.iter().for_each(|id| findings.about(id).warn("it will be deleted"));
        }
        Ok(())
    }
}

export_policy!(Careful);

#[cfg(test)]
mod tests {
    use saltern_sdk::fake::FakeHost;
    use saltern_sdk::protocol::policy::Severity;

    use super::*;

    #[test]
    fn a_key_needs_a_private_mode() -> Result<()> {
        let mut host = FakeHost::default();
        let mut check = |spec| host.check_resource(&mut Careful, "file.managed", spec);
        assert_eq!(check(json!({ "name": "tls.key", "mode": "0640" }))?.len(), 1);
        assert_eq!(check(json!({ "name": "tls.key" }))?.len(), 1);
        assert_eq!(check(json!({ "name": "tls.key", "mode": 600 }))?, []);
        assert_eq!(check(json!({ "name": "tls.crt", "mode": "0644" }))?, []);
        Ok(())
    }

    #[test]
    fn warns_of_a_few_deletions_and_denies_many() -> Result<()> {
        let severities = |actions: &[&str]| -> Result<Vec<Severity>> {
            let resources = actions.iter().map(|action| json!({ "id": "it", "action": action }));
            let plan = json!({ "resources": Value::from_iter(resources) });
            let found = FakeHost::default().check_plan(&mut Careful, plan)?;
            Ok(found.iter().map(|violation| violation.severity).collect())
        };
        assert_eq!(severities(&["delete", "update", "replace"])?, [Severity::Warn; 2]);
        assert_eq!(severities(&["delete", "delete", "replace"])?, [Severity::Deny]);
        Ok(())
    }
}
