//! Stacks for `tests/plugins/courier`, which sends whatever request its spec describes.

use serde_json::{Value, json};

use crate::support::{Ran, Site, plugin, repository};

pub const TOKEN: &str = "tok-5f1c9a7e3b2d4860";
/// Loads the site's copy of the plugin, and grants it nothing.
pub const LOAD: &str = "--plugin courier.wasm --secret token=../token";

/// A site with the plugin, its manifest and the token.
pub fn site() -> Site {
    let site = Site::new("");
    std::fs::copy(plugin("tests/plugins/courier"), site.path("courier.wasm")).unwrap();
    std::fs::copy(repository("tests/plugins/courier/plugin.yaml"), site.path("plugin.yaml"))
        .unwrap();
    site.write("../token", format!("{TOKEN}\n"));
    site
}

/// Makes the stack one request, with what came back as its outputs.
pub fn declare(site: &Site, spec: Value) {
    let stack = json!({
        "resources": { "it": { "kind": "courier.request", "spec": spec } },
        "outputs": {
            "status": "${{ resources.it.outputs.status }}",
            "backwards": "${{ resources.it.outputs.backwards }}",
        },
    });
    site.write("saltern.yaml", format!("{stack:#}"));
}

/// Applies the stack, with all that the plugin asks for granted.
pub fn apply(site: &Site) -> Ran {
    site.run(&format!("apply --yes --grant courier {LOAD}"))
}

pub fn send(site: &Site, spec: Value) -> Ran {
    declare(site, spec);
    apply(site)
}

/// The status that the plugin last got.
pub fn status(site: &Site) -> u16 {
    site.run("output status --raw").succeeds().stdout.trim().parse().unwrap()
}

/// The headers and the body that the plugin last got.
pub fn received(site: &Site) -> String {
    site.run("output backwards --raw").succeeds().stdout.chars().rev().collect()
}
