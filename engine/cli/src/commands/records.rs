//! `show`, `state show`, `state list` and `output`: what a stack has on record, masked.

use std::path::{Path, PathBuf};

use saltern_model::protocol::generator::Marked;
use saltern_model::protocol::{Object, pointer};
use saltern_model::{MASK, Problem, Record, Redactor, State, masked_spec};
use serde_json::{Value, json};

use crate::args::{Format, OutputArgs, Which};
use crate::failure::{Exit, Failure, Outcome};
use crate::session::App;
use crate::{stacks, ui};

fn shown(value: &Value, sensitive: &[String], show_secrets: bool) -> Value {
    pointer::replaced(value, if show_secrets { &[] } else { sensitive }, &MASK.into())
}

fn view(record: &Record, show_secrets: bool) -> Value {
    let mut redactor = Redactor::default();
    let marks = if show_secrets { &[] } else { record.sensitive.as_slice() };
    redactor.add_marked(&record.spec, marks);
    let hides_outputs = record.sensitive_outputs && !show_secrets;
    let output = |(name, value): (&String, &Value)| {
        (name.clone(), if hides_outputs { MASK.into() } else { value.clone() })
    };
    let mut view = json!({
        "id": record.address(),
        "kind": record.kind,
        "identity": record.identity.as_ref().map(|identity| redactor.text(identity.as_str())),
        "created": record.created,
        "spec": masked_spec(&record.spec, marks),
        "outputs": Object::from_iter(record.outputs.iter().map(output)),
        "lifecycle": record.lifecycle,
        "depends-on": record.depends_on,
    });
    let extras = [
        ("place", record.binding.as_ref().map(|it| json!(it.in_words().replace('`', "")))),
        ("plugin", record.plugin.as_ref().map(|plugin| json!(plugin))),
        ("unfinished", record.intent.as_ref().map(|intent| json!(intent.kind))),
        ("superseded", record.is_superseded().then_some(json!(true))),
    ];
    for (name, value) in extras {
        value.into_iter().for_each(|value| view[name] = value);
    }
    view
}

fn outputs_of(state: &State, show_secrets: bool) -> Object {
    let entry = |(name, Marked { value, sensitive, .. }): (&String, &Marked)| {
        (
            name.clone(),
            json!({ "value": shown(value, sensitive, show_secrets), "sensitive": !sensitive.is_empty() }),
        )
    };
    let exports =
        state.records.values().filter(|it| !it.is_superseded()).flat_map(|it| &it.exports);
    let hidden = |value: &Value| Marked { sensitive: vec![String::new()], ..value.clone().into() };
    let exports = exports.map(|(name, value)| entry((name, &hidden(value))));
    exports.chain(state.outputs.iter().map(entry)).collect()
}

pub fn missing(state: &State, id: &str) -> Problem {
    let known = state.records.values().map(|record| record.address());
    Problem::new(format!("there is no resource `{id}` on record")).suggest(id, known)
}

pub fn show(
    app: &App,
    which: &Which,
    id: Option<&str>,
    show_secrets: bool,
    format: Format,
) -> Outcome {
    let name = stacks::existing(app, which)?;
    let state = app.home.peek(&name)?;
    let view = match id {
        Some(id) => {
            let record = state.records.values().find(|record| record.address() == id);
            view(record.ok_or_else(|| missing(&state, id))?, show_secrets)
        }
        None => {
            let resources =
                Vec::from_iter(state.records.values().map(|record| view(record, show_secrets)));
            json!({ "stack": name, "resources": resources, "outputs": outputs_of(&state, show_secrets) })
        }
    };
    if format.is_json() { ui::print_json(&view) } else { ui::print_yaml(&view) }?;
    Ok(Exit::Done)
}

pub fn list(app: &App, which: &Which, format: Format) -> Outcome {
    let state = app.home.peek(&stacks::existing(app, which)?)?;
    let records = state.records.values();
    if format.is_json() {
        ui::print_json(&Vec::from_iter(
            records.map(|it| json!({ "id": it.address(), "kind": it.kind })),
        ))?;
    } else {
        ui::print(&String::from_iter(records.map(|record| ui::inline(record.address()) + "\n")));
    }
    Ok(Exit::Done)
}

pub fn output(
    app: &App,
    OutputArgs { words, stack, raw, show_secrets, format }: OutputArgs,
) -> Outcome {
    let is_path = |word: &str| {
        word.contains('/')
            || matches!(word, "." | "..")
            || stacks::applied_from(&app.home, Path::new(word)).is_ok_and(|it| !it.is_empty())
    };
    let (path, name) = match words.as_slice() {
        [path, name] => (Some(path), Some(name)),
        [path] if stack.is_none() && is_path(path) => (Some(path), None),
        words => (None, words.first()),
    };
    let state =
        app.home.peek(&stacks::existing(app, &Which { path: path.map(PathBuf::from), stack })?)?;
    let outputs = outputs_of(&state, show_secrets || raw);
    // `NAME.MEMBER` is one member of an output, which is as hidden as the whole.
    let find = |name: &str| match outputs.get(name) {
        Some(whole) => Some(&whole["value"]),
        None => {
            let (name, member) = name.rsplit_once('.')?;
            let whole = &outputs.get(name)?["value"];
            if whole == MASK { Some(whole) } else { whole.get(member) }
        }
    };
    let unknown = |name: &str| {
        Problem::new(format!("the stack has no output `{name}`"))
            .suggest(name, outputs.keys().map(String::as_str))
    };
    match name.map(|name| find(name).ok_or_else(|| unknown(name))).transpose()? {
        None if raw => {
            return Err(Failure::usage(Problem::new("`--raw` needs the name of one output")));
        }
        None if format.is_json() => ui::print_json(&outputs)?,
        None => {
            let line = |(name, it): (&String, &Value)| {
                format!("{} = {}\n", ui::inline(name), ui::report::show_value(&it["value"]))
            };
            ui::print(&String::from_iter(outputs.iter().map(line)));
        }
        Some(value) if raw => {
            ui::print_raw(value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        }
        Some(value) if format.is_json() => ui::print_json(value)?,
        Some(value) => ui::print(&(ui::report::show_value(value) + "\n")),
    }
    Ok(Exit::Done)
}
