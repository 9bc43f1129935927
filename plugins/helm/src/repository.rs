//! Finds a chart, and the dependencies that its `charts/` lacks.

use saltern_gotemplate::semver::{Range, Version};
use saltern_gotemplate::{path, sha256_hex};
use saltern_sdk::prelude::*;
use saltern_sdk::protocol::calls::Download;
use saltern_sdk::serde_json;

use crate::chart::{Budget, Chart};
use crate::metadata::{self, Dependency};
use crate::params::Params;
use crate::{folder, values};

const CHART_LAYER: &str = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";

pub fn load(source: &Source, params: &Params) -> Result<Chart> {
    let mut loader = Loader { source, budget: Budget::default() };
    let (chart, version) = (params.chart.as_str(), params.version.as_deref().unwrap_or(""));
    let packed = match (&params.repository, chart.strip_prefix("oci://")) {
        (Some(repository), _) => loader.in_repository(repository, chart, version)?,
        (None, Some(reference)) => loader.in_registry(reference, version)?,
        _ if is_web(chart) => {
            loader.download(&Download::File { url: chart.into(), sha256: None }, &public(chart))?
        }
        _ => return of_version(loader.local(chart, 0)?, version),
    };
    let is_chosen = params.repository.is_some() || chart.starts_with("oci://");
    of_version(complete(packed)?, if is_chosen { "" } else { version })
}

/// A folder or an archive has one version, which can only be checked.
fn of_version(chart: Chart, wanted: &str) -> Result<Chart> {
    let (name, found) = (&chart.metadata.name, chart.metadata.text("version"));
    if wanted.is_empty() || Range::admits(wanted, found) {
        return Ok(chart);
    }
    Err(Problem::new(format!("the chart `{name}` has the version {found}, and not `{wanted}`")))
}

/// As in Helm, an archive must bring its dependencies with it.
fn complete(chart: Chart) -> Result<Chart> {
    let Some(name) = missing(&chart).first().map(|it| it.text("name").to_owned()) else {
        return Ok(chart);
    };
    Err(Problem::new(format!("the archive lacks its dependency `{name}`"))
        .at(chart.origin_of("Chart.yaml")))
}

fn missing(chart: &Chart) -> Vec<Dependency> {
    let is_missing = |it: &&Dependency| {
        !chart.subcharts.iter().any(|inner| inner.metadata.name == it.text("name"))
    };
    chart.metadata.dependencies.iter().filter(is_missing).cloned().collect()
}

fn is_web(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

/// A URL without its password and query.
pub fn public(url: &str) -> String {
    let url = url.split('?').next().unwrap_or_default();
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let host_end = rest.find('/').unwrap_or(rest.len());
    format!("{scheme}://{}", &rest[rest[..host_end].rfind('@').map_or(0, |at| at + 1)..])
}

struct Loader<'a> {
    source: &'a Source,
    budget: Budget,
}

impl Loader<'_> {
    fn local(&mut self, path: &str, depth: usize) -> Result<Chart> {
        let missing_chart = || Problem::new(format!("there is no chart at `{path}`"));
        if path.ends_with(".tgz") || path.ends_with(".tar.gz") {
            let bytes = self.source.read(path)?.ok_or_else(missing_chart)?;
            return complete(Chart::from_archive(path, &bytes, &mut self.budget, depth)?);
        }
        self.source.read(&path::clean(&format!("{path}/Chart.yaml")))?.ok_or_else(missing_chart)?;
        let files = folder::read(self.source, path, &mut self.budget)?;
        let mut chart = Chart::from_files(path, files, &mut self.budget, depth)?;
        let missing = missing(&chart);
        let locked = if missing.is_empty() { Vec::new() } else { locked(&chart)? };
        for wanted in missing {
            let (name, range) = (wanted.text("name"), wanted.text("version"));
            let is_it = |it: &str, version: &str| {
                it == name && (range.is_empty() || Range::admits(range, version))
            };
            if chart
                .subcharts
                .iter()
                .any(|it| is_it(&it.metadata.name, it.metadata.text("version")))
            {
                continue;
            }
            let pin = locked.iter().find(|it| is_it(it.text("name"), it.text("version")));
            let inner =
                self.dependency(path, &wanted, pin.map_or(range, |it| it.text("version")), depth);
            chart.subcharts.push(inner.map_err(|mut problem| {
                if problem.origin.is_none() {
                    problem.message =
                        format!("the dependency `{name}` is not in `charts/`, and {problem}");
                    problem = problem.at(chart.origin_of("Chart.yaml"));
                }
                problem
            })?);
        }
        Ok(chart)
    }

    fn dependency(
        &mut self,
        folder: &str,
        wanted: &Dependency,
        version: &str,
        depth: usize,
    ) -> Result<Chart> {
        let (name, repository) = (wanted.text("name"), wanted.text("repository"));
        let chart = match repository.strip_prefix("file://") {
            None if repository.is_empty() => return Err(Problem::new("it has no `repository`")),
            None => self.in_repository(repository, name, version)?,
            Some(path) if path.starts_with('/') => {
                return Err(Problem::new("its path is outside the source"));
            }
            Some(path) => self.local(&path::clean(&format!("{folder}/{path}")), depth + 1)?,
        };
        let (found, found_version) = (&chart.metadata.name, chart.metadata.text("version"));
        if found != name || !version.is_empty() && !Range::admits(version, found_version) {
            return Err(Problem::new(format!(
                "its repository gives `{found}` {found_version}, not {version}"
            )));
        }
        Ok(chart)
    }

    fn bytes(&self, download: &Download) -> Result<Vec<u8>> {
        self.source
            .read(&self.source.fetch(download)?)?
            .ok_or_else(|| Problem::new("the download is gone"))
    }

    fn download(&mut self, download: &Download, name: &str) -> Result<Chart> {
        Chart::from_archive(path::base(name), &self.bytes(download)?, &mut self.budget, 0)
    }

    fn in_repository(&mut self, repository: &str, name: &str, wanted: &str) -> Result<Chart> {
        if let Some(registry) = repository.strip_prefix("oci://") {
            return self.in_registry(&format!("{}/{name}", registry.trim_end_matches('/')), wanted);
        }
        let shown = public(repository);
        if !is_web(repository) {
            let problem = Problem::new(format!(
                "the repository `{shown}` is no `https://`, `http://` or `oci://` URL"
            ));
            return Err(
                problem.hint("the names of `helm repo add` are not known here; write the URL")
            );
        }
        let url = join(repository, "index.yaml");
        let index = values::first_document(
            &public(&url),
            &self.bytes(&Download::File { url, sha256: None })?,
        )?;
        let entries = index["entries"][name]
            .as_array()
            .ok_or_else(|| Problem::new(format!("{shown} has no chart `{name}`")))?;
        let versions: Vec<String> =
            entries.iter().map(|it| metadata::text(&it["version"]).unwrap_or_default()).collect();
        let chosen = choose(&versions, wanted, &format!("`{name}` in {shown}"))?;
        let (entry, version) = (&entries[chosen], &versions[chosen]);
        let link = entry["urls"][0]
            .as_str()
            .ok_or_else(|| Problem::new(format!("{shown} has no URL for `{name}` {version}")))?;
        if let Some(reference) = link.strip_prefix("oci://") {
            return self.in_registry(reference, version);
        }
        let sha256 = entry["digest"]
            .as_str()
            .filter(|it| !it.is_empty())
            .map(|it| it.trim_start_matches("sha256:").into());
        self.download(
            &Download::File { url: join(repository, link), sha256 },
            &format!("{name}-{version}.tgz"),
        )
    }

    fn in_registry(&mut self, reference: &str, wanted: &str) -> Result<Chart> {
        // A tag cannot hold `+`, so Helm writes `_` for it.
        let reference = match path::base(reference).split_once(':') {
            Some((_, tag))
                if !wanted.is_empty()
                    && !reference.contains('@')
                    && tag.replace('_', "+") != wanted =>
            {
                return Err(Problem::new(format!("the tag `{tag}` is not the version `{wanted}`")));
            }
            Some(_) => reference.into(),
            None if Version::parse(wanted).is_some() && wanted.split('.').count() > 2 => {
                format!("{reference}:{wanted}")
            }
            None => {
                let tags: Vec<String> =
                    serde_json::from_slice(&self.bytes(&Download::Tags(reference.into()))?)?;
                let versions: Vec<String> = tags.iter().map(|tag| tag.replace('_', "+")).collect();
                format!(
                    "{reference}:{}",
                    tags[choose(&versions, wanted, &format!("`{reference}`"))?]
                )
            }
        };
        self.download(
            &Download::Layer {
                reference: reference.replace('+', "_"),
                media_type: CHART_LAYER.into(),
            },
            &reference,
        )
    }
}

/// The very version, or else the newest in the range.
fn choose(versions: &[String], wanted: &str, chart: &str) -> Result<usize> {
    let range = Range::parse(if wanted.is_empty() { "*" } else { wanted });
    let parsed =
        versions.iter().enumerate().filter_map(|(index, it)| Some((index, Version::parse(it)?)));
    let newest = parsed
        .filter(|(_, it)| range.as_ref().is_some_and(|range| range.contains(it)))
        .max_by(|a, b| a.1.compare(&b.1));
    let exact = versions.iter().position(|it| it == wanted);
    exact
        .or(newest.map(|(index, _)| index))
        .ok_or_else(|| Problem::new(format!("no version of {chart} fits `{wanted}`")))
}

/// A relative link starts inside the repository, and keeps its query.
fn join(repository: &str, link: &str) -> String {
    if is_web(link) {
        return link.into();
    }
    let (base, query) = repository.split_at(repository.find('?').unwrap_or(repository.len()));
    let (server, folder) =
        base.split_at(base.match_indices('/').nth(2).map_or(base.len(), |(at, _)| at));
    let folder = if link.starts_with('/') { "" } else { folder };
    [server, &path::clean(&format!("{folder}/{link}")), query].concat()
}

/// What the lock file pins, if it was made for these dependencies.
fn locked(chart: &Chart) -> Result<Vec<Dependency>> {
    let Some((name, bytes)) = &chart.lock else { return Ok(Vec::new()) };
    let origin = chart.origin_of(name);
    let lock = values::first_document(&origin.file, bytes)?;
    let pins = Dependency::all_in(&lock).map_err(|problem| problem.at(origin.clone()))?;
    let [declared, pinned] = [&chart.metadata.dependencies, &pins].map(|list| {
        let sorted = list.iter().cloned().map(|Dependency(mut it)| {
            it.get_mut("import-values").into_iter().for_each(Value::sort_all_objects);
            it
        });
        sorted.collect::<Value>()
    });
    // The second form is Helm 2's.
    let is_digest_of = |json: Value| {
        let text = json
            .to_string()
            .replace('<', r"\u003c")
            .replace('>', r"\u003e")
            .replace('&', r"\u0026");
        lock["digest"] == format!("sha256:{}", sha256_hex(text.as_bytes()))
    };
    if is_digest_of(json!([declared, pinned])) || is_digest_of(json!({ "dependencies": declared }))
    {
        return Ok(pins);
    }
    Err(Problem::new("the lock file was made for other dependencies")
        .hint("run `helm dependency update`")
        .at(origin))
}
