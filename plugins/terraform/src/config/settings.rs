//! `terraform` blocks.

use std::collections::BTreeMap;

use saltern_hcl::{Attribute, Block};
use saltern_sdk::protocol::Origin;
use saltern_sdk::{Problem, Result};

use super::fields::{Fields, list, provider_name, text};

#[derive(Default)]
pub struct Settings {
    /// The source address of each provider that is required, by its local name.
    pub required: BTreeMap<String, (String, Origin)>,
    /// The providers with an alias that a caller must pass.
    pub aliases: Vec<String>,
    /// The last `backend` or `cloud` block, which overrides the others.
    backend: Option<Block>,
}

/// Where OpenTofu keeps its state.
pub struct LocalBackend {
    pub path: String,
    pub workspace_dir: String,
}

impl Settings {
    pub fn read(&mut self, block: &Block) -> Result<()> {
        let labels = |name: &str| match name {
            "backend" | "provider_meta" => Some(1),
            "required_providers" | "cloud" | "encryption" => Some(0),
            _ => None,
        };
        let mut fields = Fields::merged(std::slice::from_ref(&block.body), &block.origin, &labels)?;
        // It is a version of another program.
        fields.text("required_version")?;
        for requirements in fields.blocks("required_providers") {
            requirements.body.attributes()?.iter().try_for_each(|it| self.require(it))?;
        }
        self.backend =
            fields.blocks("backend").pop().or(fields.blocks("cloud").pop()).or(self.backend.take());
        fields.refuse(&["encryption", "experiments", "provider_meta"])?;
        fields.finish()
    }

    fn require(&mut self, Attribute { name, value, origin }: &Attribute) -> Result<()> {
        let mut address = name.clone();
        let Some(members) = value.as_map() else {
            text(name, value)?;
            self.required.insert(name.clone(), (address, origin.clone()));
            return Ok(());
        };
        for (key, value) in members {
            match key.as_keyword().map_or_else(|| text(name, &key), Ok)?.as_str() {
                "source" => address = text("source", &value)?.to_lowercase(),
                "version" => drop(text("version", &value)?),
                "configuration_aliases" => {
                    for alias in list("configuration_aliases", &value)? {
                        self.aliases.push(provider_name(&alias)?);
                    }
                }
                other => {
                    let problem =
                        Problem::new(format!("`{other}` is not expected here")).at(key.origin());
                    return Err(
                        problem.suggest(other, ["source", "version", "configuration_aliases"])
                    );
                }
            }
        }
        self.required.insert(name.clone(), (address, origin.clone()));
        Ok(())
    }

    /// The source address of the provider with this local name, which may have an alias.
    pub fn address_of<'a>(&'a self, provider: &'a str) -> &'a str {
        let name = provider.split('.').next().unwrap_or(provider);
        self.required.get(name).map_or(name, |it| &it.0)
    }

    /// For the root module.
    pub fn backend(&self) -> Result<LocalBackend> {
        let mut local = LocalBackend {
            path: "terraform.tfstate".into(),
            workspace_dir: "terraform.tfstate.d".into(),
        };
        let Some(block) = &self.backend else { return Ok(local) };
        let name = block.labels.first().unwrap_or(&block.kind);
        if name != "local" {
            let problem = Problem::new(format!("the backend `{name}` is not supported"))
                .at(block.origin.clone());
            return Err(problem.hint(
                "Saltern keeps its own state: save this one with `tofu state pull > terraform.tfstate`, \
                 and remove the block",
            ));
        }
        let mut fields = Fields::of(block, &[])?;
        local.path = fields.text("path")?.unwrap_or(local.path);
        local.workspace_dir = fields.text("workspace_dir")?.unwrap_or(local.workspace_dir);
        fields.finish().map(|()| local)
    }
}
