//! `kubernetes_manifest`: any object, written as a value.

use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::protocol::{Object, Resource, pointer};
use saltern_sdk::{Problem, Result, Value as Json};

use super::encode::each;
use super::object::{self, ask, blocks_of, first, is_on, patience, pointer_for};
use super::{flag, single, text, texts, with_each};
use crate::providers::{
    Attribute, Instance, Nested, ResourceType, Schema, member, output, pointer_to, with,
};

pub struct Manifest(Schema);

impl Manifest {
    pub fn new() -> Self {
        let fields = || Attribute::optional(Type::map(Type::String));
        let condition = || with_each(Schema::default(), "type status", &text());
        let wait = move || {
            Schema::default()
                .with("fields", fields())
                .with("rollout", flag())
                .with("condition", Nested::new(condition))
        };
        let manager = || Schema::default().with("name", text()).with("force_conflicts", flag());
        let old_wait = move || Schema::default().with("fields", fields());
        Self(
            Schema::default()
                .with("manifest", Attribute::required(Type::Any))
                .with("object", Attribute::computed(Type::Any))
                // It excuses what the server changes, which is never an error here.
                .with("computed_fields", texts())
                .with("field_manager", single(manager))
                .with("wait", single(wait))
                .with("wait_for", Nested { may_be_argument: true, ..single(old_wait) })
                .with(
                    "timeouts",
                    single(|| with_each(Schema::default(), "create update delete", &text())),
                ),
        )
    }
}

/// Null means "not set". Where the API wants text, as in labels, other scalars become text.
fn cleaned(value: &Value, wants_text: bool) -> Value {
    let plain = if let Some(fields) = value.fields() {
        let is_config_map = member(value, "kind").as_str() == Some("ConfigMap");
        Value::object(fields.iter().filter(|it| !it.1.is_null()).map(|(key, inner)| {
            let is_map_of_text = matches!(&**key, "labels" | "annotations" | "matchLabels")
                || is_config_map && &**key == "data";
            let is_scalar = inner.fields().is_none();
            (key.clone(), cleaned(inner, if is_scalar { wants_text } else { is_map_of_text }))
        }))
    } else if value.items().is_some() {
        Value::tuple(each(&value.unmarked()).iter().map(|it| cleaned(it, false)))
    } else if wants_text && value.ty().is_primitive() {
        value.convert(&Type::String).unwrap_or_else(|_| value.clone())
    } else {
        value.clone()
    };
    plain.sensitive_if(value.is_sensitive())
}

impl ResourceType for Manifest {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        if object::must_wait(instance.arguments, "field_manager wait wait_for timeouts") {
            return Ok(None);
        }
        let (arguments, manifest) =
            (instance.arguments, cleaned(&instance.argument("manifest"), false));
        let Some(mut resource) = object::declare(instance, &manifest)? else { return Ok(None) };
        ask(&mut resource, "report", true);
        if let Some(name) = member(&first(arguments, "field_manager"), "name").as_str() {
            ask(&mut resource, "former-manager", name);
        }
        let (wait, seconds) = (first(arguments, "wait"), patience(arguments, 600)?);
        let mut fields = Vec::new();
        for block in [&wait, &first(arguments, "wait_for")] {
            for (path, pattern) in member(block, "fields").fields().into_iter().flatten() {
                let pattern = pattern.as_str().filter(|it| *it != "*").unwrap_or_default();
                fields.push((pointer_for(path), pattern.into()));
            }
        }
        if let Some(awaited) = object::awaits(&blocks_of(&wait, "condition"), fields, seconds) {
            ask(&mut resource, "awaits", awaited);
        }
        resource.handling.ready_within = is_on(&wait, "rollout").then_some(seconds);
        Ok(Some(resource))
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        // The object holds copies of the manifest's secrets.
        let object = match output(found, "object") {
            _ if found.incomplete => Value::unknown(Type::Any),
            object => found.spec.sensitive.iter().fold(object, |it, mark| {
                it.sensitive_at(if pointer::below(mark, "/stringData").is_some() {
                    "/data"
                } else {
                    mark
                })
            }),
        };
        Ok(with(instance.arguments, [("object", object)]))
    }

    fn pointers(&self, instance: &Instance, path: &[Step]) -> Result<Vec<String>> {
        Ok(match pointer::below(&pointer_to(path), "/manifest") {
            None if !path.is_empty() => Vec::new(),
            None | Some("") => object::all_but_identity(&instance.argument("manifest")),
            Some("/metadata") => object::all_but_identity(&Value::null(Type::Any)),
            Some(inside) => vec![inside.into()],
        })
    }

    fn import(&self, instance: &Instance, id: &str) -> Result<Object> {
        let part = |key: &str| id.split(',').find_map(|it| it.strip_prefix(key));
        let form = "the `id` must be like `apiVersion=v1,kind=Secret,namespace=a,name=b`";
        let name = part("name=").ok_or_else(|| Problem::new(form))?;
        object::import(self.lower(instance)?, name, part("namespace="))
    }

    fn inherit(&self, instance: &Instance, attributes: &Json) -> Result<Option<Resource>> {
        // An imported one has no manifest until its next apply.
        let mut recorded =
            ["manifest", "object"].into_iter().map(|name| &attributes[name]["value"]);
        let manifest = Value::from_json(recorded.find(|it| !it.is_null()).unwrap_or(&Json::Null));
        let manifest = manifest.sensitive_if(instance.argument("manifest").has_sensitive());
        let arguments = &with(instance.arguments, [("manifest", manifest)]);
        Ok(self
            .lower(&Instance { arguments, ..*instance })?
            .map(|it| object::heirloom(it, &Json::Null)))
    }
}
