//! The transformers that set one value: namespace, prefix, suffix, labels, annotations, replicas.

use saltern_sdk::prelude::*;

use crate::fields::{Blank, Field, split_path};
use crate::folder::Folder;
use crate::node::{BYTES_PER_NODE, Node, Tag};
use crate::object::{self, Object, Type};
use crate::replace::path;
use crate::run::Run;
use crate::select::Selector;
use crate::setting::{Setting, Settings};

pub struct Namespace {
    name: String,
    only_where_unset: bool,
    /// Which subjects of a role binding get it.
    subjects: &'static str,
}

impl Namespace {
    pub fn new(name: String) -> Self {
        Self { name, only_where_unset: false, subjects: "defaultOnly" }
    }

    pub fn read(config: &Setting) -> Result<Self> {
        let choices = ["defaultOnly", "allServiceAccounts", "none"];
        Ok(Self {
            name: config.get("metadata").get("namespace").text()?,
            only_where_unset: config.get("unsetOnly").flag()?,
            subjects: config.get("setRoleBindingSubjects").choice(&choices)?,
        })
    }

    pub fn apply(&self, fields: &[Field], objects: &mut [Object]) -> Result<()> {
        if self.name.is_empty() {
            return Ok(());
        }
        // A chart is told the namespace, and decides for itself.
        for object in objects.iter_mut().filter(|it| !it.history.is_from_chart) {
            object.remember_id();
            self.move_object(fields, object)?;
        }
        object::check_unique(objects)
    }

    fn move_object(&self, fields: &[Field], object: &mut Object) -> Result<()> {
        let set = &mut |node: &mut Node| match self.only_where_unset && !node.is_null() {
            true if !node.text().is_empty() => Ok(()),
            _ => node.set_scalar(&self.name, Tag::Text),
        };
        if !object.id().is_cluster_wide {
            Field::new(Type::default(), "metadata/namespace", true).change(
                object,
                Blank::Scalar,
                set,
            )?;
        }
        let is_binding =
            |of: &Type| ["RoleBinding", "ClusterRoleBinding"].contains(&of.kind.as_str());
        if is_binding(&object.id().of) {
            object.try_edit(|node| {
                let subjects = node.get_mut("subjects").into_iter().flat_map(Node::items_mut);
                let is_chosen = |subject: &&mut Node| match self.subjects {
                    "defaultOnly" => subject.text_at(&["name"]) == "default",
                    "allServiceAccounts" => subject.text_at(&["kind"]) == "ServiceAccount",
                    _ => false,
                };
                subjects.filter(is_chosen).try_for_each(|it| set(it.entry("namespace")))
            })?;
        }
        let is_core = object.id().of.api_version() == "v1";
        let is_wanted = |field: &&Field| match field.path.as_str() {
            "metadata/namespace" => false,
            "metadata/name" => is_core,
            "subjects/namespace" => !is_binding(&field.of),
            _ => true,
        };
        fields.iter().filter(is_wanted).try_for_each(|it| it.change(object, Blank::Scalar, set))
    }
}

#[derive(Clone, Copy)]
pub enum Affix {
    Prefix,
    Suffix,
}

impl Affix {
    pub fn add(
        self,
        run: &Run,
        text: &str,
        fields: &[Field],
        objects: &mut [Object],
    ) -> Result<()> {
        for object in objects {
            let of = object.first_id().of.clone();
            let keeps_name = ["CustomResourceDefinition", "Namespace"].contains(&of.kind.as_str())
                || of.kind == "APIService" && of.group == "apiregistration.k8s.io";
            for field in fields.iter().filter(|it| !keeps_name && it.of.admits(&of)) {
                if field.path == "metadata/name" && !text.is_empty() {
                    object.remember_id();
                    match self {
                        Self::Prefix => object.history.prefixes.push(text.into()),
                        Self::Suffix => object.history.suffixes.push(text.into()),
                    }
                }
                field.change(object, Blank::Scalar, &mut |node| {
                    run.count_nodes(text.len() / BYTES_PER_NODE)?;
                    let parts = match self {
                        Self::Prefix => [text, node.text()],
                        Self::Suffix => [node.text(), text],
                    };
                    node.set_scalar(&parts.concat(), Tag::Unset)
                })?;
            }
        }
        Ok(())
    }
}

/// Sets labels or annotations.
pub fn set_pairs(
    run: &Run,
    pairs: &Setting,
    fields: &[Field],
    objects: &mut [Object],
) -> Result<()> {
    let pairs: Node = pairs.pairs()?.into_iter().map(|(key, it)| (key, Node::string(it))).collect();
    let weight = pairs.weight();
    let set = &mut |node: &mut Node| match node {
        _ if node.is_null() => Ok(()),
        Node::Map(_) => {
            pairs.members().for_each(|(key, it)| *node.entry(key) = it.clone());
            run.count_nodes(weight)
        }
        _ => Err(Problem::new(format!("it is {}, not a mapping", node.describe()))),
    };
    for object in objects.iter_mut().filter(|_| !pairs.is_empty()) {
        fields.iter().try_for_each(|field| field.change(object, Blank::Map, set))?;
    }
    Ok(())
}

pub fn set_replicas(entry: &Setting, fields: &[Field], objects: &mut [Object]) -> Result<()> {
    entry.allow("name count")?;
    let (name, count) = (entry.get("name").text()?, entry.get("count").integer()?.to_string());
    let mut is_found = false;
    for object in objects {
        for field in fields {
            if object.ids().any(|id| id.name == name && field.of.admits(&id.of)) {
                is_found = true;
                field
                    .change(object, Blank::Scalar, &mut |it| it.set_scalar(&count, Tag::Integer))?;
            }
        }
    }
    match is_found {
        true => Ok(()),
        false => {
            Err(entry.fail(&format!("names `{name}`, and no object with replicas has that name")))
        }
    }
}

/// The `ValueAddTransformer`.
pub fn add_value(folder: &Folder, config: &Setting, objects: &mut [Object]) -> Result<()> {
    let value = config.get("value").text()?;
    let value = [value.trim(), folder.own_name()].into_iter().find(|it| !it.is_empty());
    let value = value.ok_or_else(|| {
        config
            .get("value")
            .fail("is missing, and the name of the stack's own folder cannot stand in")
    })?;
    let file = match config.get("targetFilePath").text()?.as_str() {
        "" => None,
        entry => Some(
            folder
                .read_text(entry)
                .and_then(|(name, text)| Settings::parse(&name, &text, false))?,
        ),
    };
    let mut targets = config.get("targets").items()?;
    if let Some(file) = &file {
        targets.extend(file.top().get("targets").items()?);
    }
    if targets.is_empty() {
        return Err(config.get("targets").fail("is missing"));
    }
    for target in targets {
        target.allow("selector fieldPath filePathPosition")?;
        let selector = Selector::read(&target.get("selector"))?;
        let field = target.get("fieldPath").required_text()?;
        let position = target.get("filePathPosition");
        let position =
            usize::try_from(position.integer()?).map_err(|_| position.fail("is negative"))?;
        for object in objects.iter_mut().filter(|it| selector.selects(it)) {
            if field == "metadata/namespace" {
                Namespace::new(value.into()).move_object(&[], object)?;
                continue;
            }
            let set = &mut |node: &mut Node| match position.checked_sub(1) {
                None => node.set_scalar(value, Tag::Unset),
                Some(place) => node.set_scalar(&insert_part(node.text(), place, value), Tag::Unset),
            };
            let blank = Node::scalar("", Tag::Unset);
            let steps = path::Steps::new(split_path(&field, '/'))?;
            object.try_edit(|node| steps.visit(node, Some(&blank), set).map(drop))?;
        }
    }
    Ok(())
}

fn insert_part(file_path: &str, place: usize, part: &str) -> String {
    let mut parts: Vec<_> = file_path.split('/').filter(|it| !it.is_empty()).collect();
    parts.insert(place.min(parts.len()), part);
    [if file_path.starts_with('/') { "/" } else { "" }, &parts.join("/")].concat()
}
