//! Which fields each transformer changes: the defaults, with `configurations` and `crds`.

use std::collections::BTreeMap;
use std::rc::Rc;

use saltern_sdk::prelude::*;

use crate::default_fields;
use crate::finish::type_order;
use crate::folder::Folder;
use crate::node::{Node, Tag};
use crate::object::{Object, Type};
use crate::run::check_depth;
use crate::setting::{Setting, Settings};

const SECTIONS: &str = "namePrefix nameSuffix namespace commonLabels labels templateLabels \
                        commonAnnotations varReference images replicas nameReference";

/// A field of the objects of some type. Lists on the way stand for each of their items.
#[derive(Clone, PartialEq)]
pub struct Field {
    pub of: Type,
    pub path: String,
    keys: Vec<String>,
    creates: bool,
}

/// What a transformer puts in a field that it may create.
#[derive(Clone, Copy, PartialEq)]
pub enum Blank {
    Nothing,
    Scalar,
    Map,
}

pub type Visitor<'a> = &'a mut dyn FnMut(&mut Node) -> Result<()>;

/// The parts of a path, in which `\` protects a separator.
pub fn split_path(path: &str, separator: char) -> Vec<String> {
    let mut keys: Vec<String> = Vec::new();
    for part in path.strip_prefix(separator).unwrap_or(path).split(separator) {
        match keys.last_mut().filter(|last| last.ends_with('\\')) {
            Some(last) => {
                last.pop();
                last.push(separator);
                last.push_str(part);
            }
            None => keys.push(part.into()),
        }
    }
    keys
}

impl Field {
    pub fn new(of: Type, path: &str, creates: bool) -> Self {
        Self { of, path: path.into(), keys: split_path(path, '/'), creates }
    }

    pub fn list(setting: &Setting) -> Result<Vec<Self>> {
        let read = |it: Setting| {
            it.allow("group version kind path create")?;
            let path = it.get("path").text()?;
            let field = Self::new(it.object_type()?, &path, it.get("create").flag()?);
            it.blame(check_depth(field.keys.len())).map(|()| field)
        };
        setting.items()?.into_iter().map(read).collect()
    }

    /// Visits the field, if the object is of its type.
    pub fn change(&self, object: &mut Object, blank: Blank, visit: Visitor) -> Result<()> {
        match self.of.admits(&object.id().of) {
            true => object.try_edit(|node| self.visit(node, blank, visit)),
            false => Ok(()),
        }
    }

    pub fn visit(&self, node: &mut Node, blank: Blank, visit: Visitor) -> Result<()> {
        walk(node, &self.keys, if self.creates { blank } else { Blank::Nothing }, visit)
            .map_err(|it| Problem { message: format!("at `{}`, {it}", self.path), ..it })
    }
}

fn walk(node: &mut Node, keys: &[String], blank: Blank, visit: Visitor) -> Result<()> {
    let Some((key, rest)) = keys.split_first() else { return visit(node) };
    let members = match node {
        _ if node.is_null() => return Ok(()),
        Node::List(items) => {
            return items.iter_mut().try_for_each(|it| walk(it, keys, blank, visit));
        }
        Node::Map(_) if key.is_empty() => return Err(Problem::new("a part of the path is empty")),
        Node::Map(members) => members,
        Node::Scalar(_) => return Err(Problem::new(format!("`{key}` would lie inside a scalar"))),
    };
    let list_key = key.strip_suffix("[]");
    if list_key.is_none() && blank != Blank::Nothing && !members.contains_key(key) {
        members.insert(key.clone(), Node::scalar("", Tag::Null));
    }
    let Some(member) = members.get_mut(list_key.unwrap_or(key)) else { return Ok(()) };
    if member.is_null() {
        match blank {
            _ if list_key.is_some() => *member = Node::List(Vec::new()),
            Blank::Nothing => {}
            Blank::Scalar if rest.is_empty() => *member = Node::scalar(member.text(), Tag::Unset),
            _ => *member = Node::empty_map(),
        }
    }
    walk(member, rest, blank, visit)
}

/// Adds fields to a list. As in Kustomize, one is left out if it covers one that is there.
pub fn extend(list: &mut Vec<Field>, more: &[Field]) -> Result<()> {
    for field in more {
        match list.iter().find(|it| it.path == field.path && field.of.admits(&it.of)) {
            None => list.push(field.clone()),
            Some(known) if known.creates == field.creates => {}
            Some(_) => {
                let message = format!("the field `{}` is configured twice", field.path);
                return Err(Problem::new(message + ", with and without `create`"));
            }
        }
    }
    Ok(())
}

#[derive(Clone, Default, PartialEq)]
pub struct Fields {
    /// By their name in a `configurations` file.
    pub sections: BTreeMap<&'static str, Vec<Field>>,
    /// For each type, the fields that hold the name of such an object.
    pub references: Vec<(Type, Vec<Field>)>,
}

impl Fields {
    pub fn of(&self, section: &str) -> &[Field] {
        self.sections.get(section).map_or(&[], Vec::as_slice)
    }

    pub fn sort(&mut self) {
        self.sections.values_mut().for_each(|it| it.sort_by_cached_key(|it| type_order(&it.of)));
        self.references.sort_by_cached_key(|(of, _)| type_order(of));
    }

    fn add(&mut self, other: &Self) -> Result<()> {
        for (section, fields) in &other.sections {
            extend(self.sections.entry(section).or_default(), fields)?;
        }
        for (target, fields) in &other.references {
            match self.references.iter_mut().find(|(known, _)| known == target) {
                Some((_, known)) => extend(known, fields)?,
                None => self.references.push((target.clone(), fields.clone())),
            }
        }
        self.sort();
        Ok(())
    }

    /// Most folders have only the defaults, which then are shared and never compared.
    pub fn absorb(self: &mut Rc<Self>, other: &Rc<Self>) -> Result<()> {
        if self.sections.is_empty() && Rc::ptr_eq(other, &default_fields::shared()) {
            *self = other.clone();
        } else if !Rc::ptr_eq(self, other) {
            Rc::make_mut(self).add(other)?;
        }
        Ok(())
    }

    pub fn configure(self: &mut Rc<Self>, folder: &Folder, kustomization: &Setting) -> Result<()> {
        let mut own = default_fields::shared();
        let mut configured = Self::default();
        for entry in kustomization.get("configurations").items()? {
            let (name, text) = entry.blame(folder.read_text(&entry.text()?))?;
            let more = Self::read(&Settings::parse(&name, &text, true)?.top())?;
            entry.blame(configured.add(&more))?;
        }
        if configured != Self::default() {
            kustomization.get("configurations").blame(Rc::make_mut(&mut own).add(&configured))?;
        }
        kustomization.blame(self.absorb(&own))?;
        for entry in kustomization.get("crds").items()? {
            let (name, text) = entry.blame(folder.read_text(&entry.text()?))?;
            let definitions = Settings::parse(&name, &text, false)?;
            let more = entry.blame(Self::of_definitions(folder, &definitions.top()))?;
            entry.blame(Rc::make_mut(self).add(&more))?;
        }
        Ok(())
    }

    fn read(file: &Setting) -> Result<Self> {
        file.allow(SECTIONS)?;
        let mut fields = Self::default();
        for section in SECTIONS.split(' ').filter(|it| *it != "nameReference") {
            fields.sections.insert(section, Field::list(&file.get(section))?);
        }
        for entry in file.get("nameReference").items()? {
            entry.allow("group version kind fieldSpecs")?;
            fields.references.push((entry.object_type()?, Field::list(&entry.get("fieldSpecs"))?));
        }
        fields.sort();
        Ok(fields)
    }

    /// From a `crds` file, which holds OpenAPI definitions by their Go names.
    fn of_definitions(folder: &Folder, file: &Setting) -> Result<Self> {
        let properties = |name: &str| file.get(name).get("Schema").get("properties");
        let mut fields = Self::default();
        for (top, definition) in file.members()? {
            definition.members().map_err(|it| {
                it.hint(
                    "`crds` takes OpenAPI definitions; a CustomResourceDefinition is a resource",
                )
            })?;
            if !["apiVersion", "kind", "metadata"].iter().all(|it| properties(top).get(it).is_set())
            {
                continue;
            }
            let of = Type::new("", top.rsplit('.').next().unwrap_or_default());
            let mut waiting = vec![(top.to_owned(), String::new())];
            while let Some((name, above)) = waiting.pop() {
                check_depth(above.matches('/').count())?;
                for (key, property) in properties(&name).members()? {
                    folder.run.count_nodes(16)?;
                    let path = format!("{above}{key}");
                    fields.add_property(&of, &path, property.value);
                    let inner = property.value["$ref"].as_str();
                    waiting.extend(inner.map(|inner| (inner.to_owned(), path + "/")));
                }
            }
        }
        Ok(fields)
    }

    fn add_property(&mut self, of: &Type, path: &str, property: &Value) {
        let mark = |name: &str| property[format!("x-kubernetes-{name}")].as_str();
        for (name, section) in [
            ("annotation", "commonAnnotations"),
            ("label-selector", "commonLabels"),
            ("identity", "namePrefix"),
        ] {
            let field = mark(name).map(|_| Field::new(of.clone(), path, false));
            self.sections.entry(section).or_default().extend(field);
        }
        if let (Some(version), Some(kind)) =
            (mark("object-ref-api-version"), mark("object-ref-kind"))
        {
            let path = format!("{path}/{}", mark("object-ref-name-key").unwrap_or("name"));
            let target = Type { version: version.into(), ..Type::new("", kind) };
            self.references.push((target, vec![Field::new(of.clone(), &path, false)]));
        }
    }
}
