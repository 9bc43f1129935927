//! Secrets: their values are never shown, and one that has no cluster to go to stays in the stack.

use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::connection::Reach;
use saltern_sdk::protocol::pointer;
use saltern_sdk::protocol::secrets::{MASK, hidden};
use saltern_sdk::protocol::state::{Change, Plan, Verdict};

use crate::api::Route;
use crate::diff;
use crate::manifest::{not_text, put, take};
use crate::target::Target;

/// As lenient as the server.
const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, PAD.with_decode_allow_trailing_bits(true));

/// Where Crossplane's credentials go, in a cluster that is there only to run Crossplane.
const CROSSPLANE_NAMESPACE: &str = "crossplane-system";

/// A misspelt `stringData` would not be hidden. This is not in the schema, as `render` prints
/// whatever the files hold.
pub fn check_fields(secret: &Value) -> Result<()> {
    let known = ["apiVersion", "kind", "metadata", "type", "immutable", "data", "stringData"];
    let mut fields = secret.as_object().into_iter().flat_map(|it| it.keys());
    fields.find(|it| !known.contains(&it.as_str())).map_or(Ok(()), |field| {
        let problem = Problem::new(format!("a Secret has no field `{field}`"));
        Err(problem.field(pointer::child("", field)).suggest(field, known))
    })
}

/// Each key with its bytes. Those of `stringData` come last, and so win.
pub fn values(secret: &Value) -> Result<Vec<(&str, Vec<u8>)>> {
    let mut values = Vec::new();
    for map in ["data", "stringData"] {
        for (key, value) in secret[map].as_object().into_iter().flatten() {
            // In `{password:word}`, with no space, the value is part of the key.
            if !key.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it)) {
                return Err(Problem::new(format!(
                    "a key of `{map}` has more than letters, digits, `-`, `_` and `.`"
                ))
                .field(pointer::child("", map))
                .hint("is a space missing after a colon?"));
            }
            let field = || pointer::child(&pointer::child("", map), key);
            let bytes = match value {
                Value::Null => Vec::new(),
                Value::String(text) if map == "stringData" => text.clone().into_bytes(),
                Value::String(text) => {
                    BASE64.decode(text.replace(['\r', '\n'], "")).map_err(|_| {
                        Problem::new(format!("`data.{key}` is not base64"))
                            .field(field())
                            .hint("encode it, or put it under `stringData`")
                    })?
                }
                _ => return Err(not_text(&field())),
            };
            values.push((key.as_str(), bytes));
        }
    }
    Ok(values)
}

/// Moves `stringData` into `data`. The server would do that too, but never drop such a key again.
pub fn fold(secret: &mut Value) -> Result<()> {
    let encoded = values(secret)?.into_iter().map(|(key, bytes)| (key, BASE64.encode(bytes)));
    let data = Value::from_iter(encoded);
    take(secret, "", "stringData");
    take(secret, "", "data");
    if data != json!({}) {
        put(secret, &["data"], data);
    }
    Ok(())
}

/// A server's words without the values of these Secrets, which an admission rule may quote.
pub fn mask(words: String, secrets: [&Value; 2]) -> String {
    let values = secrets.into_iter().flat_map(|it| values(it).unwrap_or_default());
    let spell = |(_, bytes): (&str, Vec<u8>)| {
        let plain = String::from_utf8_lossy(&bytes).trim().to_owned();
        // Masking every `1` would garble the words, and give the value away by where it does.
        let bare = Some(plain.clone()).filter(|it| it.len() >= 4);
        [Some(BASE64.encode(&bytes)), Some(Value::from(plain).to_string()), bare]
    };
    hidden(&words, values.flat_map(spell).flatten().filter(|it| it.len() > 2)).into()
}

/// Which keys differ between two folded Secrets, each named where the manifest has it.
pub fn changed_keys(manifest: &Value, before: &Value, after: &Value) -> Vec<Change> {
    let (before, after) = (&before["data"], &after["data"]);
    let keys = |data: &'_ Value| {
        Vec::from_iter(data.as_object().into_iter().flatten().map(|it| it.0.clone()))
    };
    let dropped = keys(before).into_iter().filter(|key| after.get(key).is_none());
    let changed = keys(after).into_iter().filter(|key| before.get(key) != after.get(key));
    let change = |key: String| {
        let map = if manifest["stringData"].get(&key).is_some() { "/stringData" } else { "/data" };
        let side = |data: &Value| data.get(&key).map(|_| MASK);
        Change {
            sensitive: true,
            ..Change::new(&pointer::child(map, &key), side(before), side(after))
        }
    };
    changed.chain(dropped).map(change).collect()
}

/// The plan for a Secret that stays in the stack, if this is one.
pub fn plan_detached(target: &Target<'_>) -> Result<Option<Plan>> {
    let Target { host, manifest, memory, namespace } = target;
    let why = match target.reach() {
        // One that is in a cluster does not leave it because a kubeconfig is missing.
        Reach::Unconfigured if memory.uid().is_none() => "no cluster is configured".to_owned(),
        Reach::Open
            if (*namespace == CROSSPLANE_NAMESPACE || memory.is_detached())
                && !target.namespace_supplier().is_some_and(|it| it.is_unborn())
                && Route::core("namespaces", "", namespace).is_known_absent(host)? =>
        {
            format!("the cluster has no namespace `{namespace}`")
        }
        _ => return Ok(None),
    };
    let folded = |spec: &Value| {
        let mut spec = spec.clone();
        fold(&mut spec).map(|()| spec)
    };
    let mut plan = match host.previous().filter(|_| memory.is_detached()) {
        Some(previous) => {
            let before = folded(previous.spec.as_deref().unwrap_or(manifest.whole))?;
            Plan::from_changes(diff::objects(manifest, &before, &folded(manifest.whole)?))
        }
        None => {
            let changes = changed_keys(manifest.whole, &Value::Null, &folded(manifest.whole)?);
            Plan { changes, ..Plan::new(Verdict::Create) }
        }
    };
    host.note(format!("kept in the stack, as {why}"));
    host.remember("detached", true);
    host.output("name", manifest.name);
    (plan.detached, plan.hint) = (true, Some(json!({ "detached": true })));
    Ok(Some(plan))
}
