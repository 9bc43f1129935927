//! The fields that only the generator can fill in, as they come from the tree or a template.

use saltern_jinja::{Dict, Source as Template, Value};
use saltern_sdk::{Problem, Result};

use super::served::{Found, Job, spec_text, split_url};
use super::{kubernetes, serialize};
use crate::data::{Settings, lookup, one_or_many, single, texts};
use crate::tree::{File, normalise};
use crate::{functions, glob};

/// A larger file of the tree is copied by the host, where a smaller one travels in the spec.
const LARGEST_EMBEDDED: usize = 4 << 20;

/// Turns some of a state's arguments into fields.
pub struct Supplier {
    pub consumes: &'static [&'static str],
    /// The field that stands for them all while they are not known.
    pub field: &'static str,
    pub supply: fn(&Job) -> Result<Dict>,
}

const SOURCES: &[&str] =
    &["source", "sources", "source_hash", "source_hashes", "template", "defaults", "context"];

const MANAGED: Supplier = Supplier {
    consumes: &[
        "source",
        "source_hash",
        "template",
        "defaults",
        "context",
        "contents",
        "contents_pillar",
        "contents_grains",
        "contents_delimiter",
    ],
    field: "contents",
    supply: managed,
};
const SERIALIZED: Supplier =
    Supplier { consumes: serialize::ARGUMENTS, field: "contents", supply: serialize::supply };
const LINES: Supplier = Supplier { consumes: SOURCES, field: "text", supply: lines };
const BLOCK: Supplier = Supplier { consumes: SOURCES, field: "content", supply: block };
const SCRIPT: Supplier = Supplier { consumes: SOURCES, field: "contents", supply: script };
const FOLDER: Supplier = Supplier {
    consumes: &["source", "template", "defaults", "context", "merge"],
    field: "files",
    supply: folder,
};
const ARCHIVE: Supplier = Supplier { consumes: &["source"], field: "source", supply: archive };
const PATHS: Supplier = Supplier { consumes: &[], field: "source", supply: paths };

/// Where any other state may have a `salt://` URL.
const URL_ARGUMENTS: [&str; 5] = ["source", "sources", "requirements", "key_url", "identity"];

/// What fills in a state of this kind, if anything must.
pub fn supplier(kind: &str, arguments: &Dict) -> Option<&'static Supplier> {
    Some(match kind {
        "file.managed" => &MANAGED,
        "file.serialize" => &SERIALIZED,
        "file.append" | "file.prepend" => &LINES,
        "file.blockreplace" => &BLOCK,
        "file.recurse" => &FOLDER,
        "cmd.script" | "cmd.wait_script" => &SCRIPT,
        "archive.extracted" => &ARCHIVE,
        "kubernetes.secret_present" | "kubernetes.configmap_present" => &kubernetes::WITH_DATA,
        "kubernetes.deployment_present"
        | "kubernetes.service_present"
        | "kubernetes.pod_present" => &kubernetes::WITH_SPEC,
        _ if URL_ARGUMENTS.iter().any(|it| arguments.contains(it)) => &PATHS,
        _ => return None,
    })
}

/// Fields for a file with exactly this text.
pub fn verbatim(text: String) -> Dict {
    Dict::from_iter([("contents", Value::from(text)), ("contents_newline", false.into())])
}

fn managed(job: &Job) -> Result<Dict> {
    let arguments = job.arguments;
    let ways = ["source", "contents", "contents_pillar", "contents_grains"];
    let given =
        |key| Some((key, arguments.given(key).filter(|it| key != "source" || it.is_true())?));
    let ways: Vec<_> = ways.into_iter().filter_map(given).collect();
    let engine = arguments.text("template").filter(|_| arguments.flag("template"));
    let contents = match &ways[..] {
        [] => return Ok(Dict::new()),
        [(first, _), (second, _), ..] => {
            return Err(Problem::new(format!("`{first}` and `{second}` exclude each other")));
        }
        [("source", sources)] => return from_source(job, sources, engine.as_deref()),
        [("contents", contents)] => contents.clone(),
        [(key, names)] => looked_up(job, key, names)?,
    };
    let Some(engine) = engine else { return Ok(Dict::from_iter([("contents", contents)])) };
    let parts = texts(Some(contents));
    let mut text: String =
        parts.iter().flat_map(|it| it.lines()).flat_map(|line| [line, "\n"]).collect();
    if arguments.given("contents_newline").is_some_and(|it| !it.is_true()) {
        text.truncate(text.trim_end_matches('\n').len());
    }
    let template = Template::new(format!("the contents of {}", job.chunk.id), text);
    Ok(verbatim(job.render(&template, &engine, Dict::new())?))
}

fn looked_up(job: &Job, argument: &str, keys: &Value) -> Result<Value> {
    job.await_data()?;
    let is_pillar = argument == "contents_pillar";
    let (data, what) = if is_pillar {
        (job.scope.pillar()?, "pillar")
    } else {
        (job.scope.session.grains.clone(), "grain")
    };
    let delimiter = job.arguments.text("contents_delimiter").unwrap_or_else(|| ":".into());
    let find = |key: &String| {
        lookup(&data, key, &delimiter)
            .ok_or_else(|| Problem::new(format!("the {what} `{key}` does not exist")))
    };
    match keys.as_list() {
        None => find(&keys.to_string()),
        Some(_) => {
            let parts = texts(Some(keys.clone()))
                .iter()
                .map(|key| Ok(find(key)?.to_string()))
                .collect::<Result<Vec<_>>>()?;
            Ok(parts.join("\n").into())
        }
    }
}

fn from_source(job: &Job, sources: &Value, engine: Option<&str>) -> Result<Dict> {
    match (job.choose(sources.clone())?, engine) {
        (Found::Served(file, ..), None) => {
            let fields = copy_of(job, &file, "mode")?;
            fields.insert("contents_newline", false);
            Ok(fields)
        }
        (Found::Elsewhere(url, hash), None) => elsewhere(job, url, hash),
        (found, _) => Ok(verbatim(job.text(&found, engine, &job.chunk.name)?)),
    }
}

fn elsewhere(job: &Job, url: String, listed: Option<Value>) -> Result<Dict> {
    let fields = Dict::from_iter([("source", url)]);
    if let Some(hash) = listed.or(job.arguments.given("source_hash")) {
        let is_served = hash.as_str().is_some_and(|it| it.starts_with("salt://"));
        fields
            .insert("source_hash", if is_served { absolute(job, hash)? } else { hash.to_string() });
    }
    Ok(fields)
}

/// `contents`, or else `source`. The mode `keep` needs the file itself.
fn copy_of(job: &Job, file: &File, mode: &str) -> Result<Dict> {
    let keeps_mode = job.arguments.text(mode).is_some_and(|it| it.eq_ignore_ascii_case("keep"));
    let bytes = if keeps_mode { None } else { Some(job.scope.tree.read(file)) };
    Ok(Dict::from_iter([match bytes {
        Some(Ok(bytes)) if bytes.len() <= LARGEST_EMBEDDED => ("contents", spec_text(&bytes)),
        Some(Err(problem)) if !problem.message.contains("larger than") => return Err(problem),
        _ => ("source", file.absolute_path()?),
    }]))
}

fn absolute(job: &Job, sources: Value) -> Result<String> {
    match job.choose(sources)? {
        Found::Served(file, ..) => file.absolute_path(),
        Found::Elsewhere(url, _) => Ok(url),
    }
}

fn paths(job: &Job) -> Result<Dict> {
    let given = URL_ARGUMENTS.into_iter().filter_map(|key| Some((key, job.arguments.given(key)?)));
    let given = given.filter(|(_, value)| value.to_string().contains("salt://"));
    given.map(|(key, value)| Ok((key, with_paths(job, value.deep_copy()?)?))).collect()
}

fn with_paths(job: &Job, value: Value) -> Result<Value> {
    let entry = |(key, value)| Ok((key, with_paths(job, value)?));
    Ok(match value {
        Value::Str(ref url) if url.starts_with("salt://") => absolute(job, value)?.into(),
        Value::List(items) => {
            items.to_vec().into_iter().map(|it| with_paths(job, it)).collect::<Result<_>>()?
        }
        Value::Dict(all) => {
            Value::Dict(all.entries().into_iter().map(entry).collect::<Result<_>>()?)
        }
        other => other,
    })
}

fn archive(job: &Job) -> Result<Dict> {
    let Some(sources) = job.arguments.given("source") else { return Ok(Dict::new()) };
    match job.choose(sources)? {
        Found::Served(file, ..) => Ok(Dict::from_iter([
            ("source", Value::from(file.absolute_path()?)),
            ("served", true.into()),
        ])),
        Found::Elsewhere(url, hash) => elsewhere(job, url, hash),
    }
}

/// The texts of `source` or `sources`, which are Jinja unless the state says otherwise.
fn rendered_sources(job: &Job) -> Result<Vec<String>> {
    let arguments = job.arguments;
    let engine = arguments.get("template").unwrap_or("jinja".into());
    let mut sources = one_or_many(arguments.given("sources"));
    if let Some(source) = arguments.given("source") {
        if !sources.is_empty() {
            return Err(Problem::new("`source` and `sources` exclude each other"));
        }
        sources.push(source);
    }
    let mut hashes = one_or_many(arguments.given("source_hashes")).into_iter();
    let text = |source: Value| {
        let source = hashes.next().map_or(source.clone(), |hash| single(source, hash));
        job.text(&job.choose(source)?, engine.as_str(), &job.chunk.name)
    };
    sources.into_iter().map(text).collect()
}

fn lines(job: &Job) -> Result<Dict> {
    let parts = rendered_sources(job)?;
    Ok(Dict::from_iter((!parts.is_empty()).then(|| ("text", Value::from_iter(parts)))))
}

fn block(job: &Job) -> Result<Dict> {
    let parts = rendered_sources(job)?;
    let has_accumulators = job.awaits_accumulators()?;
    let mut lines = Vec::from_iter(job.arguments.text("content").filter(|it| !it.is_empty()));
    lines.extend(job.scope.session.accumulators.lines(job.chunk));
    let content = lines.join("\n") + &parts.concat();
    Ok(Dict::from_iter((has_accumulators || !parts.is_empty()).then_some(("content", content))))
}

fn script(job: &Job) -> Result<Dict> {
    let named = || job.chunk.name.split_whitespace().next().unwrap_or_default().into();
    let found = job.choose(job.arguments.given("source").unwrap_or_else(named))?;
    let text = job.text(&found, job.arguments.text("template").as_deref(), &job.chunk.name)?;
    Ok(Dict::from_iter([("contents", text)]))
}

fn folder(job: &Job) -> Result<Dict> {
    let (urls, files) = (texts(job.arguments.given("source")), Dict::new());
    let mut chosen = None;
    for url in &urls {
        let not_served = || Problem::new(format!("the source `{url}` must start with `salt://`"));
        let (path, environment) = split_url(url, &job.scope.environment).ok_or_else(not_served)?;
        if (chosen.is_none() || job.arguments.flag("merge"))
            && add_folder(job, &files, environment, path)?
        {
            chosen = chosen.or(Some(url));
        }
    }
    let missing = || {
        Problem::new(format!(
            "the environment `{}` has no folder `{}`",
            job.scope.environment,
            urls.join("` and no `")
        ))
    };
    Ok(Dict::from_iter([
        ("source", Value::from(chosen.ok_or_else(missing)?)),
        ("files", files.into()),
    ]))
}

/// Adds what `files` lacks, and tells whether the folder exists.
fn add_folder(job: &Job, files: &Dict, environment: &str, path: &str) -> Result<bool> {
    let (tree, top) = (job.scope.tree, normalise(path).unwrap_or_default());
    let listing = tree.list(environment, path)?;
    let below = |path: &str| path[top.len()..].trim_start_matches('/').to_owned();
    let engine = job.arguments.text("template");
    for path in listing.files.iter().filter(|it| !files.contains(&below(it))) {
        let Some(file) = tree.find(environment, path)? else { continue };
        let relative = below(path);
        let entry = if let Some(target) = link_target(job, &file)? {
            Dict::from_iter([("link", target)])
        } else if engine.is_none() {
            copy_of(job, &file, "file_mode")?
        } else if is_filtered_out(job, &relative)? {
            continue;
        } else {
            let name = format!("{}/{relative}", job.chunk.name.trim_end_matches('/'));
            let found = Found::Served(file, format!("salt://{path}"), environment.into());
            Dict::from_iter([("contents", job.text(&found, engine.as_deref(), &name)?)])
        };
        files.insert(relative, entry);
    }
    for folder in
        listing.folders.iter().filter(|it| **it != top && job.arguments.flag("include_empty"))
    {
        files.insert(below(folder), Dict::new());
    }
    Ok(!listing.folders.is_empty())
}

fn link_target(job: &Job, file: &File) -> Result<Option<Value>> {
    if !job.arguments.flag("keep_symlinks") {
        return Ok(None);
    }
    let path = file.absolute_path()?;
    let is_link = functions::ask(&job.scope, "file.is_link", &path)?.is_true();
    is_link.then(|| functions::ask(&job.scope, "file.readlink", &path)).transpose()
}

/// The state module filters too, but a file that is left out must not be taken for a template.
fn is_filtered_out(job: &Job, path: &str) -> Result<bool> {
    let any_matches = |key| -> Result<Option<bool>> {
        let mut found = None;
        for pattern in texts(job.arguments.given(key)) {
            let is_match = match pattern.strip_prefix("E@") {
                Some(pattern) => {
                    saltern_jinja::regex::Regex::new(pattern, 0)?.search(path)?.is_some()
                }
                None => glob::matches(&pattern, path),
            };
            found = Some(is_match || found == Some(true));
        }
        Ok(found)
    };
    Ok(any_matches("include_pat")? == Some(false) || any_matches("exclude_pat")? == Some(true))
}
