//! `terraform_data` and `null_resource`, which are `value.held`.

use std::rc::Rc;

use saltern_hcl::{Step, Type, Value};
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::protocol::{Object, Resource, pointer};
use saltern_sdk::{Result, Value as Json};

use super::{
    Attribute, Instance, Provider, ResourceType, Schema, compact, lasting, part, pointer_to,
    resource, with,
};

pub struct Builtin;
pub struct Null;

impl Provider for Builtin {
    fn publishers(&self) -> &'static [&'static str] {
        &["builtin"]
    }

    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        let schema = Schema::default()
            .with("input", Attribute::optional(Type::Any))
            .with("output", Attribute::computed(Type::Any))
            .with("triggers_replace", Attribute::optional(Type::Any));
        let fields = &[("input", "value"), ("triggers_replace", "triggers")];
        (name == "terraform_data").then(|| held(schema, fields))
    }
}

impl Provider for Null {
    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        let schema =
            Schema::default().with("triggers", Attribute::optional(Type::map(Type::String)));
        (name == "null_resource").then(|| held(schema, &[("triggers", "triggers")]))
    }
}

/// Pairs of an argument and the field of the spec that holds it.
pub type Fields = &'static [(&'static str, &'static str)];

struct Held {
    schema: Schema,
    fields: Fields,
}

/// A type whose `id`, and `result` if its schema has one, is the id of a `value.held`.
pub fn held(schema: Schema, fields: Fields) -> Rc<dyn ResourceType> {
    Rc::new(Held { schema: schema.with("id", Attribute::computed(Type::String)), fields })
}

/// `value` as JSON, with text for the numbers that JSON would round.
fn exactly(kind: &str, value: &Value) -> Resource {
    let mut resource = resource(kind, value);
    for (at, digits) in value.encode().exact {
        resource.spec.pointer_mut(&at).into_iter().for_each(|it| *it = digits.as_str().into());
    }
    resource
}

/// An argument that is the spec's `field`, as `ignore_changes` has left it.
pub fn as_kept(argument: Value, found: &Dependency, field: &str) -> Value {
    let at = format!("/{field}");
    let kept = found.spec.value.pointer(&at).unwrap_or(&Json::Null);
    let declared = exactly("", &argument);
    if declared.spec == *kept && declared.unknown == pointer::within(&found.spec.unknown, &at) {
        return argument;
    }
    let loose = part(&found.spec, &at);
    // A conversion to an object would drop what only the record has.
    let typed = loose.convert(&argument.ty()).ok();
    typed.filter(|it| it.to_json() == *kept).unwrap_or(loose)
}

/// The pointer for a path that starts with one of the arguments in `fields`.
pub fn field_pointers(fields: Fields, path: &[Step]) -> Vec<String> {
    let Some((Step::Attribute(name), rest)) = path.split_first() else {
        return vec![String::new()];
    };
    let named = fields.iter().filter(|it| it.0 == &**name);
    named.map(|(_, field)| format!("/{field}{}", pointer_to(rest))).collect()
}

impl Held {
    fn has(&self, name: &str) -> bool {
        self.schema.members.contains_key(name)
    }
}

impl ResourceType for Held {
    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        let spec =
            compact(self.fields.iter().map(|(name, field)| (*field, instance.argument(name))));
        Ok(Some(exactly("value.held", &spec)))
    }

    fn foresee(&self, instance: &Instance) -> Value {
        let foreseen = self.schema.foresee(instance.arguments);
        match instance.argument("input") {
            input if input.is_null() && self.has("output") => with(&foreseen, [("output", input)]),
            _ => foreseen,
        }
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        let kept = |(name, field): &(&'static str, &str)| {
            (*name, as_kept(instance.argument(name), found, field))
        };
        let mut members = Vec::from_iter(self.fields.iter().map(kept));
        let input = members.iter().find(|it| it.0 == "input").map(|it| it.1.unmarked_deep());
        members.extend(input.map(|input| match found.incomplete && !input.is_null() {
            true => ("output", Value::unknown(input.ty().clone())),
            false => ("output", input),
        }));
        let id = lasting(found, "id").convert(&Type::String)?;
        members.extend(self.has("result").then(|| ("result", id.clone())));
        members.push(("id", id));
        Ok(with(instance.arguments, members))
    }

    fn pointers(&self, _: &Instance, path: &[Step]) -> Result<Vec<String>> {
        Ok(field_pointers(self.fields, path))
    }

    fn import(&self, _: &Instance, id: &str) -> Result<Object> {
        Ok(Object::from_iter([("id".into(), id.into())]))
    }

    fn inherit(&self, instance: &Instance, attributes: &Json) -> Result<Option<Resource>> {
        let outputs = self.import(instance, attributes["id"].as_str().unwrap_or_default())?;
        Ok(self.lower(instance)?.map(|it| super::adopting(it, outputs)))
    }
}
