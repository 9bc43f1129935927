//! A chart, as `helm template` gives it.

use saltern_sdk::prelude::*;

use super::{Job, inside};
use crate::application::{AppSource, Helm};

pub fn render(job: &Job<'_>) -> Result<Expansion> {
    let (none, environment) = (Helm::default(), &job.environment);
    let helm = job.source.helm.as_ref().unwrap_or(&none);
    let or = |own: &'_ String, other: &'_ String| {
        if own.is_empty() { other.clone() } else { own.clone() }
    };
    // Helm takes every `--set` first, then `--set-string`, then `--set-file`.
    let mut parameters = Vec::from_iter(&helm.parameters);
    parameters.sort_by_key(|it| it.force_string);
    let mut settings = Vec::from_iter(parameters.into_iter().map(|it| {
        let form = if it.force_string { "string" } else { "auto" };
        json!({ "name": it.name, "value": with_commas_escaped(&environment.expand(&it.value)), "type": form })
    }));
    for parameter in &helm.file_parameters {
        let missing =
            || Problem::new(format!("there is no file `{}` in a repository", parameter.path));
        let path = Some(file(job, &parameter.path)?)
            .filter(|it| it.starts_with('/'))
            .ok_or_else(missing)?;
        let text = job.host.read_text(&path)?.ok_or_else(missing)?;
        let value = text.replace('\\', r"\\").replace(',', r"\,").replace('{', r"\{");
        settings.push(json!({ "name": parameter.name, "value": value, "type": "string" }));
    }
    let api_versions = match helm.api_versions.is_empty() {
        true => environment.api_versions(job.host)?,
        false => helm.api_versions.clone(),
    };
    let has_text = !helm.values.trim().is_empty();
    let mut params = json!({
        "name": or(&helm.release_name, &job.application.name),
        "value-files": helm.value_files.iter().map(|it| file(job, it)).collect::<Result<Vec<_>>>()?,
        "skip-missing-values": helm.ignore_missing_value_files,
        "value-texts": (has_text && helm.values_object.is_none()).then_some(&helm.values),
        "values": helm.values_object,
        "settings": settings,
        "skip-crds": helm.skip_crds,
        "skip-tests": helm.skip_tests,
        "skip-schema-validation": helm.skip_schema_validation,
        "kube-version": or(&helm.kube_version, &environment.kube_version),
        "api-versions": api_versions,
    });
    if job.top.is_none() {
        let AppSource { repo_url, chart, target_revision, .. } = job.source;
        params["version"] = target_revision.as_str().into();
        if chart.split('/').any(|it| it == "..") {
            return Err(Problem::new(format!("`{chart}` cannot name a chart")));
        } else if is_on_the_web(repo_url) {
            (params["repository"], params["chart"]) = (json!(repo_url), json!(chart));
        } else {
            let registry = repo_url.trim_start_matches("oci://").trim_end_matches('/');
            params["chart"] = format!("oci://{registry}/{chart}").into();
        }
    }
    let mut expansion =
        job.delegate("helm", params, &or(&helm.namespace, &job.application.namespace))?;
    if has_text && helm.values_object.is_some() {
        let name = &job.application.name;
        expansion.warnings.push(Problem::new(format!(
            "`{name}` has `valuesObject`, so, as in Argo CD, its `values` go unused"
        )));
    }
    Ok(expansion)
}

fn is_on_the_web(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// Where Helm finds a file that the Application names. It is never one of the stack's own.
fn file(job: &Job<'_>, written: &str) -> Result<String> {
    let (first, rest) = written.split_once('/').unwrap_or((written, ""));
    let sources = job.application.sources.iter().zip(job.tops);
    let mut referred =
        sources.filter(|((_, it), _)| first.strip_prefix('$') == Some(&it.reference));
    let (top, folder, path) = match referred.next() {
        Some((_, top)) => (top.as_deref(), "", rest),
        None if first.starts_with('$') && !first.contains("ARGOCD_") => {
            return Err(Problem::new(format!(
                "no source has the `ref` that `{written}` starts with"
            )));
        }
        None if is_on_the_web(written) => return Ok(written.into()),
        None => (job.top, &*job.path, written),
    };
    if path.contains(['*', '?', '[']) {
        return Err(Problem::new(format!(
            "a pattern such as `{written}` is not supported as a values file"
        )));
    }
    let path = inside(folder, &job.environment.expand(path))?;
    Ok(top.map_or_else(|| format!("chart://{path}"), |top| format!("{top}/{path}")))
}

/// A value is one value, unless it is a list in braces.
fn with_commas_escaped(value: &str) -> String {
    match value.starts_with('{') && value.ends_with('}') {
        true => value.into(),
        false => value.replace(r"\,", ",").replace(',', r"\,"),
    }
}
