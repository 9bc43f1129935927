//! A rendered chart as resources: just its objects, or a release with its hooks and its record.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use saltern_manifests::Objects;
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::Setting;
use saltern_sdk::protocol::{Edge, OnRemoval, pointer};

use crate::documents::Document;
use crate::history::History;
use crate::hooks::{self, mark};
use crate::params::Params;
use crate::render::Rendered;

const RELEASE_MARKS: [&str; 2] = ["meta.helm.sh/release-name", "meta.helm.sh/release-namespace"];

/// As `helm template --include-crds` prints it.
pub fn printed(rendered: Rendered, setting: &Setting) -> Expansion {
    let mut lowering = Lowering { setting, expansion: Expansion::default() };
    lowering.expansion.resources =
        lowering.resources(rendered.crds.into_iter().chain(rendered.documents));
    lowering.expansion
}

/// `is_new` says that `rendered` is not the deployed revision, so its hooks are due.
pub fn release(
    mut rendered: Rendered,
    history: History,
    is_new: bool,
    params: &Params,
    setting: &Setting,
) -> Result<Expansion> {
    let expansion = Expansion { prunes_after_success: true, ..Expansion::default() };
    let mut lowering = Lowering { setting, expansion };
    let records = history.secrets(&rendered, is_new, params.max_history)?;
    let (name, namespace) = (rendered.release.name.clone(), rendered.release.namespace.clone());
    let origin = Origin::new("Chart.yaml", 0);
    let made = |object| Document::made(object, origin.clone());

    let mut home =
        json!({ "apiVersion": "v1", "kind": "Namespace", "metadata": { "name": namespace } });
    if params.as_helm {
        mark(&mut home, "labels", "name", &namespace);
    }
    let is_home = |it: &Document| {
        it.object["kind"] == "Namespace" && it.object["metadata"]["name"] == *namespace
    };
    let home =
        (params.create_namespace && !rendered.documents.iter().any(is_home)).then(|| made(home));
    let mut ground = lowering.resources(home.into_iter().chain(std::mem::take(&mut rendered.crds)));
    ground.iter_mut().for_each(|it| it.lifecycle.on_removal = OnRemoval::Keep);
    if params.as_helm {
        ground.iter_mut().for_each(|it| ask(it, "only-create", true));
    }

    // A hook is done once for each content, so a run that failed later on does not repeat it.
    let mut content = DefaultHasher::new();
    (&setting.seed, rendered.release.revision).hash(&mut content);
    rendered.documents.iter().for_each(|it| it.text.hash(&mut content));
    let (due, verb) = (
        format!("{:x}", content.finish()),
        if rendered.release.is_upgrade { "upgrade" } else { "install" },
    );
    let mut phase = |time: &str, verbs: &[&str], prefix: &str| {
        let events = Vec::from_iter(verbs.iter().map(|verb| format!("{time}-{verb}")));
        let when = |hook: &Document| match verbs {
            ["delete"] => "removal".into(),
            _ if is_new && hook.hooks.contains(&format!("{time}-{verb}")) => due.clone(),
            _ => "never".into(),
        };
        lowering.steps(hooks::steps(&rendered.documents, &events, when), prefix)
    };
    let before = phase("pre", &["install", "upgrade"], "pre");
    let after = phase("post", &["install", "upgrade"], "post");
    // Deletes go against the edges, so these are laid out backwards.
    let [mut before_delete, mut after_delete] = [("pre", "pre-delete"), ("post", "post-delete")]
        .map(|(time, prefix)| phase(time, &["delete"], prefix));
    for steps in [&mut before_delete, &mut after_delete] {
        steps.reverse();
        steps.iter_mut().for_each(|it| it.lifecycle.on_removal = OnRemoval::Delete);
    }

    let mut objects =
        lowering.resources(rendered.documents.into_iter().filter(|it| it.hooks.is_empty()));
    for Resource { spec, .. } in &mut objects {
        mark(spec, "labels", "app.kubernetes.io/managed-by", "Helm");
        mark(spec, "annotations", "meta.helm.sh/release-name", &name);
        mark(spec, "annotations", "meta.helm.sh/release-namespace", &namespace);
    }
    objects.iter_mut().for_each(|it| ask(it, "adopt-if-annotated", json!(RELEASE_MARKS)));
    let mut older = lowering.resources(records.into_iter().map(made));
    if params.as_helm {
        objects.iter_mut().for_each(|it| await_as_helm(it, params.wait_for_jobs));
        objects.iter_mut().chain(&mut older).for_each(|it| ask(it, "adopt-quietly", true));
    }
    let deployed = Vec::from_iter(older.pop());

    let singly = |steps: Vec<Resource>| steps.into_iter().map(|step| vec![step]);
    let stages =
        [ground].into_iter().chain(singly(after_delete)).chain(singly(before)).chain([objects]);
    let stages = stages.chain(singly(after)).chain([deployed, older]).chain(singly(before_delete));
    lowering.expansion.resources = in_turn(stages);
    Ok(lowering.expansion)
}

/// Sets an option of the `kubernetes` plugin.
fn ask(resource: &mut Resource, option: &str, value: impl Into<Value>) {
    resource.handling.options.insert(option.into(), value.into());
}

/// Helm waits for a load balancer's address, but for no custom resource, and for a Job only if asked.
fn await_as_helm(resource: &mut Resource, waits_for_jobs: bool) {
    match resource.kind.split_once('/') {
        Some(("core", "Service")) if resource.spec["spec"]["type"] == "LoadBalancer" => {
            if resource.spec["spec"]["externalIPs"][0].is_null() {
                ask(resource, "awaits", json!({ "address": true }));
            }
        }
        Some(("batch", "Job")) if waits_for_jobs => {}
        Some(("core" | "apps" | "apiextensions.k8s.io", _)) => {}
        _ => ask(resource, "ready-at-once", true),
    }
}

/// Each stage waits for the one before. Between two large ones, the edges that the host implies
/// for definitions and namespaces are enough.
fn in_turn(stages: impl Iterator<Item = Vec<Resource>>) -> Vec<Resource> {
    let (mut all, mut last) = (Vec::new(), Vec::<String>::new());
    for mut stage in stages.filter(|it| !it.is_empty()) {
        if last.len() == 1 || stage.len() == 1 {
            let edges =
                || last.iter().map(|on| Edge { on: on.clone(), condition: Condition::Succeeded });
            stage.iter_mut().for_each(|resource| resource.edges.extend(edges()));
        }
        last = stage.iter().map(|it| it.id.clone()).collect();
        all.append(&mut stage);
    }
    all
}

struct Lowering<'a> {
    setting: &'a Setting,
    expansion: Expansion,
}

impl Lowering<'_> {
    fn resources(&mut self, documents: impl IntoIterator<Item = Document>) -> Vec<Resource> {
        let (mut objects, mut sensitive) = (Objects::new(self.setting), HashSet::new());
        for document in documents {
            sensitive.extend(document.is_sensitive.then(|| document.origin.file.clone()));
            objects.add_value(document.object, document.origin);
        }
        let Expansion { mut resources, problems, .. } = objects.take_expansion();
        self.expansion.problems.extend(problems);
        for resource in resources.iter_mut().filter(|it| sensitive.contains(&it.origin.file)) {
            resource.sensitive = all_but_identity(&resource.spec);
        }
        resources
    }

    fn steps(&mut self, steps: Vec<hooks::Step<'_>>, prefix: &str) -> Vec<Resource> {
        let mut all = Vec::new();
        for hooks::Step { hook, clears, words } in steps {
            for mut resource in self.resources([hook.clone()]) {
                resource.id =
                    format!("{prefix}{}:{}", if clears { "-clear" } else { "" }, resource.id);
                resource.lifecycle.on_removal = OnRemoval::Keep;
                mark(&mut resource.spec, "annotations", "saltern.io/hook", &words);
                all.push(resource);
            }
        }
        all
    }
}

fn all_but_identity(object: &Value) -> Vec<String> {
    let others = |above: &str, value: &Value, public: &[&str]| -> Vec<String> {
        let keys = value.as_object().into_iter().flat_map(|members| members.keys());
        keys.filter(|key| !public.contains(&key.as_str()))
            .map(|key| pointer::child(above, key))
            .collect()
    };
    let top = others("", object, &["apiVersion", "kind", "metadata"]);
    [top, others("/metadata", &object["metadata"], &["name", "namespace"])].concat()
}
