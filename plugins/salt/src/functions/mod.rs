//! Salt's execution functions. Those that need only Salt's own data are answered here, and the
//! others by whichever plugin has them.

mod agenda;
mod files;
pub mod formats;
pub mod gpg;
mod lookups;
mod merging;
mod minion;
mod network;
mod paths;
mod random;
mod setting_grains;
mod states;

use std::rc::Rc;

use saltern_jinja::{Args, Dict, Value};
use saltern_sdk::protocol::connection::Selector;
use saltern_sdk::{FunctionCall, Problem, Result};

use crate::data::{Settings, to_object};
use crate::render::Scope;
use crate::session::Session;

/// A function's name, and what answers it. That is told the name, for its messages.
type Entry = (&'static str, fn(&Scope, &str, Args) -> Result<Value>);

/// They run a command, by default with no shell.
const COMMANDS: [&str; 5] =
    ["cmd.run", "cmd.run_all", "cmd.run_stdout", "cmd.run_stderr", "cmd.retcode"];

const TABLES: [&[Entry]; 11] = [
    agenda::ALL,
    lookups::ALL,
    minion::ALL,
    merging::ALL,
    formats::ALL,
    files::ALL,
    paths::ALL,
    network::ALL,
    random::ALL,
    setting_grains::ALL,
    states::ALL,
];

fn own() -> impl Iterator<Item = &'static Entry> {
    TABLES.into_iter().flatten()
}

/// The names of all functions, sorted.
pub fn names(session: &Session) -> Vec<&str> {
    let own = own().map(|(name, _)| *name).chain(crate::request::RUNS);
    let all: std::collections::BTreeSet<&str> =
        own.chain(session.foreign_functions().iter().map(String::as_str)).collect();
    all.into_iter().collect()
}

pub fn exists(session: &Session, name: &str) -> bool {
    own().any(|(it, _)| *it == name) || session.foreign_functions().contains(name)
}

/// Whether it reads neither the states' files nor the pillar, so that a minion need not fetch them.
pub fn is_self_sufficient(session: &Session, name: &str) -> bool {
    match name.split('.').next().unwrap_or_default() {
        "test" | "grains" | "environ" | "log" | "event" => exists(session, name),
        "kubernetes" => false,
        _ => own().all(|(it, _)| *it != name) && session.foreign_functions().contains(name),
    }
}

pub fn call(scope: &Scope, name: &str, mut arguments: Args) -> Result<Value> {
    if let Some((_, answer)) = own().find(|(it, _)| *it == name) {
        return answer(scope, name, arguments);
    }
    if !scope.session.foreign_functions().contains(name) {
        return Err(unknown(scope, name));
    }
    scope.await_turn()?;
    if scope.session.config.given("cmd_safe").is_some_and(|it| !it.is_true()) {
        prefer_shell(name, &mut arguments);
    }
    if COMMANDS.contains(&name) || name == "cmd.shell" {
        let shell = arguments.take_named("shell").filter(|it| !it.is_none());
        arguments
            .named
            .extend(shell.or_else(|| own_shell(scope.session)).map(|it| ("shell".into(), it)));
        let is_raw = arguments.take_named("stdin_raw_newlines");
        let input = arguments.take_named("stdin").map(|it| as_input(it, is_raw.as_ref()));
        arguments.named.extend(input.map(|it| ("stdin".into(), it)));
    }
    let mut call = FunctionCall::new(
        name,
        arguments.positional.iter().map(Value::to_json).collect::<Result<Vec<_>>>()?,
    );
    if name.starts_with("kubernetes.") {
        let given = CLUSTER_KEYS.map(|key| (key, arguments.take_named(key)));
        call.connection = cluster(scope, &Dict::from_iter(given))?;
    }
    call.named = to_object(&Dict::from_iter(arguments.named))?;
    let returned = saltern_sdk::call(&call)?;
    scope.session.code.set(returned.code);
    Ok(returned.value.into())
}

/// A command that is a job of its own goes to the shell, unless it says otherwise.
pub fn prefer_shell(name: &str, arguments: &mut Args) {
    if COMMANDS.contains(&name) {
        let given = arguments.take_named("python_shell").filter(|it| !it.is_none());
        arguments.named.push(("python_shell".into(), given.unwrap_or(true.into())));
    }
}

/// The grain `shell`, which Salt runs commands with, unless that is the default anyway.
pub fn own_shell(session: &Session) -> Option<Value> {
    session.grains.given("shell").filter(|it| !matches!(it.as_str(), None | Some("" | "/bin/sh")))
}

/// In a command's `stdin`, a backslash and an `n` are a line break, unless `stdin_raw_newlines`.
pub fn as_input(stdin: Value, is_raw: Option<&Value>) -> Value {
    match stdin.as_str().filter(|_| !is_raw.is_some_and(Value::is_true)) {
        Some(text) => text.replace("\\n", "\n").into(),
        None => stdin,
    }
}

/// Calls a function with one text.
pub fn ask(scope: &Scope, name: &str, text: &str) -> Result<Value> {
    call(scope, name, Args { positional: vec![text.into()], named: Vec::new() })
}

/// A mapping as named arguments.
pub fn named(arguments: &Dict) -> Vec<(Rc<str>, Value)> {
    arguments.entries().into_iter().map(|(key, value)| (key.to_string().into(), value)).collect()
}

/// The error for a function that nothing answers.
pub fn unknown(scope: &Scope, name: &str) -> Problem {
    if crate::request::RUNS.contains(&name) {
        return Problem::new(format!("`{name}` cannot be called from a template or a state"));
    }
    let custom = scope.session.custom_module("_modules", &scope.environment, name);
    let missing = || {
        Problem::new(format!("the function `{name}` is not available"))
            .suggest(name, names(scope.session))
    };
    custom.unwrap_or_else(missing)
}

/// The arguments that choose a cluster.
pub const CLUSTER_KEYS: [&str; 3] = ["kubeconfig", "kubeconfig_data", "context"];

/// The cluster that the arguments choose, or else the settings `kubernetes.*`.
pub fn cluster(scope: &Scope, arguments: &Dict) -> Result<Option<Selector>> {
    let setting = |key: &str| -> Result<Option<String>> {
        let configured =
            ask(scope, "config.option", &format!("kubernetes.{}", key.replace('_', "-")))?;
        let given = arguments.given(key).filter(|it| it.as_str().is_some());
        Ok(Some(given.unwrap_or(configured)).filter(Value::is_true).map(|it| it.to_string()))
    };
    let decode = |data: String| {
        Ok::<_, Problem>(formats::through_filter(scope, "base64_decode", data.into())?.to_string())
    };
    let files = Vec::from_iter(setting("kubeconfig")?);
    let kubeconfig =
        setting("kubeconfig_data")?.filter(|_| files.is_empty()).map(decode).transpose()?;
    let selector = Selector {
        trusted: !files.is_empty(),
        files,
        kubeconfig,
        context: setting("context")?,
        ..Selector::default()
    };
    Ok(Some(selector).filter(|it| *it != Selector::default()))
}

/// An argument that the function cannot do without.
fn required(function: &str, name: &str, value: Option<Value>) -> Result<Value> {
    value.ok_or_else(|| Problem::new(format!("`{function}` needs the argument `{name}`")))
}

fn is_set(value: &Option<Value>) -> bool {
    value.as_ref().is_some_and(Value::is_true)
}

fn text_or(value: Option<Value>, default: &str) -> String {
    value.filter(|it| !it.is_none()).map_or_else(|| default.to_owned(), |it| it.to_string())
}
