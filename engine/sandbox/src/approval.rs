//! What a plugin asks for beyond the paths in its specs, in the words that the operator approves.
//!
//! Lock files hold these sentences, so rewording one makes every operator approve it again.

use std::collections::BTreeSet;

use saltern_model::Result;
use saltern_model::protocol::access::Notes;
use saltern_model::protocol::connection::Provider;
use saltern_model::protocol::manifest::{Endpoint, Manifest};
use serde_json::Value;

use crate::Plugin;

/// The operator.
pub trait Approver: Send + Sync {
    /// Fails unless the plugin may do each of these things.
    fn approve(&self, plugin: &Plugin, asks: &BTreeSet<String>) -> Result<()>;
}

/// The schema of each kind and function, with the words for that.
pub fn schemas_of(manifest: &Manifest) -> impl Iterator<Item = (String, &Value)> {
    let kinds = manifest.kinds.iter().map(|(name, it)| (format!("`{name}`"), &it.schema));
    let function = |(name, it)| (format!("the function `{name}`"), it);
    let beacons =
        manifest.beacons.iter().map(|it| (format!("the beacon `{}`", it.0), &it.1.schema));
    kinds
        .chain(beacons)
        .chain(manifest.functions.iter().map(|(name, it)| (name, &it.schema)).map(function))
}

/// All that a manifest asks for, but for endpoints whose URL only a spec can give.
pub fn asks_of(manifest: &Manifest) -> BTreeSet<String> {
    let wants = &manifest.capabilities;
    let mut asks = BTreeSet::new();
    for program in &wants.programs {
        let when = if program.read_only { " and in a plan too" } else { "" };
        let argv = Value::from(program.argv.as_slice());
        asks.insert(format!("run, outside the sandbox{when}, the program {argv}"));
    }
    for (name, schema) in schemas_of(manifest) {
        for (field, note) in Notes::of(schema).unwrap_or_default().iter() {
            let scope = note.grant.filter(|scope| scope.is_command());
            asks.extend(scope.map(|scope| format!("{} `{field}` of {name}", scope.in_words())));
            if note.links {
                asks.insert(format!(
                    "move files and make symlinks to anywhere at `{field}` of {name}"
                ));
            }
        }
    }
    asks.extend(wants.paths.iter().map(|it| format!("{} `{}`", it.grant.in_words(), it.path)));
    asks.extend(wants.secrets.iter().map(|name| format!("read the value of the secret `{name}`")));
    let fixed = wants.endpoints.values().filter(|endpoint| endpoint.field.is_none());
    asks.extend(fixed.filter_map(|endpoint| match endpoint.provider {
        Some(Provider::Kubernetes) => {
            Some(endpoint_ask(endpoint, "any of your Kubernetes clusters"))
        }
        _ => Some(endpoint_ask(endpoint, endpoint.url.as_ref()?)),
    }));
    if wants.provider().is_some() {
        asks.insert(
            "act with your credentials there, and name the accounts and clusters that other resources sign in to"
                .into(),
        );
    }
    asks.extend(wants.generators.iter().map(|name| format!("start the generator `{name}`")));
    asks.extend(wants.functions.iter().map(|name| {
        format!("call the function `{name}`, and so do all that it does, in or outside the sandbox")
    }));
    if wants.downloads {
        asks.insert("have Saltern download files and git repositories from any server".into());
    }
    if wants.sources {
        asks.insert("read any git repository, decrypted with your filters' keys".into());
    }
    if wants.tools {
        asks.insert(
            "have the tools in your config run, outside the sandbox, on any of those".into(),
        );
    }
    if wants.disk_space {
        asks.insert("learn how full any of this machine's file systems is".into());
    }
    if wants.reads_machine {
        asks.insert("read any of this machine's files, for a stack that is on it".into());
    }
    asks.extend(wants.environment.iter().map(|it| format!("read the environment variable `{it}`")));
    if wants.declares_commands {
        asks.insert("declare resources that run programs outside the sandbox".into());
    }
    asks
}

/// Approving this pins the endpoint's secret to that one URL.
pub fn endpoint_ask(endpoint: &Endpoint, url: &str) -> String {
    let other = endpoint.variable.as_ref().map(|it| format!(", or where `${it}` points,"));
    let (other, methods) = (other.unwrap_or_default(), endpoint.read_only_methods().join(", "));
    let mut ask = format!("reach `{url}`{other} with {methods} in a plan");
    if !endpoint.methods.is_empty() {
        ask += &format!(", and {} in an apply", endpoint.methods.join(", "));
    }
    if !endpoint.headers.is_empty() {
        ask += &format!(", setting the headers {}", endpoint.headers.join(", "));
    }
    if let Some(auth) = &endpoint.auth {
        ask +=
            &format!(", while Saltern sends the secret `{}` there as {}", auth.secret, auth.header);
    }
    ask
}
