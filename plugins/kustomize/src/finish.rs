//! What happens once, after the top folder: hashes, references, vars, order and annotations.

use std::cmp::Reverse;

use saltern_sdk::prelude::*;

use crate::assemble::Assembly;
use crate::node::Node;
use crate::object::{self, Object, Type};
use crate::run::Run;
use crate::setting::Setting;
use crate::{generators, provenance, references};

const FIRST_KINDS: &str = "Namespace ResourceQuota StorageClass CustomResourceDefinition \
    ServiceAccount PodSecurityPolicy Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap \
    Secret Endpoints Service LimitRange PriorityClass PersistentVolume PersistentVolumeClaim \
    Deployment StatefulSet CronJob PodDisruptionBudget";
const LAST_KINDS: &str = "MutatingWebhookConfiguration ValidatingWebhookConfiguration";

const ORIGIN: &str = "config.kubernetes.io/origin";
const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";
const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";
/// What tools of Kustomize's family leave in files, and it takes out.
const TOOL_ANNOTATIONS: [&str; 8] = [
    "config.kubernetes.io/path",
    "config.kubernetes.io/index",
    "config.k8s.io/id",
    "internal.config.kubernetes.io/path",
    "internal.config.kubernetes.io/index",
    "internal.config.kubernetes.io/id",
    "internal.config.kubernetes.io/seqindent",
    "internal.config.kubernetes.io/annotations-migration-resource-id",
];

pub fn finish(run: &Run, assembly: Assembly, top: &Setting) -> Result<Vec<(Value, Origin)>> {
    let Assembly { mut objects, fields, vars } = assembly;
    generators::add_hashes(&mut objects)?;
    references::update(&mut objects, &fields)?;
    vars.expand(run, &mut objects, fields.of("varReference"))?;
    objects.retain(|it| {
        let mark = it.node().at(&["metadata", "annotations", LOCAL_CONFIG]);
        mark.is_none_or(|it| it.text() == "false")
    });
    top.blame(object::check_unique(&objects))?;
    sort(&mut objects, &top.get("sortOptions"))?;
    let known = ["originAnnotations", "transformerAnnotations", "managedByLabel"];
    let wanted = top.get("buildMetadata").items()?;
    let wanted = wanted.iter().map(|it| it.choice(&known)).collect::<Result<Vec<_>>>()?;
    objects.into_iter().map(|it| seal(it, &wanted)).collect()
}

fn seal(mut object: Object, wanted: &[&str]) -> Result<(Value, Origin)> {
    let (origin, id) = (object.origin.clone(), object.id().clone());
    let history = std::mem::take(&mut object.history);
    let mut node = object.into_node();
    let metadata = node.entry("metadata");
    if wanted.contains(&"managedByLabel") {
        let label = metadata.entry("labels").entry("app.kubernetes.io/managed-by");
        *label = Node::string("kustomize-v5.8.1");
    }
    let annotations = metadata.entry("annotations");
    TOOL_ANNOTATIONS.iter().for_each(|key| drop(annotations.remove(key)));
    let made_by = history.made_by.map(|it| it.to_yaml()).unwrap_or_default();
    let changed_by = provenance::list_to_yaml(&history.changed_by);
    for (option, key, text) in [
        ("originAnnotations", ORIGIN, made_by),
        ("transformerAnnotations", TRANSFORMATIONS, changed_by),
    ] {
        if !wanted.contains(&option) {
            annotations.remove(key);
        } else if !text.is_empty() {
            *annotations.entry(key) = Node::string(text);
        }
    }
    object::settle_metadata(&mut node, "annotations");
    match node.into_value() {
        Ok(value) => Ok((value, origin)),
        Err(problem) => Err(Problem { message: format!("{id}: {problem}"), ..problem }.at(origin)),
    }
}

/// What is missing sorts last.
fn or_last<'a>(text: &'a str, stand_in: &'a str) -> &'a str {
    if text.is_empty() { stand_in } else { text }
}

fn rank(of: &Type, first: &str, last: &str) -> (usize, Option<usize>, String) {
    let place = |kinds: &str| kinds.split(' ').position(|kind| kind == of.kind);
    let text = [or_last(&of.group, "~G"), or_last(&of.version, "~V"), or_last(&of.kind, "~K")];
    let late = place(last).filter(|_| !of.kind.is_empty());
    let early = place(first).filter(|_| late.is_none() && !of.kind.is_empty());
    (early.unwrap_or(usize::MAX), late, text.join("_"))
}

/// The default order of types.
pub fn type_order(of: &Type) -> impl Ord + use<> {
    rank(of, FIRST_KINDS, LAST_KINDS)
}

fn sort(objects: &mut [Object], options: &Setting) -> Result<()> {
    options.allow("order legacySortOptions")?;
    let (order, legacy) = (options.get("order"), options.get("legacySortOptions"));
    legacy.allow("orderFirst orderLast")?;
    if options.is_set() {
        order.required_text()?;
    }
    let (first, last) = match (order.choice(&["legacy", "fifo"])?, legacy.is_set()) {
        ("fifo", false) => return Ok(()),
        ("fifo", true) => return Err(legacy.fail("needs `order: legacy`")),
        (_, false) => (FIRST_KINDS.into(), LAST_KINDS.into()),
        (_, true) => (
            legacy.get("orderFirst").texts()?.join(" "),
            legacy.get("orderLast").texts()?.join(" "),
        ),
    };
    objects.sort_by_cached_key(|object| {
        let id = object.id();
        let (early, late, of) = rank(&id.of, &first, &last);
        let is_real_namespace = id.of.kind == "Namespace" && id.of.group.is_empty();
        let goes_first = Reverse(is_real_namespace && (early != usize::MAX || late.is_some()));
        (early, late, goes_first, of, [or_last(&id.namespace, "~X"), &id.name].join("|"))
    });
    Ok(())
}
