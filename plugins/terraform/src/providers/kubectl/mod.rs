//! `alekc/kubectl` and `gavinbunney/kubectl`: objects written as YAML.

mod documents;
mod manifest;

use std::rc::Rc;

use saltern_hcl::Type;

use super::kubernetes::{cluster, flag};
use super::{Attribute, Provider, ResourceType, Schema};

pub struct Kubectl;

impl Provider for Kubectl {
    fn publishers(&self) -> &'static [&'static str] {
        &["alekc", "gavinbunney"]
    }

    fn schema(&self) -> Schema {
        // Every apply waits a while for its kind and for webhooks, and needs no count of retries.
        cluster::schema()
            .with("load_config_file", flag())
            .with("apply_retry_count", Attribute::optional(Type::Number))
    }

    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        (name == "kubectl_manifest").then(|| Rc::new(manifest::Manifest::new()) as _)
    }

    fn data_source(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        match name {
            "kubectl_file_documents" => Some(Rc::new(documents::Documents::of_text())),
            "kubectl_path_documents" => Some(Rc::new(documents::Documents::of_files())),
            _ => None,
        }
    }
}
