//! The generator role: one instance for one stack and one run.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use saltern_model::ports::{Connector, Fault, Generator};
use saltern_model::protocol::agenda::Task;
use saltern_model::protocol::connection::{Provider, Selector};
use saltern_model::protocol::generator::{
    ExpandRequest, Expansion, ResolveRequest, Resolved, Setting, Subject,
};
use saltern_model::protocol::invocation::{Account, Reply};
use saltern_model::protocol::{Resource, STACK_KIND};
use saltern_model::{Origin, Problem, Result, is_fetched, to_path};
use saltern_source::Tree;
use serde_json::Value;

use super::{Functions, Latitude};
use crate::exposure::Exposure;
use crate::filters::Filters;
use crate::grant::{Grant, Phase};
use crate::instance::{Instance, Role};
use crate::runtime::Runtime;
use crate::{Plugin, Tool};

/// What a generator may reach, beyond its manifest's endpoints and secrets.
#[derive(Clone)]
pub struct Errand {
    pub tree: Arc<Tree>,
    pub filters: Arc<Filters>,
    pub exposure: Arc<Mutex<Exposure>>,
    /// Those that it could call.
    pub plugins: Arc<[Arc<Plugin>]>,
    pub functions: Arc<Functions>,
    /// Shared with those that it calls. What a download changed cannot be told from the rest.
    pub has_downloaded: Arc<AtomicBool>,
    /// The top folders of the sources that it has fetched, shared likewise.
    pub sources: Arc<Mutex<BTreeSet<PathBuf>>>,
    /// How many generators have called it.
    pub depth: usize,
    pub setting: Setting,
    /// Where the functions' relative paths start, if that is not the stack's folder.
    pub working_folder: Option<PathBuf>,
    pub connector: Option<Arc<dyn Connector>>,
}

impl Errand {
    /// Fails for a path in a source that another stack fetched, whose files would be decrypted.
    pub fn check_reach(&self, path: &Path) -> Result<()> {
        match self.tree.source_of(path) {
            Some(top) if !self.sources.lock().contains(&top) => {
                Err(Problem::new(format!("`{}` leads out of the source", path.display())))
            }
            _ => Ok(()),
        }
    }
}

pub struct Session {
    plugin: Arc<Plugin>,
    /// Until it is retired.
    instance: Option<Instance>,
    grant: Grant,
    runtime: Arc<Runtime>,
    exposure: Arc<Mutex<Exposure>>,
}

/// A kubeconfig's file holds this machine's credentials, and may name a program.
pub fn check_connection(plugin: &Plugin, folder: &Path, selector: Option<&Selector>) -> Result<()> {
    let Some(selector) = selector.filter(|it| it.trusted || !it.files.is_empty()) else {
        return Ok(());
    };
    let manifest = plugin.manifest();
    let wants = &manifest.capabilities;
    if is_fetched(folder) {
        let problem = "a source that was fetched cannot name a kubeconfig's file or program";
        return Err(Problem::new(problem).hint("leave that out, and pass `--kubeconfig`"));
    }
    if selector.trusted && wants.reads_machine && wants.declares_commands {
        return Ok(());
    }
    Err(Problem::new(format!("plugin `{}` named a kubeconfig's file or program", manifest.name))
        .hint("that needs `trusted`, and `reads-machine` and `declares-commands` in its manifest"))
}

/// A generator follows only a cluster that it may read, and has only its own functions called.
fn check_upkeep(plugin: &Plugin, Expansion { feeds, heralds, .. }: &Expansion) -> Result<()> {
    let manifest = plugin.manifest();
    let reads_cluster = manifest.capabilities.endpoints.values().any(|it| {
        it.provider == Some(Provider::Kubernetes) && it.read_only_methods().contains(&"GET")
    });
    let is_own = |name: &String| manifest.named_functions().any(|it| it.0 == name);
    let asked = match heralds.iter().find(|it| !is_own(&it.function)) {
        Some(herald) => format!("have `{}` called", herald.function),
        None if !feeds.is_empty() && !reads_cluster => "follow a cluster".into(),
        None => return Ok(()),
    };
    let name = &manifest.name;
    Err(Problem::new(format!("plugin `{name}` asked to {asked}, which is outside its grant")))
}

fn at_work(instance: &mut Option<Instance>) -> Result<&mut Instance> {
    instance.as_mut().ok_or_else(|| Problem::new("the generator has ended, which is a bug"))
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
            instance: Some(Instance::new(runtime, plugin, Role::Generator)?),
            grant,
            runtime: runtime.clone(),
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

    /// `is_asked_for` says that the operator has named or approved this very act.
    fn latitude(&self, is_asked_for: bool, is_expanding: bool) -> Latitude {
        if is_asked_for {
            Latitude::Acting
        } else if self.runtime.settings.pure {
            Latitude::Nothing("`--pure` forbids that")
        } else if is_expanding && is_fetched(&self.grant.folder) {
            // At a resource's turn it could as well have declared a guard.
            Latitude::Nothing("a source that was fetched cannot look at this machine")
        } else {
            Latitude::Looking
        }
    }

    /// `is_result` says that its answer will be shown too, and is not for the engine to act on.
    fn masked(&self, mut reply: Reply, is_result: bool) -> Reply {
        let mask = |text: &mut String| {
            self.exposure.lock().printout(text);
            self.runtime.settings.redactor.string(text);
        };
        [&mut reply.output, &mut reply.errors].into_iter().for_each(mask);
        let mut pending = Vec::from_iter(is_result.then_some(&mut reply.answer));
        for event in &mut reply.events {
            mask(&mut event.tag);
            pending.push(&mut event.data);
        }
        while let Some(value) = pending.pop() {
            match value {
                Value::String(text) => mask(text),
                Value::Array(items) => pending.extend(items),
                Value::Object(members) => pending.extend(members.values_mut()),
                _ => {}
            }
        }
        reply
    }

    fn as_it_may_see<'r>(&self, request: &'r ExpandRequest) -> Cow<'r, ExpandRequest> {
        let mut request = Cow::Borrowed(request);
        let is_seeded = self.plugin.manifest().generator.as_ref().is_some_and(|role| role.seeded);
        if !is_seeded && !request.setting.seed.is_empty() {
            request.to_mut().setting.seed.clear();
        }
        let (manifest, settings) = (self.plugin.manifest(), &self.runtime.settings);
        if let Some(own) = settings.of_plugins.get(&manifest.name) {
            request.to_mut().settings = own.clone();
        }
        if manifest.capabilities.tools {
            request.to_mut().tools = settings.tools.iter().map(Tool::outline).collect();
        }
        request
    }

    /// Puts in place of the objects that stand for stacks what their own generators make of them.
    fn hand_over(&mut self, expansion: &mut Expansion, setting: &Setting) -> Result<()> {
        let is_plain = self.plugin.manifest().generator.as_ref().is_some_and(|it| it.documents);
        let errand = self.grant.errand.clone().filter(|_| is_plain && !setting.renders_only);
        let Some(errand) = errand else { return Ok(()) };
        for plugin in &*errand.plugins {
            let Some(role) = &plugin.manifest().generator else { continue };
            let is_its =
                |it: &mut Resource| role.objects.contains(&it.kind) && it.unknown.is_empty();
            let objects = Vec::from_iter(expansion.resources.extract_if(.., is_its));
            if objects.is_empty() {
                continue;
            }
            let setting = setting.clone();
            let request = ExpandRequest { objects, setting, ..ExpandRequest::default() };
            let errand = Errand { depth: errand.depth + 1, connector: None, ..(*errand).clone() };
            let mut session =
                Self::start(&self.runtime, plugin, errand, self.grant.folder.clone())?;
            let request = session.as_it_may_see(&request);
            let answer =
                at_work(&mut session.instance)?.call("expand", &request, &mut session.grant);
            let Expansion { resources, mut problems, .. } = session.screened(answer)?;
            for resource in &resources {
                // The reader may run programs, and must not lend that to another.
                if resource.kind != STACK_KIND && !request.objects.contains(resource) {
                    let name = &plugin.manifest().name;
                    let problem =
                        format!("plugin `{name}` made a `{}` of an object", resource.kind);
                    return Err(Problem::new(problem).hint("it can only make stacks"));
                }
                check_connection(
                    plugin,
                    &self.grant.folder,
                    resource.handling.connection.as_ref(),
                )?;
            }
            for problem in &mut problems {
                let field = problem.resource.as_deref().zip(problem.field.as_deref());
                let found = field.and_then(|(id, field)| self.locate(id, field));
                problem.origin = found.map(Box::new).or(problem.origin.take());
            }
            expansion.resources.extend(resources);
            expansion.problems.extend(problems);
        }
        Ok(())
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
        let name =
            at_work(&mut self.instance)?.call_fallible("stack-name", &request, &mut self.grant);
        self.screened(name)
    }

    fn expand(&mut self, request: &ExpandRequest) -> Result<Expansion> {
        // Those that it calls may need the seed, though it does not.
        if let Some(errand) = &mut self.grant.errand {
            let errand = Arc::make_mut(errand);
            errand.setting = request.setting.clone();
            errand.working_folder =
                request.invocation.as_ref().map(|it| to_path(&it.working_folder));
        }
        self.exposure.lock().see_request(request, self.takes_unknown_params());
        let request = self.as_it_may_see(request);
        self.grant.latitude = self.latitude(request.invocation.is_some(), true);
        let expansion = at_work(&mut self.instance)?.call("expand", &request, &mut self.grant);
        self.grant.latitude = Latitude::default();
        if let problems @ [_, ..] = self.exposure.lock().refusals() {
            return Ok(Expansion { problems: problems.into(), ..Expansion::default() });
        }
        let mut expansion: Expansion = self.screened(expansion)?;
        self.hand_over(&mut expansion, &request.setting)?;
        check_upkeep(&self.plugin, &expansion)?;
        let inherited = expansion.heirlooms.iter().map(|it| &it.resource);
        for resource in expansion.resources.iter().chain(inherited) {
            check_connection(
                &self.plugin,
                &self.grant.folder,
                resource.handling.connection.as_ref(),
            )?;
        }
        self.exposure.lock().expansion(&mut expansion);
        let is_work =
            request.invocation.as_ref().is_some_and(|it| matches!(it.task, Some(Task::Work(_))));
        expansion.reply = expansion.reply.map(|reply| self.masked(reply, is_work));
        Ok(expansion)
    }

    fn resolve(&mut self, request: &ResolveRequest) -> Result<Resolved> {
        self.grant.latitude = self.latitude(matches!(request.subject, Subject::Call(_)), false);
        let resolved = at_work(&mut self.instance)?.call("resolve", request, &mut self.grant);
        self.grant.latitude = Latitude::default();
        let mut resolved: Resolved = self.screened(resolved)?;
        check_connection(&self.plugin, &self.grant.folder, resolved.connection.as_ref())?;
        self.exposure.lock().resolved(&mut resolved);
        Ok(resolved)
    }

    fn reply(&mut self, account: &Account) -> Result<Reply> {
        let reply = at_work(&mut self.instance)?.call("reply", account, &mut self.grant);
        Ok(self.masked(self.screened(reply)?, true))
    }

    fn retire(&mut self) {
        self.instance = None;
    }

    fn locate(&mut self, id: &str, field: &str) -> Option<Origin> {
        let found = self.instance.as_mut()?.call_typed::<_, (Option<String>,)>(
            "locate",
            (id, field),
            &mut self.grant,
        );
        serde_json::from_str(&found.ok()?.0?).ok()
    }
}
