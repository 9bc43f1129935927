//! A type that a loaded plugin claims as a kind. Its arguments are the spec, and its outputs are
//! attributes beside them.

use std::rc::Rc;

use saltern_hcl::{Type, Value};
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::protocol::{Resource, pointer};
use saltern_sdk::{Result, Source, Value as Json};

use super::builtin::as_kept;
use super::{Attribute, Instance, Nested, ResourceType, Schema, adopting, part, resource, with};

/// A plugin's schema is its own claim, and may nest without end.
const DEEPEST_BLOCK: usize = 16;

struct Claimed {
    kind: String,
    schema: Schema,
}

/// A type's name can have no dot, so `dns_record` is the kind `dns.record` too.
pub fn find(source: &Source, name: &str) -> Result<Option<Rc<dyn ResourceType>>> {
    let dotted =
        name.match_indices('_').map(|(at, _)| format!("{}.{}", &name[..at], &name[at + 1..]));
    for kind in [name.to_owned()].into_iter().chain(dotted) {
        if let Some(json) = source.schema(&kind)? {
            return Ok(Some(Rc::new(Claimed { kind, schema: schema_of(&json, 0) })));
        }
    }
    Ok(None)
}

fn type_of(json: &Json) -> Type {
    match json["type"].as_str() {
        Some("string") => Type::String,
        Some("boolean") => Type::Bool,
        Some("integer" | "number") => Type::Number,
        _ => Type::Any,
    }
}

/// A list of objects may be written as blocks.
fn schema_of(json: &Json, depth: usize) -> Schema {
    let required = json["required"].as_array().map_or(&[][..], Vec::as_slice);
    let properties = json["properties"].as_object().into_iter().flatten();
    properties.fold(Schema::default(), |schema, (name, property)| {
        let items = property["items"].clone();
        if items["properties"].is_object() && depth < DEEPEST_BLOCK {
            let nested = Nested::new(move || schema_of(&items, depth + 1));
            return schema.with(name, Nested { may_be_argument: true, ..nested });
        }
        let attribute = Attribute {
            is_required: required.iter().any(|it| it == name),
            is_sensitive: property["x-saltern"]["sensitive"] == true,
            ..Attribute::optional(type_of(property))
        };
        schema.with(name, attribute)
    })
}

/// The arguments that are set.
fn spec_of(arguments: &Value, schema: &Schema) -> Value {
    let Some(fields) = arguments.fields() else { return arguments.clone() };
    let given = fields.iter().filter_map(|(name, value)| {
        match (schema.members.get(name)?, value.items()) {
            _ if value.is_null() => None,
            (super::Member::Block(_), Some([])) => None,
            (super::Member::Block(nested), Some(blocks)) => {
                let blocks = Value::tuple(blocks.iter().map(|it| spec_of(it, &nested.schema)));
                Some((name.clone(), blocks.sensitive_if(value.is_sensitive())))
            }
            _ => Some((name.clone(), value.clone())),
        }
    });
    Value::object(given).sensitive_if(arguments.is_sensitive())
}

impl ResourceType for Claimed {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        Ok(Some(resource(&self.kind, &spec_of(instance.arguments, &self.schema))))
    }

    /// Not even the names of its outputs are known.
    fn foresee(&self, _: &Instance) -> Value {
        Value::unknown(Type::Any)
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        if found.incomplete {
            return Ok(self.foresee(instance));
        }
        let given = spec_of(instance.arguments, &self.schema);
        let given = given.fields().into_iter().flatten();
        let kept = given.map(|(name, value)| (&**name, as_kept(value.clone(), found, name)));
        // Nothing but the host can say that such a kind's outputs are secret.
        let is_secret = found.spec.sensitive.is_empty() && !found.outputs.sensitive.is_empty();
        let outputs = found.outputs.value.as_object().into_iter().flatten().map(|(name, _)| {
            (name.as_str(), part(&found.outputs, &pointer::child("", name)).sensitive_if(is_secret))
        });
        Ok(with(instance.arguments, outputs.chain(kept)))
    }

    fn import(&self, _: &Instance, id: &str) -> Result<saltern_sdk::protocol::Object> {
        Ok([("id".into(), id.into())].into_iter().collect())
    }

    fn inherit(&self, instance: &Instance, attributes: &Json) -> Result<Option<Resource>> {
        let mut outputs = attributes.as_object().cloned().unwrap_or_default();
        outputs.retain(|name, _| !self.schema.members.contains_key(name.as_str()));
        Ok(self.lower(instance)?.map(|it| adopting(it, outputs)))
    }
}
