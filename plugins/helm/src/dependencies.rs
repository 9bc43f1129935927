//! Aliases, conditions, tags and `import-values`.

use saltern_gotemplate::semver::Range;
use saltern_gotemplate::{Map, Value};
use saltern_sdk::{Problem, Result};

use crate::chart::Chart;
use crate::coalesce::{self, Nulls};
use crate::metadata::Dependency;
use crate::values;

/// Aliases within aliases multiply.
const MAX_CHARTS: usize = 1000;

/// Leaves the subcharts that the values enable, each under its alias.
pub fn select(chart: &mut Chart, given: &Map) -> Result<()> {
    enable(chart, given, "", &mut 0)?;
    import_values(chart)
}

fn fits(dependency: &Dependency, chart: &Chart) -> bool {
    dependency.text("name") == chart.metadata.name
        && Range::admits(dependency.text("version"), chart.metadata.text("version"))
}

fn enable(chart: &mut Chart, given: &Map, path: &str, count: &mut usize) -> Result<()> {
    if chart.metadata.dependencies.is_empty() {
        return Ok(());
    }
    let present = std::mem::take(&mut chart.subcharts);
    let is_undeclared =
        |inner: &&Chart| !chart.metadata.dependencies.iter().any(|it| fits(it, inner));
    chart.subcharts = present.iter().filter(is_undeclared).cloned().collect();
    for dependency in &mut chart.metadata.dependencies {
        *count += 1;
        if *count > MAX_CHARTS {
            return Err(Problem::new(format!("the chart has more than {MAX_CHARTS} dependencies")));
        }
        if let Some(mut inner) = present.iter().find(|inner| fits(dependency, inner)).cloned() {
            inner.metadata.name = dependency.key().into();
            chart.subcharts.push(inner);
        }
        dependency.0["name"] = dependency.key().into();
        dependency.0["enabled"] = true.into();
    }
    let values = coalesce::with_defaults(chart, given, Nulls::Delete)?;
    chart.metadata.dependencies.retain(|dependency| {
        let stays = is_enabled(dependency, &values, path);
        chart.subcharts.retain(|inner| stays || inner.metadata.name != dependency.key());
        stays
    });
    for inner in &mut chart.subcharts {
        let path = format!("{path}{}.", inner.metadata.name);
        enable(inner, &values, &path, count)?;
    }
    Ok(())
}

/// The first condition that is a boolean decides. Otherwise one true tag is enough.
fn is_enabled(dependency: &Dependency, values: &Map, path: &str) -> bool {
    let truth = |value| if let Some(Value::Bool(truth)) = value { Some(truth) } else { None };
    let mut conditions = dependency.text("condition").trim().split(',');
    let all_tags = values::table(values, "tags").unwrap_or_default();
    let tags = dependency
        .list("tags")
        .iter()
        .filter_map(|tag| truth(all_tags.get(tag.as_str()?.as_bytes())));
    conditions
        .find_map(|it| truth(values::at(values, &[path, it].concat())))
        .or(tags.max())
        .unwrap_or(true)
}

/// What is imported yields to the chart's own defaults.
fn import_values(chart: &mut Chart) -> Result<()> {
    chart.subcharts.iter_mut().try_for_each(import_values)?;
    if chart.metadata.dependencies.is_empty() {
        return Ok(());
    }
    let defaults = coalesce::with_defaults(chart, &Map::default(), Nulls::Keep)?;
    let imported = Map::default();
    for dependency in &chart.metadata.dependencies {
        for import in dependency.list("import-values") {
            let (child, parent) = match import.as_str() {
                Some(name) => (format!("exports.{name}"), "."),
                None => (
                    import["child"].as_str().unwrap_or_default().into(),
                    import["parent"].as_str().unwrap_or("."),
                ),
            };
            if let Some(table) = values::table(&defaults, &format!("{}.{child}", dependency.key()))
            {
                let keys = parent
                    .rsplit('.')
                    .filter(|_| parent != ".")
                    .take(saltern_manifests::tree::MAX_DEPTH);
                let nested = keys.fold(table, |inner, key| Map::from_iter([(key, inner)]));
                coalesce::fill(&imported, &nested, Nulls::Keep);
            }
        }
    }
    chart.defaults = coalesce::copy(&defaults)?;
    coalesce::fill(&chart.defaults, &imported, Nulls::Keep);
    Ok(())
}
