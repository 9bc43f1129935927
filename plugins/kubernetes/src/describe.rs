//! Checks a manifest, names its object, and says what goes before it.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::{Reach, Selector, secret_key};
use saltern_sdk::protocol::{IN_CLUSTER, OnRemoval, pointer};

use crate::awaited::Awaited;
use crate::hook::{HOOK, Hook};
use crate::manifest::{Manifest, text};
use crate::options::Flag;
use crate::target::{ID, STACK, Target};
use crate::{kinds, secret};

/// Names a context of the kubeconfig.
const CONTEXT: &str = "saltern.io/context";
/// Names a cluster that the stack makes.
const CLUSTER: &str = "saltern.io/cluster";
/// Set to `true`, lets a change to an immutable field replace the object.
pub const REPLACE: &str = "saltern.io/replace";
/// The generator reads this one.
const PREVENT_DESTROY: &str = "saltern.io/prevent-destroy";
/// Set to `keep`, leaves the object when it leaves the stack.
pub const RESOURCE_POLICY: &str = "helm.sh/resource-policy";

/// Stands for every Namespace, while an object's own is the default of a cluster that is yet to be made.
const SOME_NAMESPACE: &str = "namespace/*";

pub fn describe(target: &Target<'_>) -> Result<Description> {
    let Target { manifest, host, namespace, .. } = target;
    // The call without a connection always comes first.
    if host.connection().is_none() {
        check(manifest, host.kind())?;
        Awaited::of(host)?;
    }
    let selector = selector(manifest)?;
    let mut needs = Vec::new();
    if !namespace.is_empty() {
        needs.push(target.namespace_key(namespace));
    } else if !kinds::is_cluster_scoped(manifest) {
        needs.push(SOME_NAMESPACE.into());
    }
    needs.extend(target.own_definition_key());
    // Several steps may be about one object, and none of them owns it.
    if Hook::of(manifest)?.is_some() || host.observes_only() {
        return Ok(Description { needs, connection: Some(selector), ..Description::default() });
    }
    let (provides, removal_note) = if manifest.is_secret() {
        (Some(secret_key(namespace, manifest.name)), None)
    } else if manifest.is_namespace() {
        let note = "takes along all that is in it, so it stays if it still holds other objects";
        (Some(target.namespace_key(manifest.name)), Some(note))
    } else if manifest.is_definition() {
        let note = "takes along all objects of its kind, so it stays if there still are any";
        let spec = &manifest.whole["spec"];
        (
            Some(target.definition_key(text(&spec["group"]), text(&spec["names"]["kind"]))),
            Some(note),
        )
    } else {
        (None, None)
    };
    let removal_note = match Flag::DeleteContents.is_set(host) {
        true => removal_note.and_then(|it| it.split(',').next()),
        false => removal_note,
    };
    let stays = target.is_unowned()
        || manifest.annotation(RESOURCE_POLICY).is_some_and(says_keep)
        || (manifest.is_namespace() && kinds::is_system_namespace(manifest.name));
    // The host drops an identity that is given before the connection is known.
    let has_place = host
        .connection()
        .is_some_and(|it| !manifest.is_secret() || it.reach != Reach::Unconfigured);
    let is_some_namespace = manifest.is_namespace() && host.connection().is_none();
    Ok(Description {
        identity: (has_place && !target.is_unowned()).then(|| target.in_realm(&target.id())),
        provides: provides
            .into_iter()
            .chain(is_some_namespace.then(|| SOME_NAMESPACE.into()))
            .collect(),
        needs,
        connection: Some(selector),
        rank: Some(kinds::rank(manifest)),
        on_removal: stays.then_some(OnRemoval::Keep),
        removal_note: removal_note.map(Into::into),
        ..Description::default()
    })
}

pub fn says_keep(policy: &str) -> bool {
    policy.trim().eq_ignore_ascii_case("keep")
}

fn check(manifest: &Manifest<'_>, kind: &str) -> Result<()> {
    let group = if manifest.group.is_empty() { "core" } else { manifest.group };
    if kind.trim_start_matches(IN_CLUSTER).split_once('/') != Some((group, manifest.kind)) {
        let own = format!("{group}/{}", manifest.kind);
        let problem = format!("the resource's kind is `{kind}`, but its spec is a `{own}`");
        return Err(Problem::new(problem).field("/kind"));
    }
    manifest.check_text_maps()?;
    let known = [CONTEXT, CLUSTER, REPLACE, PREVENT_DESTROY, HOOK, STACK, ID];
    let annotations = manifest.annotations().as_object().into_iter().flatten();
    for (name, value) in annotations.filter(|(name, _)| name.starts_with("saltern.io/")) {
        let blame =
            |words| Problem::new(words).field(pointer::child("/metadata/annotations", name));
        if !known.contains(&name.as_str()) {
            // Passed over, a misspelt context would send the object to another cluster.
            return Err(blame(format!("there is no annotation `{name}`")).suggest(name, known));
        } else if name == REPLACE && !matches!(text(value), "true" | "false") {
            return Err(blame(format!("`{name}` must be \"true\" or \"false\"")));
        } else if text(value).is_empty() {
            return Err(blame(format!("`{name}` must not be empty")));
        }
    }
    if manifest.is_secret() {
        secret::check_fields(manifest.whole)?;
        secret::values(manifest.whole)?;
    }
    Ok(())
}

fn selector(manifest: &Manifest<'_>) -> Result<Selector> {
    let [context, from] = [CONTEXT, CLUSTER].map(|it| manifest.annotation(it).map(str::to_owned));
    if context.is_some() && from.is_some() {
        let problem = Problem::new(format!("`{CONTEXT}` and `{CLUSTER}` both say where it goes"));
        return Err(problem.field("/metadata/annotations").hint("keep one of them"));
    }
    Ok(Selector { context, from, ..Selector::default() })
}
