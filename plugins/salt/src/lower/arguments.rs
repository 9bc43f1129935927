//! Which of a state's arguments reach its module. One that Salt acts on and the module lacks is an
//! error. One that Salt would ignore gets a warning.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::LazyLock;

use saltern_jinja::{Dict, Value};
use saltern_sdk::protocol::{Object, did_you_mean};
use saltern_sdk::{Problem, Result, Source};

use crate::compile::{Chunk, Requisite};
use crate::data::Settings;
use crate::session::Session;

/// The parameters of each of Salt's own states, with spaces between them.
static SIGNATURES: LazyLock<BTreeMap<&str, &str>> = LazyLock::new(|| {
    let lines = include_str!("signatures.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| line.split_once(' ').unwrap_or((line, ""))).collect()
});

/// With the requisites, what steers the run and is no state's own.
const KEYWORDS: [&str; 28] = [
    "__prereq__",
    "__prerequiring__",
    "aggregate",
    "check_cmd",
    "cmd_opts_exclude",
    "creates",
    "failhard",
    "fire_event",
    "listen_in",
    "no_log",
    "onchanges_in",
    "onfail_in",
    "onfail_stop",
    "onlyif",
    "order",
    "parallel",
    "prereq_in",
    "reload_grains",
    "reload_modules",
    "reload_pillar",
    "require_in",
    "retry",
    "runas_password",
    "saltenv",
    "unless",
    "use",
    "use_in",
    "watch_in",
];

/// Arguments about Salt's own log, terminal and cache, that only its guards read, or that Linux has
/// no use for.
const WITHOUT_EFFECT: [&str; 8] = [
    "sym_mode",
    "keep_source",
    "new_file_diff",
    "output_loglevel",
    "runas",
    "tmp_dir",
    "use_etag",
    "use_vt",
];

/// What Salt acts on for any state, though no signature names it.
const UNSUPPORTED: [&str; 2] = ["__umask__", "provider"];

/// The fields of a kind's spec. `None` if it takes any.
type Fields = Option<BTreeSet<String>>;

/// Each kind's fields, asked for once.
#[derive(Default)]
pub struct Schemas(RefCell<BTreeMap<String, Option<Rc<Fields>>>>);

impl Schemas {
    /// `None` if no plugin claims the kind.
    pub fn fields(&self, source: &Source, kind: &str) -> Result<Option<Rc<Fields>>> {
        if let Some(known) = self.0.borrow().get(kind) {
            return Ok(known.clone());
        }
        let fields = source.schema(kind)?.map(|schema| {
            let properties = schema["properties"]
                .as_object()
                .filter(|_| schema["additionalProperties"] == false);
            Rc::new(properties.map(|it| it.keys().cloned().collect()))
        });
        self.0.borrow_mut().insert(kind.into(), fields.clone());
        Ok(fields)
    }
}

/// Whether the module is one of Salt's whose signatures are known.
pub fn is_salt_module(module: &str) -> bool {
    SIGNATURES.keys().any(|kind| kind.strip_prefix(module).is_some_and(|it| it.starts_with('.')))
}

fn signature(kind: &str) -> Option<impl Iterator<Item = &'static str> + Clone> {
    let kind = if kind == "cmd.watch" { "cmd.wait" } else { kind };
    Some(SIGNATURES.get(kind)?.split_whitespace())
}

/// A chunk's arguments without those that steer the run.
pub fn own_arguments(chunk: &Chunk) -> Result<Dict> {
    let own = Dict::with_capacity(chunk.arguments.len());
    for (key, value) in chunk.arguments.entries() {
        let word = key.as_str().unwrap_or_default();
        if UNSUPPORTED.contains(&word)
            || value.as_str().is_some_and(|it| it.starts_with("__slot__:"))
        {
            let what = if UNSUPPORTED.contains(&word) { "the argument" } else { "the slot in" };
            return Err(Problem::new(format!("{what} `{word}` is not supported")));
        }
        let is_own = word == "check_cmd" && chunk.checks_own_file();
        if is_own || !(KEYWORDS.contains(&word) || Requisite::named(word).is_some()) {
            own.insert(key, value);
        }
    }
    Ok(own)
}

/// The spec: the arguments that the kind has fields for, but for those `consumed` already.
pub fn select(
    session: &Session,
    chunk: &Chunk,
    arguments: &Dict,
    fields: &Fields,
    consumed: &[&str],
) -> Result<Object> {
    let mut spec = Object::with_capacity(arguments.len());
    for (key, value) in arguments.entries() {
        if value.is_none() || key.as_str().is_some_and(|it| consumed.contains(&it)) {
            continue;
        }
        let key = key.to_string();
        if fields.as_ref().is_none_or(|it| it.contains(&key)) {
            spec.insert(key, value.to_json()?);
        } else if key != "name" && !WITHOUT_EFFECT.contains(&&*key) && !key.starts_with("win_") {
            pass_over(session, chunk, &key, &value, fields)?;
        }
    }
    Ok(spec)
}

fn pass_over(
    session: &Session,
    chunk: &Chunk,
    key: &str,
    value: &Value,
    fields: &Fields,
) -> Result<()> {
    let kind = chunk.kind();
    let known = || fields.iter().flatten().map(String::as_str);
    let unknown =
        || Problem::new(format!("`{kind}` has no argument `{key}`")).suggest(key, known());
    let mut words = signature(&kind).ok_or_else(unknown)?;
    let mut parameters = words.clone().map(|word| word.split_once('=').unwrap_or((word, "")));
    match parameters.find(|(name, _)| *name == key) {
        Some((_, "")) if !value.is_true() => {}
        Some((_, default)) if value.to_string() == default => {}
        Some(_) => {
            return Err(Problem::new(format!("the argument `{key}` of `{kind}` is not supported")));
        }
        None if words.all(|it| it != "**") => return Err(unknown()),
        // A template gets it as a variable.
        None if chunk.arguments.flag("template") => {}
        None => {
            let mut warning =
                chunk.problem(&format!("has the argument `{key}`, which `{kind}` ignores"));
            let steering = KEYWORDS.into_iter().chain(Requisite::ALL.map(|it| it.1));
            warning.hint = did_you_mean(key, known().chain(steering))
                .map(|it| format!("did you mean `{it}`?").into());
            session.warnings.borrow_mut().push(warning);
        }
    }
    Ok(())
}
