//! The objects that an Application's sources yield. Each is rendered by a generator that is pure,
//! or by a tool of the operator's.

mod directory;
mod environment;
mod helm;
mod kustomize;
mod tool;

use saltern_sdk::prelude::*;
use saltern_sdk::protocol::calls::{Delegation, Download};

use crate::application::{AppSource, Application};
use crate::read::document;
use environment::Environment;

/// What a repository's own files cannot change.
const FIXED: [&str; 5] = ["repoURL", "targetRevision", "path", "chart", "ref"];

pub struct Rendered {
    pub object: Value,
    pub origin: Origin,
}

/// One source, about to be rendered.
struct Job<'a> {
    host: &'a Source,
    application: &'a Application,
    source: &'a AppSource,
    /// The top folder of each of the Application's sources. A chart has none.
    tops: &'a [Option<String>],
    top: Option<&'a str>,
    /// The source's `path`, with no `.` or `..` in it.
    path: String,
    environment: Environment,
}

/// The objects, and each source's commit or chart version. The sources' problems and warnings go to `expansion`.
pub fn all(
    host: &Source,
    application: &Application,
    expansion: &mut Expansion,
) -> Result<(Vec<Rendered>, Vec<String>)> {
    let fetch = |(at, (_, source)): (usize, &(Value, AppSource))| {
        let revision = host.edition()["revisions"][at].as_str().unwrap_or(&source.target_revision);
        let revision = (!revision.is_empty()).then(|| revision.into());
        let download = Download::Source { url: source.repo_url.clone(), revision };
        source.chart.is_empty().then(|| host.fetch(&download)).transpose()
    };
    let tops = application.sources.iter().enumerate().map(fetch).collect::<Result<Vec<_>>>()?;
    let names = Names(
        tops.iter()
            .zip(&application.sources)
            .filter_map(|(top, it)| Some((top.clone()?, it.1.public_url())))
            .collect(),
    );
    let mut rendered = Vec::new();
    for ((written, source), top) in application.sources.iter().zip(&tops) {
        if source.path.is_empty() && source.chart.is_empty() {
            continue;
        }
        let path = inside("", &source.path)?;
        let environment = Environment::new(host, application, source, top.as_deref())?;
        let job =
            Job { host, application, source, tops: &tops, top: top.as_deref(), path, environment };
        let made =
            job.overridden(written).and_then(|source| Job { source: &source, ..job }.render());
        let Expansion { resources, problems, warnings, .. } =
            made.map_err(|it| names.problem(it))?;
        expansion.problems.extend(problems.into_iter().map(|it| names.problem(it)));
        expansion.warnings.extend(warnings.into_iter().map(|it| names.problem(it)));
        rendered.extend(
            resources
                .into_iter()
                .map(|it| Rendered { object: it.spec, origin: names.origin(it.origin) }),
        );
    }
    let revisions = application
        .sources
        .iter()
        .zip(&tops)
        .map(|((_, it), top)| revision(it, top.as_deref()).into());
    Ok((rendered, revisions.collect()))
}

/// A repository's top folder ends in the commit's id.
fn revision<'a>(source: &'a AppSource, top: Option<&'a str>) -> &'a str {
    top.and_then(|it| it.rsplit('/').next()).unwrap_or(&source.target_revision)
}

/// `path` from `folder`, which both start at a repository's top.
fn inside(folder: &str, path: &str) -> Result<String> {
    let mut names = Vec::new();
    let folder = if path.starts_with('/') { "" } else { folder };
    for name in folder.split('/').chain(path.split('/')).filter(|it| !matches!(*it, "" | ".")) {
        if name != ".." {
            names.push(name);
        } else if names.pop().is_none() {
            return Err(Problem::new(format!("`{path}` leads out of its repository")));
        }
    }
    Ok(names.join("/"))
}

/// Each repository's top folder, with the URL that messages call it by.
struct Names(Vec<(String, String)>);

impl Names {
    fn text(&self, text: &str) -> String {
        self.0
            .iter()
            .fold(text.into(), |text: String, (top, url)| text.replace(top, &format!("{url}/")))
    }

    fn origin(&self, origin: Origin) -> Origin {
        Origin { file: self.text(&origin.file), column: 0, ..origin }
    }

    fn problem(&self, problem: Problem) -> Problem {
        let origin = problem.origin.map(|it| Box::new(self.origin(*it)));
        Problem {
            message: self.text(&problem.message),
            origin,
            resource: None,
            field: None,
            ..problem
        }
    }
}

impl Job<'_> {
    /// For a chart, which has none, the stack's own.
    fn folder(&self) -> String {
        self.top
            .map_or(".".into(), |top| [top, "/", &self.path].concat().trim_end_matches('/').into())
    }

    /// The source, with what its folder's `.argocd-source` files change.
    fn overridden(&self, written: &Value) -> Result<AppSource> {
        let mut merged = written.clone();
        let own = format!(".argocd-source-{}.yaml", self.application.name);
        for name in [".argocd-source.yaml", &own].into_iter().filter(|_| self.top.is_some()) {
            let file = format!("{}/{name}", self.folder());
            let Value::Object(mut patch) = document(self.host, &file)? else { continue };
            patch.retain(|key, _| !FIXED.contains(&key.as_str()));
            merge(&mut merged, patch.into());
            AppSource::read(&merged, "").map_err(|it| it.at(Origin::new(file, 0)))?;
        }
        AppSource::read(&merged, "")
    }

    fn render(&self) -> Result<Expansion> {
        let AppSource { helm, kustomize, directory, plugin, .. } = self.source;
        if self.top.is_none() || helm.is_some() {
            return helm::render(self);
        }
        let entries = self.host.entries(&self.folder())?;
        let has = |name: &&str| entries.iter().any(|it| it.name == *name && !it.is_folder);
        let kustomization = kustomize::FILE_NAMES.into_iter().find(has);
        if kustomize.is_some() {
            return kustomize::render(self, kustomization);
        } else if directory.is_some() {
            return directory::render(self);
        } else if let Some(name) = plugin.as_ref().map(|it| &it.name).filter(|it| !it.is_empty()) {
            return tool::named(self, name);
        }
        match tool::discover(self)? {
            Some(tool) => tool::render(self, tool),
            None if plugin.is_some() => {
                Err(Problem::new(format!("no tool of the config discovers `{}`", self.folder()))
                    .hint("give the source's `plugin` a `name`"))
            }
            None if kustomization.is_some() => kustomize::render(self, kustomization),
            None if has(&"Chart.yaml") => helm::render(self),
            None => directory::render(self),
        }
    }

    fn delegate(&self, generator: &str, params: Value, namespace: &str) -> Result<Expansion> {
        let namespace = Some(namespace.to_owned()).filter(|it| !it.is_empty());
        self.host.delegate(&Delegation {
            generator: generator.into(),
            path: self.folder(),
            params,
            namespace,
        })
    }
}

/// A JSON merge patch.
fn merge(value: &mut Value, patch: Value) {
    let Value::Object(members) = patch else { return *value = patch };
    if !value.is_object() {
        *value = json!({});
    }
    for (key, inner) in members {
        match value.as_object_mut().filter(|_| inner.is_null()) {
            Some(own) => drop(own.remove(&key)),
            None => merge(&mut value[key], inner),
        }
    }
}
