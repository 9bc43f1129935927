//! The keys of a stack file, lowered to resources, edges and outputs.

mod variables;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use saltern_manifests::tree::{self, Content, Member, Node, Position, Rules};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::generator::{Document, Marked, Output, ResolveRequest, Subject};
use saltern_sdk::protocol::{Edge, OnRemoval, pointer};

use crate::evaluate::{Names, Stage, evaluate};

pub const TOP_KEYS: [&str; 4] = ["name", "vars", "resources", "outputs"];
const LIFECYCLE_KEYS: [&str; 4] = ["on-removal", "prevent-destroy", "ignore-changes", "former-ids"];
const RESOURCE_KEYS: [&str; 9] =
    ["kind", "spec", "after", "require", "watch", "onchanges", "onfail", "lifecycle", "sensitive"];
/// Looking for near names costs time for each, and nobody reads more than this.
const MAX_SUGGESTIONS: usize = 50;

/// A node with its file.
struct Written {
    file: Rc<str>,
    node: Rc<Node>,
}

/// What is kept of the files for `resolve` and `locate`.
#[derive(Default)]
pub struct Stack {
    names: Names,
    resources: HashMap<String, Written>,
    outputs: HashMap<String, Written>,
}

pub fn name_in(document: &Document) -> Result<Option<String>> {
    let top = tree::parse(&document.name, &document.text, Rules::Stack)?;
    Ok(top.and_then(|top| Some(top.child("name")?.1.text()?.to_owned())))
}

impl Stack {
    /// Adds to `expansion`, whose resources the files may refer to.
    pub fn read(
        &mut self,
        documents: &[&Document],
        source: &Source,
        expansion: Expansion,
    ) -> Expansion {
        *self = Self::default();
        let mut reading = Reading {
            stack: self,
            source,
            file: "".into(),
            expansion,
            references: Vec::new(),
            schemas: HashMap::new(),
        };
        let mut files = Vec::new();
        for document in documents {
            match tree::parse(&document.name, &document.text, Rules::Stack) {
                Ok(top) => files.extend(top.map(|top| (Rc::from(document.name.as_str()), top))),
                Err(problem) => reading.expansion.problems.push(problem),
            }
        }
        if reading.expansion.problems.is_empty() {
            reading.files(&files);
        }
        reading.expansion
    }

    pub fn resolve(&mut self, request: &ResolveRequest) -> Result<Marked> {
        let found = match &request.subject {
            Subject::Resource(id) => {
                self.resources.get(id).and_then(|it| Some((&it.file, it.node.child("spec")?.1)))
            }
            Subject::Output(name) => self.outputs.get(name).map(|it| (&it.file, &*it.node)),
            _ => None,
        };
        let (file, node) = found.ok_or_else(|| Problem::new("there is nothing to resolve"))?;
        let result = evaluate(node, file, &mut self.names, &Stage::Late(&request.dependencies));
        // The host names the place; it knows which nested stack this file belongs to.
        let without_place = |problem| Err(Problem { origin: None, ..problem });
        result.problems.into_iter().next().map_or(Ok(result.marked), without_place)
    }

    /// The empty field is the resource's `kind`, which decides what the whole spec must be.
    pub fn locate(&self, id: &str, field: &str) -> Option<Origin> {
        let Written { file, node } = self.resources.get(id)?;
        if field.is_empty() {
            return Some(node.child("kind")?.1.at.origin(file));
        }
        let (at, spec) = node.child("spec")?;
        Some(spec.follow(pointer::keys(field)).unwrap_or(at).origin(file))
    }
}

struct Reading<'a> {
    stack: &'a mut Stack,
    source: &'a Source,
    file: Rc<str>,
    expansion: Expansion,
    /// Each mention of a resource, checked once all are known.
    references: Vec<(String, Origin)>,
    /// By kind, so that the host is asked once for each.
    schemas: HashMap<String, Rc<Value>>,
}

impl Reading<'_> {
    fn files(&mut self, files: &[(Rc<str>, Rc<Node>)]) {
        self.stack.names.variables = self.source.marked_params();
        let mut declared = HashSet::new();
        for (file, top) in files {
            self.file = file.clone();
            self.known_members(top, "a stack file", &TOP_KEYS);
            for variable in self.section(top, "vars") {
                declared.insert(variable.key.as_str());
                self.variable(variable);
            }
        }
        for (file, top) in files {
            self.file = file.clone();
            if let Some((_, name)) = top.child("name") {
                self.expansion.name = self.text(name, "`name`").map(str::to_owned);
            }
            let resources = self.section(top, "resources");
            self.stack.resources.reserve(resources.len());
            self.expansion.resources.reserve(resources.len());
            resources.iter().for_each(|member| self.resource(member));
            self.section(top, "outputs").iter().for_each(|member| self.output(member));
        }
        self.check_references();
        let used = &self.stack.names.used_variables;
        for name in self.source.given_names() {
            if !declared.contains(name) && !used.contains(name) {
                let mut known = Vec::from_iter(declared.iter().copied());
                known.sort_unstable();
                let problem = Problem::new(format!("the stack has no variable `{name}`"));
                self.expansion.problems.push(problem.suggest(name, known));
            }
        }
    }

    fn fail(&mut self, at: Position, problem: Problem) {
        self.expansion.problems.push(problem.at(at.origin(&self.file)));
    }

    fn members<'n>(&mut self, node: &'n Node, what: &str) -> &'n [Member] {
        match &node.content {
            Content::Map(members) => return members,
            _ if node.is_null() => {}
            _ => self.fail(node.at, Problem::new(format!("{what} must be a mapping"))),
        }
        &[]
    }

    fn known_members<'n>(&mut self, node: &'n Node, what: &str, keys: &[&str]) -> &'n [Member] {
        let members = self.members(node, what);
        for Member { key, at, .. } in members.iter().filter(|it| !keys.contains(&it.key.as_str())) {
            let problem = Problem::new(format!("{what} has no key `{key}`"));
            self.fail(*at, problem.suggest(key, keys.iter().copied()));
        }
        members
    }

    fn section<'n>(&mut self, top: &'n Node, key: &str) -> &'n [Member] {
        top.child(key).map_or(&[], |(_, node)| self.members(node, &format!("`{key}`")))
    }

    fn text<'n>(&mut self, node: &'n Node, what: &str) -> Option<&'n str> {
        if node.text().is_none() {
            self.fail(node.at, Problem::new(format!("{what} must be text")));
        }
        node.text()
    }

    /// A list of names, or one name on its own.
    fn names<'n>(&mut self, list: &'n Member) -> Vec<(&'n str, Position)> {
        let items = match &list.value.content {
            Content::List(items) => items.as_slice(),
            _ if list.value.is_null() => &[],
            _ => std::slice::from_ref(&list.value),
        };
        let what = format!("each item of `{}`", list.key);
        items.iter().filter_map(|item| Some((self.text(item, &what)?, item.at))).collect()
    }

    /// The value of a node, and the ids of the resources that it refers to.
    fn value(&mut self, node: &Node) -> (Marked, Vec<String>) {
        let result = evaluate(node, &self.file, &mut self.stack.names, &Stage::Early(self.source));
        self.expansion.problems.extend(result.problems);
        let mut ids: Vec<String> = result.references.iter().map(|(id, _)| id.clone()).collect();
        ids.sort_unstable();
        ids.dedup();
        self.references.extend(result.references);
        (result.marked, ids)
    }

    fn resource(&mut self, Member { key: id, at, value: node }: &Member) {
        let first_problem = self.expansion.problems.len();
        let mut resource = Resource::new(id, "", json!({}));
        resource.origin = at.origin(&self.file);
        let mut hidden = Vec::new();
        for member in self.known_members(node, "a resource", &RESOURCE_KEYS) {
            match member.key.as_str() {
                "kind" => resource.kind = self.text(&member.value, "`kind`").unwrap_or("").into(),
                "spec" if member.value.is_null() => {}
                "spec" => {
                    let (spec, ids) = self.value(&member.value);
                    (resource.spec, resource.unknown) = (spec.value, spec.unknown);
                    resource.sensitive = spec.sensitive;
                    let edges =
                        ids.into_iter().map(|on| Edge { on, condition: Condition::Succeeded });
                    resource.edges.extend(edges);
                }
                "after" => self.edges(member, &[Condition::Finished], &mut resource),
                "require" => self.edges(member, &[Condition::Ready], &mut resource),
                "watch" => {
                    self.edges(member, &[Condition::Ready, Condition::Notifies], &mut resource)
                }
                "onchanges" => self.edges(member, &[Condition::Changed], &mut resource),
                "onfail" => self.edges(member, &[Condition::Failed], &mut resource),
                "lifecycle" => self.lifecycle(&member.value, &mut resource),
                "sensitive" => hidden = self.names(member),
                _ => {}
            }
        }
        for (name, at) in hidden {
            let field = field_named(name);
            if resource.spec.pointer(&field).is_none() {
                self.fail(at, Problem::new(format!("the spec has no field `{name}` to hide")));
            }
            resource.sensitive.push(field);
        }
        self.check_ignored(node, &resource);
        if node.child("kind").is_none() && first_problem == self.expansion.problems.len() {
            self.fail(*at, Problem::new("a resource needs a `kind`"));
        }
        for problem in &mut self.expansion.problems[first_problem..] {
            problem.resource = Some(id.as_str().into());
        }
        let written = Written { file: self.file.clone(), node: node.clone() };
        self.stack.resources.insert(id.clone(), written);
        self.expansion.resources.push(resource);
    }

    /// A misspelt name would leave the field that it means unguarded.
    fn check_ignored(&mut self, node: &Node, Resource { kind, handling, .. }: &Resource) {
        let listed = node.child("lifecycle").and_then(|(_, it)| it.child("ignore-changes"));
        let Some((at, _)) = listed else { return };
        let ask = || self.source.schema(kind).ok().flatten().unwrap_or_default().into();
        let schema = self.schemas.entry(kind.clone()).or_insert_with(ask).clone();
        let fields = schema["properties"].as_object();
        let Some(fields) = fields.filter(|_| schema["additionalProperties"] == false) else {
            return;
        };
        for name in handling.ignore_changes.iter().filter_map(|it| pointer::keys(it).next()) {
            if !fields.contains_key(&*name) {
                let problem = Problem::new(format!("`{kind}` has no field `{name}` to ignore"));
                self.fail(at, problem.suggest(&name, fields.keys().map(String::as_str)));
            }
        }
    }

    fn edges(&mut self, list: &Member, conditions: &[Condition], resource: &mut Resource) {
        let names = self.names(list);
        if names.is_empty() && matches!(conditions, [Condition::Changed | Condition::Failed]) {
            let problem = Problem::new(format!("`{}` names no resource", list.key));
            self.fail(list.at, problem.hint("remove the key to run this every time"));
        }
        for (id, at) in names {
            self.references.push((id.into(), at.origin(&self.file)));
            resource
                .edges
                .extend(conditions.iter().map(|&condition| Edge { on: id.into(), condition }));
        }
    }

    fn lifecycle(&mut self, node: &Node, Resource { lifecycle, handling, .. }: &mut Resource) {
        for member in self.known_members(node, "`lifecycle`", &LIFECYCLE_KEYS) {
            if member.key == "ignore-changes" {
                handling
                    .ignore_changes
                    .extend(self.names(member).iter().map(|it| field_named(it.0)));
                continue;
            } else if member.key == "former-ids" {
                handling.former_ids.extend(self.names(member).iter().map(|it| it.0.to_owned()));
                continue;
            }
            let (value, _) = self.value(&member.value);
            let wanted = match (member.key.as_str(), value.value) {
                ("prevent-destroy", Value::Bool(prevent)) => {
                    lifecycle.prevent_destroy = prevent;
                    continue;
                }
                ("prevent-destroy", _) => "`true` or `false`",
                ("on-removal", choice) => {
                    match saltern_sdk::serde_json::from_value::<OnRemoval>(choice) {
                        Ok(choice) => {
                            lifecycle.on_removal = choice;
                            continue;
                        }
                        Err(_) => "`delete`, `keep` or `delete-if-created`",
                    }
                }
                _ => continue,
            };
            self.fail(member.value.at, Problem::new(format!("`{}` must be {wanted}", member.key)));
        }
    }

    fn output(&mut self, Member { key: name, at, value: node }: &Member) {
        let (_, needs) = self.value(node);
        let written = Written { file: self.file.clone(), node: node.clone() };
        if self.stack.outputs.insert(name.clone(), written).is_some() {
            self.fail(*at, Problem::new(format!("the output `{name}` is declared twice")));
        }
        let origin = at.origin(&self.file);
        self.expansion.outputs.push(Output { name: name.clone(), needs, origin });
    }

    fn check_references(&mut self) {
        if self.references.is_empty() {
            return;
        }
        let Expansion { resources, problems, .. } = &mut self.expansion;
        let ids: HashSet<&String> = resources.iter().map(|resource| &resource.id).collect();
        let missing = self.references.iter().filter(|(id, _)| !ids.contains(id));
        for (count, (id, origin)) in missing.enumerate() {
            let known = resources.iter().map(|resource| resource.id.as_str());
            let problem = Problem::new(format!("there is no resource `{id}`")).at(origin.clone());
            problems.push(if count < MAX_SUGGESTIONS {
                problem.suggest(id, known)
            } else {
                problem
            });
        }
    }
}

/// The pointer to a field whose name may hold dots.
fn field_named(name: &str) -> String {
    name.split('.').fold(String::new(), |above, key| pointer::child(&above, key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schema_for_editors_has_the_keys_that_are_read() -> Result<()> {
        let schema: Value =
            saltern_sdk::serde_json::from_str(include_str!("../stack.schema.json"))?;
        let resource = &schema["definitions"]["resource"];
        for (part, keys) in [
            (&schema, &TOP_KEYS[..]),
            (resource, &RESOURCE_KEYS),
            (&resource["properties"]["lifecycle"], &LIFECYCLE_KEYS),
        ] {
            let listed = part["properties"].as_object().into_iter().flat_map(|it| it.keys());
            assert_eq!(Vec::from_iter(listed), keys);
        }
        Ok(())
    }
}
