//! `time_sleep`, which is `time.sleep`.

use std::rc::Rc;

use saltern_hcl::{Expr, Number, Step, Type, Value};
use saltern_sdk::protocol::generator::Dependency;
use saltern_sdk::protocol::{Object, Resource};
use saltern_sdk::{Problem, Result, Value as Json};

use super::builtin::{Fields, as_kept, field_pointers};
use super::{
    Attribute, Instance, Provider, ResourceType, Schema, adopting, compact, lasting, resource, with,
};
use crate::surroundings::Bare;

const FIELDS: Fields = &[
    ("create_duration", "on_create"),
    ("destroy_duration", "on_delete"),
    ("triggers", "triggers"),
];
const UNITS: [(&str, f64); 4] = [("ms", 0.001), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];

pub struct Time;
struct Sleep(Schema);

impl Provider for Time {
    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        let schema = Schema::default()
            .with("create_duration", Attribute::optional(Type::String))
            .with("destroy_duration", Attribute::optional(Type::String))
            .with("triggers", Attribute::optional(Type::map(Type::String)))
            .with("id", Attribute::computed(Type::String));
        (name == "time_sleep").then(|| Rc::new(Sleep(schema)) as _)
    }
}

fn seconds(instance: &Instance, name: &str) -> Result<Value> {
    let duration = instance.argument(name);
    let Some(text) = duration.as_str() else { return Ok(duration) };
    let in_unit = |(unit, length): (&str, f64)| {
        let digits = text
            .strip_suffix(unit)
            .filter(|it| it.bytes().all(|it| it.is_ascii_digit() || it == b'.'))?;
        Number::from_f64(digits.parse::<f64>().ok()? * length)
    };
    UNITS.into_iter().find_map(in_unit).map(Value::from).ok_or_else(|| {
        Problem::new(format!("`{name}` must be a number and then `ms`, `s`, `m` or `h`"))
            .field(format!("/{name}"))
    })
}

/// The RFC 3339 form of a Unix time.
fn timestamp(instance: &Instance, seconds: i64) -> Result<Value> {
    let sum = format!(r#"timeadd("1970-01-01T00:00:00Z", "{seconds}s")"#);
    Expr::parse(instance.address, &sum)?.evaluate(&Bare)
}

impl ResourceType for Sleep {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        let (create, delete) =
            (seconds(instance, "create_duration")?, seconds(instance, "destroy_duration")?);
        if create.is_null() && delete.is_null() {
            return Err(Problem::new("`create_duration` or `destroy_duration` must be set"));
        }
        let spec = [
            ("on_create", create),
            ("on_delete", delete),
            ("triggers", instance.argument("triggers")),
        ];
        Ok(Some(resource("time.sleep", &compact(spec))))
    }

    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        let time = lasting(found, "time");
        let id = time
            .as_i64()
            .map_or_else(|| time.convert(&Type::String), |it| timestamp(instance, it))?;
        let triggers = as_kept(instance.argument("triggers"), found, "triggers");
        Ok(with(instance.arguments, [("id", id), ("triggers", triggers)]))
    }

    fn pointers(&self, _: &Instance, path: &[Step]) -> Result<Vec<String>> {
        Ok(field_pointers(FIELDS, path))
    }

    fn import(&self, instance: &Instance, _: &str) -> Result<Object> {
        Ok(Object::from_iter([("time".into(), instance.around.start().into())]))
    }

    fn inherit(&self, instance: &Instance, attributes: &Json) -> Result<Option<Resource>> {
        let outputs = Object::from_iter([("time".into(), attributes["id"].clone())]);
        Ok(self.lower(instance)?.map(|it| adopting(it, outputs)))
    }
}
