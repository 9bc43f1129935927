//! The built-in generators and transformers, when `generators` or `transformers` configures them.

use std::rc::Rc;

use saltern_sdk::prelude::*;

use crate::assemble::Assembly;
use crate::fields::Field;
use crate::folder::Folder;
use crate::generators::Generated;
use crate::object::{self, Id, Object};
use crate::provenance::{Provenance, note_transformer};
use crate::setting::{Setting, Settings};
use crate::transformers::{self, Affix, Namespace};
use crate::{charts, generators, images, patch, replace};

const GENERATORS: [&str; 4] =
    ["ConfigMapGenerator", "SecretGenerator", "HelmChartInflationGenerator", "IAMPolicyGenerator"];

/// Each with its fields.
const TRANSFORMERS: [(&str, &str); 14] = [
    ("AnnotationsTransformer", "annotations fieldSpecs"),
    ("HashTransformer", ""),
    ("ImageTagTransformer", "imageTag fieldSpecs"),
    ("LabelTransformer", "labels fieldSpecs"),
    ("NamespaceTransformer", "unsetOnly setRoleBindingSubjects fieldSpecs"),
    ("PatchJson6902Transformer", "target path jsonOp"),
    ("PatchStrategicMergeTransformer", "paths patches"),
    ("PatchTransformer", "target path patch options"),
    ("PrefixSuffixTransformer", "prefix suffix fieldSpecs"),
    ("PrefixTransformer", "prefix fieldSpecs"),
    ("SuffixTransformer", "suffix fieldSpecs"),
    ("ReplacementTransformer", "replacements"),
    ("ReplicaCountTransformer", "replica fieldSpecs"),
    ("ValueAddTransformer", "value targets targetFilePath"),
];

pub struct Config {
    id: Id,
    settings: Settings,
    provenance: Option<Rc<Provenance>>,
}

/// The configs that a list holds, and then those that its files and folders yield.
pub fn configs(folder: &Folder, list: &Setting, namespace: &str) -> Result<Vec<Config>> {
    let mut found = Assembly::default();
    let (inline, paths): (Vec<_>, _) = list.items()?.into_iter().partition(patch::is_inline);
    for entry in inline {
        for mut config in patch::inline_objects(folder, &entry)? {
            config.history.made_by = folder.provenance(None).map(Rc::new);
            found.objects.push(config);
        }
    }
    for entry in paths {
        entry.blame(found.include(folder, &entry.required_text()?, namespace))?;
    }
    list.blame(object::check_unique(&found.objects))?;
    found.objects.into_iter().map(Config::new).collect()
}

impl Config {
    fn new(object: Object) -> Result<Self> {
        let (id, origin) = (object.id().clone(), object.origin.clone());
        if id.of.api_version() != "builtin" {
            let message = format!("{id} is an exec or KRM plugin, which is not supported");
            let hint = "only the generators and transformers with `apiVersion: builtin` run";
            return Err(Problem::new(message).hint(hint).at(origin));
        }
        let provenance = object.history.made_by.as_deref().map(|it| it.clone().by(id.clone()));
        let settings = Settings::of_value(object.into_node().into_value()?, origin);
        Ok(Self { id, settings, provenance })
    }

    fn unknown<'a>(&self, role: &str, known: impl IntoIterator<Item = &'a str>) -> Problem {
        let kind = &self.id.of.kind;
        Problem::new(format!("there is no built-in {role} `{kind}`")).suggest(kind, known)
    }

    pub fn generate(&self, folder: &Folder, objects: &mut Vec<Object>) -> Result<()> {
        let config = self.settings.top();
        let made = match self.id.of.kind.as_str() {
            "ConfigMapGenerator" => generators::generate(folder, "ConfigMap", &config, None),
            "SecretGenerator" => generators::generate(folder, "Secret", &config, None),
            "HelmChartInflationGenerator" => {
                config.allow(
                    &[charts::FIELDS, charts::GLOBALS, "apiVersion kind metadata"].join(" "),
                )?;
                charts::render(folder, &config, "")
            }
            "IAMPolicyGenerator" => workload_identity(folder, &config),
            _ => Err(self.unknown("generator", GENERATORS)),
        };
        config.blame(made.and_then(|made| made.add_to(objects, self.provenance.clone())))
    }

    pub fn transform(&self, folder: &Folder, objects: &mut Vec<Object>) -> Result<()> {
        self.settings.top().blame(self.change(folder, objects))?;
        note_transformer(objects, self.provenance.clone());
        Ok(())
    }

    fn change(&self, folder: &Folder, objects: &mut Vec<Object>) -> Result<()> {
        let config = self.settings.top();
        let known = TRANSFORMERS.into_iter().find(|(kind, _)| *kind == self.id.of.kind);
        let (kind, keys) =
            known.ok_or_else(|| self.unknown("transformer", TRANSFORMERS.map(|it| it.0)))?;
        config.allow(&format!("apiVersion kind metadata {keys}"))?;
        let fields = &Field::list(&config.get("fieldSpecs"))?;
        match kind {
            "AnnotationsTransformer" => {
                transformers::set_pairs(folder.run, &config.get("annotations"), fields, objects)
            }
            "HashTransformer" => generators::add_hashes(objects),
            "ImageTagTransformer" => images::apply(&config.get("imageTag"), fields, objects),
            "LabelTransformer" => {
                transformers::set_pairs(folder.run, &config.get("labels"), fields, objects)
            }
            "NamespaceTransformer" => Namespace::read(&config)?.apply(fields, objects),
            "PatchJson6902Transformer" => patch::apply_json(folder, &config, "jsonOp", objects),
            "PatchStrategicMergeTransformer" => {
                let mut entries = config.get("paths").items()?;
                entries.extend(Some(config.get("patches")).filter(Setting::is_set));
                patch::merge_all(folder, &entries, objects)
            }
            "PatchTransformer" => patch::apply(folder, &config, objects),
            "ReplacementTransformer" => {
                replace::apply_all(folder, &config.get("replacements"), objects)
            }
            "ReplicaCountTransformer" => {
                transformers::set_replicas(&config.get("replica"), fields, objects)
            }
            "ValueAddTransformer" => transformers::add_value(folder, &config, objects),
            _ if !config.get("fieldSpecs").is_set() => {
                Err(config.get("fieldSpecs").fail("is missing"))
            }
            _ => [(Affix::Prefix, "prefix"), (Affix::Suffix, "suffix")]
                .into_iter()
                .filter(|(_, key)| keys.contains(key))
                .try_for_each(|(affix, key)| {
                    affix.add(folder.run, &config.get(key).text()?, fields, objects)
                }),
        }
    }
}

/// A ServiceAccount that acts as one of Google Cloud's.
fn workload_identity(folder: &Folder, config: &Setting) -> Result<Generated> {
    config.allow("apiVersion kind metadata cloud kubernetesService serviceAccount")?;
    config.get("cloud").required_text()?;
    config.get("cloud").choice(&["gke"])?;
    let (own, googles) = (config.get("kubernetesService"), config.get("serviceAccount"));
    let (account, project) = (googles.get("name").text()?, googles.get("projectId").text()?);
    let email = format!("{account}@{project}.iam.gserviceaccount.com");
    let mut metadata = json!({
        "name": own.get("name").required_text()?,
        "annotations": { "iam.gke.io/gcp-service-account": email },
    });
    if own.get("namespace").is_set() {
        metadata["namespace"] = own.get("namespace").text()?.into();
    }
    let account = json!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata });
    let objects = vec![Object::new(folder.run, account.into(), config.origin())];
    Ok(Generated { objects, behavior: "create" })
}
