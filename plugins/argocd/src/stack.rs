//! The stack of one Application.

use std::collections::HashSet;

use saltern_manifests::Objects;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::OnRemoval;
use saltern_sdk::protocol::upkeep::Upkeep;
use serde::{Deserialize, Serialize};

use crate::application::Application;
use crate::limits::{Limit, Limits};
use crate::object::{Named, check_untrusted, words};
use crate::read::typed;
use crate::render::{self, Rendered};
use crate::settings::Settings;
use crate::sync::{Placed, Timing};
use crate::{declare, ignore, sync};

const SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
/// The field manager of Argo CD, whose fields an adopted object's manifest takes over.
const ARGO_CD: &str = "argocd-controller";

/// The stack's parameters: an Application, and what it has from whoever declared it.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Charter {
    pub application: Value,
    /// Of two with one name, the first counts.
    pub projects: Vec<Value>,
    /// Those of the Applications above it, which hold for it too.
    pub limits: Vec<Limit>,
    /// Their names.
    pub ancestors: Vec<String>,
    /// It may name a repository on this machine, as all that led to it is here too.
    pub may_be_local: bool,
    /// One of those above it has chosen a cluster.
    pub is_elsewhere: bool,
    /// It is an object in a cluster, as those that it declares will be.
    pub is_in_cluster: bool,
    /// It is being deleted there, and its objects with it.
    pub is_ending: bool,
}

impl Charter {
    pub fn given(source: &Source) -> Result<Option<Self>> {
        if !source.given_names().any(|name| name == "application") {
            return Ok(None);
        }
        typed(&source.marked_params().value, "/params").map(Some)
    }

    /// Whether the operator's own files declare the Application.
    pub fn is_operators(&self) -> bool {
        self.may_be_local && self.ancestors.is_empty()
    }
}

pub fn expand(source: &Source, settings: &Settings, charter: &Charter) -> Result<Expansion> {
    if charter.is_ending {
        return Ok(Expansion { empty_on_purpose: true, ..Expansion::default() });
    }
    let connection = declare::connection(&charter.application, settings, charter)?;
    let application = Application::read(&charter.application)?;
    let all_limits =
        [charter.limits.clone(), vec![Limit::of(&application, &charter.projects)?]].concat();
    let limits = Limits::new(&all_limits, &application.cluster)?;
    limits.check_destination(&application.namespace)?;
    for (_, its) in &application.sources {
        limits.check_source(its)?;
        if its.is_local() && !charter.may_be_local {
            let problem = format!(
                "an Application from elsewhere cannot name the local repository `{}`",
                its.repo_url
            );
            return Err(Problem::new(problem).hint(
                "name it by a URL, and lead that to this machine with `mirrors` in the config",
            ));
        }
    }
    let prunes = settings.prune || application.automated.as_ref().is_some_and(|it| it.prune);
    let mut expansion = Expansion {
        only_objects: true,
        upkeep: match &application.automated {
            Some(automated) if automated.self_heal => Upkeep::Always,
            Some(_) => Upkeep::OncePerEdition,
            None => Upkeep::OnRequest,
        },
        prunes_after_success: true,
        prunes_nothing: !prunes,
        empty_on_purpose: !prunes
            || application.automated.as_ref().is_some_and(|it| it.allow_empty),
        ..Expansion::default()
    };
    let (seed, last_good) = (&source.setting().seed, source.edition());
    let declaration = sync::mark(seed, [&charter.application]);
    if !last_good.is_null() && last_good["declaration"] != declaration {
        return Err(Problem::new("the Application has changed since it was last applied"));
    }
    let (rendered, revisions) = render::all(source, &application, &mut expansion)?;
    let inherited = Charter {
        projects: charter.projects.clone(),
        limits: all_limits.clone(),
        ancestors: [charter.ancestors.clone(), vec![declare::name_of(&charter.application)]]
            .concat(),
        may_be_local: charter.may_be_local && application.sources.iter().all(|it| it.1.is_local()),
        is_elsewhere: charter.is_elsewhere || connection.names_target(),
        ..Charter::default()
    };
    let mut stack = Stack {
        source,
        application: &application,
        limits,
        expansion,
        nests: !charter.is_in_cluster,
    };
    let objects = stack.without_repeats(rendered);
    let mark = sync::mark(seed, objects.iter().map(|it| &it.object));
    stack.expansion.edition =
        json!({ "revisions": revisions, "declaration": declaration, "objects": mark });
    let (children, objects) = objects
        .into_iter()
        .filter_map(|it| stack.placed(it))
        .partition(|it: &Placed| !charter.is_in_cluster && declare::is_argo_cds(&it.resource));
    let placed = Vec::from_iter(
        stack.children(children, settings, inherited).into_iter().chain::<Vec<_>>(objects),
    );
    let namespace = stack.namespace(&placed)?;
    let resources = match source.setting().renders_only {
        true => placed.into_iter().map(|it| it.resource).collect(),
        false => sync::in_order(namespace, placed, &mark),
    };
    Ok(Expansion { resources, ..stack.expansion })
}

struct Stack<'a> {
    source: &'a Source,
    application: &'a Application,
    limits: Limits<'a>,
    expansion: Expansion,
    /// The Applications and projects among its objects become stacks, and go to no namespace.
    nests: bool,
}

impl Stack<'_> {
    /// Of those that are one object, the last counts.
    fn without_repeats(&mut self, mut all: Vec<Rendered>) -> Vec<Rendered> {
        let (mut seen, mut is_last) = (HashSet::new(), Vec::new());
        for Rendered { object, origin } in all.iter().rev() {
            let named = Named::of(object, &self.application.namespace);
            is_last.push(seen.insert(named));
            if is_last.last() == Some(&false) {
                let warning = format!(
                    "the {} `{}` is given again later, and that one counts",
                    named.kind, named.name
                );
                self.expansion.warnings.push(Problem::new(warning).at(origin.clone()));
            }
        }
        all.retain(|_| is_last.pop() == Some(true));
        all
    }

    /// `None` for an object that is never applied, or that has a problem.
    fn placed(&mut self, Rendered { object, origin }: Rendered) -> Option<Placed> {
        let placed =
            check_untrusted(&object).and_then(|()| Timing::of(&object)).and_then(|timing| {
                timing.map(|timing| self.resource(object, &origin, timing)).transpose()
            });
        placed.map_err(|it| self.expansion.problems.push(it.at(origin))).ok()?
    }

    fn resource(&self, mut object: Value, origin: &Origin, timing: Timing) -> Result<Placed> {
        if timing.is_generated {
            object["metadata"]["name"] = object["metadata"]["generateName"].clone();
        }
        let mut resource = self.lower(object, origin)?;
        let named = Named::of(&resource.spec, &self.application.namespace);
        let refusal = match self.nests && declare::is_argo_cds(&resource) {
            true => self.limits.check_kind(&named, true).map(|()| None),
            false => self.limits.check(&named),
        };
        if let Some((option, refusal)) = refusal? {
            resource.handling.options.insert(option.into(), serde_json::to_value(refusal)?);
        }
        let options = self.application.options.with(words(&resource.spec, SYNC_OPTIONS))?;
        if options.never_prunes || options.never_deletes {
            resource.lifecycle.on_removal = OnRemoval::Keep;
        }
        resource.handling.options.extend(options.replaces.then(|| ("replace".into(), true.into())));
        resource.handling.options.insert("former-manager".into(), ARGO_CD.into());
        if !timing.is_hook() {
            ignore::apply(&self.application.ignored, &mut resource, &self.application.namespace)?;
        }
        Ok(Placed { resource, timing })
    }

    fn lower(&self, object: Value, origin: &Origin) -> Result<Resource> {
        let mut objects = Objects::new(self.source.setting());
        objects.add_value(object, origin.clone());
        let Expansion { mut resources, mut problems, .. } = objects.take_expansion();
        // The generators have taken every list apart, and one more would get past the limits.
        match (resources.pop(), resources.is_empty()) {
            (Some(resource), true) => Ok(resource),
            _ => Err(problems.pop().unwrap_or_else(|| Problem::new("a list cannot hold lists"))),
        }
    }

    /// The stacks of the Applications that this one declares.
    fn children(
        &mut self,
        mut all: Vec<Placed>,
        settings: &Settings,
        charter: Charter,
    ) -> Vec<Placed> {
        // An app of apps often lists itself.
        all.retain(|it| {
            it.resource.kind == declare::PROJECT
                || !charter.ancestors.contains(&declare::name_of(&it.resource.spec))
        });
        let objects = all.iter().map(|it| it.resource.clone()).collect();
        let Expansion { resources, problems, .. } = declare::all(objects, settings, charter);
        self.expansion.problems.extend(problems);
        let applications = all.into_iter().filter(|it| it.resource.kind == declare::APPLICATION);
        let placed = |(object, mut resource): (Placed, Resource)| {
            if object.timing.is_hook() {
                let problem = Problem::new("an Application cannot be a hook");
                self.expansion.problems.push(problem.at(resource.origin.clone()));
            }
            if object.resource.lifecycle.on_removal == OnRemoval::Keep {
                resource.lifecycle.on_removal = OnRemoval::Keep;
            }
            resource.handling.options.clear();
            resource.handling.ignore_changes.clear();
            Placed { resource, timing: object.timing }
        };
        applications.zip(resources).map(placed).collect()
    }

    /// What `CreateNamespace` makes. It is never deleted.
    fn namespace(&self, placed: &[Placed]) -> Result<Option<Resource>> {
        let Application { namespace, options, namespace_metadata, .. } = self.application;
        let is_it = |it: &Placed| {
            it.resource.kind == "core/Namespace"
                && it.resource.spec["metadata"]["name"] == **namespace
                && !it.timing.is_hook()
        };
        // With nothing else, it would hide that a source has become empty.
        if !options.creates_namespace || namespace.is_empty() || placed.is_empty() {
            return Ok(None);
        }
        let mut object =
            json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } });
        let metadata = namespace_metadata.as_ref().filter(|_| !placed.iter().any(is_it));
        if let Some(metadata) = metadata {
            object["metadata"]["labels"] = json!(metadata.labels);
            object["metadata"]["annotations"] = json!(metadata.annotations);
            check_untrusted(&object)?;
            self.limits.check(&Named::of(&object, ""))?;
        }
        let mut resource = self.lower(object, &Origin::default())?;
        resource.id = "create-namespace".into();
        resource.lifecycle.on_removal = OnRemoval::Keep;
        resource.handling.options.insert("only-create".into(), metadata.is_none().into());
        Ok(Some(resource))
    }
}
