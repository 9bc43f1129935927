//! `hashicorp/kubernetes`, and what the providers that reach a cluster have in common.

pub mod cluster;
mod decode;
mod encode;
mod lookup;
mod manifest;
pub mod object;
mod table;
mod typed;

use std::rc::Rc;

use saltern_hcl::Type;

use super::{Attribute, Nested, Provider, ResourceType, Schema};

pub struct Kubernetes;

impl Provider for Kubernetes {
    fn schema(&self) -> Schema {
        // Labels and annotations that others add are never drift here, so there is none to ignore.
        let experiments = || Schema::default().with("manifest_resource", flag());
        cluster::schema()
            .with("ignore_annotations", texts())
            .with("ignore_labels", texts())
            .with("experiments", single(experiments))
    }

    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        match name.strip_prefix("kubernetes_")? {
            "manifest" => Some(Rc::new(manifest::Manifest::new())),
            name => Some(Rc::new(typed::Typed::new(table::find(name)?))),
        }
    }

    fn data_source(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        match name.strip_prefix("kubernetes_")? {
            "resource" => Some(Rc::new(lookup::AnyKind::new())),
            name => Some(Rc::new(lookup::Typed::new(name)?)),
        }
    }
}

pub fn text() -> Attribute {
    Attribute::optional(Type::String)
}

pub fn texts() -> Attribute {
    Attribute::optional(Type::list(Type::String))
}

pub fn flag() -> Attribute {
    Attribute::optional(Type::Bool)
}

pub fn needed() -> Attribute {
    Attribute::required(Type::String)
}

/// At most one block.
pub fn single(schema: impl FnOnce() -> Schema + 'static) -> Nested {
    Nested { most: 1, ..Nested::new(schema) }
}

/// `schema` with the same attribute under each of these names, which spaces part.
pub fn with_each(schema: Schema, names: &str, attribute: &Attribute) -> Schema {
    names.split_whitespace().fold(schema, |schema, name| schema.with(name, attribute.clone()))
}
