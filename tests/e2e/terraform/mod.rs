//! The Terraform generator.

mod cases;
mod graph;
mod providers;
mod refusals;
mod workflow;

use serde_json::Value;

use crate::support::Site;

const APPLY: &str = "apply -auto-approve";
const PLAN: &str = "plan -detailed-exitcode";

/// A site whose `main.tf` is `text`.
fn configured(text: &str) -> Site {
    let site = Site::new("");
    site.write("main.tf", text);
    site
}

/// The value of one output.
fn output(site: &Site, name: &str) -> Value {
    site.run("output -json").succeeds().json()[name]["value"].take()
}
