//! Builds each folder in Kustomize's order: resources, generators, components, transformers.

use std::rc::Rc;

use saltern_sdk::prelude::*;

use crate::fields::{self, Field, Fields};
use crate::folder::Folder;
use crate::object::{self, Object, Type};
use crate::provenance::note_transformer;
use crate::remote::{self, Repository};
use crate::run::Run;
use crate::setting::Setting;
use crate::transformers::{self, Affix, Namespace};
use crate::vars::Vars;
use crate::{builtins, charts, finish, generators, images, patch, replace};

const FIELDS: &str = "apiVersion kind metadata resources bases components crds configurations \
    openapi configMapGenerator secretGenerator generatorOptions helmCharts helmGlobals \
    helmChartInflationGenerator generators patches patchesStrategicMerge patchesJson6902 namespace \
    namePrefix nameSuffix labels commonLabels commonAnnotations replicas images imageTags \
    replacements transformers validators vars sortOptions buildMetadata";

/// What a folder hands to the one that includes it.
#[derive(Default)]
pub struct Assembly {
    pub objects: Vec<Object>,
    pub fields: Rc<Fields>,
    pub vars: Vars,
}

/// The finished objects of the stack's folder.
pub fn build(run: &Run) -> Result<Vec<(Value, Origin)>> {
    let folder = Folder::top(run)?;
    let file = folder.kustomization()?;
    let kustomization = file.top();
    check(&kustomization)?;
    run.schema.configure(&folder, &kustomization.get("openapi"), true)?;
    if !kustomization.get("buildMetadata").items()?.is_empty() {
        run.records_provenance.get_or_init(|| ());
    }
    let mut assembly = Assembly::default();
    assembly.run(&folder, &kustomization)?;
    finish::finish(run, assembly, &kustomization)
}

/// Returns whether it is a component.
fn check(kustomization: &Setting) -> Result<bool> {
    kustomization.allow(FIELDS)?;
    kustomization.get("metadata").allow("name namespace labels annotations")?;
    let is_component =
        kustomization.get("kind").choice(&["Kustomization", "Component"])? == "Component";
    kustomization.get("apiVersion").choice(&[match is_component {
        true => "kustomize.config.k8s.io/v1alpha1",
        false => "kustomize.config.k8s.io/v1beta1",
    }])?;
    let says_something = |(key, it): &(&str, Setting)| {
        it.is_set() && *it.value != "" && !["apiVersion", "kind"].contains(key)
    };
    if !kustomization.members()?.iter().any(says_something) {
        let problem = Problem::new("the kustomization is empty").at(kustomization.origin());
        return Err(problem.hint("if it is meant to be, write `resources: []`"));
    }
    let validators = kustomization.get("validators");
    match validators.items()?.is_empty() {
        true => Ok(is_component),
        false => Err(validators.fail("is not supported, as no exec or KRM plugin is run")),
    }
}

impl Assembly {
    fn run(&mut self, folder: &Folder, kustomization: &Setting) -> Result<()> {
        let namespace = kustomization.get("namespace").text()?;
        for field in ["resources", "bases"] {
            for entry in kustomization.get(field).items()? {
                entry.blame(self.include(folder, &entry.required_text()?, &namespace))?;
            }
        }
        kustomization.get("resources").blame(object::check_unique(&self.objects))?;
        self.fields.configure(folder, kustomization)?;
        self.generate(folder, kustomization, &namespace)?;
        for entry in kustomization.get("components").items()? {
            let inner = entry.blame(folder.enter(&entry.required_text()?, &namespace))?;
            entry.blame(self.run_folder(&inner, true))?;
        }
        self.transform(folder, kustomization)?;
        for config in builtins::configs(folder, &kustomization.get("transformers"), &namespace)? {
            config.transform(folder, &mut self.objects)?;
        }
        self.vars.declare(&kustomization.get("vars"), &mut self.objects)
    }

    fn run_folder(&mut self, folder: &Folder, as_component: bool) -> Result<()> {
        let file = folder.kustomization()?;
        let kustomization = file.top();
        if check(&kustomization)? != as_component {
            let name = folder.name_of("");
            return Err(Problem::new(match as_component {
                true => format!("`{name}` is not a Component, so it belongs under `resources`"),
                false => format!("`{name}` is a Component, so it belongs under `components`"),
            }));
        }
        folder.run.schema.configure(folder, &kustomization.get("openapi"), false)?;
        self.run(folder, &kustomization)
    }

    /// Adds a file or a base, from here or from elsewhere.
    pub fn include(&mut self, folder: &Folder, entry: &str, namespace: &str) -> Result<()> {
        match locate(folder, entry, namespace)? {
            Included::File(objects) => self.objects.extend(objects),
            Included::Base(base) => {
                let mut inner = Self::default();
                inner.run_folder(&base, false)?;
                self.objects.append(&mut inner.objects);
                self.fields.absorb(&inner.fields)?;
                self.vars.absorb(inner.vars)?;
            }
        }
        Ok(())
    }

    fn generate(
        &mut self,
        folder: &Folder,
        kustomization: &Setting,
        namespace: &str,
    ) -> Result<()> {
        let by = |kind: &str| folder.provenance(None).map(|it| it.by_builtin(kind));
        let options = kustomization.get("generatorOptions");
        for (field, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            for entry in kustomization.get(field).items()? {
                let made = generators::generate(folder, kind, &entry, Some(&options));
                let by = by(&format!("{kind}Generator"));
                entry.blame(made.and_then(|made| made.add_to(&mut self.objects, by)))?;
            }
        }
        for (chart, settings) in charts::listed(kustomization)? {
            let namespace = if namespace.is_empty() { &folder.outer_namespace } else { namespace };
            let made = charts::render(folder, &settings.top(), namespace);
            let by = by("HelmChartInflationGenerator");
            chart.blame(made.and_then(|made| made.add_to(&mut self.objects, by)))?;
        }
        for config in builtins::configs(folder, &kustomization.get("generators"), namespace)? {
            config.generate(folder, &mut self.objects)?;
        }
        Ok(())
    }

    fn transform(&mut self, folder: &Folder, kustomization: &Setting) -> Result<()> {
        let Self { objects, fields, .. } = self;
        type Change<'a> = &'a dyn Fn(&Setting, &mut Vec<Object>) -> Result<()>;
        let mut run = |kind: &str, settings: Vec<Setting>, change: Change| {
            settings.iter().try_for_each(|setting| {
                setting.blame(change(setting, objects))?;
                note_transformer(objects, folder.provenance(None).map(|it| it.by_builtin(kind)));
                Ok::<_, Problem>(())
            })
        };
        let each = |field| kustomization.get(field).items();
        let whole = |field| {
            let setting = kustomization.get(field);
            let is_blank = [Value::Null, json!(""), json!([]), json!({})].contains(setting.value);
            if is_blank { Vec::new() } else { vec![setting] }
        };
        run("PatchStrategicMergeTransformer", whole("patchesStrategicMerge"), &|it, objects| {
            patch::merge_all(folder, &it.items()?, objects)
        })?;
        run("PatchTransformer", each("patches")?, &|it, objects| {
            it.allow("path patch target options")?;
            patch::apply(folder, it, objects)
        })?;
        run("NamespaceTransformer", whole("namespace"), &|it, objects| {
            Namespace::new(it.text()?).apply(fields.of("namespace"), objects)
        })?;
        run("PrefixTransformer", whole("namePrefix"), &|it, objects| {
            Affix::Prefix.add(folder.run, &it.text()?, fields.of("namePrefix"), objects)
        })?;
        run("SuffixTransformer", whole("nameSuffix"), &|it, objects| {
            Affix::Suffix.add(folder.run, &it.text()?, fields.of("nameSuffix"), objects)
        })?;
        run("LabelTransformer", each("labels")?, &|it, objects| {
            let fields = label_fields(it, fields)?;
            transformers::set_pairs(folder.run, &it.get("pairs"), &fields, objects)
        })?;
        if !whole("labels").is_empty() || !whole("commonLabels").is_empty() {
            run("LabelTransformer", vec![kustomization.get("commonLabels")], &|it, objects| {
                transformers::set_pairs(folder.run, it, fields.of("commonLabels"), objects)
            })?;
        }
        run("AnnotationsTransformer", whole("commonAnnotations"), &|it, objects| {
            transformers::set_pairs(folder.run, it, fields.of("commonAnnotations"), objects)
        })?;
        run("PatchJson6902Transformer", each("patchesJson6902")?, &|it, objects| {
            it.allow("path patch target options")?;
            patch::apply_json(folder, it, "patch", objects)
        })?;
        run("ReplicaCountTransformer", each("replicas")?, &|it, objects| {
            transformers::set_replicas(it, fields.of("replicas"), objects)
        })?;
        run(
            "ImageTagTransformer",
            [each("images")?, each("imageTags")?].concat(),
            &|it, objects| images::apply(it, fields.of("images"), objects),
        )?;
        run("ReplacementTransformer", whole("replacements"), &|it, objects| {
            replace::apply_all(folder, it, objects)
        })
    }
}

enum Included<'a> {
    File(Vec<Object>),
    Base(Folder<'a>),
}

fn locate<'a>(folder: &'a Folder, entry: &str, namespace: &str) -> Result<Included<'a>> {
    let base = || folder.enter(entry, namespace).map(Included::Base);
    let file = || {
        let (name, text) = folder.read_text(entry)?;
        let mut objects = object::parse(folder.run, &name, &text)?;
        let made_by = folder.provenance(Some(entry)).map(Rc::new);
        objects.iter_mut().for_each(|it| it.history.made_by = made_by.clone());
        Ok(Included::File(objects))
    };
    match (Repository::parse(entry), remote::is_http(entry)) {
        _ if remote::names_a_manifest(entry) && !folder.has_folder(entry) => file(),
        (None, false) if folder.has_folder(entry) => base(),
        (None, _) => file(),
        (Some(_), false) => base(),
        // A URL may be either, so the likelier is tried first, and its error is the one to show.
        (Some(it), true) if it.is_evident => base().or_else(|first| file().map_err(|_| first)),
        (Some(_), true) => file().or_else(|first| base().map_err(|_| first)),
    }
}

fn label_fields(entry: &Setting, known: &Fields) -> Result<Vec<Field>> {
    entry.allow("pairs includeSelectors includeTemplates fields")?;
    let mut all = Field::list(&entry.get("fields"))?;
    fields::extend(&mut all, known.of("labels"))?;
    if entry.get("includeSelectors").flag()? {
        fields::extend(&mut all, known.of("commonLabels"))?;
        return Ok(all);
    }
    if entry.get("includeTemplates").flag()? {
        fields::extend(&mut all, known.of("templateLabels"))?;
    }
    fields::extend(&mut all, &[Field::new(Type::default(), "metadata/labels", true)])?;
    Ok(all)
}
