//! Finds the provider or the plugin that has a resource type.

use std::collections::HashMap;
use std::rc::Rc;

use saltern_sdk::{Problem, Result, Source};

use crate::providers::{self, Provider, ResourceType, claimed};

/// A type, and whether a plugin claims it.
type Found = (Rc<dyn ResourceType>, bool);

#[derive(Default)]
pub struct Catalog(HashMap<(String, String, bool), Found>);

impl Catalog {
    /// The built-in provider with a source address such as `hashicorp/local`, or with a bare name.
    pub fn provider(address: &str) -> Option<&'static dyn Provider> {
        let mut parts = address.rsplit('/');
        let provider = providers::named(parts.next()?)?;
        parts.next().is_none_or(|it| provider.publishers().contains(&it)).then_some(provider)
    }

    pub fn unsupported(address: &str) -> Problem {
        let names = Vec::from_iter(providers::ALL.iter().map(|it| it.0)).join("`, `");
        Problem::new(format!("the provider `{address}` is not supported"))
            .hint(format!("there are `{names}`; a plugin can claim a resource type as a kind"))
    }

    pub fn find(
        &mut self,
        source: &Source,
        address: &str,
        name: &str,
        is_data: bool,
    ) -> Result<Found> {
        let key = (address.to_owned(), name.to_owned(), is_data);
        if let Some(found) = self.0.get(&key) {
            return Ok(found.clone());
        }
        let provider = Self::provider(address);
        let built_in =
            provider.and_then(|it| if is_data { it.data_source(name) } else { it.resource(name) });
        let found = match built_in {
            Some(found) => (found, false),
            None => {
                let what = if is_data { "data source" } else { "resource type" };
                let lacking = || match provider {
                    Some(_) => Problem::new(format!("the {what} `{name}` is not supported")),
                    None => Self::unsupported(address),
                };
                (claimed::find(source, name)?.ok_or_else(lacking)?, true)
            }
        };
        self.0.insert(key, found.clone());
        Ok(found)
    }
}
