//! From a chunk to the spec that its state module takes.

mod arguments;
mod contents;
mod entries;
mod kubernetes;
mod serialize;
mod served;

use std::cell::Cell;

use saltern_jinja::Dict;
use saltern_sdk::protocol::{CALL_KIND, Object};
use saltern_sdk::{Problem, Result, Value as Json};

pub use arguments::{Schemas, own_arguments};
pub use served::split_url;

use crate::compile::Chunk;
use crate::data::{Settings, lookup, texts, to_object};
use crate::output::in_words;
use crate::render::Scope;
use crate::session::Session;
use crate::{accumulators, functions, grains};

/// Salt's modules that react to `watch`. For its others, that is a `require`.
const WATCHERS: [&str; 7] = ["cmd", "event", "module", "mount", "pkg", "service", "test"];

/// Whether a state can be told of a change. Another plugin's kind always can.
pub fn has_watcher(session: &Session, chunk: &Chunk) -> bool {
    WATCHERS.contains(&&*chunk.module)
        || !arguments::is_salt_module(&chunk.module)
            && matches!(session.schemas.fields(&session.source, &chunk.kind()), Ok(Some(_)))
}

/// What a state asks of a state module.
pub struct Lowered {
    pub kind: String,
    pub spec: Object,
    /// The field that can be filled in only at the state's turn.
    pub late: Option<&'static str>,
}

impl Lowered {
    /// One of the `test` states, which stands in for a result that is known already.
    pub fn verdict(function: &str, chunk: &Chunk, comment: &str) -> Self {
        let fields = [("name", &*chunk.name), ("comment", comment)];
        let spec = fields.into_iter().map(|(key, text)| (key.to_owned(), text.into())).collect();
        Self { kind: format!("test.{function}"), spec, late: None }
    }
}

/// When a state is lowered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    /// Before the run. A template is rendered now, unless it turns out to look at the machine.
    Ahead,
    /// Before a run in which a state changes the grains or the pillar, which templates must see.
    AheadOfReload,
    /// At its turn.
    Turn,
}

/// Lowers a state. An error fails that state alone.
pub fn lower(session: &Session, chunk: &Chunk, moment: Moment) -> Result<Lowered> {
    let mut kind = chunk.kind();
    let arguments = own_arguments(chunk)?;
    match &*kind {
        "module.run" | "module.wait" | "module.watch" => return lower_call(session, arguments),
        _ if entries::KINDS.contains(&&*kind) => return entries::lower(session, chunk, &arguments),
        "test.check_pillar" => return check_pillar(session, chunk),
        accumulators::KIND => {
            let comment = format!("Gave its text to {}", accumulators::destination(chunk)?.0);
            return Ok(Lowered::verdict("succeed_without_changes", chunk, &comment));
        }
        "file.managed" | "file.serialize" => settle_file(session, chunk, &arguments),
        _ if &*chunk.module == "kubernetes" => {
            kubernetes::take_cluster(&Scope::new(session), &arguments)?;
        }
        "cmd.watch" => kind = "cmd.wait".into(),
        _ => {}
    }
    if &*chunk.module == "cmd" {
        arguments
            .insert("shell", arguments.given("shell").or_else(|| functions::own_shell(session)));
        let is_raw = arguments.remove("stdin_raw_newlines");
        arguments
            .given("stdin")
            .into_iter()
            .for_each(|it| arguments.insert("stdin", functions::as_input(it, is_raw.as_ref())));
    }
    let environment =
        chunk.arguments.text("saltenv").filter(|_| !session.config.flag("lock_saltenv"));
    let must_wait = Cell::new(false);
    let mut scope = Scope::new(session)
        .in_environment(environment.as_deref().unwrap_or(&chunk.sls.environment));
    if moment != Moment::Turn {
        scope = scope.ahead(&must_wait);
    }
    let target = if kind == "file.serialize" { "file.managed" } else { &kind };
    let fields =
        session.schemas.fields(&session.source, target)?.ok_or_else(|| unknown_state(&kind))?;
    let (mut supplied, mut late) = (Dict::new(), None);
    let supplier = contents::supplier(&kind, &arguments);
    if let Some(supplier) = supplier {
        let job = served::Job {
            scope,
            chunk,
            arguments: &arguments,
            is_volatile: moment == Moment::AheadOfReload,
        };
        match (supplier.supply)(&job) {
            Ok(fields) => supplied = fields,
            Err(_) if must_wait.get() => late = Some(supplier.field),
            // Salt's dry run of these does not look for the source.
            Err(problem)
                if matches!(&*chunk.module, "cmd" | "archive") && moment != Moment::Turn =>
            {
                return Ok(Lowered::verdict("fail_with_changes", chunk, &in_words(&problem)));
            }
            Err(problem) => return Err(problem),
        }
    }
    let consumed = supplier.map_or(&[][..], |it| it.consumes);
    let mut spec = arguments::select(session, chunk, &arguments, &fields, consumed)?;
    for (field, value) in supplied.entries() {
        spec.insert(field.to_string(), value.to_json()?);
    }
    if &*chunk.module == "grains" {
        spec.insert("file".into(), grains::file(&session.config).into());
        let delimiter = arguments.text("delimiter").unwrap_or_else(|| ":".into());
        let current = session.grains.given(chunk.name.split(&delimiter).next().unwrap_or_default());
        if moment != Moment::Turn {
            late = Some("current");
        } else if let Some(current) = current {
            spec.insert("current".into(), current.to_json()?);
        }
    }
    spec.extend(late.map(|field| (field.to_owned(), Json::Null)));
    Ok(Lowered { kind: target.to_owned(), spec, late })
}

/// Turns `backup` into a folder, and drops an `encoding` that changes nothing.
fn settle_file(session: &Session, chunk: &Chunk, arguments: &Dict) {
    let encoding = arguments.text("encoding").map(|it| it.to_lowercase().replace(['-', '_'], ""));
    if encoding.is_some_and(|it| it == "utf8") {
        arguments.remove("encoding");
    }
    let backup = arguments.remove("backup").filter(|it| it.is_true());
    match backup.or(session.config.given("backup_mode")).map(|it| it.to_string()).as_deref() {
        Some("minion" | "both") => {
            let above = chunk.name.rsplit_once('/').map_or("", |it| it.0);
            let [root, cache] =
                ["root_dir", "cachedir"].map(|it| session.config.text(it).unwrap_or_default());
            let root = if cache.starts_with(&root) { "" } else { root.trim_end_matches('/') };
            arguments.insert("backup_folder", format!("{root}{cache}/file_backup{above}"));
        }
        None | Some("" | "False") => {}
        Some(other) => {
            let message = format!("`backup: {other}` makes no backup in Salt, where `minion` does");
            session.warnings.borrow_mut().push(Problem::new(message).at(chunk.origin.clone()));
        }
    }
}

fn unknown_state(kind: &str) -> Problem {
    Problem::new(format!("the state `{kind}` is not available"))
        .hint("docs/salt.md lists those that are, and a plugin can add others")
}

fn lower_call(session: &Session, arguments: Dict) -> Result<Lowered> {
    let scope = Scope::new(session);
    for call in crate::run::calls_in(&arguments)? {
        if !functions::exists(session, &call.function) {
            return Err(functions::unknown(&scope, &call.function));
        }
    }
    let spec = to_object(&arguments)?;
    Ok(Lowered { kind: CALL_KIND.into(), spec, late: None })
}

fn check_pillar(session: &Session, chunk: &Chunk) -> Result<Lowered> {
    let pillar = Scope::new(session).pillar()?;
    let checks = [
        ("present", None),
        ("boolean", Some("bool")),
        ("integer", Some("int")),
        ("string", Some("str")),
        ("listing", Some("list")),
        ("dictionary", Some("dict")),
    ];
    if !checks.iter().any(|(argument, _)| chunk.arguments.flag(argument)) {
        return Err(Problem::new("`test.check_pillar` names no key to check"));
    }
    let mut complaints = Vec::new();
    for (argument, wanted) in checks {
        for key in texts(chunk.arguments.get(argument)) {
            match (lookup(&pillar, &key, ":").unwrap_or_default().type_name(), wanted) {
                ("NoneType", _) => complaints.push(format!("Pillar key \"{key}\" is missing.")),
                (found, Some(wanted)) if found != wanted && (found, wanted) != ("bool", "int") => {
                    complaints.push(format!("Pillar key \"{key}\" is not {wanted}."));
                }
                _ => {}
            }
        }
    }
    let function =
        if complaints.is_empty() { "succeed_without_changes" } else { "fail_without_changes" };
    Ok(Lowered::verdict(function, chunk, &complaints.join("\n")))
}
