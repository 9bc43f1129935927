//! Kubernetes objects, gathered into an expansion.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::Setting;
use saltern_sdk::protocol::pointer;

use crate::identity;
use crate::stream::{self, Document, Part, Reader};
use crate::tree::{self, Node, Rules};

/// Gathers objects as resources, with every mistake in them, and remembers where they were.
#[derive(Default)]
pub struct Objects {
    reader: Reader,
    resources: Vec<Resource>,
    problems: Vec<Problem>,
    places: HashMap<String, Place>,
    is_for_printing: bool,
}

/// Where an object came from.
#[derive(Clone)]
struct Place {
    origin: Origin,
    written: Option<Rc<Written>>,
    /// A pointer to the object in its document, which may be a list.
    inside: String,
    is_secret: bool,
}

/// A document's text. Few runs ask where a field is, so it is parsed for that only then.
struct Written {
    file_text: Rc<str>,
    part: Part,
    tree: OnceCell<Option<Rc<Node>>>,
    may_hold_secret: OnceCell<bool>,
}

impl Objects {
    /// For a stack with this setting. Where it `renders_only`, an object that could not be applied
    /// is kept too: one with no name, or with the name of another. Its id ends in `#NUMBER`.
    pub fn new(setting: &Setting) -> Self {
        Self { is_for_printing: setting.renders_only, ..Self::default() }
    }

    /// Adds the objects of a file, YAML or JSON.
    pub fn add_text(&mut self, file: &str, text: &str) {
        let file_text = Rc::<str>::from(text);
        for document in self.reader.read(file, text) {
            match document {
                Ok(Document { value, line, part }) => {
                    let written = Written {
                        file_text: file_text.clone(),
                        part,
                        tree: OnceCell::new(),
                        may_hold_secret: OnceCell::new(),
                    };
                    let origin = Origin { file: file.into(), line, column: 0 };
                    self.add(value, Place::new(origin, Some(Rc::new(written))));
                }
                Err(problem) => self.problems.push(problem),
            }
        }
    }

    /// Adds an object, or a `List` of them, that no file spells out. Null adds nothing.
    pub fn add_value(&mut self, value: Value, origin: Origin) {
        if !value.is_null() {
            self.add(value, Place::new(Origin { column: 0, ..origin }, None));
        }
    }

    /// Adds a mistake of the generator's own finding.
    pub fn add_problem(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    /// Hands over the resources and the mistakes. [`locate`](Self::locate) still works afterwards.
    pub fn take_expansion(&mut self) -> Expansion {
        Expansion {
            resources: std::mem::take(&mut self.resources),
            problems: std::mem::take(&mut self.problems),
            prunes_after_success: true,
            ..Expansion::default()
        }
    }

    /// Where a field of an object was written, or else the nearest field above it. The empty
    /// field is its `kind`.
    pub fn locate(&self, id: &str, field: &str) -> Option<Origin> {
        Some(self.places.get(id)?.of_field(if field.is_empty() { "/kind" } else { field }))
    }

    fn add(&mut self, value: Value, mut place: Place) {
        let kind = value["kind"].as_str().unwrap_or_default();
        place.is_secret |= kind == "Secret";
        if kind.ends_with("List") && value.get("items").is_some() {
            return self.add_list(value, &place);
        }
        let mut resource = match identity::lower(value, self.is_for_printing) {
            Ok(resource) => resource.at(place.origin.clone()),
            Err(problems) => return problems.into_iter().for_each(|it| self.fail(it, &place)),
        };
        if self.is_for_printing
            && (resource.id.ends_with('/') || self.places.contains_key(&resource.id))
        {
            resource.id = format!("{}#{}", resource.id, self.places.len());
        }
        match self.places.entry(resource.id.clone()) {
            Entry::Vacant(entry) => {
                entry.insert(place);
                self.resources.push(resource);
            }
            Entry::Occupied(first) => {
                let (id, first, second) = (resource.id, &first.get().origin, place.origin);
                let message = format!("`{id}` is declared twice, at {first} and at {second}");
                self.problems.push(Problem::new(message).at(second));
            }
        }
    }

    fn add_list(&mut self, mut list: Value, place: &Place) {
        let items = match list["items"].take() {
            Value::Array(items) => items,
            Value::Null => return,
            _ => return self.fail(Problem::new("`items` must be a list").field("/items"), place),
        };
        let item_kind = list["kind"].as_str().and_then(|kind| kind.strip_suffix("List"));
        for (index, mut item) in items.into_iter().enumerate() {
            // A server's `ConfigMapList` says only once what its items are.
            let is_bare =
                item.is_object() && item["kind"].is_null() && item["apiVersion"].is_null();
            if let Some(kind) = item_kind.filter(|kind| is_bare && !kind.is_empty()) {
                item["apiVersion"] = list["apiVersion"].clone();
                item["kind"] = kind.into();
            }
            let mut place =
                Place { inside: format!("{}/items/{index}", place.inside), ..place.clone() };
            place.origin.line = place.find("").map_or(place.origin.line, |it| it.line);
            self.add(item, place);
        }
    }

    fn fail(&mut self, mut problem: Problem, place: &Place) {
        let origin = problem.field.take().map(|field| place.of_field(&field));
        self.problems.push(problem.at(origin.unwrap_or_else(|| place.origin.clone())));
    }
}

impl Place {
    fn new(origin: Origin, written: Option<Rc<Written>>) -> Self {
        Self { origin, written, inside: String::new(), is_secret: false }
    }

    fn of_field(&self, field: &str) -> Origin {
        let Some(found) = self.find(field) else { return self.origin.clone() };
        let is_printable =
            !self.is_secret && self.written.as_ref().is_some_and(|it| it.is_printable());
        Origin { column: if is_printable { found.column } else { 0 }, ..found }
    }

    fn find(&self, field: &str) -> Option<Origin> {
        let written = self.written.as_ref()?;
        let parse = || tree::parse("", written.text(), Rules::Kubectl).ok().flatten();
        let top = written.tree.get_or_init(parse).as_deref()?;
        let keys = pointer::keys(&self.inside).chain(pointer::keys(field));
        let at = top.follow(keys).unwrap_or(top.at);
        Some(Origin { line: written.part.lines_before + at.line, ..at.origin(&self.origin.file) })
    }
}

impl Written {
    fn text(&self) -> &str {
        &self.file_text[self.part.bytes.clone()]
    }

    /// The host prints the line of an origin that has a column. A Secret may share that line: as
    /// an item of the same list, or as the next value of a JSON stream.
    fn is_printable(&self) -> bool {
        let before = self.file_text[..self.part.bytes.start].trim_end_matches('\u{feff}');
        let after = &self.file_text[self.part.bytes.end..];
        (before.is_empty() || before.ends_with('\n'))
            && (self.text().ends_with('\n') || after.is_empty() || after.starts_with(['\r', '\n']))
            && !*self.may_hold_secret.get_or_init(|| stream::may_hold_secret(self.text()))
    }
}
