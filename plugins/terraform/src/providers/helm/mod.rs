//! `hashicorp/helm`, in the syntax of versions 2 and 3.

mod arguments;
mod release;

use std::rc::Rc;

use saltern_hcl::Type;

use super::kubernetes::{cluster, flag, single, text, with_each};
use super::{Attribute, Nested, Provider, ResourceType, Schema};

pub struct Helm;

impl Provider for Helm {
    fn schema(&self) -> Schema {
        let either = |nested| Nested { may_be_argument: true, ..nested };
        let registry = || with_each(Schema::default(), "url username password", &text());
        let schema = Schema::default()
            .with("kubernetes", either(single(cluster::schema)))
            .with("registry", Nested::new(registry))
            .with("registries", either(Nested::new(registry)))
            .with("helm_driver", text());
        // These only tune the real provider's own workings.
        let schema = with_each(schema, "burst_limit qps", &Attribute::optional(Type::Number));
        let schema = with_each(schema, "plugins_path repository_cache", &text());
        let experiments = || Schema::default().with("manifest", flag());
        schema.with("debug", flag()).with("experiments", either(single(experiments)))
    }

    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        (name == "helm_release").then(|| Rc::new(release::Release(arguments::schema())) as _)
    }
}
