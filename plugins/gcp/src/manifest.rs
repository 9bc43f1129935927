//! Reads a managed resource's object: its metadata, Crossplane's own fields, and its kind's.

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::{OnRemoval, pointer};

use crate::json::{items, text};
use crate::kinds::Cloud;
use crate::shape::Shape::{Any, Choice, Fields, Refused, Set, Text};
use crate::shape::{LABELS, Member, fault, field, read_fields};

const EXTERNAL_NAME: &str = "crossplane.io/external-name";
const PAUSED: &str = "crossplane.io/paused";

const METADATA: &[Member] = &[
    field("name", Text).required(),
    field("labels", LABELS),
    field("annotations", LABELS),
    // Kubernetes drops the namespace of these kinds, and an API server adds the rest.
    field("namespace", Text),
    field("creationTimestamp", Any),
    field("deletionGracePeriodSeconds", Any),
    field("deletionTimestamp", Any),
    field("finalizers", Any),
    field("generateName", Any),
    field("generation", Any),
    field("managedFields", Any),
    field("ownerReferences", Any),
    field("resourceVersion", Any),
    field("selfLink", Any),
    field("uid", Any),
];

const CROSSPLANE: &[Member] = &[
    field("deletionPolicy", Choice(&["Delete", "Orphan"])),
    field(
        "managementPolicies",
        Set(&Choice(&["*", "Observe", "Create", "Update", "Delete", "LateInitialize"])),
    ),
    field("providerConfigRef", Fields(&[field("name", Text).required()])),
    field("providerRef", Refused("name a ProviderConfig in `providerConfigRef`")),
    field(
        "publishConnectionDetailsTo",
        Refused("use `writeConnectionSecretToRef`, and read the details with `saltern output`"),
    ),
    field(
        "writeConnectionSecretToRef",
        Fields(&[field("name", Text).required(), field("namespace", Text)]),
    ),
];

/// Checks an object's `apiVersion` and `kind` against its resource's, and returns its metadata.
pub fn read_head(object: &Value, kind: &str, version: &str) -> Result<Value> {
    let (group, kind) = kind.split_once('/').unwrap_or_default();
    let (found, expected) = (text(&object["apiVersion"]), format!("{group}/{version}"));
    if found != expected {
        let problem = fault("/apiVersion", format_args!("`{found}` is not supported for a {kind}"));
        return Err(problem.hint(format!("write it as `{expected}`")));
    }
    if object["kind"] != kind {
        return Err(fault("/kind", format_args!("must be `{kind}`")));
    }
    read_fields(&[METADATA], &object["metadata"], "/metadata")
}

/// What Saltern may do to the thing.
#[derive(Clone, Copy)]
pub struct Policy {
    pub paused: bool,
    pub create: bool,
    pub update: bool,
    /// Whether `--replace` may delete it.
    pub delete: bool,
    pub on_removal: OnRemoval,
}

impl Policy {
    fn of(spec: &Value, annotations: &Value) -> Result<Self> {
        let listed = &spec["managementPolicies"];
        let has = |word: &str| items(listed).iter().any(|it| it == word);
        let is_full = listed.is_null() || has("*");
        let is_empty = !is_full && items(listed).is_empty();
        if !is_full && !is_empty && !has("Observe") {
            return Err(fault(
                "/spec/managementPolicies",
                "must hold `Observe` or `*`, or be empty",
            ));
        }
        let paused = is_empty || annotations[PAUSED] == "true";
        let may = |word| !paused && (is_full || has(word));
        let is_orphan = is_full && spec["deletionPolicy"] == "Orphan";
        let delete = may("Delete");
        let on_removal = if delete && !is_orphan { OnRemoval::Delete } else { OnRemoval::Keep };
        Ok(Self { paused, create: may("Create"), update: may("Update"), delete, on_removal })
    }
}

pub struct Manifest {
    /// Its `metadata.name`, which other manifests refer to.
    pub name: String,
    pub labels: Value,
    /// Its name in Google Cloud.
    pub cloud_name: String,
    /// The pointer to where that is written.
    pub cloud_name_at: String,
    /// The name of its ProviderConfig.
    pub config: String,
    /// The name of its connection details.
    pub details: String,
    pub policy: Policy,
    /// The fields of its kind.
    pub fields: Value,
    /// The pointer to those.
    root: &'static str,
}

impl Manifest {
    pub fn read(cloud: &dyn Cloud, object: &Value, kind: &str) -> Result<Self> {
        let facts = cloud.facts();
        let metadata = read_head(object, kind, facts.version)?;
        let (spec, fields, root) = if facts.has_for_provider {
            let tables = [CROSSPLANE, &[field("forProvider", Any)]];
            let (spec, root) =
                (read_fields(&tables, &object["spec"], "/spec")?, "/spec/forProvider");
            let fields = read_fields(&[facts.fields], &spec["forProvider"], root)?;
            (spec, fields, root)
        } else {
            let spec = read_fields(&[CROSSPLANE, facts.fields], &object["spec"], "/spec")?;
            let mut fields = spec.clone();
            crate::json::retain_members(&mut fields, "", |key| {
                CROSSPLANE.iter().all(|it| it.name != key)
            });
            (spec, fields, "/spec")
        };
        let name = text(&metadata["name"]);
        let (cloud_name, cloud_name_at) = match text(&metadata["annotations"][EXTERNAL_NAME]) {
            "" => (name, "/metadata/name".into()),
            external => (external, pointer::child("/metadata/annotations", EXTERNAL_NAME)),
        };
        if let Some(rule) = facts.collection.rule_broken_by(cloud_name) {
            let message = format!("Google does not accept the name `{cloud_name}`");
            return Err(Problem::new(message).field(cloud_name_at).hint(format!("use {rule}")));
        }
        let manifest = Self {
            name: name.into(),
            labels: metadata["labels"].clone(),
            cloud_name: cloud_name.into(),
            cloud_name_at,
            config: spec["providerConfigRef"]["name"].as_str().unwrap_or("default").into(),
            details: spec["writeConnectionSecretToRef"]["name"].as_str().unwrap_or(name).into(),
            policy: Policy::of(&spec, &metadata["annotations"])?,
            fields,
            root,
        };
        cloud.check(&manifest).map(|()| manifest)
    }

    /// The pointer into the whole object for one into [`fields`](Self::fields).
    pub fn at(&self, field: &str) -> String {
        [self.root, field].concat()
    }

    /// A problem with one of its [`fields`](Self::fields).
    pub fn fault(&self, field: &str, complaint: impl std::fmt::Display) -> Problem {
        fault(&self.at(field), complaint)
    }
}
