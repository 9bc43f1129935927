//! The data sources, each of which reads one object.

use saltern_hcl::{Type, Value};
use saltern_sdk::protocol::Resource;
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::{Result, json};

use super::object::{self, ask, first};
use super::table::{self, Kind};
use super::{decode, needed, single, text, typed};
use crate::providers::{
    Attribute, Instance, Nested, ResourceType, Schema, compact, member, output, with,
};

/// Each has a form with `_v1` too.
const TYPES: [&str; 10] = [
    "config_map",
    "ingress",
    "namespace",
    "persistent_volume",
    "persistent_volume_claim",
    "pod",
    "secret",
    "service",
    "service_account",
    "storage_class",
];

fn observe(instance: &Instance, version: Value, kind: Value) -> Result<Option<Resource>> {
    let metadata = first(instance.arguments, "metadata");
    let metadata = compact(["name", "namespace"].map(|name| (name, member(&metadata, name))));
    // The plugin reports no data of a Secret that declares none.
    let data = (kind.as_str() == Some("Secret")).then(|| ("data", Value::from_json(&json!({}))));
    let members = [("apiVersion", version), ("kind", kind), ("metadata", metadata)];
    let mut declared = object::declare(instance, &Value::object(members.into_iter().chain(data)))?;
    if let Some(resource) = &mut declared {
        resource.lifecycle.observe_only = true;
        resource.handling.replace_on.clear();
        ask(resource, "report", true);
    }
    Ok(declared)
}

pub struct Typed {
    kind: Kind,
    schema: Schema,
}

impl Typed {
    pub fn new(name: &str) -> Option<Self> {
        let kind = table::find(name).filter(|_| TYPES.contains(&name.trim_end_matches("_v1")))?;
        let mut schema = kind.block.schema();
        schema.members.retain(|name, _| &**name == "metadata");
        for field in kind.block.fields().filter(|it| it.name != "metadata") {
            let is_secret = kind.name == "Secret" && field.name.ends_with("data");
            let attribute =
                Attribute { is_sensitive: is_secret, ..Attribute::computed(field.ty()) };
            // Its keys name the values that are wanted in base64.
            let is_read_only = !(is_secret && field.name == "binary_data");
            if field.api_name != "-" || field.name == "id" {
                schema = schema.with(field.name, Attribute { is_read_only, ..attribute });
            }
        }
        Some(Self { kind, schema })
    }
}

impl ResourceType for Typed {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        let mut declared = observe(instance, self.kind.api_version.into(), self.kind.name.into())?;
        declared.iter_mut().for_each(|it| ask(it, "may-be-absent", true));
        Ok(declared)
    }

    fn foresee(&self, _: &Instance) -> Value {
        self.schema.unknown()
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        let live = &found.outputs.value["object"];
        if live.is_null() {
            let id = [("id", typed::id(instance.arguments))];
            return Ok(if found.incomplete {
                self.schema.unknown()
            } else {
                with(instance.arguments, id)
            });
        }
        let mut own = vec![("id", typed::id(instance.arguments))];
        if self.kind.name == "Secret" {
            let wanted = instance.argument("binary_data");
            let encoded = |key: &str| Value::from(live["data"][key].as_str().unwrap_or_default());
            let keys = wanted.fields().into_iter().flat_map(|it| it.keys());
            let binary = Value::map(Type::String, keys.map(|key| (key.clone(), encoded(key))));
            own.extend([("data", decode::plain_data(live)), ("binary_data", binary)]);
        }
        Ok(with(&decode::whole(self.kind.block, live), own))
    }
}

/// `kubernetes_resource`.
pub struct AnyKind(Schema);

impl AnyKind {
    pub fn new() -> Self {
        let metadata = || Schema::default().with("name", needed()).with("namespace", text());
        Self(
            Schema::default()
                .with("api_version", needed())
                .with("kind", needed())
                .with("metadata", Nested { least: 1, ..single(metadata) })
                .with("object", Attribute::computed(Type::Any)),
        )
    }
}

impl ResourceType for AnyKind {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        observe(instance, instance.argument("api_version"), instance.argument("kind"))
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        let object = output(found, "object");
        let object = if object.is_unknown() || instance.argument("kind").as_str() != Some("Secret")
        {
            object
        } else {
            object.sensitive_at("/data")
        };
        Ok(with(instance.arguments, [("object", object)]))
    }
}
