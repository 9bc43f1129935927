//! What a spec grants: the `x-saltern` notes of a schema, read against one spec.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::calls::Download;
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
    /// For a file: the name of the field that holds the suffix of a second file, its backup. That
    /// is `.bak` unless the field is text, and there is none if it is false.
    pub backup: Option<String>,
    /// For a folder: the names of fields, with commas between them. If one is set, and neither
    /// false nor empty, the grant is a tree.
    pub tree: Option<String>,
    /// Symlinks to anywhere may be made below the path, and the spec's other paths moved to it.
    pub links: bool,
    /// For what is read: it may be a URL. The field with this name may hold its SHA-256.
    pub download: Option<String>,
    /// It cannot change in place.
    pub replace: bool,
    /// The field is a mapping, and what it grants are its keys.
    pub keys: bool,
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
    /// Symlinks may be made below it, and other granted paths moved to it.
    pub links: bool,
    /// What to fetch, if it is a URL.
    pub download: Option<Download>,
}

impl Granted {
    /// A grant of nothing more than its scope.
    pub fn new(field: &str, value: &str, scope: Scope) -> Self {
        let (field, value, target, download) = (field.into(), value.into(), None, None);
        Self { field, value, scope, parents: false, force: false, target, links: false, download }
    }
}

impl Note {
    fn scope(&self, spec: &Value) -> Option<Scope> {
        let is_set = |name| match spec.get(name) {
            None | Some(Value::Null | Value::Bool(false)) => false,
            Some(value) => value.as_array().is_none_or(|items| !items.is_empty()),
        };
        let is_tree = self.tree.as_ref().is_some_and(|names| names.split(',').any(is_set));
        self.grant.map(|it| if is_tree && it == Scope::Directory { Scope::Tree } else { it })
    }

    fn backup_suffix<'s>(&self, spec: &'s Value) -> Option<&'s str> {
        match spec.get(self.backup.as_ref().filter(|_| self.grant == Some(Scope::File))?) {
            Some(Value::Bool(false)) => None,
            Some(Value::String(suffix)) => Some(suffix.as_str()).filter(|it| !it.contains('/')),
            _ => Some(".bak"),
        }
    }

    fn download(&self, spec: &Value, url: &str) -> Option<Download> {
        let digest = spec.get(self.download.as_ref()?).and_then(Value::as_str);
        let sha256 = digest.map(|it| it.trim_start_matches("sha256=").to_owned());
        let sha256 =
            sha256.filter(|it| it.len() == 64 && it.bytes().all(|b| b.is_ascii_hexdigit()));
        let is_url = url.starts_with("http://") || url.starts_with("https://");
        is_url.then(|| Download::File { url: url.into(), sha256 })
    }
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

    /// Whether `spec` has a field that is a shell command.
    pub fn has_commands(&self, spec: &Value) -> bool {
        !self.fields(spec, |note| note.grant.is_some_and(Scope::is_command)).is_empty()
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
            let Some(scope) = note.scope(spec) else { continue };
            visit(spec, route, "", &mut |field, value| {
                let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let target = note.target.as_ref().and_then(|name| spec.get(name)?.as_str());
                let keys = value.as_object().filter(|_| note.keys).into_iter().flatten();
                let keys = keys.map(|(key, _)| key.as_str());
                for value in items.iter().filter_map(Value::as_str).chain(keys) {
                    found.push(Granted {
                        parents: is_on(&note.parents),
                        force: is_on(&note.force),
                        target: target.map(str::to_owned),
                        links: note.links,
                        download: note.download(spec, value),
                        ..Granted::new(field, value, scope)
                    });
                    let backup = note.backup_suffix(spec).map(|it| format!("{value}{it}"));
                    found.extend(backup.map(|path| Granted::new(field, &path, scope)));
                }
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
    /// Also `set-times`.
    SetAttributes,
    /// Be the new name in a `rename`, whose old name needs `Remove`.
    MoveTo,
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
            Self::MoveTo => "move something to",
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
            && (self.download.is_none() || path == self.value)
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
            (scope, Op::MakeSymlink(_)) => self.links && scope == Scope::Tree && !exact,
            (_, Op::MoveTo) => self.links && exact,
            (Scope::Tree, Op::MakeParents) => !exact || self.parents,
            (Scope::Tree, _) => true,
            _ if !exact => false,
            (_, Op::Stat | Op::Remove) => true,
            (_, Op::MakeParents) => self.parents,
            (scope, Op::CountTree | Op::RemoveTree) => self.force || scope == Scope::Removal,
            (Scope::File, Op::Read | Op::Write | Op::SetAttributes) => true,
            (Scope::Link, Op::SetAttributes) => true,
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
