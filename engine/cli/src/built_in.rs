//! What the build script embedded.

use saltern_model::Result;
use saltern_sandbox::Plugin;

/// Each built-in plugin's component, manifest and digest.
static PLUGINS: &[(&[u8], &str, &str)] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

/// The SDK's files and the WIT, each with its path from the repository's root.
pub static SDK: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/sdk.rs"));

pub fn plugins() -> Result<Vec<Plugin>> {
    PLUGINS
        .iter()
        .map(|(component, manifest, digest)| Plugin::built_in(component, manifest, digest))
        .collect()
}

/// Reads the manifests on another core, from the end at which [`plugins`] does not begin.
pub fn read_ahead() {
    let read = || PLUGINS.iter().rev().for_each(|it| drop(Plugin::built_in(it.0, it.1, it.2)));
    let _ = std::thread::Builder::new().name("manifests".into()).spawn(read);
}
