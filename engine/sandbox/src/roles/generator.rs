//! The generator role: one instance for one stack and one run.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use saltern_model::ports::{Connector, Fault, Generator};
use saltern_model::protocol::connection::Selector;
use saltern_model::protocol::generator::{
    ExpandRequest, Expansion, ResolveRequest, Resolved, Setting,
};
use saltern_model::{Origin, Problem, Result, is_fetched};
use saltern_source::Tree;
use serde_json::Value;

use crate::Plugin;
use crate::exposure::Exposure;
use crate::filters::Filters;
use crate::grant::{Grant, Phase};
use crate::instance::{Instance, Role};
use crate::runtime::Runtime;

/// What a generator may reach, beyond its manifest's endpoints and secrets.
#[derive(Clone)]
pub struct Errand {
    pub tree: Arc<Tree>,
    pub filters: Arc<Filters>,
    pub exposure: Arc<Mutex<Exposure>>,
    /// Those that it could call.
    pub plugins: Arc<[Arc<Plugin>]>,
    /// Shared with those that it calls. What a download changed cannot be told from the rest.
    pub has_downloaded: Arc<AtomicBool>,
    /// How many generators have called it.
    pub depth: usize,
    pub setting: Setting,
    pub connector: Option<Arc<dyn Connector>>,
}

pub struct Session {
    plugin: Arc<Plugin>,
    instance: Instance,
    grant: Grant,
    exposure: Arc<Mutex<Exposure>>,
}

impl Session {
    pub fn start(
        runtime: &Arc<Runtime>,
        plugin: &Arc<Plugin>,
        errand: Errand,
        folder: PathBuf,
    ) -> Result<Self> {
        let exposure = errand.exposure.clone();
        let grant = Grant {
            folder,
            errand: Some(Arc::new(errand)),
            ..Grant::of(runtime, plugin, Phase::Read, &Value::Null, None)?
        };
        Ok(Self {
            plugin: plugin.clone(),
            instance: Instance::new(runtime, plugin, Role::Generator)?,
            grant,
            exposure,
        })
    }

    /// An answer, unless a file could not be filtered, and with an error masked.
    fn screened<T>(&self, answer: Result<T, Fault>) -> Result<T> {
        let mut exposure = self.exposure.lock();
        if let Some(refusal) = exposure.refusals().first() {
            return Err(refusal.clone());
        }
        answer.map_err(|fault| {
            let mut problem = fault.into();
            exposure.problem(&mut problem);
            problem
        })
    }

    /// A kubeconfig's file holds this machine's credentials, and may name a program.
    fn check_connection(&self, selector: Option<&Selector>) -> Result<()> {
        let Some(selector) = selector.filter(|it| it.trusted || !it.files.is_empty()) else {
            return Ok(());
        };
        let manifest = self.plugin.manifest();
        let wants = &manifest.capabilities;
        if is_fetched(&self.grant.folder) {
            let problem = "a source that was fetched cannot name a kubeconfig's file or program";
            return Err(Problem::new(problem).hint("leave that out, and pass `--kubeconfig`"));
        }
        if selector.trusted && wants.reads_machine && wants.declares_commands {
            return Ok(());
        }
        Err(Problem::new(format!(
            "plugin `{}` named a kubeconfig's file or program",
            manifest.name
        ))
        .hint("that needs `trusted`, and `reads-machine` and `declares-commands` in its manifest"))
    }

    fn as_it_may_see<'r>(&self, request: &'r ExpandRequest) -> Cow<'r, ExpandRequest> {
        let mut request = Cow::Borrowed(request);
        let is_seeded = self.plugin.manifest().generator.as_ref().is_some_and(|role| role.seeded);
        if !is_seeded && !request.setting.seed.is_empty() {
            request.to_mut().setting.seed.clear();
        }
        request
    }
}

impl Generator for Session {
    fn folder(&self) -> &Path {
        &self.grant.folder
    }

    fn takes_unknown_params(&self) -> bool {
        self.plugin.manifest().generator.as_ref().is_some_and(|role| role.unknown_params)
    }

    fn needs_standing(&self) -> bool {
        let manifest = self.plugin.manifest();
        manifest.generator.as_ref().is_some_and(|role| role.seeded || role.inherits)
            || manifest.capabilities.provider().is_some()
            || !manifest.capabilities.generators.is_empty()
    }

    fn inherits(&self) -> bool {
        self.plugin.manifest().generator.as_ref().is_some_and(|role| role.inherits)
    }

    fn has_downloaded(&self) -> bool {
        self.grant.errand.as_ref().is_some_and(|it| it.has_downloaded.load(Ordering::Relaxed))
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
        self.exposure.lock().see_request(request, self.takes_unknown_params());
        let request = self.as_it_may_see(request);
        let name = self.instance.call_fallible("stack-name", &request, &mut self.grant);
        self.screened(name)
    }

    fn expand(&mut self, request: &ExpandRequest) -> Result<Expansion> {
        // Those that it calls may need the seed, though it does not.
        if let Some(errand) = &mut self.grant.errand {
            Arc::make_mut(errand).setting = request.setting.clone();
        }
        self.exposure.lock().see_request(request, self.takes_unknown_params());
        let request = self.as_it_may_see(request);
        let expansion = self.instance.call("expand", &request, &mut self.grant);
        if let problems @ [_, ..] = self.exposure.lock().refusals() {
            return Ok(Expansion { problems: problems.into(), ..Expansion::default() });
        }
        let mut expansion: Expansion = self.screened(expansion)?;
        let inherited = expansion.heirlooms.iter().map(|it| &it.resource);
        for resource in expansion.resources.iter().chain(inherited) {
            self.check_connection(resource.handling.connection.as_ref())?;
        }
        self.exposure.lock().expansion(&mut expansion);
        Ok(expansion)
    }

    fn resolve(&mut self, request: &ResolveRequest) -> Result<Resolved> {
        let resolved = self.instance.call("resolve", request, &mut self.grant);
        let mut resolved: Resolved = self.screened(resolved)?;
        self.check_connection(resolved.connection.as_ref())?;
        self.exposure.lock().resolved(&mut resolved);
        Ok(resolved)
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
