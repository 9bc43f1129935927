//! What a plain apply gets wrong when fields change hands, and the steps that put it right.

use std::collections::BTreeSet;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::pointer;

use crate::api::{Answer, MANAGER, Mode, Route};
use crate::apply_set::PART_OF;
use crate::live::Live;
use crate::manifest::{LAST_APPLIED, SERVER_METADATA, items, put, take, text};
use crate::refusal::Refusal;
use crate::target::{ID, STACK, Target};
use crate::{field_set, kinds};

/// The tools that apply whole manifests. Left with their fields, they would hold on to whatever
/// the manifest drops.
const PREDECESSORS: [&str; 5] =
    ["kubectl-client-side-apply", "kubectl", "kubectl-last-applied", "before-first-apply", "helm"];

/// Terraform's providers go by these, or by their program's name, which ends with its version.
const TERRAFORM: [&str; 3] = ["HashiCorp", "Terraform", "terraform-provider-"];

const MOST_FIELDS_NAMED: usize = 5;

pub struct Handover<'a> {
    target: &'a Target<'a>,
    live: &'a Live,
    /// Whether the stack is only now taking the object on.
    adopts: bool,
}

fn entries(object: &Value) -> &[Value] {
    items(&object["metadata"]["managedFields"])
}

fn is_our_apply(entry: &Value) -> bool {
    entry["manager"] == MANAGER && entry["operation"] == "Apply"
}

fn our_fields(object: &Value) -> Option<&Value> {
    entries(object).iter().find(|it| is_our_apply(it)).map(|it| &it["fieldsV1"])
}

/// The fields that the entries hold for a manifest. `before-first-apply` holds all that an object
/// once had, and so also what controllers put there and no manifest could bring back.
fn union<'v>(entries: impl Iterator<Item = &'v Value>) -> Value {
    let mut set = Value::Null;
    for entry in entries {
        let mut fields = entry["fieldsV1"].clone();
        if entry["manager"] == "before-first-apply" {
            take(&mut fields, "/f:metadata", "f:finalizers");
            take(&mut fields, "/f:metadata", "f:ownerReferences");
            take(&mut fields, "/f:spec", "f:volumeName");
        }
        field_set::unite(&mut set, &fields);
    }
    set
}

/// A JSON patch from one state of an object to another. It names no version, so it holds while
/// controllers write.
fn steps_to(live: &Value, wanted: &Value) -> Value {
    let mut fields = BTreeSet::new();
    for object in [live, wanted] {
        let keys = object.as_object().into_iter().flat_map(|it| it.keys());
        let keys = keys.filter(|key| !matches!(key.as_str(), "metadata" | "status"));
        fields.extend(keys.map(|key| pointer::child("", key)));
    }
    let metadata = ["labels", "annotations", "finalizers", "ownerReferences"];
    fields.extend(metadata.map(|key| pointer::child("/metadata", key)));
    let step = |path: String| match (live.pointer(&path), wanted.pointer(&path)) {
        (old, new) if old == new => None,
        (_, Some(value)) => Some(json!({ "op": "add", "path": path, "value": value })),
        (_, None) => Some(json!({ "op": "remove", "path": path })),
    };
    fields.into_iter().filter_map(step).collect()
}

impl<'a> Handover<'a> {
    pub fn new(target: &'a Target<'a>, live: &'a Live) -> Self {
        Self { target, live, adopts: target.marked_stack(&live.metadata).is_none() }
    }

    /// Whether an entry's fields are to become ours. Our own patches leave such an entry too.
    fn is_inherited(&self, entry: &Value) -> bool {
        let manager = text(&entry["manager"]);
        // `kubectl` is also the name under which other commands of it update.
        let is_predecessor = PREDECESSORS.contains(&manager)
            && (manager != "kubectl" || entry["operation"] == "Apply")
            || TERRAFORM.iter().any(|it| manager.starts_with(it))
            || self.target.host.option("former-manager").is_some_and(|it| it == manager);
        entry["subresource"].is_null()
            // A `kubectl apply` by hand would otherwise pin its fields for good.
            && ((self.adopts && is_predecessor) || manager == PREDECESSORS[0] || (manager == MANAGER && !is_our_apply(entry)))
    }

    fn inherits(&self) -> bool {
        entries(&self.live.whole).iter().any(|it| self.is_inherited(it))
    }

    /// The live count, if the manifest has none and nobody else holds it. Dropped, it would fall
    /// to 1 until an autoscaler next acts.
    fn orphaned_replicas(&self) -> Option<&Value> {
        let manifest = &self.target.manifest;
        if !kinds::has_replicas(manifest) || !manifest.whole["spec"]["replicas"].is_null() {
            return None;
        }
        let holds = |entry: &&Value| entry["fieldsV1"]["f:spec"].get("f:replicas").is_some();
        let mut holders = entries(&self.live.whole).iter().filter(holds).peekable();
        let only_we =
            holders.peek().is_some() && holders.all(|it| is_our_apply(it) || self.is_inherited(it));
        self.live.whole["spec"].get("replicas").filter(|count| only_we && **count != 1)
    }

    /// The strategy's field, if the new type forbids the `rollingUpdate` that the server filled in.
    /// Nobody owns a default, so no apply can drop it.
    fn blocked_strategy(&self) -> Option<&'static str> {
        let manifest = &self.target.manifest;
        let (field, plain) = match (manifest.group, manifest.kind) {
            ("apps", "Deployment") => ("strategy", "Recreate"),
            ("apps", "StatefulSet") => ("updateStrategy", "OnDelete"),
            _ => return None,
        };
        let wanted = &manifest.whole["spec"][field];
        let is_set = self.live.whole["spec"][field]["rollingUpdate"].is_object();
        (wanted["type"] == plain && wanted["rollingUpdate"].is_null() && is_set).then_some(field)
    }

    /// The entries of the managers whose fields keep their live values.
    fn yielded(&self) -> impl Iterator<Item = &Value> {
        let managers = self.target.host.option("yields-to").map_or(&[][..], items);
        entries(&self.live.whole).iter().filter(move |it| managers.contains(&it["manager"]))
    }

    pub fn yields(&self) -> bool {
        self.yielded().next().is_some()
    }

    /// Whether applying the manifest as it stands is all that it takes.
    pub fn is_plain(&self) -> bool {
        self.target.host.ignored().is_empty()
            && !self.yields()
            && !self.inherits()
            && self.orphaned_replicas().is_none()
            && self.blocked_strategy().is_none()
    }

    fn body(&self, body: &Value) -> Value {
        let mut body = body.clone();
        if let Some(count) = self.orphaned_replicas() {
            put(&mut body, &["spec", "replicas"], count.clone());
        }
        for entry in self.yielded() {
            field_set::copy(&mut body, &self.live.whole, &entry["fieldsV1"]);
        }
        self.keep_ignored(&mut body);
        body
    }

    /// Gives the ignored fields their live values. The stack's marks stay, wherever they are.
    fn keep_ignored(&self, body: &mut Value) {
        let ignored = self.target.host.ignored();
        if ignored.is_empty() {
            return;
        }
        let declared = body.clone();
        let mut live = self.live.whole.clone();
        take(&mut live, "", "status");
        take(&mut live, "/metadata/annotations", LAST_APPLIED);
        SERVER_METADATA.into_iter().for_each(|key| drop(take(&mut live, "/metadata", key)));
        for field in ignored {
            // A Secret's body is folded.
            let folded = pointer::below(field, "/stringData").map(|rest| format!("/data{rest}"));
            pointer::copy_part(body, &live, folded.as_ref().unwrap_or(field));
        }
        for (map, key) in [("annotations", STACK), ("annotations", ID), ("labels", PART_OF)] {
            if let Some(mark) = declared["metadata"][map].get(key) {
                put(body, &["metadata", map, key], mark.clone());
            }
        }
    }

    /// The object as `apply` will leave it. No dry run builds on another, so each step that must
    /// come first is worked into the answer afterwards.
    pub fn foresee(&self, route: &Route<'_>, body: &Value) -> Result<Result<Value, Refusal>> {
        let (host, mut body) = (self.target.host, self.body(body));
        if let Some(field) = self.blocked_strategy() {
            put(&mut body, &["spec", field], json!({ "type": "RollingUpdate" }));
        }
        let mut after = match route.apply(host, &body, Mode::DryRun)? {
            Ok(response) => Live::read(&response)?.whole,
            Err(refusal) => return Ok(Err(refusal)),
        };
        if let Some(field) = self.blocked_strategy() {
            put(&mut after, &["spec", field], self.plain_strategy(field));
        }
        if self.inherits() {
            let inherited = union(entries(&after).iter().filter(|it| self.is_inherited(it)));
            let kept = union(entries(&after).iter().filter(|it| !self.is_inherited(it)));
            let managers = take(&mut after, "/metadata", "managedFields");
            field_set::remove(&mut after, &inherited, &kept);
            // The server puts back those of the dropped fields that were defaults.
            let steps = steps_to(&self.live.whole, &after);
            match route.json_patch(host, &steps, Mode::DryRun)? {
                Ok(response) => after = Live::read(&response)?.whole,
                Err(refusal) => return Ok(Err(refusal)),
            }
            put(&mut after, &["metadata", "managedFields"], managers);
        }
        Ok(Ok(after))
    }

    fn plain_strategy(&self, field: &str) -> Value {
        json!({ "type": self.target.manifest.whole["spec"][field]["type"] })
    }

    /// Whether an apply would change who holds which field, if nothing else.
    pub fn moves_fields(&self, after: &Value) -> bool {
        self.inherits() || our_fields(&self.live.whole) != our_fields(after)
    }

    /// Says whose fields are taken.
    pub fn explain(&self, after: &Value) {
        let host = self.target.host;
        for entry in entries(&self.live.whole).iter().filter(|it| it["manager"] != MANAGER) {
            let manager = text(&entry["manager"]);
            if self.is_inherited(entry) {
                host.note(format!("takes over all fields of `{manager}`"));
                continue;
            }
            let is_same = |other: &&Value| {
                ["manager", "operation", "subresource", "apiVersion"]
                    .iter()
                    .all(|it| entry[it] == other[it])
            };
            let left =
                entries(after).iter().find(is_same).map_or(&Value::Null, |it| &it["fieldsV1"]);
            let mut fields = field_set::lost(&entry["fieldsV1"], left);
            let more = match fields.split_off(fields.len().min(MOST_FIELDS_NAMED)).len() {
                0 => String::new(),
                count => format!(" and {count} more"),
            };
            if !fields.is_empty() {
                host.note(format!("takes `{}`{more} from `{manager}`", fields.join("`, `")));
            }
            if entry["subresource"] == "scale" && !fields.is_empty() {
                host.note("to leave the count to an autoscaler, drop `replicas` from the manifest");
            }
        }
        if let Some(count) = self.orphaned_replicas() {
            host.note(format!("keeps {count} replicas until something else scales it"));
        }
        let release = self.live.metadata.annotation("meta.helm.sh/release-name");
        if let Some(release) = release.filter(|_| self.adopts) {
            host.note(format!("`helm uninstall {release}` would still delete it"));
        }
    }

    /// Takes the steps, and applies. A 409 means that the object changed meanwhile.
    pub fn apply(&self, route: &Route<'_>, body: &Value, mode: Mode<'_>) -> Result<Answer> {
        let host = self.target.host;
        let mut current = self.live.whole.clone();
        let patch = |current: &Value, path: &str, value: Value| {
            let version = &current["metadata"]["resourceVersion"];
            let steps = json!([
                { "op": "replace", "path": "/metadata/resourceVersion", "value": version },
                { "op": "replace", "path": path, "value": value },
            ]);
            route.json_patch(host, &steps, mode)
        };
        if let Some(field) = self.blocked_strategy() {
            match patch(&current, &format!("/spec/{field}"), self.plain_strategy(field))? {
                Ok(response) => current = Live::read(&response)?.whole,
                refused => return Ok(refused),
            }
        }
        if let Some(managers) = self.merged_managers(&current)
            && let refused @ Err(_) = patch(&current, "/metadata/managedFields", managers)?
        {
            return Ok(refused);
        }
        route.apply(host, &self.body(body), mode)
    }

    /// `managedFields` with all that is inherited in our own entry, if there is any such thing.
    fn merged_managers(&self, object: &Value) -> Option<Value> {
        let all = entries(object);
        let first = all.iter().find(|it| self.is_inherited(it))?;
        let is_merged = |entry: &&Value| is_our_apply(entry) || self.is_inherited(entry);
        let mut ours = all.iter().find(|it| is_our_apply(it)).unwrap_or(first).clone();
        // Paths of another version may mean other fields.
        let fields =
            union(all.iter().filter(is_merged).filter(|it| it["apiVersion"] == ours["apiVersion"]));
        put(&mut ours, &["fieldsV1"], fields);
        put(&mut ours, &["manager"], MANAGER);
        put(&mut ours, &["operation"], "Apply");
        Some(all.iter().filter(|it| !is_merged(it)).cloned().chain([ours]).collect())
    }
}
