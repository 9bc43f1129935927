//! A Saltern policy.

use saltern_sdk::prelude::*;

#[derive(Default)]
struct NoWorldWritable;

impl Policy for NoWorldWritable {
    // Implement `check_plan` too, to judge all the changes of a run together.
    fn check_resource(&mut self, resource: &Candidate, findings: &mut Findings) -> Result<()> {
        // A mode may be written as text or as a number.
        let mode = resource.spec["mode"].to_string().replace('"', "");
        if mode.ends_with(['2', '3', '6', '7']) {
            findings.deny(format!("the mode {mode} lets anyone write to it"));
        }
        Ok(())
    }
}

export_policy!(NoWorldWritable);

#[cfg(test)]
mod tests {
    use saltern_sdk::fake::FakeHost;

    use super::*;

    #[test]
    fn denies_only_world_writable_modes() -> Result<()> {
        let mut host = FakeHost::default();
        let mut check = |spec| host.check_resource(&mut NoWorldWritable, "file.managed", spec);
        assert_eq!(check(json!({ "mode": "0666" }))?.len(), 1);
        assert_eq!(check(json!({ "mode": 644 }))?, []);
        Ok(())
    }
}
