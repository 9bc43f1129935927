//! The `google` provider: its types become the Crossplane manifests that the `gcp` plugin applies.

mod table;
#[cfg(test)]
mod tests;
mod thing;
#[rustfmt::skip]
mod types;

use std::rc::Rc;

use saltern_hcl::{Type, Value};
use saltern_sdk::protocol::Resource;
use saltern_sdk::protocol::generator::Marked;
use saltern_sdk::{Problem, Result, json};

use self::thing::{Sort, Thing};
use super::{Attribute, Configuration, Instance, Provider, ResourceType, Schema, member, with};
use crate::surroundings::Surroundings;

/// Stands for the access token, which stays in the host.
const TOKEN: &str = "saltern-google-access-token";

pub struct Google;

/// An argument of the provider's block, or else the environment variable for it.
fn setting(configuration: &Configuration, around: &Surroundings, name: &str) -> Value {
    let given = member(&configuration.arguments, name);
    let variable = around.variable(&format!("GOOGLE_{}", name.to_uppercase()));
    variable.filter(|it| given.is_null() && !it.is_empty()).map_or(given, Value::from)
}

fn manifest(kind: &str, Marked { value, unknown, sensitive, .. }: Marked) -> Resource {
    Resource { unknown, sensitive, ..Resource::new("", kind, value) }
}

impl Provider for Google {
    fn schema(&self) -> Schema {
        let text = || Attribute::optional(Type::String);
        let places = ["project", "region", "zone"].into_iter();
        places.fold(Schema::default().with("credentials", text().sensitive()), |all, name| {
            all.with(name, text())
        })
    }

    fn resource(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        Some(Rc::new(Thing::managed(Sort::named(name)?)))
    }

    fn data_source(&self, name: &str) -> Option<Rc<dyn ResourceType>> {
        match name {
            "google_client_config" => Some(Rc::new(ClientConfig::new())),
            "google_container_cluster" => Some(Rc::new(Thing::observed(Sort::Cluster))),
            _ => None,
        }
    }

    fn helper(
        &self,
        configuration: &Configuration,
        around: &Surroundings,
    ) -> Result<Option<Resource>> {
        let (name, mut project) =
            (&configuration.address, setting(configuration, around, "project"));
        if project.is_null() && around.source.setting().checks_only {
            project = Value::unknown(Type::String);
        } else if project.is_null() {
            return Err(Problem::new("the provider `google` needs a `project`")
                .hint("set it in the provider's block, or in GOOGLE_PROJECT"));
        }
        let mut spec = Marked::from(json!({
            "apiVersion": "gcp.crossplane.io/v1beta1",
            "kind": "ProviderConfig",
            "metadata": { "name": name },
        }));
        table::put(&mut spec, "/spec/projectID", &project);
        let key = setting(configuration, around, "credentials");
        spec.value["spec"]["credentials"] = match key.as_str() {
            _ if key.is_null() => json!({ "source": "InjectedIdentity" }),
            Some(path) if !path.trim_start().starts_with('{') => {
                json!({ "source": "Filesystem", "fs": { "path": around.absolute(path)? } })
            }
            _ => {
                table::put(&mut spec, "/stringData/key", &key.sensitive());
                json!({ "source": "Secret", "secretRef": { "namespace": "", "name": name, "key": "key" } })
            }
        };
        Ok(Some(manifest("gcp.crossplane.io/ProviderConfig", spec)))
    }
}

struct ClientConfig(Schema);

impl ClientConfig {
    fn new() -> Self {
        let text = || Attribute::computed(Type::String);
        let schema = Schema::default().with("access_token", text().sensitive());
        Self(
            ["id", "project", "region", "zone"]
                .into_iter()
                .fold(schema, |all, it| all.with(it, text())),
        )
    }

    fn attributes(Instance { arguments, provider, around, .. }: &Instance) -> Result<Value> {
        let places = ["project", "region", "zone"].map(|it| (it, setting(provider, around, it)));
        let own = [("access_token", TOKEN.into()), ("id", provider.address.as_str().into())];
        Ok(with(arguments, places.into_iter().chain(own)))
    }
}

impl ResourceType for ClientConfig {
    fn schema(&self) -> &Schema {
        &self.0
    }

    fn reader(&self) -> Option<fn(&Instance) -> Result<Value>> {
        Some(Self::attributes)
    }
}
