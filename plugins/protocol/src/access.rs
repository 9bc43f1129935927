//! What a spec grants: the `x-saltern` notes of a schema, read against one spec.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Problem, pointer};

/// The schema keyword that holds a [`Note`].
pub const KEYWORD: &str = "x-saltern";

/// What a field's value lets the module do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// Read the path and all below it.
    Read,
    /// Read, write and remove that one file.
    File,
    /// Make, list and remove that one folder, but nothing in it.
    Directory,
    /// Read, write and remove the path and all below it.
    Tree,
    /// Make and remove a symlink, whose target another field gives.
    Link,
    /// Remove the path and all below it, without reading any file.
    Removal,
    /// Run the text with a shell, in an apply.
    Command,
    /// Run the text with a shell, in a plan too.
    Guard,
}

impl Scope {
    /// Whether the value is a shell command, and not a path.
    pub fn is_command(self) -> bool {
        matches!(self, Self::Command | Self::Guard)
    }

    /// Whether the value is a path that the module may change.
    pub fn writes(self) -> bool {
        !self.is_command() && self != Self::Read
    }

    /// The scope in plain words, to go before a path or a field's name.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Read => "read all at and below",
            Self::File => "read, write and remove the file at",
            Self::Directory => "make and remove the folder at",
            Self::Tree => "read, write and remove all at and below",
            Self::Link => "make and remove the symlink at",
            Self::Removal => "remove all at and below",
            Self::Command => "run, outside the sandbox, the shell command in",
            Self::Guard => "run, outside the sandbox and in a plan too, the shell command in",
        }
    }
}

/// Always, never, or when a boolean field at the top of the spec is true.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Switch {
    /// Whatever the spec says.
    Fixed(bool),
    /// The name of the field that decides.
    Field(String),
}

/// What a schema says of one field, beyond its type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Note {
    /// What its value, or each item of it, grants.
    pub grant: Option<Scope>,
    /// Whether missing folders above the path may be made.
    pub parents: Option<Switch>,
    /// Whether something of another type at the path may be removed.
    pub force: Option<Switch>,
    /// For a link: the name of the field that holds its target.
    pub target: Option<String>,
    /// It cannot change in place.
    pub replace: bool,
    /// It is never shown.
    pub sensitive: bool,
}

/// One path or command that a spec grants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Granted {
    /// The pointer to the field.
    pub field: String,
    /// The path or the command.
    pub value: String,
    /// What may be done with it.
    pub scope: Scope,
    /// Missing folders above it may be made.
    pub parents: bool,
    /// Something of another type there may be removed.
    pub force: bool,
    /// The only target that a link there may have.
    pub target: Option<String>,
}

/// The noted fields of one schema.
#[derive(Clone, Debug, Default)]
pub struct Notes(Vec<(Vec<Option<String>>, Note)>);

impl Notes {
    /// Collects the notes under `properties`, `items` and `additionalProperties`.
    pub fn of(schema: &Value) -> Result<Self, Problem> {
        let mut notes = Self::default();
        notes.collect(schema, &mut Vec::new())?;
        Ok(notes)
    }

    fn collect(&mut self, schema: &Value, route: &mut Vec<Option<String>>) -> Result<(), Problem> {
        if let Some(note) = schema.get(KEYWORD) {
            let note = Note::deserialize(note)
                .map_err(|error| Problem::new(format!("bad `{KEYWORD}` note: {error}")))?;
            if (note.grant == Some(Scope::Link)) != note.target.is_some() {
                return Err(Problem::new("`grant: link` and `target` go together"));
            }
            self.0.push((route.clone(), note));
        }
        let named = schema.get("properties").and_then(Value::as_object).into_iter().flatten();
        let any = ["items", "additionalProperties"].into_iter().filter_map(|key| schema.get(key));
        let named = named.map(|(name, inner)| (Some(name.clone()), inner));
        for (step, inner) in named.chain(any.map(|inner| (None, inner))) {
            route.push(step);
            self.collect(inner, route)?;
            route.pop();
        }
        Ok(())
    }

    /// Each note, with its field's name as people write it.
    pub fn iter(&self) -> impl Iterator<Item = (String, &Note)> {
        self.0.iter().map(|(route, note)| {
            let steps: Vec<&str> = route.iter().map(|s| s.as_deref().unwrap_or("*")).collect();
            (steps.join("."), note)
        })
    }

    /// Whether any field is a shell command.
    pub fn has_commands(&self) -> bool {
        self.0.iter().any(|(_, note)| note.grant.is_some_and(Scope::is_command))
    }

    /// Pointers to the fields of `spec` whose note passes `wanted`.
    pub fn fields(&self, spec: &Value, wanted: impl Fn(&Note) -> bool) -> Vec<String> {
        let mut found = Vec::new();
        for (route, _) in self.0.iter().filter(|(_, note)| wanted(note)) {
            visit(spec, route, "", &mut |field, _| found.push(field.to_owned()));
        }
        found
    }

    /// The paths and commands that `spec` grants, in the schema's order.
    pub fn grants(&self, spec: &Value) -> Vec<Granted> {
        let is_on = |switch: &Option<Switch>| match switch {
            Some(Switch::Fixed(on)) => *on,
            Some(Switch::Field(name)) => spec.get(name) == Some(&Value::Bool(true)),
            None => false,
        };
        let mut found = Vec::new();
        for (route, note) in &self.0 {
            let Some(scope) = note.grant else { continue };
            visit(spec, route, "", &mut |field, value| {
                let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let target = note.target.as_ref().and_then(|name| spec.get(name)?.as_str());
                found.extend(items.iter().filter_map(Value::as_str).map(|value| Granted {
                    field: field.into(),
                    value: value.into(),
                    scope,
                    parents: is_on(&note.parents),
                    force: is_on(&note.force),
                    target: target.map(str::to_owned),
                }));
            });
        }
        found
    }
}

fn visit(value: &Value, route: &[Option<String>], at: &str, found: &mut impl FnMut(&str, &Value)) {
    let Some((step, rest)) = route.split_first() else { return found(at, value) };
    let mut enter = |key: &str, inner: &Value| visit(inner, rest, &pointer::child(at, key), found);
    match (step, value) {
        (Some(key), _) => value.get(key).into_iter().for_each(|inner| enter(key, inner)),
        (None, Value::Object(members)) => members.iter().for_each(|(key, inner)| enter(key, inner)),
        (None, Value::Array(items)) => {
            items.iter().enumerate().for_each(|(index, inner)| enter(&index.to_string(), inner));
        }
        (None, _) => {}
    }
}

/// Something that a module does to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the `fs` function of the same name")]
pub enum Operation<'a> {
    Stat,
    Read,
    Entries,
    CountTree,
    Write,
    MakeDirectory,
    MakeParents,
    MakeSymlink(&'a str),
    SetAttributes,
    Remove,
    RemoveTree,
}

impl Operation<'_> {
    /// Whether a plan must not do it.
    pub fn writes(self) -> bool {
        !matches!(self, Self::Stat | Self::Read | Self::Entries | Self::CountTree)
    }

    /// A verb for messages.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Stat | Self::CountTree => "look at",
            Self::Read => "read",
            Self::Entries => "list",
            Self::Write => "write",
            Self::MakeDirectory => "make the folder",
            Self::MakeParents => "make the folders above",
            Self::MakeSymlink(_) => "make that symlink at",
            Self::SetAttributes => "change the owner or mode of",
            Self::Remove => "remove",
            Self::RemoveTree => "remove the tree at",
        }
    }
}

impl Granted {
    /// The names that lead from the granted path to `path`, if `operation` is allowed there.
    pub fn reach<'p>(&self, path: &'p str, operation: Operation<'_>) -> Option<Vec<&'p str>> {
        let rest = pointer::below(path, self.value.trim_end_matches('/'))?;
        let is_rooted = |path: &str| path.starts_with('/');
        let names: Vec<&str> = rest.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let allowed = !self.value.is_empty()
            && is_rooted(path) == is_rooted(&self.value)
            && !names.contains(&"..")
            && self.allows(operation, names.is_empty());
        allowed.then_some(names)
    }

    fn allows(&self, operation: Operation<'_>, exact: bool) -> bool {
        use Operation as Op;
        match (self.scope, operation) {
            (Scope::Command | Scope::Guard, _) => false,
            (Scope::Read, _) => !operation.writes(),
            (Scope::Link, Op::MakeSymlink(target)) => {
                exact && self.target.as_deref() == Some(target)
            }
            // A link of the module's choosing would widen the next call's grant.
            (_, Op::MakeSymlink(_)) => false,
            (Scope::Tree, Op::MakeParents) => !exact || self.parents,
            (Scope::Tree, _) => true,
            _ if !exact => false,
            (_, Op::Stat | Op::Remove) => true,
            (_, Op::MakeParents) => self.parents,
            (scope, Op::CountTree | Op::RemoveTree) => self.force || scope == Scope::Removal,
            (Scope::File, Op::Read | Op::Write | Op::SetAttributes) => true,
            (Scope::Directory, Op::Entries | Op::MakeDirectory | Op::SetAttributes) => true,
            _ => false,
        }
    }
}

/// Finds the grant that allows `operation` on `path`: its index, and the names below it.
pub fn authorize<'p>(
    grants: &[Granted],
    path: &'p str,
    operation: Operation<'_>,
    may_write: bool,
) -> Result<(usize, Vec<&'p str>), Problem> {
    let verb = operation.in_words();
    if operation.writes() && !may_write {
        return Err(Problem::new(format!("tried to {verb} `{path}` during a plan")));
    }
    let reach = |(index, grant): (usize, &Granted)| Some((index, grant.reach(path, operation)?));
    grants.iter().enumerate().find_map(reach).ok_or_else(|| {
        Problem::new(format!("tried to {verb} `{path}`, which is outside its grant"))
            .hint("a call may touch only what the plugin's manifest asks for; `saltern plugin inspect` shows that")
    })
}

/// Finds the scope under which a shell may run `script`.
pub fn authorize_script(
    grants: &[Granted],
    script: &str,
    may_write: bool,
) -> Result<Scope, Problem> {
    let granted = |scope| grants.iter().any(|grant| grant.scope == scope && grant.value == script);
    match (granted(Scope::Command), granted(Scope::Guard)) {
        (true, _) if may_write => Ok(Scope::Command),
        (_, true) => Ok(Scope::Guard),
        (true, false) => Err(Problem::new("tried to run its command during a plan")),
        (false, false) => Err(Problem::new("tried to run a shell command outside its grant")),
    }
}
