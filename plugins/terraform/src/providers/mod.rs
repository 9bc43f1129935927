//! Terraform's providers, each a mapping of its resource types onto Saltern's kinds.
//!
//! A provider sees values that fit its schemas, and knows nothing of expressions or of the graph.
//! A problem's `field` is a pointer into the arguments, from which its line is found.

mod builtin;
pub mod claimed;
mod google;
mod helm;
mod kubectl;
mod kubernetes;
mod local;
mod random;
mod schema;
mod time;

use std::rc::Rc;

use saltern_hcl::{Step, Value};
use saltern_sdk::protocol::generator::{Dependency, Marked};
use saltern_sdk::protocol::{Object, Resource, pointer};
use saltern_sdk::{Problem, Result, Value as Json};

pub use self::schema::{Attribute, Member, Nested, Schema};
use crate::surroundings::Surroundings;

/// The providers by the last part of their source address.
pub const ALL: &[(&str, &dyn Provider)] = &[
    ("google", &google::Google),
    ("helm", &helm::Helm),
    ("kubectl", &kubectl::Kubectl),
    ("kubernetes", &kubernetes::Kubernetes),
    ("local", &local::Local),
    ("null", &builtin::Null),
    ("random", &random::Random),
    ("terraform", &builtin::Builtin),
    ("time", &time::Time),
];

pub fn named(name: &str) -> Option<&'static dyn Provider> {
    ALL.iter().find(|it| it.0 == name).map(|it| it.1)
}

pub trait Provider {
    /// The namespaces that its source address may have.
    fn publishers(&self) -> &'static [&'static str] {
        &["hashicorp", "opentofu"]
    }

    /// What a `provider` block takes.
    fn schema(&self) -> Schema {
        Schema::default()
    }

    /// A resource type. Each that a configuration uses is asked for once.
    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>>;

    /// A data source, likewise.
    fn data_source(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        let _ = name;
        None
    }

    /// A silent resource that all of a configuration's resources wait for, such as an account. Its
    /// id is the configuration's address.
    fn helper(
        &self,
        configuration: &Configuration,
        around: &Surroundings,
    ) -> Result<Option<Resource>> {
        let _ = (configuration, around);
        Ok(None)
    }
}

/// A `provider` block, or the empty one that stands in for it.
pub struct Configuration {
    /// Such as `provider.google` or `module.a.provider.kubernetes.east`.
    pub address: String,
    /// An object with all the names of its schema.
    pub arguments: Value,
    /// The names of those that were written as blocks.
    pub blocks: Vec<String>,
    /// The id and the kind of each resource that the arguments are made from.
    pub upstream: Vec<(String, String)>,
}

impl Configuration {
    /// For a type that a plugin claims.
    pub fn none() -> Self {
        Self {
            address: String::new(),
            arguments: compact([]),
            blocks: Vec::new(),
            upstream: Vec::new(),
        }
    }
}

/// One instance of a `resource` or `data` block.
pub struct Instance<'a> {
    pub address: &'a str,
    /// An object with all the names of its schema. What is not set has its default, or is null, and
    /// the blocks of one name are a tuple of such objects. Any part may be unknown or sensitive.
    pub arguments: &'a Value,
    pub provider: &'a Configuration,
    pub around: &'a Surroundings,
}

impl Instance<'_> {
    pub fn argument(&self, name: &str) -> Value {
        member(self.arguments, name)
    }
}

pub type Reader = fn(&Instance) -> Result<Value>;

/// A resource type or a data source.
pub trait ResourceType {
    fn schema(&self) -> &Schema;

    /// The kind, the spec with its marks, and what of `handling` and `lifecycle` is the type's to
    /// say. The caller adds id, origin and edges, and makes `delete-if-created` into `delete`.
    ///
    /// While anything is unknown it is asked again at the instance's turn, and then only the spec,
    /// its marks and the connection count. `None` means that not even the kind is known, and puts
    /// the block off to a later round.
    ///
    /// The default is for a data source that has a [`reader`](Self::reader).
    fn lower(&self, instance: &Instance) -> Result<Option<Resource>> {
        let given = instance.arguments.fields().into_iter().flatten();
        let subject = compact(given.map(|(name, value)| (&**name, value.clone())));
        Ok(Some(resource("value.observed", &compact([("subject", subject)]))))
    }

    /// The attributes before the instance's turn. What is known here must never change. The caller
    /// makes unknown what `ignore_changes` names.
    fn foresee(&self, instance: &Instance) -> Value {
        self.schema().foresee(instance.arguments)
    }

    /// The attributes after its turn. If `found.incomplete`, what an apply may bring is unknown.
    /// `found.spec` is the spec after `ignore_changes`. The caller marks what is sensitive in the
    /// arguments or by the schema.
    fn read(&self, instance: &Instance, found: &Dependency) -> Result<Value> {
        match self.reader().filter(|_| !found.incomplete && !instance.arguments.has_unknown()) {
            Some(read) => read(instance),
            None => Ok(self.foresee(instance)),
        }
    }

    /// For a data source that the generator reads itself, from known arguments: its attributes.
    fn reader(&self) -> Option<Reader> {
        None
    }

    /// The parts of the spec that a path in `ignore_changes` stands for. `all` is the empty path.
    fn pointers(&self, instance: &Instance, path: &[Step]) -> Result<Vec<String>> {
        let _ = instance;
        Ok(vec![pointer_to(path)])
    }

    /// For an `import` block: the outputs that the thing with this id has on record.
    fn import(&self, instance: &Instance, id: &str) -> Result<Object> {
        let _ = (instance, id);
        Err(Problem::new("a resource of this type cannot be imported"))
    }

    /// A resource as `terraform.tfstate` has it, with its outputs in `handling.adopts`. The
    /// instance's arguments are all of `attributes` that the schema knows.
    fn inherit(&self, instance: &Instance, attributes: &Json) -> Result<Option<Resource>> {
        let _ = attributes;
        self.lower(instance)
    }
}

/// A resource whose spec is `spec`, with its marks.
pub fn resource(kind: &str, spec: &Value) -> Resource {
    let encoded = spec.encode();
    Resource {
        unknown: encoded.unknown,
        sensitive: encoded.sensitive,
        ..Resource::new("", kind, encoded.json)
    }
}

/// An object of those of `members` that are not null.
pub fn compact<'a>(members: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::object(members.into_iter().filter(|(_, value)| !value.is_null()))
}

/// An attribute of an object, which is null if there is none.
pub fn member(object: &Value, name: &str) -> Value {
    object.attribute(name).unwrap_or_else(|_| Value::null(saltern_hcl::Type::Any))
}

/// `object` with these attributes in place of its own.
pub fn with<'a>(object: &Value, members: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    let mut fields = object.fields().cloned().unwrap_or_default();
    fields.extend(members.into_iter().map(|(name, value)| (name.into(), value)));
    Value::object(fields)
}

/// A part of what the host gave, with its unknown parts but without its sensitive marks.
pub fn part(marked: &Marked, at: &str) -> Value {
    let value = Value::from_json(marked.value.pointer(at).unwrap_or(&Json::Null));
    pointer::within(&marked.unknown, at).iter().fold(value, |value, at| value.unknown_at(at))
}

/// One of a dependency's outputs. If it is missing, it is unknown or null.
pub fn output(found: &Dependency, name: &str) -> Value {
    match found.outputs.value.get(name) {
        None if found.incomplete => Value::unknown(saltern_hcl::Type::Any),
        _ => part(&found.outputs, &pointer::child("", name)),
    }
}

/// Like [`output`], for one that an update in place does not change.
pub fn lasting(found: &Dependency, name: &str) -> Value {
    match found.former_outputs.get(name) {
        Some(former) if found.outputs.value.get(name).is_none() => Value::from_json(former),
        _ => output(found, name),
    }
}

pub fn pointer_to(path: &[Step]) -> String {
    path.iter().fold(String::new(), |above, step| match step {
        Step::Attribute(name) => pointer::child(&above, name),
        Step::Index(key) => match key.as_str() {
            Some(key) => pointer::child(&above, key),
            None => format!("{above}/{key}"),
        },
    })
}

/// `resource` as one that exists, and has these outputs.
pub fn adopting(mut resource: Resource, outputs: Object) -> Resource {
    resource.handling.adopts = Some(outputs);
    resource
}

pub fn hex(bytes: &[u8]) -> String {
    let nibbles = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    nibbles.filter_map(|nibble| char::from_digit(nibble.into(), 16)).collect()
}
