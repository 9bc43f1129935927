//! Runs the templates of a chart and its subcharts.

use saltern_gotemplate::{Engine, Error, Map, Output, Text, Value, World, path};
use saltern_sdk::protocol::Origin;
use saltern_sdk::{Problem, Result};

use crate::chart::Chart;
use crate::cluster::Cluster;
use crate::{files, values};

const MAX_OUTPUT: usize = 256 << 20;
/// How many of the calls that led to an error are named.
const MAX_CALLERS: usize = 4;

pub struct RenderedFile {
    /// As Helm names it.
    pub path: String,
    /// From the stack's folder.
    pub origin: String,
    pub output: Output,
    pub is_sensitive: bool,
}

struct Template {
    path: String,
    origin: String,
    text: Text,
    folder: String,
    data: Map,
}

/// `shared` is what every chart sees alike. `cluster` is the one that `lookup` reads.
pub fn run(
    chart: &Chart,
    values: Map,
    shared: &Map,
    world: World,
    cluster: Option<&Cluster>,
) -> Result<Vec<RenderedFile>> {
    let mut templates = Vec::new();
    gather(chart, &chart.metadata.name, values, shared, &mut templates);
    // Charts rely on this order, for which `define` wins and who sees what `set` did.
    templates.sort_by_cached_key(|it| {
        std::cmp::Reverse((it.path.matches('/').count(), it.path.clone()))
    });
    let explain = |error| explain(&error, &templates, cluster);

    let mut engine = Engine::new(world);
    for template in &templates {
        engine.add(&template.path, template.text.clone()).map_err(explain)?;
    }
    let secrets_read = || cluster.map_or(0, Cluster::secrets_read);
    let (mut rendered, mut size) = (Vec::new(), 0);
    for Template { path, origin, folder, data, .. } in
        templates.iter().filter(|it| !is_partial(&it.path))
    {
        let own = Map::from_iter([("Name", path.as_str()), ("BasePath", folder)]);
        data.insert("Template", own.typed(values::TYPE));
        let read_before = secrets_read();
        let output =
            engine.render(path, &data.clone().typed(values::TYPE).into()).map_err(explain)?;
        size += output.text.len();
        if size > MAX_OUTPUT {
            return Err(
                Problem::new("the templates write more than 256 MiB").at(Origin::new(origin, 0))
            );
        }
        // One template can hand what it read to the next, through `set`.
        let is_sensitive = secrets_read() > read_before
            || cluster.is_some_and(|it| it.finds_secret_in(&output.text));
        rendered.push(RenderedFile {
            path: path.clone(),
            origin: origin.clone(),
            output,
            is_sensitive,
        });
    }
    Ok(rendered)
}

fn is_partial(name: &str) -> bool {
    path::base(name).starts_with('_')
}

/// Returns what the chart's templates get as their dot.
fn gather(
    chart: &Chart,
    path: &str,
    values: Map,
    shared: &Map,
    templates: &mut Vec<Template>,
) -> Map {
    let (data, subcharts) = (shared.shallow_copy(), Map::default());
    for inner in &chart.subcharts {
        let name = &inner.metadata.name;
        let values = values::table(&values, name).unwrap_or_default();
        subcharts.insert(
            name,
            gather(inner, &format!("{path}/charts/{name}"), values, shared, templates),
        );
    }
    let metadata = chart.metadata.to_value();
    metadata.insert("IsRoot", !path.contains('/'));
    data.insert("Chart", metadata);
    data.insert("Files", files::to_value(&chart.files));
    data.insert("Subcharts", subcharts);
    data.insert("Values", Value::from(values.typed(values::TYPE)));
    for (name, text) in
        chart.templates.iter().filter(|(name, _)| !chart.metadata.is_library() || is_partial(name))
    {
        templates.push(Template {
            path: format!("{path}/{name}"),
            origin: chart.origin_of(name).file,
            text: text.clone(),
            folder: format!("{path}/templates"),
            data: data.clone(),
        });
    }
    data
}

fn explain(error: &Error, templates: &[Template], cluster: Option<&Cluster>) -> Problem {
    let mut origins = error.trace().iter().map(|place| {
        let template = templates.iter().find(|it| it.path == place.file);
        Origin::new(template.map_or(&place.file, |it| &it.origin), place.line)
    });
    let message = error.to_string();
    let mut problem =
        Problem::new(cluster.map_or(message.clone(), |it| it.without_secrets(&message)));
    problem.origin = origins.next().map(Box::new);
    let mut callers: Vec<String> = origins.map(|origin| origin.to_string()).collect();
    if callers.len() > MAX_CALLERS {
        callers.splice(MAX_CALLERS - 1..callers.len() - 1, ["…".into()]);
    }
    if callers.is_empty() {
        problem
    } else {
        problem.hint(format!("called from {}", callers.join(", from ")))
    }
}
