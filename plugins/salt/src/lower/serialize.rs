//! `file.serialize`, which is `file.managed` with contents that are made from data.

use saltern_jinja::{Dict, Value};
use saltern_sdk::{Problem, Result};

use super::contents::verbatim;
use super::served::Job;
use crate::config::read_text;
use crate::data::{Settings, detached, lookup, mapping, repacked, update};
use crate::functions::formats;

/// Those that `file.managed` does not have.
pub const ARGUMENTS: &[&str] =
    &["dataset", "dataset_pillar", "formatter", "serializer", "serializer_opts", "merge_if_exists"];

pub fn supply(job: &Job) -> Result<Dict> {
    let arguments = job.arguments;
    let format = arguments.text("serializer").or(arguments.text("formatter"));
    let format = format.map_or("yaml".into(), |it| it.to_lowercase());
    let mut dataset = match (arguments.given("dataset"), arguments.text("dataset_pillar")) {
        (Some(dataset), None) => dataset,
        (None, Some(key)) => {
            job.await_data()?;
            lookup(&job.scope.pillar()?, &key, ":").unwrap_or("".into())
        }
        _ => {
            return Err(Problem::new(
                "`file.serialize` needs either `dataset` or `dataset_pillar`",
            ));
        }
    };
    if arguments.flag("merge_if_exists") {
        job.scope.await_turn()?;
        if let Some(text) = read_text(&job.chunk.name)? {
            let present = formats::load(&format, &job.chunk.name, &text)?;
            if !present.is_none() {
                let merged = detached(&mapping(&present, "the file that is merged into")?)?;
                update(&merged, &mapping(&dataset, "a dataset that is merged")?, false)?;
                dataset = merged.into();
            }
            if dataset == present {
                return Ok(verbatim(text));
            }
        }
    }
    let options = match &*format {
        "json" => Dict::from_iter([("indent", Value::Int(2)), ("sort_keys", true.into())]),
        _ => Dict::from_iter([
            ("default_flow_style", false),
            ("allow_unicode", job.chunk.arguments.flag("encoding")),
        ]),
    };
    options.update(&repacked(arguments.get("serializer_opts")));
    Ok(verbatim(formats::dump(&format, &dataset, &options)? + "\n"))
}
