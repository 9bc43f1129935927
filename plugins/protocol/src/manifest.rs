//! `plugin.yaml`: what a plugin is, and what it asks to touch.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::connection::Provider;
use crate::is_default;

/// The custom section of a component that holds its manifest, as JSON.
pub const MANIFEST_SECTION: &str = "saltern:manifest";

/// The custom section in which the SDK leaves the kinds that it derived, for the packer.
pub const KINDS_SECTION: &str = "saltern:kinds";

/// The same for the functions.
pub const FUNCTIONS_SECTION: &str = "saltern:functions";

/// The same for the beacons.
pub const BEACONS_SECTION: &str = "saltern:beacons";

/// What a plugin is, and what it asks to touch. It is the author's claim; the operator grants.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// Lower-case letters, digits, `-` and `_`.
    pub name: String,
    /// The plugin's own version.
    pub version: String,
    /// One line about it.
    #[serde(default)]
    pub description: String,
    /// The kinds that it manages. A name may hold `*`; the most exact claim wins.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub kinds: BTreeMap<String, Kind>,
    /// The functions that it answers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub functions: BTreeMap<String, Function>,
    /// The beacons that it has.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub beacons: BTreeMap<String, Beacon>,
    /// Present if it is a generator.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub generator: Option<Generator>,
    /// Present if it is a filter.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filter: Option<Filter>,
    /// Present if it is a policy.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
    /// What it asks for beyond the paths in each resource's spec.
    #[serde(default, skip_serializing_if = "is_default")]
    pub capabilities: Capabilities,
}

/// One kind of resource.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kind {
    /// The spec's JSON Schema, whose `x-saltern` notes say what each field grants.
    pub schema: Value,
    /// Who else may manage the same real thing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ownership: Ownership,
    /// Whether `survey` is worth calling.
    #[serde(default, skip_serializing_if = "is_default")]
    pub survey: bool,
    /// Nothing is left to delete when such a resource goes: a command, say.
    #[serde(default, skip_serializing_if = "is_default")]
    pub traceless: bool,
    /// Whether it answers `observe`, and so has a readiness and columns for `saltern get`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub observe: bool,
    /// Whether it answers `conclude`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub conclude: bool,
    /// Its outputs are never shown.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secret_outputs: bool,
    /// A word under which `saltern get` lists it with other kinds.
    #[serde(default, skip_serializing_if = "is_default")]
    pub category: Option<String>,
}

/// One function.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Function {
    /// The JSON Schema of its arguments, whose `x-saltern` notes say what each grants.
    pub schema: Value,
    /// Other names that take the same arguments.
    #[serde(default, skip_serializing_if = "is_default")]
    pub aliases: Vec<String>,
    /// It changes something, so no plan may call it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub writes: bool,
}

/// One beacon.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Beacon {
    /// The JSON Schema of its settings, whose `x-saltern` notes say what each grants.
    pub schema: Value,
}

impl Manifest {
    /// Each function under each of its names.
    pub fn named_functions(&self) -> impl Iterator<Item = (&String, &Function)> {
        self.functions.iter().flat_map(|(name, function)| {
            std::iter::once(name).chain(&function.aliases).map(move |name| (name, function))
        })
    }
}

/// Who else may manage the same real thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ownership {
    /// No other resource, but for those that manage a part.
    #[default]
    Sole,
    /// Other resources of the same kind too, as with a folder.
    SameKind,
    /// Anyone: it manages only a part, such as one line of a file.
    Part,
}

/// The generator role.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Generator {
    /// File names, which may hold `*`, that mark a folder as this generator's.
    pub detect: Vec<String>,
    /// Like `detect`, for a folder that no generator detects.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fallback: Vec<String>,
    /// Whether it reads the files given with `-f`.
    pub documents: bool,
    /// Kinds of objects that stand for stacks. Those among plain manifests are handed to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<String>,
    /// Whether it reads the files given with `--var-file`.
    #[serde(skip_serializing_if = "is_default")]
    pub variable_files: bool,
    /// Whether it can expand while some parameters are unknown, and carries their marks along.
    pub unknown_params: bool,
    /// Whether it needs the stack's seed.
    #[serde(skip_serializing_if = "is_default")]
    pub seeded: bool,
    /// Whether it takes over another tool's records, and so must know if its stack is new.
    #[serde(skip_serializing_if = "is_default")]
    pub inherits: bool,
    /// Of the generators that detect a folder, the highest reads it.
    #[serde(skip_serializing_if = "is_default")]
    pub precedence: i8,
}

/// The filter role: which files it claims. A run that reads none of them never starts it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// How each file that it must rewrite starts. With this, it is called for no other file.
    #[serde(skip_serializing_if = "is_default")]
    pub magic: String,
    /// Values, which may hold `*`, of the git attribute `filter`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attributes: Vec<String>,
    /// What is made from its files is never shown, even if they were rewritten beforehand.
    pub sensitive: bool,
}

impl Filter {
    /// Whether a file with this start is in the form that the filter undoes.
    pub fn recognises(&self, start: &[u8]) -> bool {
        !self.magic.is_empty() && start.starts_with(self.magic.as_bytes())
    }
}

/// The policy role.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// File names, which may hold `*`, of the policy files that it evaluates. With none,
    /// the component is itself the policy.
    pub files: Vec<String>,
}

/// What needs the operator's approval.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Capabilities {
    /// Programs that `exec.run` may start.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<Program>,
    /// Paths that every call may touch.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<FixedPath>,
    /// Servers that `http.send` may reach, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub endpoints: BTreeMap<String, Endpoint>,
    /// Secrets whose values it may read. A name may hold `*`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<String>,
    /// For a generator: the others that `calls.expand` may start.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub generators: Vec<String>,
    /// For a generator: the functions that `calls.call` may call. A name may hold `*`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub functions: Vec<String>,
    /// A generator may use `calls.fetch`, and a state module may read the URLs in its specs.
    #[serde(skip_serializing_if = "is_default")]
    pub downloads: bool,
    /// A generator may fetch repositories as sources, whose files pass the operator's filters.
    #[serde(skip_serializing_if = "is_default")]
    pub sources: bool,
    /// A generator may have the tools in the operator's config run on such a source.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: bool,
    /// For a generator whose stack is on this machine: it may read files outside the source.
    #[serde(skip_serializing_if = "is_default")]
    pub reads_machine: bool,
    /// The environment variables that it may read. A name may hold `*`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub environment: Vec<String>,
    /// It may ask for the time and for random bytes. This needs no approval.
    #[serde(skip_serializing_if = "is_default")]
    pub clock: bool,
    /// It may ask how full any file system is.
    #[serde(skip_serializing_if = "is_default")]
    pub disk_space: bool,
    /// For a generator: it may declare resources that run programs.
    #[serde(skip_serializing_if = "is_default")]
    pub declares_commands: bool,
}

impl Capabilities {
    /// How the host signs in for it, if it does.
    pub fn provider(&self) -> Option<Provider> {
        self.endpoints.values().find_map(|endpoint| endpoint.provider)
    }
}

/// A program that a plugin may start.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Program {
    /// The exact words. `*` is any one word that is not an option; a last `**` is any words.
    pub argv: Vec<String>,
    /// It changes nothing, so a plan may run it.
    #[serde(default)]
    pub read_only: bool,
}

impl Program {
    /// Whether this entry lets `argv` run.
    pub fn allows(&self, argv: &[String]) -> bool {
        let (fixed, open_ended) = match self.argv.split_last() {
            Some((last, fixed)) if last == "**" => (fixed, true),
            _ => (self.argv.as_slice(), false),
        };
        let fits = |(wanted, word): (&String, &String)| {
            wanted == word || (wanted == "*" && !word.starts_with('-'))
        };
        (argv.len() == fixed.len() || (open_ended && argv.len() > fixed.len()))
            && fixed.iter().zip(argv).all(fits)
    }
}

/// A path that does not come from a spec.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FixedPath {
    /// An absolute path.
    pub path: String,
    /// What may be done there.
    pub grant: crate::access::Scope,
}

/// A server that a plugin may reach.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Endpoint {
    /// Its URL (`https://`, `http://` or `unix://`), or the default for `field`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// The spec field that holds its URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// An environment variable that outranks `url` and the config. Its `tcp://` means `http://`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    /// The methods that change something. A plan cannot use them.
    pub methods: Vec<String>,
    /// The methods that change nothing. Default: `GET` and `HEAD`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<Vec<String>>,
    /// Request headers that it may set, beside `Accept` and `Content-Type`.
    pub headers: Vec<String>,
    /// A header that the host fills from a secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auth: Option<Auth>,
    /// The host signs in, over the connection that `describe` chose. A cluster needs no `url`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<Provider>,
    /// An error whose body holds one of these texts is sent again, as a 429 is.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub passing_errors: Vec<String>,
    /// An error whose body holds one of these texts is a plain refusal, whatever its status.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lasting_errors: Vec<String>,
}

impl Endpoint {
    /// The methods that a plan may use.
    pub fn read_only_methods(&self) -> Vec<&str> {
        match &self.read_only {
            Some(methods) => methods.iter().map(String::as_str).collect(),
            None => vec!["GET", "HEAD"],
        }
    }
}

/// A header that the host fills from a secret, which the plugin never sees.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Auth {
    /// The secret's name.
    pub secret: String,
    /// The header's name.
    pub header: String,
    /// What goes before the secret, such as `Bearer `.
    #[serde(default)]
    pub prefix: String,
}

/// Whether `name` fits a pattern, in which each `*` is any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    // Every call asks this of every kind, and for so short a text a plain scan is the fastest.
    let Some(star) = pattern.bytes().position(|it| it == b'*') else { return pattern == name };
    let (head, rest) = (&pattern[..star], &pattern[star + 1..]);
    let (middle, tail) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(tail));
    let past = |text: &'_ str, part: &str| text.find(part).map(|at| at + part.len());
    between.is_some_and(|text| {
        middle.split('*').try_fold(0, |at, part| Some(at + past(&text[at..], part)?)).is_some()
    })
}
