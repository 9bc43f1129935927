//! The generator role: one instance for one stack and one run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use saltern_model::ports::Generator;
use saltern_model::protocol::generator::{ExpandRequest, Expansion, Marked, ResolveRequest};
use saltern_model::{Origin, Problem, Result};
use saltern_source::Tree;
use serde_json::Value;

use crate::Plugin;
use crate::grant::{Grant, Phase};
use crate::instance::{Instance, Role};
use crate::runtime::Runtime;

pub struct Session {
    plugin: Arc<Plugin>,
    instance: Instance,
    grant: Grant,
}

impl Session {
    pub fn start(
        runtime: &Arc<Runtime>,
        plugin: &Arc<Plugin>,
        tree: Arc<Tree>,
        folder: PathBuf,
    ) -> Result<Self> {
        let grant = Grant {
            folder,
            source: Some(tree),
            ..Grant::of(runtime, plugin, Phase::Read, &Value::Null, None)?
        };
        Ok(Self {
            plugin: plugin.clone(),
            instance: Instance::new(runtime, plugin, Role::Generator)?,
            grant,
        })
    }
}

impl Generator for Session {
    fn folder(&self) -> &Path {
        &self.grant.folder
    }

    fn takes_unknown_params(&self) -> bool {
        self.plugin.manifest().generator.as_ref().is_some_and(|role| role.unknown_params)
    }

    fn may_declare_commands(&self) -> Result<()> {
        let manifest = self.plugin.manifest();
        if manifest.capabilities.declares_commands {
            return Ok(());
        }
        Err(Problem::new(format!(
            "plugin `{}` declared a resource that runs programs",
            manifest.name
        ))
        .hint("its manifest must ask for `declares-commands`, which the operator then approves"))
    }

    fn stack_name(&mut self, request: &ExpandRequest) -> Result<Option<String>> {
        Ok(self.instance.call_fallible("stack-name", request, &mut self.grant)?)
    }

    fn expand(&mut self, request: &ExpandRequest) -> Result<Expansion> {
        Ok(self.instance.call("expand", request, &mut self.grant)?)
    }

    fn resolve(&mut self, request: &ResolveRequest) -> Result<Marked> {
        Ok(self.instance.call("resolve", request, &mut self.grant)?)
    }

    fn locate(&mut self, id: &str, field: &str) -> Option<Origin> {
        let found = self.instance.call_typed::<_, (Option<String>,)>(
            "locate",
            (id, field),
            &mut self.grant,
        );
        serde_json::from_str(&found.ok()?.0?).ok()
    }
}
