//! The state role: one kind of one plugin, with a grant made for each call.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rustix::fs::OFlags;
use saltern_model::cue::{Cue, Stepped};
use saltern_model::ports::{Call, Connection, Described, Fault, StateModule, Suppliers, Traits};
use saltern_model::protocol::Object;
use saltern_model::protocol::access::{Notes, Scope};
use saltern_model::protocol::beacon::{Step, StepRequest};
use saltern_model::protocol::connection::Selector;
use saltern_model::protocol::functions::Returned;
use saltern_model::protocol::manifest::Kind;
use saltern_model::protocol::state::{
    Applied, Conclusion, Description, Observation, Plan, Survey, SurveyRequest,
};
use saltern_model::protocol::wake::Wake;
use saltern_model::{Context, Identity, Problem, Result, Watch, from_path, to_path};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::Plugin;
use crate::cues::Arming;
use crate::files::{self, Place};
use crate::filters::Filters;
use crate::grant::{Grant, Phase};
use crate::imports::fetched::has_no_folder;
use crate::instance::{Instance, Role};
use crate::runtime::Runtime;
use crate::schema::Schema;

/// An instance that has grown past this is dropped, as a guest's memory never shrinks.
const LARGEST_IDLE_INSTANCE: usize = 32 << 20;

pub struct Module {
    runtime: Arc<Runtime>,
    plugin: Arc<Plugin>,
    filters: Arc<Filters>,
    kind: String,
    role: Role,
    schema: Schema,
    traits: Traits,
    idle: Mutex<Vec<Instance>>,
}

impl Module {
    pub fn new(
        runtime: &Arc<Runtime>,
        filters: &Arc<Filters>,
        plugin: &Arc<Plugin>,
        name: &str,
        kind: &Kind,
    ) -> Result<Self> {
        let manifest = plugin.manifest();
        let notes = Notes::of(&kind.schema)?;
        let traits = Traits {
            runs_programs: !manifest.capabilities.programs.is_empty(),
            notes,
            ownership: kind.ownership,
            surveys: kind.survey,
            traceless: kind.traceless,
            has_secret_outputs: kind.secret_outputs,
            observes: kind.observe,
            concludes: kind.conclude,
            category: kind.category.clone(),
            provider: manifest.capabilities.provider(),
            plugin: plugin.reference(),
        };
        let schema = Schema::new(&kind.schema)
            .context(|| format!("`{name}` of plugin `{}`", manifest.name))?;
        let (runtime, plugin, filters) = (runtime.clone(), plugin.clone(), filters.clone());
        Ok(Self {
            runtime,
            plugin,
            filters,
            kind: name.into(),
            role: Role::State,
            schema,
            traits,
            idle: Mutex::default(),
        })
    }

    /// Frees its instances, and returns its plugin.
    pub fn rest(&self) -> &Plugin {
        self.idle.lock().clear();
        &self.plugin
    }

    pub fn in_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// Calls it as a function.
    pub fn answer(
        &self,
        call: &Call<'_>,
        phase: Phase,
        is_patient: bool,
    ) -> Result<Returned, Fault> {
        self.call("call", &call.request, &mut Grant { is_patient, ..self.grant(call, phase)? })
    }

    /// Calls it as a beacon.
    pub fn step(&self, call: &Call<'_>, request: &StepRequest) -> Result<Stepped, Fault> {
        let mut grant = self.grant(call, Phase::Read)?;
        let Step { events, cursor, wakes } = self.call("step", request, &mut grant)?;
        let cues = wakes.map(|wakes| self.cues(call, &grant, wakes)).transpose()?;
        let closed = || Fault::Refused(Problem::new("the endpoint that it watches is not set up"));
        let cues = cues.map(|it| it.into_iter().collect::<Option<_>>().ok_or_else(closed));
        Ok(Stepped { events, cursor, cues: cues.transpose()? })
    }

    fn grant(&self, call: &Call<'_>, phase: Phase) -> Result<Grant, Fault> {
        let spec = &call.request.spec;
        let mut grant = Grant::of(&self.runtime, &self.plugin, phase, spec, call.connection)
            .map_err(Fault::Refused)?;
        grant.granted.splice(..0, self.traits.notes.grants(spec));
        grant.folder = call.folder.into();
        grant.filters = Some(self.filters.clone()).filter(|_| !self.traits.traceless);
        (grant.redactor, grant.watch) = (Some(call.redactor.clone()), Some(call.watch.clone()));
        if let Some(Identity::Path(path)) = call.identity {
            grant.pinned = own_path(&grant).map(|index| (index, to_path(path)));
        }
        Ok(grant)
    }

    fn call<A: DeserializeOwned>(
        &self,
        function: &'static str,
        request: &impl Serialize,
        grant: &mut Grant,
    ) -> Result<A, Fault> {
        let idle = self.idle.lock().pop();
        let fresh = || Instance::new(&self.runtime, &self.plugin, self.role).map_err(Fault::Broken);
        let mut instance = idle.map_or_else(fresh, Ok)?;
        let answer = instance.call(function, request, grant);
        let is_sound = !matches!(answer, Err(Fault::Broken(_)));
        if self.plugin.reuse_instances
            && is_sound
            && instance.memory_used() <= LARGEST_IDLE_INSTANCE
        {
            self.idle.lock().push(instance);
        }
        answer
    }

    fn change(
        &self,
        function: &'static str,
        call: &Call<'_>,
        phase: Phase,
    ) -> Result<Applied, Fault> {
        let is_polling = call.request.token.is_some();
        // An operation that cannot be asked after is still under way, so its token must stay.
        let unasked = |fault: Fault| if is_polling { Fault::Broken(fault.into()) } else { fault };
        let mut grant = Grant { is_polling, ..self.grant(call, phase).map_err(unasked)? };
        let mut applied: Applied = self.call(function, &call.request, &mut grant)?;
        applied.notes.append(&mut grant.notes);
        Ok(applied)
    }

    fn cues(
        &self,
        call: &Call<'_>,
        grant: &Grant,
        wakes: Vec<Wake>,
    ) -> Result<Vec<Option<Cue>>, Fault> {
        let Self { runtime, plugin, .. } = self;
        Arming { runtime, plugin, grant, connection: call.connection }
            .cues(wakes)
            .map_err(Fault::Broken)
    }

    /// Only a plugin that was approved for a provider can choose a connection, or offer one. The
    /// host looks for an offer or a key file only under the keys that this checks.
    fn check_may_connect(&self, tries: bool) -> Result<(), Fault> {
        if tries && self.traits.provider.is_none() {
            let name = &self.plugin.manifest().name;
            let problem = Problem::new(format!("plugin `{name}` chose or offered a connection"));
            return Err(Fault::Broken(
                problem.hint("its manifest must have an endpoint with a `provider`"),
            ));
        }
        Ok(())
    }

    /// Fails if the file at `place` needs a filter that cannot rewrite it.
    fn is_sensitive_file(&self, watch: &Watch, place: &Place, name: &str) -> Result<bool> {
        // What is missing or no file is for the module to speak of.
        let Ok(Some(file)) = self.watched(watch, || place.open(OFlags::RDONLY)) else {
            return Ok(false);
        };
        let claim = self.watched(watch, || self.filters.claim_open(&place.path(), name, &file))?;
        let Some(claim) = claim else { return Ok(false) };
        if claim.needs_rewriting {
            self.filters.rewrite_open(&claim, name, file)?;
        }
        Ok(claim.is_sensitive())
    }

    fn is_sensitive_in_commit(&self, folder: &Path, name: &str) -> Result<bool> {
        let tree = self.runtime.settings.source.as_ref();
        let Some(stored) = tree.and_then(|it| it.read(folder, name).ok()?) else {
            return Ok(false);
        };
        Ok(self.filters.apply(&folder.join(to_path(name)), name, stored)?.is_sensitive)
    }

    fn watched<T>(&self, watch: &Watch, work: impl FnOnce() -> Result<T>) -> Result<T> {
        watch.guard(self.runtime.settings.limits.file_time.0, work)
    }
}

/// The first path in the spec that the module may change.
fn own_path(grant: &Grant) -> Option<usize> {
    grant.granted.iter().position(|granted| granted.scope.writes() && !granted.field.is_empty())
}

impl StateModule for Module {
    fn traits(&self) -> &Traits {
        &self.traits
    }

    fn validate(&self, spec: &Value, unknown: &[String]) -> Vec<Problem> {
        self.schema.check(&self.kind, spec, unknown)
    }

    fn describe(&self, call: &Call<'_>) -> Result<Described, Fault> {
        let grant = self.grant(call, Phase::Read)?;
        let paths = || grant.granted.iter().enumerate().filter(|(_, it)| !it.scope.is_command());
        if let Some((_, home)) = paths().find(|(_, it)| it.value.split('/').next() == Some("~")) {
            let problem = Problem::new("`~` is not expanded in a path").field(&home.field);
            return Err(Fault::Refused(
                problem.hint("write the whole path, or `./~` for a folder of that name"),
            ));
        }
        let is_copied = |scope: Scope| scope == Scope::Read && !self.traits.traceless;
        if let Some((_, it)) = paths().find(|(_, it)| !is_copied(it.scope) && grant.is_fetched(it))
        {
            return Err(Fault::Refused(has_no_folder(&it.value).field(&it.field)));
        }
        let mut nothing = Grant { redactor: grant.redactor.clone(), ..Grant::default() };
        let Description {
            identity,
            provides,
            needs,
            holds_suppliers,
            connection,
            rank,
            on_removal,
            removal_note,
            wakes,
        } = self.call("describe", &call.request, &mut nothing)?;
        self.check_may_connect(
            connection.is_some() || provides.iter().any(|it| it.starts_with("connection:")),
        )?;
        if connection.as_ref().is_some_and(|it| it.trusted || !it.files.is_empty()) {
            let problem = "a module's `connection` can have no `files` and cannot be `trusted`";
            return Err(Fault::Broken(Problem::new(problem)));
        }
        let survey_key = grant.endpoints.values().map(|address| format!("{address} ")).collect();
        let mut described = Described {
            provides,
            needs,
            holds_suppliers,
            survey_key,
            selector: connection,
            rank,
            on_removal,
            removal_note,
            cues: self.cues(call, &grant, wakes)?.into_iter().flatten().collect(),
            ..Described::default()
        };
        // An act that looks for a path, as `creates` does, is not made from it.
        for (index, read) in paths().filter(|(_, it)| is_copied(it.scope)) {
            let place = self.watched(call.watch, || grant.resolve(index)).ok();
            let is_sensitive = match &place {
                _ if read.field.is_empty() => Ok(false),
                Some(place) => self.is_sensitive_file(call.watch, place, &read.value),
                None => self.is_sensitive_in_commit(&grant.folder, &read.value),
            };
            if is_sensitive.map_err(|problem| Fault::Refused(problem.field(&read.field)))? {
                described.sensitive_reads.push(read.field.clone());
            }
            described
                .reads
                .extend(place.map(|place| (from_path(place.path()), read.field.clone())));
        }
        match (identity, own_path(&grant)) {
            (Some(name), _) => {
                described.identity =
                    Some(Identity::Named(format!("{}:{name}", self.plugin.manifest().name)));
            }
            (None, Some(index)) => {
                let granted = &grant.granted[index];
                let place = self.watched(call.watch, || grant.resolve(index));
                let place = place.context(|| format!("cannot resolve `{}`", granted.value));
                let place =
                    place.map_err(|problem| Fault::Broken(problem.field(&granted.field)))?;
                described.identity = Some(Identity::Path(from_path(place.path())));
                described.links = place.links.iter().map(from_path).collect();
                described.missing_parents =
                    place.missing_parents().filter(|_| granted.parents).map(from_path).collect();
            }
            (None, None) => {}
        }
        Ok(described)
    }

    fn connect(
        &self,
        selector: &Selector,
        near: Option<&str>,
        suppliers: &dyn Suppliers,
    ) -> Result<Connection> {
        let none = || Problem::new(format!("the plugin of `{}` no longer connects", self.kind));
        self.runtime.network.connect(
            self.traits.provider.ok_or_else(none)?,
            selector,
            near,
            suppliers,
        )
    }

    fn survey(&self, calls: &[Call<'_>]) -> Result<Survey, Fault> {
        let Some(first) = calls.first() else { return Ok(Survey::default()) };
        let mut grant = self.grant(first, Phase::Read)?;
        // One look at many resources is one request or one query, and reads none of their paths.
        grant.granted.retain(|granted| granted.field.is_empty());
        grant.pinned = None;
        let resources = calls.iter().map(|call| call.request.clone()).collect();
        self.call("survey", &SurveyRequest { resources }, &mut grant)
    }

    fn plan(&self, call: &Call<'_>) -> Result<Plan, Fault> {
        self.call("plan", &call.request, &mut self.grant(call, Phase::Read)?)
    }

    fn arm(&self, call: &Call<'_>, wakes: Vec<Wake>) -> Result<Vec<Cue>, Fault> {
        if wakes.is_empty() {
            return Ok(Vec::new());
        }
        Ok(self.cues(call, &self.grant(call, Phase::Read)?, wakes)?.into_iter().flatten().collect())
    }

    fn apply(&self, call: &Call<'_>) -> Result<Applied, Fault> {
        self.change("apply", call, Phase::Apply)
    }

    fn delete(&self, call: &Call<'_>) -> Result<Applied, Fault> {
        self.change("delete", call, Phase::Delete)
    }

    fn observe(&self, call: &Call<'_>) -> Result<Observation, Fault> {
        self.call("observe", &call.request, &mut self.grant(call, Phase::Read)?)
    }

    fn conclude(&self, call: &Call<'_>, members: &[&Object]) -> Result<Applied, Fault> {
        let members = members.iter().copied().map(Cow::Borrowed).collect();
        let request = Conclusion { changed: call.request.clone(), members };
        self.call("conclude", &request, &mut self.grant(call, Phase::Apply)?)
    }

    fn sweep(&self, call: &Call<'_>) {
        if let Some(Identity::Path(path)) = call.identity {
            // With no folder, or none that can be listed, there is nothing to find.
            let _ =
                self.watched(call.watch, || files::sweep(&Place::resolve(&to_path(path), false)?));
        }
    }
}
