//! What the generator does for `kubernetes.*`: it chooses the cluster, and reads a `source`.

use saltern_jinja::{Dict, Rendered, Source as Template, Value};
use saltern_sdk::{Problem, Result};

use super::contents::Supplier;
use super::served::Job;
use crate::data::{Settings, mapping};
use crate::functions;
use crate::render::Scope;

const ARGUMENTS: &[&str] = &["source", "template", "template_context"];
pub const WITH_SPEC: Supplier = Supplier { consumes: ARGUMENTS, field: "spec", supply };
pub const WITH_DATA: Supplier = Supplier { consumes: ARGUMENTS, field: "data", supply };

/// Takes out the arguments that choose the cluster. A bad choice must not mean the default one.
pub fn take_cluster(scope: &Scope, arguments: &Dict) -> Result<()> {
    functions::cluster(scope, arguments)?;
    // A mapping under `context` is a template's.
    let is_text = |key: &&str| arguments.get(key).is_some_and(|it| it.as_str().is_some());
    functions::CLUSTER_KEYS.into_iter().filter(is_text).for_each(|it| drop(arguments.remove(it)));
    Ok(())
}

fn supply(job: &Job) -> Result<Dict> {
    let Some(source) = job.arguments.given("source").filter(Value::is_true) else {
        return Ok(Dict::new());
    };
    let word = job.chunk.function.trim_end_matches("_present");
    // Each key of the file, and the argument that it stands for.
    let fields: &[(&str, &str)] = match word {
        "secret" => &[
            ("data", "data"),
            ("metadata", "metadata"),
            ("type", "secret_type"),
            ("secret_type", "secret_type"),
        ],
        "configmap" => &[("data", "data")],
        _ => &[("spec", "spec"), ("metadata", "metadata")],
    };
    if job.arguments.flag(fields[0].1) {
        return Err(Problem::new(format!("`source` and `{}` exclude each other", fields[0].1)));
    }
    let (document, supplied) = (read(job, &source)?, Dict::new());
    for (key, value) in document.entries() {
        let key = key.to_string();
        match fields.iter().find(|it| it.0 == key) {
            Some((_, field)) => supplied.insert(*field, value),
            None if key == "kind" && !value.to_string().eq_ignore_ascii_case(word) => {
                return Err(Problem::new(format!("`{source}` holds a {value}, and no {word}")));
            }
            None if key == "metadata" && has_only_names(&value) => {}
            None if matches!(&*key, "apiVersion" | "kind" | "status") => {}
            None => return Err(Problem::new(format!("`{key}` in `{source}` is not supported"))),
        }
    }
    Ok(supplied)
}

fn has_only_names(metadata: &Value) -> bool {
    let is_name = |(key, _): &(Value, Value)| matches!(key.as_str(), Some("name" | "namespace"));
    metadata.as_dict().is_some_and(|it| it.entries().iter().all(is_name))
}

fn read(job: &Job, source: &Value) -> Result<Dict> {
    let found = job.choose(source.clone())?;
    let mut template = Template::new(source.to_string(), job.text(&found, None, &job.chunk.name)?);
    if let Some(engine) = job.arguments.text("template").filter(|it| !it.is_empty()) {
        let context =
            job.arguments.given("template_context").map(|it| it.deep_copy()).transpose()?;
        let context = context.map_or(Ok(Dict::new()), |it| mapping(&it, "`template_context`"))?;
        template = Template::new(source.to_string(), job.render(&template, &engine, context)?);
    }
    let document = Rendered::verbatim(&template).load_yaml().map_err(|problem| {
        // The parser's words may quote a value.
        match &*job.chunk.function {
            "secret_present" => {
                Problem { origin: problem.origin, ..Problem::new("it is not YAML") }
            }
            _ => problem,
        }
    })?;
    mapping(&document, &format!("`{source}`"))
}
